//! BNSH, the shader file of Nintendo's graphics library.
//!
//! A header leads to a table of variations. Each variation points to a program, each program to a record for each of
//! its stages, and each record to a control section and a code area. Pointers count from the file's start.

use rustc_hash::FxHashMap;
use shaderlift_host::Stage;
use shaderlift_host::library::Key;

use super::Placement;
use crate::containers::fault::{Fault, Parsed, require, unless_damaged};
use crate::containers::fields::{Cursor, Fields};
use crate::containers::region::Region;
use crate::containers::scan::Scan;

pub(in crate::containers) const MAGIC: &[u8] = b"BNSH\0\0\0\0";
const SECTION_MAGIC_AT: u64 = 0x60;
const VARIATION_COUNT_AT: u64 = 0x7c;
const VARIATION_TABLE_AT: u64 = 0x80;
const HEADER_BYTES: u64 = 0x88;

const VARIATION_BYTES: u64 = 0x40;
const PROGRAM_POINTER_AT: u64 = 0x10;

/// Where a program has the pointer to each stage's record.
const STAGE_POINTERS: [(Stage, u64); 8] = [
    (Stage::Vertex, 8),
    (Stage::TessControl, 0x10),
    (Stage::TessEval, 0x18),
    (Stage::Geometry, 0x20),
    (Stage::Fragment, 0x28),
    (Stage::Compute, 0x30),
    (Stage::Task, 0x40),
    (Stage::Mesh, 0x48),
];
const PROGRAM_BYTES: u64 = 0x50;

/// What each record gave, since variations share stages, often by the thousand. A damaged one gave `None`.
type Seen = FxHashMap<Placement, Option<(Stage, Key)>>;

pub(in crate::containers) fn read(scan: &mut Scan, file: Region) -> Parsed<()> {
    let header = file.bytes(0, HEADER_BYTES)?;
    require(header.span(SECTION_MAGIC_AT, 4)? == b"grsc", "it has no shader section")?;
    scan.confirm();
    let count = header.size_at(VARIATION_COUNT_AT)?;
    let table = file.part(header.u64_at(VARIATION_TABLE_AT)?, count * VARIATION_BYTES)?;

    let mut seen = Seen::default();
    for variation in 0..count {
        scan.budget.step()?;
        let program_at = Cursor::new(table).at(variation * VARIATION_BYTES + PROGRAM_POINTER_AT).u64()?;
        if program_at != 0 {
            scan.within(format_args!("var{variation}"), |scan| read_program(scan, file, program_at, &mut seen))?;
        }
    }
    Ok(())
}

fn read_program(scan: &mut Scan, file: Region, program_at: u64, seen: &mut Seen) -> Parsed<()> {
    let program = file.after(program_at)?.head(PROGRAM_BYTES)?;
    let mut stages = Vec::new();
    for (stage, pointer_at) in STAGE_POINTERS {
        let mut read = |scan: &mut Scan| match program.u64_at(pointer_at)? {
            0 => Err(Fault::Absent),
            record_at => read_stage(scan, file, record(file, record_at)?, stage, seen),
        };
        let found = if is_optional(stage) { unless_damaged(read(scan))? } else { scan.contain(read)? };
        stages.extend(found);
    }
    scan.pipeline(stages);
    Ok(())
}

/// Older programs end before the task and mesh pointers, so what lies there may be anything.
fn is_optional(stage: Stage) -> bool {
    matches!(stage, Stage::Task | Stage::Mesh)
}

fn record(file: Region, at: u64) -> Parsed<Placement> {
    const RECORD_BYTES: u64 = 0x20;
    const CONTROL_POINTER_AT: u64 = 8;
    let bytes = file.bytes(at, RECORD_BYTES)?;
    let mut fields = Cursor::new(Region::of(&bytes)).at(CONTROL_POINTER_AT);
    Ok(Placement {
        control_at: fields.u64()?,
        code_at: fields.u64()?,
        code_bytes: fields.size()?,
        control_bytes: fields.size()?,
    })
}

fn read_stage(scan: &mut Scan, file: Region, record: Placement, stage: Stage, seen: &mut Seen) -> Parsed<(Stage, Key)> {
    if let Some(known) = seen.get(&record) {
        return known.filter(|(found, _)| *found == stage).ok_or(Fault::Absent);
    }
    let found = super::read(scan, file, record, Some(stage));
    if found.is_ok() || !is_optional(stage) {
        seen.insert(record, found.as_ref().ok().copied());
    }
    found
}
