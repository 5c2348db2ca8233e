    s_mov_b64 exec, -1
    v_mbcnt_lo_u32_b32 v30, -1, 0
    v_mbcnt_hi_u32_b32 v30, -1, v30
    s_and_b32 s5, s3, 255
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
    buffer_load_dwordx4 v[12:15], v5, s[8:11], 0 idxen
    buffer_load_dwordx4 v[16:19], v5, s[8:11], 0 idxen offset:16
    s_waitcnt vmcnt(0)
    exp pos0 v12, v13, v14, v15 done
    exp param0 v16, v17, v18, v19
    s_endpgm
