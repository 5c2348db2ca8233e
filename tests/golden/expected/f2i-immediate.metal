// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp contract(off)
using namespace metal;

struct Buffers {
	device uint* b0;
};

[[max_total_threads_per_threadgroup(32)]]
kernel void main0(
	constant Buffers& buffers [[buffer(2)]])
{
	device uint* b0 = buffers.b0;
	b0[0] = 0xfffffffeu;
}
