//! The shaders of a material or of the engine, inline in a package (Unreal 4.25 and later).
//!
//! A package cannot be parsed without the game's classes, so the table is found by its shape:
//!
//! ```text
//! count   count hashes   count   count entries
//! ```
//!
//! The search looks for the second count, since a hash before it and a length after it make that the rarer sight.
//! Other data imitates the shape now and then, so a table counts only if one of its entries unpacks. One whose entries
//! are all stored needs no reader, and neither do the zlib streams of earlier versions. After a damaged entry, the next is
//! found by its shape too.

use super::payload::{self, Payload};
use super::{HASH_LENGTHS, looks_like_hashes};
use crate::containers::fault::{Fault, Parsed, require, unless_damaged};
use crate::containers::fields::{Cursor, Fields};
use crate::containers::limits::MAX_SHADER_BYTES;
use crate::containers::members::Member;
use crate::containers::region::Region;
use crate::containers::scan::Scan;

/// How much of the last hash [`may_start`] is given.
pub(in crate::containers) const HASH_TAIL_BYTES: usize = 3;
const COUNT_BYTES: u64 = 4;
const LENGTH_BYTES: u64 = 4;
/// From 5.5 an entry starts with the 64-bit length of its header.
const ENTRY_HEADER_BYTES: u64 = 12;
/// No console shader is shorter than these, unpacked and packed.
const MIN_SHADER_BYTES: u64 = 0x60;
const MIN_PAYLOAD_BYTES: u64 = 0x20;
const MAX_STAGE: u8 = 15;

/// The quick test of every offset. It must not branch.
///
/// It is given the end of a hash, a count below 0x3000, and a length below 16 MiB.
#[inline(always)]
pub(in crate::containers) fn may_start(bytes: &[u8; HASH_TAIL_BYTES + 8]) -> bool {
    let [hash_0, hash_1, hash_2, count_0, count_1, count_2, count_3, _, _, _, length_3] = *bytes;
    // The top byte of a float is 0x30 or more, so the limit on the count rules out most rows of floats.
    let are_small = (count_1.saturating_sub(0x2f) | count_2 | count_3 | length_3) == 0;
    // Of three bytes of a hash, two are hardly ever zero. In a row of small numbers they nearly always are.
    let median_of_hash = hash_0.min(hash_1).max(hash_0.max(hash_1).min(hash_2));
    are_small & (median_of_hash.min(count_0 | count_1) != 0)
}

/// The dearer test, of what passed the quick one. `at` is the offset of the second count.
pub(in crate::containers) fn starts_at(bytes: &[u8], at: usize) -> bool {
    let Some((count, entry)) = bytes[at..].split_first_chunk::<4>() else { return false };
    let mut is_out_of_sight = false;
    for hash_bytes in HASH_LENGTHS {
        let distance = u64::from(u32::from_le_bytes(*count)) * hash_bytes + COUNT_BYTES;
        match at.checked_sub(distance as usize) {
            Some(first_at) if bytes[first_at..].starts_with(count) => {
                let hashes = &bytes[first_at + count.len()..at];
                // Several hashes between two counts are sign enough, even if the first entry is damaged.
                let is_likely = hashes.len() as u64 > hash_bytes || may_be_packed(entry) || may_be_stored(entry);
                return is_likely && looks_like_hashes(hashes);
            }
            Some(_) => {}
            None => is_out_of_sight = true,
        }
    }
    // Reading far back may mean unpacking a block again, so the bytes at hand must make that worth while.
    is_out_of_sight && looks_like_hashes(&bytes[..at]) && may_be_packed(entry)
}

/// Whether `entry` starts with a header, or with a length and what a codec may have written.
fn may_be_packed(entry: &[u8]) -> bool {
    if entry.u64_at(0).is_ok_and(|length| length == ENTRY_HEADER_BYTES) {
        return entry
            .size_at(8)
            .is_ok_and(|unpacked_bytes| (MIN_SHADER_BYTES..MAX_SHADER_BYTES).contains(&unpacked_bytes));
    }
    let Ok(length) = entry.size_at(0) else { return false };
    let rest = &entry[LENGTH_BYTES as usize..];
    let (payload, trailer) = rest.split_at(rest.len().min(length as usize));
    let is_size = |&word: &[u8; 4]| (MIN_SHADER_BYTES..MAX_SHADER_BYTES).contains(&u32::from_le_bytes(word).into());
    let may_be_trailer = trailer.first_chunk().is_none_or(is_size)
        && trailer.get(LENGTH_BYTES as usize).is_none_or(|&stage| stage <= MAX_STAGE);
    length >= MIN_PAYLOAD_BYTES && may_be_trailer && payload::may_start(payload)
}

