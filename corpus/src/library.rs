//! Writes the format that `shaderlift_host::library` reads.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use rayon::prelude::*;
use shaderlift_host::library::codec::{Codec, MAX_EXPANSION};
use shaderlift_host::library::format::{self, Blob, HEADER_BYTES, Header};
use shaderlift_host::library::storage::fill_from;
use shaderlift_host::library::{AssumedHost, Entry, Key, Library, Part, Stamp, instructions, words};

/// Higher levels make MSL no smaller, and lower ones are hardly quicker. `docs/figures.md` has the measurements.
const ZSTD_LEVEL: i32 = 1;
/// Entries are written and compared in runs of about this size.
const RUN_BYTES: u64 = 1 << 20;

/// Compresses one entry after another for the latest format, reusing its memory.
#[derive(Default)]
pub(crate) struct Compressor {
    zstd: zstd::zstd_safe::CCtx<'static>,
    /// The stored entries, and then room that was used before. Each codec writes straight into it.
    block: Vec<u8>,
    stored_bytes: usize,
}

impl Compressor {
    /// Forgets what was appended.
    pub fn clear(&mut self) {
        self.stored_bytes = 0;
    }

    /// The stored forms of all that was appended.
    pub fn stored(&self) -> &[u8] {
        &self.block[..self.stored_bytes]
    }

    /// Appends the stored form of `plain`.
    pub fn append(&mut self, part: Part, plain: &[u8]) -> Blob {
        let start = self.stored_bytes;
        self.stored_bytes += match self.compress(Codec::of(format::VERSION, part), plain) {
            Some(length) if length < plain.len() && plain.len() <= length * MAX_EXPANSION => length,
            _ => {
                room(&mut self.block, start, plain.len()).copy_from_slice(plain);
                plain.len()
            }
        };
        Blob::describe(&self.block[start..self.stored_bytes], plain.len() as u32)
    }

    /// Writes `plain` after the stored entries. Returns its length there, or `None` if the codec does not take it.
    fn compress(&mut self, codec: Codec, plain: &[u8]) -> Option<usize> {
        let block = &mut self.block;
        let start = self.stored_bytes;
        match codec {
            Codec::Words => Some(words::pack(plain, room(block, start, words::max_packed_bytes(plain.len())))),
            Codec::Instructions => {
                instructions::pack(plain, room(block, start, instructions::max_packed_bytes(plain.len())))
            }
            Codec::Zstd => {
                let out = room(block, start, zstd::zstd_safe::compress_bound(plain.len()));
                self.zstd.compress(out, plain, ZSTD_LEVEL).ok()
            }
            Codec::Lz4 => None,
        }
    }
}

/// Returns so many bytes of a block, which grows if it must.
fn room(block: &mut Vec<u8>, start: usize, bytes: usize) -> &mut [u8] {
    block.resize(block.len().max(start + bytes), 0);
    &mut block[start..start + bytes]
}

/// Where the stored bytes of an entry are until the library is written.
pub(crate) trait EntrySource: Sync {
    /// Fills `stored`, which has their length, with the stored bytes of `entry`.
    fn fetch(&self, entry: &Entry, stored: &mut [u8]) -> io::Result<()>;
}

impl EntrySource for Vec<u8> {
    fn fetch(&self, _: &Entry, stored: &mut [u8]) -> io::Result<()> {
        self.as_slice().read_exact(stored)
    }
}

/// A library that is laid out and not yet written. The bytes of each entry are still at their source.
pub(crate) struct Layout<S> {
    header: Header,
    host: AssumedHost,
    entries: Vec<(Entry, S)>,
    tables: Vec<u8>,
}

impl<S: EntrySource> Layout<S> {
    /// Orders and places `entries`, so that equal content gives equal bytes. Their offsets are ignored.
    pub fn new(stamp: Stamp, host: AssumedHost, mut entries: Vec<(Entry, S)>, mut pairs: Vec<(Key, Key)>) -> Self {
        entries.sort_by_key(|(entry, _)| (entry.key, entry.variant, entry.part));
        pairs.sort_unstable();
        pairs.dedup();

        let mut tables = Vec::with_capacity(entries.len() * format::ENTRY_BYTES + pairs.len() * format::PAIR_BYTES);
        let host_text = host.encode();
        let mut offset = (HEADER_BYTES + host_text.len()) as u64;
        for (entry, _) in &mut entries {
            entry.offset = offset;
            offset += u64::from(entry.blob.stored_bytes);
            tables.extend_from_slice(&entry.encode());
        }
        tables.extend(pairs.iter().copied().flat_map(format::encode_pair));
        let header = Header {
            version: format::VERSION,
            stamp,
            index_offset: offset,
            entries: entries.len() as u32,
            pairs: pairs.len() as u32,
            tables_checksum: format::checksum(&tables),
            host_bytes: host_text.len() as u32,
            host_checksum: format::host_checksum(host_text.as_bytes()),
        };
        Self { header, host, entries, tables }
    }

    /// Marks the library as one of an earlier format, in whose codecs its entries must be.
    pub fn in_format(mut self, version: u32) -> Self {
        self.header.version = version;
        self
    }

    pub fn host(&self) -> &AssumedHost {
        &self.host
    }

