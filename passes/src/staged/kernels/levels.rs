//! A patch's tessellation levels: how each cuts its edge, and how many points and primitives they make.
//!
//! The rules are those that Vulkan, OpenGL and Direct3D share. Where the first two leave a choice, the guests' GPUs
//! follow Direct3D: a place has 16 bits of fraction, and its reference tessellator says where the two short segments of
//! a fractional level lie. Each edge is cut symmetrically, so two patches that share one leave no crack.

use shaderlift_host::abi::root::staged::{self, kernel};
use shaderlift_host::reflection::{Primitive, Spacing};
use shaderlift_ir::{Builder, Comparison, Immediate, Op, Rounding, Space, Type, Value};

use crate::support::helpers::Helpers;
use crate::support::words::{element_address, root_address, root_word};

/// The place 1, in fixed point.
pub(super) const ONE: u32 = 1 << 16;
const MAX_LEVEL: f64 = 64.0;
const SEGMENT_BITS: u32 = 8;

/// A level that has been rounded, in one word.
///
/// Its low bits count its segments. The rest is its *growth*, from 0 to [`ONE`]: how far it has come from the level
/// with two segments fewer.
#[derive(Clone, Copy)]
pub(super) struct Level(pub Value);

impl Level {
    fn new(b: &Builder, segments: Value, growth: Value) -> Self {
        Self(b.or(segments, b.shl(growth, SEGMENT_BITS)))
    }

    /// `spacing` is the number of a [`Spacing`].
    fn round(b: &Builder, helpers: &Helpers, level: Value, spacing: Value) -> Self {
        Self(helpers.call(b, "round_level", &[level, spacing], |b, given| {
            let is_odd = b.ieq(given[1], Spacing::FractionalOdd as u32);
            let is_even = b.ieq(given[1], Spacing::FractionalEven as u32);
            let float = |number: f64| b.float(Type::F32, number);
            let truncate = |number: Value| b.inst(Op::FToU, Type::I32, Immediate::None, &[number]);
            let raised = b.fmax(given[0], b.select(is_even, float(2.0), 1.0));
            let level = b.fmin(raised, b.select(is_odd, float(MAX_LEVEL - 1.0), MAX_LEVEL));

            let whole = truncate(b.fceil(level));
            let segments = b.select(is_even, b.and(b.iadd(whole, 1), !1), b.or(whole, b.bool_to_int(is_odd)));
            let fewer = b.fsub(b.int_to_float(Type::F32, false, segments, Rounding::Nearest), 2.0);
            let growth = truncate(b.fround(b.fmul(b.fsub(level, fewer), f64::from(ONE / 2))));
            Some(Self::new(b, segments, b.select(b.or(is_odd, is_even), growth, ONE)).0)
        }))
    }

    pub fn segments(self, b: &Builder) -> Value {
        b.extract_u(self.0, 0, SEGMENT_BITS)
    }

    /// The place of one of its cuts, which count from 0 to its number of segments.
    pub fn cut(self, b: &Builder, helpers: &Helpers, index: Value) -> Value {
        helpers.call(b, "cut_edge", &[self.0, index], |b, given| {
            let segments = Self(given[0]).segments(b);
            let growth = b.shr_u(given[0], SEGMENT_BITS);
            let index = b.umin(given[1], b.isub(segments, given[1]));
            let place =
                |index: Value, segments: Value| b.imul(index, b.udiv(b.iadd(b.shr_u(segments, 1), ONE), segments));

            // The new segment of each half grows out of one cut of the level with two segments fewer.
            let fewer = b.isub(b.umax(segments, 3), 2);
            let of_half = b.shr_u(fewer, 1);
            let without_top_bit = b.xor(of_half, b.shl(1, b.find_msb(of_half)));
            let split = b.select(b.ieq(of_half, 0), 0, b.or(b.shl(without_top_bit, 1), 1));
            let before = place(b.isub(index, b.bool_to_int(b.ult(split, index))), fewer);

            let blend = b.iadd(b.imul(before, b.isub(ONE, growth)), b.imul(place(index, segments), growth));
            let near = b.shr_u(b.iadd(blend, ONE / 2), 16);
            let twice = b.shl(given[1], 1);
            Some(b.select(b.ult(twice, segments), near, b.select(b.ieq(twice, segments), ONE / 2, b.isub(ONE, near))))
        })
    }
}

