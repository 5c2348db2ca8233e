//! Puts a finished function into loop-closed form: a value leaves its loop only through a phi at the loop's end.
//!
//! ```text
//! loop                          loop
//!   %x = ...                      %x = ...
//!   if %c { break }      =>       if %c { break }
//! end_loop                      end_loop
//! store 0, %x                   %last = phi %x
//!                               store 0, %last
//! ```
//!
//! The two are different things, since lanes may leave in different iterations: `%x` can be uniform where `%last` is not.
//! And a pass that adds a way out of a loop need not look for the uses after it. The builder sees through these phis while
//! it copies a function, so they hinder no folding.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use super::arena::ROOT;
use crate::analysis::side_table;
use crate::function::POOLED;
use crate::{Function, Immediate, Inst, Op, Value};

struct Loop {
    parent: u32,
    breaks: u32,
    /// The position of its `end_loop`, once that has been passed.
    end: Option<usize>,
}

struct Closer {
    /// In the order of their headers. The first stands for the function, and never ends.
    loops: Vec<Loop>,
    /// The number of the innermost loop around each value.
    homes: SecondaryMap<Value, u32>,
    exit_phis: SecondaryMap<Value, PackedOption<Value>>,
    /// Each new phi, after the position of its `end_loop`.
    added: Vec<(usize, Value)>,
}

/// Adds the phis that are missing. Linear, in the function and in the operands of those phis.
pub(super) fn close_loops(function: &mut Function) {
    if !function.ops().contains(Op::Loop) {
        return;
    }
    let mut closer = Closer {
        loops: vec![Loop { parent: 0, breaks: 0, end: None }],
        homes: side_table(function, 0),
        exit_phis: SecondaryMap::new(),
        added: Vec::new(),
    };
    closer.scan(function);
    if closer.added.is_empty() {
        return;
    }
    closer.added.sort_unstable();
    let mut added = closer.added.into_iter().peekable();
    for (position, value) in std::mem::take(&mut function.body).into_iter().enumerate() {
        function.body.push(value);
        while let Some((_, phi)) = added.next_if(|&(end, _)| end == position) {
            function.body.push(phi);
        }
    }
    function.index_body();
}

impl Closer {
    fn scan(&mut self, function: &mut Function) {
        let mut innermost = 0;
        for position in 0..function.body.len() {
            let value = function.body[position];
            let op = function[value].op;
            if op.is_edge() {
                let edge = function.edge(value);
                let number = edge.number;
                let first_phi = function.join(value) + 1;
                for phi in first_phi..first_phi + edge.phis.len() {
                    self.close_operand(function, function.body[phi], number);
                }
            } else if op != Op::Phi {
                for index in 0..function.operands(value).len() {
                    self.close_operand(function, value, index);
                }
            }
            self.homes[value] = innermost;
            match op {
                Op::Loop => {
                    self.loops.push(Loop { parent: innermost, breaks: 0, end: None });
                    innermost = self.loops.len() as u32 - 1;
                }
                Op::Break => self.loops[innermost as usize].breaks += 1,
                Op::EndLoop => {
                    self.loops[innermost as usize].end = Some(position);
                    innermost = self.loops[innermost as usize].parent;
                }
                _ => {}
            }
        }
    }

    /// Takes an operand through the exit of each loop around it that has ended.
    #[inline]
    fn close_operand(&mut self, function: &mut Function, user: Value, index: usize) {
        let mut operand = function.operands(user)[index];
        while let Some(end) = self.loops[self.homes[operand] as usize].end {
            operand = self.exit_phis[operand].expand().unwrap_or_else(|| self.add_phi(function, operand, end));
            function.operands_mut(user)[index] = operand;
        }
    }

    fn add_phi(&mut self, function: &mut Function, value: Value, end: usize) -> Value {
        let Loop { parent, breaks, .. } = self.loops[self.homes[value] as usize];
        let fields = [Value(function.pool.len() as u32), Value(breaks), ROOT];
        function.pool.extend(std::iter::repeat_n(value, breaks as usize));
        let inst = Inst { op: Op::Phi, immediate: Immediate::None, count: POOLED, fields, ..function[value] };
        let phi = function.insts.push(inst);
        self.homes[phi] = parent;
        self.exit_phis[value] = phi.into();
        self.added.push((end, phi));
        phi
    }
}
