//! Textures and storage images.

use rspirv::spirv::{self, Capability, Decoration, Dim, GlslStd450Op as Glsl, Op as S, StorageClass};
use shaderlift_host::abi::vulkan;
use shaderlift_host::reflection::{Access, Features, ImageBinding, ImageFormat, ImageType, NumberClass, Reflection};
use shaderlift_ir::{Dimension, ImageAccess, ImageOperands, Inst, Module, Op, Role, Shape, Source, Stage, Type, Value};

use crate::function::{Lowered, Lowering};
use crate::writer::{Id, Key, Writer};

type Flags = spirv::ImageOperands;

#[derive(Clone, Copy)]
struct Declared {
    described: ImageType,
    access: Access,
    /// None for an image of the heap.
    binding: Option<u32>,
}

#[derive(Default)]
pub(crate) struct Images {
    /// For each of the module's images.
    images: Vec<Declared>,
    /// The binding of each of the module's samplers that has one.
    samplers: Vec<Option<u32>>,
}

impl Images {
    pub fn reset(&mut self, module: &Module, reflection: &Reflection) {
        let is_bound = |source: &Source| !matches!(source, Source::Heap { .. });
        let mut heap = reflection.heap_images.iter().map(|entry| Declared {
            described: entry.image,
            access: entry.access,
            binding: None,
        });
        let mut bound = reflection.images.iter().map(|slot| Declared {
            described: slot.image,
            access: slot.access,
            binding: Some(vulkan::image_binding(slot.image.binding, slot.index)),
        });
        self.images.clear();
        self.images.extend(
            module.images.iter().filter_map(|image| if is_bound(&image.source) { bound.next() } else { heap.next() }),
        );
        let mut bindings = (0..).map(vulkan::sampler_binding);
        self.samplers.clear();
        self.samplers.extend(module.samplers.iter().map(|source| is_bound(source).then(|| bindings.next()).flatten()));
    }
}

/// One image instruction, with its image found.
struct Site {
    access: ImageAccess,
    operands: ImageOperands,
    shape: Shape,
    described: ImageType,
    image_type: Id,
    pointer: Id,
    is_heap: bool,
}

/// An instruction's words after its result, up to and with its optional image operands.
struct Operands {
    words: [u32; 12],
    length: usize,
    flags_at: usize,
}

impl Operands {
    fn new(fixed: &[Id]) -> Self {
        let mut words = [0; 12];
        words[..fixed.len()].copy_from_slice(fixed);
        Self { words, length: fixed.len(), flags_at: fixed.len() }
    }

    /// Must be called in the order of the flags' bits.
    fn add(&mut self, flag: Flags, ids: &[Id]) {
        self.words[self.flags_at] |= flag.bits();
        self.length = self.length.max(self.flags_at + 1) + ids.len();
        self.words[self.length - ids.len()..self.length].copy_from_slice(ids);
    }

    fn words(&self) -> &[u32] {
        &self.words[..self.length]
    }
}

