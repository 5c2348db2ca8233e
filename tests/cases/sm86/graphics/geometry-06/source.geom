#version 460
layout(set=0, binding=0) uniform U { mat4 m; vec4 v[8]; ivec4 n; uvec4 bits; } u;
layout(lines) in; layout(points, max_vertices=8) out;
layout(location=0) in vec4 ia[]; layout(location=1) in vec4 ib[]; layout(location=2) in uvec4 ik[];
layout(location=0) out vec4 a; layout(location=1) out vec4 b; layout(location=2) flat out uvec4 k;
void main() {
    for (int j = 0; j < 8; j++) { gl_Position = vec4((vec2(j * 2, gl_PrimitiveIDIn) + 0.5) / 8.0 - 1.0, 0.5, 1.0); a = mix(ia[0], ia[1], float(j) / 7.0); b = ib[j & 1]; k = ik[1]; gl_PointSize = 1.0; EmitVertex(); }
}
