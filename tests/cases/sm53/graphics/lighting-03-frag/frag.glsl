#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
layout(location=0) out vec4 o_f;
void main() {
  uint id = uint(gl_FragCoord.y) * 16u + uint(gl_FragCoord.x);
  uvec4 a = seed[id & 31u] ^ (seed[(id >> 5) + 28u].wxyz & uvec4(id >= 32u ? ~0u : 0u)), b = seed[(id * 7u + (id >> 5) + 3u) & 31u].yzwx;
  vec4 x = vec4(ivec4((a >> 7) & 127u) - 64) * 0.0625, y = vec4(ivec4((b >> 17) & 127u) - 64) * 0.0625;
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  mat4 m = mat4(kf[0], kf[1], kf[2], kf[a.w & 7u]);
  vec3 n = normalize(x.yzw + vec3(0.03)), l = normalize((m * y).zxw + vec3(0.001));
  vec3 h = reflect(-l, n);
  f = vec4(max(dot(n, l), 0.0) * kf[4].xyz + pow(clamp(h.z, 0.01, 1.0), 5.0) + cross(n, l), determinant(mat3(transpose(m))) * 0.01);
  o_f = f;
}
