//! The findings of earlier runs, by a digest of all that decides one.
//!
//! The file has a line for each: the digest, a space, and the finding as JSON. Lines are only ever appended, so runs
//! may share the file, and one that is killed loses at most its last line.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use shaderlift_compiler::Target;
use shaderlift_corpus::chain::Chain;
use shaderlift_host::library::{Key, Library};
use shaderlift_runner::Runner;
use shaderlift_runner::verify::{Finding, SOURCE_DIGEST};
use xxhash_rust::xxh3::Xxh3Default;

use super::worker::Job;

const FILE_NAME: &str = "findings.txt";

pub struct Cache {
    /// What decides every finding of this run: the release, the device and its driver, and the seed.
    conditions: String,
    findings: HashMap<u128, Finding>,
    file: Option<File>,
}

impl Cache {
    /// With no folder, the cache is empty and stays so.
    pub fn open(folder: Option<&impl AsRef<Path>>, runner: &Runner, seed: u64) -> Result<Self> {
        let conditions = format!("{SOURCE_DIGEST} {} {} {seed}", Chain::current().id(), runner.identity());
        let mut cache = Self { conditions, findings: HashMap::new(), file: None };
        if let Some(folder) = folder {
            let path = folder.as_ref().join(FILE_NAME);
            let open =
                || fs::create_dir_all(folder).and_then(|()| File::options().create(true).append(true).open(&path));
            cache.file = Some(open().with_context(|| format!("cannot write {path:?}; use --cache or --no-cache"))?);
            let bytes = fs::read(&path).with_context(|| format!("cannot read {path:?}"))?;
            cache.findings = String::from_utf8_lossy(&bytes).lines().filter_map(parse_line).collect();
        }
        Ok(cache)
    }

    pub fn digest(&self, library: &Library, target: Target, job: &Job) -> Result<u128> {
        let mut hash = Xxh3Default::new();
        hash.update(self.conditions.as_bytes());
        hash.update(&serde_json::to_vec(&job.guest)?);
        let parts = target.backend().parts();
        let entries = library.entries_of(Key(job.key));
        for entry in entries.filter(|entry| entry.variant == 0 && [parts.code, parts.reflection].contains(&entry.part))
        {
            hash.update(&library.stored(&entry)?);
        }
        Ok(hash.digest128())
    }

    pub fn get(&self, digest: u128) -> Option<&Finding> {
        self.findings.get(&digest)
    }

    pub fn insert(&self, digest: u128, finding: &Finding) -> Result<()> {
        let Some(mut file) = self.file.as_ref() else { return Ok(()) };
        // The line feed comes first, to end what a killed run may have left.
        let line = format!("\n{digest:032x} {}", serde_json::to_string(finding)?);
        file.write_all(line.as_bytes()).context("cannot add to the cache")
    }
}

fn parse_line(line: &str) -> Option<(u128, Finding)> {
    let (digest, finding) = line.split_once(' ')?;
    Some((u128::from_str_radix(digest, 16).ok()?, serde_json::from_str(finding).ok()?))
}
