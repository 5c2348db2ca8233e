//! Accesses through a buffer descriptor, which AMD calls a V#.
//!
//! A descriptor is four words of data that the shader loads as it runs: a base address, a stride, a number of records,
//! a format and more. So the general form decodes it too. That takes a good deal of code, which goes into
//! helpers. Where some fields are known ahead of time, the access gets helpers of its own in which they are constants.
//!
//! The pass `bind_buffers` later replaces the calls whose descriptors the host can decode instead, and `share_descriptors`
//! puts a short path before the other loads.

use shaderlift_host::descriptors::BufferField;
use shaderlift_ir::{Builder, Class, Space, Value};

use super::convert::half_bits_to_single;
use super::formats::Format;
use super::memory::Transfer;
use super::spaces::{Accessor, parse_helper_name};
use super::texels::narrow;
use super::words::{Words, branch_words, from_vector, no_words, to_vector, word_count, words_from, zero_words};
use super::{Layout, Lifter, selects};
use crate::rdna2::decode::{Instruction, Operand, sgpr_quad, vgpr};
use crate::rdna2::table::{Encoding, Kind, Memory, RegisterPart};

/// The bit of a descriptor's last word that adds the lane's number to the index. Scratch descriptors have it.
pub const ADD_TID_ENABLE: u32 = 1 << BufferField::ADDS_LANE.start;
/// The number of formats. As a helper's variant, it stands for "the descriptor's format".
const FORMAT_COUNT: u32 = 128;
/// The number of helper variants that are set aside for each layout.
const VARIANTS_PER_LAYOUT: u32 = 2 * FORMAT_COUNT;
/// How many layouts get helpers of their own. Any further descriptor is decoded in full as the shader runs.
const MAX_LAYOUTS: usize = 24;

// The descriptor's ways of checking a range. Mode 0 checks both the index and the offset within a record, and mode 3
// checks the offset against the number of records.
pub(super) const RANGE_CHECKS_INDEX_ONLY: u32 = 1;
pub(super) const RANGE_CHECKS_NOT_EMPTY: u32 = 2;

// The names of the helpers that the program calls.
const LOAD: &str = "buffer_load";
const STORE: &str = "buffer_store";
const TYPED_LOAD: &str = "typed_load";
const TYPED_STORE: &str = "typed_store";

/// A helper receives an [`Element`] as the descriptor's four words, the index, the offset, the scalar offset and the lane.
const ELEMENT_ARGUMENTS: usize = 8;
/// At most a size and four words of data follow.
const MAX_ARGUMENTS: usize = ELEMENT_ARGUMENTS + 5;

/// Returns the 48-bit address in a descriptor's first two words.
pub(super) fn base_address(b: &Builder, descriptor: &Words) -> Value {
    b.pack(descriptor[0], b.and(descriptor[1], 0xffff))
}

/// How much of a buffer one access moves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    /// So many bytes, as they are.
    Bytes(u32),
    /// An element of the format that the instruction names.
    OwnFormat(u32),
    /// An element of the descriptor's format.
    DescribedFormat,
}

impl Unit {
    /// Returns its size. `format` is the one that it names, decoded.
    pub(super) fn bytes(self, b: &Builder, format: Option<Format>) -> Value {
        match (self, format) {
            (Self::Bytes(bytes), _) => b.i32(bytes),
            (_, format) => format.map_or(b.i32(0), |format| format.bytes(b)),
        }
    }
}

/// A call of a helper that makes one instruction's access.
#[derive(Clone, Copy)]
pub struct BufferCall {
    pub unit: Unit,
    pub is_store: bool,
    pub is_coherent: bool,
}

/// What such a call is given.
pub struct BufferOperands<'a> {
    pub descriptor: Words,
    pub index: Value,
    pub offset: Value,
    pub scalar_offset: Value,
    pub added_lane: Value,
    /// What a store writes.
    pub data: &'a [Value],
}

impl BufferCall {
    /// Returns what the helper of this name does, if it is one that the program calls for a buffer access.
    pub fn of_helper(name: &str) -> Option<Self> {
        let (stem, variant, is_coherent) = parse_helper_name(name)?;
        let unit = match (stem, variant % VARIANTS_PER_LAYOUT) {
            (LOAD | STORE, bytes) => Unit::Bytes(bytes),
            (TYPED_LOAD | TYPED_STORE, FORMAT_COUNT) => Unit::DescribedFormat,
            (TYPED_LOAD | TYPED_STORE, format) => Unit::OwnFormat(format),
            _ => return None,
        };
        Some(Self { unit, is_store: matches!(stem, STORE | TYPED_STORE), is_coherent })
    }
}

