/* Drawing on the game's own Vulkan device. Link shaderlift::vulkan, which has all of shaderlift.h too.
 *
 * Generated from the Rust definitions by scripts/golden. Do not edit. */

#ifndef SHADERLIFT_VULKAN_H
#define SHADERLIFT_VULKAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <vulkan/vulkan_core.h>
#include "shaderlift.h"

// Draws a guest's work on one queue of the game's device.
//
// Threads take turns with it, except that adding a program and reading the counters never wait for a draw.
typedef struct ShaderliftVulkan ShaderliftVulkan;

// An image of the game's, or a part of one, as the guest has described it.
typedef struct ShaderliftVulkanTexture {
  // The `sizeof` of this struct.
  size_t struct_size;
  // The image, unless the shape is that of a buffer.
  VkImage image;
  // The format that the guest reads it with. A shader that takes raw texels needs an image that allows other formats.
  VkFormat format;
  // A `SHADERLIFT_SHAPE_` value.
  uint32_t shape;
  // `SAMPLED`, `STORAGE` or both. None counts as `SAMPLED`.
  VkImageUsageFlags usage;
  // The layout that it is in whenever a shader uses it. `UNDEFINED` counts as `SHADER_READ_ONLY_OPTIMAL`, or as `GENERAL`
  // with the usage `STORAGE`.
  VkImageLayout layout;
  // What a shader that samples it receives in each component.
  VkComponentMapping components;
  // Its levels and layers. A count of 0 takes all that are left, and no aspect takes the colour or the depth.
  VkImageSubresourceRange range;
  // Whether it is larger than the guest's, by a draw's `image_scale`.
  bool is_scaled;
  // The buffer that holds the texels of a texel buffer.
  VkBuffer buffer;
  // Where they start in it.
  uint64_t offset;
  // Their size.
  uint64_t size;
} ShaderliftVulkanTexture;

// What a runtime for Vulkan is made of.
typedef struct ShaderliftVulkanConfig {
  // The `sizeof` of this struct.
  size_t struct_size;
  // Where its shaders are. The archive for the device is looked for beside it.
  const ShaderliftLibrary *library;
  // The game's way to Vulkan. The runtime loads no library itself.
  PFN_vkGetInstanceProcAddr get_instance_proc_addr;
  // The game's instance, of Vulkan 1.3 or later.
  VkInstance instance;
  // The device that the game has chosen.
  VkPhysicalDevice physical_device;
  // What translates the variants that the library lacks, or null.
  const ShaderliftTranslator *translator;
  // The folder of the record of play. Null means `played` beside the library, and "" means no record.
  const char *record_folder;
  // From 3 to 8. 0 counts as 3.
  uint32_t frames_in_flight;
  // The threads that prefetch pipelines. 0 means one for every second core.
  uint32_t prefetch_threads;
  // The length of each image heap, unless an archive has fixed that. 0 counts as 4096. Longer IDs compile pipelines again.
  uint32_t heap_images;
  // The same, of the sampler heap.
  uint32_t heap_samplers;
  // Asked once for each T#, and for each ID that has not been set. `texture` starts as much as a T# says. Fill in the rest
  // and return true, or return false if there is no such texture. It must not use the runtime, and may be null.
  bool (*find_texture)(void *context, const ShaderliftImageName *name, struct ShaderliftVulkanTexture *texture);
  // What `find_texture` is given as its first argument.
  void *context;
} ShaderliftVulkanConfig;

// One target of a pass. It is always stored.
typedef struct ShaderliftVulkanAttachment {
  // A view of it, or null if there is no such target.
  VkImageView view;
  // The view's format.
  VkFormat format;
  // Whether the pass first fills it with `clear`.
  bool clears;
  // That value.
  VkClearValue clear;
  // The layout that it is in, and stays in. `UNDEFINED` counts as `ATTACHMENT_OPTIMAL`.
  VkImageLayout layout;
  // A view in the same layout that gets the mean of each pixel's samples, or null. Integers and depths get the first.
  VkImageView resolve;
} ShaderliftVulkanAttachment;

