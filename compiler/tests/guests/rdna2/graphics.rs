//! What pixel and vertex programs become. The conformance cases run them.

use shaderlift_ir::{Op, Slot, Source};

use super::*;

fn pixel(source: &str, registers: &[(&str, u32)]) -> Module {
    let common = [("SPI_SHADER_PGM_RSRC1_PS", RSRC1), ("SPI_SHADER_PGM_RSRC2_PS", 2 << 1), ("SPI_PS_INPUT_ADDR", 2)];
    lift(&program(Stage::Fragment, 64, assemble(source, 64), &[&common, registers].concat()), 32).unwrap()
}

/// The bits of the colours, which must be constant.
fn colours(module: &Module) -> Vec<u32> {
    let entry = &module.entry;
    let outputs =
        entry.body().iter().map(|&value| entry[value]).filter(|inst| matches!(inst.slot(), Some(Slot::Color(_))));
    outputs.map(|inst| entry.constant(inst.arg(0)).unwrap() as u32).collect()
}

const INTERPOLATE: &str = "v_interp_p1_f32 v2, v0, attr0.x; v_interp_p2_f32 v2, v1, attr0.x
    v_interp_p1_f32 v3, v0, attr0.w; v_interp_p2_f32 v3, v1, attr0.w";
const EXPORT: &str = "exp mrt0 v2, v3, off, off done vm; s_endpgm";

#[test]
fn an_input_that_no_vertex_exports_has_its_default() {
    let module = pixel(&format!("{INTERPOLATE}; {EXPORT}"), &[("SPI_PS_INPUT_CNTL_0", 1 << 5 | 1 << 8)]);
    assert_eq!(colours(&module), [0, 1f32.to_bits()]);
}

#[test]
fn a_compressed_export_is_in_its_target_s_format() {
    let source = "v_mov_b32 v2, 0xffff3c00; exp mrt0 v2, v2, off, off done compr vm; s_endpgm";
    let first = |format: u32| colours(&pixel(source, &[("SPI_SHADER_COL_FORMAT", format)]));
    assert_eq!(
        (first(4)[0], first(5)[1], first(7)[0], first(8)[1]),
        (1f32.to_bits(), 1f32.to_bits(), 0x3c00, u32::MAX)
    );
}

#[test]
fn a_typical_pixel_program_has_branches_and_no_ballot() {
    let source = format!(
        "s_mov_b64 s[30:31], exec; s_wqm_b64 exec, exec; {INTERPOLATE}; s_load_dwordx8 s[8:15], s[0:1], 64
        s_load_dwordx4 s[16:19], s[0:1], 32; v_cmp_lt_f32 vcc, 0, v2; s_and_saveexec_b64 s[4:5], vcc; s_cbranch_execz past
        v_sqrt_f32 v2, v2; past: s_mov_b64 exec, s[4:5]; image_sample v[2:3], v[2:3], s[8:15], s[16:19] dmask:3 dim:2D
        s_mov_b64 exec, s[30:31]; {EXPORT}"
    );
    let module = pixel(&source, &[]);
    assert_eq!(module.lane_use, shaderlift_ir::LaneUse::Independent);
    let has = |op: Op| module.entry.ops().contains(op);
    assert!(has(Op::If) && !has(Op::Demote) && !has(Op::Barycentric), "{module}");
    let path = |offset: u32| Source::Descriptor { user_word: 0, high: None, steps: vec![offset] };
    assert_eq!((&module.images[0].source, &module.samplers[0]), (&path(64), &path(32)));
}

