#version 460
layout(location=6) in uvec4 in_a;
layout(location=5) in uvec4 in_b;
layout(location=12) in vec4 in_x;
layout(location=4) in vec4 in_y;
layout(location=1) out uvec4 p_a;
layout(location=2) out uvec4 p_b;
layout(location=4) out vec4 p_x;
layout(location=5) out vec4 p_y;
layout(location=7) out uint p_id;
void main() { p_a = in_a; p_b = in_b; p_x = in_x; p_y = in_y; p_id = uint(gl_VertexID); }
