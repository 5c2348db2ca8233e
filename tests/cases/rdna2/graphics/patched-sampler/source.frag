#version 460
layout(set=0, binding=0) uniform U { mat4 m; vec4 v[8]; ivec4 n; uvec4 bits; } u;
layout(location=0) in vec4 a; layout(location=1) in vec4 b; layout(location=2) flat in uvec4 k;
layout(location=0) out vec4 o;
layout(set=1, binding=0) uniform sampler2DShadow t;
void main() {
    ivec2 xy = ivec2(gl_FragCoord.xy); int id = xy.y * 16 + xy.x;
    vec2 uv = (vec2(xy * ivec2(1, 3) + ivec2(k.zw & 3u) & 7) + 0.5) / 8.0;
    o = textureGather(t, uv + 1.0 / 16.0, 0.5 + 0.4 * b.x) + a * 0.2;
    o += 0.25 * pow(abs(a) * 0.5 + 0.25, vec4(1.7));
}