#[test]
fn a_descriptor_chosen_at_run_time_is_looked_up_and_computed_offsets_move_the_coordinates() {
    let source = format!(
        "{INTERPOLATE}; s_load_dword s3, s[0:1], 0; s_load_dwordx8 s[8:15], s[0:1], s3; s_load_dwordx4 s[16:19], s[0:1], 32
        v_mov_b32 v1, s3; image_sample_o v[2:3], v[1:3], s[8:15], s[16:19] dmask:3 dim:2D; {EXPORT}"
    );
    let module = pixel(&source, &[]);
    assert!(matches!(
        (&module.images[0].source, &module.samplers[0]),
        (Source::Heap { .. }, Source::Descriptor { .. })
    ));
    assert!(module.entry.ops().contains(Op::ImageSize));
}

#[test]
fn a_second_step_of_interpolation_leaves_inactive_lanes_alone() {
    let source =
        "v_mul_f32 v0, 0.5, v0; v_interp_p1_f32 v2, v0, attr0.x; s_mov_b64 s[4:5], exec; v_cmpx_lt_f32 0.25, v1
        v_interp_p2_f32 v2, v1, attr0.x; v_add_f32 v3, v2, v2 quad_perm:[1,0,3,2]; s_mov_b64 exec, s[4:5]";
    let entry = pixel(&format!("{source}; {EXPORT}"), &[]).entry;
    let red = entry.values_of(Op::Output).find(|&output| entry[output].slot() == Some(Slot::Color(0))).unwrap();
    let written = &entry[entry.uncast(entry[red].arg(0))];
    assert_eq!(written.op, Op::Select);
    let [second_step, first_step] = [1, 2].map(|arm| written.arg(arm));
    assert_eq!(entry[second_step].arg(2), first_step);
}

#[test]
fn a_lane_that_ran_neither_step_of_interpolation_is_not_left_with_the_first() {
    let source =
        "v_mul_f32 v0, 0.5, v0; s_mov_b64 s[4:5], exec; v_cmpx_lt_f32 0.25, v1; v_interp_p1_f32 v2, v0, attr0.x
        v_interp_p2_f32 v2, v1, attr0.x; v_add_f32 v3, v2, v2 quad_perm:[1,0,3,2]; s_mov_b64 exec, s[4:5]";
    let entry = pixel(&format!("{source}; {EXPORT}"), &[]).entry;
    let red = entry.values_of(Op::Output).find(|&output| entry[output].slot() == Some(Slot::Color(0))).unwrap();
    let second_step = &entry[entry.uncast(entry[red].arg(0))];
    assert_eq!((second_step.op, entry[second_step.arg(2)].op), (Op::Fma, Op::Fma));
}

#[test]
fn weights_that_are_computed_read_the_vertices() {
    let module = pixel(&format!("v_mul_f32 v0, 0.5, v0; {INTERPOLATE}; {EXPORT}"), &[]);
    assert!(module.entry.ops().contains(Op::InputOfVertex) && !module.entry.ops().contains(Op::Input));
}

#[test]
fn a_vertex_program_runs_as_a_group_only_if_it_makes_its_own_primitives() {
    let is_group = |primitive: &str| {
        let registers =
            [("SPI_SHADER_PGM_RSRC1_GS", RSRC1), ("SPI_SHADER_PGM_RSRC2_GS", 0), ("VGT_SHADER_STAGES_EN", 1 << 13)];
        let source = format!("{primitive}; exp prim v0, off, off, off done; exp pos0 v5, v5, v5, v5 done; s_endpgm");
        lift(&program(Stage::Vertex, 64, assemble(&source, 64), &registers), 32).unwrap().staged.is_some()
    };
    let hands_on = "v_lshrrev_b32 v2, 16, v0; v_and_b32 v0, 0xffff, v0; v_and_b32 v1, 0xffff, v1
        v_lshl_or_b32 v0, v2, 10, v0; v_lshl_or_b32 v0, v1, 20, v0";
    assert_eq!([hands_on, "v_lshlrev_b32 v0, 31, v5"].map(is_group), [false, true]);
}

