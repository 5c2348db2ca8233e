/* The C API of shaderlift. Link shaderlift_runtime, or shaderlift_translator in its place.
 *
 * - A pointer is null or valid, a string ends in a zero byte, and a closed handle is not used. A null where a value is
 *   needed gives INVALID_ARGUMENT, or an empty answer. Closing null does nothing.
 * - Any thread may use any handle, and several at once, until it is closed. A callback runs on the calling thread, must
 *   return normally, and may keep none of its pointers.
 * - What a handle gives out lives until that handle is closed. A handle that could not be made is set to null.
 * - Zero a struct that has a struct_size, and set that to its sizeof.
 * - Structs that reach you by pointer may get more fields at their end, and enums and flags more values.
 *
 * Generated from the Rust definitions by scripts/golden. Do not edit. */

#ifndef SHADERLIFT_H
#define SHADERLIFT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "shaderlift_abi.h"

// How a call ended. Later releases may add reasons, so take any other number for a failure.
enum ShaderliftStatus
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // The call did what was asked.
  SHADERLIFT_STATUS_OK = 0,
  // No such shader, archive or pool.
  SHADERLIFT_STATUS_NOT_FOUND = 1,
  // The shader is there, but its assumptions contradict the facts.
  SHADERLIFT_STATUS_MISMATCH = 2,
  // The dispatch has no copy plan, so run the shader.
  SHADERLIFT_STATUS_DECLINED = 3,
  // An argument is null, out of range or malformed.
  SHADERLIFT_STATUS_INVALID_ARGUMENT = 4,
  // A file could not be read or written.
  SHADERLIFT_STATUS_IO = 5,
  // A file is not a library, or fails its checksums.
  SHADERLIFT_STATUS_DAMAGED = 6,
  // It is from a later release, or does not belong with the library.
  SHADERLIFT_STATUS_INCOMPATIBLE = 7,
  // The guest code cannot be translated, or the build could not translate it.
  SHADERLIFT_STATUS_UNTRANSLATABLE = 8,
  // A bug of shaderlift's, which should be reported.
  SHADERLIFT_STATUS_INTERNAL = 9,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ShaderliftStatus ShaderliftStatus;
#else
typedef int32_t ShaderliftStatus;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a step encodes. Groups have the reflection's `group_size`, and lie in one row. A draw has one instance, no vertex
// buffers, and a list of primitives.
enum ShaderliftCommand
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // A dispatch of `count` groups.
  SHADERLIFT_COMMAND_DISPATCH = 1,
  // A mesh draw of `count` groups. It has a task stage only if the guest's draw has.
  SHADERLIFT_COMMAND_DRAW_MESHES = 2,
  // A draw of `count` vertices.
  SHADERLIFT_COMMAND_DRAW = 4,
  // An indirect dispatch.
  SHADERLIFT_COMMAND_DISPATCH_INDIRECT = 5,
  // An indirect mesh draw, with no task stage.
  SHADERLIFT_COMMAND_DRAW_MESHES_INDIRECT = 6,
  // An indirect draw.
  SHADERLIFT_COMMAND_DRAW_INDIRECT = 7,
  // An indirect draw with 32-bit indices.
  SHADERLIFT_COMMAND_DRAW_INDEXED_INDIRECT = 8,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ShaderliftCommand ShaderliftCommand;
#else
typedef uint32_t ShaderliftCommand;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Whose shader it is, which says what `header` and `code` hold.
enum ShaderliftDriver
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // NVN or NVN2: the control section, and the whole code area.
  SHADERLIFT_DRIVER_NVN = 1,
  // The program's record of 64 bytes, and its file's whole code section.
  SHADERLIFT_DRIVER_DKSH = 2,
  // The header, before the driver fixes up its pointers, and the code.
  SHADERLIFT_DRIVER_AGC = 3,
  // The launch facts as compact JSON, and the code.
  SHADERLIFT_DRIVER_RAW = 4,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ShaderliftDriver ShaderliftDriver;
#else
typedef uint32_t ShaderliftDriver;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A language that shaders are translated to.
enum ShaderliftTarget
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // SPIR-V, for Vulkan.
  SHADERLIFT_TARGET_SPIRV = 1,
  // The Metal Shading Language.
  SHADERLIFT_TARGET_MSL = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ShaderliftTarget ShaderliftTarget;
