.text
s_wqm_b64 exec, exec
s_mov_b32 m0, s0
v_sub_f32_dpp v2, v0, v0 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf bound_ctrl:1
v_fmac_f32_e32 v0, 1.0, v2
v_sub_f32_dpp v2, v1, v1 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf bound_ctrl:1
v_fmac_f32_e32 v1, 1.0, v2
v_interp_p1_f32_e32 v2, v0, attr0.x
v_interp_p2_f32_e32 v2, v1, attr0.x
v_mov_b32_dpp v4, v2 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf bound_ctrl:1
v_interp_p1_f32_e32 v2, v0, attr0.y
v_interp_p2_f32_e32 v2, v1, attr0.y
v_mov_b32_dpp v5, v2 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf bound_ctrl:1
v_interp_p1_f32_e32 v2, v0, attr0.z
v_interp_p2_f32_e32 v2, v1, attr0.z
v_mov_b32_dpp v6, v2 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf bound_ctrl:1
v_interp_p1_f32_e32 v2, v0, attr0.w
v_interp_p2_f32_e32 v2, v1, attr0.w
v_mov_b32_dpp v7, v2 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf bound_ctrl:1
exp mrt0 v4, v5, v6, v7 done vm
s_endpgm
