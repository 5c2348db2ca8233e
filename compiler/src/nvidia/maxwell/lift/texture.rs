//! TEXS, TLDS and TLD4S, the short forms of the common texture instructions.
//!
//! They spread their operands and results over two pairs of registers. To make room for those, one field names the
//! texture's shape and the kind of access together, as in `TEXS.2D.LL.DC`.

use shaderlift_ir::{Dimension, Op, Shape};

use crate::Error;
use crate::nvidia::encoding::modifiers::{LevelMode, TexelOffsets};
use crate::nvidia::encoding::{Field, Instruction, Opcode};
use crate::nvidia::lift::{LiftResult, Lifter, TextureRead};
use crate::nvidia::maxwell::modifiers::{ShortFetch, ShortSample};

const PLAIN: TextureRead = TextureRead {
    op: Op::Sample,
    shape: Shape { dimension: Dimension::D2, arrayed: false, multisampled: false },
    level: LevelMode::Derivatives,
    offsets: TexelOffsets::None,
    compares: false,
    spread: true,
};

/// The components that each value of the mask field names, for an instruction with one result register.
const FEW_COMPONENTS: [u32; 8] = [R, G, B, A, R | G, R | A, G | A, B | A];
/// The same for an instruction with two.
const MANY_COMPONENTS: [u32; 5] = [R | G | B, R | G | A, R | B | A, G | B | A, R | G | B | A];

const R: u32 = 0b0001;
const G: u32 = 0b0010;
const B: u32 = 0b0100;
const A: u32 = 0b1000;

impl Lifter<'_> {
    /// Returns what a TEXS samples.
    pub(crate) fn short_sample(inst: &Instruction) -> TextureRead {
        use ShortSample::*;
        let mode = inst.choice(Field::Mode);
        let dimension = match mode {
            D1Zero => Dimension::D1,
            D3 | D3Zero => Dimension::D3,
            Cube | CubeLevel => Dimension::Cube,
            _ => Dimension::D2,
        };
        let level = match mode {
            D1Zero | D2Zero | D2ZeroCompare | ArrayZero | ArrayZeroCompare | D3Zero => LevelMode::Zero,
            D2Level | D2LevelCompare | CubeLevel => LevelMode::Explicit,
            D2 | D2Compare | Array | D3 | Cube => LevelMode::Derivatives,
        };
        let arrayed = matches!(mode, Array | ArrayZero | ArrayZeroCompare);
        let compares = matches!(mode, D2Compare | D2LevelCompare | D2ZeroCompare | ArrayZeroCompare);
        TextureRead { shape: Shape { dimension, arrayed, multisampled: false }, level, compares, ..PLAIN }
    }

    /// Returns what a TLDS fetches.
    fn short_fetch(inst: &Instruction) -> TextureRead {
        use ShortFetch::*;
        let mode = inst.choice(Field::Mode);
        let dimension = match mode {
            D1Zero | D1Level => Dimension::D1,
            D3Zero => Dimension::D3,
            _ => Dimension::D2,
        };
        let shape = Shape { dimension, arrayed: mode == ArrayZero, multisampled: mode == D2Multisample };
        let level =
            if matches!(mode, D1Level | D2Level | D2LevelOffset) { LevelMode::Explicit } else { LevelMode::Zero };
        let offsets =
            if matches!(mode, D2ZeroOffset | D2LevelOffset) { TexelOffsets::Common } else { TexelOffsets::None };
        TextureRead { op: Op::Fetch, shape, level, offsets, ..PLAIN }
    }

    pub(super) fn short_texture(&mut self, inst: &Instruction) -> LiftResult {
        let operands = match inst.opcode() {
            Opcode::Texs => Self::short_sample(inst),
            Opcode::Tlds => Self::short_fetch(inst),
            _ => TextureRead {
                op: Op::Gather,
                offsets: inst.choice(Field::Offsets),
                compares: inst.flag(Field::DepthCompare),
                ..PLAIN
            },
        };
        let components: &[u32] = if inst.register(Field::Dst2).is_zero() { &FEW_COMPONENTS } else { &MANY_COMPONENTS };
        let mask = match inst.opcode() {
            Opcode::Tld4s if inst.register(Field::Dst2).is_zero() => R | G,
            Opcode::Tld4s => R | G | B | A,
            _ => *components
                .get(inst.get(Field::Mask) as usize)
                .ok_or_else(|| Error::invalid("no such choice of components"))?,
        };
        // A fetch from an array has its layer alone in the first group.
        let split = (operands.op == Op::Fetch && operands.shape.arrayed).then_some(1);
        let texel = self.read_texture(inst, operands, split)?;
        self.set_texel(inst, mask, texel);
        Ok(())
    }
}
