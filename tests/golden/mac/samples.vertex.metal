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
	float v1x [[user(locn1_0)]];
	float v1y [[user(locn1_1)]];
	float v1z [[user(locn1_2)]];
	float v1w [[user(locn1_3)]];
	float v2x [[user(locn2_0)]];
	float v2y [[user(locn2_1)]];
	float v2z [[user(locn2_2)]];
	float v2w [[user(locn2_3)]];
	float v3x [[user(locn3_0)]];
	float v3y [[user(locn3_1)]];
	float v3z [[user(locn3_2)]];
	float v3w [[user(locn3_3)]];
	uint layer [[render_target_array_index]];
	uint viewport [[viewport_array_index]];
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
	out.v1w = 1.0f;
	out.v2w = 1.0f;
	out.v3w = 1.0f;
	out.position.w = 1.0f;
	constant uint* c0 = banks.c0;
	constant float* c0f = reinterpret_cast<constant float*>(banks.c0);
	float v1 = c0f[2];
	uint v2 = instance_index + first_vertex + first_instance;
	out.position.x = v1;
	out.position.y = -v1;
	out.position.z = v1;
	out.position.w = v1;
	out.v0x = as_type<float>(v2);
	out.v1x = as_type<float>(v2);
	out.v2x = as_type<float>(v2);
	out.v3x = as_type<float>(v2);
	out.layer = c0[0];
	out.viewport = c0[1];
	return out;
}
