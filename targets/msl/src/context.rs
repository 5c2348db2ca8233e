//! What a function takes from its surroundings. The entry gets each as a parameter with an attribute, or declares it,
//! and hands it on to the helpers that use it.

use shaderlift_host::abi::metal;

use crate::meshing::Element;

/// Where the entry point gets something from.
#[derive(Clone, Copy)]
pub(crate) enum Origin {
    Buffer(u32),
    Attribute(&'static str),
    /// A parameter that its type alone identifies.
    Type,
    /// The entry declares it in its body.
    Own,
}

pub(crate) struct Declaration {
    pub ty: &'static str,
    pub name: &'static str,
    pub origin: Origin,
}

macro_rules! givens {
    ($($given:ident: $ty:literal $name:literal, $origin:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Given { $($given,)* }

        impl Given {
            const ALL: &[Self] = &[$(Self::$given,)*];

            pub const fn declaration(self) -> Declaration {
                use Origin::*;
                match self { $(Self::$given => Declaration { ty: $ty, name: $name, origin: $origin },)* }
            }
        }
    };
}

givens! {
    Inputs: "In" "in", Attribute("stage_in");
    Root: "constant uint*" "root", Buffer(metal::ROOT_BUFFER);
    Banks: "constant Banks&" "banks", Buffer(metal::CONSTANT_TABLE);
    Buffers: "constant Buffers&" "buffers", Buffer(metal::STORAGE_TABLE);
    Images: "constant Images&" "images", Buffer(metal::IMAGE_TABLE);
    Samplers: "constant Samplers&" "samplers", Buffer(metal::SAMPLER_TABLE);
    ImageHeap: "const device void*" "image_heap", Buffer(metal::IMAGE_HEAP);
    SamplerHeap: "const device void*" "sampler_heap", Buffer(metal::SAMPLER_HEAP);
    Shared: "threadgroup uint*" "shared_words", Attribute("threadgroup(0)");
    OwnShared: "threadgroup uint*" "shared_words", Own;
    Mesh: "Mesh" "exported", Type;
    MeshGrid: "mesh_grid_properties" "mesh_grid", Type;
    Payload: "object_data Word*" "payload_words", Attribute("payload");
    ReceivedPayload: "const object_data Word*" "payload_words", Attribute("payload");
    Local: "thread uint*" "local_words", Own;
    IsHelper: "thread bool&" "is_helper", Own;
    LocalId: "uint3" "local_id", Attribute("thread_position_in_threadgroup");
    LocalIndex: "uint" "local_index", Attribute("thread_index_in_threadgroup");
    GroupId: "uint3" "group_id", Attribute("threadgroup_position_in_grid");
    GroupCount: "uint3" "group_count", Attribute("threadgroups_per_grid");
    Lane: "uint" "lane", Attribute("thread_index_in_simdgroup");
    QuadLane: "uint" "quad_lane", Attribute("thread_index_in_quadgroup");
    Warp: "uint" "warp", Attribute("simdgroup_index_in_threadgroup");
    VertexIndex: "uint" "vertex_index", Attribute("vertex_id");
    InstanceIndex: "uint" "instance_index", Attribute("instance_id");
    BaseVertex: "uint" "first_vertex", Attribute("base_vertex");
    BaseInstance: "uint" "first_instance", Attribute("base_instance");
    Patch: "uint" "patch_index", Attribute("patch_id");
    PlaceInQuad: "float2" "tess_coord", Attribute("position_in_patch");
    PlaceInTriangle: "float3" "tess_coord", Attribute("position_in_patch");
    FragCoord: "float4" "frag_coord", Attribute("position");
    PointCoord: "float2" "sprite_coord", Attribute("point_coord");
    Weights: "float3" "weights", Attribute("barycentric_coord, center_perspective");
    LinearWeights: "float3" "linear_weights", Attribute("barycentric_coord, center_no_perspective");
    FrontFacing: "bool" "is_front", Attribute("front_facing");
    Primitive: "uint" "primitive_index", Attribute("primitive_id");
    Layer: "uint" "layer", Attribute("render_target_array_index");
    Viewport: "uint" "viewport", Attribute("viewport_array_index");
    SampleId: "uint" "sample_index", Attribute("sample_id");
    Coverage: "uint" "coverage", Attribute("sample_mask");
    PostDepthCoverage: "uint" "coverage", Attribute("sample_mask, post_depth_coverage");
}

/// A set of [`Given`]s.
#[derive(Clone, Copy, Default)]
pub(crate) struct Givens(u64);

impl Givens {
    /// Adds one, and gives its name.
    #[inline]
    pub fn take(&mut self, given: Given) -> &'static str {
        self.0 |= 1 << given as u32;
        given.declaration().name
    }

    pub fn add(&mut self, others: Self) {
        self.0 |= others.0;
    }

    pub fn contains(self, given: Given) -> bool {
        self.0 >> given as u32 & 1 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Given> {
        Given::ALL.iter().copied().filter(move |given| self.contains(*given))
    }
}

/// What one function uses. Each slot that it uses gets a short local name.
#[derive(Default)]
pub(crate) struct Context {
    pub givens: Givens,
    /// A bit for each constant slot that is read as words, and for each that is read as floats.
    pub banks: [u32; 2],
    pub buffers: u32,
    /// Entries of the module's lists.
    pub images: Vec<u16>,
    pub samplers: Vec<u16>,
    /// A bit for each colour target whose present contents are read.
    pub held_targets: u32,
    /// Of a mesh's vertices and of its primitives.
    pub elements: [Element; 2],
}
