use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;
use shaderlift_corpus::escape;
use shaderlift_runner::{Case, Runner, Timing};

use crate::arguments::ProfileArguments;
use crate::console::{self, Console, Verdict};

/// Time kernels on a Vulkan device: in direct and lookup mode, with a searched table, and natively
#[derive(clap::Args)]
#[command(after_help = "Example:\n  shaderlift bench kernels/list-walk --rounds 15")]
pub struct Bench {
    /// The folder of a case with a dispatch or a draw
    #[arg(required = true, value_name = "CASE")]
    cases: Vec<PathBuf>,
    /// Dispatches of each method, of which the median is reported
    #[arg(long, default_value_t = 15, value_parser = clap::value_parser!(u32).range(1..=200))]
    rounds: u32,
    /// Part of a Vulkan device's name [default: a GPU, if there is one]
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
    #[command(flatten)]
    profile: ProfileArguments,
}

impl Bench {
    pub fn run(self, console: &mut Console) -> Result<Verdict> {
        let options = self.profile.load()?.options();
        let mut runner = Runner::on_vulkan(self.device.as_deref().unwrap_or_default(), false)?;
        console::note(format_args!("timing on {}", runner.description()));
        let mut rows = Vec::new();
        let mut failed = false;
        if !console.json {
            console.line("case\tway\tmicroseconds\tregisters\twords unlike direct")?;
        }
        for folder in &self.cases {
            let name = folder.to_string_lossy();
            let case = Case::load(folder).with_context(|| format!("cannot read {folder:?}"))?;
            let timings = runner.bench(&case, &options, self.rounds).unwrap_or_else(|why| {
                console::note(format_args!("error: {}: {}", escape(&name), escape(&why.to_string())));
                failed = true;
                Vec::new()
            });
            for Timing { method, median, registers, differing_words } in timings {
                let method = method.name();
                let microseconds = median.as_secs_f64() * 1e6;
                if console.json {
                    rows.push(json!({ "case": name, "way": method, "microseconds": microseconds, "registers": registers, "differing_words": differing_words }));
                } else {
                    let registers = registers.map_or_else(|| "-".into(), |count| count.to_string());
                    console.line(format_args!(
                        "{}\t{method}\t{microseconds:.1}\t{registers}\t{differing_words}",
                        escape(&name)
                    ))?;
                }
            }
            console.flush()?;
        }
        if console.json {
            console.line(json!({ "on": runner.description(), "timings": rows }))?;
        }
        Ok(Verdict::failed_if(failed))
    }
}
