//! Lowers pipelines in groups, since each run of `metal-tt` has a cost of its own, and finds those that it refuses.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::script::{self, Kind};
use super::workshop::Workshop;
use crate::Result;
use crate::archive::{Fault, Pipeline, Plan, Progress};

/// A group with more than these is given up: something is wrong with all of it.
const MAX_CULPRITS: usize = 8;

pub(super) type Group<'a> = Vec<&'a Pipeline>;

#[derive(Default)]
pub(super) struct Lowered {
    pub ids: Vec<u64>,
    /// Files in the workshop.
    pub pieces: Vec<String>,
    pub failures: Vec<Fault>,
}

/// Groups of one kind each. They are split by the bits of the ids, so a changed shader leaves the others as they were.
pub(super) fn group<'a>(plan: &Plan, pipelines: Group<'a>) -> Vec<Group<'a>> {
    let (compute, render): (Group, Group) = pipelines.into_iter().partition(|it| Kind::of(plan, it) == Kind::Compute);
    let mut groups = Vec::new();
    let mut pending = vec![(compute, 16, 0), (render, 1000, 0)];
    while let Some((group, most, bit)) = pending.pop() {
        if group.len() > most {
            let (low, high) = group.into_iter().partition(|pipeline| pipeline.id >> bit & 1 == 0);
            pending.extend([(low, most, bit + 1), (high, most, bit + 1)]);
        } else if !group.is_empty() {
            groups.push(group);
        }
    }
    groups
}

/// `metallibs` has each member's file.
pub(super) fn lower_all(
    workshop: &Workshop,
    plan: &Plan,
    metallibs: &[String],
    pipelines: Group,
    gpu: &str,
    progress: Progress,
) -> Result<Lowered> {
    let done = AtomicUsize::new(0);
    let count = pipelines.len();
    let work = format!("pipelines for {gpu}");
    let lower = |group: Group| {
        let mut lowered = Lowered::default();
        let mut pending = vec![&group[..]];
        let fault = |pipeline: &Pipeline, why: &str| Fault {
            shaders: plan.describe(pipeline),
            message: format!("{gpu}: {why}"),
        };
        while let Some(part) = pending.pop_if(|_| lowered.failures.len() < MAX_CULPRITS) {
            match (workshop.piece(&script::write(plan, metallibs, part), part.len(), gpu)?, part) {
                (Ok(piece), _) => {
                    lowered.pieces.push(piece);
                    lowered.ids.extend(part.iter().map(|pipeline| pipeline.id));
                }
                (Err(complaint), [culprit]) => lowered.failures.push(fault(culprit, &complaint)),
                (Err(_), _) => pending.extend([&part[part.len() / 2..], &part[..part.len() / 2]]),
            }
        }
        let given_up = format!("not tried, since {MAX_CULPRITS} others of its group failed");
        lowered.failures.extend(pending.into_iter().flatten().map(|pipeline| fault(pipeline, &given_up)));
        progress(&work, done.fetch_add(group.len(), Relaxed) + group.len(), count);
        Ok(lowered)
    };
    let mut all = Lowered::default();
    for lowered in group(plan, pipelines).into_par_iter().with_max_len(1).map(lower).collect::<Result<Vec<_>>>()? {
        all.ids.extend(lowered.ids);
        all.pieces.extend(lowered.pieces);
        all.failures.extend(lowered.failures);
    }
    Ok(all)
}
