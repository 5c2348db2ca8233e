//! A draw's state: the variant that it asks of each shader, and the root words and tables through which they see it.

use shaderlift_compiler::Options;
use shaderlift_host::abi::{RootBlock, attribute, feedback, root};
use shaderlift_host::reflection::{Assumption, AssumptionKind, Stage};

use crate::case::{Case, DepthCompare, Draw, Encoding, Fetch, Format, State};
use crate::error::{Error, Result};
use crate::workload::{BoundStage, Workload};

/// The lengths of the root block's bit sets.
const IMAGE_SLOTS: u32 = 256;
const SAMPLER_SLOTS: u32 = 128;
/// What [`root::LOGIC_OP`] adds to the number of an operation, so that 0 can mean none.
const LOGIC_OP_ENABLED: u32 = 16;

/// Copies bytes to the device, and returns their address.
pub(crate) type Place<'a> = &'a mut dyn FnMut(&[u8]) -> Result<u64>;

/// Whether a stage is the last before the rasteriser.
fn is_last(case: &Case, stage: Stage) -> bool {
    let has = |stage: &Stage| case.programs.iter().any(|program| program.stage == *stage);
    [Stage::Mesh, Stage::Geometry, Stage::TessEval, Stage::Vertex].into_iter().find(has) == Some(stage)
}

/// Turns on what a stage needs for the case's state.
pub(crate) fn ask(case: &Case, stage: Stage, options: &mut Options) {
    let Some(draw @ Draw { state, .. }) = &case.draw else { return };
    let wanted = [
        (AssumptionKind::VertexFetch, draw.needs_vertex_fetch()),
        (AssumptionKind::AlphaTest, state.alpha_test.is_some()),
        (AssumptionKind::DualSource, state.dual_source),
        (AssumptionKind::TransformFeedback, state.feedback.is_some() && is_last(case, stage)),
    ];
    for (kind, is_on) in wanted {
        if is_on {
            options.game.facts.push(Assumption::new(kind, 0, 1));
        }
    }
    options.game.depth_ranges |= state.symmetric_depth;
    options.game.border_colours |= state.border.is_some();
    options.game.logic_ops |= state.logic_op.is_some();
    options.game.resolution_scaling |= state.target_scale.max(state.image_scale) > 1;
}

/// Writes the draw's state into a stage's root block, and places the tables that it points to.
///
/// `runs` has the device address of each run of guest memory.
pub(crate) fn describe(
    workload: &Workload<'_>,
    stage: &BoundStage<'_>,
    runs: &[u64],
    block: &mut RootBlock,
    place: Place<'_>,
) -> Result<()> {
    let (Some(draw), reflection) = (&workload.case.draw, &stage.shader.reflection) else { return Ok(()) };
    let is_assumed = |kind: AssumptionKind| reflection.assumptions.iter().any(|assumed| assumed.kind == kind);
    if is_assumed(AssumptionKind::VertexFetch) || is_assumed(AssumptionKind::AsKernel) {
        block.set_u64(root::ATTRIBUTES, attribute_table(draw, place)?);
        if let Some(indices) = &draw.state.indices {
            block.set_u64(root::INDICES, place(&indices.data)?);
            block.set_u32(root::INDEX_BYTES, indices.bytes.into());
            block.set_u32(root::BASE_VERTEX, indices.base_vertex as u32);
        }
    }
    if is_assumed(AssumptionKind::TransformFeedback) {
        block.set_u64(root::FEEDBACK, place(&feedback_table(workload, &draw.state, runs)?)?);
        block.set_u32(root::VERTICES, draw.count);
    }
    if reflection.samplers.iter().any(|slot| slot.white_border) {
        let colours = draw.state.border.unwrap_or_default().repeat(reflection.samplers.len());
        block.set_u64(root::BORDER_COLOURS, place(&bytes_of(&colours))?);
    }
    // A geometry shader that is folded away leaves its place to the vertex shader.
    let is_folded = |geometry: &BoundStage<'_>| geometry.shader.reflection.staging.is_relay;
    let is_in_its_place =
        workload.stage(Stage::Geometry).is_some_and(is_folded) && !is_assumed(AssumptionKind::AsKernel);
    if draw.state.symmetric_depth && (is_last(workload.case, reflection.stage) || is_in_its_place) {
        block.set_u32(root::DEPTH_RANGE, 1);
    }
    set_words(draw, block);
    Ok(())
}