// What the draws of a pass render to.
typedef struct ShaderliftVulkanTargets {
  // The `sizeof` of this struct.
  size_t struct_size;
  // The pixels that may be drawn.
  VkRect2D area;
  // The colour targets, by location.
  const struct ShaderliftVulkanAttachment *colours;
  // The length of `colours`, which is at most 8.
  size_t colour_count;
  // The number of layers. 0 counts as 1.
  uint32_t layers;
  // The samples of each pixel. 0 counts as 1.
  uint32_t samples;
  // The depth and stencil target.
  struct ShaderliftVulkanAttachment depth_stencil;
} ShaderliftVulkanTargets;

// The state of a draw that no shader sees. All zeros fills every triangle, with no test and no blending.
typedef struct ShaderliftVulkanState {
  // The `sizeof` of this struct.
  size_t struct_size;
  // The faces that are dropped.
  VkCullModeFlags cull_mode;
  // Which way a front face winds.
  VkFrontFace front_face;
  // Archives hold only stages that fill their polygons, so any other mode compiles a pipeline.
  VkPolygonMode polygon_mode;
  // The comparison of the depth test.
  VkCompareOp depth_compare;
  // Whether the depth test is on.
  bool tests_depth;
  // Whether fragments that pass it write their depth.
  bool writes_depth;
  // Whether depths are clamped, and not clipped. That compiles a pipeline too.
  bool clamps_depth;
  // Whether the depth bias is on.
  bool biases_depth;
  // Whether the stencil test is on.
  bool tests_stencil;
  // Whether primitives are dropped before the rasteriser.
  bool discards;
  // Whether the first colour's alpha decides how many samples are covered.
  bool alpha_to_coverage;
  // The bias's constant factor, its clamp and its slope factor.
  float depth_bias[3];
  // The width of lines. 0 counts as 1.
  float line_width;
  // The stencil test of front faces, and of back faces.
  VkStencilOpState stencil[2];
  // The constant colour of blending.
  float blend_constants[4];
  // A bit for each sample that is never written.
  uint32_t masked_samples;
  // How each colour target is written. One that is missing is replaced.
  const VkPipelineColorBlendAttachmentState *blends;
  // The length of `blends`.
  size_t blend_count;
  // The viewports.
  const VkViewport *viewports;
  // A scissor for each viewport, or null for the targets' area.
  const VkRect2D *scissors;
  // The length of both. With 0, one viewport covers the targets' area.
  size_t viewport_count;
} ShaderliftVulkanState;

// A run of guest addresses that one buffer backs.
//
// The guest address, the size and the device address of `offset` are multiples of `SHADERLIFT_PAGE_BYTES`. The buffer needs
// the usages for device addresses, uniforms, storage, vertices, indices, indirect arguments and both ends of a transfer.
typedef struct ShaderliftVulkanPool {
  // The `sizeof` of this struct.
  size_t struct_size;
  // The guest address of its first byte.
  uint64_t guest;
  // Its size.
  uint64_t size;
  // Its buffer.
  VkBuffer buffer;
  // Where it starts in the buffer.
  uint64_t offset;
  // The bytes that the guest's own code reads and writes.
  void *memory;
  // Whether the buffer is a copy of `memory`, and not that very memory. Then `shaderlift_vulkan_upload` sends what the
  // CPU writes, and what passes write is copied back.
  bool is_copy;
  // For a copy: where the CPU can read the buffer's own bytes, or null. With null, raw stores come back one pass later.
  const void *mapped;
} ShaderliftVulkanPool;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Makes a runtime for a physical device, and reads its archive. The library and the translator may be closed afterwards.
ShaderliftStatus shaderlift_vulkan_open(const struct ShaderliftVulkanConfig *config,
                                        struct ShaderliftVulkan **vulkan);

