    s_load_dwordx8 s[16:23], s[8:9], 0
    s_load_dwordx4 s[24:27], s[8:9], 32
    s_waitcnt lgkmcnt(0)
    v_mov_b32 v4, 0x3f180000
    v_mov_b32 v5, 0x3f080000
    image_gather4h v[8:11], v[4:5], s[16:23], s[24:27] dmask:1 dim:2D
    s_waitcnt vmcnt(0)
    buffer_store_dwordx4 v[8:11], off, s[4:7], 0
    s_endpgm
