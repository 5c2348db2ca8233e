//! A workload's draw or dispatch in the terms of the [pipeline binder](shaderlift_host::pipeline).

use std::sync::Arc;

use shaderlift_host::abi::{self, attribute};
use shaderlift_host::binder::{AlphaTest, FeedbackWord};
use shaderlift_host::library::Key;
use shaderlift_host::pipeline::{
    self, AttributeLayout, ColourTarget, Data, IndexBuffer, Linked, StageState, VertexAttribute, Work,
};
use shaderlift_host::variants;

use crate::case::{Attribute, CaseProgram, Draw, Encoding, Fetch, Format, State, Topology};
use crate::error::{Error, Result};
use crate::workload::Workload;

impl Workload<'_> {
    /// Its shaders, in the order of its stages. Workloads that have the same shaders may share this.
    pub fn link(&self) -> Result<Arc<Linked>> {
        let shaders = self.stages.iter().map(|stage| stage.shader).chain(self.replay);
        let shaders = (0..).zip(shaders).map(|(number, shader)| {
            Arc::new(variants::Shader::translated(Key(number), shader.code.clone(), shader.reflection.clone()))
        });
        Ok(Linked::new(shaders.collect())?)
    }

    /// Calls `launch` with the state of each stage, and with the draw or dispatch.
    pub fn with_work<T>(&self, launch: impl FnOnce(&[StageState<'_>], Work<'_>) -> T) -> T {
        let programs = self.stages.iter().map(|stage| &*stage.program);
        let banks_of = |program| (0..abi::MAX_CONSTANT_SLOTS).map(|bank| CaseProgram::bank(program, bank)).collect();
        let banks: Vec<Vec<&[u8]>> = programs.clone().map(banks_of).collect();
        let user_words: Vec<Vec<u32>> = programs.clone().map(CaseProgram::user_words).collect();
        let mut stages = Vec::new();
        for ((program, banks), user_words) in programs.zip(&banks).zip(&user_words) {
            let code_address = program.code_address.map_or(0, |address| address.0);
            stages.push(StageState { banks, user_words, code_address, ..StageState::new(Key(stages.len() as u64)) });
        }

        let arguments = self.indirect.map(|indirect| indirect.arguments);
        let Some(draw @ Draw { state, .. }) = &self.case.draw else {
            let (groups, group_size) = self.case.dispatch.as_ref().map(|it| (it.groups, it.local)).unwrap_or_default();
            let dispatch = pipeline::Dispatch { groups, group_size, arguments, runs_shader: !self.takes_shortcuts };
            return launch(&stages, Work::Dispatch(&dispatch));
        };
        let attributes: Vec<_> = draw.attributes.iter().map(vertex_attribute).collect();
        let targets: Vec<_> = draw.colour_targets().iter().map(|target| colour_target(target.format)).collect();
        let described = pipeline::Draw {
            topology: draw.topology.into(),
            vertices: draw.count,
            instances: draw.instances,
            patch_vertices: draw.patch_vertices,
            groups: draw.groups,
            indices: self.indices(state),
            arguments,
            attributes: &attributes,
            fetches_vertices: draw.needs_vertex_fetch(),
            targets: &targets,
            symmetric_depth: state.symmetric_depth,
            alpha_test: state.alpha_test.map(|it| AlphaTest { compare: it.compare as u32, reference: it.reference }),
            dual_source: state.dual_source,
            logic_op: state.logic_op.map(u32::from),
            feedback: &feedback_words(state),
            target_scale: state.target_scale,
            image_scale: state.image_scale,
            ..pipeline::Draw::default()
        };
        launch(&stages, Work::Draw(&described))
    }

    fn indices<'s>(&self, state: &'s State) -> Option<IndexBuffer<'s>> {
        let (data, index_bytes, base_vertex) = match &state.indices {
            Some(given) => (Data::Bytes(&given.data), given.bytes.into(), given.base_vertex),
            None => (Data::Guest { address: self.indirect?.indices?, bytes: u64::MAX }, 4, 0),
        };
        Some(IndexBuffer { data, index_bytes, base_vertex, restarts: false })
    }
}

impl From<Topology> for pipeline::Topology {
    fn from(topology: Topology) -> Self {
        match topology {
            Topology::Points => Self::Points,
            Topology::Lines => Self::Lines,
            Topology::Triangles => Self::Triangles,
            Topology::TriangleStrip => Self::TriangleStrip,
            Topology::LinesAdjacency => Self::LinesAdjacency,
            Topology::TrianglesAdjacency => Self::TrianglesAdjacency,
            Topology::Patches => Self::Patches,
            Topology::Rectangles => Self::Rectangles,
        }
    }
}

impl From<pipeline::Error> for Error {
    fn from(error: pipeline::Error) -> Self {
        match error {
            pipeline::Error::Map(_) | pipeline::Error::Unmapped { .. } => Self::Case(error.to_string()),
            pipeline::Error::Find(_) | pipeline::Error::OutOfMemory(_) => Self::Failed(error.to_string()),
            _ => Self::Refused(error.to_string()),
        }
    }
}

fn colour_target(format: Format) -> ColourTarget {
    let takes_logic = matches!(format.encoding, Encoding::Unorm | Encoding::Uint | Encoding::Sint);
    ColourTarget { class: Some(format.class()), bits: if takes_logic { channel_bits(format) } else { [0; 4] } }
}

fn feedback_words(state: &State) -> Vec<FeedbackWord> {
    let Some(buffer) = &state.feedback else { return Vec::new() };
    let stride = 4 * buffer.words.len() as u32;
    let places = (buffer.address.0..).step_by(4).zip(&buffer.words);
    places
        .map(|(address, &word)| FeedbackWord { word: word.into(), address, stride, capacity: buffer.vertices })
        .collect()
}

fn vertex_attribute(given: &Attribute) -> VertexAttribute<'_> {
    let format = given.format;
    let Fetch { widths, swapped, scaled, divisor } = given.fetch.unwrap_or_default();
    let encoding = match format.encoding {
        Encoding::Uint => 0,
        Encoding::Sint => attribute::SIGNED,
        Encoding::Unorm => attribute::NORMALISED,
        Encoding::Snorm => attribute::NORMALISED | attribute::SIGNED,
        Encoding::Float | Encoding::Depth => attribute::FLOAT,
    };
    let layout = AttributeLayout {
        stride: format.bytes() as u32,
        divisor,
        widths: widths.unwrap_or(channel_bits(format)),
        encoding: encoding | (u32::from(swapped) * attribute::SWAPPED) | (u32::from(scaled) * attribute::SCALED),
    };
    VertexAttribute { location: given.location, data: Data::Bytes(&given.data), layout }
}

/// The width of each channel in bits.
fn channel_bits(format: Format) -> [u8; 4] {
    std::array::from_fn(|channel| if channel < format.channels as usize { format.bits.min(32) as u8 } else { 0 })
}
