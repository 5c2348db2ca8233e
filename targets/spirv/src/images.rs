//! Accesses of textures and storage images.
//!
//! The IR names each operand by its role, and SPIR-V wants them grouped and in order. For example, a sample of a 2D
//! array with a bias has one vector of x, y and the layer, and then a mask that announces the bias. `descriptors.rs`
//! finds the image and the sampler.

use rspirv::spirv::{self, Capability, GlslStd450Op as Glsl, Op as S, StorageClass};
use shaderlift_host::reflection::{Features, ImageBinding, ImageFormat, NumberClass};
use shaderlift_ir::{Dimension, Inst, Op, Role, Stage, Type, Value};

use crate::descriptors::ImageInst;
use crate::function::{LowerResult, Lowering};
use crate::legalize::robustness_for;
use crate::writer::{Id, NO_ID};

type Flags = spirv::ImageOperands;

/// The most words that follow an image instruction's result.
const MAX_OPERAND_WORDS: usize = 12;

/// The words after an instruction's result: the fixed operands, a mask, and the optional operands that it names.
struct OperandWords {
    words: [u32; MAX_OPERAND_WORDS],
    length: usize,
    mask_index: usize,
}

impl OperandWords {
    fn new(image: Id, coordinates: Id, third: Option<Id>) -> Self {
        let mut words = [0; MAX_OPERAND_WORDS];
        words[..3].copy_from_slice(&[image, coordinates, third.unwrap_or(0)]);
        let length = if third.is_some() { 3 } else { 2 };
        Self { words, length, mask_index: length }
    }

    /// Adds an optional operand. They must be added in the order of their flags' bits.
    fn add(&mut self, flag: Flags, ids: &[Id]) {
        self.words[self.mask_index] |= flag.bits();
        let start = self.length.max(self.mask_index + 1);
        self.length = start + ids.len();
        self.words[start..self.length].copy_from_slice(ids);
    }

    fn words(&self) -> &[u32] {
        &self.words[..self.length]
    }
}

