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
	uint v8 = root[64];
	bool v9 = v7 < v8;
	uint v10 = c2[select(0u, v7, v9) / 4];
	uint v11 = v6 + 264u;
	bool v12 = v11 < v8;
	uint v13 = c2[select(0u, v11, v12) / 4];
	uint v14 = (((v4 >> 5u) << 4u) + 448u) & 0xfffffff0u;
	uint v15 = v14 + 260u;
	bool v16 = v15 < v8;
	uint v17 = c2[select(0u, v15, v16) / 4];
	uint v18 = v14 + 268u;
	bool v19 = v18 < v8;
	uint v20 = c2[select(0u, v18, v19) / 4];
	float v21 = rint(float((select(0u, v13, v12) ^ (select(0u, v17, v16) & v5)) & 3u));
	float4 v22 = t0.sample(s0, float2((v2 + 0.3f) * 0.0625f, 0.5f), min(select(uint(precise::max(v21, 0.0f)), 0xffffffffu, v21 >= 4294967300.0f), 0xffffu));
	float v23 = float(int(extract_bits(select(0u, v10, v9) ^ (select(0u, v20, v19) & v5), 7u, 7u) + 0xffffffc0u));
	float v24 = abs(v23 * 0.0625f) + 1.0f;
	float4 v25 = t1.sample(s1, float2(fma(v2, 2.0f, 0.3f) * 0.0625f * v24 * (1.0f / v24), 0.5f));
	out.v0.x = fma(v25.y, 0.5f, v22.w * 0.5f);
	out.v0.y = fma(v25.z, 0.5f, v22.x * 0.5f);
	out.v0.z = fma(v25.w, 0.5f, v22.z * 0.5f);
	out.v0.w = fma(v25.x, 0.5f, v22.y * 0.5f);
	return out;
}
