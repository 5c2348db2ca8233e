//! Copies a function through the builder, which is the general way for a pass to change one.
//!
//! The copy is folded, numbered and cleaned of dead code like any new function. It takes linear time. A pass that
//! changes only a few instructions should use [`splice`](crate::splice), which copies nothing.
//!
//! Most passes only replace instructions, and call [`rewrite`]. One that must do more drives a [`Rewriter`] itself:
//!
//! ```
//! # use shaderlift_ir::*;
//! fn put_a_barrier_before_each_loop(function: &mut Function, b: &Builder) {
//!     let mut r = Rewriter::new(function, b);
//!     for &value in function.body() {
//!         if function[value].op == Op::Loop {
//!             b.barrier();
//!         }
//!         r.step(value);
//!     }
//!     b.finish(function);
//! }
//! ```

use std::ops::Range;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};

use crate::{Builder, Function, ImageOperands, Op, Type, Value, Variable};

/// Rebuilds `function`. For each instruction but control flow and phis, `replace` either builds what stands for it and
/// returns its result (any value, if it has none), or returns `None` to have it copied.
pub fn rewrite(function: &mut Function, b: &Builder, mut replace: impl FnMut(&Rewriter, Value) -> Option<Value>) {
    let mut r = Rewriter::new(function, b);
    for &value in function.body() {
        r.step_with(value, &mut replace);
    }
    b.finish(function);
}

/// Maps the values of an old function to those of its copy, while that is built.
pub struct Rewriter<'a> {
    /// The function that is copied.
    pub old: &'a Function,
    /// The builder that takes the copy.
    pub b: &'a Builder,
    retype: fn(Type) -> Type,
    /// How many new values stand for each old one, and which of those are being built now.
    replicas: usize,
    active_replicas: Range<usize>,
    /// Constants and the values that are routed through variables have no entry here.
    new: Vec<PackedOption<Value>>,
    /// See [`Self::route_through_variables`].
    routes: SecondaryMap<Value, Option<Variable>>,
    /// For each open `if`, the variables that carry its phis.
    ifs: Vec<Variable>,
    loops: Vec<OpenLoop>,
}

/// The variables that carry the phis of a loop's two joins.
#[derive(Clone, Copy)]
struct OpenLoop {
    header: Variable,
    exit: Variable,
}

impl<'a> Rewriter<'a> {
    /// Begins a copy. Give each instruction of the old body to [`Self::step`] or one of its kind, in order, and then
    /// call [`Builder::finish`].
    pub fn new(old: &'a Function, b: &'a Builder) -> Self {
        Self::replicated(old, b, 1)
    }

    /// Begins a copy in which `replicas` values stand for each old one, as when one invocation runs several lanes.
    /// The replicas share their control flow.
    pub fn replicated(old: &'a Function, b: &'a Builder, replicas: usize) -> Self {
        Self {
            old,
            b,
            retype: |ty| ty,
            replicas,
            active_replicas: 0..replicas,
            new: vec![None.into(); old.value_count() * replicas],
            routes: SecondaryMap::new(),
            ifs: Vec::new(),
            loops: Vec::new(),
        }
    }

    /// Makes the copy carry the bits of some types in others. The pass must change the function's signature to match.
    #[must_use]
    pub fn retyped(self, retype: fn(Type) -> Type) -> Self {
        Self { retype, ..self }
    }

    /// Chooses the replicas whose phis the control flow from here on carries.
    pub fn select_replicas(&mut self, replicas: Range<usize>) {
        self.active_replicas = replicas;
    }

    /// Hands these values from their definitions to their uses in builder variables.
    ///
    /// A pass that cuts straight code into guarded runs leaves some definitions no longer dominating their
    /// uses. It names those here, before the first step, and the builder makes whatever phis they need.
    pub fn route_through_variables(&mut self, values: &[Value]) {
        let first = self.b.variables(values.len());
        for (index, &value) in values.iter().enumerate() {
            self.routes[value] = Some(first.nth(index));
        }
    }

    /// The type of what stands for an old value.
    pub fn ty(&self, old: Value) -> Type {
        (self.retype)(self.old.ty(old))
    }

    /// What stands for an old value that is already copied.
    #[inline]
    pub fn value(&self, old: Value) -> Value {
        self.replica(old, 0)
    }

    /// What stands for an old value in one replica.
    #[inline]
    pub fn replica(&self, old: Value, replica: usize) -> Value {
        match self.new[old.index() * self.replicas + replica].expand() {
            Some(new) => new,
            None => self.build_unmapped(old),
        }
    }

    #[inline(never)]
    fn build_unmapped(&self, old: Value) -> Value {
        match (self.routes[old], self.old.constant(old)) {
            (Some(variable), _) => self.b.get(variable, self.ty(old)),
            (None, Some(bits)) => self.b.constant(self.ty(old), bits),
            (None, None) => self.b.undef(self.ty(old)),
        }
    }

    /// What stands for an operand of an old instruction.
    #[inline]
    pub fn arg(&self, old: Value, index: usize) -> Value {
        self.value(self.old.operands(old)[index])
    }

    /// What stands for all the operands of an old instruction.
    pub fn args(&self, old: Value) -> Vec<Value> {
        self.old.operands(old).iter().map(|&operand| self.value(operand)).collect()
    }

    /// What stands for the operands of an old image instruction.
    pub fn image_operands(&self, old: Value) -> ImageOperands {
        self.old.image_operands(old).map(|operand| self.value(operand))
    }

