//! Assembles one instruction. This is the inverse of the disassembler, and works from the same rows.
//!
//! It tries each row of the mnemonic in turn, matching the row's pieces against the text from left to right. So
//! modifiers must come in the row's order.

use super::print::Separator;
use super::row::bit_range;
use super::{Field, Immediate, Piece, Place, Row, Src, Table};
use crate::nvidia::registers::{Predicate, Register, UNIFORM_PREDICATES, UNIFORM_REGISTERS};

/// An attempt to read a line as one row. Each method that returns `None` ends the attempt.
struct Parser<'a> {
    row: &'a Row,
    /// The text that is still to be read.
    rest: &'a str,
    word: u128,
}

impl Parser<'_> {
    /// Consumes `text` if it comes next, and returns whether it did.
    fn eat(&mut self, text: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(text) else { return false };
        self.rest = rest;
        true
    }

    fn expect(&mut self, text: &str) -> Option<()> {
        self.eat(text).then_some(())
    }

    /// Consumes a dot and a whole name if they come next, and returns whether it did.
    fn eat_modifier(&mut self, name: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix('.').and_then(|rest| rest.strip_prefix(name)) else { return false };
        if rest.starts_with(|next: char| next.is_alphanumeric() || next == '_') {
            return false;
        }
        self.rest = rest;
        true
    }

    fn number(&mut self) -> Option<i64> {
        let sign = if self.eat("-") { -1 } else { 1 };
        let radix = if self.eat("0x") { 16 } else { 10 };
        let length = self.rest.find(|next: char| !next.is_digit(radix)).unwrap_or(self.rest.len());
        let (digits, rest) = self.rest.split_at(length);
        self.rest = rest;
        Some(sign * i64::from_str_radix(digits, radix).ok()?)
    }

    /// Gives a field a value, if this row can encode that.
    fn put(&mut self, field: Field, value: i64) -> Option<()> {
        let location = self.row.location(field);
        self.word = self.word & !location.mask() | location.encode(value.try_into().ok()?)?;
        Some(())
    }

    fn register(&mut self, field: Field) -> Option<()> {
        let (first, zero) =
            if self.eat("U") { (UNIFORM_REGISTERS, Register::UNIFORM_ZERO) } else { (0, Register::ZERO) };
        self.expect("R")?;
        let number = if self.eat("Z") { zero.index() as i64 } else { i64::from(first) | self.number()? };
        self.put(field, number)
    }

    fn predicate(&mut self, field: Field) -> Option<()> {
        let negation = if self.eat("!") { Predicate::NEGATED } else { 0 };
        let file = if self.eat("U") { UNIFORM_PREDICATES } else { 0 };
        self.expect("P")?;
        let number = if self.eat("T") { Predicate::TRUE_NUMBER.into() } else { self.number()? };
        self.put(field, i64::from(file | negation) | number)
    }

    fn immediate(&mut self, format: Immediate) -> Option<()> {
        let value = u32::try_from(self.number()?).ok()?;
        self.word |= format.encode(value);
        (format.read(self.word) == value).then_some(())
    }

    fn constant(&mut self) -> Option<()> {
        if self.eat("cx[") {
            self.put(Field::BindlessBank, 1)?;
            self.register(Field::BankHandle)?;
        } else {
            self.expect("c[")?;
            self.put(Field::BindlessBank, 0)?;
            let bank = self.number()?;
            self.put(Field::Bank, bank)?;
        }
        self.expect("][")?;
        let offset = self.number().filter(|offset| offset % 4 == 0)?;
        self.put(Field::BankWord, offset / 4)?;
        self.expect("]")
    }

    fn source(&mut self, source: Src) -> Option<()> {
        let is_negated = self.eat("-");
        let is_inverted = self.eat("~");
        let is_absolute = self.eat("|");
        self.put(source.negate(), is_negated.into())?;
        self.put(source.invert(), is_inverted.into())?;
        self.put(source.absolute(), is_absolute.into())?;
        match self.row.places[source as usize] {
            Place::Immediate(format) => self.immediate(format)?,
            Place::Constant => self.constant()?,
            _ => self.register(source.register())?,
        }
        if is_absolute { self.expect("|") } else { Some(()) }
    }

    /// Reads a number, and encodes its distance from `origin`.
    fn displacement(&mut self, origin: i64) -> Option<()> {
        let value = self.number()? - origin;
        let place = self.row.displacement;
        self.word |= ((value >> place.log2_unit) as u128) << place.start & bit_range(place.start, place.width);
        (place.read(self.word) == value).then_some(())
    }

    fn choice(&mut self, field: Field, names: &[&str]) -> Option<()> {
        // One name may start with another, and the empty name matches anything.
        let mut longest_first: Vec<_> = (0..).zip(names).collect();
        longest_first.sort_by_key(|(_, name)| std::cmp::Reverse(name.len()));
        for (value, name) in longest_first {
            if name.is_empty() || self.eat_modifier(name) {
                return self.put(field, value);
            }
        }
        None
    }

    fn guard(&mut self) -> Option<()> {
        if self.eat("@") {
            self.predicate(Field::Guard)?;
            return self.expect(" ");
        }
        // This is PT or UPT, whichever the row has.
        let file = self.row.location(Field::Guard).read(&0.into());
        self.put(Field::Guard, i64::from(file | u32::from(Predicate::TRUE_NUMBER)))
    }

    fn piece(&mut self, piece: Piece, offset: u32) -> Option<()> {
        match piece {
            Piece::Text(text) => self.expect(text),
            Piece::Flag(field, _) | Piece::Unless(field, _) => {
                let is_present = self.eat_modifier(field.text());
                self.put(field, is_present.into())
            }
            Piece::Choice(field, _, names) => self.choice(field, names),
            Piece::Source(source) => self.source(source),
            Piece::Register(field, _) | Piece::UniformRegister(field, _) => self.register(field),
            Piece::Predicate(Field::Guard, _) | Piece::UniformPredicate(Field::Guard, _) => Some(()),
            Piece::Predicate(field, _)
            | Piece::InvertedPredicate(field, _)
            | Piece::UniformPredicate(field, _)
            | Piece::Result(field, _)
            | Piece::UniformResult(field, _) => self.predicate(field),
            Piece::Number(field, ..) => {
                let value = self.number()?;
                self.put(field, value)
            }
            Piece::Offset(..) | Piece::UnsignedOffset(..) => self.displacement(0),
            Piece::Target(..) => self.displacement(i64::from(offset) + i64::from(self.row.instruction_bytes)),
            Piece::Note(field, ..) => {
                let is_present = self.eat(&format!(" &{}=", field.text()));
                let value = if is_present { self.number()? } else { field.absent_value().into() };
                self.put(field, value)
            }
            Piece::Open(text) => {
                self.expect(text)?;
                self.expect("[")
            }
            Piece::Close => self.expect("]"),
            _ => Some(()),
        }
    }

    fn instruction(mut self, offset: u32) -> Option<u128> {
        self.guard()?;
        self.expect(&self.row.mnemonic())?;
        let mut separator = Separator::new();
        for &piece in &self.row.pieces {
            self.expect(separator.before(piece))?;
            self.piece(piece, offset)?;
        }
        self.rest.is_empty().then_some(self.word)
    }
}

impl Table {
    /// Returns the word of one line of disassembly that lies at `offset`.
    pub fn assemble(&self, line: &str, offset: u32) -> Option<u128> {
        // Trying a row is slow. The rows of an opcode mostly lie together, so they can be ruled out together.
        let runs = self.rows.chunk_by(|one, next| one.opcode == next.opcode);
        let mut rows = runs.filter(|run| line.contains(&run[0].opcode.mnemonic())).flatten();
        rows.find_map(|row| Parser { row, rest: line, word: row.pattern }.instruction(offset))
    }
}