/// Whether `entry` starts with a length that its unpacked size repeats, if that is in sight.
fn may_be_stored(entry: &[u8]) -> bool {
    const MAX_LIKELY_BYTES: u64 = 256 << 10;
    let Ok(length) = entry.size_at(0) else { return false };
    (MIN_SHADER_BYTES..MAX_LIKELY_BYTES).contains(&length)
        && entry.size_at(LENGTH_BYTES + length).ok().is_none_or(|unpacked_bytes| unpacked_bytes == length)
}

/// Reads the table whose second count is at `at`.
pub(in crate::containers) fn read(scan: &mut Scan, region: Region, at: u64) -> Parsed<()> {
    let mut table = Cursor::new(region).at(at);
    let count = table.size()?;
    let mut has_first_count = false;
    for hash_bytes in HASH_LENGTHS {
        if let Some(first_at) = at.checked_sub(count * hash_bytes + COUNT_BYTES) {
            has_first_count = has_first_count || starts_hashes(region.part(first_at, at - first_at)?, count)?;
        }
    }
    if !has_first_count {
        return Err(Fault::Absent);
    }

    let entries = read_entries(scan, table, count)?;
    let is_whole = entries.len() as u64 == count && entries.iter().all(Option::is_some);
    if !is_credible(scan, &entries, is_whole)? {
        return Err(Fault::Absent);
    }
    let mut members = Vec::new();
    for (index, entry) in entries.into_iter().enumerate() {
        let Some(entry) = entry else { continue };
        scan.claim(entry.packed);
        let name = format!("shader{index}");
        members.push(Member { name, stored_bytes: entry.packed.len(), unpacked_bytes: entry.unpacked_bytes, entry });
    }
    scan.members(&members, |scan, payload| payload.search(scan))?;
    require(is_whole, "its table is damaged or cut short")
}

/// Whether `list` starts with `count`, and goes on as hashes do. A row of small numbers may hold the count by chance.
fn starts_hashes(list: Region, count: u64) -> Parsed<bool> {
    const SAMPLE_BYTES: u64 = 64;
    Ok(list.size_at(0)? == count && looks_like_hashes(&list.after(COUNT_BYTES)?.head(SAMPLE_BYTES)?))
}

/// Returns the entries as far as they can be found. A damaged one is `None`.
fn read_entries<'a>(scan: &mut Scan, mut table: Cursor<'a>, count: u64) -> Parsed<Vec<Option<Payload<'a>>>> {
    let mut entries: Vec<Option<Payload>> = Vec::new();
    let mut previous = table;
    let mut searches = 0;
    while (entries.len() as u64) < count {
        scan.budget.step()?;
        let start = table;
        if let Some(payload) = unless_damaged(read_entry(&mut table))? {
            entries.push(Some(payload));
            previous = start;
            continue;
        }
        // Searches are slow, and in data that only imitates a table every entry needs one.
        if searches == 1 && !is_credible(scan, &entries, false)? {
            break;
        }
        searches += 1;
        let Some(next) = find_entry(scan, previous)? else { break };
        if next.position() < start.position() {
            // The entry before ran into this one, so its length is damaged.
            entries.pop();
        }
        entries.push(None);
        previous = next;
        table = next;
        entries.push(unless_damaged(read_entry(&mut table))?);
    }
    Ok(entries)
}

fn read_entry<'a>(table: &mut Cursor<'a>) -> Parsed<Payload<'a>> {
    let has_header = starts_with_header(*table)?;
    let (payload, stage) = if has_header { read_entry_with_header(table)? } else { read_plain_entry(table)? };
    let is_likely = stage <= MAX_STAGE && (1..=MAX_SHADER_BYTES).contains(&payload.unpacked_bytes);
    require(is_likely && !payload.packed.is_empty(), "an entry is not valid")?;
    // Nothing but a further entry's header tells whether symbols come before it.
    if has_header && unless_damaged(starts_with_header(*table))? == Some(false) {
        unless_damaged(skip_symbols(table))?;
    }
    Ok(payload)
}

