//! The opcodes of gfx1013 and gfx1030. A row gives a number, a name, the kinds of the destination and
//! the sources, and what the instruction does. Decoding, disassembly and lifting all follow from it.

mod action;
mod compare;
mod image;
mod memory;
mod scalar;
mod vector;

pub use action::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Sop1,
    Sop2,
    Sopk,
    Sopc,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Vintrp,
    Ds,
    Mubuf,
    Mtbuf,
    Flat,
    Mimg,
    Exp,
}

#[derive(Debug)]
pub struct Opcode {
    pub number: u16,
    pub name: &'static str,
    /// The destination, then the sources. A memory access has only its data.
    pub kinds: [Kind; 4],
    pub action: Action,
}

/// One encoding's rows, and where among them each number is.
struct Table {
    rows: &'static [Opcode],
    places: [u8; 1024],
}

impl Table {
    const fn new(rows: &'static [Opcode]) -> Self {
        let mut places = [u8::MAX; 1024];
        let mut place = 0;
        while place < rows.len() {
            places[rows[place].number as usize] = place as u8;
            place += 1;
        }
        Self { rows, places }
    }
}

static EXPORT: Opcode = Opcode { number: 0, name: "exp", kinds: [Kind::No; 4], action: Action::Export };

impl Encoding {
    pub fn opcode(self, number: u32) -> Option<&'static Opcode> {
        let table = match self {
            Self::Sop1 => &scalar::SOP1,
            Self::Sop2 => &scalar::SOP2,
            Self::Sopk => &scalar::SOPK,
            Self::Sopc => &scalar::SOPC,
            Self::Sopp => &scalar::SOPP,
            Self::Smem => &memory::SMEM,
            Self::Vop1 => &vector::VOP1,
            Self::Vop2 => &vector::VOP2,
            Self::Vopc => &compare::VOPC,
            Self::Vop3 => match number {
                0..0x100 => return Self::Vopc.opcode(number),
                0x100..0x140 => return Self::Vop2.opcode(number - 0x100).filter(|opcode| !opcode.has_own_literal()),
                0x180..0x200 => return Self::Vop1.opcode(number - 0x180),
                _ => &vector::VOP3,
            },
            Self::Vop3p => &vector::VOP3P,
            Self::Vintrp => &vector::VINTRP,
            Self::Ds => &memory::DS,
            Self::Mubuf => &memory::MUBUF,
            Self::Mtbuf => &memory::MTBUF,
            Self::Flat => &memory::FLAT,
            Self::Mimg => &image::MIMG,
            Self::Exp => return Some(&EXPORT),
        };
        table.rows.get(usize::from(*table.places.get(number as usize)?))
    }
}

impl Opcode {
    pub fn form(&self) -> Form {
        match self.action {
            Action::Vector(_, form) | Action::Packed(_, form) | Action::Dot(form) => form,
            _ => Form::Plain,
        }
    }

    pub fn has_own_literal(&self) -> bool {
        matches!(self.form(), Form::MulLiteral | Form::AddLiteral)
    }

    pub fn source_count(&self) -> usize {
        self.kinds[1..].iter().take_while(|&&kind| kind != Kind::No).count()
    }
}

/// The short names that rows are written in.
mod row {
    pub use shaderlift_ir::Comparison as T;

    pub use super::Action::*;
    use super::Kind;
    pub use super::sampling::*;
    pub use super::{
        Control as C, Form as F, Image as I, Lane as X, Logic as L, Memory as M, Place, Relative as R, Scalar as S,
        Step, Update as U, Vector as V,
    };

    pub const fn padded(given: &[Kind]) -> [Kind; 4] {
        let mut kinds = [Kind::No; 4];
        kinds.split_at_mut(given.len()).0.copy_from_slice(given);
        kinds
    }

    macro_rules! opcodes {
        ($table:ident: $($number:literal $name:literal [$($kind:ident)*] $action:expr;)*) => {
            pub(super) static $table: super::Table = super::Table::new(&[$(super::Opcode {
                number: $number,
                name: $name,
                kinds: padded(&[$(super::Kind::$kind),*]),
                action: $action,
            }),*]);
        };
    }
    pub(super) use opcodes;
}
