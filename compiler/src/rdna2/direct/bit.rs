//! What is known of one lane's bit of a mask.

use std::ops::Not;

use crate::rdna2::table::Logic;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bit {
    Known(bool),
    /// A variable or its opposite. Equal literals are equal bits.
    Literal {
        variable: u32,
        is_negated: bool,
    },
    /// A bit that need not equal any other, not even another unknown one.
    Unknown,
}

pub const FALSE: Bit = Bit::Known(false);
pub const TRUE: Bit = Bit::Known(true);

impl Not for Bit {
    type Output = Self;

    fn not(self) -> Self {
        self.negated_if(true)
    }
}

impl Bit {
    pub fn variable(variable: usize) -> Self {
        Self::Literal { variable: variable as u32, is_negated: false }
    }

    pub fn negated_if(self, negates: bool) -> Self {
        match self {
            Self::Known(truth) => Self::Known(truth != negates),
            Self::Literal { variable, is_negated } => Self::Literal { variable, is_negated: is_negated != negates },
            Self::Unknown => Self::Unknown,
        }
    }

    /// Replaces a literal's variable by what `value_of` returns for it.
    pub fn substituted(self, value_of: impl FnOnce(usize) -> Self) -> Self {
        match self {
            Self::Literal { variable, is_negated } => value_of(variable as usize).negated_if(is_negated),
            _ => self,
        }
    }

    fn and(self, other: Self) -> Self {
        match (self, other) {
            (FALSE, _) | (_, FALSE) => FALSE,
            (TRUE, bit) | (bit, TRUE) => bit,
            _ if self == other => self,
            _ if self == !other => FALSE,
            _ => Self::Unknown,
        }
    }

    fn xor(self, other: Self) -> Self {
        match (self, other) {
            (Self::Known(truth), bit) | (bit, Self::Known(truth)) => bit.negated_if(truth),
            (Self::Unknown, _) => Self::Unknown,
            _ if self == other => FALSE,
            _ if self == !other => TRUE,
            _ => Self::Unknown,
        }
    }

    pub fn logic(logic: Logic, x: Self, y: Self) -> Self {
        match logic {
            Logic::And => x.and(y),
            Logic::Or => !(!x).and(!y),
            Logic::Xor => x.xor(y),
            Logic::AndNot1 => y.and(!x),
            Logic::AndNot2 => x.and(!y),
            Logic::OrNot1 => !x.and(!y),
            Logic::OrNot2 => !y.and(!x),
            Logic::Nand => !x.and(y),
            Logic::Nor => (!x).and(!y),
            Logic::Xnor => !x.xor(y),
        }
    }
}

/// Keeps of `bits` what also holds for `others`. Returns whether anything was lost.
pub fn meet(bits: &mut [Bit], others: &[Bit]) -> bool {
    let mut has_changed = false;
    for (bit, &other) in bits.iter_mut().zip(others) {
        if *bit != other && *bit != Bit::Unknown {
            *bit = Bit::Unknown;
            has_changed = true;
        }
    }
    has_changed
}
