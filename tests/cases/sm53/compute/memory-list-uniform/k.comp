#version 460
// Each group walks one list together, so the pointer is uniform.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define u32 uint
#define u64 uint64_t
#define GID gl_GlobalInvocationID.x
#define TX gl_LocalInvocationID.x
#define BX gl_WorkGroupID.x
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pu32 { uint v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 4) restrict readonly buffer Ru32 { uint v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 8) restrict readonly buffer Ru64 { uint64_t v[]; };
uint stir(uint a, uint b) { a = (a ^ b) * 0x9e3779b1u; return a ^ a >> 15; }
layout(local_size_x = 32, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pu32 dst; Ru64 heads; };
void main() {
  u32 sum = TX;
  for (u64 n = heads.v[BX]; n != 0; n = Ru64(n).v[0]) sum = stir(sum, Ru32(n).v[2]);
  dst.v[GID] = sum;
}
