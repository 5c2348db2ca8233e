use std::fmt::Display;
use std::fs;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use shaderlift_compiler::{PassMonitor, PassReport, Target, Translator};
use shaderlift_corpus::containers::Found;
use shaderlift_corpus::validate::Validator;
use shaderlift_corpus::{Failure, Profile, escape, translate};
use shaderlift_host::Reflection;

use crate::arguments::{ProfileArguments, ShaderArguments};
use crate::console::{self, Console, Verdict};

/// Translate one shader
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  shaderlift translate water.frag.dksh --target msl\n  shaderlift translate out 3fa9 --after bind_buffers"
)]
pub struct Translate {
    #[command(flatten)]
    shader: ShaderArguments,
    /// What to translate to
    #[arg(long, value_enum, ignore_case = true, default_value_t = Form::Spirv)]
    target: Form,
    /// Print the IR after this pass (`lift` is the first), or after `all` of them
    #[arg(long, value_name = "PASS")]
    after: Option<String>,
    /// Print how long each pass takes, to standard error
    #[arg(long)]
    timings: bool,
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

impl Form {
    fn target(self) -> Option<Target> {
        match self {
            Self::Spirv => Some(Target::Spirv),
            Self::Msl => Some(Target::Msl),
            Self::Ir => None,
        }
    }
}

/// The code, and its reflection unless it is IR.
type Output = (Vec<u8>, Option<Reflection>);

impl Translate {
    pub fn run(self, console: &mut Console) -> Result<Verdict> {
        // A terminal or JSON gets SPIR-V as its disassembly.
        let wants_text = self.out.is_none() && (console.json || io::stdout().is_terminal());
        let (found, profile) = self.shader.find(&self.profile)?;
        if let Some(path) = &self.out {
            ensure!(!self.shader.is_read_from(path), "{path:?} is the shader itself; write to another file");
        }
        if self.timings {
            print_timings(&found, &profile, self.target);
        }
        let translation = match &self.after {
            Some(pass) => ir_after(&found, &profile, self.target, pass)?.map(|text| (text.into(), None)),
            None => translate(&found, &profile, self.target)?,
        };
        let (code, reflection) = match translation {
            Ok(translation) => translation,
            Err(failure) => return refuse(console, &found, failure),
        };

        for loss in reflection.iter().flat_map(|reflection| &reflection.losses) {
            console::warn(format_args!("{}: {loss}", escape(&found.source)));
        }
        let code = if wants_text && self.target == Form::Spirv && self.after.is_none() {
            Target::Spirv.backend().text(&code)?.into()
        } else {
            code
        };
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

/// The outer error is a tool's, and the inner one the shader's.
fn translate(found: &Found, profile: &Profile, form: Form) -> Result<Result<Output, Failure>> {
    let target = form.target();
    let patch = translate::patch_for(found, profile).unwrap_or_default();
    if let Some((target, code)) = target.and_then(|target| Some((target, patch.code(target)?)))
        && let Err(failure) = Validator::find(target)?.judge(code)?
    {
        return Ok(Err(failure));
    }
    let mut translator = Translator::new();
    Ok(translate::prepare(&mut translator, found, profile).and_then(|(program, options)| {
        let mut lifted = patch.lift(target.unwrap_or(Target::Spirv), &mut translator, &program, &options)?;
        let Some(target) = target else { return Ok((lifted.module().to_string().into(), None)) };
        let translation = patch.emit(&mut lifted, target)?;
        Ok((translation.code.into(), Some(translation.reflection)))
    }))
}

/// Translates a shader, with no patch, and shows each pass to `observer`.
fn observe(found: &Found, profile: &Profile, form: Form, mut observer: impl FnMut(&PassReport)) -> Result<(), Failure> {
    let mut translator = Translator::new();
    let (program, options) = translate::prepare(&mut translator, found, profile)?;
    let mut monitor = PassMonitor::observed_by(&mut observer);
    let mut lifted = translator.lift_for(form.target().unwrap_or(Target::Spirv), &program, &options, &mut monitor)?;
    if let Some(target) = form.target() {
        lifted.emit_monitored(target, &mut monitor)?;
    }
    Ok(())
}

fn print_timings(found: &Found, profile: &Profile, form: Form) {
    let print =
        |elapsed: Duration, name: &str| console::note(format_args!("{:>9.1} us  {name}", elapsed.as_secs_f64() * 1e6));
    let mut total = Duration::ZERO;
    // The translation that follows reports a failure.
    _ = observe(found, profile, form, |pass| {
        print(pass.elapsed, pass.name);
        total += pass.elapsed;
    });
    print(total, "in all");
}

/// A shader that fails in a later pass still has this.
fn ir_after(found: &Found, profile: &Profile, form: Form, wanted: &str) -> Result<Result<String, Failure>> {
    let mut text = String::new();
    let mut passes = Vec::new();
    let lifted = observe(found, profile, form, |pass| {
        passes.push(pass.name);
        if wanted == pass.name || wanted == "all" {
            text += &format!("; after {}\n{}\n", pass.name, pass.module);
        }
    });
    match lifted {
        Err(failure) if text.is_empty() => return Ok(Err(failure)),
        Err(failure) => console::warn(format_args!("a later pass fails: {}", escape(&failure.to_string()))),
        Ok(()) => ensure!(!text.is_empty(), "no pass {wanted:?} ran; those that did are {}", passes.join(", ")),
    }
    Ok(Ok(text))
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
