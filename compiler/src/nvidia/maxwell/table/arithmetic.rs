//! Rows for instructions that compute on registers.
//!
//! `t.binary(Fadd, 0x5c58, Float20, &[...])` adds FADD's three forms, whose immediate is the top of a float. The pieces
//! are listed in the order in which the instruction is written.

use super::*;
use crate::nvidia::encoding::Field::*;
use crate::nvidia::encoding::Immediate::{Float20, Halves20, Integer20, Plain};
use crate::nvidia::encoding::Opcode::*;
use crate::nvidia::encoding::names::*;
use crate::nvidia::maxwell::modifiers::*;

const ROUND: Piece = Choice(Round, 39, ROUNDING);
const COMBINE: Piece = Choice(Combine, 45, COMBINATION);
const LONG: Piece = Text("32I");

#[rustfmt::skip]
pub(super) fn floats(t: &mut Rows) {
    const B_SIGNS: Piece = Group(&[sign(NegB, 45), sign(AbsB, 49)]);
    const SIGNS: Piece = Group(&[sign(NegA, 48), sign(AbsA, 46), B_SIGNS]);
    const SET_SIGNS: Piece = Group(&[sign(NegA, 43), sign(AbsA, 54), sign(NegB, 53), sign(AbsB, 44)]);
    const SETP_SIGNS: Piece = Group(&[sign(NegA, 43), sign(AbsA, 7), sign(NegB, 6), sign(AbsB, 44)]);
    const FMA_SIGNS: Piece = Group(&[sign(NegB, 48), sign(NegC, 49)]);
    const COMPARE: Piece = Choice(Compare, 48, FLOAT_COMPARISON);
    const FLUSH: Piece = Group(&[Flag(Ftz, 53), Flag(Fmz, 54)]);
    const SCALE: Piece = Choice(Scale, 41, MULTIPLY_SCALE);

    t.binary(Fadd, 0x5c58, Float20, &[Flag(Ftz, 44), ROUND, Flag(Sat, 50), D_CC, A, B, SIGNS]);
    t.row(Fadd, 0x0800, &[LONG, Flag(Ftz, 55), D_CC32, A, B, B_32, sign(NegA, 56), sign(AbsA, 54), sign(NegB, 53), sign(AbsB, 57)]);
    t.binary(Fmul, 0x5c68, Float20, &[Flag(Ftz, 44), Flag(Fmz, 45), SCALE, ROUND, Flag(Sat, 50), D_CC, A, B, sign(NegB, 48)]);
    t.row(Fmul, 0x1e00, &[LONG, FLUSH, Flag(Sat, 55), D_CC32, A, B, B_32]);
    t.ternary(Ffma, 0x5980, Float20, &[FLUSH, Choice(Round, 51, ROUNDING), Flag(Sat, 50), D_CC, A, B, C, FMA_SIGNS]);
    t.row(Ffma, 0x0c00, &[LONG, FLUSH, Flag(Sat, 55), D_CC32, A, B, C, B_32, C_RESULT, sign(NegA, 56), sign(NegC, 57)]);
    t.binary(Fmnmx, 0x5c60, Float20, &[Flag(Ftz, 44), D_CC, A, B, P, SIGNS]);
    t.binary(Fset, 0x5800, Float20, &[Flag(FloatResult, 52), COMPARE, Flag(Ftz, 55), COMBINE, D_CC, A, B, P, SET_SIGNS]);
    t.binary(Fsetp, 0x5bb0, Float20, &[COMPARE, Flag(Ftz, 47), COMBINE, PREDICATE_RESULTS, A, B, P, SETP_SIGNS]);
    t.ternary(Fcmp, 0x5ba0, Float20, &[COMPARE, Flag(Ftz, 47), D, A, B, C]);
    t.binary(Fchk, 0x5c88, Float20, &[Text(".DIVIDE"), Result(PredDst, 3), A, B, SIGNS]);
    t.row(Fswzadd, 0x50f8, &[Flag(Ftz, 44), ROUND, Flag(NoDerivatives, 38), D_CC, A, B, B_REGISTER, Number(Mode, 28, 8)]);
    t.row(Mufu, 0x5080, &[Choice(Mode, 20, up_to(FUNCTION, MufuFunction::Sqrt as usize)), Flag(Sat, 50), D, B, At(Src::B, Place::Register(8)), sign(NegB, 48), sign(AbsB, 46)]);
    t.binary(Rro, 0x5c90, Float20, &[Choice(Mode, 39, &["SINCOS", "EX2"]), D, B, B_SIGNS]);

    t.binary(Dadd, 0x5c70, Float20, &[ROUND, D_CC, A, B, SIGNS]);
    t.binary(Dmul, 0x5c80, Float20, &[ROUND, D_CC, A, B, sign(NegB, 48)]);
    t.ternary(Dfma, 0x5b70, Float20, &[Choice(Round, 50, ROUNDING), D_CC, A, B, C, FMA_SIGNS]);
    t.binary(Dmnmx, 0x5c50, Float20, &[D_CC, A, B, P, SIGNS]);
    t.binary(Dset, 0x5900, Float20, &[Flag(FloatResult, 52), COMPARE, COMBINE, D_CC, A, B, P, SET_SIGNS]);
    t.binary(Dsetp, 0x5b80, Float20, &[COMPARE, COMBINE, PREDICATE_RESULTS, A, B, P, SETP_SIGNS]);

    const TO_FLOAT: Piece = Choice(DstSize, 8, FLOAT_SIZE);
    const FROM_FLOAT: Piece = Choice(SrcSize, 10, FLOAT_SIZE);
    const TO_INTEGER: Piece = Group(&[Choice(DstSigned, 12, SIGN_LETTER), Choice(DstSize, 8, INTEGER_SIZE)]);
    const FROM_INTEGER: Piece = Group(&[Choice(Signed, 13, SIGN_LETTER), Choice(SrcSize, 10, INTEGER_SIZE)]);
    t.binary(F2f, 0x5ca8, Float20, &[Flag(Ftz, 44), TO_FLOAT, FROM_FLOAT, Flag(Integral, 42), ROUND, Flag(Sat, 50), D_CC, B, Choice(PartB, 41, HALF), B_SIGNS]);
    // Bit 42 asks F2F for a whole number. uam sets it here too, where the result is one anyway.
    t.binary(F2i, 0x5cb0, Float20, &[Flag(Ftz, 44), TO_INTEGER, FROM_FLOAT, ROUND, D_CC, B, Choice(PartB, 41, HALF), B_SIGNS, Ignored(42, 1)]);
    t.binary(I2f, 0x5cb8, Integer20, &[TO_FLOAT, FROM_INTEGER, ROUND, D_CC, B, Choice(Byte, 41, BYTE), B_SIGNS]);
    t.binary(I2i, 0x5ce0, Integer20, &[TO_INTEGER, FROM_INTEGER, Flag(Sat, 50), D_CC, B, Choice(Byte, 41, BYTE), B_SIGNS]);
}

