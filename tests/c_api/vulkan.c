// Vulkan's runtime, on the first device. Its arguments: the library, and what to check.

#include <inttypes.h>
#include <pthread.h>

#include <shaderlift_vulkan.h>

#include "gpu.h"
#include "programs.h"

enum { POOL_BYTES = SHADERLIFT_PAGE_BYTES, THREADS = 8 };
#define FIRST_POOL (5ull << 32)
#define SECOND_POOL (7ull << 32)

static Gpu gpu;
static ShaderliftVulkan *vulkan;
static VkCommandBuffer commands;
static Image texture;
static int textures_asked;

// The guest's own bytes of the two pools.
static uint32_t *first, *second;

static bool find_texture(void *context, const ShaderliftImageName *name, ShaderliftVulkanTexture *found) {
  (void)context;
  textures_asked++;
  found->image = texture.image;
  found->format = texture.format;
  return name->address == 0x12300;
}

static void start(const char *library) {
  gpu = gpu_choose(NULL, 0);
  ShaderliftVulkanConfig config = {.struct_size = sizeof config,
                                   .library = open_library(library),
                                   .get_instance_proc_addr = vkGetInstanceProcAddr,
                                   .instance = gpu.instance,
                                   .physical_device = gpu.adapter,
                                   .translator = open_translator(NULL),
                                   .frames_in_flight = 4,
                                   .find_texture = find_texture};
  IS(OK, shaderlift_vulkan_open(&config, &vulkan));
  IS(INVALID_ARGUMENT, shaderlift_vulkan_next_frame(vulkan));
  VkDeviceCreateInfo info = gpu_describe(&gpu);
  IS(OK, shaderlift_vulkan_enable(vulkan, &info));
  gpu_open(&gpu, &info);
  IS(OK, shaderlift_vulkan_start(vulkan, gpu.device));

  ShaderliftVulkan *too_deep;
  config.frames_in_flight = 9;
  IS(OK, shaderlift_vulkan_open(&config, &too_deep));
  IS(INVALID_ARGUMENT, shaderlift_vulkan_start(too_deep, gpu.device));
  shaderlift_vulkan_close(too_deep);
  texture = gpu_texture(&gpu, (VkExtent2D){2, 2}, (uint32_t[]){0xff0000ff, 0xff00ff00, 0xffff0000, 0x00ff00ff});
}

// `kind` is "shared", "copied", or "hidden" for a copy that the CPU cannot read.
static uint32_t *map_pool(uint64_t guest, const char *kind) {
  Buffer buffer = gpu_buffer(&gpu, POOL_BYTES);
  bool is_copy = strcmp(kind, "shared");
  ShaderliftVulkanPool pool = {.struct_size = sizeof pool,
                               .guest = guest,
                               .size = POOL_BYTES,
                               .buffer = buffer.range.buffer,
                               .offset = buffer.range.offset,
                               .memory = is_copy ? calloc(1, POOL_BYTES) : buffer.bytes,
                               .is_copy = is_copy,
                               .mapped = strcmp(kind, "copied") ? NULL : buffer.bytes};
  IS(OK, shaderlift_vulkan_map(vulkan, &pool));
  return pool.memory;
}

static void begin(const ShaderliftVulkanTargets *targets) {
  commands = gpu_begin(&gpu, VK_NULL_HANDLE);
  IS(OK, shaderlift_vulkan_begin_pass(vulkan, commands, targets));
}

static void submit(void) {
  VkSemaphoreSubmitInfo signal;
  IS(OK, shaderlift_vulkan_end_pass(vulkan));
  IS(OK, shaderlift_vulkan_signal(vulkan, &signal));
  gpu_submit(&gpu, commands, NULL, &signal, 1);
}

static ShaderliftCounters counters(void) {
  ShaderliftCounters read = {.struct_size = sizeof read};
  IS(OK, shaderlift_vulkan_counters(vulkan, &read));
  return read;
}

static uint64_t pipelines_made(void) {
  ShaderliftCounters read = counters();
  return read.compiles.count + read.recompiles.count + read.archive_hits.count;
}

static void put(uint64_t address, uint32_t word) {
  static NvnStage nvn;
  uint32_t words[8] = {word, word + 1};
  start_nvn_stage(&nvn, words, sizeof words);
  IS(OK, shaderlift_nvn_bind_storage(&nvn.driver, SHADERLIFT_STAGE_COMPUTE, 0, address, sizeof words));
  ShaderliftGuestDispatch dispatch = one_group(key_of(put_kernel()), &nvn.state);
  IS(OK, shaderlift_vulkan_dispatch(vulkan, &dispatch));
}

