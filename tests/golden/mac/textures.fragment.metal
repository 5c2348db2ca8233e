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
	uint v7 = root[224];
	if (v7 < root[96]) {
		if (!is_helper) b0[v7 / 4] = as_type<uint>(v6);
	}
	float4 v8 = t0.sample(s0, float2(v3, v4), gradient2d(float2(v3, v4) * exp2(s0_bias), float2(v4, v3) * exp2(s0_bias)), as_type<int2>(uint2(1u, 2u)));
	float v9 = v8.x;
	uint v10 = root[224] + 16u;
	if (v10 < root[96]) {
		if (!is_helper) b0[v10 / 4] = as_type<uint>(v9);
	}
	float4 v11 = t1.sample(s0, float3(v3, v4, v3), gradient3d(float3(v3, v4, v3) * exp2(s0_bias), float3(v4, v3, v4) * exp2(s0_bias)));
	float v12 = v11.x;
	uint v13 = root[224] + 32u;
	if (v13 < root[96]) {
		if (!is_helper) b0[v13 / 4] = as_type<uint>(v12);
	}
	float4 v14 = t2.sample(s0, float3(v3, v4, v3), gradientcube(cube_gradient(float3(v3, v4, v3), float3(v3, v4, v3)) * exp2(s0_bias), cube_gradient(float3(v3, v4, v3), float3(v4, v3, v4)) * exp2(s0_bias)));
	float v15 = v14.x;
	uint v16 = root[224] + 48u;
	if (v16 < root[96]) {
		if (!is_helper) b0[v16 / 4] = as_type<uint>(v15);
	}
	float4 v17 = t3.sample(s0, float2(v3, v4), uint(max(int(v1), 0)), level(v3 + s0_bias));
	float v18 = v17.x;
	uint v19 = root[224] + 64u;
	if (v19 < root[96]) {
		if (!is_helper) b0[v19 / 4] = as_type<uint>(v18);
	}
	float v20 = t4.sample_compare(s0, float2(v3, v4), v3, bias(s0_bias));
	uint v21 = root[224] + 80u;
	if (v21 < root[96]) {
		if (!is_helper) b0[v21 / 4] = as_type<uint>(v20);
	}
	float v22 = t5.sample_compare(s0, float3(v3, v4, v3), v3, bias(s0_bias));
	uint v23 = root[224] + 96u;
	if (v23 < root[96]) {
		if (!is_helper) b0[v23 / 4] = as_type<uint>(v22);
	}
	float4 v24 = t0.gather(s0, float2(v3, v4), as_type<int2>(uint2(0u, 0u)), component::z);
	float v25 = v24.x;
	uint v26 = root[224] + 112u;
	if (v26 < root[96]) {
		if (!is_helper) b0[v26 / 4] = as_type<uint>(v25);
	}
	float4 v27 = t4.gather_compare(s0, float2(v3, v4), v3);
	float v28 = v27.x;
	uint v29 = root[224] + 128u;
	if (v29 < root[96]) {
		if (!is_helper) b0[v29 / 4] = as_type<uint>(v28);
	}
	texturecube_array<float> v30 = reinterpret_cast<const device Entry<texturecube_array<float>>*>(image_heap)[v1].value;
	sampler v31 = reinterpret_cast<const device Entry<sampler>*>(sampler_heap)[v2].value;
	float v31_bias = lod_bias(root + 20, v2);
	float4 v32 = v30.sample(v31, float3(v3, v4, v3), uint(max(int(v1), 0)), bias(v31_bias));
	float v33 = v32.x;
	uint v34 = root[224] + 144u;
	if (v34 < root[96]) {
		if (!is_helper) b0[v34 / 4] = as_type<uint>(v33);
	}
	float4 v35 = float4(t0.calculate_clamped_lod(s0, float2(stretch_quad(v3, s0_bias), stretch_quad(v4, s0_bias))), t0.calculate_unclamped_lod(s0, float2(stretch_quad(v3, s0_bias), stretch_quad(v4, s0_bias))), 0.0f, 0.0f);
	float v36 = v35.y;
	uint v37 = root[224] + 160u;
	if (v37 < root[96]) {
		if (!is_helper) b0[v37 / 4] = as_type<uint>(v36);
	}
	float4 v38 = t6.read(uint2(v1, v2), v1);
	float v39 = v38.x;
	uint v40 = root[224] + 176u;
	if (v40 < root[96]) {
		if (!is_helper) b0[v40 / 4] = as_type<uint>(v39);
	}
	float4 v41 = t7.read(v1);
	float v42 = v41.x;
	uint v43 = root[224] + 192u;
	if (v43 < root[96]) {
		if (!is_helper) b0[v43 / 4] = as_type<uint>(v42);
	}
	uint4 v44 = uint4(t1.get_width(v1), t1.get_height(v1), t1.get_depth(v1), 0u);
	uint v45 = root[224] + 208u;
	if (v45 < root[96]) {
		if (!is_helper) reinterpret_cast<device uint4*>(b0)[v45 / 16] = v44;
	}
	uint4 v46 = uint4(t3.get_width(v1), t3.get_height(v1), t3.get_array_size(), 0u);
	uint v47 = root[224] + 224u;
	if (v47 < root[96]) {
		if (!is_helper) reinterpret_cast<device uint4*>(b0)[v47 / 16] = v46;
	}
	uint v48 = t0.get_num_mip_levels();
	uint v49 = root[224] + 240u;
	if (v49 < root[96]) {
		if (!is_helper) b0[v49 / 4] = v48;
	}
	uint v50 = t6.get_num_samples();
	uint v51 = root[224] + 256u;
	if (v51 < root[96]) {
		if (!is_helper) b0[v51 / 4] = v50;
	}
	uint v52 = coverage;
	uint v53 = root[224] + 272u;
	if (v53 < root[96]) {
		if (!is_helper) b0[v53 / 4] = v52;
	}
	float v54 = sprite_coord.x;
	uint v55 = root[224] + 288u;
	if (v55 < root[96]) {
		if (!is_helper) b0[v55 / 4] = as_type<uint>(v54);
	}
	uint v56 = select(0u, 1u, is_front);
	uint v57 = root[224] + 304u;
	if (v57 < root[96]) {
		if (!is_helper) b0[v57 / 4] = v56;
	}
	float v58 = dfdx(v3);
	uint v59 = root[224] + 320u;
	if (v59 < root[96]) {
		if (!is_helper) b0[v59 / 4] = as_type<uint>(v58);
	}
	float v60 = dfdy(v4);
	uint v61 = root[224] + 336u;
	if (v61 < root[96]) {
		if (!is_helper) b0[v61 / 4] = as_type<uint>(v60);
	}
	float v62 = weights.x;
	uint v63 = root[224] + 352u;
	if (v63 < root[96]) {
		if (!is_helper) b0[v63 / 4] = as_type<uint>(v62);
	}
	float v64 = weights.y;
	uint v65 = root[224] + 368u;
	if (v65 < root[96]) {
		if (!is_helper) b0[v65 / 4] = as_type<uint>(v64);
	}
	out.v0.x = held0.x;
	return out;
}
