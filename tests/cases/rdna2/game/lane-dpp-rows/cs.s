.text
v_mov_b32_e32 v15, 64
v_mad_u32_u24 v15, s8, v15, v0
buffer_load_dwordx2 v[1:2], v15, s[0:3], 0 idxen
v_mov_b32_e32 v4, 0
v_mov_b32_e32 v5, 0
v_mov_b32_e32 v6, 0
v_mov_b32_e32 v7, 0
s_waitcnt vmcnt(0)
v_mov_b32_e32 v4, v2
v_mov_b32_dpp v4, v1 row_shr:3 row_mask:0xf bank_mask:0xf
v_mov_b32_e32 v5, v2
v_mov_b32_dpp v5, v1 row_shl:5 row_mask:0xf bank_mask:0xf bound_ctrl:1
v_xor_b32_dpp v6, v1, v2 row_ror:4 row_mask:0xf bank_mask:0xf
v_mov_b32_dpp v7, v1 row_half_mirror row_mask:0xf bank_mask:0xf
s_waitcnt lgkmcnt(0)
buffer_store_dwordx4 v[4:7], v15, s[4:7], 0 idxen
s_endpgm
