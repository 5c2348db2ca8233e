#version 460
// Packed halves to floats, with denormals, infinities and NaN.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_spirv_intrinsics : require
#define u32 uint
#define GID gl_GlobalInvocationID.x
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pu32 { uint v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 4) restrict readonly buffer Ru32 { uint v[]; };
uint canon(float x) { uint b = floatBitsToUint(x); return (b & 0x7fffffffu) > 0x7f800000u ? 0x7fc00000u : b; }  // one NaN
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4466], 4461, 32);  // ieee32
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pu32 dst; Ru32 src; };
void main() {
  u32 i = GID;
  u32 a = src.v[i], b = src.v[128 + i], c = src.v[256 + i];
  u32 r0 = u32(canon(unpackHalf2x16(a).x)); dst.v[0 + i] = r0;
  u32 r1 = u32(canon(unpackHalf2x16(a).y)); dst.v[128 + i] = r1;
  u32 r2 = u32(canon(unpackHalf2x16(b).y * unpackHalf2x16(c).x)); dst.v[256 + i] = r2;
}
