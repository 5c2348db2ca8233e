//! Makes explicit what the IR promises of a storage image out of range, since neither host promises all of it.
//!
//! A load gives zeros, a store does nothing, and an atomic does nothing and gives 0. Each is put under an `if` that
//! compares its coordinates with the image's size. The images must be bound already, so that their shapes are known.
//!
//! Vulkan itself drops a store outside a plain image. So those stores are left to the targets that need them checked.

use shaderlift_ir::{
    Builder, Dimension, ImageAccess, ImageOperands, Module, Op, OpSet, Role, Shape, Type, Value, splice,
};

const GUARDED: OpSet = OpSet::of(&[Op::ImageLoad, Op::ImageStore, Op::ImageAtomic]);

/// Guards each access to a storage image in the entry function, but for the stores to plain images.
pub fn check_image_bounds(module: &mut Module, b: &Builder) {
    guard_accesses(module, b, false);
}

/// Guards the stores that [`check_image_bounds`] leaves.
pub fn check_image_stores(module: &mut Module, b: &Builder) {
    guard_accesses(module, b, true);
}

fn guard_accesses(module: &mut Module, b: &Builder, takes_plain_stores: bool) {
    let Module { entry, images, .. } = module;
    if !entry.ops().meets(GUARDED) {
        return;
    }
    let shape_of =
        |access: &ImageAccess| access.image.map_or(Shape::default(), |image| images[usize::from(image)].shape);
    let is_chosen = |&value: &Value| {
        let op = entry[value].op;
        GUARDED.contains(op)
            && takes_plain_stores == (op == Op::ImageStore && is_plain(shape_of(entry.image_access(value))))
    };
    let accesses: Vec<Value> = entry.body().iter().copied().filter(is_chosen).collect();
    splice(entry, b, &accesses, |old| {
        let inst = b.def(old);
        let (access, operands) = b.image_parts(old);
        let is_inside = is_inside(b, access, &operands, shape_of(&access));
        let make_access = || b.image(inst.op, inst.ty, access, &operands);
        if inst.ty == Type::Void {
            b.when(is_inside, || _ = make_access());
            return is_inside;
        }
        let zero = b.constant(inst.ty.element(), 0);
        b.branch(is_inside, make_access, || if inst.ty.elements() == 1 { zero } else { b.vector(&[zero; 4]) })
    });
}

fn is_plain(shape: Shape) -> bool {
    shape.dimension != Dimension::Buffer && !shape.multisampled
}

fn is_inside(b: &Builder, access: ImageAccess, operands: &ImageOperands, shape: Shape) -> Value {
    let mut image = ImageOperands::default();
    image[Role::Image] = operands[Role::Image];
    let size = b.image(Op::ImageSize, Type::I32x4, access, &image);
    let axes = Role::COORDINATES[..shape.coordinates()].iter().copied().chain(shape.arrayed.then_some(Role::Layer));
    let mut is_inside = b.bool(true);
    for (axis, role) in axes.enumerate() {
        if let Some(coordinate) = operands[role] {
            is_inside = b.and(is_inside, b.ult(coordinate, b.element(size, axis)));
        }
    }
    if let Some(sample) = operands[Role::SampleIndex].filter(|_| shape.multisampled) {
        is_inside = b.and(is_inside, b.ult(sample, b.image(Op::ImageSamples, Type::I32, access, &image)));
    }
    is_inside
}
