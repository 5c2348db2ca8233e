use shaderlift_host::Stage;
use shaderlift_ir::Op;

use super::{kernel, shader};
use crate::nvidia::{Subject, bytes, first_results, numbers};

#[test]
fn a_break_drops_the_tokens_above_its_own() {
    let body = "PBK $done; again: PCNT $again; IADD R9, R9, 1; SSY $join
        ISETP.GT.AND P0, PT, R9, R4, PT; @P0 BRK
        LOP.AND.Z P1, RZ, R9, 1; @P1 CONT; IADD R8, R8, R9; SYNC
        join: CONT; done:";
    assert_eq!(first_results(kernel(body), 7), [0, 1, 1, 4, 4, 9, 9]);
}

#[test]
fn a_subroutine_returns_to_each_caller() {
    let body = "CAL $twice; IADD R8, R8, 1; CAL $twice
        --- twice: ISETP.EQ.AND P0, PT, R4, RZ, PT; @P0 RET; CAL $once; CAL $once; RET; once: IADD R8, R8, R4; RET";
    assert_eq!(first_results(kernel(body), 3), [1, 5, 9]);
}

#[test]
fn a_return_from_main_needs_no_call() {
    let body = "PRET $end; ISETP.EQ.AND P0, PT, R4, 1, PT; @P0 RET; MOV R8, 7; RET; end:";
    assert_eq!(first_results(kernel(body), 3), [7, 0, 7]);
}

#[test]
fn impossible_flow_is_refused() {
    let refusal = |text: &str| shader(Stage::Compute, text).refusal();
    assert!(refusal("SYNC; EXIT").starts_with("no instruction has pushed its target at 0x8"));
    assert!(refusal("BRA 0x4000").starts_with("the target is no instruction of the code at 0x8"));
    assert!(refusal("CAL $f; EXIT; f: @P0 RET; CAL $f; RET").starts_with("recursion"));
    let doubling: String = (10..40).map(|level| format!("f{level}: CAL $f{0}; CAL $f{0}; RET;", level + 1)).collect();
    assert!(refusal(&format!("{doubling} f40: RET")).starts_with("too much code once calls are inlined"));
}

/// The offset of the instruction with this text.
fn offset_of(subject: &Subject, text: &str) -> u32 {
    let listing = shaderlift_compiler::Translator::new().disassemble(&subject.program).unwrap();
    u32::from_str_radix(&listing.lines().find(|line| line.ends_with(text)).unwrap()[..4], 16).unwrap()
}

#[test]
fn tables_without_a_clamp_end_at_the_next_table() {
    // The second BRX is reached only through the first, whose load lies before a join. Its table has a filler.
    let body = "LOP.AND PT, R2, R4, 1; SHL R2, R2, 2; LDC R3, c[1], [R2+0]
        SSY $join; ISETP.GT.AND P0, PT, R4, 1, PT; @P0 SYNC; MOV R9, 1; SYNC
        join: BRX R3, 0
        MOV R8, 0x10; BRA $end
        LOP.AND PT, R2, R4, 2; SHL R2, R2, 2; LDC R3, c[1], [R2+8]; BRX R3, 0
        MOV R8, 0x20
        IADD R8, R8, 0x30; end:";
    let subject = kernel(body);
    let at = |text: &str| offset_of(&subject, text);
    let table =
        [at("MOV R8, 0x10"), at("R2, R4, 0x2"), at("MOV R8, 0x20"), 0, at("R8, R8, 0x30"), 0x1234, at("MOV R9, 0x1")];
    assert_eq!(kernel(body).own_bank(1, &table).count(Op::SLe), 2);
    assert_eq!(first_results(kernel(body).own_bank(1, &table), 4), [0x10, 0x50, 0x10, 0x30]);
    assert!(kernel(body).refusal().starts_with("its jump table is not among the program's constants"));
}

