#version 460
layout(set=0, binding=0) uniform U { mat4 m; vec4 v[8]; ivec4 n; uvec4 bits; } u;
layout(vertices=4) out;
layout(location=0) in vec4 ia[]; layout(location=1) in vec4 ib[]; layout(location=2) in uvec4 ik[];
layout(location=0) out vec4 oa[]; layout(location=1) out vec4 ob[]; layout(location=2) patch out vec4 whole; layout(location=3) patch out uvec4 key;
void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID % 4].gl_Position;
    oa[gl_InvocationID] = ((ia[gl_InvocationID % 4].yzwx + u.v[gl_InvocationID & 7].zxwy * 0.5 - ib[(gl_InvocationID + 1) % 4].zxwy * 0.25) * distance(ia[gl_InvocationID % 4].wzyx, pow(abs(ia[gl_InvocationID % 4]) * 0.5 + 0.25, vec4(1.7))) * 0.3);
    ob[gl_InvocationID] = ib[gl_InvocationID % 4];
    if (gl_InvocationID == 3) {
        whole = ia[0] * ib[3]; key = ik[0] + uint(gl_PrimitiveID);
        uint h = (ik[3].x + u.bits.y) * 2654435761u >> 8;
        gl_TessLevelOuter[0] = float(2u << (h >> 0) % 2u); gl_TessLevelOuter[1] = float(2u << (h >> 8) % 2u); gl_TessLevelOuter[2] = float(2u << (h >> 0) % 2u); gl_TessLevelOuter[3] = float(2u << (h >> 8) % 2u); gl_TessLevelInner[0] = float(2u << (h >> 8) % 2u); gl_TessLevelInner[1] = float(2u << (h >> 0) % 2u);
    }
}