// Adds the features and the extensions that the runtime needs to the game's description of its device.
//
// All that `info` asks for stays, and a structure of features in its chain is written to. Ask for a feature of core Vulkan in
// the structure of its version, such as `VkPhysicalDeviceVulkan12Features`. `info` then points into the runtime.
ShaderliftStatus shaderlift_vulkan_enable(const struct ShaderliftVulkan *vulkan,
                                          VkDeviceCreateInfo *info);

// Gives the runtime the device that was made from that description. The device must outlive it.
ShaderliftStatus shaderlift_vulkan_start(const struct ShaderliftVulkan *vulkan, VkDevice device);

// Waits for the passes that were submitted, saves the record as well as it can, and destroys the runtime's objects.
void shaderlift_vulkan_close(struct ShaderliftVulkan *vulkan);

// Takes the `count` shaders of a program that the game has just made, and gives a key for each. Its pipelines are prefetched
// by other threads. With a translator, the runtime keeps a copy of the code.
ShaderliftStatus shaderlift_vulkan_add_program(const struct ShaderliftVulkan *vulkan,
                                               const ShaderliftGuestShader *const *shaders,
                                               size_t count,
                                               uint64_t *keys);

// Returns once every program has been prefetched, as a loading screen may want.
ShaderliftStatus shaderlift_vulkan_finish_prefetches(const struct ShaderliftVulkan *vulkan);

// Forgets every pipeline, as a game may when it leaves a level. Those that are needed again come from the caches.
ShaderliftStatus shaderlift_vulkan_forget_pipelines(const struct ShaderliftVulkan *vulkan);

// Gives shaders that were built with probes the device address of their log, or 0 for none.
ShaderliftStatus shaderlift_vulkan_set_probe_log(const struct ShaderliftVulkan *vulkan, uint64_t address);

// Fills in the counters, whose `struct_size` must be set.
ShaderliftStatus shaderlift_vulkan_counters(const struct ShaderliftVulkan *vulkan, ShaderliftCounters *counters);

// Adds the pairs of stages that were drawn with, and the pipelines that the driver had to compile, to the record of play. It
// also fails if the capture of a translation could not be written. It writes files, so call it where a game may pause.
ShaderliftStatus shaderlift_vulkan_save(const struct ShaderliftVulkan *vulkan);

// Ends the current frame and starts the next, between two passes. If the oldest frame in flight has not run yet, this waits
// for it. `NOT_READY` if that frame was never submitted.
ShaderliftStatus shaderlift_vulkan_next_frame(const struct ShaderliftVulkan *vulkan);

// Begins a pass in a primary command buffer that is being recorded, outside any rendering. `targets` is null for a pass
// that does not draw. Passes must be submitted to one queue, in the order in which they ended.
ShaderliftStatus shaderlift_vulkan_begin_pass(const struct ShaderliftVulkan *vulkan,
                                              VkCommandBuffer commands,
                                              const struct ShaderliftVulkanTargets *targets);

// Ends the open pass. All later commands are ordered behind it.
ShaderliftStatus shaderlift_vulkan_end_pass(const struct ShaderliftVulkan *vulkan);

// Gives what the submission of the passes that have ended must signal. Call it for each submission, just before that.
// The value is the number of the last pass. `NOT_FOUND` if none has ended since the last call.
ShaderliftStatus shaderlift_vulkan_signal(const struct ShaderliftVulkan *vulkan, VkSemaphoreSubmitInfo *signal);

// Records a draw. `state` may be null. It sets the pipeline, the descriptors and all dynamic state, and restores nothing.
//
// `NOT_READY` means that a descriptor or an index lies where a pass that is not submitted may write. End the open pass,
// submit, begin another that clears nothing, and call again. Nothing was recorded.
ShaderliftStatus shaderlift_vulkan_draw(const struct ShaderliftVulkan *vulkan,
                                        const ShaderliftGuestDraw *draw,
                                        const struct ShaderliftVulkanState *state);

// The same, for a dispatch. A copy or a fill kernel is recorded as copies and fills where its plan allows.
ShaderliftStatus shaderlift_vulkan_dispatch(const struct ShaderliftVulkan *vulkan,
                                            const ShaderliftGuestDispatch *dispatch);

