//! The Switch's NVN and NVN2 shaders, each a control section and a code area, and the containers that hold them.

use rustc_hash::FxHashMap;
use shaderlift_host::library::Key;
use shaderlift_host::reflection::{Primitive, Spacing};
use shaderlift_host::{Isa, Stage};

use super::header::stage_of;
use super::region::{Fault, Fields, Parsed, Region, damaged, require};
use super::scan::Scan;
use crate::facts::Facts;
use crate::shader::{AMPERE_HEADER_BYTES, Abi, Domain, Launch, Mesh, Shader, Tessellation, Winding};

const CONTROL_MAGIC: u32 = 0x9876_1234;
const NVN_VERSION: u32 = 1;
const NVN2_VERSION: u32 = 0xc9;
const GRAPHICS_MAGIC: u32 = 0x1234_5678;
const COMPUTE_MAGIC: u32 = 0x1234_5679;
/// Nothing past this is read or hashed, however long a control section is.
const CONTROL_BYTES: u64 = 0x880;

/// An offset and a length.
type Span = (u64, u64);

pub(super) fn bnsh(scan: &mut Scan, file: Region) -> Parsed<u64> {
    use Stage::*;
    const STAGES: [(Stage, u64); 8] = [
        (Vertex, 8),
        (TessControl, 0x10),
        (TessEval, 0x18),
        (Geometry, 0x20),
        (Fragment, 0x28),
        (Compute, 0x30),
        (Task, 0x40),
        (Mesh, 0x48),
    ];
    const VARIATION_BYTES: u64 = 0x40;

    if *file.head(8)? != *b"BNSH\0\0\0\0" {
        return Err(Fault::Absent);
    }
    let header = file.bytes(0, 0x88)?;
    require(header.span(0x60, 4)? == b"grsc", "it has no shader section")?;
    let count = header.size(0x7c)?;
    let table = file.part(header.long(0x80)?, count * VARIATION_BYTES)?;
    scan.confirm();

    // Variations share stages, often by the thousand.
    let mut seen: FxHashMap<(Span, Span), Option<(Stage, Key)>> = FxHashMap::default();
    for variation in 0..count {
        scan.budget.step()?;
        let program = table.bytes(variation * VARIATION_BYTES + 0x10, 8)?.long(0)?;
        if program == 0 {
            continue;
        }
        scan.within(format_args!("var{variation}"), |scan| {
            let pointers = file.after(program)?.head(0x50)?;
            let mut stages = Vec::new();
            for (stage, at) in STAGES {
                // Older programs end before the task and mesh pointers, so what lies there may be anything.
                let optional = matches!(stage, Task | Mesh);
                let mut read = |scan: &mut Scan| {
                    let record = match pointers.long(at)? {
                        0 => return Ok(None),
                        record => file.bytes(record, 0x20)?,
                    };
                    let spans = ((record.long(8)?, record.size(0x1c)?), (record.long(0x10)?, record.size(0x18)?));
                    if let Some(known) = seen.get(&spans) {
                        return Ok(known.filter(|(found, _)| *found == stage));
                    }
                    let found = shader(scan, file, spans.0, spans.1, Some(stage));
                    if found.is_ok() || !optional {
                        seen.insert(spans, found.as_ref().ok().copied());
                    }
                    found.map(Some)
                };
                let found = scan.contain(|scan| match read(scan) {
                    Err(Fault::Damaged(_)) if optional => Ok(None),
                    other => other,
                })?;
                stages.extend(found.flatten());
            }
            scan.pipeline(stages);
            Ok(())
        })?;
    }
    Ok(0)
}

pub(super) fn glslc(scan: &mut Scan, output: Region) -> Parsed<u64> {
    const CODE_SECTION: u32 = 0;
    let header = output.bytes(0, 0x68)?;
    let is_nvn2 = header.word(0x30)? == NVN2_VERSION && header.word(0x44)? == 0;
    let (size, count, first, stride) = if is_nvn2 { (0x5c, 0x64, 0xa8, 0x98) } else { (0x44, 0x4c, 0x90, 0x90) };
    let output = output.part(0, header.size(size)?)?;
    let count = header.size(count)?;
    let sections = output.part(first, count * stride)?;

    let mut stages = Vec::new();
    for index in 0..count {
        scan.budget.step()?;
        let section = sections.bytes(index * stride, 0x40)?;
        if section.word(8)? == CODE_SECTION {
            let data = section.size(4)?;
            let control = (data + section.size(0x30)?, section.size(0x3c)?);
            let code = (data + section.size(0x34)?, section.size(0x38)?);
            stages
                .extend(scan.within(format_args!("section{index}"), |scan| shader(scan, output, control, code, None))?);
        }
    }
    scan.pipeline(stages);
    Ok(0)
}

