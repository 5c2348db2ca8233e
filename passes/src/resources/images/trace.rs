//! Follows an NVIDIA handle back to the constants that make it: an OR of a constant and up to two constant-bank words.

use shaderlift_ir::analysis::Origins;
use shaderlift_ir::{Function, Op, Source, Space, Value};

/// The definitions looked at for one handle. Past that it goes through the heap.
const BUDGET: usize = 200;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Handle {
    words: [Option<(u8, u16)>; 2],
    constant: u32,
}

/// Where the bits of `handle` under `mask` come from, if that is the same on every path.
pub(super) fn source(function: &Function, handle: Value, mask: u32) -> Option<Source> {
    let Handle { words, constant } = Tracer { function, mask, budget: BUDGET }.trace(handle)?;
    Some(Source::Handle { words, constant })
}

/// Whether two handles are made with a common word, as one texture is with two samplers.
pub(super) fn share_a_word(a: &Source, b: &Source) -> bool {
    let (Source::Handle { words: a, .. }, Source::Handle { words: b, .. }) = (a, b) else { return false };
    a.iter().any(|word| word.is_some() && b.contains(word))
}

struct Tracer<'a> {
    function: &'a Function,
    mask: u32,
    budget: usize,
}

impl Tracer<'_> {
    fn trace(&mut self, value: Value) -> Option<Handle> {
        let function = self.function;
        let mut origins = Origins::of(function, value);
        let mut agreed = None;
        while let Some(origin) = origins.next() {
            self.budget = self.budget.checked_sub(1)?;
            let inst = &function[origin];
            let handle = match inst.op {
                Op::Const => Handle { constant: inst.constant()? as u32 & self.mask, ..Handle::default() },
                Op::Read => {
                    let Space::Bank(bank) = inst.space()? else { return None };
                    let offset = u16::try_from(function.constant(inst.arg(0))?).ok()?;
                    Handle { words: [Some((bank, offset)), None], constant: 0 }
                }
                Op::And => match function.constant(inst.arg(1))? as u32 & self.mask {
                    0 => Handle::default(),
                    kept if kept == self.mask => {
                        origins.follow(inst.arg(0));
                        continue;
                    }
                    _ => return None,
                },
                Op::Or => union(self.trace(inst.arg(0))?, self.trace(inst.arg(1))?)?,
                _ => return None,
            };
            if *agreed.get_or_insert(handle) != handle {
                return None;
            }
        }
        self.budget = self.budget.checked_sub(origins.cost() - 1)?;
        agreed
    }
}

fn union(a: Handle, b: Handle) -> Option<Handle> {
    let mut words: Vec<(u8, u16)> = a.words.into_iter().chain(b.words).flatten().collect();
    words.sort_unstable();
    words.dedup();
    (words.len() <= 2)
        .then(|| Handle { words: [0, 1].map(|index| words.get(index).copied()), constant: a.constant | b.constant })
}
