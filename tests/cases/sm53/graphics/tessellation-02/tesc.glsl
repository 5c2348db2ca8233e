#version 460
layout(vertices = 3) out;
layout(location=1) in vec4 p[];
layout(location=3) out vec4 q[];
layout(location=6) patch out vec4 sum;
void main() {
  q[gl_InvocationID] = p[gl_InvocationID] * 0.5 + p[0].wzyx * 0.25;
  barrier();
  if (gl_InvocationID == 2) {
    sum = q[0] - q[1] + q[2] + float(gl_PatchVerticesIn);
    float level = p[0].x > 0.0 ? 4.0 : 2.0;
    gl_TessLevelOuter[0] = p[1].x > -3.0 ? level : 0.0;
    gl_TessLevelOuter[1] = gl_TessLevelOuter[2] = gl_TessLevelOuter[3] = 2.0;
    gl_TessLevelInner[0] = gl_TessLevelInner[1] = level;
  }
}
