//! Exports, which become the stage's outputs.
//!
//! A vertex program exports its position and its parameters, and a pixel program its colours, depth and coverage. The
//! launch registers say what the exported words mean.

use shaderlift_ir::{Class, Immediate, Op, Rounding, Slot, System, Type, Value};

use super::Lifter;
use super::convert::{SNORM16_ONE, UNORM16_ONE, half_bits_to_single, truncate_to_half};
use crate::Error;
use crate::rdna2::decode::{Instruction, vgpr};
use crate::rdna2::setup::registers::VsOutCntl;

/// The targets of an export. The colour targets are 0 to 7.
mod target {
    pub const DEPTH: u32 = 8;
    pub const NULL: u32 = 9;
    pub const POSITION: u32 = 12;
    /// The last of the three vectors that can follow the position.
    pub const LAST_POSITION: u32 = 15;
    pub const PRIMITIVE: u32 = 20;
    pub const FIRST_PARAMETER: u32 = 32;
}

/// The formats of a colour export, as `SPI_SHADER_COL_FORMAT` gives them. Those of 16 bits are compressed.
mod colour {
    pub const ZERO: u32 = 0;
    pub const R32: u32 = 1;
    pub const RG32: u32 = 2;
    pub const RA32: u32 = 3;
    pub const FLOAT16: u32 = 4;
    pub const UNORM16: u32 = 5;
    pub const SNORM16: u32 = 6;
    pub const UINT16: u32 = 7;
    pub const SINT16: u32 = 8;
    pub const RGBA32: u32 = 9;
}

/// An exported primitive has this many bits for each of its vertices. Its highest bit drops it.
pub(super) const PRIMITIVE_CORNER_BITS: u32 = 10;

// The components of the "misc" vector of a vertex. The layer and the viewport share one.
const MISC_POINT_SIZE: u8 = 0;
const MISC_EDGE_FLAG: u8 = 1;
const MISC_LAYER_AND_VIEWPORT: u8 = 2;

// The components of a depth export. The second is the stencil reference.
const DEPTH_Z: u8 = 0;
const DEPTH_SAMPLE_MASK: u8 = 2;
const DEPTH_ALPHA: u8 = 3;

/// A vector that a vertex program can export after its position.
#[derive(Clone, Copy)]
enum PositionExtra {
    Misc,
    /// Four clip or cull distances, from this one on.
    Distances(u8),
}

