use super::kernel;
use crate::nvidia::first_results;

#[test]
fn a_branch_needs_both_its_predicates() {
    let body = "R2P R4, 3; @P0 BRA !P1, $skip; MOV R8, 1; skip: @!P0 EXIT P1";
    assert_eq!(first_results(kernel(body), 4), [1, 0, 0, 1]);
}

#[test]
fn a_call_returns_or_is_a_jump() {
    let body = "CALL PT, $add; R2P R4, 1; @P0 CALL PT, $tail; CALL PT, $add; tail:
        --- add: IADD3 R8, PT, PT, R8, 5, RZ, !PT, !PT; RET PT, R20, 0";
    assert_eq!(first_results(kernel(body), 2), [10, 5]);
}

#[test]
fn jump_tables_are_indexed_by_either_kind_of_register() {
    let cases = "MOV R8, 0x10; IADD3 R8, PT, PT, R8, 0x20, RZ, !PT, !PT";
    // Seven instructions come before the body.
    let table = [0xa0, 0xb0];
    let by_lane =
        format!("IMNMX.U32 R2, R4, 1, PT; IMAD R2, PT, R2, 4, RZ, !PT; LDC R3, c[1], [R2+0]; BRX PT, R3, 0; {cases}");
    assert_eq!(first_results(kernel(&by_lane).own_bank(1, &table.map(|entry| entry + 0x10)), 3), [0x30, 0x20, 0x20]);
    let uniform = format!("UMOV UR4, c; ULDC UR5, c[1], [UR4+0]; BRXU PT, UR5, 0; {cases}");
    for (index, expected) in [("0", 0x30), ("4", 0x20)] {
        assert_eq!(
            first_results(kernel(&uniform.replace(" c;", &format!(" {index};"))).own_bank(1, &table), 1),
            [expected]
        );
    }
}

#[test]
fn lanes_meet_at_their_barrier_and_not_before() {
    let body = "BMOV RZ, 0; BSSY PT, 0, $after
        again: ISETP.EQ.AND P0, PT, R9, R4, PT, PT; IADD3 R9, PT, PT, R9, 1, RZ, !PT, !PT; @!P0 BRA PT, $again
        VOTE.ANY R8, PT, PT; BMOV.GET 8, 0; BSYNC PT, 0; after: VOTE.ANY R10, PT, PT";
    let rows: Vec<_> = (0..4).map(|lane| [lane / 2, 0, 0, 0]).collect();
    let masks: Vec<_> = kernel(body).results(&rows).into_iter().map(|row| (row[0], row[2])).collect();
    assert_eq!(masks, [(3, 15), (3, 15), (12, 15), (12, 15)]);
}

#[test]
fn a_result_lands_when_its_barrier_is_awaited() {
    let body = "STG [RZ+0x2000], R5; LDG PT, R4, [RZ+0x2000], PT &wr=2; MOV R8, R4 &wait=1; MOV R9, R4 &wait=4";
    assert_eq!(kernel(body).result([1, 2, 0, 0]), [1, 2, 0, 0]);
}

#[test]
fn a_late_result_with_a_false_guard_never_lands() {
    for late in ["LDG PT, R8, [RZ+0x2000], PT", "POPC R8, 3"] {
        for end in ["NOP &wait=1", "BRA PT, $next; next:"] {
            let body = format!("MOV R2, 2; STG [RZ+0x2000], R2; R2P R4, 1; @P0 {late} &wr=0; @!P0 MOV R8, 7; {end}");
            assert_eq!(first_results(kernel(&body), 2), [7, 2], "{late}; {end}");
        }
    }
}

/// Each lane leaves this loop in the iteration that its R4 names.
const LOOP: &str = "again: ISETP.EQ.AND P0, PT, R9, R4, PT, PT; IADD3 R9, PT, PT, R9, 1, RZ, !PT, !PT";

/// Returns R8 of four lanes, which leave [`LOOP`] in two pairs.
fn results_of_two_pairs(body: &str) -> Vec<u32> {
    let rows: Vec<_> = (0..4).map(|lane| [lane / 2, 0, 0, 0]).collect();
    kernel(body).results(&rows).into_iter().map(|row| row[0]).collect()
}

#[test]
fn a_call_that_leaves_a_loop_is_a_jump() {
    let looped =
        format!("BSSY PT, 0, $after; {LOOP}; @P0 CALL.NOINC PT, $done; BRA PT, $again; done: BSYNC PT, 0; after:");
    assert_eq!(results_of_two_pairs(&format!("{looped} VOTE.ANY R8, PT, PT")), [15; 4]);

    // The RET belongs to the outer call, whose return address is the only one that the code has.
    let in_subroutine =
        format!("MOV R20, $back; CALL.NOINC PT, $f; back: VOTE.ANY R8, PT, PT --- f: {looped} NOP; RET PT, R20, 0");
    assert_eq!(results_of_two_pairs(&in_subroutine), [15; 4]);
}

#[test]
fn a_conditional_call_with_a_return_address_returns() {
    let body = "R2P R4, 1; MOV R20, $back; @P0 CALL.NOINC PT, $f; back: IADD3 R8, PT, PT, R8, 1, RZ, !PT, !PT
        --- f: MOV R8, 6; RET PT, R20, 0";
    assert_eq!(first_results(kernel(body), 2), [1, 7]);
}

#[test]
fn lanes_meet_at_a_warpsync_whose_mask_precedes_the_loop() {
    let masks = |before: &str, after: &str| {
        results_of_two_pairs(&format!(
            "{before}; BSSY PT, 0, $end; {LOOP}; @!P0 BRA PT, $again; {after}; VOTE.ANY R8, PT, PT; BSYNC PT, 0; end:"
        ))
    };
    assert_eq!(masks("NOP", "WARPSYNC PT, 15"), [15; 4]);
    assert_eq!(masks("VOTE.ANY R2, PT, PT", "WARPSYNC PT, R2"), [15; 4]);
    assert_eq!(masks("NOP", "VOTE.ANY R2, PT, PT; WARPSYNC PT, R2"), [3, 3, 12, 12]);
    assert_eq!(masks("NOP", "BRA.DIV PT, ~URZ, $end"), [15; 4]);
    assert_eq!(masks("NOP", "BRA.CONV PT, ~URZ, $together; EXIT PT; together: NOP"), [15; 4]);
}

#[test]
fn a_jump_table_is_found_past_a_later_write_of_its_register() {
    let body = "IMNMX.U32 R2, R4, 1, PT; SHF.L.U32 R2, R2, 2, RZ; LDC R3, c[1], [R2+0]
        ISETP.LT.AND P0, PT, R4, 3, PT, PT; @P0 BRA PT, $jump; MOV R3, 9; BRA PT, $end
        jump: BRX PT, R3, 0; MOV R8, 0x10; IADD3 R8, PT, PT, R8, 0x20, RZ, !PT, !PT; end:";
    let subject = kernel(body).own_bank(1, &[0xf0, 0x100]);
    assert!(subject.lift().losses.is_empty());
    assert_eq!(first_results(subject, 4), [0x30, 0x20, 0x20, 0]);
}
