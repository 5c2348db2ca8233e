//! Decodes one RDNA2 instruction.
//!
//! Most vector operations exist in several encodings: 32 bits, 64 bits, and 32 bits with an SDWA or DPP word. The
//! decoder puts the operands and modifiers of all of them in the same fields of [`Instruction`], so that one lifting
//! routine serves every form. Memory, image and export instructions have one form each, and are read through
//! [`fields`].

pub(crate) mod fields;
mod operand;

use self::fields::{Ds, Flat, Mimg, Mubuf, Prefix, Segment, Smem, Sop, Vintrp, Vop, Vop3};
pub use self::operand::*;
use super::table::{Action, Control, EXPORT, Encoding, Form, Kind, Opcode, Scalar};
use crate::Error;

/// An image instruction with three words of addresses is the longest.
const MAX_WORDS: usize = 5;

/// The kind of word that follows a 32-bit vector encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    /// There is none.
    None,
    /// Selects a byte or a half of each operand.
    Sdwa,
    /// Takes the first source from another lane of the same row of 16.
    Dpp,
    /// Takes the first source from any lane of the same group of 8.
    Dpp8 {
        /// Whether inactive lanes may be read.
        reads_inactive: bool,
    },
}

/// A decoded instruction.
#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    /// The instruction's place in the code, in bytes.
    pub offset: u32,
    /// Its row of the opcode table.
    pub opcode: &'static Opcode,
    /// The encoding in which it was found.
    pub encoding: Encoding,
    /// The kind of its second word.
    pub extension: Extension,
    /// Its length in words, with any literal.
    pub word_count: u8,
    /// Its words, and then zeros.
    pub words: [u32; MAX_WORDS],
    /// The destination of arithmetic or of a scalar load.
    pub dst: Operand,
    /// The sources of arithmetic.
    pub src: [Operand; 3],
    /// The register that receives a carry.
    pub carry: Operand,
    /// The value of the [`LITERAL`] operand.
    pub literal: u32,
    /// One bit for each source whose absolute value is taken.
    pub abs: u8,
    /// One bit for each source that is negated.
    pub neg: u8,
    /// One bit for each 16-bit source that lies in its register's high half, and a fourth bit for the destination.
    pub op_sel: u8,
    /// Whether the result saturates.
    pub clamp: bool,
    /// The output modifier, which scales a float result.
    pub omod: u8,
    /// Whether this is vector arithmetic from the lane's own numbers to a VGPR. It has no bearing on masks or control.
    pub is_lane_arithmetic: bool,
}

/// Returns whether a mask with one bit for each operand has the bit of operand `index`.
#[inline]
pub(crate) fn has_bit(mask: u8, index: usize) -> bool {
    mask >> index & 1 == 1
}

/// Returns a mask with one bit for each of two sources.
fn source_mask(first: bool, second: bool) -> u8 {
    u8::from(first) | u8::from(second) << 1
}

impl Instruction {
    /// What each field is unless an encoding gives it.
    pub(crate) const BLANK: Self = Self {
        offset: 0,
        opcode: &EXPORT,
        encoding: Encoding::Exp,
        extension: Extension::None,
        word_count: 0,
        words: [0; MAX_WORDS],
        dst: NULL,
        src: [NULL; 3],
        carry: VCC,
        literal: 0,
        abs: 0,
        neg: 0,
        op_sel: 0,
        clamp: false,
        omod: 0,
        is_lane_arithmetic: false,
    };

    /// The bit of [`Self::op_sel`] that belongs to the destination.
    pub(crate) const OP_SEL_DST: usize = 3;

    /// Returns the offset of the instruction that follows this one.
    pub fn next(&self) -> u32 {
        self.offset + 4 * u32::from(self.word_count)
    }

    /// Returns the offset to which a branch or a relative call leads.
    pub fn branch_target(&self) -> u32 {
        self.next().wrapping_add_signed(4 * self.sop().simm16())
    }

