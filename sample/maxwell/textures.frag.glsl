#version 460
layout(location=0) flat in uvec4 v_r;
layout(location=2) flat in vec4 v_f;
layout(location=0) out vec4 o_f;
void main() {
  o_f = v_f;
}
