//! The transform feedback layout that an NVN shader carries in its control section.
//!
//! A shader's translation does not depend on the layout. A runtime reads it when the game makes a program, and at each draw
//! fills one entry of the [feedback table](crate::abi::feedback) for each [`CapturedWord`].

use crate::abi::row;

const BUFFERS: usize = 4;
const MAX_OUTPUTS: usize = 0x80;

// Each of these holds a byte for every output of every buffer.
const SLOTS_AT: usize = 0xdc;
const FIRST_COMPONENTS_AT: usize = 0x2dc;
const COMPONENT_COUNTS_AT: usize = 0x4dc;
/// A `u16` for each buffer.
const STRIDES_AT: usize = 0x6dc;
/// A byte for each buffer.
const OUTPUT_COUNTS_AT: usize = 0x6e8;

/// The numbers by which the driver knows a stage's outputs.
mod slot {
    pub const POSITION: u8 = 0;
    pub const POINT_SIZE: u8 = 6;
    pub const CLIP_DISTANCES: u8 = 0x11;
    pub const CLIP_DISTANCES_END: u8 = 0x19;
    pub const GENERIC: u8 = 0x20;
    pub const GENERIC_END: u8 = 0x40;
    /// From here on, a slot only leaves a gap in the buffer.
    pub const GAPS: u8 = 0x80;
}

/// One output word that each vertex stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CapturedWord {
    /// The guest's transform feedback buffer, from 0 to 3.
    pub buffer: u32,
    /// The bytes from one vertex to the next.
    pub stride: u32,
    /// The word's place within a vertex, in bytes.
    pub offset: u32,
    /// The output's [`row`].
    pub row: u32,
    /// The word within that row.
    pub word: u32,
}

/// Why a layout cannot be served.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LayoutError {
    /// The control section is cut short, or its counts do not fit its strides.
    #[error("the transform feedback layout is damaged")]
    Damaged,
    /// It captures the output of this number, which has no row in the table.
    #[error("transform feedback cannot capture output {0:#x}")]
    UnknownOutput(u8),
}

/// Returns the words that a Maxwell shader's control section captures. There are none if it has no transform feedback.
pub fn captured_words(control: &[u8]) -> Result<Vec<CapturedWord>, LayoutError> {
    let byte = |at: usize| control.get(at).copied().ok_or(LayoutError::Damaged);
    let mut words = Vec::new();
    for buffer in 0..BUFFERS {
        let stride = u16::from_le_bytes([byte(STRIDES_AT + 2 * buffer)?, byte(STRIDES_AT + 2 * buffer + 1)?]).into();
        let output_count = usize::from(byte(OUTPUT_COUNTS_AT + buffer)?);
        let mut offset = 0;
        for output in (0..output_count).map(|index| MAX_OUTPUTS * buffer + index) {
            let slot = byte(SLOTS_AT + output)?;
            let first = u32::from(byte(FIRST_COMPONENTS_AT + output)?);
            for component in first..first + u32::from(byte(COMPONENT_COUNTS_AT + output)?) {
                if slot < slot::GAPS {
                    let index = first_word(slot)? + component;
                    words.push(CapturedWord { buffer: buffer as u32, stride, offset, row: index / 4, word: index % 4 });
                }
                offset += 4;
            }
        }
        if output_count > MAX_OUTPUTS || offset > stride || words.iter().any(|word| word.row >= row::COUNT) {
            return Err(LayoutError::Damaged);
        }
    }
    Ok(words)
}

/// Returns where an output starts, as four times its row plus its word.
fn first_word(slot: u8) -> Result<u32, LayoutError> {
    match slot {
        slot::POSITION => Ok(4 * row::POSITION),
        slot::POINT_SIZE => Ok(4 * row::POINT_SIZE),
        slot::CLIP_DISTANCES..slot::CLIP_DISTANCES_END => {
            Ok(4 * row::CLIP_DISTANCES + u32::from(slot - slot::CLIP_DISTANCES))
        }
        slot::GENERIC..slot::GENERIC_END => Ok(4 * u32::from(slot - slot::GENERIC)),
        _ => Err(LayoutError::UnknownOutput(slot)),
    }
}
