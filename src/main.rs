//! The `shaderlift` command. Each subcommand is a file of `commands/`, and the work is the other crates'.

// `oodle` alone allows it, to call the user's library.
#![deny(unsafe_code)]
#![cfg_attr(not(test), warn(clippy::unwrap_used))]

mod arguments;
mod commands;
mod console;
mod oodle;
mod progress;

use std::process::ExitCode;

use clap::Parser;

use commands::Command;
use console::{Console, Verdict};

/// A build makes a few small allocations for each of very many shaders, on every core.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const AFTER_HELP: &str = "Examples:
  shaderlift build romfs -o out
  shaderlift translate out 3fa9 --target msl

Exit status: 0 all well, 1 something failed, 2 could not start.";

/// As a shell reports a command that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

/// Translates console GPU machine code to SPIR-V and Metal, ahead of time.
#[derive(Parser)]
#[command(version, after_help = AFTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    json: bool,
}

fn run(command: Command, json: bool) -> anyhow::Result<Verdict> {
    let mut console = Console::new(json);
    let verdict = command.run(&mut console)?;
    console.flush()?;
    Ok(verdict)
}

fn main() -> ExitCode {
    let Arguments { command, json } = Arguments::parse();
    match run(command, json) {
        Ok(Verdict::Success) => ExitCode::SUCCESS,
        Ok(Verdict::Failure) => ExitCode::from(1),
        Err(error) => {
            console::note(format_args!("error: {error:#}"));
            let is_interrupted = matches!(error.downcast_ref(), Some(shaderlift_corpus::Error::Interrupted));
            ExitCode::from(if is_interrupted { INTERRUPTED } else { 2 })
        }
    }
}
