//! Unreal's paks, IoStore containers, shader archives and shader maps.

use sha1::{Digest, Sha1};

use super::{Bytes, Nvn, agc_header, le, le64, noise, pack};

fn string(text: &str) -> Vec<u8> {
    if text.is_ascii() {
        return [&le(&[text.len() + 1]), text.as_bytes(), &[0]].concat();
    }
    let units: Vec<u8> = text.encode_utf16().chain([0]).flat_map(u16::to_le_bytes).collect();
    [le(&[(units.len() / 2).wrapping_neg()]), units].concat()
}

fn hashes(count: usize, hash_bytes: usize) -> Vec<u8> {
    [le(&[count]), noise(count * hash_bytes, count as u64)].concat()
}

/// A Switch shader as Unreal has it once it is unpacked.
pub fn switch_record(shader: &Nvn) -> Vec<u8> {
    let sized = |part: &[u8]| [&le(&[part.len()]), part].concat();
    [&b"LSLGSP"[..], &string("Main"), &sized(&shader.code), &sized(&shader.control), &[7; 5]].concat()
}

/// A PS5 shader as Unreal has it once it is unpacked.
pub fn ps5_record(code: &[u8]) -> Vec<u8> {
    let header = agc_header(code, 64);
    [&le64(&[header.len(), code.len()]), &[9; 4][..], &header, code].concat()
}

pub fn shader_archive(method: &str, hash_bytes: usize, records: &[Vec<u8>]) -> Vec<u8> {
    let count = records.len();
    let mut tables =
        [le(&[2]), hashes(1, hash_bytes), hashes(count, hash_bytes), le(&[1, 0, count, 0, 0, count])].concat();
    let mut code = Vec::new();
    for record in records {
        let payload = pack(method, record);
        tables.extend([le64(&[code.len()]), le(&[payload.len(), record.len()]), vec![3]].concat());
        code.extend(payload);
    }
    [tables, le(&[0, count]), le(&(0..count).collect::<Vec<_>>()), code].concat()
}

/// The shader map of a package, for the engine's `release`, such as 55 for 5.5.
pub fn shader_map(release: usize, method: &str, records: &[Vec<u8>]) -> Vec<u8> {
    let mut table = [hashes(records.len(), if release >= 58 { 8 } else { 20 }), le(&[records.len()])].concat();
    for record in records {
        let payload = pack(method, record);
        if release >= 55 {
            table.extend([le64(&[12]), le(&[record.len(), record.len(), 3]), le64(&[payload.len()]), payload].concat());
        } else {
            table.extend([le(&[payload.len()]), payload, le(&[record.len()]), vec![3]].concat());
        }
        if release >= 56 {
            table.extend(Bytes::zeros(64).put(0, &[0xb7, 0x75, 0x63, 0x62]).put(31, &[70]).put(64, &[1; 6]).0);
        }
    }
    [noise(0x33, 5), table, noise(0x20, 6)].concat()
}

#[derive(Clone, Copy)]
pub struct Pak {
    pub version: usize,
    /// Unreal 4.22's form of version 8.
    pub has_short_methods: bool,
    pub method: &'static str,
    pub block_bytes: usize,
    /// The members that are marked so. Their bytes stay plain.
    pub encrypted: &'static [&'static str],
    pub is_index_encrypted: bool,
    /// The index is then noise.
    pub is_index_frozen: bool,
}

impl Pak {
    pub const fn new(version: usize, method: &'static str) -> Self {
        Self {
            version,
            has_short_methods: false,
            method,
            block_bytes: 0x800,
            encrypted: &[],
            is_index_encrypted: false,
            is_index_frozen: false,
        }
    }

    fn method_number(self) -> usize {
        match self.method {
            "" => 0,
            _ if self.version >= 8 => 2,
            "Zlib" => 0x11,
            "Gzip" => 2,
            "Oodle" => 4,
            _ => 3,
        }
    }

    /// A plain entry that states `offset`, for a member at `at`.
    fn entry(self, name: &str, offset: usize, at: usize, plain_bytes: usize, blocks: &[Vec<u8>]) -> Vec<u8> {
        let mut entry = le64(&[offset, blocks.iter().map(Vec::len).sum(), plain_bytes]);
        entry.extend(&le(&[self.method_number()])[..if self.has_short_methods { 1 } else { 4 }]);
        entry.extend(vec![0xee; if self.version == 1 { 28 } else { 20 }]);
        if self.version < 3 {
            return entry;
        }
        if !self.method.is_empty() {
            let mut start = entry.len() + 4 + 16 * blocks.len() + 5 + if self.version < 5 { at } else { 0 };
            entry.extend(le(&[blocks.len()]));
            for block in blocks {
                entry.extend(le64(&[start, start + block.len()]));
                start += block.len();
            }
        }
        [entry, vec![self.encrypted.contains(&name).into()], le(&[self.block_bytes])].concat()
    }

