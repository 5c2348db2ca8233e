#version 460
layout(set=0, binding=0) uniform U { mat4 m; vec4 v[8]; ivec4 n; uvec4 bits; } u;
layout(location=0) in vec4 a; layout(location=1) in vec4 b; layout(location=2) flat in uvec4 k;
layout(location=0) out uvec4 o;
uvec4 high(uvec4 x, uvec4 y) { uvec4 hi, lo; umulExtended(x, y, hi, lo); return hi ^ lo; }
void main() {
    ivec2 xy = ivec2(gl_FragCoord.xy); int id = xy.y * 16 + xy.x;
    uvec4 s = (k + uint(id)) * (u.bits | 1u);
    uvec4 t0 = (min(k, k.yzwx) ^ (s.zxwy >> 3));
    uvec4 t1 = uvec4(ivec4((t0.wzyx << (u.bits.yzwx & 15u))) / 7);
    uvec4 t2 = (uvec4(findLSB(min(t1, u.bits))) * bitfieldReverse(t1.zxwy));
    uvec4 t3 = high(bitfieldReverse(k.zxwy), s.yzwx);
    uvec4 t4 = (bitfieldReverse(t2.wzyx) + s.zxwy);
    uvec4 t5 = high((t2 * 2654435761u), k.wzyx);
    o = t0 + t1 + t2 + t3 + t4 + t5 + s;
}
