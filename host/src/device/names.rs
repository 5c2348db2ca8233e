//! The names in Vulkan's specification that a description holds, and those that each of a reflection's features needs.

use std::ffi::CStr;

use crate::reflection::Features;

/// The members of Vulkan's structures of properties.
const PROPERTIES: &[&str] = &[
    "driverID",
    "vendorID",
    "subgroupSize",
    "minSubgroupSize",
    "maxSubgroupSize",
    "requiredSubgroupSizeStages",
    "subgroupSupportedStages",
    "subgroupSupportedOperations",
    "subgroupQuadOperationsInAllStages",
    "denormBehaviorIndependence",
    "shaderRoundingModeRTEFloat16",
    "shaderRoundingModeRTEFloat32",
    "shaderRoundingModeRTEFloat64",
    "shaderSignedZeroInfNanPreserveFloat16",
    "shaderSignedZeroInfNanPreserveFloat32",
    "shaderSignedZeroInfNanPreserveFloat64",
    "shaderDenormPreserveFloat16",
    "shaderDenormPreserveFloat32",
    "shaderDenormPreserveFloat64",
    "shaderDenormFlushToZeroFloat32",
    "maxComputeWorkGroupSize[0]",
    "maxComputeWorkGroupSize[1]",
    "maxComputeWorkGroupSize[2]",
    "maxBoundDescriptorSets",
    "maxPerStageDescriptorSamplers",
    "maxPerStageDescriptorUniformBuffers",
    "maxPerStageDescriptorStorageBuffers",
    "maxPerStageDescriptorSampledImages",
    "maxPerStageDescriptorStorageImages",
    "maxPerStageResources",
    "maxDescriptorSetSamplers",
    "maxDescriptorSetUniformBuffers",
    "maxDescriptorSetStorageBuffers",
    "maxDescriptorSetSampledImages",
    "maxDescriptorSetStorageImages",
    "maxUniformBufferRange",
    "maxStorageBufferRange",
    "maxVertexInputAttributes",
    "maxVertexOutputComponents",
    "maxTessellationControlPerVertexInputComponents",
    "maxTessellationControlPerVertexOutputComponents",
    "maxTessellationPatchSize",
    "maxTessellationEvaluationInputComponents",
    "maxTessellationEvaluationOutputComponents",
    "maxGeometryInputComponents",
    "maxGeometryOutputComponents",
    "maxGeometryOutputVertices",
    "maxGeometryShaderInvocations",
    "maxFragmentInputComponents",
    "maxFragmentOutputAttachments",
    "maxComputeSharedMemorySize",
    "maxComputeWorkGroupInvocations",
    "maxPerStageDescriptorUpdateAfterBindSamplers",
    "maxPerStageDescriptorUpdateAfterBindUniformBuffers",
    "maxPerStageDescriptorUpdateAfterBindStorageBuffers",
    "maxPerStageDescriptorUpdateAfterBindSampledImages",
    "maxPerStageDescriptorUpdateAfterBindStorageImages",
    "maxPerStageUpdateAfterBindResources",
    "maxDescriptorSetUpdateAfterBindSamplers",
    "maxDescriptorSetUpdateAfterBindUniformBuffers",
    "maxDescriptorSetUpdateAfterBindStorageBuffers",
    "maxDescriptorSetUpdateAfterBindSampledImages",
    "maxDescriptorSetUpdateAfterBindStorageImages",
    "maxTaskWorkGroupInvocations",
    "maxTaskSharedMemorySize",
    "maxTaskPayloadSize",
    "maxMeshWorkGroupInvocations",
    "maxMeshSharedMemorySize",
    "maxMeshOutputVertices",
    "maxMeshOutputPrimitives",
    "maxMeshOutputComponents",
];

/// A name comes twice if two features need it.
pub(super) fn all() -> impl Iterator<Item = &'static str> {
    let switches = Features::all().iter().filter_map(switches_for).flatten();
    let extensions = Features::all().iter().filter_map(|feature| extension_for(feature)?.to_str().ok());
    PROPERTIES.iter().chain(switches).copied().chain(extensions)
}

