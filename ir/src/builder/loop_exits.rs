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

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};

use super::arena::ROOT;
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
    homes: Vec<u32>,
    exit_phis: SecondaryMap<Value, PackedOption<Value>>,
    /// Each new phi, after the position of its `end_loop`.
    added: Vec<(usize, Value)>,
}

/// Adds the phis that are missing. Linear, in the function and in the operands of those phis.
pub(super) fn close_loops(function: &mut Function) {
    let Some(first_loop) = function.values_of(Op::Loop).next() else { return };
    let mut closer = Closer {
        loops: vec![Loop { parent: 0, breaks: 0, end: None }],
        homes: vec![0; function.value_count()],
        exit_phis: SecondaryMap::new(),
        added: Vec::new(),
    };
    closer.scan(function, function.join(first_loop));
    if closer.added.is_empty() {
        return;
    }
    closer.added.sort_unstable();
    let old_body = std::mem::take(&mut function.body);
    function.body.reserve(old_body.len() + closer.added.len());
    let mut copied = 0;
    for (end, phi) in closer.added {
        function.body.extend_from_slice(&old_body[copied..end + 1]);
        function.body.push(phi);
        copied = end + 1;
    }
    function.body.extend_from_slice(&old_body[copied..]);
    function.index_body();
}

impl Closer {
    /// Closes the operands from the first loop's position on.
    fn scan(&mut self, function: &mut Function, start: usize) {
        let mut innermost = 0;
        let mut position = start;
        while let Some(&value) = function.body.get(position) {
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
            self.homes[value.index()] = innermost;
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
            position += 1;
            position += self.skip_closed(function, position, innermost);
        }
    }

    /// Passes over the simple instructions from `start` on whose operands are from the innermost loop or from none.
    /// Returns their number.
    #[inline]
    fn skip_closed(&mut self, function: &Function, start: usize, innermost: u32) -> usize {
        let homes = &mut self.homes[..];
        let rest = &function.body[start..];
        for (count, &value) in rest.iter().enumerate() {
            let inst = &function[value];
            let is_closed = |field: &Value| homes[field.index()] == 0 || homes[field.index()] == innermost;
            if !inst.op.is_simple() || !inst.fields.iter().all(is_closed) {
                return count;
            }
            homes[value.index()] = innermost;
        }
        rest.len()
    }

    /// Takes an operand through the exit of each loop around it that has ended.
    #[inline]
    fn close_operand(&mut self, function: &mut Function, user: Value, index: usize) {
        let mut operand = function.operands(user)[index];
        while let Some(end) = self.loops[self.homes[operand.index()] as usize].end {
            operand = self.exit_phis[operand].expand().unwrap_or_else(|| self.add_phi(function, operand, end));
            function.operands_mut(user)[index] = operand;
        }
    }

    fn add_phi(&mut self, function: &mut Function, value: Value, end: usize) -> Value {
        let Loop { parent, breaks, .. } = self.loops[self.homes[value.index()] as usize];
        let fields = [Value(function.pool.len() as u32), Value(breaks), ROOT];
        function.pool.extend(std::iter::repeat_n(value, breaks as usize));
        let inst = Inst { op: Op::Phi, immediate: Immediate::None, count: POOLED, fields, ..function[value] };
        let phi = function.insts.push(inst);
        self.homes.push(parent);
        self.exit_phis[value] = phi.into();
        self.added.push((end, phi));
        phi
    }
}
