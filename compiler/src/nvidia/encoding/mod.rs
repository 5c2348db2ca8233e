//! The machinery behind both NVIDIA encoding tables.
//!
//! A table row is an opcode, a bit pattern and a list of [`Piece`]s. Decoding, the disassembler and the tests'
//! assembler all follow from it. A piece gives some bits a [`Field`] name, and lifters ask for fields by name, so
//! one routine serves every form of an instruction. A bit that no piece covers must equal the pattern.

mod assemble;
mod field;
pub(crate) mod names;
mod opcode;
mod piece;
mod print;
mod table;

pub(crate) use field::{Field, Src};
pub use opcode::Opcode;
pub(crate) use piece::{Immediate, Piece, Place};
use table::Windows;
pub(crate) use table::{Row, Table};

use crate::nvidia::registers::{Predicate, Register};

/// A decoded instruction.
#[derive(Clone, Copy)]
pub(crate) struct Instruction {
    bits: Windows,
    pub row: &'static Row,
    /// Bytes from the start of the code.
    pub offset: u32,
}

/// Where the value of a source operand comes from.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Source {
    Register(Register),
    /// For a double, the high word.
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

    /// Whether it has no rounding mode, scale, saturation or the like, as nearly all float arithmetic has not.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.row.is_plain(self.word())
    }

    pub fn opcode(&self) -> Opcode {
        self.row.opcode
    }

    /// A field's value, or its default where this form has no such field.
    #[inline(always)]
    pub fn get(&self, field: Field) -> u32 {
        self.row.location(field).read(&self.bits)
    }

    /// Whether this form has bits for the field.
    pub fn has(&self, field: Field) -> bool {
        self.row.location(field).is_present()
    }

    #[inline]
    pub fn flag(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    #[inline]
    pub fn register(&self, field: Field) -> Register {
        Register::from_field(self.get(field))
    }

    #[inline]
    pub fn predicate(&self, field: Field) -> Predicate {
        Predicate::from_field(self.get(field))
    }

    #[inline(always)]
    pub fn source(&self, slot: Src) -> Source {
        match self.row.places[slot as usize] {
            Place::Register(_) | Place::Uniform(_) | Place::Absent => Source::Register(self.register(slot.register())),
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

    /// The signed bytes that an address or a branch adds.
    pub fn displacement(&self) -> i64 {
        self.row.displacement.read(self.word())
    }

    /// Where a relative branch goes, from the start of the code.
    pub fn target(&self) -> i64 {
        i64::from(self.offset) + i64::from(self.row.bytes) + self.displacement()
    }
}
