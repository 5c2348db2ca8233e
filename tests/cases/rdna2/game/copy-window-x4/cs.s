.text
s_buffer_load_dword s13, s[8:11], null
v_lshl_add_u32 v0, s12, 6, v0
s_waitcnt lgkmcnt(0)
v_cmp_gt_u32_e32 vcc, s13, v0
s_and_saveexec_b64 s[12:13], vcc
s_cbranch_execz 10
s_buffer_load_dwordx2 s[8:9], s[8:11], 0x4
s_waitcnt lgkmcnt(0)
v_add_nc_u32_e32 v1, s8, v0
v_add_nc_u32_e32 v0, s9, v0
buffer_load_dwordx4 v[1:4], v1, s[0:3], 0 idxen
s_waitcnt vmcnt(0)
buffer_store_dwordx4 v[1:4], v0, s[4:7], 0 idxen
s_endpgm
