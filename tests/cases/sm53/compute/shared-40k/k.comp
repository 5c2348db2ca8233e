#version 460
// Uses all of 40 KiB of shared memory.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define u32 uint
#define GID gl_GlobalInvocationID.x
#define TX gl_LocalInvocationID.x
#define BX gl_WorkGroupID.x
#define FOR(j, n) for (uint j = 0; j < (n); j++)
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pu32 { uint v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 4) restrict readonly buffer Ru32 { uint v[]; };
uint stir(uint a, uint b) { a = (a ^ b) * 0x9e3779b1u; return a ^ a >> 15; }
layout(local_size_x = 128, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pu32 dst; Ru32 src; };
shared u32 s[10240];
void main() {
  for (u32 j = TX; j < 10240; j += 128) s[j] = j * 0x01000193u + BX;
  barrier();
  u32 h = src.v[GID];
  FOR(j, 8) h = stir(h, s[h % 10240u]);
  dst.v[GID] = h + s[10239 - TX];
}
