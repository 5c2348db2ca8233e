//! Turns vertices into quads of pixels. Clip y = -1 is row 0, and depth runs from 0 to w.
//!
//! Triangles are tested in homogeneous coordinates, so none needs clipping.

use crate::case::Topology;

/// How far outside its range a depth may lie through rounding alone.
const DEPTH_SLACK: f64 = 1e-9;

/// What a vertex shader gives the rasteriser.
#[derive(Clone, Debug, Default)]
pub(crate) struct Vertex {
    pub position: [f32; 4],
    pub point_size: f32,
    pub clip_distances: Vec<f32>,
}

/// The vertices of each primitive, the provoking one first.
pub(crate) fn assemble(topology: Topology, count: u32) -> Vec<Vec<usize>> {
    let count = count as usize;
    let (stride, kept): (usize, &[usize]) = match topology {
        Topology::Points => (1, &[0]),
        Topology::Lines => (2, &[0, 1]),
        Topology::Triangles => (3, &[0, 1, 2]),
        Topology::LinesAdjacency => (4, &[1, 2]),
        Topology::TrianglesAdjacency => (6, &[0, 2, 4]),
        Topology::TriangleStrip => {
            return (0..count.saturating_sub(2)).map(|i| vec![i, i + 1 + i % 2, i + 2 - i % 2]).collect();
        }
        Topology::Patches | Topology::Rectangles => return Vec::new(),
    };
    (0..count / stride).map(|index| kept.iter().map(|vertex| stride * index + vertex).collect()).collect()
}

/// A 2 by 2 block of pixels. Bit 0 of a pixel's number is its column, and bit 1 its row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Quad {
    pub corner: [u32; 2],
    pub covered: [bool; 4],
}

impl Quad {
    pub fn pixel(&self, number: usize) -> [u32; 2] {
        [self.corner[0] + (number & 1) as u32, self.corner[1] + (number >> 1) as u32]
    }
}

/// A primitive at one place of the target, which may lie outside it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample {
    /// The weight of each vertex, with and without perspective.
    pub perspective: [f64; 3],
    pub linear: [f64; 3],
    pub depth: f64,
    pub inverse_w: f64,
}

pub(crate) struct Primitive<'a> {
    vertices: Vec<&'a Vertex>,
    /// Each vertex's place in pixels, times its w, and its w.
    places: Vec<[f64; 3]>,
    /// Of a triangle: for each vertex, a function of x, y and 1 that gives its weight over w, times `area`.
    edges: [[f64; 3]; 3],
    area: f64,
    size: [u32; 2],
}

impl<'a> Primitive<'a> {
    /// Takes one, two or three vertices.
    pub fn new(vertices: Vec<&'a Vertex>, size: [u32; 2]) -> Self {
        let place = |vertex: &&Vertex| {
            let [x, y, _, w] = vertex.position.map(f64::from);
            [(x + w) * f64::from(size[0]) / 2.0, (y + w) * f64::from(size[1]) / 2.0, w]
        };
        let places: Vec<[f64; 3]> = vertices.iter().map(place).collect();
        let (edges, area) = match places[..] {
            [a, b, c] => ([cross(b, c), cross(c, a), cross(a, b)], dot(a, cross(b, c))),
            _ => Default::default(),
        };
        Self { vertices, places, edges, area, size }
    }

    /// Counter-clockwise with row 0 at the top.
    pub fn faces_front(&self) -> bool {
        self.area <= 0.0
    }

    /// The quads in which it covers the centre of a pixel.
    pub fn quads(&self) -> Vec<Quad> {
        self.quads_at(&[[0.5; 2]])
    }

    /// The quads in which it covers a sample. `positions` count from a pixel's corner.
    pub fn quads_at(&self, positions: &[[f32; 2]]) -> Vec<Quad> {
        let is_covered = |pixel: [u32; 2]| self.coverage(pixel, positions) != 0;
        let [columns, rows] = [0, 1].map(|axis| self.bounds(axis).step_by(2));
        let quads = rows.flat_map(|y| columns.clone().map(move |x| Quad { corner: [x, y], covered: [false; 4] }));
        let quads =
            quads.map(|quad| Quad { covered: std::array::from_fn(|number| is_covered(quad.pixel(number))), ..quad });
        quads.filter(|quad| quad.covered.contains(&true)).collect()
    }

    /// A bit for each of a pixel's samples that it covers.
    pub fn coverage(&self, pixel: [u32; 2], positions: &[[f32; 2]]) -> u32 {
        positions.iter().rfold(0, |mask, &position| mask << 1 | u32::from(self.covers(pixel, within(pixel, position))))
    }

    /// At a place in pixels.
    pub fn at(&self, [x, y]: [f64; 2]) -> Sample {
        let over_w = match self.places[..] {
            [only] => [1.0 / only[2], 0.0, 0.0],
            [a, b] => {
                let [ax, ay] = on_screen(a);
                let [bx, by] = on_screen(b);
                let along = ((x - ax) * (bx - ax) + (y - ay) * (by - ay)) / ((bx - ax).powi(2) + (by - ay).powi(2));
                [(1.0 - along) / a[2], along / b[2], 0.0]
            }
            _ => self.edges.map(|edge| dot(edge, [x, y, 1.0]) / self.area),
        };
        let of_vertices = |axis: usize| {
            std::array::from_fn(|i| self.vertices.get(i).map_or(0.0, |vertex| vertex.position[axis].into()))
        };
        let inverse_w: f64 = over_w.iter().sum();
        let w: [f64; 3] = of_vertices(3);
        Sample {
            perspective: over_w.map(|weight| weight / inverse_w),
            linear: std::array::from_fn(|i| over_w[i] * w[i]),
            depth: dot(over_w, of_vertices(2)),
            inverse_w,
        }
    }

