//! Builds a buffer access whose descriptor the host has decoded, and whose buffer it has bound as a storage slot.
//!
//! The root block gives the stride, and one limit each for the index and the offset. An access that is out of range
//! gets an address that no binding holds, so it needs no branch:
//!
//! ```text
//! buffer_load_dwordx2 v[1:2], v0, s[4:7], 0 idxen offset:16
//!
//! %in_range = ult %v0, (index limit of slot 0)
//! %record = select %in_range, (imul %v0, (stride of slot 0)), FAR
//! %words = load<Buffer(0)> (iadd %record, 16)
//! ```
//!
//! No later pass checks such an address again, so it must lie in the binding wherever its condition holds. The host
//! sees to that for fixed offsets, and for a computed offset that is all of the address. Any other access also
//! compares its place with the size of the binding.

use shaderlift_host::abi::{buffer_layout, root};
use shaderlift_host::descriptors::BufferField;
use shaderlift_ir::{Builder, DescribedBuffer, Extent, Value};
use shaderlift_passes::memory::FAR;
use shaderlift_passes::support::helpers::Helpers;
use shaderlift_passes::support::words::root_word;

use super::buffer::{BufferCall, BufferOperands, Unit};
use super::formats::Format;
use super::spaces::{Accessor, extent_of, type_of};
use super::words::{Words, branch_words, from_vector, no_words, to_vector, word_count, words_from, zero_words};
use super::{Layout, selects};

/// A constant offset above this is treated like a computed one. Added to `FAR`, a smaller one cannot wrap.
const MAX_FIXED_OFFSET: u64 = 1 << 20;

/// One access of a storage slot.
pub struct SlotAccess<'a> {
    pub b: &'a Builder,
    pub helpers: &'a Helpers,
    pub call: BufferCall,
    pub operands: BufferOperands<'a>,
    pub slot: u8,
    /// What facts and constants say of the descriptor.
    pub layout: Layout,
    /// How many low bits of both offsets are surely 0.
    pub low_zeros: u32,
}

/// How an access is checked.
#[derive(Clone, Copy)]
struct Checks {
    has_index: bool,
    /// The sum of both offsets, if that is a constant whose range the host checks.
    fixed_offset: Option<u32>,
}