static void waits_are_for_the_writer_alone(void) {
  ShaderliftRange label = {FIRST_POOL + 0x100, 4};
  begin(NULL);
  put(label.start, 10);
  IS(OK, shaderlift_vulkan_wait(vulkan, (ShaderliftRange){FIRST_POOL, 0x100}));
  IS(NOT_READY, shaderlift_vulkan_wait(vulkan, label));
  submit();

  // This pass is not even submitted when the CPU waits for the first.
  begin(NULL);
  put(SECOND_POOL, 20);
  IS(OK, shaderlift_vulkan_wait(vulkan, label));
  CHECK(first[0x40] == 10 && first[0x41] == 11 && second[0] == 0 && counters().memory_waits.count <= 1);
  submit();
  uint64_t finished;
  check_vulkan(vkQueueWaitIdle(gpu.queue));
  IS(OK, shaderlift_vulkan_poll(vulkan, &finished));
  CHECK(finished == 2 && second[0] == 20 && counters().memory_waits.count <= 1);
}

static void a_copy_kernel_needs_no_pipeline(void) {
  static NvnStage nvn;
  start_nvn_stage(&nvn, NULL, 0);
  uint64_t buffers[] = {FIRST_POOL, FIRST_POOL + 0x200, SECOND_POOL + 0x200};
  for (uint32_t slot = 0; slot < 3; slot++) {
    IS(OK, shaderlift_nvn_bind_storage(&nvn.driver, SHADERLIFT_STAGE_COMPUTE, slot, buffers[slot], 0x80));
  }
  uint64_t made = pipelines_made();
  ShaderliftGuestDispatch copy = one_group(key_of(copy_kernel()), &nvn.state);
  begin(NULL);
  first[0] = 2;
  IS(OK, shaderlift_vulkan_upload(vulkan, (ShaderliftRange){FIRST_POOL, 4}));
  put(buffers[1], 30);
  IS(OK, shaderlift_vulkan_barrier(vulkan));
  IS(OK, shaderlift_vulkan_dispatch(vulkan, &copy));
  submit();
  IS(OK, shaderlift_vulkan_wait(vulkan, (ShaderliftRange){buffers[2], 8}));
  CHECK(second[0x80] == 30 && second[0x81] == 31 && pipelines_made() == made);
}

// The kernel adds 1000 to eight words of a storage buffer, and stores the sums through a pointer.
static void raw_stores_come_back(void) {
  static const uint32_t words[3][0x54] = {[0] = {[0x50] = 0x400, 5, 32}, [2] = {0x400, 7, 1000}};
  ShaderliftBytes banks[] = {{words[0], sizeof words[0]}, {NULL, 0}, {words[2], sizeof words[2]}};
  ShaderliftGuestState state = {.struct_size = sizeof state, .banks = banks, .bank_count = 3};
  ShaderliftGuestDispatch add = one_group(key_of(dksh("programs/add.dksh")), &state);
  add.arguments = FIRST_POOL + 0x500;
  begin(NULL);
  first[0x107] = 7;
  memcpy(&first[0x140], (uint32_t[]){2, 1, 1}, 12);
  IS(OK, shaderlift_vulkan_upload(vulkan, (ShaderliftRange){FIRST_POOL + 0x400, 0x200}));
  IS(OK, shaderlift_vulkan_dispatch(vulkan, &add));
  submit();
  ShaderliftRange sums = {SECOND_POOL + 0x400, 32};
  if (shaderlift_vulkan_wait(vulkan, sums) == SHADERLIFT_STATUS_NOT_READY) {
    puts("one pass later");
    begin(NULL);
    submit();
    IS(OK, shaderlift_vulkan_wait(vulkan, sums));
  }
  CHECK(second[0x100] == 1000 && second[0x107] == 1007 && second[0x80] == 30);
}

static void memory(const char *kind) {
  first = map_pool(FIRST_POOL, kind);
  second = map_pool(SECOND_POOL, kind);
  VkDescriptorBufferInfo share;
  IS(NOT_FOUND, shaderlift_vulkan_global_data(vulkan, &share));
  IS(OK, shaderlift_vulkan_set_probe_log(vulkan, 0));
  waits_are_for_the_writer_alone();
  a_copy_kernel_needs_no_pipeline();
  raw_stores_come_back();
  IS(OK, shaderlift_vulkan_global_data(vulkan, &share));
  CHECK(share.buffer && share.range == SHADERLIFT_GLOBAL_DATA_BYTES);
  IS(OK, shaderlift_vulkan_unmap(vulkan, FIRST_POOL));
  IS(NOT_FOUND, shaderlift_vulkan_unmap(vulkan, FIRST_POOL));
}

static void descriptors(void) {
  first = map_pool(FIRST_POOL, "shared");
  ShaderliftGuestShader guest = sample_kernel();
  uint64_t key;
  IS(OK, shaderlift_vulkan_add_program(vulkan, &(const ShaderliftGuestShader *){&guest}, 1, &key));
  ShaderliftGuestState state = {.struct_size = sizeof state, .user_words = sample_words, .user_word_count = 16};
  ShaderliftGuestDispatch sample = one_group(key, &state);
  for (int round = 0; round < 3; round++) {
    // The S# clamps, so it takes the last texel. The sampler that replaces it repeats, and takes the first.
    VkSamplerCreateInfo repeating = {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO};
    if (round == 1) IS(OK, shaderlift_vulkan_enter_sampler(vulkan, sample_words + 8, &repeating));
    if (round == 2) IS(OK, shaderlift_vulkan_forget_textures(vulkan, texture.image, VK_NULL_HANDLE));
    begin(NULL);
    IS(OK, shaderlift_vulkan_dispatch(vulkan, &sample));
    submit();
    IS(OK, shaderlift_vulkan_wait(vulkan, (ShaderliftRange){FIRST_POOL, 16}));
    const float *texel = (const float *)first;
    printf("%g %g %g %g, asked %d\n", texel[0], texel[1], texel[2], texel[3], textures_asked);
  }
  IS(OK, shaderlift_vulkan_enter_image(vulkan, sample_words));
  IS(NOT_FOUND, shaderlift_vulkan_enter_image(vulkan, (uint32_t[8]){0x999, sample_words[1], 0, sample_words[3]}));
}

