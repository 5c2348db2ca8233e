#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
const uint table[8] = uint[](574798341u, 1008278899u, 3079128191u, 1093807435u, 3564208950u, 144655397u, 2345737542u, 1102351611u);
layout(std430, binding=11) writeonly buffer O_r { uvec4 o_r[]; };
layout(std430, binding=15) writeonly buffer O_f { vec4 o_f[]; };
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
void main() {
  uvec3 wg = gl_WorkGroupID, ng = gl_NumWorkGroups;
  uint id = ((wg.z * ng.y + wg.y) * ng.x + wg.x) * 64u + gl_LocalInvocationIndex;
  uvec4 a = seed[id & 31u] ^ (seed[(id >> 5) + 28u].wxyz & uvec4(id >= 32u ? ~0u : 0u)), b = seed[(id * 7u + (id >> 5) + 3u) & 31u].yzwx;
  vec4 x = vec4(ivec4((a >> 7) & 127u) - 64) * 0.0625, y = vec4(ivec4((b >> 17) & 127u) - 64) * 0.0625;
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  uvec4 t[4]; float gg[4];
  for (int i = 0; i < 4; i++) { t[i] = a * uint(i + 1) + b.xyzw; gg[i] = x[i & 3] + float(i); }
  for (uint j = 0u; j < (b.x & 3u) + 2u; j++) {
    t[(a.y >> j) & 3u].yw += t[(b.z >> j) & 3u].zw ^ table[(a.y + j) & 7u];
    gg[(a.z + j) & 3u] -= y[j & 3u];
  }
  r = t[a.w & 3u] + t[b.w & 3u].zwxy;
  r[b.y & 3u] += 77u;
  f = vec4(gg[b.x & 3u], gg[b.y & 3u], gg[0], gg[3]);
  o_r[id] = r;
  o_f[id] = f;
}
