//! The index of a pak: where each member lies, and how it is packed.
//!
//! Up to version 9 it is a list of names and *plain* entries. From version 10 most entries are *encoded* in a few
//! bytes each, and the names lie in a directory of their own (see `pak_directory`).

use std::ops::Range;

use super::pak::{Footer, HASH_BYTES, version};
use super::{pak_directory, read_string};
use crate::containers::fault::{Parsed, require, unless_damaged};
use crate::containers::fields::{BitField, Cursor};
use crate::containers::members::Member;
use crate::containers::region::Region;
use crate::containers::scan::Scan;

const BLOCK_RECORD_BYTES: u64 = 16;
/// Encrypted data is padded to a multiple of this.
const CIPHER_BLOCK_BYTES: u64 = 16;

/// A member of a pak. All offsets count from the file's start.
pub(super) struct Entry {
    pub data_at: u64,
    stored_bytes: u64,
    pub unpacked_bytes: u64,
    /// 0 if it is stored.
    pub method: u32,
    pub blocks: Vec<Range<u64>>,
    /// What each block but the last unpacks to.
    pub block_bytes: u64,
    pub is_encrypted: bool,
    pub is_deleted: bool,
}

impl Entry {
    /// As much of its stored bytes as the file has.
    pub fn data<'a>(&self, pak: Region<'a>) -> Region<'a> {
        pak.clipped(self.data_at, self.stored_bytes)
    }

    fn named(self, name: String) -> Member<Self> {
        Member { name, stored_bytes: self.stored_bytes, unpacked_bytes: self.unpacked_bytes, entry: self }
    }
}

pub(super) fn read(scan: &mut Scan, pak: Region, index: &[u8], footer: &Footer) -> Parsed<Vec<Member<Entry>>> {
    let mut fields = Cursor::new(Region::of(index));
    let _mount_point = read_string(&mut fields)?;
    let count = fields.u32()?;
    let mut members = Vec::new();
    if footer.version < version::ENCODED_ENTRIES {
        for _ in 0..count {
            scan.budget.step()?;
            let name = read_string(&mut fields)?;
            members.push(read_plain(&mut fields, footer, None)?.named(name));
        }
    } else {
        members = read_encoded_index(scan, pak, &mut fields, footer)?;
    }
    Ok(members)
}

fn read_encoded_index(
    scan: &mut Scan,
    pak: Region,
    fields: &mut Cursor,
    footer: &Footer,
) -> Parsed<Vec<Member<Entry>>> {
    let _path_hash_seed = fields.u64()?;
    let _path_hashes = read_optional_table(fields, pak)?;
    let directory = read_optional_table(fields, pak)?;
    scan.budget.spend(directory.len())?;
    // The directory holds only names, so the members are searched without it too.
    let mut names = unless_damaged(pak_directory::read(&mut scan.budget, &directory.load()?))?.unwrap_or_default();
    let mut members = Vec::new();
    let mut add = |place: i32, entry: Entry| {
        let name = names.remove(&place).unwrap_or_else(|| format!("entry{}", members.len()));
        members.push(entry.named(name));
    };

    // The directory names an encoded entry by its offset, and a plain one by a negative number.
    let mut encoded = Cursor::new(fields.counted(1)?);
    while !encoded.is_at_end() {
        scan.budget.step()?;
        let place = encoded.position() as i32;
        add(place, read_encoded(&mut encoded, footer)?);
    }
    for index in 0..fields.u32()? {
        scan.budget.step()?;
        add(!index.cast_signed(), read_plain(fields, footer, None)?);
    }
    Ok(members)
}

/// Reads a flag, and if it is set, the offset, length and hash of a table. A table that is not there is empty.
fn read_optional_table<'a>(fields: &mut Cursor, pak: Region<'a>) -> Parsed<Region<'a>> {
    if fields.u32()? == 0 {
        return Ok(pak.clipped(0, 0));
    }
    let offset = fields.u64()?;
    let length = fields.u64()?;
    let _hash = fields.array::<HASH_BYTES>()?;
    Ok(pak.clipped(offset, length))
}

/// Reads a plain entry. The copy before a member's data states no offset, so the caller gives `copy_at`.
fn read_plain(fields: &mut Cursor, footer: &Footer, copy_at: Option<u64>) -> Parsed<Entry> {
    const IS_ENCRYPTED: u8 = 1;
    const IS_DELETED: u8 = 2;
    let start = fields.position();
    let stated_offset = fields.u64()?;
    let offset = copy_at.unwrap_or(stated_offset);
    let stored_bytes = fields.u64()?;
    let unpacked_bytes = fields.u64()?;
    let method = if footer.has_short_methods() { fields.u8()?.into() } else { fields.u32()? };
    if footer.version < version::NO_TIMESTAMPS {
        let _timestamp = fields.u64()?;
    }
    let hash = fields.array::<HASH_BYTES>()?;
    require(copy_at.is_none() || (stated_offset == 0 && hash != [0; HASH_BYTES]), "it is no copy of an entry")?;

    let mut blocks = Vec::new();
    let mut flags = 0;
    let mut block_bytes = 0;
    if footer.version >= version::BLOCKS {
        if method != 0 {
            let base = if footer.version >= version::RELATIVE_BLOCKS { offset } else { 0 };
            let records = fields.counted(BLOCK_RECORD_BYTES)?.load()?;
            let mut records = Cursor::new(Region::of(&records));
            while !records.is_at_end() {
                blocks.push(base.saturating_add(records.u64()?)..base.saturating_add(records.u64()?));
            }
        }
        flags = fields.u8()?;
        block_bytes = fields.size()?;
    }
    let data_at = offset.saturating_add(fields.position() - start);
    if footer.version < version::BLOCKS {
        blocks.push(data_at..data_at.saturating_add(stored_bytes));
    }
    let is_encrypted = flags & IS_ENCRYPTED != 0;
    let is_deleted = flags & IS_DELETED != 0;
    Ok(Entry { data_at, stored_bytes, unpacked_bytes, method, blocks, block_bytes, is_encrypted, is_deleted })
}

