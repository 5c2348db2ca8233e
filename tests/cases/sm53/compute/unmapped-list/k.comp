#version 460
// Some lists start in no pool. Expected by rule: the node reads as zeros, which ends the list.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define u32 uint
#define u64 uint64_t
#define GID gl_GlobalInvocationID.x
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pu32 { uint v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 8) restrict readonly buffer Ru64 { uint64_t v[]; };
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(buffer_reference) buffer Node;
layout(buffer_reference, scalar, buffer_reference_align = 16) buffer Node { Node next; u32 value; u32 mark; };
layout(push_constant, scalar) uniform Arguments { Pu32 dst; Ru64 heads; };
void main() {
  u32 sum = 7;
  for (Node n = Node(heads.v[GID]); u64(n) != 0; n = n.next) sum = sum * 5 + n.value + 1;
  dst.v[GID] = sum;
}
