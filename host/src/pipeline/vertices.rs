//! Places a draw's attributes, indices and transform feedback on the device.

use arrayvec::ArrayVec;

use super::guest::Memory;
use super::kept::{reserve, upload};
use super::{
    AttributeLayout, BoundIndices, Data, DeviceMemory, Draw, Error, IndexBuffer, Linked, Resources, VertexBuffer,
};
use crate::abi::{attribute, row};
use crate::binder::{Attribute, FeedbackWord, Indices, fetches_vertices, needs_triangle_list, reads_indices};
use crate::pools::{Pools, Slice};
use crate::reflection::{AssumptionKind, NumberClass, Reflection, Stage, Varying};

const LOCATIONS: usize = 32;
const OUTPUT_WORDS: usize = 4 * row::COUNT as usize;

/// What the shaders of a draw read and write through their root blocks.
#[derive(Default)]
pub(super) struct Fetched {
    pub attributes: ArrayVec<Attribute, LOCATIONS>,
    pub indices: Option<Indices>,
    pub feedback: Vec<FeedbackWord>,
}

/// `None` if there is nothing there.
fn place(data: Data<'_>, pools: &Pools, device: &mut impl DeviceMemory) -> Result<Option<Slice>, Error> {
    match data {
        Data::Bytes([]) => Ok(None),
        Data::Bytes(bytes) => upload(device, bytes).map(Some),
        Data::Guest { address, bytes } => {
            let first = pools.pieces(address..address.saturating_add(bytes)).next();
            Ok(first.filter(|(_, piece)| piece.start == address).map(|(pool, piece)| pool.slice(piece)))
        }
    }
}

/// The device's bytes from a guest address to the end of its pool. There must be `least` of them, at a word's address.
pub(super) fn words_from(pools: &Pools, address: u64, least: u64) -> Result<Slice, Error> {
    let slice = pools.at(address).map(|pool| pool.slice(address..pool.range().end));
    let fitting = slice.filter(|slice| slice.bytes >= least && address.is_multiple_of(4));
    fitting.ok_or(Error::Unmapped { address, bytes: least })
}

/// Places the attributes, for the graphics API or for a shader that fetches them.
pub(super) fn place_attributes(
    linked: &Linked,
    draw: &Draw<'_>,
    pools: &Pools,
    device: &mut impl DeviceMemory,
    buffers: &mut Vec<VertexBuffer>,
    fetched: &mut Fetched,
) -> Result<(), Error> {
    let Some(shader) = linked.stage(Stage::Vertex) else { return Ok(()) };
    if fetches_vertices(shader) {
        for given in draw.attributes.iter().take(LOCATIONS) {
            let Some(slice) = place(given.data, pools, device)? else { continue };
            let AttributeLayout { stride, divisor, widths, encoding } = given.layout;
            let count = given.layout.elements_in(slice.bytes);
            let location = given.location;
            let address = slice.address;
            fetched.attributes.push(Attribute { location, address, stride, count, divisor, widths, encoding });
        }
    } else if shader.host_stage() == Stage::Vertex {
        for input in &shader.inputs {
            let given = draw.attributes.iter().find(|given| given.location == input.location);
            let slice = given.map(|given| place(given.data, pools, device)).transpose()?.flatten();
            buffers.push(match given.zip(slice) {
                Some((given, slice)) => VertexBuffer { location: input.location, slice, layout: given.layout },
                None => default_attribute(input, device)?,
            });
        }
    }
    Ok(())
}

/// One element of (0, 0, 0, 1), for every vertex.
fn default_attribute(input: &Varying, device: &mut impl DeviceMemory) -> Result<VertexBuffer, Error> {
    let (encoding, one) = match input.class {
        NumberClass::Float => (attribute::FLOAT, 1f32.to_bits()),
        NumberClass::Signed => (attribute::SIGNED, 1),
        NumberClass::Unsigned => (0, 1),
    };
    let slice = upload(device, [0, 0, 0, one].map(u32::to_le_bytes).as_flattened())?;
    let layout = AttributeLayout { stride: 0, divisor: 0, widths: [32; 4], encoding };
    Ok(VertexBuffer { location: input.location, slice, layout })
}

