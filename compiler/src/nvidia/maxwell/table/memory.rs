//! Rows for memory and for the stage interface.

use super::*;
use crate::nvidia::encoding::Field::*;
use crate::nvidia::encoding::Opcode::*;
use crate::nvidia::encoding::names::*;

pub(super) const LOAD_CACHE: &[&str] = &["", "CG", "CI", "CV"];
pub(super) const STORE_CACHE: &[&str] = &["", "CG", "CS", "WT"];

const fn address(at: u8, width: u8, unit: u8) -> [Piece; 4] {
    [Open(""), Register(Base, 8), Offset(at, width, unit), Close]
}

#[rustfmt::skip]
pub(super) fn accesses(t: &mut Rows) {
    const SIZE: Piece = Choice(Size, 48, ACCESS_SIZE);
    const NEAR: Piece = Group(&address(20, 24, 0));
    const FAR: Piece = Group(&address(20, 32, 0));
    const STORED: Piece = Register(Data, 0);

    t.row(Ldc, 0xef90, &[Choice(BankMode, 44, BANK_MODE), SIZE, D, Open("c"), Number(Bank, 36, 5), Close, Group(const { &address(20, 16, 0) })]);
    t.row(Ld, 0x8000, &[Flag(Wide, 52), Choice(Cache, 56, LOAD_CACHE), Choice(Size, 53, ACCESS_SIZE), D, FAR, Result(PredB, 58)]);
    t.row(St, 0xa000, &[Flag(Wide, 52), Choice(Cache, 56, STORE_CACHE), Choice(Size, 53, ACCESS_SIZE), FAR, STORED, Result(PredB, 58)]);
    t.row(Ldg, 0xeed0, &[Flag(Wide, 45), Choice(Cache, 46, LOAD_CACHE), SIZE, D, NEAR]);
    t.row(Stg, 0xeed8, &[Flag(Wide, 45), Choice(Cache, 46, STORE_CACHE), SIZE, NEAR, STORED]);
    t.row(Ldl, 0xef40, &[Choice(Cache, 44, &["", "LU", "CI", "CV"]), SIZE, D, NEAR]);
    t.row(Stl, 0xef50, &[Choice(Cache, 44, STORE_CACHE), SIZE, NEAR, STORED]);
    t.row(Lds, 0xef48, &[Flag(Uniform, 44), SIZE, D, NEAR]);
    t.row(Sts, 0xef58, &[SIZE, NEAR, STORED]);

    const GLOBAL: Piece = Group(&address(28, 20, 0));
    const SHARED: Piece = Group(&address(30, 22, 2));
    const OPERAND: Piece = Register(Data, 20);
    t.row(Atom, 0xed00, &[Flag(Wide, 48), Choice(Operation, 52, ATOMIC), Choice(Size, 49, ATOMIC_TYPE), D, GLOBAL, OPERAND]);
    t.row(Atom, 0xeef0, &[Flag(Wide, 48), Text(".CAS"), Implied(Operation, COMPARE_AND_SWAP), Flag(Long, 49), Choice(Mode, 50, SWAP_OPERANDS), D, GLOBAL, OPERAND]);
    t.row(Red, 0xebf8, &[Flag(Wide, 48), Choice(Operation, 23, REDUCTION), Choice(Size, 20, ATOMIC_TYPE), GLOBAL, STORED]);
    t.row(Atoms, 0xec00, &[Choice(Operation, 52, ATOMIC), Choice(Signed, 28, SIGN_LETTER), Flag(Long, 29), D, SHARED, OPERAND]);
    for (pattern, name, operation) in [(0xee00, ".CAST", COMPARE_AND_STORE), (0xee20, ".CAST.SPIN", COMPARE_AND_STORE), (0xee40, ".CAS", COMPARE_AND_SWAP)] {
        t.row(Atoms, pattern, &[Text(name), Implied(Operation, operation), Flag(Long, 52), Choice(Mode, 28, SWAP_OPERANDS), D, SHARED, OPERAND]);
    }

    t.row(Membar, 0xef98, &[Choice(Scope, 8, &["CTA", "GL", "SYS", "VC"]), Choice(Cache, 0, &["", "IVALLD", "IVALLT", "IVALLTD"])]);
    t.row(Cctl, 0xef60, &[Flag(Wide, 52), Group(const { &address(22, 30, 2) }), Number(Mode, 0, 7)]);
    t.row(Cctll, 0xef80, &[Group(const { &address(22, 22, 2) }), Number(Mode, 0, 7)]);
    t.row(Cctlt, 0xebf0, &[Number(Mode, 0, 2), Number(Index, 36, 13)]);
    t.row(Cctlt, 0xebe8, &[Number(Mode, 0, 2), Register(Handle, 39)]);
    t.row(Depbar, 0xf0f0, &[Choice(Mode, 29, &["", "LE"]), Number(Barrier, 26, 3), Number(Count, 20, 6), Number(Mask, 0, 6)]);
}

#[rustfmt::skip]
pub(super) fn attributes(t: &mut Rows) {
    const COUNT: Piece = Choice(Count, 47, ATTRIBUTE_COUNT);
    const ATTRIBUTE: Piece = Group(&[Open("a"), Register(Base, 8), Offset(20, 11, 0), Close]);

    t.row(Ald, 0xefd8, &[Flag(Output, 32), Flag(Patch, 31), COUNT, D, ATTRIBUTE, Register(Vertex, 39)]);
    // Bit 32 makes ALD read an output. NAK sets it here too, where nothing else can be meant.
    t.row(Ast, 0xeff0, &[Flag(Patch, 31), COUNT, ATTRIBUTE, Register(Data, 0), Register(Vertex, 39), Ignored(32, 1)]);
    t.row(Al2p, 0xefa0, &[Flag(Output, 32), COUNT, Result(PredDst, 44), D, ATTRIBUTE]);
    t.row(Ipa, 0xe000, &[
        Choice(Mode, 54, INTERPOLATION), Choice(Location, 52, SAMPLE_LOCATION), Flag(Sat, 51),
        Choice(Index, 38, &["", "IDX"]), D, Open("a"), Register(Base, 8), UnsignedOffset(28, 10, 0), Close,
        Register(RegB, 20), Register(Data, 39), Predicate(PredA, 47),
    ]);
    t.row(Isberd, 0xefd0, &[Flag(Output, 32), Choice(Mode, 33, STAGE_MEMORY), Flag(Skew, 31), Choice(Size, 47, STAGE_ACCESS_SIZE), D, Open(""), Register(Base, 8), Close]);
    t.row(Pixld, 0xefe8, &[
        Choice(Mode, 31, PIXEL_FACT),
        D, Result(PredDst, 45), Group(const { &address(20, 8, 0) }),
    ]);
    for (pattern, stream) in [(0xfbe0, B_REGISTER), (0xebe0, B_CONSTANT), (0xf6e0, At(Src::B, Place::Immediate(Immediate::Integer20)))] {
        t.row(Out, pattern, &[Choice(Mode, 39, OUTPUT), D, A, B, stream]);
    }
}
