#version 460
// Every 64-bit atomic under contention.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_atomic_int64 : require
#define u32 uint
#define u64 uint64_t
#define s64 int64_t
#define GID gl_GlobalInvocationID.x
layout(buffer_reference, scalar, buffer_reference_align = 8) buffer Pu64 { uint64_t v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 8) restrict readonly buffer Ru64 { uint64_t v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 8) buffer Ps64 { int64_t v[]; };
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pu64 a; Ps64 b; Ru64 src; };
void main() {
  u64 x = src.v[GID]; u32 k = GID % 7u;
  atomicAdd(a.v[k], x); atomicMin(a.v[8 + k], x); atomicMax(a.v[16 + k], x); atomicAnd(a.v[24 + k], x | x >> 3 | x << 7 | x << 11);
  atomicOr(a.v[32 + k], x & x >> 3 & x << 7 & x << 11); atomicXor(a.v[40 + k], x); atomicMin(b.v[k], s64(x)); atomicMax(b.v[8 + k], s64(x));
}
