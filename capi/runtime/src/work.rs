//! A guest's draw or dispatch, as both binders take it.

use std::ffi::c_void;

use arrayvec::ArrayVec;
use shaderlift_host::abi::{MAX_CONSTANT_SLOTS, row};
use shaderlift_host::binder::{self, AlphaTest};
use shaderlift_host::library::Key;
use shaderlift_host::pipeline::{self, AttributeLayout, IndexBuffer, MAX_STAGES, StageState, VertexAttribute};
use shaderlift_host::reflection::{Assumption, NumberClass};

use crate::boundary;
use crate::guest::GuestState;
use crate::shader::Fact;
use crate::status::{Failure, Result, Status};

const MAX_BANKS: usize = MAX_CONSTANT_SLOTS as usize;
const MAX_ATTRIBUTES: usize = 32;
const MAX_TARGETS: usize = 8;
const MAX_FACTS: usize = 64;
const MAX_FEEDBACK_WORDS: usize = 4 * row::COUNT as usize;

/// One shader of a pipeline, with what the guest has bound for it.
#[repr(C)]
pub struct Stage {
    /// The shader's key.
    pub key: u64,
    /// Its state, or null if nothing is bound. Guest memory is read from the pools, so `read` is not used.
    pub state: *const GuestState,
    /// State that a binder cannot find by itself, such as the shape of the images in a heap. There are at most 64.
    pub facts: *const Fact,
    /// The length of `facts`.
    pub fact_count: usize,
}

/// How a draw's vertices form primitives.
#[repr(u32)]
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "the names are those of both graphics APIs")]
pub enum Topology {
    Triangles = 0,
    TriangleStrip = 1,
    TriangleFan = 2,
    TrianglesAdjacency = 3,
    TriangleStripAdjacency = 4,
    Lines = 5,
    LineStrip = 6,
    LinesAdjacency = 7,
    LineStripAdjacency = 8,
    Points = 9,
    Patches = 10,
    /// RDNA2: three corners of each.
    Rectangles = 11,
    /// No vertices: the pipeline starts with a task or mesh stage.
    Meshes = 12,
}

/// By the numbers of [`Topology`].
pub(crate) const TOPOLOGIES: [pipeline::Topology; Topology::Meshes as usize] = {
    use pipeline::Topology::*;
    [
        Triangles,
        TriangleStrip,
        TriangleFan,
        TrianglesAdjacency,
        TriangleStripAdjacency,
        Lines,
        LineStrip,
        LinesAdjacency,
        LineStripAdjacency,
        Points,
        Patches,
        Rectangles,
    ]
};

/// Vertices or indices: some bytes that are copied for each draw, or else a range of one pool.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Data {
    /// The bytes to copy, or null.
    pub bytes: *const c_void,
    /// Their size. For a range, 0 means all up to the pool's end.
    pub size: u64,
    /// The guest address of the range.
    pub address: u64,
}

/// One vertex attribute.
#[repr(C)]
pub struct Attribute {
    /// The location that reads it, below 32.
    pub location: u32,
    /// The bits of each channel, and 0 for one that it lacks.
    pub widths: [u8; 4],
    /// The flags `SHADERLIFT_ATTRIBUTE_SIGNED`, `_SCALED`, `_NORMALISED`, `_FLOAT` and `_SWAPPED`.
    pub encoding: u32,
    /// The bytes from one element to the next.
    pub stride: u32,
    /// Its elements, from the first.
    pub data: Data,
    /// The instances that share an element, or 0 for an element to each vertex.
    pub divisor: u32,
}

/// A colour target, as far as shaders depend on it.
#[repr(C)]
pub struct ColourTarget {
    /// Whether anything is attached.
    pub is_present: bool,
    /// The `SHADERLIFT_CLASS_` of its format.
    pub number_class: u32,
    /// The bits of each channel of an integer or unsigned normalised format, for logic operations on Metal.
    pub bits: [u8; 4],
}

