//! Carries out a workload's commands, as Metal's encoders would.

use shaderlift_host::Stage;
use shaderlift_host::staged::{Function, Limits};

use super::compute::run_grid;
use super::draw::{Vertices, draw_primitives, record_vertices};
use super::fragments::Rasteriser;
use super::meshes::draw_meshes;
use super::program::Program;
use super::resources::Resources;
use super::threads::{BoundFunction, Scheduler};
use crate::commands::{Arguments, Command, Commands, Kind, Place, check_overflow};
use crate::error::{Error, Result};
use crate::mapping::Mapping;
use crate::workload::Workload;

/// Bounds what an indirect draw's arguments can make the runner allocate.
const MAX_VERTICES: u32 = 1 << 24;

struct Encoder<'a> {
    workload: &'a Workload<'a>,
    resources: &'a Resources,
    scratch: Mapping,
}

/// Returns the pixels of each target.
pub(super) fn run(
    workload: &Workload<'_>,
    program: &Program,
    resources: &Resources,
    scheduler: &mut Scheduler,
) -> Result<Vec<Vec<u8>>> {
    let overflow_counter = Mapping::zeroed(None, size_of::<u32>())?;
    let limits = Limits::of_apple_family(program.host.family);
    let commands = Commands::of(workload, limits, &resources.runs, overflow_counter.address())?;
    // Nothing may rely on scratch memory starting as zeros.
    let scratch = Mapping::new(None, &vec![0xcd; commands.scratch_bytes as usize])?;
    let encoder = Encoder { workload, resources, scratch };

    let bind = |number: usize| BoundFunction::of(number, workload, program, resources);
    let draw = workload.case.draw.as_ref();
    let fragment = workload.number_of(Stage::Fragment, Function::Shader).ok();
    let refill = |command: &Command, number: usize| {
        resources.refilled(number, |root| command.fill(root, encoder.scratch.address()))
    };
    let of_fragment = commands.list.iter().map(|command| fragment.map(|number| refill(command, number)).transpose());
    let of_fragment = of_fragment.collect::<Result<Vec<_>>>()?;
    let mut rasteriser = draw.zip(fragment).map(|(draw, fragment)| Rasteriser::new(workload, draw, bind(fragment)));
    let mut records = Vec::new();
    for (command, of_fragment) in commands.list.iter().zip(&of_fragment) {
        let (buffers, _root) = refill(command, command.stages[0])?;
        let first = BoundFunction { buffers: &buffers, ..bind(command.stages[0]) };
        if let (Some(rasteriser), Some((buffers, _))) = (&mut rasteriser, of_fragment) {
            rasteriser.fragment.buffers = buffers;
        }
        match (command.kind, draw, &mut rasteriser) {
            (Kind::Meshes, ..) if !limits.has_indirect_meshes && !matches!(command.arguments, Arguments::Direct(_)) => {
                return Err(Error::Refused("this family of GPUs has no indirect mesh draws".into()));
            }
            (Kind::Meshes, _, Some(rasteriser)) => {
                let groups = encoder.groups(command)?;
                match command.stages[..] {
                    [_, mesh, _] => draw_meshes(Some(first), &bind(mesh), groups, rasteriser, scheduler)?,
                    _ => draw_meshes(None, &first, groups, rasteriser, scheduler)?,
                }
            }
            (Kind::Vertices(topology), Some(draw), Some(rasteriser)) => {
                draw_primitives(draw, topology, &encoder.vertices(command)?, &first, rasteriser, scheduler)?;
            }
            (Kind::Vertices(_), Some(draw), None) => {
                records.push(record_vertices(draw, &encoder.vertices(command)?, &first, scheduler)?);
            }
            _ => run_grid(&first, encoder.groups(command)?, scheduler)?,
        }
    }
    check_overflow(overflow_counter.bytes())?;
    Ok(rasteriser.map_or(records, Rasteriser::resolve))
}

impl Encoder<'_> {
    fn groups(&self, command: &Command) -> Result<[u32; 3]> {
        match command.arguments {
            Arguments::Direct(groups) => Ok(groups),
            Arguments::Indirect { place, .. } => {
                let words = self.words(place, command.argument_bytes() / 4)?;
                Ok(std::array::from_fn(|axis| words[axis]))
            }
        }
    }

    fn vertices(&self, command: &Command) -> Result<Vertices> {
        let (words, indices) = match command.arguments {
            Arguments::Direct([vertices, instances, _]) => (vec![vertices, instances, 0, 0], None),
            Arguments::Indirect { place, indices } => (self.words(place, command.argument_bytes() / 4)?, indices),
        };
        let [count, instances, first] = [0, 1, 2].map(|word| words[word]);
        if count.saturating_add(first) > MAX_VERTICES {
            return Err(Error::Refused(format!("the stand-in draws at most {MAX_VERTICES} vertices")));
        }
        let first_instance = words[words.len() - 1];
        let instances = first_instance..first_instance.saturating_add(instances);
        let Some(indices) = indices else {
            return Ok(Vertices { numbers: (first..first + count).collect(), base_vertex: first, instances });
        };
        let base_vertex = words[3];
        let indices = self.words(indices, (first + count) as usize)?;
        let numbers = indices[first as usize..].iter().map(|index| index.wrapping_add(base_vertex)).collect();
        Ok(Vertices { numbers, base_vertex, instances })
    }

    /// Reads what the commands so far have left in memory.
    fn words(&self, place: Place, count: usize) -> Result<Vec<u32>> {
        let length = count * size_of::<u32>();
        let bytes = match place {
            Place::Scratch(offset) => self.scratch.bytes().get(offset as usize..offset as usize + length),
            Place::Guest(address) => {
                let (run, range) = self.workload.memory.words_from(address, length)?;
                self.resources.run(run).bytes().get(range.start..range.start + length)
            }
        };
        let bytes = bytes.ok_or_else(|| Error::Failed("a draw reads past the end of its scratch memory".into()))?;
        Ok(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
    }
}
