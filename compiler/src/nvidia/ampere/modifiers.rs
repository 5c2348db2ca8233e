//! The modifiers that only Ampere's own instructions have.

use crate::nvidia::encoding::modifiers::modifiers;

modifiers! {
    FUNNEL_TYPE: enum FunnelType {
        S64 = 0 "S64",
        U64 = 1 "U64",
        S32 = 2 "S32",
        U32 = 3 "U32",
    }

    /// What IDP multiplies: the bytes of both sources, or the halves of the first by two bytes of the second.
    DOT_PRODUCT: enum DotProduct {
        Bytes = 0 "4A",
        HalvesByLowBytes = 1 "2A_LO",
        HalvesByHighBytes = 3 "2A_HI",
    }

    /// How REDUX combines the lanes' values.
    WARP_REDUCTION: enum WarpReduction {
        And = 0 "AND",
        Or = 1 "OR",
        Xor = 2 "XOR",
        Sum = 3 "SUM",
        Min = 4 "MIN",
        Max = 5 "MAX",
    }
}