    fn encoded_entry(self, name: &str, at: usize, plain_bytes: usize, blocks: &[Vec<u8>]) -> Vec<u8> {
        let is_encrypted = self.encrypted.contains(&name);
        let lengths: Vec<_> = blocks.iter().map(Vec::len).filter(|_| !self.method.is_empty()).collect();
        let flags = 0x3f | lengths.len() << 6 | usize::from(is_encrypted) << 22 | self.method_number() << 23 | 3 << 29;
        let mut entry = [le(&[flags, self.block_bytes]), le64(&[at]), le(&[plain_bytes])].concat();
        if !lengths.is_empty() {
            entry.extend(le(&[lengths.iter().sum()]));
        }
        if lengths.len() > 1 || is_encrypted {
            entry.extend(le(&lengths));
        }
        entry
    }

    /// From version 13 the directory is flat. From version 10 all members lie in the folder `Content/`, and every third entry is a plain one.
    pub fn of(self, members: &[(&str, &[u8])]) -> Vec<u8> {
        let mut file = Vec::new();
        let mut plain_entries = Vec::new();
        let mut encoded = Vec::new();
        let mut places = Vec::new();
        for (index, &(name, plain)) in members.iter().enumerate() {
            let block_bytes = if self.version < 3 { plain.len() } else { self.block_bytes };
            let blocks: Vec<_> = plain.chunks(block_bytes).map(|block| pack(self.method, block)).collect();
            let at = file.len();
            file.extend(self.entry(name, 0, at, plain.len(), &blocks));
            file.extend(blocks.concat());

            let entry = self.entry(name, at, at, plain.len(), &blocks);
            if self.version < 10 {
                plain_entries.push([string(name), entry].concat());
            } else if index % 3 == 2 {
                places.push((name, !plain_entries.len()));
                plain_entries.push(entry);
            } else {
                places.push((name, encoded.len()));
                encoded.extend(self.encoded_entry(name, at, plain.len(), &blocks));
            }
        }

        let mut index = [string("../../../"), le(&[members.len()])].concat();
        if self.version >= 10 {
            let directory = if self.version >= 13 { flat_directory(&places) } else { directory(&places) };
            index.extend([le(&[0, 0, 0, 1]), le64(&[file.len(), directory.len()]), vec![0; 20]].concat());
            index.extend([le(&[encoded.len()]), encoded, le(&[plain_entries.len()])].concat());
            file.extend(directory);
        }
        index.extend(plain_entries.concat());
        if self.is_index_encrypted || self.is_index_frozen {
            index = noise(index.len(), 3);
        }
        let footer = self.footer(file.len(), &index);
        [file, index, footer].concat()
    }

    fn footer(self, index_at: usize, index: &[u8]) -> Vec<u8> {
        let mut footer = if self.version >= 4 { vec![self.is_index_encrypted.into()] } else { Vec::new() };
        footer.extend(
            [le(&[0x5a6f_12e1, self.version]), le64(&[index_at, index.len()]), Sha1::digest(index).to_vec()].concat(),
        );
        if self.version == 9 {
            footer.push(self.is_index_frozen.into());
        }
        if self.version >= 8 {
            let names = Bytes::zeros(if self.has_short_methods { 128 } else { 160 });
            footer.extend(names.put(0, b"Unused").put(32, self.method.as_bytes()).0);
        }
        footer.extend(match self.version {
            14 => vec![0xff; 4],
            15.. => vec![0; 41],
            _ => Vec::new(),
        });
        footer
    }
}

/// A file is its name and the place of its entry.
fn directory(files: &[(&str, usize)]) -> Vec<u8> {
    let rows = files.iter().flat_map(|&(name, place)| [string(name), le(&[place])].concat());
    [le(&[1]), string("Content/"), le(&[files.len()]), rows.collect()].concat()
}

