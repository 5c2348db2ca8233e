//! Rasterises a draw's primitives, and runs a fragment shader on them in quads with helper lanes.

use shaderlift_ir::interpreter::{Group, Interpreter, LaneMask, Request, Trap};
use shaderlift_ir::{Immediate, Interpolation, Module, Op, Slot, Stage, System};
use shaderlift_passes::support::epilogue::slots_of;

use super::vertices::Shaded;
use super::{Invocation, Launch, Noise, StageIo};
use crate::case::Draw;
use crate::software::raster::{self, Primitive, Sample, Vertex};
use crate::software::targets::Targets;

/// How many fragments run together. It is the widest warp of any guest.
const BATCH: usize = 64;
const QUAD: usize = 4;
/// The error of an interpolated value, relative to the greatest at any vertex.
const INTERPOLATION_ERROR: f64 = 1.0 / (1 << 18) as f64;
/// GPUs put vertices on a grid with this many steps to a pixel, and offsets within a pixel on one with the second.
const VERTEX_GRID: f32 = 256.0;
const OFFSET_GRID: f64 = 16.0;
const COLOUR_WORDS: usize = 32;

pub(super) struct Rasteriser<'a> {
    draw: &'a Draw,
    has_vertex_program: bool,
    pub targets: Targets<'a>,
}

/// A primitive, with the outputs of its vertices. The provoking vertex is first.
struct Assembled<'a> {
    primitive: Primitive<'a>,
    vertices: Vec<&'a Shaded>,
    number: u32,
}

/// One lane.
#[derive(Clone)]
struct Fragment<'a> {
    assembled: &'a Assembled<'a>,
    pixel: [u32; 2],
    is_covered: bool,
    centre: Sample,
    colours: [Option<u32>; COLOUR_WORDS],
    depth: Option<f32>,
    sample_mask: u32,
}

/// How quads are put into warps, which is the host's choice.
#[derive(Clone, Copy)]
enum Packing {
    Full,
    Random,
}

impl Packing {
    /// Small batches are slow, so only some disturbed runs have them.
    fn choose(noise: &mut Noise) -> Self {
        if noise.random().is_some_and(|random| random.u8(..4) == 0) { Self::Random } else { Self::Full }
    }

    /// The lanes at the start of a batch that cover nothing, and the most lanes that follow.
    fn next_batch(self, noise: &mut Noise) -> (usize, usize) {
        match (self, noise.random()) {
            (Self::Random, Some(random)) => (QUAD * random.usize(..2), QUAD * random.usize(1..=4)),
            _ => (0, BATCH),
        }
    }
}

struct FragmentIo<'a, 'b> {
    module: &'a Module,
    /// Whether an input that is a copy of a location must be taken from that location.
    follows_copies: bool,
    fragments: &'a mut [Fragment<'b>],
}

impl<'a> Rasteriser<'a> {
    pub fn new(draw: &'a Draw, has_vertex_program: bool) -> Self {
        Self { draw, has_vertex_program, targets: Targets::cleared(draw) }
    }

    /// Draws one instance, and adds the words that the shader gives to `outputs`.
    pub fn draw(
        &mut self,
        launch: &mut Launch,
        program: usize,
        shader: &mut Interpreter,
        vertices: &[Shaded],
        outputs: &mut Vec<u32>,
    ) -> Result<(), Trap> {
        let places: Vec<Vertex> = vertices.iter().map(|vertex| self.place(vertex, &mut launch.noise)).collect();
        let assemble = |(number, indices): (u32, Vec<usize>)| Assembled {
            primitive: Primitive::new(indices.iter().map(|&index| &places[index]).collect(), self.draw.size),
            vertices: indices.iter().map(|&index| &vertices[index]).collect(),
            number,
        };
        let primitives: Vec<_> =
            (0..).zip(raster::assemble(self.draw.topology, self.draw.count)).map(assemble).collect();
        let mut pending = primitives.iter().flat_map(Assembled::fragments);
        let module = shader.module();
        let slots = slots_of(&module.entry, Op::Output);
        let packing = Packing::choose(&mut launch.noise);
        loop {
            let (idle, covering) = packing.next_batch(&mut launch.noise);
            let mut fragments: Vec<Fragment> = pending.by_ref().take(covering).collect();
            if fragments.is_empty() {
                return Ok(());
            }
            let helper = |lane: usize| Fragment { is_covered: false, ..fragments[lane % QUAD].clone() };
            let helpers: Vec<Fragment> = (0..idle).map(helper).collect();
            fragments.splice(..0, helpers);
            let invocations: Vec<_> = fragments.iter().map(|fragment| Invocation::Pixel(fragment.pixel)).collect();
            launch.machine.begin(program, &invocations);
            let helpers = fragments.iter().rfold(0, |mask, it| mask << 1 | LaneMask::from(!it.is_covered));
            let group = Group { invocations: fragments.len() as u32, id: [0; 3], count: [1; 3], helpers };
            let follows_copies = self.has_vertex_program && launch.is_literal;
            launch.run(shader, group, &mut FragmentIo { module, follows_copies, fragments: &mut fragments })?;

            for (lane, fragment) in fragments.iter().enumerate().filter(|(_, fragment)| fragment.is_covered) {
                let is_kept = shader.helpers() >> lane & 1 == 0 && fragment.sample_mask & 1 != 0;
                if is_kept {
                    self.write_colours(fragment, &slots, &mut launch.noise, outputs);
                }
                if is_kept || matches!(module.stage, Stage::Fragment(tests) if tests.early_tests) {
                    outputs.extend(self.write_depth(fragment, &mut launch.noise));
                }
            }
        }
    }

