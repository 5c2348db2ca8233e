//! The pipelines that can be made of a library without its game.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use rayon::prelude::*;
use shaderlift_compiler::Target;
use shaderlift_host::library::archive::pipeline_id;
use shaderlift_host::library::{Entry, Key, Library, format};
use shaderlift_host::reflection::{Rate, StagedFunction};
use shaderlift_host::{Reflection, Stage};

use crate::build::parts_of;
use crate::{Error, Result};

/// One variant of one shader.
pub struct Member {
    /// Of its code.
    pub entry: Entry,
    pub checksum: u64,
    pub reflection: Reflection,
}

/// Stages that are compiled together, as indices of members, in the order in which they run.
#[derive(Clone, Debug)]
pub struct Pipeline {
    pub id: u64,
    pub stages: Vec<usize>,
}

pub struct Plan {
    /// By key and variant.
    pub members: Vec<Member>,
    /// By id. Shaders whose code is equal share one.
    pub pipelines: Vec<Pipeline>,
    pub left_out: BTreeMap<String, usize>,
}

impl Plan {
    /// On Vulkan, a pipeline library holds a fragment shader or all the stages before it. Metal takes whole pipelines.
    pub fn new(library: &Library, target: Target) -> Result<Self> {
        let mut plan = Self { members: members(library, target)?, pipelines: Vec::new(), left_out: BTreeMap::new() };
        if plan.members.is_empty() && library.entries().next().is_some() {
            return Err(Error::Refused(format!("the library has no {0}; build it with --target {0}", target.name())));
        }
        let pairs: Vec<(Key, Key)> = library.pairs().collect();
        let starts = (0..plan.members.len()).filter(|&member| starts_a_pipeline(&plan.members[member].reflection));
        let mut pending: Vec<Vec<usize>> = starts.map(|member| vec![member]).collect();
        let mut is_used = vec![false; plan.members.len()];
        while let Some(stages) = pending.pop() {
            let last = &plan.members[stages[stages.len() - 1]];
            let first_pair = pairs.partition_point(|(producer, _)| *producer < last.entry.key);
            let mut misfits = 0;
            for (_, consumer) in pairs[first_pair..].iter().take_while(|(producer, _)| *producer == last.entry.key) {
                let next = plan.variants(*consumer).map(|next| (next, &plan.members[next].reflection));
                for (next, reflection) in next.filter(|(_, next)| follows(role(&last.reflection), role(next), target)) {
                    match feeds(&last.reflection, reflection) {
                        true => pending.push([&stages[..], &[next]].concat()),
                        false => misfits += 1,
                    }
                }
            }
            if is_whole(&stages.iter().map(|&at| role(&plan.members[at].reflection)).collect::<Vec<_>>(), target) {
                for &member in &stages {
                    is_used[member] = true;
                }
                let id = pipeline_id(stages.iter().map(|&member| plan.members[member].checksum));
                plan.pipelines.push(Pipeline { id, stages });
            }
            plan.leave_out("pairs whose second stage reads an input that the first lacks", misfits);
        }
        plan.leave_out("shaders in no known pipeline", is_used.iter().filter(|is_used| !**is_used).count());
        plan.pipelines.sort_by(|a, b| (a.id, &a.stages).cmp(&(b.id, &b.stages)));
        plan.pipelines.dedup_by_key(|pipeline| pipeline.id);
        Ok(plan)
    }

    pub fn leave_out(&mut self, reason: &str, count: usize) {
        if count > 0 {
            *self.left_out.entry(reason.into()).or_default() += count;
        }
    }

    /// The keys of a pipeline's shaders.
    pub fn describe(&self, pipeline: &Pipeline) -> String {
        pipeline.stages.iter().map(|&member| self.members[member].to_string()).collect::<Vec<_>>().join(" and ")
    }

    fn variants(&self, key: Key) -> Range<usize> {
        self.members.partition_point(|it| it.entry.key < key)..self.members.partition_point(|it| it.entry.key <= key)
    }
}

impl Member {
    pub fn code(&self, library: &Library) -> Result<Vec<u8>> {
        library.read(&self.entry).map_err(unreadable)
    }
}

impl fmt::Display for Member {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.entry.variant {
            0 => write!(out, "{}", self.entry.key),
            variant => write!(out, "{}.{variant}", self.entry.key),
        }
    }
}

fn members(library: &Library, target: Target) -> Result<Vec<Member>> {
    let [code, reflection] = parts_of(target);
    let entries: Vec<Entry> = library.entries().filter(|entry| entry.part == code).collect();
    let member = |entry: Entry| {
        let stored = library.get(entry.key, entry.variant, reflection).map_err(unreadable)?.unwrap_or_default();
        let reflection = Reflection::decode(&stored).map_err(unreadable)?;
        Ok(Member { entry, checksum: format::checksum(&library.read(&entry).map_err(unreadable)?), reflection })
    };
    entries.into_par_iter().map(member).collect()
}

fn unreadable(error: impl fmt::Display) -> Error {
    Error::Refused(error.to_string())
}

/// The stage that a shader is to its API, which on Metal may not be the guest's.
pub(super) fn role(shader: &Reflection) -> Stage {
    match shader.staging.function {
        StagedFunction::Kernel => Stage::Compute,
        StagedFunction::Mesh => Stage::Mesh,
        _ => shader.stage,
    }
}

fn starts_a_pipeline(shader: &Reflection) -> bool {
    match role(shader) {
        Stage::Mesh => shader.launch.payload_bytes == 0,
        stage => matches!(stage, Stage::Compute | Stage::Vertex | Stage::Task | Stage::Fragment),
    }
}

fn follows(producer: Stage, consumer: Stage, target: Target) -> bool {
    use Stage::*;
    match target {
        Target::Spirv => matches!(
            (producer, consumer),
            (Vertex, TessControl) | (TessControl, TessEval) | (Vertex | TessEval, Geometry) | (Task, Mesh)
        ),
        Target::Msl => matches!((producer, consumer), (Vertex | Mesh, Fragment) | (Task, Mesh)),
    }
}

fn is_whole(stages: &[Stage], target: Target) -> bool {
    match target {
        Target::Spirv => !matches!(stages, [.., Stage::TessControl | Stage::Task]),
        Target::Msl => matches!(stages, [Stage::Compute] | [_, .., Stage::Fragment]),
    }
}

/// Both APIs refuse a stage that reads a location which the one before it lacks.
fn feeds(producer: &Reflection, consumer: &Reflection) -> bool {
    let mut inputs = consumer.inputs.iter().filter(|input| input.rate == Rate::Vertex);
    inputs.all(|input| producer.outputs.iter().any(|output| output.location == input.location))
}
