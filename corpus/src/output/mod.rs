//! A build's folder: its library, map, report and record, and how they are published together.

mod loose;
mod record;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use shaderlift_host::library::{Library, Part, format};

pub(crate) use self::record::{Record, StoredPath};
use crate::files::{self, Ledger, Publication};
use crate::library::{EntrySource, Layout};
use crate::report::{self, MAP, Map, Verified, page, verified};
use crate::{Error, Problem, Result};

pub(crate) const LIBRARY: &str = "library.shl";
const REPORT: &str = "report.html";
const RECORD: &str = "build.json";

/// Opens a library, or the library in a build's folder.
pub fn open_library(path: &Path) -> Result<Library> {
    let path = if path.is_dir() { path.join(LIBRARY) } else { path.into() };
    Library::open(&path).map_err(Error::in_library(&path))
}

/// The files that a build could not search, given its folder or the map in that folder. None for any other path.
pub fn problems_of_build(path: &Path) -> Vec<Problem> {
    let folder = if path.file_name().is_some_and(|name| name == MAP) { &path.with_file_name("") } else { path };
    let Ok(Record { problems, coverage, .. }) = Record::read(folder) else { return Vec::new() };
    problems.into_iter().chain(coverage.unsearched_as_problems()).collect()
}

/// Adds what `verify` has found of `library` on a device to the report in `folder`.
pub fn note_verification(folder: &Path, library: &Library, device: &str, results: &[Verified]) -> Result<()> {
    let mut publication = Publication::begin(folder)?;
    if open_library(folder)?.id() != library.id() {
        return Err(Error::Refused("the library was built again meanwhile".into()));
    }
    let page = verified::add_to_page(&files::read_text(&folder.join(REPORT))?, device, results);
    let page = page.ok_or_else(|| Error::Refused("it has no place for them; build again".into()))?;
    publication.stage(REPORT, |out| out.write_all(page.as_bytes()))?;
    publication.commit()
}

/// Returns a test of whether a path is one of the files that a build has published in `folder`.
pub(crate) fn own_files(folder: &Path) -> Result<impl Fn(&Path) -> bool + use<>> {
    let mut paths = FxHashSet::default();
    if Record::read(folder).is_ok() {
        let folder = folder.canonicalize().map_err(Error::reading(folder))?;
        let ledger = Ledger::open(&folder)?;
        paths.extend([LIBRARY, MAP, REPORT, RECORD].into_iter().chain(ledger.names()).map(|name| folder.join(name)));
    }
    // Resolving a path is slow, and nearly every file is ruled out by its name.
    let names: FxHashSet<OsString> = paths.iter().filter_map(|path: &PathBuf| Some(path.file_name()?.into())).collect();
    Ok(move |path: &Path| {
        path.file_name().is_some_and(|name| names.contains(name))
            && path.canonicalize().is_ok_and(|path| paths.contains(&path))
    })
}

/// Fails if publishing into `folder` would replace a file of the user's.
///
/// A record says that we wrote the other three files, however damaged they are now. Without one, each file must be
/// recognised by its own content: a port often checks in the map alone.
pub(crate) fn ensure_replaceable(folder: &Path) -> Result<()> {
    if Record::read(folder).is_ok() {
        return Ok(());
    }
    files::ensure_replaceable(&folder.join(RECORD), record::looks_like_a_record)?;
    files::ensure_replaceable(&folder.join(REPORT), page::looks_like_a_report)?;
    files::ensure_replaceable(&folder.join(MAP), report::looks_like_a_map)?;
    files::ensure_replaceable(&folder.join(LIBRARY), |head| head.starts_with(format::MAGIC))
}

/// Replaces the outputs in `folder`. With `write_loose`, each translation is also written as a file of its own.
///
/// Returns the loose files that do not match the library, because they are the user's and were left as they are.
pub(crate) fn publish(
    folder: &Path,
    library: &Layout<impl EntrySource>,
    map: &Map,
    record: &Record,
    write_loose: bool,
) -> Result<Vec<Problem>> {
    let mut publication = Publication::begin(folder)?;
    ensure_replaceable(folder)?;
    let library_changes = !library.is_at(&folder.join(LIBRARY));
    if library_changes {
        publication.stage(LIBRARY, |out| files::syncing_meanwhile(out, |out| library.write(out)))?;
    }
    let mut table = Vec::with_capacity(map.rows().len() * 160);
    publication.stage(MAP, |out| {
        map.write(&mut table)?;
        out.write_all(&table)
    })?;
    publication.stage(REPORT, |out| {
        page::write(out, &record.headline(), &record.warnings, &record.coverage, &refusal_table(library)?, &table)
    })?;
    publication.stage(RECORD, |out| Ok(serde_json::to_writer_pretty(out, record)?))?;

    // Loose files go before their library does, so that not even a kill leaves them beside another.
    let mut mismatched = if library_changes { loose::remove(folder)? } else { Vec::new() };
    publication.commit()?;
    if write_loose {
        mismatched.extend(loose::write(folder)?);
    }
    mismatched.sort();
    mismatched.dedup();
    let message = "it does not match the library, and is left as it is, since it holds someone's own work";
    Ok(mismatched.into_iter().map(|source| Problem { source, message: message.into() }).collect())
}

/// For the report: a heading, and then the key and the reason of each translation that the library's host would refuse.
///
/// It is empty if the build named no host.
fn refusal_table(library: &Layout<impl EntrySource>) -> io::Result<String> {
    let Some(device) = &library.host().device else { return Ok(String::new()) };
    let mut table = String::from("key\treason\n");
    for content in library.contents(Part::SpirvReflection) {
        let (entry, reflection) = content?;
        if let Some(reason) = report::refusal(device, &reflection).map_err(io::Error::other)? {
            table.push_str(&format!("{}\t{reason}\n", entry.key));
        }
    }
    Ok(table)
}
