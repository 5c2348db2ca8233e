// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp math_mode(safe)
#pragma METAL fp contract(off)
using namespace metal;

struct Banks {
	constant uint* c0;
};

struct Word {
	uint bits;
};

[[object, max_total_threads_per_threadgroup(32)]]
void main0(
	constant uint* root [[buffer(0)]],
	constant Banks& banks [[buffer(1)]],
	mesh_grid_properties mesh_grid,
	object_data Word* payload_words [[payload]],
	uint3 group_id [[threadgroup_position_in_grid]])
{
	constant uint* c0 = banks.c0;
	uint v1 = group_id.x;
	uint v2 = root[212];
	if (v2 != 0u) {
		ulong v3 = as_type<ulong>(uint2(root[196], root[197]));
		bool v4 = v3 != 0ul;
		uint v5;
		if (v4) {
			uint v6 = *reinterpret_cast<constant uint*>(v3);
			v5 = v6;
		} else {
			v5 = v2;
		}
		uint v7;
		if (v4) {
			uint v8 = *reinterpret_cast<constant uint*>(v3 + 4ul);
			v7 = v8;
		} else {
			v7 = root[213];
		}
		uint v9;
		if (v4) {
			uint v10 = *reinterpret_cast<constant uint*>(v3 + 8ul);
			v9 = v10;
		} else {
			v9 = root[214];
		}
		bool v11 = (min(v5, v7) == 0u) || (v9 <= (root[188] + v1) / max(v5, 1u) / max(v7, 1u));
		if (v11) {
			mesh_grid.set_threadgroups_per_grid(uint3(0u, 1u, 1u));
			return;
		}
	}
	payload_words[0u].bits = c0[0];
	mesh_grid.set_threadgroups_per_grid(uint3(2u, 1u, 1u));
}
