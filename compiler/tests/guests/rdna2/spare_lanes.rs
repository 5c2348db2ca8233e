//! Vertex and pixel programs that read across a wave which the host has not filled.

use shaderlift_ir::interpreter::{Bits, Environment, Group, Interpreter, Request, Trap};
use shaderlift_ir::{Op, Slot, Space};

use super::*;

/// Gives each invocation its own number from 1 as every input, and keeps its first output.
struct Invocations(Vec<u32>);

impl Environment for Invocations {
    fn load(&mut self, _: Space, _: u64, bytes: &mut [u8]) -> Result<(), Trap> {
        bytes.fill(0);
        Ok(())
    }

    fn store(&mut self, space: Space, _: u64, _: &[u8]) -> Result<(), Trap> {
        panic!("a store to {space:?}")
    }

    fn answer(&mut self, request: &Request, results: &mut [Bits]) -> Result<(), Trap> {
        let inst = &request.function[request.value];
        for lane in request.lanes() {
            let invocation = request.first_invocation as usize + lane;
            match (inst.op, inst.slot()) {
                (Op::Output, Some(Slot::Color(0) | Slot::Position(0))) => {
                    self.0[invocation] = request.bits(inst.arg(0), lane) as u32;
                }
                _ => results[lane] = invocation as Bits + 1,
            }
        }
        Ok(())
    }
}

/// What eight invocations leave in v1, if each starts with its number in v0.
fn outputs(stage: Stage, lanes: u32, source: &str) -> Vec<u32> {
    let source =
        source.replace("EXEC", if lanes == 64 { "exec" } else { "exec_lo" }).replace("$", &format!("b{lanes}"));
    let source = source.replace("SAVED", if lanes == 64 { "s[4:5]" } else { "s4" });
    let source = source.replace("OUTER", if lanes == 64 { "s[8:9]" } else { "s8" });
    let program = if stage == Stage::Vertex {
        let code = assemble(&format!("{source}; exp pos0 v1, v1, v1, v1 done; s_endpgm"), lanes);
        program(stage, lanes, code, &[("SPI_SHADER_PGM_RSRC1_VS", RSRC1), ("SPI_SHADER_PGM_RSRC2_VS", 0)])
    } else {
        let input = "v_interp_mov_f32 v0, p0, attr0.x";
        let code = assemble(&format!("{input}; {source}; exp mrt0 v1, off, off, off done vm; s_endpgm"), lanes);
        let flat = ("SPI_PS_INPUT_CNTL_0", 1 << 10);
        program(stage, lanes, code, &[("SPI_SHADER_PGM_RSRC1_PS", RSRC1), ("SPI_SHADER_PGM_RSRC2_PS", 0), flat])
    };
    let module = lift(&program, 32).unwrap();
    let mut invocations = Invocations(vec![0; 8]);
    let group = Group { invocations: 8, id: [0; 3], count: [1; 3], helpers: 0 };
    Interpreter::new(&module, 1 << 20).disturbed(1).run(group, &mut invocations).unwrap();
    invocations.0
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
