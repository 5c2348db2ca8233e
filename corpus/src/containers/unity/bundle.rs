//! Unity's asset bundles (`UnityFS`), formats 6 to 8.
//!
//! A big-endian header leads to a directory, which may be compressed. The directory lists blocks, each compressed by
//! itself, and *nodes*: the named files, as ranges of the joined blocks.

use crate::containers::codecs::Codec;
use crate::containers::codecs::blocks::{Block, Blocks};
use crate::containers::codecs::lzma::Lzma;
use crate::containers::codecs::stream::{self, Keep};
use crate::containers::fault::{Parsed, damaged, require};
use crate::containers::fields::{BitField, Cursor};
use crate::containers::limits::zeroed;
use crate::containers::members::Member;
use crate::containers::obstacle::Obstacle;
use crate::containers::region::Region;
use crate::containers::scan::Scan;

pub(in crate::containers) const MAGIC: &[u8] = b"UnityFS\0";
const FORMATS: std::ops::RangeInclusive<u32> = 6..=8;
const ALIGNMENT: u64 = 16;

/// Of the header's flags, and of a block's.
const METHOD: BitField = BitField { first: 0, count: 6 };
const DIRECTORY_IS_AT_END: u32 = 0x80;
const BLOCKS_ARE_ALIGNED: u32 = 0x200;
const IS_ENCRYPTED: u32 = 0x400 | 0x1000;
/// Before blocks could be aligned, that flag had this meaning.
const WAS_ENCRYPTED: u32 = 0x200;

/// The release of Unity that wrote a bundle, such as 2021.3.25. A build may strip it to 0.0.0.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Release([u32; 3]);

impl Release {
    fn parse(text: &str) -> Self {
        let mut numbers = text.split(|character: char| !character.is_ascii_digit());
        Self(std::array::from_fn(|_| numbers.next().and_then(|digits| digits.parse().ok()).unwrap_or(0)))
    }

    /// Whether it pads the header even in format 6.
    fn aligns_header(self) -> bool {
        (Self([2019, 4, 15])..Self([2020, 0, 0])).contains(&self)
    }

    fn can_align_blocks(self) -> bool {
        match self.0 {
            [0, ..] => true,
            [2021, ..] => self >= Self([2021, 3, 2]),
            [2022, ..] => self >= Self([2022, 1, 1]),
            _ => self >= Self([2020, 3, 34]),
        }
    }
}

/// What the header says.
struct Layout<'a> {
    /// All of the bundle that is there.
    bundle: Region<'a>,
    is_cut_short: bool,
    directory: Block<'a>,
    blocks_at: u64,
}

/// A file in the bundle.
struct Node {
    offset: u64,
    bytes: u64,
}

pub(in crate::containers) fn read(scan: &mut Scan, region: Region) -> Parsed<()> {
    let layout = read_header(scan, region)?;
    let directory_bytes = layout.directory.unpacked_bytes;
    let (blocks, nodes) = scan.holding(directory_bytes, |scan| {
        let mut directory = zeroed(directory_bytes)?;
        layout.directory.codec.unpack(&layout.directory.packed.load()?, &mut directory, None)?;
        scan.claim(layout.bundle);
        read_directory(scan, &directory, layout.bundle.after(layout.blocks_at)?)
    })?;
    if layout.is_cut_short {
        scan.note(&damaged("it is cut short"));
    }

    let search_nodes = |scan: &mut Scan, data: Region| {
        scan.members(&nodes, |scan, node| scan.search_member(data.part(node.offset, node.bytes)?))
    };
    // An LZMA bundle is one block, however large, so it is unpacked as a stream.
    if let [Block { packed, codec: Codec::Lzma, unpacked_bytes }] = blocks[..] {
        stream::admit(scan, unpacked_bytes)?;
        let unpacked = stream::unpack(&mut scan.budget, &Lzma { unpacked_bytes }, packed, Keep::Always)?;
        // LZMA has no checksum, so a corrupt stream may run on to its end as if it were cut short.
        let is_trusted = unpacked.fault.is_none() || (layout.is_cut_short && !unpacked.is_total_loss());
        if let Some(data) = unpacked.content().filter(|_| is_trusted) {
            search_nodes(scan, data)?;
        }
        return unpacked.fault.map_or(Ok(()), Err);
    }
    search_nodes(scan, Blocks::new(scan.finder, blocks)?.region())
}

