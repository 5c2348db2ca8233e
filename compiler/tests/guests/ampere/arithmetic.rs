use shaderlift_ir::Op;

use super::kernel;
use crate::nvidia::{bits, long, words};

const ONE_TWO: u32 = 0x4000_3c00;
const THREE_FOUR: u32 = 0x4400_4200;

#[test]
fn an_immediate_has_no_modifier_bits() {
    let body = "POPC R8, 0x800000ff; HADD2 R9, R4, 0xc000bc00; FADD R10, RZ, 0xc0000000; IADD3 R11, PT, PT, RZ, 0x80000001, RZ, !PT, !PT";
    assert_eq!(kernel(body).result([THREE_FOUR, 0, 0, 0]), [9, 0x4000_4000, bits(-2.0), 0x8000_0001]);
}

#[test]
fn the_two_carries_are_thresholds() {
    let body = "IADD3 R8, P0, P1, R4, R5, R6, !PT, !PT; SEL R9, RZ, 1, !P0; SEL R10, RZ, 1, !P1
        IADD3.X R11, PT, PT, R7, RZ, RZ, P0, P1";
    kernel(body).agrees(|[a, b, c, d]| {
        let sum = u64::from(a) + u64::from(b) + u64::from(c);
        [sum as u32, (sum >= 1 << 32).into(), (sum >= 1 << 33).into(), d.wrapping_add((sum >> 32) as u32)]
    });
}

#[test]
fn under_x_a_negated_operand_is_inverted() {
    let body = "IADD3 R8, P0, PT, R4, -R6, RZ, !PT, !PT; IADD3.X R9, PT, PT, R5, -R7, RZ, P0, !PT
        IADD3 R10, P1, PT, RZ, -R4, RZ, !PT, !PT; IMAD.X R11, PT, RZ, RZ, -R5, P1";
    assert_eq!(kernel(body).count(Op::ULe), 0);
    kernel(body).agrees(|[a, b, c, d]| words(long(a, b).wrapping_sub(long(c, d)), long(a, b).wrapping_neg()));
}

#[test]
fn lea_extends_a_sign_and_counts_a_negation_in_its_carry() {
    let body = "LEA R8, P0, R4, R6, RZ, 2, !PT; LEA.HI.X.SX32 R9, PT, R4, R7, RZ, 2, P0
        LEA R10, P1, R4, -R6, RZ, 4, !PT; LEA.HI.X R11, PT, R4, -R7, R5, 4, P1";
    kernel(body).agrees(|[a, b, c, d]| {
        words(long(c, d).wrapping_add((i64::from(a as i32) << 2) as u64), (long(a, b) << 4).wrapping_sub(long(c, d)))
    });
}

#[test]
fn long_products_add_a_pair_and_carry() {
    let body = "IMAD.WIDE.U32 R8, P0, R4, R5, R6, !PT; IMAD.HI.X R10, P1, R4, R5, R6, P0; SEL R11, RZ, 1, !P1";
    kernel(body).agrees(|[a, b, c, d]| {
        let (wide, carry) = (u64::from(a) * u64::from(b)).overflowing_add(long(c, d));
        let signed =
            u128::from((i64::from(a as i32) * i64::from(b as i32)) as u64) + u128::from(long(c, d)) + u128::from(carry);
        words(wide, (signed >> 32) as u64)
    });
}

