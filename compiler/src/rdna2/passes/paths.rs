//! Traces the descriptors of image and buffer instructions back to the user SGPRs, along a path that the host can follow.
//!
//! ```text
//! s_load_dwordx2 s[4:5], s[0:1], 0x10        the path starts at user word 0,
//! s_load_dwordx8 s[8:15], s[4:5], 0x40       and has the steps 0x10 and 0x40
//! image_sample   v0, v[2:3], s[8:15], ...
//! ```
//!
//! A descriptor has a path only if all its words have the same one on every way to the instruction. Constant memory does
//! not change during a draw, so the host then finds the same descriptor as the shader would. It binds that to a slot. Any
//! other descriptor is looked up at run time.

use shaderlift_host::abi::{self, root};
use shaderlift_host::descriptors::POINTER_BITS;
use shaderlift_ir::analysis::common_origin;
use shaderlift_ir::{Function, Op, Source, Space, Value};

const MAX_LOADS: usize = 4;

/// Where a word comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Path {
    user_word: u32,
    /// The constant high word of the first pointer, if that has only 32 bits.
    high: Option<u32>,
    offsets: [u32; MAX_LOADS],
    loads: usize,
}

impl Path {
    fn advanced(mut self, words: u32) -> Self {
        match self.loads.checked_sub(1) {
            Some(last) => self.offsets[last] = self.offsets[last].wrapping_add(4 * words),
            None => self.user_word += words,
        }
        self
    }

    fn source(self) -> Source {
        Source::Descriptor {
            user_word: self.user_word as u8,
            high: self.high,
            steps: self.offsets[..self.loads].into(),
        }
    }
}

pub(super) struct Tracer<'a>(pub &'a Function);

impl Tracer<'_> {
    /// Where a word was read from, if that is behind no more than `loads_left` pointers.
    fn word(&self, value: Value, loads_left: usize) -> Option<Path> {
        let function = self.0;
        common_origin(function, value, |value| {
            let (inst, index) = match &function[value] {
                element if element.op == Op::Element => (&function[element.arg(0)], element.index() as u32),
                inst => (inst, 0),
            };
            match (inst.op, inst.space()?) {
                (Op::Read, Space::Root) => {
                    let user_word = (function.constant(inst.arg(0))? as u32).checked_sub(root::USER_WORDS)? / 4;
                    (user_word < abi::USER_WORDS).then_some(Path {
                        user_word,
                        high: None,
                        offsets: [0; MAX_LOADS],
                        loads: 0,
                    })
                }
                (Op::Read, Space::Global) => Some(self.place(inst.arg(0), loads_left.checked_sub(1)?)?.advanced(index)),
                _ => None,
            }
        })
    }

    /// The word at an address.
    fn place(&self, mut address: Value, loads_left: usize) -> Option<Path> {
        let function = self.0;
        let mut offset = 0u64;
        let constant = |value: Value| common_origin(function, value, |value| function.constant(value));
        loop {
            let inst = &function[address];
            match inst.op {
                Op::IAdd => offset = offset.wrapping_add(constant(inst.arg(1))?),
                Op::And if constant(inst.arg(1)) == Some(POINTER_BITS) => {}
                _ => break,
            }
            address = inst.arg(0);
        }
        let inst = Some(&function[address]).filter(|inst| matches!(inst.op, Op::Pack | Op::ZExt))?;
        let mut path = self.word(inst.arg(0), loads_left)?;
        match if inst.op == Op::ZExt { Some(0) } else { constant(inst.arg(1)) } {
            Some(high) if path.loads == 0 => path.high = Some(high as u32),
            None if self.word(inst.arg(1), loads_left)? == path.advanced(1) => {}
            _ => return None,
        }
        path.offsets[path.loads] = u32::try_from(offset).ok()?;
        path.loads += 1;
        Some(path)
    }

    /// Whether a word lies at the end of a path.
    pub fn finds_word(&self, word: Value) -> bool {
        self.word(word, MAX_LOADS).is_some()
    }

    /// Whether an address is a pointer that lies at the end of a path, plus a constant.
    pub fn finds_address(&self, address: Value) -> bool {
        self.place(address, MAX_LOADS - 1).is_some()
    }

    pub fn descriptor(&self, words: &[Value]) -> Option<Source> {
        let first = self.word(words[0], MAX_LOADS)?;
        let follows = |(index, pair): (u32, &[Value])| {
            self.are_neighbours(pair[0], pair[1]) || self.word(pair[1], MAX_LOADS) == Some(first.advanced(index))
        };
        (1..).zip(words.windows(2)).all(follows).then(|| first.source())
    }

    /// Whether two words are consecutive elements of one vector, as most of a descriptor's are.
    fn are_neighbours(&self, first: Value, second: Value) -> bool {
        let [first, second] = [&self.0[first], &self.0[second]];
        first.op == Op::Element
            && second.op == Op::Element
            && first.arg(0) == second.arg(0)
            && first.index() + 1 == second.index()
    }
}
