// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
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
	float v1 = frag_coord.y;
	float v2 = frag_coord.x;
	uint v3 = select(uint(precise::max(v2, 0.0f)), 0xffffffffu, v2 >= 4294967300.0f);
	uint v4 = (select(uint(precise::max(v1, 0.0f)), 0xffffffffu, v1 >= 4294967300.0f) << 4u) + v3;
	uint v5 = select(select(v3, 0xffffffffu, 32u <= v4), 0u, v4 < 32u);
	uint v6 = (v4 & 31u) << 4u;
	uint v7 = v6 + 256u;
	bool v8 = v7 < root[64];
	uint v9 = c2[select(0u, v7, v8) / 4];
	uint v10 = v6 + 264u;
	bool v11 = v10 < root[64];
	uint v12 = c2[select(0u, v10, v11) / 4];
	uint v13 = (((v4 >> 5u) << 4u) + 448u) & 0xfffffff0u;
	uint v14 = v13 + 260u;
	bool v15 = v14 < root[64];
	uint v16 = c2[select(0u, v14, v15) / 4];
	uint v17 = v13 + 268u;
	bool v18 = v17 < root[64];
	uint v19 = c2[select(0u, v17, v18) / 4];
	float v20 = rint(float((select(0u, v12, v11) ^ (select(0u, v16, v15) & v5)) & 3u));
	float4 v21 = t0.sample(s0, float2((v2 + 0.3f) * 0.0625f, 0.5f), min(select(uint(precise::max(v20, 0.0f)), 0xffffffffu, v20 >= 4294967300.0f), 0xffffu));
	float v22 = float(int(extract_bits(select(0u, v9, v8) ^ (select(0u, v19, v18) & v5), 7u, 7u) + 0xffffffc0u));
	float v23 = abs(v22 * 0.0625f) + 1.0f;
	float4 v24 = t1.sample(s1, float2(fma(v2, 2.0f, 0.3f) * 0.0625f * v23 * (1.0f / v23), 0.5f));
	out.v0.x = fma(v24.y, 0.5f, v21.w * 0.5f);
	out.v0.y = fma(v24.z, 0.5f, v21.x * 0.5f);
	out.v0.z = fma(v24.w, 0.5f, v21.z * 0.5f);
	out.v0.w = fma(v24.x, 0.5f, v21.y * 0.5f);
	return out;
}
