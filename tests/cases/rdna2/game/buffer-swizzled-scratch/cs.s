.text
v_lshl_add_u32 v1, s12, 6, v0
s_lshl_b32 s12, s12, 10
s_mov_b32 s13, 0
v_mov_b32_e32 v2, s13
v_mov_b32_e32 v3, s13
s_add_i32 s13, s13, 4
s_cmp_eq_u32 s13, 16
buffer_load_dword v2, v[1:2], s[0:3], 0 idxen offen
s_waitcnt vmcnt(0)
buffer_store_dword v2, v3, s[8:11], s12 offen
s_cbranch_scc0 65526
v_mul_lo_u32 v0, v0, 12
v_and_b32_e32 v0, 12, v0
buffer_load_dword v0, v0, s[8:11], s12 offen
s_waitcnt vmcnt(0)
buffer_store_dword v0, v1, s[4:7], 0 idxen
s_endpgm
