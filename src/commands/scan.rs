//! `scan`: lists what a build would find, without translating it.

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use shaderlift_corpus::containers::{self, Found, ListedMember, SearchOptions, SearchResult};
use shaderlift_corpus::escape;
use shaderlift_host::library::Key;

use super::summary;
use crate::arguments::{ProfileArguments, ToolArguments};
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
    #[command(flatten)]
    tools: ToolArguments,
    /// List the members of archives instead, with their unpacked sizes and hashes
    #[arg(long)]
    members: bool,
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

    fn to_json(&self) -> serde_json::Value {
        let Self { key, stage, isa, bytes, source, damage } = self;
        json!({ "key": key.to_string(), "stage": stage, "isa": isa, "bytes": bytes, "source": source, "damage": damage })
    }
}

impl Scan {
    pub fn run(self, console: &mut Console) -> Result<Verdict> {
        let options =
            SearchOptions { list_members: self.members, ..self.profile.load()?.search_options(self.tools.load()?) };
        let result = containers::search(&self.inputs, &options, |found| Some(Listed::of(found)))?;
        let SearchResult { shaders, problems, coverage, members, .. } = result;
        if shaders.is_empty() && !self.members {
            return Err(coverage.nothing_found(&problems).into());
        }

        let mut has_failed = !problems.is_empty() || !coverage.unsearched.is_empty();
        for problem in &problems {
            console::warn(problem);
        }
        for shader in &shaders {
            if let Some(damage) = &shader.damage {
                console::warn(format_args!("{}: {}", escape(&shader.source), escape(damage)));
                has_failed = true;
            }
        }
        summary::note_unsearched(&coverage);

        let distinct = shaders.iter().map(|shader| shader.key).collect::<HashSet<_>>().len();
        if console.json {
            let listed: Vec<_> = shaders.iter().map(Listed::to_json).collect();
            let mut report =
                json!({ "found": shaders.len(), "distinct": distinct, "shaders": listed, "problems": problems });
            summary::add_coverage(&mut report, &coverage);
            if self.members {
                report["members"] = json!(members);
            }
            console.line(report)?;
        } else {
            if self.members { print_members(console, &members) } else { print_shaders(console, &shaders) }?;
            console.flush()?;
            console::note(format_args!("{distinct} distinct shaders of {} found", shaders.len()));
        }
        Ok(Verdict::failed_if(has_failed))
    }
}

fn print_shaders(console: &mut Console, shaders: &[Listed]) -> io::Result<()> {
    console.line("key\tstage\tisa\tbytes\tsource")?;
    for Listed { key, stage, isa, bytes, source, .. } in shaders {
        console.line(format_args!("{key}\t{stage}\t{isa}\t{bytes}\t{}", escape(source)))?;
    }
    Ok(())
}

fn print_members(console: &mut Console, members: &[ListedMember]) -> io::Result<()> {
    console.line("sha256\tbytes\tsource")?;
    for ListedMember { sha256, bytes, source, .. } in members {
        console.line(format_args!("{sha256}\t{bytes}\t{}", escape(source)))?;
    }
    Ok(())
}
