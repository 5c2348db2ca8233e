//! Places where the instruction set is easy to get wrong.

use super::*;

#[test]
fn cmpx_narrows_exec_and_leaves_vcc_alone() {
    let source = "s_mov_b32 vcc_lo, 77; v_cmpx_gt_u32 20, v0; v_cmpx_lt_u32 9, v0; v_mov_b32 v1, vcc_lo";
    check(32, source, |lane| if (10..20).contains(&lane) { 77 } else { untouched(lane) });
}

#[test]
fn carries_and_comparisons_are_zero_in_inactive_lanes() {
    for mask in ["v_add_co_u32 v2, s8, -1, -1", "v_cmp_eq_u32 s8, v0, v0"] {
        gives(&format!("s_mov_b32 exec_lo, 0xf0; {mask}; s_mov_b32 exec_lo, -1; v_mov_b32 v1, s8"), 0xf0);
    }
}

#[test]
fn the_high_halves_of_vcc_and_exec_are_plain_registers_in_wave32() {
    for counter in ["vcc_hi", "exec_hi"] {
        let turn = format!("v_cmp_eq_u32 vcc_lo, 3, v0; v_add_nc_u32 v1, 2, v1; s_sub_u32 {counter}, {counter}, 1");
        gives(&format!("s_mov_b32 {counter}, 5; again: {turn}; s_cmp_lg_u32 {counter}, 0; s_cbranch_scc1 again"), 10);
    }
}

#[test]
fn vcc_may_hold_an_address() {
    gives("s_mov_b32 vcc_lo, 40; s_mov_b32 vcc_hi, 1; s_load_dword s8, vcc, 4; v_mov_b32 v1, s8", 11);
}

#[test]
fn branches_on_masks_test_the_whole_wave() {
    check(64, "v_cmp_eq_u32 vcc, 50, v0; s_cbranch_vccz past; v_mov_b32 v1, 7; past:", |_| 7);
    let source = "s_mov_b32 s8, 1; v_cmpx_eq_u32 50, v0; s_cbranch_execz past; s_mov_b32 s8, 2
        past: s_mov_b64 exec, -1; v_mov_b32 v1, s8";
    check(64, source, |_| 2);
}

#[test]
fn a_spilled_mask_is_a_mask_again() {
    let source =
        "v_cmp_lt_u32 vcc, 40, v0; v_writelane_b32 v5, vcc_lo, 0; v_writelane_b32 v5, vcc_hi, 1; s_mov_b64 vcc, 0
        v_readlane_b32 s8, v5, 0; v_readlane_b32 s9, v5, 1; v_cndmask_b32 v1, 1, 2, s[8:9]";
    check(64, source, |lane| if lane > 40 { 2 } else { 1 });
}

#[test]
fn lanes_are_read_and_written_while_inactive() {
    let source = "s_mov_b64 exec, 0; v_readlane_b32 s8, v0, 45; v_writelane_b32 v1, s8, 3; s_mov_b64 exec, -1";
    check(64, source, |lane| if lane == 3 { 45 } else { 0 });
    gives(
        "v_add_nc_u32 v2, 9, v0; s_mov_b32 exec_lo, 0; v_readfirstlane_b32 s8, v2; s_mov_b32 exec_lo, -1; v_mov_b32 v1, s8",
        9,
    );
}

#[test]
fn exec_starts_with_the_threads_that_exist() {
    let stored = run(&kernel_with(64, 40, RSRC1, "s_bcnt1_i32_b64 s8, exec; v_mov_b32 v1, s8"));
    assert_eq!((stored[0], stored[39], stored[40]), (40, 40, untouched(40)));
    assert_eq!(run(&kernel_with(64, 40, RSRC1, "s_mov_b64 exec, -1; v_mov_b32 v1, 5"))[63], 5);
}

