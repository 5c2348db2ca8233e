#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
layout(location=0) out uvec4 o_r;
layout(location=1) out vec4 o_f;
void main() {
  uint id = uint(gl_FragCoord.y) * 16u + uint(gl_FragCoord.x);
  uvec4 a = seed[id & 31u] ^ (seed[(id >> 5) + 28u].wxyz & uvec4(id >= 32u ? ~0u : 0u)), b = seed[(id * 7u + (id >> 5) + 3u) & 31u].yzwx;
  vec4 x = vec4(ivec4((a >> 7) & 127u) - 64) * 0.0625, y = vec4(ivec4((b >> 17) & 127u) - 64) * 0.0625;
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  dvec4 p = dvec4(x) + dvec4(a >> 12) * (1.0lf / 1048576.0lf), q = dvec4(y.zxwy);
  double t = fma(p.x, q.x, p.y) * 2.5lf + 1024.0lf;
  r.xy = unpackDouble2x32(t);
  r.z = uint(int(ceil(p.z * 1000.0lf))) + (p.w < q.w ? 0x10000u : 0u);
  r.w = uint(abs(max(p.x, q.y) - min(p.z, q.z)) * 65536.0lf);
  f = vec4(fract(p) * q + double(int(b.x) >> 28));
  o_r = r;
  o_f = f;
}
