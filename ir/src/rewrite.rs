//! Copies a function through the builder, which is how a pass changes one. The copy is folded,
//! numbered and cleaned of dead code like any new function. Linear.

use crate::{Builder, Function, ImageOperands, Op, Type, Value, Variable};

/// What a pass sees while its function is copied.
pub struct Rewriter<'a> {
    pub old: &'a Function,
    pub b: &'a Builder,
    retype: fn(Type) -> Type,
    new: Vec<Option<Value>>,
    /// For each open construct, the variables that carry its phis: a loop's header's, then its exit's.
    ifs: Vec<Variable>,
    loops: Vec<(Variable, Variable)>,
}

/// Rebuilds `function`. For each instruction but control flow and phis, `replace` either builds what
/// stands for it and returns its result (any value, if it has none), or returns `None` to have it copied.
pub fn rewrite(function: &mut Function, b: &Builder, replace: impl FnMut(&Rewriter, Value) -> Option<Value>) {
    copy(function, b, |ty| ty, |_| {}, replace, |_, _| {});
}

/// As [`rewrite`], for a pass that carries one type's bits in another.
pub fn rewrite_retyped(
    function: &mut Function,
    b: &Builder,
    retype: fn(Type) -> Type,
    replace: impl FnMut(&Rewriter, Value) -> Option<Value>,
) {
    for ty in &mut function.parameters {
        *ty = retype(*ty);
    }
    function.result = retype(function.result);
    copy(function, b, retype, |_| {}, replace, |_, _| {});
}

/// As [`rewrite`], and `defined` is called right behind each value's definition, a phi's too.
pub fn rewrite_watching(
    function: &mut Function,
    b: &Builder,
    replace: impl FnMut(&Rewriter, Value) -> Option<Value>,
    defined: impl FnMut(&Rewriter, Value),
) {
    copy(function, b, |ty| ty, |_| {}, replace, defined);
}

/// Copies `function`, and lets `before` build something ahead of each instruction, control flow included.
pub fn rewrite_inserting(function: &mut Function, b: &Builder, before: impl FnMut(Value)) {
    copy(function, b, |ty| ty, before, |_, _| None, |_, _| {});
}

/// Rebuilds `function` as `steps` does, with [`Rewriter::step`] and control flow of its own.
pub fn rewrite_stepping(function: &mut Function, b: &Builder, steps: impl FnOnce(&mut Rewriter)) {
    let new = vec![None; function.value_count()];
    steps(&mut Rewriter { old: function, b, retype: |ty| ty, new, ifs: vec![], loops: vec![] });
    b.finish(function);
}

fn copy(
    function: &mut Function,
    b: &Builder,
    retype: fn(Type) -> Type,
    mut before: impl FnMut(Value),
    mut replace: impl FnMut(&Rewriter, Value) -> Option<Value>,
    mut defined: impl FnMut(&Rewriter, Value),
) {
    let new = vec![None; function.value_count()];
    let mut rewriter = Rewriter { old: function, b, retype, new, ifs: vec![], loops: vec![] };
    for &value in function.body() {
        let inst = &function[value];
        b.at(inst.offset);
        before(value);
        if inst.op.is_control() {
            rewriter.control(value);
            continue;
        }
        if inst.op != Op::Phi {
            let new = replace(&rewriter, value).unwrap_or_else(|| rewriter.copy(value));
            rewriter.new[value.0 as usize] = Some(new);
        }
        defined(&rewriter, value);
    }
    b.finish(function);
}

impl Rewriter<'_> {
    /// The type of what stands for an old value.
    pub fn ty(&self, old: Value) -> Type {
        (self.retype)(self.old.ty(old))
    }

    /// What stands for an old value that is already copied.
    #[inline]
    pub fn value(&self, old: Value) -> Value {
        self.new[old.0 as usize].unwrap_or_else(|| match self.old.constant(old) {
            Some(bits) => self.b.constant(self.ty(old), bits),
            None => self.b.undef(self.ty(old)),
        })
    }

    /// What stands for an operand of an old instruction.
    #[inline]
    pub fn arg(&self, old: Value, index: usize) -> Value {
        self.value(self.old.operands(old)[index])
    }

    pub fn image_operands(&self, old: Value) -> ImageOperands {
        let operands = self.old.image_operands(old);
        operands.iter().fold(operands, |new, (role, operand)| new.with(role, self.value(operand)))
    }

    /// Builds an old instruction again, on the new operands.
    pub fn copy(&self, old: Value) -> Value {
        let inst = &self.old[old];
        let make = |operands: &[Value]| self.b.inst(inst.op, self.ty(old), inst.immediate, operands);
        match *self.old.operands(old) {
            _ if inst.op.is_image() => {
                self.b.image(inst.op, inst.ty, *self.old.image_access(old), &self.image_operands(old))
            }
            [] => make(&[]),
            [a] => make(&[self.value(a)]),
            [a, b] => make(&[self.value(a), self.value(b)]),
            [a, b, c] => make(&[self.value(a), self.value(b), self.value(c)]),
            ref many => make(&many.iter().map(|&operand| self.value(operand)).collect::<Vec<_>>()),
        }
    }

    /// Copies the next instruction of the old body, whatever it is.
    pub fn step(&mut self, old: Value) {
        self.b.at(self.old[old].offset);
        match self.old[old].op {
            Op::Phi => {}
            op if op.is_control() => self.control(old),
            _ => self.rebind(old, self.copy(old)),
        }
    }

    /// Makes `new` stand for an old value from here on.
    pub fn rebind(&mut self, old: Value, new: Value) {
        self.new[old.0 as usize] = Some(new);
    }

    fn control(&mut self, value: Value) {
        let old = self.old;
        let b = self.b;
        match (old[value].op, self.ifs.last().copied(), self.loops.last().copied()) {
            (Op::If, ..) => {
                self.ifs.push(b.variables(old.phis(old.join(value)).len()));
                b.begin_if(self.arg(value, 0));
            }
            (Op::Else, Some(carried), _) => {
                self.take_edge(value, carried);
                b.begin_else();
            }
            (Op::EndIf, Some(carried), _) => {
                self.take_edge(value, carried);
                b.end_if();
                self.arrive(value, carried);
                b.release(carried);
                self.ifs.pop();
            }
            (Op::Loop, ..) => {
                let [header, exit] = [old.join(value), old.partner(value)].map(|at| b.variables(old.phis(at).len()));
                self.loops.push((header, exit));
                self.take_edge(value, header);
                b.begin_loop();
                self.arrive(value, header);
            }
            (Op::Continue, _, Some((header, _))) => {
                self.take_edge(value, header);
                b.continue_loop();
            }
            (Op::Break, _, Some((_, exit))) => {
                self.take_edge(value, exit);
                b.break_loop();
            }
            (Op::EndLoop, _, Some((header, exit))) => {
                b.end_loop();
                self.arrive(value, exit);
                b.release(header);
                self.loops.pop();
            }
            _ if old.result == Type::Void || old.operands(value).is_empty() => b.ret(),
            _ => b.return_value(self.arg(value, 0)),
        }
    }

    fn take_edge(&self, control: Value, carried: Variable) {
        let edge = self.old.edge(control);
        for (index, &phi) in edge.phis.iter().enumerate() {
            self.b.set(carried.nth(index), self.arg(phi, edge.number));
        }
    }

    fn arrive(&mut self, join: Value, carried: Variable) {
        for (index, &phi) in self.old.phis(self.old.join(join)).iter().enumerate() {
            self.new[phi.0 as usize] = Some(self.b.get(carried.nth(index), self.ty(phi)));
        }
    }
}
