//! Rows for memory and for the stage interface.

use super::*;
use crate::nvidia::encoding::Field::*;
use crate::nvidia::encoding::Opcode::*;
use crate::nvidia::encoding::names::*;

/// How an access is ordered, and how soon a cache may drop it.
pub(super) const POLICY: Piece =
    Group(&[Choice(Cache, 84, &["EF", "", "EL", "LU", "EU", "NA"]), Choice(Order, 77, MEMORY_ORDER)]);
pub(super) const SIZE: Piece = Choice(Size, 73, ACCESS_SIZE);
const BASE: Piece = Register(Base, 24);
const OFFSET: Piece = Offset(40, 24, 0);
pub(super) const DATA: Piece = Register(Data, 32);
/// How soon a cache may drop the data.
pub(super) const CACHE: Piece = Ignored(84, 3);
pub(super) const SWAP: Piece = Group(&[Text(".CAS"), Implied(Operation, COMPARE_AND_SWAP)]);

/// A global address with no uniform register.
const GLOBAL: Piece = Group(&[Open(""), BASE, Flag(Wide, 72), OFFSET, Close]);

/// One with a uniform register, which is no part of the address if it is marked as a descriptor.
const fn global(wide: u8, uniform: u8, descriptor: u8) -> [Piece; 9] {
    let uniform = UniformRegister(UniformBase, uniform);
    [
        Open(""),
        BASE,
        Flag(Wide, wide),
        uniform,
        Flag(UniformWide, 72),
        Flag(Descriptor, descriptor),
        OFFSET,
        Close,
        Set(91),
    ]
}

