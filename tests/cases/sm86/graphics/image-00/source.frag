#version 460
layout(set=0, binding=0) uniform U { mat4 m; vec4 v[8]; ivec4 n; uvec4 bits; } u;
layout(location=0) in vec4 a; layout(location=1) in vec4 b; layout(location=2) flat in uvec4 k;
layout(location=0) out vec4 o;
layout(set=1, binding=0, rgba8) readonly uniform image2D t;
void main() {
    ivec2 xy = ivec2(gl_FragCoord.xy); int id = xy.y * 16 + xy.x;
    o = imageLoad(t, xy.yx & 7) * a + float(imageSize(t).x) * 0.1;
}
