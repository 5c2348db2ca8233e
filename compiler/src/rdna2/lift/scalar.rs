//! Scalar arithmetic, and with it the logic of lane masks.

use shaderlift_ir::{Builder, Comparison, Stage, Type, Value};

use super::Lifter;
use super::integer::{add_with_carry, compare, extend, find_highest, find_lowest, min_max, subtract_with_borrow};
use crate::rdna2::decode::{EXEC, Instruction, Operand};
use crate::rdna2::table::{Kind, Logic, Scalar};

/// On integers or booleans.
fn logic(b: &Builder, logic: Logic, x: Value, y: Value) -> Value {
    match logic {
        Logic::And => b.and(x, y),
        Logic::Or => b.or(x, y),
        Logic::Xor => b.xor(x, y),
        Logic::AndNot1 => b.and(y, b.not(x)),
        Logic::AndNot2 => b.and(x, b.not(y)),
        Logic::OrNot1 => b.or(y, b.not(x)),
        Logic::OrNot2 => b.or(x, b.not(y)),
        Logic::Nand => b.not(b.and(x, y)),
        Logic::Nor => b.not(b.or(x, y)),
        Logic::Xnor => b.not(b.xor(x, y)),
    }
}

/// The lowest bit of each group of four, set if any of the group is.
fn quads(b: &Builder, mask: Value) -> Value {
    let pairs = b.or(mask, b.shr_u(mask, 1));
    b.and(b.or(pairs, b.shr_u(pairs, 2)), b.constant(b.ty(mask), 0x1111_1111_1111_1111))
}

fn on_words(b: &Builder, value: Value, one: impl Fn(Value) -> Value, join: impl Fn(Value, Value) -> Value) -> Value {
    if b.ty(value) == Type::I64 { join(one(b.low(value)), one(b.high(value))) } else { one(value) }
}

/// The field of `count` bits at `start`. One that runs past the top ends there.
pub(super) fn extract(b: &Builder, signed: bool, x: Value, start: Value, count: Value) -> Value {
    let width = b.ty(x).bits();
    let start = b.and(start, width - 1);
    let count = b.umin(count, b.isub(width, start));
    if width == 32 {
        return if signed { b.extract_s(x, start, count) } else { b.extract_u(x, start, count) };
    }
    let top = b.shl(x, b.isub(b.isub(width, start), count));
    let back = b.isub(width, count);
    b.select(b.ieq(count, 0), 0, if signed { b.shr_s(top, back) } else { b.shr_u(top, back) })
}

pub(super) fn field_mask(b: &Builder, ty: Type, count: Value, start: Value) -> Value {
    b.shl(b.isub(b.shl(b.constant(ty, 1), count), 1), start)
}

