    s_mov_b32 m0, s0
    v_interp_mov_f32 v4, p0, attr1.x
    v_interp_mov_f32 v5, p0, attr1.y
    v_interp_mov_f32 v6, p0, attr1.z
    v_interp_mov_f32 v7, p0, attr1.w
    exp mrt0 v4, v5, v6, v7 done vm
    s_endpgm
