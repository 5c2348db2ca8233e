use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;
use shaderlift_corpus::profile::Prefix;
use shaderlift_corpus::{escape, find_again};

use super::translate::refuse;
use crate::arguments;
use crate::console::{Console, Verdict};

/// Write a built shader's guest code as KEY.bin and KEY.json, found again in the build's inputs
#[derive(clap::Args)]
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
}

impl Extract {
    pub fn run(self, console: &mut Console) -> Result<Verdict> {
        let key = arguments::built_key(&self.build, self.key)?;
        let found = find_again(&self.build, key)?;
        let shader = match found.readable() {
            Ok(shader) => shader,
            Err(failure) => return refuse(console, &found, failure),
        };

        let name = format!("{key}.bin");
        let code = self.out.join(&name);
        let sidecar = code.with_extension("json");
        fs::create_dir_all(&self.out)
            .and_then(|()| fs::write(&code, shader.code()))
            .and_then(|()| fs::write(&sidecar, shader.sidecar(&name)))
            .with_context(|| format!("cannot write into {:?}", self.out))?;

        let [code, sidecar] = [&code, &sidecar].map(|path| path.to_string_lossy());
        if console.json {
            console.line(json!({ "key": key.to_string(), "code": code, "sidecar": sidecar }))?;
        } else {
            console.line(format_args!("{}\n{}", escape(&code), escape(&sidecar)))?;
        }
        Ok(Verdict::Success)
    }
}
