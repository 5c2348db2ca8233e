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

/// The first word and the length of each access by which `count` words are moved.
fn pieces(count: usize) -> impl Iterator<Item = (usize, usize)> {
    [(0, if count == 3 { 2 } else { count }), (2, 1)].into_iter().take(if count == 3 { 2 } else { 1 })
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
        let key = (name, 2 * variant + u32::from(self.coherent));
        self.helpers.call(self.b, key, arguments, |b, parameters| body(Spaces { b, ..self }, parameters))
    }

    pub fn nothing(self) -> Words {
        [self.b.undef(Type::I32); 4]
    }

    fn global(self, extent: Extent) -> Access {
        Access { space: Space::Global, extent, coherent: self.coherent }
    }

    /// From shared or private memory, where an access is aligned to its size or to 4.
    pub fn load_near(self, space: Space, address: Value, bytes: u32) -> Words {
        let (b, access) = (self.b, Access { extent: narrow_extent(bytes), ..space.into() });
        words_from(b, word_count(bytes), |index| b.load(access, Type::I32, b.iadd(address, 4 * index as u32)))
    }

    pub fn store_near(self, space: Space, address: Value, bytes: u32, data: &Words) {
        let (b, access) = (self.b, Access { extent: narrow_extent(bytes), ..space.into() });
        (0..word_count(bytes)).for_each(|index| b.store(access, b.iadd(address, 4 * index as u32), data[index]));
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
        let (b, start) = (self.b, self.b.low(address));
        let word = |index: usize| b.read(Space::Data, Type::I32, b.iadd(b.and(start, !3), 4 * index as u32));
        let shift = if is_aligned { b.i32(0) } else { b.shl(b.and(start, 3), 3) };
        words_from(b, word_count(bytes), |index| {
            let joined = b.or(b.shr_u(word(index), shift), b.shl(b.shl(word(index + 1), 1), b.not(shift)));
            b.extract_u(joined, 0, 8 * bytes.min(4))
        })
    }

    /// Words at an address that is a multiple of 4. Memory that `is_constant` is read as such.
    pub fn load_aligned(self, address: Value, count: usize, is_constant: bool) -> Words {
        let in_code = || self.load_code(address, 4 * count as u32, true);
        choose(self.b, self.is_in_code(address), count, in_code, || self.load_words(address, count, is_constant))
    }

    fn load_words(self, address: Value, count: usize, is_constant: bool) -> Words {
        let (b, mut words) = (self.b, self.nothing());
        for (first, length) in pieces(count) {
            let ty = [Type::I32, Type::I32x2, Type::I32x4][length / 2];
            let access = self.global(if length == 1 { Extent::Whole } else { Extent::Words });
            let address = b.iadd(address, 4 * first as u32);
            let loaded = if is_constant { b.read(access, ty, address) } else { b.load(access, ty, address) };
            words[first..][..length].copy_from_slice(&scatter(b, loaded, length)[..length]);
        }
        words
    }

    pub fn store_aligned(self, address: Value, count: usize, data: &Words) {
        let b = self.b;
        for (first, length) in pieces(count) {
            let value = gather(b, &words_from(b, length, |index| data[first + index]), length);
            let access = self.global(if length == 1 { Extent::Whole } else { Extent::Words });
            b.store(access, b.iadd(address, 4 * first as u32), value);
        }
    }

    pub fn is_aligned(self, address: Value, bytes: u32) -> Value {
        self.b.ieq(self.b.and(self.b.low(address), bytes.min(4) - 1), 0)
    }

    /// From any byte address.
    pub fn load(self, address: Value, bytes: u32) -> Words {
        let (b, count, size) = (self.b, word_count(bytes), bytes.min(4));
        let aligned = || match bytes {
            4.. => self.load_words(address, count, false),
            _ => words_from(b, 1, |_| b.load(self.global(narrow_extent(bytes)), Type::I32, address)),
        };
        let by_bytes = |index: usize| {
            self.call("load_bytes", size, &[b.iadd(address, 4 * index as u32)], |spaces, address| {
                let b = spaces.b;
                let byte =
                    |at: u32| b.shl(b.load(spaces.global(Extent::Byte), Type::I32, b.iadd(address[0], at)), 8 * at);
                (0..size).map(byte).reduce(|low, high| b.or(low, high))
            })
        };
        let global = || choose(b, self.is_aligned(address, bytes), count, aligned, || words_from(b, count, by_bytes));
        choose(b, self.is_in_code(address), count, || self.load_code(address, bytes, false), global)
    }

    /// To any byte address.
    pub fn store(self, address: Value, bytes: u32, data: &Words) {
        let (b, size) = (self.b, bytes.min(4));
        if bytes == 1 {
            return b.store(self.global(Extent::Byte), address, data[0]);
        }
        b.begin_if(self.is_aligned(address, bytes));
        match bytes {
            4.. => self.store_aligned(address, word_count(bytes), data),
            _ => b.store(self.global(Extent::Short), address, data[0]),
        }
        b.begin_else();
        for (index, &word) in (0..).zip(&data[..word_count(bytes)]) {
            self.call("store_bytes", size, &[b.iadd(address, 4 * index), word], |spaces, given| {
                let b = spaces.b;
                (0..size).for_each(|at| {
                    b.store(spaces.global(Extent::Byte), b.iadd(given[0], at), b.shr_u(given[1], 8 * at))
                });
                None
            });
        }
        b.end_if();
    }
}
