#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
layout(binding=3) uniform sampler2DArray t3;
layout(location=0) out vec4 o_f;
void main() {
  uint id = uint(gl_FragCoord.y) * 16u + uint(gl_FragCoord.x);
  uvec4 a = seed[id & 31u] ^ (seed[(id >> 5) + 28u].wxyz & uvec4(id >= 32u ? ~0u : 0u)), b = seed[(id * 7u + (id >> 5) + 3u) & 31u].yzwx;
  vec4 x = vec4(ivec4((a >> 7) & 127u) - 64) * 0.0625, y = vec4(ivec4((b >> 17) & 127u) - 64) * 0.0625;
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  f = textureLod(t3, vec3((float(int((a.z >> 11) & 15u) - 4) + 0.25) / 8.0, (float(int((a.y >> 8) & 15u) - 4) + 0.25) / 8.0, float((b.w >> 9) & 3u)), 0.0);
  o_f = f;
}
