#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
layout(location=0) out uvec4 o_r;
layout(location=1) out vec4 o_f;
void main() {
  uint id = uint(gl_FragCoord.y) * 16u + uint(gl_FragCoord.x);
  uvec4 a = seed[id & 31u] ^ (seed[(id >> 5) + 28u].wxyz & uvec4(id >= 32u ? ~0u : 0u)), b = seed[(id * 7u + (id >> 5) + 3u) & 31u].yzwx;
  vec4 x = vec4(ivec4((a >> 7) & 127u) - 64) * 0.0625, y = vec4(ivec4((b >> 17) & 127u) - 64) * 0.0625;
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  r.x = packHalf2x16(x.xz + 0.03125);
  r.y = packUnorm4x8(x.ywxz * 0.5 + 0.015625);
  r.z = packSnorm4x8(y.xzwy * 0.5 + 0.015625);
  r.w = packSnorm2x16(y.yx * 0.5 + 0.015625) ^ packUnorm2x16(x.xy + 0.03125);
  f = vec4(unpackHalf2x16(a.x & 0xbfffbfffu | 0x04000400u), unpackSnorm2x16(a.y)) + unpackUnorm4x8(b.x) + unpackSnorm4x8(b.y) + unpackUnorm2x16(b.z).xyxy;
  o_r = r;
  o_f = f;
}
