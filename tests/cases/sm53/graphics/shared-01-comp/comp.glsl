#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
shared uvec2 sm[64]; shared uint bins[8]; shared int top;
layout(std430, binding=2) writeonly buffer O_r { uvec4 o_r[]; };
layout(local_size_x = 16, local_size_y = 4, local_size_z = 1) in;
void main() {
  uvec3 g = gl_WorkGroupID, n_ = gl_NumWorkGroups;
  uint id = ((g.z * n_.y + g.y) * n_.x + g.x) * 64u + gl_LocalInvocationIndex;
  uvec4 a = seed[id & 31u] ^ (seed[(id >> 5) + 28u].wxyz & uvec4(id >= 32u ? ~0u : 0u)), b = seed[(id * 7u + (id >> 5) + 3u) & 31u].yzwx;
  vec4 x = vec4(ivec4((a >> 7) & 127u) - 64) * 0.0625, y = vec4(ivec4((b >> 17) & 127u) - 64) * 0.0625;
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  uint li = gl_LocalInvocationIndex;
  sm[li] = a.yx;
  if (li < 8u) bins[li] = li;
  if (li == 9u) top = -2147483647;
  barrier();
  for (uint o = 1u; o < 64u; o <<= 1) {
    uvec2 t = li >= o ? sm[li - o] : uvec2(0);
    barrier();
    sm[li] += t * 3u;
    barrier();
  }
  atomicMax(bins[b.x & 7u], b.y);
  atomicMax(top, int(b.z) >> 1);
  memoryBarrierShared();
  barrier();
  r = uvec4(sm[(li * 5u + 3u) & 63u], bins[a.x & 7u], top);
  o_r[id] = r;
}