    /// Returns the sources that the operation has, each with its kind.
    pub fn sources(&self) -> impl Iterator<Item = (Operand, Kind)> {
        let kinds = self.opcode.kinds[1..].iter().copied();
        self.src.into_iter().zip(kinds).take_while(|&(_, kind)| kind != Kind::No)
    }

    /// Returns the operation of a control instruction.
    pub fn control(&self) -> Option<Control> {
        match self.opcode.action {
            Action::Control(control) => Some(control),
            _ => None,
        }
    }

    /// Returns the factor by which the output modifier scales a float result, if there is one.
    pub(crate) fn output_scale(&self) -> Option<f64> {
        match self.omod {
            0 => None,
            1 => Some(2.0),
            2 => Some(4.0),
            _ => Some(0.5),
        }
    }

    /// Returns the VGPR that holds word `index` of an image instruction's address.
    ///
    /// The words lie in consecutive VGPRs, unless the instruction lists each after the first in a byte of its own.
    pub(crate) fn image_address(&self, index: usize) -> Option<Operand> {
        let mimg = self.mimg();
        if mimg.nsa() == 0 || index == 0 {
            return Some(vgpr(mimg.vaddr()) + index as Operand);
        }
        let list = &self.words[2..self.word_count.into()];
        let word = list.get((index - 1) / 4)?;
        Some(vgpr(word.to_le_bytes()[(index - 1) % 4]))
    }

    /// Returns an interpolation's destination, its weight's register, its attribute and the attribute's channel.
    pub(crate) fn interpolation(&self) -> (Operand, Operand, u32, u32) {
        if self.encoding == Encoding::Vintrp {
            let vintrp = self.vintrp();
            return (vgpr(vintrp.vdst()), vgpr(vintrp.vsrc()), vintrp.attr(), vintrp.attr_chan());
        }
        let vop3 = self.vop3();
        (self.dst, vgpr(vop3.vsrc1()), vop3.attr(), vop3.attr_chan())
    }

    fn read_scalar_operands(&mut self) {
        let sop = self.sop();
        self.dst = sop.sdst();
        if self.encoding != Encoding::Sopk {
            self.src = [sop.ssrc0(), sop.ssrc1(), NULL];
            return;
        }
        // SOPK's immediate is presented as a literal, and its one register is often a source as well.
        let source_kind = self.opcode.source_kind(0);
        self.literal = if source_kind == Kind::U32 { sop.uimm16() } else { sop.simm16() as u32 };
        self.src = match self.opcode.action {
            Action::Scalar(Scalar::Move | Scalar::MoveIf) => [LITERAL, NULL, NULL],
            Action::Control(Control::SetRegister) if source_kind == Kind::No => [LITERAL, NULL, NULL],
            _ => [self.dst, LITERAL, NULL],
        };
    }

    fn read_short_vector_operands(&mut self) {
        let vop = self.vop();
        self.dst = if self.encoding == Encoding::Vopc { VCC } else { vgpr(vop.vdst()) };
        self.src = [vop.src0(), vgpr(vop.vsrc1()), VCC];
        match self.extension {
            Extension::None => {}
            Extension::Dpp8 { .. } => self.src[0] = vgpr(self.dpp().src0()),
            Extension::Dpp => {
                let dpp = self.dpp();
                self.src[0] = vgpr(dpp.src0());
                self.neg = source_mask(dpp.src0_neg(), dpp.src1_neg());
                self.abs = source_mask(dpp.src0_abs(), dpp.src1_abs());
            }
            Extension::Sdwa => self.read_sdwa_operands(),
        }
    }

    fn read_sdwa_operands(&mut self) {
        let sdwa = self.sdwa();
        let source = |number: u8, is_scalar: bool| if is_scalar { number.into() } else { vgpr(number) };
        self.src[0] = source(sdwa.src0(), sdwa.s0());
        self.src[1] = source(self.vop().vsrc1(), sdwa.s1());
        self.neg = source_mask(sdwa.src0_neg(), sdwa.src1_neg());
        self.abs = source_mask(sdwa.src0_abs(), sdwa.src1_abs());
        if self.encoding != Encoding::Vopc {
            self.clamp = sdwa.clamp();
            self.omod = sdwa.omod();
        } else if sdwa.sd() {
            self.dst = sdwa.sdst();
        }
    }

