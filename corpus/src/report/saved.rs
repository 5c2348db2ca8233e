//! Reads a map as a build wrote it, or as a spreadsheet saved it again.
//!
//! A spreadsheet may change the delimiter, quote cells, move columns, and put a title above the headings. It also
//! takes about one key in a thousand for a number, and rounds it: `1234567890123456` comes back as `1.23457E+15`, and
//! `00000000001234e5` as `123400000`. Such a row is matched with the build that it is compared to by its source.

use std::path::{Path, PathBuf};

use shaderlift_host::library::Key;

use super::map::{Column, MAP};
use super::{Map, Output, Row, Status, Tally};
use crate::files;
use crate::shard::Shard;
use crate::text::{self, unescape};
use crate::{Error, Result};

const DELIMITERS: [u8; 3] = [b'\t', b',', b';'];
const REQUIRED_COLUMNS: [Column; 4] = [Column::Key, Column::Stage, Column::Isa, Column::Status];
/// How far from its key a rounded number may lie. A narrow column shows only two digits.
const ROUNDING: f64 = 0.05;

/// A map from a file. Some of its keys may have been rounded.
pub struct SavedMap {
    path: PathBuf,
    rows: Vec<Row>,
    /// The rows whose key reads as a decimal number.
    numeric: Vec<NumericKey>,
}

struct NumericKey {
    line: usize,
    cell: String,
    number: f64,
    row: Row,
}

impl Map {
    /// Reads a map, or the map in a build's folder. Every key must be whole.
    pub fn read(path: &Path) -> Result<Self> {
        SavedMap::read(path)?.restore_keys(&Self::default(), None)
    }
}

impl SavedMap {
    /// Reads a map, or the map in a build's folder.
    pub fn read(path: &Path) -> Result<Self> {
        let path = if path.is_dir() { path.join(MAP) } else { path.into() };
        let text = files::read_text(&path)?;
        let Some(heading) = Heading::find(&text) else {
            return Err(Error::at_line(&path, 1, "not a shader map: it needs the columns key, stage, isa and status"));
        };

        let mut saved = Self { path, rows: Vec::new(), numeric: Vec::new() };
        let mut reader = reader_of(&text, heading.delimiter);
        let mut record = csv::StringRecord::new();
        while reader.read_record(&mut record).map_err(|error| Error::at_line(&saved.path, heading.line, error))? {
            let line = record.position().map_or(0, |position| position.line() as usize);
            if line > heading.line && record.iter().any(|cell| !cell.trim().is_empty()) {
                saved.add_row(&heading, &record, line).map_err(|why| Error::at_line(&saved.path, line, why))?;
            }
        }
        Ok(saved)
    }

    /// Returns the map, with each rounded key restored from the shader of `current` that has the same source.
    ///
    /// If `current` is only one `shard` of a build, a row that fits none of its shaders is left to the other shards.
    pub fn restore_keys(self, current: &Map, shard: Option<Shard>) -> Result<Map> {
        let Self { path, mut rows, numeric } = self;
        let candidates: Vec<(f64, &Row)> =
            current.rows().iter().filter_map(|row| Some((as_number(&row.key.to_string())?, row))).collect();
        for NumericKey { line, cell, number, row } in numeric {
            let as_written = cell.parse::<Key>().ok();
            let restored = candidates.iter().find(|(exact, candidate)| {
                candidate.source == row.source && (*exact == number || (exact - number).abs() <= ROUNDING * exact)
            });
            let key = match (as_written, restored) {
                (Some(key), _) if current.get(key).is_some() => key,
                (_, Some((_, candidate))) => candidate.key,
                (_, None) if shard.is_some() && (as_written.is_none() || is_maybe_rounded(&cell)) => continue,
                (Some(key), None) => key,
                (None, None) => {
                    let advice = "delete the row if its shader is gone, or import the key column as text";
                    let message = format!(
                        "a spreadsheet has turned this key into the number {cell:?}, and no shader of {:?} fits it; \
                         {advice}",
                        row.source
                    );
                    return Err(Error::at_line(&path, line, message));
                }
            };
            rows.push(Row { key, ..row });
        }
        Ok(Map::new(rows))
    }