/// The members of Vulkan's structures of features that one feature needs, or `None` if Vulkan has no such feature.
pub fn switches_for(feature: Features) -> Option<&'static [&'static str]> {
    Some(match feature {
        Features::INT8 => &["shaderInt8"],
        Features::INT16 => &["shaderInt16"],
        Features::INT64 => &["shaderInt64"],
        Features::FLOAT16 => &["shaderFloat16"],
        Features::FLOAT64 => &["shaderFloat64"],
        Features::STORAGE_8BIT => &["storageBuffer8BitAccess"],
        Features::STORAGE_16BIT => &["storageBuffer16BitAccess"],
        Features::DEVICE_ADDRESS => &["bufferDeviceAddress"],
        Features::BUFFER_INT64_ATOMICS => &["shaderBufferInt64Atomics"],
        Features::SHARED_INT64_ATOMICS => &["shaderSharedInt64Atomics"],
        Features::IMAGE_INT64_ATOMICS => &["shaderImageInt64Atomics"],
        Features::SHARED_LAYOUT => &[
            "workgroupMemoryExplicitLayout",
            "workgroupMemoryExplicitLayout8BitAccess",
            "workgroupMemoryExplicitLayout16BitAccess",
        ],
        Features::VERTEX_STORES => &["vertexPipelineStoresAndAtomics"],
        Features::FRAGMENT_STORES => &["fragmentStoresAndAtomics"],
        Features::IMAGE_HEAP => &[
            "runtimeDescriptorArray",
            "descriptorBindingPartiallyBound",
            "descriptorBindingUpdateUnusedWhilePending",
            "descriptorBindingSampledImageUpdateAfterBind",
            "descriptorBindingStorageImageUpdateAfterBind",
            "descriptorBindingUniformTexelBufferUpdateAfterBind",
            "descriptorBindingStorageTexelBufferUpdateAfterBind",
            "shaderSampledImageArrayDynamicIndexing",
            "shaderStorageImageArrayDynamicIndexing",
            "shaderUniformTexelBufferArrayDynamicIndexing",
            "shaderStorageTexelBufferArrayDynamicIndexing",
            "shaderSampledImageArrayNonUniformIndexing",
            "shaderStorageImageArrayNonUniformIndexing",
            "shaderUniformTexelBufferArrayNonUniformIndexing",
            "shaderStorageTexelBufferArrayNonUniformIndexing",
        ],
        Features::SAMPLER_HEAP => &[
            "runtimeDescriptorArray",
            "descriptorBindingPartiallyBound",
            "descriptorBindingUpdateUnusedWhilePending",
            "descriptorBindingSampledImageUpdateAfterBind",
            "shaderSampledImageArrayDynamicIndexing",
            "shaderSampledImageArrayNonUniformIndexing",
        ],
        Features::IMAGE_READ_WITHOUT_FORMAT => &["shaderStorageImageReadWithoutFormat"],
        Features::IMAGE_WRITE_WITHOUT_FORMAT => &["shaderStorageImageWriteWithoutFormat"],
        Features::CUBE_ARRAY => &["imageCubeArray"],
        Features::GATHER_OFFSETS => &["shaderImageGatherExtended"],
        Features::MIN_LOD => &["shaderResourceMinLod"],
        Features::MULTISAMPLE_STORAGE => &["shaderStorageImageMultisample"],
        Features::GEOMETRY => &["geometryShader"],
        Features::TESSELLATION => &["tessellationShader"],
        Features::MESH => &["meshShader"],
        Features::TASK => &["taskShader"],
        Features::CLIP_DISTANCE => &["shaderClipDistance"],
        Features::CULL_DISTANCE => &["shaderCullDistance"],
        Features::LATE_POINT_SIZE => &["shaderTessellationAndGeometryPointSize"],
        Features::EARLY_LAYER_VIEWPORT => &["shaderOutputLayer", "shaderOutputViewportIndex"],
        Features::MULTI_VIEWPORT => &["multiViewport"],
        Features::DRAW_PARAMETERS => &["shaderDrawParameters"],
        Features::SAMPLE_SHADING => &["sampleRateShading"],
        Features::BARYCENTRICS => &["fragmentShaderBarycentric"],
        Features::CLOCK => &["shaderSubgroupClock"],
        Features::VIEWPORT_MASK => &["multiViewport"],
        Features::DEMOTE => &["shaderDemoteToHelperInvocation"],
        Features::SUBGROUP_OPERATIONS => {
            &["shaderSubgroupExtendedTypes", "subgroupSizeControl", "computeFullSubgroups"]
        }
        Features::MAXIMAL_RECONVERGENCE => &["shaderMaximalReconvergence"],
        Features::ROBUST_IMAGES => &["robustImageAccess", "robustBufferAccess"],
        Features::ROBUST_BUFFERS2 => &["robustBufferAccess2", "robustBufferAccess"],
        Features::ROBUST_IMAGES2 => &["robustImageAccess2"],
        Features::FLOAT_CONTROLS2 => &["shaderFloatControls2"],
        Features::FLOAT16_FMA => &["shaderFmaFloat16"],
        Features::FLOAT32_FMA => &["shaderFmaFloat32"],
        Features::FLOAT64_FMA => &["shaderFmaFloat64"],
        // These are properties, bare extensions, or something that the runtime supplies.
        Features::QUAD_OPERATIONS
        | Features::FLOAT_SPECIALS
        | Features::FLOAT16_DENORMALS
        | Features::FLOAT32_DENORMALS
        | Features::FLOAT64_DENORMALS
        | Features::FLUSH_TO_ZERO
        | Features::FLUSHED_OPERANDS
        | Features::UNASKED_FLOAT64_DENORMALS
        | Features::DEVICE_LOCK
        | Features::GLOBAL_DATA
        | Features::CODE_ADDRESS
        | Features::SAMPLER_BIASES
        | Features::POST_DEPTH_COVERAGE => &[],
        _ => return None,
    })
}

/// The device extension that one feature needs, if it is not part of core Vulkan 1.3.
pub fn extension_for(feature: Features) -> Option<&'static CStr> {
    Some(match feature {
        Features::MESH | Features::TASK => c"VK_EXT_mesh_shader",
        Features::MAXIMAL_RECONVERGENCE => c"VK_KHR_shader_maximal_reconvergence",
        Features::SHARED_LAYOUT => c"VK_KHR_workgroup_memory_explicit_layout",
        Features::IMAGE_INT64_ATOMICS => c"VK_EXT_shader_image_atomic_int64",
        Features::BARYCENTRICS => c"VK_KHR_fragment_shader_barycentric",
        Features::VIEWPORT_MASK => c"VK_NV_viewport_array2",
        Features::CLOCK => c"VK_KHR_shader_clock",
        Features::ROBUST_BUFFERS2 | Features::ROBUST_IMAGES2 => c"VK_EXT_robustness2",
        Features::FLOAT_CONTROLS2 => c"VK_KHR_shader_float_controls2",
        Features::FLOAT16_FMA | Features::FLOAT32_FMA | Features::FLOAT64_FMA => c"VK_KHR_shader_fma",
        Features::POST_DEPTH_COVERAGE => c"VK_EXT_post_depth_coverage",
        _ => return None,
    })
}
