// The guest programs that the tests of the binder and of Vulkan's runtime run. Paths are from their scratch folder.
#ifndef PROGRAMS_H
#define PROGRAMS_H

#include "check.h"

#define NVN(stage) "{\"isa\":\"sm53\",\"stage\":\"" stage "\",\"abi\":\"nvn\""
#define AGC(user_words)                                                                           \
  "{\"isa\":\"rdna2\",\"stage\":\"compute\",\"wave\":32,\"registers\":{\"COMPUTE_NUM_THREAD_X\":1," \
  "\"COMPUTE_PGM_RSRC1\":0,\"COMPUTE_PGM_RSRC2\":" #user_words "}}"

static inline ShaderliftGuestShader quad_vertex(void) { return raw(NVN("vertex") "}", read_file("scene/quad.vert.bin")); }

static inline ShaderliftGuestShader quad_fragment(void) {
  return raw(NVN("fragment") "}", read_file("scene/quad.frag.bin"));
}

// Stores the first eight words of bank 3 in storage buffer 0.
static inline ShaderliftGuestShader put_kernel(void) {
  return raw(NVN("compute") ",\"local\":[1,1,1]}", read_file("programs/put.bin"));
}

// Copies as many words as storage buffer 0 says from buffer 1 to buffer 2.
static inline ShaderliftGuestShader copy_kernel(void) {
  return raw(NVN("compute") ",\"local\":[32,1,1]}", read_file("programs/copy.bin"));
}

// Samples the T# in s[0:7] at (1, 1) with the S# in s[8:11], and stores the texel through the V# in s[12:15].
static inline ShaderliftGuestShader sample_kernel(void) {
  static const uint32_t code[] = {0x7e0002f2, 0xf09c0f0a, 0x00400400, 0, 0xbf8c3f70, 0xe0780000, 0x80030400, 0xbf810000};
  return raw(AGC(32), (ShaderliftBytes){code, sizeof code});
}

// Stores 1.0 through the V# that s[0:1] points to.
static inline ShaderliftGuestShader store_kernel(void) {
  static const uint32_t code[] = {0x7e0002f2, 0xf4080100, 0xfa000000, 0xbf8cc07f, 0xe0700000, 0x80010000, 0xbf810000};
  return raw(AGC(4), (ShaderliftBytes){code, sizeof code});
}

// The last word of a V# of raw bytes.
enum { RAW_BUFFER = 3 << 28 | 22 << 12 | 0xfac };

// The user SGPRs of `sample_kernel`: a 2 by 2 RGBA8 image at 0x12300, a nearest sampler that clamps, and 16 bytes at 5 << 32.
static const uint32_t sample_words[16] = {
    0x123, 1u << 30 | 56 << 20, 1 << 14, 9u << 28 | 0xfac, 0, 0, 0, 0, 2 | 2 << 3, 0, 0, 0, 0, 5, 16, RAW_BUFFER};

// One stage's state under NVN, with one uniform buffer.
typedef struct {
  ShaderliftNvnBanks driver;
  ShaderliftBytes banks[5];
  ShaderliftGuestState state;
} NvnStage;

static inline void start_nvn_stage(NvnStage *stage, const void *uniforms, size_t size) {
  *stage = (NvnStage){.state = {.struct_size = sizeof stage->state, .banks = stage->banks, .bank_count = 5}};
  IS(OK, shaderlift_nvn_reset(&stage->driver, 1));
  stage->banks[0] = (ShaderliftBytes){stage->driver.driver, sizeof stage->driver.driver};
  stage->banks[2] = (ShaderliftBytes){stage->driver.handles, sizeof stage->driver.handles};
  stage->banks[3] = stage->banks[4] = (ShaderliftBytes){uniforms, size};
}

static inline ShaderliftGuestDispatch one_group(uint64_t key, const ShaderliftGuestState *state) {
  return (ShaderliftGuestDispatch){
      .struct_size = sizeof(ShaderliftGuestDispatch), .kernel = {.key = key, .state = state}, .groups = {1, 1, 1}};
}

static const float quad_corners[] = {0, 0, 1, 0, 0, 1, 1, 1};
// Bank 3 of a quad that fills the target once with its texture.
static const float whole_target[] = {2, 0, 0, 0, 0, 2, 0, 0, -1, -1, 0, 1, 1};
static const ShaderliftAttribute quad_attribute = {.widths = {32, 32},
                                                   .encoding = SHADERLIFT_ATTRIBUTE_FLOAT,
                                                   .stride = 8,
                                                   .data = {quad_corners, sizeof quad_corners, 0}};

static inline ShaderliftGuestDraw quad_draw(const ShaderliftStage stages[2]) {
  return (ShaderliftGuestDraw){.struct_size = sizeof(ShaderliftGuestDraw),
                               .stages = stages,
                               .stage_count = 2,
                               .attributes = &quad_attribute,
                               .attribute_count = 1,
                               .topology = SHADERLIFT_TOPOLOGY_TRIANGLE_STRIP,
                               .vertices = 4,
                               .instances = 1};
}

#endif