fn read_header<'a>(scan: &mut Scan, region: Region<'a>) -> Parsed<Layout<'a>> {
    const MAX_LIKELY_FORMAT: u32 = 32;
    let mut header = Cursor::new(region).big_endian(true).at(MAGIC.len() as u64);
    let format = header.u32()?;
    // An executable has the magic among its strings.
    require((1..=MAX_LIKELY_FORMAT).contains(&format), "its header is not valid")?;
    scan.confirm();
    if !FORMATS.contains(&format) {
        return Err(Obstacle::UnknownVersion { format: "Unity bundle", version: format }.into());
    }
    let _player_release = header.c_string()?;
    let release = Release::parse(&header.c_string()?);
    let length = header.u64()?;
    let stored_bytes = header.size()?;
    let unpacked_bytes = header.size()?;
    let flags = header.u32()?;

    let bundle = region.clipped(0, length);
    let encrypted = if release.can_align_blocks() { IS_ENCRYPTED } else { WAS_ENCRYPTED };
    if flags & encrypted != 0 {
        scan.claim(bundle);
        return Err(Obstacle::Encrypted("Unity bundle").into());
    }
    if format >= 7 || release.aligns_header() {
        header.align(ALIGNMENT);
    }
    let packed = if flags & DIRECTORY_IS_AT_END == 0 {
        header.take(stored_bytes)?
    } else {
        bundle.part(length.saturating_sub(stored_bytes), stored_bytes)?
    };
    if flags & BLOCKS_ARE_ALIGNED != 0 {
        header.align(ALIGNMENT);
    }
    let directory = Block { packed, codec: codec(flags)?, unpacked_bytes };
    Ok(Layout { bundle, is_cut_short: bundle.len() < length, directory, blocks_at: header.position() })
}

/// Returns the blocks, which lie one after another in `data`, and the nodes.
fn read_directory<'a>(
    scan: &mut Scan,
    directory: &[u8],
    data: Region<'a>,
) -> Parsed<(Vec<Block<'a>>, Vec<Member<Node>>)> {
    const HASH_BYTES: u64 = 16;
    let mut directory = Cursor::new(Region::of(directory)).big_endian(true).at(HASH_BYTES);
    let mut blocks = Vec::new();
    let mut block_at = 0;
    for _ in 0..directory.u32()? {
        scan.budget.step()?;
        let unpacked_bytes = directory.size()?;
        let stored_bytes = directory.size()?;
        let codec = codec(directory.u16()?.into())?;
        blocks.push(Block { packed: data.clipped(block_at, stored_bytes), codec, unpacked_bytes });
        block_at += stored_bytes;
    }

    let mut nodes = Vec::new();
    for _ in 0..directory.u32()? {
        scan.budget.step()?;
        let offset = directory.u64()?;
        let bytes = directory.u64()?;
        let _flags = directory.u32()?;
        let name = directory.c_string()?;
        // Nodes share blocks, so none has a stored size of its own.
        nodes.push(Member { name, stored_bytes: bytes, unpacked_bytes: bytes, entry: Node { offset, bytes } });
    }
    Ok((blocks, nodes))
}

fn codec(flags: u32) -> Result<Codec, Obstacle> {
    match METHOD.of(flags) {
        0 => Ok(Codec::Stored),
        1 => Ok(Codec::Lzma),
        2 | 3 => Ok(Codec::Lz4),
        4 => Err(Obstacle::UnknownCompression("LZHAM".into())),
        method => Err(Obstacle::UnknownCompression(format!("Unity method {method}"))),
    }
}
