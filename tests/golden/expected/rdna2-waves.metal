// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp math_mode(safe)
#pragma METAL fp contract(off)
using namespace metal;

struct Buffers {
	device uint* b0;
	device uint* b1;
};

[[max_total_threads_per_threadgroup(32)]]
kernel void main0(
	constant uint* root [[buffer(0)]],
	constant Buffers& buffers [[buffer(7)]],
	uint3 group_id [[threadgroup_position_in_grid]],
	uint lane [[thread_index_in_simdgroup]],
	uint warp [[simdgroup_index_in_threadgroup]])
{
	device uint* b0 = buffers.b0;
	device uint* b1 = buffers.b1;
	uint v1 = warp * 32u + lane;
	uint v2 = ((v1 & 0xffffffe0u) * 2u) | (v1 & 31u);
	uint v3 = v2 | 32u;
	uint v4 = (group_id.x & 0xffffffu) * 64u;
	uint v5 = v4 + v2;
	uint v6 = v4 + v3;
	uint v7 = v2 & 63u;
	uint v8 = v3 & 63u;
	uint v9 = min(v5, 0xfffffffeu);
	uint v10 = root[257];
	bool v11 = v9 < v10;
	uint v12 = root[256];
	uint v13 = root[224];
	uint2 v14 = uint2(*reinterpret_cast<device packed_uint2*>(&b0[select(0u, v13 + v5 * v12, v11) / 4]));
	uint2 v15 = uint2(select(0u, v14.x, v11), select(0u, v14.y, v11));
	uint v16 = v15.x;
	uint v17 = v15.y;
	uint v18 = min(v6, 0xfffffffeu);
	bool v19 = v18 < v10;
	uint2 v20 = uint2(*reinterpret_cast<device packed_uint2*>(&b0[select(0u, v13 + v6 * v12, v19) / 4]));
	uint2 v21 = uint2(select(0u, v20.x, v19), select(0u, v20.y, v19));
	uint v22 = v21.x;
	uint v23 = v21.y;
	uint v24 = v2 & 15u;
	uint v25 = v3 & 15u;
	uint v26 = v2 & 48u;
	uint v27 = v3 & 48u;
	uint v28 = (v26 | ((v7 + 0xfffffffdu) & 15u)) & 31u;
	uint v29 = simd_shuffle(v16, ushort(v28));
	bool v30 = (v26 >> 5u) == 1u;
	uint v31 = simd_shuffle(v22, ushort(v28));
	uint v32 = (v27 | ((v8 + 0xfffffffdu) & 15u)) & 31u;
	uint v33 = simd_shuffle(v16, ushort(v32));
	bool v34 = (v27 >> 5u) == 1u;
	uint v35 = simd_shuffle(v22, ushort(v32));
	uint v36 = select(v23, select(v33, v35, v34), 3u <= v25);
	uint v37 = (v26 | ((v7 + 5u) & 15u)) & 31u;
	uint v38 = simd_shuffle(v16, ushort(v37));
	uint v39 = simd_shuffle(v22, ushort(v37));
	uint v40 = (v27 | ((v8 + 5u) & 15u)) & 31u;
	uint v41 = simd_shuffle(v16, ushort(v40));
	uint v42 = simd_shuffle(v22, ushort(v40));
	uint v43 = select(0u, select(v41, v42, v34), v25 < 11u);
	uint v44 = (v26 | ((v7 + 0xfffffffcu) & 15u)) & 31u;
	uint v45 = simd_shuffle(v16, ushort(v44));
	uint v46 = simd_shuffle(v22, ushort(v44));
	uint v47 = (v27 | ((v8 + 0xfffffffcu) & 15u)) & 31u;
	uint v48 = simd_shuffle(v16, ushort(v47));
	uint v49 = simd_shuffle(v22, ushort(v47));
	uint v50 = select(v48, v49, v34) ^ v23;
	uint v51 = v7 ^ 7u;
	uint v52 = v8 ^ 7u;
	uint v53 = v51 & 31u;
	uint v54 = simd_shuffle(v16, ushort(v53));
	uint v55 = simd_shuffle(v22, ushort(v53));
	uint v56 = v52 & 31u;
	uint v57 = simd_shuffle(v16, ushort(v56));
	uint v58 = simd_shuffle(v22, ushort(v56));
	uint v59 = select(v57, v58, (v52 >> 5u) == 1u);
	threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device);
	uint v60 = root[261];
	uint v61 = root[260];
	uint4 v62 = uint4(select(v17, select(v29, v31, v30), 3u <= v24), select(0u, select(v38, v39, v30), v24 < 11u), select(v45, v46, v30) ^ v17, select(v54, v55, (v51 >> 5u) == 1u));
	uint v63 = root[225];
	uint v64 = v63 + v5 * v61;
	if (v9 < v60) {
		*reinterpret_cast<device packed_uint4*>(&b1[v64 / 4]) = v62;
	}
	uint4 v65 = uint4(v36, v43, v50, v59);
	uint v66 = v63 + v6 * v61;
	if (v18 < v60) {
		*reinterpret_cast<device packed_uint4*>(&b1[v66 / 4]) = v65;
	}
}
