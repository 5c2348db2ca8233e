#version 460
layout(set=0, binding=0) uniform U { mat4 m; vec4 v[8]; ivec4 n; uvec4 bits; } u;
layout(quads, equal_spacing, cw) in;
layout(location=0) in vec4 ia[]; layout(location=1) in vec4 ib[]; layout(location=2) patch in vec4 whole; layout(location=3) patch in uvec4 key;
layout(location=0) out vec4 a; layout(location=1) out vec4 b; layout(location=2) flat out uvec4 k;
void main() {
    vec3 c = gl_TessCoord; k = key;
    gl_Position = vec4((c.xy * vec2(8, 6) + vec2(gl_PrimitiveID & 1, gl_PrimitiveID >> 1) * 8.0) / 8.0 - 1.0, 0.5, 1);
    a = ia[0] + c.x * ia[1] + c.y * ia[3]; b = whole + c.y * ib[2];
}
