    s_mov_b64 exec, -1
    v_mbcnt_lo_u32_b32 v30, -1, 0
    v_mbcnt_hi_u32_b32 v30, -1, v30
    s_and_b32 s5, s3, 255
    s_bfe_u32 s0, s3, 0x40018
    v_lshl_or_b32 v29, s0, 6, v30
    v_lshlrev_b32 v29, 5, v29
    s_waitcnt lgkmcnt(0)
    s_barrier
    s_bfe_u32 s0, s2, 0x9000c
    s_bfe_u32 s1, s2, 0x90016
    s_lshl_b32 s1, s1, 12
    s_or_b32 m0, s0, s1
    s_bfe_u32 s0, s3, 0x40018
    s_cmp_lg_u32 s0, 0
    s_cbranch_scc1 later
    s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
later:
    s_bfe_u32 s4, s3, 0x80008
    v_cmpx_gt_u32 s4, v30
    exp prim v0, off, off, off done
    s_mov_b64 exec, -1
    v_cmpx_gt_u32 s5, v30
    ds_read_b128 v[20:23], v29
    ds_read_b128 v[24:27], v29 offset:16
    s_waitcnt lgkmcnt(0)
    exp pos0 v20, v21, v22, v23 done
    exp param0 v24, v25, v26, v27
    s_endpgm
