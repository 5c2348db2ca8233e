#version 460
// A tree reduction over 1024 threads with a barrier in the loop.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define u32 uint
#define TX gl_LocalInvocationID.x
#define BX gl_WorkGroupID.x
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pu32 { uint v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 4) restrict readonly buffer Ru32 { uint v[]; };
layout(local_size_x = 1024, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pu32 dst; Ru32 src; };
shared u32 s[1024];
void main() {
  s[TX] = src.v[TX] * (BX + 1);
  for (u32 step = 512; step > 0; step >>= 1) { barrier(); if (TX < step) s[TX] = s[TX] * 3 + s[TX + step]; }
  if (TX == 0) dst.v[BX] = s[0];
}
