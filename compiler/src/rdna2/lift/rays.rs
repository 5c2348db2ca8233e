//! `image_bvh_intersect_ray`, which tests a ray against one node of a bounding volume hierarchy (BVH).
//!
//! The program walks the tree itself. A *node pointer* has the node's type in its three lowest bits, and above them its
//! distance from the descriptor's base, in units of 64 bytes.
//!
//! | Type | The node holds | The result |
//! | --- | --- | --- |
//! | 0 to 3 | Five vertices and an ID. The type picks three of the vertices | The distance and the weights, as fractions |
//! | 4, 5 | Four child pointers, and then each child's box in halves or in singles | The children whose boxes are hit |
//! | 6, 7 | An instance or a procedural leaf, which only the program understands | No children |
//!
//! AMD does not publish the hardware's arithmetic, so the last bits of a fraction may differ from it.

use shaderlift_ir::{Builder, Comparison, Rounding, Type, Value};

use super::Lifter;
use super::convert::half_bits_to_single;
use super::image::AddressReader;
use super::spaces::Accessor;
use super::words::{Words, branch_words, from_vector};
use crate::rdna2::decode::{Instruction, sgpr_quad, vgpr};

const TYPE_BITS: u32 = 3;
const HALF_BOX: u32 = 4;
const SINGLE_BOX: u32 = 5;
const NODE_SHIFT: u32 = 6;
const NO_CHILD: u32 = u32::MAX;

/// The vertices of each type of triangle.
const TRIANGLES: [[usize; 3]; 4] = [[0, 1, 2], [1, 3, 2], [2, 3, 4], [2, 4, 0]];
/// The word of a triangle node with its ID. That has a byte for each type, whose first two fields of two bits say which
/// vertex's weight each of the last two results is.
const TRIANGLE_ID_WORD: usize = 15;

/// The pairs of children that are put in order, one pair after another.
const SORTING_NETWORK: [(usize, usize); 5] = [(0, 2), (1, 3), (0, 1), (2, 3), (1, 2)];

type Vector = [Value; 3];

struct Ray {
    /// How far along it a box may begin.
    extent: Value,
    origin: Vector,
    direction: Vector,
    inverse_direction: Vector,
}

/// The fields of a BVH's descriptor.
struct Tree {
    base: Value,
    /// The number of its last node.
    last_node: Value,
    /// The units in the last place by which the far end of a ray's span in a box is moved out.
    growth: Value,
    sorts_boxes: Value,
    /// Whether a triangle gives weights, in place of its ID and whether it was hit.
    gives_weights: Value,
}

impl Tree {
    fn decode(b: &Builder, words: &[Value]) -> Self {
        let has_bit = |word: usize, bit: u32| b.ine(b.and(words[word], 1 << bit), 0);
        Self {
            base: b.shl(b.pack(words[0], b.extract_u(words[1], 0, 8)), 8),
            growth: b.extract_u(words[1], 23, 8),
            sorts_boxes: has_bit(1, 31),
            last_node: b.pack(words[2], b.extract_u(words[3], 0, 10)),
            gives_weights: has_bit(3, 24),
        }
    }
}

impl Lifter<'_> {
    pub(super) fn intersect_ray(&self, inst: &Instruction, has_wide_pointer: bool) {
        let b = self.b;
        let mut addresses = AddressReader::new(self, inst);
        let low = addresses.read(Type::I32, false);
        let high = if has_wide_pointer { addresses.read(Type::I32, false) } else { b.i32(0) };
        let mut arguments = vec![b.pack(low, high)];
        arguments.extend(self.words(sgpr_quad(inst.mimg().srsrc()), 4));
        // Only the two directions may be halves.
        arguments.extend((0..10).map(|index| addresses.read(Type::F32, index >= 4 && inst.mimg().a16())));

        let call = || {
            let body =
                |accessor: Accessor, parameters: &[Value]| Some(accessor.b.vector(&intersect(accessor, parameters)));
            from_vector(b, Accessor::of_memory(b, &self.helpers, false).call("intersect_ray", 0, &arguments, body), 4)
        };
        self.set_vectors(vgpr(inst.mimg().vdata()), &self.words_when_active(4, call));
    }
}

