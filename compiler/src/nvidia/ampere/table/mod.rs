//! Ampere's encodings. An instruction has 128 bits, and a row's pattern is the low 12 of them.
//!
//! In arithmetic, the low 9 bits of the pattern are the operation, and the next three choose a [`Form`]: what bits 32
//! to 63 hold, and for which source. FMUL is operation 0x020, for example, so its form 4, with an immediate, has the
//! pattern 0x820. [`Rows`] derives the forms, so that the other files name each instruction once.

mod arithmetic;
mod control;
mod memory;
mod texture;

use std::sync::LazyLock;

use crate::nvidia::encoding::Piece::*;
use crate::nvidia::encoding::names::{SWIZZLE, sign};
use crate::nvidia::encoding::{Field, Immediate, Opcode, Piece, Place, Src, Table};

const INSTRUCTION_BYTES: u8 = 16;
const PATTERN_BITS: u8 = 12;
const OPERATION_BITS: u32 = 9;

pub(crate) static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut rows = Rows { table: Table::new(INSTRUCTION_BYTES, 0, PATTERN_BITS), pieces: Vec::new() };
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
/// This bit says that a word names a uniform register, which the row's pattern says already.
const USES_UNIFORMS: Piece = Ignored(91, 1);
/// Of the bits that schedule an instruction, only the scoreboards can change a result.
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
    /// Only the third source can be negated.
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

/// One way in which an arithmetic instruction holds its sources.
#[derive(Clone, Copy)]
struct Form {
    number: u16,
    /// What bits 32 to 63 hold.
    wide: Place,
    /// The source that they hold, if the instruction has three. With fewer it is always B.
    wide_source: Src,
    is_uniform: bool,
}

const fn ordinary(number: u16, wide: Place, wide_source: Src) -> Form {
    Form { number, wide, wide_source, is_uniform: false }
}

const fn uniform(number: u16, wide: Place, wide_source: Src) -> Form {
    Form { number, wide, wide_source, is_uniform: true }
}

const FORMS: [Form; 7] = [
    ordinary(1, Place::Register(32), Src::B),
    ordinary(2, IMMEDIATE, Src::C),
    ordinary(3, Place::Constant, Src::C),
    ordinary(4, IMMEDIATE, Src::B),
    ordinary(5, Place::Constant, Src::B),
    ordinary(6, Place::Uniform(32), Src::B),
    ordinary(7, Place::Uniform(32), Src::C),
];

const UNIFORM_FORMS: [Form; 4] = [
    uniform(1, Place::Uniform(32), Src::B),
    uniform(2, IMMEDIATE, Src::C),
    uniform(4, IMMEDIATE, Src::B),
    uniform(6, Place::Uniform(32), Src::B),
];

/// Adds rows to the table, with the pieces that nearly all of them share.
struct Rows {
    table: Table,
    /// The pieces of the row that is being made.
    pieces: Vec<Piece>,
}

impl Rows {
    fn guarded(&mut self, opcode: Opcode, pattern: u16, guard: Piece, pieces: &[Piece]) {
        self.table.add(opcode, pattern.into(), pieces.iter().copied().chain([guard, SCHEDULE]));
    }

    fn row(&mut self, opcode: Opcode, pattern: u16, pieces: &[Piece]) {
        self.guarded(opcode, pattern, GUARD, pieces);
    }

    /// Adds the forms of an arithmetic instruction.
    fn alu(&mut self, opcode: Opcode, operation: u16, signs: Signs, pieces: &[Piece]) {
        for form in FORMS {
            self.form(opcode, operation, signs, form, pieces);
        }
    }

    /// Adds those forms, and the forms of the same instruction on the uniform datapath.
    fn alu_and_uniform(&mut self, opcode: Opcode, operations: [u16; 2], signs: Signs, pieces: &[Piece]) {
        let [operation, uniform_operation] = operations;
        self.alu(opcode, operation, signs, pieces);
        for form in UNIFORM_FORMS {
            self.form(opcode, uniform_operation, signs, form, pieces);
        }
    }

    fn form(&mut self, opcode: Opcode, operation: u16, signs: Signs, form: Form, pieces: &[Piece]) {
        let Form { wide, is_uniform, .. } = form;
        let pattern = operation | form.number << OPERATION_BITS;
        let has_c = pieces.iter().any(|piece| matches!(piece, Source(Src::C)));
        let wide_slot = if has_c { form.wide_source } else { Src::B };
        let register = |at| if is_uniform { Place::Uniform(at) } else { Place::Register(at) };
        self.pieces.clear();
        // A source that the instruction has takes its place again below.
        self.pieces.extend([Unused(24, 8), Unused(64, 8)]);
        if is_uniform || matches!(wide, Place::Uniform(_)) {
            self.pieces.push(USES_UNIFORMS);
        }
        for &piece in pieces.iter().chain([&GUARD]) {
            match piece {
                Source(Src::A) => self.source(Src::A, Position::First, register(24), signs),
                Source(slot) if slot == wide_slot => self.source(slot, Position::Wide, wide, signs),
                Source(slot) => self.source(slot, Position::Last, register(64), signs),
                Register(field, at) if is_uniform => self.pieces.push(UniformRegister(field, at)),
                Predicate(field, at) if is_uniform => self.pieces.push(UniformPredicate(field, at)),
                Result(field, at) if is_uniform => self.pieces.push(UniformResult(field, at)),
                piece => self.pieces.push(piece),
            }
        }
        self.table.add(opcode, pattern.into(), self.pieces.iter().copied().chain([SCHEDULE]));
    }

    /// Adds a source, with the bits of the modifiers that it has in this position.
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
            Signs::AddendNegated if slot == Src::C => self.pieces.push(negate),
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
