// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp math_mode(safe)
#pragma METAL fp contract(off)
using namespace metal;

struct Out {
	float4 v0 [[color(0)]];
};

struct Banks {
	constant uint* c2;
};

struct Images {
	texture2d_array<float> t0;
	texture2d<float> t1;
};

struct Samplers {
	sampler s0;
	sampler s1;
};

static inline float lod_bias(constant uint* address, uint index) {
	ulong table = as_type<ulong>(uint2(address[0], address[1]));
	return table == 0ul ? 0.0f : reinterpret_cast<constant float*>(table)[index];
}

fragment Out main0(
	constant uint* root [[buffer(0)]],
	constant Banks& banks [[buffer(1)]],
	constant Images& images [[buffer(3)]],
	constant Samplers& samplers [[buffer(4)]],
	float4 frag_coord [[position]])
{
	Out out = {};
	constant uint* c2 = banks.c2;
	texture2d_array<float> t0 = images.t0;
	texture2d<float> t1 = images.t1;
	sampler s0 = samplers.s0;
	sampler s1 = samplers.s1;
	float s0_bias = lod_bias(root + 18, 0u);
	float s1_bias = lod_bias(root + 18, 1u);
	float v1 = frag_coord.x;
	uint v2 = uint(v1);
	uint v3 = (uint(frag_coord.y) << 4u) + v2;
	uint v4 = select(select(v2, 0xffffffffu, 32u <= v3), 0u, v3 < 32u);
	uint v5 = ((v3 & 31u) << 4u) + 256u;
	uint v6 = root[64];
	bool v7 = v5 < v6;
	uint4 v8 = reinterpret_cast<constant uint4*>(c2)[select(0u, v5, v7) / 16];
	uint v9 = ((((v3 >> 5u) << 4u) + 448u) & 0xfffffff0u) + 256u;
	bool v10 = v9 < v6;
	uint4 v11 = reinterpret_cast<constant uint4*>(c2)[select(0u, v9, v10) / 16];
	float v12 = float((select(0u, v8.z, v7) ^ (select(0u, v11.y, v10) & v4)) & 3u);
	float4 v13 = t0.sample(s0, float2((v1 + 0.3f) * 0.0625f, 0.5f), min(uint(rint(v12)), 0xffffu), bias(s0_bias));
	uint v14 = extract_bits(select(0u, v8.x, v7) ^ (select(0u, v11.w, v10) & v4), 7u, 7u) + 0xffffffc0u;
	float v15 = abs(float(int(v14)) * 0.0625f) + 1.0f;
	float4 v16 = t1.sample(s1, float2(fma(v1, 2.0f, 0.3f) * 0.0625f * v15 * fast::divide(1.0f, v15), 0.5f), bias(s1_bias));
	out.v0.x = fma(v16.y, 0.5f, v13.w * 0.5f);
	out.v0.y = fma(v16.z, 0.5f, v13.x * 0.5f);
	out.v0.z = fma(v16.w, 0.5f, v13.z * 0.5f);
	out.v0.w = fma(v16.x, 0.5f, v13.y * 0.5f);
	return out;
}
