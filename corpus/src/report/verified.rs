//! The results of `verify`, as `report.html` carries them.
//!
//! A build writes the page with an empty block for them. Each run of `verify` puts its own rows there, in place of the
//! earlier ones for the same shaders on the same device.

use std::collections::BTreeSet;

use shaderlift_host::library::Key;

use crate::text::escape;

const BLOCK_START: &str = r#"<script id="verify-data" type="text/plain">"#;

/// What `verify` has found of one shader.
pub struct Verified {
    /// The shader's key.
    pub key: Key,
    /// `agrees`, `differs` or `skipped`.
    pub result: &'static str,
    /// Why it was skipped, or what differs.
    pub reason: String,
    /// What else is known of a difference.
    pub details: String,
    /// How many of its guest instructions ran.
    pub executed: usize,
    /// How many it has.
    pub instructions: usize,
}

/// Returns the page with these results added, or `None` if it has no place for them.
pub(crate) fn add_to_page(page: &str, device: &str, results: &[Verified]) -> Option<String> {
    let (before, rest) = page.split_once(BLOCK_START)?;
    // Only `<` can end a data block, and the page undoes these escapes.
    let (block, after) = rest.split_at(rest.find('<')?);
    let cell = |text: &str| escape(text).replace('<', r"\x3c");
    let device = cell(device);
    let keys: BTreeSet<Key> = results.iter().map(|it| it.key).collect();
    let is_replaced = |line: &&str| {
        let mut cells = line.split('\t');
        cells.next().and_then(|key| key.parse().ok()).is_some_and(|key| keys.contains(&key))
            && cells.next() == Some(&device)
    };
    let mut lines: Vec<String> = block.lines().filter(|line| !is_replaced(line)).map(str::to_owned).collect();
    for Verified { key, result, reason, details, executed, instructions } in results {
        lines.push(format!(
            "{key}\t{device}\t{result}\t{executed}\t{instructions}\t{}\t{}",
            cell(reason),
            cell(details)
        ));
    }
    lines.sort_unstable();
    Some([before, BLOCK_START, &lines.join("\n"), after].concat())
}
