//! Scalar arithmetic. Every lane computes the value that the whole wave shares.

use shaderlift_ir::{Builder, Comparison, Type, Value};

use super::Lifter;
use super::integer::{
    add_with_carry, extract_clamped, field_mask, find_highest, find_lowest, maximum, minimum, subtract_with_borrow,
};
use crate::rdna2::decode::{EXEC, Instruction};
use crate::rdna2::table::{Kind, Logic, Scalar};

/// Applies a bitwise operation to two integers or two booleans.
pub(super) fn logic(b: &Builder, logic: Logic, x: Value, y: Value) -> Value {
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

/// Sets the lowest bit of each nibble that is not zero, and clears all other bits.
fn any_in_nibble(b: &Builder, mask: Value) -> Value {
    let pairs = b.or(mask, b.shr_u(mask, 1));
    let nibbles = b.or(pairs, b.shr_u(pairs, 2));
    b.and(nibbles, b.constant(b.ty(mask), 0x1111_1111_1111_1111))
}

/// Returns one bit for each nibble of `mask`, which is set if the nibble is not zero.
fn quad_mask(b: &Builder, mask: Value) -> Value {
    let ty = b.ty(mask);
    let spread = any_in_nibble(b, mask);
    let mut packed = b.constant(ty, 0);
    for quad in 0..ty.bits() / 4 {
        packed = b.or(packed, b.and(b.shr_u(spread, 3 * quad), 1 << quad));
    }
    packed
}

/// Doubles each bit of a word. It moves bit `n` to bit `2 * n` in five steps, and then fills the gaps.
fn replicate_bits(b: &Builder, word: Value) -> Value {
    const STEPS: [(u32, u64); 5] = [
        (16, 0x0000_ffff_0000_ffff),
        (8, 0x00ff_00ff_00ff_00ff),
        (4, 0x0f0f_0f0f_0f0f_0f0f),
        (2, 0x3333_3333_3333_3333),
        (1, 0x5555_5555_5555_5555),
    ];
    let mut bits = b.zext(word);
    for (distance, mask) in STEPS {
        bits = b.and(b.or(bits, b.shl(bits, distance)), b.i64(mask));
    }
    b.imul(bits, 0b11)
}

fn reverse_bits(b: &Builder, value: Value) -> Value {
    if b.ty(value) != Type::I64 {
        return b.bit_reverse(value);
    }
    let new_high = b.bit_reverse(b.low(value));
    let new_low = b.bit_reverse(b.high(value));
    b.pack(new_low, new_high)
}

pub(super) fn count_ones(b: &Builder, value: Value) -> Value {
    match b.ty(value) {
        Type::I64 => b.iadd(b.bit_count(b.low(value)), b.bit_count(b.high(value))),
        _ => b.bit_count(value),
    }
}

impl Lifter<'_> {
    pub(super) fn scalar(&self, inst: &Instruction, operation: Scalar) {
        if let Scalar::MoveRelative(relative) = operation {
            return self.move_relative(inst, relative);
        }
        let b = self.b;
        let source = |index: usize| match inst.opcode.source_kind(index) {
            Kind::No => b.i32(0),
            kind => self.integer(inst, inst.src[index], kind),
        };
        let x = source(0);
        let y = source(1);
        let kind = inst.opcode.source_kind(0);
        if kind.bits() == self.setup.lanes {
            let is_lifted = self.try_mask_operation(inst, operation, x, y);
            if is_lifted {
                return;
            }
        }
        if let Some(result) = self.scalar_operation(inst, operation, x, y) {
            self.set_scalar(inst.dst, result);
        }
    }

    /// Computes an operation on integers and sets SCC if it does. Returns `None` if SCC is the only result.
    fn scalar_operation(&self, inst: &Instruction, operation: Scalar, x: Value, y: Value) -> Option<Value> {
        let b = self.b;
        let kind = inst.opcode.source_kind(0);
        let signed = kind.is_signed();
        let result_kind = inst.opcode.result_kind();
        let old_result = || self.integer(inst, inst.dst, result_kind);
        let setting_scc = |result: Value, scc: Value| {
            self.set_scc(scc);
            result
        };
        let setting_nonzero = |result: Value| setting_scc(result, b.ine(result, 0));
        let inverted_unless = |keeps: bool| if keeps { x } else { b.not(x) };

        Some(match operation {
            Scalar::Move | Scalar::MoveRelative(_) => x,
            Scalar::MoveIf => b.select(self.scc(), x, old_result()),
            Scalar::Select => b.select(self.scc(), x, y),
            Scalar::Not => setting_nonzero(b.not(x)),
            Scalar::Logic(which) => setting_nonzero(logic(b, which, x, y)),
            Scalar::SaveExec(which) | Scalar::WriteExec(which) => {
                let old_exec = self.integer(inst, EXEC, result_kind);
                let new_exec = setting_nonzero(logic(b, which, x, old_exec));
                self.set_scalar(EXEC, new_exec);
                if matches!(operation, Scalar::SaveExec(_)) { old_exec } else { new_exec }
            }
            Scalar::WholeQuads => setting_nonzero(b.imul(any_in_nibble(b, x), 0b1111)),
            Scalar::QuadMask => setting_nonzero(quad_mask(b, x)),
            Scalar::Add if signed => {
                let sum = b.iadd(x, y);
                let overflows = b.slt(b.and(b.xor(sum, x), b.xor(sum, y)), 0);
                setting_scc(sum, overflows)
            }
            Scalar::Sub if signed => {
                let difference = b.isub(x, y);
                let overflows = b.slt(b.and(b.xor(x, y), b.xor(x, difference)), 0);
                setting_scc(difference, overflows)
            }
            Scalar::Add | Scalar::AddCarry => {
                let carry_in = (operation == Scalar::AddCarry).then(|| self.scc());
                let (sum, carry) = add_with_carry(b, x, y, carry_in);
                setting_scc(self.fuse_wide_add(inst.dst, [x, y], carry_in, sum, carry), carry)
            }
            Scalar::Sub | Scalar::SubBorrow => {
                let borrow_in = (operation == Scalar::SubBorrow).then(|| self.scc());
                let (difference, borrow) = subtract_with_borrow(b, x, y, borrow_in);
                setting_scc(difference, borrow)
            }
            Scalar::ShiftAdd(count) => {
                let (sum, carry) = add_with_carry(b, b.shl(x, count), y, None);
                let shifts_bits_out = b.ine(b.shr_u(x, 32 - count), 0);
                setting_scc(sum, b.or(carry, shifts_bits_out))
            }
            Scalar::Mul => b.imul(x, y),
            Scalar::MulHigh if signed => b.smul_hi(x, y),
            Scalar::MulHigh => b.umul_hi(x, y),
            Scalar::Min => setting_scc(minimum(b, kind, x, y), b.icompare(Comparison::Lt, signed, x, y)),
            Scalar::Max => setting_scc(maximum(b, kind, x, y), b.icompare(Comparison::Gt, signed, x, y)),
            Scalar::Abs => setting_nonzero(b.sabs(x)),
            Scalar::AbsDiff => setting_nonzero(b.sabs(b.isub(x, y))),
            Scalar::ShiftLeft => setting_nonzero(b.shl(x, y)),
            Scalar::ShiftRight if signed => setting_nonzero(b.shr_s(x, y)),
            Scalar::ShiftRight => setting_nonzero(b.shr_u(x, y)),
            Scalar::Extract => {
                let width = b.extract_u(y, 16, 7);
                setting_nonzero(extract_clamped(b, signed, x, y, width))
            }
            Scalar::FieldMask => field_mask(b, result_kind.ty(), x, y),
            Scalar::Extend(bits) => b.extract_field(x, 0, bits, true),
            Scalar::Pack(x_start, y_start) => b.or(b.extract_u(x, x_start, 16), b.shl(b.shr_u(y, y_start), 16)),
            Scalar::Reverse => reverse_bits(b, x),
            Scalar::Replicate => replicate_bits(b, x),
            Scalar::CountBits(bit) => setting_nonzero(count_ones(b, inverted_unless(bit))),
            Scalar::FindLowest(bit) => find_lowest(b, inverted_unless(bit)),
            Scalar::FindHighest => find_highest(b, signed, x),
            Scalar::SetBit(bit) => {
                let which = if bit { Logic::Or } else { Logic::AndNot2 };
                logic(b, which, old_result(), b.shl(b.constant(result_kind.ty(), 1), x))
            }
            Scalar::TestBit(bit) => {
                self.set_scc(b.ieq(b.and(b.shr_u(x, y), 1), u32::from(bit)));
                return None;
            }
            Scalar::Compare(test) => {
                self.set_scc(b.icompare(test, signed, x, y));
                return None;
            }
        })
    }
}
