//! For a host with no `f64`: a double is carried as its bits in an `i64`, and computed exactly in integers.

use shaderlift_ir::{Builder, Function, Module, Op, Type, rewrite_retyped};

use super::{Operation, operands};
use crate::Error;
use crate::support::helpers::change_functions;

/// Directed rounding and exact denormals must be lowered first.
pub fn soften_doubles(module: &mut Module, b: &Builder) -> Result<(), Error> {
    const DOUBLE: Type = Type::F64;
    let has_doubles = |function: &Function| {
        function.makes(DOUBLE) || function.result == DOUBLE || function.parameters.contains(&DOUBLE)
    };
    if !module.functions().any(has_doubles) {
        return Ok(());
    }
    change_functions(
        module,
        |_| true,
        |function, helpers| {
            rewrite_retyped(
                function,
                b,
                |ty| if ty == DOUBLE { Type::I64 } else { ty },
                |r, value| {
                    let inst = &r.old[value];
                    let from = r.old.ty(*r.old.operands(value).first()?);
                    if (from != DOUBLE && inst.ty != DOUBLE)
                        || matches!(inst.op, Op::Select | Op::Call | Op::Invoke | Op::Bitcast)
                    {
                        return None;
                    }
                    let mut operands = operands(r, value);
                    let sign = b.i64(DOUBLE.sign_bit());
                    let x = operands[0];
                    Some(match inst.op {
                        Op::FNeg => b.xor(x, sign),
                        Op::FAbs => b.and(x, b.not(sign)),
                        Op::FFlush => b.select(b.ieq(b.and(x, b.i64(DOUBLE.exponent_mask())), 0), b.and(x, sign), x),
                        _ => {
                            if from.is_float() && from != DOUBLE {
                                operands[0] = b.float_bits(x);
                            }
                            let result = Operation::of(inst, from).on_bits(b, helpers, &operands);
                            if inst.ty.is_float() && inst.ty != DOUBLE {
                                b.float_from_bits(inst.ty, result)
                            } else {
                                result
                            }
                        }
                    })
                },
            );
        },
    )
}
