//! The image instructions that use a sampler: samples, gathers and level queries.
//!
//! Their address operands come in a fixed order, and an absent one takes no room: offsets, bias, reference, gradients,
//! coordinates, slice, level, least level.

use shaderlift_ir::{Comparison, Dimension, Immediate, Op, Role, Type, Value};

use super::Lifter;
use super::cube::{is_face_number, restore_cube_direction};
use super::image::{AddressReader, PendingAccess};
use super::words::Words;
use crate::Error;
use crate::rdna2::decode::Instruction;
use crate::rdna2::table::sampling::*;

/// Each texel offset has this many bits, in a byte of its own.
const OFFSET_BITS: u32 = 6;
const MAX_SLICE: f64 = 65535.0;
/// The slice of a cube holds its face in this many bits, and its number in an array above them.
const CUBE_FACE_BITS: u32 = 3;

fn gathered_component(inst: &Instruction) -> u8 {
    (0..4).find(|&index| inst.mimg().has_component(index.into())).unwrap_or(0)
}

impl Lifter<'_> {
    pub(super) fn sample(&self, mut pending: PendingAccess, addresses: &mut AddressReader, flags: u16) -> Words {
        self.read_sample_address(&mut pending, addresses, flags);
        if flags & COMPARE != 0 {
            return [self.build_access(Op::Sample, Type::F32, &pending); 4];
        }
        self.build_texel_access(Op::Sample, &pending)
    }

    pub(super) fn query_lod(&self, mut pending: PendingAccess, addresses: &mut AddressReader) -> Words {
        self.read_sample_address(&mut pending, addresses, 0);
        pending.operands[Role::Layer] = None;
        self.build_texel_access(Op::ImageLod, &pending)
    }

    /// Lifts a gather. Its mask chooses the component to gather, and it always writes four results.
    pub(super) fn gather(&self, mut pending: PendingAccess, addresses: &mut AddressReader, flags: u16) {
        let b = self.b;
        let inst = addresses.inst;
        self.read_sample_address(&mut pending, addresses, flags);
        if !matches!(pending.shape.dimension, Dimension::D2 | Dimension::Cube) {
            return self.refuse(Error::unsupported("a gather needs a 2D image or a cube"));
        }
        let is_zero = |level: Value| b.known(b.fcompare(Comparison::Eq, level, 0.0)) == Some(1);
        let operands = &mut pending.operands;
        let is_at_first_level = operands[Role::Level].is_some_and(is_zero);
        if is_at_first_level || pending.shape.dimension == Dimension::Cube {
            if !is_at_first_level {
                self.record_loss("a gather from a cube reads the first level");
            }
            for role in [Role::Level, Role::Bias, Role::MinLevel].into_iter().chain(Role::DX).chain(Role::DY) {
                operands[role] = None;
            }
        } else if operands[Role::Level].or(operands[Role::DxX]).is_none() {
            // Only with a bias does the IR's gather take its level from derivatives.
            operands[Role::Bias].get_or_insert(b.float(Type::F32, 0.0));
        }
        if flags & COMPARE == 0 {
            pending.access.component = gathered_component(inst);
        }
        self.write_components(inst, &self.build_texel_access(Op::Gather, &pending));
    }

    /// Gathers the four texels of the first level that lie nearest to a place, within its row.
    pub(super) fn gather_row(&self, mut pending: PendingAccess, addresses: &mut AddressReader) {
        let b = self.b;
        self.read_sample_address(&mut pending, addresses, LEVEL_ZERO);
        let row = Role::COORDINATES[1];
        let (Dimension::D2, Some(y)) = (pending.shape.dimension, pending.operands[row]) else {
            return self.refuse(Error::unsupported("a gather of a row needs a 2D image"));
        };
        self.record_loss("where the row of image_gather4h lies is not confirmed");
        // Half a texel further down, the place's own row is the upper one of an ordinary gather, which comes last.
        pending.operands[row] = Some(b.fadd(y, b.fmul(b.frcp(self.sides_of(&pending)[1]), 0.5)));
        pending.operands[Role::Level] = None;
        pending.operands[Role::OFFSETS[1]] = Some(b.i32(0));
        pending.access.component = gathered_component(addresses.inst);
        let texels = [-1i32, 1].map(|offset| {
            pending.operands[Role::OFFSETS[0]] = Some(b.i32(offset.cast_unsigned()));
            let [_, _, right, left] = self.build_texel_access(Op::Gather, &pending);
            [left, right]
        });
        self.write_components(addresses.inst, texels.as_flattened());
    }

    fn read_sample_address(&self, pending: &mut PendingAccess, addresses: &mut AddressReader, flags: u16) {
        let b = self.b;
        let has = |flag: u16| flags & flag != 0;
        let is_cube = pending.shape.dimension == Dimension::Cube;
        let axes = if is_cube { 2 } else { pending.shape.coordinates() };
        if pending.shape.multisampled {
            self.refuse(Error::invalid("a multisampled image cannot be sampled"));
        }

        let operands = &mut pending.operands;
        if has(OFFSETS) {
            let packed = addresses.read(Type::I32, false);
            if !is_cube {
                for (axis, &role) in (0..).zip(&Role::OFFSETS[..axes]) {
                    operands[role] = Some(b.extract_s(packed, 8 * axis, OFFSET_BITS));
                }
            }
        }
        if has(BIAS) {
            operands[Role::Bias] = Some(addresses.read_address(Type::F32));
            addresses.align();
        }
        if has(COMPARE) {
            operands[Role::Reference] = Some(addresses.read(Type::F32, false));
        }
        if has(GRADIENTS) {
            for roles in [Role::DX, Role::DY] {
                for &role in &roles[..axes] {
                    operands[role] = Some(addresses.read(Type::F32, has(HALF_GRADIENTS)));
                }
                addresses.align();
            }
        }
        for &role in &Role::COORDINATES[..axes] {
            operands[role] = Some(addresses.read_address(Type::F32));
        }
        if is_cube || pending.shape.arrayed {
            self.apply_slice(pending, addresses.read_address(Type::F32));
        }

        let operands = &mut pending.operands;
        if has(LEVEL) {
            operands[Role::Level] = Some(addresses.read_address(Type::F32));
        } else if has(LEVEL_ZERO) {
            operands[Role::Level] = Some(b.float(Type::F32, 0.0));
        }
        if has(MIN_LEVEL) {
            operands[Role::MinLevel] = Some(addresses.read_address(Type::F32));
        }
        if addresses.inst.mimg().unrm() && !is_cube {
            self.normalise(pending);
        }
        let operands = &mut pending.operands;
        if !self.setup.is_pixel() && !has(GRADIENTS | LEVEL | LEVEL_ZERO) {
            b.add_quad_gradients(operands);
        }
    }

    /// Turns coordinates and gradients that count in texels into the fractions that hosts take.
    fn normalise(&self, pending: &mut PendingAccess) {
        let b = self.b;
        let sides = self.sides_of(pending);
        for roles in [Role::COORDINATES, Role::DX, Role::DY] {
            for (role, side) in roles.into_iter().zip(sides) {
                pending.operands[role] = pending.operands[role].map(|texels| b.fmul(texels, b.frcp(side)));
            }
        }
    }

    /// Takes the layer of an array, and the face of a cube, from the slice coordinate.
    fn apply_slice(&self, pending: &mut PendingAccess, slice: Value) {
        let b = self.b;
        let clamped = b.fmin(b.fmax(b.fround(slice), 0.0), MAX_SLICE);
        let number = b.inst(Op::FToU, Type::I32, Immediate::None, &[clamped]);
        if pending.shape.dimension != Dimension::Cube {
            pending.operands[Role::Layer] = Some(number);
            return;
        }
        // The instruction does not tell a cube from an array of cubes. An array is right for both, and costs more.
        pending.shape.arrayed = !is_face_number(b, slice);
        if pending.shape.arrayed {
            pending.operands[Role::Layer] = Some(b.shr_u(number, CUBE_FACE_BITS));
        }
        if let Some(direction) = self.projected_direction(&pending.operands, slice) {
            for (role, coordinate) in Role::COORDINATES.into_iter().zip(direction) {
                pending.operands[role] = Some(coordinate);
            }
            return;
        }
        let face = b.and(number, (1 << CUBE_FACE_BITS) - 1);
        restore_cube_direction(b, face, &mut pending.operands);
    }
}
