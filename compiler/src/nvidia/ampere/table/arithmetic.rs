//! Rows for instructions that compute on registers.
//!
//! `t.alu(Fadd, 0x021, Float, &[...])` adds every form of FADD, whose sources may be negated or made absolute. The
//! pieces are listed in the order in which the instruction is written.

use super::Signs::*;
use super::*;
use crate::nvidia::ampere::modifiers::*;
use crate::nvidia::encoding::Field::*;
use crate::nvidia::encoding::Opcode::*;
use crate::nvidia::encoding::names::*;

const COMBINE: Piece = Choice(Combine, 74, COMBINATION);

#[rustfmt::skip]
pub(super) fn floats(t: &mut Rows) {
    const FTZ: Piece = Flag(Ftz, 80);
    const FMZ: Piece = Flag(Fmz, 76);
    const SAT: Piece = Flag(Sat, 77);
    const ROUND: Piece = Choice(Round, 78, ROUNDING);
    const COMPARE: Piece = Choice(Compare, 76, FLOAT_COMPARISON);
    const EXTREME: Piece = Group(&[FTZ, Flag(KeepNan, 81), Flag(XorSign, 82)]);

    t.alu(Fadd, 0x021, Float, &[FTZ, ROUND, SAT, D, A, B]);
    t.alu(Fmul, 0x020, Float, &[FTZ, FMZ, Choice(Exponent, 84, &["?", "D8", "D4", "D2", "", "M2", "M4", "M8"]), ROUND, SAT, D, A, B]);
    t.alu(Ffma, 0x023, Float, &[FTZ, FMZ, ROUND, SAT, D, A, B, C]);
    t.alu(Fmnmx, 0x009, Float, &[EXTREME, D, A, B, P]);
    t.alu(Fsel, 0x008, Float, &[FTZ, D, A, B, P]);
    t.alu(Fset, 0x00a, Float, &[Text(".BF"), Implied(FloatResult, 1), COMPARE, FTZ, COMBINE, D, A, B, P]);
    t.alu(Fsetp, 0x00b, Float, &[COMPARE, FTZ, COMBINE, PD, PD2, A, B, P]);
    t.alu(Fchk, 0x102, Float, &[PD, A, B]);
    t.alu(Mufu, 0x108, Part, &[Choice(Mode, 74, FUNCTION), Flag(Packed, 73), D, B]);
    t.row(Fswzadd, 0x822, &[FTZ, ROUND, Flag(NoDerivatives, 77), D, A, B, At(Src::A, Place::Register(24)), At(Src::B, Place::Register(64)), Number(Mode, 32, 8)]);

    // DADD's second source lies where the third of other instructions does.
    t.row(Dadd, 0x229, &[
        ROUND, D, A, B, At(Src::A, Place::Register(24)), At(Src::B, Place::Register(64)),
        sign(NegA, 72), sign(AbsA, 73), sign(NegB, 75), sign(AbsB, 74), Unused(32, 8),
    ]);
    for form in FORMS.into_iter().filter(|form| form.wide_source == Src::C) {
        t.form(Dadd, 0x029, Float, form, &[ROUND, D, A, B]);
    }
    t.alu(Dmul, 0x028, Float, &[ROUND, D, A, B]);
    t.alu(Dfma, 0x02b, Float, &[ROUND, D, A, B, C]);
    t.alu(Dsetp, 0x02a, Float, &[COMPARE, COMBINE, PD, PD2, A, B, P]);

    const SINGLE: Piece = Choice(Merge, 78, up_to(HALF_MERGE, HalfMerge::Single as usize));
    const HALF_COMBINE: Piece = Choice(Combine, 69, COMBINATION);
    t.alu(Hadd2, 0x030, Halves, &[SINGLE, FTZ, SAT, D, A, B]);
    t.alu(Hmul2, 0x032, Halves, &[SINGLE, FTZ, FMZ, SAT, Flag(Relu, 79), D, A, B]);
    // RELU has a predicate, which must be PT, since no source says what another does.
    const RELU: Piece = Group(&[Text(".RELU"), Implied(Relu, 1), Set(79), Set(87), Set(88), Set(89)]);
    for clamp in [SAT, RELU] {
        t.alu(Hfma2, 0x031, Halves, &[SINGLE, FTZ, FMZ, clamp, Flag(CrossHalves, 86), D, A, B, C]);
        // The matrix unit computes the same.
        t.alu(Hfma2, 0x035, Halves, &[Text(".MMA"), FTZ, FMZ, clamp, D, A, B, C]);
    }
    t.alu(Hset2, 0x033, Halves, &[Flag(FloatResult, 71), COMPARE, FTZ, HALF_COMBINE, D, A, B, P]);
    t.alu(Hsetp2, 0x034, Halves, &[COMPARE, Flag(BothHalves, 71), FTZ, HALF_COMBINE, PD, PD2, A, B, P]);
    t.alu(Hmnmx2, 0x040, Halves, &[EXTREME, D, A, B, P]);

    const FLOATS: Piece = Group(&[Choice(DstSize, 75, FLOAT_SIZE), Choice(SrcSize, 84, FLOAT_SIZE)]);
    const TO_INTEGER: Piece = Group(&[Choice(DstSigned, 72, SIGN_LETTER), Choice(DstSize, 75, INTEGER_SIZE), Choice(SrcSize, 84, FLOAT_SIZE)]);
    const FROM_INTEGER: Piece = Group(&[Choice(DstSize, 75, FLOAT_SIZE), Choice(Signed, 74, SIGN_LETTER), Choice(SrcSize, 84, INTEGER_SIZE)]);
    // The second of each pair is for 64-bit operands or results.
    for wide in [0, 0x00c] {
        t.alu(F2f, 0x104 + wide, Part, &[FTZ, FLOATS, ROUND, D, B]);
        t.alu(F2i, 0x105 + wide, Part, &[FTZ, TO_INTEGER, ROUND, Flag(NanToZero, 77), D, B]);
        t.alu(I2f, 0x106 + wide, Part, &[FROM_INTEGER, ROUND, D, B]);
        t.alu(Frnd, 0x107 + wide, Part, &[FTZ, FLOATS, Implied(Integral, 1), ROUND, D, B]);
    }
    t.alu(I2fp, 0x045, Plain, &[FROM_INTEGER, ROUND, D, B]);
    t.alu_and_uniform(F2fp, [0x03e, 0x0ba], WideNegated, &[
        Flag(Relu, 75), Flag(BFloat, 76), Choice(Mode, 78, &["PACK_AB", "MERGE_C"]), Choice(Round, 79, ROUNDING), Flag(High, 72), D, A, B, C,
    ]);
    const TO_BYTES: Piece = Choice(DstSigned, 76, &["U8", "S8"]);
    t.alu(F2ip, 0x043, Plain, &[TO_BYTES, ROUND, Flag(NanToZero, 74), Flag(Relu, 75), Flag(High, 72), D, A, B, C]);
    t.alu(I2ip, 0x039, Plain, &[TO_BYTES, Text(".S32.SAT"), D, A, B, C]);
    t.alu(I2i, 0x038, Plain, &[Choice(DstSigned, 76, SIGN_LETTER), Choice(DstSize, 77, up_to(INTEGER_SIZE, 1)), Text(".S32.SAT"), D, B]);
}

