//! Accesses through a buffer descriptor (V#), which is decoded in the shader.

use shaderlift_host::descriptors::BufferField;
use shaderlift_ir::{Builder, Rounding, Space, Type, Value};

use super::formats::Format;
use super::memory::Transfer;
use super::spaces::{Spaces, word_count};
use super::{Layout, Lifter, Words, choose, gather, scatter, words_from};
use crate::rdna2::decode::{Instruction, Operand};
use crate::rdna2::table::{Encoding, Kind, Memory, Place};

/// In the descriptor's last word: the lane's number is added to the index. Scratch descriptors have it.
pub const ADD_LANE: u32 = 1 << 23;
const FORMATS: u32 = 128;
/// Each has helpers of its own. Further descriptors are decoded as the shader runs.
const MAX_LAYOUTS: usize = 24;

/// A place in a buffer.
#[derive(Clone, Copy)]
pub(super) struct Element {
    descriptor: Words,
    layout: Layout,
    /// Tells the helpers for this layout from the others.
    variant: u32,
    index: Value,
    offset: Value,
    /// Moves the address, and takes no part in the range check.
    scalar_offset: Value,
}

impl Element {
    /// The arguments of a helper: the element, then any data.
    fn with(self, data: &[Value]) -> impl AsRef<[Value]> {
        struct Arguments([Value; 12], usize);
        impl AsRef<[Value]> for Arguments {
            fn as_ref(&self) -> &[Value] {
                &self.0[..self.1]
            }
        }
        let mut all = [self.index; 12];
        all[..4].copy_from_slice(&self.descriptor);
        all[5..7].copy_from_slice(&[self.offset, self.scalar_offset]);
        all[7..][..data.len()].copy_from_slice(data);
        Arguments(all, 7 + data.len())
    }

    /// The same element as a helper sees it, and its data.
    fn received(self, b: &Builder, given: &[Value]) -> (Self, Words) {
        let element = Self {
            descriptor: words_from(b, 4, |n| given[n]),
            index: given[4],
            offset: given[5],
            scalar_offset: given[6],
            ..self
        };
        (element, words_from(b, given.len() - 7, |n| given[7 + n]))
    }

    fn advanced(self, b: &Builder, bytes: impl shaderlift_ir::Operand) -> Self {
        Self { offset: b.iadd(self.offset, bytes), ..self }
    }

    fn field(&self, b: &Builder, field: BufferField) -> Value {
        self.layout.read(b, &self.descriptor, field)
    }

    fn stride(self, b: &Builder) -> Value {
        self.field(b, BufferField::STRIDE)
    }

    fn is_linear(self, b: &Builder) -> Value {
        b.ieq(self.field(b, BufferField::SWIZZLED), 0)
    }

    fn swizzled_position(self, b: &Builder) -> Value {
        let shift = b.iadd(self.field(b, BufferField::INDEX_STRIDE), 3);
        let row = b.iadd(b.imul(b.shr_u(self.index, shift), self.stride(b)), b.and(self.offset, !3));
        b.iadd(b.iadd(b.shl(row, shift), b.shl(b.extract_u(self.index, 0, shift), 2)), b.and(self.offset, 3))
    }

    pub fn address(self, b: &Builder) -> Value {
        let linear = b.iadd(b.imul(self.index, self.stride(b)), self.offset);
        let position = b.branch(self.is_linear(b), || linear, || self.swizzled_position(b));
        let base = b.pack(self.descriptor[0], b.and(self.descriptor[1], 0xffff));
        b.iadd(b.iadd(base, b.zext(self.scalar_offset)), b.zext(position))
    }

    pub fn is_in_range(self, b: &Builder) -> Value {
        let records = self.descriptor[2];
        let mode = self.field(b, BufferField::RANGE_MODE);
        let indexed = || b.and(b.ult(self.index, records), b.or(b.ieq(mode, 1), b.ult(self.offset, self.stride(b))));
        let raw = || b.ult(b.select(b.ieq(mode, 2), 0, self.offset), records);
        b.branch(b.ult(mode, 2), indexed, raw)
    }

    /// Whether so many bytes from here are all in range, side by side and aligned.
    fn is_plain(self, spaces: Spaces, bytes: u32) -> Value {
        let b = spaces.b;
        let last = self.advanced(spaces.b, (bytes - 1) & !3);
        let is_whole = if bytes > 4 { b.and(self.is_linear(b), last.is_in_range(b)) } else { b.bool(true) };
        b.and(b.and(is_whole, self.is_in_range(b)), spaces.is_natural(self.address(b), bytes))
    }

