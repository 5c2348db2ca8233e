#version 460
layout(location=13) flat in vec2 v13;
layout(location=18) flat in float v18;
layout(location=3) flat in vec3 v3;
layout(location=17) noperspective in float v17;
layout(location=7) in float v7;
layout(location=21) in vec3 v21;
layout(location=1) in vec4 v1;
layout(location=0) out vec4 o0;
layout(location=1) out vec4 o1;
void main() {
  o0 = vec4(v1.z - v13.y * 0.5, v1.y - v21.z * 0.5, v18 - v1.w * 0.5, v3.y - gl_FragCoord.x * 0.25 * 0.5);
  o1 = vec4(v21.x - gl_FragCoord.y * 0.25 * 0.5, v1.x - v3.z * 0.5, v7 - v17 * 0.5, v3.x - v21.y * 0.5);
}
