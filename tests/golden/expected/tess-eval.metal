// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp contract(off)
using namespace metal;

struct Out {
	float4 position [[position, invariant]];
	float v2x [[user(locn2_0)]];
	float v2y [[user(locn2_1)]];
	float v2z [[user(locn2_2)]];
	float v2w [[user(locn2_3)]];
};

[[patch(triangle, 0)]]
vertex Out main0(
	constant uint* root [[buffer(0)]],
	uint patch_index [[patch_id]],
	float3 tess_coord [[position_in_patch]])
{
	Out out = {};
	out.position.w = 1.0f;
	uint v1 = patch_index;
	uint v2 = root[190];
	uint v3 = v1 / v2;
	uint v4 = v1 - v3 * v2;
	uint v5 = root[191];
	uint v6 = v3 * root[138] + v4 * v5;
	uint v7 = root[184];
	ulong v8 = as_type<ulong>(uint2(root[176], root[177]));
	uint v9 = root[186];
	uint v10 = root[187];
	uint v11 = popcount(v9);
	uint v12 = v5 + 0xffffffffu;
	bool v13 = (v7 & 8u) != 0u;
	ulong v14 = ulong((popcount(v7) + popcount(root[185])) << 4u);
	ulong v15 = ulong(select(0u, popcount(v7 & 7u) << 4u, v13));
	uint4 v16 = *reinterpret_cast<constant uint4*>(v8 + ulong(v6) * v14 + v15);
	float v17 = tess_coord.x;
	float v18 = tess_coord.y;
	ulong v19 = v8 + ulong(v6 + min(v12, 1u)) * v14 + v15;
	uint4 v20 = *reinterpret_cast<constant uint4*>(v19);
	ulong v21 = v8 + ulong(v6 + min(v12, 2u)) * v14 + v15;
	uint4 v22 = *reinterpret_cast<constant uint4*>(v21);
	float v23 = 1.0f - (v17 + v18);
	float v24 = fma(as_type<float>(select(0u, v22.x, v13)), v23, fma(as_type<float>(select(0u, v20.x, v13)), v18, as_type<float>(select(0u, v16.x, v13)) * v17));
	float v25 = fma(as_type<float>(select(0u, v22.y, v13)), v23, fma(as_type<float>(select(0u, v20.y, v13)), v18, as_type<float>(select(0u, v16.y, v13)) * v17));
	float v26 = fma(as_type<float>(select(0u, v22.z, v13)), v23, fma(as_type<float>(select(0u, v20.z, v13)), v18, as_type<float>(select(0u, v16.z, v13)) * v17));
	float v27 = fma(as_type<float>(select(0x3f800000u, v22.w, v13)), v23, fma(as_type<float>(select(0x3f800000u, v20.w, v13)), v18, as_type<float>(select(0x3f800000u, v16.w, v13)) * v17));
	bool v28 = (v9 & 64u) != 0u;
	ulong v29 = as_type<ulong>(uint2(root[180], root[181])) + ulong(v1) * ulong((v11 + popcount(v10)) << 4u);
	ulong v30 = v29 + ulong(select(0u, popcount(v9 & 63u) << 4u, v28));
	uint4 v31 = *reinterpret_cast<constant uint4*>(v30);
	bool v32 = (v10 & 2u) != 0u;
	ulong v33 = ulong(select(0u, (v11 + popcount(v10 & 1u)) << 4u, v32));
	uint4 v34 = *reinterpret_cast<constant uint4*>(v29 + v33);
	float v35 = as_type<float>(select(0u, v34.x, v32));
	out.v2x = fma(v35, 0.125f, fma(as_type<float>(select(0u, v31.x, v28)), 0.25f, v24 * 0.25f));
	out.v2y = fma(v35, 0.125f, fma(as_type<float>(select(0u, v31.y, v28)), 0.25f, v25 * 0.25f));
	out.v2z = fma(v35, 0.125f, fma(as_type<float>(select(0u, v31.z, v28)), 0.25f, v26 * 0.25f));
	out.v2w = fma(v35, 0.125f, fma(as_type<float>(select(0x3f800000u, v31.w, v28)), 0.25f, v27 * 0.25f));
	out.position.x = fma(fma(v17, 8.0f, float(int(v4 & 3u)) * 8.0f), 0.0625f, -1.0f);
	out.position.y = -fma(fma(v18, 4.0f, float(int(uint(int(v4) >> 2u))) * 4.0f), 0.25f, -1.0f);
	out.position.w = as_type<float>(0x3f800000u);
	out.position.z = select(0.5f, 0.75f, root[139] != 0u);
	return out;
}
