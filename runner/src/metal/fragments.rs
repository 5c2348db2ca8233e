//! What follows the vertices: the software rasteriser, and fragment functions in quads with helper lanes.

use shaderlift_ir::Slot;
use shaderlift_msl::stand_in::{Field, Signature};

use super::SIMD_WIDTH;
use super::threads::{BoundFunction, Scheduler, Thread};
use crate::case::Draw;
use crate::error::{Error, Result};
use crate::software::raster::{self, Primitive, Quad, Vertex};
use crate::software::record::Record;
use crate::software::targets::Targets;
use crate::workload::Workload;

/// The members of an output struct, in order.
type Outputs = Vec<[u32; 8]>;

/// What one command, patch or mesh gives the rasteriser.
pub(super) struct Batch {
    pub vertices: Vec<Outputs>,
    pub primitives: Vec<Assembled>,
}

pub(super) struct Assembled {
    /// The provoking vertex is first.
    pub indices: Vec<usize>,
    pub number: u32,
    /// The per-primitive outputs, which only a mesh function has.
    pub outputs: Outputs,
}

pub(super) struct Rasteriser<'a> {
    workload: &'a Workload<'a>,
    draw: &'a Draw,
    pub fragment: BoundFunction<'a>,
    /// The targets of each sample.
    samples: Vec<Targets<'a>>,
}

/// One run of the fragment function.
#[derive(Clone, Copy)]
struct Fragment {
    pixel: [u32; 2],
    /// A bit for each covered sample of the pixel.
    coverage: u32,
    /// The sample that it is run for, or 0.
    sample: usize,
    /// A bit for each sample that it may write.
    writes: u32,
}

/// A primitive, with what its producer gave.
struct Shaded<'a> {
    primitive: Primitive<'a>,
    assembled: &'a Assembled,
    vertices: Vec<&'a Outputs>,
    producer: &'a Signature,
}

impl<'a> Rasteriser<'a> {
    pub fn new(workload: &'a Workload<'a>, draw: &'a Draw, fragment: BoundFunction<'a>) -> Self {
        let positions = draw.state.sample_positions();
        let sample_positions = std::array::from_fn(|sample| positions[sample % positions.len()]);
        let samples = positions.iter().map(|_| Targets::cleared(draw)).collect();
        Self { workload, draw, fragment: BoundFunction { sample_positions, ..fragment }, samples }
    }

    /// Returns the pixels of each target.
    pub fn resolve(self) -> Vec<Vec<u8>> {
        Targets::resolve(self.samples)
    }

    pub fn draw(&mut self, producer: &Signature, batch: &Batch, scheduler: &mut Scheduler) -> Result<()> {
        let is_missing = |input: &&Field| {
            output_for(&producer.outputs, input).or(output_for(&producer.primitive_outputs, input)).is_none()
        };
        if let Some(Field { argument, .. }) = self.fragment.function.signature.inputs.iter().find(is_missing) {
            return Err(Error::Failed(format!(
                "Metal refuses the pipeline: the stage before does not write {argument}"
            )));
        }
        let vertices: Vec<Vertex> =
            batch.vertices.iter().map(|outputs| record_of(producer, outputs).for_rasteriser()).collect();
        for assembled in &batch.primitives {
            let indices = || assembled.indices.iter().copied();
            let shaded = Shaded {
                primitive: Primitive::new(indices().map(|index| &vertices[index]).collect(), self.draw.size),
                assembled,
                vertices: indices().map(|index| &batch.vertices[index]).collect(),
                producer,
            };
            let is_per_sample = self.fragment.function.inputs().any(|field| field.attribute == "sample_id");
            for quads in shaded.primitive.quads_at(self.draw.state.sample_positions()).chunks(SIMD_WIDTH / 4) {
                for sample in 0..if is_per_sample { self.samples.len() } else { 1 } {
                    let fragments = self.fragments(&shaded, quads, is_per_sample.then_some(sample));
                    self.shade(&shaded, &fragments, scheduler)?;
                }
            }
        }
        Ok(())
    }

