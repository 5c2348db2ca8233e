#version 460
layout(location=2) in vec4 v;
layout(location=0) out vec4 o;
void main() { o = v + float(gl_PrimitiveID); }
