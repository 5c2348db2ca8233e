//! Float behaviour that hosts lack, made from what they have: directed rounding, denormals on a host
//! that flushes them, and `f64` or `f16` where there is none. All three rest on the integer routines in `soft`.

mod denormals;
mod half_fma;
mod rounding;
mod soft;
mod soften;
mod unpacked;

pub use denormals::keep_denormals;
pub use half_fma::fuse_half_fma;
pub use rounding::lower_rounding;
use shaderlift_ir::{Builder, Immediate, Inst, Op, Type, Value};
pub use soften::{soften_doubles, soften_halves};

use crate::support::helpers::Helpers;

/// A float instruction, apart from its operands.
#[derive(Clone, Copy)]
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