#[test]
fn a_quotient_survives_a_reciprocal_that_errs() {
    for (start, scale) in [
        ("I2F.F32.U.32.RP", "IADD3 R2, PT, PT, R2, 0xffffffe, RZ, !PT, !PT"),
        ("I2F.F32.U.32", "FMUL R2, R2, 0x4f7ffffe"),
    ] {
        let body = format!(
            "{start} R2, R5; MUFU.RCP R2, R2; {scale}; F2I.U.32.F32.RZ R2, R2; MOV R10, R2
            IADD3 R14, PT, PT, -R5, RZ, RZ, !PT, !PT; IMAD R3, PT, R2, R14, RZ, !PT; IMAD.WIDE.U32 R12, PT, R2, R3, RZ, !PT; IADD3 R2, PT, PT, R2, R13, RZ, !PT, !PT
            IMAD.HI.U32 R8, PT, R2, R4, RZ, !PT; IMAD R9, PT, R8, R14, R4, !PT
            ISETP.GE.U32.AND P0, PT, R9, R5, PT, PT; @P0 IADD3 R9, PT, PT, R9, -R5, RZ, !PT, !PT; @P0 IADD3 R8, PT, PT, R8, 1, RZ, !PT, !PT
            ISETP.GE.U32.AND P0, PT, R9, R5, PT, PT; @P0 IADD3 R9, PT, PT, R9, -R5, RZ, !PT, !PT; @P0 IADD3 R8, PT, PT, R8, 1, RZ, !PT, !PT"
        );
        let rows: Vec<_> = crate::nvidia::Random(3).rows(256).into_iter().filter(|row| row[1] != 0).collect();
        for (&[a, b, ..], [quotient, remainder, estimate, _]) in rows.iter().zip(kernel(&body).results(&rows)) {
            assert_eq!((quotient, remainder), (a / b, a % b), "{a} / {b}");
            // Three more steps of a single leave the estimate below 2^32 / b.
            assert!(f64::from(estimate) * f64::from(b) * (1.0 + 1.5 * f64::from(f32::EPSILON)) < 2f64.powi(32));
        }
    }
}

#[test]
fn long_comparisons_take_the_low_words_from_a_predicate() {
    let body = "ISETP.LE.U32.AND P0, PT, R4, R6, PT, PT; ISETP.LE.AND.X P0, P1, R5, R7, PT, P0; SEL R8, RZ, 1, !P0; SEL R9, RZ, 1, !P1";
    kernel(body).agrees(|[a, b, c, d]| {
        let holds = long(a, b) as i64 <= long(c, d) as i64;
        [holds.into(), (!holds).into(), 0, 0]
    });
}

#[test]
fn funnel_shifts_masks_and_extensions_clamp() {
    kernel("SHF.R.S64 R8, R4, R6, R5; SHF.L.W.U32.HI R9, R4, R6, R5; SGXT R10, R4, R7; BMSK R11, R6, R7").agrees(
        |[a, b, n, width]| {
            let extended = if width == 0 { 0 } else { (a << (32 - width.min(32))) as i32 >> (32 - width.min(32)) };
            let mask = ((1u64 << width.min(32)) - 1) << n.min(32);
            [
                (long(a, b) as i64 >> n.min(63)) as u32,
                (long(a, b) << (n & 31) >> 32) as u32,
                extended as u32,
                mask as u32,
            ]
        },
    );
}

#[test]
fn predicate_logic_reads_before_it_writes() {
    // P0 = P0 xor P1 and P1 = P0 and P1, on the old P0.
    kernel("R2P R4, 3; PLOP3 P0, P1, P0, P1, PT, 7, 4, 0xc0; P2R R8, RZ, 3")
        .agrees(|[a, ..]| [(a & 1) + (a >> 1 & 1), 0, 0, 0]);
}

#[test]
fn two_source_halves_take_the_wide_operand_in_every_form() {
    let retarget = |form: u8| {
        kernel("HADD2 R8, R4, 0x3c003c00").with(|program| {
            let at = program.code.chunks(16).position(|word| word[0] == 0x30).unwrap() * 16;
            program.code[at + 1] = program.code[at + 1] & !0x0e | form << 1;
            program.code[at + 8] = 5;
        })
    };
    for form in [2, 4] {
        assert_eq!(retarget(form).result([ONE_TWO, THREE_FOUR, 0, 0])[0], 0x4200_4000);
    }
}

#[test]
fn half_swizzles_apply_to_constants_too() {
    let body = "HMUL2 R8, R4, c[1][0].H1_H1; HADD2 R9, R4, c[1][4].F32; HFMA2.H0_NH1 R10, R4, R5, RZ; HMNMX2 R11, -R4, R5.H0_H0, PT";
    let result = kernel(body).bank(1, &[THREE_FOUR, bits(0.5)]).result([ONE_TWO, THREE_FOUR, 0, 0]);
    assert_eq!(result, [0x4800_4400, 0x4100_3e00, 0x4600_c400, 0xc000_bc00]);
}

