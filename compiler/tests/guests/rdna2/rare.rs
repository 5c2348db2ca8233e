//! Arithmetic that few compilers emit.

use super::*;

#[test]
fn a_lighting_product_is_the_lowest_float_where_nothing_is_lit() {
    for (operands, expected) in [("2.0, 4.0, 1.0", 8.0), ("0, 0x7f800000, 1.0", 0.0), ("2.0, 4.0, -1.0", f32::MIN)] {
        gives(&format!("v_mullit_f32 v1, {operands}"), f32::to_bits(expected));
    }
}

#[test]
fn sliding_sums_compare_each_window_of_four_bytes() {
    let window = [9u8, 200, 3, 77, 0, 255, 18, 40];
    let reference = [10u8, 0, 90, 250];
    let word = |bytes: &[u8]| u32::from_le_bytes(bytes.try_into().unwrap());
    let sum = |start: usize, is_masked: bool| -> u32 {
        let pairs = window[start..].iter().zip(reference).filter(|&(_, own)| !is_masked || own != 0);
        pairs.map(|(&other, own)| u32::from(other.abs_diff(own))).sum()
    };
    let operands = format!(
        "v_mov_b32 v2, {}; v_mov_b32 v3, {}; v_mov_b32 v4, {}; v_mov_b32 v8, 1; v_mov_b32 v9, 2; v_mov_b32 v10, 3
        v_mov_b32 v11, 4",
        word(&window[..4]),
        word(&window[4..]),
        word(&reference)
    );
    for (name, is_masked) in [("v_qsad_pk_u16_u8", false), ("v_mqsad_pk_u16_u8", true)] {
        let source = format!("{operands}; {name} v[12:13], v[2:3], v4, v[8:9]; v_mov_b32 v1, v13");
        gives(&source, (sum(2, is_masked) + 2) | sum(3, is_masked) << 16);
    }
    gives(&format!("{operands}; v_mqsad_u32_u8 v[12:15], v[2:3], v4, v[8:11]; v_mov_b32 v1, v15"), sum(3, true) + 4);
}

#[test]
fn the_segments_of_two_over_pi_reduce_a_large_angle() {
    let segment = |angle: f64, number: u32| {
        let source = format!(
            "v_mov_b32 v2, 0; v_mov_b32 v3, {}; v_trig_preop_f64 v[4:5], v[2:3], {number}
            v_cmp_eq_u32 vcc_lo, 0, v0; v_cndmask_b32 v1, v5, v4, vcc_lo",
            angle.to_bits() >> 32
        );
        let words = execute(&lift(&kernel(32, &source), 32).unwrap());
        f64::from_bits(u64::from(words[1]) << 32 | u64::from(words[0]))
    };
    assert_eq!(segment(1.0, 0) + segment(1.0, 1), std::f64::consts::FRAC_2_PI);
    for power in [60, 300, 900] {
        let angle = 2f64.powi(power);
        let quarter_turns: f64 = (0..3).map(|number| (angle * segment(angle, number)) % 4.0).sum();
        assert!(((quarter_turns * std::f64::consts::FRAC_PI_2).sin() - angle.sin()).abs() < 1e-12, "2^{power}");
    }
}

#[test]
fn a_float_mode_may_come_from_a_register() {
    // Words 0 to 3 hold their numbers, which are those of the rounding modes.
    for (mode, expected) in [(0, 1f32), (1, 1f32.next_up()), (3, 1f32)] {
        let source = format!(
            "s_buffer_load_dword s8, s[0:3], {}; s_setreg_b32 hwreg(HW_REG_MODE, 0, 2), s8; v_mov_b32 v2, 1.0
            v_add_f32 v1, 0x30000000, v2",
            4 * mode
        );
        gives(&source, expected.to_bits());
    }
}
