//! Takes one instruction apart. All forms of a vector instruction end in the same fields.

use super::table::{Action, Control, Encoding, Form, Kind, Opcode, Scalar};

/// An operand's number in the hardware's own scheme: SGPRs, special registers, constants, then VGPRs.
pub type Operand = u16;

pub const VCC: Operand = 106;
pub const M0: Operand = 124;
pub const NULL: Operand = 125;
pub const EXEC: Operand = 126;
pub const SCALAR_END: Operand = 128;
const DPP8: Operand = 233;
const DPP8_INACTIVE: Operand = 234;
pub const SHARED_BASE: Operand = 235;
pub const PRIVATE_BASE: Operand = 237;
const SDWA: Operand = 249;
const DPP: Operand = 250;
pub const LITERAL: Operand = 255;
pub const V0: Operand = 256;

/// The second word of a 32-bit vector encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    None,
    Sdwa,
    Dpp,
    Dpp8 { reads_inactive: bool },
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub offset: u32,
    pub opcode: &'static Opcode,
    pub encoding: Encoding,
    pub extension: Extension,
    pub word_count: u8,
    pub words: [u32; 5],
    /// The destination and sources of arithmetic. Other encodings are read by [`Self::field`].
    pub dst: Operand,
    pub src: [Operand; 3],
    /// Where a carry goes.
    pub carry: Operand,
    pub literal: u32,
    /// A bit for each source.
    pub abs: u8,
    pub neg: u8,
    /// A bit for each source, then one for the destination: the high half is meant.
    pub high: u8,
    pub clamp: bool,
    pub scale: u8,
}

impl Instruction {
    /// The bits from `low` to `high` of the first two words.
    #[inline]
    pub fn field(&self, low: u32, high: u32) -> u32 {
        ((u64::from(self.words[0]) | u64::from(self.words[1]) << 32) >> low & ((2 << (high - low)) - 1)) as u32
    }

    #[inline]
    pub fn flag(&self, bit: u32) -> bool {
        self.field(bit, bit) != 0
    }

    pub fn signed_field(&self, low: u32, high: u32) -> i32 {
        (self.field(low, high) << (31 - (high - low))) as i32 >> (31 - (high - low))
    }

    /// The VGPR that the byte at this bit names.
    pub fn vgpr(&self, low: u32) -> Operand {
        V0 + self.field(low, low + 7) as Operand
    }

    fn operand(&self, low: u32, high: u32) -> Operand {
        self.field(low, high) as Operand
    }

    pub fn next(&self) -> u32 {
        self.offset + 4 * u32::from(self.word_count)
    }

    pub fn branch_target(&self) -> u32 {
        self.next().wrapping_add_signed(4 * self.signed_field(0, 15))
    }

    pub fn sources(&self) -> impl Iterator<Item = (Operand, Kind)> {
        self.src.into_iter().zip(self.opcode.kinds[1..].iter().copied()).take_while(|&(_, kind)| kind != Kind::No)
    }

    /// The VGPR of an image instruction's address word.
    pub fn image_address(&self, index: usize) -> Option<Operand> {
        if self.word_count == 2 || index == 0 {
            return Some(self.vgpr(32) + index as Operand);
        }
        let word = self.words[..self.word_count.into()].get(2 + (index - 1) / 4)?;
        Some(V0 + (word >> (8 * ((index - 1) % 4)) & 0xff) as Operand)
    }

    /// The destination, the weight's register, the attribute and its channel.
    pub fn interpolation(&self) -> (Operand, Operand, u32, u32) {
        match self.encoding {
            Encoding::Vintrp => (self.vgpr(18), self.vgpr(0), self.field(10, 15), self.field(8, 9)),
            _ => (self.dst, self.vgpr(41), self.field(32, 37), self.field(38, 39)),
        }
    }

    fn read_scalar(&mut self) {
        (self.dst, self.src) = (self.operand(16, 22), [self.operand(0, 7), self.operand(8, 15), NULL]);
        if self.encoding == Encoding::Sopk {
            let is_unsigned = self.opcode.kinds[1] == Kind::U32;
            self.literal = if is_unsigned { self.field(0, 15) } else { self.signed_field(0, 15) as u32 };
            self.src = match self.opcode.action {
                Action::Scalar(Scalar::Move | Scalar::MoveIf) => [LITERAL, NULL, NULL],
                Action::Control(Control::SetRegister) if self.opcode.kinds[1] == Kind::No => [LITERAL, NULL, NULL],
                _ => [self.dst, LITERAL, NULL],
            };
        }
    }

    fn read_short_vector(&mut self) {
        self.dst = if self.encoding == Encoding::Vopc { VCC } else { self.vgpr(17) };
        self.src = [self.operand(0, 8), self.vgpr(9), VCC];
        let pair =
            |this: &Self, first: u32, second: u32| (this.field(first, first) | this.field(second, second) << 1) as u8;
        match self.extension {
            Extension::None => {}
            Extension::Dpp8 { .. } => self.src[0] = self.vgpr(32),
            Extension::Dpp => {
                (self.src[0], self.neg, self.abs) = (self.vgpr(32), pair(self, 52, 54), pair(self, 53, 55));
            }
            Extension::Sdwa => {
                (self.neg, self.abs) = (pair(self, 52, 60), pair(self, 53, 61));
                self.src[0] = self.vgpr(32) - if self.flag(55) { V0 } else { 0 };
                self.src[1] -= if self.flag(63) { V0 } else { 0 };
                if self.encoding != Encoding::Vopc {
                    (self.clamp, self.scale) = (self.flag(45), self.field(46, 47) as u8);
                } else if self.flag(47) {
                    self.dst = self.operand(40, 46);
                }
            }
        }
    }

