#version 460
// Two arguments point into one pool, so a store through one changes a later load through the other.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define u8 uint8_t
#define u32 uint
#define u64 uint64_t
#define GID gl_GlobalInvocationID.x
layout(buffer_reference, scalar, buffer_reference_align = 1) coherent buffer Cu8 { uint8_t v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pu32 { uint v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 4) coherent buffer Cu32 { uint v[]; };
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Cu32 a; Cu32 b; Pu32 dst; };
void main() {
  u32 before = b.v[GID * 2];
  a.v[GID * 2 + 1] = before + 5;
  u32 after = b.v[GID * 2];
  Cu8(u64(a)).v[GID * 8 + 5] = u8(GID);
  dst.v[GID] = after * 3 + b.v[GID * 2];
}
