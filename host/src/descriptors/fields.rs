//! The fields of a V# that a fact can fix.

use super::Buffer;
use crate::reflection::AssumptionKind;

#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct BufferField {
    pub kind: AssumptionKind,
    pub word: usize,
    pub start: u32,
    pub count: u32,
}

impl BufferField {
    pub const STRIDE: Self = Self { kind: AssumptionKind::BufferStride, word: 1, start: 16, count: 14 };
    pub const SWIZZLED: Self = Self { kind: AssumptionKind::BufferSwizzled, word: 1, start: 31, count: 1 };
    pub const SELECTS: Self = Self { kind: AssumptionKind::BufferSelects, word: 3, start: 0, count: 12 };
    pub const FORMAT: Self = Self { kind: AssumptionKind::BufferFormat, word: 3, start: 12, count: 7 };
    pub const INDEX_STRIDE: Self = Self { kind: AssumptionKind::BufferIndexStride, word: 3, start: 21, count: 2 };
    pub const ADDS_LANE: Self = Self { kind: AssumptionKind::BufferAddsLane, word: 3, start: 23, count: 1 };
    pub const RANGE_MODE: Self = Self { kind: AssumptionKind::BufferRangeMode, word: 3, start: 28, count: 2 };

    /// Its value, given the word that holds it.
    pub const fn of(self, word: u32) -> u32 {
        word >> self.start & ((1 << self.count) - 1)
    }
}

#[doc(hidden)]
pub const BUFFER_FIELDS: [BufferField; 7] = [
    BufferField::STRIDE,
    BufferField::SWIZZLED,
    BufferField::SELECTS,
    BufferField::FORMAT,
    BufferField::INDEX_STRIDE,
    BufferField::ADDS_LANE,
    BufferField::RANGE_MODE,
];

impl Buffer {
    /// The value that an assumption of this kind must have to suit a V#. `None` if the kind is not about one.
    pub fn assumable(words: &[u32; 4], kind: AssumptionKind) -> Option<u32> {
        BUFFER_FIELDS.iter().find(|field| field.kind == kind).map(|field| field.of(words[field.word]))
    }
}
