.text
v_lshl_add_u32 v4, s8, 6, v0
buffer_load_dwordx4 v[0:3], v4, s[0:3], 0 idxen
s_waitcnt vmcnt(0)
buffer_store_format_xyzw v[0:3], v4, s[4:7], 0 idxen
s_endpgm
