#version 460
layout(set=0, binding=0) uniform U { mat4 m; vec4 v[8]; ivec4 n; uvec4 bits; } u;
layout(triangles, equal_spacing, cw) in;
layout(location=0) in vec4 ia[]; layout(location=1) in vec4 ib[]; layout(location=2) patch in vec4 whole; layout(location=3) patch in uvec4 key;
layout(location=0) out vec4 a; layout(location=1) out vec4 b; layout(location=2) flat out uvec4 k;
void main() {
    vec3 c = gl_TessCoord; k = key;
    gl_Position = c.x * gl_in[0].gl_Position + c.y * gl_in[1].gl_Position + c.z * gl_in[2].gl_Position;
    a = c.x * ia[0] + c.y * ia[1] + c.z * ia[2]; b = c.x * ib[1] + c.z * whole;
}