fn set_words(draw: &Draw, block: &mut RootBlock) {
    let state = &draw.state;
    if let Some(test) = state.alpha_test {
        block.set_u32(root::ALPHA_FAILS, failing_outcomes(test.compare));
        block.set_u32(root::ALPHA_REFERENCE, test.reference.to_bits());
    }
    if let Some(op) = state.logic_op {
        block.set_u32(root::LOGIC_OP, LOGIC_OP_ENABLED + u32::from(op));
        for (offset, target) in (root::TARGET_BITS..).step_by(4).zip(draw.colour_targets()) {
            let has_bits = matches!(target.format.encoding, Encoding::Unorm | Encoding::Uint | Encoding::Sint);
            block.set_u32(offset, if has_bits { channel_bits(target.format) } else { 0 });
        }
    }
    block.set_u32(root::TARGET_SCALE, state.target_scale);
    block.set_u32(root::IMAGE_SCALE, state.image_scale);
    if state.image_scale > 1 {
        set_all_bits(block, root::SCALED_IMAGES, IMAGE_SLOTS);
    }
    if state.border.is_some() {
        set_all_bits(block, root::CUSTOM_BORDERS, SAMPLER_SLOTS);
    }
}

/// The value of [`root::ALPHA_FAILS`] for a test.
fn failing_outcomes(compare: DepthCompare) -> u32 {
    const LESS: u32 = 1;
    const EQUAL: u32 = 2;
    const GREATER: u32 = 4;
    const NAN: u32 = 8;
    match compare {
        DepthCompare::Less => EQUAL | GREATER | NAN,
        DepthCompare::Equal => LESS | GREATER | NAN,
        DepthCompare::LessEqual => GREATER | NAN,
        DepthCompare::Greater => LESS | EQUAL | NAN,
        DepthCompare::GreaterEqual => LESS | NAN,
        DepthCompare::NotEqual => EQUAL,
    }
}

fn set_all_bits(block: &mut RootBlock, offset: u32, bits: u32) {
    for word in 0..bits / u32::BITS {
        block.set_u32(offset + 4 * word, u32::MAX);
    }
}

fn feedback_table(workload: &Workload<'_>, state: &State, runs: &[u64]) -> Result<Vec<u8>> {
    let mut table = vec![0; feedback::BYTES as usize / 4];
    if let Some(buffer) = &state.feedback {
        let stride = 4 * buffer.words.len() as u64;
        let bytes = stride * u64::from(buffer.vertices);
        let found = workload
            .memory
            .locate(buffer.address.0, bytes)
            .filter(|(_, range)| range.len() as u64 == bytes && range.start % 4 == 0);
        let (run, range) =
            found.ok_or_else(|| Error::Case("the feedback buffer is not whole words of one pool".into()))?;
        for (address, &word) in (runs[run] + range.start as u64..).step_by(4).zip(&buffer.words) {
            let mut set =
                |offset: u32, value: u32| table[(feedback::entry(0, word.into()) + offset) as usize / 4] = value;
            set(feedback::ADDRESS, address as u32);
            set(feedback::ADDRESS + 4, (address >> 32) as u32);
            set(feedback::STRIDE, stride as u32);
            set(feedback::CAPACITY, buffer.vertices);
        }
    }
    Ok(bytes_of(&table))
}

fn attribute_table(draw: &Draw, place: Place<'_>) -> Result<u64> {
    let mut table = [[0; attribute::BYTES as usize / 4]; 32];
    for (location, entry) in (0..).zip(&mut table) {
        let mut set = |offset: u32, word: u32| entry[offset as usize / 4] = word;
        let Some(given) = draw.attributes.iter().find(|given| given.location == location) else {
            set(attribute::ENCODING, attribute::FLOAT);
            continue;
        };
        let address = place(&given.data)?;
        let format = given.format;
        set(attribute::ADDRESS, address as u32);
        set(attribute::ADDRESS + 4, (address >> 32) as u32);
        set(attribute::STRIDE, format.bytes() as u32);
        set(attribute::COUNT, (given.data.len() / format.bytes()) as u32);
        let Fetch { widths, swapped, scaled, divisor } = given.fetch.unwrap_or_default();
        set(attribute::DIVISOR, divisor);
        set(attribute::WIDTHS, widths.map_or(channel_bits(format), u32::from_le_bytes));
        let encoding = match format.encoding {
            Encoding::Uint => 0,
            Encoding::Sint => attribute::SIGNED,
            Encoding::Unorm => attribute::NORMALISED,
            Encoding::Snorm => attribute::NORMALISED | attribute::SIGNED,
            Encoding::Float | Encoding::Depth => attribute::FLOAT,
        };
        set(
            attribute::ENCODING,
            encoding | (u32::from(swapped) * attribute::SWAPPED) | (u32::from(scaled) * attribute::SCALED),
        );
    }
    place(&bytes_of(table.as_flattened()))
}

/// The width of each channel in bits, a byte each.
fn channel_bits(format: Format) -> u32 {
    (0..format.channels).map(|channel| format.bits.min(32) << (8 * channel)).sum()
}

fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
