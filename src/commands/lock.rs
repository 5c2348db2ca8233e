use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;
use shaderlift_corpus::archive::metal::{Os, Tools};
use shaderlift_corpus::chain::Chain;
use shaderlift_corpus::lock::{self, Mismatch, ToolVersions};

use crate::console::{self, Console, Verdict};

/// Check or update the chain lock, which pins the tools that decide a library's bytes
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  shaderlift lock update\n  shaderlift lock check --lock game.lock")]
pub struct Lock {
    #[command(subcommand)]
    action: Action,
    /// The lock file
    #[arg(long, global = true, value_name = "FILE", default_value = "shaderlift.lock")]
    lock: PathBuf,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Fail if this shaderlift is not the one in the lock
    Check,
    /// Write this shaderlift's chain into the lock
    Update {
        /// Also write a C header that defines SHADERLIFT_CHAIN_ID
        #[arg(long, value_name = "FILE")]
        header: Option<PathBuf>,
    },
}

impl Lock {
    pub fn run(self, console: &mut Console) -> Result<Verdict> {
        let installed = Os::ALL.into_iter().filter_map(|os| Tools::find(os).ok());
        let tools: ToolVersions = installed.flat_map(|tools| tools.versions()).collect();
        let verdict = match self.action {
            Action::Check => {
                let mut of_tools = lock::check_tools(&tools, &self.lock)?;
                of_tools.retain(|mismatch| mismatch.locked.is_some());
                check_with(console, &self.lock, of_tools)?
            }
            Action::Update { header } => {
                lock::update(&Chain::current(), &tools, &self.lock, header.as_deref())?;
                Verdict::Success
            }
        };
        let id = Chain::current().id();
        match verdict {
            Verdict::Success if console.json => console.line(json!({ "chain": id.to_string(), "mismatches": [] }))?,
            Verdict::Success => console.line(format_args!("locked to chain {id}"))?,
            Verdict::Failure => {}
        }
        Ok(verdict)
    }
}

/// Prints nothing if the lock holds.
pub(super) fn check(console: &mut Console, path: &Path) -> Result<Verdict> {
    check_with(console, path, Vec::new())
}

/// As [`check`], with the mismatches that were already found among the tools.
pub(super) fn check_with(console: &mut Console, path: &Path, of_tools: Vec<Mismatch>) -> Result<Verdict> {
    let chain = Chain::current();
    let mismatches = [lock::check(&chain, path)?, of_tools].concat();
    if mismatches.is_empty() {
        return Ok(Verdict::Success);
    }
    console::note(format_args!("error: {path:?} locks another chain"));
    for mismatch in &mismatches {
        console::note(format_args!("    {mismatch}"));
    }
    console::note("use the locked shaderlift, or accept this one with `shaderlift lock update`");
    if console.json {
        console.line(json!({ "chain": chain.id().to_string(), "mismatches": mismatches }))?;
    }
    Ok(Verdict::Failure)
}
