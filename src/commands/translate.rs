use std::fmt::Display;
use std::fs;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;
use shaderlift_compiler::{Target, Translator};
use shaderlift_corpus::find::Found;
use shaderlift_corpus::translate::{self, Failure};
use shaderlift_corpus::{Profile, escape};
use shaderlift_host::Reflection;

use crate::arguments::{ProfileArguments, ShaderArguments};
use crate::console::{self, Console, Verdict};

/// Translate one shader
#[derive(clap::Args)]
#[command(after_help = "Example:\n  shaderlift translate water.frag.dksh --target msl")]
pub struct Translate {
    #[command(flatten)]
    shader: ShaderArguments,
    /// What to translate to
    #[arg(long, value_enum, ignore_case = true, default_value_t = Form::Spirv)]
    target: Form,
    /// Write here instead of to standard output
    #[arg(short, long = "output", value_name = "OUT")]
    out: Option<PathBuf>,
    #[command(flatten)]
    profile: ProfileArguments,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Form {
    Spirv,
    Msl,
    Ir,
}

impl Translate {
    pub fn run(self, console: &mut Console) -> Result<Verdict> {
        // A terminal or JSON gets SPIR-V as its disassembly.
        let wants_text = self.out.is_none() && (console.json || io::stdout().is_terminal());
        let profile = self.profile.load()?;
        let found = self.shader.find(&profile)?;
        let (code, reflection) = match translate(&found, &profile, self.target) {
            Ok(translation) => translation,
            Err(failure) => return refuse(console, &found, failure),
        };

        for loss in reflection.iter().flat_map(|reflection| &reflection.losses) {
            console::warn(format_args!("{}: {loss}", escape(&found.source)));
        }
        let code =
            if wants_text && self.target == Form::Spirv { shaderlift_spirv::disassemble(&code)?.into() } else { code };
        if let Some(path) = &self.out {
            fs::write(path, &code).with_context(|| format!("cannot write {path:?}"))?;
        }
        if console.json {
            let text = wants_text.then(|| String::from_utf8_lossy(&code));
            console.line(json!({ "key": found.key.to_string(), "code": text, "reflection": reflection }))?;
        } else if self.out.is_none() {
            console.bytes(&code)?;
        }
        Ok(Verdict::Success)
    }
}

fn translate(found: &Found, profile: &Profile, form: Form) -> Result<(Vec<u8>, Option<Reflection>), Failure> {
    let mut translator = Translator::new();
    let (program, options) = translate::prepare(&mut translator, found, profile)?;
    let mut lifted = translator.lift(&program, &options)?;
    let translation = match form {
        Form::Ir => return Ok((lifted.module().to_string().into(), None)),
        Form::Spirv => lifted.emit(Target::Spirv)?,
        Form::Msl => lifted.emit(Target::Msl)?,
    };
    Ok((translation.code.into(), Some(translation.reflection)))
}

/// Reports the failure of one shader.
pub(super) fn refuse(console: &mut Console, found: &Found, failure: impl Display) -> Result<Verdict> {
    let failure = failure.to_string();
    console::note(format_args!("error: {} ({}): {}", escape(&found.source), found.key, escape(&failure)));
    if console.json {
        console.line(json!({ "key": found.key.to_string(), "failure": failure }))?;
    }
    Ok(Verdict::Failure)
}
