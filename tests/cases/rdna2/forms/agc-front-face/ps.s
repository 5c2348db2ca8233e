    s_mov_b32 m0, s0
    v_cmp_ne_u32 vcc, 0, v2
    v_cndmask_b32 v4, 2.0, 4.0, vcc
    v_mov_b32 v5, 0
    v_mov_b32 v6, 0
    v_mov_b32 v7, 1.0
    exp mrt0 v4, v5, v6, v7 done vm
    s_endpgm
