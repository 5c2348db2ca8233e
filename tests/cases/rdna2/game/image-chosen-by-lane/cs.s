	v_and_b32 v1, 3, v0
	v_lshrrev_b32 v2, 2, v0
	v_cvt_f32_u32 v2, v2
	v_add_f32 v2, 0.5, v2
	v_mul_f32 v2, 0x3e800000, v2
	v_mov_b32 v3, 0.5
	s_mov_b32 s5, exec_lo
again:
	v_readfirstlane_b32 s6, v1
	v_cmp_eq_u32 vcc_lo, s6, v1
	s_and_saveexec_b32 s7, vcc_lo
	s_mul_i32 s6, s6, 48
	s_load_dwordx8 s[8:15], s[0:1], s6
	s_load_dwordx4 s[16:19], s[0:1], s6 offset:32
	s_waitcnt lgkmcnt(0)
	image_sample_lz v4, v[2:3], s[8:15], s[16:19] dmask:1 dim:SQ_RSRC_IMG_2D
	s_xor_b32 exec_lo, exec_lo, s7
	s_cbranch_execnz again
	s_mov_b32 exec_lo, s5
	v_lshlrev_b32 v0, 2, v0
	s_waitcnt vmcnt(0)
	global_store_dword v0, v4, s[2:3]
	s_endpgm
