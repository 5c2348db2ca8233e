#version 460
// The low and high words of each pointer are kept in separate arrays.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define u32 uint
#define GID gl_GlobalInvocationID.x
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pu32 { uint v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 4) restrict readonly buffer Ru32 { uint v[]; };
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pu32 dst; Ru32 words; };
void main() {
  u32 carry, low = uaddCarry(words.v[GID], 12u, carry);
  dst.v[GID] = Pu32(pack64(uvec2(low, words.v[128 + GID] + carry))).v[0];
}
