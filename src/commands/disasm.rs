use anyhow::Result;
use serde_json::json;
use shaderlift_compiler::Translator;
use shaderlift_corpus::Failure;
use shaderlift_corpus::containers::Found;

use super::translate::refuse;
use crate::arguments::{ProfileArguments, ShaderArguments};
use crate::console::{Console, Verdict};

/// Print a shader's guest code as text
#[derive(clap::Args)]
#[command(after_help = "Example:\n  shaderlift disasm out 3fa9")]
pub struct Disasm {
    #[command(flatten)]
    shader: ShaderArguments,
    #[command(flatten)]
    profile: ProfileArguments,
}

impl Disasm {
    pub fn run(self, console: &mut Console) -> Result<Verdict> {
        let (found, _) = self.shader.find(&self.profile)?;
        match disassemble(&found) {
            Ok(text) if console.json => console.line(json!({ "key": found.key.to_string(), "code": text }))?,
            Ok(text) => console.bytes(text.as_bytes())?,
            Err(failure) => return refuse(console, &found, failure),
        }
        Ok(Verdict::Success)
    }
}

fn disassemble(found: &Found) -> Result<String, Failure> {
    Ok(Translator::new().disassemble(&found.readable()?.program()?)?)
}
