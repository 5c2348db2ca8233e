//! Ryujinx's shader cache, which is four files.
//!
//! `guest.toc` is a table of shaders, whose code is in `guest.data`. `shared.toc` is a table of programs, whose records
//! are in `shared.data`. A program's record gives the number of each stage's shader, and then the state that it ran in.

use std::cell::Cell;
use std::io::{self, Read};
use std::path::Path;

use shaderlift_host::Stage;
use shaderlift_host::reflection::{AssumptionKind, ImageShape, NumberClass};

use super::{DrawState, Pipeline, Recorded};
use crate::containers::codecs::input::Input;
use crate::containers::fault::{Fault, Parsed, damaged, require};
use crate::containers::fields::{BitField, Cursor, Fields};
use crate::containers::limits::MAX_SHADER_BYTES;
use crate::containers::nvidia::tessellation_of_register;
use crate::containers::obstacle::Obstacle;
use crate::containers::region::{Region, SizedFile};
use crate::containers::scan::Scan;
use crate::facts::{Facts, Subject};

pub(in crate::containers) const MAGIC: &[u8] = b"TOCG";
const VERSION_AT: u64 = 4;
const TABLE_HEADER_BYTES: u64 = 32;
const GUEST_VERSION: u32 = 0x1_0001;
const SHARED_VERSION: u32 = 0x1_0002;
const SHADER_ROW_BYTES: u64 = 16;
/// A program's record states no length. Real ones are a few kilobytes.
const MAX_PROGRAM_BYTES: u64 = 64 << 10;

const COMPUTE_STATE_TAG: [u8; 4] = *b"COMS";
const GRAPHICS_STATE_TAG: [u8; 4] = *b"GFXS";
/// The fields of the graphics state. The last two have a byte for each location.
const EARLY_TESTS_AT: u64 = 0;
const TOPOLOGY_AT: u64 = 4;
const TESSELLATION_MODE_AT: u64 = 8;
const ATTRIBUTE_TYPES: std::ops::Range<usize> = 36..68;
const TARGET_TYPES: std::ops::Range<usize> = 70..78;

/// A program's mask has a bit for each *slot*. Slot 0 is the part of a two-part vertex shader that runs first.
const SLOT_STAGES: [(usize, Stage); 6] = [
    (0, Stage::Vertex),
    (1, Stage::Vertex),
    (2, Stage::TessControl),
    (3, Stage::TessEval),
    (4, Stage::Geometry),
    (5, Stage::Fragment),
];
/// A kernel's mask is empty, and its textures are recorded as if it had this slot.
const COMPUTE_SLOT: (usize, Stage) = (1, Stage::Compute);

/// The shaders that the programs refer to.
struct Guest<'a> {
    table: Region<'a>,
    data: Region<'a>,
    /// How many rows of the table lie up to the last that a program has named.
    rows_used: Cell<u64>,
}

/// `table` is the content of `guest.toc`, which lies at `path`.
pub(in crate::containers) fn read(scan: &mut Scan, table: Region, path: &Path) -> Parsed<()> {
    /// Programs share shaders, and each use unpacks its shader again.
    const SHADER_BYTES_PER_RECORD_BYTE: u64 = 16;
    let open = |name: &str| SizedFile::open_companion(&path.with_file_name(name));
    let guest_data = open("guest.data")?;
    let program_table = open("shared.toc")?;
    let program_data = open("shared.data")?;
    scan.budget.extend(guest_data.length);
    scan.budget.extend(program_data.length.saturating_mul(SHADER_BYTES_PER_RECORD_BYTE));

    for (table, known_version) in [(table, GUEST_VERSION), (program_table.region(), SHARED_VERSION)] {
        let version = u32::from_le_bytes(table.array(VERSION_AT)?);
        if version != known_version {
            return Err(Obstacle::UnknownVersion { format: "Ryujinx cache", version }.into());
        }
    }
    let guest = Guest { table: table.after(TABLE_HEADER_BYTES)?, data: guest_data.region(), rows_used: Cell::new(0) };
    let mut offsets = Cursor::new(program_table.region().after(TABLE_HEADER_BYTES)?);
    let problems_before = scan.notes.problems.len();
    for index in 0..offsets.rest().len() / size_of::<u64>() as u64 {
        scan.budget.step()?;
        scan.within(format_args!("program{index}"), |scan| {
            let record = unpack(scan, program_data.region().after(offsets.u64()?)?, MAX_PROGRAM_BYTES)?;
            read_program(scan, &guest, &record)
        })?;
    }
    // A shader is added with the first program that uses it, so the last programs name the last shaders.
    let is_explained = scan.notes.problems.len() > problems_before;
    let has_all_programs =
        offsets.is_at_end() && (is_explained || guest.rows_used.get() >= guest.table.len() / SHADER_ROW_BYTES);
    require(has_all_programs, "its last shaders belong to no program; shared.toc may be cut short")
}

