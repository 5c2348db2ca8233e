use shaderlift_ir::Op;

use super::{bits, kernel, numbers};

#[test]
fn a_uniform_vote_reads_and_is_guarded_by_lane_predicates() {
    let body = "R2P R4, 3; UMOV UR4, 0; @P1 UVOTE.ALL UR4, UP0, P0; PLOP3 P2, PT, PT, PT, UP0, 0x15, 2, 0; MOV R8, UR4; @P1 SEL R9, RZ, 1, !P2";
    assert_eq!(kernel(body).results(&[[3, 0, 0, 0], [0; 4], [3, 0, 0, 0]])[2], [0b101, 1, 0, 0]);
}

#[test]
fn a_vote_on_constants_alone_crosses_no_lanes() {
    let vote = |compared: &str| {
        let body = format!(
            "MOV R2, c[0x3][0x0]; FFMA R2, R2, R2, {compared}; FSETP.LT.AND P0, PT, R2, 0x40a00000, PT
            UVOTE.ANY URZ, UP0, P0; PLOP3 P2, PT, PT, PT, UP0, 0x15, 2, 0; SEL R8, RZ, 1, !P2"
        );
        kernel(&body).bank(3, &[bits(2.0), bits(0.5), bits(9.0)])
    };
    let rows = [[bits(9.0), 0, 0, 0], [0; 4]];
    for (compared, votes, holds) in [("c[0x3][0x4]", 0, 1), ("c[0x3][0x8]", 0, 0), ("R4", 1, 1)] {
        assert_eq!(vote(compared).count(Op::VoteAny), votes, "{compared}");
        assert_eq!(vote(compared).results(&rows)[0][0], holds, "{compared}");
    }
}

#[test]
fn a_vote_on_a_uniform_counter_crosses_lanes_only_after_its_loop() {
    let vote = "ISETP.GE.AND P1, PT, R2, 3, PT, PT; VOTE.ANY RZ, P2, P1; SEL R8, RZ, 1, !P2";
    let body = |inside: &str, after: &str| {
        kernel(&format!(
            "UMOV UR4, 0; BSSY PT, 0, $after
            again: MOV R2, UR4; {inside}; ISETP.LT.AND P0, PT, R2, R4, PT, PT; @!P0 BRA PT, $join
            IADD3 R3, PT, PT, R2, 1, RZ, !PT, !PT; R2UR PT, UR4, R3; BRA PT, $again
            join: BSYNC PT, 0; after: {after}"
        ))
    };
    let rows = [[1, 0, 0, 0], [4, 0, 0, 0]];
    let votes = |results: Vec<[u32; 4]>| [results[0][0], results[1][0]];
    assert_eq!(body(vote, "NOP").count(Op::VoteAny), 0);
    assert_eq!(votes(body(vote, "NOP").results(&rows)), [0, 1]);
    assert_eq!(votes(body("NOP", vote).results(&rows)), [1, 1]);
}

#[test]
fn match_and_redux_range_over_the_active_lanes() {
    let body = "ISETP.GE.AND P0, PT, R0, R6, PT, PT; BSSY PT, 0, $after; @!P0 BRA PT, $join
        MATCH.ANY PT, R8, R5; MATCH.ALL.64 P1, R9, R6; REDUX.SUM UR4, R4; REDUX.MIN.S32 UR5, R5; MOV R10, UR4; MOV R11, UR5
        join: BSYNC PT, 0; after:";
    for first in [0, 5] {
        let rows: Vec<_> = (0u32..32).map(|lane| [lane, (lane % 3).wrapping_sub(lane / 31 * 9), first, 0]).collect();
        let active = u32::MAX << first;
        assert_eq!(kernel(body).results(&rows)[6], [0x4924_9249 & active, active, (first..32).sum(), !7]);
    }
}

fn half(number: u32) -> u32 {
    if number == 0 { 0 } else { (bits(number as f32) >> 13) - (112 << 10) }
}

