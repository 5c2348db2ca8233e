//! The machinery behind both NVIDIA encoding tables.
//!
//! A table row is an opcode, a bit pattern and a list of [`Piece`]s. The decoder, the disassembler and the assembler
//! all follow from it. For example, a row with the pieces `[Flag(Sat, 50), Register(Dst, 0)]` says that bit 50 is
//! written `.SAT`, and that the result register's number starts at bit 0. A bit that no piece covers must equal the
//! pattern.
//!
//! A piece gives its bits a [`Field`] name, and the lifter asks for fields by name. So one routine lifts every form of
//! an instruction, in both generations.

mod assemble;
mod field;
pub(crate) mod modifiers;
pub(crate) mod names;
mod opcode;
mod piece;
mod print;
mod row;
mod table;

pub(crate) use field::{ALL_QUAD_LANES, EXPONENT_BIAS, Field, NO_SCOREBOARD, Src};
use modifiers::{Modifier, RoundMode};
pub use opcode::Opcode;
pub(crate) use piece::{Immediate, Piece, Place};
pub(crate) use row::Row;
use row::{Location, Windows};
use shaderlift_ir::Rounding;
pub(crate) use table::Table;

use crate::nvidia::registers::{Predicate, Register};

/// A decoded instruction.
#[derive(Clone, Copy)]
pub(crate) struct Instruction {
    bits: Windows,
    pub row: &'static Row,
    /// The distance in bytes from the start of the code.
    pub offset: u32,
}

/// Where the value of a source operand comes from.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Source {
    Register(Register),
    /// The immediate of an instruction on doubles is the high word.
    Immediate(u32),
    Constant {
        bank: u32,
        offset: u32,
    },
    /// A constant in the buffer that a pair of uniform registers describes.
    BindlessConstant {
        handle: Register,
        offset: u32,
    },
}

impl Instruction {
    #[inline]
    pub fn new(word: u128, row: &'static Row, offset: u32) -> Self {
        Self { bits: word.into(), row, offset }
    }

    #[inline]
    pub fn word(&self) -> u128 {
        self.bits.word()
    }

    /// Returns whether it has a rounding mode, a scale, saturation or the like. Most float arithmetic has none.
    #[inline]
    pub fn has_float_modifiers(&self) -> bool {
        self.row.has_float_modifiers(self.word())
    }

    /// Returns whether it is one of the `PLAIN_OPCODES`, with no such modifier, no guard and no delayed write.
    #[inline]
    pub fn is_plain_arithmetic(&self) -> bool {
        self.row.is_plain_arithmetic(self.word())
    }

    /// Returns whether it negates some source, or takes the absolute value of one.
    #[inline]
    pub fn has_signs(&self) -> bool {
        self.row.has_signs(self.word())
    }

    #[inline]
    pub fn opcode(&self) -> Opcode {
        self.row.opcode
    }

    /// Returns a field's value, or its default where this form has no such field.
    #[inline(always)]
    pub fn get(&self, field: Field) -> u32 {
        self.row.location(field).read(&self.bits)
    }

    /// Returns whether this form has bits for the field.
    pub fn has(&self, field: Field) -> bool {
        self.row.location(field).is_present()
    }

    #[inline]
    pub fn flag(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    /// Returns a field's value as one of the enums in `modifiers.rs`.
    #[inline]
    pub fn choice<T: Modifier>(&self, field: Field) -> T {
        T::from_bits(self.get(field))
    }

    #[inline]
    pub fn rounding(&self) -> Rounding {
        self.choice::<RoundMode>(Field::Round).into()
    }

    #[inline]
    pub fn register(&self, field: Field) -> Register {
        Register::from_field(self.get(field))
    }

    #[inline]
    pub fn predicate(&self, field: Field) -> Predicate {
        Predicate::from_field(self.get(field))
    }

    /// Returns a source's register, or `None` if the source is an immediate or a constant.
    #[inline(always)]
    pub fn source_register(&self, slot: Src) -> Option<Register> {
        let is_register = !matches!(self.row.places[slot as usize], Place::Immediate(_) | Place::Constant);
        is_register.then(|| self.register(slot.register()))
    }

    #[inline(always)]
    pub fn source(&self, slot: Src) -> Source {
        match self.row.places[slot as usize] {
            Place::Register(_) | Place::Uniform(_) | Place::Absent => Source::Register(self.register(slot.register())),
            Place::Immediate(Immediate::Plain(start, width)) => {
                Source::Immediate(Location::new(start, width, 0).read(&self.bits))
            }
            Place::Immediate(kind) => Source::Immediate(kind.read(self.word())),
            Place::Constant => {
                let offset = self.get(Field::BankWord) * 4;
                if self.flag(Field::BindlessBank) {
                    Source::BindlessConstant { handle: self.register(Field::BankHandle), offset }
                } else {
                    Source::Constant { bank: self.get(Field::Bank), offset }
                }
            }
        }
    }

    /// Returns the signed number of bytes that an address or a branch adds.
    pub fn displacement(&self) -> i64 {
        self.row.displacement.read(self.word())
    }

    /// Returns where a relative branch goes, as an offset from the start of the code.
    pub fn target(&self) -> i64 {
        i64::from(self.offset) + i64::from(self.row.instruction_bytes) + self.displacement()
    }
}