/// It has an empty folder first, whose name the other's starts with.
fn flat_directory(files: &[(&str, usize)]) -> Vec<u8> {
    let folders = [&le(&[0, 4])[..], b"Con/", &le(&[3, 5]), b"tent/"].concat();
    let mut names = Vec::new();
    let mut name_offsets = vec![0];
    for (name, _) in files {
        names.extend(name.bytes());
        name_offsets.push(names.len());
    }
    let places: Vec<_> = files.iter().map(|&(_, place)| place).collect();
    let header = le(&[2, files.len(), 16, folders.len(), names.len(), 1, 0]);
    let hashes_and_anchors = vec![0; 12 + 8];
    let first_files = le(&[0, 0, files.len()]);
    [b"QDFP".to_vec(), header, hashes_and_anchors, first_files, le(&name_offsets), le(&places), folders, names].concat()
}

pub fn chunk_id(number: u8, chunk_type: u8) -> [u8; 12] {
    [number, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, chunk_type]
}

/// A shader library. A group is its chunk, and its unpacked and stored sizes.
pub fn shader_library(hash_bytes: usize, groups: &[([u8; 12], usize, usize)]) -> Vec<u8> {
    let count = groups.len();
    let mut library = [le(&[1]), hashes(1, hash_bytes), hashes(count, hash_bytes), le(&[count])].concat();
    library.extend(groups.iter().flat_map(|(id, ..)| id));
    library.extend([le(&[1, 0, count, count]), le64(&(0..count).map(|group| group << 4).collect::<Vec<_>>())].concat());
    library.extend(le(&[count]));
    for (index, &(_, plain_bytes, stored_bytes)) in groups.iter().enumerate() {
        library.extend(le(&[index, 1, plain_bytes, stored_bytes]));
    }
    [library, le(&[count]), le(&(0..count).collect::<Vec<_>>())].concat()
}

#[derive(Clone, Copy)]
pub struct IoStore {
    pub version: u8,
    pub method: &'static str,
    pub block_bytes: usize,
    pub partition_bytes: usize,
    /// 2 marks it as encrypted, and 4 signs it.
    pub flags: u8,
}

impl IoStore {
    pub const fn new(version: u8, method: &'static str) -> Self {
        Self { version, method, block_bytes: 0x800, partition_bytes: 1 << 39, flags: 0 }
    }

    /// Returns `NAME.utoc` and its partitions. The first chunk is called `First.uasset`.
    pub fn of(self, name: &str, chunks: &[([u8; 12], &[u8])]) -> Vec<(String, Vec<u8>)> {
        let mut partitions: Vec<Vec<u8>> = vec![Vec::new()];
        let mut ranges: Vec<u8> = Vec::new();
        let mut blocks: Vec<Vec<u8>> = Vec::new();
        for (_, content) in chunks {
            for number in [blocks.len() * self.block_bytes, content.len()] {
                ranges.extend(&(number as u64).to_be_bytes()[3..]);
            }
            for plain in content.chunks(self.block_bytes) {
                let block = pack(self.method, plain);
                if partitions.last().unwrap().len() + block.len() > self.partition_bytes {
                    partitions.push(Vec::new());
                }
                let position = (partitions.len() - 1) * self.partition_bytes + partitions.last().unwrap().len();
                let method = [u8::from(!self.method.is_empty())];
                blocks.push(
                    [&le64(&[position])[..5], &le(&[block.len()])[..3], &le(&[plain.len()])[..3], &method].concat(),
                );
                partitions.last_mut().unwrap().extend(block);
            }
        }

        let none = usize::MAX;
        let directory = [string("/"), le(&[1, none, none, none, 0, 1, 0, none, 0, 1]), string("First.uasset")].concat();
        let sizes = [144, chunks.len(), blocks.len(), 12, 1, 32, self.block_bytes, directory.len(), partitions.len()];
        let header = Bytes::zeros(144).put(0, b"-==--==--==--==-").put(16, &[self.version]).words(20, &sizes);
        let mut toc =
            header.put(80, &[self.flags | 8]).words(84, &[2]).put(88, &le64(&[self.partition_bytes])).words(96, &[1]).0;
        toc.extend(chunks.iter().flat_map(|(id, _)| id));
        toc.extend(ranges);
        toc.extend(vec![0xff; 8 * usize::from(self.version >= 4) + 4 * usize::from(self.version >= 5)]);
        toc.extend(blocks.concat());
        toc.extend(Bytes::zeros(32).put(0, self.method.as_bytes()).0);
        if self.flags & 4 != 0 {
            toc.extend([le(&[3]), vec![0x55; 6 + 20 * blocks.len()]].concat());
        }
        toc.extend(directory);

        let mut files = vec![(format!("{name}.utoc"), toc)];
        for (index, partition) in partitions.into_iter().enumerate() {
            let suffix = if index == 0 { String::new() } else { format!("_s{index}") };
            files.push((format!("{name}{suffix}.ucas"), partition));
        }
        files
    }
}
