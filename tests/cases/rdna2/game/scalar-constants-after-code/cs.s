.text
v_mov_b32_e32 v15, 64
v_mad_u32_u24 v15, s8, v15, v0
buffer_load_dwordx2 v[1:2], v15, s[0:3], 0 idxen
v_mov_b32_e32 v4, 0
v_mov_b32_e32 v5, 0
v_mov_b32_e32 v6, 0
v_mov_b32_e32 v7, 0
s_waitcnt vmcnt(0)
s_getpc_b64 s[12:13]
s_add_u32 s12, s12, 64
s_addc_u32 s13, s13, 0
s_load_dword s10, s[12:13], 0xc
s_mov_b32 s14, 32
s_mov_b32 s15, 0x31016fac
v_and_b32_e32 v3, 28, v1
buffer_load_dword v4, v3, s[12:15], 0 offen
s_waitcnt vmcnt(0) lgkmcnt(0)
v_add_nc_u32_e32 v5, s10, v2
buffer_store_dwordx4 v[4:7], v15, s[4:7], 0 idxen
s_endpgm
v_mov_b32_e32 v0, s0
v_mov_b32_e32 v1, s1
v_mov_b32_e32 v2, s2
v_mov_b32_e32 v3, s3
v_mov_b32_e32 v4, s4
v_mov_b32_e32 v5, s5
v_mov_b32_e32 v6, s6
v_mov_b32_e32 v7, s7
s_waitcnt lgkmcnt(0)
buffer_store_dwordx4 v[4:7], v15, s[4:7], 0 idxen
s_endpgm
