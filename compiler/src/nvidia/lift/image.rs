//! Storage images.

use shaderlift_ir::{AtomicOp, Dimension, ImageAccess, ImageOperands, Op, Role, Shape, Type, Value, View};

use super::memory::{Words, is_coherent};
use super::{Lifted, Lifter};
use crate::nvidia::encoding::{Field, Instruction};

impl Lifter<'_> {
    fn image_texel(&mut self, i: &Instruction, view: View) -> Lifted<(ImageAccess, ImageOperands)> {
        let (dimension, arrayed) = match i.get(Field::Dimension) {
            0 => (Dimension::D1, false),
            1 => (Dimension::Buffer, false),
            2 => (Dimension::D1, true),
            3 => (Dimension::D2, false),
            4 => (Dimension::D2, true),
            _ => (Dimension::D3, false),
        };
        let b = self.b;
        let shape = Shape { dimension, arrayed, multisampled: false };
        if i.get(Field::Clamp) == 1 && self.shader.generation().clamps_image_accesses {
            self.lose("an image access out of range is dropped, not moved to the nearest texel");
        }
        let mut operands = ImageOperands::default().with(Role::Image, self.handle(i)?);
        let coordinate = |index: usize| self.read(i.register(Field::RegA).plus(index as u32), Type::I32);
        for axis in 0..shape.coordinates() {
            operands[Role::COORDINATES[axis]] = Some(coordinate(axis));
        }
        operands[Role::Layer] = arrayed.then(|| b.and(coordinate(shape.coordinates()), 0xffff));
        if let (View::Raw(bytes), true) = (view, i.flag(Field::ByteAddress)) {
            operands[Role::X] = Some(b.shr_s(coordinate(0), bytes.ilog2()));
        }
        let access =
            ImageAccess { shape: Some(shape), storage: Some(view), coherent: is_coherent(i), ..ImageAccess::default() };
        Ok((access, operands))
    }

    fn view(i: &Instruction) -> View {
        let words = Words::of(i);
        if i.flag(Field::Raw) { View::Raw((words.count as u32 * words.bits / 8) as u8) } else { View::Formatted }
    }

    pub(super) fn load_image(&mut self, i: &Instruction) -> Lifted {
        let b = self.b;
        let words = Words::of(i);
        let is_raw = i.flag(Field::Raw);
        let (access, operands) = self.image_texel(i, Self::view(i))?;
        let texel = b.image(Op::ImageLoad, if is_raw { Type::I32x4 } else { Type::F32x4 }, access, &operands);
        let mut components = [0, 1, 2, 3].map(|index| b.element(texel, index));
        if is_raw && words.signed {
            components[0] = b.extract_s(components[0], 0, words.bits);
        }
        self.report_resident(i);
        self.set_texel(i, if is_raw { (1 << words.count) - 1 } else { i.get(Field::Mask) }, components);
        Ok(())
    }

    pub(super) fn store_image(&mut self, i: &Instruction) -> Lifted {
        let b = self.b;
        let words = Words::of(i);
        let is_raw = i.flag(Field::Raw);
        let mask = if is_raw { (1 << words.count) - 1 } else { i.get(Field::Mask) };
        if !(mask + 1).is_power_of_two() {
            return Err("hosts store a texel's components from the first on");
        }
        let (access, operands) = self.image_texel(i, Self::view(i))?;
        let data = [0, 1, 2, 3].map(|index| match mask >> index & 1 {
            0 => b.i32(0),
            _ => self.read_any(i.register(Field::Data).plus(index)),
        });
        let has_float = !is_raw && data.iter().any(|&value| b.ty(value) == Type::F32);
        let mut data = data.map(|value| b.cast(value, if has_float { Type::F32 } else { Type::I32 }));
        if is_raw {
            data[0] = self.field(data[0], 0, words.bits, false);
        }
        b.image(Op::ImageStore, Type::Void, access, &operands.with(Role::Data, b.vector(&data)));
        Ok(())
    }

    pub(super) fn image_atomic(&mut self, i: &Instruction) -> Lifted {
        let size = match i.get(Field::Size) {
            // Maxwell's last two sizes take their sign from the image's format.
            size @ (6 | 7) if self.shader.generation().has_format_signed_atomics => {
                if matches!(i.get(Field::Operation), 1 | 2) {
                    self.lose("an atomic minimum or maximum takes the image's format to be unsigned");
                }
                2 * (size - 6)
            }
            size => size,
        };
        let b = self.b;
        let atomic = self.atomic_operands(i, size)?;
        let (access, operands) = self.image_texel(i, View::Raw((atomic.ty.bits() / 8) as u8))?;
        let run = |op: AtomicOp, value: Value, expected: Option<Value>| {
            let mut operands = operands.with(Role::Data, value);
            operands[Role::Expected] = expected;
            b.image(Op::ImageAtomic, atomic.ty, ImageAccess { atomic: op, coherent: false, ..access }, &operands)
        };
        let old = match atomic.native() {
            Some(op) => run(op, atomic.value, atomic.expected),
            None => b.retry_swap(b.constant(atomic.ty, 0), |old| {
                run(AtomicOp::CompareSwap, self.updated(&atomic, old), Some(old))
            }),
        };
        self.report_resident(i);
        self.set_result(i, old);
        Ok(())
    }
}
