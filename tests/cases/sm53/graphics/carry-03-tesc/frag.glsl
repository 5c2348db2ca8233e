#version 460
layout(location=3) flat in uvec4 v_r;
layout(location=2) flat in vec4 v_f;
layout(location=0) out uvec4 o_r;
void main() {
  o_r = v_r;
}
