//! Draws: vertex functions, the software rasteriser, and fragment functions in quads with helper lanes.

use shaderlift_host::Stage;
use shaderlift_msl::stand_in::Field;

use super::SIMD_WIDTH;
use super::program::{Function, Program};
use super::resources::Resources;
use super::threads::{Launch, Scheduler, Thread};
use crate::case::{Draw, Format};
use crate::error::{Error, Result};
use crate::job::Job;
use crate::software::raster::{self, Primitive, Quad, Vertex};

/// A draw in progress.
struct Pass<'a> {
    job: &'a Job<'a>,
    draw: &'a Draw,
    vertex: Launch<'a>,
    fragment: Launch<'a>,
    targets: Vec<Vec<u8>>,
}

/// A primitive, with what its vertex functions gave.
struct Shaded<'a> {
    primitive: Primitive<'a>,
    number: u32,
    vertices: Vec<&'a Thread>,
    producer: &'a Function,
}

/// Gives the pixels of each target.
pub(super) fn draw(
    job: &Job<'_>,
    draw: &Draw,
    program: &Program,
    resources: &Resources,
    scheduler: &mut Scheduler,
) -> Result<Vec<Vec<u8>>> {
    let launch = |stage: Stage| {
        let (index, function) = program.function(stage)?;
        Ok::<_, Error>(Launch {
            function,
            buffers: &resources.buffers[index],
            images: &resources.images,
            shared: 0,
            interpolate: None,
        })
    };
    let targets = draw.targets.iter().map(|target| vec![0; draw.pixels() * target.format.bytes()]).collect();
    let mut pass = Pass { job, draw, vertex: launch(Stage::Vertex)?, fragment: launch(Stage::Fragment)?, targets };
    let producer = pass.vertex.function;
    if let Some(input) =
        pass.fragment.function.signature.inputs.iter().find(|input| output_for(producer, input).is_none())
    {
        return Err(Error::Failed(format!(
            "Metal refuses the pipeline: the vertex function does not write {}",
            input.argument
        )));
    }
    for instance in 0..draw.instances {
        let mut threads: Vec<Thread> = (0..draw.count).map(|vertex| pass.vertex_thread(vertex, instance)).collect();
        threads.chunks_mut(SIMD_WIDTH).try_for_each(|group| scheduler.run(&pass.vertex, group))?;
        let vertices: Vec<Vertex> = threads.iter().map(|thread| for_rasteriser(producer, thread)).collect();
        for (number, indices) in (0..).zip(raster::assemble(draw.topology, draw.count)) {
            let primitive = Primitive::new(indices.iter().map(|&index| &vertices[index]).collect(), draw.size);
            let shaded = Shaded {
                primitive,
                number,
                vertices: indices.iter().map(|&index| &threads[index]).collect(),
                producer,
            };
            shaded
                .primitive
                .quads()
                .chunks(SIMD_WIDTH / 4)
                .try_for_each(|quads| pass.shade(&shaded, quads, scheduler))?;
        }
    }
    Ok(pass.targets)
}

