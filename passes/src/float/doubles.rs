//! Computes doubles in integers, exactly, for a host that has no `f64`.
//!
//! Each double is carried as its bits in an `i64`. Signs are changed in line, and all other arithmetic calls a routine of
//! [`soft`](super::soft). Directed rounding and exact denormals must be lowered first.

use shaderlift_ir::{Builder, Function, Module, Op, Rewriter, Type, Value};

use super::Operation;
use crate::Error;
use crate::support::helpers::{Helpers, change_functions};

const DOUBLE: Type = Type::F64;

/// Leaves no `f64` in the module.
pub fn soften_doubles(module: &mut Module, b: &Builder) -> Result<(), Error> {
    let has_doubles = |function: &Function| {
        function.makes(DOUBLE) || function.result == DOUBLE || function.parameters.contains(&DOUBLE)
    };
    if !module.functions().any(has_doubles) {
        return Ok(());
    }
    // A function with no double of its own may still pass a constant one to a helper.
    change_functions(module, |_| true, |function, helpers| soften_function(function, b, helpers))
}

fn carrier(ty: Type) -> Type {
    if ty == DOUBLE { Type::I64 } else { ty }
}

fn soften_function(function: &mut Function, b: &Builder, helpers: &Helpers) {
    let mut r = Rewriter::new(function, b).retyped(carrier);
    for &value in function.body() {
        r.step_with(value, |r, value| soften(r, value, helpers));
    }
    b.finish(function);
    function.result = carrier(function.result);
    for parameter in &mut function.parameters {
        *parameter = carrier(*parameter);
    }
}

fn soften(r: &Rewriter, value: Value, helpers: &Helpers) -> Option<Value> {
    let b = r.b;
    let inst = &r.old[value];
    let from = r.old.ty(*r.old.operands(value).first()?);
    let only_moves_bits = matches!(inst.op, Op::Select | Op::Call | Op::Invoke | Op::Bitcast);
    if (from != DOUBLE && inst.ty != DOUBLE) || only_moves_bits {
        return None;
    }
    let mut operands = r.args(value);
    let sign = b.i64(DOUBLE.sign_bit());
    let x = operands[0];
    Some(match inst.op {
        Op::FNeg => b.xor(x, sign),
        Op::FAbs => b.and(x, b.not(sign)),
        Op::FFlush => b.select(b.ieq(b.and(x, b.i64(DOUBLE.exponent_mask())), 0), b.and(x, sign), x),
        _ => {
            let is_narrow_float = |ty: Type| ty.is_float() && ty != DOUBLE;
            if is_narrow_float(from) {
                operands[0] = b.float_bits(x);
            }
            let result = Operation::of(inst, from).on_bits(b, helpers, &operands);
            if is_narrow_float(inst.ty) { b.float_from_bits(inst.ty, result) } else { result }
        }
    })
}
