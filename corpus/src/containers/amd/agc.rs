//! The PS5's AGC shaders: a header, which lists the hardware registers to set, and the code.

use std::collections::BTreeMap;

use shaderlift_host::library::Key;
use shaderlift_host::{Isa, Stage};

use super::halves::{self, Half};
use crate::Failure;
use crate::containers::Unreadable;
use crate::containers::fault::{Parsed, damaged, require};
use crate::containers::fields::{BitField, Fields};
use crate::containers::scan::Scan;
use crate::facts::Facts;
use crate::shader::{Abi, Launch, Shader};

const MAGIC: &[u8] = b"1234";
/// The magic alone is too common to search for.
pub(in crate::containers) const MAGIC_AND_VERSION: &[u8] = b"1234\x18\0\0\0";

/// The fields of a header.
const CONTEXT_REGISTERS_AT: u64 = 0x18;
const SHADER_REGISTERS_AT: u64 = 0x20;
const SPECIALS_AT: u64 = 0x28;
const INPUT_SEMANTICS_AT: u64 = 0x30;
const OUTPUT_SEMANTICS_AT: u64 = 0x38;
pub(in crate::containers) const HEADER_LENGTH_AT: u64 = 0x40;
pub(in crate::containers) const CODE_LENGTH_AT: u64 = 0x44;
const INPUT_COUNT_AT: u64 = 0x50;
const SCRATCH_WORDS_AT: u64 = 0x54;
const OUTPUT_COUNT_AT: u64 = 0x56;
const TYPE_AT: u64 = 0x5a;
const CONTEXT_REGISTER_COUNT_AT: u64 = 0x5b;
const SHADER_REGISTER_COUNT_AT: u64 = 0x5c;
pub(in crate::containers) const MIN_HEADER_BYTES: u64 = 0x60;
/// Where the specials have `VGT_GS_OUT_PRIM_TYPE`.
const SPECIAL_PRIMITIVE_AT: u64 = 0x20;
/// A register is its number and its value.
const REGISTER_BYTES: u64 = 8;

/// Of the dispatch modifier.
const COMPUTE_IS_WAVE32: BitField = BitField::bit(15);
/// Of `SPI_PS_IN_CONTROL`.
const FRAGMENT_IS_WAVE32: BitField = BitField::bit(15);
pub(super) const STAGES: &str = "VGT_SHADER_STAGES_EN";
/// Of that register.
pub(super) const TESSELLATES: BitField = BitField::bit(2);
/// It is 1 if the first half of an NGG program is an evaluation stage.
const FIRST_HALF: BitField = BitField { first: 3, count: 2 };
const HAS_GEOMETRY_STAGE: BitField = BitField::bit(5);
const HULL_IS_WAVE32: BitField = BitField::bit(21);
const PRIMITIVE_SHADER_IS_WAVE32: BitField = BitField::bit(22);

/// The types of shader.
mod kind {
    pub const COMPUTE: u8 = 0;
    pub const PIXEL: u8 = 1;
    pub const GEOMETRY: u8 = 2;
    pub const HULL: u8 = 3;
    pub const GEOMETRY_FRONT: u8 = 4;
    pub const HULL_FRONT: u8 = 5;
    pub const GEOMETRY_BACK: u8 = 6;
    pub const HULL_BACK: u8 = 7;
}

pub(in crate::containers) fn read(scan: &mut Scan, header: &[u8], text: &[u8]) -> Parsed<()> {
    let (kind, code) = kind_and_code(header, text)?;
    let Some(stage) = stage_of(kind) else {
        let failure = Failure::detailed("this type of AGC shader is not supported", &format!("type {kind}"));
        scan.unreadable([header, code], Unreadable { isa: Some(Isa::Rdna2), stage: None, failure });
        return Ok(());
    };
    let key = Key::agc(header, code);
    let launch = launch(header, stage)?;
    match kind {
        ..=kind::HULL => scan.found(key, Shader::new(launch, code), Facts::default()),
        _ => halves::report(scan, Half::new(key, kind <= kind::HULL_FRONT, &launch, code), &launch),
    }
    Ok(())
}