impl Pass<'_> {
    fn vertex_thread(&self, vertex: u32, instance: u32) -> Thread {
        let input = |field: &Field| match field.attribute.as_str() {
            "attribute" => match self.draw.attributes.iter().find(|given| Some(given.location) == field.index()) {
                Some(given) => given.format.decode(&given.data[vertex as usize * given.format.bytes()..]),
                None => [0, 0, 0, if field.ty == "float4" { 1f32.to_bits() } else { 1 }],
            },
            "vertex_id" => [vertex; 4],
            "instance_id" => [instance; 4],
            // A case's base vertex and base instance are 0.
            _ => [0; 4],
        };
        Thread { inputs: self.vertex.function.inputs().map(input).collect(), ..Thread::default() }
    }

    /// Runs one SIMD-group of quads, and writes the pixels that survive.
    fn shade(&mut self, shaded: &Shaded<'_>, quads: &[Quad], scheduler: &mut Scheduler) -> Result<()> {
        let (function, pixel) = (self.fragment.function, |lane: usize| quads[lane / 4].pixel(lane % 4));
        let is_covered = |lane: usize| quads[lane / 4].covered[lane % 4];
        let thread = |lane: usize| Thread {
            inputs: function.inputs().map(|field| shaded.input(field, lane, pixel(lane), is_covered(lane))).collect(),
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
        scheduler.run(&Launch { interpolate: Some(&interpolate), ..self.fragment }, &mut threads)?;
        for (lane, thread) in threads.iter().enumerate().filter(|(lane, _)| is_covered(*lane)) {
            let is_kept =
                !thread.is_helper && output(function, thread, "sample_mask").is_none_or(|mask| mask[0] & 1 != 0);
            let [x, y] = pixel(lane);
            let index = (y * self.draw.size[0] + x) as usize;
            if is_kept {
                self.write_colours(thread, index);
            }
            if self.draw.has_depth() && (is_kept || function.signature.has_early_tests) {
                let own = output(function, thread, "depth").map(|words| f32::from_bits(words[0]));
                let depth = own.unwrap_or(shaded.primitive.at(raster::centre([x, y])).depth as f32).clamp(0.0, 1.0);
                Format::DEPTH
                    .encode([depth.to_bits(); 4], &mut self.targets[self.draw.colour_targets().len()][4 * index..]);
            }
        }
        Ok(())
    }

    fn write_colours(&mut self, thread: &Thread, pixel: usize) {
        for (field, words) in self.fragment.function.signature.outputs.iter().zip(&thread.outputs) {
            let Some(number) = field.index().filter(|_| field.attribute == "color") else { continue };
            let Some(target) = self.draw.colour_targets().get(number as usize) else { continue };
            let (bytes, mask) = (
                &mut self.targets[number as usize][pixel * target.format.bytes()..],
                self.job.written_components(number),
            );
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
            "primitive_id" => self.number,
            "sample_id" => 0,
            "sample_mask" => is_covered.into(),
            "thread_index_in_simdgroup" => lane as u32,
            "thread_index_in_quadgroup" => lane as u32 % 4,
            layer_or_viewport => output(self.producer, self.vertices[0], layer_or_viewport).map_or(0, |words| words[0]),
        };
        [number, 0, 0, 0]
    }

    fn weights(&self, field: &Field, place: [f64; 2]) -> [f64; 3] {
        let is_linear = field.modifiers.iter().chain([&field.ty]).any(|text| text.contains("no_perspective"));
        let sample = self.primitive.at(place);
        if is_linear { sample.linear } else { sample.perspective }
    }

    fn varying(&self, field: &Field, place: [f64; 2]) -> [u32; 4] {
        let Some(index) = output_for(self.producer, field) else { return [0; 4] };
        if self.vertices.len() == 1 || field.modifiers.iter().any(|modifier| modifier == "flat") {
            return std::array::from_fn(|word| self.vertices[0].outputs[index][word]);
        }
        let weights = self.weights(field, place);
        std::array::from_fn(|word| {
            let values = self.vertices.iter().map(|vertex| f64::from(f32::from_bits(vertex.outputs[index][word])));
            (values.zip(weights).map(|(value, weight)| value * weight).sum::<f64>() as f32).to_bits()
        })
    }
}

fn output_for(producer: &Function, input: &Field) -> Option<usize> {
    producer.signature.outputs.iter().position(|output| output.attribute == "user" && output.argument == input.argument)
}

fn output(function: &Function, thread: &Thread, attribute: &str) -> Option<[u32; 8]> {
    function
        .signature
        .outputs
        .iter()
        .position(|output| output.attribute == attribute)
        .map(|index| thread.outputs[index])
}

fn for_rasteriser(function: &Function, thread: &Thread) -> Vertex {
    let floats = |attribute: &str| output(function, thread, attribute).unwrap_or_default().map(f32::from_bits);
    let [x, y, z, w, ..] = floats("position");
    // Metal's y = 1 is row 0.
    Vertex {
        position: [x, -y, z, w],
        point_size: floats("point_size")[0],
        clip_distances: floats("clip_distance").into(),
    }
}
