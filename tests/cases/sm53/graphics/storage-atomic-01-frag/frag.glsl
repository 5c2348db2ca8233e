#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
layout(std430, binding=4) buffer P { uint sum[4], lo[4], bits[4], flip[4]; int hi[4], slo[4]; uint keep[8]; uint own[]; };
layout(location=0) out uvec4 o_r;
void main() {
  uint id = uint(gl_FragCoord.y) * 16u + uint(gl_FragCoord.x);
  uvec4 a = seed[id & 31u] ^ (seed[(id >> 5) + 28u].wxyz & uvec4(id >= 32u ? ~0u : 0u)), b = seed[(id * 7u + (id >> 5) + 3u) & 31u].yzwx;
  vec4 x = vec4(ivec4((a >> 7) & 127u) - 64) * 0.0625, y = vec4(ivec4((b >> 17) & 127u) - 64) * 0.0625;
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  atomicAdd(sum[a.w & 3u], b.x);
  atomicMin(lo[b.y & 3u], a.y | 0x100u);
  atomicOr(bits[a.z & 3u], 1u << (b.z & 15u));
  atomicXor(flip[a.w & 3u], b.w);
  atomicMax(hi[b.x & 3u], int(a.x) >> 1);
  atomicMin(slo[b.z & 3u], int(a.y) >> 2);
  if ((a.x & 31u) == 0u) atomicAnd(keep[b.x & 7u], a.z);
  r.x = atomicExchange(own[id], a.w);
  r.y = atomicCompSwap(own[id], (b.x & 4u) != 0u ? a.x : a.y, b.y);
  r.z = atomicAdd(own[id], 5u);
  if ((int(b.w) < int(r.y))) own[128u + id] = r.x + b.z;
  o_r = r;
}
