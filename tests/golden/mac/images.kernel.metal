// Made by shaderlift. Compile with -std=metal3.2 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp math_mode(safe)
#pragma METAL fp contract(off)
using namespace metal;

struct Banks {
	constant uint* c0;
};

struct Buffers {
	coherent device uint* b0;
};

struct Images {
	texture2d<float, access::read_write, memory_coherence_device> t0;
	texture2d<uint, access::read_write, memory_coherence_device> t1;
};

[[max_total_threads_per_threadgroup(32)]]
kernel void main0(
	constant uint* root [[buffer(0)]],
	constant Banks& banks [[buffer(1)]],
	constant Buffers& buffers [[buffer(7)]],
	constant Images& images [[buffer(3)]])
{
	constant uint* c0 = banks.c0;
	coherent device uint* b0 = buffers.b0;
	texture2d<float, access::read_write, memory_coherence_device> t0 = images.t0;
	texture2d<uint, access::read_write, memory_coherence_device> t1 = images.t1;
	uint v1 = c0[0];
	uint v2 = c0[1];
	t0.fence();
	float4 v3 = t0.read(uint2(v1, v2));
	uint4 v4 = uint4(t0.get_width(), t0.get_height(), 0u, 0u);
	if ((v2 < v4.x) && (v1 < v4.y)) {
		t0.write(v3, uint2(v2, v1));
	}
	uint v5 = t1.atomic_fetch_min(uint2(v1, v2), uint4(v1)).x;
	uint v6 = root[96];
	uint v7 = root[224];
	if (v7 < v6) {
		b0[v7 / 4] = v5;
	}
	uint v8 = t1.atomic_fetch_max(uint2(v1, v2), uint4(v1)).x;
	uint v9 = v7 + 16u;
	if (v9 < v6) {
		b0[v9 / 4] = v8;
	}
	uint v10 = t1.atomic_fetch_and(uint2(v1, v2), uint4(v1)).x;
	uint v11 = v7 + 32u;
	if (v11 < v6) {
		b0[v11 / 4] = v10;
	}
	uint v12 = t1.atomic_fetch_or(uint2(v1, v2), uint4(v1)).x;
	uint v13 = v7 + 48u;
	if (v13 < v6) {
		b0[v13 / 4] = v12;
	}
	uint v14 = t1.atomic_fetch_xor(uint2(v1, v2), uint4(v1)).x;
	uint v15 = v7 + 64u;
	if (v15 < v6) {
		b0[v15 / 4] = v14;
	}
	uint v16 = t1.atomic_exchange(uint2(v1, v2), uint4(v1)).x;
	uint v17 = v7 + 80u;
	if (v17 < v6) {
		b0[v17 / 4] = v16;
	}
}