impl Lowering<'_> {
    pub fn image_access(&mut self, value: Value, inst: &Inst) -> Lowered {
        let site = self.site(value)?;
        if site.described.format == ImageFormat::R64Uint && matches!(inst.op, Op::ImageLoad | Op::ImageStore) {
            return Err("loads or stores of an image that also has 64-bit atomics");
        }
        match inst.op {
            Op::Sample | Op::Gather => self.sample(inst, &site),
            Op::Fetch | Op::ImageLoad | Op::ImageStore => self.access_texel(inst, &site),
            Op::ImageAtomic => self.image_atomic(inst, &site),
            Op::ImageLod => self.query_lod(&site),
            Op::ImageSize => Ok(self.query_size(&site)),
            op => {
                let has_levels = site.described.binding == ImageBinding::Sampled && !site.shape.multisampled;
                let (query, applies) = match op {
                    Op::ImageLevels => (S::ImageQueryLevels, has_levels),
                    _ => (S::ImageQuerySamples, site.shape.multisampled),
                };
                if !applies {
                    return Ok(self.w.u32(1));
                }
                self.w.require(Capability::ImageQuery);
                let image = self.load_image(&site);
                Ok(self.w.typed(query, Type::I32, [image]))
            }
        }
    }

    fn sample(&mut self, inst: &Inst, site: &Site) -> Lowered {
        let given = |role: Role| site.operands[role];
        let is_gather = inst.op == Op::Gather;
        let reference = given(Role::Reference).map(|value| self.value(value));
        if reference.is_some() && site.shape.dimension == Dimension::D3 {
            return Err("a depth comparison on a volume");
        }
        let mut fixed = [self.sampled_image(site)?, self.coordinates(site, Type::F32, true), 0];
        let last = reference.or_else(|| is_gather.then(|| self.w.u32(site.access.component.into())));
        fixed[2] = last.unwrap_or_default();
        let mut operands = Operands::new(&fixed[..2 + usize::from(last.is_some())]);
        let has_gradients = given(Role::DxX).is_some();
        let mut min_level = given(Role::MinLevel).map(|value| self.value(value));
        let has_quads = matches!(self.module.stage, Stage::Fragment(_));
        let is_implicit = has_quads && !has_gradients && given(Role::Level).is_none();
        if is_gather {
            if given(Role::Level).is_some_and(|level| self.function.constant(level) != Some(0)) {
                return Err("a gather from a chosen level");
            }
            min_level = None;
        } else if has_gradients {
            let gradients = [Role::DX, Role::DY]
                .map(|roles| self.vector_operand(site, &roles[..site.shape.coordinates()], Type::F32));
            operands.add(Flags::GRAD, &gradients);
        } else if !is_implicit {
            // Without a quad the derivatives are 0, which leaves the base level.
            let mut level = self.vector_operand(site, &[Role::Level], Type::F32);
            if let Some(least) = min_level.take() {
                level = self.w.extended(Glsl::NMax, Type::F32, &[level, least]);
            }
            operands.add(Flags::LOD, &[level]);
        } else if let Some(bias) = given(Role::Bias) {
            operands.add(Flags::BIAS, &[self.value(bias)]);
        }
        self.add_offset(site, is_gather, &mut operands)?;
        if let Some(least) = min_level {
            self.w.require(Capability::MinLod);
            operands.add(Flags::MIN_LOD, &[least]);
        }
        let op = match (is_gather, reference.is_some(), is_implicit) {
            (true, false, _) => S::ImageGather,
            (true, true, _) => S::ImageDrefGather,
            (false, false, true) => S::ImageSampleImplicitLod,
            (false, false, false) => S::ImageSampleExplicitLod,
            (false, true, true) => S::ImageSampleDrefImplicitLod,
            (false, true, false) => S::ImageSampleDrefExplicitLod,
        };
        Ok(self.read_texel(op, inst, site, &operands))
    }

    fn add_offset(&mut self, site: &Site, is_gather: bool, operands: &mut Operands) -> Lowered<()> {
        let roles = &Role::OFFSETS[..site.shape.coordinates()];
        let known =
            Role::OFFSETS.map(|role| site.operands[role].map_or(Some(0), |value| self.function.constant(value)));
        let known = &known[..roles.len()];
        if site.shape.dimension == Dimension::Cube || known.iter().all(|offset| *offset == Some(0)) {
            return Ok(());
        }
        let signed = self.w.number(NumberClass::Signed);
        let ty = self.w.vector(signed, roles.len());
        if known.iter().all(Option::is_some) {
            let mut ids = [0; 3];
            for (id, &bits) in ids.iter_mut().zip(known.iter().flatten()) {
                *id = self.w.constant_as(signed, Type::I32, bits);
            }
            let offset = if roles.len() == 1 { ids[0] } else { self.w.constant_vector(ty, &ids[..roles.len()]) };
            operands.add(Flags::CONST_OFFSET, &[offset]);
        } else if is_gather {
            self.w.require(Capability::ImageGatherExtended);
            let offset = self.vector_operand(site, roles, Type::I32);
            operands.add(Flags::OFFSET, &[self.w.op(S::Bitcast, ty, [offset])]);
        } else {
            return Err("a computed texel offset outside a gather");
        }
        Ok(())
    }

    fn access_texel(&mut self, inst: &Inst, site: &Site) -> Lowered {
        let mut fixed = [self.load_image(site), self.coordinates(site, Type::I32, true), 0];
        let is_store = inst.op == Op::ImageStore;
        if is_store {
            let number = self.w.number(site.described.class);
            let texel = self.w.vector(number, 4);
            fixed[2] = self.value_as(site.operands[Role::Data].ok_or("an image store of nothing")?, texel);
            self.require_stores();
        }
        let mut operands = Operands::new(&fixed[..2 + usize::from(is_store)]);
        if site.shape.multisampled {
            operands.add(Flags::SAMPLE, &[self.vector_operand(site, &[Role::SampleIndex], Type::I32)]);
        } else if site.described.binding == ImageBinding::Sampled {
            operands.add(Flags::LOD, &[self.vector_operand(site, &[Role::Level], Type::I32)]);
        }
        if inst.op == Op::Fetch {
            self.w.features |= Features::ROBUST_IMAGES;
            return Ok(self.read_texel(S::ImageFetch, inst, site, &operands));
        }
        if site.described.format == ImageFormat::Any {
            self.w.require(if is_store {
                Capability::StorageImageWriteWithoutFormat
            } else {
                Capability::StorageImageReadWithoutFormat
            });
        }
        if is_store {
            self.w.code.list(S::ImageWrite, operands.words(), &[]);
            return Ok(0);
        }
        Ok(self.read_texel(S::ImageRead, inst, site, &operands))
    }

    fn read_texel(&mut self, op: S, inst: &Inst, site: &Site, operands: &Operands) -> Id {
        let number = self.w.number(site.described.class);
        let ty = self.w.vector(number, inst.ty.elements());
        let wanted = self.w.ty(inst.ty);
        let texel = self.w.op_list(op, ty, operands.words());
        self.w.cast(texel, ty, wanted)
    }

    fn image_atomic(&mut self, inst: &Inst, site: &Site) -> Lowered {
        if !matches!(
            (site.described.format, inst.ty),
            (ImageFormat::R32Uint, Type::I32) | (ImageFormat::R64Uint, Type::I64)
        ) {
            return Err("an atomic on part of a texel");
        }
        self.require_stores();
        let coordinates = self.coordinates(site, Type::I32, true);
        let word = self.w.ty(inst.ty);
        let sample = if site.shape.multisampled {
            self.vector_operand(site, &[Role::SampleIndex], Type::I32)
        } else {
            self.w.u32(0)
        };
        let pointer_type = self.w.pointer(StorageClass::Image, word);
        let pointer = self.w.op(S::ImageTexelPointer, pointer_type, [site.pointer, coordinates, sample]);
        self.mark_non_uniform(pointer, site.is_heap);
        let [value, expected] =
            [Role::Data, Role::Expected].map(|role| site.operands[role].map_or(0, |value| self.value(value)));
        Ok(self.atomic(site.access.atomic, inst.ty, pointer, spirv::Scope::Device, value, expected))
    }

    fn query_lod(&mut self, site: &Site) -> Lowered {
        if !matches!(self.module.stage, Stage::Fragment(_)) {
            return Err("a query of the level of detail outside a fragment shader");
        }
        self.w.require(Capability::ImageQuery);
        let operands = [self.sampled_image(site)?, self.coordinates(site, Type::F32, false)];
        let pair = self.w.vector_of(Type::F32, 2);
        let levels = self.w.op(S::ImageQueryLod, pair, operands);
        let zero = self.w.constant(Type::F32, 0);
        Ok(self.w.typed(S::CompositeConstruct, Type::F32x4, [levels, zero, zero]))
    }

    fn query_size(&mut self, site: &Site) -> Id {
        self.w.require(Capability::ImageQuery);
        let sides = if site.shape.dimension == Dimension::Cube { 2 } else { site.shape.coordinates() };
        let count = sides + usize::from(site.shape.arrayed);
        let ty = self.w.vector_of(Type::I32, count);
        let image = self.load_image(site);
        let mut parts = [self.w.u32(0); 4];
        parts[0] = if site.described.binding == ImageBinding::Sampled && !site.shape.multisampled {
            let level = self.vector_operand(site, &[Role::Level], Type::I32);
            self.w.op(S::ImageQuerySizeLod, ty, [image, level])
        } else {
            self.w.op(S::ImageQuerySize, ty, [image])
        };
        let ty = self.w.ty(Type::I32x4);
        self.w.op_list(S::CompositeConstruct, ty, &parts[..5 - count])
    }

    /// Integer coordinates include the offsets.
    fn coordinates(&mut self, site: &Site, ty: Type, with_layer: bool) -> Id {
        let mut parts = [0; 4];
        let mut count = site.shape.coordinates();
        for (axis, part) in parts[..count].iter_mut().enumerate() {
            *part = self.vector_operand(site, &[Role::COORDINATES[axis]], ty);
            if let (Type::I32, Some(offset)) = (ty, site.operands[Role::OFFSETS[axis]]) {
                let offset = self.value(offset);
                *part = self.w.typed(S::IAdd, ty, [*part, offset]);
            }
        }
        if site.shape.arrayed && with_layer {
            let layer = self.vector_operand(site, &[Role::Layer], Type::I32);
            parts[count] = if ty == Type::F32 { self.w.typed(S::ConvertSToF, ty, [layer]) } else { layer };
            count += 1;
        }
        let element = self.w.ty(ty);
        self.w.construct(element, &parts[..count])
    }

    /// The operands in these roles as a vector, or one as a scalar. A missing one is 0.
    fn vector_operand(&mut self, site: &Site, roles: &[Role], ty: Type) -> Id {
        let mut parts = [0; 3];
        for (part, &role) in parts.iter_mut().zip(roles) {
            *part = match site.operands[role] {
                Some(value) => self.value(value),
                None => self.w.constant(ty, 0),
            };
        }
        let element = self.w.ty(ty);
        self.w.construct(element, &parts[..roles.len()])
    }

    fn site(&mut self, value: Value) -> Lowered<Site> {
        let access = *self.function.image_access(value);
        let operands = self.function.image_operands(value);
        let index = usize::from(access.image.ok_or("an image that no pass has bound")?);
        let shape = self.module.images[index].shape;
        let declared = self.state.images.images[index];
        let Declared { described, binding, .. } = declared;
        let image_type = image_type(self.w, shape, described);
        let is_storage = self.module.images[index].storage.is_some();
        let is_coherent = self.state.memory.communicates || access.coherent;
        let pointer = match binding {
            Some(binding) => {
                let class = StorageClass::UniformConstant;
                let set = self.set();
                // Coherence belongs to a variable, so accesses that need it get one of their own.
                self.w.once(Key::View(class, binding, (is_storage && is_coherent).into()), |w| {
                    let variable = w.bound_variable(class, image_type, set, binding);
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
                let is_written = self.reflection.heap_images.iter().any(|entry| entry.access.contains(Access::WRITE));
                let binding = vulkan::image_heap_binding(described.binding);
                self.heap_entry(image_type, binding, operands[Role::Image], is_storage.then_some(is_written))?
            }
        };
        Ok(Site { access, operands, shape, described, image_type, pointer, is_heap: binding.is_none() })
    }

    /// `is_written` is given for storage images.
    fn heap_entry(&mut self, ty: Id, binding: u32, index: Option<Value>, is_written: Option<bool>) -> Lowered {
        let class = StorageClass::UniformConstant;
        let index = self.value(index.ok_or("a heap access without an index")?);
        let heap = self.w.once(Key::Heap(ty), |w| {
            w.require(Capability::RuntimeDescriptorArray);
            w.require(Capability::ShaderNonUniform);
            let array = w.declare(S::TypeRuntimeArray, &[ty]);
            let variable = w.bound_variable(class, array, vulkan::HEAP_SET, binding);
            if let Some(is_written) = is_written {
                decorate_storage(w, variable, is_written, is_written);
            }
            variable
        });
        let pointer = self.w.chain(class, ty, heap, &[index]);
        Ok(self.mark_non_uniform(pointer, true))
    }

    fn load_image(&mut self, site: &Site) -> Id {
        let image = self.w.op(S::Load, site.image_type, [site.pointer]);
        self.mark_non_uniform(image, site.is_heap)
    }

    fn sampled_image(&mut self, site: &Site) -> Lowered {
        if site.described.binding != ImageBinding::Sampled || site.shape.multisampled {
            return Err("sampling an image that has no filtering");
        }
        let binding = site.access.sampler.and_then(|sampler| self.state.images.samplers[usize::from(sampler)]);
        let class = StorageClass::UniformConstant;
        let set = self.set();
        let ty = self.w.unique(S::TypeSampler, &[]);
        let pointer = match binding {
            Some(binding) => self.w.once(Key::View(class, binding, 0), |w| w.bound_variable(class, ty, set, binding)),
            None => {
                self.w.features |= Features::SAMPLER_HEAP;
                self.w.require(Capability::SampledImageArrayNonUniformIndexing);
                self.heap_entry(ty, vulkan::SAMPLER_HEAP_BINDING, site.operands[Role::Sampler], None)?
            }
        };
        let image = self.load_image(site);
        let sampler = self.w.op(S::Load, ty, [pointer]);
        self.mark_non_uniform(sampler, binding.is_none());
        let combined_type = self.w.unique(S::TypeSampledImage, &[site.image_type]);
        let combined = self.w.op(S::SampledImage, combined_type, [image, sampler]);
        Ok(self.mark_non_uniform(combined, site.is_heap || binding.is_none()))
    }

    fn mark_non_uniform(&mut self, id: Id, is_non_uniform: bool) -> Id {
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

fn image_type(w: &mut Writer, shape: Shape, described: ImageType) -> Id {
    use Capability::*;
    use spirv::ImageFormat as Format;
    let is_storage = matches!(described.binding, ImageBinding::Storage | ImageBinding::StorageBuffer);
    let (dim, shape_needs) = match shape.dimension {
        Dimension::D1 => (Dim::Dim1D, Some([Sampled1D, Image1D])),
        Dimension::D2 => (Dim::Dim2D, None),
        Dimension::D3 => (Dim::Dim3D, None),
        Dimension::Cube => (Dim::DimCube, shape.arrayed.then_some([SampledCubeArray, ImageCubeArray])),
        Dimension::Buffer => (Dim::DimBuffer, Some([SampledBuffer, ImageBuffer])),
    };
    let (format, format_needs) = match described.format {
        ImageFormat::R8Uint => (Format::R8ui, Some(StorageImageExtendedFormats)),
        ImageFormat::R16Uint => (Format::R16ui, Some(StorageImageExtendedFormats)),
        ImageFormat::R32Uint => (Format::R32ui, None),
        ImageFormat::Rg32Uint => (Format::Rg32ui, Some(StorageImageExtendedFormats)),
        ImageFormat::Rgba32Uint => (Format::Rgba32ui, None),
        ImageFormat::R64Uint => (Format::R64ui, Some(Int64ImageEXT)),
        _ => (Format::Unknown, None),
    };
    let number = if format == Format::R64ui { w.ty(Type::I64) } else { w.number(described.class) };
    let usage = if is_storage { 2 } else { 1 };
    let operands = [
        number,
        dim as u32,
        described.depth.into(),
        shape.arrayed.into(),
        shape.multisampled.into(),
        usage,
        format as u32,
    ];
    w.once(Key::Image(operands), |w| {
        let samples = (is_storage && shape.multisampled).then_some(StorageImageMultisample);
        let layers = samples.filter(|_| shape.arrayed).map(|_| ImageMSArray);
        let shape_needs = shape_needs.map(|either| either[usize::from(is_storage)]);
        for capability in [shape_needs, format_needs, samples, layers].into_iter().flatten() {
            w.require(capability);
        }
        w.declare(S::TypeImage, &operands)
    })
}
