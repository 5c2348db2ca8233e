//! A reflection as C structs. Each list is an array of pointers, so that a later release can lengthen its records.

use std::any::Any;
use std::ffi::c_char;

use shaderlift_host::abi::vulkan;
use shaderlift_host::library::Key;
use shaderlift_host::reflection as host;

use crate::shader::Fact;
use crate::status::text_for_c;

/// What a host must know to run a shader. The index of a resource in its list is its slot.
#[repr(C)]
pub struct Reflection {
    /// The shader's key.
    pub key: u64,
    /// A `SHADERLIFT_STAGE_` value.
    pub stage: u32,
    /// A `SHADERLIFT_ISA_` value.
    pub isa: u32,
    /// A `SHADERLIFT_KERNEL_` value.
    pub kernel: u32,
    /// The descriptor set of its slots.
    pub vulkan_set: u32,
    /// What the host must offer.
    pub needs: *const Needs,
    /// The threads and the memory of a launch.
    pub launch: *const Launch,
    /// The fixed-function side of a graphics stage.
    pub fixed_function: *const FixedFunction,
    /// The constant banks, or ranges of constant memory, that it reads.
    pub constants: *const *const ConstantSlot,
    /// The length of `constants`.
    pub constant_count: usize,
    /// The storage buffers that it uses.
    pub storage: *const *const StorageSlot,
    /// The length of `storage`.
    pub storage_count: usize,
    /// The textures and storage images that it uses.
    pub images: *const *const ImageSlot,
    /// The length of `images`.
    pub image_count: usize,
    /// The samplers that it uses.
    pub samplers: *const *const SamplerSlot,
    /// The length of `samplers`.
    pub sampler_count: usize,
    /// Each access that indexes the image heaps.
    pub heap_images: *const *const HeapImage,
    /// The length of `heap_images`.
    pub heap_image_count: usize,
    /// The locations that it reads. For a vertex shader, the attributes.
    pub inputs: *const *const Varying,
    /// The length of `inputs`.
    pub input_count: usize,
    /// The locations that it writes. For a fragment shader, the colour targets.
    pub outputs: *const *const Varying,
    /// The length of `outputs`.
    pub output_count: usize,
    /// The state that is fixed in its code.
    pub assumptions: *const *const Fact,
    /// The length of `assumptions`.
    pub assumption_count: usize,
    /// Where the translation is knowingly not exact.
    pub losses: *const *const Loss,
    /// The length of `losses`.
    pub loss_count: usize,
    /// The RDNA2 buffer descriptors that are the subjects of `BUFFER_` facts.
    pub buffer_descriptors: *const *const Source,
    /// The length of `buffer_descriptors`.
    pub buffer_descriptor_count: usize,
    /// SPIR-V only: the layout of its descriptor set.
    pub vulkan_bindings: *const *const VulkanBinding,
    /// The length of `vulkan_bindings`.
    pub vulkan_binding_count: usize,
    /// SPIR-V only: the offset in the root block of each word that it takes as a push constant.
    pub pushed_words: *const u32,
    /// The length of `pushed_words`.
    pub pushed_word_count: usize,
    /// The byte of the push constants at which those words start.
    pub push_offset: u32,
}

/// One binding of a stage's descriptor set. It holds one descriptor.
#[repr(C)]
pub struct VulkanBinding {
    /// Its number in the set.
    pub binding: u32,
    /// A `VkDescriptorType`, which also says what list `slot` counts in.
    pub descriptor_type: u32,
    /// The slot that it holds.
    pub slot: u32,
    /// The sampler slot that a combined image sampler holds as well.
    pub sampler: u32,
    /// Whether it is the uniform buffer that holds the whole root block, and no slot.
    pub is_root: bool,
}