    /// Stores `data` if there is any, and else loads. Each word is checked by itself, and gives 0 if it is out of
    /// range. `bytes` may be any size, and those in `usual` get a path of their own.
    pub fn transfer(self, spaces: Spaces, bytes: Value, usual: &[u32], data: Option<&Words>) -> Words {
        let b = spaces.b;
        let Some((&size, others)) = usual.split_first() else { return self.transfer_in_steps(spaces, bytes, data) };
        let at_once = || match data {
            Some(data) => {
                spaces.store_natural(self.address(b), size, data);
                spaces.nothing()
            }
            None => spaces.load_natural(self.address(b), size, false),
        };
        let is_plain = b.branch(b.ieq(bytes, size), || self.is_plain(spaces, size), || b.bool(false));
        choose(b, is_plain, if data.is_some() { 0 } else { 4 }, at_once, || self.transfer(spaces, bytes, others, data))
    }

    fn transfer_in_steps(self, spaces: Spaces, bytes: Value, data: Option<&Words>) -> Words {
        let [x, y, z, w] = data.copied().unwrap_or(spaces.nothing());
        let (name, extra) = if data.is_some() { ("store_in_steps", 5) } else { ("load_in_steps", 1) };
        let loaded = spaces.call(name, 0, self.with(&[bytes, x, y, z, w][..extra]).as_ref(), |spaces, given| {
            // This way is cold, so one helper serves every layout.
            let b = spaces.b;
            let element = Self { layout: Layout::default(), ..self }.received(spaces.b, &given[..7]).0;
            let locate = |at: Value| {
                let word = element.advanced(b, at);
                (word.address(b), word.is_in_range(b))
            };
            let words = spaces.move_in_steps(given[7], given[8..].first_chunk(), false, locate);
            data.is_none().then(|| b.vector(&words))
        });
        if data.is_some() { spaces.nothing() } else { scatter(spaces.b, loaded, 4) }
    }

    fn load(self, spaces: Spaces, bytes: u32) -> Words {
        let loaded = spaces.call("buffer_load", self.variant + bytes, self.with(&[]).as_ref(), |spaces, given| {
            let b = spaces.b;
            let (element, _) = self.received(spaces.b, given);
            Some(gather(b, &element.transfer(spaces, b.i32(bytes), &[bytes], None), word_count(bytes)))
        });
        scatter(spaces.b, loaded, word_count(bytes))
    }

    fn store(self, spaces: Spaces, bytes: u32, data: &Words) {
        spaces.call(
            "buffer_store",
            self.variant + bytes,
            self.with(&data[..word_count(bytes)]).as_ref(),
            |spaces, given| {
                let (element, data) = self.received(spaces.b, given);
                element.transfer(spaces, spaces.b.i32(bytes), &[bytes], Some(&data));
                None
            },
        );
    }

    /// The same place with the range check off, for a typed access, which is checked as a whole.
    pub fn unchecked(self, b: &Builder) -> Self {
        let [low, high, _, last] = self.descriptor;
        let descriptor = [low, high, b.i32(1), b.blend_bits(3 << 28, b.i32(2 << 28), last)];
        Self { descriptor, layout: self.layout.with(BufferField::RANGE_MODE, 2), ..self }
    }

    /// The instruction's format, or else the descriptor's.
    fn format(self, b: &Builder, fixed: Option<u32>) -> Format {
        Format::decode(b, fixed.map_or_else(|| self.field(b, BufferField::FORMAT), |number| b.i32(number)))
    }

    fn load_typed(self, spaces: Spaces, fixed: Option<u32>) -> Words {
        let loaded = spaces.call(
            "typed_load",
            self.variant + fixed.unwrap_or(FORMATS),
            self.with(&[]).as_ref(),
            |spaces, given| {
                let b = spaces.b;
                let (element, _) = self.received(spaces.b, given);
                let format = element.format(b, fixed);
                let load = || format.load(spaces, element.unchecked(b));
                let components =
                    choose(b, b.and(element.is_in_range(b), format.is_valid(b)), 4, load, || [b.i32(0); 4]);
                let selected = |n: usize| {
                    let select = b.extract_u(element.field(b, BufferField::SELECTS), 3 * n as u32, 3);
                    let constant = b.select(b.ieq(select, 1), format.one(b), 0);
                    (4..)
                        .zip(components)
                        .fold(constant, |rest, (number, component)| b.select(b.ieq(select, number), component, rest))
                };
                Some(b.vector(&if fixed.is_some() { components } else { words_from(b, 4, selected) }))
            },
        );
        scatter(spaces.b, loaded, 4)
    }

    fn store_typed(self, spaces: Spaces, fixed: Option<u32>, data: &Words) {
        spaces.call(
            "typed_store",
            self.variant + fixed.unwrap_or(FORMATS),
            self.with(data).as_ref(),
            |spaces, given| {
                let b = spaces.b;
                let (element, data) = self.received(spaces.b, given);
                b.when(element.is_in_range(b), || element.format(b, fixed).store(spaces, element.unchecked(b), &data));
                None
            },
        );
    }
}

