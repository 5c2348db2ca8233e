#version 460
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_EXT_demote_to_helper_invocation : require
layout(set=0, binding=0) uniform U { mat4 m; vec4 v[8]; ivec4 n; uvec4 bits; } u;
layout(location=0) in vec4 a; layout(location=1) in vec4 b; layout(location=2) flat in uvec4 k;
layout(location=0) out vec4 o;
layout(location=3) noperspective in vec4 l;
void main() {
    ivec2 xy = ivec2(gl_FragCoord.xy); int id = xy.y * 16 + xy.x;
    vec4 t0 = pow(abs(fma(a.wzyx, vec4(0.5), a.zxwy * 0.5)) * 0.5 + 0.25, vec4(1.7));
    vec4 t1 = sin(asin(clamp(a.wzyx * 0.4, -0.9, 0.9)) * 1.5);
    vec4 c = (t0 + t1 + a) * 0.577;
    if ((id * 7 + int(k.x & 7u)) % 3 == 0) demote;
    o = dFdxFine(c) * 4.0 + dFdyFine(c) + a;
}
