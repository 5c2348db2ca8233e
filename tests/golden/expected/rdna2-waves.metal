// Made by shaderlift. Compile with -std=metal3.0 -fno-fast-math -fpreserve-invariance.
#include <metal_stdlib>
#pragma METAL fp contract(off)
using namespace metal;

static ulong find_for_load_0(ulong p0, constant uint* root) {
	uint v1 = uint(p0);
	uint v2 = min((min(uint(p0 >> 32), 0x10000u) << 2u) | (v1 >> 30u), 0x40000u);
	ulong v3 = as_type<ulong>(uint2(root[0], root[1]));
	uint v4 = *reinterpret_cast<device uint*>(v3 + 0x2000ul + ulong(v2 << 2u));
	ulong v5 = as_type<ulong>(*reinterpret_cast<device uint2*>(v3 + 0x103000ul + (ulong(v4 + extract_bits(v1, 12u, 18u)) << 3u)));
	return select(v3 + ulong(v1 & 4095u), p0 + (v5 & 0xfffffffffffff000ul), uint(v5) != 0u);
}

static uint4 load_in_steps_0_1(uint p0, uint p1, uint p2, uint p3, uint p4, uint p5, uint p6, uint p7, constant uint* root) {
	uint v1;
	uint v2;
	uint v3;
	uint v4;
	uint v5 = 0u;
	uint v6 = 0u;
	uint v7 = 0u;
	uint v8 = 0u;
	uint v9 = 0u;
	do {
		uint v10 = p5 + (v5 & 0xfffffffcu);
		uint v11 = extract_bits(p1, 16u, 14u);
		uint v12 = p4 * v11 + v10;
		uint v13;
		if ((p1 >> 31u) == 0u) {
			v13 = v12;
		} else {
			uint v14 = extract_bits(p3, 21u, 2u) + 3u;
			uint v15 = (((p4 >> v14) * v11 + (v10 & 0xfffffffcu)) << v14) + (extract_bits(p4, 0u, v14) << 2u);
			v13 = v15 + (v10 & 3u);
		}
		ulong v16 = as_type<ulong>(uint2(p0, p1 & 0xffffu)) + ulong(p6);
		uint v17 = uint(v16);
		uint v18 = min((min(uint(v16 >> 32), 0x10000u) << 2u) | (v17 >> 30u), 0x40000u) << 2u;
		ulong v19 = as_type<ulong>(uint2(root[0], root[1]));
		uint v20 = *reinterpret_cast<device uint*>(v19 + 0x2000ul + ulong(v18));
		ulong v21 = as_type<ulong>(*reinterpret_cast<device uint2*>(v19 + 0x103000ul + (ulong(v20 + extract_bits(v17, 12u, 18u)) << 3u)));
		uint v22 = uint(v21);
		ulong v23 = v16 + (v21 & 0xfffffffffffff000ul);
		uint v24 = uint(max(int((((v22 & 127u) << 12u) << extract_bits(v22, 7u, 5u)) - (v17 & 4095u)), int(0u)));
		ulong v25 = v16 + ulong(v13);
		uint v26 = extract_bits(p3, 28u, 2u);
		bool v27;
		if (v26 < 2u) {
			v27 = (p4 < p2) && ((v26 == 1u) || (v10 < v11));
		} else {
			v27 = select(v10, 0u, v26 == 2u) < p2;
		}
		uint v28 = v5 & 3u;
		uint v29 = v28 << 3u;
		bool v30 = ((uint(v25) & 3u) == 0u) && (4u <= p7);
		ulong v31 = v25 + ulong(v28);
		uint v32;
		if (v27) {
			uint v33;
			if (v30) {
				ulong v34 = v31 - v16;
				uint v35 = uint(v34);
				uint v36;
				if ((uint(v34 >> 32) == 0u) && (v35 < uint(max(int(v24 + 0xfffffffdu), int(0u))))) {
					uint v37 = *reinterpret_cast<device uint*>(v23 + ulong(v35));
					v36 = v37;
				} else {
					uint v38 = *reinterpret_cast<device uint*>(find_for_load_0(v31, root));
					v36 = v38;
				}
				v33 = v36;
			} else {
				ulong v39 = v31 - v16;
				uint v40 = uint(v39);
				uint v41;
				if ((uint(v39 >> 32) == 0u) && (v40 < uint(max(int(v24), int(0u))))) {
					uint v42 = uint(*reinterpret_cast<device uchar*>(v23 + ulong(v40)));
					v41 = v42;
				} else {
					uint v43 = uint(*reinterpret_cast<device uchar*>(find_for_load_0(v31, root)));
					v41 = v43;
				}
				v33 = v41;
			}
			v32 = v33;
		} else {
			v32 = 0u;
		}
		uint v44 = v5 >> 2u;
		uint v45 = v32 << v29;
		uint v46 = select(v6, v6 | v45, v44 == 0u);
		uint v47 = select(v7, v7 | v45, v44 == 1u);
		uint v48 = select(v8, v8 | v45, v44 == 2u);
		uint v49 = select(v9, v9 | v45, v44 == 3u);
		uint v50 = v5 + select(1u, 4u, v30);
		if (p7 <= v50) {
			v1 = v46;
			v2 = v47;
			v3 = v48;
			v4 = v49;
			if (simd_vote::vote_t(simd_active_threads_mask()) != 0) break;
		}
		v5 = v50;
		v6 = v46;
		v7 = v47;
		v8 = v48;
		v9 = v49;
	} while (true);
	return uint4(v1, v2, v3, v4);
}

