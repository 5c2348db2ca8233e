#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
void fn0(uvec4 a, uvec4 b, vec4 x, vec4 y, inout uvec4 r, inout vec4 f) {
  { uint i3 = 0u; do {
    if (++i3 > 4u) break;
    { uint i2 = 0u; do {
      if (++i2 > 4u) break;
      switch (b.y & 7u) {
      case 1u:
        r.z = r.z * 5u + ku[((r.w & 0xffffu) * (r.z >> 16)) & 7u].y;
      case 3u:
        r.y = r.y * 33u + uint(abs(int(uint(abs(int(b.x) >> 1))) >> 1));
      case 0u:
        r.z = r.z * 33u + (~uint(int(b.w) >> 9) & (r.y >> (b.z & 31u)));
      case 4u:
        f.w = f.w * 0.5 + cos(y.y * 0.75) * 0.5;
        break;
      default:
        r.w = r.w * 33u + (bitfieldExtract(r.z, 11, 2) >> ((b.z & 156u) & 31u));
      }
    } while ((x.w > x.x)); }
    if ((int(b.x) >= int(r.w))) break;
    if (((a.y & 32u) != 0u)) break;
  } while ((int(b.z) <= int(a.y))); }
  r.y = r.y * 9u + ((b.w - 0x3a7bu) | 64u);
  r.z = r.z * 33u + uint(int(clamp(y.w, 0.0, 1.0) * 16.0));
  if (((x.x < x.w) && !(y.x > y.y))) {
    f.w = f.w * 0.5 + sqrt(abs(y.w)) * 0.5;
    r.z = r.z * 33u + (~(a.x | b.w) ^ (~r.y ^ r.w));
    if ((y.y > y.w) && (int(a.w) < int(r.w))) return;
  }
  r.x = r.x * 3u + (uint(((r.x & 128u) == 0u)) - ku[2].w);
  if ((((b.x + 0x69a9u) & 8u) != 0u)) {
    r.x = r.x * 33u + max(uint(abs(int(a.x) >> 1)), 0x172d2u);
  }
  r.z = r.z * 9u + uint(max(int(((b.z << 3) + r.w)), int(uint(int(x.w * 16.0)))));
}
void fn1(uvec4 a, uvec4 b, vec4 x, vec4 y, inout uvec4 r, inout vec4 f) {
  r.z = r.z * 5u + (((~r.z & a.z) & 0xffffu) * ((r.x ^ r.z) >> 16));
  for (uint i3 = 0u, ni3 = (b.z & 3u) + 1u; i3 < ni3; i3++) {
    r.y += i3;
    if (((a.x & 2u) == 0u)) break;
  }
  for (uint i3 = 0u, ni3 = (b.z & 3u) + 1u; i3 < ni3; i3++) {
    r.z += i3;
    r.z = r.z * 5u + (uint(bitCount(b.x)) << 17);
  }
  if (((x.z > y.x) || (y.z < y.y))) {
    r.y = r.y * 5u + uint(int((-y.x) * 16.0));
    if ((floor(y.y * 2.25 + x.x) >= x.w)) {
      for (uint i1 = 0u, ni1 = (r.w & 3u) + 1u; i1 < ni1; i1++) {
        r.w += i1;
        f.y = f.y * 0.5 + smoothstep(-2.0, 3.0, x.y) * 0.5;
        r.x = r.x * 33u + uint(bitCount((a.z / 641u)));
      }
      r.w = r.w * 5u + (b.y | ku[0].y);
    }
  } else {
    if (((a.w & 64u) == 0u) && (int(r.z) != int(a.w))) return;
    if ((y.y != x.w) && (int(a.x) >= int(a.z))) return;
  }
  if ((((b.w + r.w) & 4u) != 0u)) {
    switch (a.w & 7u) {
    case 1u:
      f.z = f.z * 0.5 + (x.z / (abs(clamp(step(y.w, 0.5), -4.0, 4.0)) + 1.0)) * 0.5;
      break;
    case 5u:
      f.y = f.y * 0.5 + (clamp(((y.w >= y.y) ? x.z : kf[4].y), -4.0, 4.0) / (abs(y.z) + 1.0)) * 0.5;
      break;
    case 7u:
      r.w = r.w * 9u + bitfieldExtract(b.x, 9, 3);
      break;
    default:
      f.x = f.x * 0.5 + (y.z / (abs(y.y) + 1.0)) * 0.5;
    }
    switch (b.w & 7u) {
    case 4u:
      f.y = f.y * 0.5 + smoothstep(-2.0, 3.0, x.z) * 0.5;
      break;
    case 6u:
      f.w = f.w * 0.5 + pow(abs(x.x) * 0.25 + 0.1, abs(y.w)) * 0.5;
    case 5u:
      r.x = r.x * 9u + (~uint(bitCount(r.y)) & ((a.x << 8) + r.z));
      break;
    default:
      r.y = r.y * 9u + ((r.y & 0x1cbe2u) * ((r.z & 0xffffu) * (a.y >> 16)) + bitfieldExtract(b.y, 9, 4));
    }
  } else {
    for (uint i2 = 0u, ni2 = (r.z & 3u) + 1u; i2 < ni2; i2++) {
      r.x += i2;
      if ((((r.z & 64u) == 0u) ^^ !(int(a.z) < int(a.z)))) {
        r.x = r.x * 3u + ku[r.w & 7u].w;
      }
      { uint i1 = 0u; do {
        if (++i1 > 4u) break;
        f.y = f.y * 0.5 + sqrt(abs(y.x)) * 0.5;
        r.y = r.y * 3u + ku[(r.w + a.x) & 7u].z;
      } while ((b.x > b.w)); }
      r.x = r.x * 9u + max(r.x, ku[1].w);
    }
    switch (a.y & 7u) {
    case 4u:
      r.y = r.y * 3u + ((~r.z & a.w) ^ (b.w ^ a.y));
      break;
    case 3u:
      f.x = f.x * 0.5 + sqrt(abs(y.x)) * 0.5;
    case 5u:
      r.y = r.y * 3u + uint(bitCount((r.x - 0x1d16bu)));
    default:
      r.y = r.y * 5u + (uint(max(int(r.z), int(0x28a35u))) >> 1);
    }
  }
  if ((r.y < a.w) && ((r.w & 32u) == 0u)) return;
  r.w = r.w * 33u + uint(int(step(y.w, x.w) * 16.0));
}
layout(lines, invocations = 2) in;
layout(points, max_vertices = 2) out;
layout(location=1) in uvec4 p_a[];
layout(location=2) in uvec4 p_b[];
layout(location=4) in vec4 p_x[];
layout(location=5) in vec4 p_y[];
layout(location=7) in uint p_id[];
layout(location=11) flat out uvec4 v_r;
layout(location=2) flat out vec4 v_f;
void main() {
  uint id = uint(gl_PrimitiveIDIn) * 4u + uint(gl_InvocationID) * 2u;
  uvec4 a = p_a[0] + uint(gl_InvocationID), b = p_b[p_a[0].x % 2u]; vec4 x = p_x[0], y = p_y[1];
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  fn0(a, b, x, y, r, f);
  for (uint j = 0u; j <= (a.x & 1u); j++) fn1(b + j, r, y, x, r, f);
  for (uint k = 0u; k <= (a.y & 1u); k++) {
    v_r = r + k * p_id[0]; v_f = f + float(k); gl_PointSize = 1.0;
    gl_Position = vec4((vec2((id + k) & 15u, (id + k) >> 4) + 0.5) * vec2(0.125, 0.25) - 1.0, 0.5, 1.0);
    EmitVertex(); EndPrimitive();
  }
}
