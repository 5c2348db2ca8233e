	s_lshl_b32 s3, s2, 5
	s_load_dwordx8 s[8:15], s[0:1], s3
	v_mov_b32 v1, 0
	v_add_nc_u32 v2, s3, v0
	v_cvt_f32_u32 v2, v2
	s_waitcnt lgkmcnt(0)
	image_store v2, v[0:1], s[8:15] dmask:1 dim:SQ_RSRC_IMG_2D unorm
	s_endpgm
