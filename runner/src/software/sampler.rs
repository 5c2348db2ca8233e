//! Filtering as a case describes it: nearest or linear within a level and between levels, and seamless on a cube.

use shaderlift_host::reflection::{ImageShape, NumberClass};

use super::texels::{self, Place};
use crate::case::{DepthCompare, Filter, Sampler, Texture, Wrap};
use crate::workload::View;

/// For each cube face, the axis and sign that give its s, its t and its distance.
const FACES: [[(usize, f32); 3]; 6] = [
    [(2, -1.0), (1, -1.0), (0, 1.0)],
    [(2, 1.0), (1, -1.0), (0, -1.0)],
    [(0, 1.0), (2, 1.0), (1, 1.0)],
    [(0, 1.0), (2, -1.0), (1, -1.0)],
    [(0, 1.0), (1, -1.0), (2, 1.0)],
    [(0, -1.0), (1, -1.0), (2, -1.0)],
];

/// One use of a sampler on a texture.
#[derive(Clone, Copy)]
pub(crate) struct Lookup<'a> {
    pub texture: &'a Texture,
    pub view: &'a View,
    pub sampler: Sampler,
    /// Normalised, or a direction for a cube.
    pub coordinates: [f32; 3],
    /// Of an array, or the cube of a cube array. It is clamped.
    pub layer: u32,
    pub offset: [i32; 3],
    pub reference: Option<f32>,
}