/// Reads the program that a game has joined. Each half is its header and its code.
pub(in crate::containers) fn read_joined(scan: &mut Scan, front: [&[u8]; 2], back: [&[u8]; 2]) -> Parsed<()> {
    let read_half = |[header, text]: [&[u8]; 2], kinds: [u8; 2]| -> Parsed<(Key, Shader)> {
        let (kind, code) = kind_and_code(header, text)?;
        let stage = stage_of(kind).filter(|_| kinds.contains(&kind));
        let stage = stage.ok_or_else(|| damaged("the two shaders are not a front and then a back"))?;
        Ok((Key::agc(header, code), Shader::new(launch(header, stage)?, code)))
    };
    let (front_key, front) = read_half(front, [kind::GEOMETRY_FRONT, kind::HULL_FRONT])?;
    let (back_key, back) = read_half(back, [kind::GEOMETRY_BACK, kind::HULL_BACK])?;
    require(halves::can_join(&front.launch, &back.launch), "the halves differ in their stage or their wave's size")?;
    scan.found(Key::joined(front_key, back_key), halves::join(&front, &back), Facts::default());
    Ok(())
}

fn kind_and_code<'a>(header: &[u8], text: &'a [u8]) -> Parsed<(u8, &'a [u8])> {
    require(header.starts_with(MAGIC), "its shader header lacks its magic")?;
    Ok((header.u8_at(TYPE_AT)?, text.span(0, header.size_at(CODE_LENGTH_AT)?)?))
}

/// Every NGG program starts as a vertex stage here, since only its registers tell the three kinds apart.
fn stage_of(kind: u8) -> Option<Stage> {
    match kind {
        kind::COMPUTE => Some(Stage::Compute),
        kind::PIXEL => Some(Stage::Fragment),
        kind::GEOMETRY | kind::GEOMETRY_FRONT | kind::GEOMETRY_BACK => Some(Stage::Vertex),
        kind::HULL | kind::HULL_FRONT | kind::HULL_BACK => Some(Stage::TessControl),
        _ => None,
    }
}

pub(super) fn stage_of_primitive_shader(stages_enabled: u32) -> Stage {
    if HAS_GEOMETRY_STAGE.is_set(stages_enabled) {
        Stage::Geometry
    } else if TESSELLATES.is_set(stages_enabled) {
        Stage::TessEval
    } else {
        Stage::Vertex
    }
}

fn launch(header: &[u8], mut stage: Stage) -> Parsed<Launch> {
    let mut registers = BTreeMap::new();
    for [number, value] in register_table(header, CONTEXT_REGISTERS_AT, CONTEXT_REGISTER_COUNT_AT)? {
        registers.extend(context_register(number).map(|name| (name, value)));
    }
    for [number, value] in register_table(header, SHADER_REGISTERS_AT, SHADER_REGISTER_COUNT_AT)? {
        registers.extend(shader_register(number).map(|name| (name, value)));
    }
    let specials = follow(header, SPECIALS_AT)?.map(|at| header.u32s_at(at)).transpose()?;
    if let Some(at) = follow(header, SPECIALS_AT)?.filter(|_| stage == Stage::Vertex)
        && let Ok([number, value]) = header.u32s_at(at.wrapping_add(SPECIAL_PRIMITIVE_AT))
        && let Some(name) = context_register(number)
    {
        registers.entry(name).or_insert(value);
    }
    let [_, _, _, mut stages_enabled, dispatch_modifier] = specials.unwrap_or_default();

    let is_wave32 = match stage {
        Stage::Compute => COMPUTE_IS_WAVE32.is_set(dispatch_modifier),
        Stage::Fragment => registers.get("SPI_PS_IN_CONTROL").is_some_and(|&value| FRAGMENT_IS_WAVE32.is_set(value)),
        Stage::TessControl => HULL_IS_WAVE32.is_set(stages_enabled),
        _ => PRIMITIVE_SHADER_IS_WAVE32.is_set(stages_enabled),
    };
    if stage == Stage::Vertex && FIRST_HALF.of(stages_enabled) == 1 {
        stages_enabled |= TESSELLATES.mask();
    }
    if matches!(stage, Stage::Vertex | Stage::TessControl) {
        registers.insert(STAGES.into(), stages_enabled);
    }
    if stage == Stage::Vertex {
        stage = stage_of_primitive_shader(stages_enabled);
    }
    let wave = Some(if is_wave32 { 32 } else { 64 });
    let local_bytes = 4 * u32::from(header.u16_at(SCRATCH_WORDS_AT)?);
    let semantics = semantics(header, stage)?;
    Ok(Launch { abi: Some(Abi::Agc), local_bytes, wave, registers, semantics, ..Launch::new(Isa::Rdna2, stage) })
}

