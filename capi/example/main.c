// Shows the sample scene in a window, from a library that was built of its shaders.
//
//   scene BUILD SHADERS [--unpaced] [--frames COUNT]
//
// BUILD is the output of `shaderlift build`, and SHADERS is the folder sample/scene.

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "scene.h"
#include "window.h"

#define USAGE "usage: scene BUILD SHADERS [--unpaced] [--frames COUNT]"

typedef struct {
  const char *build;
  const char *shaders;
  bool is_paced;
  uint64_t frames;
} Options;

static Options read_options(int count, char **arguments) {
  if (count < 3) fail(USAGE);
  Options options = {arguments[1], arguments[2], true, UINT64_MAX};
  for (int index = 3; index < count; index++) {
    if (!strcmp(arguments[index], "--unpaced")) {
      options.is_paced = false;
    } else if (!strcmp(arguments[index], "--frames") && index + 1 < count) {
      options.frames = strtoull(arguments[++index], NULL, 10);
      if (!options.frames) fail(USAGE);
    } else {
      fail(USAGE);
    }
  }
  return options;
}

// The runtime has its say in how the device is made, and then works on it.
static ShaderliftVulkan *start_runtime(Gpu *gpu, const char *build) {
  ShaderliftLibrary *library;
  check(shaderlift_library_open(build, &library));
  ShaderliftVulkanConfig config = {.struct_size = sizeof config,
                                   .library = library,
                                   .get_instance_proc_addr = vkGetInstanceProcAddr,
                                   .instance = gpu->instance,
                                   .physical_device = gpu->adapter,
                                   .frames_in_flight = FRAMES_IN_FLIGHT};
  ShaderliftVulkan *vulkan;
  check(shaderlift_vulkan_open(&config, &vulkan));
  shaderlift_library_close(library);

  const char *swapchains = VK_KHR_SWAPCHAIN_EXTENSION_NAME;
  VkDeviceCreateInfo device = gpu_describe(gpu);
  device.enabledExtensionCount = 1;
  device.ppEnabledExtensionNames = &swapchains;
  check(shaderlift_vulkan_enable(vulkan, &device));
  gpu_open(gpu, &device);
  check(shaderlift_vulkan_start(vulkan, gpu->device));
  return vulkan;
}

int main(int count, char **arguments) {
  Options options = read_options(count, arguments);
  Gpu gpu;
  Window window = window_open(&gpu, "shaderlift", options.is_paced);
  ShaderliftVulkan *vulkan = start_runtime(&gpu, options.build);
  Scene scene = scene_load(vulkan, &gpu, options.shaders);
  check(shaderlift_vulkan_finish_prefetches(vulkan));

  double start = window_seconds();
  while (window.frame < options.frames && window_poll(&window)) {
    Image target;
    VkSemaphoreSubmitInfo signal;
    VkCommandBuffer commands = window_begin_frame(&window, &gpu, &target);
    scene_draw(&scene, vulkan, commands, &target, window_seconds() - start);
    check(shaderlift_vulkan_signal(vulkan, &signal));
    window_present(&window, &gpu, signal);
    check(shaderlift_vulkan_next_frame(vulkan));
  }

  printf("frames: %" PRIu64 " (%.3f s)\n", window.frame, window_seconds() - start);
  print_counters(vulkan);
  check(shaderlift_vulkan_save(vulkan));
  shaderlift_vulkan_close(vulkan);
  check_vulkan(vkDeviceWaitIdle(gpu.device));
  return 0;
}
