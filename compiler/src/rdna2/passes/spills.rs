//! Turns the words that the guest's compiler spilled to private memory into SSA values.
//!
//! `promote_locals` gives up on a function that also has a private array, since a computed address could reach any
//! word. But a compiler keeps its spill slots out of the reach of the program's own addresses, and the survey of the
//! code tells them apart. Those words are promoted here, and the arrays stay in memory.

use shaderlift_ir::{Property, Space};
use shaderlift_passes::optimize::{promote_words, word_range};

use crate::pipeline::Compilation;

pub(crate) fn promote_spills(it: &mut Compilation) {
    let entry = &it.module.entry;
    if !entry.has(Property::LocalAccess) {
        return;
    }
    let mut spilled_words = Vec::new();
    for &access in entry.body().iter().filter(|&&value| entry[value].space() == Some(Space::Local)) {
        let Some(&is_spill) = it.guests.rdna2.survey.fixed_accesses.get(&entry[access].offset) else { continue };
        // The instruction names a fixed place, but which one is not known, so it could be any spill.
        if entry.constant(entry[access].arg(0)).is_none() {
            return;
        }
        if is_spill {
            spilled_words.extend(word_range(entry, access).into_iter().flatten());
        }
    }
    spilled_words.sort_unstable();
    spilled_words.dedup();
    if !spilled_words.is_empty() {
        promote_words(&mut it.module.entry, it.b, spilled_words.len(), |word| spilled_words.binary_search(&word).ok());
    }
}
