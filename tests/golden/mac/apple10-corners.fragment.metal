// Made by shaderlift. Compile with -std=metal4.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp math_mode(safe)
#pragma METAL fp contract(off)
using namespace metal;

struct In {
	vertex_value<float> v0x [[user(locn0_0)]];
};

struct Out {
	float4 v0 [[color(0)]];
};

struct Banks {
	constant uint* c0;
};

static inline float at_corner(vertex_value<float> input, uint corner) {
	float later = select(input.get(vertex_index::third), input.get(vertex_index::second), corner == 1u);
	return select(later, input.get(vertex_index::first), corner == 0u);
}

fragment Out main0(
	In in [[stage_in]],
	constant Banks& banks [[buffer(1)]])
{
	Out out = {};
	constant uint* c0 = banks.c0;
	out.v0.x = at_corner(in.v0x, c0[0]);
	return out;
}
