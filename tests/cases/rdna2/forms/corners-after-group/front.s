    s_mov_b64 exec, -1
    v_mbcnt_lo_u32_b32 v30, -1, 0
    v_mbcnt_hi_u32_b32 v30, -1, v30
    s_and_b32 s5, s3, 255
    s_bfe_u32 s0, s3, 0x40018
    v_lshl_or_b32 v29, s0, 6, v30
    v_lshlrev_b32 v29, 5, v29
    v_cmpx_gt_u32 s5, v30
    buffer_load_dwordx4 v[12:15], v5, s[8:11], 0 idxen
    buffer_load_dwordx4 v[16:19], v5, s[8:11], 0 idxen offset:16
    s_waitcnt vmcnt(0)
    ds_write_b128 v29, v[12:15]
    ds_write_b128 v29, v[16:19] offset:16
    s_setpc_b64 s[6:7]
