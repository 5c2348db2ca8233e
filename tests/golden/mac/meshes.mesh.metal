// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp math_mode(safe)
#pragma METAL fp contract(off)
using namespace metal;

struct Out {
	float4 position [[position, invariant]];
	float v0x [[user(locn0_0)]];
	float v0y [[user(locn0_1)]];
	float v0z [[user(locn0_2)]];
	float v0w [[user(locn0_3)]];
};

struct Face {
	bool is_culled [[primitive_culled]];
	uint layer [[render_target_array_index]];
};

using Mesh = mesh<Out, Face, 32, 32, topology::triangle>;

struct Banks {
	constant uint* c0;
};

struct Word {
	uint bits;
};

[[mesh, max_total_threads_per_threadgroup(32)]]
void main0(
	constant Banks& banks [[buffer(1)]],
	Mesh exported,
	const object_data Word* payload_words [[payload]],
	uint local_index [[thread_index_in_threadgroup]])
{
	alignas(16) threadgroup uint shared_words[32];
	Out out = {};
	Face face = {};
	out.v0w = 1.0f;
	out.position.w = 1.0f;
	constant uint* c0 = banks.c0;
	uint v1 = c0[0];
	uint v2 = local_index;
	shared_words[0] = payload_words[0u].bits;
	threadgroup_barrier(mem_flags::mem_threadgroup);
	float v3 = as_type<float>(shared_words[0]);
	exported.set_primitive_count(32u);
	out.position.x = v3;
	out.position.y = -v3;
	out.position.z = v3;
	out.position.w = v3;
	out.v0x = v3;
	exported.set_vertex(v2, out);
	uint4 v4 = uint4(v2, v1, c0[1], v2);
	exported.set_index(v2 * 3u + 0u, uchar(v4.x));
	exported.set_index(v2 * 3u + 1u, uchar(v4.y));
	exported.set_index(v2 * 3u + 2u, uchar(v4.z));
	face.layer = v1;
	face.is_culled = v2 == v1;
	exported.set_primitive(v2, face);
}
