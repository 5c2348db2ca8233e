#version 460
layout(location=4) in vec4 a0;
layout(location=15) in vec4 a1;
layout(location=5) in uvec4 a2;
layout(location=8) in ivec4 a3;
layout(location=0) flat out vec4 vf;
layout(location=1) flat out ivec4 vi;
void main() {
  uint id = uint(gl_InstanceID * 32 + gl_VertexID);
  vf = a0 + a1.wxyz * float(gl_InstanceID + 1);
  vi = ivec4(a2) * 1000 + a3 * (gl_InstanceID - 1);
  gl_PointSize = 1.0;
  gl_Position = vec4((vec2(id & 15u, id >> 4) + 0.5) * vec2(0.125, 0.25) - 1.0, 0.5, 1.0);
}
