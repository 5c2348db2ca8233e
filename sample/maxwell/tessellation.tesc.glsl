#version 460
layout(vertices = 2) out;
layout(location=1) in uvec4 p_a[];
layout(location=2) in uvec4 p_b[];
layout(location=4) in vec4 p_x[];
layout(location=5) in vec4 p_y[];
layout(location=7) in uint p_id[];
layout(location=1) out uvec4 c_a[];
layout(location=2) out uvec4 c_b[];
layout(location=4) out vec4 c_x[];
layout(location=5) out vec4 c_y[];
layout(location=7) out uint c_id[];
layout(location=9) patch out uint q_cell;
void main() {
  c_a[gl_InvocationID] = p_a[1 - gl_InvocationID];
  c_b[gl_InvocationID] = p_b[1 - gl_InvocationID];
  c_x[gl_InvocationID] = p_x[1 - gl_InvocationID];
  c_y[gl_InvocationID] = p_y[1 - gl_InvocationID];
  c_id[gl_InvocationID] = p_id[1 - gl_InvocationID];
  q_cell = uint(gl_PrimitiveID);
  gl_TessLevelOuter[0] = gl_TessLevelOuter[1] = gl_TessLevelOuter[2] = gl_TessLevelOuter[3] = 1.0;
  gl_TessLevelInner[0] = gl_TessLevelInner[1] = 1.0;
}