#[rustfmt::skip]
pub(super) fn integers(t: &mut Rows) {
    const X: Piece = Flag(Extended, 74);
    const SIGNED: Piece = Choice(Signed, 73, SIGN);

    t.alu_and_uniform(Iadd3, [0x010, 0x090], Negated, &[X, D, PD, PD2, A, B, C, P, Predicate(PredB, 77)]);
    t.alu_and_uniform(Lea, [0x011, 0x091], WideNegated, &[Flag(High, 80), X, Flag(SignExtend, 73), D, PD, A, B, C, Number(Shift, 75, 5), P, sign(NegA, 72)]);
    t.alu_and_uniform(Imad, [0x024, 0x0a4], AddendNegated, &[SIGNED, X, D, PD, A, B, C, P]);
    t.alu_and_uniform(Imad, [0x025, 0x0a5], AddendNegated, &[Text(".WIDE"), Implied(Long, 1), SIGNED, X, D, PD, A, B, C, P]);
    t.alu(Imad, 0x027, AddendNegated, &[Text(".HI"), Implied(High, 1), SIGNED, X, D, PD, A, B, C, P]);
    t.alu(Idp, 0x026, Plain, &[Choice(Mode, 76, DOT_PRODUCT), Choice(SignedA, 73, SIGN_LETTER), Choice(SignedB, 74, SIGN_LETTER), D, A, B, C]);
    t.alu(Iabs, 0x013, Plain, &[D, B]);
    t.alu(Imnmx, 0x017, Plain, &[SIGNED, D, A, B, P]);
    t.alu_and_uniform(Isetp, [0x00c, 0x08c], Plain, &[Choice(Compare, 76, INTEGER_COMPARISON), SIGNED, COMBINE, Flag(Extended, 72), PD, PD2, A, B, P, Predicate(PredA, 68)]);
    t.alu_and_uniform(Lop3, [0x012, 0x092], Plain, &[Choice(Mode, 80, &["", "PAND"]), PD, D, A, B, C, Number(Lut, 72, 8), P]);
    t.alu_and_uniform(Shf, [0x019, 0x099], Plain, &[Choice(Right, 76, &["L", "R"]), Flag(Wrap, 75), Choice(Mode, 73, FUNNEL_TYPE), Flag(High, 80), D, A, B, C]);
    t.alu_and_uniform(Sgxt, [0x01a, 0x09a], Plain, &[Flag(Wrap, 75), SIGNED, D, A, B]);
    t.alu_and_uniform(Bmsk, [0x01b, 0x09b], Plain, &[Flag(Wrap, 75), D, A, B]);
    t.alu_and_uniform(Prmt, [0x016, 0x096], Plain, &[Choice(Mode, 72, PERMUTATION), D, A, B, C]);
    t.alu_and_uniform(Flo, [0x100, 0x0bd], Inverted, &[SIGNED, Choice(Mode, 74, &["", "SH"]), D, PD, B]);
    t.alu_and_uniform(Brev, [0x101, 0x0be], Plain, &[D, B]);
    t.alu_and_uniform(Popc, [0x109, 0x0bf], Inverted, &[D, B]);
}