#else
typedef uint32_t ShaderliftTarget;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A system of Apple's that archives are made for.
enum ShaderliftOs
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // macOS.
  SHADERLIFT_OS_MACOS = 1,
  // iOS.
  SHADERLIFT_OS_IOS = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ShaderliftOs ShaderliftOs;
#else
typedef uint32_t ShaderliftOs;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What `shaderlift archive` compiled for one platform.
typedef struct ShaderliftArchive ShaderliftArchive;

// An open library, and any overlays on it.
typedef struct ShaderliftLibrary ShaderliftLibrary;

// The pools of guest memory, and the table through which shaders reach them.
typedef struct ShaderliftPageTable ShaderliftPageTable;

// One variant of one shader, for one target. It owns its code and its reflection.
typedef struct ShaderliftShader ShaderliftShader;

// Bytes that someone else owns. `data` may be null if `size` is 0.
typedef struct ShaderliftBytes {
  // The first byte.
  const void *data;
  // The number of bytes.
  size_t size;
} ShaderliftBytes;

// What a host needs of an archive.
typedef struct ShaderliftArchiveInfo {
  // For `VkPipelineCacheCreateInfo`.
  struct ShaderliftBytes vulkan_cache;
  // The `SHADERLIFT_FEATURE_` bits that the archive's device was made with. Make yours alike.
  uint64_t vulkan_features;
  // The length of each image heap in its pipeline layout.
  uint32_t vulkan_heap_images;
  // The length of the sampler heap in that layout.
  uint32_t vulkan_heap_samplers;
  // The first of `metal_parts`, or null if there are none.
  const char *metal_pipelines;
  // The paths of the Metal 4 archives for this GPU. Each pipeline is in one of them.
  const char *const *metal_parts;
  // The length of `metal_parts`, which is at most 1 unless the pipelines take gigabytes.
  size_t metal_part_count;
} ShaderliftArchiveInfo;

// What the guest has bound for one stage. What is missing, or past a bank's end, reads as 0.
typedef struct ShaderliftGuestState {
  // The `sizeof` of this struct.
  size_t struct_size;
  // NVIDIA: the constant banks, by number.
  const struct ShaderliftBytes *banks;
  // The length of `banks`.
  size_t bank_count;
  // RDNA2: the user SGPRs.
  const uint32_t *user_words;
  // The length of `user_words`.
  size_t user_word_count;
  // Reads guest memory as the shader will find it. If earlier GPU work may still write there, wait or return false.
  bool (*read)(void *context, uint64_t address, void *bytes, size_t size);
  // What `read` is given as its first argument.
  void *context;
} ShaderliftGuestState;

// State that must be fixed in a shader's code: as the shader assumes it, or as it is bound.
typedef struct ShaderliftFact {
  // A `SHADERLIFT_FACT_` value.
  uint32_t kind;
  // The slot, location or axis that it is about, or 0.
  uint32_t subject;
  // The state's value, as a number of the enum that `kind` names.
  uint32_t value;
} ShaderliftFact;

// A run of addresses or offsets.
typedef struct ShaderliftRange {
  // The first of them.
  uint64_t start;
  // How many bytes it covers.
  uint64_t size;
} ShaderliftRange;

// A range of guest memory to write. Bytes in no pool read as 0, and are not written.
typedef struct ShaderliftTransfer {
  // The guest address of the destination.
  uint64_t to;
  // The length of the destination.
  uint64_t size;
  // The source of a copy.
  uint64_t from;
  // Empty for a copy. A fill's bytes repeat from `to`, and are cut at the end.
  struct ShaderliftBytes pattern;
} ShaderliftTransfer;

// An RDNA2 descriptor, and its place in a heap.
typedef struct ShaderliftHeapEntry {
  // The descriptor. A sampler's is the first four words.
  uint32_t words[8];
  // Its index in the heap.
  uint32_t index;
  // Whether it is an S#, and not a T#.
  bool is_sampler;
} ShaderliftHeapEntry;

// The path from the guest's state to a resource, for `shaderlift_source_follow`.
typedef struct ShaderliftSource {
  // A `SHADERLIFT_SOURCE_` value.
  uint32_t kind;
  // What these mean depends on `kind`. Unused ones are 0.
  uint32_t operands[7];
} ShaderliftSource;

