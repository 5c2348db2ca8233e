#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
layout(binding=24) uniform sampler2DArrayShadow t24;
layout(binding=28) uniform sampler2DShadow t28;
layout(binding=30) uniform sampler1DShadow t30;
layout(location=0) out vec4 o_f;
void main() {
  uint id = uint(gl_FragCoord.y) * 16u + uint(gl_FragCoord.x);
  uvec4 a = seed[id & 31u] ^ (seed[(id >> 5) + 28u].wxyz & uvec4(id >= 32u ? ~0u : 0u)), b = seed[(id * 7u + (id >> 5) + 3u) & 31u].yzwx;
  vec4 x = vec4(ivec4((a >> 7) & 127u) - 64) * 0.0625, y = vec4(ivec4((b >> 17) & 127u) - 64) * 0.0625;
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  f = x * 0.0625;
  f += 1.0 * textureGatherOffset(t24, vec3((float(int((b.y >> 4) & 15u) - 4) + 0.0) / 8.0, (float(int((b.w >> 8) & 15u) - 4) + 0.0) / 8.0, float((b.z >> 9) & 3u)), (float(b.z & 15u) + 0.5) / 16.0, ivec2(1, -3));
  f += 2.0 * textureGather(t28, vec2((float(int((b.w >> 17) & 31u) - 8) + 0.0) / 16.0, (float(int((a.z >> 3) & 15u) - 4) + 0.0) / 8.0), (float(b.y & 15u) + 0.5) / 16.0);
  f.y += 4.0 * textureLod(t30, vec3((float(int((a.y >> 15) & 31u) - 8) + 0.5) / 16.0, 0.0, (float(b.w & 15u) + 0.5) / 16.0), 0.0);
  o_f = f;
}
