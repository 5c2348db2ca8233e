//! Float behaviour that hosts lack, made from what they have: directed rounding, denormals on a host
//! that flushes them, and `f64` or `f16` where there is none. Most of it rests on the integer routines in `soft`.

mod denormals;
mod halves;
mod modes;
mod rounding;
mod soft;
mod soften;
mod unpacked;

pub use denormals::keep_denormals;
pub use halves::{needs_widening, widen_halves};
pub use modes::denormal_modes;
pub use rounding::lower_rounding;
use shaderlift_ir::{Builder, Function, Immediate, Inst, Module, Op, Type, Value, splice};
pub use soften::{soften_doubles, soften_halves};

use crate::Error;
use crate::support::helpers::{Helpers, change_functions};

/// A float instruction, apart from its operands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Operation {
    op: Op,
    immediate: Immediate,
    from: Type,
    to: Type,
}

impl Operation {
    fn of(inst: &Inst, from: Type) -> Self {
        Self { op: inst.op, immediate: inst.immediate, from, to: inst.ty }
    }

    /// An instruction's operation, if it has an operand.
    fn at(function: &Function, value: Value) -> Option<Self> {
        Some(Self::of(&function[value], function.ty(*function.operands(value).first()?)))
    }

    fn native(self, b: &Builder, operands: &[Value]) -> Value {
        b.inst(self.op, self.to, self.immediate, operands)
    }

    fn name(self, prefix: &str) -> String {
        let immediate = match self.immediate {
            Immediate::Rounding(rounding) => format!("_{rounding:?}"),
            Immediate::Comparison(comparison) => format!("_{comparison:?}"),
            _ => String::new(),
        };
        let to = if self.to == self.from { "" } else { self.to.name() };
        format!("{prefix}_{}_{}{to}{immediate}", self.op.name(), self.from.name()).to_lowercase()
    }

    /// Calls the integer routine. Floats go in and come out as their bits.
    fn on_bits(self, b: &Builder, helpers: &Helpers, operands: &[Value]) -> Value {
        helpers.call_routine(b, &self.name("soft"), operands, |b, helpers, operands| {
            Some(soft::compute(b, helpers, self, operands))
        })
    }

    /// Calls the integer routine with the instruction's own types.
    fn softly(self, b: &Builder, helpers: &Helpers, operands: &[Value]) -> Value {
        let bits: Vec<Value> =
            operands.iter().map(|&x| if self.from.is_float() { b.float_bits(x) } else { x }).collect();
        let result = self.on_bits(b, helpers, &bits);
        if self.to.is_float() { b.float_from_bits(self.to, result) } else { result }
    }
}

fn exponent_field(b: &Builder, number: Value) -> Value {
    let ty = b.ty(number);
    let field = b.shr_u(b.float_bits(b.fabs(number)), ty.fraction_bits());
    if ty == Type::F64 { b.low(field) } else { field }
}

/// In each function that `may_hold` one, replaces each operation that `is_chosen` by what `build` makes of its operands.
fn replace_operations(
    module: &mut Module,
    b: &Builder,
    may_hold: impl Fn(&Function) -> bool,
    is_chosen: impl Fn(Operation) -> bool,
    mut build: impl FnMut(&Helpers, Operation, &[Value]) -> Value,
) -> Result<(), Error> {
    change_functions(module, may_hold, |function, helpers| {
        let is_site = |&value: &Value| Operation::at(function, value).is_some_and(&is_chosen);
        let sites: Vec<Value> = function.body().iter().copied().filter(is_site).collect();
        splice(function, b, &sites, |old| {
            let inst = b.def(old);
            build(helpers, Operation::of(&inst, b.ty(inst.arg(0))), inst.args())
        });
    })
}

/// Makes `fneg` or `fabs` by changing the sign's bit alone, since a host may flush even the operand of a negation.
fn change_sign(b: &Builder, op: Op, number: Value) -> Value {
    let ty: Type = b.ty(number);
    let bits: Value = b.float_bits(number);
    let constant = |value: u64| b.constant(b.ty(bits), value);
    let changed = match op {
        Op::FNeg => b.xor(bits, constant(ty.sign_bit())),
        _ => b.and(bits, constant(ty.mask() >> 1)),
    };
    b.float_from_bits(ty, changed)
}
