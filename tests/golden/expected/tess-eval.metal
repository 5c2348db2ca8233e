// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp math_mode(safe)
#pragma METAL fp contract(off)
using namespace metal;

struct Out {
	float4 position [[position, invariant]];
	float v2x [[user(locn2_0)]];
	float v2y [[user(locn2_1)]];
	float v2z [[user(locn2_2)]];
	float v2w [[user(locn2_3)]];
	float size [[point_size]];
};

vertex Out main0(
	constant uint* root [[buffer(0)]],
	uint vertex_number [[vertex_id]])
{
	Out out = {};
	out.position.w = 1.0f;
	out.size = 1.0f;
	uint4 v1 = *reinterpret_cast<constant uint4*>(as_type<ulong>(uint2(root[198], root[199])) + ulong(vertex_number) * 16ul);
	float v2 = as_type<float>(v1.x);
	float v3 = as_type<float>(v1.y);
	uint v4 = v1.z;
	uint v5 = v1.w;
	uint v6 = root[202];
	uint v7 = v4 * v6;
	uint v8 = root[184];
	ulong v9 = as_type<ulong>(uint2(root[176], root[177]));
	uint v10 = root[186];
	uint v11 = root[187];
	uint v12 = popcount(v10);
	uint v13 = v6 + 0xffffffffu;
	bool v14 = (v8 & 8u) != 0u;
	ulong v15 = ulong((popcount(v8) + popcount(root[185])) << 4u);
	ulong v16 = ulong(select(0u, popcount(v8 & 7u) << 4u, v14));
	uint4 v17 = *reinterpret_cast<constant uint4*>(v9 + ulong(v7) * v15 + v16);
	ulong v18 = v9 + ulong(v7 + min(v13, 1u)) * v15 + v16;
	uint4 v19 = *reinterpret_cast<constant uint4*>(v18);
	ulong v20 = v9 + ulong(v7 + min(v13, 2u)) * v15 + v16;
	uint4 v21 = *reinterpret_cast<constant uint4*>(v20);
	float v22 = 1.0f - (v2 + v3);
	float v23 = fma(as_type<float>(select(0u, v21.x, v14)), v22, fma(as_type<float>(select(0u, v19.x, v14)), v3, as_type<float>(select(0u, v17.x, v14)) * v2));
	float v24 = fma(as_type<float>(select(0u, v21.y, v14)), v22, fma(as_type<float>(select(0u, v19.y, v14)), v3, as_type<float>(select(0u, v17.y, v14)) * v2));
	float v25 = fma(as_type<float>(select(0u, v21.z, v14)), v22, fma(as_type<float>(select(0u, v19.z, v14)), v3, as_type<float>(select(0u, v17.z, v14)) * v2));
	float v26 = fma(as_type<float>(select(0x3f800000u, v21.w, v14)), v22, fma(as_type<float>(select(0x3f800000u, v19.w, v14)), v3, as_type<float>(select(0x3f800000u, v17.w, v14)) * v2));
	bool v27 = (v10 & 64u) != 0u;
	ulong v28 = as_type<ulong>(uint2(root[180], root[181])) + ulong(v4) * ulong((v12 + popcount(v11)) << 4u);
	ulong v29 = v28 + ulong(select(0u, popcount(v10 & 63u) << 4u, v27));
	uint4 v30 = *reinterpret_cast<constant uint4*>(v29);
	bool v31 = (v11 & 2u) != 0u;
	ulong v32 = ulong(select(0u, (v12 + popcount(v11 & 1u)) << 4u, v31));
	uint4 v33 = *reinterpret_cast<constant uint4*>(v28 + v32);
	float v34 = as_type<float>(select(0u, v33.x, v31));
	out.v2x = fma(v34, 0.125f, fma(as_type<float>(select(0u, v30.x, v27)), 0.25f, v23 * 0.25f));
	out.v2y = fma(v34, 0.125f, fma(as_type<float>(select(0u, v30.y, v27)), 0.25f, v24 * 0.25f));
	out.v2z = fma(v34, 0.125f, fma(as_type<float>(select(0u, v30.z, v27)), 0.25f, v25 * 0.25f));
	out.v2w = fma(v34, 0.125f, fma(as_type<float>(select(0x3f800000u, v30.w, v27)), 0.25f, v26 * 0.25f));
	out.position.x = fma(fma(v2, 8.0f, float(int(v5 & 3u)) * 8.0f), 0.0625f, -1.0f);
	out.position.y = -fma(fma(v3, 4.0f, float(int(uint(int(v5) >> 2u))) * 4.0f), 0.25f, -1.0f);
	out.position.w = as_type<float>(0x3f800000u);
	out.position.z = select(0.5f, 0.75f, root[139] != 0u);
	return out;
}
