//! The Switch's executables, NSO and NRO.
//!
//! An NSO has three segments, each of which may be one LZ4 block. They are put at their addresses, and that image is
//! searched. An NRO is its own image.
//!
//! Some programs keep a control section far from its code, and join the two only by a record in their data:
//! `{u64 code, u64 control, u32 code length, u32 control length}`. Those pointers are filled in at load time, so the
//! records are found through the relocations.

use sha2::{Digest, Sha256};

use super::codecs::{Codec, lz4};
use super::fault::{Fault, Parsed, require, unless_damaged};
use super::fields::{Cursor, Fields};
use super::limits::zeroed;
use super::nvn;
use super::obstacle::Obstacle;
use super::region::Region;
use super::scan::Scan;

pub(super) const NSO_MAGIC: &[u8] = b"NSO0";
const NSO_HEADER_BYTES: u64 = 0x100;
const FLAGS_AT: u64 = 0xc;
/// These three have an element for each segment.
const SEGMENT_HEADERS_AT: u64 = 0x10;
const STORED_SIZES_AT: u64 = 0x60;
const HASHES_AT: u64 = 0xa0;
const SEGMENT_HEADER_BYTES: u64 = 16;
const HASH_BYTES: u64 = 32;
/// Each of these is the first of three flags, one for each segment.
const IS_COMPRESSED: u32 = 1;
const IS_HASHED: u32 = 1 << 3;
/// Recent system software packs segments with a variant of zstd.
const IS_NOT_LZ4: u32 = 1 << 7;

const NRO_MAGIC_AT: u64 = 0x10;
const POINTER_BYTES: u64 = 8;

struct Segment {
    name: &'static str,
    file_offset: u64,
    stored_bytes: u64,
    address: u64,
    bytes: u64,
    codec: Codec,
    hash: Option<[u8; HASH_BYTES as usize]>,
}

pub(super) fn may_start_nso(header: &[u8]) -> bool {
    header.u32_at(FLAGS_AT).is_ok_and(|flags| flags <= u8::MAX.into())
}

pub(super) fn read_nso(scan: &mut Scan, file: Region) -> Parsed<()> {
    let header = file.bytes(0, NSO_HEADER_BYTES)?;
    let segments = [segment(&header, 0, "text")?, segment(&header, 1, "rodata")?, segment(&header, 2, "data")?];
    let mut image_bytes = 0;
    for segment in &segments {
        let is_in_order = segment.address >= image_bytes && segment.file_offset >= NSO_HEADER_BYTES;
        let is_possible = segment.bytes <= segment.stored_bytes * lz4::MAX_EXPANSION;
        require(segment.bytes == 0 || (is_in_order && is_possible), "its header is not valid")?;
        image_bytes = image_bytes.max(segment.address + segment.bytes);
    }
    require(image_bytes > 0 && may_start_nso(&header), "its header is not valid")?;
    scan.confirm();
    for segment in &segments {
        scan.claim(file.clipped(segment.file_offset, segment.stored_bytes));
    }
    if header.u32_at(FLAGS_AT)? & IS_NOT_LZ4 != 0 {
        return Err(Obstacle::UnknownCompression("NSO segments that are not LZ4".into()).into());
    }

    scan.holding(image_bytes, |scan| {
        let mut image = zeroed(image_bytes)?;
        for segment in segments.iter().filter(|segment| segment.bytes > 0) {
            let place = &mut image[segment.address as usize..][..segment.bytes as usize];
            if scan.within(format_args!("{}", segment.name), |_| load_segment(file, segment, place))?.is_none() {
                // What a damaged segment unpacked to would make shaders that the game does not have.
                place.fill(0);
            }
        }
        scan.search_after(Region::of(&image), read_relocated_shaders).map(drop)
    })
}

fn segment(header: &[u8], index: u64, name: &'static str) -> Parsed<Segment> {
    let flags = header.u32_at(FLAGS_AT)? >> index;
    let fields = header.u32s_at(SEGMENT_HEADERS_AT + index * SEGMENT_HEADER_BYTES)?;
    let [file_offset, address, bytes] = fields.map(u64::from);
    let is_compressed = flags & IS_COMPRESSED != 0;
    Ok(Segment {
        name,
        file_offset,
        stored_bytes: if is_compressed { header.size_at(STORED_SIZES_AT + 4 * index)? } else { bytes },
        address,
        bytes,
        codec: if is_compressed { Codec::Lz4 } else { Codec::Stored },
        hash: (flags & IS_HASHED != 0).then_some(header.array(HASHES_AT + index * HASH_BYTES)?),
    })
}

fn load_segment(file: Region, segment: &Segment, place: &mut [u8]) -> Parsed<()> {
    segment.codec.unpack(&file.bytes(segment.file_offset, segment.stored_bytes)?, place, None)?;
    require(segment.hash.is_none_or(|hash| hash == *Sha256::digest(&*place)), "its hash is wrong")
}

