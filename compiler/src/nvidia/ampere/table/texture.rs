//! Rows for textures and images.

use super::memory::{CACHE, DATA, SWAP};
use super::memory::{POLICY, SIZE};
use super::*;
use crate::nvidia::encoding::Field::*;
use crate::nvidia::encoding::Opcode::*;
use crate::nvidia::encoding::names::*;

/// The handle's bank, and its word there.
const BOUND: Piece = Group(&[Number(Bank, 54, 5), Number(Index, 40, 14)]);
const IN_UNIFORM: Piece = Group(&[UniformRegister(Handle, 40), USES_UNIFORMS]);

#[rustfmt::skip]
pub(super) fn textures(t: &mut Rows) {
    const SHAPE: Piece = Group(&[Choice(Dimension, 61, TEXTURE_DIMENSION), Flag(Arrayed, 63)]);
    const NODEP: Piece = Flag(NoDependency, 90);
    const NDV: Piece = Flag(NoDerivatives, 77);
    const DC: Piece = Flag(DepthCompare, 78);
    const AOFFI: Piece = Choice(Offsets, 76, OFFSETS);
    const LAYOUT: Piece = Group(&[Flag(Spread, 60), Flag(Packed, 79)]);
    const RESULTS: Piece = Group(&[D, Register(Dst2, 64), RA]);
    const MASK: Piece = Number(Mask, 72, 4);
    const GROUPS: Piece = Group(&[RESULTS, Register(RegB, 32), MASK]);
    /// How soon a cache may drop the texels.
    /// The predicate says that a sparse texture was not resident.
    const OPERANDS: Piece = Group(&[NODEP, SHAPE, CACHE, PD, GROUPS]);

    let rows: [(Opcode, u16, &[Piece]); 6] = [
        (Tex, 0x60, &[LAYOUT, Choice(Level, 87, up_to(LEVEL_MODE, LevelMode::Explicit as usize)), Flag(LevelClamp, 89), AOFFI, DC, NDV, OPERANDS]),
        (Tld4, 0x63, &[LAYOUT, Choice(Component, 87, COMPONENT), Choice(Offsets, 76, GATHER_OFFSETS), DC, OPERANDS]),
        (Tld, 0x66, &[LAYOUT, Choice(Level, 88, &["LZ", "LL"]), Set(87), AOFFI, Flag(Multisample, 78), Choice(Clamp, 77, &["", "CL"]), OPERANDS]),
        (Tmml, 0x69, &[NDV, NODEP, SHAPE, GROUPS, Unused(81, 3), CACHE]),
        (Txd, 0x6c, &[Flag(Packed, 79), AOFFI, OPERANDS]),
        (Txq, 0x6f, &[Flag(TypeQuery, 62), Flag(PositionQuery, 63), NODEP, RESULTS, MASK, Unused(32, 8)]),
    ];
    for (opcode, operation, pieces) in rows {
        t.row(opcode, 0xb00 | operation, &[pieces, &[BOUND]].concat());
        t.row(opcode, 0xf00 | operation, &[pieces, &[IN_UNIFORM]].concat());
        t.row(opcode, 0x301 + operation, &[&[Text(".B"), Implied(Bindless, 1), Set(59)], pieces].concat());
    }
}

#[rustfmt::skip]
pub(super) fn images(t: &mut Rows) {
    const SHAPE: Piece = Group(&[Choice(Dimension, 61, IMAGE_DIMENSION), POLICY, Choice(Clamp, 59, IMAGE_CLAMP)]);
    const TEXEL: Piece = Group(&[Open(""), RA, Close]);
    const RAW: Piece = Group(&[Text(".D"), Implied(Raw, 1), Flag(ByteAddress, 72), SIZE]);
    const CHANNELS: Piece = Group(&[Text(".P"), Choice(Mask, 72, CHANNEL_MASK)]);
    const ATOM: Piece = Group(&[Flag(ByteAddress, 72), Choice(Size, 73, ATOMIC_TYPE), SHAPE]);

    for (access, handle) in [(0xb97, BOUND), (0xf97, IN_UNIFORM), (0x998, Register(Handle, 64))] {
        for (raw, layout) in [(0, CHANNELS), (2, RAW)] {
            t.row(Suld, access + raw, &[layout, SHAPE, PD, D, TEXEL, handle]);
            t.row(Sust, access + raw + 4, &[layout, SHAPE, TEXEL, DATA, handle]);
        }
    }
    for (atomic, handle) in [(0x593, BOUND), (0x394, Register(Handle, 64))] {
        t.row(Suatom, atomic, &[Choice(Operation, 87, ATOMIC), ATOM, PD, D, TEXEL, DATA, handle]);
        t.row(Suatom, atomic + 2, &[SWAP, ATOM, PD, D, TEXEL, DATA, handle]);
        t.row(Sured, atomic + 12, &[Choice(Operation, 87, REDUCTION), ATOM, TEXEL, DATA, handle, Unused(16, 8), Unused(81, 3)]);
    }
}
