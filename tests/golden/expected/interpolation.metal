// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp math_mode(safe)
#pragma METAL fp contract(off)
using namespace metal;

struct In {
	float v1x [[user(locn1_0)]];
	float v1y [[user(locn1_1)]];
	float v1z [[user(locn1_2)]];
	float v1w [[user(locn1_3)]];
	float v3x [[user(locn3_0), flat]];
	float v3y [[user(locn3_1), flat]];
	float v3z [[user(locn3_2), flat]];
	float v7x [[user(locn7_0)]];
	float v13y [[user(locn13_1), flat]];
	float v17x [[user(locn17_0), center_no_perspective]];
	float v18x [[user(locn18_0), flat]];
	float v21x [[user(locn21_0)]];
	float v21y [[user(locn21_1)]];
	float v21z [[user(locn21_2)]];
};

struct Out {
	float4 v0 [[color(0)]];
	float4 v1 [[color(1)]];
};

fragment Out main0(
	In in [[stage_in]],
	float4 frag_coord [[position]])
{
	Out out = {};
	out.v0.x = in.v1z - in.v13y * 0.5f;
	out.v0.y = in.v1y - in.v21z * 0.5f;
	out.v0.z = in.v18x - in.v1w * 0.5f;
	out.v0.w = in.v3y - frag_coord.x * 0.125f;
	out.v1.x = in.v21x - frag_coord.y * 0.125f;
	out.v1.y = in.v1x - in.v3z * 0.5f;
	out.v1.z = in.v7x - in.v17x * 0.5f;
	out.v1.w = in.v3x - in.v21y * 0.5f;
	return out;
}
