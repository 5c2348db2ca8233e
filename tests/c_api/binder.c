// The binder with no graphics API, as a Metal host would use it. Device memory is the CPU's own, at its own addresses.

#include <inttypes.h>

#include "programs.h"

enum { POOL_BYTES = 2 * SHADERLIFT_PAGE_BYTES, POOL_BUFFER = 77, POOL_ADDRESS = 0x10000 };
#define POOL (5ull << 32)

static uint32_t pool[POOL_BYTES / 4];
static ShaderliftBinder *binder;

// What the encoder was last given.
static struct {
  size_t commands, copies;
  ShaderliftBoundTransfer copy;
  ShaderliftBoundCommand command;
} seen;

static void *upload(void *context, uint64_t size, ShaderliftSlice *slice) {
  (void)context;
  void *bytes = calloc(1, size);
  *slice = (ShaderliftSlice){.buffer = 1, .size = size, .address = (uintptr_t)bytes};
  return bytes;
}

static bool allocate(void *context, uint64_t size, ShaderliftSlice *slice) { return upload(context, size, slice); }

static void release(void *context, const ShaderliftSlice *slice) {
  (void)context;
  free((void *)(uintptr_t)slice->address);
}

// NVIDIA's texture 9 holds integers, and any other holds floats.
static bool describe_image(void *context, const ShaderliftImageName *name, ShaderliftImageState *state) {
  (void)context;
  if (name->id == 9) state->number_class = SHADERLIFT_CLASS_UNSIGNED;
  return true;
}

static void note_transfers(void *context, const ShaderliftBoundTransfer *transfers, size_t count) {
  (void)context;
  for (size_t index = 0; index < count; index++) {
    if (transfers[index].to.buffer == POOL_BUFFER) {
      seen.copies++;
      seen.copy = transfers[index];
    }
  }
}

static void (*inspect)(const ShaderliftBoundCommand *command);

static void note_command(void *context, const ShaderliftBoundCommand *command) {
  (void)context;
  seen.commands++;
  seen.command = *command;
  if (inspect) inspect(command);
}

static const ShaderliftEncoder encoder = {
    .struct_size = sizeof encoder, .transfers = note_transfers, .command = note_command};

static uint64_t add(ShaderliftGuestShader guest) {
  uint64_t key;
  IS(OK, shaderlift_binder_add_shader(binder, &guest, &key));
  return key;
}

static void print_range(void *name, ShaderliftRange range) {
  printf("%s %" PRIx64 " %" PRIx64 "\n", (const char *)name, range.start, range.size);
}

static void print_quad(const ShaderliftBoundCommand *command) {
  const ShaderliftBoundFunction *vertex = &command->functions[0], *fragment = &command->functions[1];
  CHECK(command->function_count == 2 && command->attribute_count == 1 && !command->is_dispatch);
  CHECK(!memcmp((void *)(uintptr_t)vertex->constants[0].address, whole_target, sizeof whole_target));
  CHECK(!memcmp((void *)(uintptr_t)command->attributes[0].slice.address, quad_corners, sizeof quad_corners));
  printf("texture %u of class %u, sampler %u, indices of %u bytes", fragment->images[0].id,
         shaderlift_shader_reflection(fragment->shader)->images[0]->image->number_class, fragment->samplers[0].id,
         command->index_bytes);
  for (uint32_t index = 0; command->index_bytes && index < command->vertices; index++) {
    printf(" %x", ((uint16_t *)(uintptr_t)command->indices.address)[index]);
  }
  puts("");
}

