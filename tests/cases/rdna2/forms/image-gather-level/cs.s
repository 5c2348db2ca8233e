    v_lshlrev_b32 v20, 2, v0
    buffer_load_dword v1, v20, s[0:3], 0 offen
    s_waitcnt vmcnt(0)
    s_load_dwordx8 s[16:23], s[8:9], 0
    s_load_dwordx4 s[24:27], s[8:9], 32
    s_waitcnt lgkmcnt(0)
    v_mov_b32 v4, 0x3f100000
    v_mov_b32 v5, v4
    v_mov_b32 v6, v1
    image_gather4_l v[8:11], v[4:6], s[16:23], s[24:27] dmask:1 dim:2D
    s_waitcnt vmcnt(0)
    v_mul_u32_u24 v21, 16, v0
    buffer_store_dword v8, v21, s[4:7], 0 offen offset:0
    buffer_store_dword v9, v21, s[4:7], 0 offen offset:4
    buffer_store_dword v10, v21, s[4:7], 0 offen offset:8
    buffer_store_dword v11, v21, s[4:7], 0 offen offset:12
    s_endpgm
