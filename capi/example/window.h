// A window and its swapchain, with nothing of shaderlift in them.
#ifndef WINDOW_H
#define WINDOW_H

#include <stdbool.h>

#include "gpu.h"

enum { FRAMES_IN_FLIGHT = 3, MAX_SWAPCHAIN_IMAGES = 16 };

typedef struct {
  struct GLFWwindow *glfw;
  VkSurfaceKHR surface;
  VkSwapchainKHR swapchain;
  bool is_paced;
  bool is_outdated;
  uint32_t image_count;
  Image images[MAX_SWAPCHAIN_IMAGES];
  VkSemaphore drawn[MAX_SWAPCHAIN_IMAGES];
  VkSemaphore acquired[FRAMES_IN_FLIGHT];
  VkCommandBuffer commands[FRAMES_IN_FLIGHT];
  uint64_t frame;
  uint32_t current_image;
} Window;

// Opens a window, and chooses a device for it. A paced window presents once for each refresh of the display.
Window window_open(Gpu *gpu, const char *title, bool is_paced);

// Handles the window's events, and tells whether it is still open.
bool window_poll(const Window *window);

// Begins a frame's commands, and gives the image to draw to. The frame of `FRAMES_IN_FLIGHT` ago must have finished.
VkCommandBuffer window_begin_frame(Window *window, const Gpu *gpu, Image *target);

// Submits the frame's commands with one more semaphore to signal, and presents the image.
void window_present(Window *window, const Gpu *gpu, VkSemaphoreSubmitInfo signal);

// The seconds since the window was opened.
double window_seconds(void);

#endif