#[rustfmt::skip]
pub(super) fn halves(t: &mut Rows) {
    const MERGE: Piece = Choice(Merge, 49, HALF_MERGE);
    const A_SWIZZLE: Piece = Choice(SwizzleA, 47, SWIZZLE);
    const A_SIGNS: Piece = Group(&[sign(NegA, 43), sign(AbsA, 44)]);
    const B_HALVES: Piece = Group(&[B, Choice(SwizzleB, 28, SWIZZLE), B_REGISTER, sign(NegB, 31)]);
    const B_PAIR: Piece = Group(&[B, At(Src::B, Place::Immediate(Halves20))]);
    const B_SINGLE: Piece = Group(&[B, Text(".F32"), B_CONSTANT, Implied(SwizzleB, HalfSwizzle::Single as u16)]);
    const B_SINGLE_SIGNS: Piece = Group(&[B_SINGLE, sign(NegB, 56), sign(AbsB, 54)]);
    const LONG_A: Piece = Choice(SwizzleA, 53, SWIZZLE);
    const SAT: Piece = Flag(Sat, 52);

    t.row(Hadd2, 0x5d10, &[MERGE, Flag(Ftz, 39), Flag(Sat, 32), D, A, A_SWIZZLE, A_SIGNS, B_HALVES, sign(AbsB, 30)]);
    for (pattern, b) in [(0x7a00, B_PAIR), (0x7a80, B_SINGLE_SIGNS)] {
        t.row(Hadd2, pattern, &[MERGE, Flag(Ftz, 39), SAT, D, A, A_SWIZZLE, A_SIGNS, b]);
    }
    t.row(Hadd2, 0x2c00, &[Text("_32I"), Flag(Ftz, 55), SAT, D, A, LONG_A, sign(NegA, 56), B, B_32]);

    const MUL_FLUSH: Piece = Group(&[Flag(Ftz, 39), Flag(Fmz, 40)]);
    t.row(Hmul2, 0x5d08, &[MERGE, MUL_FLUSH, Flag(Sat, 32), D, A, A_SWIZZLE, sign(AbsA, 44), B_HALVES, sign(AbsB, 30)]);
    t.row(Hmul2, 0x7800, &[MERGE, MUL_FLUSH, SAT, D, A, A_SWIZZLE, A_SIGNS, B_PAIR]);
    t.row(Hmul2, 0x7880, &[MERGE, MUL_FLUSH, SAT, D, A, A_SWIZZLE, A_SIGNS, B_SINGLE, sign(AbsB, 54)]);
    t.row(Hmul2, 0x2a00, &[Text("_32I"), Flag(Ftz, 55), Flag(Fmz, 56), SAT, D, A, LONG_A, B, B_32]);

    const FMA: Piece = Group(&[MERGE, Flag(Ftz, 57), Flag(Fmz, 58), SAT, D]);
    const C_HALVES: Piece = Group(&[C, Choice(SwizzleC, 53, SWIZZLE), C_REGISTER, sign(NegC, 51)]);
    t.row(Hfma2, 0x5d00, &[MERGE, Flag(Ftz, 37), Flag(Fmz, 38), Flag(Sat, 32), D, A, A_SWIZZLE, B_HALVES, C, Choice(SwizzleC, 35, SWIZZLE), C_REGISTER, sign(NegC, 30)]);
    t.row(Hfma2, 0x7000, &[FMA, A, A_SWIZZLE, B_PAIR, C_HALVES]);
    t.row(Hfma2, 0x7080, &[FMA, A, A_SWIZZLE, B_SINGLE, sign(NegB, 56), C_HALVES]);
    t.row(Hfma2, 0x6080, &[FMA, A, A_SWIZZLE, B, Choice(SwizzleB, 53, SWIZZLE), sign(NegB, 56), C, Text(".F32"), C_CONSTANT, Implied(SwizzleC, HalfSwizzle::Single as u16), sign(NegC, 51)]);
    t.row(Hfma2, 0x2800, &[Text("_32I"), Flag(Ftz, 55), Flag(Fmz, 56), D, A, LONG_A, B, B_32, C, C_RESULT, sign(NegC, 52)]);

    const COMPARE: Piece = Choice(Compare, 35, FLOAT_COMPARISON);
    const WIDE_COMPARE: Piece = Choice(Compare, 49, FLOAT_COMPARISON);
    t.row(Hset2, 0x5d18, &[Flag(FloatResult, 49), COMPARE, Flag(Ftz, 50), COMBINE, D, A, A_SWIZZLE, A_SIGNS, B_HALVES, sign(AbsB, 30), P]);
    for (pattern, b) in [(0x7c00, B_PAIR), (0x7c80, Group(const { &[B_SINGLE, sign(NegB, 56)] }))] {
        t.row(Hset2, pattern, &[Flag(FloatResult, 53), WIDE_COMPARE, Flag(Ftz, 54), COMBINE, D, A, A_SWIZZLE, A_SIGNS, b, P]);
    }
    t.row(Hsetp2, 0x5d20, &[COMPARE, Flag(BothHalves, 49), Flag(Ftz, 6), COMBINE, PREDICATE_RESULTS, A, A_SWIZZLE, A_SIGNS, B_HALVES, sign(AbsB, 30), P]);
    for (pattern, b) in [(0x7e00, B_PAIR), (0x7e80, B_SINGLE_SIGNS)] {
        t.row(Hsetp2, pattern, &[WIDE_COMPARE, Flag(BothHalves, 53), Flag(Ftz, 6), COMBINE, PREDICATE_RESULTS, A, A_SWIZZLE, A_SIGNS, b, P]);
    }
}

