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
	uint v6 = ((v4 & 31u) << 4u) + 256u;
	uint v7 = root[64];
	bool v8 = v6 < v7;
	uint4 v9 = reinterpret_cast<constant uint4*>(c2)[select(0u, v6, v8) / 16];
	uint v10 = ((((v4 >> 5u) << 4u) + 448u) & 0xfffffff0u) + 256u;
	bool v11 = v10 < v7;
	uint4 v12 = reinterpret_cast<constant uint4*>(c2)[select(0u, v10, v11) / 16];
	float v13 = float((select(0u, v9.z, v8) ^ (select(0u, v12.y, v11) & v5)) & 3u);
	float4 v14 = t0.sample(s0, float2((v2 + 0.3f) * 0.0625f, 0.5f), min(uint(rint(v13)), 0xffffu));
	uint v15 = extract_bits(select(0u, v9.x, v8) ^ (select(0u, v12.w, v11) & v5), 7u, 7u) + 0xffffffc0u;
	float v16 = abs(float(int(v15)) * 0.0625f) + 1.0f;
	float4 v17 = t1.sample(s1, float2(fma(v2, 2.0f, 0.3f) * 0.0625f * v16 * fast::divide(1.0f, v16), 0.5f));
	out.v0.x = fma(v17.y, 0.5f, v14.w * 0.5f);
	out.v0.y = fma(v17.z, 0.5f, v14.x * 0.5f);
	out.v0.z = fma(v17.w, 0.5f, v14.z * 0.5f);
	out.v0.w = fma(v17.x, 0.5f, v14.y * 0.5f);
	return out;
}
