//! ELF files for AMD GPUs: the PS5's AGC shaders, and code objects with their kernels.

use std::collections::BTreeMap;

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSegment, ObjectSymbol};
use shaderlift_host::library::Key;
use shaderlift_host::{Isa, Stage};

use super::limits::MAX_SHADER_BYTES;
use super::region::{Fault, Fields, Parsed, Region, damaged, require};
use super::scan::Scan;
use crate::facts::Facts;
use crate::shader::{Abi, Launch, Shader};

type Elf<'a> = ElfFile64<'a, LittleEndian>;

const AMDGPU: u16 = 224;
const SECTION_BYTES: u64 = 64;
const SECTION_WITHOUT_BYTES: u32 = 8;

pub(super) fn elf(scan: &mut Scan, region: Region) -> Parsed<u64> {
    let header = region.head(64)?;
    if !header.starts_with(b"\x7fELF\x02\x01") || header.half(18).ok() != Some(AMDGPU) {
        return Err(Fault::Absent);
    }
    scan.confirm();

    // An ELF states no length, and may lie inside another file.
    let table = region.bytes(header.long(0x28)?, u64::from(header.half(0x3c)?) * SECTION_BYTES)?;
    let mut length = header.long(0x28)? + table.len() as u64;
    for section in table.chunks(SECTION_BYTES as usize) {
        if section.word(4)? != SECTION_WITHOUT_BYTES {
            length = length.max(section.long(0x18)?.saturating_add(section.long(0x20)?));
        }
    }
    let bytes = scan.shader_bytes(region, 0, length)?;
    let elf = Elf::parse(&bytes).map_err(damaged)?;

    let section = |name| elf.section_by_name(name).map(|section| section.data().map_err(damaged)).transpose();
    match (section(".shader_header")?, section(".shader_text")?) {
        (Some(header), Some(text)) => agc(scan, header, text)?,
        _ => code_object(scan, &elf)?,
    }
    Ok(length)
}

pub(super) fn agc(scan: &mut Scan, header: &[u8], text: &[u8]) -> Parsed<()> {
    require(header.starts_with(b"1234"), "its shader header lacks its magic")?;
    let code = text.span(0, header.size(0x44)?)?;
    let stage = match header.byte(0x5a)? {
        0 => Stage::Compute,
        1 => Stage::Fragment,
        2 => Stage::Vertex,
        3 => Stage::TessControl,
        kind => {
            let reason = format!("an AGC shader that is joined to another at run time is not supported: type {kind}");
            scan.unreadable(&[header, code], Some(Isa::Rdna2), None, reason);
            return Ok(());
        }
    };

    // A pointer counts from its own address.
    let target = |at: u64| header.long(at).map(|distance| (distance != 0).then(|| at.wrapping_add(distance)));
    let mut registers = BTreeMap::new();
    for (pointer, count, name) in [(0x18, 0x5b, context_register as fn(_) -> _), (0x20, 0x5c, shader_register)] {
        let Some(table) = target(pointer)? else { continue };
        for register in header.span(table, 8 * u64::from(header.byte(count)?))?.chunks(8) {
            let [offset, value] = register.words(0)?;
            registers.extend(name(offset).map(|name| (name, value)));
        }
    }
    let [_, _, _, stages_enabled, dispatch] = target(0x28)?.map(|at| header.words(at)).transpose()?.unwrap_or_default();
    let is_wave32 = match stage {
        Stage::Compute => dispatch >> 15 & 1 == 1,
        Stage::Fragment => registers.get("SPI_PS_IN_CONTROL").is_some_and(|control| control >> 15 & 1 == 1),
        Stage::TessControl => stages_enabled >> 21 & 1 == 1,
        _ => stages_enabled >> 22 & 1 == 1,
    };
    if matches!(stage, Stage::Vertex | Stage::TessControl) {
        registers.insert("VGT_SHADER_STAGES_EN".into(), stages_enabled);
    }
    let has_geometry_stage = stage == Stage::Vertex && stages_enabled >> 5 & 1 == 1;

    let launch = Launch::new(Isa::Rdna2, if has_geometry_stage { Stage::Geometry } else { stage });
    let launch = Launch { abi: Some(Abi::Agc), wave: Some(if is_wave32 { 32 } else { 64 }), registers, ..launch };
    scan.found(Key::agc(header, code), Shader::new(launch, code), Facts::default());
    Ok(())
}

