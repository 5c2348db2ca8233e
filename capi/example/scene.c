#include "scene.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TEXTURE_ID = 7, SAMPLER_ID = 3, TEXTURE_SIDE = 64, MAX_CODE_BYTES = 1 << 16 };

typedef struct {
  float x, y, z;
} Vector;

// A quad in the world. Seen from its front, `second` lies counter-clockwise of `first`.
typedef struct {
  Vector origin, first, second, colour;
  float repeats;
} Quad;

// The uniform buffers of the two shaders, which are banks 3 and 4.
typedef struct {
  float first[4], second[4], origin[4], repeats;
} Placement;
typedef Vector Tint;

void check(ShaderliftStatus status) {
  if (status != SHADERLIFT_STATUS_OK) fail(shaderlift_last_error());
}

ShaderliftGuestShader load_shader(const char *folder, const char *name, uint32_t stage) {
  const char *facts = stage == SHADERLIFT_STAGE_VERTEX ? "{\"isa\":\"sm53\",\"stage\":\"vertex\",\"abi\":\"nvn\"}"
                                                       : "{\"isa\":\"sm53\",\"stage\":\"fragment\",\"abi\":\"nvn\"}";
  char path[FILENAME_MAX];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE *file = fopen(path, "rb");
  if (!file) {
    perror(path);
    exit(1);
  }
  void *code = malloc(MAX_CODE_BYTES);
  size_t size = fread(code, 1, MAX_CODE_BYTES, file);
  fclose(file);
  return (ShaderliftGuestShader){
      .struct_size = sizeof(ShaderliftGuestShader),
      .driver = SHADERLIFT_DRIVER_RAW,
      .header = {facts, strlen(facts)},
      .code = {code, size},
  };
}

// Two by two tiles, light and dark.
static Image create_tiles(const Gpu *gpu) {
  static uint32_t texels[TEXTURE_SIDE][TEXTURE_SIDE];
  for (int y = 0; y < TEXTURE_SIDE; y++) {
    for (int x = 0; x < TEXTURE_SIDE; x++) {
      bool is_light = (x < TEXTURE_SIDE / 2) == (y < TEXTURE_SIDE / 2);
      texels[y][x] = is_light ? 0xffffffff : 0xff999999;
    }
  }
  return gpu_texture(gpu, (VkExtent2D){TEXTURE_SIDE, TEXTURE_SIDE}, texels);
}

Scene scene_load(const ShaderliftVulkan *vulkan, const Gpu *gpu, const char *folder) {
  Scene scene;
  ShaderliftGuestShader vertex = load_shader(folder, "quad.vert.bin", SHADERLIFT_STAGE_VERTEX);
  ShaderliftGuestShader fragment = load_shader(folder, "quad.frag.bin", SHADERLIFT_STAGE_FRAGMENT);
  const ShaderliftGuestShader *program[] = {&vertex, &fragment};
  check(shaderlift_vulkan_add_program(vulkan, program, 2, scene.keys));

  Image tiles = create_tiles(gpu);
  ShaderliftVulkanTexture texture = {.struct_size = sizeof texture, .image = tiles.image, .format = tiles.format};
  VkSamplerCreateInfo sampler = {
      .sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO, .magFilter = VK_FILTER_LINEAR, .minFilter = VK_FILTER_LINEAR};
  check(shaderlift_vulkan_set_texture(vulkan, TEXTURE_ID, &texture));
  check(shaderlift_vulkan_set_sampler(vulkan, SAMPLER_ID, &sampler));
  check(shaderlift_nvn_reset(&scene.driver_banks, 1));
  check(shaderlift_nvn_bind_handle(&scene.driver_banks, SHADERLIFT_NVN_HANDLES_TEXTURES, 0, SAMPLER_ID << 20 | TEXTURE_ID));
  return scene;
}

// Takes a point, whose `w` is 1, or a direction, whose `w` is 0, to clip space. The camera looks down at the origin.
static void project(Vector world, float w, float aspect, float clip[4]) {
  const float pitch = 0.45f, distance = 5, zoom = 2, near = 0.1f;
  float up = world.y * cosf(pitch) - world.z * sinf(pitch);
  float depth = distance * w - world.y * sinf(pitch) - world.z * cosf(pitch);
  clip[0] = zoom * world.x / aspect;
  clip[1] = -zoom * up;
  clip[2] = depth - near * w;
  clip[3] = depth;
}

