//! What follows the vertices: the software rasteriser, and fragment functions in quads with helper lanes.

use shaderlift_msl::stand_in::{Field, Signature};

use super::SIMD_WIDTH;
use super::threads::{BoundFunction, Scheduler, Thread};
use crate::case::{Draw, Format};
use crate::error::{Error, Result};
use crate::software::raster::{self, Primitive, Quad, Vertex};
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
    fragment: BoundFunction<'a>,
    pub targets: Vec<Vec<u8>>,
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
        let targets = draw.targets.iter().map(|target| vec![0; draw.pixels() * target.format.bytes()]).collect();
        Self { workload, draw, fragment, targets }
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
        let vertices: Vec<Vertex> = batch.vertices.iter().map(|outputs| for_rasteriser(producer, outputs)).collect();
        for assembled in &batch.primitives {
            let indices = || assembled.indices.iter().copied();
            let shaded = Shaded {
                primitive: Primitive::new(indices().map(|index| &vertices[index]).collect(), self.draw.size),
                assembled,
                vertices: indices().map(|index| &batch.vertices[index]).collect(),
                producer,
            };
            for quads in shaded.primitive.quads().chunks(SIMD_WIDTH / 4) {
                self.shade(&shaded, quads, scheduler)?;
            }
        }
        Ok(())
    }

    /// Runs one SIMD-group of quads, and writes the pixels that survive.
    fn shade(&mut self, shaded: &Shaded<'_>, quads: &[Quad], scheduler: &mut Scheduler) -> Result<()> {
        let function = self.fragment.function;
        let pixel = |lane: usize| quads[lane / 4].pixel(lane % 4);
        let is_covered = |lane: usize| quads[lane / 4].covered[lane % 4];
        let input = |field: &Field, lane: usize| match colour_target_of(field) {
            Some(target) => self.held(target as usize, pixel(lane)).unwrap_or_default(),
            None => shaded.input(field, lane, pixel(lane), is_covered(lane)),
        };
        let thread = |lane: usize| Thread {
            inputs: function.inputs().map(|field| input(field, lane)).collect(),
            is_helper: !is_covered(lane),
            ..Thread::default()
        };
        let mut threads: Vec<Thread> = (0..4 * quads.len()).map(thread).collect();
        let interpolate = |lane: usize, input: usize, offset: [f32; 2]| {
            shaded.varying(
                &function.signature.inputs[input],
                [0, 1].map(|axis| f64::from(pixel(lane)[axis]) + f64::from(offset[axis])),
            )
        };
        scheduler.run(&BoundFunction { interpolate: Some(&interpolate), ..self.fragment }, &mut threads)?;
        for (lane, thread) in threads.iter().enumerate().filter(|(lane, _)| is_covered(*lane)) {
            let result = |attribute: &str| output(&function.signature.outputs, &thread.outputs, attribute);
            let is_kept = !thread.is_helper && result("sample_mask").is_none_or(|mask| mask[0] & 1 != 0);
            let [x, y] = pixel(lane);
            let index = (y * self.draw.size[0] + x) as usize;
            if is_kept {
                self.write_colours(thread, index);
            }
            if self.draw.has_depth() && (is_kept || function.signature.has_early_tests) {
                let own = result("depth").map(|words| f32::from_bits(words[0]));
                let depth = own.unwrap_or(shaded.primitive.at(raster::centre([x, y])).depth as f32).clamp(0.0, 1.0);
                Format::DEPTH
                    .encode([depth.to_bits(); 4], &mut self.targets[self.draw.colour_targets().len()][4 * index..]);
            }
        }
        Ok(())
    }

    /// What a target holds, if it and the pixel exist.
    fn held(&self, target: usize, [x, y]: [u32; 2]) -> Option<[u32; 4]> {
        let format = self.draw.colour_targets().get(target)?.format;
        let [width, height] = self.draw.size;
        (x < width && y < height)
            .then(|| format.decode(&self.targets[target][(y * width + x) as usize * format.bytes()..]))
    }

    fn write_colours(&mut self, thread: &Thread, pixel: usize) {
        let colours = || self.fragment.function.signature.outputs.iter().zip(&thread.outputs);
        let factors = colours().find(|(field, _)| self.draw.state.dual_source && field.is_second_source());
        for (field, words) in colours().filter(|(field, _)| !field.is_second_source()) {
            let words: [u32; 4] = std::array::from_fn(|channel| match factors {
                Some((_, factors)) => (f32::from_bits(words[channel]) * f32::from_bits(factors[channel])).to_bits(),
                None => words[channel],
            });
            let Some(number) = colour_target_of(field) else { continue };
            let Some(target) = self.draw.colour_targets().get(number as usize) else { continue };
            let bytes = &mut self.targets[number as usize][pixel * target.format.bytes()..];
            let mask = self.workload.written_components(number);
            let old = target.format.decode(bytes);
            target.format.encode(
                std::array::from_fn(|channel| if mask >> channel & 1 != 0 { words[channel] } else { old[channel] }),
                bytes,
            );
        }
    }
}

impl Shaded<'_> {
    fn input(&self, field: &Field, lane: usize, pixel: [u32; 2], is_covered: bool) -> [u32; 4] {
        let centre = raster::centre(pixel);
        let floats = |numbers: [f64; 4]| numbers.map(|number| (number as f32).to_bits());
        let number = match field.attribute.as_str() {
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
            "sample_id" => 0,
            "sample_mask" => is_covered.into(),
            "thread_index_in_simdgroup" => lane as u32,
            "thread_index_in_quadgroup" => lane as u32 % 4,
            layer_or_viewport => self.of_primitive(layer_or_viewport).unwrap_or(0),
        };
        [number, 0, 0, 0]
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

fn for_rasteriser(producer: &Signature, outputs: &Outputs) -> Vertex {
    let floats =
        |attribute: &str| output(&producer.outputs, outputs, attribute).unwrap_or_default().map(f32::from_bits);
    let [x, y, z, w, ..] = floats("position");
    // Metal's y = 1 is row 0.
    Vertex {
        position: [x, -y, z, w],
        point_size: floats("point_size")[0],
        clip_distances: floats("clip_distance").into(),
    }
}
