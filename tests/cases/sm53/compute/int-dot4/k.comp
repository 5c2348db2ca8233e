#version 460
// Four-way byte dot products.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_spirv_intrinsics : require
#define u32 uint
#define s32 int
#define GID gl_GlobalInvocationID.x
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pu32 { uint v[]; };
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019], id = 4451) uint dot4u(uint a, uint b, spirv_literal int f);
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019], id = 4450) int dot4s(uint a, uint b, spirv_literal int f);
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019], id = 4452) int dot4su(uint a, uint b, spirv_literal int f);
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pu32 dst; Pu32 src; };
void main() {
  u32 i = GID;
  u32 a = src.v[i], b = src.v[128 + i], c = src.v[256 + i];
  u32 r0 = u32(dot4u(a, b, 0) + c); dst.v[0 + i] = r0;
  u32 r1 = u32(dot4s(a, b, 0) + s32(c >> 4)); dst.v[128 + i] = r1;
  u32 r2 = u32(dot4u(a, 0x01010101u, 0)); dst.v[256 + i] = r2;
  u32 r3 = u32(dot4su(b, c, 0)); dst.v[384 + i] = r3;
  u32 r4 = u32(dot4s(a, 0x7f80ff01u, 0) + dot4s(b, c, 0)); dst.v[512 + i] = r4;
}
