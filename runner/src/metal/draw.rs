//! Draws: the commands that a Metal host encodes, and what each hands to the rasteriser.

use shaderlift_host::Stage;
use shaderlift_host::reflection::StagedFunction;
use shaderlift_host::staged::{self, Command, Plan};
use shaderlift_msl::stand_in::Field;

use super::SIMD_WIDTH;
use super::compute::run_grid;
use super::fragments::{Assembled, Batch, Rasteriser, record_of};
use super::meshes::draw_meshes;
use super::program::Program;
use super::resources::Resources;
use super::threads::{BoundFunction, Scheduler, Thread};
use crate::case::{Draw, Topology};
use crate::error::{Error, Result};
use crate::mapping::Mapping;
use crate::software::record::Record;
use crate::software::{raster, tessellator};
use crate::workload::Workload;

const MAX_SCRATCH_BYTES: u64 = 1 << 30;

/// Runs a draw, and returns the pixels of each target.
pub(super) fn draw(
    workload: &Workload<'_>,
    draw: &Draw,
    program: &Program,
    resources: &Resources,
    scheduler: &mut Scheduler,
) -> Result<Vec<Vec<u8>>> {
    let bind = |stage: Stage| BoundFunction::of(stage, workload, program, resources);
    if workload.stage(Stage::Fragment).is_none() {
        return Ok(vec![record_vertices(draw, &bind(Stage::Vertex)?, scheduler)?]);
    }
    let mut rasteriser = Rasteriser::new(workload, draw, bind(Stage::Fragment)?);
    if let (Some(groups), Ok(mesh)) = (draw.groups, bind(Stage::Mesh)) {
        draw_meshes(bind(Stage::Task).ok(), &mesh, groups, &mut rasteriser, scheduler)?;
        return Ok(rasteriser.targets.pixels);
    }
    let vertex = bind(Stage::Vertex)?;
    if vertex.reflection.staging.function == StagedFunction::Own {
        draw_primitives(draw, &vertex, &mut rasteriser, scheduler)?;
        return Ok(rasteriser.targets.pixels);
    }

    let plan = plan_staged_draw(workload, draw)?;
    // Nothing may rely on scratch memory starting as zeros.
    let scratch = Mapping::new(None, &vec![0xcd; plan.scratch_bytes as usize])?;
    for step in &plan.steps {
        let (buffers, _root) = resources.refilled(workload, step.stage, |root| step.fill(root, scratch.address()))?;
        let bound = BoundFunction { buffers: &buffers, ..bind(step.stage)? };
        match step.command {
            Command::Dispatch { groups } => run_grid(&bound, [groups, 1, 1], scheduler)?,
            Command::DrawMeshes { groups } => draw_meshes(None, &bound, [groups, 1, 1], &mut rasteriser, scheduler)?,
            Command::DrawPatches { patches, factors } => {
                let factors = &scratch.to_vec()[factors as usize..];
                draw_patches(&bound, patches, factors, &mut rasteriser, scheduler)?;
            }
            _ => return Err(Error::Refused("the draw needs a command that the runner lacks".into())),
        }
    }
    Ok(rasteriser.targets.pixels)
}

/// Plans the commands of a draw whose stages Metal has no pipeline for.
fn plan_staged_draw(workload: &Workload<'_>, draw: &Draw) -> Result<Plan> {
    let stages = [Stage::Vertex, Stage::TessControl, Stage::TessEval, Stage::Geometry];
    let stages = stages.into_iter().filter_map(|stage| workload.stage(stage));
    let reflections: Vec<_> = stages.map(|stage| &stage.shader.reflection).collect();
    let mut guest = staged::Draw::new(draw.count, draw.instances);
    guest.is_strip = draw.topology == Topology::TriangleStrip;
    guest.patch_vertices = draw.patch_vertices;
    let plan = Plan::new(&guest, &reflections).map_err(|why| Error::Refused(why.to_string()))?;
    if plan.scratch_bytes > MAX_SCRATCH_BYTES {
        return Err(Error::Refused(format!("the draw needs {} bytes of scratch memory", plan.scratch_bytes)));
    }
    Ok(plan)
}

