// The textures and samplers of the stand-in for <metal_stdlib>.
#pragma once

namespace metal {

enum class access { sample, read, write, read_write };
enum class component { x, y, z, w };
#if __METAL_VERSION__ >= 320
enum memory_coherence { memory_coherence_threadgroup, memory_coherence_device };
#else
enum memory_coherence { memory_coherence_threadgroup };
#endif

struct bias { explicit bias(float value) : value(value) {} float value; };
struct level { explicit level(float value) : value(value) {} float value; };
struct min_lod_clamp { explicit min_lod_clamp(float value) : value(value) {} float value; };

// Argument buffers hold these, and clang copies out of an address space only through a constructor that names it.
#define SHADERLIFT_HANDLE(name) \
    name(const name& other) : id(other.id) {} \
    name(constant name& other) : id(other.id) {} \
    name(const device name& other) : id(other.id) {} \
    ulong id;

struct sampler { SHADERLIFT_HANDLE(sampler) };

}

namespace shaderlift {

enum Kind { Flat, Volume, Cube, Multisampled, Buffer };

template <Kind K, int N> struct Gradients {
    Gradients(Vector<float, N> dx, Vector<float, N> dy) : dx(dx), dy(dy) {}
    Vector<float, N> dx, dy;
};

// Every method asserts that Metal's type of this kind, access and element has it.
template <Kind K, bool Arrayed, bool Depth, class T, metal::access A, metal::memory_coherence = metal::memory_coherence_threadgroup>
struct Texture {
    SHADERLIFT_HANDLE(Texture)

    static constexpr int axes = K == Volume || K == Cube ? 3 : 2;
    static constexpr bool has_levels = K != Multisampled && K != Buffer;
    using Place = Vector<float, axes>;
    using Texel = Vector<T, 4>;

    // After the coordinates come the layer of an array, a reference, and then options in Metal's order.
    template <class... Rest> auto sample(metal::sampler with, Place at, Rest... rest) const {
        return narrowed(filtered<false, 0>(Sample, with, at, rest...));
    }
    template <class... Rest> T sample_compare(metal::sampler with, Place at, Rest... rest) const {
        return filtered<true, 0>(Sample, with, at, rest...).x;
    }
    template <class... Rest> Texel gather(metal::sampler with, Place at, Rest... rest) const {
        static_assert(K != Volume, "a volume has no gather");
        return filtered<false, offset_rank>(Gather, with, at, rest...);
    }
    template <class... Rest> Texel gather_compare(metal::sampler with, Place at, Rest... rest) const {
        return filtered<true, offset_rank>(Gather, with, at, rest...);
    }
    float calculate_clamped_lod(metal::sampler with, Place at) const { return levels_of_detail(with, at).x; }
    float calculate_unclamped_lod(metal::sampler with, Place at) const { return levels_of_detail(with, at).y; }

    template <class At, class... Rest> auto read(At at, Rest... rest) const {
        static_assert(A != metal::access::write, "the texture is write-only");
        static_assert(sizeof...(Rest) >= Arrayed + (K == Multisampled) && sizeof...(Rest) <= Arrayed + (K != Buffer));
        return narrowed(from_words<Texel>(run(located(Read, at, rest...)).data));
    }
    template <class At, class... Rest> void write(Texel texel, At at, Rest... rest) {
        static_assert(A == metal::access::write || A == metal::access::read_write, "the texture is read-only");
        static_assert(sizeof...(Rest) == Arrayed && K != Multisampled && !Depth);
        store(located(Write, at, rest...), texel);
    }
    void fence() { static_assert(A == metal::access::read_write, "only a read-write texture has a fence"); }