    /// A disturbed run moves each vertex to a neighbouring point of the grid.
    fn place(&self, shaded: &Shaded, noise: &mut Noise) -> Vertex {
        let mut vertex = shaded.record.for_rasteriser();
        let w = vertex.position[3];
        if let Some(random) = noise.random().filter(|_| w > 0.0) {
            for (at, side) in vertex.position.iter_mut().zip(self.draw.size) {
                let steps = VERTEX_GRID * side as f32 / 2.0;
                let exact = *at / w * steps;
                let snapped = if random.bool() { exact.floor() } else { exact.ceil() };
                if snapped != exact {
                    *at = snapped / steps * w;
                }
            }
        }
        vertex
    }

    /// A component that the shader writes only on other paths is undefined.
    fn write_colours(&mut self, fragment: &Fragment, slots: &[Slot], noise: &mut Noise, outputs: &mut Vec<u32>) {
        let mut written = 0u32;
        let mut words = [0; COLOUR_WORDS];
        for &slot in slots {
            if let Slot::Color(word) = slot {
                let given = fragment.colours[usize::from(word)];
                written |= 1 << word;
                words[usize::from(word)] = given.unwrap_or_else(|| noise.undefined(0));
                outputs.extend(given);
            }
        }
        let colours = words.as_chunks::<4>().0;
        for (target, &colour) in colours.iter().enumerate().take(self.draw.colour_targets().len()) {
            self.targets.write_colour(target, fragment.pixel, written >> (4 * target), colour, colours[1]);
        }
    }

    /// Returns the bits of the depth, if the draw has a depth buffer.
    fn write_depth(&mut self, fragment: &Fragment, noise: &mut Noise) -> Option<u32> {
        let depth = match fragment.depth {
            Some(own) if (0.0..=1.0).contains(&own) => own,
            // Vulkan leaves the buffer undefined.
            Some(own) => noise.random().map_or(own, |random| random.f32()),
            None => noise.near(fragment.centre.depth, INTERPOLATION_ERROR) as f32,
        };
        self.targets.write_depth(fragment.pixel, depth);
        self.draw.has_depth().then_some(depth.to_bits())
    }
}

impl<'a> Assembled<'a> {
    fn fragments(&'a self) -> impl Iterator<Item = Fragment<'a>> {
        let lanes = self.primitive.quads().into_iter().flat_map(|quad| (0..4).map(move |lane| (quad, lane)));
        lanes.map(|(quad, lane)| Fragment {
            assembled: self,
            pixel: quad.pixel(lane),
            is_covered: quad.covered[lane],
            centre: self.primitive.at(raster::centre(quad.pixel(lane))),
            colours: [None; COLOUR_WORDS],
            depth: None,
            sample_mask: u32::MAX,
        })
    }

    fn interpolate(&self, slot: Slot, mode: Interpolation, at: &Sample, noise: &mut Noise) -> u32 {
        if mode == Interpolation::Flat {
            return self.vertices[0].record.get(slot);
        }
        let weights = if mode == Interpolation::Linear { at.linear } else { at.perspective };
        let values = || self.vertices.iter().map(|vertex| f64::from(f32::from_bits(vertex.record.get(slot))));
        let exact = values().zip(weights).map(|(value, weight)| value * weight).sum();
        let greatest = values().map(f64::abs).fold(0.0, f64::max);
        match bits(noise.near(exact, greatest * INTERPOLATION_ERROR)) {
            word if exact.is_finite() => word,
            word => noise.undefined(word),
        }
    }
}

fn bits(number: f64) -> u32 {
    (number as f32).to_bits()
}

impl Fragment<'_> {
    fn system(&self, system: System, noise: &mut Noise) -> Option<u32> {
        let centre = raster::centre(self.pixel);
        let primitive = &self.assembled.primitive;
        Some(match system {
            System::FragCoord(axis @ (0 | 1)) => bits(centre[usize::from(axis)]),
            System::FragCoord(2) => bits(noise.near(self.centre.depth, INTERPOLATION_ERROR)),
            System::FragCoord(_) => bits(self.centre.inverse_w * noise.near(1.0, INTERPOLATION_ERROR)),
            System::PointCoord(axis) if self.assembled.vertices.len() == 1 => {
                bits(noise.near(primitive.point_coordinates(centre)[usize::from(axis)], INTERPOLATION_ERROR))
            }
            System::PointCoord(_) => noise.undefined(0),
            System::FrontFacing => primitive.faces_front().into(),
            System::PrimitiveId => self.assembled.number,
            System::SampleId => 0,
            System::SamplePosition(_) => bits(0.5),
            System::SampleMask => self.is_covered.into(),
            _ => return None,
        })
    }

