#version 460
// Forty-eight small pools, a different one for nearly every lane.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define GID gl_GlobalInvocationID.x
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pu32 { uint v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 8) restrict readonly buffer Ru64 { uint64_t v[]; };
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pu32 dst; Ru64 places; };
void main() {
  dst.v[GID] = Pu32(places.v[GID * 7 % 48u]).v[GID % 3u];
  if (GID < 16) Pu32(places.v[GID * 3]).v[3] = GID;
}
