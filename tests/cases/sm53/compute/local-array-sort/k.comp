#version 460
// Insertion sort of a local array.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define u32 uint
#define GID gl_GlobalInvocationID.x
#define FOR(j, n) for (uint j = 0; j < (n); j++)
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pu32 { uint v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 4) restrict readonly buffer Ru32 { uint v[]; };
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pu32 dst; Ru32 src; };
void main() {
  u32 t[36], n = 20 + GID % 17u, sum = 0;
  FOR(j, n) { u32 x = src.v[(GID + j * 9) & 255u], k = j; for (; k > 0 && t[k - 1] > x; k--) t[k] = t[k - 1]; t[k] = x; }
  FOR(j, n) sum = sum * 31 + t[j];
  dst.v[GID] = sum;
}
