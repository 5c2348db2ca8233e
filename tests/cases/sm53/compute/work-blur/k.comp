#version 460
// A separable integer blur of an 8-bit image through a shared tile with a border.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define u8 uint8_t
#define u32 uint
#define s32 int
#define FOR(j, n) for (uint j = 0; j < (n); j++)
layout(buffer_reference, scalar, buffer_reference_align = 1) buffer Pu8 { uint8_t v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 1) restrict readonly buffer Ru8 { uint8_t v[]; };
layout(local_size_x = 8, local_size_y = 8, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pu8 dst; Ru8 src; s32 width; s32 height; };
shared u32 tile[144];
void main() {
  ivec2 l = ivec2(gl_LocalInvocationID.xy), corner = ivec2(gl_WorkGroupID.xy) * 8;
  for (s32 j = l.y * 8 + l.x; j < 144; j += 64) { ivec2 p = clamp(corner + ivec2(j % 12, j / 12) - 2, ivec2(0), ivec2(width, height) - 1); tile[j] = src.v[p.y * width + p.x]; }
  barrier();
  const u32 weights[5] = {1, 4, 6, 4, 1};
  u32 sum = 128;
  FOR(y, 5) FOR(x, 5) sum += weights[x] * weights[y] * tile[(l.y + y) * 12 + l.x + x];
  ivec2 p = corner + l;
  if (p.x < width && p.y < height) dst.v[p.y * width + p.x] = u8(sum >> 8);
}
