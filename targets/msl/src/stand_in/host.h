// What the stand-in asks of the program that runs it. runner/src/metal/host.rs has the same layouts.
#pragma once

namespace shaderlift {

// What the lanes that reached one SIMD-group function brought to it.
struct Exchange {
    unsigned active;
    // The lanes that are elsewhere in the code, on a system whose votes count those.
    unsigned elsewhere;
    unsigned values[32][4];
};

enum TextureOp : unsigned { Sample, Gather, Lod, Read, Write, Size };
enum Detail : unsigned { FromQuad, FromLevel, FromGradients };

struct TextureCall {
    unsigned long texture, sampler;
    TextureOp op;
    Detail detail;
    unsigned compares, component, layer, mip;
    float coordinates[4], dx[4], dy[4];
    float level_or_bias, min_level, reference;
    int offset[4];
    unsigned texel[4];
    // Four words, or one 64-bit texel. A size query gives the sides and the layers here, and the levels in `mip`.
    unsigned data[4];
};

// What an object or mesh threadgroup leaves. A vertex or primitive is the bytes of its struct.
struct Exports {
    unsigned grid[3], primitive_count, is_out_of_range;
    unsigned indices[3 * 512];
    struct Element {
        unsigned is_set, words[160];
    } vertices[256], primitives[512];
};

// One thread. The scheduler tells where it is by the last block of the entry point that it entered.
struct Lane {
    unsigned long block, frame;
    unsigned index, is_helper;
    // Places within the pixel, from its corner.
    float centroid[2];
    const float (*sample_positions)[2];
    void* const* buffers;
    void* shared;
    void* payload;
    Exports* exports;
    const unsigned (*inputs)[4];
    unsigned (*outputs)[8];
    const void* owner;
    const Exchange* (*exchange)(Lane*, const unsigned* value, const void* site);
    void (*end_iteration)(Lane*);
    void (*barrier)(Lane*);
    void (*texture)(Lane*, TextureCall*);
    void (*interpolate)(Lane*, unsigned input, float x, float y, unsigned* result);
};

extern Lane* current;

// Apple's GPUs take a denormal single as 0, in operands and results. Halves keep theirs, being normal as singles.
__attribute__((no_sanitize("coverage"))) inline void flush_denormals(bool is_on) {
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(is_on ? __builtin_ia32_stmxcsr() | 0x8040 : __builtin_ia32_stmxcsr() & ~0x8040);
#elif defined(__aarch64__)
    __builtin_arm_wsr64("fpcr", (__builtin_arm_rsr64("fpcr") & ~(1ul << 24)) | (unsigned long)is_on << 24);
#endif
}

// Lasts for one call of the host, which needs ordinary floats and may run other lanes meanwhile.
struct HostCall {
    __attribute__((no_sanitize("coverage"))) HostCall() : lane(current) { flush_denormals(false); }
    __attribute__((no_sanitize("coverage"))) ~HostCall() { flush_denormals(true); current = lane; }
    Lane* lane;
};

}
