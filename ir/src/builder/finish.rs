//! Turns the arena into a finished function, in one backward pass that marks what is live and one forward pass that
//! lays it out. Dead code goes, an `if` with empty arms becomes selects, and phis and casts take their places.

use std::ops::Range;

use super::State;
use super::arena::{Arena, ROOT};
use super::loop_exits::close_loops;
use super::splice::Site;
use crate::function::POOLED;
use crate::{Function, Inst, Op, Value};

const LIVE: u8 = 1;
/// Of an `if`: one of its arms holds something live.
const FILLED: u8 = 2;
/// Used other than through its cast.
const USED_AS_IS: u8 = 4;
/// It is not laid out at its place in the arena. Either it was laid out earlier, or a splice has replaced it.
const PLACED: u8 = 8;
/// Some live cast has it as its operand.
const HAS_CAST: u8 = 16;
/// The backward pass took its short path, so it is live and [simple](Op::is_simple).
const SIMPLE: u8 = 32;
/// Of an old instruction in a splice: it was not live when the backward pass went by.
const PASSED: u8 = 64;

#[derive(Default)]
pub(super) struct Marks {
    flags: Vec<u8>,
    /// Live values that the backward pass has gone by, and must come back to. Most are operands of loops' phis.
    passed: Vec<Value>,
    /// Each live phi, after its join.
    phis: Vec<(Value, Value)>,
    /// Values that are to be replaced, each with its replacement.
    pub aliases: Vec<(Value, Value)>,
    replacements: Vec<Value>,
}

impl State {
    pub fn finish(&mut self, function: &mut Function) {
        let Self { arena, variables, marks, .. } = self;
        variables.fill_phis(arena, &mut marks.aliases);
        // No instruction but a phi precedes its operands.
        if let Some(first) = marks.aliases.iter().map(|&(phi, _)| phi).min() {
            marks.replace_aliases(arena, first);
        }
        marks.mark(arena);
        function.body.clear();
        marks.lay_out(arena, 0..arena.side.len(), 0, &mut function.body);
        arena.exchange(function);
        function.index_body();
        close_loops(function);
    }

    /// As [`Self::finish`], for an arena that was adopted from `function`, whose body still lists the old instructions.
    pub fn finish_splice(&mut self, function: &mut Function, prologue: Range<usize>, sites: &[Site]) {
        let Self { arena, variables, marks, .. } = self;
        variables.fill_phis(arena, &mut marks.aliases);
        if !marks.aliases.is_empty() {
            marks.replace_aliases(arena, ROOT);
        }
        // New code takes its operands from closed code, so only a new loop can have a value that leaves it.
        let adds_loop = arena.function.insts.values().skip(prologue.start).any(|inst| inst.op == Op::Loop);
        let old_body = std::mem::take(&mut function.body);
        marks.mark_spliced(arena, &old_body, prologue.clone(), sites);
        marks.lay_out_spliced(arena, &old_body, prologue, sites, &mut function.body);
        arena.exchange(function);
        function.index_body();
        if adds_loop {
            close_loops(function);
        }
    }
}

