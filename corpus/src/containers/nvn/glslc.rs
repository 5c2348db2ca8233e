//! The output of GLSLC, NVIDIA's compiler for the Switch.
//!
//! A header is followed by a header for each section. A code section holds one shader, and the code sections of one
//! output are the stages of one program.

use super::Placement;
use super::control::NVN2_VERSION;
use crate::containers::fault::Parsed;
use crate::containers::fields::Fields;
use crate::containers::region::Region;
use crate::containers::scan::Scan;

pub(in crate::containers) const MAGIC: &[u8] = &0x1986_6891_u32.to_le_bytes();
const HEADER_BYTES: u64 = 0x68;
const NVN2_VERSION_AT: u64 = 0x30;

/// Where an output has its fields.
struct Layout {
    size_at: u64,
    section_count_at: u64,
    sections_at: u64,
    section_stride: u64,
}

const NVN: Layout = Layout { size_at: 0x44, section_count_at: 0x4c, sections_at: 0x90, section_stride: 0x90 };
const NVN2: Layout = Layout { size_at: 0x5c, section_count_at: 0x64, sections_at: 0xa8, section_stride: 0x98 };

/// The fields of a section's header.
const DATA_OFFSET_AT: u64 = 4;
const TYPE_AT: u64 = 8;
const PLACEMENT_AT: u64 = 0x30;
const SECTION_HEADER_BYTES: u64 = 0x40;
const CODE_SECTION: u32 = 0;

impl Layout {
    fn of(header: &[u8]) -> Parsed<Self> {
        let is_nvn2 = header.u32_at(NVN2_VERSION_AT)? == NVN2_VERSION && header.u32_at(NVN.size_at)? == 0;
        Ok(if is_nvn2 { NVN2 } else { NVN })
    }
}

pub(in crate::containers) fn may_start(header: &[u8]) -> bool {
    const MAX_LIKELY_SECTIONS: u32 = 1 << 20;
    let count = Layout::of(header).and_then(|layout| header.u32_at(layout.section_count_at));
    count.is_ok_and(|count| count <= MAX_LIKELY_SECTIONS)
}

pub(in crate::containers) fn read(scan: &mut Scan, output: Region) -> Parsed<()> {
    let header = output.bytes(0, HEADER_BYTES)?;
    let layout = Layout::of(&header)?;
    // An output that is cut short still has its first shaders.
    let output = output.clipped(0, header.size_at(layout.size_at)?);
    let count = header.size_at(layout.section_count_at)?;
    let sections = output.part(layout.sections_at, count * layout.section_stride)?;

    let mut stages = Vec::new();
    for index in 0..count {
        scan.budget.step()?;
        let section = sections.bytes(index * layout.section_stride, SECTION_HEADER_BYTES)?;
        if section.u32_at(TYPE_AT)? != CODE_SECTION {
            continue;
        }
        let data_at = section.size_at(DATA_OFFSET_AT)?;
        let [control_at, code_at, code_bytes, control_bytes] = section.u32s_at(PLACEMENT_AT)?.map(u64::from);
        let placement =
            Placement { control_at: data_at + control_at, control_bytes, code_at: data_at + code_at, code_bytes };
        stages.extend(scan.within(format_args!("section{index}"), |scan| super::read(scan, output, placement, None))?);
    }
    scan.pipeline(stages);
    Ok(())
}
