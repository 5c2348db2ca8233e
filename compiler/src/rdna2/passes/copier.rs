//! Copies a function through the builder, as `rewrite` does. Unlike that, it lets a pass replace any operand, a
//! branch's too, and keeps several copies of each value.

use std::ops::Range;

use shaderlift_ir::{Builder, Function, Op, Value, Variable};

use super::at;

pub(super) struct Copier<'a> {
    pub old: &'a Function,
    pub b: &'a Builder,
    copies: usize,
    new: Vec<Option<Value>>,
    /// For each open construct, the variables that carry its phis: a loop's header's, then its exit's.
    ifs: Vec<Variable>,
    loops: Vec<(Variable, Variable)>,
}

impl<'a> Copier<'a> {
    pub fn new(old: &'a Function, b: &'a Builder, copies: usize) -> Self {
        Self { old, b, copies, new: vec![None; old.value_count() * copies], ifs: Vec::new(), loops: Vec::new() }
    }

    pub fn value(&self, old: Value, copy: usize) -> Value {
        self.new[at(old) * self.copies + copy].unwrap_or_else(|| match self.old.constant(old) {
            Some(bits) => self.b.constant(self.old.ty(old), bits),
            None => self.b.undef(self.old.ty(old)),
        })
    }

    pub fn set(&mut self, old: Value, copy: usize, new: Value) {
        self.new[at(old) * self.copies + copy] = Some(new);
    }

    /// Builds an instruction again, on what `operand` gives for each of its operands.
    pub fn rebuild(&self, old: Value, mut operand: impl FnMut(Value) -> Value) -> Value {
        let inst = &self.old[old];
        let operands = self.old.operands(old);
        if inst.op.is_image() {
            let given = self.old.image_operands(old);
            let new = given.iter().fold(given, |new, (role, value)| new.with(role, operand(value)));
            return self.b.image(inst.op, inst.ty, *self.old.image_access(old), &new);
        }
        let mut inline = [old; 12];
        match inline.get_mut(..operands.len()) {
            Some(new) => {
                for (new, &value) in new.iter_mut().zip(operands) {
                    *new = operand(value);
                }
                self.b.inst(inst.op, inst.ty, inst.immediate, new)
            }
            None => self.b.inst(
                inst.op,
                inst.ty,
                inst.immediate,
                &operands.iter().map(|&value| operand(value)).collect::<Vec<_>>(),
            ),
        }
    }

    /// Copies a control instruction, with these copies of the phis that it leads to.
    pub fn control(
        &mut self,
        value: Value,
        copies: Range<usize>,
        mut operand: impl FnMut(&Self, Value, usize) -> Value,
    ) {
        let old = self.old;
        let b = self.b;
        let count = copies.len();
        let places =
            |phis: &'a [Value]| phis.iter().flat_map(|&phi| copies.clone().map(move |copy| (phi, copy))).enumerate();
        let carried = match (old[value].op, self.ifs.last(), self.loops.last()) {
            (Op::If, ..) => {
                self.ifs.push(b.variables(count * old.phis(old.join(value)).len()));
                return b.begin_if(operand(self, old[value].arg(0), copies.start));
            }
            (Op::Loop, ..) => {
                let [header, exit] =
                    [old.join(value), old.partner(value)].map(|join| b.variables(count * old.phis(join).len()));
                self.loops.push((header, exit));
                header
            }
            (Op::Else | Op::EndIf, Some(&carried), _) | (Op::Continue, _, Some(&(carried, _))) => carried,
            (Op::Break | Op::EndLoop, _, Some(&(_, exit))) => exit,
            _ => return b.ret(),
        };
        if old[value].op != Op::EndLoop {
            let edge = old.edge(value);
            for (index, (phi, copy)) in places(edge.phis) {
                b.set(carried.nth(index), operand(self, old.operands(phi)[edge.number], copy));
            }
        }
        match old[value].op {
            Op::Else => return b.begin_else(),
            Op::Continue => return b.continue_loop(),
            Op::Break => return b.break_loop(),
            Op::Loop => b.begin_loop(),
            Op::EndIf => b.end_if(),
            _ => b.end_loop(),
        }
        for (index, (phi, copy)) in places(old.phis(old.join(value))) {
            self.set(phi, copy, b.get(carried.nth(index), old.ty(phi)));
        }
        let freed = match old[value].op {
            Op::EndIf => self.ifs.pop(),
            Op::EndLoop => self.loops.pop().map(|(header, _)| header),
            _ => None,
        };
        if let Some(first) = freed {
            b.release(first);
        }
    }
}
