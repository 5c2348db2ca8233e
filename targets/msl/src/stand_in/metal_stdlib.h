// A stand-in for <metal_stdlib>: just the part that shaderlift emits, and nothing that Metal lacks.
// With it, clang can check emitted MSL and compile it for the CPU.
#pragma once
#include <shaderlift_host>

#define device __attribute__((address_space(1)))
#define constant const __attribute__((address_space(2)))
// This word is also an attribute with an argument. There the second macro swallows the argument, and leaves an
// attribute that clang does not know.
#define threadgroup __attribute__((address_space(3))) __volatile
#define __volatile(index)
// clang lets no local have an address space unless it is static. Threadgroups run one at a time, so that will do.
#define alignas(bytes) static __attribute__((aligned(bytes)))
#define object_data __attribute__((address_space(4)))
#define thread
#define kernel
#define vertex
#define fragment
#if __METAL_VERSION__ >= 320
#define coherent
#endif

// The runner follows lanes through the shader's own blocks, and must not see these.
#pragma clang attribute push(__attribute__((no_sanitize("coverage"))), apply_to = function)

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef _Float16 half;

namespace shaderlift {

template <class T, int N> using Vector = T __attribute__((ext_vector_type(N)));
template <class A, class B> constexpr bool same = __is_same(A, B);
template <class T> constexpr bool is_float = same<T, float> || same<T, half>;
template <class T> constexpr bool is_word = same<T, uint> || same<T, int>;
template <class T> constexpr bool is_integer = is_word<T> || same<T, ulong> || same<T, long>;

// A vector's constructor takes one scalar, one for each element, or a vector of its own type.
template <class T, int N, class... Parts> Vector<T, N> make(Parts... parts) {
    if constexpr (sizeof...(Parts) == N) {
        return Vector<T, N>{T(parts)...};
    } else {
        static_assert(sizeof...(Parts) == 1, "the wrong number of components");
        Vector<T, N> all = (parts, ...);
        return all;
    }
}

template <class T> __attribute__((noinline)) const Exchange* exchange(T value) {
    uint words[4] = {};
    __builtin_memcpy(words, &value, sizeof(T));
    HostCall call;
    return call.lane->exchange(call.lane, words, __builtin_return_address(0));
}

template <class T> T from_words(const uint* words) {
    T value;
    __builtin_memcpy(&value, words, sizeof(T));
    return value;
}

// A lane that is not active gives a value that no test expects.
template <class T> T value_of(const Exchange* met, uint lane) {
    const uint undefined[4] = {0x7fc0dead, 0x7fc0dead, 0x7fc0dead, 0x7fc0dead};
    return from_words<T>(lane < 32 && (met->active >> lane & 1) ? met->values[lane] : undefined);
}

template <class T> T across_quad(const Exchange* met, uint step) {
    return value_of<T>(met, current->index | step) - value_of<T>(met, current->index & ~step);
}

inline uint or_of(const Exchange* met) {
    uint all = 0;
    for (uint lane = 0; lane < 32; lane++) all |= met->active >> lane & 1 ? met->values[lane][0] : 0;
    return all;
}

}

#define SHADERLIFT_VECTORS(T) \
    typedef shaderlift::Vector<T, 2> T##2; \
    typedef shaderlift::Vector<T, 3> T##3; \
    typedef shaderlift::Vector<T, 4> T##4;
SHADERLIFT_VECTORS(uchar)
SHADERLIFT_VECTORS(int)
SHADERLIFT_VECTORS(uint)
SHADERLIFT_VECTORS(ulong)
SHADERLIFT_VECTORS(float)
typedef uint2 packed_uint2 __attribute__((aligned(4)));
typedef uint4 packed_uint4 __attribute__((aligned(4)));

#define uint2(...) shaderlift::make<uint, 2>(__VA_ARGS__)
#define uint3(...) shaderlift::make<uint, 3>(__VA_ARGS__)
#define uint4(...) shaderlift::make<uint, 4>(__VA_ARGS__)
#define ulong4(...) shaderlift::make<ulong, 4>(__VA_ARGS__)
#define float2(...) shaderlift::make<float, 2>(__VA_ARGS__)
#define float3(...) shaderlift::make<float, 3>(__VA_ARGS__)
#define float4(...) shaderlift::make<float, 4>(__VA_ARGS__)

template <class To, class From> To as_type(From from) { return __builtin_bit_cast(To, from); }

