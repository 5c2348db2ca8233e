#version 460
// A random integer program with divergent control flow.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define s8 int8_t
#define u32 uint
#define s32 int
#define u64 uint64_t
#define GID gl_GlobalInvocationID.x
#define TX gl_LocalInvocationID.x
#define BX gl_WorkGroupID.x
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pu32 { uint v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 4) restrict readonly buffer Ru32 { uint v[]; };
uint stir(uint a, uint b) { a = (a ^ b) * 0x9e3779b1u; return a ^ a >> 15; }
uint smulhi(uint a, uint b) { int h, l; imulExtended(int(a), int(b), h, l); return uint(h); }
uint rotl(uint a, uint n) { return a << (n & 31u) | a >> (-n & 31u); }
layout(local_size_x = 48, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pu32 dst; Ru32 src; u32 p; u32 q; };
#define FINISH { dst.v[i] = h; dst.v[96 + i] = stir(stir(v0, v1 * 3), v2); dst.v[192 + i] = stir(stir(v3, v4 * 3), u32(w) + 5 * u32(w >> 32)); }
void main() {
  u32 i = GID, u = stir(p, BX), h = i;
  u32 v0 = src.v[i + 0 & 255u], v1 = src.v[i + 47 & 255u], v2 = src.v[i + 94 & 255u], v3 = src.v[i + 141 & 255u], v4 = src.v[i + 188 & 255u];
  u64 w = u64(v0) << 32 | v3;
  v4 -= (v1 >> (0xb7u & 31u)) + h;
  v3 ^= smulhi(v0, v3) + h;
  v1 += (u32(findMSB(src.v[v3 & 255u])) ^ (v3 >> 23 ^ v2)) + h;
  v3 += smulhi((u32(findMSB(src.v[v3 & 255u])) ^ (v2 ^ i)), ((v3 - v4) + src.v[v4 & 255u])) + h;
  v2 ^= (u32(findLSB(v4)) - p) + h;
  v3 ^= (((v1 ^ v0) << 20) + bitfieldExtract(v4, 1, 11 + 1)) + h;
  v0 += u32(s32((u32(s32(s8(((v0 & 0xffffu) - v0)))) + (u32((TX < 35)) + v2))) >> (((v1 % 7u + v4) + (v1 + u)) & 31u)) + h;
  v3 += (v3 - v0) + h;
  v0 += (v2 % 100u + 0x80000000u) + h;
  v2 += (u32(s32(v4) / 5) >> ((v2 + v1) & 31u)) + h;
  w = max(w, u64(v2) << 32 | ((v2 % 3u == 1) ? v1 : v4)) + 1;
  if ((s32(v2) >= 0) || ((v4 & 255u) > 100)) {
    h = h * 33 + 209;
    w = max(w, u64(rotl(v0, v3)) << 32 | (v2 + v0)) + 1;
  } else {
    h = h * 33 + 294;
    w = max(w, u64(u32(s32(v4) >> (q & 31u))) << 32 | (v3 & v1 ^ i)) + 1;
    v2 ^= (v4 ^ v3) + h;
    v0 ^= pack32(unpack8(v3).wyxx) + h;
  }
  FINISH;
}
