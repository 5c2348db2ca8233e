#version 460
// Group numbers start at a base that the root table supplies.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define BX gl_WorkGroupID.x
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pu32 { uint v[]; };
uint stir(uint a, uint b) { a = (a ^ b) * 0x9e3779b1u; return a ^ a >> 15; }
layout(local_size_x = 8, local_size_y = 4, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pu32 dst; };
void main() {
  dst.v[(gl_GlobalInvocationID.y - 12) * 24 + gl_GlobalInvocationID.x - 40] = stir(BX * 77 + gl_WorkGroupID.y, gl_LocalInvocationIndex) + gl_NumWorkGroups.y;
}
