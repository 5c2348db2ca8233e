.text
s_bcnt1_i32_b64 s8, exec
s_or_saveexec_b64 s[4:5], -1
v_cndmask_b32_e64 v2, 0, 3, s[4:5]
v_add_nc_u32_dpp v2, v2, v2 row_xmask:1 row_mask:0xf bank_mask:0xf
v_add_nc_u32_dpp v2, v2, v2 row_xmask:2 row_mask:0xf bank_mask:0xf
v_add_nc_u32_dpp v2, v2, v2 row_xmask:4 row_mask:0xf bank_mask:0xf
v_add_nc_u32_dpp v2, v2, v2 row_xmask:8 row_mask:0xf bank_mask:0xf
v_permlanex16_b32 v3, v2, -1, -1
v_add_nc_u32_e32 v2, v2, v3
v_readlane_b32 s6, v2, 31
v_readlane_b32 s7, v2, 63
s_add_u32 s6, s6, s7
s_mov_b64 exec, s[4:5]
s_mul_i32 s8, s8, 3
s_sub_u32 s6, s6, s8
v_cvt_f32_i32_e32 v0, s6
v_add_f32_e32 v0, 0.5, v0
exp mrt0 v0, v0, v0, v0 done vm
s_endpgm