impl Lifter<'_> {
    /// Returns each enabled component with the word of its register. Two compressed components share a word.
    fn exported(&self, inst: &Instruction) -> impl Iterator<Item = (u8, Value)> {
        let enabled = (0..4).filter(|&component| inst.exp().is_enabled(component));
        enabled.map(|component| (component, self.read_active(vgpr(inst.exp().source(component)), Type::F32)))
    }

    pub(super) fn export(&self, inst: &Instruction) {
        let exp = inst.exp();
        let no_such_target = || self.refuse(Error::invalid("the program has no such export target"));
        match exp.target() {
            ..=target::NULL if self.setup.is_pixel() => self.export_pixel(inst),
            _ if !self.setup.exports_vertices() => no_such_target(),
            target::NULL => {}
            target::PRIMITIVE => self.export_primitive(inst),
            _ if exp.compr() => self.refuse(Error::unsupported("a compressed vertex export is not supported")),
            target::POSITION..=target::LAST_POSITION | target::FIRST_PARAMETER.. => {
                self.when_active(|| self.export_vertex(inst));
            }
            _ => no_such_target(),
        }
    }

    /// A vertex that runs alone is given the primitive 0, and must export that. If it does not, it needs a group.
    fn export_primitive(&self, inst: &Instruction) {
        let b = self.b;
        let word = self.word(vgpr(inst.exp().source(0)));
        if self.setup.group.is_some() {
            let [first, second, third] = [0, 1, 2].map(|corner| b.extract_u(word, PRIMITIVE_CORNER_BITS * corner, 9));
            let operands = [b.system(System::LocalIndex), b.vector(&[first, second, third, b.shr_u(word, 31)])];
            return self.when_active(|| _ = b.inst(Op::PrimitiveIndices, Type::Void, Immediate::None, &operands));
        }
        let is_unchanged = b.known(word) == Some(0) || !b.is_reachable();
        if !is_unchanged && !self.setup.registers.shader_stages_en.primgen_passthru_en() {
            self.notes.borrow_mut().makes_primitives = true;
        }
    }

    /// Writes an output of the lane's vertex. Those of a group are put in order by the pass `gather_exports`.
    fn output_of_vertex(&self, slot: Slot, value: Value) {
        let b = self.b;
        match self.setup.group {
            Some(_) => {
                _ = b.inst(Op::VertexOutput, Type::Void, Immediate::Slot(slot), &[b.system(System::LocalIndex), value])
            }
            None => b.output(slot, value),
        }
    }

    fn export_vertex(&self, inst: &Instruction) {
        for (component, value) in self.exported(inst) {
            match inst.exp().target() {
                target::POSITION => self.output_of_vertex(Slot::Position(component), value),
                parameter @ target::FIRST_PARAMETER.. => {
                    for location in self.setup.semantics.output_locations(parameter - target::FIRST_PARAMETER) {
                        self.output_of_vertex(Slot::Generic(4 * location + component), value);
                    }
                }
                extra => self.export_position_extra(inst, extra - target::POSITION - 1, component, value),
            }
        }
    }

    /// Exports a component of the first, second or third vector after the position.
    ///
    /// Only the vectors that the control register enables are counted.
    fn export_position_extra(&self, inst: &Instruction, number: u32, component: u8, value: Value) {
        let control = match self.setup.registers.vs_out_cntl {
            Some(control) => control,
            None => self.infer_vs_out_cntl(inst, number),
        };
        let enabled_vectors = [
            control.vs_out_misc_vec_ena().then_some(PositionExtra::Misc),
            control.vs_out_ccdist0_vec_ena().then_some(PositionExtra::Distances(0)),
            control.vs_out_ccdist1_vec_ena().then_some(PositionExtra::Distances(4)),
        ];
        match enabled_vectors.into_iter().flatten().nth(number as usize) {
            Some(PositionExtra::Misc) => self.export_misc(control, component, value),
            Some(PositionExtra::Distances(first)) => {
                let distance = first + component;
                if control.clip_dist_ena() >> distance & 1 == 1 {
                    self.output_of_vertex(Slot::ClipDistance(distance), value);
                } else if control.cull_dist_ena() >> distance & 1 == 1 {
                    self.record_loss("cull distances are dropped");
                }
            }
            None => {}
        }
    }

    /// Returns the control register that the exports so far suggest, for a program that comes without one.
    ///
    /// Compilers export whole vectors of distances, and never an edge flag. So a first vector that lacks its second
    /// component is the misc vector.
    fn infer_vs_out_cntl(&self, inst: &Instruction, number: u32) -> VsOutCntl {
        if number == 0 && !inst.exp().is_enabled(MISC_EDGE_FLAG) {
            self.exports_misc_vector.set(true);
        }
        let mut control = VsOutCntl(0);
        control.set_vs_out_misc_vec_ena(self.exports_misc_vector.get());
        control.set_use_vtx_point_size(true);
        control.set_use_vtx_render_target_indx(true);
        control.set_use_vtx_viewport_indx(true);
        control.set_vs_out_ccdist0_vec_ena(true);
        control.set_vs_out_ccdist1_vec_ena(true);
        control.set_clip_dist_ena(0xff);
        control
    }

    fn export_misc(&self, control: VsOutCntl, component: u8, value: Value) {
        let b = self.b;
        match component {
            MISC_POINT_SIZE if control.use_vtx_point_size() => self.output_of_vertex(Slot::PointSize, value),
            MISC_LAYER_AND_VIEWPORT => {
                let word = b.cast(value, Type::I32);
                let layer = b.extract_u(word, 0, 13);
                let viewport = b.extract_u(word, 16, 4);
                // Zero is the default of both, and writing either needs a feature of the host.
                if control.use_vtx_render_target_indx() && b.known(layer) != Some(0) {
                    self.output_of_vertex(Slot::Layer, layer);
                }
                if control.use_vtx_viewport_indx() && b.known(viewport) != Some(0) {
                    self.output_of_vertex(Slot::Viewport, viewport);
                }
            }
            _ => {}
        }
    }

    fn export_pixel(&self, inst: &Instruction) {
        let b = self.b;
        let write = || match inst.exp().target() {
            target::DEPTH => self.export_depth(inst),
            colour_target => self.export_colour(inst, colour_target),
        };
        if !inst.exp().vm() {
            return self.when_active(write);
        }
        // EXEC is the final coverage, so the pixels that it leaves out are discarded.
        let was_covered = self.coverage.get().unwrap_or(b.bool(true));
        if self.exec() != was_covered {
            b.when(b.and(was_covered, b.not(self.exec())), || _ = b.demote());
        }
        write();
    }

    fn export_depth(&self, inst: &Instruction) {
        let b = self.b;
        let is_compressed = inst.exp().compr();
        for (component, value) in self.exported(inst) {
            match component {
                DEPTH_Z if !is_compressed => b.output(Slot::Depth, value),
                DEPTH_SAMPLE_MASK => b.output(Slot::SampleMask, b.and(b.cast(value, Type::I32), 0xffff)),
                DEPTH_ALPHA if is_compressed => {}
                DEPTH_ALPHA => self.record_loss("the alpha for coverage is dropped"),
                _ => self.record_loss("the stencil reference is dropped"),
            }
        }
    }

    fn export_colour(&self, inst: &Instruction, target: u32) {
        use colour::*;
        let b = self.b;
        let exp = inst.exp();
        let format = match self.setup.registers.col_format {
            _ if target == target::NULL => ZERO,
            Some(formats) => formats.export_format(target as usize),
            None if exp.compr() => FLOAT16,
            None => RGBA32,
        };
        if format != ZERO && exp.en() != 0 && exp.compr() != matches!(format, FLOAT16..=SINT16) {
            return self.refuse(Error::invalid("an export does not fit its target's format"));
        }
        match format {
            UINT16 => self.set_target_class(target, Class::Unsigned),
            SINT16 => self.set_target_class(target, Class::Signed),
            _ => {}
        }

        for (component, word) in self.exported(inst) {
            let start = 16 * u32::from(component % 2);
            let half = |signed: bool| b.extract_field(self.without_other_half(word, start), start, 16, signed);
            let normalised = |signed: bool, one: f64| {
                b.fmul(b.int_to_float(Type::F32, true, half(signed), Rounding::Nearest), 1.0 / one)
            };
            let (channel, value) = match (format, component) {
                (R32, 0) | (RG32, 0 | 1) | (RA32, 0) | (RGBA32, _) => (component, word),
                (RA32, 1) => (3, word),
                (FLOAT16, _) => (component, self.colour_of_half(half(false))),
                (UNORM16, _) => (component, normalised(false, UNORM16_ONE)),
                (SNORM16, _) => (component, b.fmax(normalised(true, SNORM16_ONE), -1.0)),
                (UINT16 | SINT16, _) => (component, half(format == SINT16)),
                _ => continue,
            };
            b.output(Slot::Color(4 * target as u8 + channel), value);
        }
    }

    /// Returns a word without a constant that was packed beside the half from bit `start` on, as an alpha of 1 often is.
    fn without_other_half(&self, word: Value, start: u32) -> Value {
        let b = self.b;
        let word = b.cast(word, Type::I32);
        let def = b.def(word);
        let is_packed = def.op == Op::Or && b.known(def.arg(1)).is_some_and(|bits| bits >> start & 0xffff == 0);
        if is_packed { def.arg(0) } else { word }
    }

    /// A single that was only packed for its export never becomes a half. Where precision is relaxed, it goes to the
    /// target as it is.
    fn colour_of_half(&self, bits: Value) -> Value {
        let b = self.b;
        let half = b.def(b.half_from_bits(bits));
        let is_packed_single = half.op == Op::FConvert && b.ty(half.arg(0)) == Type::F32;
        let is_truncated = half.immediate == Immediate::Rounding(Rounding::Zero) && !self.setup.is_literal;
        if is_packed_single && self.setup.is_relaxed {
            half.arg(0)
        } else if is_packed_single && is_truncated {
            truncate_to_half(b, half.arg(0))
        } else {
            half_bits_to_single(b, bits)
        }
    }

    fn set_target_class(&self, target: u32, class: Class) {
        let classes = &mut self.module.borrow_mut().target_classes;
        classes.resize(classes.len().max(target as usize + 1), Class::Float);
        classes[target as usize] = class;
    }
}
