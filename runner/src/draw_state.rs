//! A case's draw state in the binder's terms.

use shaderlift_host::abi::{self, RootBlock, attribute};
use shaderlift_host::binder::{self, AlphaTest, Attribute, DrawState, FeedbackWord, Indices, LogicOp};
use shaderlift_host::reflection::{Features, Reflection};

use crate::case::{self, Draw, Encoding, Fetch, Format, State};
use crate::error::{Error, Result};
use crate::workload::{BoundStage, Workload};

/// Copies bytes to the device, and returns their address.
pub(crate) type Place<'a> = &'a mut dyn FnMut(&[u8]) -> Result<u64>;

/// Writes the draw's state into the root block of one shader, and places what that points to.
///
/// `runs` has the device address of each run of guest memory.
pub(crate) fn describe(
    workload: &Workload<'_>,
    stage: &BoundStage<'_>,
    runs: &[u64],
    block: &mut RootBlock,
    place: Place<'_>,
) -> Result<()> {
    let shader = &stage.shader.reflection;
    let pipeline: Vec<&Reflection> = workload.reflections().collect();
    let mut described = DrawState::default();
    let lod_biases: Vec<f32> = stage.samplers.iter().map(|sampler| sampler.bias()).collect();
    described.lod_biases = &lod_biases;
    if shader.needs.features.contains(Features::SAMPLER_BIASES) {
        described.heap_biases = place_heap_biases(workload, place)?;
    }
    let Some(draw @ Draw { state, .. }) = &workload.case.draw else {
        return described.write(shader, &pipeline, block, place);
    };
    let mut attributes = Vec::new();
    if binder::fetches_vertices(shader) {
        for given in &draw.attributes {
            attributes.push(attribute_at(place(&given.data)?, given));
        }
    }
    if binder::reads_indices(shader) {
        described.indices = match (&state.indices, workload.indirect.and_then(|indirect| indirect.indices)) {
            (Some(given), _) => Some(Indices {
                address: place(&given.data)?,
                bytes: given.bytes.into(),
                base_vertex: given.base_vertex,
            }),
            (None, Some(address)) if workload.is_staged() => {
                Some(Indices { address: workload.memory.device_address(runs, address)?, bytes: 4, base_vertex: 0 })
            }
            _ => None,
        };
    }
    let feedback = feedback_words(workload, state, runs)?;
    let border_colours = vec![state.border; shader.samplers.len()];
    described.attributes = &attributes;
    described.feedback = &feedback;
    described.border_colours = &border_colours;
    described.vertices = draw.count;
    described.symmetric_depth = state.symmetric_depth;
    described.alpha_test =
        state.alpha_test.map(|test| AlphaTest { compare: test.compare as u32, reference: test.reference });
    described.logic_op = state.logic_op.map(|op| LogicOp { operation: op.into(), target_bits: target_bits(draw) });
    described.target_scale = state.target_scale;
    described.image_scale = state.image_scale;
    if state.image_scale > 1 {
        described.scaled_images.fill(u32::MAX);
    }
    described.write(shader, &pipeline, block, place)
}

/// Returns the address of the table of the heap's biases, or 0 if there are none.
fn place_heap_biases(workload: &Workload<'_>, place: Place<'_>) -> Result<u64> {
    if workload.heap_samplers.iter().all(|(_, sampler)| sampler.lod_bias == 0) {
        return Ok(0);
    }
    let mut table = vec![[0; 4]; abi::sampler_id(u32::MAX) as usize + 1];
    for &(id, sampler) in &workload.heap_samplers {
        table[id as usize] = sampler.bias().to_le_bytes();
    }
    place(table.as_flattened())
}

fn target_bits(draw: &Draw) -> [[u8; 4]; 8] {
    let mut bits = [[0; 4]; 8];
    for (own, target) in bits.iter_mut().zip(draw.colour_targets()) {
        if matches!(target.format.encoding, Encoding::Unorm | Encoding::Uint | Encoding::Sint) {
            *own = channel_bits(target.format);
        }
    }
    bits
}

fn feedback_words(workload: &Workload<'_>, state: &State, runs: &[u64]) -> Result<Vec<FeedbackWord>> {
    let Some(buffer) = &state.feedback else { return Ok(Vec::new()) };
    let stride = 4 * buffer.words.len() as u32;
    let bytes = u64::from(stride) * u64::from(buffer.vertices);
    let found = workload.memory.locate(buffer.address.0, bytes);
    let (run, range) = found
        .filter(|(_, range)| range.len() as u64 == bytes && range.start % 4 == 0)
        .ok_or_else(|| Error::Case("the feedback buffer is not whole words of one pool".into()))?;
    let places = (runs[run] + range.start as u64..).step_by(4).zip(&buffer.words);
    let capacity = buffer.vertices;
    Ok(places.map(|(address, &word)| FeedbackWord { word: word.into(), address, stride, capacity }).collect())
}

fn attribute_at(address: u64, given: &case::Attribute) -> Attribute {
    let format = given.format;
    let Fetch { widths, swapped, scaled, divisor } = given.fetch.unwrap_or_default();
    let encoding = match format.encoding {
        Encoding::Uint => 0,
        Encoding::Sint => attribute::SIGNED,
        Encoding::Unorm => attribute::NORMALISED,
        Encoding::Snorm => attribute::NORMALISED | attribute::SIGNED,
        Encoding::Float | Encoding::Depth => attribute::FLOAT,
    };
    Attribute {
        location: given.location,
        address,
        stride: format.bytes() as u32,
        count: (given.data.len() / format.bytes()) as u32,
        divisor,
        widths: widths.unwrap_or(channel_bits(format)),
        encoding: encoding | (u32::from(swapped) * attribute::SWAPPED) | (u32::from(scaled) * attribute::SCALED),
    }
}

/// The width of each channel in bits.
fn channel_bits(format: Format) -> [u8; 4] {
    std::array::from_fn(|channel| if channel < format.channels as usize { format.bits.min(32) as u8 } else { 0 })
}