#[rustfmt::skip]
pub(super) fn integers(t: &mut Rows) {
    // Two negations together mean "plus one".
    const SIGNS: Piece = Group(&[sign(NegA, 49), sign(NegB, 48)]);
    const SIGNED: Piece = Choice(Signed, 48, SIGN);
    const COMPARE: Piece = Choice(Compare, 49, INTEGER_COMPARISON);
    const X: Piece = Flag(Extended, 43);

    t.binary(Iadd, 0x5c10, Integer20, &[Flag(Sat, 50), X, D_CC, A, B, SIGNS]);
    t.row(Iadd, 0x1c00, &[LONG, Flag(Sat, 54), Flag(Extended, 53), D_CC32, A, B, B_32, sign(NegA, 56), sign(NegB, 55)]);
    t.binary(Iscadd, 0x5c18, Integer20, &[D_CC, A, B, Number(Shift, 39, 5), SIGNS]);
    t.row(Iscadd, 0x1400, &[LONG, D_CC32, A, B, B_32, Number(Shift, 53, 5)]);

    const ADD3: Piece = Group(&[Flag(Extended, 48), D_CC, C_REGISTER, sign(NegA, 51), sign(NegB, 50), sign(NegC, 49)]);
    t.row(Iadd3, 0x5cc0, &[Choice(Mode, 37, ADD3_SHIFT), ADD3, A, Choice(PartA, 35, ADD3_PART), B, Choice(PartB, 33, ADD3_PART), C, Choice(PartC, 31, ADD3_PART), B_REGISTER]);
    t.row(Iadd3, 0x4cc0, &[ADD3, A, B, C, B_CONSTANT]);
    t.row(Iadd3, 0x38c0, &[ADD3, A, B, C, At(Src::B, Place::Immediate(Integer20))]);

    const LEA_HIGH: Piece = Group(&[Text(".HI"), Implied(High, 1), C_REGISTER]);
    const P48: Piece = Result(PredDst, 48);
    t.binary(Lea, 0x5bd0, Integer20, &[Flag(Extended, 46), P48, D_CC, A, B, Number(Shift, 39, 5), sign(NegA, 45)]);
    t.row(Lea, 0x5bd8, &[LEA_HIGH, Flag(Extended, 38), P48, D_CC, A, B, C, Number(Shift, 28, 5), B_REGISTER, sign(NegA, 37)]);
    t.row(Lea, 0x1800, &[LEA_HIGH, Flag(Extended, 57), P48, D_CC, A, B, C, Number(Shift, 51, 5), B_CONSTANT, sign(NegA, 56)]);

    const fn signs(a: u8, b: u8) -> [Piece; 2] {
        [Choice(SignedA, a, SIGN_LETTER), Choice(SignedB, b, SIGN_LETTER)]
    }
    t.binary(Imul, 0x5c38, Integer20, &[Group(const { &signs(40, 41) }), Flag(High, 39), D_CC, A, B]);
    t.row(Imul, 0x1f00, &[LONG, Group(const { &signs(54, 55) }), Flag(High, 53), D_CC32, A, B, B_32]);
    t.ternary(Imad, 0x5a00, Integer20, &[Group(const { &signs(48, 53) }), Flag(High, 54), Flag(Sat, 50), Flag(Extended, 49), D_CC, A, B, C, sign(NegA, 52), sign(NegC, 51)]);
    t.row(Imad, 0x1000, &[LONG, Group(const { &signs(54, 57) }), Flag(High, 53), D_CC32, A, B, C, B_32, C_RESULT, sign(NegA, 56), sign(NegC, 55)]);
    t.ternary(Imadsp, 0x5a80, Integer20, &[D_CC, A, B, C, Number(Mode, 48, 7)]);

    const XMAD: Piece = Group(&signs(48, 49));
    const NEAR: Piece = Group(&[Flag(ProductShift, 36), Flag(MergeB, 37), Choice(Mode, 50, XMAD_ADDEND), Flag(Extended, 38), D_CC, C_REGISTER]);
    const FAR: Piece = Group(&[Choice(Mode, 50, up_to(XMAD_ADDEND, XmadAddend::SignCorrected as usize)), Flag(Extended, 54), D_CC]);
    const A_HALF: Piece = Choice(PartA, 53, HALF);
    t.row(Xmad, 0x5b00, &[XMAD, NEAR, A, A_HALF, B, Choice(PartB, 35, HALF), C, B_REGISTER]);
    // Bit 56 is the sign of a 20-bit immediate. NVIDIA's compiler sets it for this one of 16 bits too.
    t.row(Xmad, 0x3600, &[XMAD, NEAR, A, A_HALF, B, C, B_16, Ignored(56, 1)]);
    t.row(Xmad, 0x4e00, &[XMAD, Flag(ProductShift, 55), Flag(MergeB, 56), FAR, A, A_HALF, B, Choice(PartB, 52, HALF), C, B_CONSTANT, C_REGISTER]);
    t.row(Xmad, 0x5100, &[XMAD, FAR, A, A_HALF, B, Choice(PartB, 52, HALF), C, C_CONSTANT]);

    t.binary(Imnmx, 0x5c20, Integer20, &[SIGNED, Choice(Mode, 43, WORD_POSITION), D_CC, A, B, P]);
    t.binary(Iset, 0x5b50, Integer20, &[Flag(FloatResult, 44), COMPARE, SIGNED, X, COMBINE, D_CC, A, B, P]);
    t.binary(Isetp, 0x5b60, Integer20, &[COMPARE, SIGNED, X, COMBINE, PREDICATE_RESULTS, A, B, P]);
    t.ternary(Icmp, 0x5b40, Integer20, &[COMPARE, SIGNED, D, A, B, C]);

    t.binary(Lop, 0x5c40, Integer20, &[Choice(Mode, 41, LOGIC), X, Choice(Mode2, 44, LOGIC_TEST), P48, D_CC, A, B, sign(NotA, 39), sign(NotB, 40)]);
    t.row(Lop, 0x0400, &[LONG, Choice(Mode, 53, LOGIC), Flag(Extended, 57), D_CC32, A, B, B_32, sign(NotA, 55), sign(NotB, 56)]);
    t.row(Lop3, 0x5be0, &[Flag(Extended, 38), Choice(Mode2, 36, LOGIC_TEST), P48, D_CC, A, B, C, Number(Lut, 28, 8), B_REGISTER, C_REGISTER]);
    t.row(Lop3, 0x0200, &[Flag(Extended, 56), D_CC, A, B, C, Number(Lut, 48, 8), B_CONSTANT, C_REGISTER]);
    t.row(Lop3, 0x3c00, &[Flag(Extended, 57), D_CC, A, B, C, Number(Lut, 48, 8), At(Src::B, Place::Immediate(Integer20)), C_REGISTER]);

    t.binary(Shl, 0x5c48, Integer20, &[Flag(Wrap, 39), X, D_CC, A, B]);
    t.binary(Shr, 0x5c28, Integer20, &[SIGNED, Flag(Wrap, 39), Choice(Mode, 43, WORD_POSITION), Flag(Reverse, 40), D_CC, A, B]);
    let funnel = [Flag(Wrap, 50), Choice(Mode, 37, FUNNEL_TYPE), Flag(High, 48), Flag(Extended, 49), D_CC, A, B, C, C_REGISTER];
    for (register, immediate, direction) in [(0x5bf8, 0x36f8, Text(".L")), (0x5cf8, 0x38f8, Group(&[Text(".R"), Implied(Right, 1)]))] {
        let pieces = [&[direction], &funnel[..]].concat();
        t.form(Shf, register, &pieces, &[B_REGISTER]);
        t.form(Shf, immediate, &pieces, &[At(Src::B, Place::Immediate(Plain(20, 6)))]);
    }
    t.binary(Bfe, 0x5c00, Integer20, &[SIGNED, Flag(Reverse, 40), D_CC, A, B]);
    t.ternary(Bfi, 0x5bf0, Integer20, &[D_CC, A, B, C]);
    t.binary(Flo, 0x5c30, Integer20, &[SIGNED, Choice(Mode, 41, &["", "SH"]), D_CC, B, sign(NotB, 40)]);
    t.binary(Popc, 0x5c08, Integer20, &[D, B, sign(NotB, 40)]);
    t.ternary(Prmt, 0x5bc0, Integer20, &[Choice(Mode, 48, PERMUTATION), D, A, B, C]);
}

