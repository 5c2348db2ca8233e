#version 460
layout(location=11) flat in uvec4 v_r;
layout(location=2) flat in vec4 v_f;
layout(location=0) out uvec4 o_r;
layout(location=1) out vec4 o_f;
void main() {
  o_r = v_r;
  o_f = v_f;
}
