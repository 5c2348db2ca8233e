use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use shaderlift_corpus::extract::Extracted;
use shaderlift_corpus::profile::Prefix;
use shaderlift_corpus::{escape, extract};

use super::translate::refuse;
use crate::arguments::{self, ToolArguments};
use crate::console::{Console, Verdict};

/// Write a built shader's guest code as KEY.bin and KEY.json, found again in the build's inputs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  shaderlift extract out 3fa9 -o bug")]
pub struct Extract {
    /// A build's folder
    #[arg(value_name = "DIR")]
    build: PathBuf,
    /// The shader's key or its first digits
    #[arg(value_parser = arguments::prefix)]
    key: Prefix,
    /// The folder to write into
    #[arg(short, long = "output", value_name = "OUT")]
    out: PathBuf,
    #[command(flatten)]
    tools: ToolArguments,
}

impl Extract {
    pub fn run(self, console: &mut Console) -> Result<Verdict> {
        let key = arguments::built_key(&self.build, self.key)?;
        let found = extract::find_again(&self.build, key, &self.tools.load()?)?;
        let shader = match found.readable() {
            Ok(shader) => shader,
            Err(failure) => return refuse(console, &found, failure),
        };
        let paths = Extracted::new(&found, shader, extract::settings_of_build(&self.build, key)?).write(&self.out)?;
        let [code, sidecar] = paths.each_ref().map(|path| path.to_string_lossy());
        if console.json {
            console.line(json!({ "key": key.to_string(), "code": code, "sidecar": sidecar }))?;
        } else {
            console.line(format_args!("{}\n{}", escape(&code), escape(&sidecar)))?;
        }
        Ok(Verdict::Success)
    }
}
