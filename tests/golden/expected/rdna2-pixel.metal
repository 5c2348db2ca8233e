// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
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

fragment Out main0(
	In in [[stage_in]],
	constant Images& images [[buffer(3)]],
	constant Samplers& samplers [[buffer(4)]])
{
	Out out = {};
	texture2d<float> t0 = images.t0;
	sampler s0 = samplers.s0;
	float v1 = in.v1y;
	float v2 = in.v1x;
	float4 v3 = t0.sample(s0, float2(v2, v1), level(0.0f), as_type<int2>(uint2(0xfffffffdu, 1u)));
	out.v0.x = v3.z;
	out.v0.y = v3.y;
	out.v0.z = v2;
	out.v0.w = v1;
	return out;
}