#[test]
fn a_clamp_gives_a_table_its_length() {
    let body =
        "IMNMX.U32 R2, R4, 1, PT; SHL R2, R2, 2; LDC R3, c[1], [R2+0]; BRX R3, 0; MOV R8, 0x10; IADD R8, R8, 0x20";
    let subject = kernel(body);
    let table = ["MOV R8, 0x10", "R8, R8, 0x20", "SHL R2, R2, 0x2"].map(|text| offset_of(&subject, text));
    assert_eq!(kernel(body).own_bank(1, &table).count(Op::Loop), 0);
    // An emulator's cache has only these words, and the host's bank the rest.
    assert_eq!(
        first_results(subject.bank(1, &table).with(|program| program.launch.jump_tables = bytes(&table)), 3),
        [0x30, 0x20, 0x20]
    );
}

#[test]
fn branches_test_the_condition_code() {
    let body = "IADD RZ.CC, R4, -R5; BRA.GE $skip; MOV R8, 1; skip: CSET.HI.AND R9, PT; FADD RZ.CC, R6, RZ; CSET.BF.NAN.AND R10, PT";
    kernel(body).agrees(|[a, b, c, _]| {
        [
            ((a as i32) < b as i32).into(),
            if a > b { u32::MAX } else { 0 },
            if f32::from_bits(c).is_nan() { 0x3f80_0000 } else { 0 },
            0,
        ]
    });
}

#[test]
fn a_vote_before_a_break_sees_only_the_lanes_that_leave_together() {
    let body = "PBK $done; again: ISETP.EQ.AND P0, PT, R9, R4, PT; IADD R9, R9, 1; @!P0 BRA $again
        VOTE.ANY R8, PT, PT; BRK; done: VOTE.ANY R10, PT, PT";
    let rows: Vec<_> = (0..4).map(|lane| [lane / 2, 0, 0, 0]).collect();
    let masks: Vec<_> = kernel(body).results(&rows).into_iter().map(|row| (row[0], row[2])).collect();
    assert_eq!(masks, [(3, 15), (3, 15), (12, 15), (12, 15)]);
}

#[test]
fn shuffles_keep_to_their_segments() {
    let body = "SHFL.UP P0, R8, R4, 3, 0x1800; SHFL.DOWN PT, R9, R4, 1, 0x1c03; SHFL.BFLY PT, R10, R4, 9, 0x1f; @P0 MOV R11, 1";
    for (lane, row) in (0u32..).zip(kernel(body).results(&numbers(32))) {
        let stays = lane % 8 < 3;
        assert_eq!(
            row,
            [if stays { lane } else { lane - 3 }, lane + u32::from(lane % 4 < 3), lane ^ 9, (!stays).into()]
        );
    }
    assert_eq!(kernel("SHFL.BFLY PT, R8, R4, 2, 0x1c03; SHFL.IDX PT, R9, R4, R5, 0x1c03").count(Op::Shuffle), 0);
}

#[test]
fn a_thread_that_has_exited_has_arrived_at_a_barrier() {
    let body = "ISETP.GE.AND P0, PT, R0, 40, PT; @P0 EXIT; SHL R2, R0, 2; STS [R2+0], R4
        BAR.SYNC 0, 0, PT; IADD R2, -R2, 156; LDS R8, [R2+0]";
    assert_eq!(first_results(kernel(body), 64)[..40], (0..40).rev().collect::<Vec<_>>());
}

#[test]
fn sixteen_thousand_branches_are_translated() {
    let step = |number: u32| {
        format!("ISETP.EQ.AND P0, PT, R4, {number}, PT; @P0 BRA {:#x}; IADD R8, R8, 1", 32 * (number + 1))
    };
    let first = crate::nvidia::assemble(shaderlift_host::Isa::Sm53, &step(0));
    let mut subject = shader(Stage::Compute, "STG [RZ+0], R8; EXIT");
    let start = crate::nvidia::assemble(shaderlift_host::Isa::Sm53, "S2R R4, 0x21; MOV R8, RZ; NOP");
    subject.program.code = [start, first.repeat(16_000), subject.program.code].concat();
    assert!(subject.count(Op::If) > 15_990);
}

