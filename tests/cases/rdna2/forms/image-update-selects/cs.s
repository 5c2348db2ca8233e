    v_mov_b32 v1, 0
    s_load_dwordx8 s[16:23], s[8:9], 0
    s_load_dwordx4 s[24:27], s[8:9], 32
    s_waitcnt lgkmcnt(0)
    image_load v[4:7], v[0:1], s[16:23] dmask:15 dim:2D
    s_waitcnt vmcnt(0)
    v_add_f32 v4, v4, v4
    image_store v[4:7], v[0:1], s[16:23] dmask:15 dim:2D
    v_mul_u32_u24 v21, 4, v0
    buffer_store_dword v6, v21, s[4:7], 0 offen offset:0
    s_endpgm