#[rustfmt::skip]
pub(super) fn moves(t: &mut Rows) {
    t.alu(Mov, 0x002, Plain, &[D, B, Choice(LaneMask, 72, LANES)]);
    t.form(Mov, 0x082, Plain, uniform(4, IMMEDIATE, Src::B), &[D, B]);
    t.form(Mov, 0x082, Plain, uniform(6, Place::Uniform(32), Src::B), &[D, B]);
    t.alu_and_uniform(Sel, [0x007, 0x087], Plain, &[D, A, B, P]);
    t.alu_and_uniform(P2r, [0x003, 0x083], Plain, &[Choice(Byte, 76, BYTE), D, A, B]);
    t.alu_and_uniform(R2p, [0x004, 0x084], Plain, &[A, Choice(Byte, 76, BYTE), B, Unused(16, 8)]);
    t.row(R2ur, 0x3c2, &[PD, UD, RA]);
    t.row(S2r, 0x919, &[D, Number(Index, 72, 8)]);
    t.guarded(S2r, 0x9c3, UNIFORM_GUARD, &[UD, Number(Index, 72, 8)]);
    t.row(Cs2r, 0x805, &[Flag(Long, 80), D, Number(Index, 72, 8)]);
    t.row(Lepc, 0x34e, &[D]);

    // The first result's table is split: three low bits, then five high ones.
    const TABLES: Piece = Group(&[Number(LutHigh, 72, 5), Number(Lut, 64, 3), Number(Lut2, 16, 8)]);
    t.row(Plop3, 0x81c, &[PD, PD2, Predicate(PredA, 87), Predicate(PredB, 77), Predicate(PredC, 68), TABLES]);
    t.row(Plop3, 0x81c, &[PD, PD2, Predicate(PredA, 87), Predicate(PredB, 77), UniformPredicate(PredC, 68), Set(67), TABLES]);
    // Bit 67 says that the third source is uniform, as all are in this form.
    t.guarded(Plop3, 0x89c, UNIFORM_GUARD, &[
        UniformResult(PredDst, 81), UniformResult(PredDst2, 84),
        UniformPredicate(PredA, 87), UniformPredicate(PredB, 77), UniformPredicate(PredC, 68), TABLES, Ignored(67, 1),
    ]);
}
