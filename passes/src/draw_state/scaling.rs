//! Hides resolution scaling from the shader.
//!
//! The host's targets and some textures are a whole number of times larger than the guest's, and the root block says
//! which and by how much. A fragment's position and a texture's size are divided by the scale, and the coordinates of a
//! fetch are multiplied by it. Normalised coordinates mean the same at any size, so samples stay as they are.
//!
//! The images must be bound already, since the root block has one bit for each slot. A texture that is chosen at run
//! time has no slot. It is taken as unscaled, which is a recorded loss.

use shaderlift_host::abi::root;
use shaderlift_ir::{
    Builder, Dimension, Immediate, Module, Op, OpSet, Role, Rounding, Slot, Stage, System, Type, Value, rewrite,
};

use super::fetch::quotient;
use crate::support::words::{divide, root_bit, root_word};

const COUNT_TEXELS: OpSet = OpSet::of(&[Op::Fetch, Op::ImageSize]);

pub(super) fn scale_resolution(module: &mut Module, b: &Builder) {
    let is_fragment = matches!(module.stage, Stage::Fragment(_));
    if !is_fragment && !module.entry.ops().meets(COUNT_TEXELS) {
        return;
    }
    let Module { entry, images, .. } = &mut *module;
    let mut in_heap = None;
    let target_scale = || b.umax(root_word(b, root::TARGET_SCALE), 1);
    rewrite(entry, b, |r, value| {
        let inst = &r.old[value];
        let is_position = inst.op == Op::Input && is_fragment && matches!(inst.slot(), Some(Slot::Position(..2)));
        if is_position || matches!(inst.immediate, Immediate::System(System::FragCoord(..2))) {
            let scale = b.int_to_float(Type::F32, false, target_scale(), Rounding::Nearest);
            return Some(b.cast(quotient(b, b.cast(r.copy(value), Type::F32), scale), inst.ty));
        }
        let access = COUNT_TEXELS.contains(inst.op).then(|| *r.old.image_access(value))?;
        let (image, earlier) = images[..=usize::from(access.image?)].split_last()?;
        if image.storage.is_some() || image.shape.dimension != Dimension::D2 {
            return None;
        }
        if image.source.is_heap() {
            in_heap.get_or_insert(inst.offset);
            return None;
        }
        let slot = earlier.iter().filter(|image| !image.source.is_heap()).count() as u32;
        let scale = b.select(root_bit(b, root::SCALED_IMAGES, slot), b.umax(root_word(b, root::IMAGE_SCALE), 1), 1);
        if inst.op == Op::ImageSize {
            let size = r.copy(value);
            let side = |axis: usize| b.umax(b.udiv(b.element(size, axis), scale), b.umin(b.element(size, axis), 1));
            return Some(b.vector(&[side(0), side(1), b.element(size, 2), b.element(size, 3)]));
        }
        let mut operands = r.image_operands(value);
        for (axis, (role, offset)) in (0..2).zip(Role::COORDINATES.into_iter().zip(Role::OFFSETS)) {
            let texel = b.iadd(operands[role]?, operands[offset].take().unwrap_or(b.i32(0)));
            let within = if is_fragment { place_in_pixel(b, axis, target_scale(), scale) } else { b.i32(0) };
            operands[role] = Some(b.iadd(b.imul(texel, scale), within));
        }
        Some(b.image(inst.op, inst.ty, access, &operands))
    });
    if let Some(offset) = in_heap {
        module.lose(offset, "a texture that is chosen at run time is taken as unscaled");
    }
}

/// A fragment fetches the part of a texel that it is of the guest's pixel, so that a copy keeps all the detail.
fn place_in_pixel(b: &Builder, axis: u8, target_scale: Value, scale: Value) -> Value {
    let pixel = b.inst(Op::FToU, Type::I32, Immediate::None, &[b.system(System::FragCoord(axis))]);
    b.udiv(b.imul(divide(b, pixel, target_scale).1, scale), target_scale)
}
