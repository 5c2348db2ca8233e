#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
const uint table[8] = uint[](3841984227u, 2359097964u, 308213709u, 396544170u, 3391772822u, 1897776593u, 3950382965u, 260396906u);
layout(location=0) out uvec4 o_r;
layout(location=1) out vec4 o_f;
void main() {
  uint id = uint(gl_FragCoord.y) * 16u + uint(gl_FragCoord.x);
  uvec4 a = seed[id & 31u] ^ (seed[(id >> 5) + 28u].wxyz & uvec4(id >= 32u ? ~0u : 0u)), b = seed[(id * 7u + (id >> 5) + 3u) & 31u].yzwx;
  vec4 x = vec4(ivec4((a >> 7) & 127u) - 64) * 0.0625, y = vec4(ivec4((b >> 17) & 127u) - 64) * 0.0625;
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  uvec4 t[4]; float gg[4];
  for (int i = 0; i < 4; i++) { t[i] = a * uint(i + 1) + b.wxzy; gg[i] = x[i & 3] + float(i); }
  for (uint j = 0u; j < (b.x & 3u) + 2u; j++) {
    t[(a.w >> j) & 3u].wy += t[(b.y >> j) & 3u].zy ^ table[(a.y + j) & 7u];
    gg[(a.z + j) & 3u] -= y[j & 3u];
  }
  r = t[a.w & 3u] + t[b.w & 3u].xzwy;
  r[b.y & 3u] += 77u;
  f = vec4(gg[b.x & 3u], gg[b.y & 3u], gg[0], gg[3]);
  o_r = r;
  o_f = f;
}
