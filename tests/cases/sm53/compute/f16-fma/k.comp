#version 460
// Fused multiply-adds of pairs of halves.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define u32 uint
#define GID gl_GlobalInvocationID.x
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pf16vec2 { f16vec2 v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 4) restrict readonly buffer Rf16vec2 { f16vec2 v[]; };
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pf16vec2 dst; Rf16vec2 src; };
void main() {
  u32 i = GID;
  f16vec2 a = src.v[i], b = src.v[128 + i], c = src.v[256 + i];
  f16vec2 r0 = f16vec2(fma(a, b, c)); dst.v[0 + i] = r0;
  f16vec2 r1 = f16vec2(fma(-a.yx, c, b.xx)); dst.v[128 + i] = r1;
  f16vec2 r2 = f16vec2(fma(a, f16vec2(0.7hf), b)); dst.v[256 + i] = r2;
}
