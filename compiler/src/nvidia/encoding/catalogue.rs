//! A table's forms, for the manual.

use super::{Row, Table};
use crate::manual::{self, Evidence};

/// The bits by which public notes name a form.
fn label(row: &Row) -> String {
    if row.bytes == 8 { format!("{:04x}", row.pattern >> 48) } else { format!("{:03x}", row.pattern & 0xfff) }
}

impl Table {
    /// `evidence` names each form by one of its words, in hex.
    pub fn check_catalogue(&'static self, page: &str, evidence: &str) {
        let row_of = |word: &str| self.decode(u128::from_str_radix(word, 16).unwrap(), 0).expect(word).row;
        let seen: Vec<_> = manual::read_evidence(evidence).map(|(word, evidence)| (row_of(word), evidence)).collect();
        let forms = self.rows.iter().map(|row| {
            let best = seen.iter().filter(|(other, _)| std::ptr::eq(*other, row)).map(|&(_, evidence)| evidence).min();
            (row.mnemonic(), label(row), best.unwrap_or(Evidence::Notes))
        });
        manual::check_page(page, "Instruction", forms);
    }
}
