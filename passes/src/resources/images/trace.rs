//! Follows a handle back to the constants that make it.

use shaderlift_ir::{Function, Op, Source, Space, Value};

/// The definitions looked at for one handle. Past that it goes through the heap.
const BUDGET: u32 = 200;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Handle {
    words: [Option<(u8, u16)>; 2],
    constant: u32,
}

#[derive(Clone, Copy)]
enum Traced {
    /// Undefined, or a phi that is being traced already: it agrees with anything.
    Any,
    Is(Handle),
}

/// Where the bits of `handle` under `mask` come from, if that is the same on every path.
pub(super) fn source(function: &Function, handle: Value, mask: u32) -> Option<Source> {
    match (Tracer { function, mask, budget: BUDGET, phis: Vec::new() }).trace(handle)? {
        Traced::Is(Handle { words, constant }) => Some(Source::Handle { words, constant }),
        Traced::Any => None,
    }
}

/// Whether two handles are made with a common word, as one texture is with two samplers.
pub(super) fn share_a_word(a: &Source, b: &Source) -> bool {
    let (Source::Handle { words: a, .. }, Source::Handle { words: b, .. }) = (a, b) else { return false };
    a.iter().any(|word| word.is_some() && b.contains(word))
}

struct Tracer<'a> {
    function: &'a Function,
    mask: u32,
    budget: u32,
    phis: Vec<Value>,
}

impl Tracer<'_> {
    fn trace(&mut self, value: Value) -> Option<Traced> {
        self.budget = self.budget.checked_sub(1)?;
        let function = self.function;
        let value = self.function.uncast(value);
        let inst = &function[value];
        match inst.op {
            Op::Undef => Some(Traced::Any),
            Op::Const => {
                Some(Traced::Is(Handle { constant: inst.constant()? as u32 & self.mask, ..Handle::default() }))
            }
            Op::Read => {
                let Space::Bank(bank) = inst.space()? else { return None };
                let offset = u16::try_from(function.constant(inst.arg(0))?).ok()?;
                Some(Traced::Is(Handle { words: [Some((bank, offset)), None], constant: 0 }))
            }
            Op::And => match function.constant(inst.arg(1))? as u32 & self.mask {
                0 => Some(Traced::Is(Handle::default())),
                kept if kept == self.mask => self.trace(inst.arg(0)),
                _ => None,
            },
            Op::Or => match (self.trace(inst.arg(0))?, self.trace(inst.arg(1))?) {
                (Traced::Is(a), Traced::Is(b)) => union(a, b).map(Traced::Is),
                _ => None,
            },
            Op::Select => self.agree(&function.operands(value)[1..]),
            Op::Phi if self.phis.contains(&value) => Some(Traced::Any),
            Op::Phi => {
                self.phis.push(value);
                let traced = self.agree(function.operands(value));
                self.phis.pop();
                traced
            }
            _ => None,
        }
    }

    fn agree(&mut self, choices: &[Value]) -> Option<Traced> {
        choices.iter().try_fold(Traced::Any, |so_far, &choice| match (so_far, self.trace(choice)?) {
            (Traced::Any, traced) | (traced, Traced::Any) => Some(traced),
            (Traced::Is(a), Traced::Is(b)) => (a == b).then_some(so_far),
        })
    }
}

fn union(a: Handle, b: Handle) -> Option<Handle> {
    let mut words: Vec<(u8, u16)> = a.words.into_iter().chain(b.words).flatten().collect();
    words.sort_unstable();
    words.dedup();
    (words.len() <= 2)
        .then(|| Handle { words: [0, 1].map(|index| words.get(index).copied()), constant: a.constant | b.constant })
}
