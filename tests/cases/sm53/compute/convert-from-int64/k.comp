#version 460
// 64-bit integers to floats.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define u32 uint
#define u64 uint64_t
#define s64 int64_t
#define f32 float
#define GID gl_GlobalInvocationID.x
layout(buffer_reference, scalar, buffer_reference_align = 8) restrict readonly buffer Ru64 { uint64_t v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pf32 { float v[]; };
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pf32 dst; Ru64 src; };
void main() {
  u32 i = GID;
  u64 a = src.v[i], b = src.v[128 + i], c = src.v[256 + i];
  precise f32 r0 = f32(f32(a)); dst.v[0 + i] = r0;
  precise f32 r1 = f32(f32(s64(b))); dst.v[128 + i] = r1;
  precise f32 r2 = f32(f32(s64(c) >> 20)); dst.v[256 + i] = r2;
}
