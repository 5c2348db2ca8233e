use std::collections::HashSet;
use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use shaderlift_corpus::{Profile, escape};
use shaderlift_host::probe_log::Record;
use shaderlift_runner::verify::{Agreement, Finding};
use shaderlift_runner::{Case, Interpreting, Runner};

use super::archive;
use crate::arguments::ProfileArguments;
use crate::console::{self, Console, Verdict};

/// Translate and execute conformance cases
#[derive(clap::Args)]
#[command(after_help = "Example:\n  shaderlift run tests/cases --on vulkan")]
pub struct Run {
    /// A case's folder, or a tree of them
    #[arg(required = true, value_name = "CASE")]
    cases: Vec<PathBuf>,
    /// What runs them
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    on: Backend,
    /// Write what each case left behind into a folder of its name here
    #[arg(long, value_name = "DIR")]
    dump: Option<PathBuf>,
    /// Replace a dispatch by its copy plan where the plan allows, and dump plan.json
    #[arg(long)]
    shortcut: bool,
    /// Compare each case with its guest code on the interpreter, and not with what it expects
    #[arg(long, conflicts_with = "shortcut")]
    reference: bool,
    /// Run a case only from what a build of its programs puts in the library, with no further translation
    #[arg(long)]
    library_only: bool,
    /// Part of a Vulkan device's name [default: a GPU, if there is one]
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
    /// Turn Vulkan's validation layers on; an error fails its case
    #[arg(long)]
    validate: bool,
    /// Take Vulkan pipelines first from the archive of this build, and count hits and compiles
    #[arg(long, value_name = "DIR")]
    archive: Option<PathBuf>,
    /// On the interpreter: fail a case in which one shader's warps run more instructions than this [default: 200000000]
    #[arg(long, value_name = "N")]
    step_limit: Option<u64>,
    /// On the interpreter: write each instruction that runs, with its results, to this table
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    profile: ProfileArguments,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Backend {
    /// The SPIR-V, on a Vulkan device
    #[default]
    Vulkan,
    /// The MSL, compiled as C++ against a stand-in for Metal's library
    Msl,
    /// The IR, on the interpreter (compute, vertex and fragment shaders)
    Ir,
}

impl Backend {
    pub(super) fn runner(self, device: Option<&str>, validate: bool) -> Result<Runner> {
        Ok(match self {
            Self::Vulkan => Runner::on_vulkan(device.unwrap_or_default(), validate)?,
            Self::Msl => Runner::on_msl()?,
            Self::Ir => Runner::on_ir(Interpreting::default()),
        })
    }
}

/// How one case went.
struct Ran {
    status: Status,
    reason: String,
    probes: Vec<Record>,
    /// Of a case that was compared with its guest code.
    finding: Option<Finding>,
}

impl Ran {
    fn not_run(why: impl ToString) -> Self {
        Self { status: Status::NotRun, reason: why.to_string(), probes: Vec::new(), finding: None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Right,
    Wrong,
    NotRun,
}

impl Status {
    fn name(self) -> &'static str {
        match self {
            Self::Right => "right",
            Self::Wrong => "wrong",
            Self::NotRun => "not run",
        }
    }
}

impl Run {
    pub fn run(self, console: &mut Console) -> Result<Verdict> {
        let profile = self.profile.load()?;
        let folders = self.find_cases()?;
        let is_interpreted = matches!(self.on, Backend::Ir);
        ensure!(
            is_interpreted || (self.trace.is_none() && self.step_limit.is_none()),
            "--trace and --step-limit need --on ir"
        );
        let mut runner = match self.on {
            Backend::Ir => Runner::on_ir(self.interpreting()?),
            on => on.runner(self.device.as_deref(), self.validate)?,
        };
        runner.use_profile(profile.clone());
        runner.takes_shortcuts = self.shortcut;
        if self.library_only {
            runner.use_library_only()?;
        }
        if let Some(build) = &self.archive {
            runner.use_archive(build)?;
        }
        console::note(format_args!("running on {}", runner.description()));
        let mut statuses = Vec::new();
        let mut results = Vec::new();
        for folder in &folders {
            let Ran { status, reason, probes, finding } = self.run_case(&mut runner, folder, &profile)?;
            statuses.push(status);
            let name = folder.to_string_lossy();
            if console.json {
                let probes: Vec<_> = probes.iter().map(probe_to_json).collect();
                let mut result = json!({ "case": name, "status": status.name(), "reason": reason, "probes": probes });
                if let Some(finding) = finding {
                    result["reference"] = serde_json::to_value(finding)?;
                }
                results.push(result);
                continue;
            }
            for record in &probes {
                console.line(format_args!("{}: {record}", record.event.name()))?;
            }
            if status != Status::Right {
                console.line(format_args!("{}: {}: {}", status.name(), escape(&name), escape(&reason)))?;
            }
            for detail in finding.iter().flat_map(Finding::details) {
                console.line(format_args!("  {}", escape(&detail)))?;
            }
            console.flush()?;
        }
        let [right, wrong, not_run] = [Status::Right, Status::Wrong, Status::NotRun]
            .map(|wanted| statuses.iter().filter(|status| **status == wanted).count());
        let pipelines = self.archive.is_some().then(|| runner.pipeline_counts());
        if console.json {
            let on = runner.description();
            let mut report = json!({ "on": on, "right": right, "wrong": wrong, "not_run": not_run, "cases": results });
            if let Some(counts) = &pipelines {
                report["pipelines"] = archive::counts_to_json(counts);
            }
            console.line(report)?;
        } else {
            if let Some(counts) = &pipelines {
                console.line(archive::describe_counts(counts))?;
            }
            console.line(format_args!("{right} of {} right, {wrong} wrong, {not_run} not run", folders.len()))?;
        }
        Ok(Verdict::failed_if(right != folders.len()))
    }

