#version 460
layout(triangles, fractional_even_spacing, ccw) in;
layout(location=3) in vec4 q[];
layout(location=6) patch in vec4 sum;
layout(location=2) out vec4 v;
void main() {
  vec3 t = gl_TessCoord;
  v = (q[0] * t.x + q[1] * t.y + q[2] * t.z) * 0.25 + sum * 0.25 + gl_TessLevelInner[0] * 0.125;
  vec2 o = vec2(gl_PrimitiveID & 3, gl_PrimitiveID >> 2) * vec2(8.0, 4.0);
  gl_Position = vec4((o + t.xy * vec2(8.0, 4.0)) * vec2(0.0625, 0.25) - 1.0, 0.5, 1.0);
}
