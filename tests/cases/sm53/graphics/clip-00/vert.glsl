#version 460
layout(location=0) in vec4 p;
layout(location=1) in vec4 c;
layout(location=2) out vec4 v;
out gl_PerVertex { vec4 gl_Position; float gl_ClipDistance[2]; };
void main() {
  gl_Position = p;
  v = c * 0.25;
  gl_ClipDistance[0] = p.x + 0.25 * p.w;
  gl_ClipDistance[1] = 0.5 * p.w - p.y;
}
