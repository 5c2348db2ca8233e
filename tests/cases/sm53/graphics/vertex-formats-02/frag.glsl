#version 460
layout(location=0) flat in vec4 vf;
layout(location=1) flat in ivec4 vi;
layout(location=0) out ivec4 oi;
layout(location=1) out vec4 of;
void main() { oi = vi; of = vf; }