/// The rounded levels of one patch.
///
/// The edges are u = 0, v = 0, and then w = 0 of a triangle, or u = 1 and v = 1 of a quad. The edge that a triangle lacks
/// has no segments. Isolines have their number in the first outer level, and their segments in the second.
pub(super) struct Levels {
    pub is_quad: Value,
    pub is_isolines: Value,
    pub outer: [Level; 4],
    /// Along u and along v. A triangle has its one level in both.
    pub inner: [Level; 2],
    /// Whether every level is 1, so that the domain is not divided at all.
    pub is_whole: Value,
    is_dropped: Value,
}

/// What the tessellator makes of a patch.
#[derive(Clone, Copy)]
pub(super) struct Size {
    /// The points, if primitives share them.
    pub points: Value,
    pub primitives: Value,
}

impl Levels {
    pub fn read(b: &Builder, helpers: &Helpers, patch: Value) -> Self {
        let is_domain = |domain: Primitive| b.ieq(root_word(b, kernel::DOMAIN), domain as u32);
        let is_quad = is_domain(Primitive::Quads);
        let is_isolines = is_domain(Primitive::Isolines);
        let spacing = root_word(b, kernel::SPACING);

        let levels = element_address(b, root_address(b, staged::LEVELS), patch, root_word(b, staged::LEVEL_BYTES));
        let given: [Value; 6] = std::array::from_fn(|number| {
            let word = b.extract_u(root_word(b, kernel::LEVEL_WORDS), 4 * number as u32, 4);
            b.read(Space::Host, Type::F32, b.iadd(levels, b.zext(b.shl(word, 2))))
        });

        let has_edge = [b.bool(true), b.bool(true), b.not(is_isolines), is_quad];
        let mut is_dropped = b.bool(false);
        let outer = std::array::from_fn(|edge| {
            is_dropped = b.or(is_dropped, b.and(has_edge[edge], b.fcompare(Comparison::LeOrNan, given[edge], 0.0)));
            let spacing = b.select(b.and(is_isolines, edge == 0), Spacing::Equal as u32, spacing);
            Level(b.select(has_edge[edge], Level::round(b, helpers, given[edge], spacing).0, 0))
        });
        let inner = [given[4], b.select(is_quad, given[5], given[4])].map(|it| Level::round(b, helpers, it, spacing));

        let most = outer.iter().chain(&inner).fold(b.i32(0), |most, level: &Level| b.umax(most, level.segments(b)));
        let is_whole = b.ieq(most, 1);
        // Otherwise an inner level of 1 counts as a little more.
        let is_odd = b.ieq(spacing, Spacing::FractionalOdd as u32);
        let least = Level::new(b, b.select(is_odd, 3, 2), b.select(is_odd, 1, ONE));
        let is_raised = |level: Level| b.and(b.not(is_whole), b.ieq(level.segments(b), 1));
        let inner = inner.map(|level| Level(b.select(is_raised(level), least.0, level.0)));
        Self { is_quad, is_isolines, outer, inner, is_whole, is_dropped }
    }

    /// The segments of all edges, which is also the number of points on them.
    pub fn perimeter(&self, b: &Builder) -> Value {
        self.outer.iter().fold(b.i32(0), |sum, level| b.iadd(sum, level.segments(b)))
    }

    pub fn size(&self, b: &Builder) -> Size {
        let perimeter = self.perimeter(b);
        let [across, down] = self.inner.map(|level| level.segments(b));
        let in_quad = b.imul(b.isub(across, 1), b.isub(down, 1));
        // A triangle's rings end in a point if its inner level is even, and in a triangle if it is odd.
        let in_triangle = b.iadd(b.shr_u(b.imul(in_quad, 3), 2), b.and(b.not(across), 1));
        let inside = b.select(self.is_quad, in_quad, in_triangle);
        // By Euler's formula, however the points are joined.
        let triangles = b.iadd(perimeter, b.shl(b.isub(inside, 1), 1));

        let [lines, segments] = [0, 1].map(|edge| self.outer[edge].segments(b));
        let pick = |of_isolines: Value, of_area: Value| {
            b.select(self.is_dropped, 0, b.select(self.is_isolines, of_isolines, of_area))
        };
        let points = pick(b.imul(lines, b.iadd(segments, 1)), b.iadd(perimeter, inside));
        Size { points, primitives: b.select(is_point_mode(b), points, pick(b.imul(lines, segments), triangles)) }
    }
}

pub(super) fn is_point_mode(b: &Builder) -> Value {
    b.ieq(root_word(b, kernel::OUTPUT_CORNERS), 1)
}
