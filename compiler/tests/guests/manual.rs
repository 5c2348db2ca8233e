//! The manual's lists of instructions, by how far something outside the project bears each one out.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

const REFRESH: &str = "SHADERLIFT_REFRESH_GOLDEN";
const MARK: &str = "<!-- The rest is generated from the decoder by scripts/golden. -->\n";

/// Strongest first, as the columns are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    Executed,
    Compiled,
    Notes,
}

/// Reads lines that name a form, and then say `executed` or `compiled`.
pub fn read_evidence(text: &str) -> impl Iterator<Item = (&str, Evidence)> {
    text.lines().map(|line| match line.split_once(' ') {
        Some((form, "executed")) => (form, Evidence::Executed),
        Some((form, "compiled")) => (form, Evidence::Compiled),
        _ => panic!("`{line}` names no evidence"),
    })
}

/// Holds the end of a page under `docs/` to a table of forms, each given with the name of its row.
pub fn check_page(page: &str, heading: &str, forms: impl Iterator<Item = (String, String, Evidence)>) {
    let mut rows = BTreeMap::<String, [BTreeSet<String>; 3]>::new();
    for (name, form, evidence) in forms {
        rows.entry(name).or_default()[evidence as usize].insert(form);
    }
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs").join(page);
    let kept = std::fs::read_to_string(&path).unwrap();
    let mut made = [kept.split_once(MARK).unwrap().0, MARK].concat();
    writeln!(made, "\n| {heading} | Executed | Compiled | Notes alone |\n| --- | --- | --- | --- |").unwrap();
    for (name, columns) in rows {
        writeln!(made, "| {name} | {} |", columns.map(|forms| Vec::from_iter(forms).join(" ")).join(" | ")).unwrap();
    }
    if std::env::var_os(REFRESH).is_some() {
        std::fs::write(path, made).unwrap();
    } else {
        assert!(made == kept, "docs/{page} is out of date: run scripts/golden");
    }
}
