//! Declares images and samplers, and finds those of an instruction.
//!
//! Each is either *bound*, and has a variable of its own, or lies in a *heap*, which is an array that the shader
//! indexes with a guest handle. That index may differ from lane to lane, so all that comes from it is marked
//! `NonUniform`.

use rspirv::spirv::{self, Capability, Decoration, Dim, Op as S, StorageClass};
use shaderlift_host::abi::vulkan;
use shaderlift_host::reflection::{Access, Features, ImageBinding, ImageFormat, ImageType, Reflection};
use shaderlift_ir::{Dimension, ImageAccess, ImageOperands, Module, Role, Shape, Source, Type, Value};

use crate::bindings::{Bindings, BoundImage};
use crate::function::{LowerResult, Lowering};
use crate::writer::{Id, Key, Writer};

const CLASS: StorageClass = StorageClass::UniformConstant;

// The values of an image type's `Sampled` operand.
const USED_WITH_SAMPLER: u32 = 1;
const USED_AS_STORAGE: u32 = 2;

/// What the reflection says of one image.
#[derive(Clone, Copy)]
struct DeclaredImage {
    described: ImageType,
    access: Access,
    /// An image of the heap has none.
    binding: Option<BoundImage>,
}

/// The module's images and samplers, in its own order.
#[derive(Default)]
pub(crate) struct Descriptors {
    images: Vec<DeclaredImage>,
    /// The binding of each sampler that has one.
    samplers: Vec<Option<u32>>,
}

impl Descriptors {
    /// The reflection lists the bound images and those of the heap apart, each in the module's order.
    pub fn reset(&mut self, module: &Module, reflection: &Reflection, bindings: &Bindings) {
        let is_bound = |source: &Source| !source.is_heap();
        let mut heap = reflection.heap_images.iter().map(|entry| DeclaredImage {
            described: entry.image,
            access: entry.access,
            binding: None,
        });
        let mut bound = reflection.images.iter().zip(&bindings.images).map(|(slot, &binding)| DeclaredImage {
            described: slot.image,
            access: slot.access,
            binding: Some(binding),
        });
        self.images.clear();
        for image in &module.images {
            self.images.extend(if is_bound(&image.source) { bound.next() } else { heap.next() });
        }
        let mut bindings = bindings.samplers.iter().copied();
        self.samplers.clear();
        for source in &module.samplers {
            self.samplers.push(if is_bound(source) { bindings.next() } else { None });
        }
    }
}

/// One image instruction, with its image found.
pub(crate) struct ImageInst {
    pub access: ImageAccess,
    pub operands: ImageOperands,
    pub shape: Shape,
    pub described: ImageType,
    image_type: Id,
    /// The image's variable, or its element of the heap.
    pub pointer: Id,
    pub is_heap: bool,
    /// Whether `pointer` leads to the image together with its sampler.
    is_combined: bool,
}

