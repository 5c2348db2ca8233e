#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
layout(std430, binding=11) readonly buffer P { uvec4 head; uvec2 pairs[]; };
layout(std430, binding=2) readonly buffer Q { vec4 vals[]; };
layout(location=0) out uvec4 o_r;
layout(location=1) out vec4 o_f;
void main() {
  uint id = uint(gl_FragCoord.y) * 16u + uint(gl_FragCoord.x);
  uvec4 a = seed[id & 31u] ^ (seed[(id >> 5) + 28u].wxyz & uvec4(id >= 32u ? ~0u : 0u)), b = seed[(id * 7u + (id >> 5) + 3u) & 31u].yzwx;
  vec4 x = vec4(ivec4((a >> 7) & 127u) - 64) * 0.0625, y = vec4(ivec4((b >> 17) & 127u) - 64) * 0.0625;
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  uvec2 t = pairs[a.z & 15u];
  for (uint j = 0u; j < (b.x & 3u); j++) t += pairs[t.x & 15u].yx;
  r = head + uvec4(t, pairs.length(), vals.length());
  f = vals[t.y & 15u] + vals[b.x & 15u].w;
  o_r = r;
  o_f = f;
}
