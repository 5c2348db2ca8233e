//! Turns the arena into a finished function, in one backward pass that marks what is live and one forward pass that
//! lays it out. Dead code goes, an `if` with empty arms becomes selects, and phis and casts take their places.

mod spliced;

use std::ops::Range;

use super::State;
use super::arena::{Arena, ROOT};
use super::loop_exits::close_loops;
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
            marks.replace_aliases(arena, &[], first);
        }
        marks.mark(arena);
        function.body.clear();
        marks.lay_out(arena, 0..arena.side.len(), 0, &mut function.body);
        arena.exchange(function);
        function.index_body();
        close_loops(function);
    }
}

impl Marks {
    /// Replaces the operands of all phis, of `users`, and of every instruction from `first_user` on.
    fn replace_aliases(&mut self, arena: &mut Arena, users: &[Value], first_user: Value) {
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
        let replace_fields = |inst: &mut Inst| {
            if inst.op.is_simple() {
                replace(&mut inst.fields);
            } else if inst.count != POOLED {
                replace(&mut inst.fields[..usize::from(inst.count)]);
            }
        };
        let Function { insts, pool, .. } = &mut arena.function;
        for &user in users {
            replace_fields(&mut insts[user]);
        }
        for inst in insts.values_mut().skip(first_user.0 as usize) {
            replace_fields(inst);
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

    fn sort_phis(&mut self) {
        self.phis.sort_unstable_by_key(|&(join, phi)| u64::from(join.0) << 32 | u64::from(phi.0));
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
            // In a splice, an old cast is laid out where it was, like any other user.
            let is_own_cast = op == Op::Bitcast && arena.side[operand.0 as usize].cast == value;
            self.keep(operand, if is_own_cast { LIVE | HAS_CAST } else { LIVE | USED_AS_IS }, cursor);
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