#[test]
fn mbcnt_adds_its_operand_and_counts_guest_lanes() {
    check(64, "s_mov_b32 s8, 0x55555555; v_mbcnt_lo_u32_b32 v1, s8, 7; v_mbcnt_hi_u32_b32 v1, s8, v1", |lane| {
        7 + lane.div_ceil(2)
    });
}

#[test]
fn a_scalar_load_reads_its_base_before_it_overwrites_it() {
    gives("s_mov_b32 s8, 16; s_mov_b32 s9, 1; s_load_dwordx8 s[8:15], s[8:9], 0; v_mov_b32 v1, s15", 11);
}

#[test]
fn either_addition_may_carry() {
    for terms in ["-1, 0", "-1, -1"] {
        gives(&format!("s_cmp_eq_u32 0, 0; s_addc_u32 s8, {terms}; s_cselect_b32 s8, 1, 0; v_mov_b32 v1, s8"), 1);
        gives(&format!("s_mov_b32 s8, -1; v_add_co_ci_u32 v2, s9, {terms}, s8; v_cndmask_b32 v1, 0, 1, s9"), 1);
    }
}

#[test]
fn only_signed_operations_extend() {
    gives("v_mul_u32_u24 v1, -1, 1", 0xff_ffff);
    gives("v_bfe_i32 v1, 0xf0, 4, 4", u32::MAX);
    gives("v_mad_u64_u32 v[2:3], null, -1, -1, 1; v_add_nc_u32 v1, v3, v2", 0);
}

#[test]
fn shift_counts_have_five_bits() {
    check(64, "v_lshlrev_b32 v1, v0, 1", |lane| 1 << (lane % 32));
}

#[test]
fn nans_are_unordered_and_lose_to_numbers() {
    for operands in ["v2, 1.0", "1.0, v2"] {
        gives(&format!("v_mov_b32 v2, 0x7fc00000; v_cmp_u_f32 s8, {operands}; v_cndmask_b32 v1, 0, 1, s8"), 1);
        for name in ["min", "max"] {
            gives(&format!("v_mov_b32 v2, 0x7f800001; v_{name}_f32 v1, {operands}"), 1f32.to_bits());
        }
    }
}

#[test]
fn inline_floats_of_half_operations_are_halves() {
    gives("v_add_f16 v1, 1.0, v1", 0x3c00);
    gives("v_pk_add_f16 v1, 1.0, v1", 0x3c00);
}

#[test]
fn sines_take_turns_and_have_exact_zeros() {
    gives("v_sin_f32 v1, 0x3e800000", 1f32.to_bits());
    gives("v_sin_f32 v2, 0.5; v_cos_f32 v3, 0x3f400000; v_add_f32 v1, |v2|, |v3|", 0);
}

#[test]
fn output_scales_act_only_without_ieee_and_denormals() {
    for (rsrc1, expected) in [(RSRC1, 4f32), (RSRC1 | 1 << 23, 2.0), (RSRC1 | 0x30 << 12, 2.0)] {
        assert_eq!(run(&kernel_with(32, 32, rsrc1, "v_add_f32 v1, 1.0, 1.0 mul:2"))[0], expected.to_bits());
    }
}

#[test]
fn dpp8_has_a_second_word() {
    check(64, "v_mov_b32 v1, v0 dpp8:[7,6,5,4,3,2,1,0]", |lane| lane ^ 7);
}

#[test]
fn a_shared_offset_has_sixteen_bits() {
    let source =
        "v_lshlrev_b32 v2, 2, v0; ds_write_b32 v2, v0 offset:1028; v_add_nc_u32 v2, 1028, v2; ds_read_b32 v1, v2";
    check(32, source, |lane| lane);
}

#[test]
fn a_barrier_orders_buffer_accesses() {
    let source = "v_add_nc_u32 v2, 1000, v0; buffer_store_dword v2, v0, s[0:3], 0 idxen; s_barrier
        v_xor_b32 v2, 63, v0; buffer_load_dword v1, v2, s[0:3], 0 idxen";
    assert_eq!(run(&kernel_with(32, 64, RSRC1, source))[0], 1063);
}