impl Lifter<'_> {
    pub(super) fn scalar(&self, i: &Instruction, operation: Scalar) {
        use Scalar::*;
        let b = self.b;
        let kinds = i.opcode.kinds;
        if let MoveRelative(relative) = operation {
            return self.move_relative(i, relative);
        }
        let source =
            |n: usize| if kinds[n + 1] == Kind::No { b.i32(0) } else { self.integer(i, i.src[n], kinds[n + 1]) };
        let x = source(0);
        let y = source(1);
        if kinds[1].bits() == self.launch.lanes && self.on_masks(i, operation, x, y) {
            return;
        }
        let signed = kinds[1].is_signed();
        let ty = kinds[0].ty();
        let old = || self.integer(i, i.dst, kinds[0]);
        let flagged = |result: Value, flag: Value| {
            self.set_scc(flag);
            result
        };
        let tested = |result: Value| flagged(result, b.ine(result, 0));
        let result = match operation {
            Move | MoveRelative(_) => x,
            MoveIf => b.select(self.scc(), x, old()),
            Select => b.select(self.scc(), x, y),
            Not => tested(b.not(x)),
            Logic(kind) => tested(logic(b, kind, x, y)),
            SaveExec(kind) | WriteExec(kind) => {
                let before = self.integer(i, EXEC, kinds[0]);
                let after = tested(logic(b, kind, x, before));
                self.set_scalar(EXEC, after);
                if operation == SaveExec(kind) { before } else { after }
            }
            WholeQuads => tested(b.imul(quads(b, x), 15)),
            QuadMask => {
                let any = quads(b, x);
                tested(
                    (0..ty.bits() / 4).fold(b.constant(ty, 0), |all, n| b.or(all, b.and(b.shr_u(any, 3 * n), 1 << n))),
                )
            }
            Add if signed => {
                let sum = b.iadd(x, y);
                flagged(sum, b.slt(b.and(b.xor(sum, x), b.xor(sum, y)), 0))
            }
            Sub if signed => {
                let difference = b.isub(x, y);
                flagged(difference, b.slt(b.and(b.xor(x, y), b.xor(x, difference)), 0))
            }
            Add | AddCarry => {
                let carry_in = (operation == AddCarry).then(|| self.scc());
                let (sum, carry) = add_with_carry(b, x, y, carry_in);
                flagged(self.join_sum(i.dst, [x, y], carry_in, sum, carry), carry)
            }
            Sub | SubBorrow => {
                let (difference, borrow) = subtract_with_borrow(b, x, y, (operation == SubBorrow).then(|| self.scc()));
                flagged(difference, borrow)
            }
            ShiftAdd(count) => {
                let (sum, carry) = add_with_carry(b, b.shl(x, count), y, None);
                flagged(sum, b.or(carry, b.ine(b.shr_u(x, 32 - count), 0)))
            }
            Mul => b.imul(x, y),
            MulHigh if signed => b.smul_hi(x, y),
            MulHigh => b.umul_hi(x, y),
            Min => flagged(min_max(b, kinds[1], false, x, y), compare(b, Comparison::Lt, signed, x, y)),
            Max => flagged(min_max(b, kinds[1], true, x, y), compare(b, Comparison::Gt, signed, x, y)),
            Abs => tested(b.sabs(x)),
            AbsDiff => tested(b.sabs(b.isub(x, y))),
            ShiftLeft => tested(b.shl(x, y)),
            ShiftRight => tested(if signed { b.shr_s(x, y) } else { b.shr_u(x, y) }),
            Extract => tested(extract(b, signed, x, y, b.extract_u(y, 16, 7))),
            FieldMask => field_mask(b, ty, x, y),
            Extend(bits) => extend(b, x, 0, bits, true),
            Pack(low, high) => b.or(b.extract_u(x, low, 16), b.shl(b.shr_u(y, high), 16)),
            Reverse => on_words(b, x, |word| b.bit_reverse(word), |low, high| b.pack(high, low)),
            Replicate => {
                let steps = [
                    (16, 0xffff_0000_ffff),
                    (8, 0xff_00ff_00ff_00ff),
                    (4, u64::MAX / 17),
                    (2, u64::MAX / 5),
                    (1, u64::MAX / 3),
                ];
                let spread =
                    |bits: Value, (count, mask): (u32, u64)| b.and(b.or(bits, b.shl(bits, count)), b.i64(mask));
                b.imul(steps.into_iter().fold(b.zext(x), spread), 3)
            }
            CountBits(ones) => {
                tested(on_words(b, if ones { x } else { b.not(x) }, |word| b.bit_count(word), |l, h| b.iadd(l, h)))
            }
            FindLowest(one) => find_lowest(b, if one { x } else { b.not(x) }),
            FindHighest => find_highest(b, signed, x),
            SetBit(one) => {
                logic(b, if one { self::Logic::Or } else { self::Logic::AndNot2 }, old(), b.shl(b.constant(ty, 1), x))
            }
            TestBit(one) => return self.set_scc(b.ieq(b.and(b.shr_u(x, y), 1), u32::from(one))),
            Compare(test) => return self.set_scc(compare(b, test, signed, x, y)),
        };
        self.set_scalar(i.dst, result);
    }

    /// The instructions that keep a mask a mask. Returns false for any other.
    fn on_masks(&self, i: &Instruction, operation: Scalar, x: Value, y: Value) -> bool {
        let b = self.b;
        let bit = |n: usize| self.own_bit(i, i.src[n]);
        let has_mask = self.is_mask(i.src[0], x) || (i.opcode.source_count() == 2 && self.is_mask(i.src[1], y));
        let set_tested = |dst: Operand, is_mask: bool, value: Value, bit: Value| {
            let is_mask = is_mask && b.known(value).is_none();
            self.set_scalar_with_bit(dst, if is_mask { b.ballot(self.mask_type(), bit) } else { value }, bit);
            self.set_scc(if is_mask { b.vote_any(bit) } else { b.ine(value, 0) });
        };
        match operation {
            Scalar::SaveExec(kind) | Scalar::WriteExec(kind) => {
                let before = (self.integer(i, EXEC, i.opcode.kinds[0]), self.exec());
                set_tested(EXEC, true, logic(b, kind, x, before.0), logic(b, kind, bit(0), before.1));
                let after = (self.integer(i, EXEC, i.opcode.kinds[0]), self.exec());
                let (value, bit) = if operation == Scalar::SaveExec(kind) { before } else { after };
                self.set_scalar_with_bit(i.dst, value, bit);
            }
            Scalar::Compare(test @ (Comparison::Eq | Comparison::Ne)) if has_mask => {
                let differs = b.vote_any(b.xor(bit(0), bit(1)));
                self.set_scc(if test == Comparison::Ne { differs } else { b.not(differs) });
            }
            _ if !has_mask && !self.is_followed(i.dst) => return false,
            Scalar::Move => self.set_scalar_with_bit(i.dst, x, bit(0)),
            Scalar::Select => {
                let value = b.select(self.scc(), x, y);
                let bit = b.select(self.scc(), bit(0), bit(1));
                self.set_scalar_with_bit(i.dst, if has_mask { b.ballot(self.mask_type(), bit) } else { value }, bit);
            }
            Scalar::Not => set_tested(i.dst, has_mask, b.not(x), b.not(bit(0))),
            Scalar::Logic(kind) => set_tested(i.dst, has_mask, logic(b, kind, x, y), logic(b, kind, bit(0), bit(1))),
            Scalar::WholeQuads if matches!(self.launch.stage, Stage::Fragment(_)) => {
                // No quad is launched without a covered pixel.
                let is_coverage = Some(bit(0)) == self.coverage.get();
                let any = if is_coverage { b.bool(true) } else { crate::rdna2::passes::any_in_quad(b, bit(0)) };
                self.set_mask(i.dst, any);
                self.set_scc(b.vote_any(any));
            }
            _ => return false,
        }
        true
    }
}
