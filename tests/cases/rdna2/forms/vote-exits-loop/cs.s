v_mov_b32 v1, 0
v_mov_b32 v2, v0
 again: v_add_nc_u32 v2, 2, v2
 v_cmp_eq_u32 vcc_lo, 40, v2
 s_cbranch_vccz again
 v_mov_b32 v1, 7
 v_lshlrev_b32 v9, 2, v0
 global_store_dword v9, v1, s[0:1]
 s_endpgm