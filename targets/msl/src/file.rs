//! What a source's functions share, and the declarations that precede them.

use shaderlift_host::reflection::{Access, Reflection};
use shaderlift_ir::{Module, Op, Space, Stage, Type};
use shaderlift_passes::MetalWorkarounds;

use crate::context::{Given, Givens};
use crate::prelude::Routine;
use crate::text::{Text, put};
use crate::{images, interface};

/// Argument buffers whose entries the host writes as plain addresses and ids came with Metal 3.
const BASE_VERSION: u32 = 300;
pub(crate) const TEXTURE_ATOMICS_VERSION: u32 = 310;
/// Fences, and memory that is coherent across the device.
const COHERENCE_VERSION: u32 = 320;

pub(crate) struct File<'a> {
    pub module: &'a Module,
    pub reflection: &'a Reflection,
    pub workarounds: MetalWorkarounds,
    pub version: u32,
    /// What each function printed so far takes from its surroundings.
    pub functions: Vec<Givens>,
    pub images: Vec<images::Declared>,
    /// Whether the shader writes device memory.
    pub writes_memory: bool,
    pub writes_images: bool,
    /// Whether groups see each other's writes.
    pub is_coherent: bool,
    /// Whether effects must be kept from helper invocations.
    pub tracks_helpers: bool,
    /// A bit for each location that is interpolated anywhere but at its default place.
    pub interpolants: u32,
    pub reads_data: bool,
    routines: u32,
}

impl<'a> File<'a> {
    pub fn new(module: &'a Module, reflection: &'a Reflection, workarounds: MetalWorkarounds) -> Self {
        let images = images::declare(module, reflection);
        let mut file = Self {
            module,
            reflection,
            workarounds,
            version: BASE_VERSION,
            functions: Vec::new(),
            writes_memory: false,
            writes_images: images.iter().any(|image| image.access.contains(Access::WRITE)),
            images,
            is_coherent: false,
            tracks_helpers: false,
            interpolants: 0,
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
                if let Some(shaderlift_ir::Slot::Generic(word)) = inst.slot() {
                    self.interpolants |= u32::from(!interface::is_flat(self.module, (word / 4).into())) << (word / 4);
                }
            }
        }
        self.tracks_helpers |=
            matches!(self.module.stage, Stage::Fragment(_)) && (self.writes_memory || self.writes_images);
        if self.is_coherent {
            self.version = COHERENCE_VERSION;
        }
    }

    pub fn is_vertex_function(&self) -> bool {
        matches!(self.module.stage, Stage::Vertex | Stage::TessEval(_))
    }

    pub fn require(&mut self, routine: Routine) {
        self.routines |= 1 << routine as u32;
    }

    /// The address space of buffers and of raw memory.
    pub fn device(&self) -> &'static str {
        if self.is_coherent { "coherent device" } else { "device" }
    }

    /// Replaces `out` with the whole source.
    pub fn write(&self, functions: &Text, out: &mut Text) {
        out.clear();
        put!(out, "// Made by shaderlift. Compile with -std=metal", self.version / 100, ".", self.version / 10 % 10);
        put!(out, " -fno-fast-math -fpreserve-invariance.\n");
        if let Some(listing) = &self.module.listing {
            put!(out, "// Shader ", &*listing.name, "\n");
        }
        put!(out, "#include <metal_stdlib>\n#pragma METAL fp contract(off)\nusing namespace metal;\n\n");
        let givens = self.functions.last().copied().unwrap_or_default();
        interface::write_structs(self, givens, out);
        self.write_tables(givens, out);
        if self.reads_data {
            put!(out, "constant uint program_data[] = {");
            for (index, &word) in self.module.data.iter().chain(self.module.data.is_empty().then_some(&0)).enumerate() {
                put!(out, if index % 8 == 0 { "\n\t" } else { " " });
                out.literal(Type::I32, word.into());
                out.byte(b',');
            }
            put!(out, "\n};\n\n");
        }
        for routine in Routine::ALL.into_iter().filter(|routine| self.routines >> *routine as u32 & 1 != 0) {
            let space = if matches!(routine, Routine::CompareSwapShared) { "threadgroup" } else { self.device() };
            put!(out, &*routine.source().replace("SPACE", space), "\n");
        }
        put!(out, functions);
    }

    /// Each table lists every slot, since an entry's place is its slot's number.
    fn write_tables(&self, givens: Givens, out: &mut Text) {
        let mut table = |given: Given, name: &str, entries: &dyn Fn(&mut Text)| {
            if givens.contains(given) {
                put!(out, "struct ", name, " {\n");
                entries(out);
                put!(out, "};\n\n");
            }
        };
        let reflection = self.reflection;
        table(Given::Banks, "Banks", &|out| {
            for slot in &reflection.constants {
                put!(out, "\tconstant uint* c", slot.bank, ";\n");
            }
        });
        table(Given::Buffers, "Buffers", &|out| {
            for slot in 0..reflection.storage.len() as u32 {
                put!(out, "\t", self.device(), " uint* b", slot, ";\n");
            }
        });
        table(Given::Images, "Images", &|out| {
            for (index, image) in (0u32..).zip(&self.images).filter(|(_, image)| !image.is_heap) {
                out.byte(b'\t');
                image.write_type(self.is_coherent, out);
                put!(out, " t", index, ";\n");
            }
        });
        table(Given::Samplers, "Samplers", &|out| {
            let bound = (0u32..).zip(&self.module.samplers).filter(|(_, source)| !images::is_heap(source));
            for (index, _) in bound {
                put!(out, "\tsampler s", index, ";\n");
            }
        });
        // A payload must have a type of the shader's own. Its length is the pipeline's business.
        if givens.contains(Given::Payload) || givens.contains(Given::ReceivedPayload) {
            put!(out, "struct Word {\n\tuint bits;\n};\n\n");
        }
        // A pointer and not an array, whose every element Metal's argument encoder would walk.
        if givens.contains(Given::ImageHeap) || givens.contains(Given::SamplerHeap) {
            put!(out, "template <typename T>\nstruct Entry {\n\tT value;\n};\n\n");
        }
    }
}