// A shader as the game hands it over.
typedef struct ShaderliftGuestShader {
  // The `sizeof` of this struct.
  size_t struct_size;
  // A `ShaderliftDriver`.
  uint32_t driver;
  // What describes the code, as `ShaderliftDriver` says.
  struct ShaderliftBytes header;
  // The guest's machine code.
  struct ShaderliftBytes code;
  // Raw code only: each of its own banks in order, as its number and its length in 32 bits each, then its bytes.
  struct ShaderliftBytes constants;
  // NVN only: the profile's `key_skip`. A translator takes it from the profile instead.
  const struct ShaderliftRange *key_skip;
  // The length of `key_skip`.
  size_t key_skip_count;
  // AGC only: if the game has joined two halves, `header` and `code` are the front's, and these are the back's.
  struct ShaderliftBytes back_header;
  // The back's code.
  struct ShaderliftBytes back_code;
} ShaderliftGuestShader;

// How a library was built.
typedef struct ShaderliftLibraryInfo {
  // The version of the binding layout that its shaders were built for. Unless it is `SHADERLIFT_ABI_VERSION`, the
  // library must be built again.
  uint32_t abi_version;
  // A `SHADERLIFT_RAW_MEMORY_` value: lookup or direct.
  uint32_t raw_memory;
  // The id of the chain that built it: 12 hex digits and a zero byte.
  char chain[16];
} ShaderliftLibraryInfo;

// Bytes of a table that the device's copy lacks.
typedef struct ShaderliftTableChange {
  // The size of the whole table. If it has grown, move the device's copy into a larger buffer first.
  uint64_t table_size;
  // Where in the table the bytes go.
  uint64_t offset;
  // The new bytes.
  struct ShaderliftBytes bytes;
} ShaderliftTableChange;

// One report of one invocation.
typedef struct ShaderliftProbeRecord {
  // The shader that reported.
  uint64_t key;
  // All of the record, in words.
  const char *message;
  // A `SHADERLIFT_EVENT_` value.
  uint32_t event;
  // The byte offset of the guest instruction.
  uint32_t offset;
  // Which of the instruction's results `value` is.
  uint32_t index;
  // A register's bits, a predicate as 0 or 1, or the iterations of a loop that reached its cap.
  uint32_t value;
  // A pixel's x and y, a thread's place in the grid, a vertex's index and instance, or a primitive's number and the
  // invocation within it.
  uint32_t invocation[3];
} ShaderliftProbeRecord;

// What the host must offer.
typedef struct ShaderliftNeeds {
  // `SHADERLIFT_FEATURE_` bits. A bit that the host does not know is a feature that it lacks.
  uint64_t features;
  // `SHADERLIFT_ACCESS_` bits, for memory that no slot names.
  uint64_t raw_access;
  // A `SHADERLIFT_RAW_MEMORY_` value.
  uint32_t raw_memory;
  // A `SHADERLIFT_SUBGROUP_` value.
  uint32_t subgroup;
  // The host subgroup size that the code was made for, or 0 if it does not depend on one.
  uint32_t subgroup_size;
  // A bit for each RDNA2 user SGPR that is read.
  uint32_t user_words;
  // The least Metal language version, as 100 x major + 10 x minor.
  uint32_t metal_version;
} ShaderliftNeeds;

// The threads and the memory of one launch.
typedef struct ShaderliftLaunch {
  // The host's threads in a group, which may not be the guest's.
  uint32_t group_size[3];
  // The memory that a group's threads share.
  uint32_t shared_bytes;
  // The private memory of each thread.
  uint32_t local_bytes;
  // Device memory for each group of the grid, at `SHADERLIFT_ROOT_SCRATCH`.
  uint32_t scratch_bytes;
  // What a task hands to its mesh groups.
  uint32_t payload_bytes;
  // A `SHADERLIFT_FUNCTION_` value: what a stage that Metal lacks has become.
  uint32_t metal_function;
} ShaderliftLaunch;

// The fixed-function side of a graphics stage. Fields of other stages are 0.
typedef struct ShaderliftFixedFunction {
  // The `SHADERLIFT_BUILTIN_` bits of the values that it reads.
  uint64_t reads;
  // The `SHADERLIFT_BUILTIN_` bits of the values that it writes.
  uint64_t writes;
  // `SHADERLIFT_FRAGMENT_` bits.
  uint64_t fragment;
  // A bit for each clip distance that is written.
  uint32_t clip_distances;
  // A bit for each clip distance that is read.
  uint32_t clip_distances_read;
  // A `SHADERLIFT_PRIMITIVE_` value: what a geometry shader receives, or a tessellation domain.
  uint32_t input_primitive;
  // A `SHADERLIFT_PRIMITIVE_` value: what a geometry, tessellation or mesh stage produces.
  uint32_t output_primitive;
  // The most vertices of a geometry or mesh stage, or the control points of a patch.
  uint32_t output_vertices;
  // The most primitives of a mesh stage.
  uint32_t output_primitives;
  // How often a geometry shader runs for each primitive.
  uint32_t invocations;
  // A `SHADERLIFT_SPACING_` value.
  uint32_t spacing;
  // Whether the tessellator's triangles are wound clockwise.
  bool clockwise;
} ShaderliftFixedFunction;