#[rustfmt::skip]
pub(super) fn video(t: &mut Rows) {
    const SIGNS: Piece = Group(&[Choice(SignedA, 48, SIGN_LETTER), Choice(SignedB, 49, SIGN_LETTER)]);
    const RESULT: Piece = Group(&[Choice(DstSigned, 54, &["UD", "SD"]), Flag(Sat, 55)]);
    const SECOND: Piece = Choice(Mode2, 51, VIDEO_COMBINATION);
    const THIRD: Piece = Group(&[C, C_REGISTER]);
    const SHIFT: Piece = Group(&[Choice(SignedA, 48, SIGN_LETTER), Flag(Wrap, 49), RESULT, SECOND, D_CC]);

    let rows: [(Opcode, u16, &[Piece], Piece); 8] = [
        (Vadd, 0x2000, &[SIGNS, RESULT, SECOND, D_CC, sign(NegA, 57), sign(NegB, 56)], THIRD),
        (Vabsdiff, 0x5400, &[SIGNS, RESULT, SECOND, D_CC], THIRD),
        (Vmad, 0x5f00, &[SIGNS, Choice(Scale, 51, VMAD_SHIFT), Flag(Sat, 55), D_CC, sign(NegA, 54), sign(NegC, 53)], THIRD),
        (Vmnmx, 0x3a00, &[SIGNS, Flag(Maximum, 56), RESULT, SECOND, D_CC], THIRD),
        (Vset, 0x4000, &[Choice(Compare, 54, INTEGER_COMPARISON), SIGNS, SECOND, D_CC], THIRD),
        (Vsetp, 0x50f0, &[Choice(CompareHigh, 47, &["", "GT"]), Choice(Compare, 43, &["", "LT", "EQ", "LE"]), SIGNS, COMBINE, PREDICATE_RESULTS], P),
        (Vshl, 0x5700, &[SHIFT], THIRD),
        (Vshr, 0x5600, &[SHIFT], THIRD),
    ];
    for (opcode, pattern, head, last) in rows {
        t.form(opcode, pattern | 4, head, &[A, Choice(PartA, 36, VIDEO_PART), B, Choice(PartB, 28, VIDEO_PART), B_REGISTER, last]);
        t.form(opcode, pattern, head, &[A, Choice(PartA, 36, VIDEO_PART), B, B_16, Implied(PartB, VideoPart::Half0 as u16), last]);
    }
    t.row(Vabsdiff4, 0x5000, &[D_CC, A, B, C, B_REGISTER, C_REGISTER, Number(Mode, 28, 11), Number(Mode2, 48, 7)]);
}

