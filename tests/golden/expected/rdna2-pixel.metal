// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp math_mode(safe)
#pragma METAL fp contract(off)
using namespace metal;

struct In {
	float v1x [[user(locn1_0)]];
	float v1y [[user(locn1_1)]];
};

struct Out {
	float4 v0 [[color(0)]];
};

struct Images {
	texture2d<float> t0;
};

struct Samplers {
	sampler s0;
};

static inline float lod_bias(constant uint* address, uint index) {
	ulong table = as_type<ulong>(uint2(address[0], address[1]));
	return table == 0ul ? 0.0f : reinterpret_cast<constant float*>(table)[index];
}

fragment Out main0(
	In in [[stage_in]],
	constant uint* root [[buffer(0)]],
	constant Images& images [[buffer(3)]],
	constant Samplers& samplers [[buffer(4)]])
{
	Out out = {};
	texture2d<float> t0 = images.t0;
	sampler s0 = samplers.s0;
	float s0_bias = lod_bias(root + 18, 0u);
	float v1 = in.v1y;
	float v2 = in.v1x;
	float4 v3 = t0.sample(s0, float2(v2, v1), level(s0_bias), as_type<int2>(uint2(0xfffffffdu, 1u)));
	out.v0.x = v3.z;
	out.v0.y = v3.y;
	out.v0.z = v2;
	out.v0.w = v1;
	return out;
}
