// Times Vulkan's runtime as a game would use it. scripts/runtime-timings builds and runs it.
//
//   runtime BUILD SHADERS draws    The CPU time and the allocations of a draw of 20 slots, without the driver's share.
//   runtime BUILD SHADERS frames   What stalled 1,000 frames of the sample scene.

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "scene.h"

enum { FRAMES = 1000, ROUNDS = 101, DRAWS = 1000, TEXTURES = 12, MATERIALS = 64, RING = 3, POOL_BYTES = 1 << 16 };
#define POOL (5ull << 32)

// Every allocation of the process comes through these, as glibc allows.
static _Thread_local uint64_t allocations;
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

void *malloc(size_t size) {
  allocations++;
  return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
  allocations++;
  return __libc_calloc(count, size);
}

void *realloc(void *old, size_t size) {
  allocations++;
  return __libc_realloc(old, size);
}

int posix_memalign(void **made, size_t alignment, size_t size) {
  allocations++;
  *made = __libc_memalign(alignment, size);
  return !*made;
}

static void do_nothing(void) {}

// Nothing writes these sets or binds them, so any handle will do.
static VkResult pretend_to_allocate(VkDevice device, const VkDescriptorSetAllocateInfo *info, VkDescriptorSet *sets) {
  for (uint32_t index = 0; index < info->descriptorSetCount; index++) sets[index] = (VkDescriptorSet)device;
  return VK_SUCCESS;
}

static PFN_vkVoidFunction without_commands(VkDevice device, const char *name) {
  if (!strcmp(name, "vkAllocateDescriptorSets")) return (PFN_vkVoidFunction)pretend_to_allocate;
  bool is_of_a_draw = strstr(name, "vkCmd") || strstr(name, "vkUpdateDescriptorSet");
  return is_of_a_draw ? do_nothing : vkGetDeviceProcAddr(device, name);
}

