// Precedes a case's shaders in the file that the runner compiles.
#include <metal_stdlib>

shaderlift::Lane* shaderlift::current;

// clang calls this at the start of every block. Without optimisation, blocks lie in the order of the source, so a
// step back within the entry point is the end of a loop's iteration.
extern "C" __attribute__((no_sanitize("coverage"), visibility("hidden"))) void __sanitizer_cov_trace_pc() {
    shaderlift::Lane* self = shaderlift::current;
    const ulong frame = ulong(__builtin_frame_address(0)), block = ulong(__builtin_return_address(0));
    if (!self->frame) self->frame = frame;
    if (frame != self->frame) return;
    if (block <= self->block) {
        shaderlift::HostCall call;
        self->end_iteration(self);
    }
    self->block = block;
}

#define SHADERLIFT_ENTRY extern "C" __attribute__((no_sanitize("coverage"), visibility("default"))) void
#define SHADERLIFT_TABLE extern "C" __attribute__((visibility("default"))) const unsigned
