//! Builds functions. It folds constants, numbers values and makes SSA from variables as it goes, so
//! a result that nobody reads costs one push and is gone after [`Builder::finish`].
//!
//! Methods take `&self`, so that expressions nest: `b.iadd(b.shl(x, 2), base)`. Those of plain opcodes
//! come from the table in `op.rs`. After `break`, `continue` or `return`, and in an arm that cannot
//! run, instructions are dropped and give `undef`.

mod arena;
mod expand;
mod finish;
mod flow;
mod fold;
mod loop_exits;
mod splice;
mod variables;

use std::cell::RefCell;

use arena::Arena;
use flow::OpenConstructs;
pub use splice::{splice, splice_and_share, splice_with_prologue};
pub use variables::Variable;
use variables::Variables;

use crate::analysis::FloatRange;
use crate::eval::float_bits;
use crate::{
    Access, AtomicOp, Comparison, Function, ImageAccess, ImageOperands, Immediate, Inst, Op, OpSet, Report, Rounding,
    Scope, Slot, Space, System, Type, Value,
};

/// Keeps its memory from one function to the next.
#[derive(Default)]
pub struct Builder(RefCell<State>);

#[derive(Default)]
struct State {
    arena: Arena,
    variables: Variables,
    flow: OpenConstructs,
    marks: finish::Marks,
}

/// A value, or a literal that takes the type its place needs. An integer literal is a value's bits.
pub trait Operand: Copy {
    /// The operand's type, unless it is a literal that suits several.
    fn known_type(self, b: &Builder) -> Option<Type>;
    /// The operand as a value. A literal takes the type `ty`.
    fn value(self, b: &Builder, ty: Type) -> Value;
}

impl Operand for Value {
    #[inline]
    fn known_type(self, b: &Builder) -> Option<Type> {
        Some(b.ty(self))
    }

    #[inline]
    fn value(self, _: &Builder, _: Type) -> Value {
        self
    }
}

impl Operand for u32 {
    #[inline]
    fn known_type(self, _: &Builder) -> Option<Type> {
        None
    }

    #[inline]
    fn value(self, b: &Builder, ty: Type) -> Value {
        b.constant(ty, self.into())
    }
}

impl Operand for f64 {
    fn known_type(self, _: &Builder) -> Option<Type> {
        None
    }

    fn value(self, b: &Builder, ty: Type) -> Value {
        b.float(if ty.is_float() { ty } else { Type::F32 }, self)
    }
}

impl Operand for bool {
    fn known_type(self, _: &Builder) -> Option<Type> {
        Some(Type::Bool)
    }

    fn value(self, b: &Builder, _: Type) -> Value {
        b.bool(self)
    }
}

impl Builder {
    /// A builder that has allocated nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Drops whatever was begun, as after an error.
    pub fn clear(&self) {
        let state = &mut *self.0.borrow_mut();
        state.arena.clear();
        state.variables.clear();
        state.flow.clear();
    }

    /// Ends the function, removes what is dead and moves it into `function`, whose memory the builder
    /// takes in exchange. Its name and signature are left as they are. The builder is then clear.
    pub fn finish(&self, function: &mut Function) {
        self.ret();
        self.0.borrow_mut().finish(function);
        self.clear();
    }

    /// Builds a whole helper. `body` gets the parameters and returns the result, if there is one.
    pub fn helper(name: &str, parameters: &[Type], body: impl FnOnce(&Self, &[Value]) -> Option<Value>) -> Function {
        let b = Self::new();
        let values: Vec<Value> =
            (0..).zip(parameters).map(|(index, &ty)| b.inst(Op::Param, ty, Immediate::Index(index), &[])).collect();
        let mut function = Function { name: name.into(), parameters: parameters.into(), ..Function::default() };
        if let Some(result) = body(&b, &values) {
            function.result = b.ty(result);
            b.return_value(result);
        }
        b.finish(&mut function);
        function
    }

    /// Sets the guest offset of the instructions that follow.
    #[inline]
    pub fn at(&self, offset: u32) {
        self.0.borrow_mut().arena.offset = offset;
    }

    /// A bound on the values of the function so far: those that were made, used or not, and the phis that may still be.
    /// The builder's memory is in proportion to it.
    #[inline]
    pub fn size(&self) -> usize {
        let state = self.0.borrow();
        state.arena.function.value_count() + state.variables.size()
    }

    /// The guest offset that new instructions get.
    pub fn offset(&self) -> u32 {
        self.0.borrow().arena.offset
    }

    /// What defines a value. A phi's operands are not known until the function is finished.
    #[inline]
    pub fn def(&self, value: Value) -> Inst {
        self.0.borrow().arena.function[value]
    }

    /// The compile-time part and the operands of an image instruction.
    pub fn image_parts(&self, value: Value) -> (ImageAccess, ImageOperands) {
        let function = &self.0.borrow().arena.function;
        (*function.image_access(value), function.image_operands(value))
    }

