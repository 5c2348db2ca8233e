// The game's side of the example: a cube that turns above a floor, drawn as a Switch game would through NVN.
#ifndef SCENE_H
#define SCENE_H

#include <shaderlift_vulkan.h>

#include "gpu.h"

typedef struct {
  uint64_t keys[2];
  ShaderliftNvnBanks driver_banks;
} Scene;

// Ends the process with shaderlift's message, unless the call has succeeded.
void check(ShaderliftStatus status);

// Reads a Maxwell vertex or fragment shader from a file of raw code, and describes it as its game would.
ShaderliftGuestShader load_shader(const char *folder, const char *name, uint32_t stage);

// Hands the runtime the scene's two shaders from `folder`, its texture and its sampler.
Scene scene_load(const ShaderliftVulkan *vulkan, const Gpu *gpu, const char *folder);

// Records the scene, as it is at some time, in one pass.
void scene_draw(const Scene *scene, const ShaderliftVulkan *vulkan, VkCommandBuffer commands, const Image *target,
                double seconds);

// Prints all that could have stalled a frame.
void print_counters(const ShaderliftVulkan *vulkan);

#endif
