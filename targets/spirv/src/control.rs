//! Turns the IR's nested markers into SPIR-V's blocks, merges and phis.
//!
//! An `if` becomes a selection with its merge block. A loop becomes four blocks:
//!
//! ```text
//! header:  phis, OpLoopMerge merge latch
//! body:    ...                              // `break` goes to merge, and `continue` to latch.
//! latch:   phis, OpBranch header
//! merge:   phis
//! ```
//!
//! The header's phis are written before their values from the latch exist, and are patched when the loop ends.

use rspirv::spirv::{LoopControl, Op as S, SelectionControl};
use shaderlift_ir::{Op, Value};

use crate::function::Lowering;
use crate::writer::{Id, NO_ID};

/// An arm, a loop's body or a whole function. What it defines may be used until it ends.
#[derive(Clone, Copy, Default)]
pub(crate) struct Scope {
    depth: u32,
    serial: u32,
}

/// A result that may be reused for as long as its scope is open.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cached {
    id: Id,
    scope: Scope,
}

struct OpenIf {
    otherwise: Id,
    merge: Id,
    /// The block from which the first arm reaches the merge, or [`NO_ID`] if it does not.
    from_then: Id,
    header: Id,
}

struct OpenLoop {
    /// The loop's position in the function's body.
    position: usize,
    header: Id,
    latch: Id,
    merge: Id,
    /// Where the header's phis start in the code.
    first_phi_word: usize,
    first_break: usize,
    first_continue: usize,
}

/// The constructs that are open at the present instruction.
#[derive(Default)]
pub(crate) struct ControlState {
    /// The block that is being filled, or [`NO_ID`] after a jump.
    block: Id,
    ifs: Vec<OpenIf>,
    loops: Vec<OpenLoop>,
    /// The blocks that leave or repeat the open loops.
    breaks: Vec<Id>,
    continues: Vec<Id>,
    /// The serial number of each open scope.
    scopes: Vec<u32>,
    last_serial: u32,
}

/// The words of a loop header's phi: opcode, type, id, and a value and a block for each of two edges.
const HEADER_PHI_WORDS: usize = 7;
const BACK_EDGE_VALUE: usize = 5;

impl ControlState {
    pub fn reset(&mut self) {
        self.ifs.clear();
        self.loops.clear();
        self.breaks.clear();
        self.continues.clear();
        self.last_serial = 0;
    }

    /// Remembers a result of the present scope.
    pub fn cache(&self, id: Id) -> Cached {
        let depth = self.scopes.len() - 1;
        Cached { id, scope: Scope { depth: depth as u32, serial: self.scopes[depth] } }
    }

    /// Returns a remembered result, if its scope is still open. Then it dominates the present instruction.
    #[inline]
    pub fn reuse(&self, cached: Cached) -> Option<Id> {
        (self.scopes.get(cached.scope.depth as usize) == Some(&cached.scope.serial)).then_some(cached.id)
    }

    fn open_scope(&mut self) {
        self.last_serial += 1;
        self.scopes.push(self.last_serial);
    }
}

