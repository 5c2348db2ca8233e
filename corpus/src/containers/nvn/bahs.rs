//! BAHS (`.sharcb`), the shader archive of Nintendo's agl library.
//!
//! Tables and control sections come first, and the code areas after them. The tables are not documented, so an entry
//! is recognised by its shape: a code offset, a zero, a control section's length, and the distance to that section.
//! Entries share control sections.

use super::Placement;
use super::control::Control;
use crate::containers::fault::{Parsed, require};
use crate::containers::fields::Fields;
use crate::containers::region::Region;
use crate::containers::scan::Scan;

pub(in crate::containers) const MAGIC: &[u8] = b"BAHS";
const CODE_LENGTH_AT: u64 = 0x18;
const CODE_START_AT: u64 = 0x1c;
const HEADER_BYTES: u64 = 0x20;
const CODE_ALIGNMENT: u32 = 0x100;
const MAX_TABLE_BYTES: u64 = 256 << 20;

pub(in crate::containers) fn may_start(header: &[u8]) -> bool {
    header.size_at(CODE_START_AT).is_ok_and(|code_start| code_start <= MAX_TABLE_BYTES)
}

pub(in crate::containers) fn read(scan: &mut Scan, file: Region) -> Parsed<()> {
    let code_start = file.size_at(CODE_START_AT)?;
    let archive = file.part(0, code_start + file.size_at(CODE_LENGTH_AT)?)?;
    // In a very large file the sizes after a chance magic fit too, and the tables would be gigabytes of other data.
    require(code_start <= MAX_TABLE_BYTES, "its tables are longer than the limit of 256 MiB")?;
    scan.budget.spend(code_start)?;
    let tables = archive.bytes(0, code_start)?;

    let offsets = (HEADER_BYTES..code_start).step_by(4);
    let entries: Vec<_> = offsets.filter_map(|at| Some((at, entry(&tables, at)?))).collect();

    // A control section may have bytes of an entry's shape.
    let mut controls: Vec<_> =
        entries.iter().map(|(_, it)| (it.control_at, it.control_at + it.control_bytes)).collect();
    controls.sort_unstable();
    let is_in_control = |at: u64| {
        let before = &controls[..controls.partition_point(|(start, _)| *start <= at)];
        before.last().is_some_and(|(_, end)| at < *end)
    };
    for (index, &(_, placement)) in entries.iter().filter(|(at, _)| !is_in_control(*at)).enumerate() {
        scan.within(format_args!("entry{index}"), |scan| super::read(scan, archive, placement, None))?;
    }
    Ok(())
}

fn entry(tables: &[u8], at: u64) -> Option<Placement> {
    let [code_offset, zero, control_bytes, distance] = tables.u32s_at(at).ok()?;
    if zero != 0 || control_bytes == 0 || !code_offset.is_multiple_of(CODE_ALIGNMENT) {
        return None;
    }
    let control_at = at.checked_add_signed(distance.cast_signed().into())?;
    let control = Control::load(Region::of(tables.span(control_at, control_bytes.into()).ok()?)).ok()?;
    Some(Placement {
        control_at,
        control_bytes: control_bytes.into(),
        code_at: tables.len() as u64 + u64::from(code_offset),
        code_bytes: control.code_bytes,
    })
}
