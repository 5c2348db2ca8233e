// What the C programs of the tests share.
#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <shaderlift_translator.h>

#define CHECK(condition)                                                                  \
  if (!(condition)) {                                                                     \
    fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, shaderlift_last_error()); \
    exit(1);                                                                              \
  }
#define IS(status, call) CHECK((call) == SHADERLIFT_STATUS_##status)
#define SPIRV SHADERLIFT_TARGET_SPIRV
#define MSL SHADERLIFT_TARGET_MSL

static inline ShaderliftBytes read_file(const char *path) {
  FILE *file = fopen(path, "rb");
  CHECK(file);
  char *bytes = calloc(1, 1 << 20);
  ShaderliftBytes whole = {bytes, fread(bytes, 1, 1 << 20, file)};
  fclose(file);
  return whole;
}

static inline ShaderliftGuestShader dksh(const char *path) {
  const uint32_t *words = read_file(path).data;
  return (ShaderliftGuestShader){.struct_size = sizeof(ShaderliftGuestShader),
                                 .driver = SHADERLIFT_DRIVER_DKSH,
                                 .header = {(const char *)words + words[4], 64},
                                 .code = {(const char *)words + words[2], words[3]}};
}

static inline uint64_t key_of(ShaderliftGuestShader guest) {
  uint64_t key;
  IS(OK, shaderlift_key(&guest, &key));
  return key;
}

static inline ShaderliftLibrary *open_library(const char *path) {
  ShaderliftLibrary *library;
  IS(OK, shaderlift_library_open(path, &library));
  return library;
}

static inline ShaderliftShader *find(const ShaderliftLibrary *library, const char *path, uint32_t target) {
  ShaderliftShader *shader;
  IS(OK, shaderlift_library_find(library, key_of(dksh(path)), target, NULL, 0, &shader));
  return shader;
}

static inline ShaderliftTranslator *open_translator(const char *setting) {
  ShaderliftTranslator *translator;
  IS(OK, shaderlift_translator_open(NULL, &setting, setting != NULL, &translator));
  return translator;
}

// Raw code, whose launch facts are given as compact JSON.
static inline ShaderliftGuestShader raw(const char *launch, ShaderliftBytes code) {
  return (ShaderliftGuestShader){.struct_size = sizeof(ShaderliftGuestShader),
                                 .driver = SHADERLIFT_DRIVER_RAW,
                                 .header = {launch, strlen(launch)},
                                 .code = code};
}

#endif