    fn interpreting(&self) -> Result<Interpreting> {
        let create = |path: &PathBuf| File::create(path).with_context(|| format!("cannot write {path:?}"));
        let trace = self.trace.as_ref().map(create).transpose()?.map(|file| Box::new(BufWriter::new(file)) as _);
        Ok(Interpreting { step_limit: self.step_limit.unwrap_or(Interpreting::STEP_LIMIT), trace })
    }

    fn find_cases(&self) -> Result<Vec<PathBuf>> {
        let mut folders = Vec::new();
        for root in &self.cases {
            let found = Case::find(root).with_context(|| format!("cannot read {root:?}"))?;
            if found.is_empty() {
                bail!("there is no case.json in {root:?} or under it");
            }
            folders.extend(found);
        }
        if let Some(dump) = &self.dump {
            let mut names = HashSet::new();
            for name in folders.iter().map(|folder| dump_name(folder)) {
                let place = dump.join(&name);
                ensure!(!place.join("case.json").exists(), "{place:?} holds a case, whose files a dump may replace");
                ensure!(names.insert(name.clone()), "two cases would be dumped as {name:?}; run them apart");
            }
        }
        Ok(folders)
    }

    /// An error is one of writing the dump. What goes wrong with the case itself is its status.
    fn run_case(&self, runner: &mut Runner, folder: &Path, profile: &Profile) -> Result<Ran> {
        let case = match Case::load(folder) {
            Ok(case) => case,
            Err(why) => return Ok(Ran::not_run(why)),
        };
        let recorded = case.settings();
        let own_profile = match (!recorded.is_empty()).then(|| self.profile.load_over(recorded)).transpose() {
            Ok(own_profile) => own_profile,
            Err(why) => return Ok(Ran::not_run(why)),
        };
        let options = own_profile.as_ref().unwrap_or(profile).options();
        let has_own_profile = own_profile.map(|own| runner.use_profile(own)).is_some();
        let ran = match self.reference || case.is_judged_by_reference() {
            true => runner.verify_case(&case, &options).map(|(outcome, finding)| (outcome, Some(finding))),
            false => runner.run(&case, &options).map(|outcome| (outcome, None)),
        };
        if has_own_profile {
            runner.use_profile(profile.clone());
        }
        let (outcome, finding) = match ran {
            Ok(ran) => ran,
            Err(why) => return Ok(Ran::not_run(why)),
        };
        if let Some(place) = self.dump.as_ref().map(|dump| dump.join(dump_name(folder))) {
            outcome.dump(&case, &place).with_context(|| format!("cannot write {place:?}"))?;
        }
        if outcome.probe_log_is_full() {
            console::warn(format_args!("the probe log is full; choose one invocation with log_at"));
        }
        let (status, reason) = match &finding {
            Some(Finding { result: Agreement::Agrees, .. }) => (Status::Right, String::new()),
            Some(Finding { result: Agreement::Differs, reason, .. }) => (Status::Wrong, reason.clone()),
            Some(Finding { reason, .. }) => (Status::NotRun, reason.clone()),
            None => {
                let differences = outcome.differences(&case);
                (if differences.is_empty() { Status::Right } else { Status::Wrong }, differences.join("; "))
            }
        };
        Ok(Ran { status, reason, probes: outcome.probes(), finding })
    }
}

fn probe_to_json(record: &Record) -> serde_json::Value {
    let Record { event, key, offset, index, value, invocation, .. } = *record;
    json!({
        "event": event.name(), "key": key.to_string(), "offset": offset, "index": index, "value": value,
        "invocation": invocation,
    })
}

/// The folder's own name, also when it is given as `.`.
fn dump_name(folder: &Path) -> PathBuf {
    let whole = folder.file_name().map_or_else(|| folder.canonicalize().unwrap_or_default(), PathBuf::from);
    whole.file_name().unwrap_or("case".as_ref()).into()
}
