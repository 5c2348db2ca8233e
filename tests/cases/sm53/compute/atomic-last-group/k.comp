#version 460
// The group that finishes last sums what the others left in memory.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_atomic_int64 : require
#define u32 uint
#define GID gl_GlobalInvocationID.x
#define TX gl_LocalInvocationID.x
#define FOR(j, n) for (uint j = 0; j < (n); j++)
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pu32 { uint v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 4) restrict readonly buffer Ru32 { uint v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 4) coherent buffer Cu32 { uint v[]; };
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Cu32 partial; Cu32 done; Pu32 dst; Ru32 src; };
shared bool last;
void main() {
  partial.v[GID] = src.v[GID] * 3;
  memoryBarrier();
  barrier();
  if (TX == 0) last = atomicAdd(done.v[0], 1u) == gl_NumWorkGroups.x - 1;
  barrier();
  if (!last) return;
  memoryBarrier();
  u32 sum = 0;
  FOR(g, gl_NumWorkGroups.x) sum += partial.v[g * 64 + (TX ^ g)];
  dst.v[TX] = sum;
}
