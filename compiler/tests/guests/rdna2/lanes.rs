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
    // The group is one wave, so a barrier of the whole group does it.
    check_use(source, LaneUse::Independent, |lane| 63 - lane);
}

#[test]
fn a_mask_that_is_garbage_only_in_lanes_that_ignore_it_does_not_keep_the_wave() {
    let source = |test: &str| {
        format!(
            "v_cmp_gt_u32 s[10:11], 50, v0; v_cmp_gt_u32 vcc, 10, v0; s_and_saveexec_b64 s[8:9], vcc; s_cbranch_execz past
            v_cmp_gt_u32 s[10:11], 5, v0; past: {test}; s_mov_b64 exec, -1; v_cndmask_b32 v1, 1, 2, s[10:11]"
        )
    };
    let expected = |lane: u32| if lane < 5 { 2 } else { 1 };
    check_use(&source("s_and_b64 s[10:11], s[10:11], vcc"), LaneUse::Independent, expected);
    check_use(&source("s_nop 0"), LaneUse::Warp, expected);
}

#[test]
fn a_scalar_that_skipped_code_sets_keeps_the_wave_only_if_an_idle_lane_reads_it() {
    let source = |read: &str| {
        format!(
            "s_mov_b32 s10, 3; v_cmp_eq_u32 vcc, 7, v0; v_cmpx_eq_u32 7, v0; s_cbranch_execz past; s_mov_b32 s10, 4
            past: s_mov_b64 exec, -1; v_mov_b32 v2, s10; {read}"
        )
    };
    check_use(&source("v_cndmask_b32 v1, 0, v2, vcc"), LaneUse::Independent, |lane| if lane == 7 { 4 } else { 0 });
    check_use(&source("v_cndmask_b32 v1, v2, 0, vcc"), LaneUse::Warp, |lane| if lane == 7 { 0 } else { 4 });
}

#[test]
fn a_taint_is_carried_round_a_loop() {
    let source = "s_mov_b32 s10, 0; s_mov_b32 s11, 0; again: v_add_nc_u32 v1, s10, v1; v_cmpx_eq_u32 7, v0
        s_cbranch_execz past; s_add_u32 s10, s10, 5; past: s_mov_b64 exec, -1; s_add_u32 s11, s11, 1; s_cmp_lt_u32 s11, 3
        s_cbranch_scc1 again";
    check_use(source, LaneUse::Warp, |_| 15);
}

#[test]
fn a_mask_that_is_spilled_to_scratch_memory_is_a_branch_again() {
    let whole = |access: &str| {
        format!("s_or_saveexec_b64 s[20:21], -1; {access}, off, s[12:15], 0 offset:64; s_mov_b64 exec, s[20:21]")
    };
    let spill = whole("buffer_store_dword v5");
    let reload = whole("buffer_load_dword v6");
    let source = format!(
        "s_mov_b32 s15, 0x800000; v_and_b32 v2, 12, v0; buffer_store_dword v0, v2, s[12:15], 0 offen
        v_cmp_gt_u32 vcc, 40, v0; v_writelane_b32 v5, vcc_lo, 0; v_writelane_b32 v5, vcc_hi, 1; {spill}; {reload}
        v_readlane_b32 s8, v6, 0; v_readlane_b32 s9, v6, 1; s_mov_b64 exec, s[8:9]
        buffer_load_dword v1, v2, s[12:15], 0 offen; s_mov_b64 exec, -1"
    );
    let mut program = kernel(64, &source);
    program.launch.registers.entry("COMPUTE_PGM_RSRC2".into()).and_modify(|rsrc2| *rsrc2 |= 1);
    assert_eq!(run(&program)[38..42], [38, 39, 0, 0]);
    assert_eq!(lift(&program, 32).unwrap().lane_use, LaneUse::Independent);
}

