    v_lshlrev_b32 v20, 2, v0
    buffer_load_dword v1, v20, s[0:3], 0 offen
    s_waitcnt vmcnt(0)
    ds_write_b32 v20, v1
    ds_write_b32 v20, v1 offset:496
    v_add_nc_u32 v3, s8, v20
    ds_read_b32 v2, v3
    v_subrev_nc_u32 v3, s8, v20
    ds_read_b32 v4, v3
    ds_read_b32 v5, v20
    s_waitcnt lgkmcnt(0)
    v_mul_u32_u24 v21, 12, v0
    buffer_store_dword v2, v21, s[4:7], 0 offen offset:0
    buffer_store_dword v4, v21, s[4:7], 0 offen offset:4
    buffer_store_dword v5, v21, s[4:7], 0 offen offset:8
    s_endpgm
