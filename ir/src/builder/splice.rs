//! Replaces a few instructions in place, at a small part of the cost of copying the function.
//!
//! The builder adopts the function's arena, so new code uses the old values as they are. Each replaced instruction is a
//! *site*, and each site is a region of its own, so that none takes a value that may not have run. The new body is
//! then the old one with each site laid out in its instruction's place. Old code is not folded again.

use std::ops::Range;

use super::arena::{Arena, ROOT, Side};
use super::{Builder, State};
use crate::{Function, Immediate, Op, Type, Value};

/// An instruction that is replaced, and the values that were made for it.
pub(super) struct Site {
    pub old: Value,
    pub made: Range<usize>,
}

/// Puts what `build` makes in the place of each of `chosen`, and then removes the code that is dead.
///
/// `chosen` is in the body's order. It holds no control flow or phi, and a cast only together with its operand. `build` uses
/// the function's own values, and returns the result (any value, if there is none). It may build whole `if`s and loops, but
/// no way out of them.
pub fn splice(function: &mut Function, b: &Builder, chosen: &[Value], build: impl FnMut(Value) -> Value) {
    if !chosen.is_empty() {
        splice_with_prologue(function, b, chosen, || (), build);
    }
}

/// As [`splice`], but a site takes a pure instruction from any site that dominates it and has built the same.
pub fn splice_and_share(function: &mut Function, b: &Builder, chosen: &[Value], build: impl FnMut(Value) -> Value) {
    if !chosen.is_empty() {
        let dominators = count_dominators(function, chosen);
        splice_sites(function, b, chosen, &dominators, || (), build);
    }
}

/// For each chosen instruction, the number of earlier ones that stand in its own arm or in one around it.
fn count_dominators(function: &Function, chosen: &[Value]) -> Vec<usize> {
    let mut counts = Vec::with_capacity(chosen.len());
    let mut count = 0;
    let mut at_openers = Vec::new();
    let mut body = function.body().iter().copied();
    let mut controls = function.outline().iter().copied().filter(|&value| function[value].op.is_control()).peekable();
    while let Some(&site) = chosen.get(counts.len()) {
        let control = controls.peek().copied().unwrap_or(ROOT);
        let Some(value) = body.find(|&value| value == site || value == control) else { break };
        if value == site {
            counts.push(count);
            count += 1;
            continue;
        }
        controls.next();
        match function[value].op {
            Op::If | Op::Loop => at_openers.push(count),
            Op::Else => count = at_openers.last().copied().unwrap_or(0),
            Op::EndIf | Op::EndLoop => count = at_openers.pop().unwrap_or(0),
            _ => {}
        }
    }
    counts
}

/// As [`splice`], and puts what `prologue` builds at the start of the function.
///
/// The prologue may return, and uses none of the function's own values. A site that builds one of its pure instructions
/// again gets the prologue's, so that is the place for what many sites compute. What no site needs is dropped.
pub fn splice_with_prologue(
    function: &mut Function,
    b: &Builder,
    chosen: &[Value],
    prologue: impl FnOnce(),
    build: impl FnMut(Value) -> Value,
) {
    splice_sites(function, b, chosen, &[], prologue, build);
}

/// `dominators` says how many sites stay open for each site. Where it says nothing, none does.
fn splice_sites(
    function: &mut Function,
    b: &Builder,
    chosen: &[Value],
    dominators: &[usize],
    prologue: impl FnOnce(),
    mut build: impl FnMut(Value) -> Value,
) {
    b.clear();
    b.0.borrow_mut().arena.adopt(function);
    let value_count = || b.0.borrow().arena.function.value_count();
    let prologue_start = value_count();
    prologue();
    let prologue = prologue_start..value_count();
    let mut sites = Vec::with_capacity(chosen.len());
    let mut open_regions = Vec::new();
    for (index, &old) in chosen.iter().enumerate() {
        for region in open_regions.drain(dominators.get(index).copied().unwrap_or(0)..) {
            b.0.borrow_mut().arena.side(region).is_open = false;
        }
        let region = b.0.borrow_mut().arena.open_site(old);
        open_regions.push(region);
        let result = build(old);
        let State { arena, marks, .. } = &mut *b.0.borrow_mut();
        sites.push(Site { old, made: region.0 as usize + 1..arena.function.value_count() });
        if arena.function.ty(old) != Type::Void {
            marks.aliases.push((old, result));
        }
    }
    b.0.borrow_mut().finish_splice(function, prologue, &sites);
    b.clear();
}

impl Arena {
    fn adopt(&mut self, function: &mut Function) {
        self.exchange(function);
        // An old cast may not dominate a site, so a value is not told of its cast.
        self.side.resize(self.function.value_count(), Side { region: ROOT, cast: ROOT, is_open: false });
    }

    fn open_site(&mut self, old: Value) -> Value {
        self.offset = self.function[old].offset;
        self.region = self.push(self.new_inst(Op::Undef, Type::Void, Immediate::None, []), ROOT);
        self.side(self.region).is_open = true;
        self.region
    }
}
