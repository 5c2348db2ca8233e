//! A build's folder: its library, map, report and record, and how they are written.

pub(crate) mod library;
pub(crate) mod loose;
pub(crate) mod publish;
pub(crate) mod record;
mod report;

use std::io::Write;
use std::path::Path;

use shaderlift_host::library::Library;

use crate::map::Map;
use crate::{Error, Result};
use publish::Publication;
use record::Record;

pub(crate) const LIBRARY: &str = "library.shl";
pub(crate) const MAP: &str = "shader_map.tsv";
const REPORT: &str = "report.html";
const RECORD: &str = "build.json";

/// Opens a library, or the library in a build's folder.
pub fn open_library(path: &Path) -> Result<Library> {
    let path = if path.is_dir() { path.join(LIBRARY) } else { path.into() };
    Library::open(&path).map_err(|cause| Error::Library { path, cause })
}

/// Stages everything but the library.
pub(crate) fn stage_descriptions(publication: &mut Publication, map: &Map, record: &Record) -> Result<()> {
    let mut table = Vec::with_capacity(map.rows().len() * 160);
    publication.stage(MAP, |out| map.write(&mut table).and_then(|()| out.write_all(&table)))?;
    publication.stage(REPORT, |out| report::write(out, &record.headline(), &record.warnings, &table))?;
    publication.stage(RECORD, |out| Ok(serde_json::to_writer_pretty(out, record)?))
}
