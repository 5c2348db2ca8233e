    v_lshlrev_b32 v20, 2, v0
    buffer_load_dword v1, v20, s[0:3], 0 offen
    s_waitcnt vmcnt(0)
    v_cvt_flr_i32_f32 v2, v1
    v_mul_u32_u24 v21, 4, v0
    buffer_store_dword v2, v21, s[4:7], 0 offen offset:0
    s_endpgm
