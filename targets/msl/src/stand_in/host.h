// What the stand-in asks of the program that runs it. runner/src/metal/host.rs has the same layouts.
#pragma once

namespace shaderlift {

// What the lanes that reached one SIMD-group function brought to it.
struct Exchange {
    unsigned active;
    unsigned values[32][4];
};

enum TextureOp : unsigned { Sample, Gather, Lod, Read, Write, Size };
enum Detail : unsigned { FromGradients, FromLevel };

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

// Other lanes run during a call that waits, so each such call restores this when it returns.
extern Lane* current;

}