#[test]
fn conversions_choose_halves_and_pack() {
    let body =
        "MUFU.SQRT.F16 R8, R4.H1; F2I.S.32.F16 R9, -R4.H1; F2FP.MERGE_C R10, RZ, R5, R4; F2IP.U8.RZ R11, R5, R6, R4";
    assert_eq!(kernel(body).result([THREE_FOUR, bits(2.0), bits(300.0), 0]), [0x4000, !3, 0x4200_4000, 0x4200_02ff]);
    let directed = "F2F.F16.F32.RZ R8, R4; I2F.F32.U.32.RP R9, R5; FADD.RM R10, R6, -R7; FMUL.D4 R11, R6, R6";
    assert_eq!(
        kernel(directed).result([bits(1e9), 0x0100_0001, bits(1.0), bits(1e-20)]),
        [0x7bff, bits(16777218.0), 0x3f7f_ffff, bits(0.25)]
    );
}

#[test]
fn sines_take_turns_and_only_their_fraction() {
    let [sine, cosine, ..] =
        kernel("MUFU.SIN R8, R4; MUFU.COS R9, R4").result([bits(2097152.0 + 0.25), 0, 0, 0]).map(f32::from_bits);
    assert!((sine - 1.0).abs() < 1e-6 && cosine.abs() < 1e-6);
}

#[test]
fn flushing_and_zero_factors_follow_their_bits() {
    let body = "FSET.BF.NE.FTZ.AND R8, R4, RZ, PT; FSET.BF.NE.AND R9, R4, RZ, PT; FFMA.FMZ R10, RZ, R5, R6; FMNMX.NAN R11, R6, R7, PT";
    assert_eq!(
        kernel(body).result([1, bits(f32::INFINITY), bits(2.0), 0xffc0_0000]),
        [0, bits(1.0), bits(2.0), 0x7fff_ffff]
    );
}

#[test]
fn the_uniform_datapath_has_registers_and_predicates_of_its_own() {
    let body = "ULDC.64 UR4, c[1], [0]; UIADD3 UR6, UP0, UPT, UR4, UR5, URZ, !UPT, !UPT; UISETP.EQ.AND UP2, UPT, UR6, 1, UPT, UPT
        @UP0 UMOV UR7, 9; @!UP0 UMOV UR7, 8; UP2R UR8, URZ, 0x5; MOV R8, UR6; MOV R9, UR7; MOV R10, UR8; MOV R11, R4";
    assert_eq!(kernel(body).bank(1, &[u32::MAX, 2]).result([6, 0, 0, 0]), [1, 9, 5, 6]);
}

#[test]
fn packing_makes_bfloats_and_clears_negative_numbers() {
    let body = "F2FP.BF16.PACK_AB R8, R4, R5, RZ; F2FP.BF16.PACK_AB.RZ R9, R4, R6, RZ
        F2FP.RELU.PACK_AB R10, R7, R4, RZ; F2FP.RELU.BF16.PACK_AB R11, R7, R6, RZ";
    // The first two lie halfway between two bfloats.
    let row = [0xbf81_8000, 0x3f80_8000, 0xff80_0001, bits(1.5)];
    assert_eq!(kernel(body).result(row), [0xbf82_3f80, 0xbf81_7fff, 0x3e00_0000, 0x3fc0_7fff]);
}

#[test]
fn a_sine_of_converted_radians_is_one_sine() {
    let subject = kernel("FMUL.FTZ.RZ R2, R4, 0x3e22f983; MUFU.SIN R8, R2");
    assert_eq!(subject.count(Op::FMul), 0);
    assert!((f32::from_bits(subject.result([bits(2.0), 0, 0, 0])[0]) - 2f32.sin()).abs() < 1e-6);
}

