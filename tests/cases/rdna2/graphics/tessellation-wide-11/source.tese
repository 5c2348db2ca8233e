#version 460
layout(set=0, binding=0) uniform U { mat4 m; vec4 v[8]; ivec4 n; uvec4 bits; } u;
layout(quads, ccw) in;
layout(location=0) in vec4 ia[]; layout(location=1) in vec4 ib[]; layout(location=2) patch in vec4 whole; layout(location=3) patch in uvec4 key;
layout(location=0) out vec4 a; layout(location=1) out vec4 b; layout(location=2) flat out uvec4 k;
vec4 at(vec2 pixel) { return vec4(pixel / 16.0 - 1.0, 0.5, 1.0); }
void main() {
    vec3 c = gl_TessCoord; k = key;
    vec2 p = vec2(gl_PrimitiveID % 4, gl_PrimitiveID / 4) * 8.0;
    gl_Position = at(p + c.xy * 8.0);
    a = ia[0] + ia[1] * c.x * c.x * 2.0 + ia[2] * cos(3.0 * c.y); b = whole + ib[1] * c.y * c.y;
}
