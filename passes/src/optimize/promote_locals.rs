//! Turns local memory into SSA values, when every access is of whole words at a fixed offset, as spills are.
//!
//! ```text
//! store<Local> 8, %handle
//! %h = load<Local> 8          =>      %h is %handle
//! ```
//!
//! Later passes can then follow an address or a handle through a spill. One computed address could reach any word, so a
//! function that has one keeps all its local memory.

use shaderlift_ir::{Builder, Extent, Function, Module, Op, Property, Space, Type, Value, rewrite};

use crate::support::words::{from_words, word_of};

/// Each word is a builder variable, and a join's cost grows with their number.
const MAX_WORDS: u32 = 512;

/// Promotes all of the local memory, or none.
pub fn promote_locals(module: &mut Module, b: &Builder) {
    let entry = &module.entry;
    if module.helpers.iter().any(|helper| helper.has(Property::LocalAccess)) {
        return;
    }
    if entry.has(Property::LocalAccess) {
        let mut accesses = entry.body().iter().filter(|&&value| entry[value].space() == Some(Space::Local));
        let Some(words) = accesses.try_fold(0, |words, &value| Some(word_range(entry, value)?.end.max(words))) else {
            return;
        };
        promote_words(&mut module.entry, b, words, Some);
    }
    module.local_bytes = 0;
}

/// The words that an access covers, if it is of whole words at a fixed offset.
pub fn word_range(function: &Function, value: Value) -> Option<std::ops::Range<usize>> {
    let inst = &function[value];
    let access = inst.access()?;
    let ty = function.accessed_type(value);
    let offset =
        function.constant(inst.arg(0)).filter(|&offset| offset % 4 == 0 && offset < u64::from(4 * MAX_WORDS))?;
    let first = offset as usize / 4;
    matches!(access.extent, Extent::Whole | Extent::Words).then(|| first..first + ty.bits() as usize / 32)
}

/// Promotes some `words` words of local memory, which `slot` numbers. Each access must cover only such words, or none.
pub fn promote_words(function: &mut Function, b: &Builder, words: usize, slot: impl Fn(usize) -> Option<usize>) {
    let slots = b.variables(words);
    rewrite(function, b, |r, value| {
        let inst = &r.old[value];
        let range = word_range(r.old, value).filter(|_| inst.space() == Some(Space::Local))?;
        let first = slot(range.start)?;
        if inst.op == Op::Store {
            let data = r.arg(value, 1);
            for index in 0..range.len() {
                b.set(slots.nth(first + index), word_of(b, data, index));
            }
            return Some(data);
        }
        let word = |index: usize| b.cast(b.get_any(slots.nth(first + index), Type::I32), Type::I32);
        Some(from_words(b, inst.ty, word))
    });
}
