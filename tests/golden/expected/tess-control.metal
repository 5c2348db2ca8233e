// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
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
	uint v5 = root[188] + group_id.x * 16u + v2;
	if (root[189] <= v5) {
		return;
	}
	uint v6 = root[190];
	uint v7 = v5 / v6;
	uint v8 = v5 - v7 * v6;
	uint v9 = root[191];
	uint v10 = v7 * root[138] + v8 * v9;
	uint v11 = root[184];
	uint v12 = (popcount(v11) + popcount(root[185])) << 4u;
	ulong v13 = as_type<ulong>(uint2(root[176], root[177]));
	ulong v14 = as_type<ulong>(uint2(root[180], root[181]));
	ulong v15 = as_type<ulong>(uint2(root[178], root[179])) + ulong(v5 * 2u + v4) * 80ul;
	*reinterpret_cast<device uint4*>(v15) = uint4(0u, 0u, 0u, 0x3f800000u);
	ulong v16 = v15 + 16ul;
	*reinterpret_cast<device uint4*>(v16) = uint4(0u, 0u, 0u, 0x3f800000u);
	ulong v17 = v15 + 32ul;
	*reinterpret_cast<device uint4*>(v17) = uint4(0u, 0u, 0u, 0x3f800000u);
	ulong v18 = v15 + 48ul;
	*reinterpret_cast<device uint4*>(v18) = uint4(0u, 0u, 0u, 0x3f800000u);
	ulong v19 = v15 + 64ul;
	*reinterpret_cast<device uint4*>(v19) = uint4(0u, 0u, 0u, 0x3f800000u);
	if (v1 == v3) {
		ulong v20 = v14 + ulong(v5) * 48ul;
		*reinterpret_cast<device uint*>(v20 + 4ul) = 0u;
		*reinterpret_cast<device uint*>(v20 + 8ul) = 0u;
		*reinterpret_cast<device uint*>(v20 + 12ul) = 0x3f800000u;
	}
	bool v21 = (v11 & 2u) != 0u;
	ulong v22 = v13 + ulong(v10 + min(1u - v4, v9 + 0xffffffffu)) * ulong(v12);
	ulong v23 = v22 + ulong(select(0u, popcount(v11 & 1u) << 4u, v21));
	uint4 v24 = *reinterpret_cast<constant uint4*>(v23);
	*reinterpret_cast<device uint*>(v15) = select(0u, v24.x, v21);
	uint v25 = root[194];
	*reinterpret_cast<device uint*>(v15 + 4ul) = select(0u, v24.y, v21);
	*reinterpret_cast<device uint*>(v15 + 8ul) = select(0u, v24.z, v21);
	*reinterpret_cast<device uint*>(v15 + 12ul) = select(0x3f800000u, v24.w, v21);
	bool v26 = (v11 & 4u) != 0u;
	ulong v27 = v22 + ulong(select(0u, popcount(v11 & 3u) << 4u, v26));
	uint4 v28 = *reinterpret_cast<constant uint4*>(v27);
	*reinterpret_cast<device uint*>(v16) = select(0u, v28.x, v26);
	*reinterpret_cast<device uint*>(v15 + 20ul) = select(0u, v28.y, v26);
	*reinterpret_cast<device uint*>(v15 + 24ul) = select(0u, v28.z, v26);
	*reinterpret_cast<device uint*>(v15 + 28ul) = select(0x3f800000u, v28.w, v26);
	bool v29 = (v11 & 16u) != 0u;
	ulong v30 = v22 + ulong(select(0u, popcount(v11 & 15u) << 4u, v29));
	uint4 v31 = *reinterpret_cast<constant uint4*>(v30);
	*reinterpret_cast<device uint*>(v17) = select(0u, v31.x, v29);
	*reinterpret_cast<device uint*>(v15 + 36ul) = select(0u, v31.y, v29);
	*reinterpret_cast<device uint*>(v15 + 40ul) = select(0u, v31.z, v29);
	*reinterpret_cast<device uint*>(v15 + 44ul) = select(0x3f800000u, v31.w, v29);
	bool v32 = (v11 & 32u) != 0u;
	ulong v33 = v22 + ulong(select(0u, popcount(v11 & 31u) << 4u, v32));
	uint4 v34 = *reinterpret_cast<constant uint4*>(v33);
	*reinterpret_cast<device uint*>(v18) = select(0u, v34.x, v32);
	*reinterpret_cast<device uint*>(v15 + 52ul) = select(0u, v34.y, v32);
	*reinterpret_cast<device uint*>(v15 + 56ul) = select(0u, v34.z, v32);
	*reinterpret_cast<device uint*>(v15 + 60ul) = select(0x3f800000u, v34.w, v32);
	bool v35 = (v11 & 128u) != 0u;
	ulong v36 = v22 + ulong(select(0u, popcount(v11 & 127u) << 4u, v35));
	uint4 v37 = *reinterpret_cast<constant uint4*>(v36);
	*reinterpret_cast<device uint*>(v19) = select(0u, v37.x, v35);
	ulong v38 = ulong(v5);
	ulong v39 = v14 + v38 * 48ul;
	*reinterpret_cast<device uint*>(v39) = v8;
	*reinterpret_cast<device uint*>(v39 + 28ul) = 0x3f800000u;
	uint v40 = v25 + 0xffffffffu;
	ulong v41 = as_type<ulong>(uint2(root[182], root[183])) + v38 * ulong(v40 << 2u);
	if (3u < v25) {
		*reinterpret_cast<device uchar2*>(v41 + 6ul) = as_type<uchar2>(ushort(0x3c00u));
	}
	*reinterpret_cast<device uint*>(v39 + 24ul) = 0x3f800000u;
	*reinterpret_cast<device uchar2*>(v41 + 4ul) = as_type<uchar2>(ushort(0x3c00u));
	*reinterpret_cast<device uint*>(v39 + 20ul) = 0x3f800000u;
	*reinterpret_cast<device uchar2*>(v41 + 2ul) = as_type<uchar2>(ushort(0x3c00u));
	*reinterpret_cast<device uint*>(v39 + 16ul) = 0x3f800000u;
	*reinterpret_cast<device uchar2*>(v41) = as_type<uchar2>(ushort(0x3c00u));
	*reinterpret_cast<device uint*>(v39 + 36ul) = 0x3f800000u;
	uint v42 = v25 + 1u;
	if (v42 < (v40 << 1u)) {
		*reinterpret_cast<device uchar2*>(v41 + ulong(v42 << 1u)) = as_type<uchar2>(ushort(0x3c00u));
	}
	*reinterpret_cast<device uint*>(v39 + 32ul) = 0x3f800000u;
	*reinterpret_cast<device uchar2*>(v41 + ulong(v25 << 1u)) = as_type<uchar2>(ushort(0x3c00u));
}
