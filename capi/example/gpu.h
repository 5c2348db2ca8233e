// The Vulkan that any game has, with nothing of shaderlift in it. Objects live until the process ends.
#ifndef GPU_H
#define GPU_H

#include <vulkan/vulkan.h>

typedef struct {
  VkInstance instance;
  VkPhysicalDevice adapter;
  VkPhysicalDeviceProperties properties;
  VkDeviceQueueCreateInfo queue_info;
  VkDevice device;
  VkQueue queue;
  VkCommandPool pool;
} Gpu;

// The CPU and the GPU both reach it, and its address is a multiple of 4 KiB.
typedef struct {
  VkDescriptorBufferInfo range;
  VkDeviceAddress address;
  unsigned char *bytes;
} Buffer;

// A 2D colour image of one level.
typedef struct {
  VkImage image;
  VkImageView view;
  VkFormat format;
  VkExtent2D size;
} Image;

// Prints the reason, and ends the process.
_Noreturn void fail(const char *why);

void check_vulkan(VkResult result);

// Makes an instance with some extensions, and chooses its first device.
Gpu gpu_choose(const char *const *extensions, uint32_t count);

// Describes a device with one queue, and with no feature yet. It points into `gpu`.
VkDeviceCreateInfo gpu_describe(const Gpu *gpu);

// Makes the device. The functions below need buffer addresses and `synchronization2` to be among its features.
void gpu_open(Gpu *gpu, const VkDeviceCreateInfo *info);

// It starts as zeros, and serves every use.
Buffer gpu_buffer(const Gpu *gpu, VkDeviceSize size);

// Gives an image its view.
Image gpu_view(const Gpu *gpu, VkImage image, VkFormat format, VkExtent2D size);

// An image of four bytes a texel that passes can draw to. It is in the layout for that.
Image gpu_target(const Gpu *gpu, VkExtent2D size);

// An image of four bytes a texel that shaders can sample. It is in the layout for that.
Image gpu_texture(const Gpu *gpu, VkExtent2D size, const void *texels);

// Waits for all work, and returns a copy of the texels of a target.
const unsigned char *gpu_read(const Gpu *gpu, const Image *target);

// Changes an image's layout, after all earlier commands and before all later ones.
void gpu_transition(VkCommandBuffer commands, VkImage image, VkImageLayout from, VkImageLayout to);

// Begins a command buffer: the one given, which has finished, or a new one in place of null.
VkCommandBuffer gpu_begin(const Gpu *gpu, VkCommandBuffer commands);

// Ends a command buffer and submits it. `wait` may be null.
void gpu_submit(const Gpu *gpu, VkCommandBuffer commands, const VkSemaphoreSubmitInfo *wait,
                const VkSemaphoreSubmitInfo *signals, uint32_t signal_count);

// The same, but returns only when the CPU can see what the commands wrote.
void gpu_finish(const Gpu *gpu, VkCommandBuffer commands);

#endif
