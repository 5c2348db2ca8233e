//! Integer arithmetic. Narrow operands arrive extended, and the writer of a narrow result cuts it.

use std::cell::Cell;

use shaderlift_ir::{Builder, Comparison, Slot, System, Type, Value};

use super::Lifter;
use super::scalar::{extract, field_mask};
use crate::rdna2::decode::{Instruction, NULL, Operand, V0};
use crate::rdna2::table::{Kind, Vector};

pub(super) fn extend(b: &Builder, x: Value, start: u32, bits: u32, signed: bool) -> Value {
    if signed { b.extract_s(x, start, bits) } else { b.extract_u(x, start, bits) }
}

pub(super) fn widen(b: &Builder, x: Value, signed: bool) -> Value {
    match b.ty(x) {
        Type::I64 => x,
        _ if signed => b.sext(x),
        _ => b.zext(x),
    }
}

pub(super) fn compare(b: &Builder, test: Comparison, signed: bool, x: Value, y: Value) -> Value {
    let less = |x: Value, y: Value| if signed { b.slt(x, y) } else { b.ult(x, y) };
    let at_most = |x: Value, y: Value| if signed { b.sle(x, y) } else { b.ule(x, y) };
    match test {
        Comparison::Lt => less(x, y),
        Comparison::Gt => less(y, x),
        Comparison::Le => at_most(x, y),
        Comparison::Ge => at_most(y, x),
        Comparison::Eq => b.ieq(x, y),
        Comparison::Ne => b.ine(x, y),
        _ => b.bool(test == Comparison::Always),
    }
}

pub(super) fn min_max(b: &Builder, kind: Kind, is_max: bool, x: Value, y: Value) -> Value {
    match (is_max, kind.is_signed()) {
        (false, _) if kind.is_float() => b.fmin(x, y),
        (true, _) if kind.is_float() => b.fmax(x, y),
        (false, true) => b.smin(x, y),
        (false, false) => b.umin(x, y),
        (true, true) => b.smax(x, y),
        (true, false) => b.umax(x, y),
    }
}

/// Clamps a signed number to the range of a narrower kind.
pub(super) fn saturate(b: &Builder, x: Value, kind: Kind) -> Value {
    let most = (1u64 << (kind.bits() - u32::from(kind.is_signed()))) - 1;
    let [least, most] = [if kind.is_signed() { !most } else { 0 }, most].map(|bits| b.constant(b.ty(x), bits));
    b.smin(b.smax(x, least), most)
}

/// Either of the two additions may carry.
pub(super) fn add_with_carry(b: &Builder, x: Value, y: Value, carry_in: Option<Value>) -> (Value, Value) {
    let sum = b.iadd(x, y);
    let Some(carry_in) = carry_in else { return (sum, b.ult(sum, x)) };
    let total = b.iadd(sum, b.bool_to_int(carry_in));
    (total, b.or(b.ult(sum, x), b.ult(total, sum)))
}

pub(super) fn subtract_with_borrow(b: &Builder, x: Value, y: Value, borrow_in: Option<Value>) -> (Value, Value) {
    let difference = b.isub(x, y);
    let Some(borrow_in) = borrow_in else { return (difference, b.ult(x, y)) };
    (b.isub(difference, b.bool_to_int(borrow_in)), b.or(b.ult(x, y), b.and(borrow_in, b.ieq(x, y))))
}

pub(super) fn find_lowest(b: &Builder, x: Value) -> Value {
    if b.ty(x) == Type::I64 { b.umin(b.find_lsb(b.low(x)), b.or(b.find_lsb(b.high(x)), 32)) } else { b.find_lsb(x) }
}

/// Counts from the top to the first bit that is set, or that differs from the sign. All ones if there is none.
pub(super) fn find_highest(b: &Builder, signed: bool, x: Value) -> Value {
    let x = if signed { b.xor(x, b.shr_s(x, b.ty(x).bits() - 1)) } else { x };
    let in_word = |word: Value| b.select(b.ieq(word, 0), u32::MAX, b.xor(b.find_msb(word), 31));
    if b.ty(x) == Type::I64 { b.umin(in_word(b.high(x)), b.or(in_word(b.low(x)), 32)) } else { in_word(x) }
}

fn permute_bytes(b: &Builder, high: Value, low: Value, selectors: Value) -> Value {
    (0..4).fold(b.i32(0), |result, place| {
        let selector = b.extract_u(selectors, 8 * place, 8);
        let byte = b.extract_u(b.select(b.ult(selector, 4), low, high), b.shl(b.and(selector, 3), 3), 8);
        let sign_at = b.or(b.shl(b.and(selector, 1), 4), 15);
        let sign = b.and(b.extract_s(b.select(b.ult(selector, 10), low, high), sign_at, 1), 0xff);
        let special = b.select(b.ult(selector, 12), sign, b.select(b.ieq(selector, 12), 0, 0xff));
        b.or(result, b.shl(b.select(b.ult(selector, 8), byte, special), 8 * place))
    })
}

