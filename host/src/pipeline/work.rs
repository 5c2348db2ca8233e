//! A draw or a dispatch, and the state of its stages, as the guest has set them up.

use crate::abi::attribute;
use crate::binder::{AlphaTest, FeedbackWord};
use crate::library::Key;
use crate::reflection::{Assumption, NumberClass, Primitive};
use crate::variants::Requests;

/// One shader of a pipeline, with what the guest has bound for it.
#[derive(Clone, Copy, Debug)]
pub struct StageState<'a> {
    /// The shader's key.
    pub key: Key,
    /// NVIDIA: the constant banks, by number. Any other is unbound.
    pub banks: &'a [&'a [u8]],
    /// NVIDIA: the guest address of each bank that lies in a pool, and 0 for any other. Such a bank may have been written
    /// by the GPU, and is not copied if it can be bound where it lies.
    pub bank_addresses: &'a [u64],
    /// RDNA2: the user SGPRs, as [`Guest::user_words`](crate::binder::Guest::user_words) gives them.
    pub user_words: &'a [u32],
    /// RDNA2: the guest address of the program's first byte.
    pub code_address: u64,
    /// State that the binder cannot find by itself, such as the shape of the images in a heap.
    pub facts: &'a [Assumption],
}

impl StageState<'_> {
    /// A shader with nothing bound.
    pub fn new(key: Key) -> Self {
        Self { key, banks: &[], bank_addresses: &[], user_words: &[], code_address: 0, facts: &[] }
    }
}

/// What the guest launches.
#[derive(Clone, Copy, Debug)]
pub enum Work<'a> {
    /// A draw of vertices, patches or meshes.
    Draw(&'a Draw<'a>),
    /// A dispatch.
    Dispatch(&'a Dispatch),
}

/// A dispatch of a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dispatch {
    /// The groups along each axis. With `arguments` they are the most that it may have, which only a kernel that keeps
    /// its shared memory in scratch memory needs to know.
    pub groups: [u32; 3],
    /// The threads of a group along each axis, or zeros for those that the shader states.
    pub group_size: [u32; 3],
    /// The guest address from which the device reads the three counts.
    pub arguments: Option<u64>,
    /// Whether a copy or a fill kernel must run as a shader, and not by its [plan](crate::copy).
    pub runs_shader: bool,
}

/// How a draw's vertices form primitives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are those of both graphics APIs")]
pub enum Topology {
    #[default]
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
    /// RDNA2: three corners of each.
    Rectangles,
}

impl Topology {
    /// The kind of its primitives, which is `None` for patches.
    pub fn primitive(self) -> Primitive {
        match self {
            Self::Triangles | Self::TriangleStrip | Self::TriangleFan | Self::Rectangles => Primitive::Triangles,
            Self::TrianglesAdjacency | Self::TriangleStripAdjacency => Primitive::TrianglesAdjacency,
            Self::Lines | Self::LineStrip => Primitive::Lines,
            Self::LinesAdjacency | Self::LineStripAdjacency => Primitive::LinesAdjacency,
            Self::Points => Primitive::Points,
            Self::Patches => Primitive::None,
        }
    }

    /// Whether neighbouring primitives share vertices.
    pub fn is_connected(self) -> bool {
        use Topology::*;
        matches!(self, TriangleStrip | TriangleFan | TriangleStripAdjacency | LineStrip | LineStripAdjacency)
    }
}

/// Vertices or indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Data<'a> {
    /// They lie in one pool.
    Guest {
        /// The guest address of their first byte.
        address: u64,
        /// Their size. It is cut at the pool's end.
        bytes: u64,
    },
    /// They are copied for each draw.
    Bytes(&'a [u8]),
}

/// One vertex attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VertexAttribute<'a> {
    /// The location that reads it, below 32.
    pub location: u32,
    /// Its elements, from the first.
    pub data: Data<'a>,
    /// How they are stored.
    pub layout: AttributeLayout,
}

/// How the elements of an attribute are stored. [`abi::attribute`](crate::abi::attribute) describes each field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttributeLayout {
    /// The bytes from one element to the next.
    pub stride: u32,
    /// The instances that share an element, or 0 for an element to each vertex.
    pub divisor: u32,
    /// The bits of each channel.
    pub widths: [u8; 4],
    /// The flags of [`abi::attribute`](crate::abi::attribute).
    pub encoding: u32,
}

