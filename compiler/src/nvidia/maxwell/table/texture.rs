//! Rows for textures and images. `Index` is the handle's word in the driver's bank.

use super::memory::{LOAD_CACHE, STORE_CACHE};
use super::*;
use crate::nvidia::encoding::Field::*;
use crate::nvidia::encoding::Opcode::*;
use crate::nvidia::encoding::names::*;
use crate::nvidia::maxwell::modifiers::*;

const BOUND: Piece = Number(Index, 36, 13);
const BINDLESS: Piece = Group(&[Text(".B"), Implied(Bindless, 1)]);

#[rustfmt::skip]
pub(super) fn textures(t: &mut Rows) {
    const DIMENSION: Piece = Group(&[Choice(Dimension, 29, TEXTURE_DIMENSION), Flag(Arrayed, 28)]);
    const NODEP: Piece = Flag(NoDependency, 49);
    const NDV: Piece = Flag(NoDerivatives, 35);
    const DC: Piece = Flag(DepthCompare, 50);
    const GROUPS: Piece = Group(&[Register(RegA, 8), Register(RegB, 20)]);
    const MASK: Piece = Number(Mask, 31, 4);
    /// The predicate says that a sparse texture was not resident.
    const OPERANDS: Piece = Group(&[NODEP, DIMENSION, Result(PredDst, 51), D, GROUPS, MASK]);
    const SHORT_OPERANDS: Piece = Group(&[NODEP, D, Register(Dst2, 28), GROUPS]);
    const FETCH: Piece = Group(&[Choice(Level, 55, &["LZ", "LL"]), Choice(Offsets, 35, OFFSETS), Flag(Multisample, 50), Choice(Clamp, 54, &["", "CL"])]);
    const GRADIENT: Piece = Group(&[Flag(LevelClamp, 50), Choice(Offsets, 35, OFFSETS)]);
    const SIZE_QUERY: Piece = Set(22);
    const TYPE_QUERY: Piece = Group(&[Text(".TEXTURE_TYPE"), Implied(TypeQuery, 1), Set(23)]);
    const POSITION_QUERY: Piece = Group(&[Text(".SAMPLER_POS"), Implied(PositionQuery, 1), Set(22), Set(24)]);
    const NO_INDEX: Piece = Unused(36, 13);

    t.row(Tex, 0xc000, &[Choice(Level, 55, LEVEL_MODE), Flag(LevelClamp, 58), Choice(Offsets, 54, OFFSETS), DC, NDV, OPERANDS, BOUND]);
    t.row(Tex, 0xde80, &[BINDLESS, Choice(Level, 37, LEVEL_MODE), Flag(LevelClamp, 40), Choice(Offsets, 36, OFFSETS), DC, NDV, OPERANDS]);
    t.row(Tld, 0xdc00, &[FETCH, OPERANDS, BOUND]);
    t.row(Tld, 0xdd00, &[BINDLESS, FETCH, OPERANDS, NO_INDEX]);
    t.row(Tld4, 0xc800, &[Choice(Component, 56, COMPONENT), Choice(Offsets, 54, GATHER_OFFSETS), DC, NDV, OPERANDS, BOUND]);
    t.row(Tld4, 0xdec0, &[BINDLESS, Choice(Component, 38, COMPONENT), Choice(Offsets, 36, GATHER_OFFSETS), DC, NDV, OPERANDS]);
    t.row(Txd, 0xde00, &[GRADIENT, OPERANDS, BOUND]);
    t.row(Txd, 0xde40, &[BINDLESS, GRADIENT, OPERANDS, NO_INDEX]);
    t.row(Tmml, 0xdf58, &[NDV, NODEP, DIMENSION, D, GROUPS, MASK, BOUND]);
    t.row(Tmml, 0xdf60, &[BINDLESS, NDV, NODEP, DIMENSION, D, GROUPS, MASK, NO_INDEX]);
    for query in [SIZE_QUERY, TYPE_QUERY, POSITION_QUERY] {
        t.row(Txq, 0xdf48, &[query, NODEP, D, Register(RegA, 8), MASK, BOUND]);
        t.row(Txq, 0xdf50, &[BINDLESS, query, NODEP, D, Register(RegA, 8), MASK, NO_INDEX]);
    }
    t.row(Txa, 0xdf40, &[NDV, NODEP, D, Register(RegA, 8), MASK, BOUND]);

    t.row(Texs, 0xd000, &[
        Unless(Packed, 59),
        Choice(Mode, 53, SHORT_SAMPLE),
        SHORT_OPERANDS, Number(Mask, 50, 3), BOUND,
    ]);
    t.row(Tlds, 0xd200, &[
        Unless(Packed, 59),
        Choice(Mode, 53, SHORT_FETCH),
        SHORT_OPERANDS, Number(Mask, 50, 3), BOUND,
    ]);
    t.row(Tld4s, 0xdf00, &[Flag(Packed, 55), Choice(Component, 52, COMPONENT), Choice(Offsets, 51, OFFSETS), DC, SHORT_OPERANDS, BOUND]);
}

#[rustfmt::skip]
pub(super) fn images(t: &mut Rows) {
    const SHAPE: Piece = Group(&[Choice(Dimension, 33, IMAGE_DIMENSION), Choice(Clamp, 49, IMAGE_CLAMP)]);
    const TEXEL: Piece = Group(&[Open(""), Register(RegA, 8), Close]);
    const IN_REGISTER: Piece = Register(Handle, 39);
    const RAW: Piece = Group(&[Text(".D"), Implied(Raw, 1), Flag(ByteAddress, 23), Choice(Size, 20, ACCESS_SIZE)]);
    const CHANNELS: Piece = Group(&[Text(".P"), Choice(Mask, 20, CHANNEL_MASK)]);

    for (bound, handle) in [(0, IN_REGISTER), (8, BOUND)] {
        for (raw, layout) in [(0, CHANNELS), (0x10, RAW)] {
            t.row(Suld, 0xeb00 | raw | bound, &[layout, Choice(Cache, 24, LOAD_CACHE), SHAPE, D, TEXEL, handle]);
            t.row(Sust, 0xeb20 | raw | bound, &[layout, Choice(Cache, 24, STORE_CACHE), SHAPE, TEXEL, Register(Data, 0), handle]);
        }
        t.row(Sured, 0xeb40 | bound, &[Flag(Raw, 52), Flag(ByteAddress, 23), Choice(Operation, 24, REDUCTION), Choice(Size, 20, IMAGE_ATOMIC_TYPE), SHAPE, TEXEL, Register(Data, 0), handle]);
    }

    const OPERATION: Piece = Choice(Operation, 29, ATOMIC);
    const SWAP: Piece = Group(&[Text(".CAS"), Implied(Operation, COMPARE_AND_SWAP)]);
    const OPERANDS: Piece = Group(&[Flag(ByteAddress, 28), SHAPE, D, TEXEL, Register(Data, 20)]);
    for (in_register, bound, operation) in [(0xea60, 0xea00, OPERATION), (0xeac0, 0xea80, SWAP)] {
        t.row(Suatom, in_register, &[Flag(Raw, 52), operation, Choice(Size, 36, IMAGE_ATOMIC_TYPE), OPERANDS, IN_REGISTER]);
        t.row(Suatom, bound, &[Text(".D"), operation, Choice(Size, 51, IMAGE_ATOMIC_TYPE), OPERANDS, BOUND]);
    }
    t.row(Suatom, 0xeb80, &[Text(".D"), OPERATION, Choice(Size, 36, IMAGE_ATOMIC_TYPE), OPERANDS, IN_REGISTER, Result(PredDst, 51)]);
}
