#version 460
// 8- and 16-bit arithmetic with wrap-around and extension.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define u8 uint8_t
#define s8 int8_t
#define u16 uint16_t
#define s16 int16_t
#define u32 uint
#define s32 int
#define GID gl_GlobalInvocationID.x
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pu32 { uint v[]; };
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pu32 dst; Pu32 src; };
void main() {
  u32 i = GID;
  u32 a = src.v[i], b = src.v[128 + i], c = src.v[256 + i];
  u32 r0 = u32(s32(s8(a) + s8(b))); dst.v[0 + i] = r0;
  u32 r1 = u32(pack32(unpack16(a) - unpack16(b))); dst.v[128 + i] = r1;
  u32 r2 = u32(s32(min(s16(a), s16(b)))); dst.v[256 + i] = r2;
  u32 r3 = u32(s32(s16(a) >> s16(b & 15u))); dst.v[384 + i] = r3;
  u32 r4 = u32(pack32(unpack8(a) * unpack8(c))); dst.v[512 + i] = r4;
  u32 r5 = u32(u8(a >> 16) < u8(b) ? s32(s8(c)) : s32(s16(c))); dst.v[640 + i] = r5;
  u32 r6 = u32(u16(a) / (u16(b >> 20) | u16(1))); dst.v[768 + i] = r6;
  u32 r7 = u32(pack32(max(unpack8(b), unpack8(c)))); dst.v[896 + i] = r7;
}
