#version 460
layout(set=0, binding=0) uniform U { mat4 m; vec4 v[8]; ivec4 n; uvec4 bits; } u;
layout(vertices=3) out;
layout(location=0) in vec4 ia[]; layout(location=1) in vec4 ib[]; layout(location=2) in uvec4 ik[];
layout(location=0) out vec4 oa[]; layout(location=1) out vec4 ob[]; layout(location=2) patch out vec4 whole; layout(location=3) patch out uvec4 key;
void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID % 3].gl_Position;
    oa[gl_InvocationID] = exp2(-abs(asin(clamp(ib[(gl_InvocationID + 1) % 3] * 0.4, -0.9, 0.9))));
    ob[gl_InvocationID] = ib[gl_InvocationID % 3];
    if (gl_InvocationID == 2) {
        whole = ia[0] * ib[2]; key = ik[0] + uint(gl_PrimitiveID);
        uint h = (ik[2].x + u.bits.y) * 2654435761u >> 8;
        gl_TessLevelOuter[0] = float(1u << (h >> 0) % 3u); gl_TessLevelOuter[1] = float(1u << (h >> 6) % 3u); gl_TessLevelOuter[2] = float(1u << (h >> 12) % 3u); gl_TessLevelInner[0] = float(2u + h % 3u);
    }
}