#[test]
fn typed_stores_convert_and_narrow_stores_keep_their_neighbours() {
    let load = "buffer_load_dword v1, v0, s[0:3], 0 idxen";
    let colour = "v_mov_b32 v4, 1.0; v_mov_b32 v5, 0; v_mov_b32 v6, 0x3e4ccccd; v_mov_b32 v7, 2.0";
    gives(&format!("{colour}; tbuffer_store_format_xyzw v[4:7], v0, s[0:3], 0 format:56 idxen; {load}"), 0xff33_00ff);
    check(32, &format!("v_mov_b32 v2, -1; buffer_store_byte v2, v0, s[0:3], 0 idxen offset:2; {load}"), |lane| {
        0xff_0000 | lane
    });
}

#[test]
fn a_buffer_starts_at_any_byte_and_reads_zero_past_its_records() {
    let descriptor = "s_mov_b32 s8, 3; s_mov_b32 s9, s1; s_mov_b32 s10, 20; s_mov_b32 s11, s3";
    for load in ["dword", "format_x"] {
        let source = format!("{descriptor}; buffer_load_{load} v1, v0, s[8:11], 0 idxen");
        check(32, &source, |lane| if lane < 20 { (lane + 1) << 8 } else { 0 });
    }
}

#[test]
fn a_trap_does_nothing_and_padding_is_not_decoded() {
    gives("s_trap 2; s_branch past; s_code_end; .long 0xffffffff; past: v_mov_b32 v1, 3", 3);
}

#[test]
fn jump_tables_are_followed() {
    let source = "s_load_dword s10, s[12:13], 20; s_min_u32 s10, s10, 7; s_and_b32 s10, s10, 3; s_lshl_b32 s10, s10, 3
        s_getpc_b64 s[8:9]; s_add_u32 s10, s10, 16; s_add_u32 s8, s8, s10; s_addc_u32 s9, s9, 0; s_setpc_b64 s[8:9]
        v_mov_b32 v1, 10; s_branch past; v_mov_b32 v1, 11; s_branch past; v_mov_b32 v1, 12; s_branch past
        v_mov_b32 v1, 13; past:";
    gives(&format!("s_mov_b32 s12, 0; s_mov_b32 s13, 1; {source}"), 11);
}

#[test]
fn calls_are_inlined_and_one_to_an_unknown_address_is_refused() {
    gives(
        "s_call_b64 s[8:9], add; s_call_b64 s[8:9], add; s_branch past; add: v_add_nc_u32 v1, 4, v1; s_setpc_b64 s[8:9]; past:",
        8,
    );
    let error = lift(&kernel(32, "s_swappc_b64 s[8:9], s[0:1]"), 32).unwrap_err();
    assert_eq!(
        (error.offset(), &*error.cause().to_string()),
        (Some(4), "a jump or call goes to an address that is not known")
    );
}

#[test]
fn each_float_is_of_its_own_class_alone() {
    let samples =
        [0x7f80_0001, 0x7fc0_0000, 0xff80_0000, 0xff7f_ffff, 0x807f_ffff, 0x8000_0000, 0, 1, 0x80_0000, 0x7f80_0000u32];
    let fill: String = (0..).zip(samples).map(|(lane, bits)| format!("v_writelane_b32 v2, {bits}, {lane};")).collect();
    for classes in [0x260, 0x3, 0x1f8, 0x207, 0x3c, 0x155, 0x2aa] {
        let source = format!("v_mov_b32 v2, 0; {fill} v_cmp_class_f32 s8, v2, {classes}; v_cndmask_b32 v1, 0, 1, s8");
        check(32, &source, |lane| classes >> if lane < 10 { lane } else { 6 } & 1);
    }
}
