//! Object and mesh functions.

use shaderlift_host::abi::metal;
use shaderlift_host::staged::Limits;
use shaderlift_ir::interpreter::Group;

use super::compute::run_group;
use super::fragments::{Assembled, Batch, Rasteriser, output};
use super::host::{Element, Exports};
use super::program::Function;
use super::threads::{BoundFunction, Scheduler};
use crate::error::{Error, Result};
use crate::mapping::Mapping;

const MAX_PAYLOAD_BYTES: usize = metal::MAX_PAYLOAD_BYTES as usize;

pub(super) fn draw_meshes(
    object: Option<BoundFunction<'_>>,
    mesh: &BoundFunction<'_>,
    groups: [u32; 3],
    rasteriser: &mut Rasteriser<'_>,
    scheduler: &mut Scheduler,
) -> Result<()> {
    let Some(object) = object else { return draw_grid(mesh, groups, rasteriser, scheduler) };
    let takes_grid = mesh.function.inputs().any(|field| field.attribute == "threadgroups_per_grid");
    if takes_grid && object.reflection.launch.payload_bytes > metal::MAX_PAYLOAD_BYTES - metal::GRID_SIZE_BYTES {
        return Err(Error::Refused("the payload is too large for a mesh function that takes its grid's size".into()));
    }
    for group in Group::ids(groups) {
        let mut payload = Mapping::zeroed(None, MAX_PAYLOAD_BYTES)?;
        let exports =
            run_with_exports(&BoundFunction { payload: payload.address(), ..object }, group, groups, scheduler)?;
        // Only what the reflection asks for reaches the meshes.
        let length = (object.reflection.launch.payload_bytes as usize).min(MAX_PAYLOAD_BYTES);
        payload.bytes_mut()[length..].fill(0xcd);
        draw_grid(&BoundFunction { payload: payload.address(), ..*mesh }, exports.grid, rasteriser, scheduler)?;
    }
    Ok(())
}

fn draw_grid(
    mesh: &BoundFunction<'_>,
    groups: [u32; 3],
    rasteriser: &mut Rasteriser<'_>,
    scheduler: &mut Scheduler,
) -> Result<()> {
    let limit = Limits::of_apple_family(mesh.host.family).mesh_groups;
    if groups.into_iter().map(u128::from).product::<u128>() > limit.into() {
        return Err(Error::Refused(format!("this family of GPUs launches at most {limit} meshes at once")));
    }
    for group in Group::ids(groups) {
        let exports = run_with_exports(mesh, group, groups, scheduler)?;
        // A launch that covers a bound has thousands of these.
        if exports.primitive_count == 0 && exports.is_out_of_range == 0 {
            continue;
        }
        let batch = assemble(mesh.function, &exports).map_err(|why| Error::Failed(format!("mesh {group:?} {why}")))?;
        rasteriser.draw(&mesh.function.signature, &batch, scheduler)?;
    }
    Ok(())
}

fn run_with_exports(
    bound: &BoundFunction<'_>,
    group: [u32; 3],
    groups: [u32; 3],
    scheduler: &mut Scheduler,
) -> Result<Box<Exports>> {
    let mut exports = Exports::unset();
    run_group(&BoundFunction { exports: &raw mut *exports, ..*bound }, group, groups, scheduler)?;
    Ok(exports)
}

/// Fails on what Metal leaves undefined.
fn assemble(function: &Function, exports: &Exports) -> std::result::Result<Batch, &'static str> {
    if exports.is_out_of_range != 0 {
        return Err("has an index or count beyond what it declares");
    }
    let signature = &function.signature;
    let (of_vertex, of_primitive) = function.members.split_at(signature.outputs.len());
    let outputs = |element: &Element, members: &[[u32; 2]]| -> Vec<[u32; 8]> {
        let member = |&[start, length]: &[u32; 2]| {
            let bytes = &element.words.as_flattened()[start as usize..][..length as usize];
            let byte = |at: usize| bytes.get(at).copied().unwrap_or(0);
            std::array::from_fn(|word| u32::from_le_bytes(std::array::from_fn(|index| byte(4 * word + index))))
        };
        members.iter().map(member).collect()
    };
    let vertices = exports.vertices.iter().map(|vertex| outputs(vertex, of_vertex)).collect();
    let mut batch = Batch { vertices, primitives: Vec::new() };
    let primitives = exports.primitives.iter().zip(exports.indices.chunks_exact(signature.corners));
    for (number, (primitive, indices)) in (0..exports.primitive_count).zip(primitives) {
        if !of_primitive.is_empty() && primitive.is_set == 0 || indices.contains(&u32::MAX) {
            return Err("counts a primitive that it did not set");
        }
        let indices: Vec<usize> = indices.iter().map(|&index| index as usize).collect();
        let outputs = outputs(primitive, of_primitive);
        if output(&signature.primitive_outputs, &outputs, "primitive_culled").is_none_or(|flag| flag[0] == 0) {
            if indices.iter().any(|&index| exports.vertices[index].is_set == 0) {
                return Err("draws a vertex that it did not set");
            }
            batch.primitives.push(Assembled { indices, number, outputs });
        }
    }
    Ok(batch)
}
