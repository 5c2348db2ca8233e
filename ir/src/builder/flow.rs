//! Structured control flow.

use std::ops::Range;

use super::variables::Snapshot;
use super::{Builder, State};
use crate::{Immediate, Op, Type, Value};

enum Frame {
    /// An `if` whose condition is constant, or that is itself unreachable. It leaves no instruction.
    Decided {
        runs_else: bool,
        then_ends: Option<bool>,
    },
    If {
        entry: Snapshot,
        then_end: Option<Snapshot>,
        in_else: bool,
    },
    Loop {
        merges: Range<usize>,
        first_jump: usize,
    },
    DeadLoop,
}

#[derive(Default)]
pub(super) struct OpenConstructs {
    frames: Vec<Frame>,
    /// The edge into each open loop that can run.
    loop_entries: Vec<Snapshot>,
    /// The `break`s and `continue`s of the open loops.
    jumps: Vec<(Op, Snapshot)>,
    edges: Vec<Snapshot>,
}

impl OpenConstructs {
    pub fn clear(&mut self) {
        self.frames.clear();
        self.loop_entries.clear();
        self.jumps.clear();
    }
}

impl Builder {
    /// Whether an instruction made now can run.
    pub fn is_reachable(&self) -> bool {
        self.0.borrow().arena.reachable
    }

    /// Opens an `if`. A constant condition leaves only the arm that runs.
    pub fn begin_if(&self, condition: Value) {
        self.0.borrow_mut().begin_if(condition);
    }

    /// Opens the second arm. An `if` need not have one.
    pub fn begin_else(&self) {
        self.0.borrow_mut().begin_else();
    }

    /// Closes the innermost `if`.
    pub fn end_if(&self) {
        self.0.borrow_mut().end_if();
    }

    /// Opens a loop.
    pub fn begin_loop(&self) {
        self.0.borrow_mut().begin_loop();
    }

    /// A body that reaches its end starts its next iteration.
    pub fn end_loop(&self) {
        self.0.borrow_mut().end_loop();
    }

    /// Leaves the innermost loop.
    pub fn break_loop(&self) {
        self.0.borrow_mut().jump(Op::Break);
    }

    /// Starts the next iteration of the innermost loop.
    pub fn continue_loop(&self) {
        self.0.borrow_mut().jump(Op::Continue);
    }

    /// Returns with no result.
    pub fn ret(&self) {
        self.leave(&[]);
    }

    /// Returns a helper's result.
    pub fn return_value(&self, result: Value) {
        self.leave(&[result]);
    }

    fn leave(&self, result: &[Value]) {
        self.inst(Op::Return, Type::Void, Immediate::None, result);
        self.0.borrow_mut().arena.reachable = false;
    }

    /// An `if` with one arm.
    pub fn when(&self, condition: Value, then: impl FnOnce()) {
        self.begin_if(condition);
        then();
        self.end_if();
    }

    /// Leaves the innermost loop if the condition holds.
    pub fn break_when(&self, condition: Value) {
        self.when(condition, || self.break_loop());
    }

    /// The value of whichever arm runs.
    pub fn branch(&self, condition: Value, then: impl FnOnce() -> Value, otherwise: impl FnOnce() -> Value) -> Value {
        let result = self.variables(1);
        self.begin_if(condition);
        let first = then();
        self.set(result, first);
        self.begin_else();
        self.set(result, otherwise());
        self.end_if();
        let value = self.get(result, self.ty(first));
        self.release(result);
        value
    }
}

impl State {
    fn open<const N: usize>(&mut self, op: Op, operands: [Value; N]) -> Value {
        let marker = self.mark(op, operands);
        self.arena.side(marker).is_open = true;
        self.arena.region = marker;
        marker
    }

    fn mark<const N: usize>(&mut self, op: Op, operands: [Value; N]) -> Value {
        self.arena.push(self.arena.new_inst(op, Type::Void, Immediate::None, operands), self.arena.region)
    }

