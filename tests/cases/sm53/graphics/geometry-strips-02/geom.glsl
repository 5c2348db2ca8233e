#version 460
layout(points) in;
layout(triangle_strip, max_vertices = 8) out;
layout(location=1) in vec4 p[];
layout(location=2) out vec4 v;
void main() {
  vec2 o = vec2(gl_PrimitiveIDIn & 3, gl_PrimitiveIDIn >> 2) * vec2(4.0, 4.0);
  for (int q = 0; q < (p[0].x > -2.0 ? 2 : 1); q++) {
    for (int i = 0; i < (p[0].y > -2.0 ? 4 : 3); i++) {
      vec2 t = vec2(i & 1, i >> 1);
      v = p[0] + t.x * p[0].yzwx * 0.5 + t.y * float(q + 1);
      gl_Position = vec4((o + t * vec2(4.0, 2.0) + vec2(0, 2 * q)) * vec2(0.125, 0.25) - 1.0, 0.5, 1.0);
      gl_PrimitiveID = gl_PrimitiveIDIn * 3 + q;
      EmitVertex();
    }
    EndPrimitive();
  }
}