fn funnel_right(b: &Builder, high: Value, low: Value, count: Value) -> Value {
    match b.known(count) {
        Some(_) => b.or(b.shr_u(low, count), b.shl(b.shl(high, 1), b.not(count))),
        // Hosts have a funnel shift, and find it in this form.
        None => b.low(b.shr_u(b.pack(low, high), b.and(count, 31))),
    }
}

fn sum_differences(b: &Builder, bits: u32, x: Value, y: Value, skips_zeros: bool) -> Value {
    (0..32).step_by(bits as usize).fold(b.i32(0), |sum, start| {
        let x = b.extract_u(x, start, bits);
        let y = b.extract_u(y, start, bits);
        let difference = b.isub(b.umax(x, y), b.umin(x, y));
        b.iadd(sum, if skips_zeros { b.select(b.ieq(y, 0), 0, difference) } else { difference })
    })
}

/// The low half of what may be a 64-bit sum.
#[derive(Clone, Copy)]
struct LowSum {
    register: Operand,
    terms: [Value; 2],
    sum: Value,
    carry: Value,
    exec: Value,
}

/// The last few in this block, newest first.
#[derive(Default)]
pub struct PendingSums(Cell<[Option<LowSum>; 4]>);

impl PendingSums {
    pub fn clear(&self) {
        self.0.take();
    }
}

