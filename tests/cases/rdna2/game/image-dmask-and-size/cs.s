.text
v_lshl_add_u32 v0, s2, 3, v0
v_lshl_add_u32 v1, s3, 3, v1
s_load_dwordx16 s[4:19], s[0:1], null
s_waitcnt lgkmcnt(0)
image_load v[4:5], v[0:1], s[4:11] dmask:0xa dim:SQ_RSRC_IMG_2D unorm
v_mov_b32_e32 v3, 0
image_get_resinfo v[6:7], v3, s[4:11] dmask:0x3 dim:SQ_RSRC_IMG_2D unorm
s_waitcnt vmcnt(0)
v_lshl_or_b32 v4, v5, 8, v4
v_lshl_or_b32 v4, v6, 16, v4
v_lshl_or_b32 v4, v7, 24, v4
image_store v4, v[0:1], s[12:19] dmask:0x1 dim:SQ_RSRC_IMG_2D unorm
s_endpgm