    fn read_long_vector_operands(&mut self) {
        let vop3 = self.vop3();
        self.dst = if self.opcode.result_kind() == Kind::Mask { vop3.vdst().into() } else { vgpr(vop3.vdst()) };
        self.src = [vop3.src0(), vop3.src1(), vop3.src2()];
        self.neg = vop3.neg();
        self.clamp = vop3.clamp();
        if self.encoding == Encoding::Vop3p {
            return;
        }
        self.omod = vop3.omod();
        if self.opcode.form() == Form::CarryOut {
            self.carry = vop3.sdst();
        } else {
            self.abs = vop3.abs();
            self.op_sel = vop3.op_sel();
        }
    }

    fn read_operands(&mut self) {
        match self.encoding {
            Encoding::Sop1 | Encoding::Sop2 | Encoding::Sopk | Encoding::Sopc => self.read_scalar_operands(),
            Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc => self.read_short_vector_operands(),
            Encoding::Vop3 | Encoding::Vop3p => self.read_long_vector_operands(),
            Encoding::Smem => self.dst = self.smem().sdata(),
            _ => {}
        }
        match self.opcode.form() {
            Form::Accumulate => self.src[2] = self.dst,
            Form::MulLiteral => self.src = [self.src[0], LITERAL, self.src[1]],
            Form::AddLiteral => self.src[2] = LITERAL,
            Form::Plain | Form::CarryOut => {}
        }
        if self.opcode.result_kind() == Kind::Sgpr {
            self.dst -= V0;
        }
    }

    /// Returns whether a literal word follows. In SOPK only `s_setreg_imm32_b32` has one.
    fn has_literal_word(&self) -> bool {
        match self.encoding {
            Encoding::Sopk => self.control() == Some(Control::SetRegister) && self.src[0] == LITERAL,
            _ => self.src.contains(&LITERAL) && self.sources().any(|(source, _)| source == LITERAL),
        }
    }
}

/// Returns the encoding and the opcode number of the instruction that starts with these two words.
fn identify(bits: u64) -> Option<(Encoding, u32)> {
    let prefix = Prefix(bits);
    let sop = Sop(bits);
    Some(match prefix.top6() {
        _ if prefix.top7() == 0b011_1111 => (Encoding::Vop1, Vop(bits).vop1_op()),
        _ if prefix.top7() == 0b011_1110 => (Encoding::Vopc, Vop(bits).vopc_op()),
        0b00_0000..=0b01_1111 => (Encoding::Vop2, Vop(bits).vop2_op()),
        0b10_0000..=0b10_1011 => (Encoding::Sop2, sop.sop2_op()),
        0b10_1100..=0b10_1111 => match sop.sopk_op() {
            0b1_1101 => (Encoding::Sop1, sop.sop1_op()),
            0b1_1110 => (Encoding::Sopc, sop.sopc_op()),
            0b1_1111 => (Encoding::Sopp, sop.sopc_op()),
            number => (Encoding::Sopk, number),
        },
        0b11_0010 => (Encoding::Vintrp, Vintrp(bits).op()),
        0b11_0011 => (Encoding::Vop3p, Vop3(bits).op()),
        0b11_0101 => (Encoding::Vop3, Vop3(bits).op()),
        0b11_0110 => (Encoding::Ds, Ds(bits).op()),
        0b11_0111 if Flat(bits).segment() != Segment::Reserved => (Encoding::Flat, Flat(bits).op()),
        0b11_1000 => (Encoding::Mubuf, Mubuf(bits).op()),
        0b11_1010 => (Encoding::Mtbuf, Mubuf(bits).mtbuf_op()),
        0b11_1100 => (Encoding::Mimg, Mimg(bits).op()),
        0b11_1101 => (Encoding::Smem, Smem(bits).op()),
        0b11_1110 => (Encoding::Exp, 0),
        _ => return None,
    })
}