// A way to Vulkan on which the calls of a draw do nothing.
static PFN_vkVoidFunction instance_without_commands(VkInstance instance, const char *name) {
  return strcmp(name, "vkGetDeviceProcAddr") ? vkGetInstanceProcAddr(instance, name) : (PFN_vkVoidFunction)without_commands;
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static ShaderliftVulkan *start(Gpu *gpu, const char *build, PFN_vkGetInstanceProcAddr loader) {
  ShaderliftLibrary *library;
  check(shaderlift_library_open(build, &library));
  ShaderliftVulkanConfig config = {.struct_size = sizeof config,
                                   .library = library,
                                   .get_instance_proc_addr = loader,
                                   .instance = gpu->instance,
                                   .physical_device = gpu->adapter,
                                   .record_folder = "",
                                   .frames_in_flight = RING};
  ShaderliftVulkan *vulkan;
  VkDeviceCreateInfo device = gpu_describe(gpu);
  check(shaderlift_vulkan_open(&config, &vulkan));
  check(shaderlift_vulkan_enable(vulkan, &device));
  gpu_open(gpu, &device);
  check(shaderlift_vulkan_start(vulkan, gpu->device));
  return vulkan;
}

static void end_frame(const ShaderliftVulkan *vulkan, const Gpu *gpu, VkCommandBuffer commands) {
  VkSemaphoreSubmitInfo signal;
  check(shaderlift_vulkan_signal(vulkan, &signal));
  gpu_submit(gpu, commands, NULL, &signal, 1);
  check(shaderlift_vulkan_next_frame(vulkan));
}

static void frames(Gpu *gpu, const char *build, const char *shaders) {
  ShaderliftVulkan *vulkan = start(gpu, build, vkGetInstanceProcAddr);
  Scene scene = scene_load(vulkan, gpu, shaders);
  Image target = gpu_target(gpu, (VkExtent2D){1920, 1080});
  check(shaderlift_vulkan_finish_prefetches(vulkan));
  VkCommandBuffer ring[RING] = {0};
  double began = seconds();
  for (int frame = 0; frame < FRAMES; frame++) {
    VkCommandBuffer commands = ring[frame % RING] = gpu_begin(gpu, ring[frame % RING]);
    scene_draw(&scene, vulkan, commands, &target, frame / 60.0);
    end_frame(vulkan, gpu, commands);
  }
  printf("%d frames in %.3f s\n", FRAMES, seconds() - began);
  print_counters(vulkan);
  shaderlift_vulkan_close(vulkan);
}

// Each material has 12 textures and 2 storage buffers of its own.
static ShaderliftNvnBanks *create_materials(const ShaderliftVulkan *vulkan, const Gpu *gpu) {
  Buffer memory = gpu_buffer(gpu, POOL_BYTES);
  ShaderliftVulkanPool pool = {.struct_size = sizeof pool,
                               .guest = POOL,
                               .size = POOL_BYTES,
                               .buffer = memory.range.buffer,
                               .offset = memory.range.offset,
                               .memory = memory.bytes};
  check(shaderlift_vulkan_map(vulkan, &pool));
  Image image = gpu_texture(gpu, (VkExtent2D){1, 1}, &(uint32_t){0});
  ShaderliftVulkanTexture texture = {.struct_size = sizeof texture, .image = image.image, .format = image.format};
  ShaderliftNvnBanks *materials = calloc(MATERIALS, sizeof *materials);
  for (uint32_t index = 0; index < MATERIALS; index++) {
    check(shaderlift_nvn_reset(&materials[index], 1));
    for (uint32_t slot = 0; slot < TEXTURES; slot++) {
      uint32_t id = index * TEXTURES + slot;
      check(shaderlift_vulkan_set_texture(vulkan, id, &texture));
      check(shaderlift_vulkan_set_sampler(vulkan, slot, NULL));
      check(shaderlift_nvn_bind_handle(&materials[index], SHADERLIFT_NVN_HANDLES_TEXTURES, slot, slot << 20 | id));
    }
    for (uint32_t slot = 0; slot < 2; slot++) {
      uint64_t address = POOL + 256 * (2 * index + slot);
      check(shaderlift_nvn_bind_storage(&materials[index], SHADERLIFT_STAGE_FRAGMENT, slot, address, 256));
    }
  }
  return materials;
}

static int compare(const void *first, const void *second) {
  double a = *(const double *)first, b = *(const double *)second;
  return (a > b) - (a < b);
}

static void draws(Gpu *gpu, const char *build, const char *shaders) {
  ShaderliftVulkan *vulkan = start(gpu, build, instance_without_commands);
  ShaderliftGuestShader vertex = load_shader(shaders, "quad.vert.bin", SHADERLIFT_STAGE_VERTEX);
  ShaderliftGuestShader fragment = load_shader(shaders, "material.frag.bin", SHADERLIFT_STAGE_FRAGMENT);
  uint64_t keys[2];
  check(shaderlift_vulkan_add_program(vulkan, (const ShaderliftGuestShader *[]){&vertex, &fragment}, 2, keys));
  check(shaderlift_vulkan_finish_prefetches(vulkan));
  const ShaderliftNvnBanks *materials = create_materials(vulkan, gpu);

  static float uniforms[64];
  ShaderliftBytes banks[8] = {0};
  for (int bank = 3; bank < 8; bank++) banks[bank] = (ShaderliftBytes){uniforms, sizeof uniforms};
  ShaderliftGuestState state = {.struct_size = sizeof state, .banks = banks, .bank_count = 8};
  ShaderliftStage stages[] = {{.key = keys[0], .state = &state}, {.key = keys[1], .state = &state}};
  ShaderliftAttribute corner = {
      .widths = {32, 32}, .encoding = SHADERLIFT_ATTRIBUTE_FLOAT, .stride = 8, .data = {.address = POOL}};
  ShaderliftGuestDraw draw = {.struct_size = sizeof draw,
                              .stages = stages,
                              .stage_count = 2,
                              .attributes = &corner,
                              .attribute_count = 1,
                              .vertices = 3,
                              .instances = 1};
  Image target = gpu_target(gpu, (VkExtent2D){16, 16});
  ShaderliftVulkanAttachment colour = {.view = target.view, .format = target.format};
  ShaderliftVulkanTargets targets = {
      .struct_size = sizeof targets, .area.extent = target.size, .colours = &colour, .colour_count = 1};

  // The first rounds fill the ring, and are not counted.
  double times[ROUNDS];
  uint64_t allocated = 0;
  for (int round = -2 * RING; round < ROUNDS; round++) {
    VkCommandBuffer commands = gpu_begin(gpu, VK_NULL_HANDLE);
    check(shaderlift_vulkan_begin_pass(vulkan, commands, &targets));
    uint64_t before = allocations;
    double began = seconds();
    for (int index = 0; index < DRAWS; index++) {
      const ShaderliftNvnBanks *material = &materials[index % MATERIALS];
      banks[0] = (ShaderliftBytes){material->driver, sizeof material->driver};
      banks[2] = (ShaderliftBytes){material->handles, sizeof material->handles};
      check(shaderlift_vulkan_draw(vulkan, &draw, NULL));
    }
    if (round >= 0) {
      times[round] = seconds() - began;
      allocated += allocations - before;
    }
    check(shaderlift_vulkan_end_pass(vulkan));
    end_frame(vulkan, gpu, commands);
  }
  qsort(times, ROUNDS, sizeof *times, compare);
  printf("a draw of 20 slots: %.2f microseconds\n", times[ROUNDS / 2] / DRAWS * 1e6);
  printf("allocations in %d draws: %" PRIu64 "\n", ROUNDS * DRAWS, allocated);
  shaderlift_vulkan_close(vulkan);
}

int main(int count, char **arguments) {
  bool times_draws = count == 4 && !strcmp(arguments[3], "draws");
  if (!times_draws && (count != 4 || strcmp(arguments[3], "frames"))) fail("usage: runtime BUILD SHADERS draws|frames");
  Gpu gpu = gpu_choose(NULL, 0);
  printf("%s\n", gpu.properties.deviceName);
  (times_draws ? draws : frames)(&gpu, arguments[1], arguments[2]);
  return 0;
}
