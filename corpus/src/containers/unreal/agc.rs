//! A PS5 shader as Unreal stores it: the lengths of its header and code, four more bytes, the header, and the code.
//!
//! The header states both lengths again, which is what ties the code to it.

use crate::containers::amd::agc;
use crate::containers::fault::{Fault, Parsed};
use crate::containers::fields::Cursor;
use crate::containers::limits::MAX_SHADER_BYTES;
use crate::containers::obstacle::Obstacle;
use crate::containers::region::Region;
use crate::containers::scan::Scan;

const PREFIX_BYTES: u64 = 20;

/// Reads the shader whose header is at `header_at`. A header that lacks the prefix is named, as no reader claimed it.
pub(in crate::containers) fn read(scan: &mut Scan, region: Region, header_at: u64) -> Parsed<()> {
    let header_bytes = region.size_at(header_at + agc::HEADER_LENGTH_AT)?;
    let code_bytes = region.size_at(header_at + agc::CODE_LENGTH_AT)?;
    if !(agc::MIN_HEADER_BYTES..=MAX_SHADER_BYTES).contains(&header_bytes) || code_bytes == 0 {
        return Err(Fault::Absent);
    }
    scan.confirm();
    let prefix_at = header_at.checked_sub(PREFIX_BYTES).ok_or(Obstacle::UnpairedAgcHeader)?;
    let mut prefix = Cursor::new(region).at(prefix_at);
    if [prefix.u64()?, prefix.u64()?] != [header_bytes, code_bytes] {
        return Err(Obstacle::UnpairedAgcHeader.into());
    }

    let both = region.part(header_at, header_bytes + code_bytes)?;
    scan.claim(both);
    let both = scan.load_shader(both)?;
    let (header, code) = both.split_at(header_bytes as usize);
    agc::read(scan, header, code)
}
