//! Rows for control flow and for instructions that involve other lanes.

use super::*;
use crate::nvidia::ampere::modifiers::*;
use crate::nvidia::encoding::Field::*;
use crate::nvidia::encoding::Opcode::*;
use crate::nvidia::encoding::names::*;

#[rustfmt::skip]
pub(super) fn branches(t: &mut Rows) {
    const TARGET: Piece = Target(34, 48, 2);
    /// These only keep the hardware's count of call depth.
    const DEPTH: Piece = Ignored(85, 2);
    const BARRIER: Piece = Number(Barrier, 16, 4);

    t.row(Bra, 0x947, &[Flag(Uniform, 32), P, TARGET, DEPTH]);
    t.row(Bra, 0x547, &[Flag(Uniform, 32), P, UniformPredicate(PredA, 24), TARGET, Set(91), DEPTH]);
    t.row(Bra, 0x947, &[
        Choice(Divergence, 32, &["DIV", "CONV"]), Set(33), Set(91), P, B, At(Src::B, Place::Uniform(24)), sign(NotB, 30), TARGET, DEPTH,
    ]);
    t.row(Brx, 0x949, &[P, RA, TARGET, DEPTH]);
    t.row(Brx, 0x958, &[Text("U"), P, UniformRegister(RegA, 24), TARGET, USES_UNIFORMS, DEPTH]);
    t.row(Call, 0x944, &[Flag(KeepsDepth, 86), P, TARGET]);
    // Bit 86 only keeps the count of call depth.
    t.row(Ret, 0x950, &[P, RA, TARGET, Ignored(86, 1)]);
    t.row(Exit, 0x94d, &[Choice(Mode, 84, &["", "KEEPREFCOUNT"]), P, DEPTH]);
    t.row(Kill, 0x95b, &[P]);
    t.row(Bpt, 0x95c, &[Number(Mode, 84, 3), Number(Index, 34, 20)]);
    t.row(Nop, 0x918, &[]);

    t.row(Bssy, 0x945, &[P, BARRIER, Target(34, 30, 2)]);
    t.row(Bsync, 0x941, &[P, BARRIER]);
    t.row(Break, 0x942, &[P, BARRIER]);
    // The state is one of the 16 barriers or another register of the warp. Bit 84 of a read clears a barrier, whose lanes
    // are not modelled.
    const STATE: Piece = Number(Barrier, 24, 6);
    const READ: Piece = Group(&[STATE, Ignored(84, 1)]);
    const WRITE: Piece = Group(&[Implied(Output, 1), Flag(WholeQuads, 84), STATE]);
    t.row(Bmov, 0x355, &[D, READ]);
    t.row(Bmov, 0x356, &[WRITE, Register(Data, 32)]);
    t.row(Bmov, 0x956, &[WRITE, Number(Index, 32, 32)]);
    t.row(Bmov, 0xf55, &[Text(".GET"), Number(Index, 16, 4), READ]);
    t.row(Bmov, 0xf56, &[Text(".SET"), WRITE, Number(Index, 16, 4)]);
    // A geometry shader names code that EXIT runs to close its output.
    t.row(Atexit, 0x357, &[Register(Data, 32)]);
    t.row(Atexit, 0x957, &[Number(Index, 32, 32)]);
    t.row(Yield, 0x946, &[P]);
    // Bit 86 lets one group of lanes pass at a time, which is one of the orders that they may take anyway.
    t.alu(Warpsync, 0x148, Signs::Plain, &[P, B, Ignored(86, 1)]);
    t.alu(Nanosleep, 0x15d, Signs::Plain, &[P, B]);
    // Bit 80 lets the warp run on until it needs the barrier's effect.
    const BAR: Piece = Group(&[Number(Barrier, 54, 4), Number(Count, 42, 12), Implied(Mode2, BarrierOperands::BothImmediate as u16), Ignored(80, 1)]);
    // Only a reduction reads the predicate.
    t.row(Bar, 0xb1d, &[Choice(Mode, 77, up_to(BARRIER_MODE, BarrierMode::Arrive as usize)), BAR, Unused(87, 4)]);
    t.row(Bar, 0xb1d, &[Text(".RED"), Implied(Mode, BarrierMode::Reduce as u16), Set(78), Choice(Operation, 74, BARRIER_REDUCTION), BAR, P]);
    t.row(B2r, 0x31c, &[Text(".RESULT"), Implied(Mode, BarrierState::Result as u16), Set(78), D, PD]);
}

#[rustfmt::skip]
pub(super) fn lanes(t: &mut Rows) {
    const FIRST: Piece = At(Src::A, Place::Register(24));
    let lane = Place::Register(32);
    let fixed_lane = Place::Immediate(Immediate::Plain(53, 5));
    let bounds = Place::Register(64);
    let fixed_bounds = Place::Immediate(Immediate::Plain(40, 13));
    for (pattern, b, c) in [(0x389, lane, bounds), (0x589, lane, fixed_bounds), (0x989, fixed_lane, bounds), (0xf89, fixed_lane, fixed_bounds)] {
        t.row(Shfl, pattern, &[Choice(Mode, 58, SHUFFLE), PD, D, A, B, C, FIRST, At(Src::B, b), At(Src::C, c)]);
    }
    t.row(Vote, 0x806, &[Choice(Mode, 72, VOTE), D, PD, P]);
    t.row(Vote, 0x886, &[Choice(Mode, 72, VOTE), UD, UniformResult(PredDst, 81), P]);
    // The second result must be PT, since no source says what it would receive.
    t.row(Csmtest, 0x80d, &[PD, Number(Mask, 32, 32), P, Set(84), Set(85), Set(86)]);
    t.row(Match, 0x3a1, &[Choice(Mode, 79, &["ALL", "ANY"]), Flag(Long, 73), PD, D, RA]);
    t.row(Redux, 0x3c4, &[Choice(Mode, 78, WARP_REDUCTION), Choice(Signed, 73, &["", "S32"]), UD, RA]);

    const MATRICES: Piece = Group(&[D, RA, Register(RegB, 32), Register(RegC, 64)]);
    t.row(Hmma, 0x23c, &[Choice(Mode, 75, &["1688", "16816"]), Choice(DstSize, 76, &["F16", "F32"]), MATRICES]);
    t.row(Imma, 0x237, &[
        Choice(Mode, 86, &["M8", "M16"]), Choice(Mode2, 75, &["K16", "K32"]), Choice(SignedA, 76, SIGN_LETTER),
        Choice(SignedB, 78, SIGN_LETTER), Flag(Sat, 82), MATRICES, Set(74),
    ]);
    t.row(Movm, 0x23a, &[Text(".MT88"), D, RA]);
}