fn read_encoded(fields: &mut Cursor, footer: &Footer) -> Parsed<Entry> {
    const BLOCK_SIZE: BitField = BitField { first: 0, count: 6 };
    const BLOCK_COUNT: BitField = BitField { first: 6, count: 16 };
    const IS_ENCRYPTED: BitField = BitField::bit(22);
    const METHOD: BitField = BitField { first: 23, count: 6 };
    const STORED_SIZE_IS_SHORT: BitField = BitField::bit(29);
    const UNPACKED_SIZE_IS_SHORT: BitField = BitField::bit(30);
    const OFFSET_IS_SHORT: BitField = BitField::bit(31);
    const BLOCK_SIZE_UNIT: u64 = 2 << 10;
    const BLOCK_SIZE_FOLLOWS: u32 = 0x3f;
    const INITIALISATION_VECTOR_BYTES: u64 = 12;
    /// The plain copy before the data, without its array of blocks.
    const COPY_BYTES: u64 = 53;

    let bits = fields.u32()?;
    let block_count = u64::from(BLOCK_COUNT.of(bits));
    let is_encrypted = IS_ENCRYPTED.is_set(bits);
    let method = METHOD.of(bits);
    let block_bytes = match BLOCK_SIZE.of(bits) {
        BLOCK_SIZE_FOLLOWS => fields.size()?,
        units => u64::from(units) * BLOCK_SIZE_UNIT,
    };
    let number =
        |fields: &mut Cursor, is_short: BitField| if is_short.is_set(bits) { fields.size() } else { fields.u64() };
    let offset = number(fields, OFFSET_IS_SHORT)?;
    let unpacked_bytes = number(fields, UNPACKED_SIZE_IS_SHORT)?;
    if is_encrypted && footer.has_counter_mode {
        fields.skip(INITIALISATION_VECTOR_BYTES)?;
    }
    let stored_bytes = if method == 0 { unpacked_bytes } else { number(fields, STORED_SIZE_IS_SHORT)? };

    let array_bytes = if method == 0 { 0 } else { 4 + block_count * BLOCK_RECORD_BYTES };
    let data_at = offset.saturating_add(COPY_BYTES + array_bytes);
    let mut blocks = Vec::new();
    let mut block_at = data_at;
    for _ in 0..block_count {
        let length = if block_count == 1 && !is_encrypted { stored_bytes } else { fields.size()? };
        let end = block_at.saturating_add(length);
        blocks.push(block_at..end);
        block_at = end;
    }
    Ok(Entry { data_at, stored_bytes, unpacked_bytes, method, blocks, block_bytes, is_encrypted, is_deleted: false })
}

/// The members that were found without the index.
pub(super) struct Walk {
    pub members: Vec<Member<Entry>>,
    /// How far the walk came. It is complete if that is the index.
    pub end: u64,
}

/// Goes from one copy of an entry to the next. This serves a pak whose index is damaged, or is a memory image.
pub(super) fn walk(scan: &mut Scan, pak: Region, footer: &Footer) -> Parsed<Walk> {
    /// The packer may start a member at the next multiple of this, or of a multiple of it, after zeros.
    const PADDING_ALIGNMENT: u64 = 2 << 10;
    let data = pak.clipped(0, footer.index_at);
    let mut members = Vec::new();
    let mut at = 0;
    while at < data.len() {
        scan.budget.step()?;
        let entry = unless_damaged(read_plain(&mut Cursor::new(data).at(at), footer, Some(at)))?;
        if let Some(entry) = entry.filter(|entry| entry.data(data).len() == entry.stored_bytes) {
            let alignment = if entry.is_encrypted { CIPHER_BLOCK_BYTES } else { 1 };
            at = entry.data_at + entry.stored_bytes.next_multiple_of(alignment);
            members.push(entry.named(format!("entry{}", members.len())));
            continue;
        }
        let padding = data.clipped(at, PADDING_ALIGNMENT - at % PADDING_ALIGNMENT).load()?;
        if padding.iter().any(|&byte| byte != 0) {
            break;
        }
        at += padding.len() as u64;
    }
    Ok(Walk { members, end: at })
}