/// Random nests of masked and skipped code, whose scalars and masks leak, against the same run as a whole wave.
#[test]
fn lanes_that_were_separated_give_what_their_wave_gives() {
    fn block(random: &mut impl FnMut(u32) -> u32, depth: u32, labels: &mut u32) -> String {
        let mut source = String::new();
        for _ in 0..=random(3) {
            let saved = 20 + 2 * depth;
            let label = *labels;
            let bits = 1 + random(31);
            let test =
                format!("v_add_nc_u32 v2, v1, v0; v_and_b32 v2, {bits}, v2; v_cmp_gt_u32 vcc_lo, {}, v2", random(9));
            *labels += 1;
            source += &match random(if depth < 3 { 11 } else { 6 }) {
                0 | 1 => format!("v_lshl_add_u32 v1, v1, 1, {bits};"),
                2 => format!("s_mov_b32 s10, {bits}; v_add_nc_u32 v1, s10, v1;"),
                3 => "v_add_nc_u32 v1, s10, v1; s_add_u32 s10, s10, 1;".into(),
                4 => format!("{test}; s_mov_b32 s11, vcc_lo;"),
                5 => "v_cndmask_b32 v1, v1, v0, s11;".into(),
                6..=8 => format!(
                    "{test}; s_and_saveexec_b32 s{saved}, vcc_lo; s_cbranch_execz l{label}; {} l{label}: s_mov_b32 exec_lo, s{saved};",
                    block(random, depth + 1, labels)
                ),
                9 => format!("{test}; s_cbranch_vccz l{label}; {} l{label}:", block(random, depth + 1, labels)),
                _ => format!(
                    "s_mov_b32 s{saved}, exec_lo; v_and_b32 v{saved}, 3, v0; l{label}: {} v_add_nc_u32 v{saved}, -1, v{saved}
                    v_cmpx_le_i32 0, v{saved}; s_cbranch_execnz l{label}; s_mov_b32 exec_lo, s{saved};",
                    block(random, depth + 1, labels)
                ),
            };
        }
        source
    }
    let mut seed = 7u64;
    let mut separated = 0;
    let mut random = |bound: u32| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) as u32 % bound
    };
    for _ in 0..120 {
        let source = format!("s_mov_b32 s10, 0; s_mov_b32 s11, 0; {}", block(&mut random, 0, &mut 0));
        // This keeps the wave, and changes nothing.
        let keep = "v_readlane_b32 s12, v0, 5; v_add_nc_u32 v1, s12, v1; v_add_nc_u32 v1, -5, v1";
        let [alone, together] =
            [source.clone(), format!("{source} {keep}")].map(|source| lift(&kernel(32, &source), 32).unwrap());
        assert_eq!((execute(&alone), together.lane_use), (execute(&together), LaneUse::Warp), "{source}");
        separated += u32::from(alone.lane_use == LaneUse::Independent && source.contains("s_cbranch"));
    }
    assert!(separated >= 15, "only {separated} were separated");
}

#[test]
fn a_fact_gives_the_group_size_that_a_kernel_leaves_open() {
    let mut program = kernel(32, "v_readlane_b32 s8, v0, 2; v_add_nc_u32 v1, s8, v0");
    program.launch.registers.remove("COMPUTE_NUM_THREAD_X");
    assert!(lift(&program, 32).unwrap_err().to_string().contains("the fact `group_size`"));

    let mut options = options(32);
    let fact = Assumption::new(AssumptionKind::GroupSize, 0, 3);
    options.game.facts.push(fact);
    let mut translator = Translator::new();
    let lifted = translator.lift(&program, &options).unwrap();
    assert!(lifted.reflection().unwrap().assumptions.contains(&fact));
    assert_eq!(execute(lifted.module())[..4], [2, 3, 4, untouched(3)]);
}

#[test]
fn a_loop_does_not_carry_a_register_that_each_iteration_writes_before_it_reads() {
    let source = "v_mov_b32 v3, 0
        again: v_add_nc_u32 v2, v0, v3; v_and_b32 v2, 3, v2
        v_cmp_ne_u32 vcc, 0, v2; s_and_saveexec_b64 s[4:5], vcc; s_cbranch_execz skip
        v_mul_u32_u24 v5, v0, v3; skip: s_mov_b64 exec, s[4:5]
        v_cmp_eq_u32 vcc, 2, v2; s_and_saveexec_b64 s[4:5], vcc; s_cbranch_execz past
        v_add_nc_u32 v1, v1, v5; past: s_mov_b64 exec, s[4:5]
        v_add_nc_u32 v3, 1, v3; v_cmp_gt_u32 vcc, 8, v3; s_cbranch_vccnz again";
    check(64, source, |lane| (0..8).filter(|round| (lane + round) % 4 == 2).map(|round| lane * round).sum());
    let entry = lift(&kernel(64, source), 32).unwrap().entry;
    let header = entry.values_of(shaderlift_ir::Op::Loop).next().unwrap();
    assert_eq!(entry.incoming(header).count(), 2, "only the counter and the sum");
}
