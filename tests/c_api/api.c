// Calls every function of the first release of the C API. It stands for the programs that were written against that
// release, so it may gain checks and must lose none. Its arguments: what to check, then files.

#include <inttypes.h>
#include <pthread.h>

#include "check.h"

static bool have_same_code(const ShaderliftShader *first, const ShaderliftShader *second) {
  ShaderliftBytes a = shaderlift_shader_code(first), b = shaderlift_shader_code(second);
  return a.size > 0 && a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static void errors(void) {
  ShaderliftLibrary *library = (ShaderliftLibrary *)&library;
  CHECK(shaderlift_api_version() >= SHADERLIFT_API_VERSION);
  IS(IO, shaderlift_library_open("absent", &library));
  CHECK(library == NULL && strstr(shaderlift_last_error(), "absent"));
  IS(DAMAGED, shaderlift_library_open("game/image.comp.dksh", &library));
  IS(INVALID_ARGUMENT, shaderlift_library_open(NULL, &library));
  IS(INVALID_ARGUMENT, shaderlift_library_open("out", NULL));
  CHECK(!shaderlift_library_info(NULL) && !shaderlift_shader_reflection(NULL) && !shaderlift_shader_code(NULL).size);
  shaderlift_library_close(NULL);

  ShaderliftShader *shader;
  library = open_library("out/library.shl");
  IS(NOT_FOUND, shaderlift_library_find(library, 1, SPIRV, NULL, 0, &shader));
  IS(INVALID_ARGUMENT, shaderlift_library_find(library, 1, 99, NULL, 0, &shader));
  IS(INVALID_ARGUMENT, shaderlift_library_find(library, 1, SPIRV, &(ShaderliftFact){999, 0, 0}, 1, &shader));

  // Structs of an earlier and of a later header.
  struct {
    ShaderliftGuestShader known;
    size_t later;
  } guest = {dksh("game/image.comp.dksh"), 0};
  uint64_t key, wanted = key_of(guest.known);
  guest.known.struct_size = sizeof guest;
  CHECK(shaderlift_key(&guest.known, &key) == SHADERLIFT_STATUS_OK && key == wanted);
  guest.later = 1;
  IS(INCOMPATIBLE, shaderlift_key(&guest.known, &key));
  guest.known.key_skip_count = 1;
  guest.known.struct_size = offsetof(ShaderliftGuestShader, key_skip);
  CHECK(key_of(guest.known) == wanted);
  guest.known.struct_size = 0;
  IS(INVALID_ARGUMENT, shaderlift_key(&guest.known, &key));

  ShaderliftTranslator *translator;
  IS(IO, shaderlift_translator_open("absent.toml", NULL, 0, &translator));
  IS(INVALID_ARGUMENT, shaderlift_translator_open(NULL, &(const char *){"no_such_key=1"}, 1, &translator));
  translator = open_translator(NULL);
  ShaderliftGuestShader broken = dksh("game/image.comp.dksh");
  memset((char *)broken.code.data + 8, 0xff, 8);
  IS(UNTRANSLATABLE, shaderlift_translator_translate(translator, &broken, SPIRV, NULL, 0, &shader));
  CHECK(strstr(shaderlift_last_error(), "at 0x8"));
  broken.header.size = 3;
  IS(INVALID_ARGUMENT, shaderlift_translator_translate(translator, &broken, SPIRV, NULL, 0, &shader));
  shaderlift_translator_close(translator);
  shaderlift_library_close(library);
}

static void print_source(const ShaderliftSource *source) {
  printf(" %u", source->kind);
  for (int index = 0; index < 7; index++) printf(" %u", source->operands[index]);
  puts("");
}

// The Rust side prints the same of the stored reflection.
static void print_reflections(char **files) {
  ShaderliftLibrary *library = open_library("out");
  const ShaderliftLibraryInfo *info = shaderlift_library_info(library);
  printf("%s %u %u\n", info->chain, info->abi_version, info->raw_memory);
  for (; *files; files++) {
    ShaderliftShader *shader = find(library, *files, SPIRV);
    const ShaderliftReflection *it = shaderlift_shader_reflection(shader);
    CHECK(shaderlift_library_has(library, it->key, MSL) && !shaderlift_library_has(library, it->key + 1, MSL));
    CHECK(*(const uint32_t *)shaderlift_shader_code(shader).data == 0x07230203);
    printf("%016" PRIx64 " %u %u %" PRIu64 " %u %" PRIu64 " %u\n", it->key, it->stage, it->vulkan_set,
           it->needs->features, it->launch->group_size[0], it->fixed_function->writes,
           it->fixed_function->output_vertices);
    for (size_t i = 0; i < it->constant_count; i++) {
      printf("constant %u %u\n", it->constants[i]->bank, it->constants[i]->extent);
    }
    for (size_t i = 0; i < it->storage_count; i++) {
      printf("storage %" PRIu64, it->storage[i]->access);
      print_source(&it->storage[i]->source);
    }
    for (size_t i = 0; i < it->image_count; i++) {
      printf("image %u %u", it->images[i]->image->shape, it->images[i]->image->number_class);
      print_source(&it->images[i]->source);
    }
    for (size_t i = 0; i < it->sampler_count; i++) {
      printf("sampler");
      print_source(&it->samplers[i]->source);
    }
    for (size_t i = 0; i < it->vulkan_binding_count; i++) {
      const ShaderliftVulkanBinding *own = it->vulkan_bindings[i];
      printf("binding %u %u %u %u %d\n", own->binding, own->descriptor_type, own->slot, own->sampler, own->is_root);
    }
    for (size_t i = 0; i < it->pushed_word_count; i++)
      printf("push %zu %u\n", it->push_offset + 4 * i, it->pushed_words[i]);
    for (size_t i = 0; i < it->input_count; i++)
      printf("input %u %u\n", it->inputs[i]->location, it->inputs[i]->components);
    for (size_t i = 0; i < it->output_count; i++)
      printf("output %u %u\n", it->outputs[i]->location, it->outputs[i]->components);
    for (size_t i = 0; i < it->assumption_count; i++) {
      printf("assumes %u %u %u\n", it->assumptions[i]->kind, it->assumptions[i]->subject, it->assumptions[i]->value);
    }
    for (size_t i = 0; i < it->loss_count; i++) printf("loses %s\n", it->losses[i]->message);
    shaderlift_shader_close(shader);
  }
  shaderlift_library_close(library);
}

static const ShaderliftFact signed_attribute = {SHADERLIFT_FACT_ATTRIBUTE_CLASS, 0, SHADERLIFT_CLASS_SIGNED};

// `is_built` once a build has seen what the first run saved.
static void variants(bool is_built) {
  ShaderliftLibrary *library = open_library("out");
  ShaderliftTranslator *translator = open_translator(NULL);
  ShaderliftGuestShader guest = dksh("game/discard.vert.dksh");
  ShaderliftShader *plain = find(library, "game/discard.vert.dksh", MSL), *made, *found;
  ShaderliftBytes text = shaderlift_shader_code(plain);
  CHECK(strlen(text.data) == text.size && strstr(text.data, SHADERLIFT_METAL_ENTRY_POINT));
  ShaderliftFact harmless[] = {{SHADERLIFT_FACT_ATTRIBUTE_CLASS, 0, SHADERLIFT_CLASS_FLOAT},
                               {SHADERLIFT_FACT_ATTRIBUTE_CLASS, 9, SHADERLIFT_CLASS_SIGNED},
                               {SHADERLIFT_FACT_VERTEX_FETCH, 0, 0}};
  IS(OK, shaderlift_shader_check(plain, harmless, 3));

  ShaderliftFact wanted[] = {
      signed_attribute, {SHADERLIFT_FACT_NEXT_STAGE_INPUTS, 0, 4}, {SHADERLIFT_FACT_AS_KERNEL, 0, 1}};
  for (const ShaderliftFact *fact = wanted; fact < wanted + 3; fact++) {
    IS(MISMATCH, shaderlift_shader_check(plain, fact, 1));
    IS(OK, shaderlift_translator_translate(translator, &guest, MSL, fact, 1, &made));
    IS(OK, shaderlift_shader_check(made, fact, 1));
    CHECK(!have_same_code(made, plain) && shaderlift_shader_reflection(made)->key == key_of(guest));
    ShaderliftStatus status = shaderlift_library_find(library, key_of(guest), MSL, fact, 1, &found);
    if (is_built) {
      CHECK(have_same_code(found, made));
    } else if (fact->kind == SHADERLIFT_FACT_AS_KERNEL) {
      CHECK(status == SHADERLIFT_STATUS_MISMATCH);
    } else {
      // The library makes these two from the default.
      CHECK(status == SHADERLIFT_STATUS_OK && !have_same_code(found, plain));
      IS(OK, shaderlift_shader_check(found, fact, 1));
    }
    IS(OK, shaderlift_translator_save(translator, &guest, fact, 1, "captures"));
  }
  // A location is read whole, unless a fact says otherwise. This shader writes one component of location 7.
  ShaderliftShader *narrow = find(library, "game/lighting.vert.dksh", MSL);
  ShaderliftFact reads[] = {{SHADERLIFT_FACT_NEXT_STAGE_INPUTS, 0, 1 << 7},
                            {SHADERLIFT_FACT_NEXT_STAGE_COMPONENTS, 7, 1}};
  IS(MISMATCH, shaderlift_shader_check(narrow, reads, 1));
  IS(OK, shaderlift_shader_check(narrow, reads, 2));
  reads[1].value = 9;
  IS(MISMATCH, shaderlift_shader_check(narrow, reads, 2));
  // A switch that the facts leave out is off.
  IS(MISMATCH, shaderlift_shader_check(made, NULL, 0));
  IS(OK, shaderlift_translator_translate(translator, &guest, MSL, NULL, 0, &made));
  CHECK(have_same_code(made, plain));
  IS(INVALID_ARGUMENT, shaderlift_translator_save(
                           translator, &guest, &(ShaderliftFact){SHADERLIFT_FACT_TARGET_CLASS, 0, 7}, 1, "captures"));

  char setting[64];
  snprintf(setting, sizeof setting, "shader.%016" PRIx64 ".attribute_class.0=unsigned", key_of(guest));
  IS(MISMATCH, shaderlift_translator_translate(open_translator(setting), &guest, MSL, &signed_attribute, 1, &made));
}

static void print_key(void *library, uint64_t key) {
  printf("%016" PRIx64, key);
  ShaderliftShader *shader;
  size_t index = 0;
  for (; shaderlift_library_variant(library, key, SPIRV, index, &shader) == SHADERLIFT_STATUS_OK; index++) {
    ShaderliftFact tests_alpha = {SHADERLIFT_FACT_ALPHA_TEST, 0, 1};
    printf(shaderlift_shader_check(shader, &tests_alpha, 1) == SHADERLIFT_STATUS_OK ? " alpha" : " plain");
    shaderlift_shader_close(shader);
  }
  IS(NOT_FOUND, shaderlift_library_variant(library, key, SPIRV, index, &shader));
  puts("");
}

static void print_pair(void *label, uint64_t producer, uint64_t consumer) {
  printf("%s %016" PRIx64 " %016" PRIx64 "\n", (const char *)label, producer, consumer);
}

// Prints the keys, variants and pairs of a library with an overlay.
static void list(char **folders) {
  ShaderliftLibrary *library;
  IS(OK, shaderlift_library_open_overlay(open_library(folders[0]), folders[1], &library));
  IS(OK, shaderlift_library_keys(library, SPIRV, print_key, library));
  IS(OK, shaderlift_library_pairs(library, print_pair, "pair"));
  IS(OK, shaderlift_library_keys(library, MSL, print_key, library));
  IS(INVALID_ARGUMENT, shaderlift_library_keys(library, SPIRV, NULL, NULL));
  IS(INVALID_ARGUMENT, shaderlift_library_pairs(NULL, print_pair, NULL));
}

// Each driver's shader is saved, and the key that a build must then give it is printed.
static void save_each_driver(char **files) {
  ShaderliftTranslator *translator = open_translator("key_skip=0x770+0x78");
  for (; *files; files += 3) {
    ShaderliftGuestShader guest = {.struct_size = sizeof guest,
                                   .driver = (uint32_t)atoi(files[0]),
                                   .header = read_file(files[1]),
                                   .code = read_file(files[2]),
                                   .key_skip = &(ShaderliftRange){0x770, 0x78},
                                   .key_skip_count = 1};
    if (files[3] && !strcmp(files[3], "and")) {
      guest.back_header = read_file(files[4]);
      guest.back_code = read_file(files[5]);
      files += 3;
    }
    if (guest.driver == SHADERLIFT_DRIVER_RAW) guest.constants = (ShaderliftBytes){(uint32_t[]){1, 4, 42}, 12};
    ShaderliftShader *shader;
    IS(OK, shaderlift_translator_translate(translator, &guest, SPIRV, NULL, 0, &shader));
    CHECK(shaderlift_shader_reflection(shader)->key == key_of(guest));
    IS(OK, shaderlift_translator_save(translator, &guest, NULL, 0, "captures"));
    printf("%016" PRIx64 "\n", key_of(guest));
    guest.constants.size = 0;
  }
}

// `patched` has another discard.vert, and `direct` another memory mode.
static void overlays_and_archives(void) {
  ShaderliftLibrary *library = open_library("out"), *both;
  ShaderliftArchive *archive;
  ShaderliftBytes metallib;
  IS(INCOMPATIBLE, shaderlift_library_open_overlay(library, "direct", &both));
  IS(OK, shaderlift_library_open_overlay(library, "patched", &both));
  ShaderliftShader *original = find(library, "game/discard.vert.dksh", MSL);
  shaderlift_library_close(library);
  ShaderliftShader *patched = find(both, "game/discard.vert.dksh", MSL),
                   *untouched = find(both, "game/image.comp.dksh", MSL);
  IS(OK, shaderlift_shader_check(patched, &signed_attribute, 1));

  IS(NOT_FOUND, shaderlift_archive_open_vulkan(both, 1, 2, 3, (uint8_t[16]){0}, &archive));
  IS(NOT_FOUND, shaderlift_archive_open_metal(both, SHADERLIFT_OS_IOS, 26, NULL, &archive));
  IS(OK, shaderlift_archive_open_metal(both, SHADERLIFT_OS_MACOS, 26, "g99", &archive));
  CHECK(!shaderlift_archive_info(archive)->metal_pipelines);
  shaderlift_archive_close(archive);
  IS(OK, shaderlift_archive_open_metal(both, SHADERLIFT_OS_MACOS, 26, "applegpu_g13g", &archive));
  shaderlift_library_close(both);
  CHECK(strstr(read_file(shaderlift_archive_info(archive)->metal_pipelines).data, "g13g compute"));
  IS(NOT_FOUND, shaderlift_archive_metallib(archive, patched, &metallib));
  IS(OK, shaderlift_archive_metallib(archive, original, &metallib));
  IS(OK, shaderlift_archive_metallib(archive, untouched, &metallib));
  // The stand-in's metallib ends in its source.
  ShaderliftBytes source = shaderlift_shader_code(untouched);
  CHECK(memcmp((const char *)metallib.data + metallib.size - source.size, source.data, source.size) == 0);
}

static bool read_words(void *context, uint64_t address, void *bytes, size_t size) {
  if (!context || address < 0x500000000 || address + size > 0x500000040) return false;
  memcpy(bytes, (const char *)context + (address - 0x500000000), size);
  return true;
}

static void print_transfer(void *context, const ShaderliftTransfer *it) {
  printf("%s %" PRIx64 " %" PRIx64 " %" PRIu64 " %zu\n", (const char *)context, it->from, it->to, it->size,
         it->pattern.size);
}

static void print_change(void *context, const ShaderliftTableChange *it) {
  (void)context;
  CHECK(it->offset + it->bytes.size <= it->table_size);
  printf("change %s\n", it->bytes.size == it->table_size ? "whole" : "part");
}

static void print_range(void *context, ShaderliftRange it) {
  printf("%s %" PRIx64 " %" PRIx64 "\n", (const char *)context, it.start, it.size);
}

static void print_table(void *context, ShaderliftBytes table) {
  const uint32_t *words = table.data;
  printf("%s %zu %u\n", (const char *)context, table.size, words[6] + words[10]);
}

static void print_record(void *context, const ShaderliftProbeRecord *it) {
  printf("%s %u %u %s\n", (const char *)context, it->event, it->invocation[2], it->message);
}

static void memory(const char *copy_kernel) {
  static const char launch[] = "{\"isa\":\"sm53\",\"stage\":\"compute\",\"abi\":\"nvn\",\"local\":[32,1,1]}";
  ShaderliftGuestShader guest = {.struct_size = sizeof guest,
                                 .driver = SHADERLIFT_DRIVER_RAW,
                                 .header = {launch, sizeof launch - 1},
                                 .code = read_file(copy_kernel)};
  ShaderliftShader *shader;
  IS(OK, shaderlift_translator_translate(open_translator(NULL), &guest, SPIRV, NULL, 0, &shader));
  CHECK(shaderlift_shader_reflection(shader)->kernel == SHADERLIFT_KERNEL_COPY);
  uint32_t bank[0x340 / 4] = {[0x310 / 4] = 0, 5, 64, 0, 0, 6, 128, 0, 0, 7, 128}, record[16] = {9, 1, 2, 3, 4},
                        words[8];
  ShaderliftGuestState state = {.struct_size = sizeof state,
                                .banks = &(ShaderliftBytes){bank, sizeof bank},
                                .bank_count = 1,
                                .user_words = (uint32_t[]){0, 5},
                                .user_word_count = 2,
                                .read = read_words};
  ShaderliftSource descriptor = {SHADERLIFT_SOURCE_DESCRIPTOR, {0, 1, 4}},
                   handle = {SHADERLIFT_SOURCE_HANDLE, {16, 1, 0, 0x314}};
  IS(DECLINED, shaderlift_shader_plan_copy(shader, &state, 1, 1, 1, print_transfer, "too soon"));
  IS(NOT_FOUND, shaderlift_source_follow(&descriptor, &state, words, 4));
  state.context = record;
  IS(OK, shaderlift_shader_plan_copy(shader, &state, 1, 1, 1, print_transfer, "copy"));
  CHECK(shaderlift_source_follow(&descriptor, &state, words, 4) == SHADERLIFT_STATUS_OK && words[0] == 1 &&
        words[3] == 4);
  CHECK(shaderlift_source_follow(&handle, &state, words, 1) == SHADERLIFT_STATUS_OK && words[0] == 21);
  IS(INVALID_ARGUMENT, shaderlift_source_follow(&handle, &state, words, 3));
  CHECK(shaderlift_buffer_fact((uint32_t[]){0, 24 << 16, 0, 0}, SHADERLIFT_FACT_BUFFER_STRIDE, words) ==
        SHADERLIFT_STATUS_OK);
  CHECK(words[0] == 24);
  IS(INVALID_ARGUMENT, shaderlift_buffer_fact(words, SHADERLIFT_FACT_TEXEL_CLASS, words));
  IS(OK, shaderlift_sampler_fact((uint32_t[]){0, 0, 2u << 26, 0}, SHADERLIFT_FACT_MIP_FILTER, words));
  CHECK(words[0] == 1);
  IS(INVALID_ARGUMENT, shaderlift_sampler_fact(words, SHADERLIFT_FACT_BUFFER_STRIDE, words));

  ShaderliftPageTable *table;
  ShaderliftRange range;
  IS(OK, shaderlift_page_table_open(&table));
  IS(OK, shaderlift_page_table_map(table, 0x1ff000, 0x9000, 0x3000));
  IS(INVALID_ARGUMENT, shaderlift_page_table_map(table, 0x200000, 0, 0x1000));
  IS(OK, shaderlift_page_table_take_changes(table, print_change, NULL));
  IS(OK, shaderlift_page_table_find(table, 0x200010, &range));
  print_range("device", range);
  static uint8_t write_log[SHADERLIFT_WRITE_LOG_BYTES] = {2};
  IS(OK, shaderlift_write_log_read(table, (ShaderliftBytes){write_log, sizeof write_log}, print_range, "written"));
  IS(OK, shaderlift_page_table_map(table, 0x400000, 0, 0x1000));
  IS(OK, shaderlift_page_table_take_changes(table, print_change, NULL));
  IS(OK, shaderlift_page_table_unmap(table, 0x1ff000));
  IS(NOT_FOUND, shaderlift_page_table_unmap(table, 0x1ff000));
  IS(NOT_FOUND, shaderlift_page_table_find(table, 0x200010, &range));
  shaderlift_page_table_close(table);
  IS(OK, shaderlift_descriptor_table_write(&(ShaderliftHeapEntry){{1, 2, 3, 4}, 77, true}, 1, print_table, "table"));

  static uint32_t probes[(SHADERLIFT_PROBE_LOG_RECORDS + SHADERLIFT_PROBE_LOG_RECORD_BYTES) / 4];
  bool is_full;
  IS(INVALID_ARGUMENT, shaderlift_probe_log_reset(probes, sizeof probes - 4));
  IS(OK, shaderlift_probe_log_reset(probes, sizeof probes));
  probes[0] = 1;
  memcpy(probes + SHADERLIFT_PROBE_LOG_RECORDS / 4, (uint32_t[]){0xab, 0, 0x18, SHADERLIFT_EVENT_LOOP_CAP, 9, 1, 2, 3},
         32);
  IS(OK, shaderlift_probe_log_read((ShaderliftBytes){probes, sizeof probes}, print_record, "probe", &is_full));
  CHECK(is_full);
}

static void print_fact(void *context, ShaderliftFact fact) {
  printf("%s %u %u\n", (const char *)context, fact.kind, fact.value);
}

// The kernel is s_buffer_load_dword s4, s[0:3], 8; v_mov_b32 v1, s4; buffer_store_dword v1, v0, s[0:3], 0 idxen.
static void descriptors(void) {
  static const char launch[] = "{\"isa\":\"rdna2\",\"stage\":\"compute\",\"wave\":32,\"registers\":{"
                               "\"COMPUTE_PGM_RSRC1\":0,\"COMPUTE_PGM_RSRC2\":8,\"COMPUTE_NUM_THREAD_X\":32}}";
  static const uint32_t code[] = {0xf4200100, 0xfa000008, 0x7e020204, 0xe0702000, 0x80000100, 0xbf810000};
  ShaderliftGuestShader guest = {.struct_size = sizeof guest,
                                 .driver = SHADERLIFT_DRIVER_RAW,
                                 .header = {launch, sizeof launch - 1},
                                 .code = {code, sizeof code}};
  ShaderliftShader *shader;
  IS(OK, shaderlift_translator_translate(open_translator(NULL), &guest, SPIRV, NULL, 0, &shader));
  uint32_t descriptor[] = {0x1000, 5 | 8 << 16, 10, 1 << 28}, root[SHADERLIFT_ROOT_BYTES / 4] = {0};
  ShaderliftGuestState state = {.struct_size = sizeof state, .user_words = descriptor, .user_word_count = 4};
  ShaderliftRange ranges[2];
  IS(OK, shaderlift_shader_check_descriptors(shader, &state, print_fact, "usual"));
  IS(INVALID_ARGUMENT, shaderlift_shader_place_buffers(shader, &state, root, ranges, 1));
  IS(OK, shaderlift_shader_place_buffers(shader, &state, root, ranges, 2));
  print_range("constants", ranges[0]);
  print_range("storage", ranges[1]);
  const uint32_t *layout = root + SHADERLIFT_ROOT_BUFFER_LAYOUTS / 4;
  CHECK(root[SHADERLIFT_ROOT_CONSTANT_SIZES / 4] == ranges[0].size && layout[0] == 8 && layout[1] == 10);

  descriptor[1] |= 1u << 31;
  IS(OK, shaderlift_shader_check_descriptors(shader, &state, print_fact, "swizzled"));
  IS(MISMATCH, shaderlift_shader_place_buffers(shader, &state, root, ranges, 2));
}

static void print_step(void *context, const ShaderliftStep *step) {
  const uint32_t *root = step->root;
  *(int *)context += 1;
  printf("step %zu %u %u %u %u %u\n", step->kernel ? 0 : step->shader, step->kernel, step->command, step->count,
         root[SHADERLIFT_ROOT_DRAW_INDEX / 4], root[SHADERLIFT_ROOT_VERTICES / 4]);
}

static void count_fact(void *context, ShaderliftFact fact) {
  *(uint32_t *)context += fact.kind;
}

static void staged(void) {
  ShaderliftLibrary *library = open_library("out");
  ShaderliftGuestShader guest = dksh("game/lighting.vert.dksh");
  ShaderliftShader *vertex = find(library, "game/lighting.vert.dksh", MSL), *kernel;
  const ShaderliftShader *stages[] = {vertex, find(library, "game/lighting.geom.dksh", MSL)};
  ShaderliftDraw draw = {.struct_size = sizeof draw, .vertices = 6, .instances = 1};
  uint64_t size;
  IS(INVALID_ARGUMENT, shaderlift_staged_scratch_size(&draw, stages, 2, &size));
  IS(OK, shaderlift_translator_translate(open_translator(NULL), &guest, MSL,
                                         &(ShaderliftFact){SHADERLIFT_FACT_AS_KERNEL, 0, 1}, 1, &kernel));
  stages[0] = kernel;
  CHECK(shaderlift_staged_scratch_size(&draw, stages, 2, &size) == SHADERLIFT_STATUS_OK && size >= 6 * 16);
  uint32_t roots[2][SHADERLIFT_ROOT_BYTES / 4] = {{[SHADERLIFT_ROOT_DRAW_INDEX / 4] = 7},
                                                  {[SHADERLIFT_ROOT_DRAW_INDEX / 4] = 8}};
  int steps = 0;
  IS(OK, shaderlift_staged_encode(&draw, stages, 2, roots, 0x1000, print_step, &steps));
  IS(DECLINED,
     shaderlift_staged_fold(vertex, stages[1], find(library, "game/lighting.frag.dksh", MSL), count_fact, &steps));
  CHECK(steps == 2);

  draw.arguments = 0x2000;
  draw.apple_family = 9;
  IS(OK, shaderlift_staged_encode(&draw, stages, 2, roots, 0x1000, print_step, &steps));
  IS(OK, shaderlift_staged_kernel(3, MSL, &kernel));
  CHECK(strstr(shaderlift_shader_code(kernel).data, "kernel void"));
  IS(NOT_FOUND, shaderlift_staged_kernel(4, MSL, &kernel));
}

// Guest memory is all there, and the word at each address is the square of its number within a page.
static bool read_squares(void *context, uint64_t address, void *bytes, size_t size) {
  uint32_t number = address % 4096 / 4, square = number * number;
  (void)context;
  CHECK(size == sizeof square);
  memcpy(bytes, &square, size);
  return true;
}

static void print_folder(void *context, const char *folder) {
  (void)context;
  puts(folder);
}

static void capture_dispatch(const char *kernel) {
  uint32_t driver[0x150 / 4] = {[0x140 / 4] = 0, 5, 32}, arguments[] = {0, 7, 1000};
  ShaderliftBytes banks[] = {{driver, sizeof driver}, {NULL, 0}, {arguments, sizeof arguments}};
  ShaderliftGuestState state = {.struct_size = sizeof state, .banks = banks, .bank_count = 3, .read = read_squares};
  ShaderliftGuestShader guest = dksh(kernel);
  ShaderliftCaptureStage stage = {sizeof stage, &guest, &state, NULL, 0};
  ShaderliftCapture capture = {.struct_size = sizeof capture, .folder = kernel, .saved = print_folder};
  ShaderliftTranslator *translator = open_translator(NULL);
  IS(IO, shaderlift_translator_capture_dispatch(translator, &capture, &stage, 2, 1, 1));
  capture.folder = "captures";
  IS(INVALID_ARGUMENT, shaderlift_translator_capture_dispatch(translator, &capture, NULL, 2, 1, 1));
  IS(OK, shaderlift_translator_capture_dispatch(translator, &capture, &stage, 2, 1, 1));
}

// `context` is the name of the format.
static bool describe_texture(void *context, uint64_t name, ShaderliftCaptureTexture *texture) {
  static const ShaderliftBytes level = {"\x40\x80\xc0\xff\x10\x20\x30\x40", 8};
  *texture = (ShaderliftCaptureTexture){SHADERLIFT_SHAPE_2D_ARRAY, {2, 1, 1}, context, &level, 1};
  return name == 17;
}

static void describe_sampler(void *context, uint32_t id, ShaderliftCaptureSampler *sampler) {
  (void)context;
  sampler->wrap = id == 7;
}

static void capture_draw(char **files) {
  uint32_t driver[0x1a8] = {[0x1a7] = 7 << 20 | 17}, constants[256];
  for (uint32_t index = 0; index < 256; index++) constants[index] = index * 0x9e3779b9u;
  ShaderliftBytes banks[] = {{driver, sizeof driver}, {NULL, 0}, {constants, sizeof constants}};
  ShaderliftGuestState state = {.struct_size = sizeof state, .banks = banks, .bank_count = 3};
  ShaderliftGuestShader guests[] = {dksh(files[0]), dksh(files[1])};
  ShaderliftCaptureStage vertex = {sizeof vertex, &guests[0], &state, NULL, 0};
  ShaderliftCaptureStage fragment = {sizeof fragment, &guests[1], &state, NULL, 0};
  float corners[][4] = {{-1, -1, 0.5f, 1}, {3, -1, 0.5f, 1}, {-1, 3, 0.5f, 1}};
  ShaderliftCaptureAttribute attributes[] = {{"rgba32_float", {corners, sizeof corners}, sizeof *corners, 0, 0},
                                             {"r32_float", {corners, sizeof corners}, 4, 9, 0}};
  ShaderliftCaptureDraw draw = {.struct_size = sizeof draw,
                                .topology = "triangles",
                                .targets = &(const char *){"rgba32_float"},
                                .target_count = 1,
                                .attributes = attributes,
                                .attribute_count = 2,
                                .indices = {(uint16_t[]){2, 0, 1}, 6},
                                .index_bytes = 2,
                                .count = 3,
                                .instances = 1,
                                .size = {16, 8}};
  ShaderliftCapture capture = {sizeof capture, "captures", describe_texture, describe_sampler, print_folder, "astc"};
  ShaderliftTranslator *translator = open_translator(NULL);
  IS(INVALID_ARGUMENT, shaderlift_translator_capture_draw(translator, &capture, &vertex, &fragment, &draw));
  CHECK(strstr(shaderlift_last_error(), "astc"));
  capture.context = "rgba8_unorm";
  IS(INVALID_ARGUMENT, shaderlift_translator_capture_draw(translator, &capture, &fragment, &vertex, &draw));
  IS(OK, shaderlift_translator_capture_draw(translator, &capture, &vertex, &fragment, &draw));

  attributes[0].stride = 0;
  draw.base_vertex = 1 << 30;
  IS(INVALID_ARGUMENT, shaderlift_translator_capture_draw(translator, &capture, &vertex, &fragment, &draw));
  CHECK(strstr(shaderlift_last_error(), "no stride"));
}

static struct {
  ShaderliftLibrary *library;
  ShaderliftTranslator *translator;
  char **files;
} shared;

static void *translate_all(void *unused) {
  ShaderliftTranslator *own = open_translator("denormals=exact");
  for (char **file = shared.files; *file; file++) {
    ShaderliftGuestShader guest = dksh(*file);
    for (uint32_t target = SPIRV; target <= MSL; target++) {
      ShaderliftShader *found = find(shared.library, *file, target), *made;
      IS(OK, shaderlift_translator_translate(shared.translator, &guest, target, NULL, 0, &made));
      CHECK(have_same_code(found, made));
      shaderlift_shader_close(found);
      shaderlift_shader_close(made);
    }
  }
  shaderlift_translator_close(own);
  return unused;
}

static void threads_with_small_stacks(char **files) {
  shared.library = open_library("out");
  shared.translator = open_translator(NULL);
  shared.files = files;
  pthread_attr_t small;
  pthread_t threads[3];
  CHECK(pthread_attr_init(&small) == 0);
  // Some systems have no stacks as small as the promise.
  CHECK(pthread_attr_setstacksize(&small, 64 << 10) == 0 || pthread_attr_setstacksize(&small, 128 << 10) == 0);
  for (int index = 0; index < 3; index++) CHECK(pthread_create(&threads[index], &small, translate_all, NULL) == 0);
  for (int index = 0; index < 3; index++) CHECK(pthread_join(threads[index], NULL) == 0);
}

// failed.shl is a library in which this shader failed for MSL alone.
static void failures(void) {
  uint64_t key = key_of(dksh("game/discard.vert.dksh"));
  ShaderliftLibrary *library = open_library("failed.shl");
  ShaderliftShader *shader;
  IS(UNTRANSLATABLE, shaderlift_library_find(library, key, MSL, NULL, 0, &shader));
  CHECK(strstr(shaderlift_last_error(), "its hand patch cannot be used") && !shaderlift_library_has(library, key, MSL));
  IS(NOT_FOUND, shaderlift_library_find(library, key + 1, MSL, NULL, 0, &shader));
  IS(OK, shaderlift_library_find(library, key, SPIRV, NULL, 0, &shader));

  // This is what cp does first.
  CHECK(fclose(fopen("failed.shl", "wb")) == 0);
  IS(DAMAGED, shaderlift_library_find(library, key, SPIRV, NULL, 0, &shader));
}

// `old` was built by the first release.
static void library_of_abi_1(void) {
  ShaderliftLibrary *library = open_library("old"), *current = open_library("out"), *both;
  ShaderliftShader *shader;
  const uint64_t key = 0x13d70c5138e0c63e;
  CHECK(shaderlift_library_info(library)->abi_version == 1 && shaderlift_library_has(library, key, SPIRV));
  IS(INCOMPATIBLE, shaderlift_library_find(library, key, SPIRV, NULL, 0, &shader));
  puts(shaderlift_last_error());
  IS(INCOMPATIBLE, shaderlift_library_open_overlay(current, "old", &both));
}

int main(int count, char **arguments) {
  CHECK(count > 1);
  const char *what = arguments[1];
  if (!strcmp(what, "errors"))
    errors();
  else if (!strcmp(what, "failures"))
    failures();
  else if (!strcmp(what, "old"))
    library_of_abi_1();
  else if (!strcmp(what, "reflections"))
    print_reflections(arguments + 2);
  else if (!strcmp(what, "variants"))
    variants(count > 2);
  else if (!strcmp(what, "list"))
    list(arguments + 2);
  else if (!strcmp(what, "drivers"))
    save_each_driver(arguments + 2);
  else if (!strcmp(what, "overlays"))
    overlays_and_archives();
  else if (!strcmp(what, "memory"))
    memory(arguments[2]);
  else if (!strcmp(what, "descriptors"))
    descriptors();
  else if (!strcmp(what, "staged"))
    staged();
  else if (!strcmp(what, "capture-dispatch"))
    capture_dispatch(arguments[2]);
  else if (!strcmp(what, "capture-draw"))
    capture_draw(arguments + 2);
  else if (!strcmp(what, "threads"))
    threads_with_small_stacks(arguments + 2);
  else
    return 2;
  return 0;
}
