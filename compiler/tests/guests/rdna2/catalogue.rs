//! The table's opcodes, for the manual. `evidence.txt` names those that a case, or else a compiler's output, holds.

use std::collections::{BTreeMap, BTreeSet};

use crate::manual::{self, Evidence};
use shaderlift_compiler::isa::rdna2::Encoding::*;

#[test]
fn the_manual_lists_every_opcode() {
    let seen: BTreeMap<_, _> = manual::read_evidence(include_str!("evidence.txt")).collect();
    let scalar = [Sop1, Sop2, Sopk, Sopc, Sopp, Smem];
    // VOP3 comes after the shorter encodings, whose opcodes it repeats.
    let vector = [Vop1, Vop2, Vopc, Vop3, Vop3p, Vintrp, Ds, Mubuf, Mtbuf, Flat, Mimg, Exp];
    let mut listed = BTreeSet::new();
    let forms = (scalar.into_iter().chain(vector))
        .flat_map(|encoding| (0..1024).filter_map(move |number| Some((encoding, encoding.opcode(number)?.name))))
        .filter(|&(_, name)| listed.insert(name))
        .map(|(encoding, name)| {
            let evidence = seen.get(name).copied().unwrap_or(Evidence::Notes);
            (format!("{encoding:?}").to_uppercase(), name.to_owned(), evidence)
        });
    manual::check_page("rdna2-instructions.md", "Encoding", forms);
    assert!(seen.keys().all(|name| listed.contains(name)), "the evidence names an opcode that the table lacks");
}
