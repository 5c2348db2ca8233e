//! Formats that hold other files: SARC archives, and Yaz0 and zstd compression.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read};

use zstd::zstd_safe;

use super::limits::Budget;
use super::region::{Fault, Fields, Parsed, Region, damaged, require};
use super::scan::Scan;

pub(super) const SARC: &[u8; 4] = b"SARC";
pub(super) const YAZ0: &[u8; 4] = b"Yaz0";
pub(super) const ZSTD: &[u8; 4] = &0xfd2f_b528_u32.to_le_bytes();
const DICTIONARY: &[u8; 4] = &0xec30_a437_u32.to_le_bytes();
const MAX_DICTIONARY_BYTES: u64 = 16 << 20;
const MAX_NAME_BYTES: u64 = 1024;

/// The zstd dictionaries found so far. An update may bring another with the same id, so all are kept, in order.
pub(crate) type Dictionaries = BTreeSet<Vec<u8>>;

/// Whether a file that starts so is worth remembering in the cache, as unpacking it costs more than hashing it.
pub(super) fn is_wrapper(head: &[u8]) -> bool {
    [SARC, YAZ0, ZSTD].iter().any(|magic| head.starts_with(*magic)) || is_sized_zstd(head)
}

/// Some engines put the unpacked size before the frame.
pub(super) fn is_sized_zstd(head: &[u8]) -> bool {
    head.get(4..8) == Some(ZSTD)
}

pub(super) fn note_dictionary(scan: &mut Scan, head: &[u8], region: Region) -> Parsed<()> {
    if head.starts_with(DICTIONARY) && region.len() <= MAX_DICTIONARY_BYTES {
        scan.budget.spend(region.len())?;
        scan.notes.dictionaries.push(region.head(region.len())?.into_owned());
    }
    Ok(())
}

