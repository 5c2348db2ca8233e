//! Maxwell's condition code: four flags that an instruction with `.CC` sets, and that later ones test.
//!
//! Each flag is a boolean variable of its own, so one that nobody tests is dead code. A float result sets the flags as
//! its comparison with zero would, and zero and sign together stand for NaN.

use shaderlift_ir::Value;

use super::Lifter;
use crate::nvidia::encoding::modifiers::ConditionTest;

#[derive(Clone, Copy)]
pub(crate) enum Flag {
    Zero,
    Sign,
    Carry,
    Overflow,
}

impl Flag {
    /// The flags in the order in which P2R packs them.
    pub const ALL: [Self; 4] = [Self::Zero, Self::Sign, Self::Carry, Self::Overflow];
}

impl Lifter<'_> {
    /// Returns whether the condition code passes a test.
    pub fn test_flags(&self, test: ConditionTest) -> Value {
        use ConditionTest::*;
        let b = self.b;
        let [zero, sign, carry, overflow] = Flag::ALL.map(|flag| self.flag(flag));
        let opposite_of = |other: ConditionTest| b.not(self.test_flags(other));
        match test {
            Never => b.bool(false),
            Always => b.bool(true),
            Lt => b.xor(b.and(sign, b.not(zero)), overflow),
            Eq => b.and(zero, b.not(sign)),
            Le => b.xor(sign, b.or(zero, overflow)),
            Gt => opposite_of(LeOrNan),
            Ne => opposite_of(EqOrNan),
            Ge => opposite_of(LtOrNan),
            Number => opposite_of(Nan),
            Nan => b.and(sign, zero),
            LtOrNan => b.xor(sign, overflow),
            EqOrNan => zero,
            LeOrNan => b.or(b.xor(sign, overflow), zero),
            GtOrNan => opposite_of(Le),
            NeOrNan => opposite_of(Eq),
            GeOrNan => opposite_of(Lt),
            NoOverflow => opposite_of(Overflow),
            Lower => opposite_of(HigherOrSame),
            NoSign => opposite_of(Sign),
            LowerOrSame => opposite_of(Higher),
            Higher => b.and(carry, b.not(zero)),
            Sign => sign,
            HigherOrSame => carry,
            Overflow => overflow,
            SignOrZero => b.or(sign, zero),
            NeitherSignNorZero => b.not(b.or(sign, zero)),
            // The clipper's verdict only lets code skip work, so "mixed" is always a right answer.
            ClipMixed | FullClipMixed => b.bool(true),
            ClipAccept | ClipReject | FullClipAccept | FullClipReject => b.bool(false),
        }
    }

    pub fn clear_carry_and_overflow(&self) {
        self.set_flag(Flag::Carry, self.b.bool(false));
        self.set_flag(Flag::Overflow, self.b.bool(false));
    }
}
