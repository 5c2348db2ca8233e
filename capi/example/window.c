#include "window.h"

#include <GLFW/glfw3.h>

enum { WIDTH = 640, HEIGHT = 480, MAX_MODES = 16 };

static void report_error(int code, const char *description) {
  (void)code;
  fail(description);
}

Window window_open(Gpu *gpu, const char *title, bool is_paced) {
  Window window = {.is_paced = is_paced, .is_outdated = true};
  glfwSetErrorCallback(report_error);
  glfwInit();
  glfwWindowHint(GLFW_CLIENT_API, GLFW_NO_API);
  window.glfw = glfwCreateWindow(WIDTH, HEIGHT, title, NULL, NULL);
  uint32_t count;
  const char **extensions = glfwGetRequiredInstanceExtensions(&count);
  *gpu = gpu_choose(extensions, count);
  if (!glfwGetPhysicalDevicePresentationSupport(gpu->instance, gpu->adapter, gpu->queue_info.queueFamilyIndex)) {
    fail("the first Vulkan device cannot present to this display");
  }
  check_vulkan(glfwCreateWindowSurface(gpu->instance, window.glfw, NULL, &window.surface));
  return window;
}

bool window_poll(const Window *window) {
  glfwPollEvents();
  // A window that is minimised has no pixels to draw.
  while (glfwGetWindowAttrib(window->glfw, GLFW_ICONIFIED) && !glfwWindowShouldClose(window->glfw)) glfwWaitEvents();
  return !glfwWindowShouldClose(window->glfw);
}

double window_seconds(void) { return glfwGetTime(); }

// FIFO waits for the display. The other two do not, and a display need not offer them.
static VkPresentModeKHR choose_present_mode(const Window *window, const Gpu *gpu) {
  if (window->is_paced) return VK_PRESENT_MODE_FIFO_KHR;
  VkPresentModeKHR modes[MAX_MODES];
  uint32_t count = MAX_MODES;
  check_vulkan(vkGetPhysicalDeviceSurfacePresentModesKHR(gpu->adapter, window->surface, &count, modes));
  for (uint32_t index = 0; index < count; index++) {
    if (modes[index] == VK_PRESENT_MODE_IMMEDIATE_KHR || modes[index] == VK_PRESENT_MODE_MAILBOX_KHR) return modes[index];
  }
  fail("this display paces all presents");
}

static VkSemaphore create_semaphore(const Gpu *gpu) {
  VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO};
  VkSemaphore semaphore;
  check_vulkan(vkCreateSemaphore(gpu->device, &info, NULL, &semaphore));
  return semaphore;
}

static VkExtent2D framebuffer_size(const Window *window) {
  int width, height;
  glfwGetFramebufferSize(window->glfw, &width, &height);
  return (VkExtent2D){(uint32_t)width, (uint32_t)height};
}

static void create_swapchain(Window *window, const Gpu *gpu) {
  check_vulkan(vkQueueWaitIdle(gpu->queue));
  for (uint32_t index = 0; index < window->image_count; index++) {
    vkDestroyImageView(gpu->device, window->images[index].view, NULL);
  }
  vkDestroySwapchainKHR(gpu->device, window->swapchain, NULL);

  VkSurfaceCapabilitiesKHR surface;
  check_vulkan(vkGetPhysicalDeviceSurfaceCapabilitiesKHR(gpu->adapter, window->surface, &surface));
  bool follows_swapchain = surface.currentExtent.width == UINT32_MAX;
  VkSwapchainCreateInfoKHR info = {.sType = VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
                                   .surface = window->surface,
                                   .minImageCount = surface.minImageCount,
                                   .imageFormat = VK_FORMAT_B8G8R8A8_UNORM,
                                   .imageExtent = follows_swapchain ? framebuffer_size(window) : surface.currentExtent,
                                   .imageArrayLayers = 1,
                                   .imageUsage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
                                   .preTransform = surface.currentTransform,
                                   .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR,
                                   .presentMode = choose_present_mode(window, gpu),
                                   .clipped = VK_TRUE};
  check_vulkan(vkCreateSwapchainKHR(gpu->device, &info, NULL, &window->swapchain));
  VkImage images[MAX_SWAPCHAIN_IMAGES];
  window->image_count = MAX_SWAPCHAIN_IMAGES;
  check_vulkan(vkGetSwapchainImagesKHR(gpu->device, window->swapchain, &window->image_count, images));
  for (uint32_t index = 0; index < window->image_count; index++) {
    window->images[index] = gpu_view(gpu, images[index], info.imageFormat, info.imageExtent);
    if (!window->drawn[index]) window->drawn[index] = create_semaphore(gpu);
  }
  window->is_outdated = false;
}

VkCommandBuffer window_begin_frame(Window *window, const Gpu *gpu, Image *target) {
  uint32_t slot = window->frame % FRAMES_IN_FLIGHT;
  if (!window->acquired[slot]) window->acquired[slot] = create_semaphore(gpu);
  VkResult result;
  do {
    if (window->is_outdated) create_swapchain(window, gpu);
    result = vkAcquireNextImageKHR(gpu->device, window->swapchain, UINT64_MAX, window->acquired[slot], VK_NULL_HANDLE,
                                   &window->current_image);
    window->is_outdated = result != VK_SUCCESS;
  } while (result == VK_ERROR_OUT_OF_DATE_KHR);
  check_vulkan(result);

  *target = window->images[window->current_image];
  window->commands[slot] = gpu_begin(gpu, window->commands[slot]);
  gpu_transition(window->commands[slot], target->image, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_ATTACHMENT_OPTIMAL);
  return window->commands[slot];
}

static VkSemaphoreSubmitInfo for_all_commands(VkSemaphore semaphore) {
  return (VkSemaphoreSubmitInfo){.sType = VK_STRUCTURE_TYPE_SEMAPHORE_SUBMIT_INFO,
                                 .semaphore = semaphore,
                                 .stageMask = VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT};
}

void window_present(Window *window, const Gpu *gpu, VkSemaphoreSubmitInfo signal) {
  uint32_t slot = window->frame++ % FRAMES_IN_FLIGHT;
  uint32_t image = window->current_image;
  gpu_transition(window->commands[slot], window->images[image].image, VK_IMAGE_LAYOUT_ATTACHMENT_OPTIMAL,
                 VK_IMAGE_LAYOUT_PRESENT_SRC_KHR);
  VkSemaphoreSubmitInfo wait = for_all_commands(window->acquired[slot]);
  VkSemaphoreSubmitInfo signals[] = {signal, for_all_commands(window->drawn[image])};
  gpu_submit(gpu, window->commands[slot], &wait, signals, 2);

  VkPresentInfoKHR present = {.sType = VK_STRUCTURE_TYPE_PRESENT_INFO_KHR,
                              .waitSemaphoreCount = 1,
                              .pWaitSemaphores = &window->drawn[image],
                              .swapchainCount = 1,
                              .pSwapchains = &window->swapchain,
                              .pImageIndices = &image};
  VkResult result = vkQueuePresentKHR(gpu->queue, &present);
  if (result != VK_ERROR_OUT_OF_DATE_KHR) check_vulkan(result);
  window->is_outdated |= result != VK_SUCCESS;
}
