//! The modifiers that only Maxwell's own instructions have.

use crate::nvidia::encoding::modifiers::modifiers;

modifiers! {
    /// How IADD3 shifts the sum of its first two terms, by 16 bits, before it adds the third.
    ADD3_SHIFT: enum Add3Shift {
        None = 0 "",
        Right = 1 "RS",
        Left = 2 "LS",
    }

    /// The part of a source that IADD3 takes.
    ADD3_PART: enum Add3Part {
        Whole = 0 "",
        Low = 1 "H0",
        High = 2 "H1",
    }

    /// What XMAD adds to its product.
    XMAD_ADDEND: enum XmadAddend {
        /// The third source.
        Whole = 0 "",
        Low = 1 "CLO",
        High = 2 "CHI",
        /// The third source, corrected for negative factors.
        SignCorrected = 3 "CSFU",
        /// The third source, plus the second shifted left by 16 bits.
        WithSecond = 4 "CBCC",
    }

    /// Which word of a long number an instruction works on.
    WORD_POSITION: enum WordPosition {
        Only = 0 "",
        Low = 1 "XLO",
        Middle = 2 "XMED",
        High = 3 "XHI",
    }

    LOGIC: enum LogicOp {
        And = 0 "AND",
        Or = 1 "OR",
        Xor = 2 "XOR",
        PassSecond = 3 "PASS_B",
    }

    /// What LOP and LOP3 write to their predicate.
    LOGIC_TEST: enum LogicTest {
        False = 0 "",
        True = 1 "T",
        IsZero = 2 "Z",
        IsNotZero = 3 "NZ",
    }

    FUNNEL_TYPE: enum FunnelType {
        U32 = 0 "",
        U64 = 2 "U64",
        S64 = 3 "S64",
    }

    /// The part of a source that a video instruction takes.
    VIDEO_PART: enum VideoPart {
        Byte0 = 0 "B0",
        Byte1 = 1 "B1",
        Byte2 = 2 "B2",
        Byte3 = 3 "B3",
        Half0 = 4 "H0",
        Half1 = 5 "H1",
        Whole = 6 "",
    }

    /// How a video instruction combines its result with its third source.
    VIDEO_COMBINATION: enum VideoCombination {
        MergeHalf1 = 0 "MRG_16H",
        MergeHalf0 = 1 "MRG_16L",
        MergeByte0 = 2 "MRG_8B0",
        MergeByte2 = 3 "MRG_8B2",
        Add = 4 "ACC",
        Min = 5 "MIN",
        Max = 6 "MAX",
        None = 7 "",
    }

    /// How far VMAD shifts its result to the right.
    VMAD_SHIFT: enum VmadShift {
        None = 0 "",
        By7 = 1 "SHR_7",
        By15 = 2 "SHR_15",
    }

    /// What TEXS samples, and how.
    SHORT_SAMPLE: enum ShortSample {
        D1Zero = 0 "1D.LZ",
        D2 = 1 "2D",
        D2Zero = 2 "2D.LZ",
        D2Level = 3 "2D.LL",
        D2Compare = 4 "2D.DC",
        D2LevelCompare = 5 "2D.LL.DC",
        D2ZeroCompare = 6 "2D.LZ.DC",
        Array = 7 "2D_ARRAY",
        ArrayZero = 8 "2D_ARRAY.LZ",
        ArrayZeroCompare = 9 "2D_ARRAY.LZ.DC",
        D3 = 10 "3D",
        D3Zero = 11 "3D.LZ",
        Cube = 12 "CUBE",
        CubeLevel = 13 "CUBE.LL",
    }

    /// What TLDS fetches from, and how.
    SHORT_FETCH: enum ShortFetch {
        D1Zero = 0 "1D.LZ",
        D1Level = 1 "1D.LL",
        D2Zero = 2 "2D.LZ",
        D2ZeroOffset = 4 "2D.LZ.AOFFI",
        D2Level = 5 "2D.LL",
        D2Multisample = 6 "2D.LZ.MS",
        D3Zero = 7 "3D.LZ",
        ArrayZero = 8 "2D_ARRAY.LZ",
        D2LevelOffset = 12 "2D.LL.AOFFI",
    }
}
