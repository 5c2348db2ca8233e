//! Lowers pipelines to a GPU's code in groups, since each run of `metal-tt` has a cost of its own.
//!
//! The tool refuses a group as a whole, so a group that fails is bisected until the pipelines at fault stand alone.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::script::{self, Kind};
use super::tool_cache::ToolCache;
use crate::Result;
use crate::archive::pipelines::{Pipeline, PipelineList};
use crate::archive::{Progress, Refusal};

const MAX_COMPUTE_GROUP: usize = 16;
const MAX_RENDER_GROUP: usize = 1000;
/// A group with this many failures is given up, since something is wrong with all of it.
const MAX_FAILURES: usize = 8;

pub(super) type Group<'a> = Vec<&'a Pipeline>;

#[derive(Default)]
pub(super) struct Lowered {
    pub ids: Vec<u64>,
    /// The names of the pieces of the archive, in the tool cache.
    pub pieces: Vec<String>,
    pub failures: Vec<Refusal>,
}

/// Groups of one kind each. They are split by the bits of the ids, so a changed shader leaves the others as they were.
pub(super) fn group<'a>(list: &PipelineList, pipelines: Group<'a>) -> Vec<Group<'a>> {
    let (compute, render): (Group, Group) = pipelines.into_iter().partition(|it| Kind::of(list, it) == Kind::Compute);
    let mut groups = Vec::new();
    let mut pending = vec![(compute, MAX_COMPUTE_GROUP, 0), (render, MAX_RENDER_GROUP, 0)];
    while let Some((group, limit, bit)) = pending.pop() {
        if group.len() > limit {
            let (low, high) = group.into_iter().partition(|pipeline| pipeline.id >> bit & 1 == 0);
            pending.extend([(low, limit, bit + 1), (high, limit, bit + 1)]);
        } else if !group.is_empty() {
            groups.push(group);
        }
    }
    groups
}

/// `metallibs` has each member's file.
pub(super) fn lower_all(
    cache: &ToolCache,
    list: &PipelineList,
    metallibs: &[String],
    pipelines: Group,
    gpu: &str,
    progress: Progress,
) -> Result<Lowered> {
    let done = AtomicUsize::new(0);
    let count = pipelines.len();
    let work = format!("pipelines for {gpu}");
    let groups = group(list, pipelines).into_par_iter().with_max_len(1).map(|group| {
        let lowered = lower_group(cache, list, metallibs, &group, gpu);
        progress(&work, done.fetch_add(group.len(), Relaxed) + group.len(), count);
        lowered
    });
    let mut all = Lowered::default();
    for lowered in groups.collect::<Result<Vec<_>>>()? {
        all.ids.extend(lowered.ids);
        all.pieces.extend(lowered.pieces);
        all.failures.extend(lowered.failures);
    }
    Ok(all)
}

fn lower_group(
    cache: &ToolCache,
    list: &PipelineList,
    metallibs: &[String],
    group: &[&Pipeline],
    gpu: &str,
) -> Result<Lowered> {
    let refusal =
        |pipeline: &Pipeline, why: &str| Refusal { shaders: list.describe(pipeline), message: format!("{gpu}: {why}") };
    let mut lowered = Lowered::default();
    let mut pending = vec![group];
    while lowered.failures.len() < MAX_FAILURES
        && let Some(part) = pending.pop()
    {
        match (cache.piece(&script::write(list, metallibs, part), part.len(), gpu)?, part) {
            (Ok(piece), _) => {
                lowered.pieces.push(piece);
                lowered.ids.extend(part.iter().map(|pipeline| pipeline.id));
            }
            (Err(complaint), [only]) => lowered.failures.push(refusal(only, &complaint)),
            (Err(_), _) => {
                let (first, second) = part.split_at(part.len() / 2);
                pending.extend([second, first]);
            }
        }
    }
    let given_up = format!("not tried, since {MAX_FAILURES} others of its group failed");
    lowered.failures.extend(pending.into_iter().flatten().map(|pipeline| refusal(pipeline, &given_up)));
    Ok(lowered)
}
