// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp contract(off)
using namespace metal;

struct In {
	float4 v1 [[user(locn1)]];
	float4 v3 [[user(locn3), flat]];
	float4 v7 [[user(locn7)]];
	float4 v13 [[user(locn13), flat]];
	float4 v17 [[user(locn17), center_no_perspective]];
	float4 v18 [[user(locn18), flat]];
	float4 v21 [[user(locn21)]];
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
	out.v0.x = in.v1.z - in.v13.y * 0.5f;
	out.v0.y = in.v1.y - in.v21.z * 0.5f;
	out.v0.z = in.v18.x - in.v1.w * 0.5f;
	out.v0.w = in.v3.y - frag_coord.x * 0.125f;
	out.v1.x = in.v21.x - frag_coord.y * 0.125f;
	out.v1.y = in.v1.x - in.v3.z * 0.5f;
	out.v1.z = in.v7.x - in.v17.x * 0.5f;
	out.v1.w = in.v3.x - in.v21.y * 0.5f;
	return out;
}
