mod cache;
mod worker;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;
use shaderlift_compiler::Target;
use shaderlift_corpus::profile::Prefix;
use shaderlift_corpus::report::{Map, Output, Row, Verified};
use shaderlift_corpus::{Shard, escape, extract, note_verification, open_library};
use shaderlift_host::library::Library;
use shaderlift_runner::verify::{Agreement, Finding};

use self::cache::Cache;
use self::worker::{Job, Supervisor};
use super::run::Backend;
use crate::arguments::{self, ToolArguments};
use crate::console::{self, Console, Verdict};
use crate::progress::with_progress;

/// The folder within a build's that holds the cache, and a case for each shader that differs.
const FOLDER: &str = "verify";

/// Execute a build's shaders on made-up inputs, and compare them with their guest code
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  shaderlift verify out\n  shaderlift verify out 3fa9 --on msl")]
pub struct Verify {
    /// A build's folder
    #[arg(value_name = "DIR")]
    build: PathBuf,
    /// The shaders' keys or their first digits [default: all]
    #[arg(value_name = "KEY", value_parser = arguments::prefix)]
    keys: Vec<Prefix>,
    /// What runs the library's code
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    on: Backend,
    /// Part of a Vulkan device's name [default: a GPU, if there is one]
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
    /// Shaders at a time [default: all cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Verify only shard K of N, with K from 1
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Make up other inputs
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Give a shader up after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = clap::value_parser!(u64).range(1..))]
    time_limit: u64,
    /// A cache to share with other builds [default: verify, inside DIR]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Run every shader, and keep no results
    #[arg(long, conflicts_with = "cache")]
    no_cache: bool,
    #[command(flatten)]
    tools: ToolArguments,
    /// Verify the shaders that another `verify` sends to standard input
    #[arg(long, hide = true)]
    worker: bool,
}

/// The result for one shader.
struct Checked<'a> {
    row: &'a Row,
    finding: Finding,
    is_cached: bool,
}

impl Verify {
    pub fn run(self, console: &mut Console) -> Result<Verdict> {
        if self.worker {
            return worker::serve(&self, console);
        }
        let library = open_library(&self.build)?;
        library.stamp().check_abi()?;
        let map = Map::read(&self.build)?;
        let rows = self.chosen_rows(&map)?;
        let runner = self.on.runner(self.device.as_deref(), false)?;
        let target = runner.target();
        ensure!(
            rows.iter().all(|row| row.output(target) != Output::NotAsked),
            "the build in {:?} has no {} code; build it with that target",
            self.build,
            target.name()
        );
        let on = runner.description().to_owned();
        let folder = self.cache.clone().unwrap_or_else(|| self.build.join(FOLDER));
        let cache = Cache::open((!self.no_cache).then_some(&folder), &runner, self.seed)?;
        drop(runner);

        console::note(format_args!("verifying on {on}"));
        let checked = self.check_all(&library, &rows, target, &cache)?;
        let verified: Vec<Verified> = checked.iter().map(Checked::for_report).collect();
        if let Err(why) = note_verification(&self.build, &library, &on, &verified) {
            console::warn(format_args!("report.html lacks these results: {why}"));
        }
        if console.json {
            console.line(to_json(&on, &checked))?
        } else {
            print(console, &checked)?
        }
        Ok(Verdict::failed_if(count(&checked, Agreement::Differs) > 0))
    }

