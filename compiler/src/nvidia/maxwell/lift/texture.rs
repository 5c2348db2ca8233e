//! TEXS, TLDS and TLD4S: the common texture forms, with operands and results in scattered registers.

use shaderlift_ir::{Dimension, Op, Shape};

use crate::nvidia::encoding::{Field, Instruction, Opcode};
use crate::nvidia::lift::{Lifted, Lifter, TextureOperands};

const PLAIN: TextureOperands = TextureOperands {
    op: Op::Sample,
    shape: Shape { dimension: Dimension::D2, arrayed: false, multisampled: false },
    level: 0,
    offsets: 0,
    compares: false,
    spread: true,
};

/// The components that a mask names, with one result register and with two.
const FEW_COMPONENTS: [u32; 8] = [0b0001, 0b0010, 0b0100, 0b1000, 0b0011, 0b1001, 0b1010, 0b1100];
const MANY_COMPONENTS: [u32; 5] = [0b0111, 0b1011, 0b1101, 0b1110, 0b1111];

impl Lifter<'_> {
    /// What a TEXS samples. Its modes are listed in the encoding table.
    pub(crate) fn short_sample(i: &Instruction) -> TextureOperands {
        let mode = i.get(Field::Mode);
        let dimension = match mode {
            0 => Dimension::D1,
            1..=9 => Dimension::D2,
            10 | 11 => Dimension::D3,
            _ => Dimension::Cube,
        };
        let level = match mode {
            0 | 2 | 6 | 8 | 9 | 11 => 1,
            3 | 5 | 13 => 3,
            _ => 0,
        };
        let shape = Shape { dimension, arrayed: matches!(mode, 7..=9), multisampled: false };
        TextureOperands { shape, level, compares: matches!(mode, 4..=6 | 9), ..PLAIN }
    }

    fn short_fetch(i: &Instruction) -> TextureOperands {
        let mode = i.get(Field::Mode);
        let dimension = match mode {
            0 | 1 => Dimension::D1,
            7 => Dimension::D3,
            _ => Dimension::D2,
        };
        let shape = Shape { dimension, arrayed: mode == 8, multisampled: mode == 6 };
        let level = if matches!(mode, 1 | 5 | 12) { 3 } else { 1 };
        TextureOperands { op: Op::Fetch, shape, level, offsets: matches!(mode, 4 | 12).into(), ..PLAIN }
    }

    pub(super) fn short_texture(&mut self, i: &Instruction) -> Lifted {
        let operands = match i.opcode() {
            Opcode::Texs => Self::short_sample(i),
            Opcode::Tlds => Self::short_fetch(i),
            _ => TextureOperands {
                op: Op::Gather,
                offsets: i.get(Field::Offsets),
                compares: i.flag(Field::DepthCompare),
                ..PLAIN
            },
        };
        let components: &[u32] = if i.register(Field::Dst2).is_zero() { &FEW_COMPONENTS } else { &MANY_COMPONENTS };
        let mask = match i.opcode() {
            Opcode::Tld4s if i.register(Field::Dst2).is_zero() => 0b0011,
            Opcode::Tld4s => 0b1111,
            _ => *components.get(i.get(Field::Mask) as usize).ok_or("no such choice of components")?,
        };
        // A fetch from an array has its layer alone in the first group.
        let split = (operands.op == Op::Fetch && operands.shape.arrayed).then_some(1);
        let texel = self.read_texture(i, operands, split)?;
        self.set_texel(i, mask, texel);
        Ok(())
    }
}