/// A pixel program with these semantics, whose partner may have put the semantic 16 at a location.
fn with_semantics(semantics: &[u32], partner_s_location: Option<u32>) -> Module {
    use shaderlift_host::reflection::{Assumption, AssumptionKind};
    let registers = [("SPI_SHADER_PGM_RSRC1_PS", RSRC1), ("SPI_SHADER_PGM_RSRC2_PS", 0), ("SPI_PS_INPUT_ADDR", 2)];
    let mut program = program(Stage::Fragment, 64, assemble(&format!("{INTERPOLATE}; {EXPORT}"), 64), &registers);
    program.launch.semantics = semantics.into();
    let mut options = options(32);
    options.game.facts.extend(partner_s_location.map(|at| Assumption::new(AssumptionKind::InputLocation, 16, at)));
    Translator::new().lift(&program, &options).unwrap().module().clone()
}

#[test]
fn an_input_lies_where_its_semantic_says_unless_a_fact_moves_it() {
    let first_word = |module: Module| module.entry.values_of(Op::Input).next().and_then(|it| module.entry[it].slot());
    assert_eq!(first_word(with_semantics(&[16], None)), Some(Slot::Generic(4)));
    assert_eq!(first_word(with_semantics(&[16 + 28, 16], None)), Some(Slot::Generic(8)));
    assert_eq!(first_word(with_semantics(&[16], Some(5))), Some(Slot::Generic(20)));
}

#[test]
fn a_semantic_that_the_partner_lacks_has_the_header_s_default() {
    let ones_but_w = 2 << 28;
    assert_eq!(colours(&with_semantics(&[16 | ones_but_w], Some(32))), [1f32.to_bits(), 0]);
}

#[test]
fn a_descriptor_whose_meaning_the_code_changes_is_a_loss() {
    let losses = |patch: &str| {
        let source = format!(
            "{INTERPOLATE}; s_load_dwordx8 s[8:15], s[0:1], 64; s_load_dwordx4 s[16:19], s[0:1], 32; {patch}
            image_sample v[2:3], v[2:3], s[8:15], s[16:19] dmask:3 dim:2D; {EXPORT}"
        );
        pixel(&source, &[]).losses.len()
    };
    assert_eq!((losses("s_and_b32 s16, s16, 0xf7ffffff"), losses("s_or_b32 s16, s16, 2")), (0, 1));
}

#[test]
fn a_weight_that_every_lane_overwrites_is_not_read() {
    let reads_weights = |second_test: &str| {
        let arm = |test: &str, label: &str| {
            format!(
                "v_cmp_{test}_f32 vcc, 0, v2; s_and_saveexec_b64 s[4:5], vcc; s_cbranch_execz {label}
                v_sqrt_f32 v0, v3; {label}: s_mov_b64 exec, s[4:5]"
            )
        };
        let source =
            format!("{INTERPOLATE}; {}; {}; v_mov_b32 v3, v0; {EXPORT}", arm("lt", "one"), arm(second_test, "two"));
        pixel(&source, &[]).entry.ops().contains(Op::Barycentric)
    };
    // Only the first pair of tests covers NaN and zero.
    assert_eq!(["nlt", "gt"].map(reads_weights), [false, true]);
}

#[test]
fn a_fine_derivative_is_one_instruction() {
    let difference = |first: &str, second: &str| {
        let moves = format!("v_mov_b32 v4, v2 quad_perm:[{second}]; v_sub_f32 v2, v2, v4 quad_perm:[{first}]");
        let entry = pixel(&format!("{INTERPOLATE}; {moves}; {EXPORT}"), &[]).entry;
        [Op::DerivX, Op::DerivY, Op::QuadBroadcast].map(|op| entry.ops().contains(op))
    };
    assert_eq!(difference("1,1,3,3", "0,0,2,2"), [true, false, false]);
    assert_eq!(difference("2,3,2,3", "0,1,0,1"), [false, true, false]);
    assert_eq!(difference("0,0,2,2", "1,1,3,3"), [false, false, true]);
    assert_eq!(difference("1,1,1,1", "0,0,0,0"), [false, false, true]);
}
