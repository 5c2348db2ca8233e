//! Maxwell's encodings. A row's pattern is the top 16 bits of its word.

mod arithmetic;
mod control;
mod memory;
mod texture;

use std::sync::LazyLock;

use crate::nvidia::encoding::Piece::*;
use crate::nvidia::encoding::{Field, Immediate, Opcode, Piece, Place, Src, Table};

pub(crate) static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut rows = Rows(Table::new(8, 51, 13));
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

struct Rows(Table);

impl Rows {
    /// An instruction that no predicate can guard.
    fn unguarded(&mut self, opcode: Opcode, pattern: u16, pieces: &[Piece]) {
        self.0.add(opcode, u128::from(pattern) << 48, pieces.iter().copied().chain([Ignored(16, 4)]));
    }

    fn row(&mut self, opcode: Opcode, pattern: u16, pieces: &[Piece]) {
        self.form(opcode, pattern, pieces, &[]);
    }

    /// A row made of what its instruction's forms share, and what is this form's own.
    fn form(&mut self, opcode: Opcode, pattern: u16, shared: &[Piece], own: &[Piece]) {
        let reads_a = shared.iter().chain(own).any(|piece| matches!(piece, Source(Src::A)));
        let a = reads_a.then_some(At(Src::A, Place::Register(8)));
        let pieces = shared.iter().chain(own).copied().chain(a).chain([Predicate(Field::Guard, 16)]);
        self.0.add(opcode, u128::from(pattern) << 48, pieces);
    }

    /// The forms in which B is a register (at `pattern`), a constant and an immediate.
    fn binary(&mut self, opcode: Opcode, pattern: u16, immediate: Immediate, pieces: &[Piece]) {
        let immediate_pattern = (0x30 + ((pattern >> 8) - 0x58) * 2) << 8 | pattern & 0xff;
        self.form(opcode, pattern, pieces, &[B_REGISTER]);
        self.form(opcode, pattern - 0x1000, pieces, &[B_CONSTANT]);
        self.form(opcode, immediate_pattern, pieces, &[At(Src::B, Place::Immediate(immediate))]);
    }

    /// Those three with a register C, and the form in which C is the constant.
    fn ternary(&mut self, opcode: Opcode, pattern: u16, immediate: Immediate, pieces: &[Piece]) {
        self.binary(opcode, pattern, immediate, &[pieces, &[C_REGISTER]].concat());
        self.form(opcode, pattern - 0x800, pieces, &[C_CONSTANT]);
    }
}
