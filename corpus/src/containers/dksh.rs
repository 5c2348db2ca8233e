//! DKSH, the shader module of deko3d.
//!
//! A control section, which has the header and a 64-byte record for each program, is followed by a code section.

use shaderlift_host::library::Key;
use shaderlift_host::{Isa, Stage};

use super::Unreadable;
use super::fault::{Fault, Parsed, damaged, require};
use super::fields::{Cursor, Fields};
use super::limits::MAX_SHADER_BYTES;
use super::nvidia::tessellation_of_register;
use super::obstacle::Obstacle;
use super::region::Region;
use super::scan::Scan;
use crate::Failure;
use crate::facts::Facts;
use crate::shader::{Abi, Launch, Shader};

pub(super) const MAGIC: &[u8] = b"DKSH";
const HEADER_BYTES: u32 = 24;
pub(super) const RECORD_BYTES: u64 = 64;

/// The fields of a program's record.
const STAGE_AT: u64 = 0;
const ENTRY_AT: u64 = 4;
const CONSTANTS_OFFSET_AT: u64 = 12;
const CONSTANTS_LENGTH_AT: u64 = 16;
/// These share their place, and the stage says which is there.
const FIRST_PART_AT: u64 = 24;
const FRAGMENT_FLAGS_AT: u64 = 25;
const TESSELLATION_MODE_AT: u64 = 24;
const GROUP_SIZE_AT: u64 = 24;
const SHARED_BYTES_AT: u64 = 36;
const LOCAL_BYTES_AT: u64 = 40;

pub(super) fn may_start(header: &[u8]) -> bool {
    header.u32_at(MAGIC.len() as u64).is_ok_and(|header_bytes| header_bytes == HEADER_BYTES)
}

pub(super) fn read(scan: &mut Scan, file: Region) -> Parsed<()> {
    match read_module(scan, file) {
        // A module is little more than its shader, so a damaged one is listed as a shader that failed.
        Err(Fault::Damaged(message)) if scan.is_certain() => {
            let failure = Failure::detailed("the DKSH file is damaged", &message);
            let unreadable = Unreadable { isa: Some(Isa::Sm53), stage: None, failure };
            scan.unreadable([&file.head(MAX_SHADER_BYTES)?, &[]], unreadable);
            Ok(())
        }
        // The magic and the header's length are eight bytes, which do not occur by chance.
        Err(Fault::Damaged(_)) => {
            scan.confirm();
            Err(Obstacle::UnreadableDksh.into())
        }
        result => result,
    }
}

fn read_module(scan: &mut Scan, file: Region) -> Parsed<()> {
    let header = file.bytes(0, HEADER_BYTES.into())?;
    let mut header = Cursor::new(Region::of(&header)).at(MAGIC.len() as u64);
    let header_bytes = header.u32()?;
    let control_bytes = header.size()?;
    let code_bytes = header.size()?;
    let records_at = header.size()?;
    let count = header.size()?;
    require(header_bytes == HEADER_BYTES && count > 0, "its header is not valid")?;
    let records = scan.load_shader(file.part(0, control_bytes)?.part(records_at, count * RECORD_BYTES)?)?;
    let code = scan.load_shader(file.part(control_bytes, code_bytes)?)?;
    read_programs(scan, &records, &code)?;
    scan.claim(file.clipped(0, control_bytes + code_bytes));
    Ok(())
}

/// Reads the programs of `records`, whose offsets count in the code section `code`.
pub(super) fn read_programs(scan: &mut Scan, records: &[u8], code: &[u8]) -> Parsed<()> {
    let programs = records.chunks(RECORD_BYTES as usize).map(Program::parse).collect::<Parsed<Vec<_>>>()?;

    // A program has no length of its own. It ends where the next thing in the code section begins.
    let mut starts = Vec::new();
    for program in &programs {
        starts.push(program.entry);
        starts.extend(program.first_part);
        starts.extend(program.constants.map(|(at, _)| at));
    }
    starts.sort_unstable();
    let code_from = |entry: u64| {
        let end = starts.get(starts.partition_point(|start| *start <= entry)).copied();
        code.span(entry, end.unwrap_or(code.len() as u64).saturating_sub(entry))
    };

    let is_alone = programs.len() == 1;
    for (index, mut program) in programs.into_iter().enumerate() {
        program.launch.first_part = program.first_part.map(code_from).transpose()?.unwrap_or_default().to_vec();
        let constants = program.constants.map(|(at, length)| code.span(at, length)).transpose()?;
        let shader =
            Shader::new(program.launch, code_from(program.entry)?).with_constants(constants.unwrap_or_default());
        let key = Key::dksh(program.record, code);
        if is_alone {
            scan.found(key, shader, Facts::default());
        } else {
            // Each key is a hash of the whole code section.
            scan.budget.spend(code.len() as u64)?;
            scan.within(format_args!("program{index}"), |scan| {
                scan.found(key, shader, Facts::default());
                Ok(())
            })?;
        }
    }
    Ok(())
}

struct Program<'a> {
    record: &'a [u8],
    launch: Launch,
    entry: u64,
    /// The entry of the part of a vertex shader that runs first, if it has two.
    first_part: Option<u64>,
    /// An offset and a length.
    constants: Option<(u64, u64)>,
}

impl<'a> Program<'a> {
    fn parse(record: &'a [u8]) -> Parsed<Self> {
        let launch = launch(record)?;
        let [first_entry, first_registers] = record.u32s_at(FIRST_PART_AT)?;
        let constant_bytes = record.size_at(CONSTANTS_LENGTH_AT)?;
        Ok(Self {
            record,
            entry: record.size_at(ENTRY_AT)?,
            first_part: (launch.stage == Stage::Vertex && first_registers != 0).then_some(first_entry.into()),
            constants: (constant_bytes > 0).then_some((record.size_at(CONSTANTS_OFFSET_AT)?, constant_bytes)),
            launch,
        })
    }
}

fn launch(record: &[u8]) -> Parsed<Launch> {
    let stage = match record.u32_at(STAGE_AT)? {
        0 => Stage::Vertex,
        1 => Stage::Fragment,
        2 => Stage::Geometry,
        3 => Stage::TessControl,
        4 => Stage::TessEval,
        5 => Stage::Compute,
        _ => return Err(damaged("a program is of no known stage")),
    };
    let mut launch = Launch { abi: Some(Abi::Deko3d), ..Launch::new(Isa::Sm53, stage) };
    match stage {
        Stage::Fragment => {
            let [early_tests, post_depth_coverage, per_sample] = record.array(FRAGMENT_FLAGS_AT)?;
            launch.early_fragment_tests = early_tests != 0;
            launch.post_depth_coverage = post_depth_coverage != 0;
            launch.per_sample = per_sample != 0;
        }
        Stage::TessEval => launch.tessellation = tessellation_of_register(record.u32_at(TESSELLATION_MODE_AT)?),
        Stage::Compute => {
            launch.local = Some(record.u32s_at(GROUP_SIZE_AT)?);
            launch.shared_bytes = record.u32_at(SHARED_BYTES_AT)?;
            launch.local_bytes = record.u32_at(LOCAL_BYTES_AT)?;
        }
        _ => {}
    }
    Ok(launch)
}