static void *add_quad(void *keys) {
  ShaderliftGuestShader vertex = quad_vertex(), fragment = quad_fragment();
  IS(OK, shaderlift_vulkan_add_program(vulkan, (const ShaderliftGuestShader *[]){&vertex, &fragment}, 2, keys));
  return NULL;
}

static void draw_frames(const uint64_t keys[2], int frames) {
  static NvnStage vertex, fragment;
  static float tint[3];
  start_nvn_stage(&vertex, whole_target, sizeof whole_target);
  start_nvn_stage(&fragment, tint, sizeof tint);
  ShaderliftStage stages[] = {{.key = keys[0], .state = &vertex.state}, {.key = keys[1], .state = &fragment.state}};
  ShaderliftGuestDraw draw = quad_draw(stages);
  ShaderliftVulkanTexture given = {.struct_size = sizeof given, .image = texture.image, .format = texture.format};
  IS(OK, shaderlift_vulkan_set_texture(vulkan, 0, &given));
  IS(OK, shaderlift_vulkan_set_sampler(vulkan, 0, NULL));

  // Each frame has a target and a tint of its own, so memory that is recycled too soon shows.
  Image *images = calloc(frames, sizeof *images);
  for (int frame = 0; frame < frames; frame++) images[frame] = gpu_target(&gpu, (VkExtent2D){2, 2});
  for (int frame = 0; frame < frames; frame++) {
    ShaderliftVulkanAttachment colour = {.view = images[frame].view, .format = images[frame].format};
    begin(&(ShaderliftVulkanTargets){
        .struct_size = sizeof(ShaderliftVulkanTargets), .area.extent = {2, 2}, .colours = &colour, .colour_count = 1});
    IS(OK, shaderlift_vulkan_enter_rendering(vulkan));
    tint[0] = (float)(frame + 1) / 255;
    IS(OK, shaderlift_vulkan_draw(vulkan, &draw, NULL));
    submit();
    IS(OK, shaderlift_vulkan_next_frame(vulkan));
  }
  for (int frame = 0; frame < frames; frame++) CHECK(gpu_read(&gpu, &images[frame])[0] == frame + 1);
}

// Prints how many shaders were translated, and how many pipelines were compiled that no archive lists.
static void play(void) {
  pthread_t threads[THREADS];
  uint64_t keys[THREADS][2];
  for (int index = 0; index < THREADS; index++) CHECK(!pthread_create(&threads[index], NULL, add_quad, keys[index]));
  for (int index = 0; index < THREADS; index++) CHECK(!pthread_join(threads[index], NULL));
  draw_frames(keys[0], 20);
  IS(OK, shaderlift_vulkan_finish_prefetches(vulkan));
  ShaderliftCounters read = counters();
  CHECK(read.queued_programs == 0 && read.memory_waits.count == 0);
  printf("%" PRIu64 " translated, %" PRIu64 " compiled, %" PRIu64 " made\n", read.translations.count, read.compiles.count,
         pipelines_made());
  IS(OK, shaderlift_vulkan_save(vulkan));
}

static void prefetch(void) {
  uint64_t keys[2];
  add_quad(keys);
  IS(OK, shaderlift_vulkan_finish_prefetches(vulkan));
  uint64_t made = pipelines_made();
  draw_frames(keys, 1);
  CHECK(made > 0 && pipelines_made() == made);
  IS(OK, shaderlift_vulkan_forget_pipelines(vulkan));
  draw_frames(keys, 1);
  CHECK(pipelines_made() == 2 * made);

  // The ring cannot wait for a frame that was never submitted.
  begin(NULL);
  IS(OK, shaderlift_vulkan_end_pass(vulkan));
  for (int frame = 1; frame < 4; frame++) IS(OK, shaderlift_vulkan_next_frame(vulkan));
  IS(NOT_READY, shaderlift_vulkan_next_frame(vulkan));
}

int main(int count, char **arguments) {
  CHECK(count > 2);
  start(arguments[1]);
  const char *what = arguments[2];
  if (!strcmp(what, "memory"))
    memory(arguments[3]);
  else if (!strcmp(what, "descriptors"))
    descriptors();
  else if (!strcmp(what, "play"))
    play();
  else if (!strcmp(what, "prefetch"))
    prefetch();
  else
    return 2;
  shaderlift_vulkan_close(vulkan);
  return 0;
}
