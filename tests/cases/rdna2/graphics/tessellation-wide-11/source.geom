#version 460
layout(set=0, binding=0) uniform U { mat4 m; vec4 v[8]; ivec4 n; uvec4 bits; } u;
layout(triangles) in; layout(triangle_strip, max_vertices=3) out;
layout(location=0) in vec4 ia[]; layout(location=1) in vec4 ib[]; layout(location=2) in uvec4 ik[];
layout(location=0) out vec4 a; layout(location=1) out vec4 b; layout(location=2) flat out uvec4 k;
void main() {
    if (ik[0].z % 4u == 0u) return;
    for (int j = 0; j < 3; j++) { gl_Position = gl_in[j].gl_Position; a = ia[j].wzyx + u.v[2]; b = ib[j] * u.v[3]; k = ik[j]; EmitVertex(); }
}
