#version 460
// Pointers pass from thread to thread through shared memory.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define u64 uint64_t
#define GID gl_GlobalInvocationID.x
#define TX gl_LocalInvocationID.x
#define BX gl_WorkGroupID.x
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pu32 { uint v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 8) restrict readonly buffer Ru64 { uint64_t v[]; };
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pu32 dst; Ru64 places; Pu32 own; };
shared u64 slots[64];
void main() {
  slots[TX] = (TX & 3u) == 0 ? u64(own) + TX : places.v[GID % 5u] + TX * 4;
  barrier();
  dst.v[GID] = Pu32(slots[(TX * 5 + 3) & 63u]).v[BX] ^ Pu32(slots[63 - TX]).v[7];
}
