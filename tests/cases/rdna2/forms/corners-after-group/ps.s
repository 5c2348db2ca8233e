    s_mov_b32 m0, s0
    v_interp_mov_f32 v4, p0, attr0.z
    v_interp_mov_f32 v5, p10, attr0.z
    v_interp_mov_f32 v6, p20, attr0.z
    v_mov_b32 v7, 1.0
    exp mrt0 v4, v5, v6, v7 done vm
    s_endpgm
