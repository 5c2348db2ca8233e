//! Custom border colours, for hosts that have only black and white.
//!
//! The host gives the sampler a transparent black border and a copy of it a white one. What the two results differ by
//! is the border's weight, whatever the filter, and that much of the colour is added.

use shaderlift_host::abi::root;
use shaderlift_ir::{
    Builder, Class, Comparison, Dimension, ImageAccess, Module, Op, Role, Source, Space, Type, rewrite,
};

use crate::resources::sampler_slot;
use crate::support::words::{root_address, root_bit};

/// The white copies follow the module's samplers, one for each that is bound.
pub(super) fn blend_borders(module: &mut Module, b: &Builder) {
    if module.samplers.is_empty() {
        return;
    }
    module.depends_on_texel_classes = true;
    let Module { entry, images, samplers, .. } = &mut *module;
    let mut in_heap = None;
    let is_bound = |sampler: &&Source| !sampler.is_heap();
    rewrite(entry, b, |r, value| {
        let inst = Some(&r.old[value]).filter(|inst| matches!(inst.op, Op::Sample | Op::Gather))?;
        let access = *r.old.image_access(value);
        let operands = r.image_operands(value);
        let image =
            Some(&images[usize::from(access.image?)]).filter(|image| image.shape.dimension != Dimension::Cube)?;
        let Some(slot) = sampler_slot(samplers, access.sampler?) else {
            in_heap.get_or_insert(inst.offset);
            return None;
        };
        let black = r.copy(value);
        let blend = || {
            let with_white_border = ImageAccess { sampler: Some(samplers.len() as u16 + slot as u16), ..access };
            let white = b.image(inst.op, inst.ty, with_white_border, &operands);
            let colour = b.read(Space::Host, Type::I32x4, b.iadd(root_address(b, root::BORDER_COLOURS), 16 * slot));
            let component = |index: usize| {
                let floats = |vector, index| b.cast(b.element(vector, index), Type::F32);
                let channel = if inst.op == Op::Gather { access.component.into() } else { index };
                let black = floats(black, index);
                let white = floats(white, index);
                let blended = match operands[Role::Reference] {
                    // A border above the reference compares as white does, and one below it as black does.
                    Some(reference) => b.select(b.fcompare(Comparison::Le, reference, floats(colour, 0)), white, black),
                    None if image.class == Class::Float => {
                        // Equal results have no border in them, even if they are infinite.
                        let weight = b.fsub(white, black);
                        let has_border = b.fcompare(Comparison::Gt, weight, 0.0);
                        b.select(has_border, b.fma(weight, floats(colour, channel), black), black)
                    }
                    None => {
                        let [black, white] = [black, white].map(|word| b.cast(word, Type::I32));
                        b.select(b.ieq(black, white), black, b.element(colour, channel))
                    }
                };
                b.cast(blended, inst.ty.element())
            };
            if inst.ty.elements() == 1 { component(0) } else { b.vector(&[0, 1, 2, 3].map(component)) }
        };
        Some(b.branch(root_bit(b, root::CUSTOM_BORDERS, slot), blend, || black))
    });
    let white_copies: Vec<Source> = samplers.iter().filter(is_bound).cloned().collect();
    samplers.extend(white_copies);
    if let Some(offset) = in_heap {
        module.lose(offset, "a sampler that is chosen at run time has no custom border");
    }
}
