// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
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
	uint v2 = root[188] + group_id.x * 32u + v1;
	uint v3 = root[190];
	uint v4 = v2 / v3;
	uint v5 = v2 - v4 * v3;
	uint v6 = v4 * root[138] + v5 * root[191];
	uint v7 = root[184];
	uint v8 = (popcount(v7) + popcount(root[185])) << 4u;
	ulong v9 = as_type<ulong>(uint2(root[176], root[177]));
	exported.set_primitive_count(192u);
	uint v10;
	if (v2 < root[189]) {
		float v11 = float(int(v5 & 3u)) * 4.0f;
		float v12 = float(int(uint(int(v5) >> 2u))) * 4.0f;
		uint v13;
		uint v14 = 0u;
		uint v15 = 0u;
		float v16 = 0.0f;
		uint v17 = 0u;
		uint v18 = 0u;
		do {
			bool v19 = (v7 & 2u) != 0u;
			ulong v20 = v9 + ulong(v6) * ulong(v8) + ulong(select(0u, popcount(v7 & 1u) << 4u, v19));
			uint4 v21 = *reinterpret_cast<constant uint4*>(v20);
			uint v22 = select(0u, v21.x, v19);
			float v23 = as_type<float>(v22);
			if (int(select(select(v22, 2u, v23 > -2.0f), 1u, !(v23 > -2.0f))) <= int(v14)) {
				v13 = v15;
				break;
			}
			uint v24;
			float v25;
			uint v26;
			uint v27;
			uint v28 = 0u;
			uint v29 = v18;
			uint v30 = 0u;
			uint v31 = v15;
			uint v32 = v17;
			float v33 = v16;
			do {
				float v34 = as_type<float>(v32);
				uint v35 = select(0u, v21.y, v19);
				float v36 = as_type<float>(v35);
				if (int(select(select(v35, 4u, v36 > -2.0f), 3u, !(v36 > -2.0f))) <= int(v28)) {
					v24 = v31;
					v25 = v33;
					v26 = v32;
					v27 = v29;
					break;
				}
				float v37 = float(int(v28 & 1u));
				float v38 = float(int(uint(int(v28) >> 1u)));
				float v39 = float(int(v14 + 1u));
				float v40 = as_type<float>(select(0u, v21.z, v19));
				float v41 = as_type<float>(select(0x3f800000u, v21.w, v19));
				float v42 = fma(v38, v39, fma(v36 * v37, 0.5f, v23));
				float v43 = fma(v38, v39, fma(v40 * v37, 0.5f, v36));
				float v44 = fma(v38, v39, fma(v41 * v37, 0.5f, v40));
				float v45 = fma(v38, v39, fma(v23 * v37, 0.5f, v41));
				float v46 = fma(fma(v37, 4.0f, v11), 0.125f, -1.0f);
				float v47 = fma(fma(v38, 2.0f, v12) + float(int(v14 + v14)), 0.25f, -1.0f);
				float v48 = as_type<float>((v5 << 2u) - v5 + v14);
				float v49 = select(0.5f, 0.75f, root[139] != 0u);
				float v50;
				float v51;
				uint v52;
				uint v53;
				uint v54;
				if (v29 < 8u) {
					uint v55 = v29 + 1u;
					uint v56 = v1 * 8u + v29;
					out.v2x = v42;
					out.v2y = v43;
					out.v2z = v44;
					out.v2w = v45;
					out.position.x = v46;
					out.position.y = -v47;
					out.position.z = v49;
					out.position.w = as_type<float>(0x3f800000u);
					exported.set_vertex(v56, out);
					uint v57 = v30 + 1u;
					uint v58;
					if (2u <= v30) {
						uint v59 = v30 & 1u;
						uint v60 = v56 + 0xfffffffeu;
						uint v61 = v1 * 6u + v31;
						uint4 v62 = uint4(v60, v56 + 0xffffffffu + v59, v56 - v59, v60);
						exported.set_index(v61 * 3u + 0u, uchar(v62.x));
						exported.set_index(v61 * 3u + 1u, uchar(v62.y));
						exported.set_index(v61 * 3u + 2u, uchar(v62.z));
						face.id = v32;
						face.is_culled = false;
						exported.set_primitive(v61, face);
						v58 = v31 + 1u;
					} else {
						v58 = v31;
					}
					v50 = v48;
					v51 = v33;
					v52 = v58;
					v53 = v57;
					v54 = v55;
				} else {
					v50 = v33;
					v51 = v34;
					v52 = v31;
					v53 = v30;
					v54 = v29;
				}
				v28 = v28 + 1u;
				v29 = v54;
				v30 = v53;
				v31 = v52;
				v32 = as_type<uint>(v51);
				v33 = v50;
			} while (true);
			v14 = v14 + 1u;
			v15 = v24;
			v16 = v25;
			v17 = v26;
			v18 = v27;
		} while (true);
		v10 = v13;
	} else {
		v10 = 0u;
	}
	uint v63 = v10;
	do {
		if (6u <= v63) {
			break;
		}
		uint v64 = v1 * 6u + v63;
		uint4 v65 = uint4(0u, 0u, 0u, 0u);
		exported.set_index(v64 * 3u + 0u, uchar(v65.x));
		exported.set_index(v64 * 3u + 1u, uchar(v65.y));
		exported.set_index(v64 * 3u + 2u, uchar(v65.z));
		face.id = 0u;
		face.is_culled = true;
		exported.set_primitive(v64, face);
		v63 = v63 + 1u;
	} while (true);
}
