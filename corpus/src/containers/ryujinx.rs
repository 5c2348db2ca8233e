//! Ryujinx's shader cache: `guest.toc` and `guest.data` hold the code, `shared.toc` and `shared.data` the programs.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use shaderlift_host::Stage;
use shaderlift_host::reflection::{AssumptionKind, ImageShape, NumberClass};

use super::emulator::{self, DrawState, Recorded};
use super::limits::MAX_SHADER_BYTES;
use super::region::{Fields, Parsed, Region, damaged, require};
use super::scan::Scan;
use crate::facts::{Facts, Subject};

pub(super) const MAGIC: &[u8; 4] = b"TOCG";
const TABLE_HEADER_BYTES: u64 = 32;
const GUEST_VERSION: u32 = 0x1_0001;
const SHARED_VERSION: u32 = 0x1_0002;
/// A program's record states no length. Real ones are a few kilobytes.
const MAX_PROGRAM_BYTES: u64 = 64 << 10;
const TEXTURE_BANK: u32 = 2;

struct Guest<'a> {
    table: Region<'a>,
    data: Region<'a>,
}

/// `table` is the content of `guest.toc`, which lies at `path`.
pub(super) fn read(scan: &mut Scan, table: Region, path: &Path) -> Parsed<()> {
    let open = |name: &str| {
        let file = File::open(path.with_file_name(name)).and_then(|file| Ok((file.metadata()?.len(), file)));
        file.map_err(|error| damaged(format!("it is part of a Ryujinx cache, whose {name} cannot be read: {error}")))
    };
    let files = [open("guest.data")?, open("shared.toc")?, open("shared.data")?];
    let [data, programs, program_data] =
        files.each_ref().map(|(length, file)| Region::File { file, start: 0, length: *length });
    // Programs share shaders, and each use unpacks its shader again.
    scan.budget.extend(data.len().saturating_add(program_data.len().saturating_mul(16)));

    let versions = [table.bytes(4, 4)?.word(0)?, programs.bytes(4, 4)?.word(0)?];
    if versions != [GUEST_VERSION, SHARED_VERSION] {
        return Err(damaged(format!("it is a Ryujinx cache of versions {versions:x?}, which cannot be read")));
    }
    let guest = Guest { table: table.after(TABLE_HEADER_BYTES)?, data };
    let programs = programs.after(TABLE_HEADER_BYTES)?;
    for index in 0..programs.len() / 8 {
        scan.within(format_args!("program{index}"), |scan| {
            let record = unpack(scan, program_data.after(programs.bytes(index * 8, 8)?.long(0)?)?, MAX_PROGRAM_BYTES)?;
            program(scan, &guest, &record)
        })?;
    }
    Ok(())
}

fn program(scan: &mut Scan, guest: &Guest, record: &[u8]) -> Parsed<()> {
    use Stage::*;
    const STAGES: [Stage; 6] = [Vertex, Vertex, TessControl, TessEval, Geometry, Fragment];
    let mask = record.word(0)?;
    require(mask < 1 << STAGES.len(), "a program has unknown stages")?;
    let slots: Vec<_> =
        if mask == 0 { vec![1] } else { (0..STAGES.len()).filter(|slot| mask >> slot & 1 == 1).collect() };

    // After the shaders' numbers come flags and a byte, and then records of {tag, length, content}.
    let state_at = 4 + 4 * slots.len() as u64 + 5;
    require(record.span(state_at, 4)? == if mask == 0 { b"COMS" } else { b"GFXS" }, "a program lacks its state")?;
    let state = record.span(state_at + 8, record.size(state_at + 4)?)?;
    let textures: Vec<_> = textures(&record[state_at as usize + 8 + state.len()..]).collect();

    let mut stages = Vec::new();
    let mut first_part = Vec::new();
    for (position, slot) in (1..).zip(slots) {
        let mut recorded =
            guest.shader(scan, record.size(4 * position)?, if mask == 0 { Compute } else { STAGES[slot] })?;
        if slot == 0 {
            first_part = recorded.code;
            continue;
        }
        let launch = &mut recorded.launch;
        let facts = &mut recorded.facts;
        textures.iter().try_for_each(|pair| note_texture(facts, slot - 1, pair))?;
        // Older caches have shorter records.
        let mut note_classes = |kind, at, count| {
            for (location, &recorded) in (0..).zip(state.span(at, count).unwrap_or_default()) {
                facts.set(kind, Subject::Number(location), class(recorded) as u32);
            }
        };
        match launch.stage {
            Compute => {
                let [x, y, z, local_bytes, shared_bytes] = state.words(0)?;
                (launch.local, launch.shared_bytes, launch.local_bytes) = (Some([x, y, z]), shared_bytes, local_bytes);
            }
            Vertex => note_classes(AssumptionKind::AttributeClass, 36, 32),
            Fragment => note_classes(AssumptionKind::TargetClass, 70, 8),
            _ => {}
        }
        stages.push(recorded);
    }
    let [early_tests, topology, tessellation_mode] = state.words(0)?;
    emulator::report(
        scan,
        stages,
        first_part,
        DrawState { topology, tessellation_mode, early_fragment_tests: early_tests & 1 == 1 },
    );
    Ok(())
}

