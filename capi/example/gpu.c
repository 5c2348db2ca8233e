#include "gpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE = 4096, MAX_FAMILIES = 16 };

void check_vulkan(VkResult result) {
  if (result < 0) {
    fprintf(stderr, "Vulkan returned %d\n", result);
    exit(1);
  }
}

Gpu gpu_open(void) {
  Gpu gpu = {0};
  VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3};
  VkInstanceCreateInfo instance_info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                        .pApplicationInfo = &application};
  VkInstance instance;
  check_vulkan(vkCreateInstance(&instance_info, NULL, &instance));
  uint32_t count = 1;
  check_vulkan(vkEnumeratePhysicalDevices(instance, &count, &gpu.adapter));
  check_vulkan(count ? VK_SUCCESS : VK_ERROR_INCOMPATIBLE_DRIVER);
  vkGetPhysicalDeviceProperties(gpu.adapter, &gpu.properties);

  VkQueueFamilyProperties families[MAX_FAMILIES];
  count = MAX_FAMILIES;
  vkGetPhysicalDeviceQueueFamilyProperties(gpu.adapter, &count, families);
  while (gpu.queue_family + 1 < count && !(families[gpu.queue_family].queueFlags & VK_QUEUE_COMPUTE_BIT)) {
    gpu.queue_family++;
  }
  VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                   .queueFamilyIndex = gpu.queue_family,
                                   .queueCount = 1,
                                   .pQueuePriorities = &(float){1}};
  VkPhysicalDeviceVulkan13Features v13 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
                                          .maintenance4 = VK_TRUE};
  VkPhysicalDeviceVulkan12Features v12 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                          .pNext = &v13,
                                          .uniformBufferStandardLayout = VK_TRUE,
                                          .bufferDeviceAddress = VK_TRUE};
  VkDeviceCreateInfo device_info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                    .pNext = &v12,
                                    .queueCreateInfoCount = 1,
                                    .pQueueCreateInfos = &queue,
                                    .pEnabledFeatures = &(VkPhysicalDeviceFeatures){.shaderInt64 = VK_TRUE}};
  check_vulkan(vkCreateDevice(gpu.adapter, &device_info, NULL, &gpu.device));
  return gpu;
}

Buffer gpu_buffer(const Gpu *gpu, VkDeviceSize size) {
  VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                             .size = size + PAGE,
                             .usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                      VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
  VkBuffer buffer;
  check_vulkan(vkCreateBuffer(gpu->device, &info, NULL, &buffer));

  VkMemoryRequirements needs;
  VkPhysicalDeviceMemoryProperties types;
  vkGetBufferMemoryRequirements(gpu->device, buffer, &needs);
  vkGetPhysicalDeviceMemoryProperties(gpu->adapter, &types);
  // Vulkan promises every buffer a coherent type.
  uint32_t type = 0;
  while (!(needs.memoryTypeBits >> type & 1 &&
           types.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)) {
    type++;
  }
  VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                     .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  VkMemoryAllocateInfo allocation = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                     .pNext = &flags,
                                     .allocationSize = needs.size,
                                     .memoryTypeIndex = type};
  VkDeviceMemory memory;
  void *mapped;
  check_vulkan(vkAllocateMemory(gpu->device, &allocation, NULL, &memory));
  check_vulkan(vkBindBufferMemory(gpu->device, buffer, memory, 0));
  check_vulkan(vkMapMemory(gpu->device, memory, 0, VK_WHOLE_SIZE, 0, &mapped));
  memset(mapped, 0, info.size);

  VkBufferDeviceAddressInfo query = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = buffer};
  VkDeviceAddress base = vkGetBufferDeviceAddress(gpu->device, &query);
  VkDeviceSize offset = -base % PAGE;
  return (Buffer){{buffer, offset, size}, base + offset, (unsigned char *)mapped + offset};
}

VkCommandBuffer gpu_begin(const Gpu *gpu) {
  VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                  .queueFamilyIndex = gpu->queue_family};
  VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandBufferCount = 1};
  VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  VkCommandBuffer commands;
  check_vulkan(vkCreateCommandPool(gpu->device, &pool, NULL, &info.commandPool));
  check_vulkan(vkAllocateCommandBuffers(gpu->device, &info, &commands));
  check_vulkan(vkBeginCommandBuffer(commands, &begin));
  return commands;
}

void gpu_finish(const Gpu *gpu, VkCommandBuffer commands) {
  VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                             .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                             .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0,
                       NULL, 0, NULL);
  check_vulkan(vkEndCommandBuffer(commands));
  VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
  VkQueue queue;
  vkGetDeviceQueue(gpu->device, gpu->queue_family, 0, &queue);
  check_vulkan(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
  check_vulkan(vkQueueWaitIdle(queue));
}
