//! ELF files for AMD GPUs: the PS5's AGC shaders, and code objects with their kernels.

pub(super) mod agc;
mod code_object;
pub(super) mod halves;

use object::elf::{EM_AMDGPU, FileHeader64, SHT_NOBITS, SectionHeader64};
use object::read::elf::{ElfFile64, FileHeader};
use object::{LittleEndian, Object, ObjectSection};

use super::fault::{Fault, Parsed, damaged};
use super::region::Region;
use super::scan::Scan;

type Elf<'a> = ElfFile64<'a, LittleEndian>;
type Header = FileHeader64<LittleEndian>;
type SectionHeader = SectionHeader64<LittleEndian>;

/// With the marks of a 64-bit, little-endian file.
pub(super) const ELF_MAGIC: &[u8] = b"\x7fELF\x02\x01";

pub(super) fn read_elf(scan: &mut Scan, region: Region) -> Parsed<()> {
    let header = region.head(size_of::<Header>() as u64)?;
    let header = Header::parse(&*header).map_err(|_| Fault::Absent)?;
    if header.e_machine(LittleEndian) != EM_AMDGPU {
        return Err(Fault::Absent);
    }
    scan.confirm();

    let file = region.part(0, file_length(header, region)?)?;
    let bytes = scan.load_shader(file)?;
    let elf = Elf::parse(&bytes).map_err(damaged)?;
    let section = |name| elf.section_by_name(name).map(|section| section.data().map_err(damaged)).transpose();
    match (section(".shader_header")?, section(".shader_text")?) {
        (Some(header), Some(text)) => agc::read(scan, header, text)?,
        _ => code_object::read(scan, &elf)?,
    }
    scan.claim(file);
    Ok(())
}

/// An ELF file states no length, and may lie inside another file. It ends with its last section, or with their table.
fn file_length(header: &Header, region: Region) -> Parsed<u64> {
    let table_at = header.e_shoff(LittleEndian);
    let table_bytes = u64::from(header.e_shnum(LittleEndian)) * size_of::<SectionHeader>() as u64;
    let table = region.bytes(table_at, table_bytes)?;
    let sections = object::pod::slice_from_all_bytes::<SectionHeader>(&table).unwrap_or_default();

    let mut length = table_at + table_bytes;
    for section in sections.iter().filter(|section| section.sh_type.get(LittleEndian) != SHT_NOBITS) {
        let end = section.sh_offset.get(LittleEndian).saturating_add(section.sh_size.get(LittleEndian));
        length = length.max(end);
    }
    Ok(length)
}
