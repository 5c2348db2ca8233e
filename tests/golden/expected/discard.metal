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
	uint v8 = root[64];
	bool v9 = v7 < v8;
	uint v10 = c2[select(0u, v7, v9) / 4];
	uint v11 = v6 + 260u;
	bool v12 = v11 < v8;
	uint v13 = c2[select(0u, v11, v12) / 4];
	uint v14 = v6 + 264u;
	bool v15 = v14 < v8;
	uint v16 = c2[select(0u, v14, v15) / 4];
	uint v17 = v6 + 268u;
	bool v18 = v17 < v8;
	uint v19 = c2[select(0u, v17, v18) / 4];
	uint v20 = v4 >> 5u;
	uint v21 = ((v20 << 4u) + 448u) & 0xfffffff0u;
	uint v22 = v21 + 256u;
	bool v23 = v22 < v8;
	uint v24 = c2[select(0u, v22, v23) / 4];
	uint v25 = v21 + 260u;
	bool v26 = v25 < v8;
	uint v27 = c2[select(0u, v25, v26) / 4];
	uint v28 = v21 + 264u;
	bool v29 = v28 < v8;
	uint v30 = c2[select(0u, v28, v29) / 4];
	uint v31 = v21 + 268u;
	bool v32 = v31 < v8;
	uint v33 = c2[select(0u, v31, v32) / 4];
	uint v34 = select(0u, v10, v9) ^ (select(0u, v33, v32) & v5);
	uint v35 = select(0u, v13, v12) ^ (select(0u, v24, v23) & v5);
	uint v36 = select(0u, v16, v15) ^ (select(0u, v27, v26) & v5);
	uint v37 = select(0u, v19, v18) ^ (select(0u, v30, v29) & v5);
	uint v38 = (((v4 << 3u) - v4 + v20 + 3u) & 31u) << 4u;
	uint v39 = v38 + 256u;
	bool v40 = v39 < v8;
	uint v41 = c2[select(0u, v39, v40) / 4];
	uint v42 = select(0u, v41, v40);
	uint v43 = v38 + 260u;
	bool v44 = v43 < v8;
	uint v45 = c2[select(0u, v43, v44) / 4];
	uint v46 = select(0u, v45, v44);
	uint v47 = v38 + 264u;
	bool v48 = v47 < v8;
	uint v49 = c2[select(0u, v47, v48) / 4];
	uint v50 = select(0u, v49, v48);
	uint v51 = v38 + 268u;
	bool v52 = v51 < v8;
	uint v53 = c2[select(0u, v51, v52) / 4];
	uint v54 = select(0u, v53, v52);
	float v55 = float(int(extract_bits(v34, 7u, 7u) + 0xffffffc0u)) * 0.0625f;
	float v56 = float(int(extract_bits(v36, 7u, 7u) + 0xffffffc0u)) * 0.0625f;
	float v57 = abs(float(int(extract_bits(v35, 7u, 7u) + 0xffffffc0u)) * 0.0625f) + 0.5f;
	float v58 = fma(float(int(extract_bits(v46, 17u, 7u) + 0xffffffc0u)) * 0.0625f - v56, 0.3f, v56);
	float v59 = fma(v58, 0.5f, rsqrt(abs(v57)) * 0.25f);
	uint v60;
	uint v61;
	uint v62;
	uint v63;
	uint v64 = 0u;
	uint v65 = 0u;
	uint v66 = 0u;
	uint v67 = 0u;
	uint v68 = 0u;
	do {
		if ((v34 & 3u) <= v64) {
			v60 = v68;
			v61 = v66;
			v62 = v67;
			v63 = v65;
			break;
		}
		bool v69 = v64 <= 31u;
		uint v70 = select(0u, v50 >> (v64 & 31u), v69);
		bool v71 = (v70 & 7u) == 1u;
		if (v71) {
			discard_fragment();
		}
		uint v72 = v65 + select(0u, v46 >> (v64 & 31u), v69);
		uint v73 = v66 + v70;
		uint v74 = v67 + select(0u, v54 >> (v64 & 31u), v69);
		uint v75 = v68 + select(0u, v42 >> (v64 & 31u), v69);
		uint v76 = v64 + 1u;
		if (v71) {
			v60 = v75;
			v61 = v73;
			v62 = v74;
			v63 = v72;
			break;
		}
		v64 = v76;
		v65 = v72;
		v66 = v73;
		v67 = v74;
		v68 = v75;
	} while (true);
	if ((v55 >= 1.1754944e-38f) && ((v61 < v62) && (v42 < v60))) {
		discard_fragment();
	}
	out.v0.x = as_type<float>(0u);
	out.v0.y = v59;
	out.v0.z = as_type<float>(0u);
	out.v0.w = as_type<float>(0u);
	out.v1.x = v63 + v34;
	out.v1.y = v61 + v35;
	out.v1.z = v62 + v36;
	out.v1.w = v60 + v37;
	return out;
}