/// The first entry after `from` that unpacks, unless another table comes first.
fn find_entry<'a>(scan: &mut Scan, from: Cursor<'a>) -> Parsed<Option<Cursor<'a>>> {
    /// Room for a sound entry and a damaged one.
    const MAX_DISTANCE_BYTES: u64 = 256 << 10;
    /// Some data is full of false entries. Trying them all would use up the budget of the whole file.
    const MAX_TRIED_BYTES: u64 = 4 << 20;
    let bytes = from.rest().head(MAX_DISTANCE_BYTES)?;
    scan.budget.spend(bytes.len() as u64)?;
    let mut allowance = MAX_TRIED_BYTES;
    for (hash_at, head) in bytes.array_windows().enumerate() {
        if may_start(head) && starts_at(&bytes, hash_at + HASH_TAIL_BYTES) {
            break;
        }
        let at = hash_at + 1;
        let has_length = head.size_at(1).is_ok_and(|length| (1..=MAX_SHADER_BYTES).contains(&length));
        let candidate = from.at(from.position() + at as u64);
        if has_length
            && may_be_packed(&bytes[at..])
            && let Some(payload) = unless_damaged(read_entry(&mut { candidate }))?
            && let Some(left) = allowance.checked_sub(payload.packed.len() + payload.unpacked_bytes)
        {
            allowance = left;
            if try_unpacking(scan, payload)? != Trial::Fails {
                return Ok(Some(candidate));
            }
        }
    }
    Ok(None)
}

fn starts_with_header(mut entry: Cursor) -> Parsed<bool> {
    Ok(entry.u64()? == ENTRY_HEADER_BYTES)
}

/// Up to 5.4. Returns the payload and the shader's stage.
fn read_plain_entry<'a>(table: &mut Cursor<'a>) -> Parsed<(Payload<'a>, u8)> {
    let packed = table.counted(1)?;
    let unpacked_bytes = table.size()?;
    Ok((Payload { packed, unpacked_bytes }, table.u8()?))
}

/// From 5.5. Returns the payload and the shader's stage.
fn read_entry_with_header<'a>(table: &mut Cursor<'a>) -> Parsed<(Payload<'a>, u8)> {
    require(table.u64()? == ENTRY_HEADER_BYTES, "an entry lacks its header")?;
    let unpacked_bytes = table.size()?;
    let _bytes_without_optional_data = table.size()?;
    let [stage, _, _, _] = table.array()?;
    let stored_bytes = table.u64()?;
    Ok((Payload { packed: table.take(stored_bytes)?, unpacked_bytes }, stage))
}

/// From 5.6 each entry ends with a buffer of symbols, whose big-endian header states the length of both.
fn skip_symbols(table: &mut Cursor) -> Parsed<()> {
    const MAGIC: u32 = 0xb775_6362;
    const HEADER_BYTES: u64 = 64;
    const TOTAL_LENGTH_AT: u64 = 24;
    let mut header = Cursor::new(table.rest()).big_endian(true);
    let total_bytes = if header.u32()? == MAGIC { header.at(TOTAL_LENGTH_AT).u64()? } else { 0 };
    table.skip(total_bytes.max(HEADER_BYTES))
}

/// Whether the entries show that the table is one.
///
/// An entry that needs a decoder which the search lacks has only a few bytes to show, and much other data has those. So it
/// counts only in a table that is whole, or right after another such entry.
fn is_credible(scan: &mut Scan, entries: &[Option<Payload>], is_whole: bool) -> Parsed<bool> {
    let mut previous = None;
    for entry in entries {
        match entry.map(|payload| try_unpacking(scan, payload)).transpose()? {
            Some(Trial::Unpacks) => return Ok(true),
            Some(Trial::NeedsDecoder) if is_whole || previous == Some(Trial::NeedsDecoder) => return Ok(true),
            trial => previous = trial,
        }
    }
    Ok(false)
}

#[derive(PartialEq, Eq)]
enum Trial {
    /// It gives its stated size.
    Unpacks,
    NeedsDecoder,
    /// It is damaged, or is stored and so shows nothing.
    Fails,
}

fn try_unpacking(scan: &mut Scan, payload: Payload) -> Parsed<Trial> {
    if payload.is_stored() {
        return Ok(Trial::Fails);
    }
    Ok(match payload.unpack(scan) {
        Err(Fault::Unsearchable(_)) => Trial::NeedsDecoder,
        result => unless_damaged(result)?.map_or(Trial::Fails, |_| Trial::Unpacks),
    })
}