fn read_program(scan: &mut Scan, guest: &Guest, record: &[u8]) -> Parsed<()> {
    let mut fields = Cursor::new(Region::of(record));
    let mask = fields.u32()?;
    require(mask < 1 << SLOT_STAGES.len(), "a program has unknown stages")?;
    let is_compute = mask == 0;
    let slots: Vec<_> = match is_compute {
        true => vec![COMPUTE_SLOT],
        false => SLOT_STAGES.into_iter().filter(|(slot, _)| mask >> slot & 1 == 1).collect(),
    };
    let shader_numbers = slots.iter().map(|_| fields.size()).collect::<Parsed<Vec<_>>>()?;
    let _flags = fields.u32()?;
    let _is_compute = fields.u8()?;
    let state_tag = if is_compute { COMPUTE_STATE_TAG } else { GRAPHICS_STATE_TAG };
    require(fields.array()? == state_tag, "a program lacks its state")?;
    let state = fields.counted(1)?.load()?;
    let textures = textures(&fields.rest().load()?)?;

    let mut pipeline = Pipeline::default();
    for ((slot, stage), number) in slots.into_iter().zip(shader_numbers) {
        let mut recorded = guest.shader(scan, number, stage)?;
        let Some(owner) = slot.checked_sub(1) else {
            pipeline.first_part = recorded.code;
            continue;
        };
        for texture in textures.iter().filter(|texture| texture.owner as usize == owner) {
            texture.note(&mut recorded.facts);
        }
        apply_state(&mut recorded, &state)?;
        pipeline.stages.push(recorded);
    }
    if !is_compute {
        pipeline.state = DrawState {
            topology: state.u32_at(TOPOLOGY_AT)?,
            tessellation: tessellation_of_register(state.u32_at(TESSELLATION_MODE_AT)?),
            early_fragment_tests: state.u8_at(EARLY_TESTS_AT)? & 1 == 1,
        };
    }
    pipeline.report(scan);
    Ok(())
}

fn apply_state(Recorded { launch, facts, .. }: &mut Recorded, state: &[u8]) -> Parsed<()> {
    let mut note_classes = |kind, types| {
        // Older caches have shorter records.
        let types: &[u8] = state.get(types).unwrap_or_default();
        for (location, &recorded) in (0..).zip(types) {
            facts.set(kind, Subject::Number(location), class_of_attribute(recorded) as u32);
        }
    };
    match launch.stage {
        Stage::Compute => {
            let [x, y, z, local_bytes, shared_bytes] = state.u32s_at(0)?;
            launch.local = Some([x, y, z]);
            launch.shared_bytes = shared_bytes;
            launch.local_bytes = local_bytes;
        }
        Stage::Vertex => note_classes(AssumptionKind::AttributeClass, ATTRIBUTE_TYPES),
        Stage::Fragment => note_classes(AssumptionKind::TargetClass, TARGET_TYPES),
        _ => {}
    }
    Ok(())
}

impl Guest<'_> {
    /// A shader's data is as much of bank 1 as was read, and then its packed code.
    fn shader(&self, scan: &mut Scan, number: u64, stage: Stage) -> Parsed<Recorded> {
        self.rows_used.set(self.rows_used.get().max(number + 1));
        let row = self.table.bytes(number * SHADER_ROW_BYTES, SHADER_ROW_BYTES)?;
        let [offset, code_bytes, constant_bytes] = row.u32s_at(0)?.map(u64::from);
        require(code_bytes <= MAX_SHADER_BYTES, "a shader is longer than the limit")?;
        let jump_tables = scan.load_shader(self.data.part(offset, constant_bytes)?)?.into_owned();
        let code = unpack(scan, self.data.after(offset + constant_bytes)?, code_bytes)?;
        require(code.len() as u64 == code_bytes, "a shader is cut short")?;
        let mut recorded = Recorded::new(stage, code);
        recorded.launch.jump_tables = jump_tables;
        Ok(recorded)
    }
}