impl AttributeLayout {
    /// How a shader sees its numbers.
    pub fn class(&self) -> NumberClass {
        if self.encoding & (attribute::FLOAT | attribute::NORMALISED | attribute::SCALED) != 0 {
            NumberClass::Float
        } else if self.encoding & attribute::SIGNED != 0 {
            NumberClass::Signed
        } else {
            NumberClass::Unsigned
        }
    }

    /// The number of whole elements in so many bytes.
    pub(super) fn elements_in(&self, bytes: u64) -> u32 {
        let element_bytes = self.widths.into_iter().map(u64::from).sum::<u64>().div_ceil(8);
        let Some(after_first) = bytes.checked_sub(element_bytes) else { return 0 };
        let more = after_first.checked_div(self.stride.into()).unwrap_or(u64::MAX);
        u32::try_from(more.saturating_add(1)).unwrap_or(u32::MAX)
    }
}

/// The indices of a draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexBuffer<'a> {
    /// The indices, from index 0.
    pub data: Data<'a>,
    /// The size of each: 1, 2 or 4.
    pub index_bytes: u32,
    /// What is added to each. An indirect draw has this in its arguments.
    pub base_vertex: i32,
    /// Whether an index of all ones ends a strip or a fan.
    pub restarts: bool,
}

/// A colour target, as far as shaders depend on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ColourTarget {
    /// The class of its format, or `None` if nothing is attached.
    pub class: Option<NumberClass>,
    /// The bits of each channel of an integer or unsigned normalised format, for logic operations on Metal.
    pub bits: [u8; 4],
}

/// A draw. `docs/draw-state.md` describes the state that shaders see.
#[derive(Clone, Copy, Debug, Default)]
pub struct Draw<'a> {
    /// How its vertices form primitives.
    pub topology: Topology,
    /// The vertices or indices of one instance.
    pub vertices: u32,
    /// The number of instances.
    pub instances: u32,
    /// The first vertex, or the first index.
    pub first_vertex: u32,
    /// The number of the first instance.
    pub first_instance: u32,
    /// The control points of a patch.
    pub patch_vertices: u32,
    /// The grid of a pipeline that starts with a task or mesh stage, in place of all the above.
    pub groups: Option<[u32; 3]>,
    /// Its indices.
    pub indices: Option<IndexBuffer<'a>>,
    /// The guest address from which the device reads the counts. The counts above are then the most that a
    /// [staged](crate::staged) draw may have.
    pub arguments: Option<u64>,
    /// Its number within a multi-draw. Only Metal takes that from the host.
    pub draw_index: u32,
    /// Its attributes. A location that has none reads as (0, 0, 0, 1).
    pub attributes: &'a [VertexAttribute<'a>],
    /// Whether the vertex shader must read the attributes from memory itself.
    pub fetches_vertices: bool,
    /// Its colour targets.
    pub targets: &'a [ColourTarget],
    /// Whether the guest's y grows against the rows.
    pub flips_y: bool,
    /// Whether the guest's clip depth runs from -w to w.
    pub symmetric_depth: bool,
    /// The alpha test, if it is on.
    pub alpha_test: Option<AlphaTest>,
    /// Whether the first target blends with two sources.
    pub dual_source: bool,
    /// The number of a `VkLogicOp`, if a logic operation is on.
    pub logic_op: Option<u32>,
    /// The words that transform feedback captures, with guest addresses.
    pub feedback: &'a [FeedbackWord],
    /// How many times wider and higher than the guest's the targets are. 0 counts as 1.
    pub target_scale: u32,
    /// The same, of the textures that are scaled.
    pub image_scale: u32,
}

impl Draw<'_> {
    /// Whether an index may end a primitive early. That means nothing in a list.
    pub(super) fn restarts(&self) -> bool {
        self.topology.is_connected() && self.indices.is_some_and(|indices| indices.restarts)
    }
}

impl Work<'_> {
    /// What its fixed state asks of its shaders' code.
    pub fn requests(self) -> Requests {
        let Self::Draw(draw) = self else { return Requests::default() };
        Requests {
            primitive: if draw.groups.is_some() { Primitive::None } else { draw.topology.primitive() },
            rectangles: draw.topology == Topology::Rectangles,
            vertex_fetch: draw.fetches_vertices,
            alpha_test: draw.alpha_test.is_some(),
            dual_source: draw.dual_source,
            transform_feedback: !draw.feedback.is_empty(),
        }
    }
}
