//! What each SPIR-V capability asks of the host, so that the reflection names just what the module declares.

use rspirv::spirv::Capability;
use shaderlift_host::reflection::Features;

pub(crate) fn features(capability: Capability) -> Features {
    use Capability::*;
    match capability {
        Int8 => Features::INT8,
        Int16 => Features::INT16,
        Int64 => Features::INT64,
        Float16 => Features::FLOAT16,
        Float64 => Features::FLOAT64,
        StorageBuffer8BitAccess => Features::STORAGE_8BIT,
        StorageBuffer16BitAccess => Features::STORAGE_16BIT,
        PhysicalStorageBufferAddresses => Features::DEVICE_ADDRESS,
        Int64ImageEXT => Features::IMAGE_INT64_ATOMICS,
        WorkgroupMemoryExplicitLayoutKHR => Features::SHARED_LAYOUT,
        StorageImageReadWithoutFormat => Features::IMAGE_READ_WITHOUT_FORMAT,
        StorageImageWriteWithoutFormat => Features::IMAGE_WRITE_WITHOUT_FORMAT,
        SampledCubeArray | ImageCubeArray => Features::CUBE_ARRAY,
        MinLod => Features::MIN_LOD,
        StorageImageMultisample | ImageMSArray => Features::MULTISAMPLE_STORAGE,
        Geometry => Features::GEOMETRY,
        Tessellation => Features::TESSELLATION,
        MeshShadingEXT => Features::MESH,
        FragmentBarycentricKHR => Features::BARYCENTRICS,
        ClipDistance => Features::CLIP_DISTANCE,
        GeometryPointSize | TessellationPointSize => Features::LATE_POINT_SIZE,
        ShaderLayer | ShaderViewportIndex => Features::EARLY_LAYER_VIEWPORT,
        MultiViewport => Features::MULTI_VIEWPORT,
        DrawParameters => Features::DRAW_PARAMETERS,
        SampleRateShading | InterpolationFunction => Features::SAMPLE_SHADING,
        DemoteToHelperInvocation => Features::DEMOTE,
        GroupNonUniformVote | GroupNonUniformBallot | GroupNonUniformShuffle => Features::SUBGROUP_OPERATIONS,
        GroupNonUniformQuad => Features::QUAD_OPERATIONS,
        SignedZeroInfNanPreserve => Features::FLOAT_SPECIALS,
        FloatControls2 => Features::FLOAT_CONTROLS2 | Features::FLOAT_SPECIALS,
        DenormFlushToZero => Features::FLUSH_TO_ZERO,
        SampleMaskPostDepthCoverage => Features::POST_DEPTH_COVERAGE,
        ShaderViewportMaskNV => Features::VIEWPORT_MASK,
        ShaderClockKHR => Features::CLOCK,
        _ => Features::empty(),
    }
}

/// Returns the extensions that a module with these features declares.
pub(crate) fn extensions(features: Features) -> impl Iterator<Item = &'static str> {
    let all = [
        (Features::IMAGE_INT64_ATOMICS, "SPV_EXT_shader_image_int64"),
        (Features::SHARED_LAYOUT, "SPV_KHR_workgroup_memory_explicit_layout"),
        (Features::MAXIMAL_RECONVERGENCE, "SPV_KHR_maximal_reconvergence"),
        (Features::MESH, "SPV_EXT_mesh_shader"),
        (Features::BARYCENTRICS, "SPV_KHR_fragment_shader_barycentric"),
        (Features::POST_DEPTH_COVERAGE, "SPV_KHR_post_depth_coverage"),
        (Features::VIEWPORT_MASK, "SPV_NV_viewport_array2"),
        (Features::CLOCK, "SPV_KHR_shader_clock"),
        (Features::FLOAT_CONTROLS2, "SPV_KHR_float_controls2"),
        (Features::FLOAT16_FMA | Features::FLOAT32_FMA | Features::FLOAT64_FMA, "SPV_KHR_fma"),
    ];
    all.into_iter().filter(move |(feature, _)| features.intersects(*feature)).map(|(_, name)| name)
}
