//! The Metal Shading Language emitter of shaderlift. Internal: its API may change in any release.
//!
//! It visits each instruction twice: once to plan which values get a variable, and once to write. A pure value that
//! is used once, in its own block, is folded into the statement that uses it.

#![forbid(unsafe_code)]
#![cfg_attr(not(test), warn(clippy::unwrap_used))]

mod backend;
mod context;
mod expression;
mod file;
mod function;
mod head;
mod images;
mod interface;
mod lanes;
mod legalize;
mod levels;
mod memory;
mod meshing;
mod patch;
mod placement;
mod prelude;
pub mod stand_in;
mod text;
mod validate;

use shaderlift_backend::Emit;
use shaderlift_host::reflection::{Features, Reflection};
use shaderlift_ir::{Module, Stage};
use shaderlift_passes::{Cause, Error, Options};

pub use backend::Msl;

use context::Context;
use file::SourceFile;
use function::Printer;
use placement::ValuePlacement;
use prelude::Routine;
use text::Text;

/// The error for something in a module that Metal cannot say.
fn inexpressible(what: &'static str) -> Error {
    Cause::Inexpressible { api: "Metal", what }.into()
}

/// Keeps its memory from shader to shader.
#[derive(Default)]
struct Emitter {
    placement: ValuePlacement,
    body: Text,
    functions: Text,
    source: Text,
}

impl Emit for Emitter {
    fn emit(&mut self, module: &Module, options: &Options, reflection: &mut Reflection) -> Result<&[u8], Error> {
        let refuse = |what| Err(inexpressible(what));
        match module.stage {
            Stage::Geometry(_) | Stage::TessControl { .. } | Stage::TessEval(_) => {
                return refuse("a stage that no pass has replaced");
            }
            _ if module.exact_denormals => return refuse("a demand that denormals be kept"),
            Stage::Vertex => interface::fit_point_size_to_layer(options, reflection),
            Stage::Fragment(_) | Stage::Compute { .. } => {}
        }
        interface::check_inputs(module, reflection).map_err(inexpressible)?;
        let Self { placement, body, functions, source } = self;
        let mut file = SourceFile::new(module, reflection, options);
        functions.clear();
        for function in module.functions() {
            placement.compute(function);
            body.clear();
            Printer {
                file: &mut file,
                function,
                placement,
                out: body,
                context: Context::default(),
                depth: 1,
                has_returned: false,
                failure: None,
            }
            .print(functions)?;
        }
        file.write(functions, source);
        let adds_biases = file.calls(Routine::LodBias);
        reflection.needs.metal_version = file.version;
        reflection.needs.features.set(Features::SAMPLER_BIASES, adds_biases);
        Ok(source.as_bytes())
    }
}
