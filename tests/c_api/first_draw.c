// The textured draw of docs/runtime.md. Its arguments are the keys of the scene's two shaders, from the shader map.

#include <stdio.h>
#include <stdlib.h>

#include <shaderlift_vulkan.h>

#include "gpu.h"

static void check(ShaderliftStatus status) {
  if (status != SHADERLIFT_STATUS_OK) fail(shaderlift_last_error());
}

// The game's own data: its vertices, the bank that holds its handles, and its two uniform buffers.
enum { TEXTURE_ID = 7 };
static const float corners[] = {0, 0, 2, 0, 0, 2};
static const uint32_t handles[] = {[8] = TEXTURE_ID};
static const float placement[] = {2, 0, 0, 0, 0, 2, 0, 0, -1, -1, 0, 1, 1};
static const float tint[] = {1, 0.2f, 1};

int main(int count, char **arguments) {
  if (count != 3) fail("usage: first_draw VERTEX FRAGMENT");
  uint64_t vertex_key = strtoull(arguments[1], NULL, 16), fragment_key = strtoull(arguments[2], NULL, 16);
  Gpu gpu = gpu_choose(NULL, 0);
  VkDeviceCreateInfo device_info = gpu_describe(&gpu);

  // Ours begins.
  ShaderliftLibrary *library;
  check(shaderlift_library_open("built", &library));
  ShaderliftVulkan *vulkan;
  ShaderliftVulkanConfig config = {sizeof config, library, vkGetInstanceProcAddr, gpu.instance, gpu.adapter};
  check(shaderlift_vulkan_open(&config, &vulkan));
  check(shaderlift_vulkan_enable(vulkan, &device_info));
  // Ours ends.
  gpu_open(&gpu, &device_info);
  Image image = gpu_texture(&gpu, (VkExtent2D){2, 2}, (uint32_t[]){0xff0000ff, 0xff00ff00, 0xffff0000, 0x80ffffff});
  Image target = gpu_target(&gpu, (VkExtent2D){2, 2});
  VkCommandBuffer commands = gpu_begin(&gpu, VK_NULL_HANDLE);
  VkSemaphoreSubmitInfo signal;

  // Ours begins.
  check(shaderlift_vulkan_start(vulkan, gpu.device));
  ShaderliftVulkanTexture texture = {sizeof texture, image.image, image.format};
  check(shaderlift_vulkan_set_texture(vulkan, TEXTURE_ID, &texture));
  ShaderliftBytes banks[] = {[2] = {handles, sizeof handles}, {placement, sizeof placement}, {tint, sizeof tint}};
  ShaderliftGuestState state = {sizeof state, banks, 5};
  ShaderliftStage stages[] = {{vertex_key, &state}, {fragment_key, &state}};
  ShaderliftAttribute corner = {0, {32, 32}, SHADERLIFT_ATTRIBUTE_FLOAT, 8, {corners, sizeof corners}};
  ShaderliftGuestDraw draw = {sizeof draw, stages, 2, &corner, 1, .vertices = 3, .instances = 1};
  ShaderliftVulkanAttachment colour = {target.view, target.format};
  ShaderliftVulkanTargets targets = {sizeof targets, {.extent = target.size}, &colour, 1};
  check(shaderlift_vulkan_begin_pass(vulkan, commands, &targets));
  check(shaderlift_vulkan_draw(vulkan, &draw, NULL));
  check(shaderlift_vulkan_end_pass(vulkan));
  check(shaderlift_vulkan_signal(vulkan, &signal));
  // Ours ends.
  gpu_submit(&gpu, commands, NULL, &signal, 1);

  const uint32_t *pixels = (const uint32_t *)gpu_read(&gpu, &target);
  printf("%08x %08x %08x %08x\n", pixels[0], pixels[1], pixels[2], pixels[3]);
  return 0;
}
