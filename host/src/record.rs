//! The record of play: what a runtime met that its library and its archive did not know. It is one folder.
//!
//! | File | Content | Who reads it |
//! | --- | --- | --- |
//! | `pairs.shlp` | The stages that ran together | The next build, which links and archives them |
//! | `KEY-HASH.shlc` | A variant that was translated on the spot | The next build, which then has it |
//! | `PLATFORM.shlv` | The pipelines that a Vulkan driver had to compile | The runtime, when it next starts |
//!
//! `docs/runtime.md` gives the formats. Each file is replaced whole, so a crash leaves the old one.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::library::Key;
use crate::library::archive::Platform;
use crate::library::format::checksum;

/// The name of the record's folder beside a library, unless a runtime names another.
pub const FOLDER: &str = "played";
/// The first bytes of a file of pairs.
pub const PAIRS_MAGIC: &[u8; 4] = b"SHLP";
const COMPILED_MAGIC: &[u8; 4] = b"SHLV";
const VERSION: u32 = 1;
const PAIRS_FILE: &str = "pairs.shlp";
/// The magic, the version, and the checksum of all that follows.
const HEADER_BYTES: usize = 16;

/// Why the bytes of a file are not what its name says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// It does not start as a file of its kind does.
    #[error("shaderlift did not write it")]
    Foreign,
    /// It has a later version of the format.
    #[error("it needs a later release of shaderlift")]
    Newer,
    /// It is cut short, or fails its checksum.
    #[error("it is damaged")]
    Damaged,
}

/// Why a record cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system refused.
    #[error("{0:?}: {1}")]
    Io(PathBuf, #[source] io::Error),
    /// A file is in the way, and is left as it is.
    #[error("{0:?} is not replaced: {1}")]
    InTheWay(PathBuf, Fault),
}

/// The pipelines that one driver compiled in play.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Compiled {
    /// Their ids, sorted.
    pub pipelines: Vec<u64>,
    /// The Vulkan pipeline cache that holds them.
    pub cache: Vec<u8>,
}

/// A record of play. Its folder is made when something is first written.
#[derive(Clone, Debug)]
pub struct Record {
    folder: PathBuf,
}

impl Record {
    /// The record in a folder.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// Its folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Adds pairs of (producer, consumer) to those that it has.
    pub fn add_pairs(&self, pairs: impl IntoIterator<Item = (Key, Key)>) -> Result<(), Error> {
        let path = self.folder.join(PAIRS_FILE);
        let mut all: BTreeSet<_> = read(&path, decode_pairs)?.into_iter().collect();
        let known = all.len();
        all.extend(pairs);
        if all.len() == known {
            return Ok(());
        }
        let keys = all.into_iter().flat_map(|(producer, consumer)| [producer.0, consumer.0]);
        self.write(&path, PAIRS_MAGIC, &keys.flat_map(u64::to_le_bytes).collect::<Vec<u8>>())
    }

    /// What a device's driver has compiled so far. A file that cannot be used only means compiling again.
    pub fn compiled(&self, platform: &Platform) -> Compiled {
        read(&self.compiled_path(platform), decode_compiled).unwrap_or_default()
    }

    /// Replaces what a device's driver has compiled.
    pub fn save_compiled(&self, platform: &Platform, compiled: &Compiled) -> Result<(), Error> {
        let path = self.compiled_path(platform);
        read(&path, decode_compiled)?;
        let numbers = [compiled.pipelines.len() as u64].into_iter().chain(compiled.pipelines.iter().copied());
        let mut body: Vec<u8> = numbers.flat_map(u64::to_le_bytes).collect();
        body.extend_from_slice(&compiled.cache);
        self.write(&path, COMPILED_MAGIC, &body)
    }

    fn compiled_path(&self, platform: &Platform) -> PathBuf {
        self.folder.join(format!("{platform}.shlv"))
    }

    fn write(&self, path: &Path, magic: &[u8; 4], body: &[u8]) -> Result<(), Error> {
        let header = [&magic[..], &VERSION.to_le_bytes(), &checksum(body).to_le_bytes()].concat();
        let write = || -> io::Result<()> {
            std::fs::create_dir_all(&self.folder)?;
            // A temporary file of the usual kind could be read by its owner alone.
            let mut file = tempfile::Builder::new().make_in(&self.folder, |path| std::fs::File::create_new(path))?;
            file.write_all(&header)?;
            file.write_all(body)?;
            file.as_file().sync_all()?;
            Ok(file.persist(path).map(drop)?)
        };
        write().map_err(|why| Error::Io(path.into(), why))
    }
}

/// A file that is missing, or that is ours and damaged, holds nothing.
fn read<T: Default>(path: &Path, decode: fn(&[u8]) -> Result<T, Fault>) -> Result<T, Error> {
    match std::fs::read(path).map(|bytes| decode(&bytes)) {
        Ok(Ok(content)) => Ok(content),
        Ok(Err(Fault::Damaged)) => Ok(T::default()),
        Ok(Err(fault)) => Err(Error::InTheWay(path.into(), fault)),
        Err(why) if why.kind() == io::ErrorKind::NotFound => Ok(T::default()),
        Err(why) => Err(Error::Io(path.into(), why)),
    }
}

fn body_of<'a>(file: &'a [u8], magic: &[u8; 4]) -> Result<&'a [u8], Fault> {
    if !file.starts_with(magic) && !file.is_empty() {
        return Err(Fault::Foreign);
    }
    let (header, body) = file.split_first_chunk::<HEADER_BYTES>().ok_or(Fault::Damaged)?;
    if header[4..8] != VERSION.to_le_bytes() {
        return Err(Fault::Newer);
    }
    if header[8..] == checksum(body).to_le_bytes() { Ok(body) } else { Err(Fault::Damaged) }
}

fn numbers(bytes: &[u8]) -> Vec<u64> {
    bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect()
}

/// The pairs of (producer, consumer) in a file of pairs.
pub fn decode_pairs(file: &[u8]) -> Result<Vec<(Key, Key)>, Fault> {
    let keys = numbers(body_of(file, PAIRS_MAGIC)?);
    Ok(keys.as_chunks().0.iter().map(|&[producer, consumer]| (Key(producer), Key(consumer))).collect())
}

fn decode_compiled(file: &[u8]) -> Result<Compiled, Fault> {
    let (count, rest) = body_of(file, COMPILED_MAGIC)?.split_first_chunk().ok_or(Fault::Damaged)?;
    let bytes = u64::from_le_bytes(*count).saturating_mul(size_of::<u64>() as u64);
    let (ids, cache) =
        usize::try_from(bytes).ok().and_then(|bytes| rest.split_at_checked(bytes)).ok_or(Fault::Damaged)?;
    Ok(Compiled { pipelines: numbers(ids), cache: cache.into() })
}
