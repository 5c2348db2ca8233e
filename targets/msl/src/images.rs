//! Textures and storage images. Metal's 1D textures have no levels, so a 1D image is a 2D one of one row.

use shaderlift_host::reflection::{Access, ImageFormat, ImageType, Reflection};
use shaderlift_ir::{
    AtomicOp, Dimension, ImageAccess, ImageOperands, Inst, Module, Op, Role, Shape, Source, Stage, Type, Value,
};

use crate::context::Given;
use crate::expression::Level;
use crate::file::TEXTURE_ATOMICS_VERSION;
use crate::function::{Printed, Printer};
use crate::memory::atomic_name;
use crate::text::{Text, class_names, put, type_name};

#[derive(Clone, Copy)]
pub(crate) struct Declared {
    shape: Shape,
    described: ImageType,
    is_storage: bool,
    pub access: Access,
    pub is_heap: bool,
}

pub(crate) fn is_heap(source: &Source) -> bool {
    matches!(source, Source::Heap { .. })
}

/// One for each of the module's images.
pub(crate) fn declare(module: &Module, reflection: &Reflection) -> Vec<Declared> {
    let mut heap = reflection.heap_images.iter().map(|entry| (entry.image, entry.access));
    let mut bound = reflection.images.iter().map(|slot| (slot.image, slot.access));
    let declared = module.images.iter().filter_map(|image| {
        let is_heap = is_heap(&image.source);
        let (described, access) = if is_heap { heap.next() } else { bound.next() }?;
        Some(Declared { shape: image.shape, described, is_storage: image.storage.is_some(), access, is_heap })
    });
    declared.collect()
}