pub(super) fn sarc(scan: &mut Scan, region: Region) -> Parsed<u64> {
    const NODE_BYTES: u64 = 16;
    let header = region.bytes(0, 0x10)?;
    let big_endian = match header.array(6)? {
        [0xfe, 0xff] => true,
        [0xff, 0xfe] => false,
        _ => return Err(Fault::Absent),
    };
    let half = |bytes: &[u8], at| bytes.half(at).map(|n| u64::from(if big_endian { n.swap_bytes() } else { n }));
    let word = |bytes: &[u8], at| bytes.word(at).map(|n| u64::from(if big_endian { n.swap_bytes() } else { n }));

    let table_at = half(&header, 4)?;
    let data = word(&header, 0xc)?;
    let table = region.bytes(table_at, 12)?;
    require(table.starts_with(b"SFAT"), "it has no file table")?;
    scan.confirm();
    let nodes = region.bytes(table_at + 12, half(&table, 6)? * NODE_BYTES)?;
    let names = table_at + 12 + nodes.len() as u64 + 8;

    let mut covered = 0;
    for (index, node) in nodes.chunks(NODE_BYTES as usize).enumerate() {
        let attribute = word(node, 4)?;
        let begin = data + word(node, 8)?;
        let end = data + word(node, 12)?;
        let name = match region.after(names + 4 * (attribute & 0xff_ffff)) {
            Ok(text) if attribute >> 24 != 0 => {
                let text = text.head(MAX_NAME_BYTES)?;
                String::from_utf8_lossy(text.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
            }
            _ => index.to_string(),
        };
        scan.budget.step()?;
        scan.within(format_args!("{name}"), |scan| {
            let length = end.checked_sub(begin).ok_or_else(|| damaged("it ends before it begins"))?;
            // What is left of a member that is cut short is still searched, once the archive is done.
            let member = region.part(begin, length)?;
            covered = covered.max(end);
            scan.budget.spend(length)?;
            scan.search(member)
        })?;
    }
    Ok(covered)
}

pub(super) fn yaz0(scan: &mut Scan, region: Region) -> Parsed<u64> {
    const HEADER_BYTES: u64 = 16;
    /// Three bytes and a flag bit yield at most 0x111.
    const MAX_EXPANSION: u64 = 91;
    let size = u64::from(u32::from_be_bytes(region.bytes(0, HEADER_BYTES)?.array(4)?));
    require(size <= region.len() * MAX_EXPANSION, "it is far too short for the size that it states")?;
    admit(scan, size)?;

    let mut packed = BufReader::new(region.after(HEADER_BYTES)?);
    let mut plain = Vec::new();
    plain.try_reserve_exact(size as usize).map_err(out_of_memory)?;
    let result = unpack_yaz0(&mut packed, size as usize, &mut plain);
    scan.budget.spend(plain.len() as u64)?;
    result?;
    scan.search_unpacked(&plain)?;
    Ok(region.len() - left_in(&packed))
}

fn unpack_yaz0(packed: &mut impl BufRead, size: usize, plain: &mut Vec<u8>) -> Parsed<()> {
    let mut bytes = packed.bytes();
    let mut next = || -> Parsed<u8> { Ok(bytes.next().ok_or_else(|| damaged("it is cut short"))??) };
    while plain.len() < size {
        let flags = next()?;
        for bit in (0..8).rev() {
            if plain.len() == size {
                break;
            }
            if flags >> bit & 1 == 1 {
                plain.push(next()?);
                continue;
            }
            let pair = usize::from(u16::from_be_bytes([next()?, next()?]));
            let length = if pair >> 12 == 0 { usize::from(next()?) + 0x12 } else { (pair >> 12) + 2 };
            let from = plain.len().checked_sub((pair & 0xfff) + 1);
            let from = from.ok_or_else(|| damaged("it copies from before its start"))?;
            let end = size.min(plain.len() + length);
            // A copy that overlaps its own output repeats, and each turn doubles what there is to repeat.
            while plain.len() < end {
                plain.extend_from_within(from..plain.len().min(from + end - plain.len()));
            }
        }
    }
    Ok(())
}

pub(super) fn zstd(scan: &mut Scan, region: Region) -> Parsed<u64> {
    let header = region.head(18)?;
    let stated = zstd_safe::get_frame_content_size(&header).map_err(|_| damaged("its header is not valid"))?;
    admit(scan, stated.unwrap_or(0))?;

    let wanted = zstd_safe::get_dict_id_from_frame(&header);
    let candidates: Vec<&[u8]> = match wanted {
        None => vec![&[]],
        Some(_) => {
            scan.notes.needs_dictionary = true;
            scan.dictionaries
                .iter()
                .map(Vec::as_slice)
                .filter(|it| zstd_safe::get_dict_id_from_dict(it) == wanted)
                .collect()
        }
    };
    let id = wanted.map_or(0, u32::from);
    let mut failure = damaged(format!("it needs zstd dictionary {id}; add the file that holds it to the inputs"));
    for dictionary in candidates {
        match unpack_zstd(region, dictionary, &mut scan.budget) {
            Ok((plain, length)) => return scan.search_unpacked(&plain).map(|()| length),
            Err(Fault::Damaged(message)) => failure = Fault::Damaged(message),
            Err(fault) => return Err(fault),
        }
    }
    Err(failure)
}

/// Unpacks a frame and those that follow it directly with the same dictionary, which together are one file.
fn unpack_zstd(region: Region, dictionary: &[u8], budget: &mut Budget) -> Parsed<(Vec<u8>, u64)> {
    const PIECE_BYTES: u64 = 1 << 20;
    let wanted = zstd_safe::get_dict_id_from_dict(dictionary);
    let mut plain = Vec::new();
    let mut length = 0;
    loop {
        let rest = region.after(length)?;
        let whole_frames = plain.len();
        let header = rest.head(18)?;
        if !header.starts_with(ZSTD) || zstd_safe::get_dict_id_from_frame(&header) != wanted {
            return Ok((plain, length));
        }
        budget.spend(dictionary.len() as u64)?;
        let packed = BufReader::with_capacity(32 << 10, rest);
        let mut frame = zstd::Decoder::with_dictionary(packed, dictionary).map_err(damaged)?.single_frame();
        loop {
            let before = plain.len();
            // Reading grows a full buffer in a way that aborts when memory runs out.
            if before as u64 >= PIECE_BYTES {
                plain.try_reserve(2 * PIECE_BYTES as usize).map_err(out_of_memory)?;
            }
            let result = frame.by_ref().take(PIECE_BYTES).read_to_end(&mut plain);
            budget.spend((plain.len() - before) as u64)?;
            budget.fits(plain.len() as u64)?;
            match result {
                Ok(0) => break,
                Ok(_) => {}
                // The search meets the bad frame again, and reports it by itself.
                Err(_) if length > 0 => {
                    plain.truncate(whole_frames);
                    return Ok((plain, length));
                }
                Err(error) => return Err(damaged(format!("it cannot be unpacked: {error}"))),
            }
        }
        length = region.len() - left_in(&frame.finish());
    }
}

/// Refuses a stated size that is past the limits. A magic that occurred by chance states any size at all.
fn admit(scan: &Scan, size: u64) -> Parsed<()> {
    scan.budget.can_hold(size).map_err(|fault| if scan.is_certain() { fault } else { Fault::Absent })
}

fn out_of_memory(_: std::collections::TryReserveError) -> Fault {
    damaged("there is not enough memory to unpack it")
}

fn left_in(reader: &BufReader<Region>) -> u64 {
    reader.get_ref().len() + reader.buffer().len() as u64
}
