//! Writes each container as small as its format allows, from the formats' descriptions and not from our readers.
//!
//! The fuzz targets' seeds and the benchmark use these too.

mod amd;
mod codecs;
mod emulators;
mod switch;
mod unity;
mod unreal;

pub use amd::*;
pub use codecs::*;
pub use emulators::*;
pub use switch::*;
pub use unity::*;
pub use unreal::*;

#[derive(Default, Clone)]
pub struct Bytes(pub Vec<u8>);

impl Bytes {
    pub fn zeros(length: usize) -> Self {
        Self(vec![0; length])
    }

    pub fn put(mut self, at: usize, bytes: &[u8]) -> Self {
        self.0.resize(self.0.len().max(at + bytes.len()), 0);
        self.0[at..at + bytes.len()].copy_from_slice(bytes);
        self
    }

    pub fn words(self, at: usize, words: &[usize]) -> Self {
        self.put(at, &le(words))
    }

    /// Appends at a multiple of 0x100 and returns where.
    pub fn place(&mut self, bytes: &[u8]) -> usize {
        let at = self.0.len().next_multiple_of(0x100);
        *self = std::mem::take(self).put(at, bytes);
        at
    }
}

pub fn le(words: &[usize]) -> Vec<u8> {
    words.iter().flat_map(|&word| (word as u32).to_le_bytes()).collect()
}

pub fn le64(words: &[usize]) -> Vec<u8> {
    words.iter().flat_map(|&word| (word as u64).to_le_bytes()).collect()
}

/// Bytes that no codec can shrink, and that are the same for one `seed`.
pub fn noise(length: usize, seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// A small, named file of each format, most of which wrap `dksh`. They are what is damaged in tests and by the fuzzer.
pub fn one_of_each(dksh: &[u8]) -> Vec<(&'static str, Vec<u8>)> {
    let pair = [nvn(1, 10), nvn(5, 20)];
    let records = pair.each_ref().map(switch_record);
    let object = shader_object(202_012_090, 19, &[switch_program(&pair)]);
    let early_object = shader_object(201_609_010, 19, &[early_switch_program(&pair[0])]);
    let assets = serialized(22, false, &[(48, &object)]);
    let members = [("a", &records[0][..]), ("b", &records[1]), ("c", dksh)];
    let group = lz4_block(&[&records[0][..], &ps5_record(&[9; 0x40])].concat());
    let library = shader_library(20, &[(chunk_id(1, 9), records[0].len() + ps5_record(&[9; 0x40]).len(), group.len())]);
    let store = IoStore::new(8, "LZ4").of("store", &[(chunk_id(0, 8), &library), (chunk_id(1, 9), &group)]);
    let pipelines: [(usize, &[YuzuStage]); 2] =
        [(0, &[(5, &[3; 0x70])]), (10, &[(6, &[4; 0x70]), (0, &[3; 0x70]), (3, &[3; 0x70])])];
    vec![
        ("dksh", dksh.to_vec()),
        ("bnsh", bnsh(&[&pair])),
        ("glslc", glslc(&pair, false)),
        ("glslc2", glslc(&[nvn2_compute([8, 4, 2], 7)], true)),
        ("bahs", bahs(&pair)),
        ("sead", sead(&pair[0], &pair[1])),
        ("bare", [pair[0].control_first(), nvn_compute(1).control_first(), nvn2_vertex(1).control_first()].concat()),
        ("agc", agc(&[9; 0x40], 48)),
        ("nso", nso(&image(&pair, false), 0b111)),
        ("nro", nro(&image(&pair[..1], true))),
        ("yuzu", yuzu(&pipelines)),
        ("fork", yuzu_fork(14, 1048, true, &pipelines)),
        ("sarc", sarc(&[("a", &yaz0(dksh)), ("b", &zstd(dksh, &[]))])),
        ("streams", [zlib(dksh), gzip(dksh), lz4_frame(dksh)].concat()),
        ("zip", zip(&[("a", 0, 8, dksh), ("b", 0, 0, dksh)])),
        ("assets", serialized(17, true, &[(114, &[1; 9]), (48, &early_object)])),
        ("stored-bundle", Bundle { flags: 0x40, block_method: 0, ..Bundle::USUAL }.of(&[("a", &assets)])),
        ("lz4-bundle", Bundle::USUAL.of(&[("a", &assets)])),
        ("lzma-bundle", Bundle { block_method: 1, block_bytes: usize::MAX, ..Bundle::USUAL }.of(&[("a", &assets)])),
        ("pak4", Pak::new(4, "Gzip").of(&members)),
        ("pak9", Pak { is_index_frozen: true, ..Pak::new(9, "Zstd") }.of(&members)),
        ("pak11", Pak::new(11, "LZ4").of(&members)),
        ("pak15", Pak::new(15, "Zlib").of(&members)),
        ("archive", shader_archive("LZ4", 20, &records)),
        ("map", shader_map(42, "LZ4", &records)),
        ("map58", shader_map(58, "Zstd", &records)),
        ("store.utoc", store[0].1.clone()),
        ("store.ucas", store[1].1.clone()),
    ]
}
