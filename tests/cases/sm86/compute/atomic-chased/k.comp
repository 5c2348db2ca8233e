#version 460
// Atomics through pointers that were loaded from memory.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_atomic_int64 : require
#define u32 uint
#define GID gl_GlobalInvocationID.x
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pu32 { uint v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 4) restrict readonly buffer Ru32 { uint v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 8) restrict readonly buffer Ru64 { uint64_t v[]; };
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Ru64 places; Ru32 src; };
void main() {
  u32 x = src.v[GID];
  Pu32 p = Pu32(places.v[x % 5u]);
  atomicAdd(p.v[x >> 30], x); atomicMax(p.v[4 + (x >> 8 & 3u)], x);
}