/// What the host must offer.
#[repr(C)]
pub struct Needs {
    /// `SHADERLIFT_FEATURE_` bits. A bit that the host does not know is a feature that it lacks.
    pub features: u64,
    /// `SHADERLIFT_ACCESS_` bits, for memory that no slot names.
    pub raw_access: u64,
    /// A `SHADERLIFT_RAW_MEMORY_` value.
    pub raw_memory: u32,
    /// A `SHADERLIFT_SUBGROUP_` value.
    pub subgroup: u32,
    /// The host subgroup size that the code was made for, or 0 if it does not depend on one.
    pub subgroup_size: u32,
    /// A bit for each RDNA2 user SGPR that is read.
    pub user_words: u32,
    /// The least Metal language version, as 100 x major + 10 x minor.
    pub metal_version: u32,
}

/// The threads and the memory of one launch.
#[repr(C)]
pub struct Launch {
    /// The host's threads in a group, which may not be the guest's.
    pub group_size: [u32; 3],
    /// The memory that a group's threads share.
    pub shared_bytes: u32,
    /// The private memory of each thread.
    pub local_bytes: u32,
    /// Device memory for each group of the grid, at `SHADERLIFT_ROOT_SCRATCH`.
    pub scratch_bytes: u32,
    /// What a task hands to its mesh groups.
    pub payload_bytes: u32,
    /// A `SHADERLIFT_FUNCTION_` value: what a stage that Metal lacks has become.
    pub metal_function: u32,
}

/// The fixed-function side of a graphics stage. Fields of other stages are 0.
#[repr(C)]
pub struct FixedFunction {
    /// The `SHADERLIFT_BUILTIN_` bits of the values that it reads.
    pub reads: u64,
    /// The `SHADERLIFT_BUILTIN_` bits of the values that it writes.
    pub writes: u64,
    /// `SHADERLIFT_FRAGMENT_` bits.
    pub fragment: u64,
    /// A bit for each clip distance that is written.
    pub clip_distances: u32,
    /// A bit for each clip distance that is read.
    pub clip_distances_read: u32,
    /// A `SHADERLIFT_PRIMITIVE_` value: what a geometry shader receives, or a tessellation domain.
    pub input_primitive: u32,
    /// A `SHADERLIFT_PRIMITIVE_` value: what a geometry, tessellation or mesh stage produces.
    pub output_primitive: u32,
    /// The most vertices of a geometry or mesh stage, or the control points of a patch.
    pub output_vertices: u32,
    /// The most primitives of a mesh stage.
    pub output_primitives: u32,
    /// How often a geometry shader runs for each primitive.
    pub invocations: u32,
    /// A `SHADERLIFT_SPACING_` value.
    pub spacing: u32,
    /// Whether the tessellator's triangles are wound clockwise.
    pub clockwise: bool,
}

/// The path from the guest's state to a resource, for `shaderlift_source_follow`.
#[repr(C)]
pub struct Source {
    /// A `SHADERLIFT_SOURCE_` value.
    pub kind: u32,
    /// What these mean depends on `kind`. Unused ones are 0.
    pub operands: [u32; 7],
}

/// An NVIDIA constant bank or a range of RDNA2 guest memory, bound as a uniform buffer.
#[repr(C)]
pub struct ConstantSlot {
    /// The number of the guest's bank. `shaderlift_shader_place_buffers` gives an RDNA2 range.
    pub bank: u32,
    /// Pad a shorter bank with zeros to this many bytes, rounded up to 16.
    pub extent: u32,
    /// Whether offsets are also computed. Then pad to a multiple of `SHADERLIFT_INDEXED_CONSTANT_ALIGNMENT`.
    pub indexed: bool,
}

/// A range of guest memory, bound as a storage buffer.
#[repr(C)]
pub struct StorageSlot {
    /// `SHADERLIFT_ACCESS_` bits.
    pub access: u64,
    /// Where the host finds its address. `shaderlift_shader_place_buffers` follows that of an RDNA2 buffer.
    pub source: Source,
}

/// A texture or a storage image.
#[repr(C)]
pub struct ImageSlot {
    /// `SHADERLIFT_ACCESS_` bits.
    pub access: u64,
    /// How the shader declares it.
    pub image: *const ImageType,
    /// Where the host finds it.
    pub source: Source,
}