impl<'a> BufferOperands<'a> {
    pub fn of(arguments: &'a [Value]) -> Self {
        Self {
            descriptor: std::array::from_fn(|index| arguments[index]),
            index: arguments[4],
            offset: arguments[5],
            scalar_offset: arguments[6],
            added_lane: arguments[7],
            data: &arguments[ELEMENT_ARGUMENTS..],
        }
    }
}

/// A place in a buffer.
#[derive(Clone, Copy)]
pub(super) struct Element {
    descriptor: Words,
    layout: Layout,
    /// The first of the helper variants that belong to this layout.
    first_variant: u32,
    index: Value,
    offset: Value,
    /// This moves the address, but takes no part in the range check.
    scalar_offset: Value,
    /// What the descriptor adds to the index: the lane's number, or 0.
    added_lane: Value,
}

impl Element {
    /// Calls a helper on this element and on `extra` arguments. Its body receives both as its own parameters.
    fn call(
        self,
        mut accessor: Accessor,
        name: &'static str,
        variant: u32,
        extra: &[Value],
        body: impl FnOnce(Accessor, Self, &[Value]) -> Option<Value>,
    ) -> Value {
        let mut arguments = [self.index; MAX_ARGUMENTS];
        arguments[..4].copy_from_slice(&self.descriptor);
        arguments[4..ELEMENT_ARGUMENTS].copy_from_slice(&[
            self.index,
            self.offset,
            self.scalar_offset,
            self.added_lane,
        ]);
        arguments[ELEMENT_ARGUMENTS..][..extra.len()].copy_from_slice(extra);
        // Each shader numbers its other layouts in its own way.
        accessor.calls_routines &= self.layout == Layout::default();
        accessor.call(name, variant, &arguments[..ELEMENT_ARGUMENTS + extra.len()], |helper, parameters| {
            let BufferOperands { descriptor, index, offset, scalar_offset, added_lane, data } =
                BufferOperands::of(parameters);
            body(helper, Self { descriptor, index, offset, scalar_offset, added_lane, ..self }, data)
        })
    }

    fn advanced(self, b: &Builder, bytes: impl shaderlift_ir::Operand) -> Self {
        Self { offset: b.iadd(self.offset, bytes), ..self }
    }

    fn field(&self, b: &Builder, field: BufferField) -> Value {
        self.layout.read(b, &self.descriptor, field)
    }

    fn record(self, b: &Builder) -> Value {
        b.iadd(self.index, self.added_lane)
    }

    fn stride(self, b: &Builder) -> Value {
        self.field(b, BufferField::STRIDE)
    }

    fn is_linear(self, b: &Builder) -> Value {
        b.ieq(self.field(b, BufferField::SWIZZLED), 0)
    }

    /// Returns the byte offset in a swizzled buffer, which interleaves the words of 8, 16, 32 or 64 records.
    fn swizzled_position(self, b: &Builder) -> Value {
        let log2_records = b.iadd(self.field(b, BufferField::INDEX_STRIDE), 3);
        let group = b.shr_u(self.record(b), log2_records);
        let row = b.iadd(b.imul(group, self.stride(b)), b.and(self.offset, !3));
        let row_start = b.shl(row, log2_records);
        let column = b.shl(b.extract_u(self.record(b), 0, log2_records), 2);
        b.iadd(b.iadd(row_start, column), b.and(self.offset, 3))
    }

    fn address(self, b: &Builder) -> Value {
        let linear_position = b.iadd(b.imul(self.record(b), self.stride(b)), self.offset);
        let position = b.branch(self.is_linear(b), || linear_position, || self.swizzled_position(b));
        let base = base_address(b, &self.descriptor);
        b.iadd(b.iadd(base, b.zext(self.scalar_offset)), b.zext(position))
    }

    fn is_in_range(self, b: &Builder) -> Value {
        let records = self.descriptor[2];
        let mode = self.field(b, BufferField::RANGE_MODE);
        let structured = || {
            let has_record = b.ult(self.record(b), records);
            b.and(has_record, b.or(b.ieq(mode, RANGE_CHECKS_INDEX_ONLY), b.ult(self.offset, self.stride(b))))
        };
        let raw = || b.ult(b.select(b.ieq(mode, RANGE_CHECKS_NOT_EMPTY), 0, self.offset), records);
        b.branch(b.ult(mode, RANGE_CHECKS_NOT_EMPTY), structured, raw)
    }

