//! Turns the words that the guest's compiler spilled to private memory into SSA values.
//!
//! `promote_locals` gives up on a function that also has a private array, since a computed address could reach any
//! word. But the wave passes must see through the spills of lane masks, which the survey of the code tells apart. Those
//! words are promoted here, and the arrays stay in memory.
//!
//! That is exact if the known bits of the computed addresses show that none reaches a spill. If they do not, a kernel
//! keeps its spills in memory and is launched as whole waves. Where that cannot be done, the spills are promoted all the
//! same, and the shader records a loss.

use shaderlift_ir::{Property, Space, Stage, Value};
use shaderlift_passes::memory::Reach;
use shaderlift_passes::optimize::{promote_words, word_range};

use crate::pipeline::Compilation;

pub(crate) fn promote_spills(it: &mut Compilation) {
    let entry = &it.module.entry;
    if !entry.has(Property::LocalAccess) {
        return;
    }
    let accesses = || entry.body().iter().copied().filter(|&value| entry[value].space() == Some(Space::Local));
    let mut spilled_words = Vec::new();
    for access in accesses() {
        let Some(&is_spill) = it.guests.rdna2.survey.fixed_accesses.get(&entry[access].offset) else { continue };
        // The instruction names a fixed place, but which one is not known, so it could be any spill.
        if entry.constant(entry[access].arg(0)).is_none() {
            return;
        }
        if is_spill {
            spilled_words.extend(word_range(entry, access).into_iter().flatten());
        }
    }
    if spilled_words.is_empty() {
        return;
    }
    spilled_words.sort_unstable();
    spilled_words.dedup();

    let reach = Reach::of(it.module);
    let may_reach_spill = |&access: &Value| {
        let bytes = reach.bytes(access);
        let first_not_below = spilled_words.partition_point(|&word| 4 * word as u64 + 4 <= bytes.start);
        spilled_words.get(first_not_below).is_some_and(|&word| (4 * word as u64) < bytes.end)
    };
    if let Some(access) = accesses().filter(|&access| word_range(entry, access).is_none()).find(may_reach_spill) {
        if can_launch_waves(it) {
            return;
        }
        let offset = entry[access].offset;
        it.module.lose(offset, "a computed address in private memory does not reach the words that hold spilled lanes");
    }
    promote_words(&mut it.module.entry, it.b, spilled_words.len(), |word| spilled_words.binary_search(&word).ok());
}

/// Whether the host runs this program's waves whatever their size, with at most two lanes in each invocation.
fn can_launch_waves(it: &Compilation) -> bool {
    let (stage, lanes) = (it.module.stage, it.module.lanes);
    matches!(stage, Stage::Compute { .. })
        && it.host.ask(|host| 2 * host.subgroups.sizes(stage, lanes).start() >= lanes)
}
