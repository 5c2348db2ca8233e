#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
layout(points) in;
layout(points, max_vertices = 2) out;
layout(location=1) in uvec4 p_a[];
layout(location=2) in uvec4 p_b[];
layout(location=4) in vec4 p_x[];
layout(location=5) in vec4 p_y[];
layout(location=7) in uint p_id[];
layout(location=14) flat out uvec4 v_r;
layout(location=3) flat out vec4 v_f;
void main() {
  uint id = uint(gl_PrimitiveIDIn) * 4u + uint(gl_InvocationID) * 2u;
  uvec4 a = p_a[0] + uint(gl_InvocationID), b = p_b[0]; vec4 x = p_x[0], y = p_y[0];
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  ivec4 o = ivec4(b & 15u), w = ivec4((b >> 8) % 17u);
  r.x = bitfieldExtract(a.y, o.x, w.x) ^ bitfieldReverse(a.w);
  r.y = uint(bitfieldExtract(int(a.y), o.y, w.y)) + uint(bitfieldExtract(int(a.z), 8, 1));
  r.z = bitfieldInsert(a.w, a.w * 3u, o.z, w.z);
  r.w = uint(findMSB(a.x >> o.w) & 255) | uint(findMSB(int(a.y) >> o.x) & 255) << 8 | uint(findLSB(a.z << o.y) & 255) << 16 | uint(bitCount(a.w)) << 24;
  for (uint k = 0u; k <= (a.y & 1u); k++) {
    v_r = r + k * p_id[0]; v_f = f + float(k); gl_PointSize = 1.0;
    gl_Position = vec4((vec2((id + k) & 15u, (id + k) >> 4) + 0.5) * vec2(0.125, 0.25) - 1.0, 0.5, 1.0);
    EmitVertex(); EndPrimitive();
  }
}
