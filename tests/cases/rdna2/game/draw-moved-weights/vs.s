.text
s_bfe_u32 s0, s3, 0x40018
s_cmp_lg_u32 s0, 0
s_cbranch_scc1 8
s_bfe_u32 s0, s2, 0x9000c
s_bfe_u32 s1, s2, 0x90016
s_lshl_b32 s1, s1, 12
s_or_b32 m0, s0, s1
s_nop 0
s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
s_bfe_u32 s0, s3, 0x80008
s_sub_u32 s1, 64, s0
s_cmp_eq_u32 s0, 0
s_cbranch_scc1 3
s_lshr_b64 exec, -1, s1
exp prim v0, off, off, off done
s_waitcnt expcnt(0)
s_and_b32 s0, s3, 0xff
s_sub_u32 s1, 64, s0
s_cmp_eq_u32 s0, 0
s_cbranch_scc1 38
s_lshr_b64 exec, -1, s1
s_load_dwordx8 s[32:39], s[12:13], null
s_load_dwordx4 s[40:43], s[12:13], 0x20
s_buffer_load_dwordx16 s[16:31], s[8:11], null
s_waitcnt lgkmcnt(0)
buffer_load_format_xyzw v[0:3], v5, s[32:35], 0 idxen
buffer_load_format_xyzw v[12:15], v5, s[36:39], 0 idxen
buffer_load_format_xyzw v[16:19], v5, s[40:43], 0 idxen
s_waitcnt vmcnt(2)
v_mul_f32_e32 v8, s16, v0
v_mul_f32_e32 v9, s17, v0
v_mul_f32_e32 v10, s18, v0
v_mul_f32_e32 v11, s19, v0
v_mac_f32_e32 v8, s20, v1
v_mac_f32_e32 v9, s21, v1
v_mac_f32_e32 v10, s22, v1
v_mac_f32_e32 v11, s23, v1
v_mac_f32_e32 v8, s24, v2
v_mac_f32_e32 v9, s25, v2
v_mac_f32_e32 v10, s26, v2
v_mac_f32_e32 v11, s27, v2
v_mac_f32_e32 v8, s28, v3
v_mac_f32_e32 v9, s29, v3
v_mac_f32_e32 v10, s30, v3
v_mac_f32_e32 v11, s31, v3
exp pos0 v8, v9, v10, v11 done
s_waitcnt vmcnt(0)
exp param0 v12, v13, v14, v15
exp param1 v16, v17, v18, v19
s_endpgm
