//! Writes a function's head: its signature, and the local names that its body uses.
//!
//! Metal has no global variables for resources or built-ins. The entry takes each as a parameter with an attribute, and
//! hands it on to the helpers. Each buffer and image that a function uses then gets a short name:
//!
//! ```text
//! kernel void main0(constant Buffers& buffers [[buffer(7)]], ...)
//! {
//!     device uint* b0 = buffers.b0;
//! ```

use shaderlift_host::abi::{metal, root};
use shaderlift_host::reflection::FragmentFlags;
use shaderlift_ir::{Meshing, Stage};

use crate::context::{ImplicitParam, Origin};
use crate::function::Printer;
use crate::interface;
use crate::text::{Separator, Text, put, set_bits, type_name, vector_name};

/// An array has room for the widest access, even if the program declares less.
const MIN_ARRAY_WORDS: u32 = 4;

impl Printer<'_, '_> {
    pub fn write_head(&mut self, out: &mut Text) {
        if self.is_entry() {
            if self.file.is_per_sample() {
                // Taking the sample's number is what makes a Metal function run for each sample.
                self.context.params.require(ImplicitParam::SampleId);
            }
            if matches!(self.file.module.meshing, Some(Meshing::Mesh { .. })) {
                self.context.params.require(ImplicitParam::Mesh);
            }
            self.write_entry_qualifiers(out);
            self.write_entry_signature(out);
            self.write_entry_variables(out);
        } else {
            self.write_helper_signature(out);
        }
        self.write_resource_names(out);
    }

    fn write_helper_signature(&self, out: &mut Text) {
        put!(out, "static ", type_name(self.function.result), " ");
        Self::helper_name(self.file, self.file.functions.len(), out);
        out.byte(b'(');
        let mut separator = Separator::new("", ", ");
        for (index, &ty) in (0u32..).zip(&self.function.parameters) {
            put!(out, separator.before_item(), type_name(ty), " p", index);
        }
        for declaration in self.context.params.iter().map(ImplicitParam::declaration) {
            put!(out, separator.before_item(), declaration.ty, " ", declaration.name);
        }
        put!(out, ") {\n");
    }

    fn write_entry_qualifiers(&self, out: &mut Text) {
        let file = &*self.file;
        match file.module.stage {
            Stage::Compute { size } => {
                let (kind, qualifier) = match file.module.meshing {
                    Some(Meshing::Task { .. }) => ("object, ", ""),
                    Some(Meshing::Mesh { .. }) => ("mesh, ", ""),
                    None => ("", "kernel "),
                };
                let threads: u32 = size.iter().product();
                put!(out, "[[", kind, "max_total_threads_per_threadgroup(", threads, ")]]\n", qualifier);
            }
            Stage::Fragment(_) if file.reflection.interface.fragment.contains(FragmentFlags::EARLY_TESTS) => {
                put!(out, "[[early_fragment_tests]]\nfragment ");
            }
            Stage::Fragment(_) => put!(out, "fragment "),
            _ => put!(out, "vertex "),
        }
    }

    fn write_entry_signature(&self, out: &mut Text) {
        let file = &*self.file;
        put!(out, if interface::has_outputs(file) { "Out " } else { "void " }, metal::ENTRY_POINT, "(");
        let mut separator = Separator::new("\n\t", ",\n\t");
        let declarations = self.context.params.iter().map(ImplicitParam::declaration);
        for declaration in declarations.filter(|declaration| !matches!(declaration.origin, Origin::Body)) {
            put!(out, separator.before_item(), declaration.ty, " ", declaration.name);
            match declaration.origin {
                Origin::Buffer(index) => put!(out, " [[buffer(", index, ")]]"),
                Origin::Attribute(attribute) => put!(out, " [[", attribute, "]]"),
                Origin::Type | Origin::Body => {}
            }
        }
        for target in set_bits(self.context.fetched_targets) {
            let ty = vector_name(interface::class_at(&file.reflection.outputs, target));
            put!(out, separator.before_item(), ty, " held", target, " [[color(", target, ")]]");
        }
        put!(out, ")\n{\n");
    }

    fn write_entry_variables(&self, out: &mut Text) {
        let module = self.file.module;
        let params = self.context.params;
        let words = |bytes: u32| bytes.div_ceil(4).max(MIN_ARRAY_WORDS);
        if params.contains(ImplicitParam::OwnShared) {
            put!(out, "\talignas(16) threadgroup uint shared_words[", words(module.shared_bytes), "];\n");
        }
        if params.contains(ImplicitParam::Local) {
            put!(out, "\tuint local_words[", words(module.local_bytes));
            put!(out, if self.file.options.metal.needs_cleared_arrays() { "] = {};\n" } else { "];\n" });
        }
        if params.contains(ImplicitParam::IsHelper) {
            put!(out, "\tbool is_helper = simd_is_helper_thread();\n");
        }
        interface::write_defaults(self.file, out);
    }

    fn write_resource_names(&self, out: &mut Text) {
        let file = &*self.file;
        let context = &self.context;
        for slot in set_bits(context.word_banks) {
            let bank = file.reflection.constants[slot as usize].bank;
            put!(out, "\tconstant uint* c", bank, " = banks.c", bank, ";\n");
        }
        for slot in set_bits(context.float_banks) {
            let bank = file.reflection.constants[slot as usize].bank;
            put!(out, "\tconstant float* c", bank, "f = reinterpret_cast<constant float*>(banks.c", bank, ");\n");
        }
        for slot in set_bits(context.buffers) {
            put!(out, "\t", file.device(), " uint* b", slot, " = buffers.b", slot, ";\n");
        }
        for &image in &context.images {
            out.byte(b'\t');
            file.images[usize::from(image)].write_type(file.is_coherent, out);
            put!(out, " t", u32::from(image), " = images.t", u32::from(image), ";\n");
        }
        for index in context.samplers.iter().map(|&index| u32::from(index)) {
            put!(out, "\tsampler s", index, " = samplers.s", index, ";\n");
        }
        for &index in &context.biased_samplers {
            let slot = file.module.samplers[..index.into()].iter().filter(|source| !source.is_heap()).count() as u32;
            put!(out, "\tfloat s", u32::from(index), "_bias = lod_bias(root + ", root::SAMPLER_BIASES / 4);
            put!(out, ", ", slot, "u);\n");
        }
    }
}
