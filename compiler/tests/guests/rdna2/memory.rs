//! Alignment in shared and private memory, order in a group of one wave, and facts about buffer descriptors.

use shaderlift_ir::{LaneUse, Op};

use super::*;

fn count(module: &Module, op: Op) -> usize {
    module.functions().map(|function| function.body().iter().filter(|&&value| function[value].op == op).count()).sum()
}

/// Each lane has 16 bytes of ones, and v2 is an address among them that no analysis can follow.
fn at_any_byte(store: &str, load: &str, accesses: &str) -> String {
    let ones = [0, 4].map(|offset| format!("{store} offset:{offset}")).join(";");
    format!(
        "v_lshlrev_b32 v2, 4, v0; v_mov_b32 v3, -1; {ones}; v_mov_b32 v5, v2; v_mov_b32 v3, 0x44332211
        buffer_load_dword v4, v0, s[0:3], 0 idxen; v_and_b32 v4, 3, v4; v_add_nc_u32 v2, v2, v4; {accesses}; {load}"
    )
}

#[test]
fn shared_and_private_accesses_start_at_any_byte() {
    let shared = ["ds_write_b32 v2, v3", "ds_write_b16 v2, v3", "ds_read_b32 v1, v5 offset:2", "ds_read_u16 v1, v2"];
    let private = [
        "scratch_store_dword v2, v3, off",
        "scratch_store_short v2, v3, off",
        "scratch_load_dword v1, v5, off offset:2",
        "scratch_load_ushort v1, v2, off",
    ];
    for [word, short, load_word, load_short] in [shared, private] {
        let stored = |lane: u32, bits: u64, ones: u64| bits << (8 * (lane % 4)) | !(ones << (8 * (lane % 4)));
        check(32, &at_any_byte(word, load_word, word), |lane| (stored(lane, 0x4433_2211, 0xffff_ffff) >> 16) as u32);
        check(32, &at_any_byte(word, load_word, short), |lane| (stored(lane, 0x2211, 0xffff) >> 16) as u32);
        gives(&at_any_byte(word, load_short, word), 0x2211);
    }
}

#[test]
fn an_address_that_stays_aligned_round_a_loop_is_not_tested() {
    let source = |step: u32| {
        format!(
            "v_lshlrev_b32 v2, 6, v0; s_mov_b32 s8, 0; again: ds_write_b32 v2, v0; v_add_nc_u32 v2, {step}, v2
            s_add_u32 s8, s8, 1; s_cmp_lt_u32 s8, s2; s_cbranch_scc1 again"
        )
    };
    let atomics = |step: u32| count(&lift(&kernel(32, &source(step)), 32).unwrap(), Op::Atomic);
    assert_eq!((atomics(4), atomics(6)), (0, 2));
}

#[test]
fn a_lone_wave_s_accesses_keep_their_order_on_any_host() {
    let exchange = "buffer_load_dword v1, v2, s[0:3], 0 idxen; buffer_store_dword v1, v0, s[0:3], 0 idxen
        buffer_load_dword v1, v2, s[0:3], 0 idxen";
    let source = format!(
        "v_xor_b32 v2, 32, v0; v_and_b32 v3, 1, v0; v_cmpx_eq_u32 0, v3; s_cbranch_execz past; {exchange}
        past: s_mov_b64 exec, -1"
    );
    check(64, &source, |lane| if lane % 2 == 0 { lane } else { 0 });
    for host in [8, 64] {
        let module = lift(&kernel(64, &source), host).unwrap();
        assert_eq!((module.lane_use, count(&module, Op::Barrier)), (LaneUse::Independent, 3));
    }

    let turns = "v_xor_b32 v2, 32, v0; s_mov_b32 s8, 0; again: buffer_load_dword v1, v2, s[0:3], 0 idxen
        v_add_nc_u32 v1, 100, v1; buffer_store_dword v1, v0, s[0:3], 0 idxen; s_add_u32 s8, s8, 1; s_cmp_lt_u32 s8, 3
        s_cbranch_scc1 again";
    check(64, turns, |lane| 300 + (lane ^ 32));
}

fn with_facts(facts: &[(AssumptionKind, u32)]) -> Options {
    let mut options = options(32);
    options.game.facts = facts.iter().map(|&(kind, value)| Assumption::new(kind, 0, value)).collect();
    options
}

#[test]
fn facts_fold_a_descriptor_away_and_are_listed_as_assumptions() {
    use AssumptionKind::*;
    let program = kernel(32, "buffer_load_format_x v1, v0, s[0:3], 0 idxen");
    let fields =
        [(BufferSwizzled, 0), (BufferSelects, 0xfac), (BufferFormat, 20), (BufferAddsLane, 0), (BufferRangeMode, 1)];
    let lifted = |options: &Options| {
        let mut translator = Translator::new();
        let lifted = translator.lift(&program, options).unwrap();
        (lifted.module().clone(), lifted.reflection().unwrap())
    };
    let options = with_facts(&[&[(BufferStride, 4)], &fields[..]].concat());
    let (general, unassuming) = lifted(&with_facts(&[]));
    let (folded, reflection) = lifted(&options);
    assert_eq!(execute(&folded)[..32], (0..32).collect::<Vec<_>>());
    let size = |module: &Module| module.functions().map(|function| function.body().len()).sum::<usize>();
    assert!(3 * size(&folded) < 2 * size(&general), "{} of {}", size(&folded), size(&general));
    assert_eq!(reflection.assumptions, [&options.game.facts[..], &unassuming.assumptions].concat());
    let words = reflection.buffer_descriptors[0].descriptor(&[5, 6, 7, 8], |_| 0);
    assert_eq!((words, &reflection.buffer_descriptors), (Some([5, 6, 7, 8]), &unassuming.buffer_descriptors));

    // The shader believes the fact, and no longer the descriptor.
    let (believing, _) = lifted(&with_facts(&[(BufferStride, 8)]));
    assert_eq!(execute(&believing)[..6], [0, untouched(1), 2, untouched(3), 4, untouched(5)]);
    let error = Translator::new().lift(&program, &with_facts(&[(BufferRangeMode, 4)])).map(|_| ()).unwrap_err();
    assert_eq!(error.cause().to_string(), "the fact buffer_range_mode cannot be 4");
}