    template <class... Level> uint get_width(Level... mip) const { return size(mip...).data[0]; }
    template <class... Level> uint get_height(Level... mip) const { static_assert(K != Buffer); return size(mip...).data[1]; }
    template <class... Level> uint get_depth(Level... mip) const { static_assert(K == Volume); return size(mip...).data[2]; }
    uint get_array_size() const { static_assert(Arrayed); return size().data[3]; }
    uint get_num_mip_levels() const { static_assert(has_levels); return size().mip; }
    // A case has no multisampled texture.
    uint get_num_samples() const { static_assert(K == Multisampled); return 1; }

#if __METAL_VERSION__ >= 310
#define SHADERLIFT_TEXTURE_ATOMIC(result, element, name, formula) \
    template <class At> result atomic_##name(At at, Texel operand) { \
        static_assert(!Arrayed && same<T, element>); \
        return result(update(located(Read, at), [b = operand.x](T& a) { a = formula; })); \
    } \
    template <class At> result atomic_##name(At at, uint layer, Texel operand) { \
        static_assert(Arrayed && same<T, element>); \
        return result(update(located(Read, at, layer), [b = operand.x](T& a) { a = formula; })); \
    }
    SHADERLIFT_TEXTURE_ATOMIC(Texel, uint, fetch_add, a + b)
    SHADERLIFT_TEXTURE_ATOMIC(Texel, uint, fetch_min, metal::min(a, b))
    SHADERLIFT_TEXTURE_ATOMIC(Texel, uint, fetch_max, metal::max(a, b))
    SHADERLIFT_TEXTURE_ATOMIC(Texel, uint, fetch_and, a & b)
    SHADERLIFT_TEXTURE_ATOMIC(Texel, uint, fetch_or, a | b)
    SHADERLIFT_TEXTURE_ATOMIC(Texel, uint, fetch_xor, a ^ b)
    SHADERLIFT_TEXTURE_ATOMIC(Texel, uint, exchange, b)
    SHADERLIFT_TEXTURE_ATOMIC(void, ulong, min, metal::min(a, b))
    SHADERLIFT_TEXTURE_ATOMIC(void, ulong, max, metal::max(a, b))
    template <class At> bool atomic_compare_exchange_weak(At at, Texel* expected, Texel value) {
        static_assert(!Arrayed);
        return exchange_at(located(Read, at), expected, value);
    }
    template <class At> bool atomic_compare_exchange_weak(At at, uint layer, Texel* expected, Texel value) {
        static_assert(Arrayed);
        return exchange_at(located(Read, at, layer), expected, value);
    }
#endif

