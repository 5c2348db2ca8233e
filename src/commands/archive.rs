use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;
use shaderlift_corpus::archive::{self, Progress, Summary};
use shaderlift_corpus::escape;
use shaderlift_runner::{Archiver, PipelineCounts};

use crate::console::{self, Console, Verdict};

/// Compile a library's pipelines ahead of time, into DIR/archive/
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  shaderlift archive out --for vulkan\n  shaderlift archive out --for metal --gpu g13g"
)]
pub struct Archive {
    /// A build's folder
    #[arg(value_name = "DIR")]
    build: PathBuf,
    /// The API whose pipelines to compile
    #[arg(long = "for", value_enum, value_name = "API", ignore_case = true)]
    api: Api,
    /// Compile nothing: count the pipelines, and for Metal write the sources and scripts
    #[arg(long)]
    dry_run: bool,
    /// Compilers at a time [default: all cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    vulkan: Vulkan,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Api {
    Vulkan,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Vulkan")]
struct Vulkan {
    /// Part of the device's name [default: a GPU, if there is one]
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
    /// The length of each image heap in the host's layout
    #[arg(long, value_name = "N", default_value_t = Archiver::DEFAULT_HEAP_LENGTH)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1 << 20))]
    heap_images: u32,
    /// The length of the sampler heap
    #[arg(long, value_name = "N", default_value_t = Archiver::DEFAULT_HEAP_LENGTH)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1 << 20))]
    heap_samplers: u32,
    /// Write nothing: create every pipeline as a host would, and fail if the archive lacks any
    #[arg(long, conflicts_with = "dry_run")]
    check: bool,
    /// Turn the validation layers on; an error fails its pipeline
    #[arg(long)]
    validate: bool,
}

impl Archive {
    pub fn run(self, console: &mut Console) -> Result<Verdict> {
        let (summary, counts) = match self.api {
            Api::Vulkan => self.for_vulkan()?,
        };
        note(&summary);
        if console.json {
            let mut report = serde_json::to_value(&summary)?;
            counts.inspect(|counts| report["check"] = counts_to_json(counts));
            console.line(report)?;
        } else {
            console.line(describe(&summary))?;
            counts.iter().try_for_each(|counts| console.line(describe_counts(counts)))?;
        }
        Ok(Verdict::failed_if(!summary.failures.is_empty() || counts.is_some_and(|counts| counts.compiles > 0)))
    }

    fn for_vulkan(&self) -> Result<(Summary, Option<PipelineCounts>)> {
        let Vulkan { device, heap_images, heap_samplers, check, validate } = &self.vulkan;
        let earlier = archive::current(&self.build)?;
        let mut archiver = Archiver::new(device.as_deref().unwrap_or_default(), *validate)?;
        (archiver.threads, archiver.heap_images, archiver.heap_samplers) = (self.jobs, *heap_images, *heap_samplers);
        console::note(format_args!("compiling on {}", archiver.description()));
        with_progress(|progress| match (self.dry_run, check) {
            (true, _) => Ok((archiver.count(&self.build)?, None)),
            (_, true) => Ok(archiver.check(&self.build, progress).map(|(summary, counts)| (summary, Some(counts)))?),
            _ => Ok((archiver.compile(&self.build, &earlier, progress)?, None)),
        })
    }
}

/// Shows a bar while `work` runs, if standard error is a terminal.
pub(super) fn with_progress<T>(work: impl FnOnce(Progress) -> Result<T>) -> Result<T> {
    let bar = if io::stderr().is_terminal() { ProgressBar::no_length() } else { ProgressBar::hidden() };
    bar.set_style(ProgressStyle::with_template("{wide_bar} {pos} of {len} {msg}, {eta} left")?);
    let result = work(&|what, done, all| {
        bar.set_message(what.to_owned());
        bar.set_length(all as u64);
        bar.set_position(done as u64);
    });
    bar.finish_and_clear();
    result
}

pub(super) fn note(summary: &Summary) {
    summary.left_out.iter().for_each(|(reason, count)| console::note(format_args!("left out: {count} {reason}")));
    for fault in &summary.failures {
        console::note(format_args!("failed: {}: {}", fault.shaders, escape(&fault.message)));
    }
}

pub(super) fn describe(Summary { platform, metallibs, pipelines, compiled, failures, .. }: &Summary) -> String {
    let metallibs = if *metallibs > 0 { format!("{metallibs} metallibs and ") } else { String::new() };
    format!("{platform}: {metallibs}{pipelines} pipelines, {compiled} compiled now, {} failed", failures.len())
}

pub(super) fn describe_counts(PipelineCounts { hits, recompiles, compiles, time, .. }: &PipelineCounts) -> String {
    let seconds = time.as_secs_f64();
    format!(
        "{hits} hits, {recompiles} archived but compiled again, {compiles} not archived ({seconds:.3} s in the driver)"
    )
}

pub(super) fn counts_to_json(
    PipelineCounts { hits, recompiles, compiles, time, .. }: &PipelineCounts,
) -> serde_json::Value {
    json!({ "hits": hits, "recompiles": recompiles, "compiles": compiles, "seconds": time.as_secs_f64() })
}
