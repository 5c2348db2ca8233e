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
	uint v6 = (v4 & 31u) << 4u;
	uint v7 = v6 + 256u;
	bool v8 = v7 < root[64];
	uint v9 = c2[select(0u, v7, v8) / 4];
	uint v10 = v6 + 260u;
	bool v11 = v10 < root[64];
	uint v12 = c2[select(0u, v10, v11) / 4];
	uint v13 = v6 + 264u;
	bool v14 = v13 < root[64];
	uint v15 = c2[select(0u, v13, v14) / 4];
	uint v16 = v6 + 268u;
	bool v17 = v16 < root[64];
	uint v18 = c2[select(0u, v16, v17) / 4];
	uint v19 = v4 >> 5u;
	uint v20 = ((v19 << 4u) + 448u) & 0xfffffff0u;
	uint v21 = v20 + 256u;
	bool v22 = v21 < root[64];
	uint v23 = c2[select(0u, v21, v22) / 4];
	uint v24 = v20 + 260u;
	bool v25 = v24 < root[64];
	uint v26 = c2[select(0u, v24, v25) / 4];
	uint v27 = v20 + 264u;
	bool v28 = v27 < root[64];
	uint v29 = c2[select(0u, v27, v28) / 4];
	uint v30 = v20 + 268u;
	bool v31 = v30 < root[64];
	uint v32 = c2[select(0u, v30, v31) / 4];
	uint v33 = select(0u, v9, v8) ^ (select(0u, v32, v31) & v5);
	uint v34 = select(0u, v12, v11) ^ (select(0u, v23, v22) & v5);
	uint v35 = select(0u, v15, v14) ^ (select(0u, v26, v25) & v5);
	uint v36 = select(0u, v18, v17) ^ (select(0u, v29, v28) & v5);
	uint v37 = (((v4 << 3u) - v4 + v19 + 3u) & 31u) << 4u;
	uint v38 = v37 + 256u;
	bool v39 = v38 < root[64];
	uint v40 = c2[select(0u, v38, v39) / 4];
	uint v41 = select(0u, v40, v39);
	uint v42 = v37 + 260u;
	bool v43 = v42 < root[64];
	uint v44 = c2[select(0u, v42, v43) / 4];
	uint v45 = select(0u, v44, v43);
	uint v46 = v37 + 264u;
	bool v47 = v46 < root[64];
	uint v48 = c2[select(0u, v46, v47) / 4];
	uint v49 = select(0u, v48, v47);
	uint v50 = v37 + 268u;
	bool v51 = v50 < root[64];
	uint v52 = c2[select(0u, v50, v51) / 4];
	uint v53 = select(0u, v52, v51);
	float v54 = float(int(extract_bits(v33, 7u, 7u) + 0xffffffc0u)) * 0.0625f;
	float v55 = float(int(extract_bits(v35, 7u, 7u) + 0xffffffc0u)) * 0.0625f;
	float v56 = abs(float(int(extract_bits(v34, 7u, 7u) + 0xffffffc0u)) * 0.0625f) + 0.5f;
	float v57 = fma(float(int(extract_bits(v45, 17u, 7u) + 0xffffffc0u)) * 0.0625f - v55, 0.3f, v55);
	float v58 = fma(v57, 0.5f, rsqrt(abs(v56)) * 0.25f);
	uint v59;
	uint v60;
	uint v61;
	uint v62;
	uint v63 = 0u;
	uint v64 = 0u;
	uint v65 = 0u;
	uint v66 = 0u;
	uint v67 = 0u;
	do {
		if ((v33 & 3u) <= v63) {
			v59 = v67;
			v60 = v65;
			v61 = v66;
			v62 = v64;
			break;
		}
		bool v68 = v63 <= 31u;
		uint v69 = select(0u, v49 >> (v63 & 31u), v68);
		bool v70 = (v69 & 7u) == 1u;
		if (v70) {
			discard_fragment();
		}
		uint v71 = v64 + select(0u, v45 >> (v63 & 31u), v68);
		uint v72 = v65 + v69;
		uint v73 = v66 + select(0u, v53 >> (v63 & 31u), v68);
		uint v74 = v67 + select(0u, v41 >> (v63 & 31u), v68);
		uint v75 = v63 + 1u;
		if (v70) {
			v59 = v74;
			v60 = v72;
			v61 = v73;
			v62 = v71;
			break;
		}
		v63 = v75;
		v64 = v71;
		v65 = v72;
		v66 = v73;
		v67 = v74;
	} while (true);
	if ((v54 >= 1.1754944e-38f) && ((v60 < v61) && (v41 < v59))) {
		discard_fragment();
	}
	out.v0.x = as_type<float>(0u);
	out.v0.y = v58;
	out.v0.z = as_type<float>(0u);
	out.v0.w = as_type<float>(0u);
	out.v1.x = v62 + v33;
	out.v1.y = v60 + v34;
	out.v1.z = v61 + v35;
	out.v1.w = v59 + v36;
	return out;
}