impl Guest<'_> {
    fn shader(&self, scan: &mut Scan, index: u64, stage: Stage) -> Parsed<Recorded> {
        let [offset, code_bytes, constant_bytes] = self.table.bytes(index * 16, 12)?.words(0)?.map(u64::from);
        require(code_bytes <= MAX_SHADER_BYTES, "a shader is longer than the limit")?;
        let jump_tables = scan.shader_bytes(self.data, offset, constant_bytes)?.into_owned();
        let code = unpack(scan, self.data.after(offset + constant_bytes)?, code_bytes)?;
        require(code.len() as u64 == code_bytes, "a shader is cut short")?;
        Ok(Recorded::new(stage, code, jump_tables))
    }
}

/// Unpacks a stream of unstated length, to its end or to `most` bytes.
fn unpack(scan: &mut Scan, packed: Region, most: u64) -> Parsed<Vec<u8>> {
    let method = packed.bytes(0, 1)?.byte(0)?;
    let stream = packed.after(1)?;
    let reader: Box<dyn Read> = match method {
        0 => Box::new(stream),
        1 => Box::new(flate2::read::DeflateDecoder::new(stream)),
        2 => Box::new(brotli_decompressor::Decompressor::new(stream, 4096)),
        _ => return Err(damaged(format!("it is packed by the unknown method {method}"))),
    };
    let mut plain = Vec::new();
    let result = reader.take(most).read_to_end(&mut plain);
    scan.budget.spend(plain.len() as u64)?;
    // Brotli's reader complains of the next record's bytes after it has given all of this one's.
    match result {
        Err(error) if plain.is_empty() || method != 2 => Err(damaged(format!("it cannot be unpacked: {error}"))),
        _ => Ok(plain),
    }
}

/// The key and state of each recorded texture. What lies before them varies, so they are found by their tag.
fn textures(records: &[u8]) -> impl Iterator<Item = &[u8]> {
    const KEY_TAG: &[u8; 4] = b"TEXK";
    const PAIR_BYTES: usize = 40;
    // A record that was stored unpacked runs on into the next program's, whose state ends the search.
    let first = records.windows(4).position(|tag| [KEY_TAG, b"GFXS", b"COMS"].iter().any(|known| tag == *known));
    let pairs = records[first.unwrap_or(records.len())..].chunks_exact(PAIR_BYTES);
    pairs.take_while(|pair| pair.starts_with(KEY_TAG) && pair[20..].starts_with(b"TEXS"))
}

fn note_texture(facts: &mut Facts, stage: usize, pair: &[u8]) -> Parsed<()> {
    let [owner, word, bank, _, _, queried, format] = pair.words(8)?;
    // A handle that is joined from two words has more than one word's number here.
    if owner as usize != stage || word >= 0x4000 {
        return Ok(());
    }
    let subject = Subject::Handle { bank: if bank == u32::MAX { TEXTURE_BANK } else { bank }, offset: 4 * word };
    if queried & 1 != 0 {
        let class = match format >> 7 & 7 {
            3 => NumberClass::Signed,
            4 => NumberClass::Unsigned,
            _ => NumberClass::Float,
        };
        facts.set(AssumptionKind::TexelClass, subject, class as u32);
    }
    if let Some(shape) = shape(pair.byte(37)?).filter(|_| queried & 2 != 0) {
        facts.set(AssumptionKind::ImageShape, subject, shape as u32);
    }
    Ok(())
}

fn class(attribute_type: u8) -> NumberClass {
    match attribute_type & 0x3f {
        1 => NumberClass::Signed,
        2 => NumberClass::Unsigned,
        _ => NumberClass::Float,
    }
}

fn shape(target: u8) -> Option<ImageShape> {
    use ImageShape::*;
    [D1, D2, D3, Cube, D1Array, D2Array, Buffer, D2, CubeArray].get(usize::from(target)).copied()
}
