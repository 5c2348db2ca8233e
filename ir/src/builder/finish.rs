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
/// Laid out already, though its place in the arena comes later.
const PLACED: u8 = 8;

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
        if !marks.aliases.is_empty() {
            marks.replace_aliases(arena);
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
            marks.replace_aliases(arena);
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
    fn replace_aliases(&mut self, arena: &mut Arena) {
        let replacements = &mut self.replacements;
        replacements.clear();
        replacements.extend(arena.function.insts.keys());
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
        for (phi, same) in self.aliases.drain(..) {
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
        let Function { insts, pool, .. } = &mut arena.function;
        let inline = insts.values_mut().filter(|inst| inst.count != POOLED);
        for operand in inline.flat_map(|inst| &mut inst.fields[..usize::from(inst.count)]).chain(pool) {
            *operand = resolve(replacements, *operand);
        }
    }

    fn mark(&mut self, arena: &Arena) {
        self.flags.clear();
        self.flags.resize(arena.side.len(), 0);
        self.phis.clear();
        for (value, inst) in arena.function.insts.iter().rev() {
            if self.flags[value.0 as usize] & LIVE != 0 || inst.op.has_effect() {
                self.flags[value.0 as usize] |= LIVE;
                self.visit(arena, value, value);
                if !self.passed.is_empty() {
                    self.catch_up(arena, value);
                }
            }
        }
        self.phis.sort_unstable();
    }

    /// An adopted arena is not in program order, so this marks by a worklist alone.
    fn mark_spliced(&mut self, arena: &Arena, old_body: &[Value], prologue: Range<usize>, sites: &[Site]) {
        self.flags.clear();
        self.flags.resize(arena.side.len(), 0);
        self.phis.clear();
        self.keep_effects(arena, prologue);
        let mut sites = sites.iter().peekable();
        for &value in old_body {
            let op = arena.function[value].op;
            if let Some(site) = sites.next_if(|site| site.old == value) {
                self.keep_effects(arena, site.made.clone());
            } else if op.has_effect() || op.is_control() {
                self.keep(value, LIVE, ROOT);
            }
        }
        debug_assert!(sites.next().is_none(), "the chosen instructions are not in the body's order");
        self.catch_up(arena, ROOT);
        // The old phis are in the old body already.
        self.phis.retain(|&(join, _)| join != ROOT);
        self.phis.sort_unstable();
    }

    fn keep_effects(&mut self, arena: &Arena, run: Range<usize>) {
        let made = run.map(|index| Value(index as u32));
        for effect in made.filter(|&new| arena.function[new].op.has_effect()) {
            self.keep(effect, LIVE, ROOT);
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
        for &value in old_body {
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
        if value > cursor && old & LIVE == 0 {
            self.passed.push(value);
        }
    }

    #[inline(always)]
    fn visit(&mut self, arena: &Arena, value: Value, cursor: Value) {
        let function = &arena.function;
        let mut region = arena.side[value.0 as usize].region;
        let op = function[value].op;
        for &operand in function.operands(value) {
            self.keep(operand, if op == Op::Bitcast { LIVE } else { LIVE | USED_AS_IS }, cursor);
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
        for index in run {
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