// An NVIDIA constant bank or a range of RDNA2 guest memory, bound as a uniform buffer.
typedef struct ShaderliftConstantSlot {
  // The number of the guest's bank. `shaderlift_shader_place_buffers` gives an RDNA2 range.
  uint32_t bank;
  // Pad a shorter bank with zeros to this many bytes, rounded up to 16.
  uint32_t extent;
  // Whether offsets are also computed. Then pad to a multiple of `SHADERLIFT_INDEXED_CONSTANT_ALIGNMENT`.
  bool indexed;
} ShaderliftConstantSlot;

// A range of guest memory, bound as a storage buffer.
typedef struct ShaderliftStorageSlot {
  // `SHADERLIFT_ACCESS_` bits.
  uint64_t access;
  // Where the host finds its address. `shaderlift_shader_place_buffers` follows that of an RDNA2 buffer.
  struct ShaderliftSource source;
} ShaderliftStorageSlot;

// The type with which a shader declares an image.
typedef struct ShaderliftImageType {
  // A `SHADERLIFT_BINDING_` value, which is also its heap's binding on Vulkan.
  uint32_t binding;
  // A `SHADERLIFT_SHAPE_` value.
  uint32_t shape;
  // A `SHADERLIFT_CLASS_` value.
  uint32_t number_class;
  // A `SHADERLIFT_FORMAT_` value: that of the view to bind.
  uint32_t format;
  // Whether it is sampled with a depth comparison.
  bool depth;
} ShaderliftImageType;

// A texture or a storage image.
typedef struct ShaderliftImageSlot {
  // `SHADERLIFT_ACCESS_` bits.
  uint64_t access;
  // How the shader declares it.
  const struct ShaderliftImageType *image;
  // Where the host finds it.
  struct ShaderliftSource source;
} ShaderliftImageSlot;

// A sampler.
typedef struct ShaderliftSamplerSlot {
  // Where the host finds it.
  struct ShaderliftSource source;
  // Whether its border must be opaque white, whatever the guest's is.
  bool white_border;
} ShaderliftSamplerSlot;

// An access to an image that is chosen at run time.
typedef struct ShaderliftHeapImage {
  // `SHADERLIFT_ACCESS_` bits.
  uint64_t access;
  // How the shader declares the image that it picks.
  const struct ShaderliftImageType *image;
  // The offset of the guest instruction.
  uint32_t site;
} ShaderliftHeapImage;

// One location of a stage's inputs or outputs.
typedef struct ShaderliftVarying {
  // The location's number, or the colour target's.
  uint32_t location;
  // A bit for each of x, y, z and w. It is a colour target's write mask.
  uint32_t components;
  // A `SHADERLIFT_CLASS_` value.
  uint32_t number_class;
  // A `SHADERLIFT_RATE_` value.
  uint32_t rate;
} ShaderliftVarying;

// A place where the translation only approximates the guest.
typedef struct ShaderliftLoss {
  // What is lost.
  const char *message;
  // The byte offset of the first guest instruction affected, or `UINT32_MAX`.
  uint32_t offset;
} ShaderliftLoss;

// One binding of a stage's descriptor set. It holds one descriptor.
typedef struct ShaderliftVulkanBinding {
  // Its number in the set.
  uint32_t binding;
  // A `VkDescriptorType`, which also says what list `slot` counts in.
  uint32_t descriptor_type;
  // The slot that it holds.
  uint32_t slot;
  // The sampler slot that a combined image sampler holds as well.
  uint32_t sampler;
  // Whether it is the uniform buffer that holds the whole root block, and no slot.
  bool is_root;
} ShaderliftVulkanBinding;