static uint2 buffer_load_16_2(uint p0, uint p1, uint p2, uint p3, uint p4, uint p5, uint p6, constant uint* root) {
	ulong v1 = as_type<ulong>(uint2(root[0], root[1]));
	uint v2 = p5 + 4u;
	bool v3 = (p1 >> 31u) == 0u;
	uint v4 = extract_bits(p3, 28u, 2u);
	bool v5 = v4 < 2u;
	bool v6;
	if (v5) {
		v6 = (p4 < p2) && ((v4 == 1u) || (v2 < extract_bits(p1, 16u, 14u)));
	} else {
		v6 = select(v2, 0u, v4 == 2u) < p2;
	}
	bool v7 = v3 && v6;
	bool v8;
	if (v5) {
		v8 = (p4 < p2) && ((v4 == 1u) || (p5 < extract_bits(p1, 16u, 14u)));
	} else {
		v8 = select(p5, 0u, v4 == 2u) < p2;
	}
	bool v9 = v7 && v8;
	uint v10 = extract_bits(p1, 16u, 14u);
	uint v11 = p4 * v10 + p5;
	uint v12;
	if (v3) {
		v12 = v11;
	} else {
		uint v13 = extract_bits(p3, 21u, 2u) + 3u;
		uint v14 = (((p4 >> v13) * v10 + (p5 & 0xfffffffcu)) << v13) + (extract_bits(p4, 0u, v13) << 2u);
		v12 = v14 + (p5 & 3u);
	}
	ulong v15 = as_type<ulong>(uint2(p0, p1 & 0xffffu)) + ulong(p6);
	bool v16 = v9 && ((uint(v15 + ulong(v12)) & 7u) == 0u);
	uint v17;
	uint v18;
	if (v16) {
		uint v19;
		if (v3) {
			v19 = v11;
		} else {
			uint v20 = extract_bits(p3, 21u, 2u) + 3u;
			uint v21 = (((p4 >> v20) * v10 + (p5 & 0xfffffffcu)) << v20) + (extract_bits(p4, 0u, v20) << 2u);
			v19 = v21 + (p5 & 3u);
		}
		ulong v22 = v15 + ulong(v19);
		uint v23 = uint(v22);
		uint v24 = min((min(uint(v22 >> 32), 0x10000u) << 2u) | (v23 >> 30u), 0x40000u) << 2u;
		uint v25 = *reinterpret_cast<device uint*>(v1 + 0x2000ul + ulong(v24));
		ulong v26 = as_type<ulong>(*reinterpret_cast<device uint2*>(v1 + 0x103000ul + (ulong(v25 + extract_bits(v23, 12u, 18u)) << 3u)));
		uint2 v27 = *reinterpret_cast<device uint2*>(select(v1 + ulong(v23 & 4095u), v22 + (v26 & 0xfffffffffffff000ul), uint(v26) != 0u));
		v17 = v27.x;
		v18 = v27.y;
	} else {
		uint4 v28 = load_in_steps_0_1(p0, p1, p2, p3, p4, p5, p6, 8u, root);
		v17 = v28.x;
		v18 = v28.y;
	}
	return uint2(v17, v18);
}

