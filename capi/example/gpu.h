// The Vulkan that any host has, with nothing of shaderlift in it. Objects live until the process ends.
#ifndef GPU_H
#define GPU_H

#include <vulkan/vulkan.h>

typedef struct {
  VkPhysicalDevice adapter;
  VkPhysicalDeviceProperties properties;
  VkDevice device;
  uint32_t queue_family;
} Gpu;

// The CPU and the GPU both reach it, and its address is a multiple of 4 KiB.
typedef struct {
  VkDescriptorBufferInfo range;
  VkDeviceAddress address;
  unsigned char *bytes;
} Buffer;

void check_vulkan(VkResult result);

// The first device, with 64-bit integers and buffer addresses.
Gpu gpu_open(void);

// It starts as zeros.
Buffer gpu_buffer(const Gpu *gpu, VkDeviceSize size);

VkCommandBuffer gpu_begin(const Gpu *gpu);

// Returns when the CPU can see what the commands wrote.
void gpu_finish(const Gpu *gpu, VkCommandBuffer commands);

#endif
