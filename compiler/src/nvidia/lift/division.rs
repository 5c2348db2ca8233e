//! Integer division, which every compiler builds on MUFU.RCP.
//!
//! The code makes an estimate that is never too high, and corrects it upwards only. NVIDIA's own compiler writes:
//!
//! ```text
//! I2F      r, divisor
//! MUFU.RCP r, r
//! IADD32I  r, r, -2           // This lowers the reciprocal by two steps of its last bit.
//! I2F.RZ   q, dividend
//! FMUL.RZ  q, r, q
//! F2I.RZ   q, q               // The remainder is then divided in the same way, and the sum corrected by one.
//! ```
//!
//! A host's reciprocal may be higher than NVIDIA's, so it is lowered by a margin. Rounding to nearest adds at most one
//! step to a result. So a further step of margin stands in for each directed rounding, which no host has. The estimate
//! is then within 2^-19 of the quotient, and its second round leaves the error below the one that the code corrects.

use shaderlift_ir::{Op, Rounding, Type, Value};

use super::Lifter;

/// Compilers multiply a reciprocal by this, two steps below 2^32.
pub(super) const RECIPROCAL_SCALE: u32 = 0x4f7f_fffe;
/// Or they add one of these to its bits. Both lower it by two steps, and the first also scales it by 2^32.
const RECIPROCAL_BIASES: [u32; 2] = [0x0fff_fffe, 0xffff_fffe];
/// A host's reciprocal may be this many steps higher than NVIDIA's.
const HOST_MARGIN: u32 = 4;
/// The most steps by which a reciprocal has been lowered when it meets the dividend.
const MAX_STEPS: u32 = 2 + HOST_MARGIN + 1;

impl Lifter<'_> {
    /// Returns the factor to use in place of `factor`, if the product scales the reciprocal of an integer.
    pub(super) fn lower_reciprocal_scale(&self, reciprocal: Value, factor: Value) -> Option<Value> {
        (self.known(factor) == Some(RECIPROCAL_SCALE) && self.converted_divisor(reciprocal).is_some())
            .then(|| self.b.constant(Type::F32, (RECIPROCAL_SCALE - HOST_MARGIN).into()))
    }

    /// Returns the sum, if it lowers the bits of an integer's reciprocal.
    #[inline]
    pub(super) fn lower_reciprocal_bits(&self, bits: Value, addend: Value) -> Option<Value> {
        let b = self.b;
        let bias = self.known(addend).filter(|bias| RECIPROCAL_BIASES.contains(bias))?;
        let divisor = self.converted_divisor(bits)?;
        Some(match self.rounded_to_nearest(divisor, Rounding::Up) {
            Some(nearest) => b.iadd(b.float_bits(b.frcp(nearest)), bias - HOST_MARGIN - 1),
            None => b.iadd(bits, bias - HOST_MARGIN),
        })
    }

    /// Returns a product that is to round towards zero, if it is a lowered reciprocal times a converted integer.
    pub(super) fn estimate_quotient(&self, reciprocal: Value, dividend: Value) -> Option<Value> {
        let b = self.b;
        let bits = self.without_cast(self.without_flush(reciprocal));
        let lowering = Some(b.def(bits)).filter(|sum| sum.op == Op::IAdd)?;
        let steps = self.known(lowering.arg(1))?.wrapping_neg();
        let is_converted = matches!(b.op(dividend), Op::UToF | Op::SToF);
        if self.shader.is_literal || !is_converted || !(2 + HOST_MARGIN..=MAX_STEPS).contains(&steps) {
            return None;
        }
        self.converted_divisor(lowering.arg(0))?;
        // One step is for the dividend's conversion, and one for the product.
        let lowered = b.cast(b.isub(bits, 2), Type::F32);
        Some(b.fmul(lowered, self.rounded_to_nearest(dividend, Rounding::Zero).unwrap_or(dividend)))
    }

    /// Returns the converted integer of which a value is the reciprocal.
    fn converted_divisor(&self, value: Value) -> Option<Value> {
        let def = self.b.def(self.without_flush(self.without_cast(value)));
        let is_reciprocal = def.op == Op::FRcp && def.ty == Type::F32;
        (is_reciprocal && matches!(self.b.op(def.arg(0)), Op::UToF | Op::SToF)).then(|| def.arg(0))
    }

    /// Converts the same integer again, if its conversion rounded in this direction.
    fn rounded_to_nearest(&self, conversion: Value, directed: Rounding) -> Option<Value> {
        let def = self.b.def(conversion);
        (def.rounding() == directed && self.b.ty(def.arg(0)) == Type::I32 && !self.shader.is_literal)
            .then(|| self.b.int_to_float(def.ty, def.op == Op::SToF, def.arg(0), Rounding::Nearest))
    }
}
