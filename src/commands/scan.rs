use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use shaderlift_corpus::containers::{self, Found};
use shaderlift_corpus::{Error, escape};
use shaderlift_host::library::Key;

use crate::arguments::ProfileArguments;
use crate::console::{self, Console, Verdict};

/// List the shaders that `build` would find, and where
#[derive(clap::Args)]
#[command(after_help = "Example:\n  shaderlift scan romfs")]
pub struct Scan {
    /// Files and folders to search
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    profile: ProfileArguments,
}

/// A shader without its code, so that a whole game's fit in memory.
struct Listed {
    key: Key,
    stage: &'static str,
    isa: &'static str,
    bytes: usize,
    source: String,
    damage: Option<String>,
}

impl Listed {
    fn of(found: Found) -> Self {
        let (isa, stage) = found.kind();
        Self {
            key: found.key,
            stage: stage.map_or("unknown", |stage| stage.name()),
            isa: isa.map_or("unknown", |isa| isa.name()),
            bytes: found.bytes(),
            damage: found.readable().err().map(|failure| failure.to_string()),
            source: found.source,
        }
    }
}

impl Scan {
    pub fn run(self, console: &mut Console) -> Result<Verdict> {
        let profile = self.profile.load()?;
        let (shaders, problems) =
            containers::search(&self.inputs, profile.key_skip(), |found| Some(Listed::of(found)))?;
        if shaders.is_empty() {
            return Err(Error::NothingFound { problems }.into());
        }
        for problem in &problems {
            console::warn(problem);
        }
        let damaged: Vec<_> = shaders.iter().filter_map(|it| Some((&it.source, it.damage.as_ref()?))).collect();
        for (source, damage) in &damaged {
            console::warn(format_args!("{}: {}", escape(source), escape(damage)));
        }

        let found = shaders.len();
        let distinct = shaders.iter().map(|it| it.key).collect::<HashSet<_>>().len();
        if console.json {
            let describe = |Listed { key, stage, isa, bytes, source, damage }: &Listed| json!({ "key": key.to_string(), "stage": stage, "isa": isa, "bytes": bytes, "source": source, "damage": damage });
            let shaders: Vec<_> = shaders.iter().map(describe).collect();
            console.line(json!({ "found": found, "distinct": distinct, "shaders": shaders, "problems": problems }))?;
        } else {
            console.line("key\tstage\tisa\tbytes\tsource")?;
            for Listed { key, stage, isa, bytes, source, .. } in &shaders {
                console.line(format_args!("{key}\t{stage}\t{isa}\t{bytes}\t{}", escape(source)))?;
            }
            console.flush()?;
            console::note(format_args!("{distinct} distinct shaders of {found} found"));
        }
        Ok(Verdict::failed_if(!problems.is_empty() || !damaged.is_empty()))
    }
}
