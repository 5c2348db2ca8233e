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
	uint v6 = root[224];
	if (v6 < root[96]) {
		b0[v6 / 4] = v5;
	}
	uint v7 = t1.atomic_fetch_max(uint2(v1, v2), uint4(v1)).x;
	uint v8 = root[224] + 16u;
	if (v8 < root[96]) {
		b0[v8 / 4] = v7;
	}
	uint v9 = t1.atomic_fetch_and(uint2(v1, v2), uint4(v1)).x;
	uint v10 = root[224] + 32u;
	if (v10 < root[96]) {
		b0[v10 / 4] = v9;
	}
	uint v11 = t1.atomic_fetch_or(uint2(v1, v2), uint4(v1)).x;
	uint v12 = root[224] + 48u;
	if (v12 < root[96]) {
		b0[v12 / 4] = v11;
	}
	uint v13 = t1.atomic_fetch_xor(uint2(v1, v2), uint4(v1)).x;
	uint v14 = root[224] + 64u;
	if (v14 < root[96]) {
		b0[v14 / 4] = v13;
	}
	uint v15 = t1.atomic_exchange(uint2(v1, v2), uint4(v1)).x;
	uint v16 = root[224] + 80u;
	if (v16 < root[96]) {
		b0[v16 / 4] = v15;
	}
}
