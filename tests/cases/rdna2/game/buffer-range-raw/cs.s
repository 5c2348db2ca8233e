.text
v_lshl_add_u32 v4, s8, 6, v0
v_cmp_gt_u32_e32 vcc_lo, 0x64, v4
v_cndmask_b32_e64 v0, 25, 2, vcc_lo
v_lshlrev_b32_e32 v0, v0, v4
buffer_load_dwordx4 v[0:3], v0, s[0:3], 0 offen
s_waitcnt vmcnt(0)
buffer_store_dwordx4 v[0:3], v4, s[4:7], 0 idxen
s_endpgm
