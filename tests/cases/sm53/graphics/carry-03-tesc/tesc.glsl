#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
layout(vertices = 3) out;
layout(location=1) in uvec4 p_a[];
layout(location=2) in uvec4 p_b[];
layout(location=4) in vec4 p_x[];
layout(location=5) in vec4 p_y[];
layout(location=7) in uint p_id[];
layout(location=1) out uvec4 c_r[];
layout(location=3) out vec4 c_f[];
layout(location=9) patch out uint q_cell;
void main() {
  int v = gl_InvocationID < 2 ? gl_InvocationID : 0; uint id = uint(gl_PrimitiveID * 3 + gl_InvocationID);
  uvec4 a = p_a[v] + uint(gl_InvocationID), b = p_b[0]; vec4 x = p_x[v], y = p_y[1];
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  uint h, l, c0, c1; int sh, sl;
  umulExtended(a.x, b.y, h, l);
  imulExtended(int(a.z), int(b.z), sh, sl);
  r.x = h ^ uint(sl);
  r.y = uint(sh) + l;
  r.z = uaddCarry(a.x, b.x, c0) ^ usubBorrow(a.y, b.y, c1);
  r.w = c0 + 2u * c1 + 4u * uint(int(a.x) / 7) + b.z % 1000u;
  c_r[gl_InvocationID] = r; c_f[gl_InvocationID] = f; q_cell = uint(gl_PrimitiveID);
  gl_TessLevelOuter[0] = gl_TessLevelOuter[1] = gl_TessLevelOuter[2] = gl_TessLevelOuter[3] = 1.0;
  gl_TessLevelInner[0] = gl_TessLevelInner[1] = 1.0;
}
