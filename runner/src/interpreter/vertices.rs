//! Runs a vertex shader over a draw's vertices.

use shaderlift_host::abi::row;
use shaderlift_ir::interpreter::{Group, Interpreter, Request, Trap};
use shaderlift_ir::{Class, Immediate, Module, Op, Slot, System};
use shaderlift_passes::support::epilogue::{default_bits, slots_of};

use super::{Invocation, Launch, Noise, StageIo};
use crate::case::{Draw, Encoding};
use crate::software::record::Record;

/// How many vertices run together.
const BATCH: u32 = 64;
/// The relative error of converting a normalised attribute.
const CONVERSION_ERROR: f64 = 1.0 / (1 << 21) as f64;

/// What a vertex shader has given for one vertex.
#[derive(Clone, Default)]
pub(super) struct Shaded {
    pub record: Record,
    pub layer: u32,
    pub viewport: u32,
    written: Vec<Slot>,
}

impl From<Record> for Shaded {
    fn from(record: Record) -> Self {
        Self { record, ..Self::default() }
    }
}

impl Shaded {
    /// The words that the shader wrote.
    pub fn outputs(&self) -> impl Iterator<Item = u32> {
        self.written.iter().map(|&slot| self.record.get(slot))
    }

    fn write(&mut self, slot: Slot, bits: u32) {
        match slot {
            Slot::Layer => self.layer = bits,
            Slot::Viewport => self.viewport = bits,
            _ => self.record.set(slot, bits),
        }
        self.written.push(slot);
    }

    /// Maps a depth of -w to w onto the rasteriser's 0 to w.
    fn convert_depth(&mut self) {
        let [.., z, w] = self.record.0[row::POSITION as usize].map(f32::from_bits);
        self.record.set(Slot::Position(2), ((z + w) * 0.5).to_bits());
    }
}

struct VertexIo<'a> {
    draw: &'a Draw,
    module: &'a Module,
    instance: u32,
    /// The index of each lane's vertex.
    indices: Vec<u32>,
    base_vertex: u32,
    vertices: &'a mut [Shaded],
}

impl Launch<'_> {
    pub(super) fn run_vertices(
        &mut self,
        program: usize,
        shader: &mut Interpreter,
        draw: &Draw,
        instance: u32,
    ) -> Result<Vec<Shaded>, Trap> {
        let module = shader.module();
        let indices = draw.state.indices.as_ref().filter(|_| !self.machine.shader_reads_indices());
        let mut vertices = vec![Shaded::default(); draw.count as usize];
        let outputs = slots_of(&module.entry, Op::Output);
        for vertex in &mut vertices {
            for &slot in &outputs {
                vertex.record.set(slot, self.noise.undefined(default_bits(slot)));
            }
        }
        for (first, vertices) in (0..).step_by(BATCH as usize).zip(vertices.chunks_mut(BATCH as usize)) {
            let places = first..first + vertices.len() as u32;
            let invocations: Vec<_> = places.clone().map(|index| Invocation::Vertex { index, instance }).collect();
            self.machine.begin(program, &invocations);
            let group = Group { invocations: places.len() as u32, id: [0; 3], count: [1; 3], helpers: 0 };
            let mut io = VertexIo {
                draw,
                module,
                instance,
                indices: places.map(|place| indices.map_or(place, |indices| indices.vertex(place))).collect(),
                base_vertex: indices.map_or(0, |indices| indices.base_vertex.cast_unsigned()),
                vertices,
            };
            self.run(shader, group, &mut io)?;
        }
        if self.is_literal && draw.state.symmetric_depth {
            for vertex in &mut vertices {
                vertex.convert_depth();
            }
        }
        Ok(vertices)
    }
}

impl VertexIo<'_> {
    /// An attribute or an element that the draw lacks is (0, 0, 0, 1).
    fn attribute(&self, word: u8, vertex: u32, noise: &mut Noise) -> u32 {
        let location = usize::from(word / 4);
        let component = usize::from(word % 4);
        let Some(attribute) = self.draw.attributes.iter().find(|given| given.location as usize == location) else {
            let is_float = self.module.attribute_classes.get(location).is_none_or(|class| *class == Class::Float);
            return if is_float { default_bits(Slot::Generic(word)) } else { u32::from(component == 3) };
        };
        let divisor = attribute.fetch.map_or(0, |fetch| fetch.divisor);
        let index = self.instance.checked_div(divisor).unwrap_or(vertex);
        let element = attribute.data.chunks_exact(attribute.format.bytes()).nth(index as usize);
        let format = attribute.format;
        let word = element.map_or(format.default_texel(), |bytes| format.decode(bytes))[component];
        if !matches!(format.encoding, Encoding::Unorm | Encoding::Snorm) {
            return word;
        }
        let exact = f64::from(f32::from_bits(word));
        (noise.near(exact, CONVERSION_ERROR * exact.abs()) as f32).to_bits()
    }
}

impl StageIo for VertexIo<'_> {
    fn answer(&mut self, request: &Request, lane: usize, noise: &mut Noise) -> Option<u32> {
        let inst = &request.function[request.value];
        Some(match (inst.op, inst.immediate) {
            (_, Immediate::System(System::VertexIndex)) => self.indices[lane],
            (_, Immediate::System(System::InstanceIndex)) => self.instance,
            (_, Immediate::System(System::BaseVertex)) => self.base_vertex,
            (_, Immediate::System(System::BaseInstance | System::DrawIndex)) => 0,
            // No host gives a vertex its primitive's number. A translation takes it in the fragment stage.
            (_, Immediate::System(System::PrimitiveId)) => noise.undefined(0),
            (Op::Input, Immediate::Slot(Slot::Generic(word))) => self.attribute(word, self.indices[lane], noise),
            (Op::Output, Immediate::Slot(slot)) => {
                self.vertices[lane].write(slot, request.bits(inst.arg(0), lane) as u32);
                0
            }
            _ => return None,
        })
    }
}
