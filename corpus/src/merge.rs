//! Joins the folders of `build --shard` into what one whole build would have written.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use shaderlift_host::library::Library;

use crate::containers::Coverage;
use crate::library::Layout;
use crate::output::{self, LIBRARY, Record, open_library};
use crate::report::{Map, Output, Row};
use crate::shard::Shard;
use crate::{Error, Problem, Result};

/// What a merge published.
#[derive(Debug)]
#[non_exhaustive]
pub struct Merged {
    /// The map of all the shards.
    pub map: Map,
    /// What the shards could not search, and the shaders that lost their key to another.
    pub problems: Vec<Problem>,
    /// Where else the shards' search may have missed shaders.
    pub coverage: Coverage,
    /// The problems and every other warning of the shards.
    pub warnings: Vec<String>,
    /// Loose files of an earlier build in the folder that were edited, and so were not removed.
    pub mismatched_files: Vec<Problem>,
}

/// Publishes the union of `shards` in `out`. Every shard of the build must be there, once.
pub fn merge(shards: &[PathBuf], out: &Path) -> Result<Merged> {
    output::ensure_replaceable(out)?;
    let records = shards.iter().map(|folder| Record::read(folder)).collect::<Result<Vec<_>>>()?;
    let mut record = join_records(shards, &records)?;

    let libraries = shards.iter().map(|folder| open_library(folder)).collect::<Result<Vec<_>>>()?;
    let stamp = libraries[0].stamp();
    let version = libraries[0].version();
    let mut rows = Vec::new();
    let mut entries = Vec::new();
    let mut pairs = Vec::new();
    for ((folder, library), record) in shards.iter().zip(&libraries).zip(&records) {
        let map = Map::read(folder)?;
        check_shard(folder, library, &map, record)?;
        if library.stamp() != stamp || library.version() != version {
            let first = &shards[0];
            return Err(Error::Refused(format!("the libraries of {first:?} and {folder:?} differ in their stamps")));
        }
        rows.extend(map.into_rows());
        entries.extend(library.entries().map(|entry| (entry, (library, entry))));
        pairs.extend(library.pairs());
    }
    let map = Map::new(rows);
    let layout = Layout::new(stamp, libraries[0].assumed_host(), entries, pairs).in_format(version);
    record.library = layout.id();
    let mismatched_files = output::publish(out, &layout, &map, &record, false)?;
    Ok(Merged {
        map,
        problems: record.problems,
        coverage: record.coverage,
        warnings: record.warnings,
        mismatched_files,
    })
}

/// Fails unless a folder's library, map and record all come from one build.
fn check_shard(folder: &Path, library: &Library, map: &Map, record: &Record) -> Result<()> {
    let refuse = |why: String| {
        Err(Error::Refused(format!("the files in {folder:?} are not of one build: {why}; build that shard again")))
    };
    let is_recorded = record.library.is_empty() || record.library == library.id();
    if !is_recorded || record.chain != library.stamp().chain.to_string() {
        return refuse("the library is not the one that build.json names".into());
    }
    if let Some(entry) = library.entries().find(|entry| map.get(entry.key).is_none()) {
        return refuse(format!("the library has shader {}, and the map does not", entry.key));
    }
    let shard = record.shard.unwrap_or(Shard::WHOLE);
    map.rows().par_iter().try_for_each(|row| {
        if !shard.holds(row.key) {
            return refuse(format!("shader {} is not of shard {shard}", row.key));
        }
        if !has_outputs_of(library, row).map_err(|cause| Error::Library { path: folder.join(LIBRARY), cause })? {
            return refuse(format!("the library and the map differ on shader {}", row.key));
        }
        Ok(())
    })
}

/// Whether the library holds the very outputs whose hashes a row gives.
fn has_outputs_of(library: &Library, row: &Row) -> Result<bool, shaderlift_host::library::Error> {
    for (target, output) in row.outputs {
        let parts = target.backend().parts();
        let mut hashes = Vec::new();
        for entry in library.entries_of(row.key).filter(|entry| entry.part == parts.code) {
            let reflection = library.get(row.key, entry.variant, parts.reflection)?.unwrap_or_default();
            hashes.push(Output::hash_variant(&library.read(&entry)?, &reflection));
        }
        let agrees = match output {
            Output::NotAsked => hashes.is_empty(),
            // Some of its variants may have been translated all the same.
            Output::Failed => true,
            _ => output == Output::of_variants(hashes.into_iter()),
        };
        if !agrees {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Returns the record of the whole build, or fails if the shards do not add up to one.
fn join_records(folders: &[PathBuf], records: &[Record]) -> Result<Record> {
    let first = records.first().ok_or_else(|| Error::Refused("there is nothing to merge".into()))?;
    let shard_of = |record: &Record| record.shard.unwrap_or(Shard::WHOLE);
    let shared_values = |record: &Record| {
        [
            ("chain", record.chain.clone()),
            ("targets", record.targets.join(",")),
            ("profile", record.profile.clone()),
            ("number of shards", shard_of(record).count().to_string()),
            ("inputs, by the hash of the shaders found in them", record.found.clone()),
        ]
    };
    let mut joined = Record { shard: None, ..first.clone() };
    for (folder, record) in folders.iter().zip(records) {
        for ((name, expected), (_, value)) in shared_values(first).into_iter().zip(shared_values(record)) {
            if value != expected {
                let values = format!("{:?} has {expected:?}, {folder:?} has {value:?}", folders[0]);
                return Err(Error::Refused(format!("the shards differ in their {name}: {values}")));
            }
        }
        joined.ambiguous_keys.extend_from_slice(&record.ambiguous_keys);
        joined.linked.extend_from_slice(&record.linked);
        joined.problems.extend_from_slice(&record.problems);
        joined.coverage.merge(record.coverage.clone());
        joined.warnings.extend_from_slice(&record.warnings);
    }
    for list in [&mut joined.ambiguous_keys, &mut joined.linked, &mut joined.warnings] {
        list.sort();
        list.dedup();
    }
    joined.problems.sort();
    joined.problems.dedup();

    let count = shard_of(first).count();
    for number in 1..=count {
        match records.iter().filter(|record| shard_of(record).number() == number).count() {
            0 => return Err(Error::Refused(format!("shard {number}/{count} is missing"))),
            1 => {}
            _ => return Err(Error::Refused(format!("shard {number}/{count} is given twice"))),
        }
    }
    Ok(joined)
}
