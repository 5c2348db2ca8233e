// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp math_mode(safe)
#pragma METAL fp contract(off)
using namespace metal;

struct In {
	float v0x [[user(locn0_0), sample_perspective]];
	float v1x [[user(locn1_0), sample_no_perspective]];
	interpolant<float, interpolation::perspective> v2x [[user(locn2_0)]];
	float v3x [[user(locn3_0), flat]];
};

struct Out {
	float4 v0 [[color(0)]];
	float z [[depth(any)]];
	uint coverage [[sample_mask]];
};

struct Banks {
	constant uint* c0;
};

struct Buffers {
	device uint* b0;
};

fragment Out main0(
	In in [[stage_in]],
	constant uint* root [[buffer(0)]],
	constant Banks& banks [[buffer(1)]],
	constant Buffers& buffers [[buffer(7)]],
	float4 frag_coord [[position]],
	float3 linear_weights [[barycentric_coord, center_no_perspective]],
	uint layer [[render_target_array_index]],
	uint sample_index [[sample_id]],
	uint coverage [[sample_mask]])
{
	bool is_helper = simd_is_helper_thread();
	Out out = {};
	constant uint* c0 = banks.c0;
	constant float* c0f = reinterpret_cast<constant float*>(banks.c0);
	device uint* b0 = buffers.b0;
	uint v1 = c0[0];
	float v2 = c0f[2];
	float v3 = c0f[3];
	float v4 = in.v0x;
	uint v5 = root[224];
	if (v5 < root[96]) {
		if (!is_helper) b0[v5 / 4] = as_type<uint>(v4);
	}
	float v6 = in.v1x;
	uint v7 = root[224] + 16u;
	if (v7 < root[96]) {
		if (!is_helper) b0[v7 / 4] = as_type<uint>(v6);
	}
	float v8 = linear_weights.x;
	uint v9 = root[224] + 32u;
	if (v9 < root[96]) {
		if (!is_helper) b0[v9 / 4] = as_type<uint>(v8);
	}
	float v10 = in.v2x.interpolate_at_centroid();
	uint v11 = root[224] + 48u;
	if (v11 < root[96]) {
		if (!is_helper) b0[v11 / 4] = as_type<uint>(v10);
	}
	float v12 = in.v2x.interpolate_at_sample(v1);
	uint v13 = root[224] + 64u;
	if (v13 < root[96]) {
		if (!is_helper) b0[v13 / 4] = as_type<uint>(v12);
	}
	float v14 = in.v2x.interpolate_at_offset(float2(v2, v3) + 0.5f);
	uint v15 = root[224] + 80u;
	if (v15 < root[96]) {
		if (!is_helper) b0[v15 / 4] = as_type<uint>(v14);
	}
	uint v16 = as_type<uint>(in.v3x);
	uint v17 = root[224] + 96u;
	if (v17 < root[96]) {
		if (!is_helper) b0[v17 / 4] = v16;
	}
	float v18 = (frag_coord.x - 0.5f + get_sample_position(sample_index).x);
	uint v19 = root[224] + 112u;
	if (v19 < root[96]) {
		if (!is_helper) b0[v19 / 4] = as_type<uint>(v18);
	}
	uint v20 = (coverage & 1u << sample_index);
	uint v21 = root[224] + 128u;
	if (v21 < root[96]) {
		if (!is_helper) b0[v21 / 4] = v20;
	}
	uint v22 = layer;
	uint v23 = root[224] + 144u;
	if (v23 < root[96]) {
		if (!is_helper) b0[v23 / 4] = v22;
	}
	out.z = v2;
	out.coverage = v1;
	out.v0.x = v3;
	return out;
}
