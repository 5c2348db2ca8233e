//! The pipelines that can be made of a library without its game.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use rayon::prelude::*;
use shaderlift_compiler::Target;
use shaderlift_host::library::archive::pipeline_id;
use shaderlift_host::library::{Entry, Key, Library, format};
use shaderlift_host::reflection::{Rate, StagedFunction};
use shaderlift_host::staged::Kernel;
use shaderlift_host::{Reflection, Stage};

use crate::link::consumers_of;
use crate::{Error, Result};

/// How a platform groups stages into the units that it compiles.
pub(super) struct Grouping {
    /// The target whose code the platform takes.
    pub target: Target,
    /// Whether a stage of the second kind is compiled together with one of the first, just before it.
    pub joins: fn(Stage, Stage) -> bool,
    /// Whether these stages can be compiled with no further one.
    pub is_complete: fn(&[Stage]) -> bool,
}

/// One variant of one shader.
pub(super) struct Member {
    /// The entry of its code.
    pub entry: Entry,
    /// The checksum of its code.
    pub checksum: u64,
    pub reflection: Reflection,
    /// The code of a built-in kernel, which the build's library does not hold.
    built_in: Option<Vec<u8>>,
}

/// Stages that are compiled together.
#[derive(Clone, Debug)]
pub(super) struct Pipeline {
    pub id: u64,
    /// Indices of members, in the order in which they run.
    pub stages: Vec<usize>,
}

pub(super) struct PipelineList {
    /// Ordered by key and variant.
    pub members: Vec<Member>,
    /// Ordered by id. Shaders whose code is equal share one.
    pub pipelines: Vec<Pipeline>,
    /// How many things were not listed, by reason.
    pub left_out: BTreeMap<String, usize>,
}

impl PipelineList {
    /// Follows the library's pairs from each shader that can start a pipeline.
    pub fn new(library: &Library, grouping: &Grouping) -> Result<Self> {
        let members = members(library, grouping.target)?;
        let parts = grouping.target.backend().parts();
        if library.entries().next().is_some() && !library.entries().any(|entry| parts.includes(entry.part)) {
            let name = grouping.target.name();
            return Err(Error::Refused(format!("the library has no {name}; build it with --target {name}")));
        }

        let mut list = Self { members, pipelines: Vec::new(), left_out: BTreeMap::new() };
        let pairs: Vec<(Key, Key)> = library.pairs().collect();
        let starts = (0..list.members.len()).filter(|&member| starts_a_pipeline(&list.members[member].reflection));
        let mut pending: Vec<Vec<usize>> = starts.map(|member| vec![member]).collect();
        let mut is_used = vec![false; list.members.len()];
        let mut misfits = 0;
        while let Some(stages) = pending.pop() {
            let last = &list.members[stages[stages.len() - 1]];
            for next in consumers_of(&pairs, last.entry.key).flat_map(|consumer| list.variants_of(consumer)) {
                let consumer = &list.members[next].reflection;
                if !(grouping.joins)(last.reflection.host_stage(), consumer.host_stage()) {
                    continue;
                }
                if feeds(&last.reflection, consumer) {
                    pending.push([&stages[..], &[next]].concat());
                } else {
                    misfits += 1;
                }
            }
            let roles: Vec<Stage> = stages.iter().map(|&member| list.members[member].reflection.host_stage()).collect();
            if (grouping.is_complete)(&roles) {
                for &member in &stages {
                    is_used[member] = true;
                }
                let id = pipeline_id(stages.iter().map(|&member| list.members[member].checksum));
                list.pipelines.push(Pipeline { id, stages });
            }
        }
        list.leave_out("pairs whose second stage reads an input that the first lacks", misfits);
        // A shader counts once, and only if none of its variants is in a pipeline.
        let is_left_out = |member: &&Member| {
            member.entry.variant == 0 && !is_used[list.variants_of(member.entry.key)].contains(&true)
        };
        list.leave_out("shaders in no known pipeline", list.members.iter().filter(is_left_out).count());
        list.pipelines.sort_by(|a, b| (a.id, &a.stages).cmp(&(b.id, &b.stages)));
        list.pipelines.dedup_by_key(|pipeline| pipeline.id);
        Ok(list)
    }

    pub fn leave_out(&mut self, reason: &str, count: usize) {
        if count > 0 {
            *self.left_out.entry(reason.into()).or_default() += count;
        }
    }

    /// A pipeline's shaders, in the order in which they run.
    pub fn members_of(&self, pipeline: &Pipeline) -> impl Iterator<Item = &Member> {
        pipeline.stages.iter().map(|&member| &self.members[member])
    }

    /// The keys of a pipeline's shaders, in words.
    pub fn describe(&self, pipeline: &Pipeline) -> String {
        self.members_of(pipeline).map(Member::to_string).collect::<Vec<_>>().join(" and ")
    }

    fn variants_of(&self, key: Key) -> Range<usize> {
        self.members.partition_point(|it| it.entry.key < key)..self.members.partition_point(|it| it.entry.key <= key)
    }
}

impl Member {
    pub fn code(&self, library: &Library) -> Result<Vec<u8>> {
        self.built_in.clone().map_or_else(|| library.read(&self.entry).map_err(unreadable), Ok)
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

/// The library's shaders, and the built-in kernels if any of those is part of a staged draw.
fn members(library: &Library, target: Target) -> Result<Vec<Member>> {
    let mut members = members_in(library, target)?;
    if members.iter().any(|member| member.reflection.staging.function != StagedFunction::Own) {
        let kernels = Library::from_bytes(Kernel::LIBRARY.to_vec()).map_err(unreadable)?;
        for kernel in members_in(&kernels, target)? {
            members.push(Member { built_in: Some(kernel.code(&kernels)?), ..kernel });
        }
        members.sort_by_key(|member| (member.entry.key, member.entry.variant));
    }
    Ok(members)
}

fn members_in(library: &Library, target: Target) -> Result<Vec<Member>> {
    let parts = target.backend().parts();
    let entries: Vec<Entry> = library.entries().filter(|entry| entry.part == parts.code).collect();
    let member = |entry: Entry| {
        let stored = library.get(entry.key, entry.variant, parts.reflection).map_err(unreadable)?.unwrap_or_default();
        let reflection = Reflection::decode(&stored).map_err(unreadable)?;
        let checksum = format::checksum(&library.read(&entry).map_err(unreadable)?);
        Ok(Member { entry, checksum, reflection, built_in: None })
    };
    entries.into_par_iter().map(member).collect()
}

fn unreadable(error: impl fmt::Display) -> Error {
    Error::Refused(error.to_string())
}

fn starts_a_pipeline(shader: &Reflection) -> bool {
    match shader.host_stage() {
        Stage::Mesh => shader.launch.payload_bytes == 0,
        stage => matches!(stage, Stage::Compute | Stage::Vertex | Stage::Task | Stage::Fragment),
    }
}

/// Both APIs refuse a stage that reads a location which the one before it lacks.
fn feeds(producer: &Reflection, consumer: &Reflection) -> bool {
    let mut inputs = consumer.inputs.iter().filter(|input| input.rate == Rate::Vertex);
    inputs.all(|input| producer.outputs.iter().any(|output| output.location == input.location))
}