impl Lifter<'_> {
    /// A layout to make helpers for, and its variant.
    fn specialised(&self, layout: Layout) -> (Layout, u32) {
        let layouts = &mut *self.layouts.borrow_mut();
        if layouts.len() < MAX_LAYOUTS && !layouts.contains(&layout) {
            layouts.push(layout);
        }
        let index = layouts.iter().position(|known| *known == layout).unwrap_or(0);
        (layouts[index], index as u32 * 2 * FORMATS)
    }

    pub(super) fn buffer(&self, i: &Instruction, access: Memory) {
        let b = self.b;
        let kind = i.opcode.kinds[0];
        let data = i.vgpr(40);
        if i.flag(55) || (i.encoding == Encoding::Mubuf && i.flag(16)) {
            return self.fail("a load into shared memory or with a fault status is not supported");
        }
        let descriptor = self.words(4 * i.field(48, 52) as Operand, 4);
        let has_index = i.flag(13);
        let index = if has_index { self.word(i.vgpr(32)) } else { b.i32(0) };
        let offset = if i.flag(12) { self.word(i.vgpr(32) + Operand::from(has_index)) } else { b.i32(0) };
        self.notes.borrow_mut().buffers.extend(b.is_reachable().then_some((i.offset, descriptor)));
        let given = self.choices.buffers.get(&i.offset).copied().unwrap_or_default();
        let (layout, variant) = self.specialised(given.with_constants(b, &descriptor));
        let adds_lane = b.ine(layout.read(b, &descriptor, BufferField::ADDS_LANE), 0);
        let element = Element {
            descriptor,
            layout,
            variant,
            // The lanes of other stages have no order that a program could rely on.
            index: if self.launch.is_compute() { b.iadd(index, b.select(adds_lane, self.lane(), 0)) } else { index },
            offset: b.iadd(offset, i.field(0, 11)),
            scalar_offset: self.integer(i, i.field(56, 63) as Operand, Kind::U32),
        };
        if let Memory::LoadFormat(place) | Memory::StoreFormat(place) = access {
            return self.typed_buffer(i, element, access == Memory::LoadFormat(place), place);
        }
        let transfer = self.transfer(access, kind, data);
        let spaces = self.spaces(i.flag(14) && matches!(transfer, Transfer::Load(_)));
        let count = transfer.result_words();
        let in_buffer = || match transfer {
            Transfer::Load(bytes) => element.load(spaces, bytes),
            Transfer::Store(bytes, data) => {
                element.store(spaces, bytes, &data);
                spaces.nothing()
            }
            Transfer::Update(atomic) => {
                let apply = || {
                    atomic.apply(b, Space::Global, b.and(element.address(b), b.i64(!u64::from(kind.bits() / 8 - 1))))
                };
                choose(b, element.is_in_range(b), count, apply, || [b.i32(0); 4])
            }
        };
        // The scalar offset of a scratch access counts the bytes of the whole wave.
        let in_scratch = || {
            transfer.run(spaces, Space::Local, b.iadd(b.udiv(element.scalar_offset, self.launch.lanes), element.offset))
        };
        let is_scratch = b.and(adds_lane, self.launch.has_scratch() && !has_index);
        let words = self.guarded(count, || choose(b, is_scratch, count, in_scratch, in_buffer));
        if matches!(transfer, Transfer::Load(_)) || (count > 0 && i.flag(14)) {
            self.write_loaded(data, access, kind, words);
        }
    }

    fn typed_buffer(&self, i: &Instruction, element: Element, is_load: bool, place: Place) {
        let b = self.b;
        let count = i.opcode.kinds[0].words();
        let data = i.vgpr(40);
        let fixed = (i.encoding == Encoding::Mtbuf).then(|| i.field(19, 25));
        let spaces = self.spaces(is_load && i.flag(14));
        let is_integer = || element.format(b, fixed).is_integer(b);
        let half_at = |n: usize| {
            (data + n as Operand / 2, if place == Place::High || n % 2 == 1 { Place::High } else { Place::Low })
        };
        if is_load {
            let words = self.guarded(count, || element.load_typed(spaces, fixed));
            if place == Place::Whole {
                return self.set_vectors(data, &words[..count]);
            }
            for (n, &word) in words[..count].iter().enumerate() {
                let half = b.half_bits(b.fconvert(Type::F16, b.cast(word, Type::F32), Rounding::Nearest));
                let (register, place) = half_at(n);
                self.set_vector(register, self.placed(register, b.select(is_integer(), word, half), place));
            }
            return;
        }
        let component = |n: usize| match place {
            _ if n >= count => b.i32(0),
            Place::Whole => self.word(data + n as Operand),
            _ => {
                let (register, place) = half_at(n);
                let bits = b.extract_u(self.word(register), if place == Place::High { 16 } else { 0 }, 16);
                let integer = b.select(element.format(b, fixed).is_signed(b), b.extract_s(bits, 0, 16), bits);
                b.select(
                    is_integer(),
                    integer,
                    b.float_bits(b.fconvert(Type::F32, b.half_from_bits(bits), Rounding::Nearest)),
                )
            }
        };
        let components = words_from(b, 4, component);
        self.when_active(|| element.store_typed(spaces, fixed, &components));
    }
}
