v_mov_b32 v1, 0
v_lshlrev_b32 v2, 2, v0
 ds_write_b32 v2, v1
 v_and_b32 v3, 12, v2
 v_mov_b32 v4, 1
 ds_add_u32 v3, v4
 ds_read_b32 v1, v2
 s_waitcnt 0
 v_lshlrev_b32 v9, 2, v0
 global_store_dword v9, v1, s[0:1]
 s_endpgm