impl Marks {
    /// Replaces the operands of all phis, and of the other instructions from `first_user` on.
    fn replace_aliases(&mut self, arena: &mut Arena, first_user: Value) {
        let replacements = &mut self.replacements;
        replacements.clear();
        replacements.extend((0..arena.side.len() as u32).map(Value));
        let resolve = |replacements: &mut Vec<Value>, start: Value| {
            let mut value = start;
            while let Some(&next) = replacements.get(value.0 as usize).filter(|&&next| next != value) {
                value = next;
            }
            if let Some(shortcut) = replacements.get_mut(start.0 as usize) {
                *shortcut = value;
            }
            value
        };
        for &(phi, same) in &self.aliases {
            let same = resolve(replacements, same);
            if arena.function.uncast(same) == phi {
                continue;
            }
            replacements[phi.0 as usize] = same;
            let cast = arena.side(phi).cast;
            if cast != ROOT {
                let new_cast = arena.cast(same, arena.function.ty(cast));
                replacements.extend((replacements.len()..arena.side.len()).map(|index| Value(index as u32)));
                replacements[cast.0 as usize] = new_cast;
            }
        }
        for (phi, _) in self.aliases.drain(..) {
            resolve(replacements, phi);
            resolve(replacements, arena.side(phi).cast);
        }

        let replacements = &replacements[..];
        let replace = |operands: &mut [Value]| {
            for operand in operands {
                *operand = replacements[operand.0 as usize];
            }
        };
        let Function { insts, pool, .. } = &mut arena.function;
        for inst in insts.values_mut().skip(first_user.0 as usize) {
            if inst.op.is_simple() {
                replace(&mut inst.fields);
            } else if inst.count != POOLED {
                replace(&mut inst.fields[..usize::from(inst.count)]);
            }
        }
        replace(pool);
    }

    fn reset(&mut self, arena: &Arena) {
        self.flags.clear();
        self.flags.resize(arena.side.len(), 0);
        self.phis.clear();
    }

    fn mark(&mut self, arena: &Arena) {
        self.reset(arena);
        let mut end = arena.side.len();
        while let Some(value) = self.mark_simple_run(arena, end) {
            self.flags[value.0 as usize] |= LIVE;
            let inst = &arena.function[value];
            if inst.op == Op::Else {
                self.keep(inst.fields[1], LIVE | FILLED, value);
            } else {
                self.visit(arena, value, value);
            }
            if !self.passed.is_empty() {
                self.catch_up(arena, value);
            }
            end = value.0 as usize;
        }
        self.sort_phis();
    }

    /// Goes backwards from `end` over constants, dead instructions, and simple ones that follow all their operands.
    /// Returns the live instruction at which it stops.
    #[inline]
    fn mark_simple_run(&mut self, arena: &Arena, end: usize) -> Option<Value> {
        let flags = &mut self.flags[..end];
        let insts = &arena.function.insts.as_values_slice()[..end];
        let sides = &arena.side[..end];
        for index in (0..end).rev() {
            let inst = &insts[index];
            if flags[index] & LIVE == 0 && !inst.op.has_effect() {
                continue;
            }
            let [a, b, c] = inst.fields;
            let (earlier, [own, ..]) = flags.split_at_mut(index) else { break };
            if inst.op.is_simple() && (a.0 as usize) < index && (b.0 as usize) < index && (c.0 as usize) < index {
                *own |= LIVE | SIMPLE;
                earlier[a.0 as usize] |= LIVE | USED_AS_IS;
                earlier[b.0 as usize] |= LIVE | USED_AS_IS;
                earlier[c.0 as usize] |= LIVE | USED_AS_IS;
                earlier[sides[index].region.0 as usize] |= LIVE | FILLED;
            } else if inst.op != Op::Const {
                return Some(Value(index as u32));
            }
        }
        None
    }

    /// An adopted arena is not in program order. So the backward pass is over the old body, and all that is new is
    /// marked from the worklist.
    fn mark_spliced(&mut self, arena: &Arena, old_body: &[Value], prologue: Range<usize>, sites: &[Site]) {
        self.reset(arena);
        let last_old = Value(prologue.start as u32 - 1);
        self.keep_effects(arena, prologue, last_old);
        for site in sites {
            self.keep_effects(arena, site.made.clone(), last_old);
            self.flags[site.old.0 as usize] |= PLACED;
        }
        self.catch_up(arena, last_old);
        let mut rest = old_body;
        while let Some(value) = self.mark_old_simple_run(arena, &mut rest, last_old) {
            let op = arena.function[value].op;
            let flags = &mut self.flags[value.0 as usize];
            if *flags & LIVE != 0 || (*flags & PLACED == 0 && (op.has_effect() || op.is_control())) {
                *flags |= LIVE;
                self.visit(arena, value, last_old);
                self.catch_up(arena, last_old);
            } else {
                *flags |= PASSED;
            }
        }
        // The old phis are in the old body already.
        self.phis.retain(|&(join, _)| join != ROOT);
        self.sort_phis();
    }

