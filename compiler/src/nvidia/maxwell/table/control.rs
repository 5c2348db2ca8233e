//! Rows for control flow and for instructions that involve other lanes.

use super::*;
use crate::nvidia::encoding::Field::*;
use crate::nvidia::encoding::Opcode::*;
use crate::nvidia::encoding::names::*;

#[rustfmt::skip]
pub(super) fn branches(t: &mut Rows) {
    const IF: Piece = Choice(Condition, 0, CONDITION);
    const TARGET: Piece = Target(20, 24, 0);
    const LIMIT: Piece = Choice(Mode, 6, &["", "LMT"]);

    t.row(Bra, 0xe240, &[Flag(Uniform, 7), LIMIT, IF, TARGET]);
    t.row(Brx, 0xe250, &[LIMIT, IF, Register(RegA, 8), TARGET]);
    t.row(Jmp, 0xe210, &[Flag(Uniform, 7), LIMIT, IF, UnsignedOffset(20, 32, 0)]);
    t.row(Jmx, 0xe200, &[LIMIT, IF, Register(RegA, 8), Offset(20, 32, 0)]);
    // Bit 6 only keeps the hardware's count of call depth.
    t.unguarded(Jcal, 0xe220, &[UnsignedOffset(20, 32, 0), Ignored(6, 1)]);
    for (opcode, pattern) in [(Cal, 0xe260), (Pret, 0xe270), (Ssy, 0xe290), (Pbk, 0xe2a0), (Pcnt, 0xe2b0), (Pexit, 0xe230), (Plongjmp, 0xe280)] {
        t.unguarded(opcode, pattern, &[TARGET, Unused(0, 5), Ignored(6, 1)]);
    }
    for (opcode, pattern) in [(Sync, 0xf0f8), (Brk, 0xe340), (Cont, 0xe350), (Ret, 0xe320), (Longjmp, 0xe310), (Kil, 0xe330)] {
        t.row(opcode, pattern, &[IF]);
    }
    t.row(Exit, 0xe300, &[Choice(Mode, 5, &["", "KEEPREFCOUNT"]), IF]);
    t.row(Bpt, 0xe3a0, &[Number(Mode, 6, 3), Number(Index, 20, 20)]);
    // These are the condition and the number of an event for the performance counters.
    t.row(Nop, 0x50b0, &[Ignored(8, 6), Ignored(20, 16)]);
}

#[rustfmt::skip]
pub(super) fn lanes(t: &mut Rows) {
    const LANE: Piece = Group(&[At(Src::B, Place::Immediate(Immediate::Plain(20, 5))), Set(28), Unused(25, 3)]);
    const BOUNDS: Piece = Group(&[At(Src::C, Place::Immediate(Immediate::Plain(34, 13))), Set(29)]);
    for (lane, bounds) in [(B_REGISTER, C_REGISTER), (B_REGISTER, BOUNDS), (LANE, C_REGISTER), (LANE, BOUNDS)] {
        t.row(Shfl, 0xef10, &[Choice(Mode, 30, SHUFFLE), Result(PredDst, 48), D, A, B, C, lane, bounds]);
    }
    t.row(Vote, 0x50d8, &[Choice(Mode, 48, VOTE), D, Result(PredDst, 45), P]);
    t.row(VoteVtg, 0x50e0, &[Choice(Mode, 48, &["R", "A", "RA"]), Number(Mask, 20, 28), Unused(0, 8)]);
    t.unguarded(Sam, 0xe370, &[]);
    t.unguarded(Ram, 0xe380, &[]);
    // The barrier's number and its thread count are each a register unless bit 43 or 44 marks it as immediate.
    t.row(Bar, 0xf0a8, &[
        Choice(Mode, 32, BARRIER_MODE), Choice(Operation, 35, BARRIER_REDUCTION),
        Choice(Mode2, 43, BARRIER_OPERANDS), Number(Barrier, 8, 8), Number(Count, 20, 12), P,
    ]);
    t.row(B2r, 0xf0b8, &[Choice(Mode, 32, BARRIER_STATE), D, Result(PredDst, 45), Number(Barrier, 8, 8)]);
    t.row(R2b, 0xf0c0, &[Choice(Mode, 32, BARRIER_STATE), Number(Barrier, 28, 4), Register(Data, 20)]);
}
