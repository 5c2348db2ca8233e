// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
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
	float v1 = frag_coord.y;
	float v2 = frag_coord.x;
	uint v3 = select(uint(precise::max(v2, 0.0f)), 0xffffffffu, v2 >= 4294967300.0f);
	uint v4 = (select(uint(precise::max(v1, 0.0f)), 0xffffffffu, v1 >= 4294967300.0f) << 4u) + v3;
	uint v5 = select(select(v3, 0xffffffffu, 32u <= v4), 0u, v4 < 32u);
	uint v6 = ((v4 & 31u) << 4u) + 256u;
	uint v7 = root[64];
	bool v8 = v6 < v7;
	uint4 v9 = reinterpret_cast<constant uint4*>(c2)[select(0u, v6, v8) / 16];
	uint v10 = v4 >> 5u;
	uint v11 = (((v10 << 4u) + 448u) & 0xfffffff0u) + 256u;
	bool v12 = v11 < v7;
	uint4 v13 = reinterpret_cast<constant uint4*>(c2)[select(0u, v11, v12) / 16];
	uint v14 = select(0u, v9.x, v8) ^ (select(0u, v13.w, v12) & v5);
	uint v15 = select(0u, v9.y, v8) ^ (select(0u, v13.x, v12) & v5);
	uint v16 = select(0u, v9.z, v8) ^ (select(0u, v13.y, v12) & v5);
	uint v17 = select(0u, v9.w, v8) ^ (select(0u, v13.z, v12) & v5);
	uint v18 = (((v4 << 3u) - v4 + v10 + 3u) & 31u) << 4u;
	uint v19 = v18 + 256u;
	bool v20 = v19 < v7;
	uint4 v21 = reinterpret_cast<constant uint4*>(c2)[select(0u, v19, v20) / 16];
	uint v22 = select(0u, v21.x, v20);
	uint v23 = select(0u, v21.y, v20);
	uint v24 = select(0u, v21.z, v20);
	uint v25 = select(0u, v21.w, v20);
	float v26 = float(int(extract_bits(v14, 7u, 7u) + 0xffffffc0u)) * 0.0625f;
	float v27 = float(int(extract_bits(v16, 7u, 7u) + 0xffffffc0u)) * 0.0625f;
	float v28 = abs(float(int(extract_bits(v15, 7u, 7u) + 0xffffffc0u)) * 0.0625f) + 0.5f;
	float v29 = fma(float(int(extract_bits(v23, 17u, 7u) + 0xffffffc0u)) * 0.0625f - v27, 0.3f, v27);
	float v30 = fma(v29, 0.5f, rsqrt(abs(v28)) * 0.25f);
	uint v31;
	uint v32;
	uint v33;
	uint v34;
	uint v35 = 0u;
	uint v36 = 0u;
	uint v37 = 0u;
	uint v38 = 0u;
	uint v39 = 0u;
	do {
		if ((v14 & 3u) <= v35) {
			v31 = v39;
			v32 = v37;
			v33 = v38;
			v34 = v36;
			break;
		}
		bool v40 = v35 <= 31u;
		uint v41 = select(0u, v24 >> (v35 & 31u), v40);
		bool v42 = (v41 & 7u) == 1u;
		if (v42) {
			discard_fragment();
		}
		uint v43 = v36 + select(0u, v23 >> (v35 & 31u), v40);
		uint v44 = v37 + v41;
		uint v45 = v38 + select(0u, v25 >> (v35 & 31u), v40);
		uint v46 = v39 + select(0u, v22 >> (v35 & 31u), v40);
		uint v47 = v35 + 1u;
		if (v42) {
			v31 = v46;
			v32 = v44;
			v33 = v45;
			v34 = v43;
			break;
		}
		v35 = v47;
		v36 = v43;
		v37 = v44;
		v38 = v45;
		v39 = v46;
	} while (true);
	if ((v26 >= 1.1754944e-38f) && ((v32 < v33) && (v22 < v31))) {
		discard_fragment();
	}
	out.v0.x = as_type<float>(0u);
	out.v0.y = v30;
	out.v0.z = as_type<float>(0u);
	out.v0.w = as_type<float>(0u);
	out.v1.x = v34 + v14;
	out.v1.y = v32 + v15;
	out.v1.z = v33 + v16;
	out.v1.w = v31 + v17;
	return out;
}