impl SlotAccess<'_> {
    /// Builds the access, and adds what it takes for granted to `buffer`. Returns what the helper's call would.
    pub fn build(&self, buffer: &mut DescribedBuffer) -> Value {
        let b = self.b;
        let format = match self.call.unit {
            Unit::Bytes(_) => None,
            Unit::OwnFormat(number) => Some(Format::decode(b, b.i32(number))),
            Unit::DescribedFormat => Some(Format::decode(b, self.field(BufferField::FORMAT))),
        };
        let bytes = self.call.unit.bytes(b, format);
        let checks = self.declare(buffer, b.known(bytes).map(|size| size as u32));

        let given = self.operands.data;
        let data = self.call.is_store.then(|| words_from(b, given.len(), |index| given[index]));
        match (format, data) {
            (Some(format), Some(data)) => self.store_typed(checks, format, data),
            (Some(format), None) => return b.vector(&self.load_typed(checks, format)),
            (None, Some(data)) => _ = self.transfer(checks, bytes, Some(&data)),
            (None, None) => {
                let count = b.known(bytes).map_or(4, |size| word_count(size as u32));
                return to_vector(b, &self.transfer(checks, bytes, None), count);
            }
        }
        bytes
    }

    /// `size` is `None` if only the descriptor knows it.
    fn declare(&self, buffer: &mut DescribedBuffer, size: Option<u32>) -> Checks {
        let b = self.b;
        let known =
            |offset: Value| b.known(offset).filter(|&bytes| bytes <= MAX_FIXED_OFFSET).map(|bytes| bytes as u32);
        let fixed = known(self.operands.offset).zip(known(self.operands.scalar_offset));

        buffer.has_format |= size.is_none();
        buffer.alignment = buffer.alignment.max(size.map_or(1, |size| size.clamp(1, 4)));
        buffer.has_computed_offsets |= fixed.is_none();
        if let Some((offset, scalar_offset)) = fixed {
            let last_checked = self.checked_offset(size.unwrap_or(0).saturating_sub(1) & !3);
            buffer.offsets_end = buffer.offsets_end.max(offset + last_checked + 1);
            buffer.extent = buffer.extent.max(offset + scalar_offset + size.unwrap_or(0));
        }
        Checks {
            has_index: buffer.has_index,
            fixed_offset: fixed.map(|(offset, scalar_offset)| offset + scalar_offset),
        }
    }

    fn accessor(&self) -> Accessor<'_> {
        Accessor::of_slot(self.b, self.helpers, self.slot, self.call.is_coherent)
    }

    fn layout_word(&self, offset: u32) -> Value {
        root_word(self.b, root::buffer_layout(self.slot.into()) + offset)
    }

    /// Returns the stride, the format or the selects.
    fn field(&self, field: BufferField) -> Value {
        match self.layout.known(field) {
            Some(value) => self.b.i32(value),
            None if field.kind == BufferField::STRIDE.kind => self.layout_word(buffer_layout::STRIDE),
            None => self.b.extract_u(self.layout_word(buffer_layout::FORMAT), field.start, field.count),
        }
    }

    /// Returns where the range is checked for the word at this byte of the access. A typed element is checked as a whole.
    fn checked_offset(&self, within: u32) -> u32 {
        if matches!(self.call.unit, Unit::Bytes(_)) { within } else { 0 }
    }

    /// Returns whether the descriptor allows the word at this byte of the access.
    fn is_in_range(&self, checks: Checks, within: u32) -> Value {
        let b = self.b;
        // A limit of all ones stands for none, so even the greatest number must lie below it.
        let is_below = |number: Value, limit: u32| b.ult(b.umin(number, u32::MAX - 1), self.layout_word(limit));
        let has_record = || is_below(self.operands.index, buffer_layout::INDEX_LIMIT);
        let offset = b.iadd(self.operands.offset, self.checked_offset(within));
        match (checks.fixed_offset, checks.has_index) {
            (Some(_), _) => has_record(),
            (None, true) => b.and(has_record(), is_below(offset, buffer_layout::OFFSET_LIMIT)),
            (None, false) => b.ult(offset, self.layout_word(buffer_layout::OFFSET_LIMIT)),
        }
    }

    /// Returns the part of the address that is no constant, and the constant.
    fn start(&self, checks: Checks) -> (Value, u32) {
        let b = self.b;
        let record = b.imul(self.operands.index, self.field(BufferField::STRIDE));
        match checks.fixed_offset {
            Some(offset) => (record, offset),
            None => (b.iadd(b.iadd(record, self.operands.offset), self.operands.scalar_offset), 0),
        }
    }

    /// Returns whether the word at this byte of the access is in range, and lies in the binding.
    fn may_access(&self, checks: Checks, within: u32) -> Value {
        let b = self.b;
        let is_in_range = self.is_in_range(checks, within);
        let scalar_offset = self.operands.scalar_offset;
        let is_plain_offset = !checks.has_index && b.known(scalar_offset) == Some(0);
        if checks.fixed_offset.is_some() || (is_plain_offset && self.checked_offset(within) == within) {
            return is_in_range;
        }
        let slot = self.slot.into();
        let room = b.isub(root_word(b, root::storage_size(slot)), root_word(b, root::storage_offset(slot)));
        // The guest adds the scalar offset in 64 bits. A sum that wraps here lies far past the binding there.
        let place = b.iadd(self.start(checks).0, within);
        let has_no_carry = if b.known(scalar_offset) == Some(0) { b.bool(true) } else { b.ule(scalar_offset, place) };
        b.and(is_in_range, b.and(b.ult(place, room), has_no_carry))
    }

    fn is_aligned(&self, bytes: u32) -> Value {
        let b = self.b;
        let offsets = b.iadd(self.operands.offset, self.operands.scalar_offset);
        if 1 << self.low_zeros.min(2) >= bytes { b.bool(true) } else { b.ieq(b.and(offsets, bytes - 1), 0) }
    }

    /// Moves `size` bytes from the word `first` of the access on. Unless `is_allowed`, a load gives zeros.
    fn access(&self, checks: Checks, is_allowed: Value, first: usize, size: u32, data: Option<&Words>) -> Words {
        let b = self.b;
        if size == 12 {
            let [x, y, ..] = self.access(checks, is_allowed, first, 8, data);
            let [z, ..] = self.access(checks, is_allowed, first + 2, 4, data);
            return words_from(b, 3, |index| [x, y, z][index]);
        }
        if b.known(is_allowed) == Some(0) {
            return zero_words(b);
        }

        let (start, displacement) = self.start(checks);
        let address = b.iadd(b.select(is_allowed, start, FAR), displacement + 4 * first as u32);
        let count = word_count(size);
        let access = self.accessor().global(if count > 1 { Extent::Words } else { extent_of(size) });
        match data {
            Some(data) => {
                b.store(access, address, to_vector(b, &words_from(b, count, |index| data[first + index]), count));
                no_words(b)
            }
            None => from_vector(b, b.load(access, type_of(count), address), count),
        }
    }

    /// Moves each word by itself, if it is in range and `is_wanted`.
    fn word_by_word(
        &self,
        checks: Checks,
        count: usize,
        data: Option<&Words>,
        is_wanted: impl Fn(u32) -> Value,
    ) -> Words {
        words_from(self.b, count, |index| {
            let within = 4 * index as u32;
            let is_allowed = self.b.and(is_wanted(within), self.may_access(checks, within));
            self.access(checks, is_allowed, index, 4, data)[0]
        })
    }

    /// Moves the bytes in a loop, which serves any size and any alignment.
    fn in_steps(&self, checks: Checks, bytes: Value, data: Option<&Words>) -> Words {
        let b = self.b;
        let mut allowed_words = b.i32(0);
        for index in 0..b.known(bytes).map_or(4, |size| word_count(size as u32)) as u32 {
            allowed_words = b.or(allowed_words, b.select(self.may_access(checks, 4 * index), 1 << index, 0));
        }
        let (start, displacement) = self.start(checks);
        let mut arguments = vec![b.iadd(start, displacement), allowed_words, bytes];
        arguments.extend(data.into_iter().flatten());

        let name = if data.is_some() { "store_to_slot" } else { "load_from_slot" };
        let moved = self.accessor().call(name, self.slot.into(), &arguments, |helper, parameters| {
            let b = helper.b;
            let locate = |within: Value| {
                let is_allowed = b.ine(b.and(b.shr_u(parameters[1], b.shr_u(within, 2)), 1), 0);
                (b.iadd(parameters[0], within), b.and(is_allowed, b.ine(parameters[2], 0)))
            };
            let words = helper.move_in_steps(parameters[2], parameters[3..].first_chunk(), false, locate);
            data.is_none().then(|| b.vector(&words))
        });
        if data.is_some() { no_words(b) } else { from_vector(b, moved, 4) }
    }

    /// Stores `data` if there is any, and otherwise loads. The usual case takes no branch.
    fn transfer(&self, checks: Checks, bytes: Value, data: Option<&Words>) -> Words {
        let b = self.b;
        let result_words = |count: usize| if data.is_some() { 0 } else { count };
        let in_steps = || self.in_steps(checks, bytes, data);
        let Some(size) = b.known(bytes).map(|size| size as u32) else {
            let has_words = b.and(b.ule(4, bytes), self.is_aligned(4));
            let words = self.word_by_word(checks, 4, data, |within| b.and(has_words, b.ult(within, bytes)));
            return branch_words(b, has_words, result_words(4), || words, in_steps);
        };
        if size == 0 {
            return zero_words(b);
        }

        let count = word_count(size);
        let is_aligned = self.is_aligned(size.min(4));
        let last_word = 4 * (count as u32 - 1);
        let is_whole = b.and(is_aligned, b.and(self.may_access(checks, 0), self.may_access(checks, last_word)));
        let words = self.access(checks, is_whole, 0, size, data);

        // Where all words are in range or none is, only a misaligned access is left to do.
        let is_done = if count == 1 || checks.fixed_offset.is_some() { is_aligned } else { is_whole };
        let rest = || match b.known(is_aligned) {
            Some(1) => self.word_by_word(checks, count, data, |_| is_aligned),
            _ => in_steps(),
        };
        branch_words(b, is_done, result_words(count), || words, rest)
    }

    fn load_typed(&self, checks: Checks, format: Format) -> Words {
        let b = self.b;
        // An element that is out of range loads as zeros, which every format converts to zeros.
        let words = self.transfer(checks, format.bytes(b), None);
        if self.call.unit != Unit::DescribedFormat {
            return format.unpack(self.accessor(), words, b.i32(0));
        }
        let is_loaded = b.and(self.is_in_range(checks, 0), format.is_valid(b));
        let components = format.unpack(self.accessor(), words, b.select(is_loaded, format.one(b), 0));
        selects::apply(b, self.field(BufferField::SELECTS), components, format.one(b))
    }

    fn store_typed(&self, checks: Checks, format: Format, mut components: Words) {
        let b = self.b;
        if self.call.unit == Unit::DescribedFormat {
            components = selects::undo(b, self.field(BufferField::SELECTS), components);
        }
        self.transfer(checks, format.bytes(b), Some(&format.pack(self.accessor(), &components)));
    }
}
