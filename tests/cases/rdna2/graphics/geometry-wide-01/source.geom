#version 460
layout(set=0, binding=0) uniform U { mat4 m; vec4 v[8]; ivec4 n; uvec4 bits; } u;
layout(triangles) in; layout(triangle_strip, max_vertices=3) out;
layout(location=0) in vec4 ia[]; layout(location=1) in vec4 ib[]; layout(location=2) in uvec4 ik[];
layout(location=0) out vec4 a; layout(location=1) out vec4 b; layout(location=2) flat out uvec4 k;
vec4 at(vec2 pixel) { return vec4(pixel / 16.0 - 1.0, 0.5, 1.0); }
void main() {
    if ((ik[0].x + ik[2].y) % 3u == 0u) return;
    for (int j = 0; j < 3; j++) { gl_Position = gl_in[j].gl_Position; a = normalize(normalize(ib[(j + 1) % 3] + vec4(0, 0, 0, 4)) + vec4(0, 0, 0, 4)); b = ib[j]; k = ik[j]; gl_PrimitiveID = gl_PrimitiveIDIn; EmitVertex(); }
}