    /// Returns whether this many bytes are all in range, contiguous and naturally aligned, so that one access will do.
    fn allows_single_access(self, accessor: Accessor, bytes: u32) -> Value {
        let b = accessor.b;
        let last_word = self.advanced(b, (bytes - 1) & !3);
        let rest_is_fine = if bytes > 4 { b.and(self.is_linear(b), last_word.is_in_range(b)) } else { b.bool(true) };
        let is_in_range = b.and(rest_is_fine, self.is_in_range(b));
        b.and(is_in_range, accessor.is_natural(self.address(b), bytes))
    }

    /// Stores `data` if there is any, and otherwise loads.
    ///
    /// Each word is checked by itself, and loads as zero if it is out of range. `bytes` may be any size. Each of
    /// `fast_sizes` gets a path with a single access.
    fn transfer(self, accessor: Accessor, bytes: Value, fast_sizes: &[u32], data: Option<&Words>) -> Words {
        let b = accessor.b;
        let Some((&size, other_sizes)) = fast_sizes.split_first() else {
            return self.transfer_in_steps(accessor, bytes, data);
        };
        let single_access = || match data {
            Some(data) => {
                accessor.store_natural(self.address(b), size, data);
                no_words(b)
            }
            None => accessor.load_natural(self.address(b), size, false),
        };
        let is_fast = b.branch(b.ieq(bytes, size), || self.allows_single_access(accessor, size), || b.bool(false));
        let result_words = if data.is_some() { 0 } else { 4 };
        branch_words(b, is_fast, result_words, single_access, || self.transfer(accessor, bytes, other_sizes, data))
    }

    /// The slow path of [`Self::transfer`]. It is rarely taken, so one helper serves every layout.
    fn transfer_in_steps(self, accessor: Accessor, bytes: Value, data: Option<&Words>) -> Words {
        let b = accessor.b;
        let general = Self { layout: Layout::default(), ..self };
        let body = |helper: Accessor, element: Self, extra: &[Value]| {
            let b = helper.b;
            let locate = |offset: Value| {
                let word = element.advanced(b, offset);
                (word.address(b), word.is_in_range(b))
            };
            let words = helper.move_in_steps(extra[0], extra[1..].first_chunk(), false, locate);
            data.is_none().then(|| b.vector(&words))
        };
        match data {
            Some(&[x, y, z, w]) => {
                general.call(accessor, "store_in_steps", 0, &[bytes, x, y, z, w], body);
                no_words(b)
            }
            None => from_vector(b, general.call(accessor, "load_in_steps", 0, &[bytes], body), 4),
        }
    }

    fn load(self, accessor: Accessor, bytes: u32) -> Words {
        let count = word_count(bytes);
        let loaded = self.call(accessor, LOAD, self.first_variant + bytes, &[], |helper, element, _| {
            let words = element.transfer(helper, helper.b.i32(bytes), &[bytes], None);
            Some(to_vector(helper.b, &words, count))
        });
        from_vector(accessor.b, loaded, count)
    }

    fn store(self, accessor: Accessor, bytes: u32, data: &Words) {
        let data = &data[..word_count(bytes)];
        self.call(accessor, STORE, self.first_variant + bytes, data, |helper, element, data| {
            let data = words_from(helper.b, data.len(), |index| data[index]);
            element.transfer(helper, helper.b.i32(bytes), &[bytes], Some(&data));
            None
        });
    }

    /// Returns the same place with the range check turned off. A typed access is checked once, as a whole.
    fn unchecked(self, b: &Builder) -> Self {
        let field = BufferField::RANGE_MODE;
        let mut descriptor = self.descriptor;
        descriptor[2] = b.i32(1);
        let mask = ((1 << field.count) - 1) << field.start;
        let mode = b.i32(RANGE_CHECKS_NOT_EMPTY << field.start);
        descriptor[field.word] = b.blend_bits(mask, mode, descriptor[field.word]);
        Self { descriptor, layout: self.layout.with(field, RANGE_CHECKS_NOT_EMPTY), ..self }
    }

    /// Returns the instruction's own format if it has one, and otherwise the descriptor's.
    fn format(self, b: &Builder, own_format: Option<u32>) -> Format {
        let number = match own_format {
            Some(number) => b.i32(number),
            None => self.field(b, BufferField::FORMAT),
        };
        Format::decode(b, number)
    }

