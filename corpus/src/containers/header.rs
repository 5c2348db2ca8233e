//! The little of NVIDIA's hardware state that containers repeat.

use shaderlift_host::Stage;
use shaderlift_host::reflection::Spacing;

use crate::shader::{Domain, Tessellation, Winding};

/// The stage that a shader program header's first word names. The first part of a vertex shader names none.
pub(super) fn stage_of(word: u32) -> Option<Stage> {
    use Stage::*;
    [Vertex, TessControl, TessEval, Geometry, Fragment].get((word as usize >> 10 & 15).checked_sub(1)?).copied()
}

/// Decodes the tessellator's mode register.
pub(super) fn tessellation(mode: u32) -> Option<Tessellation> {
    let output = mode >> 8 & 3;
    Some(Tessellation {
        domain: *[Domain::Isolines, Domain::Triangles, Domain::Quads].get(mode as usize & 3)?,
        spacing: *[Spacing::Equal, Spacing::FractionalOdd, Spacing::FractionalEven].get(mode as usize >> 4 & 3)?,
        winding: if output == 3 { Winding::Cw } else { Winding::Ccw },
        points: output == 0,
    })
}
