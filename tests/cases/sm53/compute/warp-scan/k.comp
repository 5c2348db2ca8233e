#version 460
// Inclusive and exclusive scans.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_EXT_shader_subgroup_extended_types_int64 : require
#define u32 uint
#define s32 int
#define GID gl_GlobalInvocationID.x
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pu32 { uint v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 4) restrict readonly buffer Ru32 { uint v[]; };
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pu32 dst; Ru32 src; };
void main() {
  u32 x = src.v[GID];
  dst.v[0 + GID] = u32(subgroupInclusiveAdd(x));
  dst.v[128 + GID] = u32(subgroupExclusiveAdd(x & 255u));
  dst.v[256 + GID] = u32(subgroupInclusiveMax(x));
  dst.v[384 + GID] = u32(subgroupExclusiveMin(s32(x)));
  dst.v[512 + GID] = u32(subgroupExclusiveXor(x));
}
