#version 460
layout(set=0, binding=0) uniform U { mat4 m; vec4 v[8]; ivec4 n; uvec4 bits; } u;
layout(triangles_adjacency) in; layout(points, max_vertices=12) out;
layout(location=0) in vec4 ia[]; layout(location=1) in vec4 ib[]; layout(location=2) in uvec4 ik[];
layout(location=0) out vec4 a; layout(location=1) out vec4 b; layout(location=2) flat out uvec4 k;
void main() {
    for (int j = 0; j < 12; j++) { gl_Position = vec4((vec2(j, gl_PrimitiveIDIn * 2) + 0.5) / 8.0 - 1.0, 0.5, 1.0); a = ia[j % 6] - ib[j / 2]; b = ib[5]; k = ik[j % 6]; gl_PointSize = 1.0; EmitVertex(); }
}