// What a host must know to run a shader. The index of a resource in its list is its slot.
typedef struct ShaderliftReflection {
  // The shader's key.
  uint64_t key;
  // A `SHADERLIFT_STAGE_` value.
  uint32_t stage;
  // A `SHADERLIFT_ISA_` value.
  uint32_t isa;
  // A `SHADERLIFT_KERNEL_` value.
  uint32_t kernel;
  // The descriptor set of its slots.
  uint32_t vulkan_set;
  // What the host must offer.
  const struct ShaderliftNeeds *needs;
  // The threads and the memory of a launch.
  const struct ShaderliftLaunch *launch;
  // The fixed-function side of a graphics stage.
  const struct ShaderliftFixedFunction *fixed_function;
  // The constant banks, or ranges of constant memory, that it reads.
  const struct ShaderliftConstantSlot *const *constants;
  // The length of `constants`.
  size_t constant_count;
  // The storage buffers that it uses.
  const struct ShaderliftStorageSlot *const *storage;
  // The length of `storage`.
  size_t storage_count;
  // The textures and storage images that it uses.
  const struct ShaderliftImageSlot *const *images;
  // The length of `images`.
  size_t image_count;
  // The samplers that it uses.
  const struct ShaderliftSamplerSlot *const *samplers;
  // The length of `samplers`.
  size_t sampler_count;
  // Each access that indexes the image heaps.
  const struct ShaderliftHeapImage *const *heap_images;
  // The length of `heap_images`.
  size_t heap_image_count;
  // The locations that it reads. For a vertex shader, the attributes.
  const struct ShaderliftVarying *const *inputs;
  // The length of `inputs`.
  size_t input_count;
  // The locations that it writes. For a fragment shader, the colour targets.
  const struct ShaderliftVarying *const *outputs;
  // The length of `outputs`.
  size_t output_count;
  // The state that is fixed in its code.
  const struct ShaderliftFact *const *assumptions;
  // The length of `assumptions`.
  size_t assumption_count;
  // Where the translation is knowingly not exact.
  const struct ShaderliftLoss *const *losses;
  // The length of `losses`.
  size_t loss_count;
  // The RDNA2 buffer descriptors that are the subjects of `BUFFER_` facts.
  const struct ShaderliftSource *const *buffer_descriptors;
  // The length of `buffer_descriptors`.
  size_t buffer_descriptor_count;
  // SPIR-V only: the layout of its descriptor set.
  const struct ShaderliftVulkanBinding *const *vulkan_bindings;
  // The length of `vulkan_bindings`.
  size_t vulkan_binding_count;
  // SPIR-V only: the offset in the root block of each word that it takes as a push constant.
  const uint32_t *pushed_words;
  // The length of `pushed_words`.
  size_t pushed_word_count;
  // The byte of the push constants at which those words start.
  uint32_t push_offset;
} ShaderliftReflection;

// The guest's draw. Fans, loops, restarts and strips with adjacency must be turned into indexed lists first.
typedef struct ShaderliftDraw {
  // The `sizeof` of this struct.
  size_t struct_size;
  // The vertices or indices of one instance.
  uint32_t vertices;
  // The number of instances.
  uint32_t instances;
  // The first vertex, or the first index.
  uint32_t first_vertex;
  // The number of the first instance.
  uint32_t first_instance;
  // The control points of a patch.
  uint32_t patch_vertices;
  // 1 for a strip, 0 for a list.
  uint32_t is_strip;
  // A `SHADERLIFT_PRIMITIVE_` value. Only an RDNA2 geometry program needs it.
  uint32_t primitive;
  // 1 if `arguments` are those of an indexed draw.
  uint32_t is_indexed;
  // The device address of an indirect draw's arguments, or 0. With them, `vertices` times `instances` is the most
  // that the draw may have.
  uint64_t arguments;
  // The device address of a word that gets 1 added if the draw is cut short for lack of room, or 0.
  uint64_t overflow_counter;
  // The scratch memory for the primitives that the draw makes, or 0 for the default of 128 MiB.
  uint64_t primitive_bytes;
  // On Metal, the number of the GPU's family, such as 9 for Apple9. 0 suits every GPU.
  uint32_t apple_family;
  // On Metal, the grid of a draw that starts with a task or mesh stage. With `arguments`, its product is the most groups
  // that the draw may have.
  uint32_t groups[3];
  // The fragment shader's root block, or null if that shader does not read its primitive's number.
  const void *fragment_root;
} ShaderliftDraw;

