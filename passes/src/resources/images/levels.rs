//! Works out in the shader which levels a sampler reads.
//!
//! That depends on the sampler's filter between levels, its bias and its clamps. No shader can ask for those, so they are
//! assumptions, and [`SamplerLevels`] holds their values.

use shaderlift_host::descriptors::{Fixed, SamplerLevels};
use shaderlift_ir::{Function, ImageAccess, Op, Role, Type, Value};

use super::texel_grid::Grid;

const ONE_LEVEL: i32 = 256;
/// A level of detail this far above a level still picks that level.
const WELL_WITHIN_LEVEL: f64 = 0.25;

/// The level that an access asks for, if it is a constant.
fn constant_level(function: &Function, access: Value) -> Option<f32> {
    let level = function.image_operands(access)[Role::Level]?;
    Some(f32::from_bits(function.constant(level)? as u32))
}

/// Whether an access reads the first level alone, whatever its sampler's filter and highest level are.
pub(super) fn reads_first_level(function: &Function, access: Value, levels: SamplerLevels) -> bool {
    let has_own_clamp = function.image_operands(access)[Role::MinLevel].is_some();
    constant_level(function, access) == Some(0.0) && !has_own_clamp && levels.bias.0 <= 0 && levels.min == Fixed(0)
}

/// What is approximate about an access whose level the shader works out. `levels` is `None` for a sampler from the heap.
pub(super) fn loss(function: &Function, access: Value, levels: Option<SamplerLevels>) -> Option<&'static str> {
    let Some(levels) = levels else {
        return Some("with a sampler from the heap, texels are counted as if it had no bias, clamp or blend of levels");
    };
    let is_sample = function[access].op == Op::Sample;
    if levels.is_anisotropic && function.image_operands(access)[Role::Level].is_none() {
        Some("texels may be counted in another level than an anisotropic filter reads")
    } else if is_sample && levels.blends && levels.max.0 % ONE_LEVEL != 0 {
        // The upper level cannot then be sampled by itself.
        Some("a computed or large texel offset is approximate where a sampler is clamped between two levels")
    } else {
        None
    }
}

fn in_levels(fixed: Fixed) -> f64 {
    f64::from(fixed.0) / f64::from(ONE_LEVEL)
}

impl Grid<'_> {
    /// The level of detail after every bias, and the clamps of the sampler and of the instruction.
    pub fn level_of_detail(&self) -> Value {
        let b = self.b;
        let biased = |level: Value| match self.levels.bias {
            Fixed(0) => level,
            bias => b.fadd(level, in_levels(bias)),
        };
        let mut level = match (self.operands[Role::Level], self.operands[Role::DxX]) {
            (Some(level), _) => biased(level),
            (None, Some(_)) => biased(self.level_of_gradients()),
            (None, None) => self.implicit_level(),
        };
        if let Some(least) = self.operands[Role::MinLevel] {
            level = b.fmax(level, least);
        }
        if self.levels.min != Fixed(0) {
            level = b.fmax(level, in_levels(self.levels.min));
        }
        if self.levels.max.0 < SamplerLevels::UNCLAMPED.0 {
            level = b.fmin(level, in_levels(self.levels.max));
        }
        level
    }

    /// The level to ask for, so that the sampler's bias makes this level of detail of it.
    pub fn before_bias(&self, detail: Value) -> Value {
        match self.levels.bias {
            Fixed(0) => detail,
            bias => self.b.fsub(detail, in_levels(bias)),
        }
    }

    /// The number of the level nearest to a level of detail.
    pub fn nearest_level(&self, detail: Value) -> Value {
        let b = self.b;
        b.umin(b.saturating_to_int(Type::I32, false, b.fceil(b.fsub(detail, 0.5))), self.last_level())
    }

    /// A level of detail that surely picks `level`, and that magnifies only if `detail` does.
    pub fn within_level(&self, detail: Value, level: Value) -> Value {
        let b = self.b;
        let whole = self.float(level);
        b.fmax(whole, b.fmin(detail, b.fadd(whole, WELL_WITHIN_LEVEL)))
    }

    /// The numbers of the two levels that are blended, and the share of the upper one.
    pub fn blended_levels(&self, detail: Value) -> (Value, Value, Value) {
        let b = self.b;
        let last = self.last_level();
        let lower = b.umin(b.saturating_to_int(Type::I32, false, detail), last);
        let upper = b.umin(b.iadd(lower, 1), last);
        (lower, upper, b.fsat(b.fsub(b.fmin(detail, self.float(last)), self.float(lower))))
    }

    fn last_level(&self) -> Value {
        self.b.isub(self.query(Op::ImageLevels, Type::I32, self.keeping(&[Role::Image])), 1)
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

    /// The second result of a query has the sampler's bias, and none of its clamps.
    fn implicit_level(&self) -> Value {
        let b = self.b;
        let position = self.keeping(&[Role::Image, Role::Sampler, Role::X, Role::Y, Role::Z]);
        let levels = b.image(Op::ImageLod, Type::F32x4, ImageAccess { component: 0, ..self.access }, &position);
        let unclamped = b.element(levels, 1);
        self.operands[Role::Bias].map_or(unclamped, |bias| b.fadd(unclamped, bias))
    }
}
