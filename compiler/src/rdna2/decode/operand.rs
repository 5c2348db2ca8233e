//! The numbers by which instructions name their operands.
//!
//! One range of nine bits covers the SGPRs, the special registers, the inline constants and the VGPRs, in that order.

/// An operand's number in the hardware's own scheme.
pub type Operand = u16;

/// The vector condition code, a lane mask. The general SGPRs lie below it.
pub const VCC: Operand = 106;
/// The high word of a 64-lane [`VCC`].
pub const VCC_HI: Operand = 107;
/// The first of the trap handler's registers.
pub const TTMP0: Operand = 108;
/// The register that holds an index or a base address for several instructions.
pub const M0: Operand = 124;
/// Reads as zero, and discards what is written to it.
pub const NULL: Operand = 125;
/// The mask of the active lanes.
pub const EXEC: Operand = 126;
/// The high word of a 64-lane [`EXEC`].
pub const EXEC_HI: Operand = 127;
/// One past the last scalar register.
pub const SCALAR_END: Operand = 128;
/// The inline integers count up from here to 64.
pub const INLINE_ZERO: Operand = 128;
/// The greatest inline integer.
pub const INLINE_64: Operand = 192;
/// The negative inline integers count down from here to -16.
pub const INLINE_MINUS_1: Operand = 193;
/// The least inline integer.
pub const INLINE_MINUS_16: Operand = 208;
/// As a first source, says that a DPP8 word follows.
pub(super) const DPP8: Operand = 233;
/// As a first source, says that a DPP8 word follows and that inactive lanes may be read.
pub(super) const DPP8_FETCH_INACTIVE: Operand = 234;
/// The first flat address of shared memory.
pub const SHARED_BASE: Operand = 235;
/// The last flat address of shared memory.
pub const SHARED_LIMIT: Operand = 236;
/// The first flat address of private memory.
pub const PRIVATE_BASE: Operand = 237;
/// The last flat address of private memory.
pub const PRIVATE_LIMIT: Operand = 238;
/// As a first source, says that an SDWA word follows.
pub(super) const SDWA: Operand = 249;
/// As a first source, says that a DPP16 word follows.
pub(super) const DPP16: Operand = 250;
/// Reads as 1 if [`VCC`] is zero.
pub const VCCZ: Operand = 251;
/// Reads as 1 if [`EXEC`] is zero.
pub const EXECZ: Operand = 252;
/// The scalar condition code.
pub const SCC: Operand = 253;
/// The word that follows the instruction.
pub const LITERAL: Operand = 255;
/// The first VGPR.
pub const V0: Operand = 256;
/// One past the last VGPR.
pub const VGPR_END: Operand = 512;

/// Returns the operand for a field that can only name a VGPR.
pub const fn vgpr(number: u8) -> Operand {
    V0 + number as Operand
}

/// Returns the first SGPR of a descriptor, whose field counts in groups of four registers.
pub const fn sgpr_quad(number: u8) -> Operand {
    4 * number as Operand
}

/// Returns the first SGPR of a scalar access's base, whose field counts in pairs of registers.
pub const fn sgpr_pair(number: u8) -> Operand {
    2 * number as Operand
}

/// Returns the value of an operand that is an inline integer.
pub fn inline_integer(operand: Operand) -> Option<i64> {
    match operand {
        INLINE_ZERO..=INLINE_64 => Some(i64::from(operand - INLINE_ZERO)),
        INLINE_MINUS_1..=INLINE_MINUS_16 => Some(-1 - i64::from(operand - INLINE_MINUS_1)),
        _ => None,
    }
}

/// Returns the value of an operand that is an inline float, and the assembler's text for it.
pub fn inline_float(operand: Operand) -> Option<(f64, &'static str)> {
    Some(match operand {
        240 => (0.5, "0.5"),
        241 => (-0.5, "-0.5"),
        242 => (1.0, "1.0"),
        243 => (-1.0, "-1.0"),
        244 => (2.0, "2.0"),
        245 => (-2.0, "-2.0"),
        246 => (4.0, "4.0"),
        247 => (-4.0, "-4.0"),
        // This is 1/(2 pi), as the hardware rounds it.
        248 => (0.159_154_943_091_895_32, "0.15915494"),
        _ => return None,
    })
}
