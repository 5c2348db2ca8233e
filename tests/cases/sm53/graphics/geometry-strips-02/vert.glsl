#version 460
layout(location=0) in vec4 c;
layout(location=1) out vec4 p;
void main() { p = c; }
