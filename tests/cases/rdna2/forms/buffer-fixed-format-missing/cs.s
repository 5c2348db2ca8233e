    v_lshlrev_b32 v20, 3, v0
    tbuffer_load_format_xyzw v[4:7], v20, s[0:3], 0 format:[BUF_FMT_32_32_FLOAT] offen
    s_waitcnt vmcnt(0)
    v_mul_u32_u24 v21, 16, v0
    buffer_store_dword v4, v21, s[4:7], 0 offen offset:0
    buffer_store_dword v5, v21, s[4:7], 0 offen offset:4
    buffer_store_dword v6, v21, s[4:7], 0 offen offset:8
    buffer_store_dword v7, v21, s[4:7], 0 offen offset:12
    s_endpgm
