#version 460
layout(set=0, binding=0) uniform U { mat4 m; vec4 v[8]; ivec4 n; uvec4 bits; } u;
layout(location=0) in vec4 position; layout(location=1) in vec4 x; layout(location=2) in vec4 y; layout(location=3) in uvec4 z;
layout(location=0) out vec4 a; layout(location=1) out vec4 b; layout(location=2) flat out uvec4 k;
void main() {
    gl_Position = position; k = z ^ u.bits; b = y;
    vec4 t0 = (floor(smoothstep(-1.5, 1.5, x) * 3.0) * 0.25);
    a = (t0 + x) * 0.707;
}
