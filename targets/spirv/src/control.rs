//! Turns the IR's nested markers into blocks, merges and phis.

use rspirv::spirv::{LoopControl, Op as S, SelectionControl};
use shaderlift_ir::{Op, Value};

use crate::function::Lowering;
use crate::writer::Id;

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
    /// The block from which the first arm reaches the merge, or 0.
    from_then: Id,
    header: Id,
}

struct OpenLoop {
    /// Its position in the body.
    at: usize,
    header: Id,
    latch: Id,
    merge: Id,
    /// Where the header's phis start in the code.
    phis_at: usize,
    first_break: usize,
    first_continue: usize,
}

#[derive(Default)]
pub(crate) struct Flow {
    /// The block that is being filled, or 0 after a jump.
    block: Id,
    ifs: Vec<OpenIf>,
    loops: Vec<OpenLoop>,
    /// The blocks that leave or repeat the open loops.
    breaks: Vec<Id>,
    continues: Vec<Id>,
    /// The serial of each open scope.
    scopes: Vec<u32>,
    last_serial: u32,
}

/// The words of a loop header's phi: opcode, type, id, and a value and a block for each of two edges.
const HEADER_PHI_WORDS: usize = 7;
const BACK_EDGE_VALUE: usize = 5;

impl Flow {
    pub fn reset(&mut self) {
        self.ifs.clear();
        self.loops.clear();
        self.breaks.clear();
        self.continues.clear();
        self.last_serial = 0;
    }

