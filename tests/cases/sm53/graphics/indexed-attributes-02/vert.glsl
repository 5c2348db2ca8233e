#version 460
layout(std140, binding=0) uniform K { vec4 k[8]; uvec4 u; };
layout(location=0) in vec4 p;
layout(location=1) in vec4 c[3];
layout(location=1) out vec4 v[4];
void main() {
  gl_Position = p;
  for (int i = 0; i < 4; i++) v[i] = k[i] + c[0] * 0.25;
  v[u.x % 4u] = c[u.y % 3u];
}
