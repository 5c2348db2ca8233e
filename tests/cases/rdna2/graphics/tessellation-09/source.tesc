#version 460
layout(set=0, binding=0) uniform U { mat4 m; vec4 v[8]; ivec4 n; uvec4 bits; } u;
layout(vertices=4) out;
layout(location=0) in vec4 ia[]; layout(location=1) in vec4 ib[]; layout(location=2) in uvec4 ik[];
layout(location=0) out vec4 oa[]; layout(location=1) out vec4 ob[]; layout(location=2) patch out vec4 whole; layout(location=3) patch out uvec4 key;
void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID % 1].gl_Position;
    oa[gl_InvocationID] = log2(1.0 + log2(1.0 + ib[(gl_InvocationID + 1) % 1] * ib[(gl_InvocationID + 1) % 1]) * log2(1.0 + ib[(gl_InvocationID + 1) % 1] * ib[(gl_InvocationID + 1) % 1]));
    barrier();
    ob[gl_InvocationID] = oa[(gl_InvocationID + 1) % 4] * 0.5 + ib[0];
    if (gl_InvocationID == 0) {
        whole = ia[0] * ib[0]; key = ik[0] + uint(gl_PrimitiveID);
        float level = float(2 + (u.n.x >> 4));
        gl_TessLevelOuter[0] = level; gl_TessLevelOuter[1] = level; gl_TessLevelOuter[2] = level; gl_TessLevelOuter[3] = level; gl_TessLevelInner[0] = gl_TessLevelInner[1] = level;
    }
}
