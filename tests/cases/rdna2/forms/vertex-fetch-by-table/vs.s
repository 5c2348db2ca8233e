// s[8:9] points to the attribute words, and s[10:11] to the V#s that they name.
// An attribute word has the V#'s number in bits 0-4, the components less one in 5-6, the format in 7-13, the offset in
// 14-25, and in bit 26 whether the instance is the index. With no format, the V#'s own format and selects stand.
.macro fetch attribute, data:vararg
    s_load_dword s20, s[8:9], 4 * \attribute
    s_waitcnt lgkmcnt(0)
    s_and_b32 s21, s20, 31
    s_lshl_b32 s21, s21, 4
    s_load_dwordx4 s[12:15], s[10:11], s21
    s_waitcnt lgkmcnt(0)
    s_bfe_u32 s22, s20, 0x70007
    s_cmp_eq_u32 s22, 0
    s_cbranch_scc1 patched\attribute
    // The selects are XYZW as far as there are components, and then 0, 0 and 1.
    s_bfe_u32 s23, s20, 0x20005
    s_mul_i32 s23, s23, 3
    s_add_u32 s23, s23, 3
    s_bfm_b32 s23, s23, 0
    s_and_b32 s24, s23, 0xfac
    s_andn2_b32 s23, 0x200, s23
    s_or_b32 s23, s23, s24
    s_lshl_b32 s22, s22, 12
    s_andn2_b32 s15, s15, 0x7ffff
    s_or_b32 s15, s15, s22
    s_or_b32 s15, s15, s23
patched\attribute:
    s_bitcmp1_b32 s20, 26
    s_cselect_b64 vcc, -1, 0
    v_cndmask_b32 v9, v5, v8, vcc
    s_bfe_u32 s21, s20, 0xc000e
    buffer_load_format_xyzw \data, v9, s[12:15], s21 idxen
.endm

    s_bfe_u32 s0, s2, 0x9000c
    s_bfe_u32 s1, s2, 0x90016
    s_lshl_b32 s1, s1, 12
    s_or_b32 m0, s0, s1
    s_bfe_u32 s0, s3, 0x40018
    s_cmp_lg_u32 s0, 0
    s_cbranch_scc1 later
    s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
later:
    s_mov_b64 exec, -1
    v_mbcnt_lo_u32_b32 v30, -1, 0
    v_mbcnt_hi_u32_b32 v30, -1, v30
    s_bfe_u32 s4, s3, 0x80008
    s_and_b32 s5, s3, 255
    v_cmpx_gt_u32 s4, v30
    exp prim v0, off, off, off done
    s_waitcnt expcnt(0)
    s_mov_b64 exec, -1
    v_cmpx_gt_u32 s5, v30
    fetch 0, v[12:15]
    fetch 1, v[16:19]
    fetch 2, v[20:23]
    s_waitcnt vmcnt(0)
    v_add_f32 v12, v12, v20
    exp pos0 v12, v13, v14, v15 done
    exp param0 v16, v17, v18, v19
    s_endpgm
