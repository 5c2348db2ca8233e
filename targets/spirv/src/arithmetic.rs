//! The integer, float and conversion instructions that need more than `direct.rs` does.
//!
//! Some choose their opcode by type, as `and` does for booleans. Others take a few instructions, because SPIR-V leaves
//! a case undefined that the IR defines, or because a driver is known to get the plain form wrong.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as S};
use shaderlift_ir::{Comparison, Immediate, Inst, Op, Type};

use crate::function::{LowerResult, Lowering};
use crate::writer::Id;

impl Lowering<'_> {
    pub fn arithmetic(&mut self, inst: &Inst) -> LowerResult {
        if matches!(inst.immediate, Immediate::Rounding(_)) {
            return Err("a rounding mode on one instruction");
        }
        let logical = |on_bools: S, on_bits: S| if inst.ty == Type::Bool { on_bools } else { on_bits };
        Ok(match inst.op {
            Op::FRound if inst.ty == Type::F64 => self.round_double(inst),
            Op::FTrunc if inst.ty == Type::F64 => self.truncate_double(inst),
            Op::FTrunc => self.glsl::<1>(Glsl::Trunc, inst),
            Op::FRound => self.glsl::<1>(Glsl::RoundEven, inst),
            Op::FRcp => {
                let operands = [self.w.one(inst.ty), self.arg(inst, 0)];
                self.w.typed(S::FDiv, inst.ty, operands)
            }
            Op::FSat => {
                let operands = [self.arg(inst, 0), self.w.constant(inst.ty, 0), self.w.one(inst.ty)];
                self.w.extended(Glsl::NClamp, inst.ty, &operands)
            }
            Op::FConvert => self.convert_float(inst),
            Op::FFlush => self.flush_denormal(inst),
            Op::FCompare => self.compare_floats(inst)?,
            Op::HalfFromBits => {
                let pair = self.w.vector_of(Type::F16, 2);
                self.extract_part(inst, pair, 0)
            }
            Op::HalfBits => {
                let halves = [self.arg(inst, 0), self.w.constant(Type::F16, 0)];
                self.join_parts(inst, Type::F16, halves)
            }

            Op::UMulHi => self.high_product(S::UMulExtended, inst),
            Op::SMulHi => self.high_product(S::SMulExtended, inst),
            Op::And => self.same_operands::<2>(logical(S::LogicalAnd, S::BitwiseAnd), inst),
            Op::Or => self.same_operands::<2>(logical(S::LogicalOr, S::BitwiseOr), inst),
            Op::Xor => self.same_operands::<2>(logical(S::LogicalNotEqual, S::BitwiseXor), inst),
            Op::Not => self.same_operands::<1>(logical(S::LogicalNot, S::Not), inst),
            Op::Shl => self.shift(S::ShiftLeftLogical, inst),
            Op::ShrU => self.shift(S::ShiftRightLogical, inst),
            Op::ShrS => self.shift(S::ShiftRightArithmetic, inst),
            Op::High => {
                let pair = self.w.ty(Type::I32x2);
                self.extract_part(inst, pair, 1)
            }
            Op::Pack => {
                let words = self.args(inst);
                self.join_parts(inst, Type::I32, words)
            }
            Op::Element => {
                let vector = self.arg(inst, 0);
                self.w.typed(S::CompositeExtract, inst.ty, [vector, inst.index() as u32])
            }
            _ => return Err("an instruction outside its place"),
        })
    }

    /// Emits `op` on the instruction's first `N` operands.
    #[inline]
    pub fn same_operands<const N: usize>(&mut self, op: S, inst: &Inst) -> Id {
        let operands = self.args::<N>(inst);
        self.w.typed(op, inst.ty, operands)
    }

    #[inline]
    fn glsl<const N: usize>(&mut self, op: Glsl, inst: &Inst) -> Id {
        let operands = self.args::<N>(inst);
        self.w.extended(op, inst.ty, &operands)
    }

    #[inline]
    fn uncontracted(&mut self, emit: impl FnOnce(&mut Self) -> Id) -> Id {
        let id = emit(self);
        self.w.forbid_contraction(id);
        id
    }

    /// SPIR-V leaves a count of the width or more undefined, and the IR wraps it.
    fn shift(&mut self, op: S, inst: &Inst) -> Id {
        let [value, mut count] = self.args(inst);
        let last = inst.ty.bits() - 1;
        if self.function.upper_bound(inst.arg(1)) > last {
            let mask = self.w.u32(last);
            count = self.w.typed(S::BitwiseAnd, Type::I32, [count, mask]);
        }
        self.w.typed(op, inst.ty, [value, count])
    }

    fn high_product(&mut self, op: S, inst: &Inst) -> Id {
        let word = self.w.ty(Type::I32);
        let pair = self.w.unique(S::TypeStruct, &[word, word]);
        let operands = self.args::<2>(inst);
        let product = self.w.op(op, pair, operands);
        self.w.op(S::CompositeExtract, word, [product, 1])
    }

    /// Returns one element of the operand, seen as a vector.
    fn extract_part(&mut self, inst: &Inst, vector: Id, index: u32) -> Id {
        let whole = self.arg(inst, 0);
        let parts = self.w.op(S::Bitcast, vector, [whole]);
        self.w.typed(S::CompositeExtract, inst.ty, [parts, index])
    }

    /// Returns the bits of two parts as one value of the instruction's type.
    fn join_parts(&mut self, inst: &Inst, part: Type, parts: [Id; 2]) -> Id {
        let part = self.w.ty(part);
        let vector = self.w.construct(part, &parts);
        self.w.typed(S::Bitcast, inst.ty, [vector])
    }

    /// A driver may cancel a narrowing against the widening that follows it. NVIDIA's does so for halves even where both
    /// are decorated, unless arithmetic lies between them. Adding -0 changes no number.
    fn convert_float(&mut self, inst: &Inst) -> Id {
        let source = &self.function[inst.arg(0)];
        let mut operand = self.arg(inst, 0);
        if source.op == Op::FConvert && source.ty == Type::F16 {
            let negative_zero = self.w.constant(Type::F16, Type::F16.sign_bit());
            operand = self.w.typed(S::FAdd, Type::F16, [operand, negative_zero]);
            self.w.forbid_contraction(operand);
        }
        let converted = self.w.typed(S::FConvert, inst.ty, [operand]);
        self.w.forbid_contraction(converted);
        converted
    }

    /// Flushes by multiplying with 0 or 1. That keeps the sign whether or not the host flushes by itself, and GPUs make the
    /// factor in one instruction.
    fn flush_denormal(&mut self, inst: &Inst) -> Id {
        let ty = inst.ty;
        let value = self.arg(inst, 0);
        let zero = self.w.constant(ty, 0);
        let one = self.w.one(ty);
        let min_normal = self.w.constant(ty, 1 << ty.fraction_bits());
        let magnitude = self.w.extended(Glsl::FAbs, ty, &[value]);
        let is_kept = self.w.typed(S::FUnordGreaterThanEqual, Type::Bool, [magnitude, min_normal]);
        let factor = self.w.typed(S::Select, ty, [is_kept, one, zero]);
        self.uncontracted(|this| this.w.typed(S::FMul, ty, [value, factor]))
    }

    /// lavapipe's `Trunc` of a large double is wrong, and its `Floor` and `Ceil` are right.
    fn truncate_double(&mut self, inst: &Inst) -> Id {
        let value = self.arg(inst, 0);
        let zero = self.w.constant(Type::F64, 0);
        let [up, down] = [Glsl::Ceil, Glsl::Floor].map(|op| self.w.extended(op, Type::F64, &[value]));
        let is_negative = self.w.typed(S::FOrdLessThan, Type::Bool, [value, zero]);
        self.w.typed(S::Select, Type::F64, [is_negative, up, down])
    }

    /// Adding 2^52 rounds away the fraction, exactly and on any device. lavapipe's `RoundEven` of a double is wrong.
    fn round_double(&mut self, inst: &Inst) -> Id {
        let ty = Type::F64;
        let value = self.arg(inst, 0);
        let [zero, limit] = [0.0, 2f64.powi(52)].map(|number| self.w.constant(ty, number.to_bits()));
        let magnitude = self.w.extended(Glsl::FAbs, ty, &[value]);
        let shifted = self.uncontracted(|this| this.w.typed(S::FAdd, ty, [magnitude, limit]));
        let rounded = self.uncontracted(|this| this.w.typed(S::FSub, ty, [shifted, limit]));
        let negated = self.w.typed(S::FNegate, ty, [rounded]);
        let is_negative = self.w.typed(S::FOrdLessThan, Type::Bool, [value, zero]);
        let signed = self.w.typed(S::Select, ty, [is_negative, negated, rounded]);
        let is_small = self.w.typed(S::FOrdLessThan, Type::Bool, [magnitude, limit]);
        let is_not_zero = self.w.typed(S::FOrdNotEqual, Type::Bool, [value, zero]);
        let may_have_fraction = self.w.typed(S::LogicalAnd, Type::Bool, [is_small, is_not_zero]);
        self.w.typed(S::Select, ty, [may_have_fraction, signed, value])
    }

    fn compare_floats(&mut self, inst: &Inst) -> LowerResult {
        let Immediate::Comparison(comparison) = inst.immediate else { return Err("a comparison of no kind") };
        let op = match comparison {
            Comparison::Lt => S::FOrdLessThan,
            Comparison::Eq => S::FOrdEqual,
            Comparison::Le => S::FOrdLessThanEqual,
            Comparison::Gt => S::FOrdGreaterThan,
            Comparison::Ne => S::FOrdNotEqual,
            Comparison::Ge => S::FOrdGreaterThanEqual,
            Comparison::LtOrNan => S::FUnordLessThan,
            Comparison::EqOrNan => S::FUnordEqual,
            Comparison::LeOrNan => S::FUnordLessThanEqual,
            Comparison::GtOrNan => S::FUnordGreaterThan,
            Comparison::NeOrNan => S::FUnordNotEqual,
            Comparison::GeOrNan => S::FUnordGreaterThanEqual,
            Comparison::Never | Comparison::Always => {
                return Ok(self.w.constant(Type::Bool, (comparison == Comparison::Always).into()));
            }
            Comparison::Ordered | Comparison::Unordered => {
                let [a, b] = self.args(inst);
                let mut any_nan = self.w.typed(S::IsNan, Type::Bool, [a]);
                if b != a {
                    let other = self.w.typed(S::IsNan, Type::Bool, [b]);
                    any_nan = self.w.typed(S::LogicalOr, Type::Bool, [any_nan, other]);
                }
                let is_negated = comparison == Comparison::Ordered;
                return Ok(if is_negated { self.w.typed(S::LogicalNot, Type::Bool, [any_nan]) } else { any_nan });
            }
        };
        Ok(self.same_operands::<2>(op, inst))
    }
}