/// Returns an instruction's length in words, without any literal or extension.
fn base_word_count(encoding: Encoding, bits: u64) -> u32 {
    use Encoding::*;
    match encoding {
        Sop1 | Sop2 | Sopk | Sopc | Sopp | Vop1 | Vop2 | Vopc | Vintrp => 1,
        Smem | Vop3 | Vop3p | Ds | Mubuf | Mtbuf | Flat | Exp => 2,
        Mimg => 2 + fields::Mimg(bits).nsa(),
    }
}

/// Returns the extension that a 32-bit vector encoding announces in place of its first source.
fn extension(encoding: Encoding, bits: u64) -> Extension {
    if !matches!(encoding, Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc) {
        return Extension::None;
    }
    match Vop(bits).src0() {
        SDWA => Extension::Sdwa,
        DPP16 => Extension::Dpp,
        DPP8 => Extension::Dpp8 { reads_inactive: false },
        DPP8_FETCH_INACTIVE => Extension::Dpp8 { reads_inactive: true },
        _ => Extension::None,
    }
}

/// Returns whether an opcode has SDWA and DPP forms.
fn takes_extension(opcode: &Opcode) -> bool {
    !opcode.has_own_literal() && opcode.kinds.iter().all(|&kind| kind.bits() <= 32 && kind != Kind::Sgpr)
}

/// Returns the little-endian word at a byte offset.
pub fn word_at(code: &[u8], offset: u32) -> Option<u32> {
    Some(u32::from_le_bytes(*code.get(offset as usize..)?.first_chunk()?))
}

/// Decodes the instruction at a byte offset of the code.
pub fn decode(code: &[u8], offset: u32) -> Result<Instruction, Error> {
    let mut inst = Instruction::BLANK;
    decode_into(code, offset, &mut inst)?;
    Ok(inst)
}

/// As [`decode`], into the place of a [blank](Instruction::BLANK) instruction. Moving one costs a third of decoding it.
pub(crate) fn decode_into(code: &[u8], offset: u32, inst: &mut Instruction) -> Result<(), Error> {
    let cut_short = || Error::invalid("the code runs off its end").at(offset);
    let unknown = || Error::unsupported("unknown instruction").at(offset);
    let (code_words, _) = code.get(offset as usize..).unwrap_or_default().as_chunks();
    let word = |index: u32| code_words.get(index as usize).copied().map(u32::from_le_bytes);
    if !offset.is_multiple_of(4) {
        return Err(cut_short());
    }

    let first = word(0).ok_or_else(cut_short)?;
    let bits = u64::from(word(1).unwrap_or(0)) << 32 | u64::from(first);
    let (encoding, number) = identify(bits).ok_or_else(unknown)?;
    let opcode = encoding.opcode(number).ok_or_else(unknown)?;
    let extension = extension(encoding, bits);
    let mut word_count = base_word_count(encoding, bits);
    if extension != Extension::None {
        if !takes_extension(opcode) {
            return Err(unknown());
        }
        word_count += 1;
    }

    inst.offset = offset;
    inst.opcode = opcode;
    inst.encoding = encoding;
    inst.extension = extension;
    inst.word_count = word_count as u8;
    inst.words[0] = first;
    for index in 1..word_count {
        inst.words[index as usize] = word(index).ok_or_else(cut_short)?;
    }
    inst.read_operands();
    inst.is_lane_arithmetic = opcode.is_lane_arithmetic && extension == Extension::None;
    if inst.has_literal_word() {
        inst.literal = word(word_count).ok_or_else(cut_short)?;
        inst.words[word_count as usize] = inst.literal;
        inst.word_count += 1;
    }
    Ok(())
}