namespace metal {

// Each function takes operands of one type, as Metal's overloads do: a mixed call is ambiguous there.
#define SHADERLIFT_ONLY(kind) static_assert(shaderlift::kind<T>, "Metal has no such overload")

template <class T> T select(T otherwise, T then, bool condition) { return condition ? then : otherwise; }
template <class T> T min(T a, T b) { SHADERLIFT_ONLY(is_integer); return b < a ? b : a; }
template <class T> T max(T a, T b) { SHADERLIFT_ONLY(is_integer); return a < b ? b : a; }
inline uint clz(uint a) { return a ? __builtin_clz(a) : 32; }
inline uint ctz(uint a) { return a ? __builtin_ctz(a) : 32; }
inline uint popcount(uint a) { return __builtin_popcount(a); }
inline uint reverse_bits(uint a) { return __builtin_bitreverse32(a); }
template <class T> T extract_bits(T a, uint start, uint count) {
    SHADERLIFT_ONLY(is_word);
    return count ? T(uint(a) << ((32 - start - count) & 31)) >> ((32 - count) & 31) : 0;
}

#define SHADERLIFT_MATH(name, formula) \
    template <class T> T name(T value) { SHADERLIFT_ONLY(is_float); double a = value; return T(formula); }
SHADERLIFT_MATH(abs, __builtin_fabs(a))
SHADERLIFT_MATH(floor, __builtin_floor(a))
SHADERLIFT_MATH(ceil, __builtin_ceil(a))
SHADERLIFT_MATH(trunc, __builtin_trunc(a))
SHADERLIFT_MATH(rint, __builtin_rint(a))
SHADERLIFT_MATH(sqrt, __builtin_sqrt(a))
SHADERLIFT_MATH(rsqrt, 1 / __builtin_sqrt(a))
SHADERLIFT_MATH(exp2, __builtin_exp2(a))
SHADERLIFT_MATH(log2, __builtin_log2(a))
template <class T> bool isunordered(T a, T b) { SHADERLIFT_ONLY(is_float); return a != a || b != b; }
template <class T> T fma(T a, T b, T c) {
    SHADERLIFT_ONLY(is_float);
    if constexpr (shaderlift::same<T, half>) return T(double(a) * double(b) + double(c));
    else return __builtin_fmaf(a, b, c);
}

namespace precise {
#define SHADERLIFT_SINGLE static_assert(shaderlift::same<T, float>, "precise and fast functions take only floats")
template <class T> T min(T a, T b) { SHADERLIFT_SINGLE; return a != a || b < a || (a == b && __builtin_signbit(b)) ? b : a; }
template <class T> T max(T a, T b) { SHADERLIFT_SINGLE; return a != a || b > a || (a == b && __builtin_signbit(a)) ? b : a; }
template <class T> T clamp(T a, T least, T most) { return min(max(a, least), most); }
}

namespace fast {
template <class T> T divide(T a, T b) { SHADERLIFT_SINGLE; return a / b; }
template <class T> T sqrt(T a) { SHADERLIFT_SINGLE; return T(__builtin_sqrt(a)); }
template <class T> T sin(T a) { SHADERLIFT_SINGLE; return T(__builtin_sin(a)); }
template <class T> T cos(T a) { SHADERLIFT_SINGLE; return T(__builtin_cos(a)); }
}

// Threads take turns, so plain accesses are atomic.
template <class T> struct atomic { T held; };
typedef atomic<uint> atomic_uint;
typedef atomic<int> atomic_int;
typedef atomic<ulong> atomic_ulong;
#if __METAL_VERSION__ >= 320
enum memory_order { memory_order_relaxed, memory_order_seq_cst };
#else
enum memory_order { memory_order_relaxed };
#endif

#define SHADERLIFT_ATOMIC(space, name, formula) \
    template <class T> T atomic_##name##_explicit(space atomic<T>* place, T b, memory_order) { \
        SHADERLIFT_ONLY(is_word); T a = place->held; place->held = formula; return a; \
    }
#define SHADERLIFT_ATOMICS(space) \
    SHADERLIFT_ATOMIC(space, fetch_add, T(uint(a) + uint(b))) \
    SHADERLIFT_ATOMIC(space, fetch_min, min(a, b)) \
    SHADERLIFT_ATOMIC(space, fetch_max, max(a, b)) \
    SHADERLIFT_ATOMIC(space, fetch_and, a & b) \
    SHADERLIFT_ATOMIC(space, fetch_or, a | b) \
    SHADERLIFT_ATOMIC(space, fetch_xor, a ^ b) \
    SHADERLIFT_ATOMIC(space, exchange, b) \
    inline uint atomic_load_explicit(space atomic_uint* place, memory_order) { return place->held; } \
    inline void atomic_store_explicit(space atomic_uint* place, uint value, memory_order) { place->held = value; } \
    inline bool atomic_compare_exchange_weak_explicit(space atomic_uint* place, uint* expected, uint value, memory_order, memory_order) { \
        return shaderlift::exchange_weakly((uint*)&place->held, expected, value); \
    }

}

