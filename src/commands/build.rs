use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;
use shaderlift_compiler::Target;
use shaderlift_corpus::Shard;
use shaderlift_corpus::build::{self, DEFAULT_CACHE_BYTES, Progress, Request, Summary};
use shaderlift_corpus::report::{self, Map, SavedMap, Status};
use signal_hook::consts::SIGINT;
use signal_hook::flag;

use super::{diff, lock, summary};
use crate::arguments::{self, ProfileArguments, ToolArguments};
use crate::console::{self, Console, Verdict};

/// Find every shader in files and folders, translate them, and publish a library
#[derive(clap::Args)]
#[command(after_help = "Example:\n  shaderlift build romfs update -o out --profile game.toml --target spirv")]
pub struct Build {
    /// Files and folders to search
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The folder for the library, the map and the report
    #[arg(short, long = "output", value_name = "DIR")]
    out: PathBuf,
    /// What to translate to
    #[arg(long = "target", value_name = "TARGET", value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = arguments::target(), default_values = Target::ALL.map(Target::name))]
    targets: Vec<Target>,
    #[command(flatten)]
    profile: ProfileArguments,
    #[command(flatten)]
    tools: ToolArguments,
    /// Threads [default: all cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// The cache's folder [default: cache, inside the output]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Prune the cache to this many MiB
    #[arg(long, value_name = "MIB", default_value_t = DEFAULT_CACHE_BYTES >> 20)]
    cache_limit: u64,
    /// Neither read nor write a cache
    #[arg(long)]
    no_cache: bool,
    /// Build nothing unless this chain lock holds
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,
    /// Build part K of N, for `merge` to join
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Fail only on what is worse than in this earlier map, or missing from it now
    #[arg(long, value_name = "MAP")]
    baseline: Option<PathBuf>,
    /// The game has changed since the baseline, so shaders may be gone
    #[arg(long, requires = "baseline")]
    game_updated: bool,
    /// Count output that a validator refuses as a failure
    #[arg(long)]
    validate: bool,
    /// Also write each output as a file of its own
    #[arg(long)]
    loose: bool,
}

impl Build {
    pub fn run(self, console: &mut Console) -> Result<Verdict> {
        let mut request = Request::new(self.inputs, self.out);
        request.profile = self.profile.load()?;
        request.tools = self.tools.load()?;
        request.cache = if self.no_cache { None } else { self.cache.or(request.cache) };
        request.cache_bytes = self.cache_limit.saturating_mul(1 << 20);
        request.targets = self.targets;
        request.threads = self.jobs;
        request.shard = self.shard;
        request.validate = self.validate;
        request.loose = self.loose;
        if self.validate {
            for target in &request.targets {
                let validator = target.backend().validator()?;
                console::note(format_args!("checking {} with {}", target.name(), validator.description()));
            }
        }
        // Read first: the baseline may be the very map that this build replaces.
        let baseline = self.baseline.as_deref().map(SavedMap::read).transpose()?;
        if let Some(path) = &self.lock
            && lock::check(console, path)? == Verdict::Failure
        {
            return Ok(Verdict::Failure);
        }

        // The first Ctrl-C lets the build save its work, and a second ends it at once.
        flag::register_conditional_shutdown(SIGINT, crate::INTERRUPTED.into(), request.interrupted.clone())?;
        flag::register(SIGINT, request.interrupted.clone())?;
        let start = Instant::now();
        let built = build_with_progress(&request)?;
        for problem in built.problems.iter().chain(&built.mismatched_files) {
            console::warn(problem);
        }
        for note in built.unmatched.iter().chain(&built.notes) {
            console::warn(note);
        }
        summary::note_unsearched(&built.coverage);
        summary::note_causes(&built.map, &request.out);
        let failed = match baseline {
            Some(baseline) => {
                let baseline = baseline.restore_keys(&built.map, request.shard)?;
                note_regressions(&baseline, &built, request.shard, self.game_updated)
            }
            None => {
                let is_all_searched = built.problems.is_empty() && built.coverage.unsearched.is_empty();
                built.map.count(Status::Failed) > 0 || !is_all_searched
            }
        };
        print(console, &built, start.elapsed().as_secs_f64())?;
        Ok(Verdict::failed_if(failed || (self.loose && !built.mismatched_files.is_empty())))
    }
}

fn build_with_progress(request: &Request) -> Result<Summary> {
    if !io::stderr().is_terminal() {
        return Ok(build::build(request, &|_| {})?);
    }
    let bar =
        ProgressBar::no_length().with_style(ProgressStyle::with_template("{wide_bar} {percent}% {msg}, {eta} left")?);
    let built = build::build(request, &|Progress { bytes_done, bytes, found, .. }| {
        bar.set_length(bytes);
        bar.set_position(bytes_done);
        bar.set_message(format!("{found} shaders"));
    });
    bar.finish_and_clear();
    Ok(built?)
}

/// Names each shader that is worse off than in the baseline. Returns whether there were any.
fn note_regressions(baseline: &Map, built: &Summary, shard: Option<Shard>, game_updated: bool) -> bool {
    let problems: Vec<_> = built.problems.iter().cloned().chain(built.coverage.unsearched_as_problems()).collect();
    let mut regressions = report::diff(baseline, &built.map, &problems);
    regressions.retain(|it| shard.is_none_or(|shard| shard.holds(it.key)));
    regressions.retain(|it| it.change.is_regression() || (it.has_vanished() && !game_updated));
    for regression in &regressions {
        console::note(format_args!("regression: {}", diff::describe(regression)));
    }
    if regressions.iter().any(|regression| regression.has_vanished()) {
        console::note("if the game was updated and no longer has these shaders, say so with --game-updated");
    }
    !regressions.is_empty()
}

fn print(console: &mut Console, built: &Summary, seconds: f64) -> io::Result<()> {
    let Summary { chain, found, translated, cached, map, problems, unmatched, notes, mismatched_files, .. } = built;
    let distinct = map.rows().len();
    let lossy = map.count(Status::Lossy);
    let failed = map.count(Status::Failed);
    if console.json {
        let mut report = json!({
            "chain": chain.to_string(),
            "found": found,
            "distinct": distinct,
            "translated": translated,
            "cached": cached,
            "lossy": lossy,
            "failed": failed,
            "problems": problems,
            "unmatched": unmatched,
            "notes": notes,
            "mismatched_files": mismatched_files,
        });
        summary::add_coverage(&mut report, &built.coverage);
        return console.line(report);
    }
    console.line(format_args!(
        "{distinct} distinct shaders of {found} found: {translated} translated, {cached} cached, {failed} failed; \
         {lossy} lossy ({seconds:.2} s, chain {chain})"
    ))
}
