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
		float v8 = float(int(v5 & 3u)) * 4.0f;
		float v9 = float(int(uint(int(v5) >> 2u))) * 4.0f;
		uint v10 = 0u;
		uint v11 = 0u;
		float v12 = 0.0f;
		uint v13 = 0u;
		uint v14 = 0u;
		do {
			uint v15 = root[184];
			bool v16 = (v15 & 2u) != 0u;
			ulong v17 = ulong(v6) * ulong((popcount(v15) + popcount(root[185])) << 4u);
			ulong v18 = as_type<ulong>(uint2(root[176], root[177])) + v17 + ulong(select(0u, popcount(v15 & 1u) << 4u, v16));
			uint4 v19 = *reinterpret_cast<device uint4*>(v18);
			uint v20 = select(0u, v19.x, v16);
			float v21 = as_type<float>(v20);
			if (int(select(select(v20, 2u, v21 > -2.0f), 1u, !(v21 > -2.0f))) <= int(v10)) {
				break;
			}
			uint v22 = 0u;
			uint v23 = v14;
			uint v24 = 0u;
			uint v25 = v11;
			uint v26 = v13;
			float v27 = v12;
			do {
				float v28 = as_type<float>(v26);
				uint v29 = select(0u, v19.y, v16);
				float v30 = as_type<float>(v29);
				if (int(select(select(v29, 4u, v30 > -2.0f), 3u, !(v30 > -2.0f))) <= int(v22)) {
					break;
				}
				float v31 = float(int(v22 & 1u));
				float v32 = float(int(uint(int(v22) >> 1u)));
				float v33 = float(int(v10 + 1u));
				float v34 = as_type<float>(select(0u, v19.z, v16));
				float v35 = as_type<float>(select(0x3f800000u, v19.w, v16));
				float v36 = fma(v32, v33, fma(v30 * v31, 0.5f, v21));
				float v37 = fma(v32, v33, fma(v34 * v31, 0.5f, v30));
				float v38 = fma(v32, v33, fma(v35 * v31, 0.5f, v34));
				float v39 = fma(v32, v33, fma(v21 * v31, 0.5f, v35));
				float v40 = fma(fma(v31, 4.0f, v8), 0.125f, -1.0f);
				float v41 = fma(fma(v32, 2.0f, v9) + float(int(v10 + v10)), 0.25f, -1.0f);
				float v42 = as_type<float>((v5 << 2u) - v5 + v10);
				float v43 = select(0.5f, 0.75f, root[139] != 0u);
				float v44;
				float v45;
				uint v46;
				uint v47;
				uint v48;
				if (v23 < 8u) {
					uint v49 = v23 + 1u;
					uint v50 = v1 * 8u + v23;
					out.v2.x = v36;
					out.v2.y = v37;
					out.v2.z = v38;
					out.v2.w = v39;
					out.position.x = v40;
					out.position.y = -v41;
					out.position.z = v43;
					out.position.w = as_type<float>(0x3f800000u);
					exported.set_vertex(v50, out);
					uint v51 = v24 + 1u;
					uint v52;
					if (2u <= v24) {
						uint v53 = v24 & 1u;
						uint v54 = v50 + 0xfffffffeu;
						uint v55 = v1 * 6u + v25;
						uint4 v56 = uint4(v54, v50 + 0xffffffffu + v53, v50 - v53, v54);
						exported.set_index(v55 * 3u + 0u, uchar(v56.x));
						exported.set_index(v55 * 3u + 1u, uchar(v56.y));
						exported.set_index(v55 * 3u + 2u, uchar(v56.z));
						face.id = v26;
						face.is_culled = false;
						exported.set_primitive(v55, face);
						v52 = v25 + 1u;
					} else {
						v52 = v25;
					}
					v44 = v42;
					v45 = v27;
					v46 = v52;
					v47 = v51;
					v48 = v49;
				} else {
					v44 = v27;
					v45 = v28;
					v46 = v25;
					v47 = v24;
					v48 = v23;
				}
				v22 = v22 + 1u;
				v23 = v48;
				v24 = v47;
				v25 = v46;
				v26 = as_type<uint>(v45);
				v27 = v44;
			} while (true);
			v10 = v10 + 1u;
			v11 = v25;
			v12 = v27;
			v13 = v26;
			v14 = v23;
		} while (true);
		v7 = v11;
	} else {
		v7 = 0u;
	}
	uint v57 = v7;
	do {
		if (6u <= v57) {
			break;
		}
		uint v58 = v1 * 6u + v57;
		uint4 v59 = uint4(0u, 0u, 0u, 0u);
		exported.set_index(v58 * 3u + 0u, uchar(v59.x));
		exported.set_index(v58 * 3u + 1u, uchar(v59.y));
		exported.set_index(v58 * 3u + 2u, uchar(v59.z));
		face.id = 0u;
		face.is_culled = true;
		exported.set_primitive(v58, face);
		v57 = v57 + 1u;
	} while (true);
}