/// The parameters are the node pointer, the four words of the descriptor, and the ten numbers of the ray.
fn intersect(accessor: Accessor, parameters: &[Value]) -> Words {
    let b = accessor.b;
    let pointer = parameters[0];
    let tree = Tree::decode(b, &parameters[1..]);
    let vector = |first: usize| std::array::from_fn(|axis| parameters[first + axis]);
    let ray = Ray { extent: parameters[5], origin: vector(6), direction: vector(9), inverse_direction: vector(12) };

    let kind = b.extract_u(b.low(pointer), 0, TYPE_BITS);
    let number = b.shr_u(pointer, TYPE_BITS);
    let address = b.iadd(tree.base, b.shl(number, NODE_SHIFT));
    let load_rows = |rows: std::ops::Range<u32>| -> Vec<Value> {
        rows.flat_map(|row| accessor.load_natural(b.iadd(address, 16 * row), 16, false)).collect()
    };
    let test_node = || {
        let node = load_rows(0..4);
        let boxes = || {
            let bounds = box_bounds(b, b.ieq(kind, HALF_BOX), &node[4..], || load_rows(4..7));
            intersect_boxes(b, &tree, &ray, &node[..4], &bounds)
        };
        branch_words(b, b.ult(kind, HALF_BOX), 4, || intersect_triangle(b, &tree, &ray, kind, &node), boxes)
    };
    let is_testable = b.and(b.ule(kind, SINGLE_BOX), b.ule(number, tree.last_node));
    branch_words(b, is_testable, 4, test_node, || [b.i32(NO_CHILD); 4])
}

/// Returns the least and then the greatest corner of each of four boxes. `words` are those of the node's first 64 bytes.
fn box_bounds(b: &Builder, is_half: Value, words: &[Value], load_rest: impl FnOnce() -> Vec<Value>) -> Vec<Value> {
    let count = 2 * words.len();
    let bounds = b.variables(count);
    b.begin_if(is_half);
    for index in 0..count {
        b.set(bounds.nth(index), half_bits_to_single(b, b.shr_u(words[index / 2], 16 * (index as u32 % 2))));
    }
    b.begin_else();
    for (index, word) in words.iter().copied().chain(load_rest()).enumerate() {
        b.set(bounds.nth(index), b.cast(word, Type::F32));
    }
    b.end_if();
    let values = (0..count).map(|index| b.get(bounds.nth(index), Type::F32)).collect();
    b.release(bounds);
    values
}

fn intersect_boxes(b: &Builder, tree: &Tree, ray: &Ray, children: &[Value], bounds: &[Value]) -> Words {
    let growth = b.int_to_float(Type::F32, false, tree.growth, Rounding::Nearest);
    let scale = b.fadd(b.fmul(growth, f64::from(f32::EPSILON) / 2.0), 1.0);
    let mut hits: [(Value, Value); 4] = std::array::from_fn(|index| {
        let (near, far) = span_in_box(b, ray, &bounds[6 * index..]);
        (b.select(b.fcompare(Comparison::Le, near, b.fmul(far, scale)), children[index], NO_CHILD), near)
    });

    for (first, second) in SORTING_NETWORK {
        let [(child, distance), (other, other_distance)] = [hits[first], hits[second]];
        let is_nearer = b.and(b.ine(other, NO_CHILD), b.fcompare(Comparison::Lt, other_distance, distance));
        let swaps = b.and(tree.sorts_boxes, b.or(is_nearer, b.ieq(child, NO_CHILD)));
        hits[first] = (b.select(swaps, other, child), b.select(swaps, other_distance, distance));
        hits[second] = (b.select(swaps, child, other), b.select(swaps, distance, other_distance));
    }
    hits.map(|(child, _)| child)
}

