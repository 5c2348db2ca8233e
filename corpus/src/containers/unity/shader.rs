//! Finds the compressed programs in a Unity Shader object.
//!
//! The object starts with a long parsed form of the shader, whose layout changes with each release and is not stored
//! in a built game. After it come four arrays and the *blob* that they describe:
//!
//! ```text
//! platforms   offsets   stored lengths   unpacked lengths   blob
//! ```
//!
//! Each platform has one LZ4 *segment* of the blob, or from 2019.3 several, in which case the middle three are arrays
//! of arrays. These five agree with each other so closely that they are found by trying every offset.

use super::programs;
use crate::containers::codecs::Codec;
use crate::containers::codecs::blocks::{Block, Blocks};
use crate::containers::codecs::lz4;
use crate::containers::fault::{Parsed, unless_damaged};
use crate::containers::fields::Cursor;
use crate::containers::limits::Budget;
use crate::containers::region::Region;
use crate::containers::scan::Scan;

const MAX_PLATFORMS: u32 = 32;

/// The four arrays and the blob.
struct Tables<'a> {
    platforms: Vec<Platform>,
    blob: Region<'a>,
    has_several_segments: bool,
}

struct Platform {
    id: u32,
    segments: Vec<Segment>,
}

struct Segment {
    offset: u64,
    stored_bytes: u64,
    unpacked_bytes: u64,
}

pub(super) fn read(scan: &mut Scan, object: Region) -> Parsed<()> {
    scan.holding(object.len(), |scan| {
        let object = object.load()?;
        let Some(tables) = find_tables(&mut scan.budget, &object)? else {
            // A shader that was stripped of all its programs has no blob. Any other shows its magics to the search.
            return scan.search(Region::of(&object)).map(drop);
        };
        for platform in &tables.platforms {
            scan.within(format_args!("platform{}", platform.id), |scan| read_platform(scan, &tables, platform))?;
        }
        Ok(())
    })
}

fn read_platform(scan: &mut Scan, tables: &Tables, platform: &Platform) -> Parsed<()> {
    let mut blocks = Vec::new();
    let mut segment_starts = Vec::new();
    let mut start = 0;
    for &Segment { offset, stored_bytes, unpacked_bytes } in &platform.segments {
        blocks.push(Block { packed: tables.blob.part(offset, stored_bytes)?, codec: Codec::Lz4, unpacked_bytes });
        segment_starts.push(start);
        start += unpacked_bytes;
    }
    let blocks = Blocks::new(scan.finder, blocks)?;
    let segments = programs::Segments {
        platform: platform.id,
        starts: &segment_starts,
        entries_name_a_segment: tables.has_several_segments,
    };
    segments.search(scan, blocks.region())
}

/// The tables with the largest blob. The parsed form is full of small numbers, which now and then imitate tiny ones.
fn find_tables<'a>(budget: &mut Budget, object: &'a [u8]) -> Parsed<Option<Tables<'a>>> {
    let mut best: Option<Tables> = None;
    let (words, _) = object.as_chunks();
    for (index, &count) in words.iter().enumerate() {
        if !(1..=MAX_PLATFORMS).contains(&u32::from_le_bytes(count)) {
            continue;
        }
        for has_several_segments in [true, false] {
            let Some(arrays) = Arrays::starting(&words[index..], has_several_segments) else { continue };
            budget.spend(4 * arrays.word_count as u64)?;
            let after = Region::of(&object[4 * (index + arrays.word_count)..]);
            let blob = unless_damaged(Cursor::new(after).counted(1))?;
            let is_larger = |blob: &Region| blob.len() > best.as_ref().map_or(0, |best| best.blob.len());
            let Some(blob) = blob.filter(is_larger) else { continue };
            let platforms = arrays.platforms();
            if describe(&platforms, blob.len()) {
                best = Some(Tables { platforms, blob, has_several_segments });
            }
        }
    }
    Ok(best)
}

/// Whether the segments could be LZ4 blocks, of which the last ends where the blob does.
fn describe(platforms: &[Platform], blob_bytes: u64) -> bool {
    let segments = || platforms.iter().flat_map(|platform| &platform.segments);
    segments().all(|segment| segment.unpacked_bytes <= segment.stored_bytes * lz4::MAX_EXPANSION)
        && segments().map(|segment| segment.offset + segment.stored_bytes).max() == Some(blob_bytes)
}

type Word = [u8; 4];

/// Four arrays of one shape. Each of the last three has a row of words for each platform.
struct Arrays<'a> {
    ids: &'a [Word],
    offsets: Vec<&'a [Word]>,
    stored_lengths: Vec<&'a [Word]>,
    unpacked_lengths: Vec<&'a [Word]>,
    /// How long all four are.
    word_count: usize,
}

impl<'a> Arrays<'a> {
    fn starting(words: &'a [Word], is_nested: bool) -> Option<Self> {
        let mut rest = words;
        let ids = take_array(&mut rest)?;
        let offsets = take_rows(&mut rest, ids.len(), is_nested)?;
        let stored_lengths = take_rows(&mut rest, ids.len(), is_nested)?;
        let unpacked_lengths = take_rows(&mut rest, ids.len(), is_nested)?;
        let has_their_shape = |rows: &[&[Word]]| rows.iter().zip(&offsets).all(|(row, other)| row.len() == other.len());
        let agree = has_their_shape(&stored_lengths) && has_their_shape(&unpacked_lengths);
        agree.then_some(Self { ids, offsets, stored_lengths, unpacked_lengths, word_count: words.len() - rest.len() })
    }

    fn platforms(&self) -> Vec<Platform> {
        let platform = |row: usize| {
            let number = |rows: &[&[Word]], column: usize| u64::from(u32::from_le_bytes(rows[row][column]));
            let segment = |column| Segment {
                offset: number(&self.offsets, column),
                stored_bytes: number(&self.stored_lengths, column),
                unpacked_bytes: number(&self.unpacked_lengths, column),
            };
            let segments = (0..self.offsets[row].len()).map(segment).collect();
            Platform { id: u32::from_le_bytes(self.ids[row]), segments }
        };
        (0..self.ids.len()).map(platform).collect()
    }
}

/// Takes a count and that many words.
fn take_array<'a>(words: &mut &'a [Word]) -> Option<&'a [Word]> {
    let count = u32::from_le_bytes(*words.split_off_first()?);
    words.split_off(..count as usize)
}

/// Takes an array of `count` arrays, or else of `count` words, each of which is then a row by itself.
fn take_rows<'a>(words: &mut &'a [Word], count: usize, is_nested: bool) -> Option<Vec<&'a [Word]>> {
    if u32::from_le_bytes(*words.split_off_first()?) as usize != count {
        return None;
    }
    (0..count).map(|_| if is_nested { take_array(words) } else { words.split_off(..1) }).collect()
}
