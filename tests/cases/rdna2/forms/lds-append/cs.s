    v_lshlrev_b32 v20, 2, v0
    buffer_load_dword v1, v20, s[0:3], 0 offen
    s_waitcnt vmcnt(0)
    v_mov_b32 v2, 0
    v_mov_b32 v3, 40
    ds_write_b32 v2, v3 offset:8
    s_mov_b32 m0, 0
    s_mov_b64 s[10:11], exec
    v_cmpx_ne_u32 0x202, v1
    ds_append v2 offset:8
    s_waitcnt lgkmcnt(0)
    s_mov_b64 exec, s[10:11]
    v_mov_b32 v4, 0
    ds_read_b32 v3, v4 offset:8
    s_waitcnt lgkmcnt(0)
    v_mul_u32_u24 v21, 8, v0
    buffer_store_dword v2, v21, s[4:7], 0 offen offset:0
    buffer_store_dword v3, v21, s[4:7], 0 offen offset:4
    s_endpgm