impl Lowering<'_> {
    pub fn resolve_image(&mut self, value: Value) -> LowerResult<ImageInst> {
        let access = *self.function.image_access(value);
        let operands = self.function.image_operands(value);
        let index = usize::from(access.image.ok_or("an image that no pass has bound")?);
        let shape = self.module.images[index].shape;
        let declared = self.state.descriptors.images[index];
        let DeclaredImage { described, binding, .. } = declared;
        let image_type = image_type(self.w, shape, described);
        let is_storage = self.module.images[index].storage.is_some();
        let pointer = match binding {
            Some(BoundImage { binding, is_combined }) => {
                let set = self.descriptor_set();
                let ty = if is_combined { self.w.unique(S::TypeSampledImage, &[image_type]) } else { image_type };
                // Coherence belongs to a variable, so accesses that need it get one of their own.
                let is_coherent = is_storage && (self.state.memory.shares_writes || access.coherent);
                self.w.get_or_declare(Key::BoundImage { binding, is_coherent }, |w| {
                    let variable = w.bound_variable(CLASS, ty, set, binding);
                    if is_storage {
                        decorate_storage(w, variable, declared.access.contains(Access::WRITE), is_coherent);
                    }
                    variable
                })
            }
            None => {
                self.w.features |= Features::IMAGE_HEAP;
                self.w.require(match described.binding {
                    ImageBinding::Storage => Capability::StorageImageArrayNonUniformIndexing,
                    ImageBinding::SampledBuffer => Capability::UniformTexelBufferArrayNonUniformIndexing,
                    ImageBinding::StorageBuffer => Capability::StorageTexelBufferArrayNonUniformIndexing,
                    _ => Capability::SampledImageArrayNonUniformIndexing,
                });
                let binding = vulkan::image_heap_binding(described.binding);
                self.heap_entry(image_type, binding, operands[Role::Image], is_storage)?
            }
        };
        let is_heap = binding.is_none();
        let is_combined = binding.is_some_and(|bound| bound.is_combined);
        Ok(ImageInst { access, operands, shape, described, image_type, pointer, is_heap, is_combined })
    }

    /// Returns a pointer to an element of a heap.
    fn heap_entry(&mut self, ty: Id, binding: u32, index: Option<Value>, is_storage: bool) -> LowerResult {
        let index = self.value(index.ok_or("a heap access without an index")?);
        let heap_images = &self.reflection.heap_images;
        let heap = self.w.get_or_declare(Key::Heap(ty), |w| {
            w.require(Capability::RuntimeDescriptorArray);
            w.require(Capability::ShaderNonUniform);
            let array = w.declare(S::TypeRuntimeArray, &[ty]);
            let variable = w.bound_variable(CLASS, array, vulkan::HEAP_SET, binding);
            if is_storage {
                let is_written = heap_images.iter().any(|entry| entry.access.contains(Access::WRITE));
                decorate_storage(w, variable, is_written, is_written);
            }
            variable
        });
        let pointer = self.w.access_chain(CLASS, ty, heap, &[index]);
        Ok(self.mark_non_uniform(pointer, true))
    }

    fn load_combined(&mut self, image_inst: &ImageInst) -> Id {
        let ty = self.w.unique(S::TypeSampledImage, &[image_inst.image_type]);
        self.w.op(S::Load, ty, [image_inst.pointer])
    }

    pub fn load_image(&mut self, image_inst: &ImageInst) -> Id {
        if image_inst.is_combined {
            let combined = self.load_combined(image_inst);
            return self.w.op(S::Image, image_inst.image_type, [combined]);
        }
        let image = self.w.op(S::Load, image_inst.image_type, [image_inst.pointer]);
        self.mark_non_uniform(image, image_inst.is_heap)
    }

    /// Returns the instruction's image combined with its sampler.
    pub fn sampled_image(&mut self, image_inst: &ImageInst) -> LowerResult {
        if image_inst.described.binding != ImageBinding::Sampled || image_inst.shape.multisampled {
            return Err("sampling an image that has no filtering");
        }
        if image_inst.is_combined {
            return Ok(self.load_combined(image_inst));
        }
        let binding =
            image_inst.access.sampler.and_then(|sampler| self.state.descriptors.samplers[usize::from(sampler)]);
        let set = self.descriptor_set();
        let ty = self.w.unique(S::TypeSampler, &[]);
        let pointer = match binding {
            Some(binding) => {
                self.w.get_or_declare(Key::BoundSampler { binding }, |w| w.bound_variable(CLASS, ty, set, binding))
            }
            None => {
                self.w.features |= Features::SAMPLER_HEAP;
                self.w.require(Capability::SampledImageArrayNonUniformIndexing);
                self.heap_entry(ty, vulkan::SAMPLER_HEAP_BINDING, image_inst.operands[Role::Sampler], false)?
            }
        };
        let image = self.load_image(image_inst);
        let sampler = self.w.op(S::Load, ty, [pointer]);
        self.mark_non_uniform(sampler, binding.is_none());
        let combined_type = self.w.unique(S::TypeSampledImage, &[image_inst.image_type]);
        let combined = self.w.op(S::SampledImage, combined_type, [image, sampler]);
        Ok(self.mark_non_uniform(combined, image_inst.is_heap || binding.is_none()))
    }

    pub fn mark_non_uniform(&mut self, id: Id, is_non_uniform: bool) -> Id {
        if is_non_uniform {
            self.w.decorate(id, Decoration::NonUniform);
        }
        id
    }
}

fn decorate_storage(w: &mut Writer, variable: Id, is_written: bool, is_coherent: bool) {
    w.decorate(variable, if is_written { Decoration::Aliased } else { Decoration::NonWritable });
    if is_coherent {
        w.decorate(variable, Decoration::Coherent);
    }
}

/// Returns an image's type. The first time, it declares that type and the capabilities that it needs.
fn image_type(w: &mut Writer, shape: Shape, described: ImageType) -> Id {
    use Capability::*;
    use spirv::ImageFormat as Format;
    let is_storage = matches!(described.binding, ImageBinding::Storage | ImageBinding::StorageBuffer);
    let by_use = |sampled: Capability, storage: Capability| Some(if is_storage { storage } else { sampled });
    let (dim, for_shape) = match shape.dimension {
        Dimension::D1 => (Dim::Dim1D, by_use(Sampled1D, Image1D)),
        Dimension::D2 => (Dim::Dim2D, None),
        Dimension::D3 => (Dim::Dim3D, None),
        Dimension::Cube if shape.arrayed => (Dim::DimCube, by_use(SampledCubeArray, ImageCubeArray)),
        Dimension::Cube => (Dim::DimCube, None),
        Dimension::Buffer => (Dim::DimBuffer, by_use(SampledBuffer, ImageBuffer)),
    };
    let (format, for_format) = match described.format {
        ImageFormat::R8Uint => (Format::R8ui, Some(StorageImageExtendedFormats)),
        ImageFormat::R16Uint => (Format::R16ui, Some(StorageImageExtendedFormats)),
        ImageFormat::R32Uint => (Format::R32ui, None),
        ImageFormat::Rg32Uint => (Format::Rg32ui, Some(StorageImageExtendedFormats)),
        ImageFormat::Rgba32Uint => (Format::Rgba32ui, None),
        ImageFormat::R64Uint => (Format::R64ui, Some(Int64ImageEXT)),
        _ => (Format::Unknown, None),
    };
    let number = if format == Format::R64ui { w.ty(Type::I64) } else { w.number(described.class) };
    let usage = if is_storage { USED_AS_STORAGE } else { USED_WITH_SAMPLER };
    let operands = [
        number,
        dim as u32,
        described.depth.into(),
        shape.arrayed.into(),
        shape.multisampled.into(),
        usage,
        format as u32,
    ];
    w.get_or_declare(Key::Image(operands), |w| {
        for capability in [for_shape, for_format].into_iter().flatten() {
            w.require(capability);
        }
        if is_storage && shape.multisampled {
            w.require(StorageImageMultisample);
            if shape.arrayed {
                w.require(ImageMSArray);
            }
        }
        w.declare(S::TypeImage, &operands)
    })
}