    /// Makes `new` stand for an old value from here on.
    #[inline]
    pub fn rebind(&mut self, old: Value, new: Value) {
        self.rebind_replica(old, 0, new);
    }

    /// Makes `new` stand for an old value in one replica.
    #[inline]
    pub fn rebind_replica(&mut self, old: Value, replica: usize, new: Value) {
        match self.routes[old] {
            Some(variable) => self.b.set(variable, new),
            None => self.new[old.index() * self.replicas + replica] = new.into(),
        }
    }

    /// Builds an old instruction again, on the new operands.
    pub fn copy(&self, old: Value) -> Value {
        self.copy_with(old, |operand| self.value(operand))
    }

    /// Builds an old instruction again, on what `operand` returns for each old operand, in order.
    pub fn copy_with(&self, old: Value, mut operand: impl FnMut(Value) -> Value) -> Value {
        let inst = &self.old[old];
        if inst.op.is_simple() {
            let mut fields = inst.fields;
            for field in fields.iter_mut().take(inst.count.into()) {
                *field = operand(*field);
            }
            return self.b.remake(inst, self.ty(old), fields);
        }
        if inst.op.is_image() {
            let operands = self.old.image_operands(old).map(operand);
            return self.b.image(inst.op, inst.ty, *self.old.image_access(old), &operands);
        }
        let make = |operands: &[Value]| self.b.inst(inst.op, self.ty(old), inst.immediate, operands);
        match *self.old.operands(old) {
            [x] => make(&[operand(x)]),
            [x, y] => make(&[operand(x), operand(y)]),
            [x, y, z] => make(&[operand(x), operand(y), operand(z)]),
            [x, y, z, w] => make(&[operand(x), operand(y), operand(z), operand(w)]),
            ref many => make(&many.iter().copied().map(operand).collect::<Vec<_>>()),
        }
    }

    /// Copies the next instruction of the old body, whatever it is.
    pub fn step(&mut self, old: Value) {
        self.step_with(old, |_, _| None);
    }

    /// As [`Self::step`], but `replace` may build something else for an instruction, as in [`rewrite`].
    #[inline]
    pub fn step_with(&mut self, old: Value, replace: impl FnOnce(&Self, Value) -> Option<Value>) {
        let inst = &self.old[old];
        self.b.at(inst.offset);
        if inst.op.is_control() {
            self.control_with(old, Self::replica);
        } else if inst.op != Op::Phi {
            let new = replace(self, old).unwrap_or_else(|| self.copy(old));
            self.rebind(old, new);
        }
    }

    /// Copies a control instruction, and the phis that it leads to. `operand` returns what stands for an old value in
    /// a replica: a branch's condition, a helper's result, or what an edge brings to a phi.
    pub fn control_with(&mut self, control: Value, mut operand: impl FnMut(&Self, Value, usize) -> Value) {
        let Self { old, b, .. } = *self;
        let first_replica = self.active_replicas.start;
        match (old[control].op, self.ifs.last().copied(), self.loops.last().copied()) {
            (Op::If, ..) => {
                self.ifs.push(self.carriers_for(old.join(control)));
                b.begin_if(operand(self, old[control].arg(0), first_replica));
            }
            (Op::Else, Some(carriers), _) => {
                self.take_edge(control, carriers, operand);
                b.begin_else();
            }
            (Op::EndIf, Some(carriers), _) => {
                self.take_edge(control, carriers, operand);
                b.end_if();
                self.arrive(control, carriers);
                b.release(carriers);
                self.ifs.pop();
            }
            (Op::Loop, ..) => {
                let header = self.carriers_for(old.join(control));
                let exit = self.carriers_for(old.partner(control));
                self.loops.push(OpenLoop { header, exit });
                self.take_edge(control, header, operand);
                b.begin_loop();
                self.arrive(control, header);
            }
            (Op::Continue, _, Some(open)) => {
                self.take_edge(control, open.header, operand);
                b.continue_loop();
            }
            (Op::Break, _, Some(open)) => {
                self.take_edge(control, open.exit, operand);
                b.break_loop();
            }
            (Op::EndLoop, _, Some(open)) => {
                b.end_loop();
                self.arrive(control, open.exit);
                b.release(open.header);
                self.loops.pop();
            }
            _ => match old.operands(control) {
                &[result] if old.result != Type::Void => b.return_value(operand(self, result, first_replica)),
                _ => b.ret(),
            },
        }
    }

    /// A variable for each active replica of each phi of the join at this position.
    fn carriers_for(&self, join: usize) -> Variable {
        self.b.variables(self.old.phis(join).len() * self.active_replicas.len())
    }

    fn take_edge(&self, control: Value, carriers: Variable, mut operand: impl FnMut(&Self, Value, usize) -> Value) {
        let mut carrier = carriers;
        for (_, incoming) in self.old.incoming(control) {
            for replica in self.active_replicas.clone() {
                self.b.set(carrier, operand(self, incoming, replica));
                carrier = carrier.nth(1);
            }
        }
    }

    fn arrive(&mut self, join: Value, carriers: Variable) {
        let mut carrier = carriers;
        for &phi in self.old.phis(self.old.join(join)) {
            for replica in self.active_replicas.clone() {
                self.rebind_replica(phi, replica, self.b.get(carrier, self.ty(phi)));
                carrier = carrier.nth(1);
            }
        }
    }
}
