//! Loads, stores and atomics on storage images.
//!
//! An access is either *formatted* (`SULD.P`), where the image's format converts the texel, or *raw* (`SULD.D`), where
//! the instruction says how many bytes a texel has and moves them as they are.

use shaderlift_ir::{AtomicOp, Dimension, ImageAccess, ImageOperands, Op, Role, Shape, Type, Value, View};

use super::memory::{DataShape, is_coherent};
use super::texture::LAYER_MASK;
use super::{LiftResult, Lifter};
use crate::Error;
use crate::nvidia::encoding::modifiers::{AtomicOperation, AtomicType, ImageAtomicType, ImageClamp, ImageDimension};
use crate::nvidia::encoding::{Field, Instruction};

impl Lifter<'_> {
    /// Returns the access and the operands that name an instruction's texel.
    fn image_texel(&mut self, inst: &Instruction, view: View) -> LiftResult<(ImageAccess, ImageOperands)> {
        let (dimension, arrayed) = match inst.choice(Field::Dimension) {
            ImageDimension::D1 => (Dimension::D1, false),
            ImageDimension::Buffer => (Dimension::Buffer, false),
            ImageDimension::D1Array => (Dimension::D1, true),
            ImageDimension::D2 => (Dimension::D2, false),
            ImageDimension::D2Array => (Dimension::D2, true),
            ImageDimension::D3 => (Dimension::D3, false),
        };
        let b = self.b;
        let shape = Shape { dimension, arrayed, multisampled: false };
        let mut operands = ImageOperands::default().with(Role::Image, self.handle(inst)?);
        let coordinate = |index: usize| self.read(inst.register(Field::RegA).plus(index as u32), Type::I32);
        for axis in 0..shape.coordinates() {
            operands[Role::COORDINATES[axis]] = Some(coordinate(axis));
        }
        if arrayed {
            operands[Role::Layer] = Some(b.and(coordinate(shape.coordinates()), LAYER_MASK));
        }
        if let View::Raw(bytes) = view
            && inst.flag(Field::ByteAddress)
        {
            operands[Role::X] = Some(b.shr_s(coordinate(0), bytes.ilog2()));
        }
        let access = ImageAccess {
            shape: Some(shape),
            storage: Some(view),
            coherent: is_coherent(inst),
            ..ImageAccess::default()
        };
        if inst.choice::<ImageClamp>(Field::Clamp) == ImageClamp::Nearest {
            self.clamp_to_image(access, shape, &mut operands);
        }
        Ok((access, operands))
    }

    /// Moves coordinates that are out of range to the nearest texel of the level that they name.
    pub(super) fn clamp_to_image(&self, access: ImageAccess, shape: Shape, operands: &mut ImageOperands) {
        let b = self.b;
        let mut image = ImageOperands::default();
        image[Role::Image] = operands[Role::Image];
        image[Role::Level] = operands[Role::Level];
        let size = b.image(Op::ImageSize, Type::I32x4, access, &image);
        let axes = Role::COORDINATES[..shape.coordinates()].iter().copied().chain(shape.arrayed.then_some(Role::Layer));
        for (axis, role) in axes.enumerate() {
            let last = b.isub(b.element(size, axis), 1);
            operands[role] = operands[role].map(|coordinate| b.smax(b.smin(coordinate, last), 0));
        }
    }

    fn view(inst: &Instruction) -> View {
        let data_shape = DataShape::of(inst);
        if inst.flag(Field::Raw) {
            View::Raw((data_shape.count as u32 * data_shape.bits / 8) as u8)
        } else {
            View::Formatted
        }
    }

    /// Returns one bit for each component that an access moves.
    fn component_mask(inst: &Instruction) -> u32 {
        if inst.flag(Field::Raw) { (1 << DataShape::of(inst).count) - 1 } else { inst.get(Field::Mask) }
    }

    /// Lifts SULD.
    pub(super) fn load_image(&mut self, inst: &Instruction) -> LiftResult {
        let b = self.b;
        let data_shape = DataShape::of(inst);
        let is_raw = inst.flag(Field::Raw);
        let (access, operands) = self.image_texel(inst, Self::view(inst))?;
        let texel = b.image(Op::ImageLoad, if is_raw { Type::I32x4 } else { Type::F32x4 }, access, &operands);
        let mut components = [0, 1, 2, 3].map(|index| b.element(texel, index));
        if is_raw && data_shape.signed {
            components[0] = b.extract_s(components[0], 0, data_shape.bits);
        }
        self.report_resident(inst);
        self.set_texel(inst, Self::component_mask(inst), components);
        Ok(())
    }

    /// Lifts SUST.
    pub(super) fn store_image(&mut self, inst: &Instruction) -> LiftResult {
        let b = self.b;
        let data_shape = DataShape::of(inst);
        let is_raw = inst.flag(Field::Raw);
        let mask = Self::component_mask(inst);
        if !(mask + 1).is_power_of_two() {
            return Err(Error::unsupported("hosts store a texel's components from the first on"));
        }
        let (access, operands) = self.image_texel(inst, Self::view(inst))?;
        let data = [0, 1, 2, 3].map(|index| match mask >> index & 1 {
            0 => b.i32(0),
            _ => self.read_any(inst.register(Field::Data).plus(index)),
        });
        let has_float = !is_raw && data.iter().any(|&value| b.ty(value) == Type::F32);
        let mut data = data.map(|value| b.cast(value, if has_float { Type::F32 } else { Type::I32 }));
        if is_raw {
            data[0] = self.b.extract_field(data[0], 0, data_shape.bits, false);
        }
        b.image(Op::ImageStore, Type::Void, access, &operands.with(Role::Data, b.vector(&data)));
        Ok(())
    }

    fn image_atomic_type(&mut self, inst: &Instruction) -> AtomicType {
        let has_format_signs = self.shader.generation().has_format_signed_atomics;
        let unsigned = match inst.choice(Field::Size) {
            ImageAtomicType::FormatSigned32 if has_format_signs => AtomicType::U32,
            ImageAtomicType::FormatSigned64 if has_format_signs => AtomicType::U64,
            _ => return inst.choice(Field::Size),
        };
        if matches!(inst.choice(Field::Operation), AtomicOperation::Min | AtomicOperation::Max) {
            self.notes.format_signed_atomics.push(inst.offset);
        }
        unsigned
    }

    /// Lifts SUATOM and SURED.
    pub(super) fn image_atomic(&mut self, inst: &Instruction) -> LiftResult {
        let b = self.b;
        let atomic_type = self.image_atomic_type(inst);
        let atomic = self.atomic_operands(inst, atomic_type)?;
        let (mut access, operands) = self.image_texel(inst, View::Raw((atomic.ty.bits() / 8) as u8))?;
        if self.shader.is_literal && self.notes.format_signed_atomics.last() == Some(&inst.offset) {
            // No pass will choose its sign, so the interpreter takes that from the format.
            access.storage = Some(View::Formatted);
        }
        let build = |op: AtomicOp, value: Value, expected: Option<Value>| {
            let mut operands = operands.with(Role::Data, value);
            operands[Role::Expected] = expected;
            b.image(Op::ImageAtomic, atomic.ty, ImageAccess { atomic: op, coherent: false, ..access }, &operands)
        };
        let old = match atomic.native() {
            Some(op) => build(op, atomic.value, atomic.expected),
            None => b.retry_swap(b.constant(atomic.ty, 0), |old| {
                build(AtomicOp::CompareSwap, self.atomic_result(&atomic, old), Some(old))
            }),
        };
        self.report_resident(inst);
        self.set_result(inst, old);
        Ok(())
    }
}