pub(super) fn is_nro(head: &[u8]) -> bool {
    head.array(NRO_MAGIC_AT).is_ok_and(|magic| magic == *b"NRO0")
}

pub(super) fn read_nro(scan: &mut Scan, file: Region) -> Parsed<()> {
    const LENGTH_AT: u64 = 0x18;
    // An icon and a file system may follow the image. The search goes on there.
    let image = file.part(0, file.size_at(LENGTH_AT)?)?;
    require(image.len() > LENGTH_AT, "its header is not valid")?;
    scan.holding(image.len(), |scan| read_relocated_shaders(scan, image))
}

/// A pointer in an image: the offset where it lies, and the offset that it points to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Pointer {
    slot: u64,
    target: u64,
}

/// A record that may join a code area to a control section, and where its two pointers point.
struct Record {
    at: u64,
    code: u64,
    control: u64,
}

/// The pairs of neighbouring pointers whose second points to a control section.
fn records(image: &[u8]) -> Parsed<Vec<Record>> {
    // An image without a sound dynamic table is searched like any other data.
    let mut pointers = unless_damaged(relative_pointers(image))?.unwrap_or_default();
    pointers.sort_unstable();
    let is_record = |[code, control]: &&[Pointer; 2]| {
        control.slot - code.slot == POINTER_BYTES
            && image.array(control.target).is_ok_and(|it| it == nvn::CONTROL_MAGIC)
    };
    let record = |[code, control]: &[Pointer; 2]| Record { at: code.slot, code: code.target, control: control.target };
    Ok(pointers.array_windows().filter(is_record).map(record).collect())
}

fn read_relocated_shaders(scan: &mut Scan, image: Region) -> Parsed<()> {
    for record in records(&image.load()?)? {
        scan.read_at("record", record.at, |scan| {
            let mut lengths = Cursor::new(image).at(record.at.saturating_add(2 * POINTER_BYTES));
            let placement = nvn::Placement {
                code_at: record.code,
                control_at: record.control,
                code_bytes: lengths.size()?,
                control_bytes: lengths.size()?,
            };
            // Other data may have two pointers in a row too.
            if !nvn::bare::fits(image, placement)? {
                return Err(Fault::Absent);
            }
            nvn::read(scan, image, placement, None).map(drop)
        })?;
    }
    Ok(())
}

/// The pointers that the image's RELA and RELR tables relocate by the image's base.
fn relative_pointers(image: &[u8]) -> Parsed<Vec<Pointer>> {
    use object::elf::{DT_NULL, DT_RELA, DT_RELASZ, DT_RELR, DT_RELRSZ, R_AARCH64_RELATIVE};
    const MODULE_OFFSET_AT: u64 = 4;
    const RELA_BYTES: usize = 24;

    let module_at = image.size_at(MODULE_OFFSET_AT)?;
    require(image.span(module_at, 4)? == b"MOD0", "it has no module header")?;
    let distance = image.u32_at(module_at + 4)?.cast_signed();
    let mut dynamic = Cursor::new(Region::of(image)).at(module_at.wrapping_add_signed(distance.into()));

    let [mut rela_at, mut rela_bytes, mut relr_at, mut relr_bytes] = [0; 4];
    loop {
        let tag = dynamic.u64()?.cast_signed();
        let value = dynamic.u64()?;
        match object::elf::DynamicTag(tag) {
            DT_NULL => break,
            DT_RELA => rela_at = value,
            DT_RELASZ => rela_bytes = value,
            DT_RELR => relr_at = value,
            DT_RELRSZ => relr_bytes = value,
            _ => {}
        }
    }

    let mut pointers = Vec::new();
    for entry in image.span(rela_at, rela_bytes)?.chunks_exact(RELA_BYTES) {
        let mut entry = Cursor::new(Region::of(entry));
        let slot = entry.u64()?;
        let kind = entry.u32()?;
        let _symbol = entry.u32()?;
        let target = entry.u64()?;
        if kind == R_AARCH64_RELATIVE.0 {
            pointers.push(Pointer { slot, target });
        }
    }
    for slot in relr_slots(image.span(relr_at, relr_bytes)?).take(image.len() / POINTER_BYTES as usize) {
        pointers.push(Pointer { slot, target: image.u64_at(slot)? });
    }
    Ok(pointers)
}

/// The slots of a RELR table. An even word is a slot. An odd word is a bitmap of the 63 slots that come next.
fn relr_slots(table: &[u8]) -> impl Iterator<Item = u64> {
    const BITMAP_SLOTS: u64 = 63;
    let mut next_slot = 0;
    table.as_chunks().0.iter().flat_map(move |&word| {
        let word = u64::from_le_bytes(word);
        let (first, bitmap, count) = if word & 1 == 0 { (word, 1, 1) } else { (next_slot, word >> 1, BITMAP_SLOTS) };
        next_slot = first.wrapping_add(count * POINTER_BYTES);
        (0..count).filter(move |bit| bitmap >> bit & 1 == 1).map(move |bit| first.wrapping_add(bit * POINTER_BYTES))
    })
}