impl Lifter<'_> {
    /// Makes one 64-bit addition of the two that a compiler split it into, so that later passes see addresses
    /// whole. Gives what stands for `sum`.
    pub(super) fn join_sum(
        &self,
        register: Operand,
        terms: [Value; 2],
        carry_in: Option<Value>,
        sum: Value,
        carry: Value,
    ) -> Value {
        let b = self.b;
        let mut pending = self.sums.0.get();
        let exec = self.exec();
        let Some(carry_in) = carry_in else {
            pending.rotate_right(1);
            pending[0] = Some(LowSum { register, terms, sum, carry, exec });
            self.sums.0.set(pending);
            return sum;
        };
        let is_partner =
            |low: &LowSum| low.carry == carry_in && (low.register >= V0) == (register >= V0) && low.exec == exec;
        let Some(low) = pending.into_iter().flatten().find(is_partner) else { return sum };
        // The halves pair up either way. Constants belong together, and else the older with the older.
        let rank = |value: Value| (b.known(value).is_some(), value);
        let [lows, highs] = [low.terms, terms].map(|[x, y]| if rank(x) <= rank(y) { [x, y] } else { [y, x] });
        let straight = [0, 1].map(|n| b.pack(low.terms[n], terms[n]));
        let crossed = [0, 1].map(|n| b.pack(low.terms[n], terms[1 - n]));
        let is_whole = |pair: &[Value; 2]| {
            pair.iter().any(|&term| !matches!(b.def(term).op, shaderlift_ir::Op::Pack | shaderlift_ir::Op::ZExt))
        };
        let [x, y] =
            [straight, crossed].into_iter().find(is_whole).unwrap_or_else(|| [0, 1].map(|n| b.pack(lows[n], highs[n])));
        let whole = b.iadd(x, y);
        if self.word(low.register) == low.sum {
            if low.register < V0 {
                self.set_scalar(low.register, b.low(whole))
            } else {
                self.set_vector(low.register, b.low(whole))
            }
        }
        b.high(whole)
    }

    /// The operations that give a carry as well. Gives the result and that carry.
    pub(super) fn carrying(&self, i: &Instruction, operation: Vector, [x, y, z]: [Value; 3]) -> (Value, Value) {
        let b = self.b;
        let signed = i.opcode.kinds[0].is_signed();
        let carry_in = (i.opcode.kinds[3] == Kind::Mask).then_some(z);
        let (result, carry, limit) = match operation {
            Vector::AddCarry => {
                let (sum, carry) = add_with_carry(b, x, y, carry_in);
                (self.join_sum(i.dst, [x, y], carry_in, sum, carry), carry, u64::MAX)
            }
            Vector::Mad => {
                let high = if signed { b.smul_hi(x, y) } else { b.umul_hi(x, y) };
                let product = b.pack(b.imul(x, y), high);
                let sum = b.iadd(product, z);
                if signed && i.clamp {
                    self.fail("clamping is not supported on this instruction");
                }
                let carry = match b.ult(sum, z) {
                    _ if i.carry == NULL => b.bool(false),
                    // Bit 64 of the exact sum.
                    carry if signed => b.xor(carry, b.slt(b.xor(product, z), 0)),
                    carry => carry,
                };
                // The high word of the addend is often left undefined, so the low result must not depend on it.
                let is_narrow =
                    b.def(z).op == shaderlift_ir::Op::Pack && b.def(b.high(z)).op == shaderlift_ir::Op::Undef;
                (if is_narrow { b.pack(b.iadd(b.low(product), b.low(z)), b.high(sum)) } else { sum }, carry, u64::MAX)
            }
            _ => {
                let (x, y) = if operation == Vector::SubBorrow { (x, y) } else { (y, x) };
                let (difference, borrow) = subtract_with_borrow(b, x, y, carry_in);
                (difference, borrow, 0)
            }
        };
        (if i.clamp { b.select(carry, b.constant(b.ty(result), limit), result) } else { result }, carry)
    }

    /// Gives `None` for an operation on floats.
    pub(super) fn integer_operation(&self, i: &Instruction, operation: Vector, [x, y, z]: [Value; 3]) -> Option<Value> {
        use Vector::*;
        let b = self.b;
        let [result, kind, ..] = i.opcode.kinds;
        let signed = result.is_signed();
        let exact = |compute: &dyn Fn([Value; 3]) -> Value| match i.clamp {
            true => b.low(saturate(b, compute([x, y, z].map(|term| widen(b, term, signed))), result)),
            false => compute([x, y, z]),
        };
        let count = || if result.bits() == 16 { b.and(x, 15) } else { x };
        let min = |x, y| min_max(b, kind, false, x, y);
        let max = |x, y| min_max(b, kind, true, x, y);
        let plus_z = |sum: Value| if i.clamp { b.iadd(b.umin(sum, b.not(z)), z) } else { b.iadd(sum, z) };
        Some(match operation {
            Min => min(x, y),
            Max => max(x, y),
            Min3 => min(min(x, y), z),
            Max3 => max(max(x, y), z),
            _ if kind.is_float() || result.is_float() => return None,
            Move => x,
            Select => b.select(z, y, b.cast(x, b.ty(y))),
            Median => max(min(x, y), min(max(x, y), z)),
            Add => exact(&|[x, y, _]| b.iadd(x, y)),
            Sub => exact(&|[x, y, _]| b.isub(x, y)),
            SubReversed => exact(&|[x, y, _]| b.isub(y, x)),
            Mul if kind.bits() == 32 => b.imul(x, y),
            Mul => exact(&|[x, y, _]| b.imul(x, y)),
            Mad => exact(&|[x, y, z]| b.iadd(b.imul(x, y), z)),
            MulHigh if signed => b.smul_hi(x, y),
            MulHigh => b.umul_hi(x, y),
            Add3 => b.iadd(b.iadd(x, y), z),
            Not => b.not(x),
            And => b.and(x, y),
            Or => b.or(x, y),
            Xor => b.xor(x, y),
            Xnor => b.not(b.xor(x, y)),
            Or3 => b.or(b.or(x, y), z),
            Xor3 => b.xor(b.xor(x, y), z),
            AndOr => b.or(b.and(x, y), z),
            XorAdd => b.iadd(b.xor(x, y), z),
            ShiftLeft => b.shl(y, count()),
            ShiftRight if signed => b.shr_s(y, count()),
            ShiftRight => b.shr_u(y, count()),
            ShiftAdd => b.iadd(b.shl(x, y), z),
            AddShift => b.shl(b.iadd(x, y), z),
            ShiftOr => b.or(b.shl(x, y), z),
            // Reading the sample's number makes a host shade each sample, so the fields must stay apart.
            Extract if Some(x) == self.ancillary.get() && (b.known(y), b.known(z)) == (Some(8), Some(4)) => {
                b.system(System::SampleId)
            }
            Extract if Some(x) == self.ancillary.get() && b.known(y) == Some(16) => {
                b.extract_u(b.input(Slot::Layer, Type::I32, None), 0, z)
            }
            Extract => extract(b, signed, x, y, b.and(z, 31)),
            Blend => b.blend_bits(x, y, z),
            FieldMask => field_mask(b, Type::I32, x, y),
            AlignBits => funnel_right(b, x, y, z),
            AlignBytes => funnel_right(b, x, y, b.shl(z, 3)),
            PermuteBytes => permute_bytes(b, x, y, z),
            Reverse => b.bit_reverse(x),
            CountBits => b.iadd(b.bit_count(x), y),
            CountLanes(is_high) => {
                let below = if is_high { b.isub(b.umax(self.lane(), 32), 32) } else { b.umin(self.lane(), 32) };
                b.iadd(
                    if b.known(x) == Some(u32::MAX.into()) { below } else { b.bit_count(b.extract_u(x, 0, below)) },
                    y,
                )
            }
            FindLowest => b.find_lsb(x),
            FindHighest => find_highest(b, signed, x),
            AverageBytes => (0..32).step_by(8).fold(b.i32(0), |all, start| {
                let sum = b.iadd(b.iadd(b.extract_u(x, start, 8), b.extract_u(y, start, 8)), b.extract_u(z, start, 1));
                b.or(all, b.shl(b.shr_u(sum, 1), start))
            }),
            SumDifferences(bits) => plus_z(sum_differences(b, bits, x, y, false)),
            SumDifferencesHigh => plus_z(b.shl(sum_differences(b, 8, x, y, false), 16)),
            SumMaskedDifferences => plus_z(sum_differences(b, 8, x, y, true)),
            PackClamped => {
                let half = |x: Value| {
                    if kind.is_signed() { b.and(saturate(b, x, Kind::I16), 0xffff) } else { b.umin(x, 0xffff) }
                };
                b.or(half(x), b.shl(half(y), 16))
            }
            PackBytes => {
                let byte = |start: u32| saturate(b, b.extract_s(x, start, 16), Kind::U8);
                b.or(byte(0), b.shl(byte(16), 8))
            }
            _ => return None,
        })
    }
}
