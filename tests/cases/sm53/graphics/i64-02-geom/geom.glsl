#version 460
#extension GL_ARB_gpu_shader_int64 : require
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
layout(lines_adjacency) in;
layout(points, max_vertices = 2) out;
layout(location=1) in uvec4 p_a[];
layout(location=2) in uvec4 p_b[];
layout(location=4) in vec4 p_x[];
layout(location=5) in vec4 p_y[];
layout(location=7) in uint p_id[];
layout(location=0) flat out uvec4 v_r;
layout(location=1) flat out vec4 v_f;
void main() {
  uint id = uint(gl_PrimitiveIDIn) * 4u + uint(gl_InvocationID) * 2u;
  uvec4 a = p_a[3] + uint(gl_InvocationID), b = p_b[p_a[0].x % 4u]; vec4 x = p_x[1], y = p_y[0];
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  uint64_t p = packUint2x32(a.xw), q = packUint2x32(b.wx);
  r.xy = unpackUint2x32((p * q + (p >> (b.z & 63u))) - (q << 13));
  int64_t t = int64_t(p) >> (a.z & 63u);
  r.zw = unpackUint2x32(p < q ? uint64_t(max(t, int64_t(q))) : (q << (a.w & 63u)) ^ uint64_t(-t));
  for (uint k = 0u; k <= (a.y & 1u); k++) {
    v_r = r + k * p_id[0]; v_f = f + float(k); gl_PointSize = 1.0;
    gl_Position = vec4((vec2((id + k) & 15u, (id + k) >> 4) + 0.5) * vec2(0.125, 0.25) - 1.0, 0.5, 1.0);
    EmitVertex(); EndPrimitive();
  }
}