/// Where transform feedback stores one word of each vertex.
#[repr(C)]
pub struct FeedbackWord {
    /// The guest address of the first vertex's word.
    pub address: u64,
    /// Which output it is: 4 times its location or `SHADERLIFT_ROW_`, plus its component.
    pub word: u32,
    /// The bytes from one vertex to the next.
    pub stride: u32,
    /// The vertices that there is room for.
    pub capacity: u32,
}

/// A draw of the guest's. docs/draw-state.md describes the state that shaders see.
#[repr(C)]
pub struct GuestDraw {
    /// The `sizeof` of this struct.
    pub struct_size: usize,
    /// Its shaders, in any order.
    pub stages: *const Stage,
    /// The length of `stages`.
    pub stage_count: usize,
    /// Its attributes. A location that has none reads as (0, 0, 0, 1).
    pub attributes: *const Attribute,
    /// The length of `attributes`.
    pub attribute_count: usize,
    /// The vertices or indices of one instance.
    pub vertices: u32,
    /// The number of instances.
    pub instances: u32,
    /// A `ShaderliftTopology`.
    pub topology: u32,
    /// The first vertex, or the first index.
    pub first_vertex: u32,
    /// The number of the first instance.
    pub first_instance: u32,
    /// The control points of a patch.
    pub patch_vertices: u32,
    /// The grid of a draw of meshes.
    pub groups: [u32; 3],
    /// The size of an index: 1, 2 or 4. It is 0 for a draw that has none.
    pub index_bytes: u32,
    /// What is added to each index.
    pub base_vertex: i32,
    /// Its number within a multi-draw. Only Metal takes that from the host.
    pub draw_index: u32,
    /// The indices, from index 0.
    pub indices: Data,
    /// The guest address from which the device reads the counts, or 0. The counts above are then the most that a staged
    /// draw may have.
    pub arguments: u64,
    /// Whether an index of all ones ends a strip or a fan.
    pub restarts: bool,
    /// Whether the vertex shader must read the attributes from memory itself, as those of a Metal archive do.
    pub fetches_vertices: bool,
    /// Whether the guest's y grows against the rows.
    pub flips_y: bool,
    /// Whether the guest's clip depth runs from -w to w.
    pub symmetric_depth: bool,
    /// Whether the alpha test is on.
    pub tests_alpha: bool,
    /// Whether a logic operation is on.
    pub has_logic_op: bool,
    /// Whether the first target blends with two sources. Vulkan's runtime sees that by itself.
    pub dual_source: bool,
    /// The alpha test's `VkCompareOp`, with alpha on the left.
    pub alpha_compare: u32,
    /// The right side of that comparison.
    pub alpha_reference: f32,
    /// The `VkLogicOp`.
    pub logic_op: u32,
    /// How many times wider and higher than the guest's the targets are. 0 counts as 1.
    pub target_scale: u32,
    /// The same, of the textures that are scaled.
    pub image_scale: u32,
    /// Its colour targets. Vulkan's runtime takes those of the pass.
    pub targets: *const ColourTarget,
    /// The length of `targets`.
    pub target_count: usize,
    /// The words that transform feedback captures.
    pub feedback: *const FeedbackWord,
    /// The length of `feedback`.
    pub feedback_count: usize,
}

/// A dispatch of the guest's.
#[repr(C)]
pub struct GuestDispatch {
    /// The `sizeof` of this struct.
    pub struct_size: usize,
    /// Its kernel.
    pub kernel: Stage,
    /// The groups along each axis. With `arguments`, only a kernel that has `scratch_bytes` needs them, as a bound.
    pub groups: [u32; 3],
    /// The threads of a group along each axis, or zeros for those that the shader states.
    pub group_size: [u32; 3],
    /// Whether a copy or a fill kernel must run as a shader, and not as copies.
    pub runs_shader: bool,
    /// The guest address from which the device reads the three counts, or 0.
    pub arguments: u64,
}

