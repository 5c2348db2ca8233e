// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp math_mode(safe)
#pragma METAL fp contract(off)
using namespace metal;

struct Buffers {
	device uint* b0;
};

[[max_total_threads_per_threadgroup(32)]]
kernel void main0(
	constant uint* root [[buffer(0)]],
	constant Buffers& buffers [[buffer(7)]])
{
	device uint* b0 = buffers.b0;
	uint v1 = root[224];
	if (v1 < root[96]) {
		b0[v1 / 4] = 0xfffffffeu;
	}
}
