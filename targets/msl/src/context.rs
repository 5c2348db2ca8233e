//! What a function uses of its surroundings.
//!
//! The IR reads resources and built-ins from anywhere, and in Metal they are parameters. So each is an *implicit
//! parameter*: a function that names one gets it, and so does every caller. The entry gets it with an attribute, as in
//! `uint lane [[thread_index_in_simdgroup]]`, or declares it in its body.

use shaderlift_host::abi::metal;

use crate::meshing::Element;

/// Where the entry point gets something from.
#[derive(Clone, Copy)]
pub(crate) enum Origin {
    Buffer(u32),
    Attribute(&'static str),
    /// Its type alone identifies the parameter.
    Type,
    /// The entry declares it in its body.
    Body,
}

/// How an implicit parameter is written.
pub(crate) struct Declaration {
    pub ty: &'static str,
    pub name: &'static str,
    pub origin: Origin,
}

macro_rules! implicit_params {
    ($($param:ident: $ty:literal $name:literal, $origin:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum ImplicitParam { $($param,)* }

        impl ImplicitParam {
            const ALL: &[Self] = &[$(Self::$param,)*];

            pub const fn declaration(self) -> Declaration {
                use Origin::*;
                match self { $(Self::$param => Declaration { ty: $ty, name: $name, origin: $origin },)* }
            }
        }
    };
}

implicit_params! {
    Inputs: "In" "in", Attribute("stage_in");
    Root: "constant uint*" "root", Buffer(metal::ROOT_BUFFER);
    Banks: "constant Banks&" "banks", Buffer(metal::CONSTANT_TABLE);
    Buffers: "constant Buffers&" "buffers", Buffer(metal::STORAGE_TABLE);
    Images: "constant Images&" "images", Buffer(metal::IMAGE_TABLE);
    Samplers: "constant Samplers&" "samplers", Buffer(metal::SAMPLER_TABLE);
    ImageHeap: "const device void*" "image_heap", Buffer(metal::IMAGE_HEAP);
    SamplerHeap: "const device void*" "sampler_heap", Buffer(metal::SAMPLER_HEAP);
    Shared: "threadgroup uint*" "shared_words", Attribute("threadgroup(0)");
    OwnShared: "threadgroup uint*" "shared_words", Body;
    Mesh: "Mesh" "exported", Type;
    MeshGrid: "mesh_grid_properties" "mesh_grid", Type;
    Payload: "object_data Word*" "payload_words", Attribute("payload");
    ReceivedPayload: "const object_data Word*" "payload_words", Attribute("payload");
    Local: "thread uint*" "local_words", Body;
    IsHelper: "thread bool&" "is_helper", Body;
    LocalId: "uint3" "local_id", Attribute("thread_position_in_threadgroup");
    LocalIndex: "uint" "local_index", Attribute("thread_index_in_threadgroup");
    GroupId: "uint3" "group_id", Attribute("threadgroup_position_in_grid");
    GroupCount: "uint3" "group_count", Attribute("threadgroups_per_grid");
    Lane: "uint" "lane", Attribute("thread_index_in_simdgroup");
    QuadLane: "uint" "quad_lane", Attribute("thread_index_in_quadgroup");
    Warp: "uint" "warp", Attribute("simdgroup_index_in_threadgroup");
    VertexIndex: "uint" "vertex_number", Attribute("vertex_id");
    InstanceIndex: "uint" "instance_index", Attribute("instance_id");
    BaseVertex: "uint" "first_vertex", Attribute("base_vertex");
    BaseInstance: "uint" "first_instance", Attribute("base_instance");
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

/// A set of [`ImplicitParam`]s.
#[derive(Clone, Copy, Default)]
pub(crate) struct ImplicitParams(u64);

impl ImplicitParams {
    /// Adds a parameter to the set, and returns its name.
    #[inline]
    pub fn require(&mut self, param: ImplicitParam) -> &'static str {
        self.0 |= 1 << param as u32;
        param.declaration().name
    }

    pub fn add(&mut self, others: Self) {
        self.0 |= others.0;
    }

    pub fn contains(self, param: ImplicitParam) -> bool {
        self.0 & 1 << param as u32 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = ImplicitParam> {
        ImplicitParam::ALL.iter().copied().filter(move |param| self.contains(*param))
    }
}

/// What one function uses. Each slot that it uses gets a short local name.
#[derive(Default)]
pub(crate) struct Context {
    pub params: ImplicitParams,
    /// A bit for each constant slot that is read as words.
    pub word_banks: u32,
    /// A bit for each constant slot that is read as floats.
    pub float_banks: u32,
    /// A bit for each storage slot.
    pub buffers: u32,
    /// The indices of its images and samplers in the module's lists.
    pub images: Vec<u16>,
    pub samplers: Vec<u16>,
    /// Those samplers whose bias it adds.
    pub biased_samplers: Vec<u16>,
    /// A bit for each colour target whose present contents are read.
    pub fetched_targets: u32,
    pub mesh_vertex: Element,
    pub mesh_primitive: Element,
}
