// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp math_mode(safe)
#pragma METAL fp contract(off)
using namespace metal;

struct Out {
	float4 position [[position, invariant]];
	float v0x [[user(locn0_0)]];
	float v0y [[user(locn0_1)]];
	float v0z [[user(locn0_2)]];
	float v0w [[user(locn0_3)]];
	float size [[point_size]];
};

struct Banks {
	constant uint* c0;
};

vertex Out main0(
	constant Banks& banks [[buffer(1)]],
	uint instance_index [[instance_id]],
	uint first_vertex [[base_vertex]],
	uint first_instance [[base_instance]])
{
	Out out = {};
	out.v0w = 1.0f;
	out.position.w = 1.0f;
	out.size = 1.0f;
	constant float* c0f = reinterpret_cast<constant float*>(banks.c0);
	float v1 = c0f[2];
	out.position.x = v1;
	out.position.y = -v1;
	out.position.z = v1;
	out.position.w = v1;
	out.v0x = as_type<float>(instance_index + first_vertex + first_instance);
	return out;
}