static void draw_quad(const Scene *scene, const ShaderliftVulkan *vulkan, Quad quad, float aspect) {
  static const float corners[] = {0, 0, 1, 0, 0, 1, 1, 1};
  Placement placement = {.repeats = quad.repeats};
  project(quad.first, 0, aspect, placement.first);
  project(quad.second, 0, aspect, placement.second);
  project(quad.origin, 1, aspect, placement.origin);
  Tint tint = quad.colour;

  const ShaderliftNvnBanks *driver = &scene->driver_banks;
  ShaderliftBytes banks[] = {[0] = {driver->driver, sizeof driver->driver},
                             [2] = {driver->handles, sizeof driver->handles},
                             [3] = {&placement, sizeof placement},
                             [4] = {&tint, sizeof tint}};
  ShaderliftGuestState state = {.struct_size = sizeof state, .banks = banks, .bank_count = 5};
  ShaderliftStage stages[] = {{.key = scene->keys[0], .state = &state}, {.key = scene->keys[1], .state = &state}};
  ShaderliftAttribute corner = {.widths = {32, 32},
                                .encoding = SHADERLIFT_ATTRIBUTE_FLOAT,
                                .stride = 2 * sizeof(float),
                                .data = {.bytes = corners, .size = sizeof corners}};
  ShaderliftGuestDraw draw = {.struct_size = sizeof draw,
                              .stages = stages,
                              .stage_count = 2,
                              .attributes = &corner,
                              .attribute_count = 1,
                              .topology = SHADERLIFT_TOPOLOGY_TRIANGLE_STRIP,
                              .vertices = 4,
                              .instances = 1};
  ShaderliftVulkanState culling = {.struct_size = sizeof culling, .cull_mode = VK_CULL_MODE_BACK_BIT};
  check(shaderlift_vulkan_draw(vulkan, &draw, &culling));
}

static Vector turn(Vector v, float angle) {
  return (Vector){v.x * cosf(angle) + v.z * sinf(angle), v.y, v.z * cosf(angle) - v.x * sinf(angle)};
}

static Quad turn_quad(Quad quad, float angle) {
  return (Quad){turn(quad.origin, angle), turn(quad.first, angle), turn(quad.second, angle), quad.colour, quad.repeats};
}

void scene_draw(const Scene *scene, const ShaderliftVulkan *vulkan, VkCommandBuffer commands, const Image *target,
                double seconds) {
  const float quarter = 1.5707963f;
  const Quad floor = {{-4, -1, 4}, {8, 0, 0}, {0, 0, -8}, {0.3f, 0.7f, 0.3f}, 4};
  const Quad top = {{-0.7f, 0.7f, 0.7f}, {1.4f, 0, 0}, {0, 0, -1.4f}, {1, 0.7f, 0.2f}, 2};
  const Quad front = {{-0.7f, -0.7f, 0.7f}, {1.4f, 0, 0}, {0, 1.4f, 0}, {1, 0.3f, 0.2f}, 2};
  float aspect = (float)target->size.width / (float)target->size.height;
  float angle = (float)fmod(0.6 + seconds, 4 * quarter);

  ShaderliftVulkanAttachment sky = {
      .view = target->view, .format = target->format, .clears = true, .clear.color.float32 = {0.4f, 0.6f, 1, 1}};
  ShaderliftVulkanTargets targets = {
      .struct_size = sizeof targets, .area.extent = target->size, .colours = &sky, .colour_count = 1};
  check(shaderlift_vulkan_begin_pass(vulkan, commands, &targets));
  draw_quad(scene, vulkan, floor, aspect);
  draw_quad(scene, vulkan, turn_quad(top, angle), aspect);
  for (int side = 0; side < 4; side++) {
    float facing = angle + (float)side * quarter;
    float light = 0.75f + 0.25f * sinf(facing);
    Quad wall = turn_quad(front, facing);
    wall.colour = (Vector){wall.colour.x * light, wall.colour.y * light, wall.colour.z * light};
    draw_quad(scene, vulkan, wall, aspect);
  }
  check(shaderlift_vulkan_end_pass(vulkan));
}

static void print_tally(const char *name, ShaderliftTally tally) {
  printf("%s: %" PRIu64 " (%.3f ms)\n", name, tally.count, (double)tally.nanoseconds / 1e6);
}

void print_counters(const ShaderliftVulkan *vulkan) {
  ShaderliftCounters counters = {.struct_size = sizeof counters};
  check(shaderlift_vulkan_counters(vulkan, &counters));
  print_tally("translations", counters.translations);
  print_tally("compiles", counters.compiles);
  print_tally("recompiles", counters.recompiles);
  print_tally("archive hits", counters.archive_hits);
  print_tally("links", counters.links);
  print_tally("pipeline waits", counters.pipeline_waits);
  print_tally("memory waits", counters.memory_waits);
  print_tally("frame waits", counters.frame_waits);
}
