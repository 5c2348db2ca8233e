#version 460
// Float sums in shared memory under contention; the addends keep every partial sum exact.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_atomic_float : require
#define f32 float
#define GID gl_GlobalInvocationID.x
#define TX gl_LocalInvocationID.x
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pf32 { float v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 4) restrict readonly buffer Rf32 { float v[]; };
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pf32 dst; Rf32 src; };
shared f32 sums[64];
void main() {
  sums[TX] = 1.0;
  barrier();
  atomicAdd(sums[TX % 6u], src.v[GID]);
  if (TX >= 32) atomicExchange(sums[TX], src.v[TX]);
  barrier();
  dst.v[GID] = sums[TX];
}
