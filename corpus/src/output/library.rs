//! Writes the format that `shaderlift_host::library` reads.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use shaderlift_host::library::format::{self, Blob, HEADER_BYTES, Header};
use shaderlift_host::library::{Entry, Key, Library, Part, Stamp, words};

/// Compresses one entry after another, reusing its memory.
#[derive(Default)]
pub(crate) struct Compressor {
    table: lz4_flex::block::CompressTable,
    block: Vec<u8>,
}

impl Compressor {
    /// Appends the stored form of `plain` to `stored`.
    pub fn append(&mut self, part: Part, plain: &[u8], stored: &mut Vec<u8>) -> Blob {
        let room = lz4_flex::block::get_maximum_output_size(plain.len()).max(words::most_packed_bytes(plain.len()));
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

/// All of a library but its entries' bytes, each of which is still at some source `S`.
pub(crate) struct Layout<S> {
    header: Header,
    entries: Vec<(Entry, S)>,
    tables: Vec<u8>,
}

impl<S> Layout<S> {
    /// Orders and places `entries`, so that equal content gives equal bytes. Their offsets are ignored.
    pub fn new(stamp: Stamp, mut entries: Vec<(Entry, S)>, mut pairs: Vec<(Key, Key)>) -> Self {
        entries.sort_by_key(|(entry, _)| (entry.key, entry.variant, entry.part));
        pairs.sort_unstable();
        pairs.dedup();

        let mut tables = Vec::with_capacity(entries.len() * format::ENTRY_BYTES + pairs.len() * format::PAIR_BYTES);
        let mut offset = HEADER_BYTES as u64;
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
        };
        Self { header, entries, tables }
    }

    /// Streams the library out. `fetch` fills a buffer with an entry's stored bytes.
    pub fn write(
        &self,
        out: &mut impl Write,
        mut fetch: impl FnMut(&Entry, &S, &mut Vec<u8>) -> io::Result<()>,
    ) -> io::Result<()> {
        out.write_all(&self.header.encode())?;
        let mut stored = Vec::new();
        for (entry, source) in &self.entries {
            fetch(entry, source, &mut stored)?;
            out.write_all(&stored)?;
        }
        out.write_all(&self.tables)
    }

    /// Whether the file at `path` is this very library, undamaged. Reading it costs less than writing it again.
    /// Of one that `is_untouched`, only the header and the tables are read, which hold every entry's checksum.
    pub fn is_at(&self, path: &Path, is_untouched: bool) -> bool {
        let compare = || -> io::Result<bool> {
            let mut file = BufReader::with_capacity(256 << 10, File::open(path)?);
            let mut bytes = vec![0; HEADER_BYTES];
            file.read_exact(&mut bytes)?;
            if bytes != self.header.encode() {
                return Ok(false);
            }
            if is_untouched {
                file.seek_relative(self.entries.iter().map(|(entry, _)| i64::from(entry.blob.stored_bytes)).sum())?;
            }
            for (entry, _) in self.entries.iter().filter(|_| !is_untouched) {
                bytes.resize(entry.blob.stored_bytes as usize, 0);
                file.read_exact(&mut bytes)?;
                if !entry.blob.matches(&bytes) {
                    return Ok(false);
                }
            }
            bytes.clear();
            file.take(self.tables.len() as u64 + 1).read_to_end(&mut bytes)?;
            Ok(bytes == self.tables)
        };
        compare().unwrap_or(false)
    }
}

/// Makes a library in memory from a handful of uncompressed entries: (key, variant, part, bytes).
pub fn library_of<'a>(
    stamp: Stamp,
    entries: impl IntoIterator<Item = (Key, u16, Part, &'a [u8])>,
) -> Result<Library, shaderlift_host::library::Error> {
    let mut compressor = Compressor::default();
    let entries = entries.into_iter().map(|(key, variant, part, plain)| {
        let mut stored = Vec::new();
        (Entry::new(key, variant, part, 0, compressor.append(part, plain, &mut stored)), stored)
    });
    let mut file = Vec::new();
    Layout::new(stamp, entries.collect(), Vec::new()).write(&mut file, |_, stored, buffer| {
        buffer.clone_from(stored);
        Ok(())
    })?;
    Library::from_bytes(file)
}

#[cfg(test)]
mod tests {
    use shaderlift_host::library::ChainId;

    use super::*;

    #[test]
    fn compression_does_not_depend_on_what_came_before() {
        let text = |bytes: u32| -> Vec<u8> { (0..bytes).map(|n| (n.wrapping_mul(n) >> 7) as u8 % 11).collect() };
        let mut fresh = Vec::new();
        let mut used = Vec::new();
        let mut compressor = Compressor::default();
        compressor.append(Part::Msl, &text(9000), &mut fresh);
        compressor.append(Part::Msl, &text(200_000), &mut Vec::new());
        compressor.append(Part::Msl, &text(9000), &mut used);
        assert!(fresh == used && fresh.len() < 9000);
    }

    #[test]
    fn entries_read_back_by_key_variant_and_part() {
        let stamp = Stamp::new(ChainId([1, 2, 3, 4, 5, 6]), 7, true);
        let entries: [(_, _, _, &[u8]); 4] = [
            (Key(9), 0, Part::Msl, &[b'x'; 4000]),
            (Key(2), 1, Part::Spirv, b"variant"),
            (Key(2), 0, Part::Spirv, b"default"),
            (Key(2), 0, Part::SpirvReflection, b""),
        ];
        let library = library_of(stamp, entries).unwrap();
        library.verify().unwrap();
        assert_eq!(library.stamp(), stamp);
        for (key, variant, part, bytes) in entries {
            assert_eq!(library.get(key, variant, part).unwrap().unwrap(), bytes);
        }
        assert!(library.get(Key(9), 0, Part::Spirv).unwrap().is_none());
        assert!(library.get(Key(5), 0, Part::Msl).unwrap().is_none());
    }
}
