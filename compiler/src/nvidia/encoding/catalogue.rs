//! The manual's list of a table's forms, by how far something outside the project bears each one out.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use super::{Row, Table};

const REFRESH: &str = "SHADERLIFT_REFRESH_GOLDEN";
const MARK: &str = "<!-- The rest is generated from the decoder by scripts/golden. -->\n";
/// Strongest first. A form with neither comes after them.
const EVIDENCE: [&str; 2] = ["executed", "compiled"];

impl Table {
    /// The bits by which public notes name a form.
    fn label(row: &Row) -> String {
        if row.bytes == 8 { format!("{:04x}", row.pattern >> 48) } else { format!("{:03x}", row.pattern & 0xfff) }
    }

    /// `evidence` has lines of a word in hex and one of [`EVIDENCE`].
    fn catalogue(&'static self, evidence: &str) -> String {
        let seen: Vec<(&Row, usize)> = (evidence.lines().filter_map(|line| line.split_once(' ')))
            .map(|(word, kind)| {
                let instruction = self.decode(u128::from_str_radix(word, 16).unwrap(), 0);
                (instruction.expect(word).row, EVIDENCE.iter().position(|&other| other == kind).unwrap())
            })
            .collect();
        let mut instructions = BTreeMap::<String, [BTreeSet<String>; 3]>::new();
        for row in &self.rows {
            let best = seen.iter().filter(|(other, _)| std::ptr::eq(*other, row)).map(|&(_, kind)| kind).min();
            instructions.entry(row.mnemonic()).or_default()[best.unwrap_or(EVIDENCE.len())].insert(Self::label(row));
        }
        let mut text = "\n| Instruction | Executed | Compiled | Notes alone |\n| --- | --- | --- | --- |\n".to_owned();
        for (name, columns) in instructions {
            let cells = columns.map(|labels| Vec::from_iter(labels).join(" "));
            writeln!(text, "| {name} | {} |", cells.join(" | ")).unwrap();
        }
        text
    }

    /// Holds the end of a page under `docs/` to the table.
    pub fn check_catalogue(&'static self, page: &str, evidence: &str) {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs").join(page);
        let kept = std::fs::read_to_string(&path).unwrap();
        let made = [kept.split_once(MARK).unwrap().0, MARK, &self.catalogue(evidence)].concat();
        if std::env::var_os(REFRESH).is_some() {
            std::fs::write(path, made).unwrap();
        } else {
            assert!(made == kept, "docs/{page} is out of date: run scripts/golden");
        }
    }
}
