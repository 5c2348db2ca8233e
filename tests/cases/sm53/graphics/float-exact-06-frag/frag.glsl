#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
layout(location=0) out uvec4 o_r;
layout(location=1) out vec4 o_f;
void main() {
  uint id = uint(gl_FragCoord.y) * 16u + uint(gl_FragCoord.x);
  uvec4 a = seed[id & 31u] ^ (seed[(id >> 5) + 28u].wxyz & uvec4(id >= 32u ? ~0u : 0u)), b = seed[(id * 7u + (id >> 5) + 3u) & 31u].yzwx;
  vec4 x = vec4(ivec4((a >> 7) & 127u) - 64) * 0.0625, y = vec4(ivec4((b >> 17) & 127u) - 64) * 0.0625;
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  r.x = r.x * 251u + uint(int((-step(y.x, 3.75)) * 16.0));
  r.y = r.y * 251u + uint(int(clamp((float(int((r.w + ku[4].y)) >> 25) * 0.0625), 0.0, 1.0) * 16.0));
  r.z = r.z * 251u + uint(int((float(int(uint(int((b.y << (a.z & 31u))) >> (ku[a.z & 7u].w & 31u))) >> 25) * 0.0625) * 16.0));
  r.w = r.w * 251u + uint(int((-((int(uint(((a.z & 64u) != 0u))) <= int(b.y)) ? x.y : kf[6].y)) * 16.0));
  r.x = r.x * 251u + uint(int(abs(((int(b.z) > int(a.z)) ? y.x : 4.625)) * 16.0));
  r.y = r.y * 251u + uint(int(floor(x.y * (-1.8125) + floor(y.y * (-1.875) + x.w)) * 16.0));
  r.z = r.z * 251u + uint(int(floor(y.x * kf[7].x + max(sign(x.x), (-0.25))) * 16.0));
  r.w = r.w * 251u + uint(int(clamp(clamp(x.z, 0.0, 1.0), 0.0, 1.0) * 16.0));
  r.x = r.x * 251u + uint(int(((((int(b.y) > int(b.w)) || (b.w != a.z)) ^^ ((y.z > y.x) && !((a.x & 2u) != 0u))) ? float((b.y * 0x2f966u) & 7u) : (x.w - max(x.y, kf[3].y))) * 16.0));
  r.y = r.y * 251u + uint(int(ceil(step(step(y.y, y.x), (float(int(r.y) >> 25) * 0.0625))) * 16.0));
  r.z = r.z * 251u + uint(int(clamp((-clamp(y.w, 0.0, 1.0)), 0.0, 1.0) * 16.0));
  r.w = r.w * 251u + uint(int((float(int(bitfieldInsert((a.x / 16u), ((int(r.x) > int(a.y)) ? r.x : a.z), 13, 16)) >> 25) * 0.0625) * 16.0));
  f = vec4(step(floor(y.w * kf[5].x + x.y), 2.875), ceil(abs(y.z)), (-(ceil(y.y) + (-1.25))), floor(x.w * kf[1].z + (-y.z)));
  o_r = r;
  o_f = f;
}
