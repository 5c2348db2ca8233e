#version 460
layout(std140, binding=0) uniform K { uvec4 ku[8]; vec4 kf[8]; uvec4 seed[32]; };
layout(quads, equal_spacing, ccw) in;
layout(location=1) in uvec4 c_a[];
layout(location=2) in uvec4 c_b[];
layout(location=4) in vec4 c_x[];
layout(location=5) in vec4 c_y[];
layout(location=7) in uint c_id[];
layout(location=9) patch in uint q_cell;
layout(location=13) flat out uvec4 v_r;
layout(location=2) flat out vec4 v_f;
void main() {
  uint id = c_id[0]; uvec4 a = c_a[0], b = c_b[c_a[0].x % 2u]; vec4 x = c_x[1], y = c_y[0];
  uvec4 r = uvec4(0); vec4 f = vec4(0);
  r.z = r.z * 5u + (((b.z << 7) + r.x) >> 5);
  switch (a.z & 7u) {
  case 1u:
    r.z ^= uint(((((~b.z & r.x) & 2u) != 0u) ^^ ((b.x != b.x) || !(x.y != y.y))));
    break;
  case 2u:
    if (((x.z > x.x) && (x.x < x.w))) {
      r.w = r.w * 33u + uint(int(b.y) >> 24);
      r.x = r.x * 5u + uint(int((~a.w ^ r.w)) >> (r.z & 31u));
    } else {
      r.w = r.w * 33u + (bitfieldExtract(r.z, 7, 3) >> (max(b.y, r.w) & 31u));
      r.y = r.y * 9u + bitfieldInsert(b.z, b.y, 4, 15);
      f.x = f.x * 0.5 + log2(abs(y.w) + 0.25) * 0.5;
    }
  case 3u:
    switch (b.y & 7u) {
    case 4u:
      r.z = r.z * 9u + uint(int(b.y) >> 9);
      break;
    case 7u:
      r.w = r.w * 3u + ((bitfieldInsert(b.z, b.y, 2, 9) & 0xffffu) * (a.y >> 16));
      break;
    case 3u:
      f.w = f.w * 0.5 + fma(clamp((-y.z), -4.0, 4.0), 0.37, clamp(float(b.z & 7u), -4.0, 4.0) * -0.21) * 0.5;
    default:
      r.z = r.z * 3u + uint(max(int(r.z), int(uint(min(int(b.w), int(r.w))))));
    }
    break;
  default:
    r.z = r.z * 33u + uint(min(int(((a.y & 0xffffu) * (a.z >> 16))), int(a.y)));
  }
  r.x = r.x * 5u + ((r.z << (b.z & 31u)) / 16u);
  r.y = r.y * 3u + (a.x + 0x1dd1bu);
  if ((abs(y.z) < x.y)) {
    r.z = r.z * 5u + (((x.z < y.z) && !(x.y >= y.y)) ? (a.x * 0xa54f983bu + b.y) : ku[7].x);
    if ((int((b.x / 5u)) < int(b.z))) {
      if ((uint(((b.z & 128u) != 0u)) > a.z)) {
        r.z = r.z * 33u + uint(max(int(a.x), int(max(b.z, ku[2].y))));
        r.w = r.w * 5u + (((a.x & 0xffffu) * (b.y >> 16)) / 10u);
      } else {
        r.w = r.w * 33u + (uint(bitCount(r.w)) | uint(((a.z & 32u) == 0u)));
        r.y = r.y * 33u + (uint(int(y.x * 16.0)) << 6);
        r.y = r.y * 33u + (r.z * r.x);
      }
    }
    for (uint i2 = 0u, ni2 = (a.w & 3u) + 1u; i2 < ni2; i2++) {
      r.w += i2;
      switch (r.x & 7u) {
      case 6u:
        f.z = f.z * 0.5 + mix(clamp(floor(y.y * (-1.25) + x.y), -4.0, 4.0), x.w, 0.3) * 0.5;
        break;
      case 7u:
        r.w = r.w * 3u + uint(int((r.z ^ b.w)) >> 14);
      case 4u:
        f.x = f.x * 0.5 + pow(abs(y.y) * 0.25 + 0.1, abs(clamp(roundEven(y.x), -4.0, 4.0))) * 0.5;
        break;
      case 5u:
        r.w = r.w * 3u + uint(bitCount((~a.w & a.z)));
      default:
        r.w = r.w * 33u + ku[r.y & 7u].w;
      }
    }
  } else {
    r.z = r.z * 33u + (((b.w & 0xffffu) * (b.z >> 16)) << (r.y & 31u));
    r.y = r.y * 33u + ku[a.z & 7u].w;
    f.z = f.z * 0.5 + (y.z / (abs(x.y) + 1.0)) * 0.5;
  }
  r.x = r.x * 5u + (b.x * r.x + a.w);
  for (uint i3 = 0u, ni3 = (r.w & 3u) + 1u; i3 < ni3; i3++) {
    r.x += i3;
    if ((int(r.w) != int(a.x))) break;
    f.w = f.w * 0.5 + log2(abs(y.y) + 0.25) * 0.5;
  }
  { uint i3 = 0u; do {
    if (++i3 > 4u) break;
    if ((((r.w & 2u) != 0u) || ((a.y & 1u) == 0u))) {
      r.w = r.w * 33u + ((b.z << 22) * (b.z >> 23) + uint(int(a.y) >> 14));
      f.w = f.w * 0.5 + inversesqrt(abs(clamp(step(y.z, x.x), -4.0, 4.0)) + 0.5) * 0.5;
      if ((int(b.y) != int(r.x))) break;
    } else {
      if (((int(a.x) >= int(b.x)) || (int(b.y) < int(a.z)))) {
        f.z = f.z * 0.5 + fma(y.z, 0.37, y.z * -0.21) * 0.5;
      }
      r.w = r.w * 33u + ((bitfieldInsert(b.z, r.y, 4, 14) << 1) + b.w);
      for (uint i1 = 0u, ni1 = (a.w & 3u) + 1u; i1 < ni1; i1++) {
        r.w += i1;
        r.x = r.x * 9u + ((float(b.z & 7u) > y.y) ? b.w : a.z);
        r.y = r.y * 33u + uint(bitCount(uint(min(int(a.y), int(r.y)))));
        f.z = f.z * 0.5 + fma(x.z, 0.37, y.x * -0.21) * 0.5;
      }
    }
  } while ((int(r.y) != int(r.z))); }
  for (uint i3 = 0u, ni3 = (r.z & 3u) + 1u; i3 < ni3; i3++) {
    r.x += i3;
    if ((x.y > x.x)) break;
    switch (b.w & 7u) {
    case 4u:
      r.z = r.z * 9u + (((int(r.x) < int(b.z)) || (b.w > a.z)) ? (r.z ^ a.x) : a.y);
    case 2u:
      r.y = r.y * 3u + ((uint(int(x.y * 16.0)) << 1) + a.w);
      break;
    case 6u:
      r.y = r.y * 33u + (~bitfieldExtract(r.w, 7, 8) & uint(min(int(b.z), int(r.z))));
    case 3u:
      f.w = f.w * 0.5 + fma(x.x, 0.37, x.w * -0.21) * 0.5;
      break;
    default:
      r.x = r.x * 3u + (r.z * a.x);
    }
    r.x = r.x * 3u + ((uint(int(y.x * 16.0)) < b.w) ? (a.x << (r.x & 31u)) : (b.x << 17));
  }
  if ((((r.w <= b.w) ? x.w : y.w) < x.w)) {
    r.y = r.y * 9u + ((((r.x & 16u) != 0u) ^^ !(int(b.y) >= int(a.x))) ? uint((int(a.y) <= int(a.x))) : bitfieldInsert(r.z, b.z, 7, 2));
    r.w ^= uint(int(bitfieldInsert(r.z, a.y, 3, 14)) >> (bitfieldInsert((a.z / 10u), uint(int(y.y * 16.0)), 14, 12) & 31u));
    if (((int(b.w) < int(a.x)) || (int(a.y) != int(b.z)))) {
      r.z = r.z * 3u + (((b.y + a.x) & 0xffffu) * (r.y >> 16));
    }
  } else {
    for (uint i2 = 0u, ni2 = (a.w & 3u) + 1u; i2 < ni2; i2++) {
      r.w += i2;
      r.w = r.w * 9u + (r.w | bitfieldInsert(a.y, a.z, 15, 5));
      r.z = r.z * 9u + ((r.z * r.y + b.w) - b.z);
      r.x = r.x * 9u + ((a.y ^ 103u) * ku[4].y + (r.x & b.x));
    }
    f.x = f.x * 0.5 + fma(y.x, 0.37, y.y * -0.21) * 0.5;
    f.y = f.y * 0.5 + exp2(clamp(step(x.x, x.w), -4.0, 4.0) * 0.5) * 0.5;
  }
  r += a;
  v_r = r; v_f = f;
  uint cell = q_cell;
  gl_Position = vec4((vec2(cell & 7u, cell >> 3) * 2.0 + gl_TessCoord.xy * vec2(2.0, 1.0)) * vec2(0.125, 0.25) - 1.0, 0.5, 1.0);
}
