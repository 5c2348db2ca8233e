use shaderlift_ir::Op;

use super::kernel;
use crate::nvidia::{bits, long, words};

const NAN: u32 = 0x7fff_ffff;
const INFINITY: u32 = 0x7f80_0000;

#[test]
fn xmad_chains_are_multiplications() {
    let full = "XMAD.U.U R2, R4, R5, R6; XMAD.U.U.MRG R3, R4, R5.H1, RZ; XMAD.U.U.PSL.CBCC R8, R4.H1, R3.H1, R2";
    let short = "XMAD.U.U R2, R4, 0x9123, R6; XMAD.U.U.PSL R9, R4.H1, 0x9123, R2";
    let both = format!("{full}; {short}");
    assert_eq!((kernel(&both).count(Op::IMul), kernel(&both).count(Op::ShrU)), (2, 0));
    kernel(&both)
        .agrees(|[a, b, c, _]| [a.wrapping_mul(b).wrapping_add(c), a.wrapping_mul(0x9123).wrapping_add(c), 0, 0]);
}

#[test]
fn a_chain_whose_factor_changes_is_no_multiplication() {
    let body = "XMAD.U.U R2, R4, R5, RZ; XMAD.U.U.MRG R3, R4, R6.H1, RZ; XMAD.U.U.PSL.CBCC R8, R4.H1, R3.H1, R2";
    kernel(body).agrees(|[a, b, c, _]| {
        let cross = ((a & 0xffff) * (c >> 16)).wrapping_add((a >> 16) * (c & 0xffff));
        [((a & 0xffff) * (b & 0xffff)).wrapping_add(cross << 16), 0, 0, 0]
    });
}

#[test]
fn carry_pairs_are_long_sums_and_differences() {
    let body = "IADD R8.CC, R4, R6; IADD.X R9, R5, R7; IADD R10.CC, R4, -R6; IADD.X R11, R5, -R7";
    assert_eq!(kernel(body).count(Op::ULt) + kernel(body).count(Op::ULe), 0);
    kernel(body).agrees(|[a, b, c, d]| words(long(a, b).wrapping_add(long(c, d)), long(a, b).wrapping_sub(long(c, d))));
}

#[test]
fn a_carry_runs_through_three_words_and_past_a_guard() {
    let body = "IADD R8.CC, R4, R5; IADD.X R9.CC, R6, R7; IADD.X R10, RZ, RZ
        ISETP.LT.AND P0, PT, R4, RZ, PT; @P0 IADD RZ.CC, R4, R4; IADD.X R11, RZ, RZ";
    kernel(body).agrees(|[a, b, c, d]| {
        let (sum, carry) = long(a, c).overflowing_add(long(b, d));
        [sum as u32, (sum >> 32) as u32, carry.into(), (carry || (a as i32) < 0).into()]
    });
}

#[test]
fn long_comparisons_and_extremes_use_the_flags() {
    let body = "IADD RZ.CC, R4, -R6; ISET.LE.X.AND R8, R5, R7, PT; ISET.GT.U32.X.AND R9, R5, R7, PT
        IMNMX.XHI R11.CC, R5, R7, PT; IMNMX.XLO R10, R4, R6, PT";
    kernel(body).agrees(|[a, b, c, d]| {
        let x = long(a, b);
        let y = long(c, d);
        let all = |holds: bool| if holds { u32::MAX } else { 0 };
        words(long(all(x as i64 <= y as i64), all(x > y)), (x as i64).min(y as i64) as u64)
    });
}

#[test]
fn lea_makes_a_long_address() {
    kernel("LEA PT, R8.CC, R4, R6, 3; LEA.HI.X PT, R9, R4, R7, R5, 3")
        .agrees(|[a, b, c, d]| words((long(a, b) << 3).wrapping_add(long(c, d)), 0));
}

#[test]
fn every_truth_table_is_right() {
    for first in (0..256).step_by(4) {
        let body: String = (0..4).map(|n| format!("LOP3 PT, R{}, R4, R5, R6, {};", 8 + n, first + n)).collect();
        assert_eq!(
            kernel(&body).result([0xf0, 0xcc, 0xaa, 0]).map(|word| word & 0xff),
            [0, 1, 2, 3].map(|n| first + n)
        );
    }
}

