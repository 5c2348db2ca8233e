#version 460
// Denormal inputs and results are flushed to zero.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define u32 uint
#define f32 float
#define GID gl_GlobalInvocationID.x
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pf32 { float v[]; };
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pf32 dst; Pf32 src; };
void main() {
  u32 i = GID;
  f32 a = src.v[i], b = src.v[128 + i], c = src.v[256 + i];
  precise f32 r0 = f32(a + b); dst.v[0 + i] = r0;
  precise f32 r1 = f32(a * c); dst.v[128 + i] = r1;
  precise f32 r2 = f32(fma(b, c, a)); dst.v[256 + i] = r2;
  precise f32 r3 = f32(a * 1e30); dst.v[384 + i] = r3;
}