// One command of a staged draw. A dispatch must wait for all the steps before it, and a draw for the dispatches.
typedef struct ShaderliftStep {
  // The index of the shader whose code and resources it uses, unless it runs a built-in kernel.
  size_t shader;
  // Its root block, with this step's words in it.
  const void *root;
  // For an indirect command: where in the scratch memory its arguments are.
  uint64_t arguments_offset;
  // What to encode.
  ShaderliftCommand command;
  // The number of groups or vertices of a direct command.
  uint32_t count;
  // Where in the scratch memory its indices are, if it has any.
  uint64_t indices_offset;
  // For a draw of vertices: `SHADERLIFT_PRIMITIVE_POINTS`, `_LINES` or `_TRIANGLES`.
  uint32_t primitive;
  // The built-in kernel that it runs, for `shaderlift_staged_kernel`, or 0.
  uint32_t kernel;
  // Whether it runs the shader's variant with the further fact `REPLAY`.
  bool is_replay;
  // For a draw: `fragment_root` with this step's words in it, or null if none was given.
  const void *fragment_root;
} ShaderliftStep;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The `SHADERLIFT_API_VERSION` of the library that was loaded. It must be at least the header's.
uint32_t shaderlift_api_version(void);

// Opens the archive for a device, given by the fields of `VkPhysicalDeviceProperties`. The UUID has 16 bytes.
ShaderliftStatus shaderlift_archive_open_vulkan(const struct ShaderliftLibrary *library,
                                                uint32_t vendor_id,
                                                uint32_t device_id,
                                                uint32_t driver_version,
                                                const uint8_t *pipeline_cache_uuid,
                                                struct ShaderliftArchive **archive);

// Opens the archive for a `ShaderliftOs` and its major version. `gpu` is a family such as "g13g", with or without
// "applegpu_" before it, or null for the metallibs alone.
ShaderliftStatus shaderlift_archive_open_metal(const struct ShaderliftLibrary *library,
                                               uint32_t os,
                                               uint32_t major_version,
                                               const char *gpu,
                                               struct ShaderliftArchive **archive);

// Closes an archive. The bytes that it gave out are no longer valid.
void shaderlift_archive_close(struct ShaderliftArchive *archive);

// Returns what a host needs of an archive.
const struct ShaderliftArchiveInfo *shaderlift_archive_info(const struct ShaderliftArchive *archive);

// Gives a shader's compiled Metal library, which the archive owns. A shader from an overlay, from a translator or
// from another opening of the library has none, so compile its MSL.
ShaderliftStatus shaderlift_archive_metallib(const struct ShaderliftArchive *archive,
                                             const struct ShaderliftShader *shader,
                                             struct ShaderliftBytes *metallib);

// Calls `visit` with each fact that an RDNA2 shader's descriptors call for, and that it was not made for. Those facts name
// the right variant. If `read` returns false, the fact is `RAW_DESCRIPTORS`.
ShaderliftStatus shaderlift_shader_check_descriptors(const struct ShaderliftShader *shader,
                                                     const struct ShaderliftGuestState *state,
                                                     void (*visit)(void *context, struct ShaderliftFact fact),
                                                     void *context);

// Gives the guest memory of each constant slot of an RDNA2 shader, and then of each storage slot. `range_count` must be
// the number of both. It writes the constants' sizes and the buffers' layouts into `root`, a whole root block.
// `MISMATCH` if `shaderlift_shader_check_descriptors` would ask for another variant's slots.
ShaderliftStatus shaderlift_shader_place_buffers(const struct ShaderliftShader *shader,
                                                 const struct ShaderliftGuestState *state,
                                                 uint32_t *root,
                                                 struct ShaderliftRange *ranges,
                                                 size_t range_count);

// Calls `visit` with each copy and fill that together replace a dispatch. They may be done in any order.
// With `DECLINED` it was not called, and the shader must run.
ShaderliftStatus shaderlift_shader_plan_copy(const struct ShaderliftShader *shader,
                                             const struct ShaderliftGuestState *state,
                                             uint32_t groups_x,
                                             uint32_t groups_y,
                                             uint32_t groups_z,
                                             void (*visit)(void *context, const struct ShaderliftTransfer *transfer),
                                             void *context);

// Calls `visit` once, with the table for `SHADERLIFT_ROOT_DESCRIPTOR_TABLE`.
ShaderliftStatus shaderlift_descriptor_table_write(const struct ShaderliftHeapEntry *entries,
                                                   size_t entry_count,
                                                   void (*visit)(void *context, struct ShaderliftBytes table),
                                                   void *context);

