//! zip archives.
//!
//! An archive that fills its region is read by its central directory. One that lies inside other data, or has lost
//! its directory, is read a member at a time: each starts with a local header, whose magic the search meets in turn.

use std::io::{self, Read};

use flate2::bufread::DeflateDecoder;
use flate2::{Crc, CrcReader};
use zip::ZipArchive;

use crate::containers::codecs::input::Input;
use crate::containers::codecs::stream::{self, Keep, Stream, Unpacked};
use crate::containers::codecs::zstd;
use crate::containers::fault::{Fault, Parsed, damaged, require};
use crate::containers::fields::{Fields, text_of};
use crate::containers::members::Member;
use crate::containers::obstacle::Obstacle;
use crate::containers::region::Region;
use crate::containers::scan::Scan;
use crate::containers::sweep::WINDOW_BYTES;

pub(in crate::containers) const MAGIC: &[u8] = b"PK\x03\x04";

/// The fields of a local header. The name and then an extra field follow it.
const VERSION_NEEDED_AT: u64 = 4;
const FLAGS_AT: u64 = 6;
const METHOD_AT: u64 = 8;
const CRC_AT: u64 = 14;
const NAME_LENGTH_AT: u64 = 26;
const EXTRA_LENGTH_AT: u64 = 28;
const LOCAL_HEADER_BYTES: u64 = 30;

const IS_ENCRYPTED: u16 = 1;
const CRC_FOLLOWS_DATA: u16 = 1 << 3;

const STORED: u16 = 0;
const DEFLATE: u16 = 8;
const ZSTD: u16 = 93;
const MAX_METHOD: u16 = 99;
const MAX_VERSION: u8 = 63;

/// A member's data, and how it is packed.
#[derive(Clone, Copy)]
struct Entry<'a> {
    method: u16,
    is_encrypted: bool,
    /// The checksum of the unpacked bytes, if it is known.
    crc: Option<u32>,
    data: Region<'a>,
}

pub(in crate::containers) fn may_start(header: &[u8]) -> bool {
    header.u8_at(VERSION_NEEDED_AT).is_ok_and(|version| version <= MAX_VERSION)
        && header.u16_at(METHOD_AT).is_ok_and(|method| method <= MAX_METHOD)
}

pub(in crate::containers) fn read(scan: &mut Scan, region: Region) -> Parsed<()> {
    let is_at_start = scan.is_certain();
    if is_at_start && let Some(members) = scan.contain(|scan| read_directory(scan, region))? {
        return scan.members(&members, |scan, entry| search_listed(scan, entry.clone()?));
    }

    let (name, entry) = local_entry(region)?;
    // A program that reads zip files has the magic among its constants, with no name behind it.
    if name.is_empty() || name.contains(char::is_control) {
        return Err(Fault::Absent);
    }
    // A stored member needs no reader, since the search goes on through its bytes.
    if entry.method != STORED || entry.is_encrypted {
        scan.confirm();
        scan.within(format_args!("{name}"), |scan| {
            unpack(scan, entry, Keep::IfItHasSignatures)?.search(scan, entry.data)
        })?;
    }
    Ok(())
}

/// Lists and claims the members that the central directory names.
fn read_directory<'a>(scan: &mut Scan, archive: Region<'a>) -> Parsed<Vec<Member<Parsed<Entry<'a>>>>> {
    let mut input = Input::new(archive);
    let rows = directory_rows(&mut input);
    if let Some(fault) = input.fault {
        return Err(fault);
    }

    let mut members = Vec::new();
    for (name, row) in rows? {
        scan.budget.step()?;
        let mut member = Member { name, stored_bytes: 0, unpacked_bytes: 0, entry: Err(Fault::Absent) };
        member.entry = row.and_then(|row| {
            let (_, local) = local_entry(archive.after(row.header_at)?)?;
            let data = local.data.part(0, row.stored_bytes)?;
            scan.claim(archive.part(row.header_at, LOCAL_HEADER_BYTES)?);
            scan.claim(data);
            member.stored_bytes = row.stored_bytes;
            member.unpacked_bytes = row.unpacked_bytes;
            Ok(Entry { crc: Some(row.crc), data, ..local })
        });
        members.push(member);
    }
    Ok(members)
}

/// What the central directory says of a member. A local header may lack the sizes and the checksum.
struct Row {
    header_at: u64,
    stored_bytes: u64,
    unpacked_bytes: u64,
    crc: u32,
}