impl Lowering<'_> {
    pub fn image_access(&mut self, value: Value, inst: &Inst) -> LowerResult {
        let image_inst = self.resolve_image(value)?;
        if self.w.is_described && inst.op == Op::ImageLoad {
            // The load may have been left unchecked.
            self.w.features |= Features::ROBUST_IMAGES2 & self.w.offered;
        }
        if image_inst.described.format == ImageFormat::R64Uint && matches!(inst.op, Op::ImageLoad | Op::ImageStore) {
            return Err("loads or stores of an image that also has 64-bit atomics");
        }
        match inst.op {
            Op::Sample | Op::Gather => self.sample(inst, &image_inst),
            Op::Fetch | Op::ImageLoad | Op::ImageStore => self.access_texel(inst, &image_inst),
            Op::ImageAtomic => self.image_atomic(inst, &image_inst),
            Op::ImageLod => self.query_lod(&image_inst),
            Op::ImageSize => Ok(self.query_size(&image_inst)),
            op => {
                let has_levels =
                    image_inst.described.binding == ImageBinding::Sampled && !image_inst.shape.multisampled;
                let (query, applies) = match op {
                    Op::ImageLevels => (S::ImageQueryLevels, has_levels),
                    _ => (S::ImageQuerySamples, image_inst.shape.multisampled),
                };
                if !applies {
                    return Ok(self.w.u32(1));
                }
                self.w.require(Capability::ImageQuery);
                let image = self.load_image(&image_inst);
                Ok(self.w.typed(query, Type::I32, [image]))
            }
        }
    }

    fn sample(&mut self, inst: &Inst, image_inst: &ImageInst) -> LowerResult {
        let operand = |role: Role| image_inst.operands[role];
        let is_gather = inst.op == Op::Gather;
        let reference = operand(Role::Reference).map(|value| self.value(value));
        if reference.is_some() && image_inst.shape.dimension == Dimension::D3 {
            return Err("a depth comparison on a volume");
        }
        let image = self.sampled_image(image_inst)?;
        let coordinates = self.coordinates(image_inst, Type::F32, true);
        let reference_or_component = match reference {
            None if is_gather => Some(self.w.u32(image_inst.access.component.into())),
            reference => reference,
        };
        let mut operands = OperandWords::new(image, coordinates, reference_or_component);
        let has_gradients = operand(Role::DxX).is_some();
        let mut min_level = operand(Role::MinLevel).map(|value| self.value(value));
        let has_quads = matches!(self.module.stage, Stage::Fragment(_));
        let is_implicit = has_quads && !has_gradients && operand(Role::Level).is_none();
        if is_gather {
            if operand(Role::Level).is_some_and(|level| self.function.constant(level) != Some(0)) {
                return Err("a gather from a chosen level");
            }
            min_level = None;
        } else if has_gradients {
            let gradients = [Role::DX, Role::DY]
                .map(|roles| self.vector_operand(image_inst, &roles[..image_inst.shape.coordinates()], Type::F32));
            operands.add(Flags::GRAD, &gradients);
        } else if !is_implicit {
            // Without a quad the derivatives are 0, which leaves the base level.
            let mut level = self.vector_operand(image_inst, &[Role::Level], Type::F32);
            if let Some(minimum) = min_level.take() {
                level = self.w.extended(Glsl::NMax, Type::F32, &[level, minimum]);
            }
            operands.add(Flags::LOD, &[level]);
        } else if let Some(bias) = operand(Role::Bias) {
            operands.add(Flags::BIAS, &[self.value(bias)]);
        }
        self.add_offset(image_inst, &mut operands)?;
        if let Some(minimum) = min_level {
            self.w.require(Capability::MinLod);
            operands.add(Flags::MIN_LOD, &[minimum]);
        }
        let op = match (is_gather, reference.is_some(), is_implicit) {
            (true, false, _) => S::ImageGather,
            (true, true, _) => S::ImageDrefGather,
            (false, false, true) => S::ImageSampleImplicitLod,
            (false, false, false) => S::ImageSampleExplicitLod,
            (false, true, true) => S::ImageSampleDrefImplicitLod,
            (false, true, false) => S::ImageSampleDrefExplicitLod,
        };
        Ok(self.read_texel(op, inst, image_inst, &operands))
    }

    fn add_offset(&mut self, image_inst: &ImageInst, operands: &mut OperandWords) -> LowerResult<()> {
        let roles = &Role::OFFSETS[..image_inst.shape.coordinates()];
        let known =
            Role::OFFSETS.map(|role| image_inst.operands[role].map_or(Some(0), |value| self.function.constant(value)));
        let known = &known[..roles.len()];
        if image_inst.shape.dimension == Dimension::Cube || known.iter().all(|offset| *offset == Some(0)) {
            return Ok(());
        }
        let signed = self.w.number(NumberClass::Signed);
        let ty = self.w.vector(signed, roles.len());
        let mut ids = [0; 3];
        for (id, bits) in ids.iter_mut().zip(known) {
            *id = self.w.constant_as(signed, Type::I32, bits.ok_or("a computed texel offset")?);
        }
        let offset = if roles.len() == 1 { ids[0] } else { self.w.constant_vector(ty, &ids[..roles.len()]) };
        operands.add(Flags::CONST_OFFSET, &[offset]);
        Ok(())
    }

    /// Emits a fetch, a load or a store.
    fn access_texel(&mut self, inst: &Inst, image_inst: &ImageInst) -> LowerResult {
        let image = self.load_image(image_inst);
        let coordinates = self.coordinates(image_inst, Type::I32, true);
        let mut data = None;
        let is_store = inst.op == Op::ImageStore;
        if is_store {
            let number = self.w.number(image_inst.described.class);
            let texel = self.w.vector(number, 4);
            let value = image_inst.operands[Role::Data].ok_or("an image store of nothing")?;
            data = Some(self.value_as(value, texel));
            self.require_stores();
            // The host drops a store that is out of range.
            self.w.features |= Features::ROBUST_IMAGES;
        }
        let mut operands = OperandWords::new(image, coordinates, data);
        if image_inst.shape.multisampled {
            operands.add(Flags::SAMPLE, &[self.vector_operand(image_inst, &[Role::SampleIndex], Type::I32)]);
        } else if image_inst.described.binding == ImageBinding::Sampled {
            operands.add(Flags::LOD, &[self.vector_operand(image_inst, &[Role::Level], Type::I32)]);
        }
        if inst.op == Op::Fetch {
            // If the host lacks the rest, the fetch has been put under a check.
            let robustness = robustness_for(self.function, image_inst.shape, &image_inst.operands);
            self.w.features |= Features::ROBUST_IMAGES | (robustness & self.w.offered);
            return Ok(self.read_texel(S::ImageFetch, inst, image_inst, &operands));
        }
        if image_inst.described.format == ImageFormat::Any {
            self.w.require(if is_store {
                Capability::StorageImageWriteWithoutFormat
            } else {
                Capability::StorageImageReadWithoutFormat
            });
        }
        if is_store {
            self.w.code.list(S::ImageWrite, operands.words(), &[]);
            return Ok(NO_ID);
        }
        Ok(self.read_texel(S::ImageRead, inst, image_inst, &operands))
    }

    fn read_texel(&mut self, op: S, inst: &Inst, image_inst: &ImageInst, operands: &OperandWords) -> Id {
        let number = self.w.number(image_inst.described.class);
        let ty = self.w.vector(number, inst.ty.elements());
        let wanted = self.w.ty(inst.ty);
        let texel = self.w.op_list(op, ty, operands.words());
        self.w.cast(texel, ty, wanted)
    }

    fn image_atomic(&mut self, inst: &Inst, image_inst: &ImageInst) -> LowerResult {
        if !matches!(
            (image_inst.described.format, inst.ty),
            (ImageFormat::R32Uint, Type::I32) | (ImageFormat::R64Uint, Type::I64)
        ) {
            return Err("an atomic on part of a texel");
        }
        self.require_stores();
        let coordinates = self.coordinates(image_inst, Type::I32, true);
        let word = self.w.ty(inst.ty);
        let sample = if image_inst.shape.multisampled {
            self.vector_operand(image_inst, &[Role::SampleIndex], Type::I32)
        } else {
            self.w.u32(0)
        };
        let pointer_type = self.w.pointer(StorageClass::Image, word);
        let pointer = self.w.op(S::ImageTexelPointer, pointer_type, [image_inst.pointer, coordinates, sample]);
        self.mark_non_uniform(pointer, image_inst.is_heap);
        let [value, expected] =
            [Role::Data, Role::Expected].map(|role| image_inst.operands[role].map_or(NO_ID, |value| self.value(value)));
        Ok(self.atomic(image_inst.access.atomic, inst.ty, pointer, spirv::Scope::Device, value, expected))
    }

    fn query_lod(&mut self, image_inst: &ImageInst) -> LowerResult {
        if !matches!(self.module.stage, Stage::Fragment(_)) {
            return Err("a query of the level of detail outside a fragment shader");
        }
        self.w.require(Capability::ImageQuery);
        let operands = [self.sampled_image(image_inst)?, self.coordinates(image_inst, Type::F32, false)];
        let pair = self.w.vector_of(Type::F32, 2);
        let levels = self.w.op(S::ImageQueryLod, pair, operands);
        let zero = self.w.constant(Type::F32, 0);
        Ok(self.w.typed(S::CompositeConstruct, Type::F32x4, [levels, zero, zero]))
    }

    fn query_size(&mut self, image_inst: &ImageInst) -> Id {
        self.w.require(Capability::ImageQuery);
        let sides = if image_inst.shape.dimension == Dimension::Cube { 2 } else { image_inst.shape.coordinates() };
        let count = sides + usize::from(image_inst.shape.arrayed);
        let ty = self.w.vector_of(Type::I32, count);
        let image = self.load_image(image_inst);
        let mut parts = [self.w.u32(0); 4];
        parts[0] = if image_inst.described.binding == ImageBinding::Sampled && !image_inst.shape.multisampled {
            let level = self.vector_operand(image_inst, &[Role::Level], Type::I32);
            self.w.op(S::ImageQuerySizeLod, ty, [image, level])
        } else {
            self.w.op(S::ImageQuerySize, ty, [image])
        };
        // The sizes are the first part, and zeros fill the rest of the four.
        let zeros = 4 - count;
        let ty = self.w.ty(Type::I32x4);
        self.w.op_list(S::CompositeConstruct, ty, &parts[..=zeros])
    }

    /// Returns the vector of coordinates. Integer ones include the offsets.
    fn coordinates(&mut self, image_inst: &ImageInst, ty: Type, with_layer: bool) -> Id {
        let mut parts = [0; 4];
        let mut count = image_inst.shape.coordinates();
        for (axis, part) in parts[..count].iter_mut().enumerate() {
            *part = self.vector_operand(image_inst, &[Role::COORDINATES[axis]], ty);
            if let (Type::I32, Some(offset)) = (ty, image_inst.operands[Role::OFFSETS[axis]]) {
                let offset = self.value(offset);
                *part = self.w.typed(S::IAdd, ty, [*part, offset]);
            }
        }
        if image_inst.shape.arrayed && with_layer {
            let layer = self.vector_operand(image_inst, &[Role::Layer], Type::I32);
            parts[count] = if ty == Type::F32 { self.w.typed(S::ConvertSToF, ty, [layer]) } else { layer };
            count += 1;
        }
        let element = self.w.ty(ty);
        self.w.construct(element, &parts[..count])
    }

    /// Returns the operands in these roles as a vector, or one as a scalar. A missing one is 0.
    fn vector_operand(&mut self, image_inst: &ImageInst, roles: &[Role], ty: Type) -> Id {
        let mut parts = [0; 3];
        for (part, &role) in parts.iter_mut().zip(roles) {
            *part = match image_inst.operands[role] {
                Some(value) => self.value(value),
                None => self.w.constant(ty, 0),
            };
        }
        let element = self.w.ty(ty);
        self.w.construct(element, &parts[..roles.len()])
    }
}
