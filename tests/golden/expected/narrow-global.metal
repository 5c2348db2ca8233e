// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp math_mode(safe)
#pragma METAL fp contract(off)
using namespace metal;

struct Banks {
	constant uint* c0;
};

static ulong find_for_load_0(ulong p0, constant uint* root) {
	uint v1 = uint(p0);
	uint v2 = min((min(uint(p0 >> 32), 0x10000u) << 2u) | (v1 >> 30u), 0x40000u);
	ulong v3 = as_type<ulong>(uint2(root[0], root[1]));
	uint v4 = *reinterpret_cast<constant uint*>(v3 + 0x2000ul + ulong(v2 << 2u));
	ulong v5 = as_type<ulong>(*reinterpret_cast<constant uint2*>(v3 + 0x103000ul + (ulong(v4 + extract_bits(v1, 12u, 18u)) << 3u)));
	return select(v3 + ulong(v1 & 4095u), p0 + (v5 & 0xfffffffffffff000ul), uint(v5) != 0u);
}

static void log_write_1(uint p0, constant uint* root) {
	ulong v1 = as_type<ulong>(uint2(root[2], root[3])) + ulong((p0 >> 3u) & 0x7ffcu);
	uint v2 = 1u << (p0 & 31u);
	uint v3 = *reinterpret_cast<device uint*>(v1);
	if ((v3 & v2) == 0u) {
		atomic_fetch_or_explicit(reinterpret_cast<device atomic_uint*>(v1), v2, memory_order_relaxed);
	}
}

static ulong find_for_store_2(ulong p0, constant uint* root) {
	uint v1 = uint(p0);
	uint v2 = min((min(uint(p0 >> 32), 0x10000u) << 2u) | (v1 >> 30u), 0x40000u);
	ulong v3 = as_type<ulong>(uint2(root[0], root[1]));
	uint v4 = *reinterpret_cast<constant uint*>(v3 + 0x2000ul + ulong(v2 << 2u));
	ulong v5 = as_type<ulong>(*reinterpret_cast<constant uint2*>(v3 + 0x103000ul + (ulong(v4 + extract_bits(v1, 12u, 18u)) << 3u)));
	return select(v3 + 0x1000ul + ulong(v1 & 4095u), p0 + (v5 & 0xfffffffffffff000ul), uint(v5) != 0u);
}

[[max_total_threads_per_threadgroup(32)]]
kernel void main0(
	constant uint* root [[buffer(0)]],
	constant Banks& banks [[buffer(1)]],
	uint3 local_id [[thread_position_in_threadgroup]])
{
	constant uint* c0 = banks.c0;
	uint v1 = local_id.x;
	uint v2 = c0[0];
	uint v3 = c0[1];
	ulong v4 = ulong(v1);
	ulong v5 = as_type<ulong>(uint2(v2, v3));
	ulong v6 = ulong(min((min(v3, 0x10000u) << 2u) | (v2 >> 30u), 0x40000u) << 2u);
	ulong v7 = as_type<ulong>(uint2(root[0], root[1]));
	uint v8 = *reinterpret_cast<constant uint*>(v7 + 0x2000ul + v6);
	ulong v9 = as_type<ulong>(*reinterpret_cast<constant uint2*>(v7 + 0x103000ul + (ulong(v8 + extract_bits(v2, 12u, 18u)) << 3u)));
	uint v10 = uint(v9);
	ulong v11 = v5 + (v9 & 0xfffffffffffff000ul);
	uint v12 = uint(max(int((((v10 & 127u) << 12u) << extract_bits(v10, 7u, 5u)) - (v2 & 4095u)), int(0u)));
	ulong v13 = v4 + v5;
	uint v14;
	uint v15;
	if (v1 < uint(max(int(v12 + 0xfffffeffu), int(0u)))) {
		ulong v16 = v11 + v4;
		uint v17 = uint(*reinterpret_cast<device uchar*>(v16));
		uint v18 = uint(as_type<ushort>(*reinterpret_cast<device uchar2*>(v16 + 256ul)));
		v14 = v17;
		v15 = v18;
	} else {
		uint v19 = uint(*reinterpret_cast<device uchar*>(find_for_load_0(v13, root)));
		uint v20 = uint(as_type<ushort>(*reinterpret_cast<device uchar2*>(find_for_load_0(v13 + 256ul, root))));
		v14 = v19;
		v15 = v20;
	}
	uint v21 = uint(extract_bits(int(v14), 0u, 8u));
	ulong v22 = v13 + 512ul;
	log_write_1(uint(v22 >> 21u), root);
	ulong v23 = v4 + 512ul;
	uint v24 = uint(v23);
	if ((uint(v23 >> 32) == 0u) && (v24 < uint(max(int(v12), int(0u))))) {
		*reinterpret_cast<device uchar*>(v11 + ulong(v24)) = uchar(v15);
	} else {
		*reinterpret_cast<device uchar*>(find_for_store_2(v22, root)) = uchar(v15);
	}
	ulong v25 = v13 + 768ul;
	log_write_1(uint(v25 >> 21u), root);
	ulong v26 = v4 + 768ul;
	uint v27 = uint(v26);
	if ((uint(v26 >> 32) == 0u) && (v27 < uint(max(int(v12 + 0xffffffffu), int(0u))))) {
		*reinterpret_cast<device uchar2*>(v11 + ulong(v27)) = as_type<uchar2>(ushort(v21));
	} else {
		*reinterpret_cast<device uchar2*>(find_for_store_2(v25, root)) = as_type<uchar2>(ushort(v21));
	}
}
