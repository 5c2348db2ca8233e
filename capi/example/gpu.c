#include "gpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE = 4096, MAX_FAMILIES = 16, TEXEL_BYTES = 4 };

static const VkImageSubresourceRange whole_image = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};

void fail(const char *why) {
  fprintf(stderr, "%s\n", why);
  exit(1);
}

void check_vulkan(VkResult result) {
  if (result < 0) {
    fprintf(stderr, "Vulkan returned %d\n", result);
    exit(1);
  }
}

Gpu gpu_choose(const char *const *extensions, uint32_t count) {
  static const float priority = 1;
  Gpu gpu = {.queue_info = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                            .queueCount = 1,
                            .pQueuePriorities = &priority}};
  VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3};
  VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                               .pApplicationInfo = &application,
                               .enabledExtensionCount = count,
                               .ppEnabledExtensionNames = extensions};
  check_vulkan(vkCreateInstance(&info, NULL, &gpu.instance));
  count = 1;
  check_vulkan(vkEnumeratePhysicalDevices(gpu.instance, &count, &gpu.adapter));
  if (!count) fail("there is no Vulkan device");
  vkGetPhysicalDeviceProperties(gpu.adapter, &gpu.properties);

  VkQueueFamilyProperties families[MAX_FAMILIES];
  count = MAX_FAMILIES;
  vkGetPhysicalDeviceQueueFamilyProperties(gpu.adapter, &count, families);
  VkQueueFlags wanted = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT;
  while ((families[gpu.queue_info.queueFamilyIndex].queueFlags & wanted) != wanted) {
    if (++gpu.queue_info.queueFamilyIndex == count) fail("the device has no queue that draws");
  }
  return gpu;
}

VkDeviceCreateInfo gpu_describe(const Gpu *gpu) {
  return (VkDeviceCreateInfo){
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1, .pQueueCreateInfos = &gpu->queue_info};
}

void gpu_open(Gpu *gpu, const VkDeviceCreateInfo *info) {
  check_vulkan(vkCreateDevice(gpu->adapter, info, NULL, &gpu->device));
  vkGetDeviceQueue(gpu->device, gpu->queue_info.queueFamilyIndex, 0, &gpu->queue);
  VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                  .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                  .queueFamilyIndex = gpu->queue_info.queueFamilyIndex};
  check_vulkan(vkCreateCommandPool(gpu->device, &pool, NULL, &gpu->pool));
}

// Vulkan promises every buffer a coherent type of memory, and every resource one that is local to the device.
static VkDeviceMemory allocate(const Gpu *gpu, VkMemoryRequirements needs, VkMemoryPropertyFlags property) {
  VkPhysicalDeviceMemoryProperties types;
  vkGetPhysicalDeviceMemoryProperties(gpu->adapter, &types);
  uint32_t type = 0;
  while (!(needs.memoryTypeBits >> type & 1 && types.memoryTypes[type].propertyFlags & property)) type++;
  VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                     .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                               .pNext = &flags,
                               .allocationSize = needs.size,
                               .memoryTypeIndex = type};
  VkDeviceMemory memory;
  check_vulkan(vkAllocateMemory(gpu->device, &info, NULL, &memory));
  return memory;
}

Buffer gpu_buffer(const Gpu *gpu, VkDeviceSize size) {
  VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                             .size = size + PAGE,
                             .usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                      VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_INDEX_BUFFER_BIT |
                                      VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                      VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
  VkBuffer buffer;
  VkMemoryRequirements needs;
  check_vulkan(vkCreateBuffer(gpu->device, &info, NULL, &buffer));
  vkGetBufferMemoryRequirements(gpu->device, buffer, &needs);
  VkDeviceMemory memory = allocate(gpu, needs, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
  void *mapped;
  check_vulkan(vkBindBufferMemory(gpu->device, buffer, memory, 0));
  check_vulkan(vkMapMemory(gpu->device, memory, 0, VK_WHOLE_SIZE, 0, &mapped));
  memset(mapped, 0, info.size);

  VkBufferDeviceAddressInfo query = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = buffer};
  VkDeviceAddress base = vkGetBufferDeviceAddress(gpu->device, &query);
  VkDeviceSize offset = -base % PAGE;
  return (Buffer){{buffer, offset, size}, base + offset, (unsigned char *)mapped + offset};
}

Image gpu_view(const Gpu *gpu, VkImage image, VkFormat format, VkExtent2D size) {
  VkImageViewCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                .image = image,
                                .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                .format = format,
                                .subresourceRange = whole_image};
  VkImageView view;
  check_vulkan(vkCreateImageView(gpu->device, &info, NULL, &view));
  return (Image){image, view, format, size};
}

