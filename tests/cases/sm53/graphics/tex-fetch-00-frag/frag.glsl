#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
layout(binding=18) uniform samplerBuffer t18;
layout(binding=23) uniform usampler1D t23;
layout(binding=15) uniform isampler3D t15;
layout(location=0) out vec4 o_f;
layout(location=1) out uvec4 o_r;
void main() {
  uint id = uint(gl_FragCoord.y) * 16u + uint(gl_FragCoord.x);
  uvec4 a = seed[id & 31u] ^ (seed[(id >> 5) + 28u].wxyz & uvec4(id >= 32u ? ~0u : 0u)), b = seed[(id * 7u + (id >> 5) + 3u) & 31u].yzwx;
  vec4 x = vec4(ivec4((a >> 7) & 127u) - 64) * 0.0625, y = vec4(ivec4((b >> 17) & 127u) - 64) * 0.0625;
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  f += texelFetch(t18, int((a.y >> 13) & 31u)).zxwy * 1.0;
  r = r * 257u + uvec4(texelFetchOffset(t23, int((a.x >> 5) & 3u), 0, 0));
  r = r * 257u + uvec4(texelFetchOffset(t15, ivec3(int((a.w >> 9) & 1u), int((a.y >> 19) & 1u), int((a.w >> 19) & 1u)), int(b.x & 1u), ivec3(0, 0, 0)));
  o_f = f;
  o_r = r;
}
