    s_load_dwordx8 s[16:23], s[8:9], 0
    s_load_dwordx4 s[24:27], s[8:9], 32
    s_waitcnt lgkmcnt(0)
    v_mov_b32 v1, 0
    image_load_pck v[4:7], v[0:1], s[16:23] dmask:15 dim:2D
    s_waitcnt vmcnt(0)
    v_lshlrev_b32 v21, 2, v0
    buffer_store_dword v4, v21, s[4:7], 0 offen
    v_swap_b32 v4, v5
    image_store_pck v[4:7], v[0:1], s[16:23] dmask:15 dim:2D
    s_endpgm
