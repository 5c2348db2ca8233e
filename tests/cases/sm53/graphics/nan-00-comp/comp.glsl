#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
layout(std430, binding=6) writeonly buffer O_r { uvec4 o_r[]; };
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
void main() {
  uvec3 g = gl_WorkGroupID, n_ = gl_NumWorkGroups;
  uint id = ((g.z * n_.y + g.y) * n_.x + g.x) * 64u + gl_LocalInvocationIndex;
  uvec4 a = seed[id & 31u] ^ (seed[(id >> 5) + 28u].wxyz & uvec4(id >= 32u ? ~0u : 0u)), b = seed[(id * 7u + (id >> 5) + 3u) & 31u].yzwx;
  vec4 x = vec4(ivec4((a >> 7) & 127u) - 64) * 0.0625, y = vec4(ivec4((b >> 17) & 127u) - 64) * 0.0625;
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  vec4 p = mix(x, uintBitsToFloat((a & 0x80400000u) | 0x7f800000u), notEqual(b & 16u, uvec4(0)));
  r.x = uint(isnan(p.x)) | uint(isinf(p.x)) << 1 | uint(p.x < y.y) << 2 | uint(p.x >= y.y) << 3 | uint(p.x != p.y) << 4 | uint(p.x == y.y) << 5 | (a.x & 0xff00u);
  r.y = uint(isnan(p.y)) | uint(isinf(p.y)) << 1 | uint(p.y < y.y) << 2 | uint(p.y >= y.y) << 3 | uint(p.y != p.y) << 4 | uint(p.y == y.y) << 5 | (a.y & 0xff00u);
  r.z = uint(isnan(p.z)) | uint(isinf(p.z)) << 1 | uint(p.z < y.z) << 2 | uint(p.z >= y.z) << 3 | uint(p.z != p.z) << 4 | uint(p.z == y.z) << 5 | (a.z & 0xff00u);
  r.w = uint(isnan(p.w)) | uint(isinf(p.w)) << 1 | uint(p.w < y.z) << 2 | uint(p.w >= y.z) << 3 | uint(p.w != p.z) << 4 | uint(p.w == y.z) << 5 | (a.w & 0xff00u);
  o_r[id] = r;
}