    pub fn cache(&self, id: Id) -> Cached {
        let depth = self.scopes.len() - 1;
        Cached { id, scope: Scope { depth: depth as u32, serial: self.scopes[depth] } }
    }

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
        self.state.flow.scopes.clear();
        self.state.flow.open_scope();
        let first = self.w.id();
        self.label(first);
    }

    pub fn end_body(&mut self) {
        if self.state.flow.block != 0 {
            self.w.code.op(S::Unreachable, []);
        }
    }

    /// Emits the control instruction at this position and any phis after it. Gives the position that follows.
    pub fn control(&mut self, at: usize) -> usize {
        let value = self.function.body()[at];
        match self.function[value].op {
            Op::If => return self.begin_if(at, value),
            Op::Else => self.begin_else(),
            Op::EndIf => return at + 1 + self.end_if(at),
            Op::Loop => return at + 1 + self.begin_loop(at),
            Op::EndLoop => return at + 1 + self.end_loop(at),
            op @ (Op::Break | Op::Continue) => {
                let target = self.leave_iteration(op);
                self.branch(target);
            }
            _ => {
                match self.function.operands(value).first().map(|&result| self.value(result)) {
                    Some(result) => self.w.code.op(S::ReturnValue, [result]),
                    None => self.w.code.op(S::Return, []),
                }
                self.state.flow.block = 0;
            }
        }
        at + 1
    }

    fn begin_if(&mut self, at: usize, opener: Value) -> usize {
        let function = self.function;
        let body = self.function.body();
        let else_at = function.partner(opener);
        let end_at = function.join(opener);
        let condition = self.arg(&function[opener], 0);
        let header = self.state.flow.block;
        let merge = self.w.id();
        let then = &body[at + 1..else_at];
        let otherwise = &body[else_at + 1..end_at];
        // A lone jump needs no construct of its own.
        if let ([jump], []) | ([], [jump]) = (then, otherwise)
            && matches!(function[*jump].op, Op::Break | Op::Continue)
        {
            let target = self.leave_iteration(function[*jump].op);
            let [on_true, on_false] = if otherwise.is_empty() { [target, merge] } else { [merge, target] };
            self.w.code.op(S::BranchConditional, [condition, on_true, on_false]);
            self.label(merge);
            return end_at + 1;
        }
        let then = self.w.id();
        let otherwise = if otherwise.is_empty() { merge } else { self.w.id() };
        self.w.code.op(S::SelectionMerge, [merge, SelectionControl::NONE.bits()]);
        self.w.code.op(S::BranchConditional, [condition, then, otherwise]);
        self.label(then);
        self.state.flow.ifs.push(OpenIf { otherwise, merge, from_then: 0, header });
        self.state.flow.open_scope();
        at + 1
    }

    fn begin_else(&mut self) {
        let flow = &mut self.state.flow;
        let Some(open) = flow.ifs.last_mut() else { return };
        open.from_then = flow.block;
        let otherwise = open.otherwise;
        let merge = open.merge;
        flow.scopes.pop();
        flow.open_scope();
        self.branch(merge);
        if otherwise != merge {
            self.label(otherwise);
        }
    }

    /// This and the next two give the number of phis that they emitted.
    fn end_if(&mut self, at: usize) -> usize {
        let Some(open) = self.state.flow.ifs.pop() else { return 0 };
        let from_else = if open.otherwise == open.merge { open.header } else { self.state.flow.block };
        self.state.flow.scopes.pop();
        self.branch(open.merge);
        self.join(at, open.merge, &[open.from_then, from_else])
    }

    fn begin_loop(&mut self, at: usize) -> usize {
        let [header, body, latch, merge] = std::array::from_fn(|_| self.w.id());
        let entered_from = self.state.flow.block;
        self.branch(header);
        self.label(header);
        let phis = self.function.phis(at);
        let phis_at = self.w.code.0.len();
        for &phi in phis {
            let initial = self.value(self.function.operands(phi)[0]);
            let id = self.w.typed(S::Phi, self.function.ty(phi), [initial, entered_from, initial, latch]);
            self.define(phi, id);
        }
        self.w.code.op(S::LoopMerge, [merge, latch, LoopControl::NONE.bits()]);
        self.branch(body);
        self.label(body);
        let flow = &mut self.state.flow;
        flow.loops.push(OpenLoop {
            at,
            header,
            latch,
            merge,
            phis_at,
            first_break: flow.breaks.len(),
            first_continue: flow.continues.len(),
        });
        flow.open_scope();
        phis.len()
    }

    /// SPIR-V allows one back edge, so every `continue` meets in a latch first.
    fn end_loop(&mut self, at: usize) -> usize {
        let Some(open) = self.state.flow.loops.pop() else { return 0 };
        let mut breaks = std::mem::take(&mut self.state.flow.breaks);
        let mut continues = std::mem::take(&mut self.state.flow.continues);
        self.state.flow.scopes.pop();
        self.label(open.latch);
        for (index, &phi) in self.function.phis(open.at).iter().enumerate() {
            if let Some(next) = self.merge_values(phi, 1, &continues[open.first_continue..]) {
                self.w.code.0[open.phis_at + HEADER_PHI_WORDS * index + BACK_EDGE_VALUE] = next;
            }
        }
        self.branch(open.header);
        let count = self.join(at, open.merge, &breaks[open.first_break..]);
        breaks.truncate(open.first_break);
        continues.truncate(open.first_continue);
        (self.state.flow.breaks, self.state.flow.continues) = (breaks, continues);
        count
    }

    /// Starts the block that `edges` lead to. An edge of 0 is one that is never taken.
    fn join(&mut self, at: usize, label: Id, edges: &[Id]) -> usize {
        self.label(label);
        if edges.iter().all(|&edge| edge == 0) {
            self.w.code.op(S::Unreachable, []);
            self.state.flow.block = 0;
        }
        let phis = self.function.phis(at);
        for &phi in phis {
            let id = self.merge_values(phi, 0, edges);
            self.define(phi, id.unwrap_or_default());
        }
        phis.len()
    }

    /// The value that a phi's operands, from `first` on, bring along `edges`.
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
            self.w.code.0.extend([operand, edge]);
        }
        self.w.code.end(start);
        Some(id)
    }

    /// Notes that the current block breaks or continues, and gives where it goes.
    fn leave_iteration(&mut self, op: Op) -> Id {
        let flow = &mut self.state.flow;
        let Some(open) = flow.loops.last() else { return 0 };
        let (edges, target) =
            if op == Op::Break { (&mut flow.breaks, open.merge) } else { (&mut flow.continues, open.latch) };
        edges.push(flow.block);
        target
    }

    /// Does nothing after a jump.
    fn branch(&mut self, target: Id) {
        if std::mem::take(&mut self.state.flow.block) != 0 {
            self.w.code.op(S::Branch, [target]);
        }
    }

    fn label(&mut self, label: Id) {
        self.w.code.op(S::Label, [label]);
        self.state.flow.block = label;
    }
}
