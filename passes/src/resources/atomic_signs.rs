//! Gives a sign to the image atomics that take theirs from the image's format.
//!
//! The guest lifts such a minimum or maximum as unsigned, and names its offset. Once the images are bound, a fact can say
//! that one is signed, and `umin` then becomes `smin`. Either way the reflection lists the class as an assumption, which
//! the host checks against the descriptor.

use shaderlift_ir::{AtomicOp, Builder, Class, ImageAccess, Module, Op, Value, splice};

use super::images::texel_class_fact;
use crate::Options;

/// Chooses the sign of the entry function's image atomics that come from these guest offsets.
pub fn sign_image_atomics(module: &mut Module, b: &Builder, options: &Options, offsets: &[u32]) {
    if offsets.is_empty() {
        return;
    }
    let function = &module.entry;
    let mut signed: Vec<Value> = Vec::new();
    let mut classes = Vec::new();
    for atomic in function.values_of(Op::ImageAtomic).filter(|&atomic| offsets.contains(&function[atomic].offset)) {
        let Some(image) = function.image_access(atomic).image else { continue };
        let class = texel_class_fact(&module.images, image.into(), options).unwrap_or(Class::Unsigned);
        if !classes.contains(&(image, class)) {
            classes.push((image, class));
        }
        if class == Class::Signed {
            signed.push(atomic);
        }
    }
    module.atomic_classes = classes;
    module.depends_on_texel_classes = true;
    splice(&mut module.entry, b, &signed, |old| {
        let (access, operands) = b.image_parts(old);
        let atomic = if access.atomic == AtomicOp::UMin { AtomicOp::SMin } else { AtomicOp::SMax };
        b.image(Op::ImageAtomic, b.ty(old), ImageAccess { atomic, ..access }, &operands)
    });
}
