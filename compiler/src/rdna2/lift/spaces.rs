//! Loads and stores in each space of memory, as both the program and its helpers make them.

use shaderlift_ir::{Access, Builder, Extent, Op, Space, Type, Value};

use super::{CODE_SEGMENT, Helpers, Lifter, Words, choose, gather, scatter, words_from};

#[derive(Clone, Copy)]
pub(super) struct Spaces<'a> {
    pub b: &'a Builder,
    pub helpers: &'a Helpers,
    /// Whether an address may lead into the program itself.
    reads_itself: bool,
    coherent: bool,
}

fn narrow_extent(bytes: u32) -> Extent {
    match bytes {
        1 => Extent::Byte,
        2 => Extent::Short,
        _ => Extent::Whole,
    }
}

pub(super) fn word_count(bytes: u32) -> usize {
    bytes.div_ceil(4) as usize
}

impl Lifter<'_> {
    pub(super) fn spaces(&self, coherent: bool) -> Spaces<'_> {
        Spaces { b: self.b, helpers: &self.helpers, reads_itself: self.survey.reads_itself, coherent }
    }
}

impl Spaces<'_> {
    /// Calls a helper whose body accesses memory as the caller would.
    pub fn call(
        self,
        name: &'static str,
        variant: u32,
        arguments: &[Value],
        body: impl FnOnce(Spaces, &[Value]) -> Option<Value>,
    ) -> Value {
        let name = format!("{name}_{}", 2 * variant + u32::from(self.coherent));
        self.helpers.call(self.b, &name, arguments, |b, parameters| body(Spaces { b, ..self }, parameters))
    }

    pub fn nothing(self) -> Words {
        [self.b.undef(Type::I32); 4]
    }

    fn global(self, extent: Extent) -> Access {
        Access { space: Space::Global, extent, coherent: self.coherent }
    }

    /// From shared or private memory, at any byte: `align_near_accesses` sees to that.
    pub fn load_near(self, space: Space, address: Value, bytes: u32) -> Words {
        let b = self.b;
        let access = Access { extent: narrow_extent(bytes), ..space.into() };
        words_from(b, word_count(bytes), |index| b.load(access, Type::I32, b.iadd(address, 4 * index as u32)))
    }

    pub fn store_near(self, space: Space, address: Value, bytes: u32, data: &Words) {
        let b = self.b;
        let access = Access { extent: narrow_extent(bytes), ..space.into() };
        for index in 0..word_count(bytes) {
            b.store(access, b.iadd(address, 4 * index as u32), data[index]);
        }
    }

    fn is_in_code(self, address: Value) -> Value {
        let b = self.b;
        if !self.reads_itself {
            return b.bool(false);
        }
        // An address that is made from a constant stays in that constant's segment.
        let mut terms = vec![address];
        for _ in 0..8 {
            let Some(term) = terms.pop() else { break };
            if b.known(b.high(term)) == Some(CODE_SEGMENT.into()) {
                return b.bool(true);
            }
            terms.extend(b.def(term).args().iter().filter(|_| b.def(term).op == Op::IAdd));
        }
        b.ieq(b.high(address), CODE_SEGMENT)
    }

    fn load_code(self, address: Value, bytes: u32, is_aligned: bool) -> Words {
        let b = self.b;
        let start = self.b.low(address);
        let word = |index: usize| b.read(Space::Data, Type::I32, b.iadd(b.and(start, !3), 4 * index as u32));
        let shift = if is_aligned { b.i32(0) } else { b.shl(b.and(start, 3), 3) };
        words_from(b, word_count(bytes), |index| {
            let joined = b.or(b.shr_u(word(index), shift), b.shl(b.shl(word(index + 1), 1), b.not(shift)));
            b.extract_u(joined, 0, 8 * bytes.min(4))
        })
    }

    /// One, two or four words at an address that is a multiple of 4. Memory that `is_constant` is read as such.
    pub fn load_aligned(self, address: Value, count: usize, is_constant: bool) -> Words {
        let b = self.b;
        let ty = [Type::I32, Type::I32x2, Type::I32x4][count / 2];
        let access = self.global(if count == 1 { Extent::Whole } else { Extent::Words });
        let global =
            || scatter(b, if is_constant { b.read(access, ty, address) } else { b.load(access, ty, address) }, count);
        choose(b, self.is_in_code(address), count, || self.load_code(address, 4 * count as u32, true), global)
    }

    /// Whether the address suits an access of so many bytes in one piece, or of three words in three.
    pub fn is_natural(self, address: Value, bytes: u32) -> Value {
        self.b.ieq(self.b.and(self.b.low(address), if bytes == 12 { 3 } else { bytes - 1 }), 0)
    }

    /// From an address that [`Self::is_natural`]. Such an access never leaves its page, so it is the cheapest.
    pub fn load_natural(self, address: Value, bytes: u32, is_constant: bool) -> Words {
        let b = self.b;
        let count = word_count(bytes);
        let access = self.global(narrow_extent(bytes));
        let load = |ty: Type, at: Value| if is_constant { b.read(access, ty, at) } else { b.load(access, ty, at) };
        let global = || match count {
            2 | 4 => scatter(b, load(if count == 2 { Type::I32x2 } else { Type::I32x4 }, address), count),
            _ => words_from(b, count, |index| load(Type::I32, b.iadd(address, 4 * index as u32))),
        };
        choose(b, self.is_in_code(address), count, || self.load_code(address, bytes, bytes >= 4), global)
    }

    pub fn store_natural(self, address: Value, bytes: u32, data: &Words) {
        let b = self.b;
        let count = word_count(bytes);
        let access = self.global(narrow_extent(bytes));
        match count {
            2 | 4 => b.store(access, address, gather(b, data, count)),
            _ => {
                for index in 0..count {
                    b.store(access, b.iadd(address, 4 * index as u32), data[index]);
                }
            }
        }
    }

    /// Moves up to 16 bytes, a word at a time where it can and else a byte at a time. `locate` gives the address of
    /// the word at a byte offset, and whether that word exists. Stores `data` if there is any, and else loads.
    ///
    /// This is a loop because hosts inline every call, and each access brings a look-up with it.
    pub fn move_in_steps(
        self,
        bytes: Value,
        data: Option<&Words>,
        is_constant: bool,
        locate: impl FnOnce(Value) -> (Value, Value),
    ) -> Words {
        let b = self.b;
        let state = self.b.variables(5);
        for index in 0..5 {
            b.set(state.nth(index), b.i32(0));
        }
        b.begin_loop();
        let done = b.get(state.nth(4), Type::I32);
        let (start, exists) = locate(b.and(done, !3));
        let shift = b.shl(b.and(done, 3), 3);
        let is_word = if is_constant { b.bool(true) } else { b.and(self.is_natural(start, 4), b.ule(4, bytes)) };
        let address = b.iadd(start, b.zext(b.and(done, 3)));
        let is_at = |index: usize| b.ieq(b.shr_u(done, 2), index as u32);
        let step = |size: u32| match data {
            Some(data) => {
                let word = (1..4).fold(data[0], |rest, index| b.select(is_at(index), data[index], rest));
                self.store_natural(address, size, &[b.shr_u(word, shift); 4]);
                self.nothing()
            }
            None => self.load_natural(address, size, is_constant),
        };
        let count = usize::from(data.is_none());
        let [part, ..] =
            choose(b, exists, count, || choose(b, is_word, count, || step(4), || step(1)), || [b.i32(0); 4]);
        let words = words_from(b, 4 * count, |index| {
            let so_far = b.get(state.nth(index), Type::I32);
            b.select(is_at(index), b.or(so_far, b.shl(part, shift)), so_far)
        });
        let done = b.iadd(done, b.select(is_word, 4, 1));
        for (index, value) in (0..).zip(words.into_iter().chain([done])) {
            b.set(state.nth(index), value);
        }
        b.break_when(b.ule(bytes, done));
        b.end_loop();
        b.release(state);
        words
    }

    /// From any byte address.
    pub fn load(self, address: Value, bytes: u32) -> Words {
        let b = self.b;
        let count = word_count(bytes);
        let in_steps = || {
            let loaded = self.call("load_unaligned", 0, &[address, b.i32(bytes)], |spaces, given| {
                let locate = |offset: Value| (spaces.b.iadd(given[0], spaces.b.zext(offset)), spaces.b.bool(true));
                Some(spaces.b.vector(&spaces.move_in_steps(given[1], None, false, locate)))
            });
            scatter(b, loaded, count)
        };
        choose(b, self.is_natural(address, bytes), count, || self.load_natural(address, bytes, false), in_steps)
    }

    /// To any byte address.
    pub fn store(self, address: Value, bytes: u32, data: &Words) {
        let b = self.b;
        let [x, y, z, w] = *data;
        b.begin_if(self.is_natural(address, bytes));
        self.store_natural(address, bytes, data);
        b.begin_else();
        self.call("store_unaligned", 0, &[x, y, z, w, address, b.i32(bytes)], |spaces, given| {
            let locate = |offset: Value| (spaces.b.iadd(given[4], spaces.b.zext(offset)), spaces.b.bool(true));
            spaces.move_in_steps(given[5], given.first_chunk(), false, locate);
            None
        });
        b.end_if();
    }
}
