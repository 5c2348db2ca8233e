#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
layout(location=0) out uvec4 o_r;
void main() {
  uint id = uint(gl_FragCoord.y) * 16u + uint(gl_FragCoord.x);
  uvec4 a = seed[id & 31u] ^ (seed[(id >> 5) + 28u].wxyz & uvec4(id >= 32u ? ~0u : 0u)), b = seed[(id * 7u + (id >> 5) + 3u) & 31u].yzwx;
  vec4 x = vec4(ivec4((a >> 7) & 127u) - 64) * 0.0625, y = vec4(ivec4((b >> 17) & 127u) - 64) * 0.0625;
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  r.z = r.z * 3u + bitfieldExtract((r.w / 3u), 1, 3);
  r.w = r.w * 3u + (r.z ^ uint(int(y.x * 16.0)));
  for (uint j = 0u; j < (a.x & 3u); j++) {
    if (((b.z >> j) & 7u) == 1u) discard;
    r += b >> j;
  }
  if ((r.w <= r.x) && ((r.z & 2u) == 0u) && x.x > 0.0) discard;
  r += a;
  o_r = r;
}