/// A sampler.
#[repr(C)]
pub struct SamplerSlot {
    /// Where the host finds it.
    pub source: Source,
    /// Whether its border must be opaque white, whatever the guest's is.
    pub white_border: bool,
}

/// An access to an image that is chosen at run time.
#[repr(C)]
pub struct HeapImage {
    /// `SHADERLIFT_ACCESS_` bits.
    pub access: u64,
    /// How the shader declares the image that it picks.
    pub image: *const ImageType,
    /// The offset of the guest instruction.
    pub site: u32,
}

/// The type with which a shader declares an image.
#[repr(C)]
pub struct ImageType {
    /// A `SHADERLIFT_BINDING_` value, which is also its heap's binding on Vulkan.
    pub binding: u32,
    /// A `SHADERLIFT_SHAPE_` value.
    pub shape: u32,
    /// A `SHADERLIFT_CLASS_` value.
    pub number_class: u32,
    /// A `SHADERLIFT_FORMAT_` value: that of the view to bind.
    pub format: u32,
    /// Whether it is sampled with a depth comparison.
    pub depth: bool,
}

/// One location of a stage's inputs or outputs.
#[repr(C)]
pub struct Varying {
    /// The location's number, or the colour target's.
    pub location: u32,
    /// A bit for each of x, y, z and w. It is a colour target's write mask.
    pub components: u32,
    /// A `SHADERLIFT_CLASS_` value.
    pub number_class: u32,
    /// A `SHADERLIFT_RATE_` value.
    pub rate: u32,
}

/// A place where the translation only approximates the guest.
#[repr(C)]
pub struct Loss {
    /// What is lost.
    pub message: *const c_char,
    /// The byte offset of the first guest instruction affected, or `UINT32_MAX`.
    pub offset: u32,
}

/// A reflection, and all that it points to.
pub(crate) struct Records {
    pub reflection: Reflection,
    _arena: Arena,
}

/// Each allocation is a vector's, so it stays where it is and no box claims it alone.
#[derive(Default)]
struct Arena(Vec<Box<dyn Any>>);

impl Arena {
    fn array<T: 'static>(&mut self, items: Vec<T>) -> *const T {
        let first = items.as_ptr();
        self.0.push(Box::new(items));
        first
    }

    fn one<T: 'static>(&mut self, record: T) -> *const T {
        self.array(vec![record])
    }

    fn list<S, T: 'static>(&mut self, items: &[S], convert: impl Fn(&mut Self, &S) -> T) -> *const *const T {
        if items.is_empty() {
            return std::ptr::null();
        }
        let records = items.iter().map(|item| convert(self, item)).collect();
        let first = self.array(records);
        self.array((0..items.len()).map(|index| first.wrapping_add(index)).collect())
    }

    fn image_type(
        &mut self,
        host::ImageType { binding, shape, class, format, depth, .. }: host::ImageType,
    ) -> *const ImageType {
        self.one(ImageType {
            binding: binding as u32,
            shape: shape as u32,
            number_class: class as u32,
            format: format as u32,
            depth,
        })
    }
}