/// Four cases, each of which adds its own bit to R8 and falls into the next.
const CASES: &str = "BRX R3, 0; IADD R8, R8, 0x10; IADD R8, R8, 0x20; IADD R8, R8, 0x40; IADD R8, R8, 0x80";

/// Returns a kernel that ends in [`CASES`], with their offsets in its own bank.
fn switch(before: &str) -> Subject {
    let subject = kernel(&format!("{before} {CASES}"));
    let table = ["0x10", "0x20", "0x40", "0x80"].map(|bit| offset_of(&subject, &format!("R8, R8, {bit}")));
    subject.own_bank(1, &table)
}

#[test]
fn each_path_to_a_jump_has_its_own_clamp_and_its_own_table() {
    let two_clamps = switch(
        "LOP.AND PT, R2, R4, 3; ISETP.GE.AND P0, PT, R4, 4, PT; @P0 BRA $short; IMNMX.U32 R2, R2, 3, PT; BRA $join
        short: IMNMX.U32 R2, R2, 1, PT; join: SHL R2, R2, 2; LDC R3, c[1], [R2+0];",
    );
    assert_eq!(first_results(two_clamps, 8), [0xf0, 0xe0, 0xc0, 0x80, 0xf0, 0xe0, 0xe0, 0xe0]);

    let two_tables = switch(
        "LOP.AND PT, R2, R4, 1; SHL R2, R2, 2; ISETP.GE.AND P0, PT, R4, 2, PT
        @!P0 LDC R3, c[1], [R2+0]; @P0 LDC R3, c[1], [R2+8];",
    );
    assert!(two_tables.lift().losses.is_empty());
    assert_eq!(first_results(two_tables, 4), [0xf0, 0xe0, 0xc0, 0x80]);
}

#[test]
fn a_tables_base_may_lie_in_the_register() {
    let subject = switch("IMNMX.U32 R2, R4, 1, PT; MOV R3, 8; ISCADD R2, R2, R3, 2; LDC R3, c[1], [R2+0];");
    assert_eq!(first_results(subject, 3), [0xc0, 0x80, 0x80]);
}

#[test]
fn a_jump_that_may_come_from_elsewhere_is_a_loss() {
    let subject = switch("ISETP.GE.AND P0, PT, R4, 4, PT; MOV R3, R5; SHL R2, R4, 2; @!P0 LDC R3, c[1], [R2+0];");
    assert_eq!(subject.lift().losses.len(), 1);
    assert_eq!(first_results(subject, 4), [0xf0, 0xe0, 0xc0, 0x80]);
}

#[test]
fn lanes_that_leave_a_loop_with_no_token_stay_apart_until_a_barrier() {
    let body = "again: ISETP.EQ.AND P0, PT, R9, R4, PT; IADD R9, R9, 1; @!P0 BRA $again
        VOTE.ANY R8, PT, PT; BAR.SYNC 0, 0, PT; VOTE.ANY R10, PT, PT";
    let rows: Vec<_> = (0..4).map(|lane| [lane / 2, 0, 0, 0]).collect();
    let masks: Vec<_> = kernel(body).results(&rows).into_iter().map(|row| (row[0], row[2])).collect();
    assert_eq!(masks, [(3, 15), (3, 15), (12, 15), (12, 15)]);
}

#[test]
fn a_barrier_counts_and_combines_the_predicates_of_the_threads_that_are_left() {
    let body = "ISETP.EQ.AND P0, PT, R4, RZ, PT; @P0 EXIT; ISETP.GE.AND P0, PT, R4, 60, PT
        BAR.RED 0, 0, P0; B2R.RESULT R8, PT, 0
        BAR.RED.AND 1, 0, P0; B2R.RESULT RZ, P1, 0; @P1 MOV R9, 1
        BAR.RED.OR 0, 0, P0; B2R.RESULT RZ, P1, 0; @P1 MOV R10, 1
        BAR.RED.AND 0, 0, PT; B2R.RESULT RZ, P1, 0; @P1 MOV R11, 1";
    assert_eq!(kernel(body).results(&numbers(64))[1..], [[4, 0, 1, 1]; 63]);
}
