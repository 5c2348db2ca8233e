//! Emulators' shader caches.

use super::{Bytes, le, le64};

/// yuzu's number for a stage, and its code.
pub type YuzuStage<'a> = (usize, &'a [u8]);

/// A yuzu Vulkan cache. Each pipeline is a topology and its stages.
pub fn yuzu(pipelines: &[(usize, &[YuzuStage])]) -> Vec<u8> {
    yuzu_fork(11, 1032, false, pipelines)
}

/// The same from a fork, which may have another length of key, and a table of bank sizes in each stage.
pub fn yuzu_fork(
    version: usize,
    key_bytes: usize,
    has_bank_sizes: bool,
    pipelines: &[(usize, &[YuzuStage])],
) -> Vec<u8> {
    let mut file = [&b"yuzucach"[..], &le(&[version])].concat();
    for &(topology, stages) in pipelines {
        file.extend(le(&[stages.len()]));
        for &(stage, code) in stages {
            file.extend(le64(&[code.len(), 1, 0, 2, 0]));
            if has_bank_sizes {
                file.extend(le64(&[1]));
            }
            file.extend(le(&[16, 2, 0, 0, 0, 0, stage]));
            file.extend(code);
            // Handle 9 is a 3D texture, read from c2[0x20]; c1[4] is a jump target.
            file.extend(le(&[9, 4, 0x20, 2, 9, 4, 1, 0x48]));
            if has_bank_sizes {
                file.extend(le(&[3, 0x100]));
            }
            file.extend(match stage {
                5 => le(&[8, 4, 1, 256]),
                _ => Bytes::zeros(if stage == 3 { 0x70 } else { 0x50 }).words(0, &[(stage % 6 + 1) << 10]).0,
            });
        }
        file.extend(if stages[0].0 == 5 {
            vec![0; 24]
        } else {
            Bytes::zeros(key_bytes).words(48, &[topology << 24]).0
        });
    }
    file
}

/// Ryujinx's four files, with a program of two stages and a compute program, each shader packed another way.
///
/// The second stage is Ryujinx's number for it, its code, and the word of bank 2 that holds an unsigned texture.
pub fn ryujinx(
    vertex: &[u8],
    (slot, second, word): (usize, &[u8], usize),
    compute: &[u8],
) -> [(&'static str, Vec<u8>); 4] {
    let stored = |bytes: &[u8]| [&[0], bytes].concat();
    // Both compressions can hold bytes as they are: a final stored block, and an uncompressed meta-block.
    let deflate = |bytes: &[u8]| [&[1, 1][..], &le(&[bytes.len() | !bytes.len() << 16]), bytes].concat();
    let brotli = |bytes: &[u8]| [&[2][..], &le(&[(bytes.len() - 1) << 4 | 1 << 20])[..3], bytes, &[3]].concat();

    let mut table = Bytes::zeros(32).put(0, b"TOCG").words(4, &[0x1_0001]).0;
    let mut data = Vec::new();
    for (code, packed) in [(vertex, brotli(vertex)), (second, deflate(second)), (compute, stored(compute))] {
        table.extend(le(&[data.len(), code.len(), 4, 0]));
        data.extend(le(&[0x48]).into_iter().chain(packed));
    }

    let state = Bytes::zeros(80).words(4, &[4]).put(36, &[0, 2]).put(70, &[1]).0;
    let texture =
        [&b"TEXK"[..], &le(&[12, slot - 1, word, usize::MAX]), b"TEXS", &le(&[12, 1, 4 << 7, 2 << 8])].concat();
    let graphics =
        [&le(&[2 | 1 << slot, 0, 1, 0])[..], &[0], b"GFXS", &le(&[80]), &state, &[0, 0, 1, 0], &texture].concat();
    let compute = [&le(&[0, 2, 0])[..], &[1], b"COMS", &le(&[20, 8, 4, 1, 16, 256]), &[0; 4]].concat();
    let programs = [brotli(&graphics), stored(&compute)];
    let offsets = Bytes::zeros(32).put(0, b"TOCS").words(4, &[0x1_0002]).words(32, &[0, 0, programs[0].len(), 0]).0;
    [("guest.toc", table), ("guest.data", data), ("shared.toc", offsets), ("shared.data", programs.concat())]
}
