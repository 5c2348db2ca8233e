    v_lshlrev_b32 v20, 2, v0
    buffer_load_dword v1, v20, s[0:3], 0 offen
    s_waitcnt vmcnt(0)
    s_mov_b32 s12, 0
    s_mov_b32 s13, 0x80000000
    s_mov_b32 s14, -1
    s_mov_b32 s15, 0x31e16000
    v_mov_b32 v3, s9
    v_mov_b32 v4, s8
    v_not_b32 v2, v1
    buffer_store_dword v1, v4, s[12:15], s10 offen
    buffer_store_dword v2, v3, s[12:15], s10 offen
    s_waitcnt_vscnt null, 0
    buffer_load_dword v5, v4, s[12:15], s10 offen
    buffer_load_dword v6, v3, s[12:15], s10 offen
    s_waitcnt vmcnt(0)
    v_mul_u32_u24 v21, 8, v0
    buffer_store_dword v5, v21, s[4:7], 0 offen offset:0
    buffer_store_dword v6, v21, s[4:7], 0 offen offset:4
    s_endpgm
