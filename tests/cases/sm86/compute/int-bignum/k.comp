#version 460
// A 128 x 128-bit product and a 128-bit sum in 32-bit limbs.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define u32 uint
#define u64 uint64_t
#define GID gl_GlobalInvocationID.x
#define FOR(j, n) for (uint j = 0; j < (n); j++)
layout(buffer_reference, scalar, buffer_reference_align = 16) buffer Puvec4 { uvec4 v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 16) restrict readonly buffer Ruvec4 { uvec4 v[]; };
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Puvec4 dst; Ruvec4 src; };
void main() {
  uvec4 a = src.v[GID], b = src.v[GID ^ 37u], sum;
  u32 r[8] = u32[](0u, 0u, 0u, 0u, 0u, 0u, 0u, 0u);
  FOR(x, 4) { u64 c = 0; FOR(y, 4) { c += u64(a[x]) * b[y] + r[x + y]; r[x + y] = u32(c); c >>= 32; } r[x + 4] = u32(c); }
  u64 c = 0;
  FOR(x, 4) { c += u64(r[x]) + r[x + 4]; sum[x] = u32(c); c >>= 32; }
  dst.v[GID] = sum;
}
