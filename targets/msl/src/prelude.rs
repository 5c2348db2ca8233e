//! Small functions that a source gets only if it calls them.
//!
//! Each stands for an expression that names an operand twice. As a call it names it once, so that the operand can be
//! folded into it.

#[derive(Clone, Copy)]
pub(crate) enum Routine {
    SignedAbs,
    FindLsb,
    FlushFloat,
    FlushHalf,
    OrderedNotEqual,
    ReduceAngle,
    CompareSwapDevice,
    CompareSwapShared,
    LodBias,
    StretchQuad,
    CubeGradient,
    AtCorner,
}

impl Routine {
    pub const ALL: [Self; 12] = {
        use Routine::*;
        [
            SignedAbs,
            FindLsb,
            FlushFloat,
            FlushHalf,
            OrderedNotEqual,
            ReduceAngle,
            CompareSwapDevice,
            CompareSwapShared,
            LodBias,
            StretchQuad,
            CubeGradient,
            AtCorner,
        ]
    };

    /// Returns the routine's definition, in which `SPACE` stands for the address space of a pointer.
    pub const fn source(self) -> &'static str {
        match self {
            Self::SignedAbs => concat!(
                "static inline uint signed_abs(uint a) { return select(a, 0u - a, int(a) < 0); }\n",
                "static inline ulong signed_abs(ulong a) { return select(a, 0ul - a, long(a) < 0); }\n",
            ),
            Self::FindLsb => "static inline uint find_lsb(uint a) { return select(ctz(a), ~0u, a == 0u); }\n",
            // This works on the bits, since reports differ on which of a GPU's float operations flush.
            Self::FlushFloat => concat!(
                "static inline float flush_denormal(float a) {\n",
                "\tuint bits = as_type<uint>(a);\n",
                "\treturn as_type<float>(select(bits, bits & 0x80000000u, (bits & 0x7f800000u) == 0u));\n",
                "}\n",
            ),
            Self::FlushHalf => concat!(
                "static inline half flush_denormal(half a) {\n",
                "\tuint bits = as_type<ushort>(a);\n",
                "\treturn as_type<half>(ushort(select(bits, bits & 0x8000u, (bits & 0x7c00u) == 0u)));\n",
                "}\n",
            ),
            Self::OrderedNotEqual => "static inline bool ordered_ne(float a, float b) { return a < b || a > b; }\n",
            // The fast sine gives 0 for a large angle. Two singles together hold 2 pi, so that no precision is lost.
            Self::ReduceAngle => concat!(
                "static inline float reduce_angle(float a) {\n",
                "\tfloat turns = rint(a * 0.15915494f);\n",
                "\treturn select(fma(turns, 1.7484555e-7f, fma(turns, -6.2831855f, a)), a, turns == 0.0f);\n",
                "}\n",
            ),
            // Metal has only the weak form, which may fail although the values are equal.
            Self::CompareSwapDevice | Self::CompareSwapShared => concat!(
                "static inline uint compare_swap(SPACE atomic_uint* place, uint value, uint expected) {\n",
                "\tuint old = expected;\n",
                "\twhile (!atomic_compare_exchange_weak_explicit(place, &old, value, memory_order_relaxed, ",
                "memory_order_relaxed) && old == expected) {}\n",
                "\treturn old;\n",
                "}\n",
            ),
            Self::LodBias => concat!(
                "static inline float lod_bias(constant uint* address, uint index) {\n",
                "\tulong table = as_type<ulong>(uint2(address[0], address[1]));\n",
                "\treturn table == 0ul ? 0.0f : reinterpret_cast<constant float*>(table)[index];\n",
                "}\n",
            ),
            // A query of the level takes no bias. Moving a quad's coordinates apart has the same effect.
            Self::StretchQuad => concat!(
                "static inline float stretch_quad(float a, float levels) {\n",
                "\treturn fma(a - quad_broadcast(a, 0), exp2(levels) - 1.0f, a);\n",
                "}\n",
            ),
            // Apple's GPUs do not project a gradient onto the face. They take two of its components as they are, and
            // the direction's major axis decides which two.
            Self::CubeGradient => concat!(
                "static inline float3 cube_gradient(float3 direction, float3 change) {\n",
                "\tbool is_x = abs(direction.x) >= precise::max(abs(direction.y), abs(direction.z));\n",
                "\tbool is_y = abs(direction.y) >= abs(direction.z);\n",
                "\tfloat growth = is_x ? change.x / direction.x : is_y ? change.y / direction.y : change.z / direction.z;\n",
                "\tfloat3 on_face = change - direction * growth;\n",
                "\treturn is_x ? on_face.yyz : is_y ? on_face.xzx : on_face.xyx;\n",
                "}\n",
            ),
            Self::AtCorner => concat!(
                "static inline float at_corner(vertex_value<float> input, uint corner) {\n",
                "\tfloat later = select(input.get(vertex_index::third), input.get(vertex_index::second), corner == 1u);\n",
                "\treturn select(later, input.get(vertex_index::first), corner == 0u);\n",
                "}\n",
            ),
        }
    }
}
