.text
v_lshl_add_u32 v5, s12, 6, v0
v_and_b32_e32 v0, 15, v0
buffer_load_dword v1, v5, s[4:7], 0 idxen
s_waitcnt vmcnt(0)
v_mul_hi_u32 v2, 0xcccccccd, v1
v_lshrrev_b32_e32 v2, 2, v2
v_lshl_add_u32 v2, v2, 2, v2
v_sub_nc_u32_e32 v1, v1, v2
buffer_load_dwordx4 v[1:4], v1, s[0:3], 0 idxen
s_waitcnt_depctr 0xffe3
s_mov_b64 s[2:3], exec
s_waitcnt vmcnt(0)
v_readfirstlane_b32 s4, v1
v_readfirstlane_b32 s5, v2
v_readfirstlane_b32 s6, v3
v_readfirstlane_b32 s7, v4
v_cmp_eq_u64_e32 vcc, s[4:5], v[1:2]
v_cmp_eq_u64_e64 s[0:1], s[6:7], v[3:4]
s_and_b64 s[0:1], vcc, s[0:1]
s_and_saveexec_b64 s[0:1], s[0:1]
buffer_load_dword v6, v0, s[4:7], 0 idxen
s_waitcnt_depctr 0xffe3
s_xor_b64 exec, exec, s[0:1]
s_cbranch_execnz 65522
s_mov_b64 exec, s[2:3]
s_waitcnt vmcnt(0)
buffer_store_dword v6, v5, s[8:11], 0 idxen
s_endpgm