impl Lowering<'_> {
    pub fn begin_body(&mut self) {
        self.state.control.scopes.clear();
        self.state.control.open_scope();
        let first = self.w.id();
        self.label(first);
    }

    pub fn end_body(&mut self) {
        if self.state.control.block != NO_ID {
            self.w.code.op(S::Unreachable, []);
        }
    }

    /// Emits the control instruction at this position and any phis after it. Returns the position that follows.
    pub fn control(&mut self, position: usize) -> usize {
        let value = self.function.body()[position];
        match self.function[value].op {
            Op::If => return self.begin_if(position, value),
            Op::Else => self.begin_else(),
            Op::EndIf => self.end_if(position),
            Op::Loop => self.begin_loop(position),
            Op::EndLoop => self.end_loop(position),
            op @ (Op::Break | Op::Continue) => {
                let target = self.leave_iteration(op);
                self.branch(target);
            }
            _ => self.emit_return(value),
        }
        position + 1 + self.function.phis(position).len()
    }

    fn emit_return(&mut self, value: Value) {
        match self.function.operands(value).first() {
            Some(&result) => {
                let result = self.value(result);
                self.w.code.op(S::ReturnValue, [result]);
            }
            None => self.w.code.op(S::Return, []),
        }
        self.state.control.block = NO_ID;
    }

    /// Returns the position of the next instruction to emit.
    fn begin_if(&mut self, position: usize, opener: Value) -> usize {
        let function = self.function;
        let body = self.function.body();
        let else_position = function.partner(opener);
        let end_position = function.join(opener);
        let condition = self.arg(&function[opener], 0);
        let header = self.state.control.block;
        let merge = self.w.id();
        let then = &body[position + 1..else_position];
        let otherwise = &body[else_position + 1..end_position];
        // A lone jump needs no construct of its own.
        if let ([jump], []) | ([], [jump]) = (then, otherwise)
            && matches!(function[*jump].op, Op::Break | Op::Continue)
        {
            let target = self.leave_iteration(function[*jump].op);
            let [on_true, on_false] = if otherwise.is_empty() { [target, merge] } else { [merge, target] };
            self.w.code.op(S::BranchConditional, [condition, on_true, on_false]);
            self.label(merge);
            return end_position + 1;
        }
        let then = self.w.id();
        let otherwise = if otherwise.is_empty() { merge } else { self.w.id() };
        self.w.code.op(S::SelectionMerge, [merge, SelectionControl::NONE.bits()]);
        self.w.code.op(S::BranchConditional, [condition, then, otherwise]);
        self.label(then);
        self.state.control.ifs.push(OpenIf { otherwise, merge, from_then: NO_ID, header });
        self.state.control.open_scope();
        position + 1
    }

    fn begin_else(&mut self) {
        let control = &mut self.state.control;
        let Some(open) = control.ifs.last_mut() else { return };
        open.from_then = control.block;
        let otherwise = open.otherwise;
        let merge = open.merge;
        control.scopes.pop();
        control.open_scope();
        self.branch(merge);
        if otherwise != merge {
            self.label(otherwise);
        }
    }

    fn end_if(&mut self, position: usize) {
        let Some(open) = self.state.control.ifs.pop() else { return };
        let from_else = if open.otherwise == open.merge { open.header } else { self.state.control.block };
        self.state.control.scopes.pop();
        self.branch(open.merge);
        self.join(position, open.merge, &[open.from_then, from_else]);
    }

    fn begin_loop(&mut self, position: usize) {
        let [header, body, latch, merge] = std::array::from_fn(|_| self.w.id());
        let entered_from = self.state.control.block;
        self.branch(header);
        self.label(header);
        let phis = self.function.phis(position);
        let first_phi_word = self.w.code.words.len();
        for &phi in phis {
            let initial = self.value(self.function.operands(phi)[0]);
            let id = self.w.typed(S::Phi, self.function.ty(phi), [initial, entered_from, initial, latch]);
            self.define(phi, id);
        }
        self.w.code.op(S::LoopMerge, [merge, latch, LoopControl::NONE.bits()]);
        self.branch(body);
        self.label(body);
        let control = &mut self.state.control;
        control.loops.push(OpenLoop {
            position,
            header,
            latch,
            merge,
            first_phi_word,
            first_break: control.breaks.len(),
            first_continue: control.continues.len(),
        });
        control.open_scope();
    }

    /// SPIR-V allows one back edge, so every `continue` meets in a latch first.
    fn end_loop(&mut self, position: usize) {
        let Some(open) = self.state.control.loops.pop() else { return };
        let mut breaks = std::mem::take(&mut self.state.control.breaks);
        let mut continues = std::mem::take(&mut self.state.control.continues);
        self.state.control.scopes.pop();
        self.label(open.latch);
        for (index, &phi) in self.function.phis(open.position).iter().enumerate() {
            if let Some(next) = self.merge_values(phi, 1, &continues[open.first_continue..]) {
                self.w.code.words[open.first_phi_word + HEADER_PHI_WORDS * index + BACK_EDGE_VALUE] = next;
            }
        }
        self.branch(open.header);
        self.join(position, open.merge, &breaks[open.first_break..]);
        breaks.truncate(open.first_break);
        continues.truncate(open.first_continue);
        self.state.control.breaks = breaks;
        self.state.control.continues = continues;
    }

    /// Starts the block that `edges` lead to. An edge of [`NO_ID`] is one that is never taken.
    fn join(&mut self, position: usize, label: Id, edges: &[Id]) {
        self.label(label);
        if edges.iter().all(|&edge| edge == NO_ID) {
            self.w.code.op(S::Unreachable, []);
            self.state.control.block = NO_ID;
        }
        let phis = self.function.phis(position);
        for &phi in phis {
            let id = self.merge_values(phi, 0, edges);
            self.define(phi, id.unwrap_or(NO_ID));
        }
    }

    /// Returns the value that a phi's operands, from `first` on, bring along `edges`. One edge needs no `OpPhi`.
    fn merge_values(&mut self, phi: Value, first: usize, edges: &[Id]) -> Option<Id> {
        let operands = &self.function.operands(phi)[first..];
        if edges.len() < 2 {
            return operands.first().map(|&only| self.value(only));
        }
        let ty = self.w.ty(self.function.ty(phi));
        let id = self.w.id();
        let start = self.w.code.begin(S::Phi, &[ty, id]);
        for (&operand, &edge) in operands.iter().zip(edges) {
            let operand = self.value(operand);
            self.w.code.words.extend([operand, edge]);
        }
        self.w.code.end(start);
        Some(id)
    }

    /// Records that the current block breaks or continues, and returns where it goes.
    fn leave_iteration(&mut self, op: Op) -> Id {
        let control = &mut self.state.control;
        let Some(open) = control.loops.last() else { return NO_ID };
        let (edges, target) =
            if op == Op::Break { (&mut control.breaks, open.merge) } else { (&mut control.continues, open.latch) };
        edges.push(control.block);
        target
    }

    /// Ends the current block with a jump, unless it has ended already.
    fn branch(&mut self, target: Id) {
        if self.state.control.block != NO_ID {
            self.w.code.op(S::Branch, [target]);
        }
        self.state.control.block = NO_ID;
    }

    fn label(&mut self, label: Id) {
        self.w.code.op(S::Label, [label]);
        self.state.control.block = label;
    }
}
