use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use shaderlift_corpus::map::Status;

use super::summary;
use crate::console::{Console, Verdict};

/// Join the folders of `build --shard K/N` into one build
#[derive(clap::Args)]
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
        let map = shaderlift_corpus::merge(&self.shards, &self.out)?;
        summary::note_causes(&map, &self.out);
        let (distinct, lossy, failed) = (map.rows().len(), map.count(Status::Lossy), map.count(Status::Failed));
        if console.json {
            console.line(json!({ "distinct": distinct, "lossy": lossy, "failed": failed }))?;
        } else {
            console.line(format_args!("{distinct} distinct shaders: {failed} failed, {lossy} lossy"))?;
        }
        Ok(Verdict::failed_if(failed > 0))
    }
}
