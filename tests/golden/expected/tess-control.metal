// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp math_mode(safe)
#pragma METAL fp contract(off)
using namespace metal;

[[max_total_threads_per_threadgroup(32)]]
kernel void main0(
	constant uint* root [[buffer(0)]],
	uint local_index [[thread_index_in_threadgroup]],
	uint3 group_id [[threadgroup_position_in_grid]])
{
	uint v1 = local_index;
	uint v2 = v1 >> 1u;
	uint v3 = v2 * 2u;
	uint v4 = v1 - v3;
	ulong v5 = as_type<ulong>(uint2(root[196], root[197]));
	uint v6;
	uint v7;
	uint v8;
	if (v5 != 0ul) {
		uint v9 = *reinterpret_cast<constant uint*>(v5 + 32ul);
		uint v10 = *reinterpret_cast<constant uint*>(v5 + 36ul);
		uint v11 = *reinterpret_cast<constant uint*>(v5 + 40ul);
		v6 = v9;
		v7 = v10;
		v8 = v11;
	} else {
		v6 = root[189];
		v7 = root[138];
		v8 = root[190];
	}
	uint v12 = root[188] + group_id.x * 16u + v2;
	if (v6 <= v12) {
		return;
	}
	uint v13 = v12 / v8;
	uint v14 = v12 - v13 * v8;
	uint v15 = v13 * v7 + v14 * root[191];
	uint v16 = root[194];
	uint v17 = root[184];
	uint v18 = (popcount(v17) + popcount(root[185])) << 4u;
	ulong v19 = as_type<ulong>(uint2(root[176], root[177]));
	ulong v20 = as_type<ulong>(uint2(root[180], root[181]));
	ulong v21 = as_type<ulong>(uint2(root[178], root[179])) + ulong(v12 * 2u + v4) * 80ul;
	*reinterpret_cast<device uint4*>(v21) = uint4(0u, 0u, 0u, 0x3f800000u);
	ulong v22 = v21 + 16ul;
	*reinterpret_cast<device uint4*>(v22) = uint4(0u, 0u, 0u, 0x3f800000u);
	ulong v23 = v21 + 32ul;
	*reinterpret_cast<device uint4*>(v23) = uint4(0u, 0u, 0u, 0x3f800000u);
	ulong v24 = v21 + 48ul;
	*reinterpret_cast<device uint4*>(v24) = uint4(0u, 0u, 0u, 0x3f800000u);
	ulong v25 = v21 + 64ul;
	*reinterpret_cast<device uint4*>(v25) = uint4(0u, 0u, 0u, 0x3f800000u);
	if (v1 == v3) {
		ulong v26 = v20 + ulong(v12) * 48ul;
		*reinterpret_cast<device uint*>(v26 + 4ul) = 0u;
		*reinterpret_cast<device uint*>(v26 + 8ul) = 0u;
		*reinterpret_cast<device uint*>(v26 + 12ul) = 0x3f800000u;
	}
	bool v27 = (v17 & 2u) != 0u;
	ulong v28 = v19 + ulong(v15 + min(1u - v4, v16 + 0xffffffffu)) * ulong(v18);
	ulong v29 = v28 + ulong(select(0u, popcount(v17 & 1u) << 4u, v27));
	uint4 v30 = *reinterpret_cast<constant uint4*>(v29);
	*reinterpret_cast<device uint*>(v21) = select(0u, v30.x, v27);
	*reinterpret_cast<device uint*>(v21 + 4ul) = select(0u, v30.y, v27);
	*reinterpret_cast<device uint*>(v21 + 8ul) = select(0u, v30.z, v27);
	*reinterpret_cast<device uint*>(v21 + 12ul) = select(0x3f800000u, v30.w, v27);
	bool v31 = (v17 & 4u) != 0u;
	ulong v32 = v28 + ulong(select(0u, popcount(v17 & 3u) << 4u, v31));
	uint4 v33 = *reinterpret_cast<constant uint4*>(v32);
	*reinterpret_cast<device uint*>(v22) = select(0u, v33.x, v31);
	*reinterpret_cast<device uint*>(v21 + 20ul) = select(0u, v33.y, v31);
	*reinterpret_cast<device uint*>(v21 + 24ul) = select(0u, v33.z, v31);
	*reinterpret_cast<device uint*>(v21 + 28ul) = select(0x3f800000u, v33.w, v31);
	bool v34 = (v17 & 16u) != 0u;
	ulong v35 = v28 + ulong(select(0u, popcount(v17 & 15u) << 4u, v34));
	uint4 v36 = *reinterpret_cast<constant uint4*>(v35);
	*reinterpret_cast<device uint*>(v23) = select(0u, v36.x, v34);
	*reinterpret_cast<device uint*>(v21 + 36ul) = select(0u, v36.y, v34);
	*reinterpret_cast<device uint*>(v21 + 40ul) = select(0u, v36.z, v34);
	*reinterpret_cast<device uint*>(v21 + 44ul) = select(0x3f800000u, v36.w, v34);
	bool v37 = (v17 & 32u) != 0u;
	ulong v38 = v28 + ulong(select(0u, popcount(v17 & 31u) << 4u, v37));
	uint4 v39 = *reinterpret_cast<constant uint4*>(v38);
	*reinterpret_cast<device uint*>(v24) = select(0u, v39.x, v37);
	*reinterpret_cast<device uint*>(v21 + 52ul) = select(0u, v39.y, v37);
	*reinterpret_cast<device uint*>(v21 + 56ul) = select(0u, v39.z, v37);
	*reinterpret_cast<device uint*>(v21 + 60ul) = select(0x3f800000u, v39.w, v37);
	bool v40 = (v17 & 128u) != 0u;
	ulong v41 = v28 + ulong(select(0u, popcount(v17 & 127u) << 4u, v40));
	uint4 v42 = *reinterpret_cast<constant uint4*>(v41);
	*reinterpret_cast<device uint*>(v25) = select(0u, v42.x, v40);
	ulong v43 = ulong(v12);
	ulong v44 = v20 + v43 * 48ul;
	*reinterpret_cast<device uint*>(v44) = v14;
	*reinterpret_cast<device uint*>(v44 + 28ul) = 0x3f800000u;
	ulong v45 = as_type<ulong>(uint2(root[182], root[183])) + v43 * ulong(root[201]);
	*reinterpret_cast<device uint*>(v45 + 12ul) = 0x3f800000u;
	*reinterpret_cast<device uint*>(v44 + 24ul) = 0x3f800000u;
	*reinterpret_cast<device uint*>(v45 + 8ul) = 0x3f800000u;
	*reinterpret_cast<device uint*>(v44 + 20ul) = 0x3f800000u;
	*reinterpret_cast<device uint*>(v45 + 4ul) = 0x3f800000u;
	*reinterpret_cast<device uint*>(v44 + 16ul) = 0x3f800000u;
	*reinterpret_cast<device uint*>(v45) = 0x3f800000u;
	*reinterpret_cast<device uint*>(v44 + 36ul) = 0x3f800000u;
	*reinterpret_cast<device uint*>(v45 + 20ul) = 0x3f800000u;
	*reinterpret_cast<device uint*>(v44 + 32ul) = 0x3f800000u;
	*reinterpret_cast<device uint*>(v45 + 16ul) = 0x3f800000u;
}
