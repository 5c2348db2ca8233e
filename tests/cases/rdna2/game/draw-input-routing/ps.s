.text
s_mov_b32 m0, s0
s_nop 0
v_interp_p1_f32_e32 v8, v0, attr0.y
v_interp_p2_f32_e32 v8, v1, attr0.y
v_interp_mov_f32_e32 v9, p0, attr2.x
v_interp_p1_f32_e32 v10, v0, attr1.z
v_interp_p2_f32_e32 v10, v1, attr1.z
v_interp_p1_f32_e32 v11, v0, attr1.w
v_interp_p2_f32_e32 v11, v1, attr1.w
exp mrt0 v8, v9, v10, v11 done vm
s_endpgm
