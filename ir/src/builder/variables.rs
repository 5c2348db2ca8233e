//! Variables, and the SSA values that they stand for.
//!
//! The builder holds every variable's current definition in one array, and copies the array on each
//! edge into a join. Where the copies differ, the join notes a *merge*. A merge becomes a phi only
//! when it is read, so a flag that nobody tests leaves nothing behind. A join costs time in the
//! number of variables; reads and writes cost a constant.

use std::iter::repeat;
use std::ops::Range;

use super::arena::{Arena, ROOT};
use super::{Builder, State};
use crate::{Immediate, Op, Type, Value};

/// A place for one value at a time. Its type may change between a type and its bitcast type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable(u32);

impl Variable {
    /// The variable `index` places on, in a run from [`Builder::variables`].
    #[inline]
    pub const fn nth(self, index: usize) -> Self {
        Self(self.0 + index as u32)
    }
}

/// A value or a merge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Def(u32);

impl Def {
    const UNSET: Self = Self(ROOT.0);
    const MERGE: u32 = 1 << 31;

    fn merge(self) -> Option<usize> {
        (self.0 & Self::MERGE != 0).then_some((self.0 & !Self::MERGE) as usize)
    }
}

#[derive(Clone, Copy)]
struct Merge {
    join: Value,
    /// The phi, once the merge was read.
    phi: Value,
    /// The range of its operands in `merged`. A loop's header has only its entry's until the loop ends.
    start: u32,
    count: u32,
    /// Known to equal its first operand.
    is_trivial: bool,
    /// The type that its operands suggest, or `Void`.
    hint: Type,
}

/// The definitions on one edge: a range of one of the stacks in `Variables::saved`.
#[derive(Clone, Copy)]
pub(super) struct Snapshot {
    stack: usize,
    start: usize,
    count: usize,
}

/// The edges of an `if` are needed until it ends. A jump is needed until its loop ends, which is after the `if`s around
/// it have. So each kind has a stack of its own.
const BRANCH_EDGES: usize = 0;
const LOOP_EDGES: usize = 1;

#[derive(Default)]
pub(super) struct Variables {
    current: Vec<Def>,
    saved: [Vec<Def>; 2],
    merges: Vec<Merge>,
    merged: Vec<Def>,
    /// Merges that were read, and whose phis need their operands.
    unfilled: Vec<usize>,
    /// The variables that differ between the edges of the present join.
    differing: Vec<usize>,
}

impl Builder {
    /// A run of new variables, undefined. They must be made outside every construct that they are to outlive.
    pub fn variables(&self, count: usize) -> Variable {
        let current = &mut self.0.borrow_mut().variables.current;
        let first = current.len();
        current.resize(first + count, Def::UNSET);
        Variable(first as u32)
    }

    /// Frees `first` and every later variable, which makes joins cheaper.
    pub fn release(&self, first: Variable) {
        self.0.borrow_mut().variables.current.truncate(first.0 as usize);
    }

    /// Makes `value` the variable's definition from here on.
    #[inline]
    pub fn set(&self, variable: Variable, value: Value) {
        let state = &mut *self.0.borrow_mut();
        if state.arena.reachable {
            state.variables.current[variable.0 as usize] = Def(value.0);
        }
    }

    /// A variable's value, cast to `ty`.
    #[inline]
    pub fn get(&self, variable: Variable, ty: Type) -> Value {
        self.get_with_op(variable, ty).0
    }

    /// As [`Self::get`], with the opcode that defines the value.
    #[inline(always)]
    pub fn get_with_op(&self, variable: Variable, ty: Type) -> (Value, Op) {
        let State { arena, variables, .. } = &mut *self.0.borrow_mut();
        let def = variables.current[variable.0 as usize];
        // A merge is past the last value, and the value that stands for an unset variable has no type.
        match arena.function.insts.get(Value(def.0)) {
            Some(inst) if inst.ty == ty => (Value(def.0), inst.op),
            _ => variables.value_as(arena, def, ty),
        }
    }