fn shader_register(offset: u32) -> Option<String> {
    let name = match offset {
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

fn context_register(offset: u32) -> Option<String> {
    let name = match offset {
        0x191..=0x1b0 => return Some(format!("SPI_PS_INPUT_CNTL_{}", offset - 0x191)),
        0x1b1 => "SPI_VS_OUT_CONFIG",
        0x1b3 => "SPI_PS_INPUT_ENA",
        0x1b4 => "SPI_PS_INPUT_ADDR",
        0x1b6 => "SPI_PS_IN_CONTROL",
        0x1c3 => "SPI_SHADER_POS_FORMAT",
        0x1c4 => "SPI_SHADER_Z_FORMAT",
        0x1c5 => "SPI_SHADER_COL_FORMAT",
        0x203 => "DB_SHADER_CONTROL",
        0x207 => "PA_CL_VS_OUT_CNTL",
        0x29b => "VGT_GS_OUT_PRIM_TYPE",
        0x2ab => "VGT_ESGS_RING_ITEMSIZE",
        0x2ce => "VGT_GS_MAX_VERT_OUT",
        _ => return None,
    };
    Some(name.into())
}

/// Each kernel is a shader whose code is the whole loaded image, since it reaches functions and tables by address.
fn code_object(scan: &mut Scan, elf: &Elf) -> Parsed<()> {
    const RDNA_MACHINES: [std::ops::RangeInclusive<u32>; 4] = [0x33..=0x39, 0x3d..=0x3e, 0x42..=0x42, 0x45..=0x45];
    let descriptors = elf.symbols().chain(elf.dynamic_symbols());
    let kernels: BTreeMap<_, _> =
        descriptors.filter_map(|symbol| Some((symbol.name().ok()?.strip_suffix(".kd")?, symbol.address()))).collect();
    require(!kernels.is_empty(), "it holds neither an AGC shader nor a kernel")?;
    let machine = elf.data().word(0x30)? & 0xff;
    if !RDNA_MACHINES.iter().any(|known| known.contains(&machine)) && !matches!(machine, 0x52 | 0x53) {
        return Err(damaged(format!("its code is for a GPU other than gfx10 (machine {machine:#x})")));
    }

    let image = load(elf)?;
    for (name, descriptor) in kernels {
        scan.budget.spend(image.len() as u64)?;
        scan.within(format_args!("{name}"), |scan| {
            image.span(descriptor, 64)?;
            let launch = Launch::new(Isa::Rdna2, Stage::Compute);
            let launch = Launch { abi: Some(Abi::Hsa), kernel_descriptor: Some(descriptor as u32), ..launch };
            let shader = Shader::new(launch, image.clone());
            scan.found(shader.raw_key(), shader, Facts::default());
            Ok(())
        })?;
    }
    Ok(())
}

/// Lays out the code and data. The loader's own tables, which hold the kernels' names, are left as zeros.
fn load(elf: &Elf) -> Parsed<Vec<u8>> {
    let length = elf.segments().map(|segment| segment.address().saturating_add(segment.size())).max().unwrap_or(0);
    require(length <= MAX_SHADER_BYTES, "its image is longer than the limit for a shader")?;
    let mut image = vec![0; length as usize];
    for section in elf.sections() {
        use object::SectionKind::{Data, ReadOnlyData, ReadOnlyString, Text};
        if matches!(section.kind(), Text | Data | ReadOnlyData | ReadOnlyString) {
            let data = section.data().map_err(damaged)?;
            image.span(section.address(), data.len() as u64)?;
            image[section.address() as usize..][..data.len()].copy_from_slice(data);
        }
    }
    Ok(image)
}
