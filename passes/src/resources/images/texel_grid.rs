//! Lowers the image accesses that count in texels further than hosts do.
//!
//! Every host takes a constant texel offset from -8 to 7, and gathers from the first level. The rest is done here, from
//! the size of the level that is read:
//!
//! | access | result |
//! | --- | --- |
//! | a fetch with offsets | they are added to its coordinates |
//! | a sample or a gather with other offsets | its coordinates move by that many texels |
//! | a gather at another level | four samples there, each at the centre of one texel |
//!
//! The sampler still wraps and compares, so those stay the guest's.

use shaderlift_ir::{Builder, Function, ImageAccess, ImageOperands, Op, Role, Rounding, Shape, Type, Value};

const PORTABLE_OFFSETS: std::ops::RangeInclusive<i32> = -8..=7;
/// GPUs round a position to 1/256 of a texel, so one that is this close to the next texel lies in it.
const HALF_SUBTEXEL: f64 = 1.0 / 512.0;
/// The texels of a gather in the order of its results, as steps from the first.
const GATHERED_TEXELS: [[f64; 2]; 4] = [[0.0, 1.0], [1.0, 1.0], [1.0, 0.0], [0.0, 0.0]];

fn has_portable_offsets(operands: &ImageOperands, constant: impl Fn(Value) -> Option<u64>) -> bool {
    let mut offsets = Role::OFFSETS.into_iter().filter_map(|role| operands[role]);
    offsets.all(|offset| constant(offset).is_some_and(|bits| PORTABLE_OFFSETS.contains(&(bits as i32))))
}

fn chooses_level(operands: &ImageOperands) -> bool {
    [Role::Level, Role::Bias, Role::DxX].into_iter().any(|role| operands[role].is_some())
}

/// Whether hosts take a sample or a gather as it is.
pub(super) fn is_portable(function: &Function, access: Value) -> bool {
    let operands = function.image_operands(access);
    let gathers_at_level = function[access].op == Op::Gather && chooses_level(&operands);
    !gathers_at_level && has_portable_offsets(&operands, |offset| function.constant(offset))
}

/// Whether [`lower`] only approximates an access. A filter may blend two levels, and the guest then moves each by its own
/// texels. The sampler may also bias or clamp the level. Neither can be seen from the shader.
pub(super) fn is_approximate(function: &Function, access: Value) -> bool {
    let level = function.image_operands(access)[Role::Level].and_then(|level| function.constant(level));
    let is_whole_level = level.is_some_and(|bits| f32::from_bits(bits as u32).fract() == 0.0);
    function[access].op == Op::Sample && !is_whole_level && !is_portable(function, access)
}

/// Builds an image access in a form that every host takes.
pub(super) fn lower(
    b: &Builder,
    op: Op,
    ty: Type,
    access: ImageAccess,
    shape: Shape,
    operands: ImageOperands,
) -> Value {
    let mut grid = Grid { b, access, shape, operands };
    let is_portable = has_portable_offsets(&operands, |offset| b.known(offset));
    match op {
        Op::Fetch => grid.move_fetch(),
        Op::Sample if !is_portable => grid.move_sample(),
        Op::Gather if chooses_level(&operands) => return grid.gather_by_sampling(ty),
        Op::Gather if !is_portable => grid.move_gather(),
        _ => {}
    }
    b.image(op, ty, access, &grid.operands)
}

struct Grid<'a> {
    b: &'a Builder,
    access: ImageAccess,
    shape: Shape,
    operands: ImageOperands,
}

