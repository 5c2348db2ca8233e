//! Builds loads and stores at a computed address, for the program and for its helpers alike.
//!
//! The guest can access any number of bytes at any address, but the IR's global accesses must be *naturally aligned*,
//! which means aligned to their own size. So an access tests its address. The usual case is one wide access, and any
//! other goes to a loop that moves a word or a byte at a time.
//!
//! A load may also lead into the program's own image, where compilers keep tables. That becomes a read of the
//! module's data.

use shaderlift_ir::{Access, Builder, Extent, Op, Space, Type, Value};
use shaderlift_passes::support::helpers::{Helpers, Variant};

use super::words::{Words, branch_words, from_vector, no_words, to_vector, word_count, words_from, zero_words};
use super::{CODE_SEGMENT, Lifter};

/// How many terms of an address are searched for one that lies in the program's image.
const MAX_ADDRESS_TERMS: usize = 8;

/// A builder, with what it takes to build memory accesses in it. A helper's body gets one for its own builder.
#[derive(Clone, Copy)]
pub(super) struct Accessor<'a> {
    pub b: &'a Builder,
    pub helpers: &'a Helpers,
    /// Whether an address may lead into the program's own image.
    reads_itself: bool,
    /// Whether global accesses must see the writes of other groups.
    coherent: bool,
    /// Where they go: to guest addresses, or to offsets in a storage slot.
    space: Space,
    /// Whether the helpers that it calls would be the same in any shader, so that they need be built only once.
    pub calls_routines: bool,
}

pub fn extent_of(bytes: u32) -> Extent {
    match bytes {
        1 => Extent::Byte,
        2 => Extent::Short,
        _ => Extent::Whole,
    }
}

/// Returns the type of one, two or four words.
pub(super) fn type_of(words: usize) -> Type {
    match words {
        1 => Type::I32,
        2 => Type::I32x2,
        _ => Type::I32x4,
    }
}

impl Lifter<'_> {
    pub(super) fn accessor(&self, coherent: bool) -> Accessor<'_> {
        Accessor {
            b: self.b,
            helpers: &self.helpers,
            reads_itself: self.survey.reads_itself,
            coherent,
            space: Space::Global,
            calls_routines: !self.survey.reads_itself,
        }
    }
}

/// Returns the name, the variant and the coherence with which [`Accessor::call`] made a helper.
pub(super) fn parse_helper_name(name: &str) -> Option<(&str, u32, bool)> {
    let (stem, number) = name.rsplit_once('_')?;
    let number: u32 = number.parse().ok()?;
    Some((stem, number / 2, number % 2 == 1))
}

/// Returns an address of either width, moved on by an `i32`.
fn advance(b: &Builder, address: Value, bytes: Value) -> Value {
    b.iadd(address, if b.ty(address) == Type::I64 { b.zext(bytes) } else { bytes })
}

impl<'a> Accessor<'a> {
    /// Returns an accessor of guest memory, for a program that does not read its own image.
    pub fn of_memory(b: &'a Builder, helpers: &'a Helpers, coherent: bool) -> Self {
        Self { b, helpers, reads_itself: false, coherent, space: Space::Global, calls_routines: true }
    }

    /// Returns an accessor whose addresses are offsets in a storage slot.
    pub fn of_slot(b: &'a Builder, helpers: &'a Helpers, slot: u8, coherent: bool) -> Self {
        Self { b, helpers, reads_itself: false, coherent, space: Space::Buffer(slot), calls_routines: false }
    }

    /// Calls a helper whose body accesses memory as the caller would. There is one for each name and variant.
    pub fn call(
        self,
        name: &'static str,
        variant: u32,
        arguments: &[Value],
        body: impl FnOnce(Accessor, &[Value]) -> Option<Value>,
    ) -> Value {
        let variant = Variant { stem: name, number: 2 * variant + u32::from(self.coherent) };
        self.helpers.call_variant(self.b, variant, self.calls_routines, arguments, |b, helpers, parameters| {
            body(Accessor { b, helpers, ..self }, parameters)
        })
    }

    pub fn global(self, extent: Extent) -> Access {
        Access { extent, coherent: self.coherent, ..self.space.into() }
    }

    /// Builds a global load. Memory that `is_constant` cannot change, so such a load may be moved or merged.
    fn load_global(self, extent: Extent, ty: Type, address: Value, is_constant: bool) -> Value {
        let access = self.global(extent);
        if is_constant { self.b.read(access, ty, address) } else { self.b.load(access, ty, address) }
    }

