#version 460
layout(location=1) in vec4 v[4];
layout(location=0) out vec4 o;
void main() { o = v[uint(gl_FragCoord.x + gl_FragCoord.y) % 4u]; }
