.text
s_mov_b32 m0, s2
s_load_dwordx8 s[4:11], s[0:1], null
s_load_dwordx4 s[12:15], s[0:1], 0x20
v_interp_p1_f32_e32 v6, v0, attr1.y
v_interp_p2_f32_e32 v6, v1, attr1.y
v_interp_p1_f32_e32 v3, v0, attr1.x
v_interp_p2_f32_e32 v3, v1, attr1.x
v_mov_b32_e32 v12, 0x13d
s_waitcnt lgkmcnt(0)
image_sample_lz_o  v[8:9], [v12, v3, v6], s[4:11], s[12:15] dmask:0x6 dim:SQ_RSRC_IMG_2D
s_waitcnt vmcnt(0)
exp mrt0 v9, v8, v3, v6 done vm
s_endpgm
