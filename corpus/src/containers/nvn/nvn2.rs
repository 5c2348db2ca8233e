//! NVN2: the Switch 2's control sections and code areas, for Ampere.
//!
//! A code area has no header of its own. Graphics code starts with its program header, and the shader's own constants
//! come last.

use shaderlift_host::reflection::Primitive;
use shaderlift_host::{Isa, Stage};

use super::bare::runs_to_exit;
use crate::containers::fault::{Parsed, damaged};
use crate::containers::fields::{BitField, Fields};
use crate::containers::nvidia::{HEADER_KIND, HEADER_VERSION, stage_of};
use crate::containers::region::Region;
use crate::shader::{AMPERE_HEADER_BYTES, Abi, Launch, Mesh, Shader};

/// The fields of a control section.
const REVISION_AT: u64 = 8;
pub(super) const CONTROL_LENGTH_AT: u64 = 0x30;
const INSTRUCTIONS_LENGTH_AT: u64 = 0x38;
const CONSTANTS_OFFSET_AT: u64 = 0x40;
pub(super) const CODE_LENGTH_AT: u64 = 0x44;
const STAGE_AT: u64 = 0x56;
/// Of a compute shader.
const GROUP_SIZE_AT: u64 = 0x58;
const SHARED_BYTES_AT: u64 = 0x64;
const LOCAL_SIZES_AT: u64 = 0x68;
/// Of a fragment shader.
const EARLY_TESTS_AT: u64 = 0x5b;
const FIRST_REVISION_WITH_EARLY_TESTS: u32 = 11;
/// Of a task or mesh shader.
const THREADS_AT: u64 = 0x58;
const PAYLOAD_BYTES_AT: u64 = 0x5a;
const AFTER_TASK_AT: u64 = 0x5e;
const PRIMITIVE_VERTICES_AT: u64 = 0x5f;
const MAX_VERTICES_AT: u64 = 0x60;
const MAX_PRIMITIVES_AT: u64 = 0x62;
const PRIMITIVE_HEADER_OFFSET_AT: u64 = 0x64;
const MESH_FLAGS_AT: u64 = 0x68;
const HAS_PRIMITIVE_HEADER: BitField = BitField::bit(7);

pub(super) const MIN_CONTROL_BYTES: u64 = 0x70;
pub(super) const USUAL_CONTROL_BYTES: u64 = 0xd8;

/// The stages that a program header cannot name. For the others it is the better witness.
fn stage_of_control(control: &[u8]) -> Parsed<Option<Stage>> {
    Ok(match control.u8_at(STAGE_AT)? {
        5 => Some(Stage::Compute),
        6 => Some(Stage::Task),
        7 => Some(Stage::Mesh),
        _ => None,
    })
}

pub(super) fn shader(control: &[u8], area: &[u8]) -> Parsed<Shader> {
    let stage = match stage_of_control(control)? {
        Some(stage) => stage,
        None => stage_of(area.u32_at(0)?).ok_or_else(|| damaged("a program header names no stage"))?,
    };
    let mut launch = Launch { abi: Some(Abi::Nvn2), control: launch_part(control), ..Launch::new(Isa::Sm86, stage) };
    match stage {
        Stage::Compute => {
            launch.local = Some(control.u32s_at(GROUP_SIZE_AT)?);
            launch.shared_bytes = control.u32_at(SHARED_BYTES_AT)?;
            let [low_bytes, high_bytes] = control.u32s_at(LOCAL_SIZES_AT)?;
            launch.local_bytes = low_bytes.saturating_add(high_bytes);
        }
        Stage::Fragment if control.u32_at(REVISION_AT)? >= FIRST_REVISION_WITH_EARLY_TESTS => {
            launch.early_fragment_tests = control.u8_at(EARLY_TESTS_AT)? != 0;
        }
        Stage::Task | Stage::Mesh => {
            launch.local = Some([control.u16_at(THREADS_AT)?.into(), 1, 1]);
            launch.payload_bytes = control.u16_at(PAYLOAD_BYTES_AT)?.into();
            launch.mesh = (stage == Stage::Mesh).then(|| mesh(control, area)).transpose()?;
        }
        _ => {}
    }
    let code = area.span(0, control.size_at(INSTRUCTIONS_LENGTH_AT)?)?;
    let constants = area.get(control.u32_at(CONSTANTS_OFFSET_AT)? as usize..).unwrap_or_default();
    Ok(Shader::new(launch, code).with_constants(constants))
}

/// A control section without what differs between a file and memory, or between copies of one shader.
fn launch_part(control: &[u8]) -> Vec<u8> {
    let mut part = control[..control.len().min(USUAL_CONTROL_BYTES as usize)].to_vec();
    part[CONTROL_LENGTH_AT as usize..][..size_of::<u32>()].fill(0);
    part
}

fn mesh(control: &[u8], area: &[u8]) -> Parsed<Mesh> {
    let topology = match control.u8_at(PRIMITIVE_VERTICES_AT)? {
        1 => Primitive::Points,
        2 => Primitive::Lines,
        3 => Primitive::Triangles,
        _ => return Err(damaged("a mesh shader has no kind of primitive")),
    };
    let mut primitive_header = Vec::new();
    if HAS_PRIMITIVE_HEADER.is_set(control.u8_at(MESH_FLAGS_AT)?.into()) {
        let header_at = control.size_at(PRIMITIVE_HEADER_OFFSET_AT)?;
        primitive_header = area.span(header_at, AMPERE_HEADER_BYTES as u64)?.to_vec();
    }
    Ok(Mesh {
        topology,
        max_vertices: control.u16_at(MAX_VERTICES_AT)?.into(),
        max_primitives: control.u16_at(MAX_PRIMITIVES_AT)?.into(),
        after_task: control.u8_at(AFTER_TASK_AT)? != 0,
        primitive_header,
    })
}

/// Whether `area` starts as the code area of `control` would.
pub(super) fn looks_like_code(control: &[u8], area: Region) -> Parsed<bool> {
    const HEADER_KINDS: std::ops::RangeInclusive<u32> = 1..=2;
    const AMPERE_HEADER_VERSION: u32 = 4;
    let instructions = area.clipped(0, control.size_at(INSTRUCTIONS_LENGTH_AT)?);
    let first_word = u32::from_le_bytes(instructions.array(0)?);
    let has_header = HEADER_KINDS.contains(&HEADER_KIND.of(first_word))
        && HEADER_VERSION.of(first_word) == AMPERE_HEADER_VERSION
        && stage_of(first_word).is_some();
    if stage_of_control(control)? != Some(Stage::Compute) {
        return Ok(has_header);
    }
    Ok(!has_header && runs_to_exit(instructions, is_instruction, is_exit)?)
}

type Instruction = [u8; 16];

fn opcode(instruction: &Instruction) -> u32 {
    const OPCODE: BitField = BitField { first: 0, count: 12 };
    OPCODE.of(u128::from_le_bytes(*instruction) as u32)
}

/// Every instruction has an opcode, and leaves its top two bits clear.
fn is_instruction(instruction: &Instruction) -> bool {
    opcode(instruction) != 0 && u128::from_le_bytes(*instruction).leading_zeros() >= 2
}

fn is_exit(instruction: &Instruction) -> bool {
    const EXIT: u32 = 0x94d;
    opcode(instruction) == EXIT
}
