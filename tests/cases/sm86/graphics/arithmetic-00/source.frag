#version 460
layout(set=0, binding=0) uniform U { mat4 m; vec4 v[8]; ivec4 n; uvec4 bits; } u;
layout(location=0) in vec4 a; layout(location=1) in vec4 b; layout(location=2) flat in uvec4 k;
layout(location=0) out vec4 o;
layout(push_constant) uniform Push { vec4 p; ivec4 q; };
void main() {
    vec4 t0 = tanh(smoothstep(-1.5, 1.5, u.v[1]));
    vec4 t1 = (sign(exp2(-abs(b.zxwy))) * b.zxwy);
    vec4 t2 = fract((floor(u.v[1].wzyx * 3.0) * 0.25) * 1.3);
    o = (t0 + t1 + t2 + a) * 0.500;
}
