#version 460
#ifdef DEKO3D
#extension GL_ARB_bindless_texture : require
#endif
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
layout(binding=4, r32f) readonly uniform image2D m4;
layout(binding=2, r32ui) writeonly uniform uimage3D m2;
#ifdef DEKO3D
layout(std140, binding=5) uniform Handle { layout(r32ui) uimage2D m5; };
#else
layout(binding=5, r32ui) uniform uimage2D m5;
#endif
layout(std430, binding=2) writeonly buffer O_f { vec4 o_f[]; };
layout(std430, binding=1) writeonly buffer O_r { uvec4 o_r[]; };
layout(local_size_x = 16, local_size_y = 4, local_size_z = 1) in;
void main() {
  uvec3 wg = gl_WorkGroupID, ng = gl_NumWorkGroups;
  uint id = ((wg.z * ng.y + wg.y) * ng.x + wg.x) * 64u + gl_LocalInvocationIndex;
  uvec4 a = seed[id & 31u] ^ (seed[(id >> 5) + 28u].wxyz & uvec4(id >= 32u ? ~0u : 0u)), b = seed[(id * 7u + (id >> 5) + 3u) & 31u].yzwx;
  vec4 x = vec4(ivec4((a >> 7) & 127u) - 64) * 0.0625, y = vec4(ivec4((b >> 17) & 127u) - 64) * 0.0625;
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  uint p = a.z & 127u, q = (id * 37u + 5u) & 127u;
  f = imageLoad(m4, ivec2(p & 15u, p >> 4));
  if ((b.x & 3u) != 0u) imageStore(m2, ivec3(q & 7u, (q >> 3) & 3u, q >> 5), b & 255u);
  r.x = uint(imageAtomicMin(m5, ivec2(q & 15u, q >> 4), uint(b.y)));
  r.y = uint(imageAtomicCompSwap(m5, ivec2(q & 15u, q >> 4), uint(b.y), uint(a.y)));
  o_f[id] = f;
  o_r[id] = r;
}
