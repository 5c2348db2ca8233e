//! Maxwell's encodings. An instruction has 64 bits, and a row's pattern is the top 16 of them.
//!
//! Most instructions have several forms, which differ in where the second source comes from. FADD, for example, has
//! the pattern 0x5c58 with a register, 0x4c58 with a constant and 0x3858 with an immediate. [`Rows`] derives those
//! from the first, so that the other files name each instruction once.

mod arithmetic;
mod control;
mod memory;
mod texture;

use std::sync::LazyLock;

use crate::nvidia::encoding::Piece::*;
use crate::nvidia::encoding::{Field, Immediate, Opcode, Piece, Place, Src, Table};

const INSTRUCTION_BYTES: u8 = 8;
/// The decoder finds its candidate rows by the top 13 bits.
const KEY_START: u8 = 51;
const KEY_WIDTH: u8 = 13;
const PATTERN_START: u32 = 48;

// A register form's pattern exceeds those of the forms with a constant by these amounts.
const TO_CONSTANT_B: u16 = 0x1000;
const TO_CONSTANT_C: u16 = 0x800;
// A pattern's top byte numbers a group of opcodes. Immediate forms count in twos, since bit 56 is their sign.
const FIRST_REGISTER_GROUP: u8 = 0x58;
const FIRST_IMMEDIATE_GROUP: u8 = 0x30;

pub(crate) static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut rows = Rows(Table::new(INSTRUCTION_BYTES, KEY_START, KEY_WIDTH));
    arithmetic::floats(&mut rows);
    arithmetic::halves(&mut rows);
    arithmetic::integers(&mut rows);
    arithmetic::video(&mut rows);
    arithmetic::moves(&mut rows);
    memory::accesses(&mut rows);
    memory::attributes(&mut rows);
    texture::textures(&mut rows);
    texture::images(&mut rows);
    control::branches(&mut rows);
    control::lanes(&mut rows);
    rows.0
});

const D: Piece = Register(Field::Dst, 0);
/// A result that may also set the condition code.
const D_CC: Piece = Group(&[D, Flag(Field::WriteCc, 47)]);
/// The same beside a 32-bit immediate.
const D_CC32: Piece = Group(&[D, Flag(Field::WriteCc, 52)]);
const PREDICATE_RESULTS: Piece = Group(&[Result(Field::PredDst, 3), Result(Field::PredDst2, 0)]);
const P: Piece = Predicate(Field::PredC, 39);

const BANK: Piece = Group(&[Bits(Field::BankWord, 20, 14), Bits(Field::Bank, 34, 5)]);
const B_REGISTER: Piece = At(Src::B, Place::Register(20));
const B_CONSTANT: Piece = Group(&[At(Src::B, Place::Constant), BANK]);
const B_32: Piece = At(Src::B, Place::Immediate(Immediate::Plain(20, 32)));
const B_16: Piece = At(Src::B, Place::Immediate(Immediate::Plain(20, 16)));
const C_REGISTER: Piece = At(Src::C, Place::Register(39));
/// The form whose third source is the constant, and whose second moves to the third's place.
const C_CONSTANT: Piece = Group(&[At(Src::B, Place::Register(39)), At(Src::C, Place::Constant), BANK]);
/// The forms with a 32-bit immediate add to their own result register.
const C_RESULT: Piece = At(Src::C, Place::Register(0));

/// Adds rows to the table, with the pieces that nearly all of them share.
struct Rows(Table);

impl Rows {
    /// Adds an instruction that no predicate can guard.
    fn unguarded(&mut self, opcode: Opcode, pattern: u16, pieces: &[Piece]) {
        self.0.add(opcode, u128::from(pattern) << PATTERN_START, pieces.iter().copied().chain([Unused(16, 4)]));
    }

    fn row(&mut self, opcode: Opcode, pattern: u16, pieces: &[Piece]) {
        self.form(opcode, pattern, pieces, &[]);
    }

    /// Adds a row that is made of what its instruction's forms share, and what is this form's own.
    fn form(&mut self, opcode: Opcode, pattern: u16, shared: &[Piece], own: &[Piece]) {
        let reads_a = shared.iter().chain(own).any(|piece| matches!(piece, Source(Src::A)));
        let a = reads_a.then_some(At(Src::A, Place::Register(8)));
        let pieces = shared.iter().chain(own).copied().chain(a).chain([Predicate(Field::Guard, 16)]);
        self.0.add(opcode, u128::from(pattern) << PATTERN_START, pieces);
    }

    /// Adds the forms in which B is a register, a constant and an immediate. `pattern` is that of the first.
    fn binary(&mut self, opcode: Opcode, pattern: u16, immediate: Immediate, pieces: &[Piece]) {
        let [group, member] = pattern.to_be_bytes();
        let immediate_group = FIRST_IMMEDIATE_GROUP + 2 * (group - FIRST_REGISTER_GROUP);
        let immediate_pattern = u16::from_be_bytes([immediate_group, member]);
        self.form(opcode, pattern, pieces, &[B_REGISTER]);
        self.form(opcode, pattern - TO_CONSTANT_B, pieces, &[B_CONSTANT]);
        self.form(opcode, immediate_pattern, pieces, &[At(Src::B, Place::Immediate(immediate))]);
    }

    /// Adds those three forms with a register for C, and the form in which C is the constant.
    fn ternary(&mut self, opcode: Opcode, pattern: u16, immediate: Immediate, pieces: &[Piece]) {
        self.binary(opcode, pattern, immediate, &[pieces, &[C_REGISTER]].concat());
        self.form(opcode, pattern - TO_CONSTANT_C, pieces, &[C_CONSTANT]);
    }
}