#[test]
fn half_matrices_multiply_in_their_fragment_layouts() {
    let a = |row: u32, k: u32| (3 * row + k) % 7;
    let b = |k: u32, column: u32| (k + 5 * column) % 4;
    let pair = |at: &dyn Fn(u32) -> u32, lane: u32| half(at(lane % 4 * 2)) | half(at(lane % 4 * 2 + 1)) << 16;
    let row = |lane: u32| {
        [pair(&|k| a(lane / 4, k), lane), pair(&|k| a(lane / 4 + 8, k), lane), pair(&|k| b(k, lane / 4), lane), 0]
    };
    let rows: Vec<_> = (0..32).map(row).collect();
    let singles = kernel("HMMA.1688.F32 R8, R4, R6, RZ").results(&rows);
    let halves = kernel("HMMA.1688.F16 R8, R4, R6, RZ").results(&rows);
    for lane in 0..32 {
        let sums =
            [0, 1, 2, 3].map(|n| (0..8).map(|k| a(lane / 4 + n / 2 * 8, k) * b(k, lane % 4 * 2 + n % 2)).sum::<u32>());
        assert_eq!(singles[lane as usize], sums.map(|sum| bits(sum as f32)));
        assert_eq!(halves[lane as usize][..2], [0, 2].map(|n| half(sums[n]) | half(sums[n + 1]) << 16));
    }
}

#[test]
fn an_accumulator_of_halves_rounds_once_for_each_eight_products() {
    // 2048 + 1 is 2048 in halves, so rounding each product would add nothing.
    let ones = 0x3c00_3c00;
    assert_eq!(kernel("HMMA.1688.F16 R8, R4, R5, R6").results(&[[ones, ones, 0x6800_6800, 0]; 32])[0][0], 0x6804_6804);
}

#[test]
fn byte_matrices_multiply_with_their_signs() {
    let a = |row: u32, k: u32| (37 * row + 11 * k) as u8;
    let b = |k: u32, column: u32| (29 * k + 53 * column) as u8;
    let word = |at: &dyn Fn(u32) -> u8, lane: u32| u32::from_le_bytes([0, 1, 2, 3].map(|byte| at(lane % 4 * 4 + byte)));
    let row = |lane: u32| {
        [word(&|k| a(lane / 4, k), lane), word(&|k| a(lane / 4 + 8, k), lane), word(&|k| b(k, lane / 4), lane), 0]
    };
    for (lane, result) in
        (0u32..).zip(kernel("IMMA.M16.K16.S.U R8, R4, R6, RZ").results(&(0..32).map(row).collect::<Vec<_>>()))
    {
        let product =
            |n: u32, k: u32| i32::from(a(lane / 4 + n / 2 * 8, k) as i8) * i32::from(b(k, lane % 4 * 2 + n % 2));
        assert_eq!(result, [0, 1, 2, 3].map(|n| (0..16).map(|k| product(n, k)).sum::<i32>() as u32));
    }
}

#[test]
fn matrices_load_by_rows_and_transpose() {
    // Element n of shared memory holds n, and the rows of the tile lie in reverse order.
    let body = "IMAD R2, PT, R4, 0x20002, RZ, !PT; IADD3 R2, PT, PT, R2, 0x10000, RZ, !PT, !PT; STS [R4.X4+0], R2
        LOP3 PT, R3, R4, 7, RZ, 0x0c, !PT; SHF.L.U32 R3, R3, 4, RZ
        LDSM.M88 R8, [R3+0]; LDSM.MT88 R9, [R3+0]; MOVM.MT88 R10, R8";
    let element = |row: u32, column: u32| 8 * (7 - row) + column;
    for (lane, result) in (0u32..).zip(kernel(body).results(&numbers(32))) {
        let quad = lane / 4;
        let first = lane % 4 * 2;
        let transposed = element(first, quad) | element(first + 1, quad) << 16;
        assert_eq!(result, [element(quad, first) | element(quad, first + 1) << 16, transposed, transposed, 0]);
    }
}

#[test]
fn of_a_warp_s_states_only_its_active_lanes_are_read() {
    let body = "ISETP.EQ.AND P0, PT, R4, 1, PT, PT; @P0 BRA PT, $past; BMOV R8, 0x1a; past:";
    assert_eq!(kernel(body).results(&numbers(4))[2][0], 0b1101);
    assert!(kernel("BMOV R8, 0x18").refusal().starts_with("hosts have nothing like this state of a warp"));
}