    fn add_row(&mut self, heading: &Heading, record: &csv::StringRecord, line: usize) -> Result<(), String> {
        let mut row = Row::new(Key(0));
        let mut key_cell = "";
        for &(column, index) in &heading.columns {
            let cell = record.get(index).unwrap_or_default();
            match column {
                // A user keeps a spreadsheet from reading a number by typing an apostrophe before it.
                Column::Key => key_cell = cell.trim().trim_start_matches('\''),
                Column::Stage => row.stage = unescape(cell),
                Column::Isa => row.isa = unescape(cell),
                Column::Status => row.status = parse_status(cell.trim())?,
                Column::Source => row.source = unescape(cell),
                Column::Copies => row.copies = parse_count(cell.trim())?,
                Column::Bytes => row.bytes = parse_count(cell.trim())?,
                Column::Output(target) => row.set_output(target, parse_output(cell.trim().trim_start_matches('\''))?),
                Column::Losses => row.losses = Tally::from_text(unescape(cell.trim())),
                Column::Assumptions => row.assumptions = Tally::from_text(unescape(cell.trim())),
                Column::Cause => row.cause = unescape(cell),
                Column::Failure => row.failure = unescape(cell),
                Column::Kernel => row.kernel = unescape(cell),
                Column::Patch => row.patch = unescape(cell),
            }
        }
        match as_number(key_cell) {
            Some(number) => self.numeric.push(NumericKey { line, cell: key_cell.into(), number, row }),
            None => self.rows.push(Row { key: key_cell.parse::<Key>().map_err(|error| error.to_string())?, ..row }),
        }
        Ok(())
    }
}

/// Whether a file starts as a map does that a build wrote, and so holds nothing that a build would not write again.
pub(crate) fn looks_like_a_map(head: &[u8]) -> bool {
    let text = text::decode(head);
    let names = text.lines().next().unwrap_or_default().split('\t');
    names.eq(Column::all().into_iter().map(Column::name))
}

/// The row that names the columns.
struct Heading {
    line: usize,
    delimiter: u8,
    /// Each known column, with its index in a row.
    columns: Vec<(Column, usize)>,
}

impl Heading {
    fn find(text: &str) -> Option<Self> {
        let mut lines = text.lines().zip(1..).filter(|(line, _)| line.to_ascii_lowercase().contains("status"));
        lines.find_map(|(text, line)| DELIMITERS.into_iter().find_map(|delimiter| Self::parse(text, line, delimiter)))
    }

    fn parse(text: &str, line: usize, delimiter: u8) -> Option<Self> {
        let names = reader_of(text, delimiter).into_records().next()?.ok()?;
        let index_of = |column: Column| names.iter().position(|name| name.trim().eq_ignore_ascii_case(column.name()));
        if REQUIRED_COLUMNS.into_iter().any(|column| index_of(column).is_none()) {
            return None;
        }
        let columns = Column::all().into_iter().filter_map(|column| Some((column, index_of(column)?)));
        Some(Self { line, delimiter, columns: columns.collect() })
    }
}

fn reader_of(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

/// The number that a spreadsheet takes a cell for, or wrote into it. Some write a decimal comma.
fn as_number(cell: &str) -> Option<f64> {
    cell.replace(',', ".").parse().ok()
}

/// A spreadsheet keeps 15 digits of a number, and shows the sixteenth as 0.
fn is_maybe_rounded(key: &str) -> bool {
    key.ends_with('0') && key.bytes().all(|digit| digit.is_ascii_digit())
}

fn parse_status(cell: &str) -> Result<Status, String> {
    let status =
        [Status::Ok, Status::Lossy, Status::Failed].into_iter().find(|it| it.name().eq_ignore_ascii_case(cell));
    status.ok_or_else(|| format!("{cell:?} is not a status: ok, lossy or failed"))
}

/// A count is whole, so a mark before three digits separates thousands and any other starts a fraction of zeros.
fn parse_count(cell: &str) -> Result<u32, String> {
    let whole = match cell.rsplit_once(['.', ',']) {
        Some((whole, "0" | "00")) => whole,
        _ => cell,
    };
    let digits = whole.replace(|mark: char| mark.is_whitespace() || ".,'".contains(mark), "");
    if digits.is_empty() { Ok(0) } else { digits.parse().map_err(|_| format!("{cell:?} is not a count")) }
}

fn parse_output(cell: &str) -> Result<Output, String> {
    match cell.parse() {
        Ok(Key(hash)) => Ok(Output::Hash(hash)),
        Err(_) if cell.is_empty() => Ok(Output::NotAsked),
        Err(_) if cell.eq_ignore_ascii_case("failed") => Ok(Output::Failed),
        Err(_) if as_number(cell).is_some() => Ok(Output::HashLost),
        Err(_) => Err(format!("{cell:?} is not a hash")),
    }
}