    /// Whether a phi joins this variable's own definitions, is still its value, and stands in a construct that is open.
    pub fn is_open_phi_of(&self, variable: Variable, phi: Value) -> bool {
        let State { arena, variables, .. } = &mut *self.0.borrow_mut();
        let merge = variables.resolve(variables.current[variable.0 as usize]).merge();
        let Some(Merge { join, .. }) = merge.map(|index| variables.merges[index]).filter(|merge| merge.phi == phi)
        else {
            return false;
        };
        let home = if arena.function[join].op == Op::Loop { join } else { arena.side(join).region };
        arena.side(home).is_open
    }

    /// A variable's value in the type that it has, for code that only moves it. `fallback` is for one that has none yet.
    #[inline]
    pub fn get_any(&self, variable: Variable, fallback: Type) -> Value {
        let State { arena, variables, .. } = &mut *self.0.borrow_mut();
        variables.value(arena, variables.current[variable.0 as usize], fallback, false)
    }
}

impl Variables {
    pub fn clear(&mut self) {
        self.current.clear();
        self.saved[BRANCH_EDGES].clear();
        self.saved[LOOP_EDGES].clear();
        self.merges.clear();
        self.merged.clear();
        self.unfilled.clear();
    }

    /// The merges, each of which may become a phi, and the room that their operands and the snapshots take.
    #[inline]
    pub fn size(&self) -> usize {
        const DEFS_IN_A_VALUE: usize = 8;
        let saved = self.saved[BRANCH_EDGES].len() + self.saved[LOOP_EDGES].len();
        self.merges.len() + (saved + self.merged.len()) / DEFS_IN_A_VALUE
    }

    #[inline]
    fn value(&mut self, arena: &mut Arena, def: Def, ty: Type, is_typed_use: bool) -> Value {
        if def != Def::UNSET && def.merge().is_none() {
            Value(def.0)
        } else {
            self.materialise(arena, def, ty, is_typed_use)
        }
    }

    #[inline(never)]
    fn value_as(&mut self, arena: &mut Arena, def: Def, ty: Type) -> (Value, Op) {
        let value = self.value(arena, def, ty, true);
        let value = arena.cast(value, ty);
        (value, arena.function[value].op)
    }

    fn materialise(&mut self, arena: &mut Arena, def: Def, ty: Type, is_typed_use: bool) -> Value {
        let def = self.resolve(def);
        let Some(index) = def.merge() else {
            return if def == Def::UNSET { arena.undef(ty) } else { Value(def.0) };
        };
        let Merge { join, phi, .. } = self.merges[index];
        if phi != ROOT {
            return phi;
        }
        // A loop's later iterations are not known yet, so its first use says more than its entry does.
        let follows_use = is_typed_use && arena.function[join].op == Op::Loop;
        let hint = self.hint(arena, def);
        let ty = if !follows_use && hint.bitcast_type() == Some(ty) { hint } else { ty };
        let mut inst = arena.pooled(arena.new_inst(Op::Phi, ty, Immediate::None, []), std::iter::empty());
        inst.offset = arena.function[join].offset;
        self.merges[index].phi = arena.push(inst, join);
        self.unfilled.push(index);
        self.merges[index].phi
    }

    /// Looks through trivial merges.
    fn resolve(&self, mut def: Def) -> Def {
        while let Some(merge) = def.merge().map(|index| &self.merges[index]).filter(|merge| merge.is_trivial) {
            def = self.merged[merge.start as usize];
        }
        def
    }

    /// The type that a definition really has. Constants suit both readings of their bits, so they have `Void`.
    fn hint(&self, arena: &Arena, mut def: Def) -> Type {
        while let Some(index) = def.merge() {
            let merge = &self.merges[index];
            if merge.phi != ROOT {
                return arena.function.ty(merge.phi);
            }
            if merge.count > 1 {
                return merge.hint;
            }
            def = self.merged[merge.start as usize];
        }
        let inst = &arena.function[arena.function.uncast(Value(def.0))];
        if matches!(inst.op, Op::Const | Op::Undef | Op::Read) { Type::Void } else { inst.ty }
    }

