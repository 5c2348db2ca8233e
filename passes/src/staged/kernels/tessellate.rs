//! The kernel that makes each patch's points and primitives. A group takes one patch at a time.
//!
//! A triangle or a quad is cut into *strips*. Each joins a line of points to the next one further in, and the threads
//! share its triangles. Lines are named by their *ring*, which is 0 on the patch's edges, and by their *side*.
//!
//! ```text
//! ring 0   0───1───2───3        A triangle has three strips between each two rings. A quad has four strips round its
//!           ╲ ╱ ╲ ╱ ╲ ╱         edge, and its inside is a stack of them. What is left in the middle is a fan: one
//! ring 1     0───1───2          triangle, or the two of a quad that is not divided.
//! ```
//!
//! Every side runs the same way round the patch, so all triangles face one way. The APIs leave open which diagonals
//! are drawn. Each triangle writes its own three points, so a shared one is written several times with the same bits.

use shaderlift_host::abi::root::staged::kernel;
use shaderlift_ir::{Builder, Rounding, Space, System, Type, Value};

use super::for_each;
use super::levels::{Level, Levels, ONE, is_point_mode};
use super::measure::start_of;
use crate::staged::{Counts, Point};
use crate::support::helpers::Helpers;
use crate::support::words::{divide, element_address, root_address, root_word};

const THREADS: u32 = 32;
const ONE_THIRD: u32 = ONE / 3;

/// Returns the threads of its group.
pub(super) fn tessellate(b: &Builder, helpers: &Helpers) -> u32 {
    let counts = Counts::read(b);
    for_each(b, b.system(System::GroupId(0)), counts.items, b.system(System::GroupCount(0)), |number| {
        let levels = Levels::read(b, helpers, number);
        let start = b.read(Space::Host, Type::I32x2, start_of(b, number));
        let patch = Patch {
            b,
            helpers,
            number,
            id: divide(b, number, counts.primitives).1,
            first_point: b.element(start, 0),
            first_primitive: b.element(start, 1),
            levels: &levels,
        };
        let primitives = levels.size(b).primitives;
        let fits = b.ule(b.iadd(patch.first_primitive, primitives), root_word(b, kernel::CAPACITY));
        b.when(b.and(fits, b.ine(primitives, 0)), || {
            b.begin_if(levels.is_isolines);
            patch.make_lines();
            b.begin_else();
            patch.make_triangles();
            b.end_if();
        });
    });
    THREADS
}

struct Patch<'a> {
    b: &'a Builder,
    helpers: &'a Helpers,
    number: Value,
    id: Value,
    first_point: Value,
    first_primitive: Value,
    levels: &'a Levels,
}

/// A point of the domain: its number in the patch, and its place in fixed point.
#[derive(Clone, Copy)]
struct Corner {
    number: Value,
    place: [Value; 2],
}

