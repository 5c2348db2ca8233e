// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp contract(off)
using namespace metal;

struct Out {
	float4 position [[position, invariant]];
	float4 v2 [[user(locn2)]];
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
	exported.set_primitive_count(192u);
	uint v7;
	if (v2 < root[189]) {
		bool v8 = root[139] != 0u;
		float v9 = float(int(v5 & 3u)) * 4.0f;
		float v10 = float(int(uint(int(v5) >> 2u))) * 4.0f;
		uint v11 = 0u;
		uint v12 = 0u;
		float v13 = 0.0f;
		uint v14 = 0u;
		uint v15 = 0u;
		do {
			uint v16 = root[184];
			bool v17 = (v16 & 2u) != 0u;
			ulong v18 = ulong(v6) * ulong((popcount(v16) + popcount(root[185])) << 4u);
			ulong v19 = as_type<ulong>(uint2(root[176], root[177])) + v18 + ulong(select(0u, popcount(v16 & 1u) << 4u, v17));
			uint4 v20 = *reinterpret_cast<device uint4*>(v19);
			uint v21 = select(0u, v20.x, v17);
			float v22 = as_type<float>(v21);
			if (int(select(select(v21, 2u, v22 > -2.0f), 1u, !(v22 > -2.0f))) <= int(v11)) {
				break;
			}
			uint v23 = 0u;
			uint v24 = v15;
			uint v25 = 0u;
			uint v26 = v12;
			uint v27 = v14;
			float v28 = v13;
			do {
				float v29 = as_type<float>(v27);
				uint v30 = select(0u, v20.y, v17);
				float v31 = as_type<float>(v30);
				if (int(select(select(v30, 4u, v31 > -2.0f), 3u, !(v31 > -2.0f))) <= int(v23)) {
					break;
				}
				float v32 = float(int(v23 & 1u));
				float v33 = float(int(uint(int(v23) >> 1u)));
				float v34 = float(int(v11 + 1u));
				float v35 = as_type<float>(select(0u, v20.z, v17));
				float v36 = as_type<float>(select(0x3f800000u, v20.w, v17));
				float v37 = fma(v33, v34, fma(v31 * v32, 0.5f, v22));
				float v38 = fma(v33, v34, fma(v35 * v32, 0.5f, v31));
				float v39 = fma(v33, v34, fma(v36 * v32, 0.5f, v35));
				float v40 = fma(v33, v34, fma(v22 * v32, 0.5f, v36));
				float v41 = fma(fma(v32, 4.0f, v9), 0.125f, -1.0f);
				float v42 = fma(fma(v33, 2.0f, v10) + float(int(v11 + v11)), 0.25f, -1.0f);
				float v43 = as_type<float>((v5 << 2u) - v5 + v11);
				float v44 = select(0.5f, 0.75f, v8);
				float v45;
				float v46;
				uint v47;
				uint v48;
				uint v49;
				if (v24 < 8u) {
					uint v50 = v24 + 1u;
					uint v51 = v1 * 8u + v24;
					out.v2.x = v37;
					out.v2.y = v38;
					out.v2.z = v39;
					out.v2.w = v40;
					out.position.x = v41;
					out.position.y = -v42;
					out.position.z = v44;
					out.position.w = as_type<float>(0x3f800000u);
					exported.set_vertex(v51, out);
					uint v52 = v25 + 1u;
					uint v53;
					if (2u <= v25) {
						uint v54 = v25 & 1u;
						uint v55 = v51 + 0xfffffffeu;
						uint v56 = v1 * 6u + v26;
						uint4 v57 = uint4(v55, v51 + 0xffffffffu + v54, v51 - v54, v55);
						exported.set_index(v56 * 3u + 0u, uchar(v57.x));
						exported.set_index(v56 * 3u + 1u, uchar(v57.y));
						exported.set_index(v56 * 3u + 2u, uchar(v57.z));
						face.id = v27;
						face.is_culled = false;
						exported.set_primitive(v56, face);
						v53 = v26 + 1u;
					} else {
						v53 = v26;
					}
					v45 = v43;
					v46 = v28;
					v47 = v53;
					v48 = v52;
					v49 = v50;
				} else {
					v45 = v28;
					v46 = v29;
					v47 = v26;
					v48 = v25;
					v49 = v24;
				}
				v23 = v23 + 1u;
				v24 = v49;
				v25 = v48;
				v26 = v47;
				v27 = as_type<uint>(v46);
				v28 = v45;
			} while (true);
			v11 = v11 + 1u;
			v12 = v26;
			v13 = v28;
			v14 = v27;
			v15 = v24;
		} while (true);
		v7 = v12;
	} else {
		v7 = 0u;
	}
	uint v58 = v7;
	do {
		if (6u <= v58) {
			break;
		}
		uint v59 = v1 * 6u + v58;
		uint4 v60 = uint4(0u, 0u, 0u, 0u);
		exported.set_index(v59 * 3u + 0u, uchar(v60.x));
		exported.set_index(v59 * 3u + 1u, uchar(v60.y));
		exported.set_index(v59 * 3u + 2u, uchar(v60.z));
		face.id = 0u;
		face.is_culled = true;
		exported.set_primitive(v59, face);
		v58 = v58 + 1u;
	} while (true);
}
