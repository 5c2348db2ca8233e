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
	uint v6 = root[224];
	if (v6 < root[96]) {
		b0[v6 / 4] = v5;
	}
	uint v7 = find_lsb(v1);
	uint v8 = root[224] + 16u;
	if (v8 < root[96]) {
		b0[v8 / 4] = v7;
	}
	uint v9 = reverse_bits(v1);
	uint v10 = root[224] + 32u;
	if (v10 < root[96]) {
		b0[v10 / 4] = v9;
	}
	uint v11 = uint(long(int(v1)) * int(v2) >> 32);
	uint v12 = root[224] + 48u;
	if (v12 < root[96]) {
		b0[v12 / 4] = v11;
	}
	float v13 = floor(v3);
	uint v14 = root[224] + 64u;
	if (v14 < root[96]) {
		b0[v14 / 4] = as_type<uint>(v13);
	}
	float v15 = ceil(v3);
	uint v16 = root[224] + 80u;
	if (v16 < root[96]) {
		b0[v16 / 4] = as_type<uint>(v15);
	}
	float v17 = trunc(v3);
	uint v18 = root[224] + 96u;
	if (v18 < root[96]) {
		b0[v18 / 4] = as_type<uint>(v17);
	}
	float v19 = rint(v3);
	uint v20 = root[224] + 112u;
	if (v20 < root[96]) {
		b0[v20 / 4] = as_type<uint>(v19);
	}
	float v21 = fast::sqrt(v3);
	uint v22 = root[224] + 128u;
	if (v22 < root[96]) {
		b0[v22 / 4] = as_type<uint>(v21);
	}
	float v23 = rsqrt(v3);
	uint v24 = root[224] + 144u;
	if (v24 < root[96]) {
		b0[v24 / 4] = as_type<uint>(v23);
	}
	float v25 = fast::divide(1.0f, v3);
	uint v26 = root[224] + 160u;
	if (v26 < root[96]) {
		b0[v26 / 4] = as_type<uint>(v25);
	}
	float v27 = exp2(v3);
	uint v28 = root[224] + 176u;
	if (v28 < root[96]) {
		b0[v28 / 4] = as_type<uint>(v27);
	}
	float v29 = log2(v3);
	uint v30 = root[224] + 192u;
	if (v30 < root[96]) {
		b0[v30 / 4] = as_type<uint>(v29);
	}
	float v31 = precise::clamp(v3, 0.0f, 1.0f);
	uint v32 = root[224] + 208u;
	if (v32 < root[96]) {
		b0[v32 / 4] = as_type<uint>(v31);
	}
	float v33 = fast::sin(reduce_angle(v3));
	uint v34 = root[224] + 224u;
	if (v34 < root[96]) {
		b0[v34 / 4] = as_type<uint>(v33);
	}
	float v35 = fast::cos(reduce_angle(v3));
	uint v36 = root[224] + 240u;
	if (v36 < root[96]) {
		b0[v36 / 4] = as_type<uint>(v35);
	}
	float v37 = precise::min(v3, v4);
	uint v38 = root[224] + 256u;
	if (v38 < root[96]) {
		b0[v38 / 4] = as_type<uint>(v37);
	}
	float v39 = precise::max(v3, v4);
	uint v40 = root[224] + 272u;
	if (v40 < root[96]) {
		b0[v40 / 4] = as_type<uint>(v39);
	}
	uint v41 = select(0u, 1u, isunordered(v3, v4));
	uint v42 = root[224] + 288u;
	if (v42 < root[96]) {
		b0[v42 / 4] = v41;
	}
	float v43 = float(sqrt(half(v3)));
	uint v44 = root[224] + 304u;
	if (v44 < root[96]) {
		b0[v44 / 4] = as_type<uint>(v43);
	}
	local_words[min(v1, 28u) / 4] = v2;
	uint v45 = local_words[min(v2, 28u) / 4];
	uint v46 = root[224] + 320u;
	if (v46 < root[96]) {
		b0[v46 / 4] = v45;
	}
	uint v47 = program_data[min(v1, 12u) / 4];
	uint v48 = root[224] + 336u;
	if (v48 < root[96]) {
		b0[v48 / 4] = v47;
	}
	uint2 v49 = uint2(*reinterpret_cast<thread packed_uint2*>(&local_words[min(v1, 24u) / 4]));
	uint v50 = root[224] + 352u;
	if (v50 < root[96]) {
		reinterpret_cast<coherent device uint2*>(b0)[v50 / 8] = v49;
	}
	uint4 v51 = uint4(*reinterpret_cast<thread packed_uint4*>(&local_words[min(v1, 16u) / 4]));
	uint v52 = root[224] + 368u;
	if (v52 < root[96]) {
		reinterpret_cast<coherent device uint4*>(b0)[v52 / 16] = v51;
	}
	uint v53 = lane;
	uint v54 = simd_shuffle_xor(v1, ushort((v53 ^ 4u) ^ lane));
	uint v55 = root[224] + 384u;
	if (v55 < root[96]) {
		b0[v55 / 4] = v54;
	}
	uint v56 = simd_broadcast_first(v53);
	uint v57 = root[224] + 400u;
	if (v57 < root[96]) {
		b0[v57 / 4] = v56;
	}
	uint v58 = quad_shuffle_xor(v53, 1);
	uint v59 = root[224] + 416u;
	if (v59 < root[96]) {
		b0[v59 / 4] = v58;
	}
	uint v60 = quad_broadcast(v53, 2);
	uint v61 = root[224] + 432u;
	if (v61 < root[96]) {
		b0[v61 / 4] = v60;
	}
	uint v62 = quad_lane;
	uint v63 = root[224] + 448u;
	if (v63 < root[96]) {
		b0[v63 / 4] = v62;
	}
	reinterpret_cast<volatile threadgroup uchar*>(shared_words)[v53] = uchar(v1);
	simdgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device);
	atomic_thread_fence(mem_flags::mem_threadgroup | mem_flags::mem_device, memory_order_seq_cst, thread_scope_threadgroup);
	atomic_thread_fence(mem_flags::mem_threadgroup | mem_flags::mem_device, memory_order_seq_cst, thread_scope_device);
	threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device);
	uint v64 = root[224] + v1;
	bool v65 = v64 < root[96];
	uint v66 = atomic_load_explicit(reinterpret_cast<coherent device atomic_uint*>(&b0[select(0u, v64, v65) / 4]), memory_order_relaxed);
	uint v67 = select(0u, v66, v65);
	uint v68 = root[224] + 464u;
	if (v68 < root[96]) {
		b0[v68 / 4] = v67;
	}
	uint v69 = root[224] + v2;
	if (v69 < root[96]) {
		atomic_store_explicit(reinterpret_cast<coherent device atomic_uint*>(&b0[v69 / 4]), v1, memory_order_relaxed);
	}
	uint v70 = root[224] + v1;
	uint v71;
	if (v70 < root[96]) {
		uint v72 = atomic_fetch_add_explicit(reinterpret_cast<coherent device atomic_uint*>(&b0[v70 / 4]), v2, memory_order_relaxed);
		v71 = v72;
	} else {
		v71 = 0u;
	}
	uint v73 = root[224] + 480u;
	if (v73 < root[96]) {
		b0[v73 / 4] = v71;
	}
	uint v74 = root[224] + v1;
	uint v75;
	if (v74 < root[96]) {
		uint v76 = atomic_fetch_min_explicit(reinterpret_cast<coherent device atomic_int*>(&b0[v74 / 4]), int(v2), memory_order_relaxed);
		v75 = v76;
	} else {
		v75 = 0u;
	}
	uint v77 = root[224] + 496u;
	if (v77 < root[96]) {
		b0[v77 / 4] = v75;
	}
	uint v78 = root[224] + v1;
	uint v79;
	if (v78 < root[96]) {
		uint v80 = atomic_fetch_max_explicit(reinterpret_cast<coherent device atomic_uint*>(&b0[v78 / 4]), v2, memory_order_relaxed);
		v79 = v80;
	} else {
		v79 = 0u;
	}
	uint v81 = root[224] + 512u;
	if (v81 < root[96]) {
		b0[v81 / 4] = v79;
	}
	uint v82 = root[224] + v1;
	uint v83;
	if (v82 < root[96]) {
		uint v84 = atomic_fetch_and_explicit(reinterpret_cast<coherent device atomic_uint*>(&b0[v82 / 4]), v2, memory_order_relaxed);
		v83 = v84;
	} else {
		v83 = 0u;
	}
	uint v85 = root[224] + 528u;
	if (v85 < root[96]) {
		b0[v85 / 4] = v83;
	}
	uint v86 = root[224] + v1;
	uint v87;
	if (v86 < root[96]) {
		uint v88 = atomic_fetch_or_explicit(reinterpret_cast<coherent device atomic_uint*>(&b0[v86 / 4]), v2, memory_order_relaxed);
		v87 = v88;
	} else {
		v87 = 0u;
	}
	uint v89 = root[224] + 544u;
	if (v89 < root[96]) {
		b0[v89 / 4] = v87;
	}
	uint v90 = root[224] + v1;
	uint v91;
	if (v90 < root[96]) {
		uint v92 = atomic_fetch_xor_explicit(reinterpret_cast<coherent device atomic_uint*>(&b0[v90 / 4]), v2, memory_order_relaxed);
		v91 = v92;
	} else {
		v91 = 0u;
	}
	uint v93 = root[224] + 560u;
	if (v93 < root[96]) {
		b0[v93 / 4] = v91;
	}
	uint v94 = root[224] + v1;
	uint v95;
	if (v94 < root[96]) {
		uint v96 = atomic_exchange_explicit(reinterpret_cast<coherent device atomic_uint*>(&b0[v94 / 4]), v2, memory_order_relaxed);
		v95 = v96;
	} else {
		v95 = 0u;
	}
	uint v97 = root[224] + 576u;
	if (v97 < root[96]) {
		b0[v97 / 4] = v95;
	}
	uint v98 = compare_swap(reinterpret_cast<threadgroup atomic_uint*>(&shared_words[0]), v1, v2);
	uint v99 = root[224] + 592u;
	if (v99 < root[96]) {
		b0[v99 / 4] = v98;
	}
	do {
		uint v100 = root[224] + v53;
		bool v101 = v100 < root[96];
		uint v102 = b0[select(0u, v100, v101) / 4];
		bool v103 = select(0u, v102, v101) == v1;
		if (v103) {
			uint v104 = simd_or(uint(v103) << lane);
			uint v105 = root[224] + 608u;
			if (v105 < root[96]) {
				b0[v105 / 4] = v104;
			}
			if (simd_vote::vote_t(simd_active_threads_mask()) != 0) break;
		}
	} while (true);
}
