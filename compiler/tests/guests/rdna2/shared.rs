//! The global data share, and the atomics that a wave makes once.

use super::machine::GLOBAL_DATA;
use super::*;

/// The part of the global data share that starts at byte 16 and has 64 bytes.
const PART: &str = "s_mov_b32 m0, 0x100040";

fn global_data(words: &[u32]) -> &[u32] {
    &words[GLOBAL_DATA - RESULTS..][..32]
}

#[test]
fn the_global_data_share_is_reached_only_within_the_program_s_part() {
    let source = format!(
        "{PART}; v_lshlrev_b32 v2, 2, v0; v_add_nc_u32 v3, 100, v0; ds_write_b32 v2, v3 gds
        ds_add_rtn_u32 v1, v2, v0 gds"
    );
    let words = run(&kernel(32, &source));
    let old: Vec<u32> = (0..32).map(|lane| if lane < 16 { 100 + lane } else { 0 }).collect();
    let stored: Vec<u32> = (0..32).map(|at| if (4..20).contains(&at) { 100 + 2 * (at - 4) } else { 0 }).collect();
    assert_eq!((&words[..32], global_data(&words)), (&old[..], &stored[..]));
}

#[test]
fn append_and_consume_move_a_counter_by_the_active_lanes() {
    for lanes in [32, 64] {
        let source = format!(
            "{PART}; ds_append v2 offset:8 gds; v_cmpx_gt_u32 5, v0; ds_consume v1 offset:8 gds; v_add_nc_u32 v1, v1, v2"
        );
        let module = Machine::new().variant(&kernel(lanes, &source), options(32));
        let words = execute(&module);
        assert_eq!((&words[..5], words[5]), (&[lanes; 5][..], untouched(5)));
        assert_eq!(global_data(&words)[6], lanes - 5);
    }
}

#[test]
fn an_operand_may_come_from_shared_memory() {
    let source =
        "v_lshlrev_b32 v2, 2, v0; ds_write_b32 v2, v0; v_mul_u32_u24 v3, 10, v0; ds_write_b32 v2, v3 offset:128
        ds_add_src2_u32 v2 offset:32; ds_read_b32 v1, v2";
    check(32, source, |lane| 11 * lane);
}

#[test]
fn a_scalar_atomic_is_made_once_for_the_wave() {
    let address = "s_mov_b32 s4, 0; s_mov_b32 s5, 1";
    for (atomic, stored) in [
        ("s_mov_b32 s8, 7; s_buffer_atomic_add s8, s[0:3], 800 glc", 207),
        ("s_mov_b32 s8, 7; s_atomic_sub s8, s[4:5], 800 glc", 193),
        ("s_mov_b32 s8, 7; s_mov_b32 s9, 200; s_atomic_cmpswap s[8:9], s[4:5], 800 glc", 7),
        ("s_mov_b32 s8, 7; s_mov_b32 s9, 9; s_atomic_cmpswap s[8:9], s[4:5], 800 glc", 200),
    ] {
        let program = kernel(32, &format!("{address}; {atomic}; v_mov_b32 v1, s8"));
        let words = execute(&Machine::new().variant(&program, options(32)));
        assert_eq!((&words[..32], words[200 - RESULTS]), (&[200; 32][..], stored), "{atomic}");
    }
}