    /// The fragments of some quads, for one sample or for whole pixels.
    fn fragments(&self, shaded: &Shaded<'_>, quads: &[Quad], sample: Option<usize>) -> Vec<Fragment> {
        let fragment = |pixel: [u32; 2]| {
            let coverage = shaded.primitive.coverage(pixel, self.draw.state.sample_positions());
            let writes = coverage & sample.map_or(u32::MAX, |sample| 1 << sample);
            Fragment { pixel, coverage, sample: sample.unwrap_or(0), writes }
        };
        quads.iter().flat_map(|quad| (0..4).map(|number| fragment(quad.pixel(number)))).collect()
    }

    /// Runs one SIMD-group of quads, and writes the samples that survive.
    fn shade(&mut self, shaded: &Shaded<'_>, fragments: &[Fragment], scheduler: &mut Scheduler) -> Result<()> {
        let function = self.fragment.function;
        let positions = self.draw.state.sample_positions();
        let thread = |(lane, fragment): (usize, &Fragment)| {
            let input = |field: &Field| match colour_target_of(field) {
                Some(target) => {
                    self.samples[fragment.sample].colour(target as usize, fragment.pixel).unwrap_or_default()
                }
                None => shaded.input(field, lane, fragment, positions[fragment.sample]),
            };
            let is_partial = (1..positions.len() as u32).contains(&fragment.coverage.count_ones());
            Thread {
                inputs: function.inputs().map(input).collect(),
                is_helper: fragment.writes == 0,
                centroid: if is_partial { positions[fragment.coverage.trailing_zeros() as usize] } else { [0.5; 2] },
                ..Thread::default()
            }
        };
        let mut threads: Vec<Thread> = fragments.iter().enumerate().map(thread).collect();
        let interpolate = |lane: usize, input: usize, offset: [f32; 2]| {
            shaded.varying(&function.signature.inputs[input], raster::within(fragments[lane].pixel, offset))
        };
        scheduler.run(&BoundFunction { interpolate: Some(&interpolate), ..self.fragment }, &mut threads)?;

        for (&Fragment { pixel, writes, .. }, thread) in fragments.iter().zip(&threads) {
            let result = |attribute: &str| output(&function.signature.outputs, &thread.outputs, attribute);
            for sample in (0..positions.len()).filter(|sample| writes >> sample & 1 != 0) {
                let is_kept = !thread.is_helper && result("sample_mask").is_none_or(|mask| mask[0] >> sample & 1 != 0);
                if is_kept {
                    self.write_colours(thread, pixel, sample);
                }
                if is_kept || function.signature.has_early_tests {
                    let interpolated = shaded.primitive.at(raster::centre(pixel)).depth as f32;
                    let depth = result("depth").map_or(interpolated, |words| f32::from_bits(words[0]));
                    self.samples[sample].write_depth(pixel, depth);
                }
            }
        }
        Ok(())
    }

    fn write_colours(&mut self, thread: &Thread, pixel: [u32; 2], sample: usize) {
        let outputs = || self.fragment.function.signature.outputs.iter().zip(&thread.outputs);
        let colour = |&[red, green, blue, alpha, ..]: &[u32; 8]| [red, green, blue, alpha];
        let second_source = outputs().find(|(field, _)| field.is_second_source());
        let factors = second_source.map_or([1f32.to_bits(); 4], |(_, words)| colour(words));
        for (field, words) in outputs().filter(|(field, _)| !field.is_second_source()) {
            if let Some(target) = colour_target_of(field) {
                let mask = self.workload.written_components(target);
                self.samples[sample].write_colour(target as usize, pixel, mask, colour(words), factors);
            }
        }
    }
}

