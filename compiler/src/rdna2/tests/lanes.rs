//! Ordinary code loses its masks, and code that can tell keeps its wave.

use shaderlift_ir::LaneUse;

use super::*;

#[track_caller]
fn check_use(source: &str, lane_use: LaneUse, expected: impl Fn(u32) -> u32) {
    check(64, source, expected);
    assert_eq!(lift(&kernel(64, source), 32).unwrap().lane_use, lane_use);
}

#[test]
fn if_and_else_become_branches() {
    let source = "v_cmp_gt_u32 vcc, 10, v0; s_and_saveexec_b64 s[8:9], vcc; s_xor_b64 s[8:9], exec, s[8:9]
        s_cbranch_execz other; v_add_nc_u32 v1, 100, v0
        other: s_andn2_saveexec_b64 s[8:9], s[8:9]; s_cbranch_execz past; v_add_nc_u32 v1, 200, v0
        past: s_or_b64 exec, exec, s[8:9]";
    check_use(source, LaneUse::Independent, |lane| lane + if lane < 10 { 100 } else { 200 });
}

const COUNTING_LOOP: &str = "s_mov_b64 s[8:9], 0; s_mov_b32 s10, 0
    again: s_add_u32 s10, s10, 1; v_add_nc_u32 v1, s10, v1; v_cmp_ge_u32 vcc, s10, v0; s_or_b64 s[8:9], vcc, s[8:9]
    s_andn2_b64 exec, exec, s[8:9]; s_cbranch_execnz again; s_or_b64 exec, exec, s[8:9]";

#[test]
fn each_lane_leaves_a_loop_by_itself() {
    check_use(COUNTING_LOOP, LaneUse::Independent, |lane| (1..=lane.max(1)).sum());
}

#[test]
fn a_counter_that_outlives_its_loop_keeps_the_wave() {
    check_use(&format!("{COUNTING_LOOP}; v_mov_b32 v1, s10"), LaneUse::Warp, |_| 63);
}

fn scalarising_loop(body: &str) -> String {
    format!(
        "v_and_b32 v2, 3, v0; s_mov_b32 s11, 0; again: v_readfirstlane_b32 s10, v2; v_cmp_eq_u32 vcc, s10, v2
        s_and_saveexec_b64 s[8:9], vcc; {body}; s_xor_b64 exec, exec, s[8:9]; s_cbranch_execnz again; s_mov_b64 exec, -1"
    )
}

#[test]
fn a_loop_that_only_scalarises_is_one_turn() {
    check_use(&scalarising_loop("s_mul_i32 s11, s10, 5; v_mov_b32 v1, s11"), LaneUse::Independent, |lane| lane % 4 * 5);
}

#[test]
fn one_that_counts_its_turns_keeps_the_wave() {
    check_use(&scalarising_loop("s_add_u32 s11, s11, 1; v_mov_b32 v1, s11"), LaneUse::Warp, |lane| lane % 4 + 1);
}

#[test]
fn skipped_code_that_turns_lanes_on_keeps_the_wave() {
    let source =
        "v_cmpx_eq_u32 33, v0; s_cbranch_execz past; s_mov_b64 exec, -1; v_mov_b32 v1, 6; past: s_mov_b64 exec, -1";
    check_use(source, LaneUse::Warp, |_| 6);
}

#[test]
fn the_halves_of_a_wave_stay_in_step() {
    let source = "v_lshlrev_b32 v2, 2, v0; ds_write_b32 v2, v0; v_xor_b32 v2, 252, v2; ds_read_b32 v1, v2";
    check_use(source, LaneUse::Warp, |lane| 63 - lane);
}