    /// The definitions on an edge of an `if`.
    pub fn save(&mut self) -> Snapshot {
        self.save_to(BRANCH_EDGES, self.current.len())
    }

    /// The definitions on the edge into a loop.
    pub fn save_loop_entry(&mut self) -> Snapshot {
        self.save_to(LOOP_EDGES, self.current.len())
    }

    /// The definitions on a `break` or a `continue`. A variable that was made within the loop ends with its iteration.
    pub fn save_jump(&mut self, loop_entry: Snapshot) -> Snapshot {
        self.save_to(LOOP_EDGES, loop_entry.count.min(self.current.len()))
    }

    fn save_to(&mut self, stack: usize, count: usize) -> Snapshot {
        let start = self.saved[stack].len();
        self.saved[stack].extend_from_slice(&self.current[..count]);
        Snapshot { stack, start, count }
    }

    pub fn restore(&mut self, snapshot: Snapshot) {
        let count = snapshot.count.min(self.current.len());
        self.current[..count].copy_from_slice(&self.saved[snapshot.stack][snapshot.start..][..count]);
    }

    /// Frees this snapshot and every later one of its kind.
    pub fn discard(&mut self, snapshot: Snapshot) {
        self.saved[snapshot.stack].truncate(snapshot.start);
    }

    fn on_edge(&self, edge: Snapshot, variable: usize) -> Def {
        if variable < edge.count { self.saved[edge.stack][edge.start + variable] } else { Def::UNSET }
    }

    /// Makes the current definitions those after a join of these edges.
    pub fn join(&mut self, arena: &Arena, join: Value, edges: &[Snapshot]) {
        const RUN: usize = 8;
        self.restore(edges[0]);
        let shared = edges.iter().map(|edge| edge.count).min().unwrap_or(0).min(self.current.len());
        let mut differing = std::mem::take(&mut self.differing);
        for edge in &edges[1..] {
            let own = &self.saved[edge.stack][edge.start..][..shared];
            let first = &self.current[..shared];
            let mut compare = |run: Range<usize>| differing.extend(run.filter(|&index| own[index] != first[index]));
            let runs = own.as_chunks::<RUN>().0.iter().zip(first.as_chunks::<RUN>().0);
            for (number, (own_run, first_run)) in runs.enumerate() {
                if (0..RUN).fold(0, |bits, index| bits | (own_run[index].0 ^ first_run[index].0)) != 0 {
                    compare(RUN * number..RUN * (number + 1));
                }
            }
            compare(shared - shared % RUN..shared);
        }
        let first_merge = self.merges.len();
        for variable in differing.drain(..) {
            // Several edges may have listed it.
            if self.current[variable].merge().is_none_or(|merge| merge < first_merge) {
                self.add_merge(arena, join, edges, variable);
            }
        }
        self.differing = differing;
    }

    #[inline]
    fn add_merge(&mut self, arena: &Arena, join: Value, edges: &[Snapshot], variable: usize) {
        let start = self.merged.len();
        for &edge in edges {
            self.merged.push(self.on_edge(edge, variable));
        }
        self.current[variable] = Def(Def::MERGE | self.merges.len() as u32);
        let hint = self.common_hint(arena, start);
        self.merges.push(Merge {
            join,
            phi: ROOT,
            start: start as u32,
            count: edges.len() as u32,
            is_trivial: false,
            hint,
        });
    }

    /// A float wins: integer instructions only move what float ones compute.
    fn common_hint(&self, arena: &Arena, start: usize) -> Type {
        let mut common = Type::Void;
        for &def in self.merged[start..].iter().rev() {
            match self.hint(arena, def) {
                float if float.is_float() => return float,
                other if common == Type::Void => common = other,
                _ => {}
            }
        }
        common
    }

