.text
s_mov_b32 m0, s0
v_interp_p1_f32_e32 v2, v0, attr0.x
v_interp_p1_f32_e32 v3, v0, attr0.y
v_interp_p1_f32_e32 v4, v0, attr0.z
v_interp_p1_f32_e32 v0, v0, attr0.w
v_interp_p2_f32_e32 v2, v1, attr0.x
v_interp_p2_f32_e32 v3, v1, attr0.y
v_interp_p2_f32_e32 v4, v1, attr0.z
v_interp_p2_f32_e32 v0, v1, attr0.w
exp mrt0 v2, v3, v4, v0 done vm
s_endpgm