/// Unpacks a byte that names a method and a stream of unstated length, to its end or to `max_bytes`.
fn unpack(scan: &mut Scan, packed: Region, max_bytes: u64) -> Parsed<Vec<u8>> {
    const STORED: u8 = 0;
    const DEFLATE: u8 = 1;
    const BROTLI: u8 = 2;
    const BROTLI_BUFFER_BYTES: usize = 4096;
    let [method] = packed.array(0)?;
    let mut input = Input::new(packed.after(1)?);
    let decoder: Box<dyn Read> = match method {
        STORED => Box::new(&mut input),
        DEFLATE => Box::new(flate2::bufread::DeflateDecoder::new(&mut input)),
        BROTLI => Box::new(brotli_decompressor::Decompressor::new(&mut input, BROTLI_BUFFER_BYTES)),
        _ => return Err(damaged(format!("it is packed by the unknown method {method}"))),
    };
    let mut unpacked = Vec::new();
    let result = decoder.take(max_bytes).read_to_end(&mut unpacked);
    scan.budget.spend(unpacked.len() as u64)?;
    if let Some(fault) = input.fault {
        return Err(fault);
    }
    match result {
        Ok(_) => Ok(unpacked),
        Err(error) if error.kind() == io::ErrorKind::OutOfMemory => Err(Fault::out_of_memory()),
        // Brotli's reader complains of the next record's bytes after it has given all of this one's.
        Err(_) if method == BROTLI && !unpacked.is_empty() => Ok(unpacked),
        Err(error) => Err(damaged(format!("it cannot be unpacked: {error}"))),
    }
}

/// What the emulator learned of one texture.
struct Texture {
    /// The stage that uses it, counted from the vertex shader.
    owner: u32,
    /// Where its handle lies.
    handle_word: u32,
    bank: u32,
    /// Which of the two below were asked for, and so are valid.
    queried: u32,
    format: u32,
    target: u8,
}

/// The recorded textures. Each is a key and a state, and what lies before them varies, so they are found by their tag.
fn textures(records: &[u8]) -> Parsed<Vec<Texture>> {
    const KEY_TAG: [u8; 4] = *b"TEXK";
    const STATE_TAG: [u8; 4] = *b"TEXS";
    const KEY_AT: u64 = 8;
    const STATE_TAG_AT: u64 = 20;
    const STATE_AT: u64 = 28;
    const TARGET_AT: u64 = 37;
    const TEXTURE_BYTES: usize = 40;
    // A record that was stored unpacked runs on into the next program's, whose state ends the search.
    let first = records.array_windows().position(|tag| [KEY_TAG, GRAPHICS_STATE_TAG, COMPUTE_STATE_TAG].contains(tag));
    let mut textures = Vec::new();
    for record in records[first.unwrap_or(records.len())..].chunks_exact(TEXTURE_BYTES) {
        if record.array(0)? != KEY_TAG || record.array(STATE_TAG_AT)? != STATE_TAG {
            break;
        }
        let [owner, handle_word, bank] = record.u32s_at(KEY_AT)?;
        let [queried, format] = record.u32s_at(STATE_AT)?;
        textures.push(Texture { owner, handle_word, bank, queried, format, target: record.u8_at(TARGET_AT)? });
    }
    Ok(textures)
}

impl Texture {
    fn note(&self, facts: &mut Facts) {
        const BANK_WORDS: u32 = 0x4000;
        const DEFAULT_BANK: u32 = u32::MAX;
        const TEXTURE_BANK: u32 = 2;
        const HAS_FORMAT: BitField = BitField::bit(0);
        const HAS_TARGET: BitField = BitField::bit(1);
        const RED_TYPE: BitField = BitField { first: 7, count: 3 };
        // A handle that is joined from two words has more than one word's number here.
        if self.handle_word >= BANK_WORDS {
            return;
        }
        let bank = if self.bank == DEFAULT_BANK { TEXTURE_BANK } else { self.bank };
        let subject = Subject::Handle { bank, offset: 4 * self.handle_word };
        if HAS_FORMAT.is_set(self.queried) {
            let class = match RED_TYPE.of(self.format) {
                3 => NumberClass::Signed,
                4 => NumberClass::Unsigned,
                _ => NumberClass::Float,
            };
            facts.set(AssumptionKind::TexelClass, subject, class as u32);
        }
        if let Some(shape) = shape(self.target).filter(|_| HAS_TARGET.is_set(self.queried)) {
            facts.set(AssumptionKind::ImageShape, subject, shape as u32);
        }
    }
}

fn class_of_attribute(attribute_type: u8) -> NumberClass {
    /// The bits above it say how the attribute is packed.
    const BASE_TYPE: BitField = BitField { first: 0, count: 6 };
    match BASE_TYPE.of(attribute_type.into()) {
        1 => NumberClass::Signed,
        2 => NumberClass::Unsigned,
        _ => NumberClass::Float,
    }
}

fn shape(target: u8) -> Option<ImageShape> {
    const RECTANGLE: u8 = 7;
    Some(match target {
        0 => ImageShape::D1,
        1 | RECTANGLE => ImageShape::D2,
        2 => ImageShape::D3,
        3 => ImageShape::Cube,
        4 => ImageShape::D1Array,
        5 => ImageShape::D2Array,
        6 => ImageShape::Buffer,
        8 => ImageShape::CubeArray,
        _ => return None,
    })
}
