//! The first NVN: the Switch's control sections and code areas, for Maxwell.
//!
//! A graphics code area is a 0x30-byte header, a program header and the instructions. A compute one has a 0x100-byte
//! header or none. The shader's own constants come last.

use shaderlift_host::reflection::Spacing;
use shaderlift_host::{Isa, Stage};

use super::bare::runs_to_exit;
use crate::containers::fault::{Parsed, require};
use crate::containers::fields::Fields;
use crate::containers::nvidia::{HEADER_STAGE, stage_of};
use crate::containers::region::Region;
use crate::shader::{Abi, Domain, Launch, Shader, Tessellation, Winding};

/// The fields of a control section.
pub(super) const CONTROL_LENGTH_AT: u64 = 0x20;
const CONSTANTS_OFFSET_AT: u64 = 0x700;
pub(super) const CODE_LENGTH_AT: u64 = 0x704;
/// What follows depends on the stage.
const EARLY_TESTS_AT: u64 = 0x718;
const POST_DEPTH_COVERAGE_AT: u64 = 0x719;
const PER_SAMPLE_AT: u64 = 0x74a;
const TESSELLATION_AT: u64 = 0x738;
const GROUP_SIZE_AT: u64 = 0x748;
const SHARED_BYTES_AT: u64 = 0x754;
/// Local memory has two parts, which lie at its low and at its high addresses.
const LOCAL_SIZES_AT: u64 = 0x758;
const VERTEX_PARTS_AT: u64 = 0x748;

pub(super) const MIN_CONTROL_BYTES: u64 = 0x760;
pub(super) const USUAL_CONTROL_BYTES: u64 = 0x880;

const GRAPHICS_MAGIC: u32 = 0x1234_5678;
const COMPUTE_MAGIC: u32 = 0x1234_5679;
const GRAPHICS_HEADER_BYTES: u64 = 0x30;
const COMPUTE_HEADER_BYTES: u64 = 0x100;
const CONSTANTS_ALIGNMENT: u64 = 0x100;

pub(super) fn is_code_magic(word: u32) -> bool {
    word == GRAPHICS_MAGIC || word == COMPUTE_MAGIC
}

pub(super) fn shader(control: &[u8], area: &[u8]) -> Parsed<Shader> {
    let area_bytes = area.len() as u64;
    let mut constants_at = control.size_at(CONSTANTS_OFFSET_AT)?;
    let code_from = |start: u64| area.span(start, constants_at.saturating_sub(start));
    let mut launch = Launch { abi: Some(Abi::Nvn), ..Launch::new(Isa::Sm53, Stage::Compute) };

    let magic = area.u32_at(0)?;
    let code = if magic != GRAPHICS_MAGIC {
        let group_size = control.u32s_at(GROUP_SIZE_AT)?;
        require(!group_size.contains(&0), "a code area lacks its magic")?;
        launch.local = Some(group_size);
        launch.shared_bytes = control.u32_at(SHARED_BYTES_AT)?;
        let [low_bytes, high_bytes] = control.u32s_at(LOCAL_SIZES_AT)?;
        launch.local_bytes = low_bytes.saturating_add(high_bytes);
        code_from(if magic == COMPUTE_MAGIC { COMPUTE_HEADER_BYTES } else { 0 })?
    } else if let Some(stage) = stage_of(area.u32_at(GRAPHICS_HEADER_BYTES)?) {
        launch.stage = stage;
        code_from(GRAPHICS_HEADER_BYTES)?
    } else {
        launch.stage = Stage::Vertex;
        match control.u32s_at(VERTEX_PARTS_AT)?.map(u64::from) {
            [0, 0, 0, 0, 0, 0] => code_from(GRAPHICS_HEADER_BYTES)?,
            [first_at, first_bytes, _, second_at, second_bytes, _] => {
                // Here the field that gives the constants' offset gives the second part's instead.
                constants_at = (second_at + second_bytes).next_multiple_of(CONSTANTS_ALIGNMENT).min(area_bytes);
                launch.first_part = area.span(first_at, first_bytes)?.to_vec();
                area.span(second_at, second_bytes)?
            }
        }
    };
    match launch.stage {
        Stage::Fragment => {
            launch.early_fragment_tests = control.u8_at(EARLY_TESTS_AT)? != 0;
            launch.post_depth_coverage = control.u8_at(POST_DEPTH_COVERAGE_AT)? != 0;
            launch.per_sample = control.u8_at(PER_SAMPLE_AT)? != 0;
        }
        Stage::TessEval => launch.tessellation = tessellation(control.u32s_at(TESSELLATION_AT)?),
        _ => {}
    }
    let constants = area.span(constants_at, area_bytes.saturating_sub(constants_at))?;
    Ok(Shader::new(launch, code).with_constants(constants))
}

/// The control section gives these as OpenGL's enums.
fn tessellation([domain, spacing, point_mode, winding]: [u32; 4]) -> Option<Tessellation> {
    const GL_TRIANGLES: u32 = 4;
    const GL_QUADS: u32 = 7;
    const GL_ISOLINES: u32 = 0x8e7a;
    const GL_FRACTIONAL_ODD: u32 = 0x8e7b;
    const GL_FRACTIONAL_EVEN: u32 = 0x8e7c;
    const GL_CW: u32 = 0x900;
    let domain = match domain {
        GL_TRIANGLES => Domain::Triangles,
        GL_QUADS => Domain::Quads,
        GL_ISOLINES => Domain::Isolines,
        _ => return None,
    };
    let spacing = match spacing {
        GL_FRACTIONAL_ODD => Spacing::FractionalOdd,
        GL_FRACTIONAL_EVEN => Spacing::FractionalEven,
        _ => Spacing::Equal,
    };
    let winding = if winding == GL_CW { Winding::Cw } else { Winding::Ccw };
    Some(Tessellation { domain, spacing, winding, points: point_mode != 0 })
}

/// Whether `area` starts as the code area of `control` would.
pub(super) fn looks_like_code(control: &[u8], area: Region) -> Parsed<bool> {
    const MAX_GROUP_THREADS: u32 = 1024;
    let group_size: [u32; 3] = control.u32s_at(GROUP_SIZE_AT)?;
    let is_compute = (1..=MAX_GROUP_THREADS).contains(&group_size.into_iter().fold(1, u32::saturating_mul));
    match u32::from_le_bytes(area.array(0)?) {
        GRAPHICS_MAGIC => {
            let header = u32::from_le_bytes(area.array(GRAPHICS_HEADER_BYTES)?);
            Ok(!is_compute && (stage_of(header).is_some() || !HEADER_STAGE.is_set(header)))
        }
        COMPUTE_MAGIC => Ok(is_compute),
        // A bundle's scheduling word is never zero, and padding is.
        _ if !is_compute || area.array(0)? == [0; 8] => Ok(false),
        _ => runs_to_exit(area, is_bundle, has_exit),
    }
}

/// Instructions come three to a bundle, after a scheduling word that leaves its top bit clear.
type Bundle = [u8; 32];

fn is_bundle(bundle: &Bundle) -> bool {
    bundle.u64_at(0).is_ok_and(|scheduling| scheduling.leading_zeros() > 0)
}

fn has_exit(bundle: &Bundle) -> bool {
    const EXIT: u64 = 0xe30;
    const OPCODE_SHIFT: u32 = 52;
    bundle.as_chunks().0[1..].iter().any(|&word| u64::from_le_bytes(word) >> OPCODE_SHIFT == EXIT)
}