static void draws(void) {
  static NvnStage nvn;
  start_nvn_stage(&nvn, whole_target, sizeof whole_target);
  // The fragment shader comes first, since any order will do.
  ShaderliftStage stages[] = {{.key = add(quad_fragment()), .state = &nvn.state},
                              {.key = add(quad_vertex()), .state = &nvn.state}};
  ShaderliftGuestDraw draw = quad_draw(stages);
  inspect = print_quad;
  IS(OK, shaderlift_nvn_bind_handle(&nvn.driver, SHADERLIFT_NVN_HANDLES_TEXTURES, 0, 3 << 20 | 8));
  IS(OK, shaderlift_binder_draw(binder, &draw, &encoder, NULL));
  IS(OK, shaderlift_nvn_bind_handle(&nvn.driver, SHADERLIFT_NVN_HANDLES_TEXTURES, 0, 4 << 20 | 9));
  draw.indices = (ShaderliftData){.bytes = (uint8_t[]){0, 1, 0xff, 3}, .size = 4};
  draw.index_bytes = 1;
  draw.restarts = true;
  IS(OK, shaderlift_binder_draw(binder, &draw, &encoder, NULL));

  stages[0].key = 1;
  IS(NOT_FOUND, shaderlift_binder_draw(binder, &draw, &encoder, NULL));
  CHECK(seen.commands == 2);
  IS(OK, shaderlift_binder_save(binder));
}

static void print_sampled(const ShaderliftBoundCommand *command) {
  const ShaderliftBoundFunction *kernel = command->functions;
  const ShaderliftImageName *image = kernel->images;
  printf("image %" PRIx64 " %u by %u of format %u, wrap %u, storage at %" PRIx64 "\n", image->address, image->size[0],
         image->size[1], image->format, kernel->samplers->wrap[0], kernel->storage->address);
}

static void hazards(void) {
  ShaderliftGuestState sampling = {.struct_size = sizeof sampling, .user_words = sample_words, .user_word_count = 16};
  ShaderliftGuestDispatch sample = one_group(add(sample_kernel()), &sampling);
  inspect = print_sampled;
  IS(OK, shaderlift_binder_dispatch(binder, &sample, &encoder, NULL));
  inspect = NULL;

  // The next kernel reads its V# from the bytes that the first one writes.
  ShaderliftGuestState storing = {.struct_size = sizeof storing, .user_words = (uint32_t[]){0, 5}, .user_word_count = 2};
  ShaderliftGuestDispatch store = one_group(add(store_kernel()), &storing);
  uint64_t blocker;
  ShaderliftEndedPass ended;
  IS(NOT_READY, shaderlift_binder_dispatch(binder, &store, &encoder, &blocker));
  IS(OK, shaderlift_binder_end_pass(binder, print_range, "written", &ended));
  CHECK(blocker == 1 && ended.pass == 1 && !ended.has_raw_stores && seen.commands == 1);
  CHECK(shaderlift_binder_last_writer(binder, (ShaderliftRange){POOL + 12, 8}) == 1);
  CHECK(shaderlift_binder_last_writer(binder, (ShaderliftRange){POOL + 16, 8}) == 0);
  memcpy(pool, (uint32_t[]){0x1100, 5, 4, RAW_BUFFER}, 16);
  IS(OK, shaderlift_binder_retire(binder, 1));
  IS(OK, shaderlift_binder_dispatch(binder, &store, &encoder, &blocker));
  IS(OK, shaderlift_binder_end_pass(binder, print_range, "written", &ended));
  IS(OK, shaderlift_binder_read_log(binder, (ShaderliftBytes){NULL, 0}, print_range, "unlogged"));

  ShaderliftCounters counters = {.struct_size = sizeof counters};
  IS(OK, shaderlift_binder_counters(binder, &counters));
  CHECK(counters.translations.count == 2 && counters.translations.nanoseconds > 0);
}

