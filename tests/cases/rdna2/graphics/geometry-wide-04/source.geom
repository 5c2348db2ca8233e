#version 460
layout(set=0, binding=0) uniform U { mat4 m; vec4 v[8]; ivec4 n; uvec4 bits; } u;
layout(points) in; layout(line_strip, max_vertices=6) out;
layout(location=0) in vec4 ia[]; layout(location=1) in vec4 ib[]; layout(location=2) in uvec4 ik[];
layout(location=0) out vec4 a; layout(location=1) out vec4 b; layout(location=2) flat out uvec4 k;
vec4 at(vec2 pixel) { return vec4(pixel / 16.0 - 1.0, 0.5, 1.0); }
void main() {
    vec2 p = round((gl_in[0].gl_Position.xy + 1.0) * 16.0);
    for (int j = 0; j < 2 + int(ik[0].x % 3u); j++) { gl_Position = at(p + 0.375 + vec2((j + 1) / 2 * 2, j / 2 * 3)); a = ia[0]; b = ib[0]; k = ik[0] + uint(j * 3); EmitVertex(); }
    EndPrimitive();
    gl_Position = at(p + vec2(0.375, 5.375)); a = ib[0]; b = ib[0]; k = ik[0]; EmitVertex();
    gl_Position = at(p + vec2(5.375, 5.375)); a = ib[0]; b = ib[0]; k = ik[0]; EmitVertex();
}
