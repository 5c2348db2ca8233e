#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
layout(location=0) out vec4 o_f;
void main() {
  uint id = uint(gl_FragCoord.y) * 16u + uint(gl_FragCoord.x);
  uvec4 a = seed[id & 31u] ^ (seed[(id >> 5) + 28u].wxyz & uvec4(id >= 32u ? ~0u : 0u)), b = seed[(id * 7u + (id >> 5) + 3u) & 31u].yzwx;
  vec4 x = vec4(ivec4((a >> 7) & 127u) - 64) * 0.0625, y = vec4(ivec4((b >> 17) & 127u) - 64) * 0.0625;
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  f = vec4((cos(y.y * 0.75) + sin(clamp(abs(x.x), -4.0, 4.0) * 0.75)) * 0.5, (length(x.yw) + pow(abs(x.x) * 0.25 + 0.1, abs(x.x))) * 0.5, (cos(y.y * 0.75) + inversesqrt(abs(clamp(abs(x.x), -4.0, 4.0)) + 0.5)) * 0.5, (exp2(y.y * 0.5) + inversesqrt(abs(clamp((x.x + x.x), -4.0, 4.0)) + 0.5)) * 0.5);
  f.w += atan(x.x, abs(y.x) + 0.5) * 0.25;
  f.y += asin(x.y * 0.125) * 0.25;
  o_f = f;
}
