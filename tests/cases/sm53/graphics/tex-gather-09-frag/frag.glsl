#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
layout(binding=6) uniform usampler2DArray t6;
layout(binding=0) uniform usampler2D t0;
layout(location=0) out uvec4 o_r;
void main() {
  uint id = uint(gl_FragCoord.y) * 16u + uint(gl_FragCoord.x);
  uvec4 a = seed[id & 31u] ^ (seed[(id >> 5) + 28u].wxyz & uvec4(id >= 32u ? ~0u : 0u)), b = seed[(id * 7u + (id >> 5) + 3u) & 31u].yzwx;
  vec4 x = vec4(ivec4((a >> 7) & 127u) - 64) * 0.0625, y = vec4(ivec4((b >> 17) & 127u) - 64) * 0.0625;
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  r = r * 256u + textureGatherOffsets(t6, vec3((float(int((b.w >> 0) & 15u) - 4) + 0.0) / 8.0, (float(int((b.z >> 16) & 15u) - 4) + 0.0) / 8.0, float((b.x >> 9) & 3u)), ivec2[](ivec2(-5, 2), ivec2(5, 4), ivec2(-1, 1), ivec2(0, 1)), 0);
  r = r * 256u + textureGather(t0, vec2((float(int((a.w >> 3) & 31u) - 8) + 0.0) / 16.0, (float(int((b.x >> 1) & 15u) - 4) + 0.0) / 8.0), 3);
  o_r = r;
}
