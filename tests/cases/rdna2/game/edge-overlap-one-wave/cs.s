	s_buffer_load_dwordx4 s[16:19], s[8:11], null
	s_lshl_b32 vcc_hi, s12, 6
	v_or_b32_e32 v6, vcc_hi, v0
	s_waitcnt lgkmcnt(0)
	v_cmpx_lt_u32_e64 v6, s16
	s_cbranch_execz 7
	v_add_nc_u32_e32 v5, s17, v6
	buffer_load_dwordx4 v[0:3], v5, s[0:3], 0 idxen
	v_add_nc_u32_e32 v6, s18, v6
	s_waitcnt vmcnt(0)
	buffer_store_dwordx4 v[0:3], v6, s[4:7], 0 idxen
	s_endpgm
