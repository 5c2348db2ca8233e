//! Register and predicate numbers. The uniform files of Ampere follow the ordinary ones in one numbering.

use std::fmt::{self, Display, Formatter};

/// The number of UR0.
pub(crate) const UNIFORM_REGISTERS: u16 = 256;
/// The bit that marks a predicate as uniform.
pub(crate) const UNIFORM_PREDICATES: u16 = 16;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Register(u16);

impl Register {
    pub const ZERO: Self = Self(255);
    const UNIFORM_ZERO: Self = Self(UNIFORM_REGISTERS + 63);

    pub fn from_field(number: u32) -> Self {
        Self(number as u16)
    }

    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn is_zero(self) -> bool {
        self == Self::ZERO || self == Self::UNIFORM_ZERO
    }

    /// The register `count` further on in a group. A group that reaches the zero register stays there.
    pub fn plus(self, count: u32) -> Self {
        let last = if self.0 < UNIFORM_REGISTERS { Self::ZERO } else { Self::UNIFORM_ZERO };
        Self((self.0 + count as u16).min(last.0))
    }
}

impl Display for Register {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0 < UNIFORM_REGISTERS { "R" } else { "UR" })?;
        if self.is_zero() { f.write_str("Z") } else { write!(f, "{}", self.0 % UNIFORM_REGISTERS) }
    }
}

/// A predicate register, perhaps negated.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Predicate(u8);

impl Predicate {
    pub const COUNT: usize = 16;

    pub fn from_field(bits: u32) -> Self {
        Self(bits as u8)
    }

    /// Pn, or UPn.
    pub fn numbered(number: u32, uniform: bool) -> Self {
        Self(number as u8 & 7 | if uniform { UNIFORM_PREDICATES as u8 } else { 0 })
    }

    pub fn index(self) -> usize {
        usize::from(self.0 & 7) + if self.is_uniform() { 8 } else { 0 }
    }

    pub fn is_uniform(self) -> bool {
        u16::from(self.0) & UNIFORM_PREDICATES != 0
    }

    pub fn is_negated(self) -> bool {
        self.0 & 8 != 0
    }

    /// PT or its negation.
    pub fn is_constant(self) -> bool {
        self.0 & 7 == 7
    }

    pub fn is_true(self) -> bool {
        self.0 & 15 == 7
    }

    pub fn is_false(self) -> bool {
        self.0 & 15 == 15
    }
}

impl Display for Predicate {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}P", if self.is_negated() { "!" } else { "" }, if self.is_uniform() { "U" } else { "" })?;
        if self.is_constant() { f.write_str("T") } else { write!(f, "{}", self.0 & 7) }
    }
}
