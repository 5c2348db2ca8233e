#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
layout(location=0) out uvec4 o_r;
layout(location=1) out vec4 o_f;
void main() {
  uint id = uint(gl_FragCoord.y) * 16u + uint(gl_FragCoord.x);
  uvec4 a = seed[id & 31u] ^ (seed[(id >> 5) + 28u].wxyz & uvec4(id >= 32u ? ~0u : 0u)), b = seed[(id * 7u + (id >> 5) + 3u) & 31u].yzwx;
  vec4 x = vec4(ivec4((a >> 7) & 127u) - 64) * 0.0625, y = vec4(ivec4((b >> 17) & 127u) - 64) * 0.0625;
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  vec2 p = gl_FragCoord.xy;
  float g = p.x * 3.375 + p.y * kf[0].y, h = p.x * p.x * 0.25 + p.y * p.y * kf[3].x;
  f = vec4(dFdx(g), dFdy(g) + dFdy(h), fwidth(h), dFdx(h));
  r = a;
  o_r = r;
  o_f = f;
}
