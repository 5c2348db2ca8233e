//! The opcodes of gfx1013 and gfx1030.
//!
//! Each row gives a number, a name, the kinds of the destination and the sources, and what the instruction does:
//!
//! ```text
//! 0x05 "v_cvt_f32_i32" [F32 I32] Vector(V::Convert, F::Plain);
//! ```
//!
//! Decoding, disassembly and lifting all follow from the row. So an instruction whose [`Action`] exists already needs
//! a row and nothing else.

mod action;
mod compare;
mod image;
mod kind;
mod memory;
mod scalar;
mod vector;

use std::ops::Range;

pub use self::action::*;
pub use self::kind::Kind;

/// An instruction format, by AMD's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// Scalar, with one source.
    Sop1,
    /// Scalar, with two sources.
    Sop2,
    /// Scalar, with a 16-bit immediate.
    Sopk,
    /// Scalar comparisons.
    Sopc,
    /// Branches and other program control.
    Sopp,
    /// Scalar memory accesses.
    Smem,
    /// Vector, with one source.
    Vop1,
    /// Vector, with two sources.
    Vop2,
    /// Vector comparisons.
    Vopc,
    /// Vector, with up to three sources and all modifiers.
    Vop3,
    /// Vector, on packed halves.
    Vop3p,
    /// Interpolation.
    Vintrp,
    /// Shared memory accesses.
    Ds,
    /// Buffer accesses.
    Mubuf,
    /// Buffer accesses that name a format.
    Mtbuf,
    /// Flat, global and scratch accesses.
    Flat,
    /// Image accesses.
    Mimg,
    /// Exports.
    Exp,
}

/// One row of the table.
#[derive(Debug)]
pub struct Opcode {
    /// The opcode's number in its shortest encoding.
    pub number: u16,
    /// The mnemonic that AMD's assembler uses.
    pub name: &'static str,
    /// The kinds of the destination and of the three sources. A memory access lists only its data.
    pub kinds: [Kind; 4],
    /// What the instruction does.
    pub action: Action,
    /// Whether it computes a VGPR from numbers, and neither reads nor writes a mask or another lane.
    pub is_lane_arithmetic: bool,
}

/// The widest opcode field has 10 bits.
const MAX_OPCODES: usize = 1024;
/// VOP3 repeats the opcodes of the shorter vector encodings, in these ranges of its own numbers.
const VOP3_VOPC: Range<u32> = 0..0x100;
const VOP3_VOP2: Range<u32> = 0x100..0x140;
const VOP3_VOP1: Range<u32> = 0x180..0x200;

/// The rows of one encoding, with an index from opcode numbers to rows.
struct Table {
    rows: &'static [Opcode],
    /// An entry past the last row stands for an unknown opcode.
    row_of_number: [u8; MAX_OPCODES],
}

impl Table {
    const fn new(rows: &'static [Opcode]) -> Self {
        let mut row_of_number = [u8::MAX; MAX_OPCODES];
        let mut row = 0;
        while row < rows.len() {
            let number = rows[row].number as usize;
            assert!(row < u8::MAX as usize && row_of_number[number] == u8::MAX, "too many rows, or a number twice");
            row_of_number[number] = row as u8;
            row += 1;
        }
        Self { rows, row_of_number }
    }

    fn get(&self, number: u32) -> Option<&'static Opcode> {
        let row = *self.row_of_number.get(number as usize)?;
        self.rows.get(usize::from(row))
    }
}

pub(super) static EXPORT: Opcode = Opcode::new(0, "exp", &[], Action::Export);

impl Encoding {
    /// Returns the row of the opcode that has this number in this encoding.
    #[inline]
    pub fn opcode(self, number: u32) -> Option<&'static Opcode> {
        match self {
            Self::Sop1 => scalar::SOP1.get(number),
            Self::Sop2 => scalar::SOP2.get(number),
            Self::Sopk => scalar::SOPK.get(number),
            Self::Sopc => scalar::SOPC.get(number),
            Self::Sopp => scalar::SOPP.get(number),
            Self::Smem => memory::SMEM.get(number),
            Self::Vop1 => vector::VOP1.get(number),
            Self::Vop2 => vector::VOP2.get(number),
            Self::Vopc => compare::VOPC.get(number),
            Self::Vop3 if VOP3_VOPC.contains(&number) => compare::VOPC.get(number),
            Self::Vop3 if VOP3_VOP2.contains(&number) => {
                vector::VOP2.get(number - VOP3_VOP2.start).filter(|opcode| !opcode.has_own_literal())
            }
            Self::Vop3 if VOP3_VOP1.contains(&number) => vector::VOP1.get(number - VOP3_VOP1.start),
            Self::Vop3 => vector::VOP3.get(number),
            Self::Vop3p => vector::VOP3P.get(number),
            Self::Vintrp => vector::VINTRP.get(number),
            Self::Ds => memory::DS.get(number),
            Self::Mubuf => memory::MUBUF.get(number),
            Self::Mtbuf => memory::MTBUF.get(number),
            Self::Flat => memory::FLAT.get(number),
            Self::Mimg => image::MIMG.get(number),
            Self::Exp => Some(&EXPORT),
        }
    }
}

impl Opcode {
    const fn new(number: u16, name: &'static str, listed_kinds: &[Kind], action: Action) -> Self {
        let mut kinds = [Kind::No; 4];
        kinds.split_at_mut(listed_kinds.len()).0.copy_from_slice(listed_kinds);
        let is_lane_arithmetic = match (action, kinds) {
            (Action::Vector(Vector::CountLanes(_), _) | Action::Vector(_, Form::CarryOut), _) => false,
            (_, [Kind::Mask, ..] | [_, Kind::Mask, ..] | [.., Kind::Mask, _] | [.., Kind::Mask]) => false,
            _ => matches!(action, Action::Vector(..)),
        };
        Self { number, name, kinds, action, is_lane_arithmetic }
    }

    /// Returns the kind of the destination, or of a memory access's data.
    #[inline]
    pub fn result_kind(&self) -> Kind {
        self.kinds[0]
    }

    /// Returns the kind of source 0, 1 or 2.
    #[inline]
    pub fn source_kind(&self, index: usize) -> Kind {
        self.kinds[index + 1]
    }

    /// Returns the number of sources.
    pub fn source_count(&self) -> usize {
        self.kinds[1..].iter().take_while(|&&kind| kind != Kind::No).count()
    }

    /// Returns where the instruction's implicit operands are.
    pub fn form(&self) -> Form {
        match self.action {
            Action::Vector(_, form) | Action::Packed(_, form) | Action::Dot(form) => form,
            _ => Form::Plain,
        }
    }

    /// Returns whether a literal follows the instruction whatever its sources are.
    pub fn has_own_literal(&self) -> bool {
        matches!(self.form(), Form::MulLiteral | Form::AddLiteral)
    }
}

/// The short names in which rows are written.
mod row {
    pub use shaderlift_ir::Comparison as T;

    pub use super::Action::*;
    pub use super::sampling::*;
    pub use super::{
        Control as C, Form as F, HalfStep, Image as I, InterpolationStep as Step, Lane as X, Logic as L, Memory as M,
        RegisterPart as Part, Relative as R, Scalar as S, Update as U, Vector as V,
    };

    macro_rules! opcodes {
        ($table:ident: $($number:literal $name:literal [$($kind:ident)*] $action:expr;)*) => {
            pub(super) static $table: super::Table = super::Table::new(&[$(
                super::Opcode::new($number, $name, &[$(super::Kind::$kind),*], $action)
            ),*]);
        };
    }
    pub(super) use opcodes;
}
