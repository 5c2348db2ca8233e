// One kernel source for NVRTC and for clang -x hip. Kernels use CUDA's names; the AMD half supplies them.
// shfl, ballot and friends work on groups of 32 lanes at either wave width. wave_* use the whole wave.
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long long u64;
typedef signed char s8; typedef short s16; typedef int s32; typedef long long s64;
typedef float f32; typedef double f64;
struct alignas(8) u32x2 { u32 x, y; };
struct alignas(16) u32x4 { u32 x, y, z, w; };
struct alignas(16) f32x4 { f32 x, y, z, w; };
#define KERNEL extern "C" __attribute__((global)) void k
#define FN static __attribute__((device)) inline __attribute__((always_inline))
#define CALLED static __attribute__((device)) __attribute__((noinline))
#define SHARED __attribute__((shared))
#define CONSTANT __attribute__((constant))
#define DEVICE __attribute__((device))
#define DYNAMIC(T, name) extern SHARED __attribute__((aligned(16))) T name[]
#define GID (BX * NX + TX)
#define FOR(i, n) for (u32 i = 0; i < (n); i++)
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

#ifdef __AMDGCN__
#define WAVE __AMDGCN_WAVEFRONT_SIZE__
#define TX __builtin_amdgcn_workitem_id_x()
#define TY __builtin_amdgcn_workitem_id_y()
#define TZ __builtin_amdgcn_workitem_id_z()
#define BX __builtin_amdgcn_workgroup_id_x()
#define BY __builtin_amdgcn_workgroup_id_y()
#define BZ __builtin_amdgcn_workgroup_id_z()
#define HIDDEN(T, i) ((u32)((const __attribute__((address_space(4))) T *)__builtin_amdgcn_implicitarg_ptr())[i])
#define GX HIDDEN(u32, 0)
#define GY HIDDEN(u32, 1)
#define GZ HIDDEN(u32, 2)
#define NX HIDDEN(u16, 6)
#define NY HIDDEN(u16, 7)
#define NZ HIDDEN(u16, 8)
template <class T> FN T min(T a, T b) { return a < b ? a : b; }
template <class T> FN T max(T a, T b) { return a > b ? a : b; }
FN u32 bits(f32 x) { return __builtin_bit_cast(u32, x); }
FN u64 bits(f64 x) { return __builtin_bit_cast(u64, x); }
FN f32 as_f32(u32 x) { return __builtin_bit_cast(f32, x); }
FN u32 __umulhi(u32 a, u32 b) { return (u64)a * b >> 32; }
FN s32 __mulhi(s32 a, s32 b) { return (s64)a * b >> 32; }
FN u64 __umul64hi(u64 a, u64 b) { return (unsigned __int128)a * b >> 64; }
FN s64 __mul64hi(s64 a, s64 b) { return (__int128)a * b >> 64; }
FN u32 __umul24(u32 a, u32 b) { return (a & 0xffffff) * (b & 0xffffff); }
FN s32 __mul24(s32 a, s32 b) { return (u32)((s32)((u32)a << 8) >> 8) * (u32)((s32)((u32)b << 8) >> 8); }
FN u32 __usad(u32 a, u32 b, u32 c) { return max(a, b) - min(a, b) + c; }
FN s32 __popc(u32 x) { return __builtin_popcount(x); }
FN s32 __popcll(u64 x) { return __builtin_popcountll(x); }
FN s32 __clz(u32 x) { return x ? __builtin_clz(x) : 32; }
FN s32 __clzll(u64 x) { return x ? __builtin_clzll(x) : 64; }
FN s32 __ffs(u32 x) { return x ? __builtin_ctz(x) + 1 : 0; }
FN s32 __ffsll(u64 x) { return x ? __builtin_ctzll(x) + 1 : 0; }
FN u32 __brev(u32 x) { return __builtin_bitreverse32(x); }
FN u64 __brevll(u64 x) { return __builtin_bitreverse64(x); }
FN u32 __funnelshift_l(u32 l, u32 h, u32 s) { return ((u64)h << 32 | l) << (s & 31) >> 32; }
FN u32 __funnelshift_r(u32 l, u32 h, u32 s) { return ((u64)h << 32 | l) >> (s & 31); }
FN u32 __funnelshift_lc(u32 l, u32 h, u32 s) { return ((u64)h << 32 | l) << min(s, 32u) >> 32; }
FN u32 __funnelshift_rc(u32 l, u32 h, u32 s) { return ((u64)h << 32 | l) >> min(s, 32u); }
FN u32 __byte_perm(u32 a, u32 b, u32 s) {
  return __builtin_amdgcn_perm(b, a, (s & 7) | (s & 0x70) << 4 | (s & 0x700) << 8 | (s & 0x7000) << 12);
}
FN u32 bfe_u(u32 x, u32 at, u32 n) { return __builtin_amdgcn_ubfe(x, at, n); }
FN s32 bfe_s(s32 x, u32 at, u32 n) { return __builtin_amdgcn_sbfe(x, at, n); }
FN u32 bfi(u32 v, u32 x, u32 at, u32 n) { u32 m = ((1u << n) - 1) << at; return (v << at & m) | (x & ~m); }
FN u32 dot4_u(u32 a, u32 b, u32 c) { return __builtin_amdgcn_udot4(a, b, c, false); }
FN s32 dot4_s(s32 a, s32 b, s32 c) { return __builtin_amdgcn_sdot4(a, b, c, false); }
#define MATH1(n) FN f32 n##f(f32 a) { return __builtin_##n##f(a); } FN f64 n(f64 a) { return __builtin_##n(a); }
#define MATH2(n) FN f32 n##f(f32 a, f32 b) { return __builtin_##n##f(a, b); } FN f64 n(f64 a, f64 b) { return __builtin_##n(a, b); }
MATH1(fabs) MATH1(sqrt) MATH1(floor) MATH1(ceil) MATH1(trunc) MATH1(rint) MATH1(round) MATH2(fmin) MATH2(fmax) MATH2(copysign)
FN f32 fmaf(f32 a, f32 b, f32 c) { return __builtin_fmaf(a, b, c); }
FN f64 fma(f64 a, f64 b, f64 c) { return __builtin_fma(a, b, c); }
FN f32 ldexpf(f32 a, s32 e) { return __builtin_ldexpf(a, e); }
FN f32 expf(f32 a) { return __builtin_expf(a); }
FN f32 logf(f32 a) { return __builtin_logf(a); }
FN f32 __saturatef(f32 a) { return fminf(fmaxf(a, 0.f), 1.f); }
FN f32 fast_rcp(f32 a) { return __builtin_amdgcn_rcpf(a); }
FN f32 fast_rsqrt(f32 a) { return __builtin_amdgcn_rsqf(a); }
FN f32 fast_sqrt(f32 a) { return __builtin_amdgcn_sqrtf(a); }
FN f32 fast_exp2(f32 a) { return __builtin_amdgcn_exp2f(a); }
FN f32 fast_log2(f32 a) { return __builtin_amdgcn_logf(a); }
FN f32 __sinf(f32 a) { return __builtin_amdgcn_sinf(a * 0.15915494f); }
FN f32 __cosf(f32 a) { return __builtin_amdgcn_cosf(a * 0.15915494f); }
// Both vendors define these for every input: they saturate, and NaN gives 0.
FN s32 __float2int_rz(f32 a) { s32 r; asm("v_cvt_i32_f32 %0, %1" : "=v"(r) : "v"(a)); return r; }
FN u32 __float2uint_rz(f32 a) { u32 r; asm("v_cvt_u32_f32 %0, %1" : "=v"(r) : "v"(a)); return r; }
#define F2I(m, f) FN s32 __float2int_##m(f32 a) { return __float2int_rz(f(a)); } FN u32 __float2uint_##m(f32 a) { return __float2uint_rz(f(a)); }
F2I(rn, rintf) F2I(rd, floorf) F2I(ru, ceilf)
#define ROUNDED(f, mode, op, c, ...) FN f32 f(__VA_ARGS__) { f32 r; asm volatile("s_round_mode " #mode "\n" op "\ns_round_mode 0" : "=v"(r) : "v"(x), "v"(y), "v"(c)); return r; }
#define DIRECTED(m, mode) ROUNDED(__fadd_##m, mode, "v_add_f32 %0, %1, %2", x, f32 x, f32 y) ROUNDED(__fmul_##m, mode, "v_mul_f32 %0, %1, %2", x, f32 x, f32 y) \
  ROUNDED(__fmaf_##m, mode, "v_fma_f32 %0, %1, %2, %3", z, f32 x, f32 y, f32 z)
DIRECTED(ru, 1) DIRECTED(rd, 2) DIRECTED(rz, 3)
typedef _Float16 half1; typedef _Float16 half2 __attribute__((ext_vector_type(2)));
#define H1(x) __builtin_bit_cast(half1, x)
#define H2(x) __builtin_bit_cast(half2, x)
#define HALF(f, op) FN u16 f(u16 a, u16 b) { return __builtin_bit_cast(u16, (half1)(H1(a) op H1(b))); } \
  FN u32 f##2(u32 a, u32 b) { return __builtin_bit_cast(u32, H2(a) op H2(b)); }
HALF(hadd, +) HALF(hsub, -) HALF(hmul, *)
FN u16 hfma(u16 a, u16 b, u16 c) { return __builtin_bit_cast(u16, __builtin_fmaf16(H1(a), H1(b), H1(c))); }
FN u32 hfma2(u32 a, u32 b, u32 c) { return __builtin_bit_cast(u32, __builtin_elementwise_fma(H2(a), H2(b), H2(c))); }
FN bool hlt(u16 a, u16 b) { return H1(a) < H1(b); }
FN bool heq(u16 a, u16 b) { return H1(a) == H1(b); }
FN f32 h2f(u16 a) { return H1(a); }
FN u16 f2h(f32 a) { return __builtin_bit_cast(u16, (half1)a); }
FN u32 pack_rz(f32 a, f32 b) { return __builtin_bit_cast(u32, __builtin_amdgcn_cvt_pkrtz(a, b)); }
FN void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); __builtin_amdgcn_s_barrier(); __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
FN void __syncwarp() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront"); __builtin_amdgcn_wave_barrier(); __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
// A loaded pointer is generic, and gives flat_* instructions, unless it passes through this.
template <class T> FN T *in_global(T *p) { return (T *)(__attribute__((address_space(1))) T *)(u64)p; }
FN void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
#define ATOMIC(f, op) template <class T> FN T f(T *p, T v) { return __hip_atomic_##op(p, v, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); }
ATOMIC(atomicAdd, fetch_add) ATOMIC(atomicSub, fetch_sub) ATOMIC(atomicMin, fetch_min) ATOMIC(atomicMax, fetch_max)
ATOMIC(atomicAnd, fetch_and) ATOMIC(atomicOr, fetch_or) ATOMIC(atomicXor, fetch_xor) ATOMIC(atomicExch, exchange)
template <class T> FN T atomicCAS(T *p, T old, T v) {
  __hip_atomic_compare_exchange_strong(p, &old, v, __ATOMIC_RELAXED, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); return old;
}
FN u32 atomicInc(u32 *p, u32 v) { return __builtin_amdgcn_atomic_inc32(p, v, __ATOMIC_RELAXED, "agent"); }
FN u32 atomicDec(u32 *p, u32 v) { return __builtin_amdgcn_atomic_dec32(p, v, __ATOMIC_RELAXED, "agent"); }
FN s32 __syncthreads_count(bool p) {
  static SHARED u32 n;
  if (!(TX | TY | TZ)) n = 0;
  __syncthreads(); if (p) atomicAdd(&n, 1u);
  __syncthreads(); u32 r = n; __syncthreads(); return r;
}
FN s32 __syncthreads_or(bool p) { return __syncthreads_count(p) != 0; }
FN s32 __syncthreads_and(bool p) { return __syncthreads_count(!p) == 0; }
#if WAVE == 64
FN u32 wave_lane() { return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)); }
FN u64 wave_ballot(bool p) { return __builtin_amdgcn_ballot_w64(p); }
#else
FN u32 wave_lane() { return __builtin_amdgcn_mbcnt_lo(~0u, 0); }
FN u64 wave_ballot(bool p) { return __builtin_amdgcn_ballot_w32(p); }
#endif
FN u32 wave_read(u32 v, u32 uniform_lane) { return __builtin_amdgcn_readlane(v, uniform_lane); }
FN u32 lane() { return wave_lane() & 31; }
FN u32 ballot(bool p, u32 mask = ~0u) { return wave_ballot(p) >> (wave_lane() & (WAVE - 32)) & mask; }
FN bool any(bool p, u32 mask = ~0u) { return ballot(p, mask) != 0; }
FN bool all(bool p, u32 mask = ~0u) { return ballot(!p, mask) == 0; }
FN u32 active() { return ballot(true); }
FN u32 shfl(u32 v, u32 from, u32 w = 32, u32 = ~0u) { return __builtin_amdgcn_ds_bpermute(((wave_lane() & -w) | (from & (w - 1))) << 2, v); }
FN u32 shfl_xor(u32 v, u32 m) { return shfl(v, lane() ^ m); }
FN u32 shfl_up(u32 v, u32 d, u32 w = 32) { u32 l = lane() & (w - 1); return shfl(v, l >= d ? l - d : l, w); }
FN u32 shfl_down(u32 v, u32 d, u32 w = 32) { u32 l = lane() & (w - 1); return shfl(v, l + d < w ? l + d : l, w); }
// AMD's fixed lane patterns. The NVIDIA half spells each as a shuffle.
template <u32 P> FN u32 quad_perm(u32 v) { return __builtin_amdgcn_update_dpp(0u, v, P, 15, 15, true); }
template <u32 D> FN u32 row_shr(u32 v) { return __builtin_amdgcn_update_dpp(0u, v, 0x110 + D, 15, 15, true); }
FN u32 row_mirror(u32 v) { return __builtin_amdgcn_update_dpp(0u, v, 0x140, 15, 15, true); }
FN u32 other_row_last(u32 v) { return __builtin_amdgcn_permlanex16(v, v, ~0u, ~0u, false, false); }
template <u32 M> FN u32 swizzle_xor(u32 v) { return __builtin_amdgcn_ds_swizzle(v, M << 10 | 31); }

