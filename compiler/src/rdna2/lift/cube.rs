//! Cube maps, which the guest samples by a face and a place on it, and hosts by a direction.
//!
//! Compilers project a direction with four instructions and a little arithmetic:
//!
//! ```text
//! scale = 1 / |v_cubema(x, y, z)|
//! s = v_cubesc(x, y, z) * scale + 1.5      t = v_cubetc(x, y, z) * scale + 1.5      slice = v_cubeid(x, y, z)
//! ```
//!
//! A sample whose operands were made so is given that direction, and the projection is then dead. For any other, a
//! direction is built from the face.

use shaderlift_ir::{Builder, Comparison, ImageOperands, Op, Role, Type, Value};

use super::Lifter;
use crate::rdna2::table::Vector;

/// Code projects a direction to coordinates from 1 to 2 on a face, whose centre is therefore here.
const CUBE_FACE_CENTRE: f64 = 1.5;
/// How many selects are looked through to see that a slice is only a face.
const MAX_FACE_DEPTH: u32 = 6;

/// Computes one of the four values with which code projects a direction onto a cube's face.
fn cube_projection(b: &Builder, operation: Vector, [x, y, z]: [Value; 3]) -> Value {
    let dominates = |one: Value, other: Value| b.fcompare(Comparison::Ge, b.fabs(one), b.fabs(other));
    let z_is_major = b.and(dominates(z, x), dominates(z, y));
    let y_dominates_x = dominates(y, x);
    let by_axis =
        |for_x: Value, for_y: Value, for_z: Value| b.select(z_is_major, for_z, b.select(y_dominates_x, for_y, for_x));
    let major = by_axis(x, y, z);
    let is_negative = b.fcompare(Comparison::Lt, major, 0.0);
    let mirrored = |value: Value| b.select(is_negative, b.fneg(value), value);
    match operation {
        Vector::CubeFace => {
            // The faces are numbered +x, -x, +y, -y, +z, -z.
            let face = |positive: f64| b.select(is_negative, b.float(Type::F32, positive + 1.0), positive);
            by_axis(face(0.0), face(2.0), face(4.0))
        }
        Vector::CubeS => by_axis(mirrored(b.fneg(z)), x, mirrored(x)),
        Vector::CubeT => by_axis(b.fneg(y), mirrored(z), b.fneg(y)),
        _ => b.fmul(major, 2.0),
    }
}

/// Returns whether a slice surely lies in the first cube, as the result of `v_cubeid_f32` does.
pub(super) fn is_face_number(b: &Builder, slice: Value) -> bool {
    is_face_within(b, slice, MAX_FACE_DEPTH)
}

fn is_face_within(b: &Builder, slice: Value, depth: u32) -> bool {
    let def = b.def(slice);
    match (def.op, def.constant()) {
        (_, Some(bits)) => f32::from_bits(bits as u32) < 6.0,
        (Op::Bitcast | Op::FFlush, _) => is_face_within(b, def.arg(0), depth),
        (Op::Select, _) if depth > 0 => def.args()[1..].iter().all(|&arm| is_face_within(b, arm, depth - 1)),
        _ => false,
    }
}

/// Turns a vector from a cube face's own axes into the cube's. `s` and `t` run across the face, and `out` away from it.
fn from_face_axes(b: &Builder, face: Value, [s, t, out]: [Value; 3]) -> [Value; 3] {
    // The faces are numbered +x, -x, +y, -y, +z, -z.
    let mirrored = |value: Value| b.select(b.ieq(b.and(face, 1), 0), value, b.fneg(value));
    let by_axis = |for_x: Value, for_y: Value, for_z: Value| {
        b.select(b.ult(face, 2), for_x, b.select(b.ult(face, 4), for_y, for_z))
    };
    [
        by_axis(mirrored(out), s, mirrored(s)),
        by_axis(b.fneg(t), mirrored(out), b.fneg(t)),
        by_axis(mirrored(b.fneg(s)), mirrored(t), mirrored(out)),
    ]
}

/// Undoes the guest's projection onto a cube's face, because hosts sample a cube by a direction.
pub(super) fn restore_cube_direction(b: &Builder, face: Value, operands: &mut ImageOperands) {
    let mut restore = |roles: [Role; 3], shift: f64, out: f64| {
        let (Some(s), Some(t)) = (operands[roles[0]], operands[roles[1]]) else { return };
        let on_face = [b.fadd(s, shift), b.fadd(t, shift), b.float(Type::F32, out)];
        for (role, value) in roles.into_iter().zip(from_face_axes(b, face, on_face)) {
            operands[role] = Some(value);
        }
    };
    restore(Role::COORDINATES, -CUBE_FACE_CENTRE, 0.5);
    // A gradient lies within the face. Adding -0.0 changes no float, and folds away.
    restore(Role::DX, -0.0, 0.0);
    restore(Role::DY, -0.0, 0.0);
}

/// Returns a float as it was before it was moved between registers or flushed.
fn unwrapped(b: &Builder, mut value: Value) -> Value {
    while matches!(b.op(value), Op::Bitcast | Op::FFlush) {
        value = b.def(value).arg(0);
    }
    value
}

/// Returns the two factors of a coordinate that is their product plus [`CUBE_FACE_CENTRE`].
fn factors_of(b: &Builder, coordinate: Value) -> Option<[Value; 2]> {
    let sum = b.def(unwrapped(b, coordinate));
    let (product, addend) = match sum.op {
        Op::Fma => (sum, sum.arg(2)),
        Op::FAdd => (Some(b.def(unwrapped(b, sum.arg(0)))).filter(|product| product.op == Op::FMul)?, sum.arg(1)),
        _ => return None,
    };
    (addend == b.float(Type::F32, CUBE_FACE_CENTRE)).then(|| [0, 1].map(|index| unwrapped(b, product.arg(index))))
}

impl Lifter<'_> {
    /// Lifts one of the four instructions, and notes what it was given.
    pub(super) fn project_on_cube(&self, operation: Vector, direction: [Value; 3]) -> Value {
        let result = cube_projection(self.b, operation, direction);
        self.cube_projections.borrow_mut().insert(result, (operation, direction));
        result
    }

    /// Returns the direction of which a sample's coordinates and slice are the projection, if they plainly are.
    pub(super) fn projected_direction(&self, operands: &ImageOperands, slice: Value) -> Option<[Value; 3]> {
        let b = self.b;
        // Gradients lie within the face, and would not suit a direction of another length.
        if self.setup.is_literal || operands[Role::DxX].is_some() {
            return None;
        }
        let projections = self.cube_projections.borrow();
        let (Vector::CubeFace, direction) = *projections.get(&unwrapped(b, slice))? else { return None };
        let is_part = |value: Value, part: Vector| projections.get(&value) == Some(&(part, direction));
        let operand_of = |value: Value, op: Op| (b.op(value) == op).then(|| unwrapped(b, b.def(value).arg(0)));
        let is_scale = |value: Value| {
            let major = operand_of(value, Op::FRcp).and_then(|magnitude| operand_of(magnitude, Op::FAbs));
            major.is_some_and(|major| is_part(major, Vector::CubeMajor))
        };
        let is_coordinate = |role: Role, part: Vector| {
            let factors = operands[role].and_then(|coordinate| factors_of(b, coordinate));
            factors.is_some_and(|[x, y]| (is_part(x, part) && is_scale(y)) || (is_part(y, part) && is_scale(x)))
        };
        let [s, t, _] = Role::COORDINATES;
        (is_coordinate(s, Vector::CubeS) && is_coordinate(t, Vector::CubeT)).then_some(direction)
    }
}
