//! Makes explicit what the IR promises of a storage image out of range: a load gives zeros, a store does nothing, and
//! an atomic does nothing and gives 0. Neither host promises all of that.

use shaderlift_ir::{Builder, ImageOperands, Module, Op, OpSet, Role, Type, rewrite};

const GUARDED: OpSet = OpSet::of(&[Op::ImageLoad, Op::ImageStore, Op::ImageAtomic]);

/// The images must be bound.
pub fn check_image_bounds(module: &mut Module, b: &Builder) {
    if !module.entry.ops().meets(GUARDED) {
        return;
    }
    let Module { entry, images, .. } = module;
    rewrite(entry, b, |r, value| {
        let inst = Some(&r.old[value]).filter(|inst| GUARDED.contains(inst.op))?;
        let access = *r.old.image_access(value);
        let operands = r.image_operands(value);
        let shape = images[usize::from(access.image?)].shape;
        let mut image = ImageOperands::default();
        image[Role::Image] = operands[Role::Image];
        let size = b.image(Op::ImageSize, Type::I32x4, access, &image);
        let axes = Role::COORDINATES[..shape.coordinates()].iter().copied().chain(shape.arrayed.then_some(Role::Layer));
        let mut is_inside = b.bool(true);
        for (index, role) in axes.enumerate() {
            is_inside = operands[role].map_or(is_inside, |at| b.and(is_inside, b.ult(at, b.element(size, index))));
        }
        if let Some(sample) = operands[Role::SampleIndex].filter(|_| shape.multisampled) {
            is_inside = b.and(is_inside, b.ult(sample, b.image(Op::ImageSamples, Type::I32, access, &image)));
        }
        if inst.ty == Type::Void {
            b.when(is_inside, || _ = r.copy(value));
            return Some(is_inside);
        }
        let zero = b.constant(inst.ty.element(), 0);
        Some(b.branch(
            is_inside,
            || r.copy(value),
            || if inst.ty.elements() == 1 { zero } else { b.vector(&[zero; 4]) },
        ))
    });
}
