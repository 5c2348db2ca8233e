/* Translation on the spot. Link shaderlift_translator, which has all of shaderlift.h too.
 *
 * Generated from the Rust definitions by scripts/golden. Do not edit. */

#ifndef SHADERLIFT_TRANSLATOR_H
#define SHADERLIFT_TRANSLATOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "shaderlift.h"

// Translates shaders as a build with one profile does. Calls on several threads run side by side, each on a stack of
// the translator's own, so a thread with 64 KiB will do.
typedef struct ShaderliftTranslator ShaderliftTranslator;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Makes a translator. Give it the profile, which may be null, and the `--set` settings ("KEY=VALUE") that the library
// was built with.
ShaderliftStatus shaderlift_translator_open(const char *profile_path,
                                            const char *const *settings,
                                            size_t setting_count,
                                            struct ShaderliftTranslator **translator);

// Closes a translator. Its shaders stay valid.
void shaderlift_translator_close(struct ShaderliftTranslator *translator);

// Translates the variant of a shader that has these facts, for a `ShaderliftTarget`.
ShaderliftStatus shaderlift_translator_translate(const struct ShaderliftTranslator *translator,
                                                 const ShaderliftGuestShader *guest,
                                                 uint32_t target,
                                                 const ShaderliftFact *facts,
                                                 size_t fact_count,
                                                 ShaderliftShader **shader);

// Writes a shader and its facts into a file in `folder`, whether it can be translated or not. A build with that
// folder among its inputs has this variant, under the same key.
ShaderliftStatus shaderlift_translator_save(const struct ShaderliftTranslator *translator,
                                            const ShaderliftGuestShader *guest,
                                            const ShaderliftFact *facts,
                                            size_t fact_count,
                                            const char *folder);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SHADERLIFT_TRANSLATOR_H */
