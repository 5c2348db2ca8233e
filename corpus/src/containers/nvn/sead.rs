//! The shader file of Nintendo's sead library: a vertex and a fragment shader, in either order.
//!
//! It has no magic. Four 32-bit offsets, of two control sections and then of their two code areas, are followed by
//! those parts. So it is recognised from its first control section, by the offsets before that.

use super::control::Control;
use super::{Placement, bare};
use crate::containers::fault::{Fault, Parsed, unless_damaged};
use crate::containers::fields::Fields;
use crate::containers::region::Region;
use crate::containers::scan::Scan;

const HEADER_BYTES: u64 = 16;

/// Reads and claims the file whose first control section is at `control_at`, if there is one.
pub(super) fn read_around(scan: &mut Scan, region: Region, control_at: u64) -> Parsed<()> {
    // The control section follows the offsets directly, unless the file pads them.
    for header_at in [control_at.saturating_sub(HEADER_BYTES), 0] {
        let file = region.after(header_at)?;
        if let Some(placements) = unless_damaged(placements(file, control_at - header_at))? {
            return scan.read_at("sead", header_at, |scan| read(scan, file, placements));
        }
    }
    Ok(())
}

fn placements(file: Region, first_control_at: u64) -> Parsed<[Placement; 2]> {
    let offsets = file.bytes(0, HEADER_BYTES)?.u32s_at::<4>(0)?.map(u64::from);
    let [first_control, second_control, first_code, second_code] = offsets;
    if first_control.min(second_control) != first_control_at || first_control == second_control {
        return Err(Fault::Absent);
    }
    let placement = |control_at: u64, code_at: u64| {
        let next_part = offsets.into_iter().filter(|&offset| offset > control_at).min().unwrap_or(file.len());
        let code_bytes = Control::load(file.after(control_at)?)?.code_bytes;
        Parsed::Ok(Placement { control_at, control_bytes: next_part - control_at, code_at, code_bytes })
    };
    let placements = [placement(first_control, first_code)?, placement(second_control, second_code)?];
    // One sound shader shows the file to be one. The other is then damaged if it does not fit.
    if bare::fits(file, placements[0])? || bare::fits(file, placements[1])? {
        Ok(placements)
    } else {
        Err(Fault::Absent)
    }
}

fn read(scan: &mut Scan, file: Region, placements: [Placement; 2]) -> Parsed<()> {
    scan.confirm();
    let mut stages = Vec::new();
    for (index, placement) in placements.into_iter().enumerate() {
        stages.extend(scan.within(format_args!("stage{index}"), |scan| super::read(scan, file, placement, None))?);
    }
    scan.pipeline(stages);
    Ok(())
}
