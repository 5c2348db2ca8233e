#version 460
layout(quads, equal_spacing, ccw) in;
layout(location=1) in uvec4 c_r[];
layout(location=3) in vec4 c_f[];
layout(location=9) patch in uint q_cell;
layout(location=3) flat out uvec4 v_r;
layout(location=2) flat out vec4 v_f;
void main() {
  v_r = c_r[0] + c_r[1] * 3u + c_r[2] * 5u; v_f = (c_f[0] - c_f[1]) * 0.25 + c_f[2] * 0.5;
  uint cell = q_cell;
  gl_Position = vec4((vec2(cell & 7u, cell >> 3) * 2.0 + gl_TessCoord.xy * vec2(2.0, 1.0)) * vec2(0.125, 0.25) - 1.0, 0.5, 1.0);
}
