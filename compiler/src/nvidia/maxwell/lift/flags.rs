//! Tests of the condition code.

use shaderlift_ir::Value;

use crate::nvidia::lift::{Flag, Lifter};

impl Lifter<'_> {
    /// Whether a condition holds, by its number in the encoding. Zero and sign together stand for NaN.
    pub(crate) fn test_flags(&self, condition: u32) -> Value {
        let b = self.b;
        let [zero, sign, carry, overflow] =
            [Flag::Zero, Flag::Sign, Flag::Carry, Flag::Overflow].map(|flag| self.flag(flag));
        match condition {
            1 => b.xor(b.and(sign, b.not(zero)), overflow),
            2 => b.and(zero, b.not(sign)),
            3 => b.xor(sign, b.or(zero, overflow)),
            8 => b.and(sign, zero),
            9 => b.xor(sign, overflow),
            10 => zero,
            11 => b.or(b.xor(sign, overflow), zero),
            // Each of these is the opposite of one above.
            4..=7 | 12..=14 => b.not(self.test_flags(15 - condition)),
            20 => b.and(carry, b.not(zero)),
            21 => sign,
            22 => carry,
            23 => overflow,
            16..=19 => b.not(self.test_flags(39 - condition)),
            30 => b.or(sign, zero),
            31 => b.not(b.or(sign, zero)),
            // The clipper's verdict only lets code skip work, so it is always "mixed".
            _ => b.bool(matches!(condition, 15 | 26 | 29)),
        }
    }
}
