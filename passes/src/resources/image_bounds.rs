//! Makes explicit what the IR promises of a storage image out of range, since neither host promises all of it.
//!
//! A load gives zeros, a store does nothing, and an atomic does nothing and gives 0. Each is put under an `if` that
//! compares its coordinates with the image's size. The images must be bound already, so that their shapes are known.
//!
//! Vulkan itself drops a store outside a plain image. So those stores are left to the targets that need them checked.
//! A device with `robustImageAccess2` also loads zeros there, but an alpha of 1 from a format that has none. So a load
//! whose alpha is unused is left to such a device.

use cranelift_entity::SecondaryMap;
use shaderlift_host::reflection::Features;
use shaderlift_ir::analysis::{for_each_use, side_table};
use shaderlift_ir::{
    Builder, Dimension, Function, Image, ImageAccess, ImageOperands, Module, Op, OpSet, Role, Shape, Type, Value,
    splice,
};

use crate::Host;

const GUARDED: OpSet = OpSet::of(&[Op::ImageLoad, Op::ImageStore, Op::ImageAtomic]);

/// Guards each access to a storage image in the entry function, but for the stores to plain images.
pub fn check_image_bounds(module: &mut Module, b: &Builder, host: &Host) {
    let entry = &module.entry;
    if !entry.ops().meets(GUARDED) {
        return;
    }
    let needs_guard = |&value: &Value| GUARDED.contains(entry[value].op) && !is_plain(module, value, Op::ImageStore);
    let mut accesses: Vec<Value> = entry.body().iter().copied().filter(needs_guard).collect();
    if host.ask(|host| host.is_described && host.features.contains(Features::ROBUST_IMAGES2)) {
        let may_give_alpha = find_alpha_uses(entry);
        accesses.retain(|&access| !is_plain(module, access, Op::ImageLoad) || may_give_alpha[access]);
    }
    guard(module, b, &accesses);
}

/// Guards the stores that [`check_image_bounds`] leaves.
pub fn check_image_stores(module: &mut Module, b: &Builder) {
    let is_left = |&value: &Value| is_plain(module, value, Op::ImageStore);
    let stores: Vec<Value> = module.entry.body().iter().copied().filter(is_left).collect();
    guard(module, b, &stores);
}

/// Whether `value` is an `op` on an image that is neither a buffer nor multisampled.
fn is_plain(module: &Module, value: Value, op: Op) -> bool {
    module.entry[value].op == op && {
        let shape = shape_of(&module.images, *module.entry.image_access(value));
        shape.dimension != Dimension::Buffer && !shape.multisampled
    }
}

fn shape_of(images: &[Image], access: ImageAccess) -> Shape {
    access.image.map_or(Shape::default(), |image| images[usize::from(image)].shape)
}

/// For each value, whether a use of it may read a texel's alpha.
fn find_alpha_uses(function: &Function) -> SecondaryMap<Value, bool> {
    const ALPHA: usize = 3;
    let mut may_give_alpha = side_table(function, false);
    for_each_use(function, |value, position| {
        let user = &function[function.body()[position]];
        may_give_alpha[value] |= user.op != Op::Element || user.index() == ALPHA;
    });
    may_give_alpha
}

fn guard(module: &mut Module, b: &Builder, accesses: &[Value]) {
    let Module { entry, images, .. } = module;
    splice(entry, b, accesses, |old| {
        let inst = b.def(old);
        let (access, operands) = b.image_parts(old);
        let is_inside = is_inside(b, access, &operands, shape_of(images, access));
        let make_access = || b.image(inst.op, inst.ty, access, &operands);
        if inst.ty == Type::Void {
            b.when(is_inside, || _ = make_access());
            return is_inside;
        }
        let zero = b.constant(inst.ty.element(), 0);
        b.branch(is_inside, make_access, || if inst.ty.elements() == 1 { zero } else { b.vector(&[zero; 4]) })
    });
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