impl Grid<'_> {
    /// Replaces each coordinate that has an offset by what `moved` makes of its axis, itself and the offset.
    fn move_coordinates(&mut self, moved: impl Fn(&Self, usize, Value, Value) -> Value) {
        for (axis, (coordinate, offset)) in Role::COORDINATES.into_iter().zip(Role::OFFSETS).enumerate() {
            if let (Some(offset), Some(position)) = (self.operands[offset].take(), self.operands[coordinate]) {
                self.operands[coordinate] = Some(moved(self, axis, position, offset));
            }
        }
    }

    fn move_fetch(&mut self) {
        self.move_coordinates(|grid, _, position, offset| grid.b.iadd(position, offset));
    }

    fn move_sample(&mut self) {
        let b = self.b;
        let size = self.size_at(self.nearest_level());
        self.move_coordinates(|grid, axis, position, offset| {
            b.fma(grid.float(offset), b.frcp(grid.float(b.element(size, axis))), position)
        });
    }

    /// Moves a gather to the corner that its four texels share, where no rounding can pick others.
    fn move_gather(&mut self) {
        let b = self.b;
        let size = self.size_at(b.i32(0));
        self.move_coordinates(|grid, axis, position, offset| {
            let extent = grid.float(b.element(size, axis));
            let first = b.fadd(grid.first_texel(position, extent), grid.float(offset));
            b.fmul(b.fadd(first, 1.0), b.frcp(extent))
        });
    }

    fn gather_by_sampling(&self, ty: Type) -> Value {
        let b = self.b;
        let level = self.nearest_level();
        let size = self.size_at(level);
        let kept = self.keeping(&[Role::Image, Role::Sampler, Role::Layer, Role::Reference]);
        let access = ImageAccess { component: 0, ..self.access };
        let texels = GATHERED_TEXELS.map(|steps| {
            let mut operands = kept.with(Role::Level, self.float(level));
            for (axis, step) in steps.into_iter().enumerate() {
                let role = Role::COORDINATES[axis];
                let extent = self.float(b.element(size, axis));
                let position = self.operands[role].unwrap_or(b.float(Type::F32, 0.0));
                let offset = self.float(self.operands[Role::OFFSETS[axis]].unwrap_or(b.i32(0)));
                let centre = b.fadd(b.fadd(self.first_texel(position, extent), offset), step + 0.5);
                operands[role] = Some(b.fmul(centre, b.frcp(extent)));
            }
            if operands[Role::Reference].is_some() {
                return b.cast(b.image(Op::Sample, Type::F32, access, &operands), ty.element());
            }
            b.element(b.image(Op::Sample, ty, access, &operands), self.access.component.into())
        });
        b.vector(&texels)
    }

    /// The lower of the two texels that a filter reads around a normalised position.
    fn first_texel(&self, position: Value, extent: Value) -> Value {
        let b = self.b;
        b.ffloor(b.fadd(b.fmul(position, extent), HALF_SUBTEXEL - 0.5))
    }

    /// The number of the level nearest to the one that the access asks for.
    fn nearest_level(&self) -> Value {
        let b = self.b;
        let mut level = match (self.operands[Role::Level], self.operands[Role::DxX]) {
            (Some(level), _) => level,
            (None, Some(_)) => self.level_of_gradients(),
            (None, None) => self.implicit_level(),
        };
        if let Some(least) = self.operands[Role::MinLevel] {
            level = b.fmax(level, least);
        }
        let last = b.isub(self.query(Op::ImageLevels, Type::I32, self.keeping(&[Role::Image])), 1);
        b.umin(b.saturating_to_int(Type::I32, false, b.fceil(b.fsub(level, 0.5))), last)
    }

    fn level_of_gradients(&self) -> Value {
        let b = self.b;
        let size = self.size_at(b.i32(0));
        let zero = b.float(Type::F32, 0.0);
        let squared_length = |roles: [Role; 3]| {
            (0..self.shape.coordinates()).fold(zero, |sum, axis| {
                let texels = b.fmul(self.float(b.element(size, axis)), self.operands[roles[axis]].unwrap_or(zero));
                b.fma(texels, texels, sum)
            })
        };
        b.fmul(b.flog2(b.fmax(squared_length(Role::DX), squared_length(Role::DY))), 0.5)
    }

    /// A query gives the level after the sampler's clamps, and then the level before them.
    fn implicit_level(&self) -> Value {
        let b = self.b;
        let position = self.keeping(&[Role::Image, Role::Sampler, Role::X, Role::Y, Role::Z]);
        let levels = b.image(Op::ImageLod, Type::F32x4, ImageAccess { component: 0, ..self.access }, &position);
        match self.operands[Role::Bias].filter(|&bias| b.known(bias) != Some(0)) {
            Some(bias) => b.fadd(b.element(levels, 1), bias),
            None => b.element(levels, 0),
        }
    }

    fn size_at(&self, level: Value) -> Value {
        self.query(Op::ImageSize, Type::I32x4, self.keeping(&[Role::Image]).with(Role::Level, level))
    }

    fn query(&self, op: Op, ty: Type, operands: ImageOperands) -> Value {
        self.b.image(op, ty, ImageAccess { sampler: None, component: 0, ..self.access }, &operands)
    }

    fn keeping(&self, roles: &[Role]) -> ImageOperands {
        let kept = self.operands.iter().filter(|(role, _)| roles.contains(role));
        kept.fold(ImageOperands::default(), |kept, (role, value)| kept.with(role, value))
    }

    fn float(&self, integer: Value) -> Value {
        self.b.int_to_float(Type::F32, true, integer, Rounding::Nearest)
    }
}
