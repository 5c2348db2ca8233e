//! AMDGPU code objects, as compute compilers write them.
//!
//! A symbol `NAME.kd` marks each kernel's descriptor. Each kernel is a shader whose code is the whole loaded image,
//! since it reaches functions and tables by address.

use std::collections::BTreeMap;

use object::read::elf::FileHeader;
use object::{LittleEndian, Object, ObjectSection, ObjectSegment, ObjectSymbol};
use shaderlift_host::{Isa, Stage};

use super::Elf;
use crate::containers::fault::{Parsed, damaged, require};
use crate::containers::fields::{BitField, Fields};
use crate::containers::limits::MAX_SHADER_BYTES;
use crate::containers::scan::Scan;
use crate::facts::Facts;
use crate::shader::{Abi, Launch, Shader};

const DESCRIPTOR_BYTES: u64 = 64;
/// Of the ELF header's flags.
const MACHINE: BitField = BitField { first: 0, count: 8 };

/// Whether LLVM's number for a machine is one of gfx10's, the generic ones included.
fn is_gfx10(machine: u32) -> bool {
    matches!(machine, 0x33..=0x39 | 0x3d | 0x3e | 0x42 | 0x45 | 0x52 | 0x53)
}

pub(super) fn read(scan: &mut Scan, elf: &Elf) -> Parsed<()> {
    let symbols = elf.symbols().chain(elf.dynamic_symbols());
    let kernels: BTreeMap<_, _> =
        symbols.filter_map(|symbol| Some((symbol.name().ok()?.strip_suffix(".kd")?, symbol.address()))).collect();
    require(!kernels.is_empty(), "it holds neither an AGC shader nor a kernel")?;
    let machine = MACHINE.of(elf.elf_header().e_flags(LittleEndian).0);
    if !is_gfx10(machine) {
        return Err(damaged(format!("its code is for a GPU other than gfx10 (machine {machine:#x})")));
    }
    // The image is translated as it stands, so a table of addresses that a loader would fill in would stay zeros.
    let has_relocations = elf.dynamic_relocations().is_some_and(|mut relocations| relocations.next().is_some());
    require(!has_relocations, "it has dynamic relocations, which are not supported")?;

    let image = load(elf)?;
    for (name, descriptor_at) in kernels {
        scan.budget.spend(image.len() as u64)?;
        scan.within(format_args!("{name}"), |scan| {
            image.span(descriptor_at, DESCRIPTOR_BYTES)?;
            let kernel_descriptor = Some(descriptor_at as u32);
            let launch = Launch { abi: Some(Abi::Hsa), kernel_descriptor, ..Launch::new(Isa::Rdna2, Stage::Compute) };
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