    fn read_long_vector(&mut self) {
        self.dst = if self.opcode.kinds[0] == Kind::Mask { self.operand(0, 7) } else { self.vgpr(0) };
        self.src = [self.operand(32, 40), self.operand(41, 49), self.operand(50, 58)];
        (self.neg, self.clamp) = (self.field(61, 63) as u8, self.flag(15));
        if self.encoding == Encoding::Vop3p {
            return;
        }
        self.scale = self.field(59, 60) as u8;
        if self.opcode.form() == Form::CarryOut {
            self.carry = self.operand(8, 14);
        } else {
            (self.abs, self.high) = (self.field(8, 10) as u8, self.field(11, 14) as u8);
        }
    }

    fn read_operands(&mut self) {
        use Encoding::*;
        match self.encoding {
            Sop1 | Sop2 | Sopk | Sopc => self.read_scalar(),
            Vop1 | Vop2 | Vopc => self.read_short_vector(),
            Vop3 | Vop3p => self.read_long_vector(),
            Smem => self.dst = self.operand(6, 12),
            _ => {}
        }
        match self.opcode.form() {
            Form::Accumulate => self.src[2] = self.dst,
            Form::MulLiteral => self.src = [self.src[0], LITERAL, self.src[1]],
            Form::AddLiteral => self.src[2] = LITERAL,
            Form::Plain | Form::CarryOut => {}
        }
        if self.opcode.kinds[0] == Kind::Sgpr {
            self.dst -= V0;
        }
    }

    fn has_literal(&self) -> bool {
        match self.encoding {
            Encoding::Sopk => self.opcode.action == Action::Control(Control::SetRegister) && self.src[0] == LITERAL,
            _ => self.sources().any(|(source, _)| source == LITERAL),
        }
    }
}

/// The encoding, the opcode's number, and the words before any literal or extension.
fn classify(first: u32, second: u32) -> Option<(Encoding, u32, u32)> {
    use Encoding::*;
    Some(match first >> 26 {
        _ if first >> 25 == 0x3f => (Vop1, first >> 9 & 0xff, 1),
        _ if first >> 25 == 0x3e => (Vopc, first >> 17 & 0xff, 1),
        0x00..0x20 => (Vop2, first >> 25, 1),
        0x20..0x2c => (Sop2, first >> 23 & 0x7f, 1),
        0x2c..0x30 => match first >> 23 & 0x1f {
            0x1d => (Sop1, first >> 8 & 0xff, 1),
            0x1e => (Sopc, first >> 16 & 0x7f, 1),
            0x1f => (Sopp, first >> 16 & 0x7f, 1),
            number => (Sopk, number, 1),
        },
        0x32 => (Vintrp, first >> 16 & 3, 1),
        0x33 => (Vop3p, first >> 16 & 0x3ff, 2),
        0x35 => (Vop3, first >> 16 & 0x3ff, 2),
        0x36 => (Ds, first >> 18 & 0xff, 2),
        0x37 if first >> 14 & 3 != 3 => (Flat, first >> 18 & 0x7f, 2),
        0x38 => (Mubuf, first >> 18 & 0xff, 2),
        0x3a => (Mtbuf, first >> 16 & 7 | (second >> 21 & 1) << 3, 2),
        0x3c => (Mimg, first >> 18 & 0x7f | (first & 1) << 7, 2 + (first >> 1 & 3)),
        0x3d => (Smem, first >> 18 & 0xff, 2),
        0x3e => (Exp, 0, 2),
        _ => return None,
    })
}

pub fn word_at(code: &[u8], offset: u32) -> Option<u32> {
    Some(u32::from_le_bytes(*code.get(offset as usize..)?.first_chunk()?))
}

pub fn decode(code: &[u8], offset: u32) -> Result<Instruction, &'static str> {
    const CUT_SHORT: &str = "the code runs off its end";
    const UNKNOWN: &str = "unknown instruction";
    let word = |index: u32| word_at(code, offset.checked_add(4 * index)?);
    let first = word(0).filter(|_| offset.is_multiple_of(4)).ok_or(CUT_SHORT)?;
    let (encoding, number, mut word_count) = classify(first, word(1).unwrap_or(0)).ok_or(UNKNOWN)?;
    let opcode = encoding.opcode(number).ok_or(UNKNOWN)?;
    let extension = match (first & 0x1ff) as Operand {
        _ if !matches!(encoding, Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc) => Extension::None,
        SDWA => Extension::Sdwa,
        DPP => Extension::Dpp,
        source @ (DPP8 | DPP8_INACTIVE) => Extension::Dpp8 { reads_inactive: source == DPP8_INACTIVE },
        _ => Extension::None,
    };
    if extension != Extension::None {
        let fits = |kind: &Kind| kind.bits() <= 32 && *kind != Kind::Sgpr;
        if opcode.has_own_literal() || !opcode.kinds.iter().all(fits) {
            return Err(UNKNOWN);
        }
        word_count += 1;
    }
    let mut words = [0; 5];
    for index in 0..word_count {
        words[index as usize] = word(index).ok_or(CUT_SHORT)?;
    }
    let mut instruction = Instruction {
        offset,
        opcode,
        encoding,
        extension,
        word_count: word_count as u8,
        words,
        dst: NULL,
        src: [NULL; 3],
        carry: VCC,
        literal: 0,
        abs: 0,
        neg: 0,
        high: 0,
        clamp: false,
        scale: 0,
    };
    instruction.read_operands();
    if instruction.has_literal() {
        instruction.literal = word(word_count).ok_or(CUT_SHORT)?;
        instruction.words[word_count as usize] = instruction.literal;
        instruction.word_count += 1;
    }
    Ok(instruction)
}
