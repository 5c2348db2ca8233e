//! Draws of vertices, and what each hands to the rasteriser.

use shaderlift_msl::stand_in::Field;

use super::SIMD_WIDTH;
use super::fragments::{Assembled, Batch, Rasteriser, record_of};
use super::threads::{BoundFunction, Scheduler, Thread};
use crate::case::{Draw, Topology};
use crate::error::{Error, Result};
use crate::software::raster;
use crate::software::record::Record;

/// The vertices of a draw, however its command gives them.
pub(super) struct Vertices {
    /// The number of each in one instance, in order.
    pub numbers: Vec<u32>,
    pub base_vertex: u32,
    pub instances: std::ops::Range<u32>,
}

/// The target of a draw with no fragment program.
pub(super) fn record_vertices(
    draw: &Draw,
    vertices: &Vertices,
    bound: &BoundFunction<'_>,
    scheduler: &mut Scheduler,
) -> Result<Vec<u8>> {
    let mut outputs = Vec::new();
    for instance in vertices.instances.clone() {
        outputs = run_instance(draw, vertices, instance, bound, scheduler)?;
    }
    let records: Vec<Record> = outputs.iter().map(|outputs| record_of(&bound.function.signature, outputs)).collect();
    Ok(Record::to_pixels(&records))
}

pub(super) fn draw_primitives(
    draw: &Draw,
    topology: Topology,
    vertices: &Vertices,
    bound: &BoundFunction<'_>,
    rasteriser: &mut Rasteriser<'_>,
    scheduler: &mut Scheduler,
) -> Result<()> {
    let writes = |attribute: &str| bound.function.signature.outputs.iter().any(|output| output.attribute == attribute);
    if writes("point_size") && writes("render_target_array_index") && topology != Topology::Points {
        return Err(Error::Failed("Metal refuses the pipeline: with a layer, only points may have a size".into()));
    }
    for instance in vertices.instances.clone() {
        let primitives = (0..).zip(raster::assemble(topology, vertices.numbers.len() as u32));
        let batch = Batch {
            vertices: run_instance(draw, vertices, instance, bound, scheduler)?,
            primitives: primitives
                .map(|(number, indices)| Assembled { indices, number, outputs: Vec::new() })
                .collect(),
        };
        rasteriser.draw(&bound.function.signature, &batch, scheduler)?;
    }
    Ok(())
}

/// Runs the function for each vertex, and returns their outputs.
fn run_instance(
    draw: &Draw,
    vertices: &Vertices,
    instance: u32,
    bound: &BoundFunction<'_>,
    scheduler: &mut Scheduler,
) -> Result<Vec<Vec<[u32; 8]>>> {
    let attribute = |vertex: u32, field: &Field| {
        let given = draw.attributes.iter().find(|given| Some(given.location) == field.index())?;
        Some(given.format.decode(given.data.chunks_exact(given.format.bytes()).nth(vertex as usize)?))
    };
    let input = |vertex: u32, field: &Field| match field.attribute.as_str() {
        "attribute" => {
            attribute(vertex, field).unwrap_or([0, 0, 0, if field.ty == "float4" { 1f32.to_bits() } else { 1 }])
        }
        "vertex_id" => [vertex; 4],
        "instance_id" => [instance; 4],
        "base_vertex" => [vertices.base_vertex; 4],
        "base_instance" => [vertices.instances.start; 4],
        _ => [0; 4],
    };
    let thread = |&vertex: &u32| Thread {
        inputs: bound.function.inputs().map(|field| input(vertex, field)).collect(),
        ..Thread::default()
    };
    let mut threads: Vec<Thread> = vertices.numbers.iter().map(thread).collect();
    for group in threads.chunks_mut(SIMD_WIDTH) {
        scheduler.run(bound, group)?;
    }
    Ok(threads.into_iter().map(|thread| thread.outputs).collect())
}
