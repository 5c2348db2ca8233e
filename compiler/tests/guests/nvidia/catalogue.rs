//! The manual's list of a table's forms.

use shaderlift_compiler::isa::nvidia::{Form, InstructionSet};

use crate::manual::{self, Evidence};

/// Returns the bits by which public notes name a form: the top 16 on Maxwell, and the low 12 on Ampere.
fn label(set: InstructionSet, form: Form) -> String {
    let pattern = form.with_bits(0);
    if set.instruction_bytes() == 8 { format!("{:04x}", pattern >> 48) } else { format!("{:03x}", pattern & 0xfff) }
}

/// Checks a page of the manual against the table. `evidence` names each form by one of its words, in hexadecimal.
pub fn check_catalogue(set: InstructionSet, page: &str, evidence: &str) {
    let form_of = |word: &str| set.decode(u128::from_str_radix(word, 16).unwrap(), 0).expect(word).form;
    let seen: Vec<_> = manual::read_evidence(evidence).map(|(word, evidence)| (form_of(word), evidence)).collect();
    let rows = set.forms().map(|form| {
        let best = seen.iter().filter(|(other, _)| *other == form).map(|&(_, evidence)| evidence).min();
        (form.mnemonic(), label(set, form), best.unwrap_or(Evidence::Notes))
    });
    manual::check_page(page, "Instruction", rows);
}
