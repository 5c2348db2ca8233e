//! Hosts take texel offsets only as constants, gathers aside. Others are added to the coordinates.

use shaderlift_ir::{Builder, ImageAccess, ImageOperands, Op, Role, Rounding, Shape, Type, Value};

pub(super) fn fold_into_coordinates(
    b: &Builder,
    op: Op,
    access: ImageAccess,
    shape: Shape,
    operands: &mut ImageOperands,
) {
    let is_computed =
        Role::OFFSETS.into_iter().filter_map(|role| operands[role]).any(|offset| b.known(offset).is_none());
    let size = match op {
        Op::Fetch => None,
        Op::Sample if is_computed => Some(sampled_size(b, access, shape, operands)),
        _ => return,
    };
    for (axis, (coordinate, offset)) in Role::COORDINATES.into_iter().zip(Role::OFFSETS).enumerate() {
        let (Some(offset), Some(position)) = (operands[offset].take(), operands[coordinate]) else { continue };
        let float = |integer: Value| b.int_to_float(Type::F32, true, integer, Rounding::Nearest);
        operands[coordinate] = Some(match size {
            Some(size) => b.fma(float(offset), b.frcp(float(b.element(size, axis))), position),
            None => b.iadd(position, offset),
        });
    }
}

/// The size of the level nearest to the one that will be sampled. Between two levels the offset is then
/// that of the nearer, where hardware applies each level's own.
fn sampled_size(b: &Builder, access: ImageAccess, shape: Shape, operands: &ImageOperands) -> Value {
    let keeping = |roles: &[Role]| {
        let kept = operands.iter().filter(|(role, _)| roles.contains(role));
        kept.fold(ImageOperands::default(), |kept, (role, value)| kept.with(role, value))
    };
    let query =
        |op: Op, ty: Type, operands: ImageOperands| b.image(op, ty, ImageAccess { sampler: None, ..access }, &operands);
    let size_at = |level: Value| query(Op::ImageSize, Type::I32x4, keeping(&[Role::Image]).with(Role::Level, level));
    let level = match (operands[Role::Level], operands[Role::DxX]) {
        (Some(level), _) => level,
        (None, Some(_)) => {
            let size = size_at(b.i32(0));
            let squared_length = |roles: [Role; 3]| {
                (0..shape.coordinates()).fold(b.float(Type::F32, 0.0), |sum, axis| {
                    let extent = b.int_to_float(Type::F32, false, b.element(size, axis), Rounding::Nearest);
                    let texels = b.fmul(extent, operands[roles[axis]].unwrap_or(b.float(Type::F32, 0.0)));
                    b.fma(texels, texels, sum)
                })
            };
            b.fmul(b.flog2(b.fmax(squared_length(Role::DX), squared_length(Role::DY))), 0.5)
        }
        (None, None) => {
            let position = keeping(&[Role::Image, Role::Sampler, Role::X, Role::Y, Role::Z]);
            let levels = b.image(Op::ImageLod, Type::F32x4, access, &position);
            operands[Role::Bias].map_or(b.element(levels, 0), |bias| b.fadd(b.element(levels, 1), bias))
        }
    };
    let last = b.isub(query(Op::ImageLevels, Type::I32, keeping(&[Role::Image])), 1);
    size_at(b.umin(b.saturating_to_int(Type::I32, false, b.fceil(b.fsub(level, 0.5))), last))
}