static void log_write_3(uint p0, constant uint* root) {
	ulong v1 = as_type<ulong>(uint2(root[2], root[3])) + ulong((p0 >> 3u) & 0x7ffcu);
	uint v2 = 1u << (p0 & 31u);
	uint v3 = *reinterpret_cast<device uint*>(v1);
	if ((v3 & v2) == 0u) {
		atomic_fetch_or_explicit(reinterpret_cast<device atomic_uint*>(v1), v2, memory_order_relaxed);
	}
}

static ulong find_for_store_4(ulong p0, constant uint* root) {
	uint v1 = uint(p0);
	uint v2 = min((min(uint(p0 >> 32), 0x10000u) << 2u) | (v1 >> 30u), 0x40000u);
	ulong v3 = as_type<ulong>(uint2(root[0], root[1]));
	uint v4 = *reinterpret_cast<device uint*>(v3 + 0x2000ul + ulong(v2 << 2u));
	ulong v5 = as_type<ulong>(*reinterpret_cast<device uint2*>(v3 + 0x103000ul + (ulong(v4 + extract_bits(v1, 12u, 18u)) << 3u)));
	return select(v3 + 0x1000ul + ulong(v1 & 4095u), p0 + (v5 & 0xfffffffffffff000ul), uint(v5) != 0u);
}

static void store_in_steps_0_5(uint p0, uint p1, uint p2, uint p3, uint p4, uint p5, uint p6, uint p7, uint p8, uint p9, uint p10, uint p11, constant uint* root) {
	uint v1 = 0u;
	do {
		uint v2 = p5 + (v1 & 0xfffffffcu);
		uint v3 = extract_bits(p1, 16u, 14u);
		uint v4 = p4 * v3 + v2;
		uint v5;
		if ((p1 >> 31u) == 0u) {
			v5 = v4;
		} else {
			uint v6 = extract_bits(p3, 21u, 2u) + 3u;
			uint v7 = (((p4 >> v6) * v3 + (v2 & 0xfffffffcu)) << v6) + (extract_bits(p4, 0u, v6) << 2u);
			v5 = v7 + (v2 & 3u);
		}
		ulong v8 = as_type<ulong>(uint2(p0, p1 & 0xffffu)) + ulong(p6);
		uint v9 = uint(v8);
		uint v10 = min((min(uint(v8 >> 32), 0x10000u) << 2u) | (v9 >> 30u), 0x40000u) << 2u;
		ulong v11 = as_type<ulong>(uint2(root[0], root[1]));
		uint v12 = *reinterpret_cast<device uint*>(v11 + 0x2000ul + ulong(v10));
		ulong v13 = as_type<ulong>(*reinterpret_cast<device uint2*>(v11 + 0x103000ul + (ulong(v12 + extract_bits(v9, 12u, 18u)) << 3u)));
		uint v14 = uint(v13);
		ulong v15 = v8 + (v13 & 0xfffffffffffff000ul);
		uint v16 = uint(max(int((((v14 & 127u) << 12u) << extract_bits(v14, 7u, 5u)) - (v9 & 4095u)), int(0u)));
		ulong v17 = v8 + ulong(v5);
		uint v18 = extract_bits(p3, 28u, 2u);
		bool v19;
		if (v18 < 2u) {
			v19 = (p4 < p2) && ((v18 == 1u) || (v2 < v3));
		} else {
			v19 = select(v2, 0u, v18 == 2u) < p2;
		}
		uint v20 = v1 & 3u;
		uint v21 = v20 << 3u;
		bool v22 = ((uint(v17) & 3u) == 0u) && (4u <= p7);
		ulong v23 = v17 + ulong(v20);
		if (v19) {
			if (v22) {
				uint v24 = v1 >> 2u;
				uint v25 = select(select(select(p8, p9, v24 == 1u), p10, v24 == 2u), p11, v24 == 3u) >> v21;
				log_write_3(uint(v23 >> 21u), root);
				ulong v26 = v23 - v8;
				uint v27 = uint(v26);
				if ((uint(v26 >> 32) == 0u) && (v27 < uint(max(int(v16 + 0xfffffffdu), int(0u))))) {
					*reinterpret_cast<device uint*>(v15 + ulong(v27)) = v25;
				} else {
					*reinterpret_cast<device uint*>(find_for_store_4(v23, root)) = v25;
				}
			} else {
				uint v28 = v1 >> 2u;
				uint v29 = select(select(select(p8, p9, v28 == 1u), p10, v28 == 2u), p11, v28 == 3u) >> v21;
				log_write_3(uint(v23 >> 21u), root);
				ulong v30 = v23 - v8;
				uint v31 = uint(v30);
				if ((uint(v30 >> 32) == 0u) && (v31 < uint(max(int(v16), int(0u))))) {
					*reinterpret_cast<device uchar*>(v15 + ulong(v31)) = uchar(v29);
				} else {
					*reinterpret_cast<device uchar*>(find_for_store_4(v23, root)) = uchar(v29);
				}
			}
		}
		uint v32 = v1 + select(1u, 4u, v22);
		if (p7 <= v32) {
			if (simd_vote::vote_t(simd_active_threads_mask()) != 0) break;
		}
		v1 = v32;
	} while (true);
}

