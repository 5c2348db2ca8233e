//! What a source's functions share, and the declarations that precede them.
//!
//! A source is a comment with its compiler options, the structs of its interface, the tables of its resources, the
//! program's own data, the routines of the prelude, and last its functions. Only what the functions used is declared.

use shaderlift_host::reflection::{Access, FragmentFlags, Reflection};
use shaderlift_ir::{Module, Op, Slot, Space, Stage, Type};
use shaderlift_passes::Options;

use crate::context::{ImplicitParam, ImplicitParams};
use crate::prelude::Routine;
use crate::text::{Text, put};
use crate::{images, interface};

/// Argument buffers whose entries the host writes as plain addresses and ids came with Metal 3.
const BASE_VERSION: u32 = 300;
pub(crate) const TEXTURE_ATOMICS_VERSION: u32 = 310;
/// This version brought fences, and memory that is coherent across the device.
const COHERENCE_VERSION: u32 = 320;
const CORNER_INPUTS_VERSION: u32 = 400;

/// What is known of the whole source while its functions are written.
pub(crate) struct SourceFile<'a> {
    pub module: &'a Module,
    pub reflection: &'a Reflection,
    pub options: &'a Options,
    pub version: u32,
    /// The implicit parameters of each function that has been written.
    pub functions: Vec<ImplicitParams>,
    pub images: Vec<images::DeclaredImage>,
    /// Whether the shader writes device memory.
    pub writes_memory: bool,
    pub writes_images: bool,
    /// Whether groups see each other's writes.
    pub is_coherent: bool,
    /// Whether effects must be kept from helper invocations.
    pub tracks_helpers: bool,
    /// A bit for each location that is interpolated anywhere but at its default place.
    interpolants: u32,
    /// A bit for each location that is read at a triangle's vertices.
    corner_inputs: u32,
    pub reads_data: bool,
    /// A bit for each routine of the prelude that is called.
    routines: u32,
}

impl<'a> SourceFile<'a> {
    pub fn new(module: &'a Module, reflection: &'a Reflection, options: &'a Options) -> Self {
        let images = images::declare(module, reflection);
        let mut file = Self {
            module,
            reflection,
            options,
            version: BASE_VERSION,
            functions: Vec::new(),
            writes_memory: false,
            writes_images: images.iter().any(|image| image.access.contains(Access::WRITE)),
            images,
            is_coherent: false,
            tracks_helpers: false,
            interpolants: 0,
            corner_inputs: 0,
            reads_data: false,
            routines: 0,
        };
        file.survey();
        file
    }

    /// Finds what must be known before the first statement is written.
    fn survey(&mut self) {
        use Op::*;
        let surveyed = shaderlift_ir::OpSet::of(&[
            Load,
            Store,
            Atomic,
            Fence,
            ImageLoad,
            ImageStore,
            InputAtCentroid,
            InputAtSample,
            InputAtOffset,
            InputOfVertex,
            IsHelper,
        ]);
        for function in self.module.functions().filter(|function| function.ops().meets(surveyed)) {
            for &value in function.body().iter().filter(|&&value| surveyed.contains(function[value].op)) {
                let inst = &function[value];
                let device = inst.access().filter(|access| matches!(access.space, Space::Buffer(_) | Space::Host));
                self.writes_memory |= device.is_some() && inst.op != Load;
                self.tracks_helpers |= inst.op == IsHelper;
                self.is_coherent |= match inst.op {
                    Fence => true,
                    ImageLoad | ImageStore => function.image_access(value).coherent,
                    _ => device.is_some_and(|access| access.coherent),
                };
                let Some(Slot::Generic(word)) = inst.slot() else { continue };
                if inst.op == InputOfVertex {
                    self.corner_inputs |= 1 << (word / 4);
                } else if !interface::is_flat(self.module, (word / 4).into()) {
                    self.interpolants |= 1 << (word / 4);
                }
            }
        }
        self.tracks_helpers |=
            matches!(self.module.stage, Stage::Fragment(_)) && (self.writes_memory || self.writes_images);
        if self.is_coherent {
            self.version = COHERENCE_VERSION;
        }
        if self.corner_inputs != 0 {
            self.version = CORNER_INPUTS_VERSION;
        }
    }

    pub fn is_vertex_function(&self) -> bool {
        self.module.stage == Stage::Vertex
    }

    /// Returns whether an input location is declared as an `interpolant`, which is interpolated at each use.
    pub fn is_interpolant(&self, location: u32) -> bool {
        self.interpolants & 1 << location != 0
    }

