//! Tells whether a file of no known format looks compressed, and so may be a container that the search misses.

use super::fault::Parsed;
use super::region::Region;

const MIN_FILE_BYTES: u64 = 1 << 20;
const SAMPLE_COUNT: u64 = 8;
const SAMPLE_BYTES: u64 = 4 << 10;
/// Entropy coders give nearly 8 bits a byte, and LZ4 about 7. Code, text and meshes stay below 6.5.
const MIN_BITS_PER_BYTE: f64 = 6.9;

/// Sound, video and pictures are compressed too, and hold no shaders. Each row is an offset and a magic.
const MEDIA: [(usize, &[u8]); 17] = [
    (4, b"ftyp"),
    (0, b"\x1a\x45\xdf\xa3"),
    (0, b"BIK"),
    (0, b"KB2"),
    (0, b"CRID"),
    (0, b"AFS2"),
    (0, b"OggS"),
    (0, b"RIFF"),
    (0, b"FSB5"),
    (0, b"FSTM"),
    (0, b"BWAV"),
    (0, b"BKHD"),
    (0, b"AKPK"),
    (0, b"BNTX"),
    (0, b"DDS "),
    (0, b"\x89PNG"),
    (0, b"\xff\xd8\xff"),
];

/// Whether `file` is large, is no known kind of media, and has high entropy in at least half of some samples.
pub(super) fn looks_compressed(file: Region, head: &[u8]) -> Parsed<bool> {
    let is_media = MEDIA.iter().any(|&(at, magic)| head.get(at..).is_some_and(|rest| rest.starts_with(magic)));
    if file.len() < MIN_FILE_BYTES || is_media {
        return Ok(false);
    }
    let spacing = file.len() / SAMPLE_COUNT;
    let mut dense_samples = 0;
    for index in 0..SAMPLE_COUNT {
        let sample = file.bytes(index * spacing + spacing / 2, SAMPLE_BYTES)?;
        if bits_per_byte(&sample) >= MIN_BITS_PER_BYTE {
            dense_samples += 1;
        }
    }
    Ok(2 * dense_samples >= SAMPLE_COUNT)
}

/// The Shannon entropy of the bytes' values.
fn bits_per_byte(bytes: &[u8]) -> f64 {
    let mut counts = [0_u32; 256];
    for &byte in bytes {
        counts[usize::from(byte)] += 1;
    }
    let shares = counts.iter().filter(|&&count| count > 0).map(|&count| f64::from(count) / bytes.len() as f64);
    shares.map(|share| -share * share.log2()).sum()
}
