#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
layout(location=0) out uvec4 o_r;
layout(location=1) out vec4 o_f;
void main() {
  uint id = uint(gl_FragCoord.y) * 16u + uint(gl_FragCoord.x);
  uvec4 a = seed[id & 31u] ^ (seed[(id >> 5) + 28u].wxyz & uvec4(id >= 32u ? ~0u : 0u)), b = seed[(id * 7u + (id >> 5) + 3u) & 31u].yzwx;
  vec4 x = vec4(ivec4((a >> 7) & 127u) - 64) * 0.0625, y = vec4(ivec4((b >> 17) & 127u) - 64) * 0.0625;
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  r.z = r.z * 9u + (~(r.x * a.w + r.w) & a.z);
  if (((((r.x & 0xffffu) * (a.z >> 16)) & 128u) != 0u)) {
    r.y = r.y * 9u + (b.w * a.x + ku[a.w & 7u].y);
  } else {
    f.w = f.w * 0.5 + cos(y.x * 0.75) * 0.5;
  }
  r.w = r.w * 9u + bitfieldExtract((b.x * ku[4].x + r.z), 1, 7);
  for (uint i3 = 0u, ni3 = (a.x & 3u) + 1u; i3 < ni3; i3++) {
    r.z += i3;
    if (((y.x >= x.w) ^^ (b.z <= r.y))) {
      if ((uint(int(b.x) >> 17) >= r.x)) {
        r.z = r.z * 9u + ku[r.z & 7u].y;
        r.y = r.y * 9u + (r.y ^ r.z);
        r.y = r.y * 33u + (((int(a.z) > int(b.x)) ? b.y : 0x94402b82u) * bitfieldExtract(b.y, 4, 2) + bitfieldInsert(a.z, r.w, 4, 9));
      } else {
        r.y = r.y * 3u + (b.z * 0xa0e54f7cu + uint(bitCount(b.z)));
      }
      if ((int(a.x) < int(b.y))) continue;
    } else {
      if (((((b.y << 1) + r.z) & 128u) != 0u)) {
        f.z = f.z * 0.5 + dot(x.yxw, y.wyz) * 0.1 * 0.5;
        f.z = f.z * 0.5 + dot(x.zwy, y.wxy) * 0.1 * 0.5;
      }
      if (((x.y > x.w) ^^ !(x.x != y.w))) {
        r.x = r.x * 9u + ((a.z - r.x) + 5u);
        r.x = r.x * 5u + ((a.w & 0xffffu) * ((a.x * 102u + r.z) >> 16));
        r.y = r.y * 3u + ((r.z + 231u) ^ 0x2da26u);
      }
      if (((r.z & 32u) != 0u)) break;
    }
    f.z = f.z * 0.5 + cos(clamp(clamp(x.w, 0.0, 1.0), -4.0, 4.0) * 0.75) * 0.5;
    for (uint i2 = 0u, ni2 = (b.z & 3u) + 1u; i2 < ni2; i2++) {
      r.z += i2;
      if ((int(uint((x.y >= x.x))) != int(b.z))) {
        r.w = r.w * 3u + ((min(r.y, b.z) != r.w) ? b.w : b.w);
        r.z = r.z * 3u + (b.w + a.y);
        r.z = r.z * 33u + (a.x >> 18);
      }
    }
  }
  r.z = r.z * 5u + bitfieldExtract(a.x, 5, 13);
  f.w = f.w * 0.5 + cos(clamp(floor(y.x * kf[4].x + x.x), -4.0, 4.0) * 0.75) * 0.5;
  r += a;
  o_r = r;
  o_f = f;
}
