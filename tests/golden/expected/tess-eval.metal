// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp contract(off)
using namespace metal;

struct Out {
	float4 position [[position, invariant]];
	float4 v2 [[user(locn2)]];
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
	uint v7 = v5 + 0xffffffffu;
	uint v8 = root[184];
	bool v9 = (v8 & 8u) != 0u;
	ulong v10 = as_type<ulong>(uint2(root[176], root[177]));
	ulong v11 = ulong((popcount(v8) + popcount(root[185])) << 4u);
	ulong v12 = ulong(select(0u, popcount(v8 & 7u) << 4u, v9));
	uint4 v13 = *reinterpret_cast<device uint4*>(v10 + ulong(v6) * v11 + v12);
	float v14 = tess_coord.x;
	float v15 = tess_coord.y;
	ulong v16 = v10 + ulong(v6 + min(v7, 1u)) * v11 + v12;
	uint4 v17 = *reinterpret_cast<device uint4*>(v16);
	ulong v18 = v10 + ulong(v6 + min(v7, 2u)) * v11 + v12;
	uint4 v19 = *reinterpret_cast<device uint4*>(v18);
	float v20 = 1.0f - (v14 + v15);
	float v21 = fma(as_type<float>(select(0u, v19.x, v9)), v20, fma(as_type<float>(select(0u, v17.x, v9)), v15, as_type<float>(select(0u, v13.x, v9)) * v14));
	float v22 = fma(as_type<float>(select(0u, v19.y, v9)), v20, fma(as_type<float>(select(0u, v17.y, v9)), v15, as_type<float>(select(0u, v13.y, v9)) * v14));
	float v23 = fma(as_type<float>(select(0u, v19.z, v9)), v20, fma(as_type<float>(select(0u, v17.z, v9)), v15, as_type<float>(select(0u, v13.z, v9)) * v14));
	float v24 = fma(as_type<float>(select(0x3f800000u, v19.w, v9)), v20, fma(as_type<float>(select(0x3f800000u, v17.w, v9)), v15, as_type<float>(select(0x3f800000u, v13.w, v9)) * v14));
	uint v25 = root[186];
	uint v26 = root[187];
	uint v27 = popcount(v25);
	bool v28 = (v25 & 64u) != 0u;
	ulong v29 = as_type<ulong>(uint2(root[180], root[181])) + ulong(v1) * ulong((v27 + popcount(v26)) << 4u);
	ulong v30 = v29 + ulong(select(0u, popcount(v25 & 63u) << 4u, v28));
	uint4 v31 = *reinterpret_cast<device uint4*>(v30);
	bool v32 = (v26 & 2u) != 0u;
	ulong v33 = ulong(select(0u, (v27 + popcount(v26 & 1u)) << 4u, v32));
	uint4 v34 = *reinterpret_cast<device uint4*>(v29 + v33);
	float v35 = as_type<float>(select(0u, v34.x, v32));
	out.v2.x = fma(v35, 0.125f, fma(as_type<float>(select(0u, v31.x, v28)), 0.25f, v21 * 0.25f));
	out.v2.y = fma(v35, 0.125f, fma(as_type<float>(select(0u, v31.y, v28)), 0.25f, v22 * 0.25f));
	out.v2.z = fma(v35, 0.125f, fma(as_type<float>(select(0u, v31.z, v28)), 0.25f, v23 * 0.25f));
	out.v2.w = fma(v35, 0.125f, fma(as_type<float>(select(0x3f800000u, v31.w, v28)), 0.25f, v24 * 0.25f));
	out.position.x = fma(fma(v14, 8.0f, float(int(v4 & 3u)) * 8.0f), 0.0625f, -1.0f);
	out.position.y = -fma(fma(v15, 4.0f, float(int(uint(int(v4) >> 2u))) * 4.0f), 0.25f, -1.0f);
	out.position.w = as_type<float>(0x3f800000u);
	out.position.z = select(0.5f, 0.75f, root[139] != 0u);
	return out;
}
