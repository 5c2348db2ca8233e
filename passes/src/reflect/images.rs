//! The reflection's images and samplers.
//!
//! A module's images keep their order: the bound ones become the slots, and the others the heap's entries.

use shaderlift_host::abi;
use shaderlift_host::reflection::{
    self as host, Access, Assumption, AssumptionKind, HeapImage, ImageBinding, ImageFormat, ImageShape, ImageSlot,
    ImageType, NumberClass, Reflection, SamplerSlot, SourceKind,
};
use shaderlift_ir::{Class, Dimension, Function, Image, Module, Op, Shape, Source, Type, Value, View};

use super::{access_of, check_count, number_class};
use crate::Error;

#[derive(Clone, Copy, Default)]
struct Use {
    access: Access,
    has_wide_atomics: bool,
}

pub(super) struct ImageUses(Vec<Use>);

impl ImageUses {
    pub fn new(module: &Module) -> Self {
        Self(vec![Use::default(); module.images.len()])
    }

    pub fn note(&mut self, function: &Function, value: Value) -> Result<(), Error> {
        let inst = &function[value];
        let image = function
            .image_access(value)
            .image
            .ok_or_else(|| Error::invalid("an image is not bound").at(inst.offset))?;
        let used = &mut self.0[usize::from(image)];
        used.access |= access_of(inst.op);
        used.has_wide_atomics |= inst.op == Op::ImageAtomic && inst.ty == Type::I64;
        Ok(())
    }

    pub fn describe(self, module: &Module, reflection: &mut Reflection) -> Result<(), Error> {
        let mut counts = [0; ImageBinding::ALL.len()];
        for (index, (image, used)) in (0..).zip(module.images.iter().zip(self.0)) {
            let ty = image_type(image, used);
            let (class_kind, subject) = if let Source::Heap { site } = image.source {
                let mut entry = HeapImage::default();
                entry.image = ty;
                entry.access = used.access;
                entry.site = site;
                reflection.heap_images.push(entry);
                (AssumptionKind::HeapTexelClass, reflection.heap_images.len() as u32 - 1)
            } else {
                let mut slot = ImageSlot::default();
                let count = &mut counts[ty.binding as usize];
                slot.image = ty;
                slot.access = used.access;
                slot.index = *count;
                slot.source = source(&image.source)?;
                *count += 1;
                check_count("images of one kind", *count as usize, abi::max_image_slots(ty.binding))?;
                reflection.images.push(slot);
                (AssumptionKind::TexelClass, reflection.images.len() as u32 - 1)
            };
            if ty.format == ImageFormat::Any && !ty.depth {
                reflection.assumptions.push(Assumption::new(class_kind, subject, ty.class as u32));
            }
            for &(_, class) in module.atomic_classes.iter().filter(|&&(image, _)| image == index) {
                reflection.assumptions.push(Assumption::new(class_kind, subject, number_class(class) as u32));
            }
            if image.shape_assumed {
                let is_bound = class_kind == AssumptionKind::TexelClass;
                let kind = if is_bound { AssumptionKind::ImageShape } else { AssumptionKind::HeapImageShape };
                reflection.assumptions.push(Assumption::new(kind, subject, ty.shape as u32));
            }
        }
        for sampler in module.samplers.iter().filter(|sampler| !sampler.is_heap()) {
            let mut slot = SamplerSlot::default();
            slot.source = source(sampler)?;
            reflection.samplers.push(slot);
        }
        check_count("samplers", reflection.samplers.len(), abi::MAX_SAMPLER_SLOTS)
    }
}

fn image_type(image: &Image, used: Use) -> ImageType {
    let mut ty = ImageType::default();
    ty.binding = match (image.storage.is_some(), image.shape.dimension == Dimension::Buffer) {
        (false, false) => ImageBinding::Sampled,
        (false, true) => ImageBinding::SampledBuffer,
        (true, false) => ImageBinding::Storage,
        (true, true) => ImageBinding::StorageBuffer,
    };
    // Atomics need a declared format, and work on the bits whatever their class.
    ty.format = match image.storage {
        _ if used.has_wide_atomics => ImageFormat::R64Uint,
        Some(View::Raw(1)) => ImageFormat::R8Uint,
        Some(View::Raw(2)) => ImageFormat::R16Uint,
        Some(View::Raw(4)) => ImageFormat::R32Uint,
        Some(View::Raw(8)) => ImageFormat::Rg32Uint,
        Some(View::Raw(_)) => ImageFormat::Rgba32Uint,
        Some(View::Formatted) if used.access.contains(Access::ATOMIC) => ImageFormat::R32Uint,
        Some(View::Formatted) | None => ImageFormat::Any,
    };
    let class = if image.depth { Class::Float } else { image.class };
    ty.class = if ty.format == ImageFormat::Any { number_class(class) } else { NumberClass::Unsigned };
    ty.shape = image_shape(image.shape);
    ty.depth = image.depth;
    ty
}

/// The reflection's name for a shape.
pub fn image_shape(shape: Shape) -> ImageShape {
    match (shape.dimension, shape.arrayed, shape.multisampled) {
        (Dimension::D1, false, _) => ImageShape::D1,
        (Dimension::D1, true, _) => ImageShape::D1Array,
        (Dimension::D2, false, false) => ImageShape::D2,
        (Dimension::D2, true, false) => ImageShape::D2Array,
        (Dimension::D2, false, true) => ImageShape::D2Multisample,
        (Dimension::D2, true, true) => ImageShape::D2MultisampleArray,
        (Dimension::D3, ..) => ImageShape::D3,
        (Dimension::Cube, false, _) => ImageShape::Cube,
        (Dimension::Cube, true, _) => ImageShape::CubeArray,
        (Dimension::Buffer, ..) => ImageShape::Buffer,
    }
}

pub(super) fn source(source: &Source) -> Result<host::Source, Error> {
    match source {
        Source::Handle { words, constant } => {
            let mut operands = [*constant, 0, 0, 0, 0, 0];
            for &(bank, offset) in words.iter().flatten() {
                operands[1] += 1;
                let at = 2 * operands[1] as usize;
                operands[at] = bank.into();
                operands[at + 1] = offset.into();
            }
            Ok(host::Source::new(SourceKind::Handle, &operands))
        }
        Source::Descriptor { user_word, high: Some(high), steps } if steps.len() <= 4 => {
            let head = [u32::from(*user_word), steps.len() as u32, *high];
            Ok(host::Source::new(SourceKind::ShortDescriptor, &[&head[..], steps].concat()))
        }
        Source::Descriptor { user_word, high: None, steps } if steps.len() <= 5 => {
            let head = [u32::from(*user_word), steps.len() as u32];
            Ok(host::Source::new(SourceKind::Descriptor, &[&head[..], steps].concat()))
        }
        Source::Computed(steps) => Ok(host::Source::new(SourceKind::ComputedDescriptor, steps)),
        _ => Err(Error::limit("a descriptor lies behind too many pointers")),
    }
}
