#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
layout(binding=1) uniform sampler2D t1;
layout(binding=11) uniform sampler3D t11;
layout(binding=25) uniform sampler2D t25;
layout(binding=16) uniform sampler3D t16;
layout(location=0) out vec4 o_f;
void main() {
  uint id = uint(gl_FragCoord.y) * 16u + uint(gl_FragCoord.x);
  uvec4 a = seed[id & 31u] ^ (seed[(id >> 5) + 28u].wxyz & uvec4(id >= 32u ? ~0u : 0u)), b = seed[(id * 7u + (id >> 5) + 3u) & 31u].yzwx;
  vec4 x = vec4(ivec4((a >> 7) & 127u) - 64) * 0.0625, y = vec4(ivec4((b >> 17) & 127u) - 64) * 0.0625;
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  f.w += textureLod(t1, vec2((float(int((a.w >> 14) & 31u) - 8) + 0.5) / 16.0, (float(int((b.w >> 2) & 15u) - 4) + 0.5) / 8.0), float((a.x >> 13) % 3u)).y * 0.5;
  f.w += textureLod(t11, vec3((float(int((a.z >> 8) & 15u) - 4) + 0.5) / 8.0, (float(int((a.x >> 0) & 7u) - 2) + 0.5) / 4.0, (float(int((a.y >> 14) & 7u) - 2) + 0.5) / 4.0), float((b.x >> 13) % 3u)).x * 0.5;
  f.wxz += textureLod(t25, vec2((float(int((b.y >> 19) & 31u) - 8) + 0.5) / 16.0, (float(int((a.y >> 7) & 15u) - 4) + 0.5) / 8.0), 0.0).xyw * 0.5;
  f.yx += textureLod(t16, vec3((float(int((b.w >> 12) & 15u) - 4) + 0.5) / 8.0, (float(int((b.y >> 13) & 7u) - 2) + 0.5) / 4.0, (float(int((a.x >> 12) & 7u) - 2) + 0.5) / 4.0), float((a.x >> 13) % 3u)).xz * 0.5;
  o_f = f;
}