namespace shaderlift {

// Fails now and then for no reason, as a weak exchange may.
inline bool exchange_weakly(uint* place, uint* expected, uint value) {
    static uint calls;
    if (*place != *expected || ++calls % 3 == 0) {
        *expected = *place;
        return false;
    }
    *place = value;
    return true;
}

}

namespace metal {

SHADERLIFT_ATOMICS(device)
SHADERLIFT_ATOMICS(threadgroup)
inline void atomic_min_explicit(device atomic_ulong* place, ulong b, memory_order) { place->held = min(ulong(place->held), b); }
inline void atomic_max_explicit(device atomic_ulong* place, ulong b, memory_order) { place->held = max(ulong(place->held), b); }

enum class mem_flags { mem_none = 0, mem_device = 1, mem_threadgroup = 2, mem_texture = 4 };
constexpr mem_flags operator|(mem_flags a, mem_flags b) { return mem_flags(int(a) | int(b)); }
inline void simdgroup_barrier(mem_flags) { shaderlift::exchange(0u); }
inline void threadgroup_barrier(mem_flags) {
    shaderlift::HostCall call;
    call.lane->barrier(call.lane);
}
#if __METAL_VERSION__ >= 320
enum thread_scope { thread_scope_threadgroup, thread_scope_device };
inline void atomic_thread_fence(mem_flags, memory_order, thread_scope) {}
#endif

struct simd_vote {
    typedef ulong vote_t;
    explicit operator vote_t() const { return lanes; }
    vote_t lanes;
};
inline uint simd_or(uint a) { return shaderlift::or_of(shaderlift::exchange(a)); }
inline simd_vote simd_ballot(bool condition) {
    const shaderlift::Exchange* met = shaderlift::exchange(uint(condition) << shaderlift::current->index);
    return {shaderlift::or_of(met) | met->elsewhere};
}
inline simd_vote simd_active_threads_mask() { return {shaderlift::exchange(0u)->active}; }
inline bool simd_any(bool condition) { return simd_ballot(condition).lanes != 0; }
inline bool simd_all(bool condition) { return !simd_any(!condition); }
inline bool simd_is_helper_thread() { return shaderlift::current->is_helper; }
template <class T> T simd_shuffle(T a, ushort lane) {
    static_assert(shaderlift::is_word<T> || shaderlift::is_float<T>, "Metal moves no such type between lanes");
    return shaderlift::value_of<T>(shaderlift::exchange(a), lane);
}
template <class T> T simd_broadcast(T a, ushort lane) { return simd_shuffle(a, lane); }
template <class T> T simd_shuffle_xor(T a, ushort mask) { return simd_shuffle(a, shaderlift::current->index ^ mask); }
template <class T> T simd_broadcast_first(T a) { return simd_shuffle(a, ctz(uint(simd_active_threads_mask().lanes))); }
template <class T> T quad_shuffle_xor(T a, ushort mask) { return simd_shuffle(a, shaderlift::current->index ^ mask); }
template <class T> T quad_broadcast(T a, ushort lane) { return simd_shuffle(a, (shaderlift::current->index & ~3) | lane); }

inline float dfdx(float a) { return shaderlift::across_quad<float>(shaderlift::exchange(a), 1); }
inline float dfdy(float a) { return shaderlift::across_quad<float>(shaderlift::exchange(a), 2); }
inline void discard_fragment() { shaderlift::current->is_helper = 1; }
inline float2 get_sample_position(uint sample) {
    const float* place = shaderlift::current->sample_positions[sample % 4];
    return float2(place[0], place[1]);
}

namespace interpolation {
struct perspective;
struct no_perspective;
}

template <class T, class> struct interpolant {
    T interpolate_at_center() const { return interpolate_at_offset(float2(0.5f)); }
    T interpolate_at_centroid() const {
        return interpolate_at_offset(float2(shaderlift::current->centroid[0], shaderlift::current->centroid[1]));
    }
    T interpolate_at_sample(uint sample) const { return interpolate_at_offset(get_sample_position(sample)); }
    T interpolate_at_offset(float2 from_corner) const {
        uint words[4];
        shaderlift::HostCall call;
        call.lane->interpolate(call.lane, input, from_corner.x, from_corner.y, words);
        return shaderlift::from_words<T>(words);
    }
    uint input;
};

#if __METAL_VERSION__ >= 400
enum class vertex_index { first, second, third };
template <class T> struct vertex_value {
    T get(vertex_index corner) const { return held[int(corner)]; }
    T held[3];
};
#endif

}

#include <metal_mesh>
#include <metal_texture>

#pragma clang attribute pop
#pragma GCC poison double goto