    fn chosen_rows<'a>(&self, map: &'a Map) -> Result<Vec<&'a Row>> {
        let is_named = |prefix: &Prefix, row: &Row| prefix.keys().contains(&row.key);
        for prefix in &self.keys {
            ensure!(map.rows().iter().any(|row| is_named(prefix, row)), "no shader has the key {prefix}");
        }
        let named =
            map.rows().iter().filter(|row| self.keys.is_empty() || self.keys.iter().any(|it| is_named(it, row)));
        Ok(named.filter(|row| self.shard.is_none_or(|shard| shard.holds(row.key))).collect())
    }

    /// Returns a result for each row, in their order.
    fn check_all<'a>(
        &self,
        library: &Library,
        rows: &[&'a Row],
        target: Target,
        cache: &Cache,
    ) -> Result<Vec<Checked<'a>>> {
        let guests = extract::extract_all(&self.build, rows, &self.tools.load()?)?;
        ensure!(
            rows.is_empty() || guests.iter().any(Option::is_some) || rows.iter().all(|row| !row.failure.is_empty()),
            "the build's inputs no longer hold these shaders; if it was given --oodle or --unpacker, give them here too"
        );
        let mut checked = Vec::new();
        let mut pending = Vec::new();
        for (&row, guest) in rows.iter().zip(guests) {
            let (finding, is_cached) = match guest {
                _ if row.output(target) == Output::Failed => (Finding::skipped("it was not translated"), false),
                None => (Finding::skipped("it is no longer in the build's inputs"), false),
                Some(guest) => {
                    let job = Job { key: row.key.0, guest, is_patched: !row.patch.is_empty() };
                    let digest = cache.digest(library, target, &job)?;
                    let cached = cache.get(digest).cloned();
                    if cached.is_none() {
                        pending.push((checked.len(), digest, job));
                    }
                    cached.map_or((Finding::default(), false), |finding| (finding, true))
                }
            };
            checked.push(Checked { row, finding, is_cached });
        }

        let next = AtomicUsize::new(0);
        let done = AtomicUsize::new(0);
        let threads = self.jobs.or(std::thread::available_parallelism().ok()).map_or(1, usize::from).min(pending.len());
        let findings = with_progress(|progress| {
            let supervise = || -> Result<Vec<(usize, Finding)>> {
                let mut supervisor = Supervisor::new(self, Duration::from_secs(self.time_limit));
                let mut findings = Vec::new();
                while let Some((index, digest, job)) = pending.get(next.fetch_add(1, Ordering::Relaxed)) {
                    let (finding, lasts) = supervisor.verify(job)?;
                    if lasts {
                        cache.insert(*digest, &finding)?;
                    }
                    findings.push((*index, finding));
                    progress("shaders", done.fetch_add(1, Ordering::Relaxed) + 1, pending.len());
                }
                Ok(findings)
            };
            std::thread::scope(|scope| {
                let threads: Vec<_> = (0..threads).map(|_| scope.spawn(supervise)).collect();
                let joined =
                    threads.into_iter().map(|thread| thread.join().unwrap_or_else(|it| std::panic::resume_unwind(it)));
                joined.collect::<Result<Vec<_>>>()
            })
        })?;
        for (index, finding) in findings.into_iter().flatten() {
            checked[index].finding = finding;
        }
        Ok(checked)
    }
}

impl Checked<'_> {
    fn for_report(&self) -> Verified {
        let Finding { result, reason, executed, instructions, .. } = &self.finding;
        Verified {
            key: self.row.key,
            result: result.name(),
            reason: reason.clone(),
            details: self.details().join("; "),
            executed: *executed,
            instructions: *instructions,
        }
    }

    fn details(&self) -> Vec<String> {
        let case = self.finding.case.iter().map(|folder| format!("its inputs are the case {}", folder.display()));
        self.finding.details().into_iter().chain(case).collect()
    }
}

fn count(checked: &[Checked], result: Agreement) -> usize {
    checked.iter().filter(|it| it.finding.result == result).count()
}

/// How many guest instructions ran, of how many, in the shaders that were compared.
fn coverage(checked: &[Checked]) -> (usize, usize) {
    let compared = || checked.iter().map(|it| &it.finding).filter(|finding| finding.result != Agreement::Skipped);
    (compared().map(|finding| finding.executed).sum(), compared().map(|finding| finding.instructions).sum())
}

fn to_json(on: &str, checked: &[Checked]) -> serde_json::Value {
    let entry = |it: &Checked| {
        let mut entry = serde_json::to_value(&it.finding).unwrap_or_default();
        entry["key"] = it.row.key.to_string().into();
        entry["source"] = it.row.source.as_str().into();
        entry
    };
    let (executed, instructions) = coverage(checked);
    json!({
        "on": on,
        "agree": count(checked, Agreement::Agrees),
        "differ": count(checked, Agreement::Differs),
        "skipped": count(checked, Agreement::Skipped),
        "cached": checked.iter().filter(|it| it.is_cached).count(),
        "instructions": instructions,
        "executed": executed,
        "shaders": checked.iter().map(entry).collect::<Vec<_>>(),
    })
}

fn print(console: &mut Console, checked: &[Checked]) -> Result<()> {
    let mut skipped: BTreeMap<&str, Vec<&Row>> = BTreeMap::new();
    for it in checked {
        match it.finding.result {
            Agreement::Agrees => {}
            Agreement::Skipped => skipped.entry(&it.finding.reason).or_default().push(it.row),
            Agreement::Differs => {
                console.line(format_args!(
                    "differs: {} {}: {}",
                    it.row.key,
                    escape(&it.row.source),
                    escape(&it.finding.reason)
                ))?;
                for detail in it.details() {
                    console.line(format_args!("  {}", escape(&detail)))?;
                }
            }
        }
    }
    for (reason, rows) in skipped {
        let others = if rows.len() > 1 { format!(" and {} more", rows.len() - 1) } else { String::new() };
        console.line(format_args!("skipped: {}{others}: {}", rows[0].key, escape(reason)))?;
    }
    let [agree, differ, skipped] =
        [Agreement::Agrees, Agreement::Differs, Agreement::Skipped].map(|it| count(checked, it));
    let cached = checked.iter().filter(|it| it.is_cached).count();
    let (executed, instructions) = coverage(checked);
    let share = 100.0 * executed as f64 / instructions.max(1) as f64;
    Ok(console.line(format_args!(
        "{agree} of {} agree, {differ} differ, {skipped} skipped ({cached} cached); {share:.1}% of the compared shaders' guest \
         instructions ran",
        checked.len()
    ))?)
}