private:
    static constexpr int offset_rank = 2;

    static auto narrowed(Texel texel) {
        if constexpr (Depth) return texel.x;
        else return texel;
    }

    TextureCall run(TextureCall call) const {
        call.texture = id;
        HostCall host;
        host.lane->texture(host.lane, &call);
        return call;
    }

    template <class... Level> TextureCall size(Level... mip) const {
        static_assert(sizeof...(Level) <= has_levels);
        TextureCall call = {};
        call.op = Size;
        ((call.mip = mip), ...);
        return run(call);
    }

    template <class At, class... Rest> static TextureCall located(TextureOp op, At at, Rest... rest) {
        static_assert(K != Cube && (K == Buffer ? same<At, uint> : same<At, Vector<uint, axes>>) && (same<Rest, uint> && ...));
        TextureCall call = {};
        const uint numbers[] = {rest..., 0, 0};
        call.op = op;
        call.layer = Arrayed ? numbers[0] : 0;
        call.mip = has_levels ? numbers[Arrayed] : 0;
        __builtin_memcpy(call.texel, &at, 4 * (K == Buffer ? 1 : axes));
        return call;
    }

    void store(TextureCall call, Texel texel) {
        call.op = Write;
        __builtin_memcpy(call.data, &texel, sizeof(call.data));
        run(call);
    }

    template <class Change> Texel update(TextureCall call, Change change) {
        static_assert(A == metal::access::read_write && K != Multisampled, "atomics need a read-write texture");
        const T old = from_words<T>(run(call).data);
        T changed = old;
        change(changed);
        store(call, make<T, 4>(changed));
        return make<T, 4>(old);
    }

    bool exchange_at(TextureCall call, Texel* expected, Texel value) {
        bool is_done;
        uint old = expected->x;
        update(call, [&](uint& held) { is_done = exchange_weakly(&held, &old, value.x); });
        expected->x = old;
        return is_done;
    }

    static TextureCall sampled(TextureOp op, metal::sampler with, Place at) {
        static_assert(A == metal::access::sample && has_levels, "the texture cannot be sampled");
        TextureCall call = {};
        call.op = op;
        call.sampler = with.id;
        __builtin_memcpy(call.coordinates, &at, 4 * axes);
        return call;
    }

    static void set_gradients(TextureCall& call, Place dx, Place dy) {
        __builtin_memcpy(call.dx, &dx, 4 * axes);
        __builtin_memcpy(call.dy, &dy, 4 * axes);
    }

    static void take_derivatives(TextureCall& call, Place at) {
        const Exchange* met = exchange(at);
        set_gradients(call, across_quad<Place>(met, 1), across_quad<Place>(met, 2));
    }

    float4 levels_of_detail(metal::sampler with, Place at) const {
        TextureCall call = sampled(Lod, with, at);
        take_derivatives(call, at);
        return from_words<float4>(run(call).data);
    }

    template <bool Compares, int Rank, class... Rest> Texel filtered(TextureOp op, metal::sampler with, Place at, Rest... rest) const {
        static_assert(Depth || !Compares, "only a depth texture compares");
        TextureCall call = sampled(op, with, at);
        call.compares = Compares;
        if (op == Sample && !((same<Rest, metal::level> || same<Rest, Gradients<K, axes>>) || ...)) take_derivatives(call, at);
        take<Arrayed, Compares, Rank>(call, rest...);
        return from_words<Texel>(run(call).data);
    }

    template <bool NeedsLayer, bool NeedsReference, int Rank> static void take(TextureCall&) {
        static_assert(!NeedsLayer && !NeedsReference, "an argument is missing");
    }

    template <bool NeedsLayer, bool NeedsReference, int Rank, class Next, class... Rest>
    static void take(TextureCall& call, Next next, Rest... rest) {
        if constexpr (NeedsLayer) {
            static_assert(same<Next, uint>, "a layer is expected");
            call.layer = next;
            take<false, NeedsReference, Rank>(call, rest...);
        } else if constexpr (NeedsReference) {
            static_assert(same<Next, float>, "a reference is expected");
            call.reference = next;
            take<false, false, Rank>(call, rest...);
        } else if constexpr (same<Next, metal::level> && Rank == 0) {
            call.detail = FromLevel;
            call.level_or_bias = next.value;
            take<false, false, offset_rank>(call, rest...);
        } else if constexpr (same<Next, metal::bias> && Rank == 0) {
            call.level_or_bias = next.value;
            take<false, false, 1>(call, rest...);
        } else if constexpr (same<Next, Gradients<K, axes>> && Rank == 0) {
            call.detail = FromGradients;
            set_gradients(call, next.dx, next.dy);
            take<false, false, 1>(call, rest...);
        } else if constexpr (same<Next, metal::min_lod_clamp> && Rank <= 1) {
            call.min_level = next.value;
            take<false, false, offset_rank>(call, rest...);
        } else if constexpr (same<Next, Vector<int, axes>> && Rank <= offset_rank && K != Cube) {
            __builtin_memcpy(call.offset, &next, 4 * axes);
            take<false, false, offset_rank + 1>(call, rest...);
        } else {
            static_assert(same<Next, metal::component> && Rank == offset_rank + (K != Cube) && !Depth && sizeof...(Rest) == 0,
                          "Metal has no such overload");
            call.component = uint(next);
        }
    }
};

}

namespace metal {

typedef shaderlift::Gradients<shaderlift::Flat, 2> gradient2d;
typedef shaderlift::Gradients<shaderlift::Volume, 3> gradient3d;
typedef shaderlift::Gradients<shaderlift::Cube, 3> gradientcube;

#define SHADERLIFT_TEXTURE(name, kind, arrayed, depth, usual) \
    template <class T, access A = access::usual, memory_coherence C = memory_coherence_threadgroup> \
    using name = shaderlift::Texture<shaderlift::kind, arrayed, depth, T, A, C>;
SHADERLIFT_TEXTURE(texture2d, Flat, false, false, sample)
SHADERLIFT_TEXTURE(texture2d_array, Flat, true, false, sample)
SHADERLIFT_TEXTURE(texture3d, Volume, false, false, sample)
SHADERLIFT_TEXTURE(texturecube, Cube, false, false, sample)
SHADERLIFT_TEXTURE(texturecube_array, Cube, true, false, sample)
SHADERLIFT_TEXTURE(texture2d_ms, Multisampled, false, false, read)
SHADERLIFT_TEXTURE(texture2d_ms_array, Multisampled, true, false, read)
SHADERLIFT_TEXTURE(texture_buffer, Buffer, false, false, read)
SHADERLIFT_TEXTURE(depth2d, Flat, false, true, sample)
SHADERLIFT_TEXTURE(depth2d_array, Flat, true, true, sample)
SHADERLIFT_TEXTURE(depthcube, Cube, false, true, sample)
SHADERLIFT_TEXTURE(depthcube_array, Cube, true, true, sample)

}
