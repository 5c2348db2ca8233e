//! Vertex and pixel programs that read across a wave which the host has not filled.

use shaderlift_ir::interpreter::{Group, Interpreter};

use super::invocations::{first_outputs, pixel, vertex};
use super::*;

/// What eight invocations leave in v1, if each starts with its number in v0.
fn outputs(stage: Stage, lanes: u32, source: &str) -> Vec<u32> {
    let source =
        source.replace("EXEC", if lanes == 64 { "exec" } else { "exec_lo" }).replace("$", &format!("b{lanes}"));
    let source = source.replace("SAVED", if lanes == 64 { "s[4:5]" } else { "s4" });
    let source = source.replace("OUTER", if lanes == 64 { "s[8:9]" } else { "s8" });
    let program = match stage {
        Stage::Vertex => vertex(lanes, &source),
        _ => pixel(
            lanes,
            &format!("v_interp_mov_f32 v0, p0, attr0.x; {source}; exp mrt0 v1, off, off, off done vm; s_endpgm"),
        ),
    };
    let module = lift(&program, 32).unwrap();
    let group = Group { invocations: 8, id: [0; 3], count: [1; 3], helpers: 0 };
    first_outputs(Interpreter::new(&module, 1 << 20).disturbed(1), group, 1).into_iter().map(Option::unwrap).collect()
}

/// Leaves the sum of v0 over the active lanes in s6, as compilers do it.
fn wave_sum(lanes: u32) -> String {
    let steps = [1, 2, 4, 8].map(|bit| format!("v_add_nc_u32 v2, v2, v2 row_xmask:{bit}")).join("; ");
    let upper_half = if lanes == 64 { "v_readlane_b32 s7, v2, 63; s_add_u32 s6, s6, s7" } else { "s_nop 0" };
    format!(
        "s_or_saveexec_$ SAVED, -1; v_cndmask_b32 v2, 0, v0, SAVED; {steps}; v_permlanex16_b32 v3, v2, -1, -1
        v_add_nc_u32 v2, v2, v3; v_readlane_b32 s6, v2, 31; {upper_half}; s_mov_$ EXEC, SAVED"
    )
}

#[test]
fn a_reduction_passes_through_the_spare_lanes() {
    for lanes in [32, 64] {
        let source = format!("{}; v_mov_b32 v1, s6", wave_sum(lanes));
        assert_eq!(outputs(Stage::Fragment, lanes, &source), [10, 10, 10, 10, 26, 26, 26, 26]);
        assert_eq!(outputs(Stage::Vertex, lanes, &source), [1, 2, 3, 4, 5, 6, 7, 8]);
    }
}

#[test]
fn a_reduction_in_a_loop_counts_only_the_lanes_that_are_left() {
    for lanes in [32, 64] {
        let source = format!(
            "s_mov_$ OUTER, EXEC; v_mov_b32 v1, 0
            again: {}; v_add_nc_u32 v1, s6, v1; v_add_nc_u32 v0, -2, v0; v_cmpx_lt_i32 0, v0; s_cbranch_execnz again
            s_mov_$ EXEC, OUTER",
            wave_sum(lanes)
        );
        assert_eq!(outputs(Stage::Fragment, lanes, &source), [10, 10, 13, 13, 54, 54, 57, 57]);
        assert_eq!(outputs(Stage::Vertex, lanes, &source), [1, 2, 4, 6, 9, 12, 16, 20]);
    }
}

#[test]
fn a_spare_lane_is_inactive() {
    let from_next_lane = "v_mov_b32 v1, 99; v_mov_b32 v1, v0 row_shl:1";
    assert_eq!(outputs(Stage::Fragment, 32, from_next_lane), [2, 3, 4, 99, 6, 7, 8, 99]);
    assert_eq!(outputs(Stage::Vertex, 32, from_next_lane), [99; 8]);
    assert_eq!(outputs(Stage::Vertex, 32, "v_mov_b32 v1, 99; v_mov_b32 v1, v0 quad_perm:[1,0,3,2]"), [99; 8]);
}

#[test]
fn exec_starts_with_only_the_lanes_that_were_launched() {
    let count = "s_bcnt1_i32_$ s6, EXEC; v_mov_b32 v1, s6";
    assert_eq!(outputs(Stage::Fragment, 32, count), [8; 8]);
    assert_eq!(outputs(Stage::Vertex, 64, count), [1; 8]);
}
