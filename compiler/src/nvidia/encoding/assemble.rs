//! The tests' assembler: the inverse of the disassembler, from the same rows. Modifiers come in the row's order.

use super::print::Separator;
use super::table::bit_range;
use super::{Field, Immediate, Piece, Place, Row, Src, Table};
use crate::nvidia::registers::{UNIFORM_PREDICATES, UNIFORM_REGISTERS};

struct Parser<'a> {
    row: &'a Row,
    rest: &'a str,
    word: u128,
}

impl Parser<'_> {
    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, text: &str) -> Option<()> {
        self.eat(text).then_some(())
    }

    fn eat_modifier(&mut self, name: &str) -> bool {
        let rest = self.rest.strip_prefix('.').and_then(|rest| rest.strip_prefix(name));
        let whole = rest.filter(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_'));
        whole.map(|rest| self.rest = rest).is_some()
    }

    fn number(&mut self) -> Option<i64> {
        let sign = if self.eat("-") { -1 } else { 1 };
        let radix = if self.eat("0x") { 16 } else { 10 };
        let (digits, rest) =
            self.rest.split_at(self.rest.find(|c: char| !c.is_digit(radix)).unwrap_or(self.rest.len()));
        self.rest = rest;
        i64::from_str_radix(digits, radix).ok().map(|value| sign * value)
    }

    fn put(&mut self, field: Field, value: i64) -> Option<()> {
        let location = self.row.location(field);
        self.word = self.word & !location.mask() | location.encode(value.try_into().ok()?)?;
        Some(())
    }

    fn register(&mut self, field: Field) -> Option<()> {
        let (base, zero) = if self.eat("U") { (UNIFORM_REGISTERS, 63) } else { (0, 255) };
        self.expect("R")?;
        let number = if self.eat("Z") { zero } else { self.number()? };
        self.put(field, i64::from(base) | number)
    }

    fn predicate(&mut self, field: Field) -> Option<()> {
        let negated = if self.eat("!") { 8 } else { 0 };
        let base = if self.eat("U") { UNIFORM_PREDICATES } else { 0 };
        self.expect("P")?;
        let number = if self.eat("T") { 7 } else { self.number()? };
        self.put(field, i64::from(base) | negated | number)
    }

    fn immediate(&mut self, kind: Immediate) -> Option<()> {
        let value = u32::try_from(self.number()?).ok()?;
        let spread = |twenty: u32| u128::from(twenty & 0x7ffff) << 20 | u128::from(twenty >> 19 & 1) << 56;
        self.word |= match kind {
            Immediate::Plain(at, _) => u128::from(value) << at & kind.mask(),
            Immediate::Integer20 => spread(value),
            Immediate::Float20 => spread(value >> 12),
            Immediate::Halves20 => spread(value >> 6 & 0x3ff | (value >> 22) << 10),
        };
        (kind.read(self.word) == value).then_some(())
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

    fn source(&mut self, slot: Src) -> Option<()> {
        let mut absolute = false;
        for (mark, field) in [("-", slot.negate()), ("~", slot.invert()), ("|", slot.absolute())] {
            absolute = self.eat(mark);
            self.put(field, absolute.into())?;
        }
        match self.row.places[slot as usize] {
            Place::Immediate(kind) => self.immediate(kind),
            Place::Constant => self.constant(),
            _ => self.register(slot.register()),
        }?;
        self.expect(if absolute { "|" } else { "" })
    }

    fn displacement(&mut self, from: i64) -> Option<()> {
        let value = self.number()? - from;
        let place = self.row.displacement;
        let mask = bit_range(place.at, place.width);
        self.word |= ((value >> place.unit) as u128) << place.at & mask;
        (place.read(self.word) == value).then_some(())
    }

    fn instruction(&mut self, offset: u32) -> Option<u128> {
        if self.eat("@") {
            self.predicate(Field::Guard)?;
            self.expect(" ")?;
        } else {
            self.put(Field::Guard, i64::from(self.row.location(Field::Guard).read(&0.into()) | 7))?;
        }
        self.expect(&self.row.mnemonic())?;
        let mut separator = Separator::new();
        for &piece in &self.row.pieces {
            self.expect(separator.before(piece))?;
            match piece {
                Piece::Text(text) => self.expect(text),
                Piece::Flag(field, _) | Piece::Unless(field, _) => {
                    let present = self.eat_modifier(field.text());
                    self.put(field, present.into())
                }
                Piece::Choice(field, _, names) => {
                    let mut longest_first: Vec<usize> = (0..names.len()).collect();
                    longest_first.sort_by_key(|&i| std::cmp::Reverse(names[i].len()));
                    let value = longest_first.into_iter().find(|&i| names[i].is_empty() || self.eat_modifier(names[i]));
                    self.put(field, value? as i64)
                }
                Piece::Source(slot) => self.source(slot),
                Piece::Register(field, _) | Piece::UniformRegister(field, _) => self.register(field),
                Piece::Predicate(Field::Guard, _) | Piece::UniformPredicate(Field::Guard, _) => Some(()),
                Piece::Predicate(field, _)
                | Piece::InvertedPredicate(field, _)
                | Piece::UniformPredicate(field, _)
                | Piece::Result(field, _)
                | Piece::UniformResult(field, _) => self.predicate(field),
                Piece::Number(field, ..) => self.number().and_then(|value| self.put(field, value)),
                Piece::Offset(..) | Piece::UnsignedOffset(..) => self.displacement(0),
                Piece::Target(..) => self.displacement(i64::from(offset) + i64::from(self.row.bytes)),
                Piece::Note(field, ..) => {
                    let present = self.eat(&format!(" &{}=", field.text()));
                    let value = if present { self.number()? } else { field.absent_value().into() };
                    self.put(field, value)
                }
                Piece::Open(text) => self.expect(text).and_then(|()| self.expect("[")),
                Piece::Close => self.expect("]"),
                _ => Some(()),
            }?;
        }
        self.rest.is_empty().then_some(self.word)
    }
}

impl Row {
    /// A word that fits the pattern, with every other bit from `bits`.
    pub fn with_bits(&self, bits: u128) -> u128 {
        self.pattern | bits & !self.fixed
    }
}

impl Table {
    /// The word of one line of disassembly that lies at `offset`.
    pub fn assemble(&self, line: &str, offset: u32) -> Option<u128> {
        // Trying a row is slow, and the rows of an opcode lie together.
        let runs = self.rows.chunk_by(|a, b| a.opcode == b.opcode);
        let mut rows = runs.filter(|run| line.contains(&run[0].opcode.mnemonic())).flatten();
        rows.find_map(|row| Parser { row, rest: line, word: row.pattern }.instruction(offset))
    }
}
