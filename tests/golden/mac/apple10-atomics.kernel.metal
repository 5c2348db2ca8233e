// Made by shaderlift. Compile with -std=metal3.1 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp math_mode(safe)
#pragma METAL fp contract(off)
using namespace metal;

struct Banks {
	constant uint* c0;
};

struct Buffers {
	device uint* b0;
};

struct Images {
	texture2d<ulong, access::read_write> t0;
};

[[max_total_threads_per_threadgroup(32)]]
kernel void main0(
	constant uint* root [[buffer(0)]],
	constant Banks& banks [[buffer(1)]],
	constant Buffers& buffers [[buffer(7)]],
	constant Images& images [[buffer(3)]])
{
	constant uint* c0 = banks.c0;
	device uint* b0 = buffers.b0;
	texture2d<ulong, access::read_write> t0 = images.t0;
	uint v1 = c0[0];
	uint v2 = c0[1];
	ulong v3 = as_type<ulong>(uint2(v1, v2));
	uint v4 = root[224] + v1;
	bool v5 = v4 < root[96];
	if (v5) {
		atomic_min_explicit(reinterpret_cast<device atomic_ulong*>(&b0[v4 / 4]), v3, memory_order_relaxed);
	}
	if (v5) {
		atomic_max_explicit(reinterpret_cast<device atomic_ulong*>(&b0[v4 / 4]), v3, memory_order_relaxed);
	}
	t0.atomic_min(uint2(v1, v2), ulong4(v3));
	t0.atomic_max(uint2(v1, v2), ulong4(v3));
}
