//! Accesses of textures and storage images.
//!
//! Each becomes a call of one of the texture's methods, such as `t0.sample(s0, float2(v1, v2), level(v3))`. An image or
//! a sampler of the heap is first loaded into a variable. Metal's 1D textures have no levels, so a 1D image is a 2D one
//! of one row.

use shaderlift_host::reflection::{Access, ImageFormat, ImageType, Reflection};
use shaderlift_ir::{
    AtomicOp, Dimension, ImageAccess, ImageOperands, Inst, Module, Op, Role, Shape, Stage, Type, Value,
};

use crate::context::ImplicitParam;
use crate::expression::Precedence;
use crate::file::TEXTURE_ATOMICS_VERSION;
use crate::function::{PrintResult, Printer};
use crate::memory::atomic_name;
use crate::text::{Piece, Text, put, scalar_name, type_name, vector_name};

/// What the module and the reflection say of one image.
#[derive(Clone, Copy)]
pub(crate) struct DeclaredImage {
    pub shape: Shape,
    described: ImageType,
    is_storage: bool,
    pub access: Access,
    pub is_heap: bool,
}

/// Returns an entry for each of the module's images. The reflection lists the bound ones and those of the heap apart.
pub(crate) fn declare(module: &Module, reflection: &Reflection) -> Vec<DeclaredImage> {
    let mut heap = reflection.heap_images.iter().map(|entry| (entry.image, entry.access));
    let mut bound = reflection.images.iter().map(|slot| (slot.image, slot.access));
    let declared = module.images.iter().filter_map(|image| {
        let is_heap = image.source.is_heap();
        let (described, access) = if is_heap { heap.next() } else { bound.next() }?;
        Some(DeclaredImage { shape: image.shape, described, is_storage: image.storage.is_some(), access, is_heap })
    });
    declared.collect()
}

impl DeclaredImage {
    pub fn write_type(&self, is_coherent: bool, out: &mut Text) {
        let dimension = match self.shape.dimension {
            Dimension::D1 | Dimension::D2 if self.shape.multisampled => "2d_ms",
            Dimension::D1 | Dimension::D2 => "2d",
            Dimension::D3 => "3d",
            Dimension::Cube => "cube",
            Dimension::Buffer => "_buffer",
        };
        let number =
            if self.described.format == ImageFormat::R64Uint { "ulong" } else { scalar_name(self.described.class) };
        put!(out, if self.described.depth { "depth" } else { "texture" }, dimension);
        put!(out, if self.shape.arrayed { "_array<" } else { "<" }, number);
        if self.is_storage {
            let access = match (self.access.contains(Access::READ), self.access.contains(Access::WRITE)) {
                (true, true) => "read_write",
                (false, true) => "write",
                (_, false) => "read",
            };
            put!(
                out,
                ", access::",
                access,
                if is_coherent && access == "read_write" { ", memory_coherence_device" } else { "" }
            );
        }
        out.byte(b'>');
    }

    fn has_levels(&self) -> bool {
        !self.is_storage && !self.shape.multisampled && self.shape.dimension != Dimension::Buffer
    }

    /// Returns the number of coordinates that Metal takes.
    pub fn axes(&self) -> usize {
        if self.shape.dimension == Dimension::D1 { 2 } else { self.shape.coordinates() }
    }
}

/// The name of a variable, such as `t3`.
#[derive(Clone, Copy)]
pub(crate) struct Variable {
    prefix: &'static str,
    number: u32,
}

impl Piece for Variable {
    fn append_to(self, text: &mut Text) {
        put!(text, self.prefix, self.number);
    }
}

/// One image instruction, with the variables that hold its texture and sampler.
pub(crate) struct ImageInst {
    value: Value,
    pub access: ImageAccess,
    pub operands: ImageOperands,
    pub image: DeclaredImage,
    texture: Variable,
    /// Only an instruction that filters has a sampler.
    pub sampler: Option<Variable>,
    /// Whether it must add its sampler's bias, which is in a variable named after the sampler's.
    pub is_biased: bool,
}