/// Whether a shader counts on its place in a list without indices, or is no vertex shader to the graphics API.
fn must_read_indices(shader: &Reflection, is_staged: bool) -> bool {
    let counts_places = || {
        needs_triangle_list(shader)
            || shader.is_on(AssumptionKind::Rectangles)
            || shader.is_on(AssumptionKind::TransformFeedback)
    };
    reads_indices(shader) && (is_staged || counts_places())
}

/// Places the indices, and returns them if the graphics API is to read them.
pub(super) fn place_indices<R: Resources>(
    linked: &Linked,
    draw: &Draw<'_>,
    memory: &Memory<'_, R>,
    device: &mut impl DeviceMemory,
    fetched: &mut Fetched,
) -> Result<Option<BoundIndices>, Error> {
    let Some(given @ IndexBuffer { index_bytes, base_vertex, .. }) = draw.indices else { return Ok(None) };
    if !matches!(index_bytes, 1 | 2 | 4) {
        return Err(Error::Unsupported("an index has 1, 2 or 4 bytes"));
    }
    let is_direct = draw.arguments.is_none();
    let restarts = draw.restarts();
    let used = if is_direct { u64::from(draw.first_vertex) + u64::from(draw.vertices) } else { 1 };
    let missing = || match given.data {
        Data::Guest { address, .. } => Error::Unmapped { address, bytes: used * u64::from(index_bytes) },
        Data::Bytes(_) => Error::Unsupported("the draw has fewer indices than it uses"),
    };
    let holds_all =
        |slice: &Slice| slice.bytes >= used * u64::from(index_bytes) && slice.offset.is_multiple_of(index_bytes.into());
    let slice = place(given.data, memory.pools, device)?.filter(holds_all).ok_or_else(missing)?;

    let mut stages = linked.stages().iter().map(|shader| &shader.reflection);
    let may_read = is_direct || linked.is_staged;
    if may_read && stages.any(|shader| must_read_indices(shader, linked.is_staged)) {
        if restarts {
            return Err(Error::Unsupported("this pipeline's restarts must be turned into an indexed list first"));
        }
        let base_vertex = if is_direct { base_vertex } else { 0 };
        fetched.indices = Some(Indices { address: slice.address, bytes: index_bytes, base_vertex });
        return Ok(None);
    }
    if index_bytes == 1 {
        let slice = widen(given.data, if is_direct { used } else { slice.bytes }, restarts, memory, device)?;
        return Ok(Some(BoundIndices { slice, index_bytes: 2, base_vertex, restarts }));
    }
    Ok(Some(BoundIndices { slice, index_bytes, base_vertex, restarts }))
}

/// Neither graphics API has indices of one byte on every device.
fn widen<R: Resources>(
    data: Data<'_>,
    count: u64,
    restarts: bool,
    memory: &Memory<'_, R>,
    device: &mut impl DeviceMemory,
) -> Result<Slice, Error> {
    let (slice, contents) = reserve(device, 2 * count as usize)?;
    for (position, wide) in contents.as_chunks_mut::<2>().0.iter_mut().enumerate() {
        let mut index = [0];
        match data {
            Data::Bytes(bytes) => index[0] = bytes[position],
            Data::Guest { address, .. } => memory.read(address + position as u64, &mut index),
        }
        *wide = [index[0], if restarts && index[0] == u8::MAX { u8::MAX } else { 0 }];
    }
    Ok(slice)
}

/// Gives each captured word its device address, and no more room than its pool has.
pub(super) fn place_feedback(draw: &Draw<'_>, pools: &Pools, fetched: &mut Fetched) -> Result<(), Error> {
    const WORD_BYTES: u64 = 4;
    for word in draw.feedback.iter().take(OUTPUT_WORDS).filter(|word| word.capacity != 0) {
        let slice = words_from(pools, word.address, WORD_BYTES)?;
        let room = (slice.bytes - WORD_BYTES).checked_div(word.stride.into()).map_or(u64::MAX, |more| more + 1);
        let capacity = room.min(word.capacity.into()) as u32;
        fetched.feedback.push(FeedbackWord { address: slice.address, capacity, ..*word });
    }
    Ok(())
}