    /// Takes from the end of `body` the simple instructions that are live and use nothing new, and then returns the next.
    #[inline]
    fn mark_old_simple_run(&mut self, arena: &Arena, body: &mut &[Value], last_old: Value) -> Option<Value> {
        let old_count = last_old.0 as usize + 1;
        let flags = &mut self.flags[..old_count];
        let insts = &arena.function.insts.as_values_slice()[..old_count];
        loop {
            let value = *body.split_off_last()?;
            let inst = &insts[value.0 as usize];
            let is_old = |field: &Value| (field.0 as usize) < old_count;
            if flags[value.0 as usize] & LIVE == 0 || !inst.op.is_simple() || !inst.fields.iter().all(is_old) {
                return Some(value);
            }
            for field in inst.fields {
                flags[field.0 as usize] |= LIVE | USED_AS_IS;
            }
        }
    }

    fn sort_phis(&mut self) {
        self.phis.sort_unstable_by_key(|&(join, phi)| u64::from(join.0) << 32 | u64::from(phi.0));
    }

    fn keep_effects(&mut self, arena: &Arena, run: Range<usize>, cursor: Value) {
        let made = run.map(|index| Value(index as u32));
        for effect in made.filter(|&new| arena.function[new].op.has_effect()) {
            self.keep(effect, LIVE, cursor);
        }
    }

    fn lay_out_spliced(
        &mut self,
        arena: &mut Arena,
        old_body: &[Value],
        prologue: Range<usize>,
        sites: &[Site],
        body: &mut Vec<Value>,
    ) {
        body.reserve(old_body.len() + 8 * sites.len());
        let mut sites = sites.iter().peekable();
        let mut next_phi = self.lay_out(arena, prologue, 0, body);
        // New casts of old values. They wait until a run of phis has ended.
        let mut casts = Vec::new();
        let mut rest = old_body;
        loop {
            if casts.is_empty() {
                let stays = |value: &&Value| self.flags[value.0 as usize] & (LIVE | PLACED | HAS_CAST) == LIVE;
                let (unchanged, after) = rest.split_at(rest.iter().take_while(stays).count());
                body.extend_from_slice(unchanged);
                rest = after;
            }
            let Some(&value) = rest.split_off_first() else { break };
            let op = arena.function[value].op;
            if op != Op::Phi {
                body.append(&mut casts);
            }
            if let Some(site) = sites.next_if(|site| site.old == value) {
                next_phi = self.lay_out(arena, site.made.clone(), next_phi, body);
            } else if self.flags[value.0 as usize] & LIVE != 0 {
                body.push(value);
                casts.extend(self.live_cast(arena, value).filter(|_| op != Op::Bitcast));
            }
        }
        debug_assert!(sites.next().is_none(), "the chosen instructions are not in the body's order");
    }

    #[inline(never)]
    fn catch_up(&mut self, arena: &Arena, cursor: Value) {
        while let Some(passed) = self.passed.pop() {
            self.visit(arena, passed, cursor);
        }
    }

    #[inline]
    fn keep(&mut self, value: Value, flags: u8, cursor: Value) {
        let old = self.flags[value.0 as usize];
        self.flags[value.0 as usize] = old | flags;
        if old & LIVE == 0 && (value > cursor || old & PASSED != 0) {
            self.passed.push(value);
        }
    }

    #[inline(always)]
    fn visit(&mut self, arena: &Arena, value: Value, cursor: Value) {
        let function = &arena.function;
        let mut region = arena.side[value.0 as usize].region;
        let op = function[value].op;
        for &operand in function.operands(value) {
            self.keep(operand, if op == Op::Bitcast { LIVE | HAS_CAST } else { LIVE | USED_AS_IS }, cursor);
        }
        if op == Op::Phi {
            self.phis.push((region, value));
            if function[region].op == Op::EndIf {
                self.keep(function[region].fields[1], LIVE, cursor);
            }
        } else if region != ROOT {
            if function[region].op == Op::Else {
                region = function[region].fields[1];
            }
            self.keep(region, LIVE | FILLED, cursor);
        }
    }

