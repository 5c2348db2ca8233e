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
	uint2 v13 = uint2(*reinterpret_cast<device packed_uint2*>(&b0[select(0u, root[224] + v5 * v12, v11) / 4]));
	uint2 v14 = uint2(select(0u, v13.x, v11), select(0u, v13.y, v11));
	uint v15 = v14.x;
	uint v16 = v14.y;
	uint v17 = min(v6, 0xfffffffeu);
	bool v18 = v17 < v10;
	uint2 v19 = uint2(*reinterpret_cast<device packed_uint2*>(&b0[select(0u, root[224] + v6 * v12, v18) / 4]));
	uint2 v20 = uint2(select(0u, v19.x, v18), select(0u, v19.y, v18));
	uint v21 = v20.x;
	uint v22 = v20.y;
	uint v23 = v2 & 15u;
	uint v24 = v3 & 15u;
	uint v25 = v2 & 48u;
	uint v26 = v3 & 48u;
	uint v27 = (v25 | ((v7 + 0xfffffffdu) & 15u)) & 31u;
	uint v28 = simd_shuffle(v15, ushort(v27));
	bool v29 = (v25 >> 5u) == 1u;
	uint v30 = simd_shuffle(v21, ushort(v27));
	uint v31 = (v26 | ((v8 + 0xfffffffdu) & 15u)) & 31u;
	uint v32 = simd_shuffle(v15, ushort(v31));
	bool v33 = (v26 >> 5u) == 1u;
	uint v34 = simd_shuffle(v21, ushort(v31));
	uint v35 = select(v22, select(v32, v34, v33), 3u <= v24);
	uint v36 = (v25 | ((v7 + 5u) & 15u)) & 31u;
	uint v37 = simd_shuffle(v15, ushort(v36));
	uint v38 = simd_shuffle(v21, ushort(v36));
	uint v39 = (v26 | ((v8 + 5u) & 15u)) & 31u;
	uint v40 = simd_shuffle(v15, ushort(v39));
	uint v41 = simd_shuffle(v21, ushort(v39));
	uint v42 = select(0u, select(v40, v41, v33), v24 < 11u);
	uint v43 = (v25 | ((v7 + 0xfffffffcu) & 15u)) & 31u;
	uint v44 = simd_shuffle(v15, ushort(v43));
	uint v45 = simd_shuffle(v21, ushort(v43));
	uint v46 = (v26 | ((v8 + 0xfffffffcu) & 15u)) & 31u;
	uint v47 = simd_shuffle(v15, ushort(v46));
	uint v48 = simd_shuffle(v21, ushort(v46));
	uint v49 = select(v47, v48, v33) ^ v22;
	uint v50 = v7 ^ 7u;
	uint v51 = v8 ^ 7u;
	uint v52 = v50 & 31u;
	uint v53 = simd_shuffle(v15, ushort(v52));
	uint v54 = simd_shuffle(v21, ushort(v52));
	uint v55 = v51 & 31u;
	uint v56 = simd_shuffle(v15, ushort(v55));
	uint v57 = simd_shuffle(v21, ushort(v55));
	uint v58 = select(v56, v57, (v51 >> 5u) == 1u);
	threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device);
	uint v59 = root[261];
	uint v60 = root[260];
	uint4 v61 = uint4(select(v16, select(v28, v30, v29), 3u <= v23), select(0u, select(v37, v38, v29), v23 < 11u), select(v44, v45, v29) ^ v16, select(v53, v54, (v50 >> 5u) == 1u));
	uint v62 = root[225] + v5 * v60;
	if (v9 < v59) {
		*reinterpret_cast<device packed_uint4*>(&b1[v62 / 4]) = v61;
	}
	uint4 v63 = uint4(v35, v42, v49, v58);
	uint v64 = root[225] + v6 * v60;
	if (v17 < v59) {
		*reinterpret_cast<device packed_uint4*>(&b1[v64 / 4]) = v63;
	}
}
