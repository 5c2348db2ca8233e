//! Keeps denormals on a host that may flush them: those of doubles always, and the others for `denormals = exact`.
//!
//! Each operation runs natively, and again in integers when an operand is denormal or the result is not normal. In every
//! other case flushing cannot have changed it. The approximate functions are left alone, since the guests' flush too.

use shaderlift_ir::{Builder, Module, Op, Type, Value, rewrite};

use super::{Operation, exponent_field};
use crate::support::helpers::change_functions;
use crate::{Error, Host};

/// Also meets a module's demand for [exact denormals](Module::exact_denormals), and so clears it.
pub fn keep_denormals(module: &mut Module, b: &Builder, host: &Host) -> Result<(), Error> {
    let keeps_all = std::mem::take(&mut module.exact_denormals);
    let has_doubles = || module.functions().any(|function| function.makes(Type::F64));
    if !keeps_all && (!has_doubles() || host.ask(|host| host.keeps_double_denormals)) {
        return Ok(());
    }
    change_functions(
        module,
        |_| true,
        |function, helpers| {
            rewrite(function, b, |r, value| {
                use Op::*;
                let inst = &r.old[value];
                let is_double = |value: Value| r.old.ty(value) == Type::F64;
                if !keeps_all && !is_double(value) && !r.old.operands(value).iter().copied().any(is_double) {
                    return None;
                }
                if matches!(inst.op, FNeg | FAbs) {
                    return Some(change_sign(b, inst.op, r.args(value)[0]));
                }
                let can_underflow = matches!(inst.op, FAdd | FSub | FMul | Fma | FConvert);
                if !can_underflow && !matches!(inst.op, FMin | FMax | FSat | FFloor | FCeil | FCompare) {
                    return None;
                }
                let operands = r.args(value);
                let operation = Operation::of(inst, b.ty(operands[0]));
                Some(helpers.call(b, &operation.name("exact"), &operands, |b, operands| {
                    let native = b.inst(inst.op, inst.ty, inst.immediate, operands);
                    let underflows = if can_underflow { b.ieq(exponent_field(b, native), 0) } else { b.bool(false) };
                    let may_be_flushed =
                        operands.iter().fold(underflows, |any, &operand| b.or(any, is_denormal(b, operand)));
                    Some(b.branch(may_be_flushed, || operation.softly(b, helpers, operands), || native))
                }))
            });
        },
    )
}

/// A host may flush even the operand of a negation, so only the sign's bit is touched.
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

fn is_denormal(b: &Builder, number: Value) -> Value {
    let ty: Type = b.ty(number);
    let bits: Value = b.float_bits(number);
    let constant = |value: u64| b.constant(b.ty(bits), value);
    b.ult(b.isub(b.and(bits, constant(ty.mask() >> 1)), 1), constant((1 << ty.fraction_bits()) - 1))
}
