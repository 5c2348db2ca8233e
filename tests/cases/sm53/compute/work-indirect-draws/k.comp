#version 460
// Culls objects, picks a level of detail through two pointers and writes draw records that hold a pointer. All arithmetic is exact.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_atomic_float : require
#define u32 uint
#define u64 uint64_t
#define GID gl_GlobalInvocationID.x
#define FOR(j, n) for (uint j = 0; j < (n); j++)
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pu32 { uint v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 4) restrict readonly buffer Ru32 { uint v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 8) restrict readonly buffer Ru64 { uint64_t v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 4) restrict readonly buffer Rf32 { float v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 16) buffer Puvec4 { uvec4 v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 16) restrict readonly buffer Ruvec4 { uvec4 v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 16) restrict readonly buffer Rvec4 { vec4 v[]; };
layout(local_size_x = 64, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Puvec4 draws; u64 objects; Pu32 totals; u32 count; u32 unused; vec4 planes[6]; };
void main() {
  if (GID >= count) return;
  vec3 place = Rvec4(objects).v[2 * GID].xyz;
  u64 mesh = Ru64(objects).v[4 * GID + 2];
  bool seen = true;
  FOR(j, 6) seen = seen && dot(planes[j].xyz, place) + planes[j].w >= -Rf32(mesh).v[4];
  u32 level = min(u32(dot(place, place)) >> 12, Ru32(mesh).v[5] - 1);
  uvec4 range = Ruvec4(Ru64(mesh).v[0]).v[level];
  draws.v[2 * GID] = uvec4(range.x, seen, range.y, range.z);
  draws.v[2 * GID + 1] = uvec4(unpack32(Ru64(mesh).v[1] + level * 4), GID, level);
  if (seen) atomicAdd(totals.v[level], range.x);
}
