#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
layout(location=0) out vec4 o_f;
layout(location=1) out uvec4 o_r;
void main() {
  uint id = uint(gl_FragCoord.y) * 16u + uint(gl_FragCoord.x);
  uvec4 a = seed[id & 31u] ^ (seed[(id >> 5) + 28u].wxyz & uvec4(id >= 32u ? ~0u : 0u)), b = seed[(id * 7u + (id >> 5) + 3u) & 31u].yzwx;
  vec4 x = vec4(ivec4((a >> 7) & 127u) - 64) * 0.0625, y = vec4(ivec4((b >> 17) & 127u) - 64) * 0.0625;
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  r = b;
  r.w = r.w * 3u + (a.w | r.z);
  for (uint i1 = 0u, ni1 = (b.y & 3u) + 1u; i1 < ni1; i1++) {
    r.z += i1;
    r.y = r.y * 5u + (b.y ^ ku[7].w);
    r.y = r.y * 3u + ((a.z / 3u) & 0x3bf1f070u);
    r.y = r.y * 5u + (~(r.z + b.z) | b.y);
  }
  f.x += x.y;
  for (uint j = 0u; j < (a.x & 3u); j++) {
    r += a >> j;
    if (((r.w & 2u) == 0u) && (int(a.w) > int(r.x))) { o_r = r; o_f = f; return; }
  }
  if ((x.x > y.z)) { r = ~r; o_r = r; o_f = f; return; }
  r *= 3u;
  o_f = f;
  o_r = r;
}