#[rustfmt::skip]
pub(super) fn accesses(t: &mut Rows) {
    const BANK: Piece = Group(&[Open("c"), Number(Bank, 54, 5), Close]);
    const BINDLESS: Piece = Group(&[Open("cx"), UniformRegister(BankHandle, 24), Close, Set(91), Implied(BindlessBank, 1)]);
    const WITHIN: Piece = Offset(38, 16, 0);
    t.row(Ldc, 0xb82, &[Choice(BankMode, 78, BANK_MODE), SIZE, D, BANK, Open(""), BASE, WITHIN, Close]);
    t.row(Ldc, 0x582, &[SIZE, D, BINDLESS, Open(""), Register(Base, 64), WITHIN, Close]);
    t.guarded(Ldc, 0xab9, UNIFORM_GUARD, &[SIZE, UD, BANK, Open(""), WITHIN, Close]);
    t.guarded(Ldc, 0xab9, UNIFORM_GUARD, &[SIZE, UD, BINDLESS, Open(""), WITHIN, Close]);
    t.guarded(Ldc, 0xabb, UNIFORM_GUARD, &[SIZE, UD, BANK, Open(""), UniformRegister(Base, 24), WITHIN, Close, USES_UNIFORMS]);

    /// How much the second-level cache fetches around a load.
    const PREFETCH: Piece = Ignored(68, 2);
    t.row(Ldg, 0x381, &[POLICY, SIZE, PD, D, GLOBAL, InvertedPredicate(PredA, 64), PREFETCH]);
    t.row(Ldg, 0x981, &[POLICY, SIZE, PD, D, Group(const { &global(90, 32, 76) }), InvertedPredicate(PredA, 64), PREFETCH]);
    t.guarded(Ldg, 0x8b8, UNIFORM_GUARD, &[
        SIZE, UD, Open(""), UniformRegister(UniformBase, 24), Implied(UniformWide, 1), Offset(38, 32, 0), Close,
        UniformPredicate(PredA, 87), Set(91),
    ]);
    t.row(Stg, 0x386, &[POLICY, SIZE, GLOBAL, DATA]);
    t.row(Stg, 0x986, &[POLICY, SIZE, Group(const { &global(90, 64, 76) }), DATA]);

    // Generic accesses, whose address may also lie in a window on shared or local memory.
    const GENERIC: Piece = Group(&[Open(""), BASE, Flag(Wide, 72), Offset(32, 32, 0), Close]);
    t.row(Ld, 0x980, &[POLICY, SIZE, D, GENERIC, PREFETCH]);
    t.row(Ld, 0x980, &[POLICY, SIZE, D, Group(const { &global(90, 32, 76) }), PREFETCH]);
    t.row(St, 0x385, &[POLICY, SIZE, GENERIC, Register(Data, 64)]);
    t.row(St, 0x985, &[POLICY, SIZE, Group(const { &global(90, 64, 76) }), DATA]);
    const QUERY: Piece = Group(&[Choice(Mode, 73, &["G", "L", "S"]), PD, D]);
    t.row(Qspc, 0x3aa, &[QUERY, GLOBAL]);
    t.row(Qspc, 0x9aa, &[QUERY, Open(""), BASE, Flag(Wide, 90), UniformRegister(UniformBase, 32), Flag(UniformWide, 72), OFFSET, Close, Set(91)]);

    // A copy from global to shared memory. Its one uniform register is added to either address.
    const COPY: Piece = Group(&[Choice(Mode2, 81, &["BYPASS", ""]), Choice(Mode, 72, &["", "LTC128B"]), POLICY, SIZE, Flag(ZeroFill, 82), Set(91), Open(""), Register(Data, 16)]);
    const BETWEEN: Piece = Group(&[Number(SharedOffset, 44, 20), Close, Open(""), BASE, Flag(Wide, 70)]);
    const REST: Piece = Group(&[Flag(Descriptor, 76), Offset(32, 12, 0), Close, Predicate(PredA, 87)]);
    t.row(Ldgsts, 0xfae, &[COPY, BETWEEN, UniformRegister(UniformBase, 64), Implied(UniformWide, 1), REST]);
    t.row(Ldgsts, 0xdae, &[COPY, UniformRegister(Data2, 64), BETWEEN, REST]);
    t.row(Ldgdepbar, 0x9af, &[]);

    const TYPE: Piece = Choice(Size, 73, ATOMIC_TYPE);
    const OPERATION: Piece = Choice(Operation, 87, ATOMIC);
    const NEW: Piece = Register(Data2, 64);
    for (opcode, operation) in [(Atomg, 0xa8), (Atom, 0x8a)] {
        t.row(opcode, 0x300 | operation, &[OPERATION, POLICY, TYPE, PD, D, GLOBAL, DATA]);
        t.row(opcode, 0x900 | operation, &[OPERATION, POLICY, TYPE, PD, D, Group(const { &global(70, 64, 71) }), DATA]);
        t.row(opcode, 0x301 + operation, &[SWAP, POLICY, TYPE, PD, D, GLOBAL, DATA, NEW]);
    }
    for address in [GLOBAL, Group(const { &global(90, 64, 71) })] {
        t.row(Red, 0x98e, &[Choice(Operation, 87, REDUCTION), POLICY, TYPE, address, DATA, Unused(16, 8)]);
    }

    const STRIDE: Piece = Choice(Stride, 78, ADDRESS_STRIDE);
    const NEAR: Piece = Group(&[Open(""), BASE, STRIDE, OFFSET, Close]);
    const fn near(uniform: u8) -> [Piece; 7] {
        [Open(""), BASE, STRIDE, UniformRegister(UniformBase, uniform), OFFSET, Close, Set(91)]
    }
    const LOADED: Piece = Group(&near(32));
    const STORED: Piece = Group(&near(64));
    for address in [NEAR, LOADED] {
        t.row(Ldl, 0x983, &[SIZE, D, address, CACHE]);
        t.row(Lds, 0x984, &[Flag(Uniform, 76), SIZE, D, address]);
    }
    for (form, address) in [(0x300, NEAR), (0x900, STORED)] {
        t.row(Stl, form | 0x87, &[SIZE, address, DATA, CACHE]);
        t.row(Sts, form | 0x88, &[SIZE, address, DATA]);
        t.row(Atoms, form | 0x8c, &[OPERATION, TYPE, D, address, DATA]);
    }
    t.row(Atoms, 0x38d, &[SWAP, TYPE, D, NEAR, DATA, NEW]);
    t.row(Atoms, 0x38d, &[Text(".CAST"), Implied(Operation, COMPARE_AND_STORE), Set(87), Choice(Mode2, 88, &["", "SPIN"]), TYPE, D, NEAR, DATA, NEW]);
    t.row(Atoms, 0xf8c, &[Text(".POPC.INC"), Implied(PlusOne, 1), D, STORED, Unused(32, 8), Set(88), Set(90)]);

    const MATRICES: Piece = Group(&[Choice(Mode, 78, &["M88", "MT88"]), Choice(Count, 72, &["", "2", "4"]), D, Open(""), BASE]);
    t.row(Ldsm, 0x83b, &[MATRICES, OFFSET, Close, Unused(32, 6)]);
    t.row(Ldsm, 0x83b, &[MATRICES, UniformRegister(UniformBase, 32), OFFSET, Close, Set(91)]);

    t.row(Membar, 0x992, &[Choice(Order, 79, &["SC", "ALL", "NONE", "MMIO"]), Choice(Scope, 76, &["CTA", "SM", "GPU", "SYS", "?", "VC"])]);
    t.row(Errbar, 0x9ab, &[]);
    // Bits 78 to 80 name the cache.
    t.row(Cctl, 0x98f, &[Open(""), BASE, Flag(Wide, 72), Offset(32, 32, 0), Close, Number(Mode, 87, 4), Ignored(78, 3)]);
    t.row(Depbar, 0x91a, &[Choice(Mode, 47, &["", "LE"]), Number(Barrier, 44, 3), Number(Count, 38, 6), Number(Mask, 32, 6)]);
}