    /// Where a place lies within a point, from 0 to 1.
    pub fn point_coordinates(&self, place: [f64; 2]) -> [f64; 2] {
        let centre = on_screen(self.places[0]);
        let size = f64::from(self.vertices[0].point_size.max(1.0));
        [0, 1].map(|axis| (place[axis] - centre[axis]) / size + 0.5)
    }

    /// The even coordinates from which a covered quad may start.
    fn bounds(&self, axis: usize) -> std::ops::Range<u32> {
        if !self.places.iter().all(|place| place[2] > 0.0) {
            return 0..if self.places.len() == 3 { self.size[axis] } else { 0 };
        }
        let margin = if self.places.len() == 1 { f64::from(self.vertices[0].point_size.max(1.0)) } else { 1.0 };
        let along = || self.places.iter().map(|place| on_screen(*place)[axis]);
        let least = along().fold(f64::MAX, f64::min) - margin;
        let most = along().fold(f64::MIN, f64::max) + margin;
        least as u32 & !1..(most.ceil() as u32).min(self.size[axis])
    }

    fn covers(&self, pixel: [u32; 2], place: [f64; 2]) -> bool {
        let is_inside = match self.places[..] {
            [_] => self.point_coordinates(place).iter().all(|at| (0.0..1.0).contains(at)),
            [a, b] => line_covers(on_screen(a), on_screen(b), place),
            _ => {
                self.area != 0.0
                    && self.edges.iter().all(|edge| is_on_inner_side(edge.map(|part| part * self.area.signum()), place))
            }
        };
        if !is_inside || pixel[0] >= self.size[0] || pixel[1] >= self.size[1] {
            return false;
        }
        let sample = self.at(place);
        let distance = |index: usize| -> f64 {
            self.vertices
                .iter()
                .zip(sample.perspective)
                .map(|(vertex, weight)| weight * f64::from(vertex.clip_distances[index]))
                .sum()
        };
        (-DEPTH_SLACK..=1.0 + DEPTH_SLACK).contains(&sample.depth)
            && (0..self.vertices[0].clip_distances.len()).all(|index| distance(index) >= 0.0)
    }
}

pub(crate) fn centre(pixel: [u32; 2]) -> [f64; 2] {
    within(pixel, [0.5; 2])
}

/// The place that lies at an offset from a pixel's corner.
pub(crate) fn within(pixel: [u32; 2], offset: [f32; 2]) -> [f64; 2] {
    [0, 1].map(|axis| f64::from(pixel[axis]) + f64::from(offset[axis]))
}

/// A centre on the edge itself belongs to the triangle whose left or top edge that is.
fn is_on_inner_side(edge: [f64; 3], [x, y]: [f64; 2]) -> bool {
    let side = dot(edge, [x, y, 1.0]);
    side > 0.0 || (side == 0.0 && (edge[0] > 0.0 || (edge[0] == 0.0 && edge[1] > 0.0)))
}

/// Whether the line leaves the diamond inside a pixel.
fn line_covers(from: [f64; 2], to: [f64; 2], centre: [f64; 2]) -> bool {
    // In these coordinates the diamond is a square.
    let [from, to] = [from, to].map(|[x, y]| [(x - centre[0]) + (y - centre[1]), (x - centre[0]) - (y - centre[1])]);
    let mut enters = f64::MIN;
    let mut leaves = f64::MAX;
    for (start, end) in from.into_iter().zip(to) {
        let [first, second] = [-0.5, 0.5].map(|side| (side - start) / (end - start));
        enters = enters.max(first.min(second));
        leaves = leaves.min(first.max(second));
    }
    enters < leaves && leaves > 0.0 && leaves <= 1.0
}

fn on_screen([x, y, w]: [f64; 3]) -> [f64; 2] {
    [x / w, y / w]
}

fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pixels(positions: &[[f32; 4]]) -> Vec<[u32; 2]> {
        let vertices: Vec<_> = positions.iter().map(|&position| Vertex { position, ..Vertex::default() }).collect();
        let quads = Primitive::new(vertices.iter().collect(), [4, 4]).quads();
        quads
            .iter()
            .flat_map(|quad| (0..4).filter(|&number| quad.covered[number]).map(|number| quad.pixel(number)))
            .collect()
    }

    #[test]
    fn two_triangles_that_share_an_edge_through_centres_cover_each_pixel_once() {
        let corners = [[-1.0, -1.0, 0.0, 1.0], [2.0, -2.0, 0.0, 2.0], [-1.0, 1.0, 0.0, 1.0], [1.0, 1.0, 0.0, 1.0]];
        let triangles = assemble(Topology::TriangleStrip, 4).into_iter();
        let mut all: Vec<_> =
            triangles.flat_map(|triangle| pixels(&triangle.iter().map(|&i| corners[i]).collect::<Vec<_>>())).collect();
        all.sort();
        assert_eq!(all, (0..4).flat_map(|x| (0..4).map(move |y| [x, y])).collect::<Vec<_>>());
    }

    #[test]
    fn a_point_is_one_pixel_and_a_line_leaves_out_its_last() {
        assert_eq!(pixels(&[[0.25, -0.75, 0.5, 1.0]]), [[2, 0]]);
        assert_eq!(pixels(&[[0.25, -0.75, 1.5, 1.0]]), [[0; 2]; 0]);
        assert_eq!(pixels(&[[-0.75, -0.75, 0.0, 1.0], [0.75, -0.75, 0.0, 1.0]]), [[0, 0], [1, 0], [2, 0]]);
    }
}
