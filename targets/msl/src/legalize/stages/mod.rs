//! The stages that Metal lacks, made of those that it has. `shaderlift_host::staged` plans their launches.
//!
//! | guest | Metal |
//! | --- | --- |
//! | vertex, before one of the three below | a kernel that fetches its attributes and stores a record |
//! | geometry | a mesh function |
//! | tessellation control | a kernel that stores records and Metal's factors |
//! | tessellation evaluation | a post-tessellation vertex function |

mod geometry;
mod meshing;
mod records;
mod relay;
mod tessellation;
mod vertex;

use shaderlift_backend::Legalization;
use shaderlift_host::abi::root::staged;
use shaderlift_host::reflection::{AssumptionKind, Reflection, StagedFunction};
use shaderlift_ir::{Builder, Module, Stage, System, Value};

use shaderlift_passes::support::words::root_word;
use shaderlift_passes::{Error, Options};

pub(super) fn is_needed(module: &Module, options: &Options) -> bool {
    match module.stage {
        Stage::Vertex => options.is_on(AssumptionKind::AsKernel),
        Stage::Geometry(_) | Stage::TessControl { .. } | Stage::TessEval(_) => true,
        Stage::Compute { .. } => module.meshing.is_some(),
        Stage::Fragment(_) => false,
    }
}

pub(super) fn lower_stage(Legalization { module, b, options, reflection }: Legalization) -> Result<(), Error> {
    match module.stage {
        Stage::Vertex => vertex::make_kernel(module, b, options, reflection)?,
        Stage::Geometry(geometry) => {
            relay::describe(&module.entry, geometry, &mut reflection.staging);
            geometry::make_mesh(module, b, geometry, reflection)?;
        }
        Stage::TessControl { output_vertices } => tessellation::make_kernel(module, b, output_vertices, reflection)?,
        Stage::TessEval(mode) => tessellation::make_post_tessellation(module, b, mode, reflection)?,
        _ => meshing::check(module, reflection)?,
    }
    Ok(())
}

/// Makes the module a row of `threads`, which takes `items`.
fn launch_as(function: StagedFunction, items: u32, threads: u32, module: &mut Module, reflection: &mut Reflection) {
    module.stage = Stage::Compute { size: [threads, 1, 1] };
    reflection.launch.group_size = [threads, 1, 1];
    reflection.staging.function = function;
    reflection.staging.items_per_group = items;
}

/// The number in the draw of the group's item `own`, and whether that lies past the draw's end.
fn item(b: &Builder, items_per_group: u32, own: Value) -> (Value, Value) {
    let first = b.iadd(root_word(b, staged::FIRST_ITEM), b.imul(b.system(System::GroupId(0)), items_per_group));
    let item = b.iadd(first, own);
    (item, b.ule(root_word(b, staged::ITEMS), item))
}

fn refuse<T>(reason: &'static str) -> Result<T, Error> {
    Err(Error::host_lacks(reason))
}
