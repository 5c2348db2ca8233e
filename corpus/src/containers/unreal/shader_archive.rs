//! Unreal's shader archive (`.ushaderbytecode`), version 2.
//!
//! The version is followed by six arrays and then the shaders' payloads. It has no magic, so it is recognised by its
//! arrays: there are as many maps as map hashes, and as many shaders as shader hashes. Version 1 needs no reader, since
//! its shaders are zlib streams.

use super::payload::Payload;
use super::{HASH_LENGTHS, looks_like_hashes};
use crate::containers::fault::{Fault, Parsed, unless_damaged};
use crate::containers::fields::Cursor;
use crate::containers::members::Member;
use crate::containers::region::Region;
use crate::containers::scan::Scan;

const VERSION: u32 = 2;
const MAP_BYTES: u64 = 16;
const SHADER_BYTES: u64 = 17;
const PRELOAD_BYTES: u64 = 16;
const INDEX_BYTES: u64 = 4;

/// Whether `head` has the version, a count, and then what could be a hash.
pub(in crate::containers) fn may_start(head: &[u8]) -> bool {
    const MAX_MAPS: u32 = 1 << 24;
    let mut fields = Cursor::new(Region::of(head));
    fields.u32().is_ok_and(|version| version == VERSION)
        && fields.u32().is_ok_and(|maps| maps <= MAX_MAPS)
        && fields.array::<8>().is_ok_and(|hash| looks_like_hashes(&hash))
}

/// Whether `head` is a version and then only the counts of empty arrays.
pub(in crate::containers) fn is_empty(head: &[u8]) -> bool {
    matches!(head, [1..=u8::MAX, counts @ ..] if counts.iter().all(|&byte| byte == 0))
}

pub(in crate::containers) fn read(scan: &mut Scan, archive: Region) -> Parsed<()> {
    for hash_bytes in HASH_LENGTHS {
        if let Some((shaders, code)) = unless_damaged(tables(archive, hash_bytes))?
            && let Some(members) = unless_damaged(members(scan, shaders, code))?
        {
            scan.claim(archive);
            return scan.members(&members, |scan, payload| payload.clone()?.search(scan));
        }
    }
    Err(Fault::Absent)
}

/// Returns the array of shaders, and the bytes that their offsets count in.
fn tables(archive: Region, hash_bytes: u64) -> Parsed<(Region, Region)> {
    let mut fields = Cursor::new(archive);
    let _version = fields.u32()?;
    let map_count = fields.counted(hash_bytes)?.len() / hash_bytes;
    let shader_count = fields.counted(hash_bytes)?.len() / hash_bytes;
    let maps = fields.counted(MAP_BYTES)?;
    let shaders = fields.counted(SHADER_BYTES)?;
    if shader_count == 0 || maps.len() != map_count * MAP_BYTES || shaders.len() != shader_count * SHADER_BYTES {
        return Err(Fault::Absent);
    }
    fields.counted(PRELOAD_BYTES)?;
    fields.counted(INDEX_BYTES)?;
    Ok((shaders, fields.rest()))
}

fn members<'a>(scan: &mut Scan, shaders: Region, code: Region<'a>) -> Parsed<Vec<Member<Parsed<Payload<'a>>>>> {
    let shaders = shaders.load()?;
    let mut shaders = Cursor::new(Region::of(&shaders));
    let mut members = Vec::new();
    while !shaders.is_at_end() {
        scan.budget.step()?;
        let offset = shaders.u64()?;
        let stored_bytes = shaders.size()?;
        let unpacked_bytes = shaders.size()?;
        let _stage = shaders.u8()?;
        let entry = code.part(offset, stored_bytes).map(|packed| Payload { packed, unpacked_bytes });
        members.push(Member { name: format!("shader{}", members.len()), stored_bytes, unpacked_bytes, entry });
    }
    // The archive may be compressed in blocks, which are unpacked least often if it is read in order.
    members.sort_by_key(|member| member.entry.as_ref().map_or(0, |payload| payload.packed.extent().start));
    // A table of small numbers can have an archive's shape by chance. Its rows then lead nowhere.
    let leads_somewhere = |member: &Member<Parsed<Payload>>| member.stored_bytes > 0 && member.entry.is_ok();
    if members.iter().any(leads_somewhere) { Ok(members) } else { Err(Fault::Absent) }
}