static Image create_image(const Gpu *gpu, VkExtent2D size, VkImageUsageFlags usage) {
  VkImageCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                            .imageType = VK_IMAGE_TYPE_2D,
                            .format = VK_FORMAT_R8G8B8A8_UNORM,
                            .extent = {size.width, size.height, 1},
                            .mipLevels = 1,
                            .arrayLayers = 1,
                            .samples = VK_SAMPLE_COUNT_1_BIT,
                            .usage = usage};
  VkImage image;
  VkMemoryRequirements needs;
  check_vulkan(vkCreateImage(gpu->device, &info, NULL, &image));
  vkGetImageMemoryRequirements(gpu->device, image, &needs);
  check_vulkan(vkBindImageMemory(gpu->device, image, allocate(gpu, needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT), 0));
  return gpu_view(gpu, image, info.format, size);
}

static VkBufferImageCopy whole_copy(const Buffer *buffer, VkExtent2D size) {
  return (VkBufferImageCopy){.bufferOffset = buffer->range.offset,
                             .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                             .imageExtent = {size.width, size.height, 1}};
}

Image gpu_target(const Gpu *gpu, VkExtent2D size) {
  Image target = create_image(gpu, size, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT);
  VkCommandBuffer commands = gpu_begin(gpu, VK_NULL_HANDLE);
  gpu_transition(commands, target.image, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_ATTACHMENT_OPTIMAL);
  gpu_finish(gpu, commands);
  return target;
}

Image gpu_texture(const Gpu *gpu, VkExtent2D size, const void *texels) {
  const VkImageLayout layout = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
  Image texture = create_image(gpu, size, VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT);
  Buffer staging = gpu_buffer(gpu, TEXEL_BYTES * size.width * size.height);
  memcpy(staging.bytes, texels, staging.range.range);
  VkBufferImageCopy copy = whole_copy(&staging, size);
  VkCommandBuffer commands = gpu_begin(gpu, VK_NULL_HANDLE);
  gpu_transition(commands, texture.image, VK_IMAGE_LAYOUT_UNDEFINED, layout);
  vkCmdCopyBufferToImage(commands, staging.range.buffer, texture.image, layout, 1, &copy);
  gpu_transition(commands, texture.image, layout, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
  gpu_finish(gpu, commands);
  return texture;
}

const unsigned char *gpu_read(const Gpu *gpu, const Image *target) {
  const VkImageLayout layout = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
  Buffer staging = gpu_buffer(gpu, TEXEL_BYTES * target->size.width * target->size.height);
  VkBufferImageCopy copy = whole_copy(&staging, target->size);
  VkCommandBuffer commands = gpu_begin(gpu, VK_NULL_HANDLE);
  gpu_transition(commands, target->image, VK_IMAGE_LAYOUT_ATTACHMENT_OPTIMAL, layout);
  vkCmdCopyImageToBuffer(commands, target->image, layout, staging.range.buffer, 1, &copy);
  gpu_transition(commands, target->image, layout, VK_IMAGE_LAYOUT_ATTACHMENT_OPTIMAL);
  gpu_finish(gpu, commands);
  return staging.bytes;
}

void gpu_transition(VkCommandBuffer commands, VkImage image, VkImageLayout from, VkImageLayout to) {
  VkImageMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                  .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                  .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
                                  .oldLayout = from,
                                  .newLayout = to,
                                  .image = image,
                                  .subresourceRange = whole_image};
  VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  vkCmdPipelineBarrier(commands, all, all, 0, 0, NULL, 0, NULL, 1, &barrier);
}

VkCommandBuffer gpu_begin(const Gpu *gpu, VkCommandBuffer commands) {
  VkCommandBufferAllocateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = gpu->pool, .commandBufferCount = 1};
  if (!commands) check_vulkan(vkAllocateCommandBuffers(gpu->device, &info, &commands));
  VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                    .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  check_vulkan(vkBeginCommandBuffer(commands, &begin));
  return commands;
}

void gpu_submit(const Gpu *gpu, VkCommandBuffer commands, const VkSemaphoreSubmitInfo *wait,
                const VkSemaphoreSubmitInfo *signals, uint32_t signal_count) {
  check_vulkan(vkEndCommandBuffer(commands));
  VkCommandBufferSubmitInfo buffer = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, .commandBuffer = commands};
  VkSubmitInfo2 submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO_2,
                          .waitSemaphoreInfoCount = wait != NULL,
                          .pWaitSemaphoreInfos = wait,
                          .commandBufferInfoCount = 1,
                          .pCommandBufferInfos = &buffer,
                          .signalSemaphoreInfoCount = signal_count,
                          .pSignalSemaphoreInfos = signals};
  check_vulkan(vkQueueSubmit2(gpu->queue, 1, &submit, VK_NULL_HANDLE));
}

void gpu_finish(const Gpu *gpu, VkCommandBuffer commands) {
  VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                             .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                             .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, NULL,
                       0, NULL);
  gpu_submit(gpu, commands, NULL, NULL, 0);
  check_vulkan(vkQueueWaitIdle(gpu->queue));
}
