//! Builds the loads of a buffer whose descriptor only the shader can find, so that they share its decoding.
//!
//! A load first tests for the usual case: a linear buffer, an aligned place, and every word in range. That takes two
//! comparisons with limits which are decoded once. Its address is then the buffer's base plus an offset, so
//! `lower_raw_memory` looks the base up once too. Any other case calls the lifter's general helper.

use shaderlift_host::descriptors::BufferField;
use shaderlift_ir::{Builder, Value};
use shaderlift_passes::support::helpers::Helpers;

use super::buffer::{BufferCall, BufferOperands, RANGE_CHECKS_INDEX_ONLY, RANGE_CHECKS_NOT_EMPTY, Unit, base_address};
use super::formats::Format;
use super::spaces::Accessor;
use super::words::{Words, to_vector, word_count, words_from};
use super::{Layout, selects};

/// What the usual loads need of a descriptor. The builder's value numbering gives them all the same values.
pub struct DecodedBuffer {
    base: Value,
    stride: Value,
    /// No index from this on is usual. It is 0 for a swizzled buffer.
    index_limit: Value,
    /// No offset from this on is usual.
    offset_limit: Value,
}

impl DecodedBuffer {
    pub fn of(b: &Builder, descriptor: &Words) -> Self {
        let field = |field: BufferField| Layout::default().read(b, descriptor, field);
        let records = descriptor[2];
        let stride = field(BufferField::STRIDE);
        let mode = field(BufferField::RANGE_MODE);
        let is_structured = b.ult(mode, RANGE_CHECKS_NOT_EMPTY);
        let is_excluded = b.or(b.ine(field(BufferField::SWIZZLED), 0), b.ieq(records, 0));
        let ignores_offset = b.or(b.ieq(mode, RANGE_CHECKS_INDEX_ONLY), b.ieq(mode, RANGE_CHECKS_NOT_EMPTY));
        Self {
            base: base_address(b, descriptor),
            stride,
            index_limit: b.select(is_excluded, 0, b.select(is_structured, records, u32::MAX)),
            offset_limit: b.select(ignores_offset, u32::MAX, b.select(is_structured, stride, records)),
        }
    }

    /// Builds a vector load. Returns what the helper's call would, which `general` builds.
    pub fn load(
        &self,
        b: &Builder,
        helpers: &Helpers,
        call: BufferCall,
        operands: &BufferOperands,
        general: impl FnOnce() -> Value,
    ) -> Value {
        let accessor = Accessor::of_memory(b, helpers, call.is_coherent);
        let field = |field: BufferField| Layout::default().read(b, &operands.descriptor, field);
        let format = match call.unit {
            Unit::Bytes(_) => None,
            Unit::OwnFormat(number) => Some(Format::decode(b, b.i32(number))),
            Unit::DescribedFormat => Some(Format::decode(b, field(BufferField::FORMAT))),
        };
        let bytes = call.unit.bytes(b, format);
        let size = b.known(bytes).map(|size| size as u32);
        if size == Some(0) {
            return general();
        }

        let record = b.iadd(operands.index, operands.added_lane);
        let position = b.iadd(b.imul(record, self.stride), operands.offset);
        let address = b.iadd(self.base, b.iadd(b.zext(operands.scalar_offset), b.zext(position)));
        // A typed element is in range if its first byte is. Otherwise each word is checked.
        let last_checked = if format.is_some() { 0 } else { size.map_or(0, |size| (size - 1) & !3) };
        let offset_limit = b.isub(b.umax(self.offset_limit, last_checked), last_checked);
        let is_in_range = b.and(b.ult(record, self.index_limit), b.ult(operands.offset, offset_limit));
        let is_aligned = match size {
            Some(size) => accessor.is_natural(address, size.min(4)),
            None => b.and(accessor.is_natural(address, 4), b.ule(4, bytes)),
        };

        let usual = || {
            let words = load_aligned(accessor, address, bytes);
            let Some(format) = format else { return to_vector(b, &words, size.map_or(4, word_count)) };
            if call.unit != Unit::DescribedFormat {
                return b.vector(&format.unpack(accessor, words, b.i32(0)));
            }
            let components = format.unpack(accessor, words, format.one(b));
            b.vector(&selects::apply(b, field(BufferField::SELECTS), components, format.one(b)))
        };
        b.branch(b.and(is_in_range, is_aligned), usual, general)
    }
}

/// Loads from an address that is aligned to a word, or to the size if that is less.
fn load_aligned(accessor: Accessor, address: Value, bytes: Value) -> Words {
    let b = accessor.b;
    let word_at = |offset: Value| accessor.load_natural(b.iadd(address, b.zext(offset)), 4, false)[0];
    match b.known(bytes).map(|size| size as u32) {
        Some(size @ (8 | 16)) => accessor.load_word_aligned(address, word_count(size), false),
        Some(size) => accessor.load_natural(address, size, false),
        // A word that the format lacks is ignored, so the first is loaded again in its place.
        None => words_from(b, 4, |index| word_at(b.select(b.ult(4 * index as u32, bytes), 4 * index as u32, 0))),
    }
}

/// The pointer from which a scalar load counts. The hardware ignores its two lowest bits.
pub fn constants_pointer(b: &Builder, base: Value) -> Value {
    b.and(base, b.i64(!3))
}

/// Builds a scalar load of `count` constant words. Its operands are those of the helper, whose call `general` builds.
pub fn read_constants(
    b: &Builder,
    helpers: &Helpers,
    [base, size, offset]: [Value; 3],
    count: usize,
    general: impl FnOnce() -> Value,
) -> Value {
    let last_word = 4 * (count as u32 - 1);
    let is_in_range = b.ult(offset, b.isub(b.umax(size, last_word), last_word));
    let usual = || {
        let address = b.iadd(constants_pointer(b, base), b.zext(offset));
        to_vector(b, &Accessor::of_memory(b, helpers, false).load_word_aligned(address, count, true), count)
    };
    b.branch(is_in_range, usual, general)
}
