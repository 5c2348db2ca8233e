//! Ampere's encodings. A row's pattern is the low 12 bits of its word.

mod arithmetic;
mod control;
mod memory;
mod texture;

use std::sync::LazyLock;

use crate::nvidia::encoding::Piece::*;
use crate::nvidia::encoding::names::{SWIZZLE, sign};
use crate::nvidia::encoding::{Field, Immediate, Opcode, Piece, Place, Src, Table};

pub(crate) static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut rows = Rows { table: Table::new(16, 0, 12), pieces: Vec::new() };
    arithmetic::floats(&mut rows);
    arithmetic::integers(&mut rows);
    arithmetic::moves(&mut rows);
    memory::accesses(&mut rows);
    memory::attributes(&mut rows);
    texture::textures(&mut rows);
    texture::images(&mut rows);
    control::branches(&mut rows);
    control::lanes(&mut rows);
    rows.table
});

const D: Piece = Register(Field::Dst, 16);
const UD: Piece = UniformRegister(Field::Dst, 16);
const PD: Piece = Result(Field::PredDst, 81);
const PD2: Piece = Result(Field::PredDst2, 84);
const P: Piece = Predicate(Field::PredC, 87);
const RA: Piece = Register(Field::RegA, 24);
const GUARD: Piece = Predicate(Field::Guard, 12);
const UNIFORM_GUARD: Piece = UniformPredicate(Field::Guard, 12);
const SCHEDULE: Piece = Group(&[Ignored(105, 23), Note(Field::WriteBarrier, 110, 3), Note(Field::WaitMask, 116, 6)]);
const CONSTANT: Piece = Group(&[
    Bits(Field::BankWord, 40, 14),
    Bits(Field::Bank, 54, 5),
    Bits(Field::BindlessBank, 91, 1),
    Hidden(&UniformRegister(Field::BankHandle, 32)),
]);
const IMMEDIATE: Place = Place::Immediate(Immediate::Plain(32, 32));

/// The modifiers that an instruction's sources may have.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Signs {
    Plain,
    Negated,
    /// Only the source in the wide place can be negated.
    WideNegated,
    /// Only the second and third sources can be negated.
    AddendNegated,
    Inverted,
    Float,
    /// A float or integer of which one half or byte may be taken.
    Part,
    Halves,
}

/// The three places that hold a source: bits 24..31, 32..63 and 64..71.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    First,
    Wide,
    Last,
}

struct Rows {
    table: Table,
    pieces: Vec<Piece>,
}

impl Rows {
    fn guarded(&mut self, opcode: Opcode, pattern: u16, guard: Piece, pieces: &[Piece]) {
        self.table.add(opcode, pattern.into(), pieces.iter().copied().chain([guard, SCHEDULE]));
    }

    fn row(&mut self, opcode: Opcode, pattern: u16, pieces: &[Piece]) {
        self.guarded(opcode, pattern, GUARD, pieces);
    }

    /// The seven forms of an arithmetic instruction, by what bits 32..63 hold and for which source.
    fn alu(&mut self, opcode: Opcode, operation: u16, signs: Signs, pieces: &[Piece]) {
        let uniform = Place::Uniform(32);
        let constant = Place::Constant;
        for (form, wide) in (1..).zip([Place::Register(32), IMMEDIATE, constant, IMMEDIATE, constant, uniform, uniform])
        {
            self.form(opcode, operation | form << 9, signs, wide, false, pieces);
        }
    }

    /// Those, and the forms of its twin on the uniform datapath.
    fn twins(&mut self, opcode: Opcode, [operation, twin]: [u16; 2], signs: Signs, pieces: &[Piece]) {
        self.alu(opcode, operation, signs, pieces);
        for (form, wide) in [(1, Place::Uniform(32)), (2, IMMEDIATE), (4, IMMEDIATE), (6, Place::Uniform(32))] {
            self.form(opcode, twin | form << 9, signs, wide, true, pieces);
        }
    }

    fn form(&mut self, opcode: Opcode, pattern: u16, signs: Signs, wide: Place, uniform: bool, pieces: &[Piece]) {
        let has_c = pieces.iter().any(|piece| matches!(piece, Source(Src::C)));
        let wide_slot = if has_c && matches!(pattern >> 9, 2 | 3 | 7) { Src::C } else { Src::B };
        let register = |at| if uniform { Place::Uniform(at) } else { Place::Register(at) };
        self.pieces.clear();
        // A register field that an instruction does not read may hold anything.
        self.pieces.extend([Ignored(24, 8), Ignored(64, 8)]);
        if uniform || matches!(wide, Place::Uniform(_)) {
            self.pieces.push(Ignored(91, 1));
        }
        for &piece in pieces.iter().chain([&GUARD]) {
            match piece {
                Source(Src::A) => self.source(Src::A, Position::First, register(24), signs),
                Source(slot) if slot == wide_slot => self.source(slot, Position::Wide, wide, signs),
                Source(slot) => self.source(slot, Position::Last, register(64), signs),
                Register(field, at) if uniform => self.pieces.push(UniformRegister(field, at)),
                Predicate(field, at) if uniform => self.pieces.push(UniformPredicate(field, at)),
                Result(field, at) if uniform => self.pieces.push(UniformResult(field, at)),
                piece => self.pieces.push(piece),
            }
        }
        self.table.add(opcode, pattern.into(), self.pieces.iter().copied().chain([SCHEDULE]));
    }

    fn source(&mut self, slot: Src, position: Position, place: Place, signs: Signs) {
        self.pieces.extend([Source(slot), At(slot, place)]);
        match place {
            // An immediate has no modifiers: their bits are part of its value.
            Place::Immediate(_) => return,
            Place::Constant => self.pieces.push(CONSTANT),
            _ => {}
        }
        let (negate, absolute, swizzle) = match position {
            Position::First => (72, 73, 74),
            Position::Wide => (63, 62, 60),
            Position::Last if signs == Signs::Halves => (84, 83, 81),
            Position::Last => (75, 74, 0),
        };
        let (negate, invert) = (sign(slot.negate(), negate), sign(slot.invert(), negate));
        let absolute = sign(slot.absolute(), absolute);
        match signs {
            Signs::Negated => self.pieces.push(negate),
            Signs::WideNegated if position == Position::Wide => self.pieces.push(negate),
            Signs::AddendNegated if position != Position::First => self.pieces.push(negate),
            Signs::Inverted => self.pieces.push(invert),
            Signs::Float => self.pieces.extend([negate, absolute]),
            Signs::Part => {
                self.pieces.extend([negate, absolute, Choice(slot.part(), swizzle, &["", "H1", "B2", "B3"])])
            }
            Signs::Halves => self.pieces.extend([negate, absolute, Choice(slot.swizzle(), swizzle, SWIZZLE)]),
            Signs::Plain | Signs::WideNegated | Signs::AddendNegated => {}
        }
    }
}