#[rustfmt::skip]
pub(super) fn attributes(t: &mut Rows) {
    const SHAPE: Piece = Group(&[Flag(Patch, 76), Flag(Physical, 77), Choice(Count, 74, ATTRIBUTE_COUNT)]);
    const ATTRIBUTE: Piece = Group(&[Open("a"), BASE, UnsignedOffset(40, 10, 0), Close]);
    t.row(Ald, 0x321, &[Flag(Output, 79), SHAPE, D, ATTRIBUTE, Register(Vertex, 32)]);
    t.row(Ast, 0x322, &[SHAPE, ATTRIBUTE, DATA, Register(Vertex, 64)]);
    t.row(Al2p, 0x920, &[Flag(Output, 79), Choice(Count, 74, ATTRIBUTE_COUNT), D, ATTRIBUTE]);

    const WORD: Piece = UnsignedOffset(64, 8, 2);
    const IPA: Piece = Group(&[Choice(Mode2, 78, &["PASS", "CONSTANT", "STATE"]), Choice(Location, 76, SAMPLE_LOCATION), PD, D, Open("a")]);
    t.row(Ipa, 0x326, &[IPA, WORD, Close, DATA, Unused(24, 8)]);
    t.row(Ipa, 0x526, &[IPA, UniformRegister(Base, 24), WORD, Close, DATA, Implied(Index, 1), USES_UNIFORMS]);
    t.row(Ldtram, 0x3ad, &[Choice(Mode, 72, &["AB", "C"]), D, Open("a"), UniformRegister(Base, 24), WORD, Close, Set(91)]);
    t.row(Pixld, 0x925, &[Choice(Mode2, 78, AMPERE_PIXEL_FACT), D, PD]);

    const ENTRY: Piece = Group(&[Flag(Output, 79), Choice(Mode, 76, STAGE_MEMORY), Flag(Skew, 78), Choice(Size, 74, STAGE_ACCESS_SIZE)]);
    const PLACE: Piece = Group(&[Open(""), BASE, UnsignedOffset(40, 16, 0), Close]);
    t.row(Isberd, 0x923, &[ENTRY, D, PLACE]);
    t.row(Isbewr, 0x927, &[ENTRY, PLACE, DATA]);
    t.alu(Out, 0x124, Signs::Plain, &[Choice(Mode, 78, OUTPUT), D, A, B]);
}
