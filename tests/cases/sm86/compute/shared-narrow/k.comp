#version 460
// Neighbouring threads store bytes and half-words in shared memory.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define u8 uint8_t
#define s8 int8_t
#define s16 int16_t
#define u32 uint
#define s32 int
#define GID gl_GlobalInvocationID.x
#define TX gl_LocalInvocationID.x
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pu32 { uint v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 4) restrict readonly buffer Ru32 { uint v[]; };
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pu32 dst; Ru32 src; };
shared s8 bytes[64];
shared s16 shorts[64];
shared u8 plain[64];
void main() {
  u32 x = src.v[GID];
  bytes[TX] = s8(x); shorts[TX] = s16(x >> 8); plain[TX * 5 & 63u] = u8(x >> 24);
  barrier();
  dst.v[GID] = s32(bytes[x >> 26]) * 65537 + s32(shorts[63 - TX]) + plain[TX] * 77u;
}
