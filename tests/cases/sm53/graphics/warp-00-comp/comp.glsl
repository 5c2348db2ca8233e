#version 460
#ifdef DEKO3D
#extension GL_ARB_shader_group_vote : require
#endif
#ifdef DEKO3D
#extension GL_ARB_gpu_shader_int64 : require
#endif
#ifdef DEKO3D
#extension GL_ARB_shader_ballot : require
#endif
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
#ifdef DEKO3D
#define BALLOT(c) unpackUint2x32(ballotARB(c)).x
#define LANE gl_SubGroupInvocationARB
#define BELOW unpackUint2x32(gl_SubGroupLtMaskARB).x
#define READ readInvocationARB
#define ANY anyInvocationARB
#define ALL allInvocationsARB
#else
shared uint lanes[64];
#define LANE (gl_LocalInvocationIndex & 31u)
#define BELOW ((1u << LANE) - 1u)
uint READ(uint v, uint l) { barrier(); lanes[gl_LocalInvocationIndex] = v; barrier(); return lanes[(gl_LocalInvocationIndex & 32u) + l]; }
uint BALLOT(bool c) { READ(uint(c), 0u); uint m = 0u; for (uint i = 0u; i < 32u; i++) m |= lanes[(gl_LocalInvocationIndex & 32u) + i] << i; return m; }
#define ANY(c) (BALLOT(c) != 0u)
#define ALL(c) (BALLOT(c) == ~0u)
#endif
layout(std430, binding=4) writeonly buffer O_r { uvec4 o_r[]; };
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
void main() {
  uvec3 wg = gl_WorkGroupID, ng = gl_NumWorkGroups;
  uint id = ((wg.z * ng.y + wg.y) * ng.x + wg.x) * 64u + gl_LocalInvocationIndex;
  uvec4 a = seed[id & 31u] ^ (seed[(id >> 5) + 28u].wxyz & uvec4(id >= 32u ? ~0u : 0u)), b = seed[(id * 7u + (id >> 5) + 3u) & 31u].yzwx;
  vec4 x = vec4(ivec4((a >> 7) & 127u) - 64) * 0.0625, y = vec4(ivec4((b >> 17) & 127u) - 64) * 0.0625;
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  r.x = BALLOT(((a.x + id * 5u) & 8u) != 0u);
  r.y = uint(bitCount(r.x & BELOW)) + LANE * 256u;
  r.z = READ(b.w + id, ku[0].x & 31u) + READ(a.y, 11u);
  r.w = uint(ANY(id == 86u)) + 2u * uint(ALL(id != 76u));
  o_r[id] = r;
}