/// Returns where the ray enters a box and where it leaves. The second is a NaN for a box of NaNs, which marks no child.
///
/// A ray that runs within one of a box's faces gives a NaN along that axis only, which the minima and maxima pass over.
fn span_in_box(b: &Builder, ray: &Ray, bounds: &[Value]) -> (Value, Value) {
    let spans = [0, 1, 2].map(|axis| {
        let inverse = ray.inverse_direction[axis];
        let [least, greatest] = [axis, axis + 3].map(|side| b.fmul(b.fsub(bounds[side], ray.origin[axis]), inverse));
        let is_forward = b.fcompare(Comparison::Ge, inverse, 0.0);
        (b.select(is_forward, least, greatest), b.select(is_forward, greatest, least))
    });
    let near = b.fmax(b.fmax(spans[0].0, spans[1].0), spans[2].0);
    let far = b.fmin(b.fmin(spans[0].1, spans[1].1), spans[2].1);
    let is_undefined = b.fcompare(Comparison::Unordered, near, far);
    (b.fmax(near, 0.0), b.select(is_undefined, f64::NAN, b.fmin(far, ray.extent)))
}

/// Returns the distance's numerator, the denominator of all three fractions, and the numerators of two weights. A miss
/// is at infinity.
///
/// Each vertex's weight comes from the opposite edge alone, so two triangles that share an edge leave no gap at it.
fn intersect_triangle(b: &Builder, tree: &Tree, ray: &Ray, kind: Value, node: &[Value]) -> Words {
    let [p, q, r]: [Vector; 3] = std::array::from_fn(|corner| {
        std::array::from_fn(|axis| {
            let word = pick(b, kind, &TRIANGLES.map(|vertices| node[3 * vertices[corner] + axis]));
            b.fsub(b.cast(word, Type::F32), ray.origin[axis])
        })
    });
    let weights = [(r, q), (p, r), (q, p)].map(|(from, to)| dot(b, ray.direction, cross(b, from, to)));
    let denominator = b.fadd(b.fadd(weights[0], weights[1]), weights[2]);
    let edge = |to: Vector| std::array::from_fn(|axis| b.fsub(to[axis], p[axis]));
    let distance = dot(b, p, cross(b, edge(r), edge(q)));

    let all_are = |comparison: Comparison| {
        weights.into_iter().chain([distance]).fold(b.bool(true), |all, it| b.and(all, b.fcompare(comparison, it, 0.0)))
    };
    let has_area = b.fcompare(Comparison::Gt, b.fabs(denominator), 0.0);
    let is_hit = b.and(has_area, b.or(all_are(Comparison::Ge), all_are(Comparison::Le)));

    let id = node[TRIANGLE_ID_WORD];
    let weight =
        |field: u32| b.cast(pick(b, b.extract_u(id, b.iadd(b.shl(kind, 3), 2 * field), 2), &weights), Type::I32);
    [
        b.cast(b.select(is_hit, distance, f64::INFINITY), Type::I32),
        b.cast(b.select(is_hit, denominator, 1.0), Type::I32),
        b.select(tree.gives_weights, weight(0), id),
        b.select(tree.gives_weights, weight(1), b.bool_to_int(is_hit)),
    ]
}

/// The value of this number, or the first if there is none.
fn pick(b: &Builder, number: Value, values: &[Value]) -> Value {
    (0u32..).zip(values).fold(values[0], |picked, (own, &value)| b.select(b.ieq(number, own), value, picked))
}

fn cross(b: &Builder, x: Vector, y: Vector) -> Vector {
    [(1, 2), (2, 0), (0, 1)].map(|(i, j)| b.fsub(b.fmul(x[i], y[j]), b.fmul(x[j], y[i])))
}

fn dot(b: &Builder, x: Vector, y: Vector) -> Value {
    b.fadd(b.fadd(b.fmul(x[0], y[0]), b.fmul(x[1], y[1])), b.fmul(x[2], y[2]))
}
