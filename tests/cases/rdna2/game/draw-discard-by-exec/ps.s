.text
s_mov_b32 m0, s0
s_nop 0
s_mov_b64 s[4:5], exec
s_wqm_b64 exec, exec
v_interp_p1_f32_e32 v4, v0, attr0.x
v_interp_p2_f32_e32 v4, v1, attr0.x
v_lshrrev_b32_e32 v3, 16, v2
v_xor_b32_e32 v3, v3, v2
v_and_b32_e32 v3, 1, v3
v_cmp_eq_u32_e32 vcc, 1, v3
s_andn2_b64 s[4:5], s[4:5], vcc
s_cbranch_scc0 14
v_mov_b32_dpp v5, v4 quad_perm:[0,0,2,2] row_mask:0xf bank_mask:0xf
v_sub_f32_dpp v8, v4, v5 quad_perm:[1,1,3,3] row_mask:0xf bank_mask:0xf
v_mov_b32_dpp v5, v4 quad_perm:[0,0,0,0] row_mask:0xf bank_mask:0xf
v_sub_f32_dpp v9, v4, v5 quad_perm:[2,2,2,2] row_mask:0xf bank_mask:0xf
s_mov_b64 exec, s[4:5]
v_mov_b32_e32 v10, v4
v_mov_b32_e32 v11, 1.0
exp mrt0 v8, v9, v10, v11 done vm
s_endpgm
s_mov_b64 exec, 0
exp null off, off, off, off done vm
s_endpgm
