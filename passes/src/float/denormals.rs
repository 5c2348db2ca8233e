//! Keeps denormals on a host that may flush them: those of doubles always, and those of singles for `denormals = exact`.
//!
//! A host that can be [asked](super::denormal_modes) to keep them needs nothing. Elsewhere each operation runs natively,
//! and again in integers when an operand is denormal or the result is not normal. In every other case flushing cannot
//! have changed it. The approximate functions are left alone, since the guests' flush too.
//!
//! Halves are left to [`widen_halves`](super::widen_halves). Flushing a wider float changes no half that is made of it.

use rustc_hash::FxHashMap;
use shaderlift_host::reflection::Features;
use shaderlift_ir::{Builder, Function, Module, Op, Type, Value};

use super::{Operation, change_sign, denormal_modes, exponent_field, replace_operations};
use crate::support::helpers::Helpers;
use crate::{Error, Host, HostCaps};

/// Clears a module's demand for [exact denormals](Module::exact_denormals), unless the host is left to meet it.
pub fn keep_denormals(module: &mut Module, b: &Builder, host: &Host) -> Result<(), Error> {
    use Op::*;
    let keeps = |host: &HostCaps, mode: Features| denormal_modes(module, host).contains(mode);
    // Emulated doubles are exact.
    let keeps_doubles = |host: &HostCaps| {
        host.keeps_doubles_unasked()
            || !host.features.contains(Features::FLOAT64)
            || keeps(host, Features::FLOAT64_DENORMALS)
    };
    let has_doubles = |function: &Function| function.makes(Type::F64);
    let checks_singles = module.exact_denormals && !host.ask(|host| keeps(host, Features::FLOAT32_DENORMALS));
    let checks_doubles = module.functions().any(has_doubles) && !host.ask(keeps_doubles);
    module.exact_denormals &= !checks_singles;

    let is_checked = |ty: Type| (ty == Type::F32 && checks_singles) || (ty == Type::F64 && checks_doubles);
    let is_chosen = |Operation { op, from, to, .. }: Operation| {
        (can_underflow(op) || matches!(op, FNeg | FAbs | FMin | FMax | FSat | FFloor | FCeil | FCompare))
            && (is_checked(from) || is_checked(to))
            && ![from, to].contains(&Type::F16)
    };
    let may_hold = |function: &Function| checks_singles || (checks_doubles && has_doubles(function));
    let mut names: FxHashMap<Operation, String> = FxHashMap::default();
    replace_operations(module, b, may_hold, is_chosen, |helpers, operation, operands| {
        if matches!(operation.op, FNeg | FAbs) {
            return change_sign(b, operation.op, operands[0]);
        }
        let name = names.entry(operation).or_insert_with(|| operation.name("exact"));
        helpers.call_routine(b, name, operands, |b, helpers, operands| Some(checked(b, helpers, operation, operands)))
    })
}

fn can_underflow(op: Op) -> bool {
    matches!(op, Op::FAdd | Op::FSub | Op::FMul | Op::Fma | Op::FConvert)
}

fn checked(b: &Builder, helpers: &Helpers, operation: Operation, operands: &[Value]) -> Value {
    let native = operation.native(b, operands);
    let underflows = if can_underflow(operation.op) { b.ieq(exponent_field(b, native), 0) } else { b.bool(false) };
    let may_be_flushed = operands.iter().fold(underflows, |any, &operand| b.or(any, is_denormal(b, operand)));
    b.branch(may_be_flushed, || operation.softly(b, helpers, operands), || native)
}

fn is_denormal(b: &Builder, number: Value) -> Value {
    let ty: Type = b.ty(number);
    let bits: Value = b.float_bits(number);
    let constant = |value: u64| b.constant(b.ty(bits), value);
    b.ult(b.isub(b.and(bits, constant(ty.mask() >> 1)), 1), constant((1 << ty.fraction_bits()) - 1))
}
