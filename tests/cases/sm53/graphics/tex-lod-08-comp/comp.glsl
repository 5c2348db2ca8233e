#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
layout(binding=8) uniform samplerCubeArray t8;
layout(binding=12) uniform sampler2DArray t12;
layout(binding=24) uniform samplerCube t24;
layout(std430, binding=4) writeonly buffer O_f { vec4 o_f[]; };
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
void main() {
  uvec3 g = gl_WorkGroupID, n_ = gl_NumWorkGroups;
  uint id = ((g.z * n_.y + g.y) * n_.x + g.x) * 64u + gl_LocalInvocationIndex;
  uvec4 a = seed[id & 31u] ^ (seed[(id >> 5) + 28u].wxyz & uvec4(id >= 32u ? ~0u : 0u)), b = seed[(id * 7u + (id >> 5) + 3u) & 31u].yzwx;
  vec4 x = vec4(ivec4((a >> 7) & 127u) - 64) * 0.0625, y = vec4(ivec4((b >> 17) & 127u) - 64) * 0.0625;
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  vec3 d0 = vec3(1.0, (vec2((b.y >> 4) & 3u, (a.x >> 8) & 3u) + 0.5) * 0.5 - 1.0) * ((b.z & 64u) != 0u ? -2.0 : 0.5);
  d0 = (a.x & 0x300u) == 0u ? d0 : ((b.w & 0x400u) == 0u ? d0.yxz : d0.zyx);
  f += textureLod(t8, vec4(d0.x, d0.y, d0.z, float((a.x >> 9) & 3u)), 0.0).yxzw * -0.5;
  f += textureLod(t12, vec3((float(int((a.z >> 10) & 15u) - 4) + 0.5) / 8.0, (float(int((a.y >> 4) & 15u) - 4) + 0.5) / 8.0, float((b.w >> 9) & 3u)), 0.0).wzxy * -0.5;
  vec3 d451 = vec3(1.0, (vec2((a.z >> 4) & 3u, (a.z >> 8) & 3u) + 0.5) * 0.5 - 1.0) * ((b.x & 64u) != 0u ? -2.0 : 0.5);
  d451 = (b.x & 0x300u) == 0u ? d451 : ((a.y & 0x400u) == 0u ? d451.yxz : d451.zyx);
  f += textureLod(t24, vec3(d451.x, d451.y, d451.z), 0.0).zwxy * -0.5;
  o_f[id] = f;
}
