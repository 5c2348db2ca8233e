//! Computes doubles or halves in integers, exactly, for a host that lacks the type.
//!
//! Each double is carried as its bits in an `i64`, and each half in an `i32` with 0 above it. Signs are changed in line, and
//! all other arithmetic calls a routine of [`soft`](super::soft). Directed rounding and exact denormals must be lowered
//! first.

use shaderlift_ir::{Builder, Function, Module, Op, Rewriter, Type, Value};

use super::Operation;
use crate::Error;
use crate::support::helpers::{Helpers, change_functions};

/// Leaves no `f64` in the module.
pub fn soften_doubles(module: &mut Module, b: &Builder) -> Result<(), Error> {
    soften_type(module, b, Type::F64, |ty| if ty == Type::F64 { Type::I64 } else { ty })
}

/// Leaves no `f16` in the module.
pub fn soften_halves(module: &mut Module, b: &Builder) -> Result<(), Error> {
    soften_type(module, b, Type::F16, |ty| if ty == Type::F16 { Type::I32 } else { ty })
}

/// `carrier` maps `float` to the integer that holds its bits, and every other type to itself.
fn soften_type(module: &mut Module, b: &Builder, float: Type, carrier: fn(Type) -> Type) -> Result<(), Error> {
    let has_type =
        |function: &Function| function.makes(float) || function.result == float || function.parameters.contains(&float);
    if !module.functions().any(has_type) {
        return Ok(());
    }
    let soften_function = |function: &mut Function, helpers: &Helpers| {
        let mut r = Rewriter::new(function, b).retyped(carrier);
        for &value in function.body() {
            r.step_with(value, |r, value| soften(r, value, float, helpers));
        }
        b.finish(function);
        function.result = carrier(function.result);
        for parameter in &mut function.parameters {
            *parameter = carrier(*parameter);
        }
    };
    // A function that makes no such float may still pass a constant one to a helper.
    change_functions(module, |_| true, soften_function)
}

fn soften(r: &Rewriter, value: Value, float: Type, helpers: &Helpers) -> Option<Value> {
    let b = r.b;
    let inst = &r.old[value];
    let from = r.old.ty(*r.old.operands(value).first()?);
    let only_moves_bits = matches!(inst.op, Op::Select | Op::Call | Op::Invoke | Op::Bitcast);
    if (from != float && inst.ty != float) || only_moves_bits {
        return None;
    }
    let mut operands = r.args(value);
    let x = operands[0];
    let bits = |bits: u64| b.constant(b.ty(x), bits);
    let sign = || bits(float.sign_bit());
    Some(match inst.op {
        Op::HalfBits => x,
        Op::HalfFromBits => b.and(x, bits(float.mask())),
        Op::FNeg => b.xor(x, sign()),
        Op::FAbs => b.and(x, bits(float.mask() >> 1)),
        Op::FFlush => b.select(b.ieq(b.and(x, bits(float.exponent_mask())), 0), b.and(x, sign()), x),
        _ => {
            let is_native_float = |ty: Type| ty.is_float() && ty != float;
            if is_native_float(from) {
                operands[0] = b.float_bits(x);
            }
            let result = Operation::of(inst, from).on_bits(b, helpers, &operands);
            if is_native_float(inst.ty) { b.float_from_bits(inst.ty, result) } else { result }
        }
    })
}
