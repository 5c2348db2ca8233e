//! Evaluates a pure scalar instruction in many lanes at once.
//!
//! The common instructions each get a loop of their own, in which the evaluator's dispatch has been folded away.

use std::cell::Cell;

use super::{LaneMask, lanes};
use crate::eval::evaluate_inline;
use crate::{Immediate, Inst, Op, Type, evaluate};

/// The rows of one instruction, and the lanes that run it.
#[derive(Clone, Copy)]
pub(super) struct Operation<'a> {
    pub result: &'a [Cell<u64>],
    pub operands: [&'a [Cell<u64>]; 3],
    pub active: LaneMask,
}

/// Whether [`evaluate`] is an opcode's whole meaning.
pub(super) fn is_arithmetic(op: Op) -> bool {
    use Op::*;
    (IAdd as u8..=HalfBits as u8).contains(&(op as u8))
        || matches!(op, Bitcast | FCompare | FConvert | SToF | UToF | FToS | FToU)
}

impl Operation<'_> {
    /// Gives each active lane what `function` makes of its operands.
    #[inline(always)]
    pub fn map(self, mut function: impl FnMut([u64; 3]) -> u64) {
        let [a, b, c] = self.operands;
        for run in lanes::runs(self.active) {
            for lane in run {
                self.result[lane].set(function([a[lane].get(), b[lane].get(), c[lane].get()]));
            }
        }
    }

    /// `from` is the type of the first operand.
    pub fn evaluate(self, inst: &Inst, from: Type) {
        let Inst { op, ty, immediate, .. } = *inst;
        macro_rules! with_own_loops {
            ($($from:ident -> $ty:ident: $($op:ident)*;)*) => {
                match (op, from, ty, immediate) {
                    $($((Op::$op, Type::$from, Type::$ty, Immediate::None) => self.map(|operands| {
                        evaluate_inline(Op::$op, Type::$ty, Immediate::None, Type::$from, operands).unwrap_or(0)
                    }),)*)*
                    (Op::FCompare, Type::F32, ..) => self.map(|operands| {
                        evaluate_inline(Op::FCompare, Type::Bool, immediate, Type::F32, operands).unwrap_or(0)
                    }),
                    _ => self.map(|operands| evaluate(op, ty, immediate, from, operands).unwrap_or(0)),
                }
            };
        }
        with_own_loops! {
            F32 -> F32: FAdd FSub FMul Fma FNeg FAbs FMin FMax FSat FFlush;
            I32 -> I32: IAdd ISub IMul And Or Shl ShrU ExtractU;
            I32 -> Bool: IEq INe ULt;
            I32 -> I64: ZExt Pack;
            I64 -> I64: IAdd And;
            Bool -> Bool: And Or Not;
            Bool -> I32: Select;
            Bool -> F32: Select;
            I32 -> F32: Bitcast;
            F32 -> I32: Bitcast;
        }
    }
}
