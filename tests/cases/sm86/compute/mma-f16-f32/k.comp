#version 460
// A 16x8x16 product of halves, summed in floats. All sums are exact.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_quad : require
#define f16 float16_t
#define f32 float
#define BX gl_WorkGroupID.x
#define FOR(j, n) for (uint j = 0; j < (n); j++)
layout(buffer_reference, scalar, buffer_reference_align = 2) buffer Pf16 { float16_t v[]; };
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pf32 { float v[]; };
layout(local_size_x = 32, local_size_y = 1, local_size_z = 1) in;
layout(push_constant, scalar) uniform Arguments { Pf32 c; Pf16 a; Pf16 b; };
void main() {
  coopmat<f16, gl_ScopeSubgroup, 16, 16, gl_MatrixUseA> x;
  coopmat<f16, gl_ScopeSubgroup, 16, 8, gl_MatrixUseB> y;
  coopmat<f32, gl_ScopeSubgroup, 16, 8, gl_MatrixUseAccumulator> sum;
  coopMatLoad(sum, c.v, BX * 128, 8, gl_CooperativeMatrixLayoutRowMajor);
  FOR(j, 1) {
    coopMatLoad(x, a.v, BX * 256 + j * 16, 16, gl_CooperativeMatrixLayoutRowMajor);
    coopMatLoad(y, b.v, j * 16, 16, gl_CooperativeMatrixLayoutColumnMajor);
    sum = coopMatMulAdd(x, y, sum);
  }
  coopMatStore(sum, c.v, BX * 128, 8, gl_CooperativeMatrixLayoutRowMajor);
}