#[test]
fn fixed_and_computed_permutations_agree_with_the_definition() {
    let permute = |a: u32, b: u32, selector: u32| {
        let byte = |n: u32| (long(a, b) >> (8 * (selector >> (4 * n) & 7))) as u8;
        u32::from_le_bytes(
            [0, 1, 2, 3].map(|n| if selector >> (4 * n) & 8 == 0 { byte(n) } else { (byte(n) as i8 >> 7) as u8 }),
        )
    };
    for selector in (0..0x1_0000).step_by(1361).chain([0x3210, 0x7654, 0x9910, 0x8880, 0xbbbb, 0x5410, 0x4321, 0xba98])
    {
        kernel(&format!("PRMT R8, R4, {selector}, R5; PRMT R9, R4, R6, R5; PRMT.F4E R10, R4, R6, R5")).agrees(
            |[a, b, c, _]| [permute(a, b, selector), permute(a, b, c), (long(a, b) >> (8 * (c & 3))) as u32, 0],
        );
    }
}

#[test]
fn shifts_clamp_or_wrap() {
    kernel("SHL R8, R4, R5; SHR R9, R4, R5; SHR.U32.W R10, R4, R5; SHF.L.U64 R11, R4, R5, R6").agrees(
        |[a, n, c, _]| {
            let funnel = long(a, c).checked_shl(n).unwrap_or(0) >> 32;
            [a.checked_shl(n).unwrap_or(0), (a as i32 >> n.min(31)) as u32, a.wrapping_shr(n), funnel as u32]
        },
    );
}

#[test]
fn bit_fields_stop_at_the_end_of_the_word() {
    let body = "BFE.U32 R8, R4, R5; BFE R9, R4, R5; BFI R10, R4, R5, R6";
    assert_eq!(kernel(body).result([0x8765_4321, 0x101c, 0, 0]), [8, !7, 0x1000_0000, 0]);
    assert_eq!(kernel(body).result([0x8765_4321, 0x0428, 7, 0]), [0, u32::MAX, 7, 0]);
    assert_eq!(kernel(body).result([0x8765_4321, 0x0004, 7, 0]), [0, 0, 7, 0]);
}

#[test]
fn video_instructions_keep_each_sign() {
    let body = "VADD.S.U.SD.SAT R8, R4, R5, RZ; VABSDIFF.U.U.UD.ACC R9, R4.B1, R5.B2, R6
        VSET.LT.S.U R10, R4, R5, RZ; VSHR.S.SD.MRG_16H R11, R4.H1, 3, R6";
    kernel(body).agrees(|[a, b, c, _]| {
        let x = i64::from(a as i32);
        let y = i64::from(b);
        let difference = u32::from(((a >> 8) as u8).abs_diff((b >> 16) as u8));
        [
            (x + y).min(i32::MAX.into()) as u32,
            difference.wrapping_add(c),
            (x < y).into(),
            ((a as i32 >> 19) as u32) << 16 | c & 0xffff,
        ]
    });
}

#[test]
fn extremes_and_saturation_drop_a_nan() {
    let body = "FMNMX R8, R4, R5, PT; FMNMX R9, R5, R4, !PT; FADD.SAT R10, R4, R5";
    assert_eq!(kernel(body).result([NAN, bits(-3.0), 0, 0]), [bits(-3.0), bits(-3.0), 0, 0]);
}

#[test]
fn a_flushing_comparison_sees_a_denormal_as_zero_in_every_mode() {
    let body = "FSET.NE.FTZ.AND R8, R4, RZ, PT; FSET.NE.AND R9, R4, RZ, PT; FCMP.EQ.FTZ R10, R5, R6, R4
        FSETP.GT.FTZ.AND P0, PT, R4, RZ, PT; SEL R11, R5, R6, P0";
    assert_eq!(kernel(body).result([1, 5, 6, 0]), [0, u32::MAX, 5, 6]);
    assert_eq!(kernel("HSET2.NE.FTZ.AND R8, R4, RZ, PT").result([0x0400_03ff, 0, 0, 0])[0], 0xffff_0000);
}

#[test]
fn exact_mode_flushes_where_the_instruction_does() {
    let body = "FMUL.FTZ R8, R4, R5; FMUL R9, R4, R5; F2F.F32.F32.INT.RM R10, -R4; F2F.FTZ.F32.F32.INT.RM R11, -R4";
    assert_eq!(kernel(body).exact().result([3, bits(2.0), 0, 0]), [0, 6, bits(-1.0), bits(-0.0)]);
}

#[test]
fn a_zero_factor_beats_infinity_and_nan() {
    let body = "FMUL.FMZ R8, R4, R5; FFMA.FMZ R9, R6, R4, R7";
    assert_eq!(kernel(body).result([0, INFINITY, NAN, bits(2.5)]), [0, bits(2.5), 0, 0]);
}

