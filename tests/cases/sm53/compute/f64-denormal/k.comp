#version 460
// Denormal doubles are kept.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define u32 uint
#define f64 double
#define GID gl_GlobalInvocationID.x
layout(buffer_reference, scalar, buffer_reference_align = 8) buffer Pf64 { double v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 8) restrict readonly buffer Rf64 { double v[]; };
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pf64 dst; Rf64 src; };
void main() {
  u32 i = GID;
  f64 a = src.v[i], b = src.v[128 + i], c = src.v[256 + i];
  precise f64 r0 = f64(a + b); dst.v[0 + i] = r0;
  precise f64 r1 = f64(a * c); dst.v[128 + i] = r1;
  precise f64 r2 = f64(fma(b, c, a)); dst.v[256 + i] = r2;
}