static void buffer_store_32_6(uint p0, uint p1, uint p2, uint p3, uint p4, uint p5, uint p6, uint p7, uint p8, uint p9, uint p10, constant uint* root) {
	ulong v1 = as_type<ulong>(uint2(root[0], root[1]));
	uint v2 = p5 + 12u;
	bool v3 = (p1 >> 31u) == 0u;
	uint v4 = extract_bits(p3, 28u, 2u);
	bool v5 = v4 < 2u;
	bool v6;
	if (v5) {
		v6 = (p4 < p2) && ((v4 == 1u) || (v2 < extract_bits(p1, 16u, 14u)));
	} else {
		v6 = select(v2, 0u, v4 == 2u) < p2;
	}
	bool v7 = v3 && v6;
	bool v8;
	if (v5) {
		v8 = (p4 < p2) && ((v4 == 1u) || (p5 < extract_bits(p1, 16u, 14u)));
	} else {
		v8 = select(p5, 0u, v4 == 2u) < p2;
	}
	bool v9 = v7 && v8;
	uint v10 = extract_bits(p1, 16u, 14u);
	uint v11 = p4 * v10 + p5;
	uint v12;
	if (v3) {
		v12 = v11;
	} else {
		uint v13 = extract_bits(p3, 21u, 2u) + 3u;
		uint v14 = (((p4 >> v13) * v10 + (p5 & 0xfffffffcu)) << v13) + (extract_bits(p4, 0u, v13) << 2u);
		v12 = v14 + (p5 & 3u);
	}
	ulong v15 = as_type<ulong>(uint2(p0, p1 & 0xffffu)) + ulong(p6);
	bool v16 = v9 && ((uint(v15 + ulong(v12)) & 15u) == 0u);
	if (v16) {
		uint v17;
		if (v3) {
			v17 = v11;
		} else {
			uint v18 = extract_bits(p3, 21u, 2u) + 3u;
			uint v19 = (((p4 >> v18) * v10 + (p5 & 0xfffffffcu)) << v18) + (extract_bits(p4, 0u, v18) << 2u);
			v17 = v19 + (p5 & 3u);
		}
		ulong v20 = v15 + ulong(v17);
		log_write_3(uint(v20 >> 21u), root);
		uint v21 = uint(v20);
		uint v22 = min((min(uint(v20 >> 32), 0x10000u) << 2u) | (v21 >> 30u), 0x40000u) << 2u;
		uint v23 = *reinterpret_cast<device uint*>(v1 + 0x2000ul + ulong(v22));
		ulong v24 = as_type<ulong>(*reinterpret_cast<device uint2*>(v1 + 0x103000ul + (ulong(v23 + extract_bits(v21, 12u, 18u)) << 3u)));
		*reinterpret_cast<device uint4*>(select(v1 + 0x1000ul + ulong(v21 & 4095u), v20 + (v24 & 0xfffffffffffff000ul), uint(v24) != 0u)) = uint4(p7, p8, p9, p10);
	} else {
		store_in_steps_0_5(p0, p1, p2, p3, p4, p5, p6, 16u, p7, p8, p9, p10, root);
	}
}

