#version 460
layout(set=0, binding=0) uniform U { mat4 m; vec4 v[8]; ivec4 n; uvec4 bits; } u;
layout(location=0) in vec4 a; layout(location=1) in vec4 b; layout(location=2) flat in uvec4 k;
layout(location=0) out vec4 o;
void main() {
    vec4 t0 = (roundEven(vec4(cross(a.yzwx.xyz, b.yzwx.xyz) * 0.5, b.wzyx.w) * 2.5) * 0.3);
    vec4 t1 = (step((u.m * t0.wzyx * 0.7), (floor(t0.zxwy * 3.0) * 0.25)) - t0.wzyx * 0.5);
    o = (t0 + t1 + a) * 0.577;
    gl_FragDepth = 0.5 + 0.4 * sin(o.x + o.y);
}