    /// The entries of one part in order, each with its uncompressed bytes. Damage is an error of the kind `InvalidData`.
    pub fn contents(&self, part: Part) -> impl Iterator<Item = io::Result<(Entry, Vec<u8>)>> {
        self.entries.iter().filter(move |(entry, _)| entry.part == part).map(|(entry, source)| {
            let mut stored = vec![0; entry.blob.stored_bytes as usize];
            source.fetch(entry, &mut stored)?;
            let plain = Codec::of(self.header.version, entry.part).unpack(stored, entry.bytes());
            Ok((*entry, plain.ok_or(io::ErrorKind::InvalidData)?))
        })
    }

    /// All that precedes the entries.
    fn head(&self) -> Vec<u8> {
        [&self.header.encode(), self.host.encode().as_bytes()].concat()
    }

    /// What [`Library::id`] will be.
    pub fn id(&self) -> String {
        self.header.library_id()
    }

    /// Streams the library out. One thread fetches the next run while another writes the last.
    pub fn write(&self, out: &mut (impl Write + Send)) -> io::Result<()> {
        out.write_all(&self.head())?;
        let mut runs = self.runs();
        let mut ready = Vec::new();
        let mut next = Vec::new();
        fetch_run(runs.next().unwrap_or_default(), &mut ready)?;
        for run in runs {
            let (written, fetched) = rayon::join(|| out.write_all(&ready), || fetch_run(run, &mut next));
            written.and(fetched)?;
            std::mem::swap(&mut ready, &mut next);
        }
        out.write_all(&ready)?;
        out.write_all(&self.tables)
    }

    /// Whether the file at `path` is this very library, undamaged. Reading it costs less than writing it again.
    pub fn is_at(&self, path: &Path) -> bool {
        let Ok(file) = File::open(path) else { return false };
        let read = |offset: u64, length: usize, bytes: &mut Vec<u8>| {
            bytes.resize(length, 0);
            fill_from(&file, offset, bytes).unwrap_or(false)
        };
        let holds = |offset: u64, expected: &[u8]| {
            let mut bytes = Vec::new();
            read(offset, expected.len(), &mut bytes) && bytes == expected
        };
        let holds_run = |bytes: &mut Vec<u8>, run: &[(Entry, S)]| {
            read(run[0].0.offset, stored_bytes(run), bytes)
                && split_run(run, bytes).all(|((entry, _), stored)| entry.blob.matches(stored))
        };
        file.metadata().is_ok_and(|file| Some(file.len()) == self.header.file_bytes())
            && holds(0, &self.head())
            && holds(self.header.index_offset, &self.tables)
            && self.runs().collect::<Vec<_>>().into_par_iter().map_init(Vec::new, holds_run).all(|holds| holds)
    }

    /// The entries, in runs that follow each other in the file. No run is empty.
    fn runs(&self) -> impl Iterator<Item = &[(Entry, S)]> {
        self.entries.chunk_by(|(a, _), (b, _)| a.offset / RUN_BYTES == b.offset / RUN_BYTES)
    }
}

fn stored_bytes<S>(run: &[(Entry, S)]) -> usize {
    run.iter().map(|(entry, _)| entry.blob.stored_bytes as usize).sum()
}

/// Gives each entry of a run its own part of the run's bytes.
fn split_run<'a, S>(
    run: &'a [(Entry, S)],
    mut bytes: &'a mut [u8],
) -> impl Iterator<Item = (&'a (Entry, S), &'a mut [u8])> {
    run.iter().map(move |placed| {
        let (own, rest) = std::mem::take(&mut bytes).split_at_mut(placed.0.blob.stored_bytes as usize);
        bytes = rest;
        (placed, own)
    })
}

/// Replaces the content of `bytes` with the stored bytes of a run.
fn fetch_run(run: &[(Entry, impl EntrySource)], bytes: &mut Vec<u8>) -> io::Result<()> {
    let length = stored_bytes(run);
    if length > bytes.capacity() {
        // Growing would copy the last run and clear the rest. New memory is clear already.
        *bytes = vec![0; length.max(2 * RUN_BYTES as usize)];
    }
    bytes.resize(length, 0);
    for ((entry, source), stored) in split_run(run, bytes) {
        source.fetch(entry, stored)?;
    }
    Ok(())
}

/// The bytes of a library of a handful of entries, each given as its key, variant, part and uncompressed bytes.
pub fn library_of<'a>(stamp: Stamp, entries: impl IntoIterator<Item = (Key, u16, Part, &'a [u8])>) -> Vec<u8> {
    let mut compressor = Compressor::default();
    let mut stored_entries = Vec::new();
    for (key, variant, part, plain) in entries {
        compressor.clear();
        let blob = compressor.append(part, plain);
        stored_entries.push((Entry::new(key, variant, part, 0, blob), compressor.stored().to_vec()));
    }
    let mut file = Vec::new();
    let layout = Layout::new(stamp, AssumedHost::default(), stored_entries, Vec::new());
    layout.write(&mut file).expect("writing from memory to memory succeeds");
    file
}

/// An entry of another library.
impl EntrySource for (&Library, Entry) {
    fn fetch(&self, _: &Entry, stored: &mut [u8]) -> io::Result<()> {
        let (library, entry) = self;
        library.stored(entry).map_err(io::Error::other)?.fetch(entry, stored)
    }
}

#[cfg(test)]
#[path = "../tests/unit/library.rs"]
mod tests;