    /// Stores a whole element of a format if there is `data`, and otherwise loads one.
    fn transfer_element(self, accessor: Accessor, format: Format, data: Option<&Words>) -> Words {
        let b = accessor.b;
        let bytes = format.bytes(b);
        match b.known(bytes) {
            Some(0) => zero_words(b),
            Some(size) => self.unchecked(b).transfer(accessor, bytes, &[size as u32], data),
            None => self.unchecked(b).transfer(accessor, bytes, &[16, 4], data),
        }
    }

    fn load_typed(self, accessor: Accessor, own_format: Option<u32>) -> Words {
        let variant = self.first_variant + own_format.unwrap_or(FORMAT_COUNT);
        let loaded = self.call(accessor, TYPED_LOAD, variant, &[], |helper, element, _| {
            let b = helper.b;
            let format = element.format(b, own_format);
            let can_load = b.and(element.is_in_range(b), format.is_valid(b));
            // An instruction that names its own format ignores the descriptor's selects too, and fills up with zeros.
            let absent_w = if own_format.is_some() { b.i32(0) } else { format.one(b) };
            let load = || format.unpack(helper, element.transfer_element(helper, format, None), absent_w);
            let mut components = branch_words(b, can_load, 4, load, || zero_words(b));
            if own_format.is_none() {
                components = selects::apply(b, element.field(b, BufferField::SELECTS), components, format.one(b));
            }
            Some(b.vector(&components))
        });
        from_vector(accessor.b, loaded, 4)
    }

    fn store_typed(self, accessor: Accessor, own_format: Option<u32>, data: &Words) {
        let variant = self.first_variant + own_format.unwrap_or(FORMAT_COUNT);
        self.call(accessor, TYPED_STORE, variant, data, |helper, element, data| {
            let b = helper.b;
            let mut data = words_from(b, 4, |index| data[index]);
            if own_format.is_none() {
                data = selects::undo(b, element.field(b, BufferField::SELECTS), data);
            }
            b.when(element.is_in_range(b), || {
                let format = element.format(b, own_format);
                let words = format.pack(helper, &data);
                b.when(format.is_valid(b), || _ = element.transfer_element(helper, format, Some(&words)));
            });
            None
        });
    }
}

/// Returns the register and the half of it that hold component `index` of a typed access with 16-bit data.
fn half_component(first: Operand, part: RegisterPart, index: usize) -> (Operand, RegisterPart) {
    let is_high = part == RegisterPart::High || index % 2 == 1;
    (first + index as Operand / 2, if is_high { RegisterPart::High } else { RegisterPart::Low })
}