impl Declared {
    pub fn write_type(&self, is_coherent: bool, out: &mut Text) {
        let dimension = match self.shape.dimension {
            Dimension::D1 | Dimension::D2 if self.shape.multisampled => "2d_ms",
            Dimension::D1 | Dimension::D2 => "2d",
            Dimension::D3 => "3d",
            Dimension::Cube => "cube",
            Dimension::Buffer => "_buffer",
        };
        let number =
            if self.described.format == ImageFormat::R64Uint { "ulong" } else { class_names(self.described.class)[0] };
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

    /// The number of coordinates that Metal takes.
    fn axes(&self) -> usize {
        if self.shape.dimension == Dimension::D1 { 2 } else { self.shape.coordinates() }
    }
}

/// One image instruction, with the variables that hold its texture and sampler.
struct Site {
    value: Value,
    access: ImageAccess,
    operands: ImageOperands,
    image: Declared,
    texture: (&'static str, u32),
    sampler: (&'static str, u32),
}

impl Printer<'_, '_> {
    pub fn image_access(&mut self, value: Value, inst: &Inst) -> Printed {
        let site = self.site(value, inst)?;
        let image = site.image;
        if image.is_storage && image.shape.multisampled && image.access.contains(Access::WRITE) {
            return Err("writing a multisampled image");
        }
        if image.described.format == ImageFormat::R64Uint && matches!(inst.op, Op::ImageLoad | Op::ImageStore) {
            return Err("loads or stores of an image that also has 64-bit atomics");
        }
        match inst.op {
            Op::Sample | Op::Gather => self.sample(inst, &site)?,
            Op::Fetch | Op::ImageLoad => self.read_texel(inst, &site)?,
            Op::ImageAtomic => return self.image_atomic(inst, &site),
            Op::ImageStore => {
                self.begin_effect();
                self.method(&site, "write");
                self.operand_as(
                    site.operands[Role::Data].ok_or("an image store of nothing")?,
                    class_names(image.described.class)[1],
                );
                put!(self.out, ", ");
                self.texel_place(&site);
                self.out.byte(b')');
            }
            _ => self.query(inst, &site)?,
        }
        self.end_line();
        Ok(())
    }

    fn site(&mut self, value: Value, inst: &Inst) -> Result<Site, &'static str> {
        let access = *self.function.image_access(value);
        let operands = self.function.image_operands(value);
        let index = access.image.ok_or("an image that no pass has bound")?;
        let image = self.file.images[usize::from(index)];
        let is_coherent = self.file.is_coherent;
        let texture = match image.is_heap {
            true => {
                self.heap_entry(Given::ImageHeap, operands[Role::Image], |out| image.write_type(is_coherent, out))?
            }
            false => {
                self.context.givens.take(Given::Images);
                self.context.images.extend(Some(index).filter(|index| !self.context.images.contains(index)));
                ("t", index.into())
            }
        };
        let sampler = match access.sampler.filter(|&index| !is_heap(&self.file.module.samplers[usize::from(index)])) {
            _ if !matches!(inst.op, Op::Sample | Op::Gather | Op::ImageLod) => ("", 0),
            _ if !image.has_levels() => return Err("sampling an image that has no filtering"),
            None => self.heap_entry(Given::SamplerHeap, operands[Role::Sampler], |out| put!(out, "sampler"))?,
            Some(index) => {
                self.context.givens.take(Given::Samplers);
                self.context.samplers.extend(Some(index).filter(|index| !self.context.samplers.contains(index)));
                ("s", index.into())
            }
        };
        Ok(Site { value, access, operands, image, texture, sampler })
    }

    fn heap_entry(
        &mut self,
        heap: Given,
        index: Option<Value>,
        ty: impl Fn(&mut Text),
    ) -> Result<(&'static str, u32), &'static str> {
        let name = self.plan.new_name();
        self.out.indent(self.depth);
        ty(self.out);
        put!(self.out, " v", name, " = reinterpret_cast<const device Entry<");
        ty(self.out);
        put!(self.out, ">*>(", self.context.givens.take(heap), ")[");
        self.operand(index.ok_or("a heap access without an index")?, Level::Any);
        put!(self.out, "].value;\n");
        Ok(("v", name))
    }

    /// Opens a call of one of the texture's methods.
    fn method(&mut self, site: &Site, name: &str) {
        put!(self.out, site.texture.0, site.texture.1, ".", name, "(");
    }

    /// Starts the result's statement, and writes `call` as the instruction's type.
    fn texel_result(&mut self, inst: &Inst, site: &Site, is_scalar: bool, call: impl FnOnce(&mut Self)) {
        let is_widened = is_scalar && inst.ty.elements() == 4;
        let ty = class_names(site.image.described.class)[usize::from(inst.ty.elements() == 4)];
        self.begin_result(site.value);
        self.cast(ty, type_name(inst.ty), |this| {
            put!(this.out, if is_widened { "float4(" } else { "" });
            call(this);
            put!(this.out, if is_widened { ", 0.0f, 0.0f, 1.0f)" } else { "" });
        });
    }

    fn sample(&mut self, inst: &Inst, site: &Site) -> Printed {
        let given = |role: Role| site.operands[role];
        let is_gather = inst.op == Op::Gather;
        let shape = site.image.shape;
        let is_depth = site.image.described.depth;
        if shape.dimension == Dimension::D3 && (is_depth || is_gather) {
            return Err("a depth comparison or a gather on a volume");
        }
        if is_gather && given(Role::Level).is_some_and(|level| self.function.constant(level) != Some(0)) {
            return Err("a gather from a chosen level");
        }
        let name = match (is_gather, given(Role::Reference).is_some()) {
            (false, false) => "sample",
            (false, true) => "sample_compare",
            (true, false) => "gather",
            (true, true) => "gather_compare",
        };
        self.texel_result(inst, site, is_depth && !is_gather, |this| {
            this.method(site, name);
            this.sampled_place(site);
            if shape.arrayed {
                this.layer(site);
            }
            if given(Role::Reference).is_some() {
                put!(this.out, ", ");
                this.role(site, Role::Reference, "");
            }
            if !is_gather {
                this.level_options(site);
            }
            let picks_component = is_gather && !is_depth && site.access.component != 0;
            if shape.dimension != Dimension::Cube
                && (picks_component || Role::OFFSETS.into_iter().any(|role| given(role).is_some()))
            {
                put!(this.out, ", as_type<int", site.image.axes() as u32, ">(");
                this.vector(site, "uint", Role::OFFSETS, "0u");
                this.out.byte(b')');
            }
            if picks_component {
                put!(this.out, ", component::", ["x", "y", "z", "w"][usize::from(site.access.component & 3)]);
            }
            this.out.byte(b')');
        });
        Ok(())
    }

    fn level_options(&mut self, site: &Site) {
        let given = |role: Role| site.operands[role].is_some();
        if given(Role::DxX) {
            let kind = match site.image.shape.dimension {
                Dimension::D3 => "3d(",
                Dimension::Cube => "cube(",
                _ => "2d(",
            };
            put!(self.out, ", gradient", kind);
            self.vector(site, "float", Role::DX, "0.0f");
            put!(self.out, ", ");
            self.vector(site, "float", Role::DY, "0.0f");
            self.out.byte(b')');
        } else if given(Role::Level) || !matches!(self.file.module.stage, Stage::Fragment(_)) {
            // Without a quad the derivatives are 0, which leaves the base level.
            put!(self.out, if given(Role::MinLevel) { ", level(precise::max(" } else { ", level(" });
            self.role(site, Role::Level, "0.0f");
            self.option(site, Role::MinLevel, ", ");
            return self.out.byte(b')');
        } else {
            self.option(site, Role::Bias, ", bias(");
        }
        self.option(site, Role::MinLevel, ", min_lod_clamp(");
    }

    /// If the role has an operand: `opening`, the operand and a closing parenthesis.
    fn option(&mut self, site: &Site, role: Role, opening: &str) {
        if let Some(operand) = site.operands[role] {
            put!(self.out, opening);
            self.operand(operand, Level::Any);
            self.out.byte(b')');
        }
    }

    fn sampled_place(&mut self, site: &Site) {
        put!(self.out, site.sampler.0, site.sampler.1, ", ");
        self.vector(site, "float", Role::COORDINATES, "0.5f");
    }

    /// Metal clamps an unsigned layer from above only.
    fn layer(&mut self, site: &Site) {
        let may_be_negative =
            site.operands[Role::Layer].is_some_and(|layer| self.function.upper_bound(layer) > i32::MAX as u32);
        put!(self.out, if may_be_negative { ", uint(max(int(" } else { ", " });
        self.role(site, Role::Layer, "0u");
        put!(self.out, if may_be_negative { "), 0))" } else { "" });
    }

    fn read_texel(&mut self, inst: &Inst, site: &Site) -> Printed {
        if site.image.shape.dimension == Dimension::Cube
            || Role::OFFSETS.into_iter().any(|role| site.operands[role].is_some())
        {
            return Err("a fetch from a cube or with an offset");
        }
        // Without it a thread may not see its own writes.
        if site.image.access.contains(Access::WRITE) {
            self.out.indent(self.depth);
            self.method(site, "fence");
            put!(self.out, ");\n");
        }
        self.texel_result(inst, site, site.image.described.depth, |this| {
            this.method(site, "read");
            this.texel_place(site);
            if site.image.shape.multisampled || site.image.has_levels() {
                put!(this.out, ", ");
                this.role(site, if site.image.shape.multisampled { Role::SampleIndex } else { Role::Level }, "0u");
            }
            this.out.byte(b')');
        });
        Ok(())
    }

    fn texel_place(&mut self, site: &Site) {
        self.vector(site, "uint", Role::COORDINATES, "0u");
        if site.image.shape.arrayed {
            put!(self.out, ", ");
            self.role(site, Role::Layer, "0u");
        }
    }

    fn image_atomic(&mut self, inst: &Inst, site: &Site) -> Printed {
        self.file.version = self.file.version.max(TEXTURE_ATOMICS_VERSION);
        let op = site.access.atomic;
        let is_used = self.plan[site.value].is_used();
        let (name, ty, result) = match (site.image.described.format, inst.ty, op) {
            (ImageFormat::R32Uint, Type::I32, AtomicOp::SMin | AtomicOp::SMax | AtomicOp::CompareSwap) => {
                self.image_atomic_loop(site);
                return Ok(());
            }
            (ImageFormat::R32Uint, Type::I32, _) => (atomic_name(op), "uint4", if is_used { ".x" } else { "" }),
            (ImageFormat::R64Uint, Type::I64, AtomicOp::UMin) if !is_used => ("min", "ulong4", ""),
            (ImageFormat::R64Uint, Type::I64, AtomicOp::UMax) if !is_used => ("max", "ulong4", ""),
            (_, Type::I64, _) => return Err("this 64-bit image atomic"),
            _ => return Err("an atomic on part of a texel"),
        };
        self.begin_atomic(site.value, None);
        put!(self.out, site.texture.0, site.texture.1, ".atomic_", name, "(");
        self.texel_place(site);
        put!(self.out, ", ", ty, "(");
        self.role(site, Role::Data, "0u");
        put!(self.out, "))", result, ";\n");
        Ok(())
    }

    /// Metal's exchange is weak, and its signed minimum and maximum need a signed view.
    fn image_atomic_loop(&mut self, site: &Site) {
        let op = site.access.atomic;
        let old = self.plan.new_name();
        self.out.indent(self.depth);
        put!(self.out, "uint4 v", old, " = uint4(");
        self.role(site, Role::Expected, "0u");
        put!(self.out, ");\n");
        self.begin_effect();
        put!(self.out, "while (!");
        self.method(site, "atomic_compare_exchange_weak");
        self.texel_place(site);
        put!(self.out, ", &v", old, ", uint4(");
        if op == AtomicOp::CompareSwap {
            self.role(site, Role::Data, "0u");
            put!(self.out, ")) && v", old, ".x == ");
            self.role(site, Role::Expected, "0u");
        } else {
            put!(self.out, if op == AtomicOp::SMin { "uint(min(int(v" } else { "uint(max(int(v" }, old, ".x), int(");
            self.role(site, Role::Data, "0u");
            put!(self.out, ")))))");
        }
        put!(self.out, ") {}\n");
        if self.plan[site.value].is_used() {
            self.begin_result(site.value);
            put!(self.out, "v", old, ".x;\n");
        }
    }

    fn query(&mut self, inst: &Inst, site: &Site) -> Printed {
        let image = site.image;
        let shape = site.image.shape;
        self.begin_result(site.value);
        match inst.op {
            Op::ImageLod if !matches!(self.file.module.stage, Stage::Fragment(_)) => {
                return Err("a query of the level of detail outside a fragment function");
            }
            Op::ImageLod => {
                put!(self.out, "float4(");
                for name in ["calculate_clamped_lod", "calculate_unclamped_lod"] {
                    self.method(site, name);
                    self.sampled_place(site);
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
                    self.method(site, name);
                    if index < sides && image.has_levels() {
                        self.role(site, Role::Level, "");
                    }
                    self.out.byte(b')');
                }
                self.out.byte(b')');
            }
            Op::ImageLevels if image.has_levels() => {
                put!(self.out, site.texture.0, site.texture.1, ".get_num_mip_levels()")
            }
            Op::ImageSamples if shape.multisampled => {
                put!(self.out, site.texture.0, site.texture.1, ".get_num_samples()")
            }
            _ => put!(self.out, "1u"),
        }
        Ok(())
    }

    /// The operands in these roles, with `absent` for a missing one and for the row of a 1D image.
    fn vector(&mut self, site: &Site, element: &str, roles: [Role; 3], absent: &str) {
        let axes = site.image.axes();
        if axes == 1 {
            return self.role(site, roles[0], absent);
        }
        put!(self.out, element, axes as u32);
        for (axis, role) in roles.into_iter().take(axes).enumerate() {
            put!(self.out, if axis == 0 { "(" } else { ", " });
            if axis < site.image.shape.coordinates() { self.role(site, role, absent) } else { put!(self.out, absent) }
        }
        self.out.byte(b')');
    }

    fn role(&mut self, site: &Site, role: Role, absent: &str) {
        match site.operands[role] {
            Some(operand) => self.operand(operand, Level::Any),
            None => put!(self.out, absent),
        }
    }
}
