//! Exports: a vertex program's position and parameters, and a pixel program's colours, depth and coverage.

use shaderlift_ir::{Class, Rounding, Slot, Stage, Type, Value};

use super::Lifter;
use super::integer::extend;
use crate::rdna2::decode::Instruction;

const DEPTH: u32 = 8;
const NOTHING: u32 = 9;
const POSITION: u32 = 12;
const PRIMITIVE: u32 = 20;
const FIRST_PARAMETER: u32 = 32;
/// In VGT_SHADER_STAGES_EN: an NGG program hands its primitives on as they come.
const PASSTHROUGH: u32 = 1 << 25;

/// The values of SPI_SHADER_COL_FORMAT's fields.
mod colour {
    pub const NONE: u32 = 0;
    pub const R: u32 = 1;
    pub const RG: u32 = 2;
    pub const RA: u32 = 3;
    pub const HALF: u32 = 4;
    pub const UNORM: u32 = 5;
    pub const SNORM: u32 = 6;
    pub const UINT: u32 = 7;
    pub const SINT: u32 = 8;
    pub const RGBA: u32 = 9;
}

impl Lifter<'_> {
    /// Each component that is enabled, with its register's word. Two compressed ones share a word.
    fn exported(&self, i: &Instruction) -> impl Iterator<Item = (u8, Value)> {
        let register = |n: u8| i.vgpr(32 + 8 * (u32::from(n) >> i.field(10, 10)));
        (0..4).filter(|&n| i.flag(n.into())).map(move |n| (n, self.active(register(n), Type::F32)))
    }

    pub(super) fn export(&self, i: &Instruction) {
        let b = self.b;
        let target = i.field(4, 9);
        match (self.launch.stage, target) {
            (Stage::Fragment(_), ..=NOTHING) => {
                let write = || if target == DEPTH { self.export_depth(i) } else { self.export_colour(i, target) };
                if !i.flag(12) {
                    return self.when_active(write);
                }
                let is_covered = self.coverage.get().unwrap_or(b.bool(true));
                b.when(b.and(is_covered, b.not(self.exec())), || _ = b.demote());
                write();
            }
            (Stage::Vertex, NOTHING) => {}
            (Stage::Vertex, PRIMITIVE) => {
                let stages = self.launch.register("VGT_SHADER_STAGES_EN").unwrap_or(0);
                let is_launch_value = b.known(self.word(i.vgpr(32))) == Some(0) || !b.is_reachable();
                if stages & PASSTHROUGH == 0 && !is_launch_value {
                    self.fail("an NGG program that culls or makes primitives is not supported");
                }
            }
            (Stage::Vertex, _) if i.flag(10) => self.fail("a compressed vertex export is not supported"),
            (Stage::Vertex, POSITION..16 | FIRST_PARAMETER..) => self.when_active(|| {
                for (n, value) in self.exported(i) {
                    match target {
                        POSITION => b.output(Slot::Position(n), value),
                        FIRST_PARAMETER.. => b.output(Slot::Generic(4 * (target - FIRST_PARAMETER) as u8 + n), value),
                        _ => self.export_beside_position(i, target - POSITION - 1, n, value),
                    }
                }
            }),
            _ => self.fail("the program has no such export target"),
        }
    }

    /// The vectors after the position are, as far as enabled: size, layer and viewport; then two of distances.
    fn export_beside_position(&self, i: &Instruction, vector: u32, n: u8, value: Value) {
        let b = self.b;
        let control = self.launch.register("PA_CL_VS_OUT_CNTL").unwrap_or_else(|| {
            // Compilers export whole vectors of distances, and never the edge flag beside the size.
            if vector == 0 && !i.flag(1) {
                self.exports_size.set(true);
            }
            u32::from(self.exports_size.get()) << 21 | 3 << 22 | 0xd << 16 | 0xff
        });
        let is_set = |bit: u32| control >> bit & 1 == 1;
        let field = |start: u32, count: u32| b.extract_u(b.cast(value, Type::I32), start, count);
        match ((0..3).filter(|&which| is_set(21 + which)).nth(vector as usize), n) {
            (Some(0), 0) if is_set(16) => b.output(Slot::PointSize, value),
            (Some(0), 2) => {
                for (_, slot, value) in [(18, Slot::Layer, field(0, 13)), (19, Slot::Viewport, field(16, 4))]
                    .into_iter()
                    .filter(|&(bit, _, value)| is_set(bit) && b.known(value) != Some(0))
                {
                    b.output(slot, value);
                }
            }
            (Some(0) | None, _) => {}
            (Some(which), _) => match 4 * (which - 1) + u32::from(n) {
                distance if is_set(distance) => b.output(Slot::ClipDistance(distance as u8), value),
                distance if is_set(8 + distance) => self.lose("cull distances are dropped"),
                _ => {}
            },
        }
    }

    fn export_depth(&self, i: &Instruction) {
        let b = self.b;
        for (n, value) in self.exported(i) {
            match (i.flag(10), n) {
                (false, 0) => b.output(Slot::Depth, value),
                (_, 2) => b.output(Slot::SampleMask, b.and(b.cast(value, Type::I32), 0xffff)),
                (true, 3) => {}
                (false, 3) => self.lose("the alpha for coverage is dropped"),
                _ => self.lose("the stencil reference is dropped"),
            }
        }
    }

    fn export_colour(&self, i: &Instruction, target: u32) {
        use colour::*;
        let b = self.b;
        let is_compressed = i.flag(10);
        let format = match self.launch.register("SPI_SHADER_COL_FORMAT") {
            _ if target == NOTHING => NONE,
            Some(formats) => formats >> (4 * target) & 15,
            None if is_compressed => HALF,
            None => RGBA,
        };
        if format != NONE && i.field(0, 3) != 0 && is_compressed != matches!(format, HALF..=SINT) {
            return self.fail("an export does not fit its target's format");
        }
        if matches!(format, UINT | SINT) {
            let classes = &mut self.module.borrow_mut().target_classes;
            classes.resize(classes.len().max(target as usize + 1), Class::Float);
            classes[target as usize] = if format == UINT { Class::Unsigned } else { Class::Signed };
        }
        for (n, word) in self.exported(i) {
            let field = |signed: bool| extend(b, b.cast(word, Type::I32), 16 * u32::from(n % 2), 16, signed);
            let scaled = |signed: bool, most: f64| {
                b.fmul(b.int_to_float(Type::F32, true, field(signed), Rounding::Nearest), 1.0 / most)
            };
            let (component, value) = match (format, n) {
                (R, 0) | (RG, 0 | 1) | (RA, 0) | (RGBA, _) => (n, word),
                (RA, 1) => (3, word),
                (HALF, _) => (n, b.fconvert(Type::F32, b.half_from_bits(field(false)), Rounding::Nearest)),
                (UNORM, _) => (n, scaled(false, 65535.0)),
                (SNORM, _) => (n, b.fmax(scaled(true, 32767.0), -1.0)),
                (UINT | SINT, _) => (n, field(format == SINT)),
                _ => continue,
            };
            b.output(Slot::Color(4 * target as u8 + component), value);
        }
    }
}
