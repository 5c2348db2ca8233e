//! Replaces a dispatch by the copies and fills of its plan.

use std::ops::Range;

use serde_json::json;
use shaderlift_host::abi::root;
use shaderlift_host::copy::{Decline, Dispatch, Effect, Planner};
use shaderlift_host::reflection::Kernel;

use crate::memory::GuestMemory;
use crate::outcome::Outcome;
use crate::workload::Workload;

/// What a dispatch's plan says.
#[derive(Debug)]
pub(crate) struct CopyDecision {
    kernel: Kernel,
    pub effects: Result<Vec<Effect>, Decline>,
}

/// A part of an effect that lies within single runs of memory.
pub(crate) struct Transfer {
    pub run: usize,
    pub range: Range<usize>,
    pub source: Source,
}

pub(crate) enum Source {
    Memory {
        run: usize,
        start: usize,
    },
    /// It repeats from the start of the range.
    Pattern(Vec<u8>),
}

struct PlanInputs<'a> {
    workload: &'a Workload<'a>,
    groups: [u32; 3],
    memory: &'a GuestMemory,
    is_ready: &'a dyn Fn(Range<u64>) -> bool,
}

impl Dispatch for PlanInputs<'_> {
    fn groups(&self) -> [u32; 3] {
        self.groups
    }

    fn constant(&self, bank: u32, offset: u32) -> u32 {
        self.workload.case.programs[0].constant(bank, offset & !3)
    }

    fn user_word(&self, number: u32) -> u32 {
        self.workload.stages[0].root.word(root::user_word(number))
    }

    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        self.memory.read(address, bytes);
        (self.is_ready)(address..address.saturating_add(bytes.len() as u64))
    }
}

impl CopyDecision {
    pub fn of(workload: &Workload<'_>) -> Option<Self> {
        Self::over(workload, &workload.memory, &|_| true)
    }

    /// Over a `memory` of which only the ranges that are ready are up to date.
    pub fn over(workload: &Workload<'_>, memory: &GuestMemory, is_ready: &dyn Fn(Range<u64>) -> bool) -> Option<Self> {
        let groups = workload.case.dispatch.as_ref()?.groups;
        let reflection = &workload.stages.first()?.shader.reflection;
        let mut planner = Planner::default();
        let shortcut = planner.evaluate(&reflection.copy_plan, &mut PlanInputs { workload, groups, memory, is_ready });
        Some(Self { kernel: reflection.kernel, effects: shortcut.map(|shortcut| shortcut.effects.to_vec()) })
    }

    pub fn to_json(&self) -> serde_json::Value {
        let describe = |effect: &Effect| match *effect {
            Effect::Copy { from, to, bytes } => {
                json!({ "copy": { "from": format!("{from:#x}"), "to": format!("{to:#x}"), "bytes": bytes } })
            }
            Effect::Fill { to, bytes, pattern } => {
                let pattern = hex::encode(pattern.as_bytes());
                json!({ "fill": { "to": format!("{to:#x}"), "bytes": bytes, "pattern": pattern } })
            }
            _ => json!({ "unknown": format!("{effect:?}") }),
        };
        let effects = self.effects.as_ref().ok().map(|effects| effects.iter().map(describe).collect::<Vec<_>>());
        json!({ "kernel": self.kernel.name(), "effect": effects, "declined": self.effects.as_ref().err().map(Decline::to_string) })
    }
}

/// Cuts effects where runs of memory end. What is in no pool reads as 0 and is not written.
pub(crate) fn transfers(memory: &GuestMemory, effects: &[Effect]) -> Vec<Transfer> {
    let mut transfers = Vec::new();
    for effect in effects {
        let (Effect::Copy { to, bytes, .. } | Effect::Fill { to, bytes, .. }) = *effect else { continue };
        for (run, target) in memory.runs.iter().enumerate() {
            let mut at = to.max(target.address);
            let end = (to + bytes).min(target.end());
            while at < end {
                let (source, length) = match *effect {
                    Effect::Copy { from, .. } => source_at(memory, from + (at - to), end - at),
                    Effect::Fill { pattern, .. } => {
                        let mut pattern = pattern.as_bytes().to_vec();
                        let phase = (at - to) as usize % pattern.len();
                        pattern.rotate_left(phase);
                        (Source::Pattern(pattern), end - at)
                    }
                    _ => break,
                };
                let start = (at - target.address) as usize;
                transfers.push(Transfer { run, range: start..start + length as usize, source });
                at += length;
            }
        }
    }
    transfers
}

fn source_at(memory: &GuestMemory, address: u64, most: u64) -> (Source, u64) {
    if let Some((run, range)) = memory.locate(address, most) {
        return (Source::Memory { run, start: range.start }, range.len() as u64);
    }
    let gap = memory.runs.iter().find_map(|run| run.address.checked_sub(address));
    (Source::Pattern(vec![0]), gap.map_or(most, |gap| gap.min(most)))
}

/// Carries transfers out on the CPU, for the back ends whose memory is the CPU's.
pub(crate) fn carry_out(memory: &GuestMemory, transfers: &[Transfer]) -> Outcome {
    let mut outcome = Outcome { memory: memory.clone(), ..Outcome::default() };
    for Transfer { run, range, source } in transfers {
        let target = &mut outcome.memory.runs[*run].bytes[range.clone()];
        match source {
            Source::Memory { run, start } => target.copy_from_slice(&memory.runs[*run].bytes[*start..][..range.len()]),
            Source::Pattern(pattern) => {
                for (byte, new) in target.iter_mut().zip(pattern.iter().cycle()) {
                    *byte = *new;
                }
            }
        }
    }
    outcome
}