impl Patch<'_> {
    /// Gives `body` this thread's share of the numbers below `count`.
    fn share(&self, count: Value, body: impl FnOnce(Value)) {
        for_each(self.b, self.b.system(System::LocalIndex), count, self.b.i32(THREADS), body);
    }

    /// Writes one corner of the patch's primitive of this number.
    fn write(&self, primitive: Value, which: Value, corner: Corner) {
        let b = self.b;
        let position =
            b.iadd(b.imul(b.iadd(self.first_primitive, primitive), root_word(b, kernel::OUTPUT_CORNERS)), which);
        let indices = root_address(b, kernel::INDICES);
        let is_indexed = b.ine(indices, 0);
        let unshared = b.select(is_point_mode(b), b.iadd(self.first_primitive, corner.number), position);
        let point = b.select(is_indexed, b.iadd(self.first_point, corner.number), unshared);
        b.when(is_indexed, || b.store(Space::Host, element_address(b, indices, position, b.i32(4)), point));

        let float =
            |fixed: Value| b.fmul(b.int_to_float(Type::F32, false, fixed, Rounding::Nearest), 1.0 / f64::from(ONE));
        Point { place: corner.place.map(float), patch: self.number, patch_id: self.id }.write(b, point);
    }

    fn make_lines(&self) {
        let b = self.b;
        let [lines, along, ..] = self.levels.outer;
        let segments = along.segments(b);
        self.share(b.shl(b.imul(lines.segments(b), segments), 1), |end| {
            let (primitive, which) = divide(b, end, 2u32);
            let (line, segment) = divide(b, primitive, segments);
            let index = b.iadd(segment, which);
            let number = b.iadd(b.imul(line, b.iadd(segments, 1)), index);
            let place = [along.cut(b, self.helpers, index), lines.cut(b, self.helpers, line)];
            self.write(primitive, which, Corner { number, place });
        });
    }

    fn make_triangles(&self) {
        let b = self.b;
        let Levels { is_quad, is_whole, outer, inner, .. } = *self.levels;
        let [across, down] = inner.map(|level| level.segments(b));
        let rings = b.shr_u(across, 1);
        let strips = b.select(is_whole, 0, b.select(is_quad, b.iadd(down, 2), b.imul(rings, 3)));
        let in_fan = b.select(is_quad, b.select(is_whole, 2, 0), b.and(across, 1));

        let done = b.variables(1);
        b.set(done, b.i32(0));
        for_each(b, b.i32(0), b.iadd(strips, 1), b.i32(1), |strip| {
            let is_fan = b.ieq(strip, strips);
            let is_row = b.and(is_quad, b.ule(4, strip));
            let (ring, side) = divide(b, strip, 3u32);
            let ring = b.select(is_quad, b.select(is_row, b.isub(strip, 3), 0), ring);
            let side = b.select(is_quad, b.select(is_row, 1, strip), side);

            let along = b.select(b.ieq(b.and(side, 1), 0), down, across);
            let inner_segments = b.isub(along, b.select(is_quad, 2, b.shl(b.iadd(ring, 1), 1)));
            let of_inner_ring = b.iadd(inner_segments, b.select(is_quad, 0, 2));
            let outer_segments =
                b.select(b.ieq(ring, 0), by_side(b, side, outer.map(|it| it.segments(b))), of_inner_ring);
            let count = b.select(is_fan, in_fan, b.iadd(outer_segments, inner_segments));

            let first = b.get(done, Type::I32);
            self.share(b.imul(count, 3), |position| {
                let (triangle, which) = divide(b, position, 3u32);
                let is_clockwise = b.ine(root_word(b, kernel::IS_CLOCKWISE), 0);
                let corner = b.select(b.or(is_clockwise, b.ieq(which, 0)), which, b.isub(3, which));
                let (is_inner, index) = corner_of_strip(b, triangle, corner, outer_segments, count);

                let fan_side = b.select(b.ieq(corner, 0), 0, b.iadd(triangle, corner));
                let ring = b.iadd(ring, b.bool_to_int(b.and(is_inner, b.not(is_fan))));
                let point = self.corner(ring, b.select(is_fan, fan_side, side), b.select(is_fan, 0, index));
                self.write(b.iadd(first, triangle), which, point);
            });
            b.set(done, b.iadd(first, count));
        });
    }

    /// The point with this index on one side of a ring.
    fn corner(&self, ring: Value, side: Value, index: Value) -> Corner {
        let b = self.b;
        let as_words = |Corner { number, place: [u, v] }| b.vector(&[number, u, v, number]);
        let in_quad = || as_words(self.in_quad(ring, side, index));
        let inside = || b.branch(self.levels.is_quad, in_quad, || as_words(self.in_triangle(ring, side, index)));
        let words = b.branch(b.ieq(ring, 0), || as_words(self.on_edge(side, index)), inside);
        Corner { number: b.element(words, 0), place: [1, 2].map(|word| b.element(words, word)) }
    }

    fn on_edge(&self, side: Value, index: Value) -> Corner {
        let b = self.b;
        let outer = self.levels.outer;
        let mut before = b.i32(0);
        let starts = outer.map(|level| {
            let start = before;
            before = b.iadd(before, level.segments(b));
            start
        });
        // The last side ends where the first starts.
        let number = divide(b, b.iadd(by_side(b, side, starts), index), before).1;

        let forth = Level(by_side(b, side, outer.map(|level| level.0))).cut(b, self.helpers, index);
        let [zero, one, back] = [b.i32(0), b.i32(ONE), b.isub(ONE, forth)];
        let u = by_side(b, side, [zero, forth, b.select(self.levels.is_quad, one, back), back]);
        Corner { number, place: [u, by_side(b, side, [back, zero, forth, one])] }
    }

    /// Inside a quad the points form a grid. Only side 1 has rings beyond the first, which are the grid's rows.
    fn in_quad(&self, ring: Value, side: Value, index: Value) -> Corner {
        let b = self.b;
        let [across, down] = self.levels.inner;
        let [last_column, last_row] = [across, down].map(|level| b.isub(level.segments(b), 2));
        let column = by_side(b, side, [b.i32(0), index, last_column, b.isub(last_column, index)]);
        let row = by_side(b, side, [b.isub(last_row, index), b.isub(ring, 1), index, last_row]);

        let number = b.iadd(self.levels.perimeter(b), b.iadd(b.imul(row, b.iadd(last_column, 1)), column));
        let place = [(across, column), (down, row)].map(|(level, index)| level.cut(b, self.helpers, b.iadd(index, 1)));
        Corner { number, place }
    }

    /// Each ring of a triangle has two segments a side fewer than the one around it.
    fn in_triangle(&self, ring: Value, side: Value, index: Value) -> Corner {
        let b = self.b;
        let level = self.levels.inner[0];
        let segments = b.isub(level.segments(b), b.shl(ring, 1));
        let is_centre = b.ieq(segments, 0);
        // The end of a side is taken as the start of the next, so that both strips give it the same bits.
        let around = divide(b, b.iadd(b.imul(side, segments), index), b.umax(b.imul(segments, 3), 1)).1;
        let (side, index) = divide(b, around, b.umax(segments, 1));
        let in_outer_rings = b.imul(b.imul(b.isub(ring, 1), 3), b.isub(level.segments(b), ring));
        let number = b.iadd(b.iadd(self.levels.perimeter(b), in_outer_rings), around);

        let depth = b.shr_u(b.iadd(b.imul(level.cut(b, self.helpers, ring), 2 * ONE_THIRD), ONE / 2), 16);
        let forth = b.isub(level.cut(b, self.helpers, b.iadd(ring, index)), b.shr_u(b.iadd(depth, 1), 1));
        let back = b.isub(b.isub(ONE, depth), forth);
        let place = [[depth, forth, back, back], [back, depth, forth, forth]];
        Corner { number, place: place.map(|choices| b.select(is_centre, ONE_THIRD, by_side(b, side, choices))) }
    }
}

/// Returns whether a corner of a strip's triangle lies on the inner line, and its index on its line.
///
/// Each triangle takes one segment of either line. Those of the outer line are spread evenly among all `count`.
fn corner_of_strip(b: &Builder, triangle: Value, corner: Value, outer_segments: Value, count: Value) -> (Value, Value) {
    let outer_before =
        |triangle: Value| b.udiv(b.iadd(b.shl(b.imul(triangle, outer_segments), 1), count), b.shl(count, 1));
    let on_outer = outer_before(triangle);
    let on_inner = b.isub(triangle, on_outer);
    let takes_inner = b.ieq(outer_before(b.iadd(triangle, 1)), on_outer);

    let is_new = b.ieq(corner, 1);
    let is_inner = b.select(is_new, takes_inner, b.ieq(corner, 2));
    (is_inner, b.iadd(b.select(is_inner, on_inner, on_outer), b.bool_to_int(is_new)))
}

fn by_side(b: &Builder, side: Value, [first, second, third, fourth]: [Value; 4]) -> Value {
    b.select(b.ult(side, 2), b.select(b.ieq(side, 0), first, second), b.select(b.ieq(side, 2), third, fourth))
}