/// The list by which a program is matched with its partner: a pixel program's inputs, or any other's outputs.
fn semantics(header: &[u8], stage: Stage) -> Parsed<Vec<u32>> {
    let (pointer_at, count) = match stage {
        Stage::Compute => return Ok(Vec::new()),
        Stage::Fragment => (INPUT_SEMANTICS_AT, header.u32_at(INPUT_COUNT_AT)?),
        _ => (OUTPUT_SEMANTICS_AT, header.u16_at(OUTPUT_COUNT_AT)?.into()),
    };
    let Some(list_at) = follow(header, pointer_at)? else { return Ok(Vec::new()) };
    header.span(list_at, 4 * u64::from(count))?.chunks(4).map(|entry| entry.u32_at(0)).collect()
}

/// Where the pointer at `at` leads. A pointer counts from its own address, and zero is none.
fn follow(header: &[u8], at: u64) -> Parsed<Option<u64>> {
    let distance = header.u64_at(at)?;
    Ok((distance != 0).then(|| at.wrapping_add(distance)))
}

fn register_table(header: &[u8], pointer_at: u64, count_at: u64) -> Parsed<Vec<[u32; 2]>> {
    let Some(table_at) = follow(header, pointer_at)? else { return Ok(Vec::new()) };
    let table = header.span(table_at, REGISTER_BYTES * u64::from(header.u8_at(count_at)?))?;
    table.chunks(REGISTER_BYTES as usize).map(|register| register.u32s_at(0)).collect()
}

fn shader_register(number: u32) -> Option<String> {
    let name = match number {
        0x00a => "SPI_SHADER_PGM_RSRC1_PS",
        0x00b => "SPI_SHADER_PGM_RSRC2_PS",
        0x08a => "SPI_SHADER_PGM_RSRC1_GS",
        0x08b => "SPI_SHADER_PGM_RSRC2_GS",
        0x10a => "SPI_SHADER_PGM_RSRC1_HS",
        0x10b => "SPI_SHADER_PGM_RSRC2_HS",
        0x207 => "COMPUTE_NUM_THREAD_X",
        0x208 => "COMPUTE_NUM_THREAD_Y",
        0x209 => "COMPUTE_NUM_THREAD_Z",
        0x212 => "COMPUTE_PGM_RSRC1",
        0x213 => "COMPUTE_PGM_RSRC2",
        _ => return None,
    };
    Some(name.into())
}

fn context_register(number: u32) -> Option<String> {
    let name = match number {
        0x191..=0x1b0 => return Some(format!("SPI_PS_INPUT_CNTL_{}", number - 0x191)),
        0x1b1 => "SPI_VS_OUT_CONFIG",
        0x1b3 => "SPI_PS_INPUT_ENA",
        0x1b4 => "SPI_PS_INPUT_ADDR",
        0x1b6 => "SPI_PS_IN_CONTROL",
        0x1b8 => "SPI_BARYC_CNTL",
        0x1c3 => "SPI_SHADER_POS_FORMAT",
        0x1c4 => "SPI_SHADER_Z_FORMAT",
        0x1c5 => "SPI_SHADER_COL_FORMAT",
        0x1ff => "GE_MAX_OUTPUT_PER_SUBGROUP",
        0x203 => "DB_SHADER_CONTROL",
        0x207 => "PA_CL_VS_OUT_CNTL",
        0x291 => "VGT_GS_ONCHIP_CNTL",
        0x29b => "VGT_GS_OUT_PRIM_TYPE",
        0x2ab => "VGT_ESGS_RING_ITEMSIZE",
        0x2ce => "VGT_GS_MAX_VERT_OUT",
        0x2d6 => "VGT_LS_HS_CONFIG",
        0x2db => "VGT_TF_PARAM",
        0x2e4 => "VGT_GS_INSTANCE_CNT",
        _ => return None,
    };
    Some(name.into())
}
