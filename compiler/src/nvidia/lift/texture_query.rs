//! TXQ, which asks about a texture's size, its number of samples, or where a sample lies.
//!
//! The instruction does not say what kind of texture it asks about. So its accesses have no shape, and a later pass
//! takes one from the handle's other uses.

use shaderlift_ir::{ImageAccess, ImageOperands, Op, Role, Type, Value};

use super::{LiftResult, Lifter};
use crate::Error;
use crate::nvidia::encoding::{Field, Instruction};

/// Sample `n` of `count` is entry `count + n`. The high nibble is x and the low one y, in sixteenths of a pixel.
const STANDARD_POSITIONS: [u8; 32] = [
    0x88, 0x88, 0xcc, 0x44, 0x62, 0xe6, 0x2a, 0xae, 0x95, 0x7b, 0xd9, 0x53, 0x3d, 0x17, 0xbf, 0xf1, 0x99, 0x75, 0x5a,
    0xc7, 0x36, 0xad, 0xdb, 0xb3, 0x6e, 0x81, 0x42, 0x2c, 0x08, 0xf4, 0xef, 0x10,
];
const PIXEL_CENTRE: u32 = 8;
/// The shift from sixteenths of a pixel to the guest's 4096ths.
const TO_GUEST_STEPS: u32 = 8;

// The components in which the two special queries answer.
const POSITION_COMPONENT: u32 = 0b0001;
const SAMPLE_COUNT_COMPONENT: u32 = 0b0100;

impl Lifter<'_> {
    pub(super) fn query_texture(&mut self, inst: &Instruction) -> LiftResult {
        let b = self.b;
        let mask = inst.get(Field::Mask);
        let first = inst.register(Field::RegA);
        let (handle, argument) = if inst.flag(Field::Bindless) {
            (self.read(first, Type::I32), first.plus(1))
        } else {
            (self.handle(inst)?, first)
        };
        let operands = ImageOperands::default().with(Role::Image, handle);
        let query =
            |op: Op, ty: Type, operands: &ImageOperands| self.texture_access(op, ty, ImageAccess::default(), operands);
        let answers = if inst.flag(Field::PositionQuery) {
            if mask != POSITION_COMPONENT {
                return Err(Error::unsupported("a sample's position is one word"));
            }
            let count = query(Op::ImageSamples, Type::I32, &operands);
            let sample = self.read(argument, Type::I32);
            [self.standard_sample_offset(count, sample); 4]
        } else if inst.flag(Field::TypeQuery) {
            if mask & !SAMPLE_COUNT_COMPONENT != 0 {
                return Err(Error::unsupported("hosts give only the sample count of a texture's type"));
            }
            [query(Op::ImageSamples, Type::I32, &operands); 4]
        } else {
            let level = self.read(argument, Type::I32);
            let size = query(Op::ImageSize, Type::I32x4, &operands.with(Role::Level, level));
            // A dimension that the texture lacks has one texel.
            let side = |axis: usize| b.umax(b.element(size, axis), u32::from(axis > 0));
            [side(0), side(1), side(2), query(Op::ImageLevels, Type::I32, &operands)]
        };
        self.set_texel(inst, mask, answers);
        Ok(())
    }

    /// Returns a sample's offset from its pixel's centre, with x in the low half and y in the high one.
    ///
    /// The host drew the texture, and both Vulkan and Metal put samples at the standard positions.
    fn standard_sample_offset(&self, count: Value, sample: Value) -> Value {
        let b = self.b;
        let index = b.iadd(count, sample);
        let mut four_entries = b.i32(0);
        for (&bytes, word) in STANDARD_POSITIONS.as_chunks().0.iter().zip(0u32..) {
            four_entries = b.select(b.ieq(b.shr_u(index, 2), word), u32::from_le_bytes(bytes), four_entries);
        }
        // The shift's count wraps, which picks the byte within the word.
        let position = b.shr_u(four_entries, b.shl(index, 3));
        let [x, y] = [4, 0].map(|start| {
            let from_centre = b.isub(b.extract_u(position, start, 4), PIXEL_CENTRE);
            b.shl(from_centre, TO_GUEST_STEPS)
        });
        b.or(b.and(x, 0xffff), b.shl(y, 16))
    }
}
