use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;
use shaderlift_corpus::archive::metal::{self, Os, Tools};
use shaderlift_corpus::archive::vulkan::{Archiver, PipelineCounts};
use shaderlift_corpus::archive::{self, Summary};
use shaderlift_corpus::{escape, lock};

use crate::console::{self, Console, Verdict};
use crate::progress::with_progress;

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
    /// Compile nothing unless this chain lock holds, Apple's tools included
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,
    #[command(flatten)]
    vulkan: Vulkan,
    #[command(flatten)]
    metal: Metal,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Api {
    Vulkan,
    Metal,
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

#[derive(clap::Args)]
#[command(next_help_heading = "Metal")]
struct Metal {
    /// The system that will load the archive
    #[arg(long, default_value = "macos", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(Os::ALL.map(Os::name)).try_map(os_named))]
    os: Os,
    /// Its major version. An archive opens on no other [default: this Mac's, or 26]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u32).range(i64::from(metal::FIRST_OS_VERSION)..))]
    os_version: Option<u32>,
    /// GPU families [default: this Mac's, or g13g for macOS and g17p for iOS]
    #[arg(long = "gpu", value_name = "NAME", value_delimiter = ',', value_parser = metal::gpu_name)]
    gpus: Vec<String>,
    /// A cache to share with other builds [default: cache, inside DIR]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Stop each run of a tool after this long
    #[arg(long, value_name = "SECONDS", default_value_t = metal::DEFAULT_TIME_LIMIT.as_secs())]
    time_limit: u64,
    /// Start a further file for a GPU past this size
    #[arg(long, value_name = "BYTES", default_value_t = metal::DEFAULT_PART_BYTES)]
    part_bytes: u64,
}

fn os_named(name: String) -> Result<Os, &'static str> {
    Os::ALL.into_iter().find(|os| os.name().eq_ignore_ascii_case(&name)).ok_or("no such system")
}

impl Archive {
    pub fn run(self, console: &mut Console) -> Result<Verdict> {
        let is_metal = matches!(self.api, Api::Metal);
        ensure!(!(is_metal && self.vulkan.check), "only a Vulkan archive can be checked");
        let tools = if is_metal && !self.dry_run { Some(Tools::find(self.metal.os)?) } else { None };
        if let Some(path) = &self.lock {
            let mismatches = lock::check_tools(&tools.iter().flat_map(Tools::versions).collect(), path)?;
            if super::lock::check_with(console, path, mismatches)? == Verdict::Failure {
                return Ok(Verdict::Failure);
            }
        }
        let (summary, counts) = match self.api {
            Api::Vulkan => self.for_vulkan()?,
            Api::Metal => (self.for_metal(tools)?, None),
        };
        note(&summary);
        if console.json {
            let mut report = serde_json::to_value(&summary)?;
            if let Some(counts) = &counts {
                report["check"] = counts_to_json(counts);
            }
            console.line(report)?;
        } else {
            console.line(describe(&summary))?;
            if let Some(counts) = &counts {
                console.line(describe_counts(counts))?;
            }
        }
        Ok(Verdict::failed_if(!summary.failures.is_empty() || counts.is_some_and(|counts| counts.compiles > 0)))
    }

    /// With no tools, it is a dry run.
    fn for_metal(&self, tools: Option<Tools>) -> Result<Summary> {
        let Metal { os, os_version, gpus, cache, time_limit, part_bytes } = &self.metal;
        let mut request = metal::Request::for_this_machine(self.build.clone(), *os);
        request.os_version = os_version.unwrap_or(request.os_version);
        request.part_bytes = *part_bytes;
        request.threads = self.jobs;
        request.cache = cache.clone();
        request.time_limit = Duration::from_secs(*time_limit);
        if !gpus.is_empty() {
            request.gpus = gpus.iter().cloned().collect::<BTreeSet<_>>().into_iter().collect();
        }
        let Some(tools) = tools else {
            let (summary, folder) = metal::dry_run(&request)?;
            console::note(format_args!("the tools' commands are in {:?}", folder.join("commands.sh")));
            return Ok(summary);
        };
        console::note(format_args!("compiling for {} with {tools}", request.gpus.join(", ")));
        with_progress(|progress| Ok(metal::archive(&request, &tools, &archive::current(&self.build)?, progress)?))
    }

    fn for_vulkan(&self) -> Result<(Summary, Option<PipelineCounts>)> {
        let Vulkan { device, heap_images, heap_samplers, check, validate } = &self.vulkan;
        let earlier = archive::current(&self.build)?;
        let mut archiver = Archiver::new(device.as_deref().unwrap_or_default(), *validate)?;
        archiver.threads = self.jobs;
        archiver.heap_images = *heap_images;
        archiver.heap_samplers = *heap_samplers;
        console::note(format_args!("compiling on {}", archiver.device_name()));
        with_progress(|progress| match (self.dry_run, check) {
            (true, _) => Ok((archiver.count(&self.build)?, None)),
            (_, true) => Ok(archiver.check(&self.build, progress).map(|(summary, counts)| (summary, Some(counts)))?),
            _ => Ok((archiver.compile(&self.build, &earlier, progress)?, None)),
        })
    }
}

pub(super) fn note(summary: &Summary) {
    for (reason, count) in &summary.left_out {
        console::note(format_args!("left out: {count} {reason}"));
    }
    for refusal in &summary.failures {
        console::note(format_args!("failed: {}: {}", refusal.shaders, escape(&refusal.message)));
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
