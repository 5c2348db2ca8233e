#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
layout(location=0) out uvec4 o_r;
void main() {
  uint id = uint(gl_FragCoord.y) * 16u + uint(gl_FragCoord.x);
  uvec4 a = seed[id & 31u] ^ (seed[(id >> 5) + 28u].wxyz & uvec4(id >= 32u ? ~0u : 0u)), b = seed[(id * 7u + (id >> 5) + 3u) & 31u].yzwx;
  vec4 x = vec4(ivec4((a >> 7) & 127u) - 64) * 0.0625, y = vec4(ivec4((b >> 17) & 127u) - 64) * 0.0625;
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  r.x = r.x * 5u + ((a.z * ku[b.z & 7u].z + (r.w * r.y + b.z)) - (r.x / 16u));
  r.y = r.y * 5u + ku[min(r.w, a.x) & 7u].z;
  r.z = r.z * 5u + ((((r.x * 0x17679u + r.w) * a.z) & 0xffffu) * (uint(int(bitfieldInsert(r.w, b.x, 3, 5)) >> 28) >> 16));
  r.w = r.w * 5u + uint(int(float((b.z - 0x1285eu) & 7u) * 16.0));
  r.x = r.x * 5u + (ku[a.w & 7u].w | (~(r.x / 7u) | a.w));
  r.y = r.y * 5u + uint(bitCount((a.w - 0x75b9b82u)));
  r.z = r.z * 5u + uint(abs(int(uint(bitCount(b.z))) >> 1));
  r.w = r.w * 5u + (((b.x / 100u) << 3) + (~uint((y.y != y.z)) & bitfieldExtract(r.z, 11, 10)));
  r.x = r.x * 5u + (bitfieldExtract(uint(int(r.z) >> 27), 15, 11) >> (((b.x << 2) + r.w) & 31u));
  r.y = r.y * 5u + (((r.w << 2) + a.z) * 225u + (b.w - ((x.z > y.x) ? a.y : b.y)));
  r.z = r.z * 5u + (bitfieldInsert(b.y, a.y, 1, 5) >> 20);
  r.w = r.w * 5u + uint(int(((int(((y.y < y.x) ? b.z : r.x)) != int(b.w)) ? ((int(b.x) != int(r.y)) ? y.x : y.w) : x.z) * 16.0));
  o_r = r;
}