// Orders the open pass's later draws and dispatches behind its earlier ones, as a barrier of the guest's does.
ShaderliftStatus shaderlift_vulkan_barrier(const struct ShaderliftVulkan *vulkan);

// Makes sure that the open pass is rendering, so that the game can record a command of its own there. Rendering otherwise
// begins with a draw, and is suspended around transfers and dispatches.
ShaderliftStatus shaderlift_vulkan_enter_rendering(const struct ShaderliftVulkan *vulkan);

// Sends what the guest's CPU has written in a range to the pools that are copies, within the open pass. Call it before the
// next wait, poll or frame, since those may copy older bytes back over what has not been sent.
ShaderliftStatus shaderlift_vulkan_upload(const struct ShaderliftVulkan *vulkan,
                                          ShaderliftRange range);

// Returns once the guest's memory has all that the passes so far write in a range, such as a label. It waits for just the
// last pass that may write there, and for nothing if there is none.
//
// `NOT_READY` if that pass is not submitted. End the open pass or an empty one, submit, and call again.
ShaderliftStatus shaderlift_vulkan_wait(const struct ShaderliftVulkan *vulkan,
                                        ShaderliftRange range);

// Copies back what the passes that have finished wrote, and never waits. `finished`, which may be null, gets the number of
// the last of them.
ShaderliftStatus shaderlift_vulkan_poll(const struct ShaderliftVulkan *vulkan,
                                        uint64_t *finished);

// Gives RDNA2's global data share, which the game may copy to and from between passes. `NOT_FOUND` until a shader has run,
// and it starts as zeros.
ShaderliftStatus shaderlift_vulkan_global_data(const struct ShaderliftVulkan *vulkan,
                                               VkDescriptorBufferInfo *data);

// Adds a pool of guest memory. The buffer must last until the passes that use it have finished, and the two CPU addresses
// until it is unmapped.
ShaderliftStatus shaderlift_vulkan_map(const struct ShaderliftVulkan *vulkan,
                                       const struct ShaderliftVulkanPool *pool);

// Removes the pool that starts at a guest address. Nothing more is copied back into it.
ShaderliftStatus shaderlift_vulkan_unmap(const struct ShaderliftVulkan *vulkan, uint64_t guest);

// Says which texture an NVIDIA ID means, or with null that it means none. The image must last until the passes that use it
// have finished. Its views are the runtime's.
ShaderliftStatus shaderlift_vulkan_set_texture(const struct ShaderliftVulkan *vulkan,
                                               uint32_t id,
                                               const struct ShaderliftVulkanTexture *texture);

// Says which sampler an NVIDIA ID means. With null it takes the nearest texel and clamps. The chain may have a reduction
// mode and a custom border colour.
ShaderliftStatus shaderlift_vulkan_set_sampler(const struct ShaderliftVulkan *vulkan,
                                               uint32_t id,
                                               const VkSamplerCreateInfo *info);

// Asks `find_texture` about the eight words of an RDNA2 T# now, so that the shaders which pick their images as they run can
// find it. `NOT_FOUND` if there is no such texture.
ShaderliftStatus shaderlift_vulkan_enter_image(const struct ShaderliftVulkan *vulkan,
                                               const uint32_t *descriptor);

// The same, for the four words of an S#. `info` replaces what they say, and is needed only where Vulkan lacks that.
ShaderliftStatus shaderlift_vulkan_enter_sampler(const struct ShaderliftVulkan *vulkan,
                                                 const uint32_t *descriptor,
                                                 const VkSamplerCreateInfo *info);

// Forgets every texture that lies in an image or in a buffer, before the game destroys that. Either may be null.
ShaderliftStatus shaderlift_vulkan_forget_textures(const struct ShaderliftVulkan *vulkan,
                                                   VkImage image,
                                                   VkBuffer buffer);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SHADERLIFT_VULKAN_H */
