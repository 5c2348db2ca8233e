// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp math_mode(safe)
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
	uint v6 = ((v4 & 31u) << 4u) + 256u;
	uint v7 = root[64];
	bool v8 = v6 < v7;
	uint4 v9 = reinterpret_cast<constant uint4*>(c2)[select(0u, v6, v8) / 16];
	uint v10 = v4 >> 5u;
	uint v11 = (((v10 << 4u) + 448u) & 0xfffffff0u) + 256u;
	bool v12 = v11 < v7;
	uint4 v13 = reinterpret_cast<constant uint4*>(c2)[select(0u, v11, v12) / 16];
	uint v14 = (((v4 << 3u) - v4 + v10 + 3u) & 31u) << 4u;
	uint v15 = v14 + 256u;
	bool v16 = v15 < v7;
	uint4 v17 = reinterpret_cast<constant uint4*>(c2)[select(0u, v15, v16) / 16];
	uint v18 = ((v4 << 2u) + v4 + (select(0u, v9.x, v8) ^ (select(0u, v13.w, v12) & v5))) & 8u;
	uint v19 = uint(simd_vote::vote_t(simd_ballot(v18 != 0u)));
	uint v20 = (v1 << 8u) + popcount(v19 & ~(0xffffffffu << (v1 & 31u)));
	uint v21 = simd_shuffle(select(0u, v17.x, v16) + v4, ushort(c2[0] & 31u));
	uint v22 = simd_broadcast(select(0u, v9.y, v8) ^ (select(0u, v13.x, v12) & v5), ushort(11u));
	uint v23 = v21 + v22;
	bool v24 = simd_any(v4 == 86u);
	bool v25 = simd_all(v4 != 76u);
	uint v26 = select(0u, 2u, v25) + select(0u, 1u, v24);
	uint v27 = v4 << 4u;
	bool v28 = v27 < 0x80000000u;
	uint v29 = root[96];
	uint v30 = root[224];
	uint v31 = v30 + select(0x80000000u, v27, v28);
	if (v31 < v29) {
		b0[v31 / 4] = v19;
	}
	uint v32 = v30 + select(0x80000000u, v27 + 4u, v28);
	if (v32 < v29) {
		b0[v32 / 4] = v20;
	}
	uint v33 = v30 + select(0x80000000u, v27 + 8u, v28);
	if (v33 < v29) {
		b0[v33 / 4] = v23;
	}
	uint v34 = v30 + select(0x80000000u, v27 + 12u, v28);
	if (v34 < v29) {
		b0[v34 / 4] = v26;
	}
}