#[rustfmt::skip]
pub(super) fn moves(t: &mut Rows) {
    const FILE: Piece = Choice(Mode, 40, &["PR", "CC"]);
    const LOGIC: Piece = Group(&[Choice(Combine2, 24, COMBINATION), COMBINE]);
    const OPERANDS: Piece = Group(&[Predicate(PredA, 12), Predicate(PredB, 29), P]);
    const CODE: Piece = Choice(Condition, 8, CONDITION);

    t.binary(Mov, 0x5c98, Integer20, &[D, B, Choice(LaneMask, 39, LANES)]);
    t.row(Mov, 0x0100, &[LONG, D, B, B_32, Choice(LaneMask, 12, LANES)]);
    t.binary(Sel, 0x5ca0, Integer20, &[D, A, B, P]);
    t.row(S2r, 0xf0c8, &[D, Number(Index, 20, 8)]);
    t.row(Cs2r, 0x50c8, &[D, Number(Index, 20, 8)]);
    t.row(Lepc, 0x50d0, &[D]);
    t.binary(P2r, 0x5ce8, Integer20, &[FILE, Choice(Byte, 41, BYTE), D, A, B]);
    t.binary(R2p, 0x5cf0, Integer20, &[FILE, A, Choice(Byte, 41, BYTE), B, Unused(0, 8)]);
    t.row(Pset, 0x5088, &[Flag(FloatResult, 44), LOGIC, D_CC, OPERANDS]);
    t.row(Psetp, 0x5090, &[LOGIC, PREDICATE_RESULTS, OPERANDS]);
    t.row(Cset, 0x5098, &[Flag(FloatResult, 44), CODE, COMBINE, D_CC, P]);
    t.row(Csetp, 0x50a0, &[CODE, COMBINE, PREDICATE_RESULTS, P]);
}