    /// The opcode that defines a value.
    #[inline]
    pub fn op(&self, value: Value) -> Op {
        self.0.borrow().arena.function[value].op
    }

    /// A value's type.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.0.borrow().arena.function.ty(value)
    }

    /// A value's bits, if it is a constant.
    #[inline]
    pub fn known(&self, value: Value) -> Option<u64> {
        self.0.borrow().arena.function.constant(value)
    }

    /// See [`Function::upper_bound`].
    pub fn upper_bound(&self, value: Value) -> u32 {
        self.0.borrow().arena.function.upper_bound(value)
    }

    /// See [`Function::float_range`].
    pub fn float_range(&self, value: Value) -> FloatRange {
        self.0.borrow().arena.function.float_range(value)
    }

    /// The constant of a scalar type that has these bits.
    #[inline]
    pub fn constant(&self, ty: Type, bits: u64) -> Value {
        self.0.borrow_mut().arena.constant(ty, bits)
    }

    /// A `bool` constant.
    pub fn bool(&self, truth: bool) -> Value {
        self.constant(Type::Bool, truth.into())
    }

    /// An `i32` constant.
    pub fn i32(&self, bits: u32) -> Value {
        self.constant(Type::I32, bits.into())
    }

    /// An `i64` constant.
    pub fn i64(&self, bits: u64) -> Value {
        self.constant(Type::I64, bits)
    }

    /// The constant of a float type that is nearest to `number`.
    pub fn float(&self, ty: Type, number: f64) -> Value {
        self.constant(ty, float_bits(ty, number))
    }

    /// A value that nothing depends on.
    pub fn undef(&self, ty: Type) -> Value {
        self.0.borrow_mut().arena.undef(ty)
    }

    /// The same bits as `ty`, which is the value's type or its [bitcast type](Type::bitcast_type).
    #[inline]
    pub fn cast(&self, value: Value, ty: Type) -> Value {
        self.0.borrow_mut().arena.cast(value, ty)
    }

    #[inline]
    pub(crate) fn plain<const N: usize>(&self, op: Op, ty: Type, operands: [Value; N]) -> Value {
        self.0.borrow_mut().arena.make(op, ty, Immediate::None, operands)
    }

    /// `fadd`, `fmul` or `fma` of singles. This is for a lifter's innermost loop, into which all of it is inlined.
    #[inline(always)]
    pub fn single_arithmetic<const N: usize>(&self, op: Op, operands: [Value; N]) -> Value {
        self.0.borrow_mut().arena.make(op, Type::F32, Immediate::None, operands)
    }

    /// A copy of a [simple](Op::is_simple) instruction with another type and other operands.
    #[inline]
    pub(crate) fn remake(&self, old: &Inst, ty: Type, fields: [Value; 3]) -> Value {
        self.0.borrow_mut().arena.remake(old, ty, fields)
    }

    /// Any instruction but control flow, a phi, a constant or an image access.
    pub fn inst(&self, op: Op, ty: Type, immediate: Immediate, operands: &[Value]) -> Value {
        self.0.borrow_mut().arena.make_from_slice(op, ty, immediate, operands)
    }

    /// `fadd`, `fmul` or `fma` with a rounding mode.
    pub fn rounded(&self, op: Op, operands: &[Value], rounding: Rounding) -> Value {
        self.inst(op, self.ty(operands[0]), rounding.into(), operands)
    }

    /// Compares two floats of one type.
    pub fn fcompare(&self, comparison: Comparison, a: Value, b: impl Operand) -> Value {
        self.inst(Op::FCompare, Type::Bool, Immediate::Comparison(comparison), &[a, b.value(self, self.ty(a))])
    }

    /// Converts a float to another float type.
    pub fn fconvert(&self, to: Type, value: Value, rounding: Rounding) -> Value {
        let is_exact = to.bits() >= self.ty(value).bits();
        self.inst(Op::FConvert, to, if is_exact { Immediate::None } else { rounding.into() }, &[value])
    }

    /// Converts an integer to a float type.
    pub fn int_to_float(&self, to: Type, signed: bool, value: Value, rounding: Rounding) -> Value {
        let is_exact = self.ty(value) == Type::I32
            && (to == Type::F64
                || (rounding != Rounding::Nearest && self.upper_bound(value) >> to.fraction_bits() == 0));
        let op = if signed { Op::SToF } else { Op::UToF };
        self.inst(op, to, if is_exact { Immediate::None } else { rounding.into() }, &[value])
    }

    /// A vector of two or four `i32`, or of four `f32`.
    pub fn vector(&self, elements: &[Value]) -> Value {
        let ty = match (self.ty(elements[0]), elements.len()) {
            (Type::F32, _) => Type::F32x4,
            (_, 2) => Type::I32x2,
            _ => Type::I32x4,
        };
        self.inst(Op::Vector, ty, Immediate::None, elements)
    }

    /// A vector's element. A scalar is its own only element.
    pub fn element(&self, vector: Value, index: usize) -> Value {
        match self.ty(vector) {
            ty if ty.elements() == 1 => vector,
            ty => self.inst(Op::Element, ty.element(), Immediate::Index(index as u8), &[vector]),
        }
    }

    /// Reads memory that does not change: banks, data, the root block, or tables of the host's.
    pub fn read(&self, access: impl Into<Access>, ty: Type, address: impl Operand) -> Value {
        let access = access.into();
        let address = address.value(self, access.space.address_type());
        self.0.borrow_mut().arena.read(access, ty, address)
    }

    /// Reads a word of a bank at a fixed offset, as a seventh of NVIDIA's instructions do.
    #[inline(always)]
    pub fn read_bank(&self, bank: u8, ty: Type, offset: u32) -> Value {
        let arena = &mut self.0.borrow_mut().arena;
        let address = arena.constant(Type::I32, offset.into());
        arena.read(Space::Bank(bank).into(), ty, address)
    }

    /// Reads memory that may change.
    pub fn load(&self, access: impl Into<Access>, ty: Type, address: impl Operand) -> Value {
        let access = access.into();
        let address = address.value(self, access.space.address_type());
        self.inst(Op::Load, ty, Immediate::Access(access), &[address])
    }

    /// Writes memory.
    pub fn store(&self, access: impl Into<Access>, address: impl Operand, value: Value) {
        let access = access.into();
        let address = address.value(self, access.space.address_type());
        self.inst(Op::Store, Type::Void, Immediate::Access(access), &[address, value]);
    }

    /// Any operation but `CompareSwap`. Returns the old value.
    pub fn atomic(&self, space: Space, op: AtomicOp, address: Value, value: Value) -> Value {
        self.inst(Op::Atomic, self.ty(value), Immediate::Atomic(space, op), &[address, value])
    }

    /// Stores `value` if the place holds `expected`. Returns the old value.
    pub fn compare_swap(&self, space: Space, address: Value, value: Value, expected: Value) -> Value {
        self.inst(
            Op::Atomic,
            self.ty(value),
            Immediate::Atomic(space, AtomicOp::CompareSwap),
            &[address, value, expected],
        )
    }

    /// Orders this invocation's memory accesses, as seen within `scope`.
    pub fn fence(&self, scope: Scope) {
        self.inst(Op::Fence, Type::Void, Immediate::Scope(scope), &[]);
    }

    /// Hands a value to a probe.
    pub fn report(&self, report: Report, value: Value) {
        self.inst(Op::Report, Type::Void, Immediate::Report(report), &[value]);
    }

    /// A value that the launch gives.
    pub fn system(&self, system: System) -> Value {
        self.inst(Op::System, system.ty(), Immediate::System(system), &[])
    }

    /// Reads a word of the stage's inputs. Per-vertex inputs of tessellation and geometry take the vertex.
    pub fn input(&self, slot: Slot, ty: Type, vertex: Option<Value>) -> Value {
        self.inst(Op::Input, ty, Immediate::Slot(slot), vertex.as_slice())
    }

    /// Writes a word of the stage's outputs.
    pub fn output(&self, slot: Slot, value: Value) {
        self.inst(Op::Output, Type::Void, Immediate::Slot(slot), &[value]);
    }

    /// Reads an output of tessellation control. A per-vertex one takes the vertex.
    pub fn load_output(&self, slot: Slot, ty: Type, vertex: Option<Value>) -> Value {
        self.inst(Op::LoadOutput, ty, Immediate::Slot(slot), vertex.as_slice())
    }

    /// See [`Op::Ballot`] for `ty`.
    pub fn ballot(&self, ty: Type, condition: Value) -> Value {
        self.inst(Op::Ballot, ty, Immediate::None, &[condition])
    }

    /// The value in the lane whose number in the quad is this one's, exclusive-or `xor`.
    pub fn quad_swap(&self, value: Value, xor: u8) -> Value {
        if xor == 0 { value } else { self.inst(Op::QuadSwap, self.ty(value), Immediate::Index(xor), &[value]) }
    }

    /// The value in one lane of the quad.
    pub fn quad_broadcast(&self, value: Value, lane: u8) -> Value {
        self.inst(Op::QuadBroadcast, self.ty(value), Immediate::Index(lane), &[value])
    }

    /// Any image instruction.
    pub fn image(&self, op: Op, ty: Type, access: ImageAccess, operands: &ImageOperands) -> Value {
        self.0.borrow_mut().arena.image(op, ty, access, operands)
    }

    /// Calls `helpers[index]`.
    pub fn call(&self, helpers: &[Function], index: u8, arguments: &[Value]) -> Value {
        let helper = &helpers[usize::from(index)];
        let op = if helper.ops().meets(OpSet::IMPURE) { Op::Invoke } else { Op::Call };
        self.inst(op, helper.result, Immediate::Index(index), arguments)
    }
}
