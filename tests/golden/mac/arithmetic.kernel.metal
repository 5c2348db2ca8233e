// Made by shaderlift. Compile with -std=metal3.2 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp math_mode(safe)
#pragma METAL fp contract(off)
using namespace metal;

struct Banks {
	constant uint* c0;
};

struct Buffers {
	coherent device uint* b0;
};

constant uint program_data[] = {
	1u, 2u, 3u, 4u,
};

static inline uint find_lsb(uint a) { return select(ctz(a), ~0u, a == 0u); }

static inline float reduce_angle(float a) {
	float turns = rint(a * 0.15915494f);
	return select(fma(turns, 1.7484555e-7f, fma(turns, -6.2831855f, a)), a, turns == 0.0f);
}

static inline uint compare_swap(threadgroup atomic_uint* place, uint value, uint expected) {
	uint old = expected;
	while (!atomic_compare_exchange_weak_explicit(place, &old, value, memory_order_relaxed, memory_order_relaxed) && old == expected) {}
	return old;
}

[[max_total_threads_per_threadgroup(32)]]
kernel void main0(
	constant uint* root [[buffer(0)]],
	constant Banks& banks [[buffer(1)]],
	constant Buffers& buffers [[buffer(7)]],
	threadgroup uint* shared_words [[threadgroup(0)]],
	uint lane [[thread_index_in_simdgroup]],
	uint quad_lane [[thread_index_in_quadgroup]])
{
	uint local_words[8] = {};
	constant uint* c0 = banks.c0;
	constant float* c0f = reinterpret_cast<constant float*>(banks.c0);
	coherent device uint* b0 = buffers.b0;
	uint v1 = c0[0];
	uint v2 = c0[1];
	float v3 = c0f[2];
	float v4 = c0f[3];
	uint v5 = 31u - clz(v1);
	uint v6 = root[96];
	uint v7 = root[224];
	if (v7 < v6) {
		b0[v7 / 4] = v5;
	}
	uint v8 = find_lsb(v1);
	uint v9 = v7 + 16u;
	if (v9 < v6) {
		b0[v9 / 4] = v8;
	}
	uint v10 = reverse_bits(v1);
	uint v11 = v7 + 32u;
	if (v11 < v6) {
		b0[v11 / 4] = v10;
	}
	uint v12 = uint(long(int(v1)) * int(v2) >> 32);
	uint v13 = v7 + 48u;
	if (v13 < v6) {
		b0[v13 / 4] = v12;
	}
	float v14 = floor(v3);
	uint v15 = v7 + 64u;
	if (v15 < v6) {
		b0[v15 / 4] = as_type<uint>(v14);
	}
	float v16 = ceil(v3);
	uint v17 = v7 + 80u;
	if (v17 < v6) {
		b0[v17 / 4] = as_type<uint>(v16);
	}
	float v18 = trunc(v3);
	uint v19 = v7 + 96u;
	if (v19 < v6) {
		b0[v19 / 4] = as_type<uint>(v18);
	}
	float v20 = rint(v3);
	uint v21 = v7 + 112u;
	if (v21 < v6) {
		b0[v21 / 4] = as_type<uint>(v20);
	}
	float v22 = fast::sqrt(v3);
	uint v23 = v7 + 128u;
	if (v23 < v6) {
		b0[v23 / 4] = as_type<uint>(v22);
	}
	float v24 = rsqrt(v3);
	uint v25 = v7 + 144u;
	if (v25 < v6) {
		b0[v25 / 4] = as_type<uint>(v24);
	}
	float v26 = fast::divide(1.0f, v3);
	uint v27 = v7 + 160u;
	if (v27 < v6) {
		b0[v27 / 4] = as_type<uint>(v26);
	}
	float v28 = exp2(v3);
	uint v29 = v7 + 176u;
	if (v29 < v6) {
		b0[v29 / 4] = as_type<uint>(v28);
	}
	float v30 = log2(v3);
	uint v31 = v7 + 192u;
	if (v31 < v6) {
		b0[v31 / 4] = as_type<uint>(v30);
	}
	float v32 = precise::clamp(v3, 0.0f, 1.0f);
	uint v33 = v7 + 208u;
	if (v33 < v6) {
		b0[v33 / 4] = as_type<uint>(v32);
	}
	float v34 = fast::sin(reduce_angle(v3));
	uint v35 = v7 + 224u;
	if (v35 < v6) {
		b0[v35 / 4] = as_type<uint>(v34);
	}
	float v36 = fast::cos(reduce_angle(v3));
	uint v37 = v7 + 240u;
	if (v37 < v6) {
		b0[v37 / 4] = as_type<uint>(v36);
	}
	float v38 = precise::min(v3, v4);
	uint v39 = v7 + 256u;
	if (v39 < v6) {
		b0[v39 / 4] = as_type<uint>(v38);
	}
	float v40 = precise::max(v3, v4);
	uint v41 = v7 + 272u;
	if (v41 < v6) {
		b0[v41 / 4] = as_type<uint>(v40);
	}
	uint v42 = select(0u, 1u, isunordered(v3, v4));
	uint v43 = v7 + 288u;
	if (v43 < v6) {
		b0[v43 / 4] = v42;
	}
	float v44 = float(sqrt(half(v3)));
	uint v45 = v7 + 304u;
	if (v45 < v6) {
		b0[v45 / 4] = as_type<uint>(v44);
	}
	local_words[min(v1, 28u) / 4] = v2;
	uint v46 = local_words[min(v2, 28u) / 4];
	uint v47 = v7 + 320u;
	if (v47 < v6) {
		b0[v47 / 4] = v46;
	}
	uint v48 = program_data[min(v1, 12u) / 4];
	uint v49 = v7 + 336u;
	if (v49 < v6) {
		b0[v49 / 4] = v48;
	}
	uint2 v50 = uint2(*reinterpret_cast<thread packed_uint2*>(&local_words[min(v1, 24u) / 4]));
	uint v51 = v7 + 352u;
	if (v51 < v6) {
		reinterpret_cast<coherent device uint2*>(b0)[v51 / 8] = v50;
	}
	uint4 v52 = uint4(*reinterpret_cast<thread packed_uint4*>(&local_words[min(v1, 16u) / 4]));
	uint v53 = v7 + 368u;
	if (v53 < v6) {
		reinterpret_cast<coherent device uint4*>(b0)[v53 / 16] = v52;
	}
	uint v54 = lane;
	uint v55 = simd_shuffle_xor(v1, ushort((v54 ^ 4u) ^ lane));
	uint v56 = v7 + 384u;
	if (v56 < v6) {
		b0[v56 / 4] = v55;
	}
	uint v57 = simd_broadcast_first(v54);
	uint v58 = v7 + 400u;
	if (v58 < v6) {
		b0[v58 / 4] = v57;
	}
	uint v59 = quad_shuffle_xor(v54, 1);
	uint v60 = v7 + 416u;
	if (v60 < v6) {
		b0[v60 / 4] = v59;
	}
	uint v61 = quad_broadcast(v54, 2);
	uint v62 = v7 + 432u;
	if (v62 < v6) {
		b0[v62 / 4] = v61;
	}
	uint v63 = quad_lane;
	uint v64 = v7 + 448u;
	if (v64 < v6) {
		b0[v64 / 4] = v63;
	}
	reinterpret_cast<volatile threadgroup uchar*>(shared_words)[v54] = uchar(v1);
	simdgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device);
	atomic_thread_fence(mem_flags::mem_threadgroup | mem_flags::mem_device, memory_order_seq_cst, thread_scope_threadgroup);
	atomic_thread_fence(mem_flags::mem_threadgroup | mem_flags::mem_device, memory_order_seq_cst, thread_scope_device);
	threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device);
	uint v65 = v7 + v1;
	bool v66 = v65 < v6;
	uint v67 = atomic_load_explicit(reinterpret_cast<coherent device atomic_uint*>(&b0[select(0u, v65, v66) / 4]), memory_order_relaxed);
	uint v68 = select(0u, v67, v66);
	uint v69 = v7 + 464u;
	if (v69 < v6) {
		b0[v69 / 4] = v68;
	}
	uint v70 = v7 + v2;
	if (v70 < v6) {
		atomic_store_explicit(reinterpret_cast<coherent device atomic_uint*>(&b0[v70 / 4]), v1, memory_order_relaxed);
	}
	uint v71;
	if (v66) {
		uint v72 = atomic_fetch_add_explicit(reinterpret_cast<coherent device atomic_uint*>(&b0[v65 / 4]), v2, memory_order_relaxed);
		v71 = v72;
	} else {
		v71 = 0u;
	}
	uint v73 = v7 + 480u;
	if (v73 < v6) {
		b0[v73 / 4] = v71;
	}
	uint v74;
	if (v66) {
		uint v75 = atomic_fetch_min_explicit(reinterpret_cast<coherent device atomic_int*>(&b0[v65 / 4]), int(v2), memory_order_relaxed);
		v74 = v75;
	} else {
		v74 = 0u;
	}
	uint v76 = v7 + 496u;
	if (v76 < v6) {
		b0[v76 / 4] = v74;
	}
	uint v77;
	if (v66) {
		uint v78 = atomic_fetch_max_explicit(reinterpret_cast<coherent device atomic_uint*>(&b0[v65 / 4]), v2, memory_order_relaxed);
		v77 = v78;
	} else {
		v77 = 0u;
	}
	uint v79 = v7 + 512u;
	if (v79 < v6) {
		b0[v79 / 4] = v77;
	}
	uint v80;
	if (v66) {
		uint v81 = atomic_fetch_and_explicit(reinterpret_cast<coherent device atomic_uint*>(&b0[v65 / 4]), v2, memory_order_relaxed);
		v80 = v81;
	} else {
		v80 = 0u;
	}
	uint v82 = v7 + 528u;
	if (v82 < v6) {
		b0[v82 / 4] = v80;
	}
	uint v83;
	if (v66) {
		uint v84 = atomic_fetch_or_explicit(reinterpret_cast<coherent device atomic_uint*>(&b0[v65 / 4]), v2, memory_order_relaxed);
		v83 = v84;
	} else {
		v83 = 0u;
	}
	uint v85 = v7 + 544u;
	if (v85 < v6) {
		b0[v85 / 4] = v83;
	}
	uint v86;
	if (v66) {
		uint v87 = atomic_fetch_xor_explicit(reinterpret_cast<coherent device atomic_uint*>(&b0[v65 / 4]), v2, memory_order_relaxed);
		v86 = v87;
	} else {
		v86 = 0u;
	}
	uint v88 = v7 + 560u;
	if (v88 < v6) {
		b0[v88 / 4] = v86;
	}
	uint v89;
	if (v66) {
		uint v90 = atomic_exchange_explicit(reinterpret_cast<coherent device atomic_uint*>(&b0[v65 / 4]), v2, memory_order_relaxed);
		v89 = v90;
	} else {
		v89 = 0u;
	}
	uint v91 = v7 + 576u;
	if (v91 < v6) {
		b0[v91 / 4] = v89;
	}
	uint v92 = compare_swap(reinterpret_cast<threadgroup atomic_uint*>(&shared_words[0]), v1, v2);
	uint v93 = v7 + 592u;
	if (v93 < v6) {
		b0[v93 / 4] = v92;
	}
	do {
		uint v94 = v7 + v54;
		bool v95 = v94 < v6;
		uint v96 = b0[select(0u, v94, v95) / 4];
		bool v97 = select(0u, v96, v95) == v1;
		if (v97) {
			uint v98 = simd_or(uint(v97) << lane);
			uint v99 = v7 + 608u;
			if (v99 < v6) {
				b0[v99 / 4] = v98;
			}
			if (simd_vote::vote_t(simd_active_threads_mask()) != 0) break;
		}
	} while (true);
}
