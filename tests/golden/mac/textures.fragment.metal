// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp math_mode(safe)
#pragma METAL fp contract(off)
using namespace metal;

struct Out {
	float4 v0 [[color(0)]];
};

struct Banks {
	constant uint* c0;
};

struct Buffers {
	device uint* b0;
};

struct Images {
	texture2d<float> t0;
	texture3d<float> t1;
	texturecube<float> t2;
	texture2d_array<float> t3;
	depth2d<float> t4;
	depthcube<float> t5;
	texture2d_ms<float> t6;
	texture_buffer<float> t7;
};

struct Samplers {
	sampler s0;
};

template <typename T>
struct Entry {
	T value;
};

static inline float lod_bias(constant uint* address, uint index) {
	ulong table = as_type<ulong>(uint2(address[0], address[1]));
	return table == 0ul ? 0.0f : reinterpret_cast<constant float*>(table)[index];
}

static inline float stretch_quad(float a, float levels) {
	return fma(a - quad_broadcast(a, 0), exp2(levels) - 1.0f, a);
}

static inline float3 cube_gradient(float3 direction, float3 change) {
	bool is_x = abs(direction.x) >= precise::max(abs(direction.y), abs(direction.z));
	bool is_y = abs(direction.y) >= abs(direction.z);
	float growth = is_x ? change.x / direction.x : is_y ? change.y / direction.y : change.z / direction.z;
	float3 on_face = change - direction * growth;
	return is_x ? on_face.yyz : is_y ? on_face.xzx : on_face.xyx;
}