/// The target of a draw with no fragment program.
fn record_vertices(draw: &Draw, bound: &BoundFunction<'_>, scheduler: &mut Scheduler) -> Result<Vec<u8>> {
    let mut vertices = Vec::new();
    for instance in 0..draw.instances {
        vertices = run_instance(draw, bound, instance, scheduler)?;
    }
    let records: Vec<Record> = vertices.iter().map(|outputs| record_of(&bound.function.signature, outputs)).collect();
    Ok(Record::to_pixels(&records))
}

fn run_instance(
    draw: &Draw,
    bound: &BoundFunction<'_>,
    instance: u32,
    scheduler: &mut Scheduler,
) -> Result<Vec<Vec<[u32; 8]>>> {
    let input = |vertex: u32, field: &Field| match field.attribute.as_str() {
        "attribute" => match draw.attributes.iter().find(|given| Some(given.location) == field.index()) {
            Some(given) => given.format.decode(&given.data[vertex as usize * given.format.bytes()..]),
            None => [0, 0, 0, if field.ty == "float4" { 1f32.to_bits() } else { 1 }],
        },
        "vertex_id" => [vertex; 4],
        "instance_id" => [instance; 4],
        // A case's base vertex and base instance are 0.
        _ => [0; 4],
    };
    run_vertices(bound, 0..draw.count, input, scheduler)
}

fn draw_primitives(
    draw: &Draw,
    bound: &BoundFunction<'_>,
    rasteriser: &mut Rasteriser<'_>,
    scheduler: &mut Scheduler,
) -> Result<()> {
    for instance in 0..draw.instances {
        let primitives = (0..).zip(raster::assemble(draw.topology, draw.count));
        let batch = Batch {
            vertices: run_instance(draw, bound, instance, scheduler)?,
            primitives: primitives
                .map(|(number, indices)| Assembled { indices, number, outputs: Vec::new() })
                .collect(),
        };
        rasteriser.draw(&bound.function.signature, &batch, scheduler)?;
    }
    Ok(())
}

fn draw_patches(
    bound: &BoundFunction<'_>,
    patches: u32,
    factors: &[u8],
    rasteriser: &mut Rasteriser<'_>,
    scheduler: &mut Scheduler,
) -> Result<()> {
    let signature = &bound.function.signature;
    let interface = &bound.reflection.interface;
    for (number, halves) in (0..patches).zip(factors.as_chunks().0.chunks_exact(2 * signature.corners - 2)) {
        let levels: Vec<f32> = halves.iter().map(|&half| half::f16::from_le_bytes(half).to_f32()).collect();
        let triangles = tessellator::tessellate(&levels, interface.spacing, interface.clockwise);
        let input = |[u, v]: tessellator::Point, field: &Field| match field.attribute.as_str() {
            "position_in_patch" => [u, v, 1.0 - u - v, 0.0].map(f32::to_bits),
            _ => [number; 4],
        };
        let triangle =
            |index: usize| Assembled { indices: (3 * index..3 * index + 3).collect(), number, outputs: Vec::new() };
        let batch = Batch {
            vertices: run_vertices(bound, triangles.iter().flatten().copied(), input, scheduler)?,
            primitives: (0..triangles.len()).map(triangle).collect(),
        };
        rasteriser.draw(signature, &batch, scheduler)?;
    }
    Ok(())
}

/// Runs the function for each vertex, and returns their outputs.
fn run_vertices<T: Copy>(
    bound: &BoundFunction<'_>,
    vertices: impl Iterator<Item = T>,
    input: impl Fn(T, &Field) -> [u32; 4],
    scheduler: &mut Scheduler,
) -> Result<Vec<Vec<[u32; 8]>>> {
    let inputs = |vertex: T| bound.function.inputs().map(|field| input(vertex, field)).collect();
    let mut threads: Vec<Thread> =
        vertices.map(|vertex| Thread { inputs: inputs(vertex), ..Thread::default() }).collect();
    for group in threads.chunks_mut(SIMD_WIDTH) {
        scheduler.run(bound, group)?;
    }
    Ok(threads.into_iter().map(|thread| thread.outputs).collect())
}