    fn word_address(self, address: Value, index: usize) -> Value {
        self.b.iadd(address, 4 * index as u32)
    }

    fn near(self, space: Space, bytes: u32) -> Access {
        Access { extent: extent_of(bytes), coherent: self.coherent && space == Space::Host, ..space.into() }
    }

    /// Loads from a memory that needs no page table. In shared or private memory the address may be any byte, because a
    /// later pass aligns such accesses.
    pub fn load_near(self, space: Space, address: Value, bytes: u32) -> Words {
        let access = self.near(space, bytes);
        words_from(self.b, word_count(bytes), |index| self.b.load(access, Type::I32, self.word_address(address, index)))
    }

    /// Stores to such a memory.
    pub fn store_near(self, space: Space, address: Value, bytes: u32, data: &Words) {
        self.store_each_word(self.near(space, bytes), address, &data[..word_count(bytes)]);
    }

    fn store_each_word(self, access: Access, address: Value, words: &[Value]) {
        for (index, &word) in words.iter().enumerate() {
            self.b.store(access, self.word_address(address, index), word);
        }
    }

    /// Returns whether an address lies in the program's own image.
    fn is_in_image(self, address: Value) -> Value {
        let b = self.b;
        if !self.reads_itself {
            return b.bool(false);
        }
        // A sum stays in the image if one of its terms is known to lie there.
        let mut terms = vec![address];
        for _ in 0..MAX_ADDRESS_TERMS {
            let Some(term) = terms.pop() else { break };
            if b.known(b.high(term)) == Some(CODE_SEGMENT.into()) {
                return b.bool(true);
            }
            let def = b.def(term);
            // A scalar load's base has its unused bits masked off.
            let pointer = if def.op == Op::And { b.def(def.arg(0)) } else { def };
            if let (Op::Pack, [_, high]) = (pointer.op, pointer.args())
                && let Some(high) = b.known(*high)
            {
                return b.bool(high & 0xffff == CODE_SEGMENT.into());
            }
            if def.op == Op::IAdd {
                terms.extend(def.args());
            }
        }
        b.ieq(b.high(address), CODE_SEGMENT)
    }

    /// Loads from the program's own image, which the module holds as words.
    fn load_from_image(self, address: Value, bytes: u32, is_word_aligned: bool) -> Words {
        let b = self.b;
        let offset = b.low(address);
        let word = |index: usize| b.read(Space::Data, Type::I32, self.word_address(b.and(offset, !3), index));
        let shift = if is_word_aligned { b.i32(0) } else { b.shl(b.and(offset, 3), 3) };
        words_from(b, word_count(bytes), |index| {
            let low_part = b.shr_u(word(index), shift);
            // This shifts left by `32 - shift` in two steps, because a shift by 32 would be a shift by 0.
            let high_part = b.shl(b.shl(word(index + 1), 1), b.not(shift));
            b.extract_u(b.or(low_part, high_part), 0, 8 * bytes.min(4))
        })
    }

    /// Loads one, two or four words from a global address that is a multiple of 4.
    pub fn load_word_aligned(self, address: Value, count: usize, is_constant: bool) -> Words {
        let b = self.b;
        let extent = if count == 1 { Extent::Whole } else { Extent::Words };
        let from_image = || self.load_from_image(address, 4 * count as u32, true);
        let from_memory = || from_vector(b, self.load_global(extent, type_of(count), address, is_constant), count);
        branch_words(b, self.is_in_image(address), count, from_image, from_memory)
    }

    /// Returns whether an address is naturally aligned for this many bytes. Three words are accessed one by one.
    pub fn is_natural(self, address: Value, bytes: u32) -> Value {
        let alignment = if bytes == 12 { 4 } else { bytes };
        let low_word = if self.b.ty(address) == Type::I64 { self.b.low(address) } else { address };
        self.b.ieq(self.b.and(low_word, alignment - 1), 0)
    }

    /// Loads from a naturally aligned global address. Such an access never leaves its page, so it is the cheapest.
    pub fn load_natural(self, address: Value, bytes: u32, is_constant: bool) -> Words {
        let b = self.b;
        let count = word_count(bytes);
        let load = |ty: Type, address: Value| self.load_global(extent_of(bytes), ty, address, is_constant);
        let from_image = || self.load_from_image(address, bytes, bytes >= 4);
        let from_memory = || match count {
            2 | 4 => from_vector(b, load(type_of(count), address), count),
            _ => words_from(b, count, |index| load(Type::I32, self.word_address(address, index))),
        };
        branch_words(b, self.is_in_image(address), count, from_image, from_memory)
    }

