//! Finishes a function whose arena a splice has adopted. The function's body still lists the old instructions.

use std::ops::Range;

use super::{HAS_CAST, LIVE, Marks, PASSED, PLACED, USED_AS_IS};
use crate::builder::State;
use crate::builder::arena::{Arena, ROOT};
use crate::builder::loop_exits::close_loops;
use crate::builder::splice::Site;
use crate::{Function, Op, Type, Value};

impl State {
    pub fn finish_splice(&mut self, function: &mut Function, prologue: Range<usize>, sites: &[Site]) {
        let Self { arena, variables, marks, .. } = self;
        let old_body = std::mem::take(&mut function.body);
        variables.fill_phis(arena, &mut marks.aliases);
        if !marks.aliases.is_empty() {
            let is_first_site = |&value: &Value| sites.first().is_some_and(|site| site.old == value);
            let first_site = old_body.iter().position(is_first_site).unwrap_or(old_body.len());
            marks.replace_aliases(arena, &old_body[first_site..], Value(prologue.start as u32));
        }
        // New code takes its operands from closed code, so only a new loop can have a value that leaves it.
        let adds_loop = arena.function.insts.values().skip(prologue.start).any(|inst| inst.op == Op::Loop);
        if !marks.mark_if_nothing_dies(arena, &old_body, prologue.clone(), sites) {
            marks.mark_spliced(arena, &old_body, prologue.clone(), sites);
        }
        // The old phis are in the old body already.
        marks.phis.retain(|&(join, _)| join != ROOT);
        marks.sort_phis();
        marks.lay_out_spliced(arena, &old_body, prologue, sites, &mut function.body);
        arena.exchange(function);
        function.index_body();
        if adds_loop {
            close_loops(function);
        }
    }
}

impl Marks {
    /// Marks what the new code's effects need, and that the sites' instructions are gone. Returns the last old value.
    fn mark_new_effects(&mut self, arena: &Arena, prologue: Range<usize>, sites: &[Site]) -> Value {
        self.reset(arena);
        let last_old = Value(prologue.start as u32 - 1);
        self.keep_effects(arena, prologue, last_old);
        for site in sites {
            self.keep_effects(arena, site.made.clone(), last_old);
            self.flags[site.old.0 as usize] |= PLACED;
        }
        self.catch_up(arena, last_old);
        last_old
    }

    /// Most splices wrap an instruction in more code, which uses all its operands. No old code can then have died, and
    /// the backward pass is spared. Returns false otherwise.
    fn mark_if_nothing_dies(
        &mut self,
        arena: &Arena,
        old_body: &[Value],
        prologue: Range<usize>,
        sites: &[Site],
    ) -> bool {
        let function = &arena.function;
        // The result of a pure instruction is used, or it would not be in the body. That of an effect may not be.
        let may_be_unused = |site: &Site| function[site.old].op.has_effect() && function.ty(site.old) != Type::Void;
        if sites.iter().any(|site| site.made.is_empty() || may_be_unused(site)) {
            return false;
        }
        let last_old = self.mark_new_effects(arena, prologue, sites);
        for site in sites.iter().filter(|site| function.ty(site.old) != Type::Void) {
            self.keep(self.replacements[site.old.0 as usize], LIVE | USED_AS_IS, last_old);
        }
        self.catch_up(arena, last_old);
        let is_kept =
            |operand: &Value| function[*operand].op == Op::Const || self.flags[operand.0 as usize] & LIVE != 0;
        if !sites.iter().all(|site| function.operands(site.old).iter().all(is_kept)) {
            return false;
        }
        for value in old_body {
            self.flags[value.0 as usize] |= LIVE;
        }
        true
    }

    /// An adopted arena is not in program order. So the backward pass is over the old body, and all that is new is
    /// marked from the worklist.
    fn mark_spliced(&mut self, arena: &Arena, old_body: &[Value], prologue: Range<usize>, sites: &[Site]) {
        let last_old = self.mark_new_effects(arena, prologue, sites);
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
                if !site.made.is_empty() {
                    next_phi = self.lay_out(arena, site.made.clone(), next_phi, body);
                }
            } else if self.flags[value.0 as usize] & LIVE != 0 {
                body.push(value);
                casts.extend(self.live_cast(arena, value));
            }
        }
        debug_assert!(sites.next().is_none(), "the chosen instructions are not in the body's order");
    }
}