    /// Appends what is live of a run of the arena, whose phis start at `next_phi`. Returns where the later phis start.
    fn lay_out(&mut self, arena: &mut Arena, run: Range<usize>, mut next_phi: usize, body: &mut Vec<Value>) -> usize {
        let mut rest = run;
        while let Some(index) = self.lay_out_simple_run(arena, &mut rest, body) {
            let value = Value(index as u32);
            let flags = self.flags[index];
            match arena.function[value].op {
                Op::Const | Op::Undef | Op::Bitcast | Op::Phi => {}
                Op::If | Op::Else | Op::EndIf | Op::Loop | Op::EndLoop => {
                    next_phi = self.lay_out_marker(arena, value, next_phi, body);
                }
                _ if flags & (LIVE | PLACED) != LIVE => {}
                op => match self.live_cast(arena, value) {
                    None => body.push(value),
                    // A read or an input is only bits, so it can be made in the type that its users want.
                    Some(cast)
                        if flags & USED_AS_IS == 0
                            && matches!(op, Op::Read | Op::Input)
                            && arena.function.ty(cast).bits() == 32 =>
                    {
                        arena.function.insts[cast] = Inst { ty: arena.function.ty(cast), ..arena.function[value] };
                        self.flags[cast.0 as usize] |= PLACED;
                        body.push(cast);
                    }
                    Some(cast) => body.extend([value, cast]),
                },
            }
        }
        next_phi
    }

    /// Takes from the start of `run` what goes into the body as it is or not at all, and then returns the next.
    #[inline]
    fn lay_out_simple_run(&self, arena: &Arena, run: &mut Range<usize>, body: &mut Vec<Value>) -> Option<usize> {
        let flags = &self.flags[..run.end];
        let insts = &arena.function.insts.as_values_slice()[..run.end];
        run.find(|&index| {
            if flags[index] & (SIMPLE | HAS_CAST) == SIMPLE {
                body.push(Value(index as u32));
                return false;
            }
            let op = insts[index].op;
            op != Op::Const && (flags[index] & LIVE != 0 || op.is_control())
        })
    }

    /// Lays out a marker and its phis, which start at `first_phi`. Returns where the next join's start.
    fn lay_out_marker(&mut self, arena: &mut Arena, marker: Value, first_phi: usize, body: &mut Vec<Value>) -> usize {
        let Inst { op, fields, .. } = arena.function[marker];
        let opener = if op == Op::If { marker } else { fields[1] };
        let stays = op.has_effect() || self.flags[opener.0 as usize] & FILLED != 0;
        if stays {
            body.push(marker);
        }
        let count = self.phis[first_phi..].iter().take_while(|(join, _)| *join == marker).count();
        let own = &self.phis[first_phi..][..count];
        for &(_, phi) in own {
            if !stays {
                make_select(arena, phi, opener);
                self.flags[phi.0 as usize] |= PLACED;
            }
            body.push(phi);
        }
        body.extend(own.iter().filter_map(|&(_, phi)| self.live_cast(arena, phi)));
        first_phi + count
    }

    #[inline]
    fn live_cast(&self, arena: &Arena, value: Value) -> Option<Value> {
        let cast = arena.side[value.0 as usize].cast;
        (cast != ROOT && self.flags[cast.0 as usize] & LIVE != 0).then_some(cast)
    }
}

fn make_select(arena: &mut Arena, phi: Value, opener: Value) {
    let condition = arena.function[opener].arg(0);
    let arms = arena.function.operands(phi);
    let fields = [condition, arms[0], arms[1]];
    let inst = &mut arena.function.insts[phi];
    inst.op = Op::Select;
    inst.count = 3;
    inst.fields = fields;
}
