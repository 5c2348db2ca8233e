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
	ulong v11 = as_type<ulong>(uint2(root[178], root[179])) + ulong(v5 * 2u + v4) * 80ul;
	*reinterpret_cast<device uint4*>(v11) = uint4(0u, 0u, 0u, 0x3f800000u);
	ulong v12 = v11 + 16ul;
	*reinterpret_cast<device uint4*>(v12) = uint4(0u, 0u, 0u, 0x3f800000u);
	ulong v13 = v11 + 32ul;
	*reinterpret_cast<device uint4*>(v13) = uint4(0u, 0u, 0u, 0x3f800000u);
	ulong v14 = v11 + 48ul;
	*reinterpret_cast<device uint4*>(v14) = uint4(0u, 0u, 0u, 0x3f800000u);
	ulong v15 = v11 + 64ul;
	*reinterpret_cast<device uint4*>(v15) = uint4(0u, 0u, 0u, 0x3f800000u);
	if (v1 == v3) {
		ulong v16 = as_type<ulong>(uint2(root[180], root[181])) + ulong(v5) * 48ul;
		*reinterpret_cast<device uint*>(v16 + 4ul) = 0u;
		*reinterpret_cast<device uint*>(v16 + 8ul) = 0u;
		*reinterpret_cast<device uint*>(v16 + 12ul) = 0x3f800000u;
	}
	uint v17 = root[184];
	bool v18 = (v17 & 2u) != 0u;
	ulong v19 = ulong(v10 + min(1u - v4, v9 + 0xffffffffu)) * ulong((popcount(v17) + popcount(root[185])) << 4u);
	ulong v20 = as_type<ulong>(uint2(root[176], root[177])) + v19;
	ulong v21 = v20 + ulong(select(0u, popcount(v17 & 1u) << 4u, v18));
	uint4 v22 = *reinterpret_cast<device uint4*>(v21);
	*reinterpret_cast<device uint*>(v11) = select(0u, v22.x, v18);
	uint v23 = root[194];
	*reinterpret_cast<device uint*>(v11 + 4ul) = select(0u, v22.y, v18);
	*reinterpret_cast<device uint*>(v11 + 8ul) = select(0u, v22.z, v18);
	*reinterpret_cast<device uint*>(v11 + 12ul) = select(0x3f800000u, v22.w, v18);
	bool v24 = (v17 & 4u) != 0u;
	ulong v25 = v20 + ulong(select(0u, popcount(v17 & 3u) << 4u, v24));
	uint4 v26 = *reinterpret_cast<device uint4*>(v25);
	*reinterpret_cast<device uint*>(v12) = select(0u, v26.x, v24);
	*reinterpret_cast<device uint*>(v11 + 20ul) = select(0u, v26.y, v24);
	*reinterpret_cast<device uint*>(v11 + 24ul) = select(0u, v26.z, v24);
	*reinterpret_cast<device uint*>(v11 + 28ul) = select(0x3f800000u, v26.w, v24);
	bool v27 = (v17 & 16u) != 0u;
	ulong v28 = v20 + ulong(select(0u, popcount(v17 & 15u) << 4u, v27));
	uint4 v29 = *reinterpret_cast<device uint4*>(v28);
	*reinterpret_cast<device uint*>(v13) = select(0u, v29.x, v27);
	*reinterpret_cast<device uint*>(v11 + 36ul) = select(0u, v29.y, v27);
	*reinterpret_cast<device uint*>(v11 + 40ul) = select(0u, v29.z, v27);
	*reinterpret_cast<device uint*>(v11 + 44ul) = select(0x3f800000u, v29.w, v27);
	bool v30 = (v17 & 32u) != 0u;
	ulong v31 = v20 + ulong(select(0u, popcount(v17 & 31u) << 4u, v30));
	uint4 v32 = *reinterpret_cast<device uint4*>(v31);
	*reinterpret_cast<device uint*>(v14) = select(0u, v32.x, v30);
	*reinterpret_cast<device uint*>(v11 + 52ul) = select(0u, v32.y, v30);
	*reinterpret_cast<device uint*>(v11 + 56ul) = select(0u, v32.z, v30);
	*reinterpret_cast<device uint*>(v11 + 60ul) = select(0x3f800000u, v32.w, v30);
	bool v33 = (v17 & 128u) != 0u;
	ulong v34 = v20 + ulong(select(0u, popcount(v17 & 127u) << 4u, v33));
	uint4 v35 = *reinterpret_cast<device uint4*>(v34);
	*reinterpret_cast<device uint*>(v15) = select(0u, v35.x, v33);
	ulong v36 = ulong(v5);
	ulong v37 = as_type<ulong>(uint2(root[180], root[181])) + v36 * 48ul;
	*reinterpret_cast<device uint*>(v37) = v8;
	*reinterpret_cast<device uint*>(v37 + 28ul) = 0x3f800000u;
	uint v38 = v23 + 0xffffffffu;
	ulong v39 = as_type<ulong>(uint2(root[182], root[183])) + v36 * ulong(v38 << 2u);
	if (3u < v23) {
		*reinterpret_cast<device uchar2*>(v39 + 6ul) = as_type<uchar2>(ushort(0x3c00u));
	}
	*reinterpret_cast<device uint*>(v37 + 24ul) = 0x3f800000u;
	*reinterpret_cast<device uchar2*>(v39 + 4ul) = as_type<uchar2>(ushort(0x3c00u));
	*reinterpret_cast<device uint*>(v37 + 20ul) = 0x3f800000u;
	*reinterpret_cast<device uchar2*>(v39 + 2ul) = as_type<uchar2>(ushort(0x3c00u));
	*reinterpret_cast<device uint*>(v37 + 16ul) = 0x3f800000u;
	*reinterpret_cast<device uchar2*>(v39) = as_type<uchar2>(ushort(0x3c00u));
	*reinterpret_cast<device uint*>(v37 + 36ul) = 0x3f800000u;
	uint v40 = v23 + 1u;
	if (v40 < (v38 << 1u)) {
		*reinterpret_cast<device uchar2*>(v39 + ulong(v40 << 1u)) = as_type<uchar2>(ushort(0x3c00u));
	}
	*reinterpret_cast<device uint*>(v37 + 32ul) = 0x3f800000u;
	*reinterpret_cast<device uchar2*>(v39 + ulong(v23 << 1u)) = as_type<uchar2>(ushort(0x3c00u));
}
