// Made by shaderlift. Compile with -std=metal3.1 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp math_mode(safe)
#pragma METAL fp contract(off)
using namespace metal;

struct Banks {
	constant uint* c2;
};

struct Images {
	texture2d<uint, access::read_write> t0;
};

[[max_total_threads_per_threadgroup(32)]]
kernel void main0(
	constant Banks& banks [[buffer(1)]],
	constant Images& images [[buffer(3)]],
	uint3 local_id [[thread_position_in_threadgroup]])
{
	constant uint* c2 = banks.c2;
	texture2d<uint, access::read_write> t0 = images.t0;
	uint v1 = local_id.x;
	uint v2 = c2[0];
	uint4 v3 = uint4(t0.get_width(), t0.get_height(), 0u, 0u);
	uint v4;
	if ((v1 < v3.x) && (0u < v3.y)) {
		uint v5 = t0.atomic_fetch_add(uint2(v1, 0u), uint4(v2)).x;
		v4 = v5;
	} else {
		v4 = 0u;
	}
	uint4 v6 = uint4(t0.get_width(), t0.get_height(), 0u, 0u);
	if ((v1 < v6.x) && (0u < v6.y)) {
		uint4 v7 = uint4(v2);
		while (!t0.atomic_compare_exchange_weak(uint2(v1, 0u), &v7, uint4(v4)) && v7.x == v2) {}
	}
}
