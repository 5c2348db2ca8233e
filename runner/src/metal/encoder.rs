//! Carries out the commands that the binder has listed, as Metal's encoders would.

use shaderlift_host::Stage;
use shaderlift_host::pipeline::{self, Command, Counts, Kind, Linked};
use shaderlift_host::pools::Slice;
use shaderlift_host::staged::{Function, Limits};

use super::compute::run_grid;
use super::draw::{Vertices, draw_primitives, record_vertices};
use super::fragments::Rasteriser;
use super::meshes::draw_meshes;
use super::program::Program;
use super::resources::{Buffers, Resources};
use super::threads::{BoundFunction, Scheduler};
use crate::case::Topology;
use crate::error::{Error, Result};
use crate::software::device::{Allocations, CpuDevice};
use crate::workload::Workload;

/// Bounds what an indirect draw's arguments can make the runner allocate.
const MAX_VERTICES: u32 = 1 << 24;

pub(super) struct Encoder<'a> {
    pub workload: &'a Workload<'a>,
    pub linked: &'a Linked,
    pub program: &'a Program,
    pub resources: &'a Resources,
    pub device: &'a CpuDevice,
}

impl Encoder<'_> {
    /// Returns the pixels of each target.
    pub fn run(&self, scheduler: &mut Scheduler) -> Result<Vec<Vec<u8>>> {
        let Self { workload, linked, program, resources, device } = *self;
        let memory = &device.memory;
        let commands = &device.binder.bound().commands;
        let buffers_of = |command: &Command| command.functions.iter().map(|it| resources.buffers(it)).collect();
        let buffers: Vec<Vec<Buffers>> = commands.iter().map(buffers_of).collect();
        let bind = |shader: usize, buffers| {
            BoundFunction::new(
                &program.functions[shader],
                &linked.shaders()[shader].reflection,
                buffers,
                &resources.images,
                program.host,
            )
        };

        let draw = workload.case.draw.as_ref();
        let unbound = Buffers::default();
        let fragment = linked.position(Stage::Fragment, Function::Shader).map(|shader| bind(shader, &unbound));
        let mut rasteriser = draw.zip(fragment).map(|(draw, fragment)| Rasteriser::new(workload, draw, fragment));
        let mut records = Vec::new();
        for (command, buffers) in commands.iter().zip(&buffers) {
            let function = |position: usize| bind(command.functions[position].shader, &buffers[position]);
            if let (Some(rasteriser), Some(of_fragment)) = (&mut rasteriser, buffers.last()) {
                rasteriser.fragment.buffers = of_fragment;
            }
            let is_indirect = matches!(command.counts, Counts::Indirect(_));
            match (command.kind, draw, &mut rasteriser) {
                (Kind::Meshes, ..)
                    if is_indirect && !Limits::of_apple_family(program.host.family).has_indirect_meshes =>
                {
                    return Err(Error::Refused("this family of GPUs has no indirect mesh draws".into()));
                }
                (Kind::Meshes, _, Some(rasteriser)) => {
                    let groups = groups(command, memory)?;
                    match command.functions.len() {
                        3 => draw_meshes(Some(function(0)), &function(1), groups, rasteriser, scheduler)?,
                        _ => draw_meshes(None, &function(0), groups, rasteriser, scheduler)?,
                    }
                }
                (Kind::Vertices(topology), Some(draw), Some(rasteriser)) => {
                    let vertices = vertices(command, memory)?;
                    draw_primitives(draw, drawn(topology)?, &vertices, &function(0), rasteriser, scheduler)?;
                }
                (Kind::Vertices(_), Some(draw), None) => {
                    records.push(record_vertices(draw, &vertices(command, memory)?, &function(0), scheduler)?);
                }
                _ => run_grid(&function(0), groups(command, memory)?, scheduler)?,
            }
        }
        Ok(rasteriser.map_or(records, Rasteriser::resolve))
    }
}

fn drawn(topology: pipeline::Topology) -> Result<Topology> {
    use Topology::*;
    let mut known = [Points, Lines, Triangles, TriangleStrip, LinesAdjacency, TrianglesAdjacency].into_iter();
    known
        .find(|&own| topology == own.into())
        .ok_or_else(|| Error::Refused(format!("the stand-in draws no {topology:?}")))
}

fn groups(command: &Command, memory: &Allocations) -> Result<[u32; 3]> {
    match command.counts {
        Counts::Groups(groups) => Ok(groups),
        Counts::Indirect(arguments) => words(arguments, memory),
        Counts::Vertices { .. } => Err(Error::Failed("a kernel or a mesh shader was given vertices".into())),
    }
}

fn vertices(command: &Command, memory: &Allocations) -> Result<Vertices> {
    let [count, instances, first, base_vertex, first_instance] = match (command.counts, command.indices) {
        (Counts::Vertices { count, instances, first, first_instance }, indices) => {
            [count, instances, first, indices.map_or(first, |it| it.base_vertex.cast_unsigned()), first_instance]
        }
        (Counts::Indirect(arguments), Some(_)) => words(arguments, memory)?,
        (Counts::Indirect(arguments), None) => {
            let [count, instances, first, first_instance] = words(arguments, memory)?;
            [count, instances, first, first, first_instance]
        }
        (Counts::Groups(_), _) => return Err(Error::Failed("a vertex shader was given groups".into())),
    };
    if count.saturating_add(first) > MAX_VERTICES {
        return Err(Error::Refused(format!("the stand-in draws at most {MAX_VERTICES} vertices")));
    }
    let instances = first_instance..first_instance.saturating_add(instances);
    let Some(indices) = command.indices else {
        return Ok(Vertices { numbers: (first..first + count).collect(), base_vertex, instances });
    };
    let all = memory.get(indices.slice).chunks_exact(indices.index_bytes as usize);
    let own = all.skip(first as usize).take(count as usize);
    let index = |bytes: &[u8]| bytes.iter().rfold(0, |index: u32, &byte| index << 8 | u32::from(byte));
    let numbers: Vec<u32> = own.map(|bytes| index(bytes).wrapping_add(base_vertex)).collect();
    if numbers.len() != count as usize {
        return Err(Error::Failed("a draw reads past the end of its indices".into()));
    }
    Ok(Vertices { numbers, base_vertex, instances })
}

/// Reads what the commands so far have left in memory.
fn words<const N: usize>(arguments: Slice, memory: &Allocations) -> Result<[u32; N]> {
    let words = memory.get(arguments).as_chunks().0.first_chunk::<N>();
    Ok(words.ok_or_else(|| Error::Failed("a command's arguments are cut short".into()))?.map(u32::from_le_bytes))
}