#[test]
fn conversions_round_and_saturate() {
    let body = "I2F.F32.U.32.RP R8, R4; F2F.F16.F32.RZ R9, R5; F2I.S.32.F32.RZ R10, R5; F2I.U.16.F32.RM R11, R6";
    assert_eq!(
        kernel(body).result([0x0100_0001, bits(1e10), bits(-0.5), 0]),
        [bits(16777218.0), 0x7bff, i32::MAX as u32, 0]
    );
    assert_eq!(kernel("F2I.S.32.F32 R8, 0x40200000; F2I.S.32.F32 R9, R4").result([NAN, 0, 0, 0]), [2, 0, 0, 0]);
    // The rounding to a half survives the way back.
    assert_eq!(kernel("F2F.F16.F32 R2, R4; F2F.F32.F16 R8, R2").result([bits(2049.0), 0, 0, 0])[0], bits(2048.0));
}

#[test]
fn the_angle_comes_through_range_reduction() {
    let [sine, power, ..] = kernel("RRO.SINCOS R2, -R4; MUFU.SIN R8, R2; RRO.EX2 R2, R5; MUFU.EX2 R9, R2").result([
        bits(0.5),
        bits(3.0),
        0,
        0,
    ]);
    assert!((f32::from_bits(sine) + 0.5f32.sin()).abs() < 1e-6);
    assert_eq!(power, bits(8.0));
}

#[test]
fn halves_swizzle_and_merge() {
    let one_two = 0x4000_3c00;
    let three_four = 0x4400_4200;
    let body = "HADD2 R8, R4, -R5.H1_H1; MOV R9, R6; HMUL2.MRG_H1 R9, R4, R5; HADD2.F32 R10, -RZ, R5.H0_H0; HFMA2 R11, R4, R7.F32, R5";
    assert_eq!(
        kernel(body).result([one_two, three_four, 0xdead_beef, bits(2.0)]),
        [0xc000_c200, 0x4800_beef, bits(3.0), 0x4800_4500]
    );
}

#[test]
fn doubles_take_a_pair_and_an_immediate_is_the_high_word() {
    let [low, high, ..] = words(0.1f64.to_bits(), 0);
    let result = kernel("DFMA R8, R4, 0x40080000, -R4; DMNMX R10, R4, RZ, !PT").result([low, high, 0, 0]);
    assert_eq!(result, words(0.1f64.mul_add(3.0, -0.1).to_bits(), 0.1f64.to_bits()));
}

#[test]
fn predicates_go_to_a_register_and_back() {
    kernel("R2P.PR R4.B1, 0x7f; PSETP.XOR.AND P6, PT, P0, !P1, PT; P2R.PR.B2 R8, R5, 0x7d").agrees(|[a, b, ..]| {
        let predicates = (a >> 8) & 0x3f | ((a >> 8 ^ !a >> 9) & 1) << 6;
        [b & !0x7d_0000 | (predicates & 0x7d) << 16, 0, 0, 0]
    });
}

#[test]
fn a_three_way_sum_carries_two() {
    let body = "IADD3 R8.CC, R4, R6, R4; IADD3.X R9, R5, R7, R5; IADD3 R10.CC, -R4, 0xffffffff, -R6; IADD3.X R11, -R5, 0xffffffff, -R7";
    kernel(body).agrees(|[a, b, c, d]| {
        let sum = long(a, b).wrapping_mul(2).wrapping_add(long(c, d));
        let difference = u64::MAX.wrapping_sub(long(a, b)).wrapping_sub(long(c, d));
        [sum as u32, (sum >> 32) as u32, difference as u32, (difference >> 32) as u32]
    });
}

#[test]
fn a_conversion_that_would_magnify_a_denormal_flushes_it() {
    let body = "F2I.FTZ.S.32.F32.RP R8, R4; F2I.FTZ.S.32.F32.RM R9, R5; F2I.S.32.F32.RP R10, R4; F2F.FTZ.F32.F32.INT.RP R11, R4";
    assert_eq!(kernel(body).result([1, 0x8000_0001, 0, 0]), [0, 0, 1, 0]);
}

#[test]
fn a_division_is_checked_for_extreme_exponents() {
    let is_slow = |dividend: f32, divisor: f32| {
        kernel("FCHK.DIVIDE P0, R4, R5; @P0 MOV R8, 1").result([dividend.to_bits(), divisor.to_bits(), 0, 0])[0] == 1
    };
    assert!(!is_slow(-3.0, 7.0) && !is_slow(1e20, 1e-10));
    assert!(
        is_slow(1.0, 0.0)
            && is_slow(f32::NAN, 1.0)
            && is_slow(1e-35, 1.0)
            && is_slow(1.0, 1e38)
            && is_slow(1e30, 1e-30)
    );
}
