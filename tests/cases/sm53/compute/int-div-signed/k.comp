#version 460
// Signed division and remainder.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define s8 int8_t
#define u32 uint
#define s32 int
#define GID gl_GlobalInvocationID.x
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pu32 { uint v[]; };
uint divs(uint a, uint b) { return uint(int(a) / (b + 1u > 1u ? int(b) : 3)); }
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pu32 dst; Pu32 src; };
void main() {
  u32 i = GID;
  u32 a = src.v[i], b = src.v[128 + i], c = src.v[256 + i];
  u32 r0 = u32(divs(a, b)); dst.v[0 + i] = r0;
  u32 r1 = u32(a - divs(a, b) * b); dst.v[128 + i] = r1;
  u32 r2 = u32(divs(a, u32(s32(s8(c))))); dst.v[256 + i] = r2;
  u32 r3 = u32(s32(a >> 1) % s32(b >> 9 | 1u)); dst.v[384 + i] = r3;
}
