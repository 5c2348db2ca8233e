#version 460
layout(std140, binding=1) uniform K { mat4 m[9]; };
layout(location=0) in vec4 p;
layout(location=3) in vec4 c;
layout(location=13) flat out vec2 v13;
layout(location=18) flat out float v18;
layout(location=3) flat out vec3 v3;
layout(location=17) noperspective out float v17;
layout(location=7) out float v7;
layout(location=21) out vec3 v21;
layout(location=1) out vec4 v1;
void main() {
  gl_Position = p;
  v13 = m[0][1].xy;
  v18 = m[1][1].x;
  v3 = m[2][1].xyz;
  v17 = (m[3] * c * 0.125).x;
  v7 = (m[4] * c * 0.125).x;
  v21 = (m[5] * c * 0.125).xyz;
  v1 = (m[6] * c * 0.125).xyzw;
}
