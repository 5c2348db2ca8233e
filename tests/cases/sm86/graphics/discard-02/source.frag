#version 460
layout(set=0, binding=0) uniform U { mat4 m; vec4 v[8]; ivec4 n; uvec4 bits; } u;
layout(location=0) in vec4 a; layout(location=1) in vec4 b; layout(location=2) flat in uvec4 k;
layout(location=0) out vec4 o;
void main() {
    ivec2 xy = ivec2(gl_FragCoord.xy); int id = xy.y * 16 + xy.x;
    vec4 t0 = pow(abs(pow(abs(b.yzwx) * 0.5 + 0.25, vec4(1.7))) * 0.5 + 0.25, vec4(1.7));
    vec4 t1 = (sign((b.zxwy / (1.0 + a * a))) * t0);
    vec4 t2 = (roundEven(mix(a.zxwy, a.zxwy, lessThan(a.zxwy, t0)) * 2.5) * 0.3);
    vec4 c = (t0 + t1 + t2 + a) * 0.500;
    o = c; if (a.x > b.x) { if ((id & 3) == 1) discard; o *= b; } else if (xy.y % 3 == 0) discard;
}
