//! Joins the folders of `build --shard` into what one whole build would have written.

use std::io;
use std::path::{Path, PathBuf};

use crate::build::Shard;
use crate::map::Map;
use crate::output::library::Layout;
use crate::output::publish::Publication;
use crate::output::record::Record;
use crate::output::{self, LIBRARY, open_library};
use crate::{Error, Result};

/// Publishes the union of `shards` in `out`, and returns its map. Every shard of the build must be there, once.
pub fn merge(shards: &[PathBuf], out: &Path) -> Result<Map> {
    let records = shards.iter().map(|folder| Record::read(folder)).collect::<Result<Vec<_>>>()?;
    let mut record = join_records(shards, &records)?;
    record.shard = None;

    let libraries = shards.iter().map(|folder| open_library(folder)).collect::<Result<Vec<_>>>()?;
    let stamp = libraries[0].stamp();
    let mut rows = Vec::new();
    let mut entries = Vec::new();
    let mut pairs = Vec::new();
    for (folder, library) in shards.iter().zip(&libraries) {
        library.verify().map_err(|cause| Error::Library { path: folder.join(LIBRARY), cause })?;
        if library.stamp() != stamp {
            return Err(Error::Refused(format!(
                "the libraries of {:?} and {folder:?} differ in their stamps",
                shards[0]
            )));
        }
        rows.extend(Map::read(folder)?.into_rows());
        entries.extend(library.entries().map(|entry| (entry, (library, entry))));
        pairs.extend(library.pairs());
    }
    let map = Map::new(rows);
    let layout = Layout::new(stamp, entries, pairs);

    let mut publication = Publication::begin(out)?;
    publication.stage(LIBRARY, |file| {
        layout.write(file, |_, (library, entry), stored| {
            library.stored(entry).map_err(io::Error::other)?.clone_into(stored);
            Ok(())
        })
    })?;
    output::stage_descriptions(&mut publication, &map, &record)?;
    publication.commit()?;
    Ok(map)
}

fn join_records(folders: &[PathBuf], records: &[Record]) -> Result<Record> {
    let mut joined = records.first().cloned().ok_or_else(|| Error::Refused("there is nothing to merge".into()))?;
    let shard = |record: &Record| record.shard.unwrap_or(Shard::WHOLE);
    let settings = |record: &Record| {
        [
            ("chain", record.chain.clone()),
            ("targets", record.targets.join(",")),
            ("profile", record.profile.clone()),
            ("number of shards", shard(record).count().to_string()),
        ]
    };
    for (folder, record) in folders.iter().zip(records) {
        if let Some(((name, first), (_, this))) = settings(&joined).iter().zip(&settings(record)).find(|(a, b)| a != b)
        {
            return Err(Error::Refused(format!(
                "the shards differ in their {name}: {:?} has {first:?}, {folder:?} has {this:?}",
                folders[0]
            )));
        }
        joined.warnings.extend_from_slice(&record.warnings);
        joined.linked.extend_from_slice(&record.linked);
    }
    for list in [&mut joined.warnings, &mut joined.linked] {
        list.sort();
        list.dedup();
    }

    let count = shard(&joined).count();
    for number in 1..=count {
        match records.iter().filter(|record| shard(record).number() == number).count() {
            1 => {}
            0 => return Err(Error::Refused(format!("shard {number}/{count} is missing"))),
            _ => return Err(Error::Refused(format!("shard {number}/{count} is given twice"))),
        }
    }
    Ok(joined)
}
