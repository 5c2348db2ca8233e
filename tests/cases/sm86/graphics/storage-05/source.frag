#version 460
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(set=0, binding=0) uniform U { mat4 m; vec4 v[8]; ivec4 n; uvec4 bits; } u;
layout(location=0) in vec4 a; layout(location=1) in vec4 b; layout(location=2) flat in uvec4 k;
layout(location=0) out vec4 o;
layout(set=2, binding=0, std430)  buffer Data { uint8_t bytes[256]; int16_t shorts[256]; };
void main() {
    ivec2 xy = ivec2(gl_FragCoord.xy); int id = xy.y * 16 + xy.x;
    o = a + float(shorts[id]) / 16384.0 + float(bytes[id]) / 128.0; bytes[id] = uint8_t(k.x + uint(id)); shorts[id] = int16_t(id * -91);
}
