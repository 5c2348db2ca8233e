/* The C API of shaderlift. Link shaderlift_runtime, or one of the two libraries that include it.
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
  // The CPU must first see the end of a pass. The function says what to do before calling it again.
  SHADERLIFT_STATUS_NOT_READY = 10,
  // The device lacks something that the work needs, or its shaders cannot take a draw of this form.
  SHADERLIFT_STATUS_UNSUPPORTED = 11,
  // The graphics API failed, ran out of memory, or did not finish in two minutes.
  SHADERLIFT_STATUS_DEVICE = 12,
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

// How a draw's vertices form primitives.
enum ShaderliftTopology
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  SHADERLIFT_TOPOLOGY_TRIANGLES = 0,
  SHADERLIFT_TOPOLOGY_TRIANGLE_STRIP = 1,
  SHADERLIFT_TOPOLOGY_TRIANGLE_FAN = 2,
  SHADERLIFT_TOPOLOGY_TRIANGLES_ADJACENCY = 3,
  SHADERLIFT_TOPOLOGY_TRIANGLE_STRIP_ADJACENCY = 4,
  SHADERLIFT_TOPOLOGY_LINES = 5,
  SHADERLIFT_TOPOLOGY_LINE_STRIP = 6,
  SHADERLIFT_TOPOLOGY_LINES_ADJACENCY = 7,
  SHADERLIFT_TOPOLOGY_LINE_STRIP_ADJACENCY = 8,
  SHADERLIFT_TOPOLOGY_POINTS = 9,
  SHADERLIFT_TOPOLOGY_PATCHES = 10,
  // RDNA2: three corners of each.
  SHADERLIFT_TOPOLOGY_RECTANGLES = 11,
  // No vertices: the pipeline starts with a task or mesh stage.
  SHADERLIFT_TOPOLOGY_MESHES = 12,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ShaderliftTopology ShaderliftTopology;
#else
typedef uint32_t ShaderliftTopology;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A list of slots that an NVN game binds handles to.
enum ShaderliftNvnHandles
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // Textures with their samplers.
  SHADERLIFT_NVN_HANDLES_TEXTURES = 0,
  // Textures without samplers.
  SHADERLIFT_NVN_HANDLES_SEPARATE_TEXTURES = 1,
  // Samplers without textures.
  SHADERLIFT_NVN_HANDLES_SEPARATE_SAMPLERS = 2,
  // Storage images.
  SHADERLIFT_NVN_HANDLES_IMAGES = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ShaderliftNvnHandles ShaderliftNvnHandles;
#else
typedef uint32_t ShaderliftNvnHandles;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What `shaderlift archive` compiled for one platform.
typedef struct ShaderliftArchive ShaderliftArchive;

// Binds the draws and dispatches of one queue, in the order in which they will run.
typedef struct ShaderliftBinder ShaderliftBinder;

// An open library, and any overlays on it.
typedef struct ShaderliftLibrary ShaderliftLibrary;

// The pools of guest memory, and the table through which shaders reach them.
typedef struct ShaderliftPageTable ShaderliftPageTable;

// One variant of one shader, for one target. It owns its code and its reflection.
typedef struct ShaderliftShader ShaderliftShader;

// Translates shaders as a build with one profile does. `shaderlift_translator.h` makes one.
typedef struct ShaderliftTranslator ShaderliftTranslator;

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

// Some bytes of one of the graphics API's buffers.
typedef struct ShaderliftSlice {
  // The runtime's own name for the buffer.
  uint64_t buffer;
  // Where the bytes start within the buffer.
  uint64_t offset;
  // How many there are.
  uint64_t size;
  // The device address of the first.
  uint64_t address;
} ShaderliftSlice;

// An image, as the guest names it: by an NVIDIA ID, or by an RDNA2 T#.
typedef struct ShaderliftImageName {
  // NVIDIA: the texture's ID. The other fields are then 0.
  uint32_t id;
  // Whether it is a T# that describes an image. A null T# does not, and has only its words.
  bool is_described;
  // The T#.
  uint32_t words[8];
  // The guest address of its texels.
  uint64_t address;
  // Their format, by the hardware's numbers.
  uint32_t format;
  // The `SHADERLIFT_CLASS_` of that format.
  uint32_t number_class;
  // How they lie in memory, where 0 is linear.
  uint32_t tiling;
  // A `SHADERLIFT_SHAPE_` value. A cube may be an array of cubes.
  uint32_t shape;
  // The width, the height, and the depth or the number of the last layer plus one.
  uint32_t size[3];
  // The first layer of the view.
  uint32_t first_layer;
  // Its first mip level.
  uint32_t first_level;
  // Its last mip level. For a multisampled image, the logarithm of its number of samples.
  uint32_t last_level;
  // What a shader receives in x, y, z and w: 0 for zero, 1 for one, and 2 to 5 for the format's components.
  uint8_t selects[4];
} ShaderliftImageName;

// What shaders may assume of an image.
typedef struct ShaderliftImageState {
  // A `SHADERLIFT_SHAPE_` value.
  uint32_t shape;
  // The `SHADERLIFT_CLASS_` of its texels.
  uint32_t number_class;
  // Whether it is larger than the guest's, by a draw's `image_scale`.
  bool is_scaled;
} ShaderliftImageState;

// How a sampler chooses among an image's levels. Levels are in 256ths.
typedef struct ShaderliftLevels {
  // Whether it blends two levels, and does not take the nearest.
  bool blends;
  // Whether it filters anisotropically.
  bool is_anisotropic;
  // What is added to the level of detail.
  int32_t bias;
  // The lowest level of detail.
  int32_t min;
  // The highest level of detail.
  int32_t max;
} ShaderliftLevels;

// A sampler, as the guest names it: by an NVIDIA ID, or by an RDNA2 S#.
typedef struct ShaderliftSamplerName {
  // NVIDIA: the sampler's ID. The other fields are then 0.
  uint32_t id;
  // Whether it is an S#.
  bool is_described;
  // Whether magnification blends texels.
  bool magnifies_linearly;
  // Whether minification blends texels.
  bool minifies_linearly;
  // Whether coordinates count texels.
  bool is_unnormalised;
  // The S#.
  uint32_t words[4];
  // For each axis: 0 repeats, 1 mirrors, 2 clamps to the edge, 4 halfway to the border, and 6 to the border. 3, 5 and 7
  // mirror once before they clamp so.
  uint32_t wrap[3];
  // How it chooses levels.
  struct ShaderliftLevels levels;
  // The greatest ratio of anisotropic filtering, from 1 to 16.
  uint32_t max_anisotropy;
  // Its `VkCompareOp`.
  uint32_t compare;
  // 0 blends, 1 takes the least texel and 2 the greatest.
  uint32_t reduction;
  // 0 is transparent black, 1 opaque black, 2 white, and 3 the entry `border_index` of the guest's table.
  uint32_t border;
  // An entry of the guest's table of border colours.
  uint32_t border_index;
} ShaderliftSamplerName;

// What shaders may assume or emulate of a sampler.
typedef struct ShaderliftSamplerState {
  // How it chooses levels.
  struct ShaderliftLevels levels;
  // Whether its border is neither black nor white.
  bool has_custom_border;
  // The four words of that colour.
  uint32_t border[4];
} ShaderliftSamplerState;

// What a binder is made of. Its callbacks must not use the binder.
typedef struct ShaderliftBinderConfig {
  // The `sizeof` of this struct.
  size_t struct_size;
  // Where its shaders are.
  const struct ShaderliftLibrary *library;
  // What translates the variants that the library lacks, or null.
  const struct ShaderliftTranslator *translator;
  // The folder of the record of play. Null means `played` beside the library, and "" means no record.
  const char *record_folder;
  // A `ShaderliftTarget`.
  uint32_t target;
  // Metal: the number of the GPU's family, such as 9 for Apple9. 0 suits every GPU.
  uint32_t apple_family;
  // Vulkan: `maxStorageBufferRange`.
  uint32_t max_storage_size;
  // Vulkan: `minUniformBufferOffsetAlignment`.
  uint32_t constant_alignment;
  // Gives memory that the CPU fills now, and returns its CPU address, or null if there is none. It must be aligned for
  // any binding, and last until the open pass has finished.
  void *(*upload)(void *context, uint64_t size, struct ShaderliftSlice *slice);
  // Gives memory that only the device needs to reach, or returns false. It must last until it is released.
  bool (*allocate)(void *context, uint64_t size, struct ShaderliftSlice *slice);
  // Frees that memory once the open pass has finished. What is not released is the runtime's to free after closing.
  void (*release)(void *context, const struct ShaderliftSlice *slice);
  // Describes an image, or returns false if there is none. `state` starts as a T# says. Null keeps it so.
  bool (*image)(void *context, const struct ShaderliftImageName *name, struct ShaderliftImageState *state);
  // Describes a sampler. `state` starts as an S# says, or as the nearest level with no clamp. Null keeps it so.
  void (*sampler)(void *context, const struct ShaderliftSamplerName *name, struct ShaderliftSamplerState *state);
  // What each callback is given as its first argument.
  void *context;
} ShaderliftBinderConfig;

// A run of addresses or offsets.
typedef struct ShaderliftRange {
  // The first of them.
  uint64_t start;
  // How many bytes it covers.
  uint64_t size;
} ShaderliftRange;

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
  // NVIDIA, for a binder: null, or the guest address of each of `banks` that lies in a pool, and 0 for any other. Such a
  // bank may have been written by the GPU, and is not copied if it can be bound where it lies.
  const uint64_t *bank_addresses;
  // RDNA2, for a binder: the guest address of the program's first byte.
  uint64_t code_address;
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

// One shader of a pipeline, with what the guest has bound for it.
typedef struct ShaderliftStage {
  // The shader's key.
  uint64_t key;
  // Its state, or null if nothing is bound. Guest memory is read from the pools, so `read` is not used.
  const struct ShaderliftGuestState *state;
  // State that a binder cannot find by itself, such as the shape of the images in a heap. There are at most 64.
  const struct ShaderliftFact *facts;
  // The length of `facts`.
  size_t fact_count;
} ShaderliftStage;

// Vertices or indices: some bytes that are copied for each draw, or else a range of one pool.
typedef struct ShaderliftData {
  // The bytes to copy, or null.
  const void *bytes;
  // Their size. For a range, 0 means all up to the pool's end.
  uint64_t size;
  // The guest address of the range.
  uint64_t address;
} ShaderliftData;

// One vertex attribute.
typedef struct ShaderliftAttribute {
  // The location that reads it, below 32.
  uint32_t location;
  // The bits of each channel, and 0 for one that it lacks.
  uint8_t widths[4];
  // The flags `SHADERLIFT_ATTRIBUTE_SIGNED`, `_SCALED`, `_NORMALISED`, `_FLOAT` and `_SWAPPED`.
  uint32_t encoding;
  // The bytes from one element to the next.
  uint32_t stride;
  // Its elements, from the first.
  struct ShaderliftData data;
  // The instances that share an element, or 0 for an element to each vertex.
  uint32_t divisor;
} ShaderliftAttribute;

// A colour target, as far as shaders depend on it.
typedef struct ShaderliftColourTarget {
  // Whether anything is attached.
  bool is_present;
  // The `SHADERLIFT_CLASS_` of its format.
  uint32_t number_class;
  // The bits of each channel of an integer or unsigned normalised format, for logic operations on Metal.
  uint8_t bits[4];
} ShaderliftColourTarget;

// Where transform feedback stores one word of each vertex.
typedef struct ShaderliftFeedbackWord {
  // The guest address of the first vertex's word.
  uint64_t address;
  // Which output it is: 4 times its location or `SHADERLIFT_ROW_`, plus its component.
  uint32_t word;
  // The bytes from one vertex to the next.
  uint32_t stride;
  // The vertices that there is room for.
  uint32_t capacity;
} ShaderliftFeedbackWord;

// A draw of the guest's. docs/draw-state.md describes the state that shaders see.
typedef struct ShaderliftGuestDraw {
  // The `sizeof` of this struct.
  size_t struct_size;
  // Its shaders, in any order.
  const struct ShaderliftStage *stages;
  // The length of `stages`.
  size_t stage_count;
  // Its attributes. A location that has none reads as (0, 0, 0, 1).
  const struct ShaderliftAttribute *attributes;
  // The length of `attributes`.
  size_t attribute_count;
  // The vertices or indices of one instance.
  uint32_t vertices;
  // The number of instances.
  uint32_t instances;
  // A `ShaderliftTopology`.
  uint32_t topology;
  // The first vertex, or the first index.
  uint32_t first_vertex;
  // The number of the first instance.
  uint32_t first_instance;
  // The control points of a patch.
  uint32_t patch_vertices;
  // The grid of a draw of meshes.
  uint32_t groups[3];
  // The size of an index: 1, 2 or 4. It is 0 for a draw that has none.
  uint32_t index_bytes;
  // What is added to each index.
  int32_t base_vertex;
  // Its number within a multi-draw. Only Metal takes that from the host.
  uint32_t draw_index;
  // The indices, from index 0.
  struct ShaderliftData indices;
  // The guest address from which the device reads the counts, or 0. The counts above are then the most that a staged
  // draw may have.
  uint64_t arguments;
  // Whether an index of all ones ends a strip or a fan.
  bool restarts;
  // Whether the vertex shader must read the attributes from memory itself, as those of a Metal archive do.
  bool fetches_vertices;
  // Whether the guest's y grows against the rows.
  bool flips_y;
  // Whether the guest's clip depth runs from -w to w.
  bool symmetric_depth;
  // Whether the alpha test is on.
  bool tests_alpha;
  // Whether a logic operation is on.
  bool has_logic_op;
  // Whether the first target blends with two sources. Vulkan's runtime sees that by itself.
  bool dual_source;
  // The alpha test's `VkCompareOp`, with alpha on the left.
  uint32_t alpha_compare;
  // The right side of that comparison.
  float alpha_reference;
  // The `VkLogicOp`.
  uint32_t logic_op;
  // How many times wider and higher than the guest's the targets are. 0 counts as 1.
  uint32_t target_scale;
  // The same, of the textures that are scaled.
  uint32_t image_scale;
  // Its colour targets. Vulkan's runtime takes those of the pass.
  const struct ShaderliftColourTarget *targets;
  // The length of `targets`.
  size_t target_count;
  // The words that transform feedback captures.
  const struct ShaderliftFeedbackWord *feedback;
  // The length of `feedback`.
  size_t feedback_count;
} ShaderliftGuestDraw;

// A copy or a fill on the device.
typedef struct ShaderliftBoundTransfer {
  // The destination.
  struct ShaderliftSlice to;
  // The source of a copy. Its size is 0 for a fill.
  struct ShaderliftSlice from;
  // The word that a fill repeats. On Metal its four bytes are equal.
  uint32_t word;
} ShaderliftBoundTransfer;

// One stage of a command. Each array has an entry for each slot of the reflection's list of the same name.
typedef struct ShaderliftBoundFunction {
  // The variant, which lives as long as the binder. One variant always has the same address.
  const struct ShaderliftShader *shader;
  // Its root block. The size is 0 for SPIR-V that takes all of its root words as push constants.
  struct ShaderliftSlice root;
  // The constant slots.
  const struct ShaderliftSlice *constants;
  // The storage slots.
  const struct ShaderliftSlice *storage;
  // The image slots.
  const struct ShaderliftImageName *images;
  // The sampler slots.
  const struct ShaderliftSamplerName *samplers;
} ShaderliftBoundFunction;

// The buffer of one vertex attribute that the graphics API reads.
typedef struct ShaderliftBoundAttribute {
  // Its elements.
  struct ShaderliftSlice slice;
  // The location that reads it.
  uint32_t location;
  // The bits of each channel.
  uint8_t widths[4];
  // The flags of `SHADERLIFT_ATTRIBUTE_`.
  uint32_t encoding;
  // The bytes from one element to the next.
  uint32_t stride;
  // The instances that share an element, or 0 for an element to each vertex.
  uint32_t divisor;
} ShaderliftBoundAttribute;

// One draw or dispatch of the graphics API.
typedef struct ShaderliftBoundCommand {
  // Its pipeline, in the order in which the stages run.
  const struct ShaderliftBoundFunction *functions;
  // The length of `functions`.
  size_t function_count;
  // A buffer for each input of its vertex shader.
  const struct ShaderliftBoundAttribute *attributes;
  // The length of `attributes`.
  size_t attribute_count;
  // Whether it runs a kernel, and so belongs outside a render pass.
  bool is_dispatch;
  // Whether all earlier work must finish before it starts.
  bool waits;
  // Whether an index of all ones ends a strip or a fan.
  bool restarts;
  // The `ShaderliftTopology` of a draw, which is never that of rectangles.
  uint32_t topology;
  // The groups of a dispatch or of a draw of meshes.
  uint32_t groups[3];
  // The vertices or indices of one instance.
  uint32_t vertices;
  // The number of instances.
  uint32_t instances;
  // The first vertex, or the first index.
  uint32_t first_vertex;
  // The number of the first instance.
  uint32_t first_instance;
  // What is added to each index.
  int32_t base_vertex;
  // The size of an index: 2 or 4. It is 0 for a command that has none.
  uint32_t index_bytes;
  // The indices, from index 0.
  struct ShaderliftSlice indices;
  // Unless its size is 0, the device reads the counts here, and not those above.
  struct ShaderliftSlice arguments;
  // Vulkan: its push constants.
  uint8_t pushed[128];
} ShaderliftBoundCommand;

// Where a binder's results go. The callbacks must not use the binder.
typedef struct ShaderliftEncoder {
  // The `sizeof` of this struct.
  size_t struct_size;
  // Records transfers, in any order, after all earlier work and before all later work.
  void (*transfers)(void *context, const struct ShaderliftBoundTransfer *transfers, size_t count);
  // Records a command. It is called after `transfers`, once for each, in order.
  void (*command)(void *context, const struct ShaderliftBoundCommand *command);
  // What each callback is given as its first argument.
  void *context;
  // The device address of the probe log, or 0.
  uint64_t probe_log;
  // That of RDNA2's descriptor table, for shaders that use the heaps.
  uint64_t descriptor_table;
  // Metal: that of a float for each entry of the sampler heap, its bias, or 0.
  uint64_t heap_biases;
  // That of a word that gets 1 added for each staged draw that is cut short, or 0.
  uint64_t overflow_counter;
} ShaderliftEncoder;

// A dispatch of the guest's.
typedef struct ShaderliftGuestDispatch {
  // The `sizeof` of this struct.
  size_t struct_size;
  // Its kernel.
  struct ShaderliftStage kernel;
  // The groups along each axis. With `arguments`, only a kernel that has `scratch_bytes` needs them, as a bound.
  uint32_t groups[3];
  // The threads of a group along each axis, or zeros for those that the shader states.
  uint32_t group_size[3];
  // Whether a copy or a fill kernel must run as a shader, and not as copies.
  bool runs_shader;
  // The guest address from which the device reads the three counts, or 0.
  uint64_t arguments;
} ShaderliftGuestDispatch;

// A pass that has ended.
typedef struct ShaderliftEndedPass {
  // Its number. They count from 1, so it can be the value of a shared event or of a timeline semaphore.
  uint64_t pass;
  // Whether it has raw stores, which may go anywhere.
  bool has_raw_stores;
  // The write log, which tells where they went. Its size is 0 if they do not mark it. A runtime that copies memory back
  // copies the log out after the pass, and then fills it with zeros.
  struct ShaderliftSlice write_log;
  // RDNA2's global data share. Its size is 0 until a shader has run.
  struct ShaderliftSlice global_data;
} ShaderliftEndedPass;

// How often something has happened, and how long that took in all.
typedef struct ShaderliftTally {
  // The number of times.
  uint64_t count;
  // Their total time.
  uint64_t nanoseconds;
} ShaderliftTally;

// All that can stall a frame, since the start. A binder that is not Vulkan's counts only translations.
typedef struct ShaderliftCounters {
  // The `sizeof` of this struct, which the caller sets.
  size_t struct_size;
  // Variants that were translated on the spot.
  struct ShaderliftTally translations;
  // Pipelines that the driver compiled, and that no archive lists. Those of prefetches count too.
  struct ShaderliftTally compiles;
  // Pipelines that the driver compiled although an archive lists them. lavapipe keeps nothing in a cache.
  struct ShaderliftTally recompiles;
  // Pipelines that the driver took from an archive, or from the record of earlier play.
  struct ShaderliftTally archive_hits;
  // Compiled stages that were joined with a vertex layout and targets, which compiles nothing.
  struct ShaderliftTally links;
  // Draws that waited for a pipeline which a prefetch was making.
  struct ShaderliftTally pipeline_waits;
  // Waits for a pass, to read what it wrote.
  struct ShaderliftTally memory_waits;
  // Waits for the oldest frame in flight. A game that is faster than its GPU has one in every frame.
  struct ShaderliftTally frame_waits;
  // The programs that are still to be prefetched.
  uint64_t queued_programs;
  // The pipelines that the archive lists. It is 0 if this device has no archive, or a stale or damaged one.
  uint64_t archived_pipelines;
  // Staged draws that were cut short for lack of room, as of the last frame.
  uint64_t cut_draws;
  // Threads that picked an RDNA2 descriptor which had not been entered, in the frames that have left the ring.
  uint64_t missed_descriptors;
} ShaderliftCounters;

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

// Banks 0 and 2 of one NVN stage. Bank 1 is part of the shader, and banks 3 to 16 are the game's uniform buffers.
typedef struct ShaderliftNvnBanks {
  // Bank 0.
  uint8_t driver[2560];
  // Bank 2.
  uint8_t handles[2560];
} ShaderliftNvnBanks;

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

// Makes a binder with no pools. The library and the translator may be closed afterwards.
ShaderliftStatus shaderlift_binder_open(const struct ShaderliftBinderConfig *config, struct ShaderliftBinder **binder);

// Saves a binder's record as well as it can, and closes it.
void shaderlift_binder_close(struct ShaderliftBinder *binder);

// Gives the key of a shader that the game has just made. With a translator, the binder keeps a copy of its code.
ShaderliftStatus shaderlift_binder_add_shader(const struct ShaderliftBinder *binder,
                                              const struct ShaderliftGuestShader *guest,
                                              uint64_t *key);

// Adds a pool of guest memory. Its guest address, its device address and its size are multiples of
// `SHADERLIFT_PAGE_BYTES`. `memory` is where the guest's CPU has it, and must stay valid until the pool is unmapped.
ShaderliftStatus shaderlift_binder_map(const struct ShaderliftBinder *binder,
                                       uint64_t guest,
                                       struct ShaderliftSlice device,
                                       const void *memory);

// Removes the pool that starts at a guest address.
ShaderliftStatus shaderlift_binder_unmap(const struct ShaderliftBinder *binder, uint64_t guest);

// Checks all that a draw's code assumes, picks the variants, fills their root blocks and slots, and gives the encoder the
// transfers and the commands. They belong to the open pass.
//
// `NOT_READY` means that a descriptor or an index lies where an unfinished pass may write. `blocker`, which may be null, then
// gets that pass. Wait for it, retire it, and call again. Nothing was encoded.
ShaderliftStatus shaderlift_binder_draw(const struct ShaderliftBinder *binder,
                                        const struct ShaderliftGuestDraw *draw,
                                        const struct ShaderliftEncoder *encoder,
                                        uint64_t *blocker);

// The same, for a dispatch. A copy or a fill kernel may become transfers alone.
ShaderliftStatus shaderlift_binder_dispatch(const struct ShaderliftBinder *binder,
                                            const struct ShaderliftGuestDispatch *dispatch,
                                            const struct ShaderliftEncoder *encoder,
                                            uint64_t *blocker);

// Ends the open pass, and opens the next. `visit`, which may be null, is called with each range of guest addresses that
// the pass is known to write. Those are the ranges to copy back, where the device has a copy of its own.
ShaderliftStatus shaderlift_binder_end_pass(const struct ShaderliftBinder *binder,
                                            void (*visit)(void *context, struct ShaderliftRange written),
                                            void *context,
                                            struct ShaderliftEndedPass *ended);

// Calls `visit` with each range of guest addresses that a pass's raw stores may have reached, given its write log. With no
// log that is every pool.
ShaderliftStatus shaderlift_binder_read_log(const struct ShaderliftBinder *binder,
                                            struct ShaderliftBytes log,
                                            void (*visit)(void *context, struct ShaderliftRange written),
                                            void *context);

// The pass that the CPU must wait for before it reads a range or polls a label there, or 0 if there is none.
uint64_t shaderlift_binder_last_writer(const struct ShaderliftBinder *binder, struct ShaderliftRange range);

// Says that a pass and all before it have finished, and that the guest's memory has what they wrote.
ShaderliftStatus shaderlift_binder_retire(const struct ShaderliftBinder *binder, uint64_t pass);

// Fills in the counters, whose `struct_size` must be set.
ShaderliftStatus shaderlift_binder_counters(const struct ShaderliftBinder *binder, struct ShaderliftCounters *counters);

// Adds the pairs of stages that it has drawn with to the record of play. It also fails if the capture of a translation
// could not be written.
ShaderliftStatus shaderlift_binder_save(const struct ShaderliftBinder *binder);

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

// Unbinds everything, and says how many samples the targets have: 1, 2, 4 or 8.
ShaderliftStatus shaderlift_nvn_reset(struct ShaderliftNvnBanks *banks, uint32_t samples);

// Says how many samples the targets have, and keeps what is bound.
ShaderliftStatus shaderlift_nvn_set_samples(struct ShaderliftNvnBanks *banks, uint32_t samples);

// Binds a handle to a slot of one of the `ShaderliftNvnHandles`. The sampler's ID lies above the texture's 20 bits.
ShaderliftStatus shaderlift_nvn_bind_handle(struct ShaderliftNvnBanks *banks,
                                            uint32_t list,
                                            uint32_t slot,
                                            uint64_t handle);

// Binds a storage buffer at a guest address, for a `SHADERLIFT_STAGE_` value.
ShaderliftStatus shaderlift_nvn_bind_storage(struct ShaderliftNvnBanks *banks,
                                             uint32_t stage,
                                             uint32_t slot,
                                             uint64_t address,
                                             uint32_t size);

// Tells a kernel the guest address of a uniform buffer. Give the buffer as bank 3 + `slot` too.
ShaderliftStatus shaderlift_nvn_bind_kernel_uniforms(struct ShaderliftNvnBanks *banks,
                                                     uint32_t slot,
                                                     uint64_t address,
                                                     uint32_t size);

// Calls `visit` with bank 0 of a Switch 2 kernel, which is packed as its control section says and holds its handles too.
// `push_constants` has the bytes of its push blocks, each padded to a multiple of 16.
ShaderliftStatus shaderlift_nvn_pack_kernel(const struct ShaderliftNvnBanks *banks,
                                            struct ShaderliftBytes control,
                                            struct ShaderliftBytes push_constants,
                                            void (*visit)(void *context, struct ShaderliftBytes bank),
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