static void copies(void) {
  static NvnStage nvn;
  start_nvn_stage(&nvn, NULL, 0);
  pool[0] = 9;
  for (uint32_t slot = 0; slot < 3; slot++) {
    IS(OK, shaderlift_nvn_bind_storage(&nvn.driver, SHADERLIFT_STAGE_COMPUTE, slot, POOL + 0x100 * slot, 0x80));
  }
  ShaderliftGuestDispatch copy = one_group(add(copy_kernel()), &nvn.state);
  IS(OK, shaderlift_binder_dispatch(binder, &copy, &encoder, NULL));
  CHECK(seen.commands == 0 && seen.copies == 1);
  CHECK(seen.copy.from.offset == 0x100 && seen.copy.to.offset == 0x200 && seen.copy.to.size == 9 * 4);
  copy.runs_shader = true;
  IS(OK, shaderlift_binder_dispatch(binder, &copy, &encoder, NULL));
  CHECK(seen.commands == 1 && seen.command.is_dispatch && seen.copies == 1);
}

static void print_packed(void *context, ShaderliftBytes bank) {
  (void)context;
  for (size_t word = 4; word < bank.size / 4; word++) printf("%x ", ((const uint32_t *)bank.data)[word]);
  puts("");
}

static void banks(void) {
  static ShaderliftNvnBanks nvn;
  IS(INVALID_ARGUMENT, shaderlift_nvn_reset(&nvn, 3));
  IS(OK, shaderlift_nvn_reset(&nvn, 1));
  IS(OK, shaderlift_nvn_bind_kernel_uniforms(&nvn, 0, POOL + 0x40, 0x10));
  IS(OK, shaderlift_nvn_bind_storage(&nvn, SHADERLIFT_STAGE_COMPUTE, 0, POOL + 0x80, 0x20));
  IS(OK, shaderlift_nvn_bind_handle(&nvn, SHADERLIFT_NVN_HANDLES_IMAGES, 0, 0x33));
  IS(OK, shaderlift_nvn_set_samples(&nvn, 2));
  CHECK(nvn.driver[0x620] == 0xcc && nvn.driver[0x621] == 0x44);
  IS(INVALID_ARGUMENT, shaderlift_nvn_bind_storage(&nvn, SHADERLIFT_STAGE_COMPUTE, 16, 0, 0));
  IS(INVALID_ARGUMENT, shaderlift_nvn_bind_handle(&nvn, SHADERLIFT_NVN_HANDLES_IMAGES, 8, 0));
  // One word of push constants, one uniform buffer, one storage buffer and one image.
  uint8_t control[0xd8] = {[0xa9] = 1, [0xb1] = 1, [0xb2] = 1, [0xb6] = 1};
  ShaderliftBytes pushed = {(uint32_t[]){7, 0, 0, 0}, 16};
  IS(OK, shaderlift_nvn_pack_kernel(&nvn, (ShaderliftBytes){control, sizeof control}, pushed, print_packed, NULL));
}

int main(int count, char **arguments) {
  CHECK(count == 2);
  ShaderliftBinderConfig config = {.struct_size = sizeof config,
                                   .library = open_library("built"),
                                   .translator = open_translator(NULL),
                                   .target = MSL,
                                   .upload = upload,
                                   .allocate = allocate,
                                   .release = release,
                                   .image = describe_image};
  IS(OK, shaderlift_binder_open(&config, &binder));
  ShaderliftSlice device = {.buffer = POOL_BUFFER, .size = POOL_BYTES, .address = POOL_ADDRESS};
  IS(OK, shaderlift_binder_map(binder, POOL, device, pool));
  IS(INVALID_ARGUMENT, shaderlift_binder_map(binder, POOL + SHADERLIFT_PAGE_BYTES, device, pool));

  const char *what = arguments[1];
  if (!strcmp(what, "draws"))
    draws();
  else if (!strcmp(what, "hazards"))
    hazards();
  else if (!strcmp(what, "copies"))
    copies();
  else if (!strcmp(what, "banks"))
    banks();
  else
    return 2;

  IS(OK, shaderlift_binder_unmap(binder, POOL));
  IS(NOT_FOUND, shaderlift_binder_unmap(binder, POOL));
  shaderlift_binder_close(binder);
  return 0;
}