impl Records {
    pub fn new(key: Key, from: &host::Reflection) -> Self {
        let mut arena = Arena::default();
        let source = |it: host::Source| Source { kind: it.kind as u32, operands: it.operands };
        let varying = |_: &mut Arena, &host::Varying { location, components, class, rate, .. }: &host::Varying| {
            Varying { location, components, number_class: class as u32, rate: rate as u32 }
        };
        let host::Launch { group_size, shared_bytes, local_bytes, scratch_bytes, payload_bytes, .. } = from.launch;
        let reflection = Reflection {
            key: key.0,
            stage: from.stage as u32,
            isa: from.isa as u32,
            kernel: from.kernel as u32,
            vulkan_set: vulkan::stage_set(from.host_stage()),
            needs: arena.one(needs(&from.needs)),
            launch: arena.one(Launch {
                group_size,
                shared_bytes,
                local_bytes,
                scratch_bytes,
                payload_bytes,
                metal_function: from.staging.function as u32,
            }),
            fixed_function: arena.one(fixed_function(&from.interface)),
            constants: arena.list(&from.constants, |_, &host::ConstantSlot { bank, extent, indexed, .. }| {
                ConstantSlot { bank, extent, indexed }
            }),
            constant_count: from.constants.len(),
            storage: arena
                .list(&from.storage, |_, it| StorageSlot { access: it.access.bits(), source: source(it.source) }),
            storage_count: from.storage.len(),
            images: arena.list(&from.images, |arena, it| ImageSlot {
                access: it.access.bits(),
                image: arena.image_type(it.image),
                source: source(it.source),
            }),
            image_count: from.images.len(),
            samplers: arena
                .list(&from.samplers, |_, it| SamplerSlot { source: source(it.source), white_border: it.white_border }),
            sampler_count: from.samplers.len(),
            heap_images: arena.list(&from.heap_images, |arena, it| HeapImage {
                access: it.access.bits(),
                image: arena.image_type(it.image),
                site: it.site,
            }),
            heap_image_count: from.heap_images.len(),
            inputs: arena.list(&from.inputs, varying),
            input_count: from.inputs.len(),
            outputs: arena.list(&from.outputs, varying),
            output_count: from.outputs.len(),
            assumptions: arena.list(&from.assumptions, |_, it| it.into()),
            assumption_count: from.assumptions.len(),
            losses: arena.list(&from.losses, |arena, it| Loss {
                message: arena.array(text_for_c(it.message.clone()).into_bytes_with_nul()).cast(),
                offset: it.offset.unwrap_or(u32::MAX),
            }),
            loss_count: from.losses.len(),
            buffer_descriptors: arena.list(&from.buffer_descriptors, |_, it| source(*it)),
            buffer_descriptor_count: from.buffer_descriptors.len(),
            vulkan_bindings: arena.list(&from.vulkan_bindings, |_, it| VulkanBinding {
                binding: it.binding,
                descriptor_type: it.descriptor as u32,
                slot: it.slot,
                sampler: it.sampler,
                is_root: it.is_root,
            }),
            vulkan_binding_count: from.vulkan_bindings.len(),
            pushed_words: arena.array(from.pushed_words.clone()),
            pushed_word_count: from.pushed_words.len(),
            push_offset: vulkan::push_range(from.host_stage()).start,
        };
        Self { reflection, _arena: arena }
    }
}

fn needs(from: &host::Needs) -> Needs {
    Needs {
        features: from.features.bits(),
        raw_access: from.raw_access.bits(),
        raw_memory: from.raw_memory as u32,
        subgroup: from.subgroup as u32,
        subgroup_size: from.subgroup_size,
        user_words: from.user_words,
        metal_version: from.metal_version,
    }
}

fn fixed_function(from: &host::Interface) -> FixedFunction {
    FixedFunction {
        reads: from.reads.bits(),
        writes: from.writes.bits(),
        fragment: from.fragment.bits(),
        clip_distances: from.clip_distances,
        clip_distances_read: from.clip_distances_read,
        input_primitive: from.input_primitive as u32,
        output_primitive: from.output_primitive as u32,
        output_vertices: from.output_vertices,
        output_primitives: from.output_primitives,
        invocations: from.invocations,
        spacing: from.spacing as u32,
        clockwise: from.clockwise,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_staged_shader_has_the_set_of_the_stage_that_it_has_become() {
        let mut geometry = host::Reflection::new(host::Stage::Geometry, host::Isa::Rdna2);
        assert_eq!(Records::new(Key(0), &geometry).reflection.vulkan_set, 3);
        geometry.staging.function = host::StagedFunction::Mesh;
        assert_eq!(Records::new(Key(0), &geometry).reflection.vulkan_set, 1);
    }
}
