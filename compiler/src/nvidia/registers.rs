//! The numbers of registers and predicates.
//!
//! Ampere has a second, *uniform* file of each, whose values the whole warp shares. Those follow the ordinary ones in
//! one numbering, so that most code need not tell them apart.

use std::fmt::{self, Display, Formatter};

/// The number of UR0.
pub(crate) const UNIFORM_REGISTERS: u16 = 256;
/// The bit that marks a predicate as uniform.
pub(crate) const UNIFORM_PREDICATES: u16 = 16;

/// An ordinary or a uniform register. The last of each file reads as zero, and discards what is written to it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Register(u16);

impl Register {
    pub const ZERO_NUMBER: u16 = 255;
    pub const R0: Self = Self(0);
    pub const ZERO: Self = Self(Self::ZERO_NUMBER);
    pub const UNIFORM_ZERO: Self = Self(UNIFORM_REGISTERS + 63);

    pub fn from_field(number: u32) -> Self {
        Self(number as u16)
    }

    /// Returns the register's place in the one numbering.
    pub fn index(self) -> usize {
        self.0.into()
    }

    /// Returns the register's number within its own file.
    pub fn number(self) -> usize {
        (self.0 % UNIFORM_REGISTERS).into()
    }

    pub fn is_uniform(self) -> bool {
        self.0 >= UNIFORM_REGISTERS
    }

    pub fn is_zero(self) -> bool {
        self == Self::ZERO || self == Self::UNIFORM_ZERO
    }

    /// Returns the register that lies `count` further on. A group that reaches the zero register stays there.
    pub fn plus(self, count: u32) -> Self {
        let last = if self.is_uniform() { Self::UNIFORM_ZERO } else { Self::ZERO };
        Self((self.0 + count as u16).min(last.0))
    }
}

impl Display for Register {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_uniform() { "UR" } else { "R" })?;
        if self.is_zero() { f.write_str("Z") } else { write!(f, "{}", self.number()) }
    }
}

/// An ordinary or a uniform predicate, which may be negated. The last of each file, PT or UPT, is always true.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Predicate(u16);

impl Predicate {
    /// The number of PT. It is also the mask of the bits that hold a predicate's number.
    pub const TRUE_NUMBER: u16 = 7;
    /// The bit that negates a predicate.
    pub const NEGATED: u16 = 8;
    const PER_FILE: usize = 8;
    /// The number of predicates in both files.
    pub const COUNT: usize = 2 * Self::PER_FILE;

    pub fn from_field(bits: u32) -> Self {
        Self(bits as u16)
    }

    /// Returns Pn, or UPn.
    pub fn numbered(number: u32, is_uniform: bool) -> Self {
        let file = if is_uniform { UNIFORM_PREDICATES } else { 0 };
        Self(file | number as u16 & Self::TRUE_NUMBER)
    }

    fn number(self) -> u16 {
        self.0 & Self::TRUE_NUMBER
    }

    /// Returns the predicate's place among those of both files.
    pub fn index(self) -> usize {
        usize::from(self.number()) + if self.is_uniform() { Self::PER_FILE } else { 0 }
    }

    pub fn is_uniform(self) -> bool {
        self.0 & UNIFORM_PREDICATES != 0
    }

    pub fn is_negated(self) -> bool {
        self.0 & Self::NEGATED != 0
    }

    /// Returns whether this is PT or its negation.
    pub fn is_constant(self) -> bool {
        self.number() == Self::TRUE_NUMBER
    }

    pub fn is_true(self) -> bool {
        self.is_constant() && !self.is_negated()
    }

    pub fn is_false(self) -> bool {
        self.is_constant() && self.is_negated()
    }
}

impl Display for Predicate {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_negated() { "!" } else { "" })?;
        f.write_str(if self.is_uniform() { "UP" } else { "P" })?;
        if self.is_constant() { f.write_str("T") } else { write!(f, "{}", self.number()) }
    }
}
