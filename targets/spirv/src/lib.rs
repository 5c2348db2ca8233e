//! The SPIR-V emitter of shaderlift, for Vulkan 1.3. Internal: its API may change in any release.
//!
//! It visits each instruction once and writes words straight into buffers that it keeps from shader to shader.
//! Types, constants and variables are declared when first used.

#![forbid(unsafe_code)]

mod arithmetic;
mod barycentrics;
mod capabilities;
mod constants;
mod control;
mod debug;
mod entry;
mod function;
mod images;
mod inputs;
mod lanes;
mod memory;
mod meshing;
mod outputs;
mod patch;
mod plain;
mod tools;
mod variables;
mod writer;

use shaderlift_host::Reflection;
use shaderlift_ir::Module;

pub use patch::check_patch;
pub use tools::{ValidationError, disassemble, validate};

use function::{Lowering, State};
use writer::{Section, Writer};

/// Something in a module that SPIR-V for Vulkan cannot say.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("Vulkan cannot express {what}")]
pub struct Unsupported {
    /// Of the guest instruction.
    pub offset: u32,
    pub what: &'static str,
}

/// Keeps its memory from shader to shader.
#[derive(Default)]
pub struct Emitter {
    writer: Writer,
    state: State,
    head: Section,
    bytes: Vec<u8>,
}

impl Emitter {
    /// The module's little-endian words. Adds the host features that they need to the module's `reflection`.
    pub fn emit(&mut self, module: &Module, reflection: &mut Reflection) -> Result<&[u8], Unsupported> {
        let Self { writer, state, head, bytes } = self;
        writer.clear();
        state.reset(module, reflection);
        state.source = module.listing.as_ref().map_or(0, |listing| debug::declare_source(writer, listing));
        for function in module.functions() {
            Lowering { module, reflection, function, w: writer, state }.emit_function()?;
        }
        let entry = state.functions[module.helpers.len()];
        let model = entry::declare_modes(writer, module, reflection, entry);
        writer.check_size().map_err(|what| Unsupported { offset: 0, what })?;
        reflection.needs.features |= writer.features;
        writer.assemble(model, entry, head, bytes);
        Ok(bytes)
    }
}

/// This crate's part of the chain.
#[doc(hidden)]
pub const SOURCE_DIGEST: &str = env!("SOURCE_DIGEST");
