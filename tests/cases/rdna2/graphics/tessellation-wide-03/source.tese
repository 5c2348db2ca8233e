#version 460
layout(set=0, binding=0) uniform U { mat4 m; vec4 v[8]; ivec4 n; uvec4 bits; } u;
layout(triangles, ccw) in;
layout(location=0) in vec4 ia[]; layout(location=1) in vec4 ib[]; layout(location=2) patch in vec4 whole; layout(location=3) patch in uvec4 key;
layout(location=0) out vec4 a; layout(location=1) out vec4 b; layout(location=2) flat out uvec4 k;
vec4 at(vec2 pixel) { return vec4(pixel / 16.0 - 1.0, 0.5, 1.0); }
void main() {
    vec3 c = gl_TessCoord; k = key;
    vec2 p = vec2(gl_PrimitiveID % 2, gl_PrimitiveID / 2) * 16.0;
    vec2 q = c.x * vec2(13, 3) + c.y * vec2(3, 13) + c.z * vec2(3, 3) + (c.x * c.y * vec2(7, 6) - c.y * c.z * vec2(9, 0) - c.z * c.x * vec2(0, 10)) + vec2(0.125, 0.3125);
    gl_Position = at(p + q); a = ia[0] + (q.x * ia[1] + q.y * ia[2]) * 0.0625; b = whole + ib[2] * gl_TessLevelInner[0] * 0.25;
}
