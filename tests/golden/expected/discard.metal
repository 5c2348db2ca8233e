// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp math_mode(safe)
#pragma METAL fp contract(off)
using namespace metal;

struct Out {
	float4 v0 [[color(0)]];
	uint4 v1 [[color(1)]];
};

struct Banks {
	constant uint* c2;
};

fragment Out main0(
	constant uint* root [[buffer(0)]],
	constant Banks& banks [[buffer(1)]],
	float4 frag_coord [[position]])
{
	Out out = {};
	constant uint* c2 = banks.c2;
	uint v1 = uint(frag_coord.x);
	uint v2 = (uint(frag_coord.y) << 4u) + v1;
	uint v3 = select(select(v1, 0xffffffffu, 32u <= v2), 0u, v2 < 32u);
	uint v4 = ((v2 & 31u) << 4u) + 256u;
	uint v5 = root[64];
	bool v6 = v4 < v5;
	uint4 v7 = reinterpret_cast<constant uint4*>(c2)[select(0u, v4, v6) / 16];
	uint v8 = v2 >> 5u;
	uint v9 = (((v8 << 4u) + 448u) & 0xfffffff0u) + 256u;
	bool v10 = v9 < v5;
	uint4 v11 = reinterpret_cast<constant uint4*>(c2)[select(0u, v9, v10) / 16];
	uint v12 = select(0u, v7.x, v6) ^ (select(0u, v11.w, v10) & v3);
	uint v13 = select(0u, v7.y, v6) ^ (select(0u, v11.x, v10) & v3);
	uint v14 = select(0u, v7.z, v6) ^ (select(0u, v11.y, v10) & v3);
	uint v15 = select(0u, v7.w, v6) ^ (select(0u, v11.z, v10) & v3);
	uint v16 = (((v2 << 3u) - v2 + v8 + 3u) & 31u) << 4u;
	uint v17 = v16 + 256u;
	bool v18 = v17 < v5;
	uint4 v19 = reinterpret_cast<constant uint4*>(c2)[select(0u, v17, v18) / 16];
	uint v20 = select(0u, v19.x, v18);
	uint v21 = select(0u, v19.y, v18);
	uint v22 = select(0u, v19.z, v18);
	uint v23 = select(0u, v19.w, v18);
	float v24 = float(int(extract_bits(v12, 7u, 7u) + 0xffffffc0u)) * 0.0625f;
	float v25 = float(int(extract_bits(v14, 7u, 7u) + 0xffffffc0u)) * 0.0625f;
	float v26 = abs(float(int(extract_bits(v13, 7u, 7u) + 0xffffffc0u)) * 0.0625f) + 0.5f;
	float v27 = fma(float(int(extract_bits(v21, 17u, 7u) + 0xffffffc0u)) * 0.0625f - v25, 0.3f, v25);
	float v28 = fma(v27, 0.5f, rsqrt(abs(v26)) * 0.25f);
	uint v29;
	uint v30;
	uint v31;
	uint v32;
	uint v33 = 0u;
	uint v34 = 0u;
	uint v35 = 0u;
	uint v36 = 0u;
	uint v37 = 0u;
	do {
		if ((v12 & 3u) <= v33) {
			v29 = v37;
			v30 = v35;
			v31 = v36;
			v32 = v34;
			break;
		}
		bool v38 = v33 <= 31u;
		uint v39 = select(0u, v22 >> (v33 & 31u), v38);
		bool v40 = (v39 & 7u) == 1u;
		if (v40) {
			discard_fragment();
		}
		uint v41 = v34 + select(0u, v21 >> (v33 & 31u), v38);
		uint v42 = v35 + v39;
		uint v43 = v36 + select(0u, v23 >> (v33 & 31u), v38);
		uint v44 = v37 + select(0u, v20 >> (v33 & 31u), v38);
		uint v45 = v33 + 1u;
		if (v40) {
			v29 = v44;
			v30 = v42;
			v31 = v43;
			v32 = v41;
			break;
		}
		v33 = v45;
		v34 = v41;
		v35 = v42;
		v36 = v43;
		v37 = v44;
	} while (true);
	if ((v24 >= 1.1754944e-38f) && ((v30 < v31) && (v20 < v29))) {
		discard_fragment();
	}
	out.v0.x = as_type<float>(0u);
	out.v0.y = v28;
	out.v0.z = as_type<float>(0u);
	out.v0.w = as_type<float>(0u);
	out.v1.x = v32 + v12;
	out.v1.y = v30 + v13;
	out.v1.z = v31 + v14;
	out.v1.w = v29 + v15;
	return out;
}