fn directory_rows(input: &mut Input) -> Parsed<Vec<(String, Parsed<Row>)>> {
    let mut archive = ZipArchive::new(input).map_err(|error| damaged(format!("its directory is damaged: {error}")))?;
    let mut rows = Vec::new();
    for index in 0..archive.len() {
        let name = archive.name_for_index(index).and_then(Result::ok).unwrap_or_default().into_owned();
        let row = archive.by_index_raw(index).map_err(damaged).map(|file| Row {
            header_at: file.header_start(),
            stored_bytes: file.compressed_size(),
            unpacked_bytes: file.size(),
            crc: file.crc32(),
        });
        if !row.as_ref().is_ok_and(|row| row.stored_bytes == 0) {
            rows.push((name, row));
        }
    }
    Ok(rows)
}

/// Reads the local header that `region` starts with. The entry's data runs to the region's end.
fn local_entry(region: Region) -> Parsed<(String, Entry)> {
    let header = region.bytes(0, LOCAL_HEADER_BYTES)?;
    let flags = header.u16_at(FLAGS_AT)?;
    let method = header.u16_at(METHOD_AT)?;
    require(header.starts_with(MAGIC) && may_start(&header), "its header is not valid")?;

    let name_bytes = header.u16_at(NAME_LENGTH_AT)?.into();
    let extra_bytes = u64::from(header.u16_at(EXTRA_LENGTH_AT)?);
    let entry = Entry {
        method,
        is_encrypted: flags & IS_ENCRYPTED != 0,
        crc: (flags & CRC_FOLLOWS_DATA == 0).then_some(header.u32_at(CRC_AT)?),
        data: region.after(LOCAL_HEADER_BYTES + name_bytes + extra_bytes)?,
    };
    Ok((text_of(&region.bytes(LOCAL_HEADER_BYTES, name_bytes)?), entry))
}

fn search_listed(scan: &mut Scan, entry: Entry) -> Parsed<()> {
    if entry.method == STORED && !entry.is_encrypted {
        scan.budget.spend(entry.data.len())?;
        require(entry.crc == Some(crc_of(entry.data)?), "its checksum is wrong")?;
        return scan.search_member(entry.data);
    }
    let keep = if scan.finder.options.list_members { Keep::Always } else { Keep::IfItHasSignatures };
    let unpacked = unpack(scan, entry, keep)?;
    // All of its data is there, so a stream that wants more is corrupt, and what it gave may be wrong.
    if let Some(fault) = unpacked.fault {
        return Err(fault);
    }
    if let Some(content) = unpacked.content() {
        scan.list_member(content)?;
    }
    unpacked.search(scan, entry.data)
}

fn crc_of(data: Region) -> Parsed<u32> {
    let mut crc = Crc::new();
    for at in (0..data.len()).step_by(WINDOW_BYTES as usize) {
        crc.update(&data.clipped(at, WINDOW_BYTES).load()?);
    }
    Ok(crc.sum())
}

fn unpack(scan: &mut Scan, entry: Entry, keep: Keep) -> Parsed<Unpacked> {
    let stream: &dyn Stream = match entry.method {
        _ if entry.is_encrypted => return Err(Obstacle::Encrypted("zip member").into()),
        DEFLATE => &Deflate { crc: entry.crc },
        ZSTD => &zstd::Frames::WITHOUT_DICTIONARY,
        method => return Err(Obstacle::UnknownCompression(format!("zip method {method}")).into()),
    };
    stream::unpack(&mut scan.budget, stream, entry.data, keep)
}

/// A raw deflate stream, which has no checksum of its own.
struct Deflate {
    crc: Option<u32>,
}

impl Stream for Deflate {
    fn open<'i>(&'i self, input: &'i mut Input) -> Parsed<Box<dyn Read + 'i>> {
        Ok(Box::new(Checked { decoder: CrcReader::new(DeflateDecoder::new(input)), crc: self.crc }))
    }
}

/// Fails at the end of its data if the checksum is not the stated one.
struct Checked<R> {
    decoder: CrcReader<R>,
    crc: Option<u32>,
}

impl<R: Read> Read for Checked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.decoder.read(buffer)? {
            0 if self.crc.is_some_and(|crc| crc != self.decoder.crc().sum()) => {
                Err(io::Error::other("its checksum is wrong"))
            }
            count => Ok(count),
        }
    }
}
