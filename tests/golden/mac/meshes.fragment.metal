// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp math_mode(safe)
#pragma METAL fp contract(off)
using namespace metal;

struct In {
	interpolant<float, interpolation::perspective> v0x [[user(locn0_0)]];
};

struct Out {
	float4 v0 [[color(0)]];
};

fragment Out main0(
	In in [[stage_in]])
{
	Out out = {};
	out.v0.x = in.v0x.interpolate_at_center();
	out.v0.y = in.v0x.interpolate_at_centroid();
	return out;
}