    /// Gives every variable a merge at a loop's header, and returns their numbers.
    pub fn enter_loop(&mut self, header: Value) -> Range<usize> {
        let first = self.merges.len() as u32;
        let start = self.merged.len() as u32;
        self.merged.extend_from_slice(&self.current);
        let merge = |start| Merge { join: header, phi: ROOT, start, count: 1, is_trivial: false, hint: Type::Void };
        self.merges.extend((start..self.merged.len() as u32).map(merge));
        for (index, def) in (first..).zip(&mut self.current) {
            *def = Def(Def::MERGE | index);
        }
        first as usize..self.merges.len()
    }

    /// Completes a header's merges with the back edges, and takes the trivial ones out of the exits.
    pub fn close_loop(&mut self, arena: &Arena, merges: Range<usize>, backs: &[Snapshot], exits: &[Snapshot]) {
        // The edges are taken one after another, since a loop may have more of them than the processor's cache holds.
        let first = merges.start as u32;
        let headers = &mut self.merges[merges.clone()];
        let Some(entries) = headers.first().map(|merge| &self.merged[merge.start as usize..][..merges.len()]) else {
            return;
        };
        let is_unchanged = |variable: usize, merge: &Merge, def: Def| {
            def == Def(Def::MERGE | (first + variable as u32))
                || def == entries[variable]
                || (merge.phi != ROOT && def == Def(merge.phi.0))
        };
        for merge in headers.iter_mut() {
            merge.is_trivial = true;
        }
        for edge in backs {
            let defs = self.saved[edge.stack][edge.start..][..edge.count].iter().copied().chain(repeat(Def::UNSET));
            for (variable, (merge, def)) in headers.iter_mut().zip(defs).enumerate() {
                merge.is_trivial &= is_unchanged(variable, merge, def);
            }
        }
        for exit in exits {
            let defs = &mut self.saved[exit.stack][exit.start..][..exit.count];
            for (variable, (merge, def)) in headers.iter().zip(defs).enumerate() {
                if merge.is_trivial && is_unchanged(variable, merge, *def) {
                    *def = entries[variable];
                }
            }
        }

        for (variable, index) in merges.enumerate() {
            if self.merges[index].is_trivial {
                continue;
            }
            let entry = self.merged[self.merges[index].start as usize];
            let start = self.merged.len();
            self.merged.push(entry);
            for &edge in backs {
                self.merged.push(self.on_edge(edge, variable));
            }
            let hint = self.common_hint(arena, start);
            self.merges[index] =
                Merge { start: start as u32, count: 1 + backs.len() as u32, hint, ..self.merges[index] };
        }
    }

    /// Gives each phi its operands, which may make more phis. A phi that turns out to be needless is
    /// pushed to `aliases` with what it equals.
    pub fn fill_phis(&mut self, arena: &mut Arena, aliases: &mut Vec<(Value, Value)>) {
        while let Some(index) = self.unfilled.pop() {
            let Merge { phi, start, count, .. } = self.merges[index];
            let ty = arena.function.ty(phi);
            let first = arena.function.pool.len();
            for at in start..start + count {
                let value = self.value(arena, self.merged[at as usize], ty, false);
                // Only a variable that was never set on this edge can hold an unrelated type.
                let fits = arena.function.ty(value) == ty || arena.function.ty(value).bitcast_type() == Some(ty);
                let value = if fits { arena.cast(value, ty) } else { arena.undef(ty) };
                arena.function.pool.push(value);
            }
            arena.function.insts[phi].fields = [Value(first as u32), Value(count), ROOT];
            let operands = &arena.function.pool[first..];
            if operands.iter().all(|&operand| operand == operands[0] || operand == phi) {
                aliases.push((phi, operands[0]));
            }
        }
    }
}