#[test]
fn a_half_product_is_the_same_on_the_matrix_unit_and_relu_clears_negative_ones() {
    let body = "HFMA2.MMA R8, R4, R5, R4; HFMA2.RELU R9, R4, R5, R6; HFMA2.MMA.RELU R10, R4, R5, R6";
    let minus_four_twice = 0xc400_c400;
    let result = kernel(body).result([ONE_TWO, THREE_FOUR, minus_four_twice, 0]);
    assert_eq!(result, [0x4900_4400, 0x4400_0000, 0x4400_0000, 0]);
}

#[test]
fn halves_are_multiplied_by_either_pair_of_bytes() {
    let body = "IDP.2A_LO.S.S R8, R4, R5, R6; IDP.2A_HI.U.U R9, R4, R5, R6; IDP.2A_HI.S.U R10, R4, R5, R6";
    assert_eq!(kernel(body).result([0xfffe_0003, 0x0405_ff02, 100, 0]), [108, 262_251, 107, 0]);
}

#[test]
fn integers_saturate_as_they_narrow() {
    let body = "I2I.U.16.S32.SAT R8, R4; I2I.S.8.S32.SAT R9, R4
        I2IP.S8.S32.SAT R10, R4, R5, R6; I2IP.U8.S32.SAT R11, R4, R5, R6";
    kernel(body).agrees(|[a, b, c, _]| {
        let clamp = |word: u32, least: i32, most: i32| (word as i32).clamp(least, most) as u32;
        let packed = |least, most| c << 16 | (clamp(a, least, most) & 0xff) << 8 | clamp(b, least, most) & 0xff;
        [clamp(a, 0, 0xffff), clamp(a, -128, 127), packed(-128, 127), packed(0, 255)]
    });
}

#[test]
fn floats_pack_into_signed_bytes() {
    let body = "F2IP.S8.RZ R8, R4, R5, R6; F2IP.S8.RELU R9, R4, R5, R6; F2IP.S8.HI R10, R5, R4, R6";
    let result = kernel(body).result([bits(-300.0), bits(2.75), 0x1234_5678, 0]);
    assert_eq!(result, [0x5678_8002, 0x5678_0003, 0x1234_0380, 0]);
}

#[test]
fn a_nan_converts_to_the_top_bit_unless_ntz_makes_it_zero() {
    let body = "F2I.S.32.F32 R8, R4; F2I.S.32.F32.NTZ R9, R4; F2I.U.32.F32 R10, R4";
    assert_eq!(kernel(body).result([bits(f32::NAN), 0, 0, 0]), [1 << 31, 0, 1 << 31, 0]);
}

/// DSETP has MIN and MAX in the places of the comparisons that are always false and always true.
#[test]
fn the_lesser_and_greater_double_are_numbers_where_either_is() {
    let body = "DSETP.F.AND P0, P1, R4, R6, PT; DSETP.T.AND P2, PT, R4, R6, PT
        SEL R8, RZ, 1, !P0; SEL R9, RZ, 1, !P2; SEL R10, RZ, 1, !P1";
    let cases = [
        (1.0, 2.0, [1, 0, 0]),
        (2.0, -3.0, [0, 1, 0]),
        (-0.0, 0.0, [1, 0, 0]),
        (0.0, -0.0, [0, 1, 0]),
        (1.0, f64::NAN, [1, 1, 0]),
        (f64::NAN, 1.0, [0, 0, 0]),
        (f64::NAN, f64::NAN, [0, 0, 1]),
    ];
    for (x, y, expected) in cases {
        assert_eq!(kernel(body).result(words(f64::to_bits(x), f64::to_bits(y)))[..3], expected, "{x} and {y}");
    }
}

#[test]
fn a_predicate_that_takes_both_carries_holds_the_first() {
    let body = "IADD3 R8, P0, P0, R4, R5, RZ, !PT, !PT; SEL R9, RZ, 1, !P0";
    assert_eq!(kernel(body).result([u32::MAX, 3, 0, 0]), [2, 1, 0, 0]);
}