impl Lifter<'_> {
    /// Returns the layout for which an access's helpers are made, and the first of its helper variants.
    fn specialise(&self, wanted: Layout) -> (Layout, u32) {
        let mut layouts = self.layouts.borrow_mut();
        if layouts.len() < MAX_LAYOUTS && !layouts.contains(&wanted) {
            layouts.push(wanted);
        }
        let index = layouts.iter().position(|layout| *layout == wanted).unwrap_or(0);
        (layouts[index], index as u32 * VARIANTS_PER_LAYOUT)
    }

    /// Reads the operands that say where an access goes. Also returns whether the descriptor has [`ADD_TID_ENABLE`].
    fn buffer_element(&self, inst: &Instruction) -> (Element, Value) {
        let b = self.b;
        let mubuf = inst.mubuf();
        let descriptor = self.words(sgpr_quad(mubuf.srsrc()), 4);
        self.report_buffer(sgpr_quad(mubuf.srsrc()), mubuf.idxen());
        let index_register = vgpr(mubuf.vaddr());
        let offset_register = index_register + Operand::from(mubuf.idxen());
        let index = if mubuf.idxen() { self.word(index_register) } else { b.i32(0) };
        let offset = if mubuf.offen() { self.word(offset_register) } else { b.i32(0) };
        if b.is_reachable() {
            self.notes.borrow_mut().buffers.push((inst.offset, descriptor));
        }

        let from_facts = self.choices.buffers.get(&inst.offset).copied().unwrap_or_default();
        let (layout, first_variant) = self.specialise(from_facts.with_constants(descriptor.map(|word| b.known(word))));
        let adds_lane = b.ine(layout.read(b, &descriptor, BufferField::ADDS_LANE), 0);
        // In other stages the lanes have no order that a program could rely on.
        let added_lane = if self.setup.is_compute() { b.select(adds_lane, self.lane(), 0) } else { b.i32(0) };
        let offset = b.iadd(offset, mubuf.offset());
        let scalar_offset = self.integer(inst, mubuf.soffset(), Kind::U32);
        (Element { descriptor, layout, first_variant, index, offset, scalar_offset, added_lane }, adds_lane)
    }

    /// Lifts a MUBUF or MTBUF instruction.
    pub(super) fn buffer(&self, inst: &Instruction, access: Memory) {
        let b = self.b;
        let mubuf = inst.mubuf();
        if mubuf.tfe() {
            self.leave_fault_status();
        }
        let goes_to_shared = inst.encoding == Encoding::Mubuf && mubuf.lds();
        let (element, adds_lane) = self.buffer_element(inst);
        match access {
            Memory::LoadFormat(_) | Memory::StoreFormat(_) if goes_to_shared => {
                let words = self.words_when_active(1, || element.load_typed(self.accessor(mubuf.glc()), None));
                return self.deliver_to_shared(inst, access, mubuf.offset(), words);
            }
            Memory::LoadFormat(part) => return self.typed_load(inst, element, part),
            Memory::StoreFormat(part) => return self.typed_store(inst, element, part),
            _ => {}
        }

        let kind = inst.opcode.result_kind();
        let data = vgpr(mubuf.vdata());
        let transfer = self.read_transfer(access, kind, data);
        let accessor = self.accessor(mubuf.glc() && transfer.is_load());
        let count = transfer.result_words();
        let in_buffer = || match transfer {
            Transfer::Load { bytes } => element.load(accessor, bytes),
            Transfer::Store { bytes, data } => {
                element.store(accessor, bytes, &data);
                no_words(b)
            }
            Transfer::Atomic(atomic) => {
                let alignment = u64::from(kind.bits() / 8);
                let apply = || atomic.apply(b, Space::Global, b.and(element.address(b), b.i64(!(alignment - 1))));
                branch_words(b, element.is_in_range(b), count, apply, || zero_words(b))
            }
        };
        let in_scratch = || {
            // The scalar offset of a scratch access counts the bytes of the whole wave.
            let frame = b.udiv(element.scalar_offset, self.setup.lanes);
            transfer.run(accessor, Space::Local, b.iadd(frame, element.offset))
        };
        let is_scratch = b.and(adds_lane, self.setup.memory.has_scratch && !mubuf.idxen());
        let words = self.words_when_active(count, || branch_words(b, is_scratch, count, in_scratch, in_buffer));
        if goes_to_shared {
            self.deliver_to_shared(inst, access, mubuf.offset(), words);
        } else if transfer.writes_result(mubuf.glc()) {
            self.write_loaded(data, access, kind, words);
        }
    }

    fn typed_load(&self, inst: &Instruction, element: Element, part: RegisterPart) {
        let b = self.b;
        let count = inst.opcode.result_kind().words();
        let data = vgpr(inst.mubuf().vdata());
        let accessor = self.accessor(inst.mubuf().glc());
        let words = self.words_when_active(count, || element.load_typed(accessor, own_format(inst)));
        if part == RegisterPart::Whole {
            return self.set_vectors(data, &words[..count]);
        }
        for (index, &word) in words[..count].iter().enumerate() {
            let format = element.format(b, own_format(inst));
            let as_integer =
                b.select(format.is_signed(b), narrow(b, word, Class::Signed), narrow(b, word, Class::Unsigned));
            let bits = b.select(format.is_integer(b), as_integer, narrow(b, word, Class::Float));
            let (register, half) = half_component(data, part, index);
            self.set_vector(register, self.with_half(register, bits, half));
        }
    }

    fn typed_store(&self, inst: &Instruction, element: Element, part: RegisterPart) {
        let b = self.b;
        let count = inst.opcode.result_kind().words();
        let data = vgpr(inst.mubuf().vdata());
        let components = words_from(b, 4, |index| {
            if index >= count {
                return b.i32(0);
            }
            if part == RegisterPart::Whole {
                return self.word(data + index as Operand);
            }
            let (register, half) = half_component(data, part, index);
            let bits = b.extract_u(self.word(register), half.start(), 16);
            let format = element.format(b, own_format(inst));
            let as_integer = b.select(format.is_signed(b), b.extract_s(bits, 0, 16), bits);
            b.select(format.is_integer(b), as_integer, b.float_bits(half_bits_to_single(b, bits)))
        });
        self.when_active(|| element.store_typed(self.accessor(false), own_format(inst), &components));
    }
}

/// Returns the format that an MTBUF instruction names.
fn own_format(inst: &Instruction) -> Option<u32> {
    (inst.encoding == Encoding::Mtbuf).then(|| inst.mubuf().format())
}