#[test]
fn shared_memory_out_of_range_is_not_written_and_reads_zero() {
    let beyond = "v_lshlrev_b32 v2, 2, v0; ds_write_b32 v2, v0; v_add_nc_u32 v3, 4032, v2; v_mov_b32 v4, 7";
    let inside = |lane: u32| if lane < 16 { 7 } else { 0 };
    check(32, &format!("{beyond}; ds_write_b32 v3, v4; ds_read_b32 v1, v3"), inside);
    check(32, &format!("{beyond}; ds_write_b32 v3, v4; ds_add_rtn_u32 v1, v3, v4"), inside);
    check(32, &format!("{beyond}; ds_write_b32 v3, v4; ds_read_b32 v1, v2"), |lane| lane);
}

#[test]
fn a_counter_moves_once_for_the_wave_by_its_active_lanes() {
    let source = "v_mov_b32 v2, 0; v_mov_b32 v3, 100; ds_write_b32 v2, v3; s_mov_b32 m0, 0; v_cmpx_lt_u32 23, v0
        ds_consume v4; s_mov_b64 exec, -1; ds_append v1";
    check(64, source, |_| 60);
}

#[test]
fn private_memory_of_no_stated_size_is_bounded_by_the_code_or_else_assumed() {
    let sizes = |index: &str, fact: Option<u32>| {
        let source = format!("{index}; scratch_store_dword v2, v0, off; scratch_load_dword v1, v2, off offset:4");
        let mut options = options(32);
        options.game.facts.extend(fact.map(|bytes| Assumption::new(AssumptionKind::LocalBytes, 0, bytes)));
        let module = Translator::new().lift(&kernel(32, &source), &options).unwrap().module().clone();
        (module.local_bytes, module.assumed_local_bytes)
    };
    assert_eq!(sizes("v_mov_b32 v2, s2; v_and_b32 v2, 0x1ffc, v2", None), (0x2004, None));
    assert_eq!(sizes("v_lshlrev_b32 v2, 2, s2", None), (4096, Some(4096)));
    assert_eq!(sizes("v_lshlrev_b32 v2, 2, s2", Some(20_000)), (20_000, Some(20_000)));
}

#[test]
fn a_scalar_load_ignores_the_bits_above_a_48_bit_address() {
    gives("s_mov_b32 s4, 16; s_mov_b32 s5, 0xffff0001; s_load_dword s6, s[4:5], 4; v_mov_b32 v1, s6", 5);
}

#[test]
fn an_integer_that_is_loaded_as_16_bits_saturates() {
    let loaded = |format: &str, word: u32| {
        format!(
            "v_mov_b32 v2, {word}; buffer_store_dword v2, v0, s[0:3], 0 idxen
            tbuffer_load_format_d16_x v1, v0, s[0:3], 0 format:[BUF_FMT_32_{format}] idxen"
        )
    };
    gives(&loaded("UINT", 0x1_0002), 0xffff);
    gives(&loaded("SINT", 0x1_0002), 0x7fff);
    gives(&loaded("SINT", 0xfff0_0002), 0x8000);
    gives(&loaded("SINT", 0xffff_fffe), 0xfffe);
}

#[test]
fn a_load_into_shared_memory_fills_a_word_for_each_lane_and_no_register() {
    let loaded = |load: &str| {
        format!(
            "v_lshlrev_b32 v2, 2, v0; s_mov_b32 s4, 0; s_mov_b32 s5, 1; s_mov_b32 m0, 64; {load} offset:8 lds
            v_xor_b32 v3, 4, v2; ds_read_b32 v1, v3 offset:72"
        )
    };
    for load in [
        "buffer_load_dword v0, s[0:3], 0 idxen",
        "buffer_load_format_x v0, s[0:3], 0 idxen",
        "global_load_ubyte v2, s[4:5]",
    ] {
        check(64, &loaded(load), |lane| (lane ^ 1) + 2);
    }
}

#[test]
fn a_load_that_may_report_a_fault_reports_none_and_says_so() {
    let load = "buffer_load_dword v[2:3], v0, s[0:3], 0 idxen tfe";
    let module = lift(&kernel(32, &format!("v_mov_b32 v3, 0; {load}; v_lshl_or_b32 v1, v3, 8, v2")), 32).unwrap();
    assert_eq!((&execute(&module)[..3], module.losses.len()), (&[0, 1, 2][..], 1));
}
