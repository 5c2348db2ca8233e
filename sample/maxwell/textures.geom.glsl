#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
layout(binding=15) uniform samplerCubeArray t15;
layout(binding=8) uniform samplerCube t8;
layout(binding=19) uniform sampler1D t19;
layout(triangles, invocations = 2) in;
layout(points, max_vertices = 2) out;
layout(location=1) in uvec4 p_a[];
layout(location=2) in uvec4 p_b[];
layout(location=4) in vec4 p_x[];
layout(location=5) in vec4 p_y[];
layout(location=7) in uint p_id[];
layout(location=0) flat out uvec4 v_r;
layout(location=2) flat out vec4 v_f;
void main() {
  uint id = uint(gl_PrimitiveIDIn) * 4u + uint(gl_InvocationID) * 2u;
  uvec4 a = p_a[0] + uint(gl_InvocationID), b = p_b[p_a[0].x % 3u]; vec4 x = p_x[1], y = p_y[2];
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  vec3 d0 = vec3(1.0, (vec2((b.y >> 4) & 3u, (a.w >> 8) & 3u) + 0.5) * 0.5 - 1.0) * ((b.w & 64u) != 0u ? -2.0 : 0.5);
  d0 = (a.z & 0x300u) == 0u ? d0 : ((b.w & 0x400u) == 0u ? d0.yxz : d0.zyx);
  f += textureLod(t15, vec4(d0.x, d0.y, d0.z, float((b.y >> 9) & 3u)), 0.0).xzyw * 0.5;
  vec3 d283 = vec3(1.0, (vec2((a.x >> 4) & 3u, (b.x >> 8) & 3u) + 0.5) * 0.5 - 1.0) * ((a.y & 64u) != 0u ? -2.0 : 0.5);
  d283 = (a.z & 0x300u) == 0u ? d283 : ((a.x & 0x400u) == 0u ? d283.yxz : d283.zyx);
  f += textureLod(t8, vec3(d283.x, d283.y, d283.z), float((a.y >> 13) % 3u)).yzxw * -0.5;
  f += textureLod(t19, (float(int((a.y >> 9) & 31u) - 8) + 0.5) / 16.0, float((a.z >> 13) % 3u)).xywz * -0.5;
  for (uint k = 0u; k <= (a.y & 1u); k++) {
    v_r = r + k * p_id[0]; v_f = f + float(k); gl_PointSize = 1.0;
    gl_Position = vec4((vec2((id + k) & 15u, (id + k) >> 4) + 0.5) * vec2(0.125, 0.25) - 1.0, 0.5, 1.0);
    EmitVertex(); EndPrimitive();
  }
}
