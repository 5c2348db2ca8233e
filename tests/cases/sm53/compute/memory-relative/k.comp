#version 460
// Follows signed self-relative offsets back and forth over a 4 GiB boundary.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define u32 uint
#define s32 int
#define u64 uint64_t
#define s64 int64_t
#define GID gl_GlobalInvocationID.x
#define FOR(j, n) for (uint j = 0; j < (n); j++)
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pu32 { uint v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Ps32 { int v[]; };
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pu32 dst; u64 middle; };
void main() {
  u64 p = middle + u64(s64(s32(GID) - 64) * 16);
  u32 sum = 0;
  FOR(j, 6) { p += u64(s64(Ps32(p).v[0])); sum += Pu32(p).v[1]; }
  dst.v[GID] = sum;
}
