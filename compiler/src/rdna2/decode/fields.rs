//! The bit fields of each encoding, under the names of the "Microcode Formats" chapter of AMD's RDNA2 ISA reference.
//!
//! Each type wraps an instruction's first two words. As in that document, a range gives its highest bit first.

use bitfield::bitfield;

use super::Instruction;

bitfield! {
    /// The bits that say which encoding an instruction has. Their number differs between encodings.
    pub struct Prefix(u64);
    u32;
    pub top6, _: 31, 26;
    pub top7, _: 31, 25;
}

bitfield! {
    /// The scalar encodings SOP1, SOP2, SOPK, SOPC and SOPP, which keep their common fields in the same places.
    pub struct Sop(u64);
    u32;
    pub u16, ssrc0, _: 7, 0;
    pub u16, ssrc1, _: 15, 8;
    pub u16, sdst, _: 22, 16;
    /// The immediate of SOPK and SOPP.
    pub i32, simm16, _: 15, 0;
    /// The same immediate, without its sign.
    pub uimm16, _: 15, 0;
    /// The part of the immediate that holds the new mode of `s_round_mode` and `s_denorm_mode`.
    pub mode, _: 3, 0;
    /// The part of the immediate that says which message `s_sendmsg` sends.
    pub message, _: 3, 0;
    pub sop1_op, _: 15, 8;
    pub sop2_op, _: 29, 23;
    /// SOPK's opcode. Its three highest values introduce SOP1, SOPC and SOPP.
    pub sopk_op, _: 27, 23;
    /// The opcode of SOPC and SOPP.
    pub sopc_op, _: 22, 16;
}

bitfield! {
    /// The immediate of `s_getreg` and `s_setreg`, which names a field of a hardware register.
    pub struct HwReg(u64);
    u32;
    pub id, _: 5, 0;
    /// The field's lowest bit.
    pub offset, _: 10, 6;
    size_minus_1, _: 15, 11;
}

impl HwReg {
    /// The register that holds the wave's float mode.
    pub const MODE: u32 = 1;
    /// The register that holds the flat addresses of shared and private memory.
    pub const SH_MEM_BASES: u32 = 15;
    pub const FLAT_SCR_LO: u32 = 20;
    pub const FLAT_SCR_HI: u32 = 21;
    pub const SHADER_CYCLES: u32 = 29;

    /// Returns the field's width in bits.
    pub fn size(&self) -> u32 {
        self.size_minus_1() + 1
    }
}

bitfield! {
    /// Scalar memory accesses.
    pub struct Smem(u64);
    u32;
    pub u8, sbase, _: 5, 0;
    pub u16, sdata, _: 12, 6;
    pub dlc, _: 14;
    /// "Globally coherent": the access bypasses the scalar cache.
    pub glc, _: 16;
    pub op, _: 25, 18;
    pub i32, offset, _: 52, 32;
    pub u16, soffset, _: 63, 57;
}

bitfield! {
    /// The 32-bit vector encodings VOP1, VOP2 and VOPC.
    pub struct Vop(u64);
    u32;
    pub u16, src0, _: 8, 0;
    pub u8, vsrc1, _: 16, 9;
    pub u8, vdst, _: 24, 17;
    pub vop1_op, _: 16, 9;
    pub vop2_op, _: 30, 25;
    pub vopc_op, _: 24, 17;
}

bitfield! {
    /// The 64-bit vector encodings VOP3A and VOP3B.
    pub struct Vop3(u64);
    u32;
    pub u8, vdst, _: 7, 0;
    pub u8, abs, _: 10, 8;
    pub u8, op_sel, _: 14, 11;
    /// VOP3B has the register for its carry in place of `abs` and `op_sel`.
    pub u16, sdst, _: 14, 8;
    pub clamp, _: 15;
    pub op, _: 25, 16;
    pub u16, src0, _: 40, 32;
    pub u16, src1, _: 49, 41;
    pub u16, src2, _: 58, 50;
    pub u8, omod, _: 60, 59;
    pub u8, neg, _: 63, 61;
    /// An interpolation has its attribute in place of `src0`.
    pub attr, _: 37, 32;
    pub attr_chan, _: 39, 38;
    /// An interpolation of halves takes the upper half of its attribute.
    pub attr_high, _: 40;
    /// An interpolation's `src1` is always a VGPR.
    pub u8, vsrc1, _: 48, 41;
}

bitfield! {
    /// Packed arithmetic. The fields that are not listed lie where [`Vop3`] has them. Each has one bit for each source.
    pub struct Vop3p(u64);
    u8;
    /// Negates the operand of the high operation. A mixed multiply-add takes the absolute value instead.
    pub neg_hi, _: 10, 8;
    /// Chooses the high half as the operand of the low operation.
    pub op_sel, _: 13, 11;
    pub op_sel_hi2, _: 14, 14;
    pub op_sel_hi01, _: 60, 59;
}

impl Vop3p {
    /// Chooses the high half as the operand of the high operation. In a mixed multiply-add, marks a source as a half.
    pub fn op_sel_hi(&self) -> u8 {
        self.op_sel_hi2() << 2 | self.op_sel_hi01()
    }
}

