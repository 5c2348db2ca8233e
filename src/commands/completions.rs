use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::console::{Console, Verdict};

/// Print a script that completes commands and flags in a shell
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  shaderlift completions bash > ~/.local/share/bash-completion/completions/shaderlift"
)]
pub struct Completions {
    #[arg(value_enum, ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub fn run(self, console: &mut Console) -> Result<Verdict> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Arguments::command(), "shaderlift", &mut script);
        if console.json {
            console.line(serde_json::json!({ "script": String::from_utf8_lossy(&script) }))?;
        } else {
            console.bytes(&script)?;
        }
        Ok(Verdict::Success)
    }
}
