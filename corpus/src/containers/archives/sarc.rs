//! SARC, Nintendo's archive of named files, in either byte order.
//!
//! A header, a table of nodes (`SFAT`), a table of names (`SFNT`), and then the members, which are not compressed.

use crate::containers::fault::{Fault, Parsed, damaged, require, unless_damaged};
use crate::containers::fields::{BitField, Cursor, Fields};
use crate::containers::members::Member;
use crate::containers::region::Region;
use crate::containers::scan::Scan;

pub(in crate::containers) const MAGIC: &[u8] = b"SARC";
const HEADER_LENGTH_AT: u64 = 4;
const BYTE_ORDER_MARK_AT: u64 = 6;
const BIG_ENDIAN: [u8; 2] = [0xfe, 0xff];
const LITTLE_ENDIAN: [u8; 2] = [0xff, 0xfe];
const DATA_START_AT: u64 = 0xc;

const NODE_COUNT_AT: u64 = 6;
const NODE_TABLE_HEADER_BYTES: u64 = 12;
const NODE_BYTES: u64 = 16;
const NAME_TABLE_HEADER_BYTES: u64 = 8;
/// The two parts of a node's attribute word.
const NAME_OFFSET_IN_WORDS: BitField = BitField { first: 0, count: 24 };
const HAS_NAME: BitField = BitField { first: 24, count: 8 };

pub(in crate::containers) fn may_start(header: &[u8]) -> bool {
    matches!(header.array(BYTE_ORDER_MARK_AT), Ok(BIG_ENDIAN | LITTLE_ENDIAN))
}

pub(in crate::containers) fn read(scan: &mut Scan, archive: Region) -> Parsed<()> {
    let is_big_endian = match archive.array(BYTE_ORDER_MARK_AT)? {
        BIG_ENDIAN => true,
        LITTLE_ENDIAN => false,
        _ => return Err(Fault::Absent),
    };
    let header = Cursor::new(archive).big_endian(is_big_endian);
    let table_at = header.at(HEADER_LENGTH_AT).u16()?.into();
    let data_start = header.at(DATA_START_AT).size()?;
    require(archive.holds(table_at, b"SFAT")?, "it has no file table")?;
    scan.confirm();

    let count = u64::from(header.at(table_at + NODE_COUNT_AT).u16()?);
    let nodes_at = table_at + NODE_TABLE_HEADER_BYTES;
    let nodes = archive.bytes(nodes_at, count * NODE_BYTES)?;
    let names_at = nodes_at + count * NODE_BYTES + NAME_TABLE_HEADER_BYTES;

    let mut nodes = Cursor::new(Region::of(&nodes)).big_endian(is_big_endian);
    let mut members = Vec::new();
    for index in 0..count {
        scan.budget.step()?;
        let _name_hash = nodes.u32()?;
        let attribute = nodes.u32()?;
        let begin = nodes.size()?;
        let end = nodes.size()?;

        let mut name = None;
        if HAS_NAME.is_set(attribute) {
            let name_at = names_at + 4 * u64::from(NAME_OFFSET_IN_WORDS.of(attribute));
            name = unless_damaged(header.at(name_at).c_string())?;
        }
        let length = end.checked_sub(begin).ok_or_else(|| damaged("it ends before it begins"));
        let content = length.and_then(|length| archive.part(data_start + begin, length));
        // A member that is cut short is not claimed, so what is left of it is searched once the archive is done.
        if let Ok(content) = content {
            scan.claim(content);
        }
        let bytes = content.as_ref().map_or(0, |content| content.len());
        let name = name.unwrap_or_else(|| index.to_string());
        members.push(Member { name, stored_bytes: bytes, unpacked_bytes: bytes, entry: content });
    }
    scan.members(&members, |scan, content| scan.search_member(content.clone()?))
}
