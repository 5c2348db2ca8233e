#version 460
// An array of pointers among the arguments, indexed by each thread.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define u64 uint64_t
#define GID gl_GlobalInvocationID.x
#define TX gl_LocalInvocationID.x
#define BX gl_WorkGroupID.x
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pu32 { uint v[]; };
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pu32 dst; u64 from[5]; };
void main() {
  dst.v[GID] = Pu32(from[GID % 5u]).v[TX] - Pu32(from[BX + 2]).v[63 - TX];
}
