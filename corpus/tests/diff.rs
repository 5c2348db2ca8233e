//! How two rows of a map are compared.

use shaderlift_corpus::report::{Change, Map, diff};

/// A map of one shader. A hash is given by its one repeated digit.
fn map(status: &str, spirv: &str, msl: &str, losses: &str) -> Map {
    let hash = |cell: &str| if cell.len() == 1 { cell.repeat(16) } else { cell.into() };
    let row = [&hash("a"), "vertex", "sm53", status, &hash(spirv), &hash(msl), losses].join("\t");
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("key\tstage\tisa\tstatus\tspirv\tmsl\tlosses\n{row}\n")).unwrap();
    Map::read(file.path()).unwrap()
}

#[test]
fn changes_are_judged_by_target_and_by_loss() {
    let ok = map("ok", "a", "b", "");
    let half = map("failed", "a", "failed", "");
    let lossy = map("lossy", "c", "b", "f64 (2)");
    for (old, new, change) in [
        (&ok, &ok, Change::Same),
        (&ok, &map("ok", "a", "", ""), Change::Same),
        (&ok, &map("ok", "a", "c", ""), Change::Changed),
        (&ok, &half, Change::NewlyFailing),
        (&half, &half, Change::Same),
        (&half, &map("failed", "failed", "b", ""), Change::NewlyFailing),
        (&half, &lossy, Change::Fixed),
        (&ok, &lossy, Change::NewlyLossy),
        (&lossy, &map("lossy", "d", "b", "f64 (3)"), Change::NewlyLossy),
        (&lossy, &map("lossy", "d", "b", "other"), Change::NewlyLossy),
        (&lossy, &map("lossy", "d", "b", "f64"), Change::Fixed),
    ] {
        assert_eq!(diff(old, new, &[])[0].change, change, "{old:?} to {new:?}");
    }
}
