v_mov_b32 v1, 0
v_lshrrev_b32 v2, 6, v0
 v_lshlrev_b32 v2, 2, v2
 v_and_b32 v3, 63, v0
 v_add_nc_u32 v4, 1000, v0
 v_cmp_eq_u32 vcc, 63, v3
 s_and_saveexec_b64 s[8:9], vcc
 ds_write_b32 v2, v4
 s_mov_b64 exec, s[8:9]
  ds_read_b32 v1, v2 
 s_waitcnt 0
 v_lshlrev_b32 v9, 2, v0
 global_store_dword v9, v1, s[0:1]
 s_endpgm