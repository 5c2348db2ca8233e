#version 460
// Denormal halves are kept.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_spirv_intrinsics : require
#define u32 uint
#define f16 float16_t
#define f32 float
#define GID gl_GlobalInvocationID.x
layout(buffer_reference, scalar, buffer_reference_align = 2) buffer Pf16 { float16_t v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 2) restrict readonly buffer Rf16 { float16_t v[]; };
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4464], 4459, 16);  // denorm16
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4467], 4462, 16);  // rte16
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pf16 dst; Rf16 src; };
void main() {
  u32 i = GID;
  f16 a = src.v[i], b = src.v[128 + i], c = src.v[256 + i];
  precise f16 r0 = f16(a + b); dst.v[0 + i] = r0;
  precise f16 r1 = f16(a * c); dst.v[128 + i] = r1;
  precise f16 r2 = f16(max(a, b)); dst.v[256 + i] = r2;
  precise f16 r3 = f16(f32(b) * 0.25); dst.v[384 + i] = r3;
}
