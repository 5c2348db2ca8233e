#version 460
layout(set=0, binding=0) uniform U { mat4 m; vec4 v[8]; ivec4 n; uvec4 bits; } u;
layout(location=0) in vec4 a; layout(location=1) in vec4 b; layout(location=2) flat in uvec4 k;
layout(location=0) out vec4 o;
layout(location=1) out vec4 o1;
void main() {
    ivec2 xy = ivec2(gl_FragCoord.xy); int id = xy.y * 16 + xy.x;
    vec4 t0 = normalize(smoothstep(-1.5, 1.5, b) + vec4(0, 0, 0, 4));
    vec4 t1 = asin(clamp(mod(b.wzyx, 0.75) * 0.4, -0.9, 0.9));
    o = (t0 + t1 + a) * 0.577;
    o1 = vec4(smoothstep(-1.5, 1.5, (step(a, b) - a * 0.5)));
}