    /// Returns whether an input location is declared as a `vertex_value`.
    pub fn is_read_at_corners(&self, location: u32) -> bool {
        self.corner_inputs & 1 << location != 0
    }

    pub fn is_per_sample(&self) -> bool {
        self.reflection.interface.fragment.contains(FragmentFlags::PER_SAMPLE)
    }

    pub fn calls(&self, routine: Routine) -> bool {
        self.routines & 1 << routine as u32 != 0
    }

    pub fn require(&mut self, routine: Routine) {
        self.routines |= 1 << routine as u32;
    }

    /// Returns the address space of buffers and of raw memory. A GPU may keep what it reads from the `constant` space
    /// in its uniform registers, which suits a shader that neither writes memory nor waits for anyone who does.
    pub fn device(&self) -> &'static str {
        match (self.is_coherent, self.writes_memory || self.writes_images) {
            (true, _) => "coherent device",
            (false, true) => "device",
            (false, false) => "constant",
        }
    }

    /// Replaces `out` with the whole source.
    pub fn write(&self, functions: &Text, out: &mut Text) {
        out.clear();
        put!(out, "// Made by shaderlift. Compile with -std=metal", self.version / 100, ".", self.version / 10 % 10);
        put!(out, " -fno-fast-math -fpreserve-invariance.\n");
        if let Some(listing) = &self.module.listing {
            put!(out, "// Shader ", &*listing.name, "\n");
        }
        put!(out, "#include <metal_stdlib>\n#pragma METAL fp math_mode(safe)\n#pragma METAL fp contract(off)\n");
        put!(out, "using namespace metal;\n\n");
        let params = self.functions.last().copied().unwrap_or_default();
        interface::write_structs(self, params, out);
        self.write_tables(params, out);
        if self.reads_data {
            self.write_data(out);
        }
        for routine in Routine::ALL.into_iter().filter(|&routine| self.calls(routine)) {
            let space = if matches!(routine, Routine::CompareSwapShared) { "threadgroup" } else { self.device() };
            put!(out, &*routine.source().replace("SPACE", space), "\n");
        }
        put!(out, functions);
    }

    fn write_data(&self, out: &mut Text) {
        const WORDS_PER_LINE: usize = 8;
        // C++ has no empty arrays.
        let words: &[u32] = if self.module.data.is_empty() { &[0] } else { &self.module.data };
        put!(out, "constant uint program_data[] = {");
        for (index, &word) in words.iter().enumerate() {
            put!(out, if index % WORDS_PER_LINE == 0 { "\n\t" } else { " " });
            out.literal(Type::I32, word.into());
            out.byte(b',');
        }
        put!(out, "\n};\n\n");
    }

    /// Declares the tables of resources. Each lists every slot, since an entry's place is its slot's number.
    fn write_tables(&self, params: ImplicitParams, out: &mut Text) {
        let mut table = |param: ImplicitParam, name: &str, entries: &dyn Fn(&mut Text)| {
            if params.contains(param) {
                put!(out, "struct ", name, " {\n");
                entries(out);
                put!(out, "};\n\n");
            }
        };
        let reflection = self.reflection;
        table(ImplicitParam::Banks, "Banks", &|out| {
            for slot in &reflection.constants {
                put!(out, "\tconstant uint* c", slot.bank, ";\n");
            }
        });
        table(ImplicitParam::Buffers, "Buffers", &|out| {
            for slot in 0..reflection.storage.len() as u32 {
                put!(out, "\t", self.device(), " uint* b", slot, ";\n");
            }
        });
        table(ImplicitParam::Images, "Images", &|out| {
            for (index, image) in (0u32..).zip(&self.images).filter(|(_, image)| !image.is_heap) {
                out.byte(b'\t');
                image.write_type(self.is_coherent, out);
                put!(out, " t", index, ";\n");
            }
        });
        table(ImplicitParam::Samplers, "Samplers", &|out| {
            let bound = (0u32..).zip(&self.module.samplers).filter(|(_, source)| !source.is_heap());
            for (index, _) in bound {
                put!(out, "\tsampler s", index, ";\n");
            }
        });
        // A payload must have a type of the shader's own. Its length is the pipeline's business.
        if params.contains(ImplicitParam::Payload) || params.contains(ImplicitParam::ReceivedPayload) {
            put!(out, "struct Word {\n\tuint bits;\n};\n\n");
        }
        // A heap is a pointer to these. If it were an array, Metal's argument encoder would walk every element.
        if params.contains(ImplicitParam::ImageHeap) || params.contains(ImplicitParam::SamplerHeap) {
            put!(out, "template <typename T>\nstruct Entry {\n\tT value;\n};\n\n");
        }
    }
}