impl Shaded<'_> {
    /// The position stays at the pixel's centre, and the coverage is the whole pixel's, even in a run for one sample.
    fn input(&self, field: &Field, lane: usize, fragment: &Fragment, sample_position: [f32; 2]) -> [u32; 4] {
        let centre = raster::centre(fragment.pixel);
        let floats = |numbers: [f64; 4]| numbers.map(|number| (number as f32).to_bits());
        let number = match field.attribute.as_str() {
            "user" if field.is_of_corners() => return self.at_corners(field),
            "user" if field.modifiers.iter().any(|modifier| modifier.starts_with("sample_")) => {
                return self.varying(field, raster::within(fragment.pixel, sample_position));
            }
            "user" => return self.varying(field, centre),
            "position" => {
                let sample = self.primitive.at(centre);
                return floats([centre[0], centre[1], sample.depth, sample.inverse_w]);
            }
            "point_coord" => {
                let [s, t] = self.primitive.point_coordinates(centre);
                return floats([s, t, 0.0, 0.0]);
            }
            "barycentric_coord" => {
                let [a, b, c] = self.weights(field, centre);
                return floats([a, b, c, 0.0]);
            }
            "front_facing" => self.primitive.faces_front().into(),
            "primitive_id" => self.of_primitive("primitive_id").unwrap_or(self.assembled.number),
            "sample_id" => fragment.sample as u32,
            "sample_mask" => fragment.coverage,
            "thread_index_in_simdgroup" => lane as u32,
            "thread_index_in_quadgroup" => lane as u32 % 4,
            layer_or_viewport => self.of_primitive(layer_or_viewport).unwrap_or(0),
        };
        [number, 0, 0, 0]
    }

    fn at_corners(&self, field: &Field) -> [u32; 4] {
        let Some(index) = output_for(&self.producer.outputs, field) else { return [0; 4] };
        std::array::from_fn(|corner| self.vertices[corner.min(self.vertices.len() - 1)][index][0])
    }

    fn of_primitive(&self, attribute: &str) -> Option<u32> {
        let own = output(&self.producer.primitive_outputs, &self.assembled.outputs, attribute);
        own.or(output(&self.producer.outputs, self.vertices[0], attribute)).map(|words| words[0])
    }

    fn weights(&self, field: &Field, place: [f64; 2]) -> [f64; 3] {
        let is_linear = field.modifiers.iter().chain([&field.ty]).any(|text| text.contains("no_perspective"));
        let sample = self.primitive.at(place);
        if is_linear { sample.linear } else { sample.perspective }
    }

    fn varying(&self, field: &Field, place: [f64; 2]) -> [u32; 4] {
        if let Some(index) = output_for(&self.producer.primitive_outputs, field) {
            return std::array::from_fn(|word| self.assembled.outputs[index][word]);
        }
        let Some(index) = output_for(&self.producer.outputs, field) else { return [0; 4] };
        if self.vertices.len() == 1 || field.modifiers.iter().any(|modifier| modifier == "flat") {
            return std::array::from_fn(|word| self.vertices[0][index][word]);
        }
        let weights = self.weights(field, place);
        std::array::from_fn(|word| {
            let values = self.vertices.iter().map(|vertex| f64::from(f32::from_bits(vertex[index][word])));
            (values.zip(weights).map(|(value, weight)| value * weight).sum::<f64>() as f32).to_bits()
        })
    }
}

/// The number of the target that a member with the attribute `color(n)` reads or writes.
fn colour_target_of(field: &Field) -> Option<u32> {
    if field.attribute == "color" { field.index() } else { None }
}

fn output_for(members: &[Field], input: &Field) -> Option<usize> {
    members.iter().position(|output| output.attribute == "user" && output.argument == input.argument)
}

pub(super) fn output(members: &[Field], outputs: &Outputs, attribute: &str) -> Option<[u32; 8]> {
    members.iter().position(|output| output.attribute == attribute).map(|index| outputs[index])
}

/// A vertex function's outputs, as the guest would have given them.
pub(super) fn record_of(producer: &Signature, outputs: &Outputs) -> Record {
    let mut record = Record::default();
    for (field, words) in producer.outputs.iter().zip(outputs) {
        let varying = generic_slot(field);
        for (index, &word) in (0..).zip(words) {
            match (field.attribute.as_str(), varying, index) {
                ("user", Some(slot), 0) => record.set(slot, word),
                // Metal's y = 1 is row 0.
                ("position", _, 1) => record.set(Slot::Position(1), (-f32::from_bits(word)).to_bits()),
                ("position", _, ..4) => record.set(Slot::Position(index), word),
                ("point_size", _, 0) => record.set(Slot::PointSize, word),
                ("clip_distance", ..) => record.set(Slot::ClipDistance(index), word),
                _ => {}
            }
        }
    }
    record
}

/// The word that a member with the attribute `user(locnL_C)` carries.
fn generic_slot(field: &Field) -> Option<Slot> {
    let (location, component) = field.argument.strip_prefix("locn")?.split_once('_')?;
    Some(Slot::Generic(4 * location.parse::<u8>().ok()? + component.parse::<u8>().ok()?))
}
