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
	uint v5 = root[96];
	uint v6 = root[224];
	if (v6 < v5) {
		if (!is_helper) b0[v6 / 4] = as_type<uint>(v4);
	}
	float v7 = in.v1x;
	uint v8 = v6 + 16u;
	if (v8 < v5) {
		if (!is_helper) b0[v8 / 4] = as_type<uint>(v7);
	}
	float v9 = linear_weights.x;
	uint v10 = v6 + 32u;
	if (v10 < v5) {
		if (!is_helper) b0[v10 / 4] = as_type<uint>(v9);
	}
	float v11 = in.v2x.interpolate_at_centroid();
	uint v12 = v6 + 48u;
	if (v12 < v5) {
		if (!is_helper) b0[v12 / 4] = as_type<uint>(v11);
	}
	float v13 = in.v2x.interpolate_at_sample(v1);
	uint v14 = v6 + 64u;
	if (v14 < v5) {
		if (!is_helper) b0[v14 / 4] = as_type<uint>(v13);
	}
	float v15 = in.v2x.interpolate_at_offset(float2(v2, v3) + 0.5f);
	uint v16 = v6 + 80u;
	if (v16 < v5) {
		if (!is_helper) b0[v16 / 4] = as_type<uint>(v15);
	}
	uint v17 = as_type<uint>(in.v3x);
	uint v18 = v6 + 96u;
	if (v18 < v5) {
		if (!is_helper) b0[v18 / 4] = v17;
	}
	float v19 = (frag_coord.x - 0.5f + get_sample_position(sample_index).x);
	uint v20 = v6 + 112u;
	if (v20 < v5) {
		if (!is_helper) b0[v20 / 4] = as_type<uint>(v19);
	}
	uint v21 = (coverage & 1u << sample_index);
	uint v22 = v6 + 128u;
	if (v22 < v5) {
		if (!is_helper) b0[v22 / 4] = v21;
	}
	uint v23 = layer;
	uint v24 = v6 + 144u;
	if (v24 < v5) {
		if (!is_helper) b0[v24 / 4] = v23;
	}
	out.z = v2;
	out.coverage = v1;
	out.v0.x = v3;
	return out;
}
