use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};
use shaderlift_compiler::Target;
use shaderlift_corpus::profile::Prefix;
use shaderlift_corpus::report::{self, Change, Difference, Map, SavedMap};
use shaderlift_corpus::{escape, open_library, problems_of_build};
use shaderlift_host::Reflection;
use shaderlift_host::library::Key;
use similar::TextDiff;

use crate::arguments::{self, only_key};
use crate::console::{Console, Verdict};

/// Compare two builds shader by shader; fails if one is newly failing or newly lossy
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  shaderlift diff old out\n  shaderlift diff old out 3fa9")]
pub struct Diff {
    /// A build's folder, or its shader_map.tsv
    old: PathBuf,
    /// The later build's folder or map
    new: PathBuf,
    /// Show the text that differs for the shader with this key, or its first digits
    #[arg(value_parser = arguments::prefix)]
    key: Option<Prefix>,
}

impl Diff {
    pub fn run(self, console: &mut Console) -> Result<Verdict> {
        let new = Map::read(&self.new)?;
        let old = SavedMap::read(&self.old)?.restore_keys(&new, None)?;
        let problems = problems_of_build(&self.new);
        let mut differences = report::diff(&old, &new, &problems);
        differences.retain(|it| self.key.is_none_or(|prefix| prefix.keys().contains(&it.key)));
        if self.key.is_none() {
            print_all(console, &differences)?;
        } else {
            let key = only_key(differences.iter().map(|it| it.key))?;
            // Outputs can be compared only if both sides have a library.
            let are_builds = self.old.is_dir() && self.new.is_dir();
            let old = shader_text(&old, are_builds.then_some(&self.old), key)?;
            let new = shader_text(&new, are_builds.then_some(&self.new), key)?;
            let text = TextDiff::from_lines(&old, &new).unified_diff().header("old", "new").to_string();
            if console.json {
                console
                    .line(json!({ "key": key.to_string(), "change": differences[0].change.name(), "diff": text }))?;
            } else {
                console.line(describe(&differences[0]))?;
                console.bytes(text.as_bytes())?;
            }
        }
        Ok(Verdict::failed_if(differences.iter().any(|it| it.change.is_regression())))
    }
}

pub(super) fn describe(Difference { key, change, row, reason, .. }: &Difference) -> String {
    format!("{}\t{key}\t{}\t{}", change.name(), escape(&row.source), escape(reason)).trim_end().into()
}

fn print_all(console: &mut Console, differences: &[Difference]) -> Result<()> {
    let count = |change: Change| differences.iter().filter(|it| it.change == change).count();
    let mut listed: Vec<_> = differences.iter().filter(|it| it.change != Change::Same).collect();
    listed.sort_by_key(|it| it.change);
    if console.json {
        let mut object: Value = Change::ALL.iter().map(|&it| (it.name().replace(' ', "_"), count(it))).collect();
        let shader = |it: &&Difference| json!({ "key": it.key.to_string(), "change": it.change.name(), "source": it.row.source });
        object["shaders"] = listed.iter().map(shader).collect();
        return Ok(console.line(object)?);
    }
    for difference in listed {
        console.line(describe(difference))?;
    }
    let totals: Vec<_> = Change::ALL.iter().map(|&it| format!("{} {}", count(it), it.name())).collect();
    Ok(console.line(totals.join(", "))?)
}

/// All that a build says about one shader, as lines.
fn shader_text(map: &Map, folder: Option<&Path>, key: Key) -> Result<String> {
    let Some(row) = map.get(key) else { return Ok(String::new()) };
    let mut text = format!("status: {}\n", row.status.name());
    for (name, cell) in
        [("failure", &*row.failure), ("losses", row.losses.as_str()), ("assumptions", row.assumptions.as_str())]
    {
        writeln!(text, "{name}: {}", escape(cell))?;
    }
    let Some(library) = folder.map(open_library).transpose()? else { return Ok(text) };
    for entry in library.entries_of(key) {
        let mut backends = Target::ALL.into_iter().map(Target::backend);
        let Some(backend) = backends.find(|backend| backend.parts().includes(entry.part)) else { continue };
        let bytes = library.read(&entry)?;
        let content = if entry.part == backend.parts().code {
            backend.text(&bytes)?
        } else if entry.part == backend.parts().reflection {
            serde_json::to_string_pretty(&Reflection::decode(&bytes)?)?
        } else {
            escape(&String::from_utf8_lossy(&bytes)).into_owned()
        };
        writeln!(text, "== {:?}, variant {}\n{content}", entry.part, entry.variant)?;
    }
    Ok(text)
}
