//! The root words through which shaders see a draw's state. `docs/draw-state.md` says what each does.

use super::tables::{self, Attribute, FeedbackWord};
use crate::abi::{RootBlock, root};
use crate::reflection::{AssumptionKind, Features, Isa, Reflection, Stage};

/// What [`root::LOGIC_OP`] adds to the number of an operation, so that 0 can mean none.
const LOGIC_OP_ENABLED: u32 = 16;

/// The state of a draw that a host's pipeline cannot hold. The default leaves every shader as the guest wrote it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DrawState<'a> {
    /// Whether the guest's clip depth runs from -w to w.
    pub symmetric_depth: bool,
    /// The alpha test, if it is on.
    pub alpha_test: Option<AlphaTest>,
    /// The logic operation, if it is on.
    pub logic_op: Option<LogicOp>,
    /// How many times wider and higher than the guest's the targets are. 0 counts as 1.
    pub target_scale: u32,
    /// The same, of the textures in `scaled_images`.
    pub image_scale: u32,
    /// A bit for each of the stage's image slots whose texture is scaled.
    pub scaled_images: [u32; 8],
    /// For each of the stage's sampler slots, the four words of its border colour if that is a custom one.
    pub border_colours: &'a [Option<[u32; 4]>],
    /// For each of the stage's sampler slots, what it adds to the level of detail. Missing ones add nothing.
    pub lod_biases: &'a [f32],
    /// The device address of the same for each entry of the sampler heap, or 0.
    pub heap_biases: u64,
    /// The attributes, for a shader that [fetches its vertices](fetches_vertices).
    pub attributes: &'a [Attribute],
    /// The indices, for a shader that [reads them itself](reads_indices).
    pub indices: Option<Indices>,
    /// The output words that transform feedback captures.
    pub feedback: &'a [FeedbackWord],
    /// The vertices of one instance, for transform feedback.
    pub vertices: u32,
}

/// A comparison of a fragment's alpha, on the left, with a reference.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AlphaTest {
    /// The number of a `VkCompareOp`. It has a bit for each outcome that passes: less (1), equal (2) and greater (4).
    pub compare: u32,
    /// The right side of the comparison.
    pub reference: f32,
}

/// A logic operation between a fragment's colours and its targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogicOp {
    /// The number of a `VkLogicOp`.
    pub operation: u32,
    /// The bits of each channel of each colour target. 0 leaves the channel out of the operation.
    pub target_bits: [[u8; 4]; 8],
}

/// An index buffer that a vertex shader reads itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Indices {
    /// Its device address.
    pub address: u64,
    /// The size of an index: 1, 2 or 4.
    pub bytes: u32,
    /// What is added to each index.
    pub base_vertex: i32,
}

/// Whether a shader reads its attributes and indices from memory itself.
pub fn fetches_vertices(shader: &Reflection) -> bool {
    let is_kernel = || shader.is_on(AssumptionKind::AsKernel) && shader.isa != Isa::Rdna2;
    shader.stage == Stage::Vertex && (is_kernel() || shader.is_on(AssumptionKind::VertexFetch))
}

/// Whether a shader reads the draw's indices itself, so that the host must draw without them.
pub fn reads_indices(shader: &Reflection) -> bool {
    let assembles_primitives = shader.staging.input_vertices != 0 && !shader.staging.follows_tessellation;
    assembles_primitives || fetches_vertices(shader)
}

/// The stage of a pipeline whose outputs reach the rasteriser.
pub fn last_before_rasteriser(pipeline: impl Iterator<Item = Stage> + Clone) -> Option<Stage> {
    let is_present = |stage: &Stage| pipeline.clone().any(|own| own == *stage);
    [Stage::Mesh, Stage::Geometry, Stage::TessEval, Stage::Vertex].into_iter().find(is_present)
}

impl DrawState<'_> {
    /// Writes the state into the root block of `shader`, which is one of the stages of `pipeline`.
    ///
    /// `upload` copies a table to the device and returns its address. It is called only for tables that are read.
    pub fn write<E>(
        &self,
        shader: &Reflection,
        pipeline: &[&Reflection],
        block: &mut RootBlock,
        mut upload: impl FnMut(&[u8]) -> Result<u64, E>,
    ) -> Result<(), E> {
        if fetches_vertices(shader) {
            block.set_u64(root::ATTRIBUTES, upload(&tables::attributes(self.attributes))?);
        }
        if let Some(indices) = self.indices.filter(|_| reads_indices(shader)) {
            block.set_u64(root::INDICES, indices.address);
            block.set_u32(root::INDEX_BYTES, indices.bytes);
            block.set_u32(root::BASE_VERTEX, indices.base_vertex.cast_unsigned());
        }
        if shader.is_on(AssumptionKind::TransformFeedback) {
            block.set_u64(root::FEEDBACK, upload(&tables::feedback(self.feedback))?);
            block.set_u32(root::VERTICES, self.vertices);
        }
        if shader.samplers.iter().any(|slot| slot.white_border) {
            let (table, custom) = tables::border_colours(self.border_colours);
            block.set_u64(root::BORDER_COLOURS, upload(&table)?);
            block.set_bytes(root::CUSTOM_BORDERS, &custom.to_le_bytes());
        }
        if shader.needs.features.contains(Features::SAMPLER_BIASES) {
            if self.lod_biases.iter().any(|&bias| bias != 0.0) {
                block.set_u64(root::SAMPLER_BIASES, upload(tables::lod_biases(self.lod_biases).as_flattened())?);
            }
            block.set_u64(root::HEAP_BIASES, self.heap_biases);
        }
        if self.symmetric_depth && feeds_rasteriser(shader, pipeline) {
            block.set_u32(root::DEPTH_RANGE, 1);
        }
        if let Some(test) = self.alpha_test {
            block.set_u32(root::ALPHA_FAILS, test.failing_outcomes());
            block.set_u32(root::ALPHA_REFERENCE, test.reference.to_bits());
        }
        if let Some(logic_op) = &self.logic_op {
            block.set_u32(root::LOGIC_OP, LOGIC_OP_ENABLED + logic_op.operation);
            block.set_bytes(root::TARGET_BITS, logic_op.target_bits.as_flattened());
        }
        block.set_u32(root::TARGET_SCALE, self.target_scale);
        block.set_u32(root::IMAGE_SCALE, self.image_scale);
        block.set_bytes(root::SCALED_IMAGES, self.scaled_images.map(u32::to_le_bytes).as_flattened());
        Ok(())
    }
}

/// A geometry shader that is folded away leaves its place to the vertex shader.
fn feeds_rasteriser(shader: &Reflection, pipeline: &[&Reflection]) -> bool {
    let has_folded_geometry = pipeline.iter().any(|other| other.stage == Stage::Geometry && other.staging.is_relay);
    let is_last = last_before_rasteriser(pipeline.iter().map(|other| other.stage)) == Some(shader.stage);
    is_last || (has_folded_geometry && !shader.is_on(AssumptionKind::AsKernel))
}

impl AlphaTest {
    /// The value of [`root::ALPHA_FAILS`]. A NaN is unequal to everything, so it passes only where both less and
    /// greater do.
    fn failing_outcomes(self) -> u32 {
        const LESS: u32 = 1;
        const EQUAL: u32 = 2;
        const GREATER: u32 = 4;
        const NAN: u32 = 8;
        let failing = !self.compare & (LESS | EQUAL | GREATER);
        if failing & (LESS | GREATER) == 0 { failing } else { failing | NAN }
    }
}
