//! The subcommands. `docs/commands.md` describes them.

mod archive;
mod bench;
mod build;
mod completions;
mod diff;
mod disasm;
mod extract;
mod inspect;
mod lock;
mod merge;
mod run;
mod scan;
mod summary;
mod translate;
mod verify;

use crate::console::{Console, Verdict};

#[derive(clap::Subcommand)]
pub enum Command {
    Build(build::Build),
    Translate(translate::Translate),
    Scan(scan::Scan),
    Disasm(disasm::Disasm),
    Inspect(inspect::Inspect),
    Extract(extract::Extract),
    Diff(diff::Diff),
    Lock(lock::Lock),
    Merge(merge::Merge),
    Archive(archive::Archive),
    Run(run::Run),
    Verify(verify::Verify),
    Bench(bench::Bench),
    Completions(completions::Completions),
}

impl Command {
    /// An error means that the command could not do its job at all.
    pub fn run(self, console: &mut Console) -> anyhow::Result<Verdict> {
        match self {
            Self::Build(command) => command.run(console),
            Self::Translate(command) => command.run(console),
            Self::Scan(command) => command.run(console),
            Self::Disasm(command) => command.run(console),
            Self::Inspect(command) => command.run(console),
            Self::Extract(command) => command.run(console),
            Self::Diff(command) => command.run(console),
            Self::Lock(command) => command.run(console),
            Self::Merge(command) => command.run(console),
            Self::Archive(command) => command.run(console),
            Self::Run(command) => command.run(console),
            Self::Verify(command) => command.run(console),
            Self::Bench(command) => command.run(console),
            Self::Completions(command) => command.run(console),
        }
    }
}
