//! `shader_map.tsv`: a row for each distinct shader of a build. A port checks it in, and compares builds by it.

use std::io::{self, Write};

use shaderlift_compiler::Target;
use shaderlift_host::library::Key;
use shaderlift_host::library::format::checksum;

use super::Tally;
use crate::text::escape;

/// The map's name in a build's folder.
pub(crate) const MAP: &str = "shader_map.tsv";

/// The worst that became of a shader, over its targets and variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// It was translated exactly.
    Ok,
    /// It was translated, with losses.
    Lossy,
    /// A translation failed.
    Failed,
}

impl Status {
    /// The word in the map.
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
    /// The build was not for this target.
    NotAsked,
    /// Some variant failed.
    Failed,
    /// A hash of the code and reflection of every variant. The chain's id is no part of it.
    Hash(u64),
    /// It was translated, and a spreadsheet has since rounded its hash.
    HashLost,
}

impl Output {
    /// The hash of one variant.
    pub(crate) fn hash_variant(code: &[u8], reflection: &[u8]) -> u64 {
        join_hashes(checksum(code), checksum(reflection))
    }

    /// The output of a shader whose variants have these hashes, in order.
    pub(crate) fn of_variants(hashes: impl Iterator<Item = u64>) -> Self {
        hashes.reduce(join_hashes).map_or(Self::Failed, Self::Hash)
    }
}

fn join_hashes(first: u64, second: u64) -> u64 {
    checksum([first.to_le_bytes(), second.to_le_bytes()].as_flattened())
}

/// One distinct shader.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row {
    /// The key that names it.
    pub key: Key,
    /// Its stage, or `unknown` if that could not be read.
    pub stage: String,
    /// Its instruction set, or `unknown`.
    pub isa: String,
    /// The worst that became of it.
    pub status: Status,
    /// Where it was found, relative to its input. Of several places, this is the first by name.
    pub source: String,
    /// How many times it was found.
    pub copies: u32,
    /// The size of its guest code, or 0 if it was too damaged to read.
    pub bytes: u32,
    /// What became of it for each target.
    pub outputs: [(Target, Output); Target::ALL.len()],
    /// Where its translations are knowingly not exact.
    pub losses: Tally,
    /// The state that is fixed in its code.
    pub assumptions: Tally,
    /// Why it failed, in words that other shaders share. Empty if it did not.
    pub cause: String,
    /// The whole message, with the offset and the instruction.
    pub failure: String,
    /// `copy` or `fill` for a kernel that has a copy plan. Otherwise empty.
    pub kernel: String,
    /// The forms of its hand patch, such as `ir` or `spv metal`. Empty if there is none.
    pub patch: String,
}

impl Row {
    /// A row that says nothing but its key.
    pub(crate) fn new(key: Key) -> Self {
        Self {
            key,
            stage: String::new(),
            isa: String::new(),
            status: Status::Ok,
            source: String::new(),
            copies: 0,
            bytes: 0,
            outputs: Target::ALL.map(|target| (target, Output::NotAsked)),
            losses: Tally::default(),
            assumptions: Tally::default(),
            cause: String::new(),
            failure: String::new(),
            kernel: String::new(),
            patch: String::new(),
        }
    }

    /// What became of it for one target.
    pub fn output(&self, target: Target) -> Output {
        self.outputs.iter().find(|(own, _)| *own == target).map_or(Output::NotAsked, |(_, output)| *output)
    }

    pub(crate) fn set_output(&mut self, target: Target, output: Output) {
        if let Some((_, own)) = self.outputs.iter_mut().find(|(own, _)| *own == target) {
            *own = output;
        }
    }

    /// Whether it stands for a damaged file. Its key is then made of the damaged bytes, and no game asks for it.
    pub(super) fn is_unreadable(&self) -> bool {
        self.status == Status::Failed && self.bytes == 0
    }
}

/// A column of the map. Readers find columns by name, so later releases may add some.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Column {
    Key,
    Stage,
    Isa,
    Status,
    Source,
    Copies,
    Bytes,
    Output(Target),
    Losses,
    Assumptions,
    Cause,
    Failure,
    Kernel,
    Patch,
}

impl Column {
    /// In the order in which they are written.
    pub fn all() -> Vec<Self> {
        let mut all = vec![Self::Key, Self::Stage, Self::Isa, Self::Status, Self::Source, Self::Copies, Self::Bytes];
        all.extend(Target::ALL.map(Self::Output));
        all.extend([Self::Losses, Self::Assumptions, Self::Cause, Self::Failure, Self::Kernel, Self::Patch]);
        all
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Key => "key",
            Self::Stage => "stage",
            Self::Isa => "isa",
            Self::Status => "status",
            Self::Source => "source",
            Self::Copies => "copies",
            Self::Bytes => "bytes",
            Self::Output(target) => target.name(),
            Self::Losses => "losses",
            Self::Assumptions => "assumptions",
            Self::Cause => "cause",
            Self::Failure => "failure",
            Self::Kernel => "kernel",
            Self::Patch => "patch",
        }
    }

    fn write_cell(self, row: &Row, out: &mut impl Write) -> io::Result<()> {
        let text = match self {
            Self::Key => return out.write_all(&row.key.digits()),
            Self::Copies => return write!(out, "{}", row.copies),
            Self::Bytes => return write!(out, "{}", row.bytes),
            Self::Output(target) => match row.output(target) {
                Output::Hash(hash) => return out.write_all(&Key(hash).digits()),
                Output::Failed => "failed",
                Output::NotAsked | Output::HashLost => "",
            },
            Self::Stage => &row.stage,
            Self::Isa => &row.isa,
            Self::Status => row.status.name(),
            Self::Source => &row.source,
            Self::Losses => row.losses.as_str(),
            Self::Assumptions => row.assumptions.as_str(),
            Self::Cause => &row.cause,
            Self::Failure => &row.failure,
            Self::Kernel => &row.kernel,
            Self::Patch => &row.patch,
        };
        out.write_all(escape(text).as_bytes())
    }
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

    /// Every row, ordered by key.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    pub(crate) fn into_rows(self) -> Vec<Row> {
        self.rows
    }

    /// The row of one shader.
    pub fn get(&self, key: Key) -> Option<&Row> {
        self.rows.binary_search_by_key(&key, |row| row.key).ok().map(|index| &self.rows[index])
    }

    /// How many shaders have this status.
    pub fn count(&self, status: Status) -> usize {
        self.rows.iter().filter(|row| row.status == status).count()
    }

    pub(crate) fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let columns = Column::all();
        writeln!(out, "{}", columns.iter().map(|column| column.name()).collect::<Vec<_>>().join("\t"))?;
        for row in &self.rows {
            for (index, column) in columns.iter().enumerate() {
                if index > 0 {
                    out.write_all(b"\t")?;
                }
                column.write_cell(row, out)?;
            }
            out.write_all(b"\n")?;
        }
        Ok(())
    }
}
