#version 460
// Rounding to whole numbers, with ties and signed zeros.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_spirv_intrinsics : require
#define u32 uint
#define f32 float
#define GID gl_GlobalInvocationID.x
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pf32 { float v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 4) restrict readonly buffer Rf32 { float v[]; };
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4466], 4461, 32);  // ieee32
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pf32 dst; Rf32 src; };
void main() {
  u32 i = GID;
  f32 a = src.v[i], b = src.v[128 + i], c = src.v[256 + i];
  precise f32 r0 = f32(floor(a)); dst.v[0 + i] = r0;
  precise f32 r1 = f32(ceil(a)); dst.v[128 + i] = r1;
  precise f32 r2 = f32(trunc(b)); dst.v[256 + i] = r2;
  precise f32 r3 = f32(roundEven(b)); dst.v[384 + i] = r3;
  precise f32 r4 = f32(fract(c)); dst.v[512 + i] = r4;
}