bitfield! {
    /// Sub-dword addressing: a second word that selects a byte or a half of each operand.
    pub struct Sdwa(u64);
    u32;
    pub u8, src0, _: 39, 32;
    pub dst_sel, _: 42, 40;
    /// What happens to the bits of the destination that are not selected.
    pub dst_unused, _: 44, 43;
    pub clamp, _: 45;
    pub u8, omod, _: 47, 46;
    /// A comparison has its destination in place of the four fields above.
    pub u16, sdst, _: 46, 40;
    /// A comparison writes `sdst` and not VCC.
    pub sd, _: 47;
    pub src0_sel, _: 50, 48;
    pub src0_sext, _: 51;
    pub src0_neg, _: 52;
    pub src0_abs, _: 53;
    /// The first source is a scalar operand and not a VGPR.
    pub s0, _: 55;
    pub src1_sel, _: 58, 56;
    pub src1_sext, _: 59;
    pub src1_neg, _: 60;
    pub src1_abs, _: 61;
    /// The second source is a scalar operand and not a VGPR.
    pub s1, _: 63;
}

impl Sdwa {
    /// The value of `dst_unused` that fills the other bits with zeros.
    pub const UNUSED_PAD: u32 = 0;
    /// The value of `dst_unused` that extends the sign upwards, and fills the lower bits with zeros.
    pub const UNUSED_SEXT: u32 = 1;
}

bitfield! {
    /// Data-parallel primitives: a second word that makes the first source come from another lane.
    pub struct Dpp(u64);
    u32;
    pub u8, src0, _: 39, 32;
    /// The pattern of lanes.
    pub dpp_ctrl, _: 48, 40;
    /// "Fetch inactive": inactive lanes may be read.
    pub fi, _: 50;
    /// A lane that has no valid source reads zero. Otherwise it writes no result.
    pub bound_ctrl, _: 51;
    pub src0_neg, _: 52;
    pub src0_abs, _: 53;
    pub src1_neg, _: 54;
    pub src1_abs, _: 55;
    /// One bit for each group of 4 lanes within a row. Only those groups write their results.
    pub bank_mask, _: 59, 56;
    /// One bit for each row of 16 lanes. Only those rows write their results.
    pub row_mask, _: 63, 60;
    /// DPP8 has only `src0` and this field, which holds three bits for each of eight lanes.
    pub lane_sel, _: 63, 40;
}

bitfield! {
    /// Interpolation.
    pub struct Vintrp(u64);
    u32;
    pub u8, vsrc, _: 7, 0;
    pub attr_chan, _: 9, 8;
    pub attr, _: 15, 10;
    pub op, _: 17, 16;
    pub u8, vdst, _: 25, 18;
}

bitfield! {
    /// Accesses to the local data share, which is shared memory.
    pub struct Ds(u64);
    u32;
    pub offset, _: 15, 0;
    /// An access to two elements has two offsets in place of `offset`.
    pub offset0, _: 7, 0;
    pub offset1, _: 15, 8;
    /// The access goes to the global data share.
    pub gds, _: 17;
    pub op, _: 25, 18;
    pub u8, addr, _: 39, 32;
    pub u8, data0, _: 47, 40;
    pub u8, data1, _: 55, 48;
    pub u8, vdst, _: 63, 56;
}

bitfield! {
    /// The pattern of lanes that `ds_swizzle_b32` has in place of an offset.
    pub struct Swizzle(u64);
    u32;
    pub mode, _: 15, 12;
    /// The bits of its own number that a lane keeps. Every mode has this field but the one for quads.
    pub and_mask, _: 4, 0;
    pub or_mask, _: 9, 5;
    pub xor_mask, _: 14, 10;
    /// Two bits for each lane of a quad.
    pub quad_lanes, _: 7, 0;
    pub rotate_count, _: 9, 5;
    pub rotates_right, _: 10;
}

bitfield! {
    /// Accesses through a buffer descriptor: MUBUF, and MTBUF, which names its own format.
    pub struct Mubuf(u64);
    u32;
    pub offset, _: 11, 0;
    /// A VGPR holds a byte offset.
    pub offen, _: 12;
    /// A VGPR holds an index. It comes before the offset's VGPR.
    pub idxen, _: 13;
    /// "Globally coherent": a load bypasses the first cache, and an atomic returns the old value.
    pub glc, _: 14;
    pub dlc, _: 15;
    /// MUBUF only: the loaded data goes to shared memory.
    pub lds, _: 16;
    pub op, _: 25, 18;
    mtbuf_op_low, _: 18, 16;
    /// MTBUF only.
    pub format, _: 25, 19;
    pub u8, vaddr, _: 39, 32;
    pub u8, vdata, _: 47, 40;
    pub u8, srsrc, _: 52, 48;
    mtbuf_op_high, _: 53, 53;
    pub slc, _: 54;
    /// "Texture fault enable": one more register receives the status of the access.
    pub tfe, _: 55;
    pub u16, soffset, _: 63, 56;
}

