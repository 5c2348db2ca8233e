//! The SPIR-V emitter of shaderlift, for Vulkan 1.3. Internal: its API may change in any release.
//!
//! It visits each instruction once and writes words straight into buffers that it keeps from shader to shader.
//! Types, constants and variables are declared when first used.

#![forbid(unsafe_code)]
#![cfg_attr(not(test), warn(clippy::unwrap_used))]

mod arithmetic;
mod backend;
mod barycentrics;
mod bindings;
mod capabilities;
mod constants;
mod control;
mod debug;
mod descriptors;
mod direct;
mod entry;
mod floats;
mod function;
mod images;
mod inputs;
mod lanes;
mod legalize;
mod memory;
mod meshing;
mod outputs;
mod patch;
mod tools;
mod variables;
mod writer;

use shaderlift_backend::Emit;
use shaderlift_host::reflection::{Features, Reflection, SubgroupNeed};
use shaderlift_ir::Module;
use shaderlift_passes::{Cause, Error, Options};

pub use backend::Spirv;

use function::{Lowering, State};
use writer::{Key, Section, Writer};

/// The error for something in a module that SPIR-V for Vulkan cannot say.
fn inexpressible(what: &'static str) -> Error {
    Cause::Inexpressible { api: "Vulkan", what }.into()
}

/// Keeps its memory from shader to shader.
#[derive(Default)]
struct Emitter {
    writer: Writer,
    state: State,
    head: Section,
    bytes: Vec<u8>,
}

impl Emit for Emitter {
    fn emit(&mut self, module: &Module, options: &Options, reflection: &mut Reflection) -> Result<&[u8], Error> {
        let Self { writer, state, head, bytes } = self;
        writer.clear();
        writer.offered = options.host.features;
        writer.is_described = options.host.is_described;
        state.reset(module, reflection);
        state.source = module.listing.as_ref().map_or(0, |listing| debug::declare_source(writer, listing));
        for function in module.functions() {
            Lowering { module, reflection, function, w: writer, state }.emit_function()?;
        }
        let entry = state.functions[module.helpers.len()];
        floats::declare_modes(writer, module, options, entry);
        let model = entry::declare_modes(writer, module, reflection, entry);
        writer.name_declared(Key::PushConstants, || state.bindings.push_name());
        writer.check_size().map_err(inexpressible)?;
        reflection.needs.features |= writer.features;
        // A pipeline asks for a size by this feature, even if no instruction crosses lanes.
        if matches!(reflection.needs.subgroup, SubgroupNeed::Exact | SubgroupNeed::AtMost | SubgroupNeed::AtLeast) {
            reflection.needs.features |= Features::SUBGROUP_OPERATIONS;
        }
        state.bindings.describe(reflection);
        writer.assemble(model, entry, head, bytes);
        Ok(bytes)
    }
}