/// The archive's tables are not documented, so its entries are recognised by their shape.
pub(super) fn bahs(scan: &mut Scan, file: Region) -> Parsed<u64> {
    const ENTRY_BYTES: u64 = 16;
    let header = file.bytes(0, 0x20)?;
    let code_bytes = header.size(0x18)?;
    let code_start = header.size(0x1c)?;
    let archive = file.part(0, code_start + code_bytes)?;
    scan.budget.spend(code_start)?;
    let tables = archive.bytes(0, code_start)?;

    let entry_at = |at: u64| -> Option<(u64, Span, Span)> {
        let [offset, zero, control_bytes, distance] = tables.words(at).ok()?;
        if zero != 0 || offset % 0x100 != 0 {
            return None;
        }
        let control = (at.checked_add_signed((distance as i32).into())?, u64::from(control_bytes));
        let length = code_length(tables.span(control.0, control.1).ok()?).ok()?;
        Some((at, control, (code_start + u64::from(offset), length)))
    };
    let entries: Vec<_> = (0x20..code_start.saturating_sub(ENTRY_BYTES - 1)).step_by(4).filter_map(entry_at).collect();

    let mut controls: Vec<_> = entries.iter().map(|(_, control, _)| *control).collect();
    controls.sort_unstable();
    let is_in_control = |at: u64| {
        let before = &controls[..controls.partition_point(|(start, _)| *start <= at)];
        before.last().is_some_and(|(start, length)| at < start + length)
    };
    for (index, &(_, control, code)) in entries.iter().filter(|(at, ..)| !is_in_control(*at)).enumerate() {
        scan.within(format_args!("entry{index}"), |scan| shader(scan, archive, control, code, None))?;
    }
    Ok(0)
}

/// Reads one shader, whose container may say what stage it is.
pub(super) fn shader(
    scan: &mut Scan,
    file: Region,
    control: Span,
    code: Span,
    stage: Option<Stage>,
) -> Parsed<(Stage, Key)> {
    scan.budget.step()?;
    let control = file.part(control.0, control.1)?.head(CONTROL_BYTES)?;
    require(code_length(&control)? == code.1, "a control section and its code area differ in length")?;
    let code = scan.shader_bytes(file, code.0, code.1)?;
    let (key, shader) = match control.word(4)? {
        NVN_VERSION => (Key::nvn(&control, &code, scan.key_skip), maxwell(&control, &code)?),
        _ => (Key::nvn2(&control, &code, scan.key_skip), ampere(&control, &code)?),
    };
    let found = shader.launch.stage;
    if let Some(stage) = stage.filter(|stage| *stage != found) {
        return Err(damaged(format!("its {stage} slot holds a {found} shader")));
    }
    scan.confirm();
    scan.found(key, shader, Facts::default());
    Ok((found, key))
}

fn code_length(control: &[u8]) -> Parsed<u64> {
    match control.words(0)? {
        [CONTROL_MAGIC, NVN_VERSION] => control.size(0x704),
        [CONTROL_MAGIC, NVN2_VERSION] => control.size(0x44),
        [CONTROL_MAGIC, version] => Err(damaged(format!("a control section has the unknown version {version:#x}"))),
        _ => Err(damaged("a control section lacks its magic")),
    }
}

