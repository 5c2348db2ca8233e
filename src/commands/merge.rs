use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use shaderlift_corpus::archive::metal::{self, Tools};
use shaderlift_corpus::archive::vulkan::Archiver;
use shaderlift_corpus::archive::{self, Progress, Summary};
use shaderlift_corpus::escape;
use shaderlift_corpus::merge::{self, Merged};
use shaderlift_corpus::report::Status;
use shaderlift_host::library::archive::{Archive, fact};

use super::summary;
use crate::console::{self, Console, Verdict};
use crate::progress::with_progress;

/// Join the folders of `build --shard K/N` into one build, with their archives
#[derive(clap::Args)]
#[command(after_help = "Example:\n  shaderlift merge shard-1 shard-2 -o out")]
pub struct Merge {
    /// Every shard's folder, in any order
    #[arg(required = true, value_name = "DIR")]
    shards: Vec<PathBuf>,
    /// The folder for the whole build
    #[arg(short, long = "output", value_name = "DIR")]
    out: PathBuf,
}

impl Merge {
    pub fn run(self, console: &mut Console) -> Result<Verdict> {
        // Read first, since the output may be one of the shards. Merging says what is wrong with a folder.
        let archives: Vec<Archive> =
            self.shards.iter().flat_map(|shard| archive::current(shard).unwrap_or_default()).collect();
        let Merged { map, problems, coverage, warnings, mismatched_files, .. } = merge::merge(&self.shards, &self.out)?;
        for warning in &warnings {
            console::warn(escape(warning));
        }
        for file in &mismatched_files {
            console::warn(file);
        }
        summary::note_unsearched(&coverage);
        summary::note_causes(&map, &self.out);
        let distinct = map.rows().len();
        let lossy = map.count(Status::Lossy);
        let failed = map.count(Status::Failed);
        let archives = self.join_archives(&archives)?;
        for archive in &archives {
            super::archive::note(archive);
        }
        if console.json {
            let mut report = json!({ "distinct": distinct, "lossy": lossy, "failed": failed, "problems": problems });
            summary::add_coverage(&mut report, &coverage);
            if !archives.is_empty() {
                report["archives"] = serde_json::to_value(&archives)?;
            }
            console.line(report)?;
        } else {
            console.line(format_args!("{distinct} distinct shaders: {failed} failed, {lossy} lossy"))?;
            for summary in &archives {
                console.line(super::archive::describe(summary))?;
            }
        }
        let is_all_searched = problems.is_empty() && coverage.unsearched.is_empty();
        Ok(Verdict::failed_if(
            failed > 0 || !is_all_searched || archives.iter().any(|summary| !summary.failures.is_empty()),
        ))
    }

    /// For each platform, joins the shards' archives and compiles the pipelines whose stages lay in different shards.
    fn join_archives(&self, archives: &[Archive]) -> Result<Vec<Summary>> {
        let mut platforms: BTreeMap<&str, Vec<&Archive>> = BTreeMap::new();
        for archive in archives {
            platforms.entry(archive.fact(fact::PLATFORM).unwrap_or_default()).or_default().push(archive);
        }
        let join = |(platform, own): (&str, Vec<&Archive>)| {
            if own.len() < self.shards.len() {
                console::warn(format_args!(
                    "some shards have no archive for {}, so their share is compiled here",
                    escape(platform)
                ));
            }
            let joined = with_progress(|progress| self.join(&own, archives, progress));
            joined.with_context(|| format!("the library is merged, but its archives for {} are not", escape(platform)))
        };
        platforms.into_iter().map(join).collect()
    }

    /// Joins one platform's archives, `own`. `archives` are those of every platform.
    fn join(&self, own: &[&Archive], archives: &[Archive], progress: Progress) -> Result<Summary> {
        let Some(request) = metal::Request::like(own[0], &self.out) else {
            return Ok(Archiver::like(own[0])?.compile(&self.out, archives, progress)?);
        };
        let tools = Tools::find(request.os)?;
        if let Some(other) = own.iter().find(|archive| !tools.made(archive)) {
            bail!(
                "a shard was compiled with other tools ({}) than this machine's ({tools})",
                escape(other.fact(fact::TOOLS).unwrap_or_default())
            );
        }
        ensure!(own.iter().all(|archive| archive.gpus().eq(own[0].gpus())), "the shards differ in their GPUs");
        Ok(metal::archive(&request, &tools, archives, progress)?)
    }
}
