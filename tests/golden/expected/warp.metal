// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp contract(off)
using namespace metal;

struct Banks {
	constant uint* c2;
};

struct Buffers {
	device uint* b0;
};

[[max_total_threads_per_threadgroup(64)]]
kernel void main0(
	constant uint* root [[buffer(0)]],
	constant Banks& banks [[buffer(1)]],
	constant Buffers& buffers [[buffer(7)]],
	uint3 group_id [[threadgroup_position_in_grid]],
	uint3 group_count [[threadgroups_per_grid]],
	uint lane [[thread_index_in_simdgroup]],
	uint warp [[simdgroup_index_in_threadgroup]])
{
	constant uint* c2 = banks.c2;
	device uint* b0 = buffers.b0;
	uint v1 = lane;
	uint v2 = warp * 32u + v1;
	uint v3 = (group_count.x * (group_count.y * group_id.z + group_id.y) + group_id.x) << 6u;
	uint v4 = v3 + v2;
	uint v5 = select(select(v2, 0xffffffffu, 32u <= v4), 0u, v4 < 32u);
	uint v6 = (v4 & 31u) << 4u;
	uint v7 = v6 + 256u;
	bool v8 = v7 < root[64];
	uint v9 = c2[select(0u, v7, v8) / 4];
	uint v10 = v6 + 260u;
	bool v11 = v10 < root[64];
	uint v12 = c2[select(0u, v10, v11) / 4];
	uint v13 = v4 >> 5u;
	uint v14 = ((v13 << 4u) + 448u) & 0xfffffff0u;
	uint v15 = v14 + 256u;
	bool v16 = v15 < root[64];
	uint v17 = c2[select(0u, v15, v16) / 4];
	uint v18 = v14 + 268u;
	bool v19 = v18 < root[64];
	uint v20 = c2[select(0u, v18, v19) / 4];
	uint v21 = (((v4 << 3u) - v4 + v13 + 3u) & 31u) << 4u;
	uint v22 = v21 + 256u;
	bool v23 = v22 < root[64];
	uint v24 = c2[select(0u, v22, v23) / 4];
	bool v25 = (((v4 << 2u) + v4 + (select(0u, v9, v8) ^ (select(0u, v20, v19) & v5))) & 8u) != 0u;
	uint v26 = simd_or(uint(v25) << lane);
	uint v27 = (v1 << 8u) + popcount(v26 & ~(0xffffffffu << (v1 & 31u)));
	uint v28 = simd_shuffle(select(0u, v24, v23) + v4, ushort(c2[0] & 31u));
	uint v29 = simd_shuffle(select(0u, v12, v11) ^ (select(0u, v17, v16) & v5), ushort(11u));
	uint v30 = v28 + v29;
	bool v31 = simd_any(v4 == 86u);
	bool v32 = simd_all(v4 != 76u);
	uint v33 = select(0u, 2u, v32) + select(0u, 1u, v31);
	uint v34 = v4 << 4u;
	bool v35 = v34 < 0x80000000u;
	uint v36 = root[224] + select(0x80000000u, v34, v35);
	if (v36 < root[96]) {
		b0[v36 / 4] = v26;
	}
	uint v37 = root[224] + select(0x80000000u, v34 + 4u, v35);
	if (v37 < root[96]) {
		b0[v37 / 4] = v27;
	}
	uint v38 = root[224] + select(0x80000000u, v34 + 8u, v35);
	if (v38 < root[96]) {
		b0[v38 / 4] = v30;
	}
	uint v39 = root[224] + select(0x80000000u, v34 + 12u, v35);
	if (v39 < root[96]) {
		b0[v39 / 4] = v33;
	}
}