    /// Leaves the innermost region, and returns its marker.
    fn close(&mut self) -> Value {
        let marker = self.arena.region;
        self.arena.side(marker).is_open = false;
        self.arena.region = self.arena.side(marker).region;
        marker
    }

    fn begin_if(&mut self, condition: Value) {
        let known = self.arena.function.constant(condition);
        let frame = if !self.arena.reachable || known.is_some() {
            let runs_else = self.arena.reachable && known == Some(0);
            self.arena.reachable &= known == Some(1);
            Frame::Decided { runs_else, then_ends: None }
        } else {
            self.open(Op::If, [condition]);
            Frame::If { entry: self.variables.save(), then_end: None, in_else: false }
        };
        self.flow.frames.push(frame);
    }

    fn begin_else(&mut self) {
        match self.flow.frames.last_mut() {
            Some(Frame::Decided { runs_else, then_ends: then_ends @ None }) => {
                *then_ends = Some(std::mem::replace(&mut self.arena.reachable, *runs_else));
            }
            Some(Frame::If { entry, then_end, in_else: in_else @ false, .. }) => {
                *in_else = true;
                *then_end = self.arena.reachable.then(|| self.variables.save());
                self.variables.restore(*entry);
                self.arena.reachable = true;
                let opener = self.close();
                let marker = self.open(Op::Else, []);
                self.arena.function.insts[marker].fields[1] = opener;
            }
            _ => {}
        }
    }

    fn end_if(&mut self) {
        self.begin_else();
        match self.flow.frames.pop() {
            Some(Frame::Decided { then_ends, .. }) => self.arena.reachable |= then_ends == Some(true),
            Some(Frame::If { entry, then_end, .. }) => {
                let otherwise = self.close();
                let join = self.mark(Op::EndIf, []);
                self.arena.function.insts[join].fields[1] = self.arena.function[otherwise].fields[1];
                match then_end {
                    Some(then_end) if self.arena.reachable => {
                        let edges = [then_end, self.variables.save()];
                        self.variables.join(&self.arena, join, &edges);
                    }
                    Some(then_end) => self.variables.restore(then_end),
                    None => {}
                }
                self.arena.reachable |= then_end.is_some();
                self.variables.discard(entry);
            }
            _ => unreachable!("end_if outside an if"),
        }
    }

    fn begin_loop(&mut self) {
        if !self.arena.reachable {
            return self.flow.frames.push(Frame::DeadLoop);
        }
        let header = self.open(Op::Loop, []);
        self.flow.loop_entries.push(self.variables.save_loop_entry());
        let first_jump = self.flow.jumps.len();
        self.flow.frames.push(Frame::Loop { merges: self.variables.enter_loop(header), first_jump });
    }

    fn jump(&mut self, op: Op) {
        if std::mem::take(&mut self.arena.reachable) {
            let entry = *self.flow.loop_entries.last().expect("a jump is inside a loop");
            self.mark(op, []);
            self.flow.jumps.push((op, self.variables.save_jump(entry)));
        }
    }

    fn end_loop(&mut self) {
        self.jump(Op::Continue);
        let (merges, first_jump) = match self.flow.frames.pop() {
            Some(Frame::Loop { merges, first_jump }) => (merges, first_jump),
            Some(Frame::DeadLoop) => return,
            _ => unreachable!("end_loop outside a loop"),
        };
        self.close();
        let join = self.mark(Op::EndLoop, []);
        let OpenConstructs { jumps, edges, .. } = &mut self.flow;
        let of_kind = |op: Op| jumps[first_jump..].iter().filter(move |jump| jump.0 == op).map(|jump| jump.1);
        edges.clear();
        edges.extend(of_kind(Op::Continue).chain(of_kind(Op::Break)));
        let (backs, exits) = edges.split_at(of_kind(Op::Continue).count());
        self.variables.close_loop(&self.arena, merges, backs, exits);
        self.arena.reachable = !exits.is_empty();
        if self.arena.reachable {
            self.variables.join(&self.arena, join, exits);
        }
        jumps.truncate(first_jump);
        let entry = self.flow.loop_entries.pop().expect("an open loop has an entry");
        self.variables.discard(entry);
    }
}