#else
#define WAVE 32
#define ballot warp_ballot  // CUDA already declares these three names
#define any warp_any
#define all warp_all
#define TX threadIdx.x
#define TY threadIdx.y
#define TZ threadIdx.z
#define BX blockIdx.x
#define BY blockIdx.y
#define BZ blockIdx.z
#define NX blockDim.x
#define NY blockDim.y
#define NZ blockDim.z
#define GX gridDim.x
#define GY gridDim.y
#define GZ gridDim.z
FN u32 bits(f32 x) { return __float_as_uint(x); }
FN u64 bits(f64 x) { return __double_as_longlong(x); }
FN f32 as_f32(u32 x) { return __uint_as_float(x); }
#define PTX1(R, r_, f, A, a_, op) FN R f(A a) { R r; asm(op " %0, %1;" : "=" r_(r) : a_(a)); return r; }
#define PTX2(T, c, f, op) FN T f(T a, T b) { T r; asm(op " %0, %1, %2;" : "=" c(r) : c(a), c(b)); return r; }
#define PTX3(T, c, f, op) FN T f(T a, T b, T d) { T r; asm(op " %0, %1, %2, %3;" : "=" c(r) : c(a), c(b), c(d)); return r; }
PTX3(u32, "r", bfe_u, "bfe.u32") PTX3(s32, "r", bfe_s, "bfe.s32")
PTX3(u32, "r", dot4_u, "dp4a.u32.u32") PTX3(s32, "r", dot4_s, "dp4a.s32.s32")
FN u32 bfi(u32 v, u32 x, u32 at, u32 n) { u32 r; asm("bfi.b32 %0, %1, %2, %3, %4;" : "=r"(r) : "r"(v), "r"(x), "r"(at), "r"(n)); return r; }
PTX1(f32, "f", fast_rcp, f32, "f", "rcp.approx.ftz.f32") PTX1(f32, "f", fast_rsqrt, f32, "f", "rsqrt.approx.ftz.f32")
PTX1(f32, "f", fast_sqrt, f32, "f", "sqrt.approx.ftz.f32") PTX1(f32, "f", fast_exp2, f32, "f", "ex2.approx.ftz.f32")
PTX1(f32, "f", fast_log2, f32, "f", "lg2.approx.ftz.f32")
PTX2(u16, "h", hadd, "add.rn.f16") PTX2(u16, "h", hsub, "sub.rn.f16") PTX2(u16, "h", hmul, "mul.rn.f16") PTX3(u16, "h", hfma, "fma.rn.f16")
PTX2(u32, "r", hadd2, "add.rn.f16x2") PTX2(u32, "r", hsub2, "sub.rn.f16x2") PTX2(u32, "r", hmul2, "mul.rn.f16x2") PTX3(u32, "r", hfma2, "fma.rn.f16x2")
PTX1(f32, "f", h2f, u16, "h", "cvt.f32.f16") PTX1(u16, "h", f2h, f32, "f", "cvt.rn.f16.f32") PTX1(u16, "h", f2h_rz, f32, "f", "cvt.rz.f16.f32")
#define HALF(f, op) FN bool f(u16 a, u16 b) { u32 r; asm("{.reg .pred p; setp." op ".f16 p, %1, %2; selp.u32 %0, 1, 0, p;}" : "=r"(r) : "h"(a), "h"(b)); return r; }
HALF(hlt, "lt") HALF(heq, "eq")
#define in_global(p) (p)
FN u32 pack_rz(f32 a, f32 b) { return f2h_rz(a) | (u32)f2h_rz(b) << 16; }
FN u32 lane() { u32 r; asm("mov.u32 %0, %%laneid;" : "=r"(r)); return r; }
FN u32 ballot(bool p, u32 mask = ~0u) { return __ballot_sync(mask, p); }
FN bool any(bool p, u32 mask = ~0u) { return __any_sync(mask, p); }
FN bool all(bool p, u32 mask = ~0u) { return __all_sync(mask, p); }
FN u32 active() { return __activemask(); }
FN u32 shfl(u32 v, u32 from, u32 w = 32, u32 mask = ~0u) { return __shfl_sync(mask, v, from, w); }
FN u32 shfl_xor(u32 v, u32 m) { return __shfl_xor_sync(~0u, v, m); }
FN u32 shfl_up(u32 v, u32 d, u32 w = 32) { return __shfl_up_sync(~0u, v, d, w); }
FN u32 shfl_down(u32 v, u32 d, u32 w = 32) { return __shfl_down_sync(~0u, v, d, w); }
FN u32 wave_lane() { return lane(); }
FN u64 wave_ballot(bool p) { return ballot(p); }
FN u32 wave_read(u32 v, u32 uniform_lane) { return shfl(v, uniform_lane); }
template <u32 P> FN u32 quad_perm(u32 v) { return shfl(v, P >> 2 * (lane() & 3) & 3, 4); }
template <u32 D> FN u32 row_shr(u32 v) { u32 r = shfl_up(v, D, 16); return (lane() & 15) >= D ? r : 0; }
FN u32 row_mirror(u32 v) { return shfl_xor(v, 15); }
FN u32 other_row_last(u32 v) { return shfl(v, (lane() ^ 16) | 15); }
template <u32 M> FN u32 swizzle_xor(u32 v) { return shfl_xor(v, M); }
#endif

// The bits of a float with every NaN made the same, so that signed zeros can still be compared exactly.
FN u32 canon(f32 x) { return x != x ? 0x7fc00000u : bits(x); }
FN u64 canon(f64 x) { return x != x ? 0x7ff8000000000000ull : bits(x); }
FN u32 canon_h(u16 x) { return (x & 0x7fff) > 0x7c00 ? 0x7e00 : x; }
FN u32 canon_h2(u32 x) { return canon_h(x) | canon_h(x >> 16) << 16; }
FN u32 mix(u32 h, u32 v) { h = (h ^ v) * 0x9e3779b1u; return h ^ h >> 15; }
FN u32 div_u(u32 a, u32 b) { return b ? a / b : ~a; }
FN u32 rem_u(u32 a, u32 b) { return b ? a % b : a; }
FN s32 div_s(s32 a, s32 b) { return b && b != -1 ? a / b : a; }
FN s32 rem_s(s32 a, s32 b) { return b && b != -1 ? a % b : a; }
