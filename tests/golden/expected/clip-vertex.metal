// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp math_mode(safe)
#pragma METAL fp contract(off)
using namespace metal;

struct In {
	float4 v0 [[attribute(0)]];
	float4 v1 [[attribute(1)]];
};

struct Out {
	float4 position [[position, invariant]];
	float v2x [[user(locn2_0)]];
	float v2y [[user(locn2_1)]];
	float v2z [[user(locn2_2)]];
	float v2w [[user(locn2_3)]];
	float size [[point_size]];
	float clip [[clip_distance]] [2];
	float clip0 [[user(clip0)]];
	float clip1 [[user(clip1)]];
};

vertex Out main0(
	In in [[stage_in]],
	constant uint* root [[buffer(0)]])
{
	Out out = {};
	out.position.w = 1.0f;
	out.size = 1.0f;
	float v1 = in.v0.x;
	float v2 = in.v0.y;
	float v3 = in.v0.z;
	float v4 = in.v0.w;
	out.position.x = v1;
	out.position.y = -v2;
	out.position.w = v4;
	out.position.z = select(v3, (v3 + v4) * 0.5f, root[139] != 0u);
	out.v2x = in.v1.x * 0.25f;
	out.v2y = in.v1.y * 0.25f;
	out.v2z = in.v1.z * 0.25f;
	out.v2w = in.v1.w * 0.25f;
	out.clip[0] = out.clip0 = fma(v4, 0.25f, v1);
	out.clip[1] = out.clip1 = fma(v4, 0.5f, -v2);
	return out;
}
