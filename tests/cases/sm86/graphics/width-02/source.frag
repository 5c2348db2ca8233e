#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(set=0, binding=0) uniform U { mat4 m; vec4 v[8]; ivec4 n; uvec4 bits; } u;
layout(location=0) in vec4 a; layout(location=1) in vec4 b; layout(location=2) flat in uvec4 k;
layout(location=0) out uvec4 o;
void main() {
    ivec2 xy = ivec2(gl_FragCoord.xy); int id = xy.y * 16 + xy.x;
    uvec4 s = (k + uint(id)) * (u.bits | 1u);
    uint64_t x = pack64(s.xy), y = pack64(s.zw); o = uvec4(unpack32(x * y + (x >> (s.x & 63u))), unpack32(x < y ? x - y : y << (s.y & 63u)));
}
