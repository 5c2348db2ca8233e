//! The Metal Shading Language emitter of shaderlift. Internal: its API may change in any release.
//!
//! It visits each instruction twice: once to plan which values get a variable, and once to write. A pure value that
//! is used once, in its own block, is folded into the statement that uses it.

#![forbid(unsafe_code)]

mod context;
mod expression;
mod file;
mod function;
mod images;
mod interface;
mod lanes;
mod memory;
mod meshing;
mod patch;
mod plan;
mod prelude;
pub mod stand_in;
mod text;
mod validate;

use shaderlift_host::Reflection;
use shaderlift_ir::{Module, Stage};

pub use patch::check_patch;
pub use validate::{Checker, ValidationError};

use context::Context;
use file::File;
use function::Printer;
use plan::Plan;
use text::Text;

/// Something in a module that Metal cannot say.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("Metal cannot express {what}")]
pub struct Unsupported {
    /// Of the guest instruction, if one is at fault.
    pub offset: Option<u32>,
    pub what: &'static str,
}

/// Ways round faults of particular GPUs or systems. None changes what a shader means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Workarounds {
    /// Builds a ballot with `simd_or`, because `simd_ballot` in a branch may see lanes outside it.
    pub ballot_by_or: bool,
    /// Ties a loop's only `break` to the active lanes, so that the compiler cannot move what precedes it out.
    pub pin_breaks: bool,
}

/// Keeps its memory from shader to shader.
#[derive(Default)]
pub struct Emitter {
    plan: Plan,
    body: Text,
    functions: Text,
    source: Text,
}

impl Emitter {
    /// The module's source, in UTF-8. Adds the language version, and any loss, to the module's `reflection`.
    pub fn emit(
        &mut self,
        module: &Module,
        reflection: &mut Reflection,
        workarounds: Workarounds,
    ) -> Result<&[u8], Unsupported> {
        let refuse = |what| Err(Unsupported { offset: None, what });
        match module.stage {
            Stage::Geometry(_) | Stage::TessControl { .. } => return refuse("a stage that no pass has replaced"),
            _ if module.exact_denormals => return refuse("a demand that denormals be kept"),
            Stage::Vertex => interface::drop_point_size_beside_layer(reflection),
            Stage::TessEval(_) | Stage::Fragment(_) | Stage::Compute { .. } => {}
        }
        let Self { plan, body, functions, source } = self;
        let mut file = File::new(module, reflection, workarounds);
        functions.clear();
        for function in module.functions() {
            plan.make(function);
            body.clear();
            Printer {
                file: &mut file,
                function,
                plan,
                out: body,
                context: Context::default(),
                depth: 1,
                failure: None,
            }
            .print(functions)?;
        }
        file.write(functions, source);
        reflection.needs.metal_version = file.version;
        Ok(source.as_bytes())
    }
}

/// This crate's part of the chain.
#[doc(hidden)]
pub const SOURCE_DIGEST: &str = env!("SOURCE_DIGEST");
