#version 460
#ifdef DEKO3D
#extension GL_ARB_bindless_texture : require
#endif
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
layout(binding=3, rgba8) readonly uniform imageBuffer m3;
layout(binding=4, rgba8ui) writeonly uniform uimage3D m4;
#ifdef DEKO3D
layout(std140, binding=8) uniform Handle { layout(r32i) iimage2DArray m1; };
#else
layout(binding=1, r32i) uniform iimage2DArray m1;
#endif
layout(location=0) out uvec4 o_r;
layout(location=1) out vec4 o_f;
void main() {
  uint id = uint(gl_FragCoord.y) * 16u + uint(gl_FragCoord.x);
  uvec4 a = seed[id & 31u] ^ (seed[(id >> 5) + 28u].wxyz & uvec4(id >= 32u ? ~0u : 0u)), b = seed[(id * 7u + (id >> 5) + 3u) & 31u].yzwx;
  vec4 x = vec4(ivec4((a >> 7) & 127u) - 64) * 0.0625, y = vec4(ivec4((b >> 17) & 127u) - 64) * 0.0625;
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  uint p = a.y & 127u, q = (id * 37u + 5u) & 127u;
  f = imageLoad(m3, int(p));
  if ((b.x & 3u) != 0u) imageStore(m4, ivec3(q & 7u, (q >> 3) & 3u, q >> 5), b & 255u);
  r.x = uint(imageAtomicAdd(m1, ivec3(q & 7u, (q >> 3) & 7u, q >> 6), int(b.y)));
  r.y = uint(imageAtomicCompSwap(m1, ivec3(q & 7u, (q >> 3) & 7u, q >> 6), int(b.y), int(a.y)));
  o_r = r;
  o_f = f;
}
