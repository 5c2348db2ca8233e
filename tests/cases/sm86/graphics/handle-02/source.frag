#version 460
#extension GL_EXT_nonuniform_qualifier : require
layout(set=0, binding=0) uniform U { mat4 m; vec4 v[8]; ivec4 n; uvec4 bits; } u;
layout(location=0) in vec4 a; layout(location=1) in vec4 b; layout(location=2) flat in uvec4 k;
layout(location=0) out vec4 o;
layout(set=1, binding=0) uniform texture2D t[2]; layout(set=1, binding=1) uniform sampler s[2];
void main() {
    ivec2 xy = ivec2(gl_FragCoord.xy); int id = xy.y * 16 + xy.x;
    vec2 uv = (vec2(xy * ivec2(1, 3) + ivec2(k.zw & 3u) & 7) + 0.5) / 8.0;
    o = texture(sampler2D(t[0], s[1]), uv + 1.0) + texture(sampler2D(t[1], s[0]), uv - 1.0) - texture(sampler2D(t[0], s[0]), uv.yx + 1.0);
    o += 0.25 * a;
}