    /// The primitive at so many pixels from the centre. Hosts reach half a pixel, on a grid.
    fn displaced(&self, offset: [f32; 2], noise: &mut Noise) -> Sample {
        let centre = raster::centre(self.pixel);
        self.assembled.primitive.at([0, 1].map(|axis| {
            let offset = f64::from(offset[axis]);
            let beyond = (offset.abs() - 0.5).max(0.0);
            let is_on_grid = (offset * OFFSET_GRID).fract() == 0.0 && (-0.5..0.5).contains(&offset);
            noise.near(centre[axis] + offset, if is_on_grid { 0.0 } else { beyond + 1.0 / OFFSET_GRID })
        }))
    }
}

impl FragmentIo<'_, '_> {
    /// Where the vertices hold an input, and how it is interpolated.
    fn source_of(&self, slot: Slot) -> (Slot, Interpolation) {
        let Slot::Generic(word) = slot else { return (slot, Interpolation::Perspective) };
        let location = word / 4;
        let mode = self.module.interpolation.get(usize::from(location)).copied().unwrap_or_default();
        match self.module.location_copies.iter().find(|(_, copy)| self.follows_copies && *copy == Some(location)) {
            Some((original, _)) => (Slot::Generic(4 * (original % 32) + word % 4), mode),
            None => (slot, mode),
        }
    }

    fn input(&self, request: &Request, lane: usize, slot: Slot, noise: &mut Noise) -> u32 {
        let inst = &request.function[request.value];
        let operand = |index: usize| request.bits(inst.arg(index), lane) as u32;
        let fragment = &self.fragments[lane];
        let assembled = fragment.assembled;
        let (slot, mode) = self.source_of(slot);
        match (inst.op, slot) {
            (_, Slot::Layer) => assembled.vertices[0].layer,
            (_, Slot::Viewport) => assembled.vertices[0].viewport,
            (_, Slot::PrimitiveId) => assembled.number,
            (Op::InputOfVertex, _) if operand(0) == 0 => assembled.vertices[0].record.get(slot),
            // Code that interpolates by itself is translated to the host's interpolation, and then gets its error.
            (Op::InputOfVertex, _) => {
                let vertex = (operand(0) as usize).min(assembled.vertices.len() - 1);
                let word = assembled.vertices[vertex].record.get(slot);
                let exact = f64::from(f32::from_bits(word));
                if exact.is_nan() { word } else { bits(noise.near(exact, exact.abs() * INTERPOLATION_ERROR)) }
            }
            (Op::InputAtOffset, _) => {
                let at = fragment.displaced([operand(0), operand(1)].map(f32::from_bits), noise);
                assembled.interpolate(slot, mode, &at, noise)
            }
            (Op::InputAtSample, _) if operand(0) != 0 => {
                let at_only_sample = assembled.interpolate(slot, mode, &fragment.centre, noise);
                noise.undefined(at_only_sample)
            }
            _ => assembled.interpolate(slot, mode, &fragment.centre, noise),
        }
    }
}

impl StageIo for FragmentIo<'_, '_> {
    fn answer(&mut self, request: &Request, lane: usize, noise: &mut Noise) -> Option<u32> {
        let inst = &request.function[request.value];
        let fragment = &mut self.fragments[lane];
        let mut weight = |weights: [f64; 3]| bits(noise.near(weights[inst.index()], INTERPOLATION_ERROR));
        Some(match (inst.op, inst.immediate) {
            (Op::Barycentric, _) => weight(fragment.centre.perspective),
            (Op::LinearBarycentric, _) => weight(fragment.centre.linear),
            (Op::Output, Immediate::Slot(slot)) => {
                let word = request.bits(inst.arg(0), lane) as u32;
                match slot {
                    Slot::Color(number) => fragment.colours[usize::from(number)] = Some(word),
                    Slot::Depth => fragment.depth = Some(f32::from_bits(word)),
                    _ => fragment.sample_mask = word,
                }
                0
            }
            (_, Immediate::System(system)) => fragment.system(system, noise)?,
            (_, Immediate::Slot(slot)) => self.input(request, lane, slot, noise),
            _ => return None,
        })
    }
}
