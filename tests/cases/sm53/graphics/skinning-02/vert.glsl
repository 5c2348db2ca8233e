#version 460
layout(std140, binding=2) uniform Bones { mat3x4 bone[16]; };
layout(std140, binding=0) uniform View { mat4 view; };
layout(location=0) in vec3 p;
layout(location=1) in vec3 n;
layout(location=4) in uvec4 joints;
layout(location=5) in vec4 weights;
layout(location=0) flat out vec4 vp;
layout(location=2) flat out vec3 vn;
void main() {
  mat3x4 m = mat3x4(0);
  for (int i = 0; i < 2; i++) m += bone[joints[i] & 15u] * weights[i];
  vp = view * vec4(vec4(p, 1.0) * m, 1.0) * 0.02;
  vn = normalize(vec4(n, 0.0) * m + 0.01);
  uint id = uint(gl_VertexID);
  gl_PointSize = 1.0;
  gl_Position = vec4((vec2(id & 15u, id >> 4) + 0.5) * vec2(0.125, 0.25) - 1.0, 0.5, 1.0);
}
