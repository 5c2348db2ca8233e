/* Translation on the spot. Link shaderlift_translator, which has all of the other headers too.
 *
 * Generated from the Rust definitions by scripts/golden. Do not edit. */

#ifndef SHADERLIFT_TRANSLATOR_H
#define SHADERLIFT_TRANSLATOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "shaderlift.h"

// A texture, which the runtime fills in. What it points to must last until the next callback.
typedef struct ShaderliftCaptureTexture {
  // One of `SHADERLIFT_SHAPE_`.
  uint32_t shape;
  // Its sides, then the layers or cubes of an array, and then zeros.
  uint32_t size[3];
  // The name that a case has for its format, such as "rgba8_unorm".
  const char *format;
  // The texels of each level, with all its layers, neither tiled nor padded.
  const ShaderliftBytes *levels;
  // The length of `levels`.
  size_t level_count;
} ShaderliftCaptureTexture;

// A sampler, which the runtime fills in.
typedef struct ShaderliftCaptureSampler {
  // Its `VkFilter`.
  uint32_t filter;
  // Its `VkSamplerAddressMode`: repeat, mirrored repeat or clamp to the edge.
  uint32_t wrap;
  // Its `VkCompareOp`, or 0 if it compares no depths.
  uint32_t compare;
} ShaderliftCaptureSampler;

// Where a case goes, and where its textures come from. Any callback may be null.
typedef struct ShaderliftCapture {
  // The `sizeof` of this struct.
  size_t struct_size;
  // The case gets a new folder within this one.
  const char *folder;
  // Describes the texture with this NVIDIA ID, or at this RDNA2 base address. Returns false if there is none.
  bool (*texture)(void *context, uint64_t name, struct ShaderliftCaptureTexture *texture);
  // Describes the sampler with this NVIDIA ID. An RDNA2 sampler is read from its descriptor.
  void (*sampler)(void *context, uint32_t id, struct ShaderliftCaptureSampler *sampler);
  // Is told the folder of the case, once that is written.
  void (*saved)(void *context, const char *folder);
  // What each callback is given as its first argument.
  void *context;
} ShaderliftCapture;

// One shader of a captured draw or dispatch.
typedef struct ShaderliftCaptureStage {
  // The `sizeof` of this struct.
  size_t struct_size;
  // The shader.
  const ShaderliftGuestShader *guest;
  // What the guest has bound for it.
  const ShaderliftGuestState *state;
  // The facts of the variant that the runtime uses.
  const ShaderliftFact *facts;
  // The length of `facts`.
  size_t fact_count;
} ShaderliftCaptureStage;

// A vertex attribute of NVIDIA code. RDNA2 code fetches its own.
typedef struct ShaderliftCaptureAttribute {
  // The name that a case has for its format, such as "rgb32_float".
  const char *format;
  // Its buffer, from the first element on.
  ShaderliftBytes data;
  // The bytes from one element to the next.
  size_t stride;
  // The location that reads it.
  uint32_t location;
  // The instances that share an element, or 0 for an element to each vertex.
  uint32_t divisor;
} ShaderliftCaptureAttribute;

// A draw.
typedef struct ShaderliftCaptureDraw {
  // The `sizeof` of this struct.
  size_t struct_size;
  // The name that a case has for its topology, such as "triangles".
  const char *topology;
  // The name of each target's format. A last "d32_float" is the depth buffer.
  const char *const *targets;
  // The length of `targets`.
  size_t target_count;
  // The attributes. Those that the shader does not read are left out of the case.
  const struct ShaderliftCaptureAttribute *attributes;
  // The length of `attributes`.
  size_t attribute_count;
  // The indices, from the first that is drawn.
  ShaderliftBytes indices;
  // The size of an index, or 0 if the draw has none.
  uint32_t index_bytes;
  // What is added to each index.
  int32_t base_vertex;
  // The vertices or indices of one instance.
  uint32_t count;
  // The number of instances.
  uint32_t instances;
  // The width and the height of the targets, which the viewport fills.
  uint32_t size[2];
  // 1 if clip depth runs from -w to w, and 0 if it runs from 0 to w.
  uint64_t symmetric_depth;
} ShaderliftCaptureDraw;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Makes a translator. Give it the profile, which may be null, and the `--set` settings ("KEY=VALUE") that the library
// was built with. Calls on several threads run side by side, each on a stack of the translator's own, so a thread with
// 64 KiB will do.
ShaderliftStatus shaderlift_translator_open(const char *profile_path,
                                            const char *const *settings,
                                            size_t setting_count,
                                            ShaderliftTranslator **translator);

// Closes a translator. Its shaders stay valid.
void shaderlift_translator_close(ShaderliftTranslator *translator);

// Translates the variant of a shader that has these facts, for a `ShaderliftTarget`.
ShaderliftStatus shaderlift_translator_translate(const ShaderliftTranslator *translator,
                                                 const ShaderliftGuestShader *guest,
                                                 uint32_t target,
                                                 const ShaderliftFact *facts,
                                                 size_t fact_count,
                                                 ShaderliftShader **shader);

// Writes a shader and its facts into a file in `folder`, whether it can be translated or not. A build with that
// folder among its inputs has this variant, under the same key.
ShaderliftStatus shaderlift_translator_save(const ShaderliftTranslator *translator,
                                            const ShaderliftGuestShader *guest,
                                            const ShaderliftFact *facts,
                                            size_t fact_count,
                                            const char *folder);

// Saves a dispatch of so many groups as a case, with just the state and the memory that it reads. Call it before the
// dispatch runs. It interprets the guest code, and so may take seconds.
ShaderliftStatus shaderlift_translator_capture_dispatch(const ShaderliftTranslator *translator,
                                                        const struct ShaderliftCapture *capture,
                                                        const struct ShaderliftCaptureStage *kernel,
                                                        uint32_t groups_x,
                                                        uint32_t groups_y,
                                                        uint32_t groups_z);

// Saves a draw as a case, as `shaderlift_translator_capture_dispatch` does a dispatch.
ShaderliftStatus shaderlift_translator_capture_draw(const ShaderliftTranslator *translator,
                                                    const struct ShaderliftCapture *capture,
                                                    const struct ShaderliftCaptureStage *vertex,
                                                    const struct ShaderliftCaptureStage *fragment,
                                                    const struct ShaderliftCaptureDraw *draw);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SHADERLIFT_TRANSLATOR_H */
