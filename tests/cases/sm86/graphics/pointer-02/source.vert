#version 460
#extension GL_EXT_buffer_reference2 : require
layout(set=0, binding=0) uniform U { mat4 m; vec4 v[8]; ivec4 n; uvec4 bits; } u;
layout(location=0) in vec4 position; layout(location=1) in vec4 x; layout(location=2) in vec4 y; layout(location=3) in uvec4 z;
layout(location=0) out vec4 a; layout(location=1) out vec4 b; layout(location=2) flat out uvec4 k;
layout(buffer_reference) buffer Node;
layout(buffer_reference, std430, buffer_reference_align=32) readonly buffer Node { vec4 value; Node next; };
layout(push_constant) uniform Push { Node first, second; };
void main() {
    gl_Position = position; k = z ^ u.bits; b = y;
    vec4 t0 = (dot(max(x, -y.zxwy), min(y.yzwx, y)) * 0.3 + y * 0.5);
    a = (t0 + x) * 0.707;
    Node n = second + gl_VertexIndex; a += n.value; b = n.next.next.value;
}