fn maxwell(control: &[u8], area: &[u8]) -> Parsed<Shader> {
    const GRAPHICS_HEADER_BYTES: u64 = 0x30;
    let mut constants_at = control.size(0x700)?;
    let code_from = |start: u64| area.span(start, constants_at.saturating_sub(start));
    let mut launch = Launch { abi: Some(Abi::Nvn), ..Launch::new(Isa::Sm53, Stage::Compute) };

    let code = if area.word(0)? != GRAPHICS_MAGIC {
        let [x, y, z, shared_bytes] = control.words(0x748)?;
        require(![x, y, z].contains(&0), "a code area lacks its magic")?;
        (launch.local, launch.shared_bytes) = (Some([x, y, z]), shared_bytes);
        code_from(if area.word(0)? == COMPUTE_MAGIC { 0x100 } else { 0 })?
    } else if let Some(stage) = stage_of(area.word(GRAPHICS_HEADER_BYTES)?) {
        launch.stage = stage;
        code_from(GRAPHICS_HEADER_BYTES)?
    } else {
        launch.stage = Stage::Vertex;
        match control.words(0x748)?.map(u64::from) {
            [0, 0, 0, 0, 0, 0] => code_from(GRAPHICS_HEADER_BYTES)?,
            [first, first_bytes, _, second, second_bytes, _] => {
                // Here the field that gives the constants' offset gives the second part's instead.
                constants_at = (second + second_bytes).next_multiple_of(0x100).min(area.len() as u64);
                launch.first_part = area.span(first, first_bytes)?.to_vec();
                area.span(second, second_bytes)?
            }
        }
    };
    match launch.stage {
        Stage::Fragment => launch.early_fragment_tests = control.byte(0x718)? != 0,
        Stage::TessEval => launch.tessellation = tessellation(control.words(0x738)?),
        _ => {}
    }
    let constants = area.span(constants_at, (area.len() as u64).saturating_sub(constants_at))?;
    Ok(Shader::new(launch, code).with_constants(constants))
}

/// The control section gives these as OpenGL's enums.
fn tessellation([domain, spacing, _, winding]: [u32; 4]) -> Option<Tessellation> {
    let domain = match domain {
        4 => Domain::Triangles,
        7 => Domain::Quads,
        0x8e7a => Domain::Isolines,
        _ => return None,
    };
    let spacing = match spacing {
        0x8e7b => Spacing::FractionalOdd,
        0x8e7c => Spacing::FractionalEven,
        _ => Spacing::Equal,
    };
    let winding = if winding == 0x900 { Winding::Cw } else { Winding::Ccw };
    Some(Tessellation { domain, spacing, winding, points: false })
}

fn ampere(control: &[u8], area: &[u8]) -> Parsed<Shader> {
    let stage = match control.byte(0x56)? {
        5 => Stage::Compute,
        6 => Stage::Task,
        7 => Stage::Mesh,
        _ => stage_of(area.word(0)?).ok_or_else(|| damaged("a program header names no stage"))?,
    };
    let revision = control.word(8)?;
    let mut launch = Launch { abi: Some(Abi::Nvn2), control: launch_part(control), ..Launch::new(Isa::Sm86, stage) };
    match stage {
        Stage::Compute => {
            let [x, y, z, shared_bytes] = control.words(0x58)?;
            (launch.local, launch.shared_bytes) = (Some([x, y, z]), shared_bytes);
        }
        Stage::Fragment => launch.early_fragment_tests = revision >= 11 && control.byte(0x5b)? != 0,
        Stage::Task | Stage::Mesh => {
            launch.local = Some([control.half(0x58)?.into(), 1, 1]);
            launch.payload_bytes = control.half(0x5a)?.into();
            launch.mesh = (stage == Stage::Mesh).then(|| mesh(control, area)).transpose()?;
        }
        _ => {}
    }
    let constants_at = control.size(0x40)?.min(area.len() as u64);
    Ok(Shader::new(launch, area.span(0, control.size(0x38)?)?).with_constants(&area[constants_at as usize..]))
}

/// An NVN2 control section without what differs between a file and memory, or between copies of one shader.
fn launch_part(control: &[u8]) -> Vec<u8> {
    let mut part = control[..control.len().min(0xd8)].to_vec();
    part[0x30..0x34].fill(0);
    part
}

fn mesh(control: &[u8], area: &[u8]) -> Parsed<Mesh> {
    let has_primitive_header = control.byte(0x68)? & 0x80 != 0;
    let header = if has_primitive_header { area.span(control.size(0x64)?, AMPERE_HEADER_BYTES as u64)? } else { &[] };
    Ok(Mesh {
        topology: match control.byte(0x5f)? {
            1 => Primitive::Points,
            2 => Primitive::Lines,
            3 => Primitive::Triangles,
            _ => return Err(damaged("a mesh shader has no kind of primitive")),
        },
        max_vertices: control.half(0x60)?.into(),
        max_primitives: control.half(0x62)?.into(),
        after_task: control.byte(0x5e)? != 0,
        primitive_header: header.to_vec(),
    })
}