    /// Stores to a naturally aligned global address.
    pub fn store_natural(self, address: Value, bytes: u32, data: &Words) {
        let access = self.global(extent_of(bytes));
        match word_count(bytes) {
            count @ (2 | 4) => self.b.store(access, address, to_vector(self.b, data, count)),
            count => self.store_each_word(access, address, &data[..count]),
        }
    }

    /// Stores `data` if there is any, and otherwise loads. Moves up to 16 bytes: a word at a time where the address
    /// allows that, and otherwise a byte at a time.
    ///
    /// `locate` takes the byte offset of a word within the access, and returns that word's address and whether it is in
    /// range. A word that is out of range loads as zero and is not stored.
    ///
    /// This builds a loop, and no straight-line code, because hosts inline every call and each access brings a
    /// page-table look-up with it.
    pub fn move_in_steps(
        self,
        bytes: Value,
        data: Option<&Words>,
        is_constant: bool,
        locate: impl FnOnce(Value) -> (Value, Value),
    ) -> Words {
        let b = self.b;
        // Four variables collect the loaded words, and a fifth counts the bytes that have been moved.
        let variables = b.variables(5);
        let moved_variable = variables.nth(4);
        for index in 0..5 {
            b.set(variables.nth(index), b.i32(0));
        }

        b.begin_loop();
        let moved = b.get(moved_variable, Type::I32);
        let (word_address, is_in_range) = locate(b.and(moved, !3));
        let shift = b.shl(b.and(moved, 3), 3);
        let moves_word =
            if is_constant { b.bool(true) } else { b.and(self.is_natural(word_address, 4), b.ule(4, bytes)) };
        let address = advance(b, word_address, b.and(moved, 3));
        let is_current_word = |index: usize| b.ieq(b.shr_u(moved, 2), index as u32);
        let access = |size: u32| {
            let Some(data) = data else { return self.load_natural(address, size, is_constant) };
            let mut word = data[0];
            for (index, &candidate) in data.iter().enumerate().skip(1) {
                word = b.select(is_current_word(index), candidate, word);
            }
            self.store_natural(address, size, &[b.shr_u(word, shift); 4]);
            no_words(b)
        };
        let results = usize::from(data.is_none());
        let word_or_byte = || branch_words(b, moves_word, results, || access(4), || access(1));
        let [piece, ..] = branch_words(b, is_in_range, results, word_or_byte, || zero_words(b));

        let words = words_from(b, 4 * results, |index| {
            let so_far = b.get(variables.nth(index), Type::I32);
            b.select(is_current_word(index), b.or(so_far, b.shl(piece, shift)), so_far)
        });
        let moved = b.iadd(moved, b.select(moves_word, 4, 1));
        for (index, word) in words.into_iter().enumerate() {
            b.set(variables.nth(index), word);
        }
        b.set(moved_variable, moved);
        b.break_when(b.ule(bytes, moved));
        b.end_loop();
        b.release(variables);
        words
    }

    /// Like [`Self::move_in_steps`], for bytes that lie side by side and have no range check.
    fn move_unaligned(self, address: Value, bytes: Value, data: Option<&Words>) -> Words {
        let b = self.b;
        self.move_in_steps(bytes, data, false, |offset| (b.iadd(address, b.zext(offset)), b.bool(true)))
    }

    /// Loads from any global address.
    pub fn load(self, address: Value, bytes: u32) -> Words {
        let b = self.b;
        let count = word_count(bytes);
        let unaligned = || {
            let loaded = self.call("load_unaligned", 0, &[address, b.i32(bytes)], |helper, parameters| {
                let words = helper.move_unaligned(parameters[0], parameters[1], None);
                Some(helper.b.vector(&words))
            });
            from_vector(b, loaded, count)
        };
        branch_words(b, self.is_natural(address, bytes), count, || self.load_natural(address, bytes, false), unaligned)
    }

    /// Stores to any global address.
    pub fn store(self, address: Value, bytes: u32, data: &Words) {
        let b = self.b;
        b.begin_if(self.is_natural(address, bytes));
        self.store_natural(address, bytes, data);
        b.begin_else();
        let [x, y, z, w] = *data;
        self.call("store_unaligned", 0, &[address, b.i32(bytes), x, y, z, w], |helper, parameters| {
            helper.move_unaligned(parameters[0], parameters[1], parameters.last_chunk());
            None
        });
        b.end_if();
    }
}
