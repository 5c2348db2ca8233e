//! Checks the fetches that core Vulkan leaves undefined, for a host without the second version of robustness.
//!
//! Every host gives zeros for a texel outside its level. But a level that the texture lacks is undefined, and past the
//! end of a texel buffer a host may give any of the buffer's data. Each such fetch is put under an `if`, and gives zeros:
//!
//! ```text
//! %t = fetch X=%x, Level=%l      =>      if (ult %l, image_levels)   %t = fetch X=%x, Level=%l   else   zeros
//! ```

use shaderlift_host::reflection::Features;
use shaderlift_ir::{Builder, Dimension, Function, Image, ImageOperands, Module, Op, Role, Shape, Type, Value, splice};
use shaderlift_passes::Options;

const ROBUSTNESS2: Features = Features::ROBUST_BUFFERS2.union(Features::ROBUST_IMAGES2);

/// What a fetch needs of the host beyond core Vulkan's robustness, if it is to go unchecked.
pub(crate) fn robustness_for(function: &Function, shape: Shape, operands: &ImageOperands) -> Features {
    let may_lack_level = operands[Role::Level].is_some_and(|level| function.constant(level) != Some(0));
    match shape.dimension {
        Dimension::Buffer => Features::ROBUST_BUFFERS2,
        _ if may_lack_level && !shape.multisampled => Features::ROBUST_IMAGES2,
        _ => Features::empty(),
    }
}

pub(super) fn is_needed(module: &Module, options: &Options) -> bool {
    let offered = options.host.features;
    !offered.contains(ROBUSTNESS2)
        && module.functions().any(|function| !undefined_fetches(function, &module.images, offered).is_empty())
}

pub(super) fn check_fetch_bounds(module: &mut Module, b: &Builder, offered: Features) {
    let Module { entry, helpers, images, .. } = module;
    for function in helpers.iter_mut().chain([entry]) {
        let fetches = undefined_fetches(function, images, offered);
        splice(function, b, &fetches, |old| checked_fetch(b, images, old));
    }
}

fn shape_of(images: &[Image], image: Option<u16>) -> Shape {
    image.map_or(Shape::default(), |image| images[usize::from(image)].shape)
}

fn undefined_fetches(function: &Function, images: &[Image], offered: Features) -> Vec<Value> {
    let is_undefined = |&fetch: &Value| {
        let shape = shape_of(images, function.image_access(fetch).image);
        !offered.contains(robustness_for(function, shape, &function.image_operands(fetch)))
    };
    function.values_of(Op::Fetch).filter(is_undefined).collect()
}

fn checked_fetch(b: &Builder, images: &[Image], fetch: Value) -> Value {
    let ty = b.ty(fetch);
    let (access, operands) = b.image_parts(fetch);
    let operand = |role: Role| operands[role].unwrap_or_else(|| b.i32(0));
    let mut image = ImageOperands::default();
    image[Role::Image] = operands[Role::Image];
    let is_inside = if shape_of(images, access.image).dimension == Dimension::Buffer {
        let texels = b.element(b.image(Op::ImageSize, Type::I32x4, access, &image), 0);
        b.ult(b.iadd(operand(Role::X), operand(Role::OffsetX)), texels)
    } else {
        b.ult(operand(Role::Level), b.image(Op::ImageLevels, Type::I32, access, &image))
    };
    let zero = b.constant(ty.element(), 0);
    let zeros = || if ty.elements() == 1 { zero } else { b.vector(&[zero; 4]) };
    b.branch(is_inside, || b.image(Op::Fetch, ty, access, &operands), zeros)
}
