//! Turns the arena into a finished function, in one sweep back and one forward. Dead code goes,
//! an `if` with empty arms becomes selects, and phis and casts take their places.

use super::State;
use super::arena::{Arena, ROOT};
use crate::function::POOLED;
use crate::{Function, Inst, Op, Value};

const LIVE: u8 = 1;
/// Of an `if`: one of its arms holds something live.
const FILLED: u8 = 2;
/// Used other than through its cast.
const USED_AS_IS: u8 = 4;
/// Laid out ahead of its turn.
const PLACED: u8 = 8;

#[derive(Default)]
pub(super) struct Marks {
    flags: Vec<u8>,
    /// Live values that the sweep has already passed: operands of loops' phis, mostly.
    behind: Vec<Value>,
    /// Each live phi, after its join.
    phis: Vec<(Value, Value)>,
    aliases: Vec<(Value, Value)>,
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
        marks.lay_out(arena, &mut function.body);
        arena.exchange(function);
        function.index_body();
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
            let twin = arena.side(phi).twin;
            if twin != ROOT {
                let cast = arena.cast(same, arena.function.ty(twin));
                replacements.extend((replacements.len()..arena.side.len()).map(|index| Value(index as u32)));
                replacements[twin.0 as usize] = cast;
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
                if !self.behind.is_empty() {
                    self.catch_up(arena, value);
                }
            }
        }
        self.phis.sort_unstable();
    }

    #[inline(never)]
    fn catch_up(&mut self, arena: &Arena, sweep: Value) {
        while let Some(passed) = self.behind.pop() {
            self.visit(arena, passed, sweep);
        }
    }

    #[inline]
    fn keep(&mut self, value: Value, flags: u8, sweep: Value) {
        let old = self.flags[value.0 as usize];
        self.flags[value.0 as usize] = old | flags;
        if value > sweep && old & LIVE == 0 {
            self.behind.push(value);
        }
    }

    #[inline(always)]
    fn visit(&mut self, arena: &Arena, value: Value, sweep: Value) {
        let function = &arena.function;
        let mut region = arena.side[value.0 as usize].region;
        let op = function[value].op;
        for &operand in function.operands(value) {
            self.keep(operand, if op == Op::Bitcast { LIVE } else { LIVE | USED_AS_IS }, sweep);
        }
        if op == Op::Phi {
            self.phis.push((region, value));
            if function[region].op == Op::EndIf {
                self.keep(function[region].fields[1], LIVE, sweep);
            }
        } else if region != ROOT {
            if function[region].op == Op::Else {
                region = function[region].fields[1];
            }
            self.keep(region, LIVE | FILLED, sweep);
        }
    }

    fn lay_out(&mut self, arena: &mut Arena, body: &mut Vec<Value>) {
        body.clear();
        let mut next_phi = 0;
        for index in 0..self.flags.len() {
            let value = Value(index as u32);
            let flags = self.flags[index];
            match arena.function[value].op {
                Op::Const | Op::Undef | Op::Bitcast | Op::Phi => {}
                Op::If | Op::Else | Op::EndIf | Op::Loop | Op::EndLoop => {
                    next_phi = self.lay_out_marker(arena, value, next_phi, body);
                }
                _ if flags & (LIVE | PLACED) != LIVE => {}
                op => match self.live_twin(arena, value) {
                    None => body.push(value),
                    // These give bits, so they can give them in the type that is wanted.
                    Some(twin)
                        if flags & USED_AS_IS == 0
                            && matches!(op, Op::Read | Op::Input)
                            && arena.function.ty(twin).bits() == 32 =>
                    {
                        arena.function.insts[twin] = Inst { ty: arena.function.ty(twin), ..arena.function[value] };
                        self.flags[twin.0 as usize] |= PLACED;
                        body.push(twin);
                    }
                    Some(twin) => body.extend([value, twin]),
                },
            }
        }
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
        body.extend(own.iter().filter_map(|&(_, phi)| self.live_twin(arena, phi)));
        first_phi + count
    }

    #[inline]
    fn live_twin(&self, arena: &Arena, value: Value) -> Option<Value> {
        let twin = arena.side[value.0 as usize].twin;
        (twin != ROOT && self.flags[twin.0 as usize] & LIVE != 0).then_some(twin)
    }
}

fn make_select(arena: &mut Arena, phi: Value, opener: Value) {
    let condition = arena.function[opener].arg(0);
    let arms = arena.function.operands(phi);
    let fields = [condition, arms[0], arms[1]];
    let inst = &mut arena.function.insts[phi];
    (inst.op, inst.count, inst.fields) = (Op::Select, 3, fields);
}
