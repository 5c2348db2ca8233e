//! The stages that Metal lacks, made of those that it has. `shaderlift_host::staged` plans their launches.
//!
//! | guest | Metal |
//! | --- | --- |
//! | vertex, before one of the three below | a kernel that fetches its attributes and stores a record |
//! | geometry | a mesh function |
//! | tessellation control | a kernel that stores records and levels |
//! | tessellation evaluation | a vertex function for the tessellator's points, or a kernel before geometry |

mod geometry;
mod grid;
mod meshing;
mod records;
mod relay;
mod tessellation;
mod vertex;

use shaderlift_backend::Legalization;
use shaderlift_host::reflection::{AssumptionKind, Reflection, StagedFunction};
use shaderlift_ir::{Builder, Module, Stage, Value};

use shaderlift_passes::staged::{Counts, first_item_of_group};
use shaderlift_passes::{Error, Options};

pub(super) fn is_needed(module: &Module, options: &Options) -> bool {
    match module.stage {
        _ if module.staged.is_some() => false,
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
        Stage::TessControl { output_vertices } => tessellation::make_kernel(module, b, output_vertices, reflection),
        Stage::TessEval(mode) => tessellation::evaluate_points(module, b, mode, options, reflection),
        _ => {
            grid::place_groups(module, b);
            meshing::check(module, reflection)?;
        }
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
fn item(b: &Builder, counts: Counts, items_per_group: u32, own: Value) -> (Value, Value) {
    let item = b.iadd(first_item_of_group(b, b.i32(items_per_group)), own);
    (item, b.ule(counts.items, item))
}

fn refuse<T>(reason: &'static str) -> Result<T, Error> {
    Err(Error::host_lacks(reason))
}
