    v_lshlrev_b32 v20, 2, v0
    buffer_load_dword v1, v20, s[0:3], 0 offen
    s_waitcnt vmcnt(0)
    buffer_store_format_x v1, v0, s[8:11], 0 idxen
    v_mul_u32_u24 v21, 4, v0
    buffer_store_dword v0, v21, s[4:7], 0 offen offset:0
    s_endpgm
