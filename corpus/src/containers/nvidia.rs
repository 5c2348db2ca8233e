//! The little of NVIDIA's hardware state that several containers repeat.

use shaderlift_host::Stage;
use shaderlift_host::reflection::Spacing;

use super::fields::BitField;
use crate::shader::{Domain, Tessellation, Winding};

/// The fields of the first word of a shader program header, which starts all graphics code.
pub(super) const HEADER_KIND: BitField = BitField { first: 0, count: 5 };
pub(super) const HEADER_VERSION: BitField = BitField { first: 5, count: 5 };
pub(super) const HEADER_STAGE: BitField = BitField { first: 10, count: 4 };
pub(super) const IS_PASSTHROUGH: BitField = BitField::bit(24);

/// The stage that a program header's first word names. The first part of a vertex shader names none.
pub(super) fn stage_of(first_word: u32) -> Option<Stage> {
    match HEADER_STAGE.of(first_word) {
        1 => Some(Stage::Vertex),
        2 => Some(Stage::TessControl),
        3 => Some(Stage::TessEval),
        4 => Some(Stage::Geometry),
        5 => Some(Stage::Fragment),
        _ => None,
    }
}

/// Decodes the tessellator's mode register.
pub(super) fn tessellation_of_register(mode: u32) -> Option<Tessellation> {
    const DOMAIN: BitField = BitField { first: 0, count: 2 };
    const SPACING: BitField = BitField { first: 4, count: 2 };
    const OUTPUT: BitField = BitField { first: 8, count: 2 };
    const POINTS: u32 = 0;
    const CLOCKWISE_TRIANGLES: u32 = 3;
    let winding = if OUTPUT.of(mode) == CLOCKWISE_TRIANGLES { Winding::Cw } else { Winding::Ccw };
    Some(Tessellation {
        points: OUTPUT.of(mode) == POINTS,
        ..tessellation(DOMAIN.of(mode), SPACING.of(mode), winding)?
    })
}

/// A mode that makes lines or triangles, from the hardware's numbers for its domain and its spacing.
pub(super) fn tessellation(domain: u32, spacing: u32, winding: Winding) -> Option<Tessellation> {
    let domain = match domain {
        0 => Domain::Isolines,
        1 => Domain::Triangles,
        2 => Domain::Quads,
        _ => return None,
    };
    let spacing = match spacing {
        0 => Spacing::Equal,
        1 => Spacing::FractionalOdd,
        2 => Spacing::FractionalEven,
        _ => return None,
    };
    Some(Tessellation { domain, spacing, winding, points: false })
}