// Gives what a source leads to: a handle (1 word), a buffer (3: its address, low half first, and its size), or the
// descriptor of a sampler or an RDNA2 buffer (4) or of an image (8).
ShaderliftStatus shaderlift_source_follow(const struct ShaderliftSource *source,
                                          const struct ShaderliftGuestState *state,
                                          uint32_t *words,
                                          size_t word_count);

// Gives the value that a `SHADERLIFT_FACT_BUFFER_` fact has for the four words of an RDNA2 buffer descriptor.
ShaderliftStatus shaderlift_buffer_fact(const uint32_t *descriptor, uint32_t kind, uint32_t *value);

// Gives the value that `SHADERLIFT_FACT_MIP_FILTER`, `LOD_BIAS`, `MIN_LOD` or `MAX_LOD` has for the four words of an RDNA2
// sampler descriptor.
ShaderliftStatus shaderlift_sampler_fact(const uint32_t *descriptor,
                                         uint32_t kind,
                                         uint32_t *value);

// Computes the key under which a library holds a shader.
ShaderliftStatus shaderlift_key(const struct ShaderliftGuestShader *guest, uint64_t *key);

// Opens `library.shl`, or the one in a build's folder. It reads and checks the index, and keeps the file open.
// If something writes into the file meanwhile, the shaders that changed give `DAMAGED`.
ShaderliftStatus shaderlift_library_open(const char *path, struct ShaderliftLibrary **library);

// Opens a further handle, in which the shaders of the library at `path` replace those of `under`. That one does not
// change, and may be closed. The info and the archives remain its own.
ShaderliftStatus shaderlift_library_open_overlay(const struct ShaderliftLibrary *under,
                                                 const char *path,
                                                 struct ShaderliftLibrary **library);

// Closes a library. Its shaders and archives stay valid.
void shaderlift_library_close(struct ShaderliftLibrary *library);

// Returns how a library was built.
const struct ShaderliftLibraryInfo *shaderlift_library_info(const struct ShaderliftLibrary *library);

// Whether it has a shader's code for a `ShaderliftTarget`. The file is not read.
bool shaderlift_library_has(const struct ShaderliftLibrary *library, uint64_t key, uint32_t target);

// Calls `visit` with the key of each shader that has code for a `ShaderliftTarget`, in order. The file is not read.
ShaderliftStatus shaderlift_library_keys(const struct ShaderliftLibrary *library,
                                         uint32_t target,
                                         void (*visit)(void *context, uint64_t key),
                                         void *context);

// Calls `visit` with each two stages that the build knew to run together, in order of their keys.
ShaderliftStatus shaderlift_library_pairs(const struct ShaderliftLibrary *library,
                                          void (*visit)(void *context, uint64_t producer, uint64_t consumer),
                                          void *context);

// Gives one of the variants that were built of a shader. They count from 0, and `NOT_FOUND` follows the last.
// The assumptions in its reflection say what state it is for.
ShaderliftStatus shaderlift_library_variant(const struct ShaderliftLibrary *library,
                                            uint64_t key,
                                            uint32_t target,
                                            size_t index,
                                            struct ShaderliftShader **shader);

// Gives the first variant that agrees with the facts, or the default if there are none. One that is a small edit of a
// built variant, as for other number classes or a new partner, is made from that with no compiler.
// `NOT_FOUND` and `MISMATCH` are the cues to translate it. `UNTRANSLATABLE` means that the build had this shader and
// failed on it, and `shaderlift_last_error` then gives the reason. A library of another ABI gives `INCOMPATIBLE`.
ShaderliftStatus shaderlift_library_find(const struct ShaderliftLibrary *library,
                                         uint64_t key,
                                         uint32_t target,
                                         const struct ShaderliftFact *facts,
                                         size_t fact_count,
                                         struct ShaderliftShader **shader);

// Makes an empty table.
ShaderliftStatus shaderlift_page_table_open(struct ShaderliftPageTable **table);

// Closes a table.
void shaderlift_page_table_close(struct ShaderliftPageTable *table);

// Adds a pool, which overlaps no other. Both addresses and the size are multiples of `SHADERLIFT_PAGE_BYTES`.
ShaderliftStatus shaderlift_page_table_map(const struct ShaderliftPageTable *table,
                                           uint64_t guest,
                                           uint64_t device,
                                           uint64_t size);