fn invalid(what: impl std::fmt::Display) -> Failure {
    Status::InvalidArgument.because(what)
}

/// Converts each item of an array that may be at most `N` long. `what` names the items.
#[inline]
unsafe fn convert<'a, From: 'a, To, const N: usize>(
    (first, count): (*const From, usize),
    what: &str,
    into: &mut ArrayVec<To, N>,
    mut convert: impl FnMut(&'a From) -> Result<To>,
) -> Result {
    if count > N {
        return Err(invalid(format_args!("there are at most {N} {what}")));
    }
    // SAFETY: the contract.
    for item in unsafe { boundary::items(first, count) }? {
        into.push(convert(item)?);
    }
    Ok(())
}

/// Calls `launch` with stages in the binder's terms. All that they point to is on the stack.
unsafe fn with_stages<T>(given: &[Stage], launch: impl FnOnce(&[StageState<'_>]) -> Result<T>) -> Result<T> {
    if given.len() > MAX_STAGES {
        return Err(invalid(format_args!("a pipeline has at most {MAX_STAGES} stages")));
    }
    // Lists are made only for the stages that are given, since clearing all of them is a large part of a draw's time.
    let mut banks = ArrayVec::<ArrayVec<&[u8], MAX_BANKS>, MAX_STAGES>::new();
    let mut facts = ArrayVec::<ArrayVec<Assumption, MAX_FACTS>, MAX_STAGES>::new();
    banks.extend(given.iter().map(|_| ArrayVec::new()));
    facts.extend(given.iter().map(|_| ArrayVec::new()));
    let mut stages = ArrayVec::<_, MAX_STAGES>::new();
    for ((stage, banks), facts) in given.iter().zip(&mut banks).zip(&mut facts) {
        // SAFETY: the contract.
        unsafe {
            convert((stage.facts, stage.fact_count), "facts", facts, Fact::known)?;
            let mut state = StageState { facts, ..StageState::new(Key(stage.key)) };
            if !stage.state.is_null() {
                let guest = boundary::sized(stage.state)?;
                convert((guest.banks, guest.bank_count), "banks", banks, |bank| bank.get())?;
                state.banks = banks;
                let address_count = if guest.bank_addresses.is_null() { 0 } else { guest.bank_count };
                state.bank_addresses = boundary::items(guest.bank_addresses, address_count)?;
                state.user_words = boundary::items(guest.user_words, guest.user_word_count)?;
                state.code_address = guest.code_address;
            }
            stages.push(state);
        }
    }
    launch(&stages)
}

impl Data {
    unsafe fn get<'a>(self) -> Result<pipeline::Data<'a>> {
        if self.bytes.is_null() {
            return Ok(pipeline::Data::Guest {
                address: self.address,
                bytes: if self.size == 0 { u64::MAX } else { self.size },
            });
        }
        // SAFETY: the contract.
        Ok(pipeline::Data::Bytes(unsafe { boundary::items(self.bytes.cast(), self.size as usize) }?))
    }
}

impl Attribute {
    unsafe fn get(&self) -> Result<VertexAttribute<'_>> {
        let Self { location, widths, encoding, stride, divisor, .. } = *self;
        if location as usize >= MAX_ATTRIBUTES || widths[0] == 0 || widths.iter().any(|&bits| bits > 32) {
            return Err(invalid(format_args!(
                "attribute {location} needs a location below 32, and channels of 1 to 32 bits"
            )));
        }
        // SAFETY: the contract.
        let data = unsafe { self.data.get() }?;
        Ok(VertexAttribute { location, data, layout: AttributeLayout { stride, divisor, widths, encoding } })
    }
}

impl ColourTarget {
    fn get(&self) -> Result<pipeline::ColourTarget> {
        let class = NumberClass::from_number(self.number_class).ok_or_else(|| invalid("there is no such class"))?;
        Ok(pipeline::ColourTarget { class: self.is_present.then_some(class), bits: self.bits })
    }
}

impl GuestDraw {
    /// Calls `launch` with a draw in the binder's terms.
    pub unsafe fn with<T>(
        draw: *const Self,
        launch: impl FnOnce(&[StageState<'_>], &pipeline::Draw<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut attributes = ArrayVec::<_, MAX_ATTRIBUTES>::new();
        let mut targets = ArrayVec::<_, MAX_TARGETS>::new();
        let mut feedback = ArrayVec::<_, MAX_FEEDBACK_WORDS>::new();
        // SAFETY: the contract.
        unsafe {
            let given = boundary::sized(draw)?;
            convert((given.attributes, given.attribute_count), "attributes", &mut attributes, |it| it.get())?;
            convert((given.targets, given.target_count), "targets", &mut targets, ColourTarget::get)?;
            convert((given.feedback, given.feedback_count), "captured words", &mut feedback, |it| {
                Ok(binder::FeedbackWord {
                    word: it.word,
                    address: it.address,
                    stride: it.stride,
                    capacity: it.capacity,
                })
            })?;
            let is_of_meshes = given.topology == Topology::Meshes as u32;
            let topology = TOPOLOGIES.get(if is_of_meshes { 0 } else { given.topology as usize });
            let indices = IndexBuffer {
                data: given.indices.get()?,
                index_bytes: given.index_bytes,
                base_vertex: given.base_vertex,
                restarts: given.restarts,
            };
            let draw = pipeline::Draw {
                topology: *topology.ok_or_else(|| invalid(format_args!("there is no topology {}", given.topology)))?,
                vertices: given.vertices,
                instances: given.instances,
                first_vertex: given.first_vertex,
                first_instance: given.first_instance,
                patch_vertices: given.patch_vertices,
                groups: is_of_meshes.then_some(given.groups),
                indices: (given.index_bytes != 0).then_some(indices),
                arguments: (given.arguments != 0).then_some(given.arguments),
                draw_index: given.draw_index,
                attributes: &attributes,
                fetches_vertices: given.fetches_vertices,
                targets: &targets,
                flips_y: given.flips_y,
                symmetric_depth: given.symmetric_depth,
                alpha_test: given
                    .tests_alpha
                    .then_some(AlphaTest { compare: given.alpha_compare, reference: given.alpha_reference }),
                dual_source: given.dual_source,
                logic_op: given.has_logic_op.then_some(given.logic_op & 15),
                feedback: &feedback,
                target_scale: given.target_scale,
                image_scale: given.image_scale,
            };
            with_stages(boundary::items(given.stages, given.stage_count)?, |stages| launch(stages, &draw))
        }
    }
}

impl GuestDispatch {
    /// Calls `launch` with a dispatch in the binder's terms.
    pub unsafe fn with<T>(
        dispatch: *const Self,
        launch: impl FnOnce(&[StageState<'_>], &pipeline::Dispatch) -> Result<T>,
    ) -> Result<T> {
        // SAFETY: the contract.
        unsafe {
            let Self { kernel, groups, group_size, runs_shader, arguments, .. } = boundary::sized(dispatch)?;
            let arguments = (arguments != 0).then_some(arguments);
            with_stages(&[kernel], |stages| {
                launch(stages, &pipeline::Dispatch { groups, group_size, arguments, runs_shader })
            })
        }
    }
}

impl From<pipeline::Error> for Failure {
    fn from(error: pipeline::Error) -> Self {
        use pipeline::Error::*;
        let status = match error {
            Find(error) => return error.into(),
            Map(error) => return error.into(),
            NotReady(_) => Status::NotReady,
            Contradicted { .. } | Bind(_) => Status::Mismatch,
            OutOfMemory(_) => Status::Device,
            Unsupported(_) | Scratch(_) | Plan(_) => Status::Unsupported,
            _ => Status::InvalidArgument,
        };
        status.because(error)
    }
}