impl Printer<'_, '_> {
    pub fn image_access(&mut self, value: Value, inst: &Inst) -> PrintResult {
        let image_inst = self.resolve_image(value, inst)?;
        let image = image_inst.image;
        if image.is_storage && image.shape.multisampled && image.access.contains(Access::WRITE) {
            return Err("writing a multisampled image");
        }
        if image.described.format == ImageFormat::R64Uint && matches!(inst.op, Op::ImageLoad | Op::ImageStore) {
            return Err("loads or stores of an image that also has 64-bit atomics");
        }
        match inst.op {
            Op::Sample | Op::Gather => self.sample(inst, &image_inst)?,
            Op::Fetch | Op::ImageLoad => self.read_texel(inst, &image_inst)?,
            Op::ImageAtomic => return self.image_atomic(inst, &image_inst),
            Op::ImageStore => {
                self.begin_effect();
                self.method(&image_inst, "write");
                self.operand_as(
                    image_inst.operands[Role::Data].ok_or("an image store of nothing")?,
                    vector_name(image.described.class),
                );
                put!(self.out, ", ");
                self.texel_coordinates(&image_inst);
                self.out.byte(b')');
            }
            _ => self.query(inst, &image_inst)?,
        }
        self.end_line();
        Ok(())
    }

    fn resolve_image(&mut self, value: Value, inst: &Inst) -> Result<ImageInst, &'static str> {
        let access = *self.function.image_access(value);
        let operands = self.function.image_operands(value);
        let index = access.image.ok_or("an image that no pass has bound")?;
        let image = self.file.images[usize::from(index)];
        let texture = if image.is_heap {
            let is_coherent = self.file.is_coherent;
            self.heap_entry(ImplicitParam::ImageHeap, operands[Role::Image], |out| image.write_type(is_coherent, out))?
        } else {
            self.context.params.require(ImplicitParam::Images);
            if !self.context.images.contains(&index) {
                self.context.images.push(index);
            }
            Variable { prefix: "t", number: index.into() }
        };
        let mut sampler = None;
        if inst.op.takes_sampler() {
            if !image.has_levels() {
                return Err("sampling an image that has no filtering");
            }
            sampler = Some(self.resolve_sampler(access, operands[Role::Sampler])?);
        }
        let is_biased = matches!(inst.op, Op::Sample | Op::ImageLod) && self.file.options.metal.biases_in_shader();
        let image_inst = ImageInst { value, access, operands, image, texture, sampler, is_biased };
        if is_biased {
            self.declare_bias(&image_inst);
        }
        Ok(image_inst)
    }

    fn resolve_sampler(&mut self, access: ImageAccess, heap_index: Option<Value>) -> Result<Variable, &'static str> {
        let Some(index) = self.bound_sampler(access) else {
            return self.heap_entry(ImplicitParam::SamplerHeap, heap_index, |out| put!(out, "sampler"));
        };
        self.context.params.require(ImplicitParam::Samplers);
        if !self.context.samplers.contains(&index) {
            self.context.samplers.push(index);
        }
        Ok(Variable { prefix: "s", number: index.into() })
    }

    /// Returns the index of an access's sampler, unless that is the heap's.
    pub fn bound_sampler(&self, access: ImageAccess) -> Option<u16> {
        access.sampler.filter(|&index| !self.file.module.samplers[usize::from(index)].is_heap())
    }

    /// Loads an element of a heap into a new variable. `ty` writes the element's type.
    fn heap_entry(
        &mut self,
        heap: ImplicitParam,
        index: Option<Value>,
        ty: impl Fn(&mut Text),
    ) -> Result<Variable, &'static str> {
        let name = self.placement.new_name();
        self.out.indent(self.depth);
        ty(self.out);
        put!(self.out, " v", name, " = reinterpret_cast<const device Entry<");
        ty(self.out);
        put!(self.out, ">*>(", self.context.params.require(heap), ")[");
        self.operand(index.ok_or("a heap access without an index")?, Precedence::Any);
        put!(self.out, "].value;\n");
        Ok(Variable { prefix: "v", number: name })
    }

    /// Opens a call of one of the texture's methods.
    fn method(&mut self, image_inst: &ImageInst, name: &str) {
        put!(self.out, image_inst.texture, ".", name, "(");
    }

    /// Starts the result's statement, and writes `call` as the instruction's type.
    fn texel_result(&mut self, inst: &Inst, image_inst: &ImageInst, is_scalar: bool, call: impl FnOnce(&mut Self)) {
        let wants_vector = inst.ty.elements() == 4;
        let is_widened = is_scalar && wants_vector;
        let class = image_inst.image.described.class;
        let ty = if wants_vector { vector_name(class) } else { scalar_name(class) };
        self.begin_result(image_inst.value);
        self.cast(ty, type_name(inst.ty), |this| {
            put!(this.out, if is_widened { "float4(" } else { "" });
            call(this);
            put!(this.out, if is_widened { ", 0.0f, 0.0f, 1.0f)" } else { "" });
        });
    }

    fn sample(&mut self, inst: &Inst, image_inst: &ImageInst) -> PrintResult {
        let operand_of = |role: Role| image_inst.operands[role];
        let is_gather = inst.op == Op::Gather;
        let shape = image_inst.image.shape;
        let is_depth = image_inst.image.described.depth;
        if shape.dimension == Dimension::D3 && (is_depth || is_gather) {
            return Err("a depth comparison or a gather on a volume");
        }
        if is_gather && operand_of(Role::Level).is_some_and(|level| self.function.constant(level) != Some(0)) {
            return Err("a gather from a chosen level");
        }
        let name = match (is_gather, operand_of(Role::Reference).is_some()) {
            (false, false) => "sample",
            (false, true) => "sample_compare",
            (true, false) => "gather",
            (true, true) => "gather_compare",
        };
        self.texel_result(inst, image_inst, is_depth && !is_gather, |this| {
            this.method(image_inst, name);
            this.sampler_and_coordinates(image_inst);
            if shape.arrayed {
                this.layer(image_inst);
            }
            if operand_of(Role::Reference).is_some() {
                put!(this.out, ", ");
                this.role(image_inst, Role::Reference, "");
            }
            if !is_gather {
                this.level_options(image_inst);
            }
            let picks_component = is_gather && !is_depth && image_inst.access.component != 0;
            if shape.dimension != Dimension::Cube
                && (picks_component || Role::OFFSETS.into_iter().any(|role| operand_of(role).is_some()))
            {
                put!(this.out, ", as_type<int", image_inst.image.axes() as u32, ">(");
                this.vector(image_inst, "uint", Role::OFFSETS, "0u");
                this.out.byte(b')');
            }
            if picks_component {
                put!(this.out, ", component::", ["x", "y", "z", "w"][usize::from(image_inst.access.component & 3)]);
            }
            this.out.byte(b')');
        });
        Ok(())
    }

    pub fn sampler_and_coordinates(&mut self, image_inst: &ImageInst) {
        if let Some(sampler) = image_inst.sampler {
            put!(self.out, sampler, ", ");
        }
        self.vector(image_inst, "float", Role::COORDINATES, "0.5f");
    }

    /// Writes the layer of a sample. Metal clamps an unsigned layer from above only, so a negative one is clamped here.
    fn layer(&mut self, image_inst: &ImageInst) {
        let may_be_negative =
            image_inst.operands[Role::Layer].is_some_and(|layer| self.function.upper_bound(layer) > i32::MAX as u32);
        put!(self.out, if may_be_negative { ", uint(max(int(" } else { ", " });
        self.role(image_inst, Role::Layer, "0u");
        put!(self.out, if may_be_negative { "), 0))" } else { "" });
    }

    fn read_texel(&mut self, inst: &Inst, image_inst: &ImageInst) -> PrintResult {
        if image_inst.image.shape.dimension == Dimension::Cube
            || Role::OFFSETS.into_iter().any(|role| image_inst.operands[role].is_some())
        {
            return Err("a fetch from a cube or with an offset");
        }
        // Without a fence, a thread may not see its own writes.
        if image_inst.image.access.contains(Access::WRITE) {
            self.out.indent(self.depth);
            self.method(image_inst, "fence");
            put!(self.out, ");\n");
        }
        self.texel_result(inst, image_inst, image_inst.image.described.depth, |this| {
            this.method(image_inst, "read");
            this.texel_coordinates(image_inst);
            if image_inst.image.shape.multisampled || image_inst.image.has_levels() {
                put!(this.out, ", ");
                this.role(
                    image_inst,
                    if image_inst.image.shape.multisampled { Role::SampleIndex } else { Role::Level },
                    "0u",
                );
            }
            this.out.byte(b')');
        });
        Ok(())
    }

    fn texel_coordinates(&mut self, image_inst: &ImageInst) {
        self.vector(image_inst, "uint", Role::COORDINATES, "0u");
        if image_inst.image.shape.arrayed {
            put!(self.out, ", ");
            self.role(image_inst, Role::Layer, "0u");
        }
    }

    fn image_atomic(&mut self, inst: &Inst, image_inst: &ImageInst) -> PrintResult {
        self.file.version = self.file.version.max(TEXTURE_ATOMICS_VERSION);
        let op = image_inst.access.atomic;
        let is_used = self.placement[image_inst.value].is_used();
        let (name, ty, result) = match (image_inst.image.described.format, inst.ty, op) {
            (ImageFormat::R32Uint, Type::I32, AtomicOp::SMin | AtomicOp::SMax | AtomicOp::CompareSwap) => {
                self.image_atomic_loop(image_inst);
                return Ok(());
            }
            (ImageFormat::R32Uint, Type::I32, _) => (atomic_name(op), "uint4", if is_used { ".x" } else { "" }),
            (ImageFormat::R64Uint, Type::I64, AtomicOp::UMin) if !is_used => ("min", "ulong4", ""),
            (ImageFormat::R64Uint, Type::I64, AtomicOp::UMax) if !is_used => ("max", "ulong4", ""),
            (_, Type::I64, _) => return Err("this 64-bit image atomic"),
            _ => return Err("an atomic on part of a texel"),
        };
        self.begin_atomic(image_inst.value, None);
        put!(self.out, image_inst.texture, ".atomic_", name, "(");
        self.texel_coordinates(image_inst);
        put!(self.out, ", ", ty, "(");
        self.role(image_inst, Role::Data, "0u");
        put!(self.out, "))", result, ";\n");
        Ok(())
    }

    /// Writes an atomic as a loop. Metal's exchange is weak, and its signed minimum and maximum would need a signed view.
    fn image_atomic_loop(&mut self, image_inst: &ImageInst) {
        let op = image_inst.access.atomic;
        let old = self.placement.new_name();
        self.out.indent(self.depth);
        put!(self.out, "uint4 v", old, " = uint4(");
        self.role(image_inst, Role::Expected, "0u");
        put!(self.out, ");\n");
        self.begin_effect();
        put!(self.out, "while (!");
        self.method(image_inst, "atomic_compare_exchange_weak");
        self.texel_coordinates(image_inst);
        put!(self.out, ", &v", old, ", uint4(");
        if op == AtomicOp::CompareSwap {
            self.role(image_inst, Role::Data, "0u");
            put!(self.out, ")) && v", old, ".x == ");
            self.role(image_inst, Role::Expected, "0u");
        } else {
            put!(self.out, if op == AtomicOp::SMin { "uint(min(int(v" } else { "uint(max(int(v" }, old, ".x), int(");
            self.role(image_inst, Role::Data, "0u");
            put!(self.out, ")))))");
        }
        put!(self.out, ") {}\n");
        if self.placement[image_inst.value].is_used() {
            self.begin_result(image_inst.value);
            put!(self.out, "v", old, ".x;\n");
        }
    }

    fn query(&mut self, inst: &Inst, image_inst: &ImageInst) -> PrintResult {
        let image = image_inst.image;
        let shape = image_inst.image.shape;
        self.begin_result(image_inst.value);
        match inst.op {
            Op::ImageLod if !matches!(self.file.module.stage, Stage::Fragment(_)) => {
                return Err("a query of the level of detail outside a fragment function");
            }
            Op::ImageLod => {
                put!(self.out, "float4(");
                for name in ["calculate_clamped_lod", "calculate_unclamped_lod"] {
                    self.method(image_inst, name);
                    self.query_arguments(image_inst);
                    put!(self.out, "), ");
                }
                put!(self.out, "0.0f, 0.0f)");
            }
            Op::ImageSize => {
                let sides = if shape.dimension == Dimension::Cube { 2 } else { shape.coordinates() };
                let names = ["get_width", "get_height", "get_depth"].into_iter().take(sides);
                let mut names = names.chain(shape.arrayed.then_some("get_array_size"));
                for index in 0..4 {
                    put!(self.out, if index == 0 { "uint4(" } else { ", " });
                    let Some(name) = names.next() else {
                        put!(self.out, "0u");
                        continue;
                    };
                    self.method(image_inst, name);
                    if index < sides && image.has_levels() {
                        self.role(image_inst, Role::Level, "");
                    }
                    self.out.byte(b')');
                }
                self.out.byte(b')');
            }
            Op::ImageLevels if image.has_levels() => {
                put!(self.out, image_inst.texture, ".get_num_mip_levels()")
            }
            Op::ImageSamples if shape.multisampled => {
                put!(self.out, image_inst.texture, ".get_num_samples()")
            }
            _ => put!(self.out, "1u"),
        }
        Ok(())
    }

    /// Writes the operands in these roles as a vector. `absent` stands for a missing one, and for the row of a 1D image.
    pub fn vector(&mut self, image_inst: &ImageInst, element: &str, roles: [Role; 3], absent: &str) {
        let axes = image_inst.image.axes();
        if axes == 1 {
            return self.role(image_inst, roles[0], absent);
        }
        put!(self.out, element, axes as u32);
        for (axis, role) in roles.into_iter().take(axes).enumerate() {
            put!(self.out, if axis == 0 { "(" } else { ", " });
            if axis < image_inst.image.shape.coordinates() {
                self.role(image_inst, role, absent)
            } else {
                put!(self.out, absent)
            }
        }
        self.out.byte(b')');
    }

    pub fn role(&mut self, image_inst: &ImageInst, role: Role, absent: &str) {
        match image_inst.operands[role] {
            Some(operand) => self.operand(operand, Precedence::Any),
            None => put!(self.out, absent),
        }
    }
}
