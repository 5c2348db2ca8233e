// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp math_mode(safe)
#pragma METAL fp contract(off)
using namespace metal;

struct Out {
	float4 position [[position, invariant]];
	float v2x [[user(locn2_0)]];
	float v2y [[user(locn2_1)]];
	float v2z [[user(locn2_2)]];
	float v2w [[user(locn2_3)]];
};

struct Face {
	bool is_culled [[primitive_culled]];
	uint id [[primitive_id]];
};

using Mesh = mesh<Out, Face, 256, 192, topology::triangle>;

[[mesh, max_total_threads_per_threadgroup(32)]]
void main0(
	constant uint* root [[buffer(0)]],
	Mesh exported,
	uint local_index [[thread_index_in_threadgroup]],
	uint3 group_id [[threadgroup_position_in_grid]])
{
	Out out = {};
	Face face = {};
	out.position.w = 1.0f;
	uint v1 = local_index;
	ulong v2 = as_type<ulong>(uint2(root[196], root[197]));
	uint v3;
	uint v4;
	uint v5;
	if (v2 != 0ul) {
		uint v6 = *reinterpret_cast<constant uint*>(v2 + 32ul);
		uint v7 = *reinterpret_cast<constant uint*>(v2 + 36ul);
		uint v8 = *reinterpret_cast<constant uint*>(v2 + 40ul);
		v3 = v6;
		v4 = v7;
		v5 = v8;
	} else {
		v3 = root[189];
		v4 = root[138];
		v5 = root[190];
	}
	uint v9 = root[188] + group_id.x * 32u + v1;
	uint v10 = v9 / v5;
	uint v11 = v9 - v10 * v5;
	uint v12 = v10 * v4 + v11 * root[191];
	ulong v13 = as_type<ulong>(uint2(root[198], root[199]));
	uint v14;
	if ((v13 != 0ul) && (v9 < v5)) {
		uint4 v15 = *reinterpret_cast<constant uint4*>(v13 + ulong(v12) * 16ul);
		v14 = v15.w;
	} else {
		v14 = v11;
	}
	uint v16 = root[184];
	uint v17 = (popcount(v16) + popcount(root[185])) << 4u;
	ulong v18 = as_type<ulong>(uint2(root[176], root[177]));
	exported.set_primitive_count(192u);
	uint v19;
	if (v9 < v3) {
		float v20 = float(int(v14 & 3u)) * 4.0f;
		float v21 = float(int(uint(int(v14) >> 2u))) * 4.0f;
		uint v22;
		uint v23 = 0u;
		uint v24 = 0u;
		float v25 = 0.0f;
		uint v26 = 0u;
		uint v27 = 0u;
		do {
			bool v28 = (v16 & 2u) != 0u;
			ulong v29 = v18 + ulong(v12) * ulong(v17) + ulong(select(0u, popcount(v16 & 1u) << 4u, v28));
			uint4 v30 = *reinterpret_cast<constant uint4*>(v29);
			uint v31 = select(0u, v30.x, v28);
			float v32 = as_type<float>(v31);
			if (int(select(select(v31, 2u, v32 > -2.0f), 1u, !(v32 > -2.0f))) <= int(v23)) {
				v22 = v24;
				break;
			}
			uint v33;
			float v34;
			uint v35;
			uint v36;
			uint v37 = 0u;
			uint v38 = v27;
			uint v39 = 0u;
			uint v40 = v24;
			uint v41 = v26;
			float v42 = v25;
			do {
				float v43 = as_type<float>(v41);
				uint v44 = select(0u, v30.y, v28);
				float v45 = as_type<float>(v44);
				if (int(select(select(v44, 4u, v45 > -2.0f), 3u, !(v45 > -2.0f))) <= int(v37)) {
					v33 = v40;
					v34 = v42;
					v35 = v41;
					v36 = v38;
					break;
				}
				float v46 = float(int(v37 & 1u));
				float v47 = float(int(uint(int(v37) >> 1u)));
				float v48 = float(int(v23 + 1u));
				float v49 = as_type<float>(select(0u, v30.z, v28));
				float v50 = as_type<float>(select(0x3f800000u, v30.w, v28));
				float v51 = fma(v47, v48, fma(v45 * v46, 0.5f, v32));
				float v52 = fma(v47, v48, fma(v49 * v46, 0.5f, v45));
				float v53 = fma(v47, v48, fma(v50 * v46, 0.5f, v49));
				float v54 = fma(v47, v48, fma(v32 * v46, 0.5f, v50));
				float v55 = fma(fma(v46, 4.0f, v20), 0.125f, -1.0f);
				float v56 = fma(fma(v47, 2.0f, v21) + float(int(v23 + v23)), 0.25f, -1.0f);
				float v57 = as_type<float>((v14 << 2u) - v14 + v23);
				float v58 = select(0.5f, 0.75f, root[139] != 0u);
				float v59;
				float v60;
				uint v61;
				uint v62;
				uint v63;
				if (v38 < 8u) {
					uint v64 = v38 + 1u;
					uint v65 = v1 * 8u + v38;
					out.v2x = v51;
					out.v2y = v52;
					out.v2z = v53;
					out.v2w = v54;
					out.position.x = v55;
					out.position.y = -v56;
					out.position.z = v58;
					out.position.w = as_type<float>(0x3f800000u);
					exported.set_vertex(v65, out);
					uint v66 = v39 + 1u;
					uint v67;
					if (2u <= v39) {
						uint v68 = v39 & 1u;
						uint v69 = v65 + 0xfffffffeu;
						uint v70 = v1 * 6u + v40;
						uint4 v71 = uint4(v69, v65 + 0xffffffffu + v68, v65 - v68, v69);
						exported.set_index(v70 * 3u + 0u, uchar(v71.x));
						exported.set_index(v70 * 3u + 1u, uchar(v71.y));
						exported.set_index(v70 * 3u + 2u, uchar(v71.z));
						face.id = v41;
						face.is_culled = false;
						exported.set_primitive(v70, face);
						v67 = v40 + 1u;
					} else {
						v67 = v40;
					}
					v59 = v57;
					v60 = v42;
					v61 = v67;
					v62 = v66;
					v63 = v64;
				} else {
					v59 = v42;
					v60 = v43;
					v61 = v40;
					v62 = v39;
					v63 = v38;
				}
				v37 = v37 + 1u;
				v38 = v63;
				v39 = v62;
				v40 = v61;
				v41 = as_type<uint>(v60);
				v42 = v59;
			} while (true);
			v23 = v23 + 1u;
			v24 = v33;
			v25 = v34;
			v26 = v35;
			v27 = v36;
		} while (true);
		v19 = v22;
	} else {
		v19 = 0u;
	}
	uint v72 = v19;
	do {
		if (6u <= v72) {
			break;
		}
		uint v73 = v1 * 6u + v72;
		uint4 v74 = uint4(0u, 0u, 0u, 0u);
		exported.set_index(v73 * 3u + 0u, uchar(v74.x));
		exported.set_index(v73 * 3u + 1u, uchar(v74.y));
		exported.set_index(v73 * 3u + 2u, uchar(v74.z));
		face.id = 0u;
		face.is_culled = true;
		exported.set_primitive(v73, face);
		v72 = v72 + 1u;
	} while (true);
}