impl Mubuf {
    pub fn mtbuf_op(&self) -> u32 {
        self.mtbuf_op_high() << 3 | self.mtbuf_op_low()
    }
}

bitfield! {
    /// Flat, global and scratch accesses, which take an address and no descriptor.
    pub struct Flat(u64);
    u32;
    pub i32, offset, _: 11, 0;
    /// In the flat segment the offset has no sign bit.
    pub unsigned_offset, _: 10, 0;
    pub dlc, _: 12;
    /// The loaded data goes to shared memory.
    pub lds, _: 13;
    seg, _: 15, 14;
    /// "Globally coherent": a load bypasses the first cache, and an atomic returns the old value.
    pub glc, _: 16;
    pub slc, _: 17;
    pub op, _: 24, 18;
    pub u8, addr, _: 39, 32;
    pub u8, data, _: 47, 40;
    pub u16, saddr, _: 54, 48;
    pub u8, vdst, _: 63, 56;
}

/// The kind of address that a [`Flat`] access has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Segment {
    /// The address itself says whether it is global, shared or private.
    Flat,
    Scratch,
    Global,
    /// The decoder refuses this value.
    Reserved,
}

impl Flat {
    pub fn segment(&self) -> Segment {
        match self.seg() {
            0 => Segment::Flat,
            1 => Segment::Scratch,
            2 => Segment::Global,
            _ => Segment::Reserved,
        }
    }
}

bitfield! {
    /// Image accesses.
    pub struct Mimg(u64);
    u32;
    op_high, _: 0, 0;
    /// "Non-sequential addresses": how many further words list the address VGPRs one by one.
    pub nsa, _: 2, 1;
    pub dim, _: 5, 3;
    /// One bit for each component of the texel that is loaded or stored.
    pub dmask, _: 11, 8;
    /// The coordinates count texels.
    pub unrm, _: 12;
    /// "Globally coherent": a load bypasses the first cache, and an atomic returns the old value.
    pub glc, _: 13;
    /// The image descriptor has four words and not eight.
    pub r128, _: 15;
    /// "Texture fault enable": one more register receives the status of the access.
    pub tfe, _: 16;
    /// "LOD warning enable": that register also says whether the level was clamped.
    pub lwe, _: 17;
    op_low, _: 24, 18;
    pub u8, vaddr, _: 39, 32;
    pub u8, vdata, _: 47, 40;
    pub u8, srsrc, _: 52, 48;
    pub u8, ssamp, _: 57, 53;
    /// The addresses have 16 bits.
    pub a16, _: 62;
    /// The data has 16 bits.
    pub d16, _: 63;
}

impl Mimg {
    pub const DIM_1D: u32 = 0;
    pub const DIM_3D: u32 = 2;
    pub const DIM_CUBE: u32 = 3;
    pub const DIM_1D_ARRAY: u32 = 4;
    pub const DIM_2D_ARRAY: u32 = 5;
    pub const DIM_2D_MSAA: u32 = 6;
    pub const DIM_2D_MSAA_ARRAY: u32 = 7;

    pub fn op(&self) -> u32 {
        self.op_high() << 7 | self.op_low()
    }

    /// Returns whether the access loads or stores this component of the texel.
    pub fn has_component(&self, component: usize) -> bool {
        self.dmask() >> component & 1 == 1
    }
}

bitfield! {
    /// Exports, which send a stage's outputs to the fixed-function hardware.
    pub struct Exp(u64);
    u32;
    /// One bit for each component that is exported.
    pub en, _: 3, 0;
    pub target, _: 9, 4;
    /// Each register holds two components of 16 bits.
    pub compr, _: 10;
    pub done, _: 11;
    /// "Valid mask": EXEC says which pixels survive.
    pub vm, _: 12;
    pub u8, vsrc, _: 39, 32, 4;
}

impl Exp {
    pub fn is_enabled(&self, component: u8) -> bool {
        self.en() >> component & 1 == 1
    }

    /// Returns the number of the VGPR that holds a component.
    pub fn source(&self, component: u8) -> u8 {
        let position = if self.compr() { component / 2 } else { component };
        self.vsrc(position.into())
    }
}

/// Declares the methods that view an instruction as each encoding. The caller knows which view applies.
macro_rules! views {
    ($($method:ident: $fields:ident,)*) => {
        impl Instruction {
            $(
                #[inline]
                pub(crate) fn $method(&self) -> $fields {
                    $fields(u64::from(self.words[1]) << 32 | u64::from(self.words[0]))
                }
            )*
        }
    };
}

views! {
    sop: Sop,
    hwreg: HwReg,
    smem: Smem,
    vop: Vop,
    vop3: Vop3,
    vop3p: Vop3p,
    sdwa: Sdwa,
    dpp: Dpp,
    vintrp: Vintrp,
    ds: Ds,
    swizzle: Swizzle,
    mubuf: Mubuf,
    flat: Flat,
    mimg: Mimg,
    exp: Exp,
}
