//! The disassembler, which writes an instruction's pieces in the order in which its row lists them.
//!
//! For example, it writes `@!P0 FADD.SAT R1, -R2, c[0x3][0x10]`. The assembler reads the same text.

use std::fmt::{self, Display, Formatter};

use super::{Field, Instruction, Piece, Row, Source, Src};

/// Supplies the text between one operand and the next.
pub(super) struct Separator {
    next: &'static str,
    /// The separator of all operands after the next. It is a plus sign within brackets.
    later: &'static str,
}

impl Separator {
    pub fn new() -> Self {
        Self { next: " ", later: ", " }
    }

    /// Returns the text that goes before `piece`.
    pub fn before(&mut self, piece: Piece) -> &'static str {
        use Piece::*;
        match piece {
            Open(_) => std::mem::replace(self, Self { next: "", later: "+" }).next,
            Close => {
                *self = Self { next: ", ", later: ", " };
                ""
            }
            Predicate(Field::Guard, _) | UniformPredicate(Field::Guard, _) => "",
            Source(_)
            | Register(..)
            | UniformRegister(..)
            | Predicate(..)
            | InvertedPredicate(..)
            | UniformPredicate(..)
            | Result(..)
            | UniformResult(..)
            | Number(..)
            | Offset(..)
            | UnsignedOffset(..)
            | Target(..) => std::mem::replace(&mut self.next, self.later),
            _ => "",
        }
    }
}

impl Row {
    /// Returns the opcode's name, with a U in front for its form on the uniform datapath.
    pub fn mnemonic(&self) -> String {
        use super::Opcode::{R2ur, Redux};
        // These two write a uniform register, but run on the ordinary datapath.
        let has_prefix = self.is_uniform() && !matches!(self.opcode, R2ur | Redux);
        format!("{}{}", if has_prefix { "U" } else { "" }, self.opcode.mnemonic())
    }
}

/// Displays a number in hexadecimal, with its sign in front.
struct Signed(i64);

impl Display for Signed {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:#x}", if self.0 < 0 { "-" } else { "" }, self.0.unsigned_abs())
    }
}

impl Instruction {
    fn write_source(&self, f: &mut Formatter<'_>, slot: Src) -> fmt::Result {
        let mark = |field: Field, text: &'static str| if self.flag(field) { text } else { "" };
        let bar = mark(slot.absolute(), "|");
        write!(f, "{}{}{bar}", mark(slot.negate(), "-"), mark(slot.invert(), "~"))?;
        match self.source(slot) {
            Source::Register(register) => write!(f, "{register}"),
            Source::Immediate(bits) => write!(f, "{bits:#x}"),
            Source::Constant { bank, offset } => write!(f, "c[{bank:#x}][{offset:#x}]"),
            Source::BindlessConstant { handle, offset } => write!(f, "cx[{handle}][{offset:#x}]"),
        }?;
        f.write_str(bar)
    }
}

impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let guard = self.predicate(Field::Guard);
        if !guard.is_true() {
            write!(f, "@{guard} ")?;
        }
        f.write_str(&self.row.mnemonic())?;
        let mut separator = Separator::new();
        for &piece in &self.row.pieces {
            f.write_str(separator.before(piece))?;
            match piece {
                Piece::Text(text) => f.write_str(text)?,
                Piece::Flag(field, _) | Piece::Unless(field, _) if self.flag(field) => write!(f, ".{}", field.text())?,
                Piece::Choice(field, _, names) => match names.get(self.get(field) as usize) {
                    Some(&"") | None => {}
                    Some(name) => write!(f, ".{name}")?,
                },
                Piece::Source(slot) => self.write_source(f, slot)?,
                Piece::Register(field, _) | Piece::UniformRegister(field, _) => write!(f, "{}", self.register(field))?,
                Piece::Predicate(Field::Guard, _) | Piece::UniformPredicate(Field::Guard, _) => {}
                Piece::Predicate(field, _)
                | Piece::InvertedPredicate(field, _)
                | Piece::UniformPredicate(field, _)
                | Piece::Result(field, _)
                | Piece::UniformResult(field, _) => write!(f, "{}", self.predicate(field))?,
                Piece::Number(field, ..) => write!(f, "{:#x}", self.get(field))?,
                Piece::Offset(..) | Piece::UnsignedOffset(..) => write!(f, "{}", Signed(self.displacement()))?,
                Piece::Target(..) => write!(f, "{}", Signed(self.target()))?,
                Piece::Note(field, ..) if self.get(field) != u32::from(field.absent_value()) => {
                    write!(f, " &{}={:#x}", field.text(), self.get(field))?;
                }
                Piece::Open(text) => write!(f, "{text}[")?,
                Piece::Close => f.write_str("]")?,
                _ => {}
            }
        }
        Ok(())
    }
}
