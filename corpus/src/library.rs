//! Writes the format that `shaderlift_host::library` reads.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use shaderlift_host::library::format::{self, Blob, HEADER_BYTES, Header};
use shaderlift_host::library::{AssumedHost, Entry, Key, Library, Part, Stamp, words};

/// Compresses one entry after another, reusing its memory.
#[derive(Default)]
pub(crate) struct Compressor {
    table: lz4_flex::block::CompressTable,
    block: Vec<u8>,
}

impl Compressor {
    /// Appends the stored form of `plain` to `stored`.
    pub fn append(&mut self, part: Part, plain: &[u8], stored: &mut Vec<u8>) -> Blob {
        let room = lz4_flex::block::get_maximum_output_size(plain.len()).max(words::max_packed_bytes(plain.len()));
        if self.block.len() < room {
            self.block.resize(room, 0);
        }
        let length = if part.is_text() { self.compress(plain) } else { Some(words::pack(plain, &mut self.block)) };
        let shortest = match length {
            Some(length) if length < plain.len() => &self.block[..length],
            _ => plain,
        };
        stored.extend_from_slice(shortest);
        Blob::describe(shortest, plain.len() as u32)
    }

    fn compress(&mut self, plain: &[u8]) -> Option<usize> {
        // A long input would swap the table for a wider one, and what follows would then depend on what came before.
        if plain.len() < usize::from(u16::MAX) {
            lz4_flex::block::compress_into_with_table(plain, &mut self.block, &mut self.table).ok()
        } else {
            lz4_flex::block::compress_into(plain, &mut self.block).ok()
        }
    }
}

/// Where the stored bytes of an entry are until the library is written.
pub(crate) trait EntrySource {
    /// Replaces the content of `stored` with the stored bytes of `entry`.
    fn fetch(&self, entry: &Entry, stored: &mut Vec<u8>) -> io::Result<()>;
}

impl EntrySource for Vec<u8> {
    fn fetch(&self, _: &Entry, stored: &mut Vec<u8>) -> io::Result<()> {
        stored.clone_from(self);
        Ok(())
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

    pub fn host(&self) -> &AssumedHost {
        &self.host
    }

    /// The entries of one part in order, each with its uncompressed bytes. Damage is an error of the kind `InvalidData`.
    pub fn contents(&self, part: Part) -> impl Iterator<Item = io::Result<(Entry, Vec<u8>)>> {
        self.entries.iter().filter(move |(entry, _)| entry.part == part).map(|(entry, source)| {
            let mut stored = Vec::new();
            source.fetch(entry, &mut stored)?;
            Ok((*entry, entry.blob.unpack(entry.part, stored).ok_or(io::ErrorKind::InvalidData)?))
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

    /// Streams the library out.
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        out.write_all(&self.head())?;
        let mut stored = Vec::new();
        for (entry, source) in &self.entries {
            source.fetch(entry, &mut stored)?;
            out.write_all(&stored)?;
        }
        out.write_all(&self.tables)
    }

    /// Whether the file at `path` is this very library, undamaged. Reading it costs less than writing it again.
    pub fn is_at(&self, path: &Path) -> bool {
        self.compare_with(path).unwrap_or(false)
    }

    fn compare_with(&self, path: &Path) -> io::Result<bool> {
        let mut file = BufReader::with_capacity(256 << 10, File::open(path)?);
        let head = self.head();
        let mut bytes = vec![0; head.len()];
        file.read_exact(&mut bytes)?;
        if bytes != head {
            return Ok(false);
        }
        for (entry, _) in &self.entries {
            bytes.resize(entry.blob.stored_bytes as usize, 0);
            file.read_exact(&mut bytes)?;
            if !entry.blob.matches(&bytes) {
                return Ok(false);
            }
        }
        bytes.clear();
        file.take(self.tables.len() as u64 + 1).read_to_end(&mut bytes)?;
        Ok(bytes == self.tables)
    }
}

/// The bytes of a library of a handful of entries, each given as its key, variant, part and uncompressed bytes.
pub fn library_of<'a>(stamp: Stamp, entries: impl IntoIterator<Item = (Key, u16, Part, &'a [u8])>) -> Vec<u8> {
    let mut compressor = Compressor::default();
    let mut stored_entries = Vec::new();
    for (key, variant, part, plain) in entries {
        let mut stored = Vec::new();
        let blob = compressor.append(part, plain, &mut stored);
        stored_entries.push((Entry::new(key, variant, part, 0, blob), stored));
    }
    let mut file = Vec::new();
    let layout = Layout::new(stamp, AssumedHost::default(), stored_entries, Vec::new());
    layout.write(&mut file).expect("writing from memory to memory succeeds");
    file
}

/// An entry of another library.
impl EntrySource for (&Library, Entry) {
    fn fetch(&self, _: &Entry, stored: &mut Vec<u8>) -> io::Result<()> {
        let (library, entry) = self;
        *stored = library.stored(entry).map_err(io::Error::other)?;
        Ok(())
    }
}

#[cfg(test)]
#[path = "../tests/unit/library.rs"]
mod tests;