impl Lookup<'_> {
    /// The level of detail for these derivatives of the coordinates, before any bias or clamp.
    pub fn level_of_detail(&self, dx: [f32; 3], dy: [f32; 3]) -> f32 {
        let extent = self.texture.extent(0);
        let squared_length = |derivative: [f32; 3]| -> f32 {
            let derivative = if self.is_cube() { derivative_on_face(self.coordinates, derivative) } else { derivative };
            (0..self.axes()).map(|axis| (derivative[axis] * extent[axis] as f32).powi(2)).sum()
        };
        squared_length(dx).max(squared_length(dy)).log2() / 2.0
    }

    /// The level that a level of detail picks. A tie goes to the larger image.
    pub fn level(&self, level_of_detail: f32) -> u32 {
        (((level_of_detail + 0.5).ceil() - 1.0) as u32).min(self.texture.levels.len() as u32 - 1)
    }

    /// The level that is read. Its fraction is the next level's weight.
    pub fn accessed_level(&self, level_of_detail: f32) -> f32 {
        match self.sampler.mip_filter {
            Filter::Linear if self.view.format.class() == NumberClass::Float => {
                level_of_detail.max(0.0).min(self.texture.levels.len() as f32 - 1.0)
            }
            _ => self.level(level_of_detail) as f32,
        }
    }

    pub fn sample(&self, level_of_detail: f32) -> [u32; 4] {
        let level = self.accessed_level(level_of_detail);
        let larger = self.sample_level(level as u32);
        if level.fract() == 0.0 {
            return larger;
        }
        let [larger, smaller] = [larger, self.sample_level(level as u32 + 1)].map(|texel| texel.map(f32::from_bits));
        std::array::from_fn(|channel| {
            (larger[channel] + level.fract() * (smaller[channel] - larger[channel])).to_bits()
        })
    }

    fn sample_level(&self, level: u32) -> [u32; 4] {
        let (face, position) = self.position(level);
        if self.sampler.filter == Filter::Nearest || self.view.format.class() != NumberClass::Float {
            let mut texel = position.map(|at| at.floor() as i32);
            if self.is_cube() {
                texel = texel.map(|at| at.clamp(0, self.texture.extent(level)[0] as i32 - 1));
            }
            return self.texel(level, face, texel);
        }
        let first = position.map(|at| (at - 0.5).floor());
        let mut sum = [0f32; 4];
        for corner in 0..1 << self.axes() {
            let mut texel = [0; 3];
            let mut weight = 1.0;
            for axis in 0..self.axes() {
                let step = corner >> axis & 1;
                let fraction = position[axis] - 0.5 - first[axis];
                texel[axis] = (first[axis] as i32).saturating_add(step);
                weight *= if step == 0 { 1.0 - fraction } else { fraction };
            }
            if weight != 0.0 {
                for (sum, word) in sum.iter_mut().zip(self.texel(level, face, texel)) {
                    *sum += weight * f32::from_bits(word);
                }
            }
        }
        sum.map(f32::to_bits)
    }

    /// The four texels that linear filtering would read from a level.
    pub fn gather(&self, level: u32) -> [[u32; 4]; 4] {
        let (face, position) = self.position(level);
        let [x, y, _] = position.map(|at| (at - 0.5).floor() as i32);
        [(0, 1), (1, 1), (1, 0), (0, 0)]
            .map(|(right, down)| self.texel(level, face, [x.saturating_add(right), y.saturating_add(down), 0]))
    }

    pub fn is_cube(&self) -> bool {
        matches!(self.view.shape, ImageShape::Cube | ImageShape::CubeArray)
    }

    /// Whether the four texels around the place include the one that a cube lacks at each corner.
    pub fn is_at_cube_corner(&self, level: u32) -> bool {
        let centres = 0.5..self.texture.extent(level)[0] as f32 - 0.5;
        self.is_cube() && self.position(level).1[..2].iter().all(|at| !centres.contains(at))
    }

    /// Whether a quad with these derivatives may lie on more than one face of a cube, or covers much of one. Hosts then
    /// disagree on its level, since some project the differences and others take the differences of the projections.
    pub fn is_wide_on_cube(&self, dx: [f32; 3], dy: [f32; 3]) -> bool {
        const WIDE_PART_OF_FACE: f32 = 1.0 / 8.0;
        let moved = |x: f32, y: f32| std::array::from_fn(|axis| self.coordinates[axis] + x * dx[axis] + y * dy[axis]);
        let mut neighbours = [-1.0, 0.0, 1.0].into_iter().flat_map(|x| [-1.0, 0.0, 1.0].map(|y| moved(x, y)));
        let mut steps = [dx, dy].into_iter().flat_map(|derivative| derivative_on_face(self.coordinates, derivative));
        self.is_cube()
            && (neighbours.any(|direction| face_of(direction) != face_of(self.coordinates))
                || steps.any(|step| step.abs() > WIDE_PART_OF_FACE))
    }

    fn axes(&self) -> usize {
        self.texture.shape.sides()
    }

    /// The face, and the place on it in texels.
    fn position(&self, level: u32) -> (usize, [f32; 3]) {
        let coordinates = self.coordinates.map(|at| if at.is_nan() { 0.0 } else { at });
        let (face, coordinates) = if self.is_cube() { onto_face(coordinates) } else { (0, coordinates) };
        let extent = self.texture.extent(level);
        (
            face,
            std::array::from_fn(|axis| if axis < self.axes() { coordinates[axis] * extent[axis] as f32 } else { 0.0 }),
        )
    }

    /// A texel after offset, wrapping and comparison.
    fn texel(&self, level: u32, face: usize, texel: [i32; 3]) -> [u32; 4] {
        let extent = self.texture.extent(level);
        if self.is_cube() {
            return self.cube_texel(level, face, [texel[0], texel[1]], extent[0] as i32);
        }
        if let Wrap::Border { is_white } = self.sampler.wrap {
            let is_inside =
                |axis: usize| (0..extent[axis]).contains(&(texel[axis].wrapping_add(self.offset[axis]) as u32));
            if !(0..self.axes()).all(is_inside) {
                let missing = self.view.format.default_texel();
                let channels = self.view.format.channels as usize;
                let border = if is_white { missing[3] } else { 0 };
                return self
                    .compare(std::array::from_fn(|index| if index < channels { border } else { missing[index] }));
            }
        }
        let wrapped = |axis: usize| {
            let at = i64::from(texel[axis]) + i64::from(self.offset[axis]);
            let side = i64::from(extent[axis]);
            (match self.sampler.wrap {
                Wrap::Repeat => at.rem_euclid(side),
                Wrap::Mirror => at.rem_euclid(2 * side).min(2 * side - 1 - at.rem_euclid(2 * side)),
                Wrap::Clamp | Wrap::Border { .. } => at.clamp(0, side - 1),
            }) as u32
        };
        self.compared(Place {
            texel: std::array::from_fn(wrapped),
            layer: self.layer.min(self.texture.layers() - 1),
            level,
        })
    }

    /// Past an edge lies the neighbouring face. Past a corner lies the mean of the three texels that meet there.
    fn cube_texel(&self, level: u32, mut face: usize, mut texel: [i32; 2], side: i32) -> [u32; 4] {
        let inside = texel.map(|at| at.clamp(0, side - 1));
        if inside[0] != texel[0] && inside[1] != texel[1] {
            let three =
                [inside, [texel[0], inside[1]], [inside[0], texel[1]]].map(|at| self.cube_texel(level, face, at, side));
            let mean = |channel: usize| {
                (three.iter().map(|words| f32::from_bits(words[channel])).sum::<f32>() / 3.0).to_bits()
            };
            return if self.view.format.class() == NumberClass::Float { std::array::from_fn(mean) } else { three[0] };
        }
        if inside != texel {
            // A point just past the edge, level with the texel's centre.
            let [s, t] = texel.map(|at| ((2.0 * at as f32 + 1.0) / side as f32 - 1.0).clamp(-1.00001, 1.00001));
            let mut direction = [0.0; 3];
            for ((axis, sign), part) in FACES[face].into_iter().zip([s, t, 1.0]) {
                direction[axis] = sign * part;
            }
            let (neighbour, [s, t, _]) = onto_face(direction);
            face = neighbour;
            texel = [s, t].map(|at| ((at * side as f32) as i32).clamp(0, side - 1));
        }
        let layer = 6 * self.layer.min(self.texture.layers() / 6 - 1) + face as u32;
        self.compared(Place { texel: [texel[0] as u32, texel[1] as u32, 0], layer, level })
    }

    fn compared(&self, place: Place) -> [u32; 4] {
        self.compare(texels::read(self.texture, self.view, place))
    }

    fn compare(&self, words: [u32; 4]) -> [u32; 4] {
        let Some(reference) = self.reference else { return words };
        let depth = f32::from_bits(words[0]);
        let passes = self.sampler.depth_compare.is_some_and(|compare| match compare {
            DepthCompare::Less => reference < depth,
            DepthCompare::LessEqual => reference <= depth,
            DepthCompare::Equal => reference == depth,
            DepthCompare::NotEqual => reference != depth,
            DepthCompare::GreaterEqual => reference >= depth,
            DepthCompare::Greater => reference > depth,
        });
        [f32::from(passes).to_bits(); 4]
    }
}

fn face_of(direction: [f32; 3]) -> usize {
    let [x, y, z] = direction.map(f32::abs);
    let axis = if z >= x && z >= y { 2 } else { usize::from(y >= x) };
    2 * axis + usize::from(direction[axis] < 0.0)
}

fn onto_face(direction: [f32; 3]) -> (usize, [f32; 3]) {
    let face = face_of(direction);
    let [s, t, distance] = FACES[face].map(|(axis, sign)| sign * direction[axis]);
    (face, [s / distance / 2.0 + 0.5, t / distance / 2.0 + 0.5, 0.0])
}

fn derivative_on_face(direction: [f32; 3], derivative: [f32; 3]) -> [f32; 3] {
    let axes = FACES[face_of(direction)];
    let [[s, t, distance], [ds, dt, growth]] =
        [direction, derivative].map(|vector| axes.map(|(axis, sign)| sign * vector[axis]));
    let quotient_rule = |at: f32, change: f32| (change * distance - at * growth) / (2.0 * distance * distance);
    [quotient_rule(s, ds), quotient_rule(t, dt), 0.0]
}
