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
//! The sampler still wraps and compares, so those stay the guest's. [`levels`](super::levels) finds the level.

use shaderlift_host::descriptors::SamplerLevels;
use shaderlift_ir::{
    Builder, Comparison, Function, ImageAccess, ImageOperands, Op, Role, Rounding, Shape, Type, Value,
};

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
    let has_offsets = Role::OFFSETS.into_iter().any(|role| function.image_operand(access, role).is_some());
    if function[access].op == Op::Sample && !has_offsets {
        return true;
    }
    let operands = function.image_operands(access);
    let gathers_at_level = function[access].op == Op::Gather && chooses_level(&operands);
    !gathers_at_level && has_portable_offsets(&operands, |offset| function.constant(offset))
}

/// Whether an access is lowered to code that works out which level is read.
pub(super) fn needs_level(function: &Function, access: Value) -> bool {
    match function[access].op {
        Op::Sample => !is_portable(function, access),
        Op::Gather => chooses_level(&function.image_operands(access)),
        _ => false,
    }
}

/// An access that is being lowered.
pub(super) struct Grid<'a> {
    pub b: &'a Builder,
    pub access: ImageAccess,
    pub shape: Shape,
    pub operands: ImageOperands,
    pub levels: SamplerLevels,
}

impl Grid<'_> {
    /// Builds the access in a form that every host takes.
    pub fn lower(mut self, op: Op, ty: Type) -> Value {
        let is_portable = has_portable_offsets(&self.operands, |offset| self.b.known(offset));
        match op {
            Op::Fetch => self.move_fetch(),
            Op::Sample if !is_portable => return self.sample_at_offset(ty),
            Op::Gather if chooses_level(&self.operands) => return self.gather_by_sampling(ty),
            Op::Gather if !is_portable => self.move_gather(),
            _ => {}
        }
        self.b.image(op, ty, self.access, &self.operands)
    }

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

    /// A sampler that blends two levels moves each by its own texels. So this samples with the lower level's move, and
    /// then exchanges the upper level's share of the result for the right one.
    fn sample_at_offset(&self, ty: Type) -> Value {
        let b = self.b;
        let detail = self.level_of_detail();
        let sample = |moved_for: Value, read: Option<Value>| {
            b.image(Op::Sample, ty, self.access, &self.moved_operands(moved_for, read))
        };
        // Only the guest's own gradients give an anisotropic filter its direction.
        let keeps_gradients = self.levels.is_anisotropic && self.operands[Role::Level].is_none();
        let unless_kept = |read: Value| (!keeps_gradients).then_some(read);
        if !self.levels.blends {
            let level = self.nearest_level(detail);
            return sample(level, unless_kept(self.within_level(detail, level)));
        }

        let (lower, upper, share) = self.blended_levels(detail);
        let blended = sample(lower, unless_kept(detail));
        let [wrong, right] = [lower, upper].map(|moved_for| sample(moved_for, Some(self.float(upper))));
        let has_share = b.fcompare(Comparison::Gt, share, 0.0);
        let components: Vec<Value> = (0..ty.elements())
            .map(|index| {
                let [blended, wrong, right] =
                    [blended, wrong, right].map(|texel| b.cast(b.element(texel, index), Type::F32));
                let corrected = b.fma(share, b.fsub(right, wrong), blended);
                b.cast(b.select(has_share, corrected, blended), ty.element())
            })
            .collect();
        if let [only] = components[..] { only } else { b.vector(&components) }
    }

    /// The operands of a sample that moves by texels of the level `moved_for`, and reads at the level of detail `read`.
    fn moved_operands(&self, moved_for: Value, read: Option<Value>) -> ImageOperands {
        let b = self.b;
        let size = self.size_at(moved_for);
        let mut moved = Grid { ..*self };
        moved.move_coordinates(|grid, axis, position, offset| {
            b.fma(grid.float(offset), b.frcp(grid.float(b.element(size, axis))), position)
        });
        let Some(read) = read else { return moved.operands };
        let place = [Role::Image, Role::Sampler, Role::X, Role::Y, Role::Z, Role::Layer, Role::Reference];
        moved.keeping(&place).with(Role::Level, self.before_bias(read))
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
        let level = self.nearest_level(self.level_of_detail());
        let size = self.size_at(level);
        let kept = self.keeping(&[Role::Image, Role::Sampler, Role::Layer, Role::Reference]);
        let access = ImageAccess { component: 0, ..self.access };
        let texels = GATHERED_TEXELS.map(|steps| {
            let mut operands = kept.with(Role::Level, self.before_bias(self.float(level)));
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

    pub fn size_at(&self, level: Value) -> Value {
        self.query(Op::ImageSize, Type::I32x4, self.keeping(&[Role::Image]).with(Role::Level, level))
    }

    pub fn query(&self, op: Op, ty: Type, operands: ImageOperands) -> Value {
        self.b.image(op, ty, ImageAccess { sampler: None, component: 0, ..self.access }, &operands)
    }

    pub fn keeping(&self, roles: &[Role]) -> ImageOperands {
        let kept = self.operands.iter().filter(|(role, _)| roles.contains(role));
        kept.fold(ImageOperands::default(), |kept, (role, value)| kept.with(role, value))
    }

    pub fn float(&self, integer: Value) -> Value {
        self.b.int_to_float(Type::F32, true, integer, Rounding::Nearest)
    }
}
