#version 460
// Four pools whose addresses differ only above bit 31.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define GID gl_GlobalInvocationID.x
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pu32 { uint v[]; };
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pu32 a; Pu32 b; Pu32 c; Pu32 d; };
void main() {
  d.v[GID] = a.v[GID] + 2 * b.v[GID ^ 1u] + 3 * c.v[127 - GID];
}
