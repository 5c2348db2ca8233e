#version 460
layout(location=0) flat in vec4 vp;
layout(location=2) flat in vec3 vn;
layout(location=0) out vec4 o0;
layout(location=1) out vec4 o1;
void main() { o0 = vp; o1 = vec4(vn, 1.0); }
