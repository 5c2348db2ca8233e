//! `shader_map.tsv`: a row for each distinct shader of a build. A port checks it in, and compares builds by it.

mod diff;
mod tally;

use std::io::{self, Write};
use std::path::Path;

pub use diff::{Change, Difference, diff};
use shaderlift_host::library::Key;
pub use tally::Tally;

use crate::output::MAP;
use crate::text::{self, escape, unescape};
use crate::{Error, Result};

/// Columns are found by name, so later releases may add some.
const COLUMNS: [&str; 15] = [
    "key",
    "stage",
    "isa",
    "status",
    "source",
    "copies",
    "bytes",
    "spirv",
    "msl",
    "losses",
    "assumptions",
    "cause",
    "failure",
    "kernel",
    "patch",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Ok,
    Lossy,
    Failed,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Lossy => "lossy",
            Self::Failed => "failed",
        }
    }
}

/// What became of a shader for one target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    NotAsked,
    Failed,
    /// A hash of the code and reflection of every variant. The chain's id is no part of it.
    Hash(u64),
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row {
    pub key: Key,
    pub stage: String,
    pub isa: String,
    pub status: Status,
    /// Where the shader was found, relative to its input: the first place by name, if there are several.
    pub source: String,
    /// How many times it was found.
    pub copies: u32,
    /// The size of its guest code.
    pub bytes: u32,
    pub spirv: Output,
    pub msl: Output,
    pub losses: Tally,
    pub assumptions: Tally,
    /// Why it failed, in words that other shaders share. Empty if it did not.
    pub cause: String,
    /// The whole message, with the offset and the instruction.
    pub failure: String,
    /// `copy` or `fill` for a kernel that has a copy plan, else empty.
    pub kernel: String,
    /// The forms of the hand patch that stands for it, such as `ir` or `spv metal`. Empty if there is none.
    pub patch: String,
}

/// The rows of a build, ordered by key.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Map {
    rows: Vec<Row>,
}

impl Map {
    pub(crate) fn new(mut rows: Vec<Row>) -> Self {
        rows.sort_by_key(|row| row.key);
        Self { rows }
    }

    /// Reads a map, or the map in a build's folder.
    pub fn read(path: &Path) -> Result<Self> {
        let path = if path.is_dir() { &path.join(MAP) } else { path };
        let text = text::read(path)?;
        let mut lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
        let header: Vec<_> =
            lines.next().map(|(line, _)| line.split('\t').map(str::trim).collect()).unwrap_or_default();
        let places = COLUMNS.map(|column| header.iter().position(|name| name.eq_ignore_ascii_case(column)));
        if places[..4].contains(&None) {
            return Err(Error::at_line(path, 1, "not a shader map: it needs the columns key, stage, isa and status"));
        }
        let rows = lines.map(|(line, number)| {
            let cells: Vec<_> = line.split('\t').collect();
            let cells = places.map(|place| place.and_then(|place| cells.get(place).copied()).unwrap_or_default());
            parse_row(cells).map_err(|message| Error::at_line(path, number, message))
        });
        Ok(Self::new(rows.collect::<Result<_>>()?))
    }

    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    pub(crate) fn into_rows(self) -> Vec<Row> {
        self.rows
    }

    pub fn get(&self, key: Key) -> Option<&Row> {
        self.rows.binary_search_by_key(&key, |row| row.key).ok().map(|at| &self.rows[at])
    }

    pub fn count(&self, status: Status) -> usize {
        self.rows.iter().filter(|row| row.status == status).count()
    }

    pub(crate) fn write(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "{}", COLUMNS.join("\t"))?;
        for row in &self.rows {
            out.write_all(&row.key.digits())?;
            write_cells(out, [&row.stage, &row.isa, row.status.name(), &row.source])?;
            write!(out, "\t{}\t{}", row.copies, row.bytes)?;
            for output in [row.spirv, row.msl] {
                out.write_all(b"\t")?;
                match output {
                    Output::NotAsked => {}
                    Output::Failed => out.write_all(b"failed")?,
                    Output::Hash(hash) => out.write_all(&Key(hash).digits())?,
                }
            }
            write_cells(out, [row.losses.as_str(), row.assumptions.as_str(), &row.cause, &row.failure])?;
            writeln!(out, "\t{}\t{}", escape(&row.kernel), escape(&row.patch))?;
        }
        Ok(())
    }
}

fn write_cells(out: &mut impl Write, cells: [&str; 4]) -> io::Result<()> {
    cells.into_iter().try_for_each(|cell| out.write_all(b"\t").and_then(|()| out.write_all(escape(cell).as_bytes())))
}

fn parse_row(cells: [&str; COLUMNS.len()]) -> Result<Row, String> {
    let [
        key,
        stage,
        isa,
        status,
        source,
        copies,
        bytes,
        spirv,
        msl,
        losses,
        assumptions,
        cause,
        failure,
        kernel,
        patch,
    ] = cells;
    let count = |cell: &str| match cell.trim() {
        "" => Ok(0),
        digits => digits.parse().map_err(|_| format!("{cell:?} is not a count")),
    };
    let output = |cell: &str| match cell.trim() {
        "" => Ok(Output::NotAsked),
        "failed" => Ok(Output::Failed),
        digits => digits.parse().map(|Key(hash)| Output::Hash(hash)).map_err(|_| format!("{cell:?} is not a hash")),
    };
    Ok(Row {
        key: key.trim().parse::<Key>().map_err(|error| error.to_string())?,
        stage: unescape(stage),
        isa: unescape(isa),
        status: [Status::Ok, Status::Lossy, Status::Failed]
            .into_iter()
            .find(|known| known.name().eq_ignore_ascii_case(status.trim()))
            .ok_or_else(|| format!("{status:?} is not a status: ok, lossy or failed"))?,
        source: unescape(source),
        copies: count(copies)?,
        bytes: count(bytes)?,
        spirv: output(spirv)?,
        msl: output(msl)?,
        losses: Tally::from_text(unescape(losses)),
        assumptions: Tally::from_text(unescape(assumptions)),
        cause: unescape(cause),
        failure: unescape(failure),
        kernel: unescape(kernel),
        patch: unescape(patch),
    })
}