[[max_total_threads_per_threadgroup(32)]]
kernel void main0(
	constant uint* root [[buffer(0)]],
	uint3 group_id [[threadgroup_position_in_grid]],
	uint lane [[thread_index_in_simdgroup]],
	uint warp [[simdgroup_index_in_threadgroup]])
{
	uint v1 = warp * 32u + lane;
	uint v2 = root[32];
	uint v3 = root[33];
	uint v4 = root[34];
	uint v5 = root[35];
	uint v6 = root[36];
	uint v7 = root[37];
	uint v8 = root[38];
	uint v9 = root[39];
	uint v10 = ((v1 & 0xffffffe0u) * 2u) | (v1 & 31u);
	uint v11 = v10 | 32u;
	uint v12 = (group_id.x & 0xffffffu) * 64u;
	uint v13 = v12 + v10;
	uint v14 = v12 + v11;
	bool v15 = extract_bits(v5, 23u, 1u) != 0u;
	uint v16 = v10 & 63u;
	uint v17 = v11 & 63u;
	uint2 v18 = buffer_load_16_2(v2, v3, v4, v5, v13 + select(0u, v16, v15), 0u, 0u, root);
	uint2 v19 = buffer_load_16_2(v2, v3, v4, v5, v14 + select(0u, v17, v15), 0u, 0u, root);
	uint v20 = v18.x;
	uint v21 = v19.x;
	uint v22 = v18.y;
	uint v23 = v19.y;
	uint v24 = v10 & 15u;
	uint v25 = v11 & 15u;
	uint v26 = v10 & 48u;
	uint v27 = v11 & 48u;
	uint v28 = v26 | ((v16 + 0xfffffffdu) & 15u);
	uint v29 = v27 | ((v17 + 0xfffffffdu) & 15u);
	uint v30 = v28 & 31u;
	uint v31 = simd_shuffle(v20, ushort(v30));
	uint v32 = simd_shuffle(v21, ushort(v30));
	uint v33 = v29 & 31u;
	uint v34 = simd_shuffle(v20, ushort(v33));
	uint v35 = simd_shuffle(v21, ushort(v33));
	uint v36 = v26 | ((v16 + 5u) & 15u);
	uint v37 = v27 | ((v17 + 5u) & 15u);
	uint v38 = v36 & 31u;
	uint v39 = simd_shuffle(v20, ushort(v38));
	uint v40 = simd_shuffle(v21, ushort(v38));
	uint v41 = v37 & 31u;
	uint v42 = simd_shuffle(v20, ushort(v41));
	uint v43 = simd_shuffle(v21, ushort(v41));
	uint v44 = v26 | ((v16 + 0xfffffffcu) & 15u);
	uint v45 = v27 | ((v17 + 0xfffffffcu) & 15u);
	uint v46 = v44 & 31u;
	uint v47 = simd_shuffle(v20, ushort(v46));
	uint v48 = simd_shuffle(v21, ushort(v46));
	uint v49 = v45 & 31u;
	uint v50 = simd_shuffle(v20, ushort(v49));
	uint v51 = simd_shuffle(v21, ushort(v49));
	uint v52 = v16 ^ 7u;
	uint v53 = v17 ^ 7u;
	uint v54 = v52 & 31u;
	uint v55 = simd_shuffle(v20, ushort(v54));
	uint v56 = simd_shuffle(v21, ushort(v54));
	uint v57 = v53 & 31u;
	uint v58 = simd_shuffle(v20, ushort(v57));
	uint v59 = simd_shuffle(v21, ushort(v57));
	bool v60 = extract_bits(v9, 23u, 1u) != 0u;
	threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device);
	buffer_store_32_6(v6, v7, v8, v9, v13 + select(0u, v16, v60), 0u, 0u, select(v22, select(v31, v32, (v28 >> 5u) == 1u), 3u <= v24), select(0u, select(v39, v40, (v36 >> 5u) == 1u), v24 < 11u), select(v47, v48, (v44 >> 5u) == 1u) ^ v22, select(v55, v56, (v52 >> 5u) == 1u), root);
	buffer_store_32_6(v6, v7, v8, v9, v14 + select(0u, v17, v60), 0u, 0u, select(v23, select(v34, v35, (v29 >> 5u) == 1u), 3u <= v25), select(0u, select(v42, v43, (v37 >> 5u) == 1u), v25 < 11u), select(v50, v51, (v45 >> 5u) == 1u) ^ v23, select(v58, v59, (v53 >> 5u) == 1u), root);
}