[[early_fragment_tests]]
fragment Out main0(
	constant uint* root [[buffer(0)]],
	constant Banks& banks [[buffer(1)]],
	constant Buffers& buffers [[buffer(7)]],
	constant Images& images [[buffer(3)]],
	constant Samplers& samplers [[buffer(4)]],
	const device void* image_heap [[buffer(5)]],
	const device void* sampler_heap [[buffer(6)]],
	float2 sprite_coord [[point_coord]],
	float3 weights [[barycentric_coord, center_perspective]],
	bool is_front [[front_facing]],
	uint coverage [[sample_mask, post_depth_coverage]],
	float4 held0 [[color(0)]])
{
	bool is_helper = simd_is_helper_thread();
	Out out = {};
	constant uint* c0 = banks.c0;
	constant float* c0f = reinterpret_cast<constant float*>(banks.c0);
	device uint* b0 = buffers.b0;
	texture2d<float> t0 = images.t0;
	texture3d<float> t1 = images.t1;
	texturecube<float> t2 = images.t2;
	texture2d_array<float> t3 = images.t3;
	depth2d<float> t4 = images.t4;
	depthcube<float> t5 = images.t5;
	texture2d_ms<float> t6 = images.t6;
	texture_buffer<float> t7 = images.t7;
	sampler s0 = samplers.s0;
	float s0_bias = lod_bias(root + 18, 0u);
	uint v1 = c0[0];
	uint v2 = c0[1];
	float v3 = c0f[2];
	float v4 = c0f[3];
	float4 v5 = t0.sample(s0, float2(v3, v4), bias(v3 + s0_bias), min_lod_clamp(v4));
	float v6 = v5.x;
	uint v7 = root[96];
	uint v8 = root[224];
	if (v8 < v7) {
		if (!is_helper) b0[v8 / 4] = as_type<uint>(v6);
	}
	float4 v9 = t0.sample(s0, float2(v3, v4), gradient2d(float2(v3, v4) * exp2(s0_bias), float2(v4, v3) * exp2(s0_bias)), as_type<int2>(uint2(1u, 2u)));
	float v10 = v9.x;
	uint v11 = v8 + 16u;
	if (v11 < v7) {
		if (!is_helper) b0[v11 / 4] = as_type<uint>(v10);
	}
	float4 v12 = t1.sample(s0, float3(v3, v4, v3), gradient3d(float3(v3, v4, v3) * exp2(s0_bias), float3(v4, v3, v4) * exp2(s0_bias)));
	float v13 = v12.x;
	uint v14 = v8 + 32u;
	if (v14 < v7) {
		if (!is_helper) b0[v14 / 4] = as_type<uint>(v13);
	}
	float4 v15 = t2.sample(s0, float3(v3, v4, v3), gradientcube(cube_gradient(float3(v3, v4, v3), float3(v3, v4, v3)) * exp2(s0_bias), cube_gradient(float3(v3, v4, v3), float3(v4, v3, v4)) * exp2(s0_bias)));
	float v16 = v15.x;
	uint v17 = v8 + 48u;
	if (v17 < v7) {
		if (!is_helper) b0[v17 / 4] = as_type<uint>(v16);
	}
	float4 v18 = t3.sample(s0, float2(v3, v4), uint(max(int(v1), 0)), level(v3 + s0_bias));
	float v19 = v18.x;
	uint v20 = v8 + 64u;
	if (v20 < v7) {
		if (!is_helper) b0[v20 / 4] = as_type<uint>(v19);
	}
	float v21 = t4.sample_compare(s0, float2(v3, v4), v3, bias(s0_bias));
	uint v22 = v8 + 80u;
	if (v22 < v7) {
		if (!is_helper) b0[v22 / 4] = as_type<uint>(v21);
	}
	float v23 = t5.sample_compare(s0, float3(v3, v4, v3), v3, bias(s0_bias));
	uint v24 = v8 + 96u;
	if (v24 < v7) {
		if (!is_helper) b0[v24 / 4] = as_type<uint>(v23);
	}
	float4 v25 = t0.gather(s0, float2(v3, v4), as_type<int2>(uint2(0u, 0u)), component::z);
	float v26 = v25.x;
	uint v27 = v8 + 112u;
	if (v27 < v7) {
		if (!is_helper) b0[v27 / 4] = as_type<uint>(v26);
	}
	float4 v28 = t4.gather_compare(s0, float2(v3, v4), v3);
	float v29 = v28.x;
	uint v30 = v8 + 128u;
	if (v30 < v7) {
		if (!is_helper) b0[v30 / 4] = as_type<uint>(v29);
	}
	texturecube_array<float> v31 = reinterpret_cast<const device Entry<texturecube_array<float>>*>(image_heap)[v1].value;
	sampler v32 = reinterpret_cast<const device Entry<sampler>*>(sampler_heap)[v2].value;
	float v32_bias = lod_bias(root + 20, v2);
	float4 v33 = v31.sample(v32, float3(v3, v4, v3), uint(max(int(v1), 0)), bias(v32_bias));
	float v34 = v33.x;
	uint v35 = v8 + 144u;
	if (v35 < v7) {
		if (!is_helper) b0[v35 / 4] = as_type<uint>(v34);
	}
	float4 v36 = float4(t0.calculate_clamped_lod(s0, float2(stretch_quad(v3, s0_bias), stretch_quad(v4, s0_bias))), t0.calculate_unclamped_lod(s0, float2(stretch_quad(v3, s0_bias), stretch_quad(v4, s0_bias))), 0.0f, 0.0f);
	float v37 = v36.y;
	uint v38 = v8 + 160u;
	if (v38 < v7) {
		if (!is_helper) b0[v38 / 4] = as_type<uint>(v37);
	}
	float4 v39 = t6.read(uint2(v1, v2), v1);
	float v40 = v39.x;
	uint v41 = v8 + 176u;
	if (v41 < v7) {
		if (!is_helper) b0[v41 / 4] = as_type<uint>(v40);
	}
	float4 v42 = t7.read(v1);
	float v43 = v42.x;
	uint v44 = v8 + 192u;
	if (v44 < v7) {
		if (!is_helper) b0[v44 / 4] = as_type<uint>(v43);
	}
	uint4 v45 = uint4(t1.get_width(v1), t1.get_height(v1), t1.get_depth(v1), 0u);
	uint v46 = v8 + 208u;
	if (v46 < v7) {
		if (!is_helper) reinterpret_cast<device uint4*>(b0)[v46 / 16] = v45;
	}
	uint4 v47 = uint4(t3.get_width(v1), t3.get_height(v1), t3.get_array_size(), 0u);
	uint v48 = v8 + 224u;
	if (v48 < v7) {
		if (!is_helper) reinterpret_cast<device uint4*>(b0)[v48 / 16] = v47;
	}
	uint v49 = t0.get_num_mip_levels();
	uint v50 = v8 + 240u;
	if (v50 < v7) {
		if (!is_helper) b0[v50 / 4] = v49;
	}
	uint v51 = t6.get_num_samples();
	uint v52 = v8 + 256u;
	if (v52 < v7) {
		if (!is_helper) b0[v52 / 4] = v51;
	}
	uint v53 = coverage;
	uint v54 = v8 + 272u;
	if (v54 < v7) {
		if (!is_helper) b0[v54 / 4] = v53;
	}
	float v55 = sprite_coord.x;
	uint v56 = v8 + 288u;
	if (v56 < v7) {
		if (!is_helper) b0[v56 / 4] = as_type<uint>(v55);
	}
	uint v57 = select(0u, 1u, is_front);
	uint v58 = v8 + 304u;
	if (v58 < v7) {
		if (!is_helper) b0[v58 / 4] = v57;
	}
	float v59 = dfdx(v3);
	uint v60 = v8 + 320u;
	if (v60 < v7) {
		if (!is_helper) b0[v60 / 4] = as_type<uint>(v59);
	}
	float v61 = dfdy(v4);
	uint v62 = v8 + 336u;
	if (v62 < v7) {
		if (!is_helper) b0[v62 / 4] = as_type<uint>(v61);
	}
	float v63 = weights.x;
	uint v64 = v8 + 352u;
	if (v64 < v7) {
		if (!is_helper) b0[v64 / 4] = as_type<uint>(v63);
	}
	float v65 = weights.y;
	uint v66 = v8 + 368u;
	if (v66 < v7) {
		if (!is_helper) b0[v66 / 4] = as_type<uint>(v65);
	}
	out.v0.x = held0.x;
	return out;
}
