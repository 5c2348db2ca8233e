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
	constant Buffers& buffers [[buffer(2)]],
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
	uint v8 = root[64];
	bool v9 = v7 < v8;
	uint v10 = c2[select(0u, v7, v9) / 4];
	uint v11 = v6 + 260u;
	bool v12 = v11 < v8;
	uint v13 = c2[select(0u, v11, v12) / 4];
	uint v14 = v4 >> 5u;
	uint v15 = ((v14 << 4u) + 448u) & 0xfffffff0u;
	uint v16 = v15 + 256u;
	bool v17 = v16 < v8;
	uint v18 = c2[select(0u, v16, v17) / 4];
	uint v19 = v15 + 268u;
	bool v20 = v19 < v8;
	uint v21 = c2[select(0u, v19, v20) / 4];
	uint v22 = (((v4 << 3u) - v4 + v14 + 3u) & 31u) << 4u;
	uint v23 = v22 + 256u;
	bool v24 = v23 < v8;
	uint v25 = c2[select(0u, v23, v24) / 4];
	bool v26 = (((v4 << 2u) + v4 + (select(0u, v10, v9) ^ (select(0u, v21, v20) & v5))) & 8u) != 0u;
	uint v27 = simd_or(uint(v26) << lane);
	uint v28 = simd_shuffle(select(0u, v25, v24) + v4, ushort(c2[0] & 31u));
	uint v29 = simd_shuffle(select(0u, v13, v12) ^ (select(0u, v18, v17) & v5), ushort(11u));
	bool v30 = simd_any(v4 == 86u);
	bool v31 = simd_all(v4 != 76u);
	uint v32 = v4 << 4u;
	b0[v32 / 4] = v27;
	b0[(v32 + 4u) / 4] = (v1 << 8u) + popcount(v27 & ~(0xffffffffu << (v1 & 31u)));
	b0[(v32 + 8u) / 4] = v28 + v29;
	b0[(v32 + 12u) / 4] = select(0u, 2u, v31) + select(0u, 1u, v30);
}
