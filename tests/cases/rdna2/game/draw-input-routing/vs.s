.text
s_clause 0x1
s_load_dwordx8 s[8:15], s[4:5], null
s_load_dwordx4 s[4:7], s[4:5], 0x20
s_waitcnt lgkmcnt(0)
buffer_load_format_xyzw v[1:4], v0, s[8:11], 0 idxen
buffer_load_format_xyzw v[5:8], v0, s[12:15], 0 idxen
buffer_load_format_xyzw v[9:12], v0, s[4:7], 0 idxen
s_clause 0x1
s_waitcnt_depctr 0xffe3
s_buffer_load_dwordx8 s[4:11], s[0:3], null
s_buffer_load_dwordx8 s[12:19], s[0:3], 0x20
s_waitcnt vmcnt(2) lgkmcnt(0)
v_mul_f32_e32 v0, s11, v2
v_mul_f32_e32 v13, s10, v2
v_mul_f32_e32 v14, s9, v2
v_mul_f32_e32 v2, s8, v2
v_mac_f32_e32 v0, s7, v1
v_mac_f32_e32 v13, s6, v1
v_mac_f32_e32 v14, s5, v1
v_mac_f32_e32 v2, s4, v1
v_mac_f32_e32 v0, s15, v3
v_mac_f32_e32 v13, s14, v3
v_mac_f32_e32 v14, s13, v3
v_mac_f32_e32 v2, s12, v3
v_mac_f32_e32 v0, s19, v4
v_mac_f32_e32 v13, s18, v4
v_mac_f32_e32 v14, s17, v4
v_mac_f32_e32 v2, s16, v4
exp pos0 v2, v14, v13, v0 done
s_waitcnt vmcnt(1)
exp param0 v5, v6, v7, v8
s_waitcnt vmcnt(0)
exp param1 v9, v10, v11, v12
s_endpgm
