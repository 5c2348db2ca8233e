#version 460
layout(set=0, binding=0) uniform U { mat4 m; vec4 v[8]; ivec4 n; uvec4 bits; } u;
layout(triangles) in; layout(triangle_strip, max_vertices=3) out;
layout(location=0) in vec4 ia[]; layout(location=1) in vec4 ib[]; layout(location=2) in uvec4 ik[];
layout(location=0) out vec4 a; layout(location=1) out vec4 b; layout(location=2) flat out uvec4 k;
void main() {
    for (int j = 0; j < 3; j++) { gl_Position = gl_in[j].gl_Position; a = fma(sqrt(abs(ib[j].yzwx) + 0.25), vec4(0.5), ia[(j + 1) % 3] * 0.5); b = ib[j]; k = ik[j]; EmitVertex(); }
}