// Removes the pool that starts at a guest address.
ShaderliftStatus shaderlift_page_table_unmap(const struct ShaderliftPageTable *table, uint64_t guest);

// Gives the device addresses from a guest address to the end of its pool, as a storage slot wants them.
ShaderliftStatus shaderlift_page_table_find(const struct ShaderliftPageTable *table,
                                            uint64_t guest,
                                            struct ShaderliftRange *device);

// Calls `visit` with what has changed since the last call, in order. The first call gives the whole table.
// `visit` must not use the table.
ShaderliftStatus shaderlift_page_table_take_changes(const struct ShaderliftPageTable *table,
                                                    void (*visit)(void *context,
                                                                  const struct ShaderliftTableChange *change),
                                                    void *context);

// Calls `visit` with each range of guest addresses that a pass's raw stores may have reached, given its write log.
ShaderliftStatus shaderlift_write_log_read(const struct ShaderliftPageTable *table,
                                           struct ShaderliftBytes log,
                                           void (*visit)(void *context, struct ShaderliftRange written),
                                           void *context);

// Empties the log for `SHADERLIFT_ROOT_PROBE_LOG`. It needs `SHADERLIFT_PROBE_LOG_RECORDS` bytes, and
// `SHADERLIFT_PROBE_LOG_RECORD_BYTES` more for each record.
ShaderliftStatus shaderlift_probe_log_reset(void *log, size_t size);

// Calls `visit` with each record. `is_full`, which may be null, says whether further reports are being dropped.
ShaderliftStatus shaderlift_probe_log_read(struct ShaderliftBytes log,
                                           void (*visit)(void *context, const struct ShaderliftProbeRecord *record),
                                           void *context,
                                           bool *is_full);

// SPIR-V, aligned to 4 bytes, or MSL, followed by a zero byte that `size` does not count.
struct ShaderliftBytes shaderlift_shader_code(const struct ShaderliftShader *shader);

// Returns what a host must know to run a shader.
const struct ShaderliftReflection *shaderlift_shader_reflection(const struct ShaderliftShader *shader);

// `OK` if the shader is right for the bound state, and `MISMATCH` if that needs another variant. A fact that turns
// something on, such as `ALPHA_TEST`, counts as off if it is left out.
ShaderliftStatus shaderlift_shader_check(const struct ShaderliftShader *shader,
                                         const struct ShaderliftFact *facts,
                                         size_t fact_count);

// Closes a shader. Its code and its reflection are no longer valid.
void shaderlift_shader_close(struct ShaderliftShader *shader);

// Gives the size of the device memory that a staged draw's steps share. `shaders` are the stages before the fragment
// stage, in order. An NVIDIA vertex or evaluation shader that feeds another of them is its `AS_KERNEL` variant.
ShaderliftStatus shaderlift_staged_scratch_size(const struct ShaderliftDraw *draw,
                                                const struct ShaderliftShader *const *shaders,
                                                size_t shader_count,
                                                uint64_t *size);

// Calls `visit` with each step in order. `roots` holds a root block for each shader, one after the other, and
// `scratch` is the device address of the shared memory.
ShaderliftStatus shaderlift_staged_encode(const struct ShaderliftDraw *draw,
                                          const struct ShaderliftShader *const *shaders,
                                          size_t shader_count,
                                          const void *roots,
                                          uint64_t scratch,
                                          void (*visit)(void *context, const struct ShaderliftStep *step),
                                          void *context);

// Gives one of the built-in kernels that steps name, for a `ShaderliftTarget`. They are numbered from 1, and
// `NOT_FOUND` follows the last. Each binds nothing but its root block.
ShaderliftStatus shaderlift_staged_kernel(uint32_t kernel, uint32_t target, struct ShaderliftShader **shader);

// `OK` if an ordinary draw without the geometry shader gives the same picture, and `DECLINED` if not. It calls `visit`
// with each fact, often none, that the vertex shader's variant must have for that.
ShaderliftStatus shaderlift_staged_fold(const struct ShaderliftShader *vertex,
                                        const struct ShaderliftShader *geometry,
                                        const struct ShaderliftShader *fragment,
                                        void (*visit)(void *context, struct ShaderliftFact fact),
                                        void *context);

// Why this thread's last failed call failed, in UTF-8. It is never null, and lasts until the next call that fails.
const char *shaderlift_last_error(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SHADERLIFT_H */
