//! Buffers as slots, and buffers whose loads share a decoding. Both must do what the lifter's general helpers do.

use shaderlift_host::reflection::{Reflection, SourceKind};
use shaderlift_ir::{Op, Space};

use super::*;
use crate::nvidia::Random;

/// Where the tests put a descriptor, and the buffer that it describes.
const DESCRIPTOR: usize = 64;
const BUFFER: u32 = 2048;

/// s[4:7] is the descriptor under test, v2 a small index and v3 a small offset. What it loads is mixed into v1.
fn accessing(access: &str) -> Program {
    let mix = "v_mad_u32_u24 v1, v1, 7, v4; v_xor3_b32 v1, v1, v5, v6; v_lshl_add_u32 v1, v7, 1, v1";
    let source = format!(
        "s_buffer_load_dwordx4 s[4:7], s[0:3], {DESCRIPTOR}; s_buffer_load_dword s8, s[0:3], {}
        v_and_b32 v2, 7, v0; v_lshrrev_b32 v3, 3, v0; v_mul_u32_u24 v3, s8, v3
        v_mov_b32 v4, v0; v_mov_b32 v5, 1.0; v_mov_b32 v6, -7; v_mov_b32 v7, 0.5
        {access}; {mix}; v_add_nc_u32 v2, 1, v2; {access}; {mix}",
        DESCRIPTOR + 16
    );
    kernel(32, &source)
}

/// Most descriptors are of the usual kind, and lie near its edges.
fn random_machine(random: &mut Random) -> Machine {
    let mut pick = |choices: &[u32]| choices[random.next() as usize % choices.len()];
    let address = BUFFER + pick(&[0, 0, 0, 4, 16, 1, 2]);
    let stride = pick(&[0, 4, 12, 16, 16, 32, 6]) | pick(&[0, 0, 0, 0, 0, 1]) << 15;
    let records = pick(&[0, 1, 5, 8, 30, 33]);
    let format = pick(&[0, 1, 13, 22, 24, 36, 50, 56, 64, 71, 74, 77, 90]);
    let adds_lane = pick(&[0, 0, 0, 0, 0, 0, 1]);
    let last = pick(&[0xfac, 0x204, 0xf2e]) | format << 12 | adds_lane << 23 | pick(&[0, 1, 2, 3]) << 28;
    let words = [address, 1 | stride << 16, records, last, pick(&[4, 4, 16, 3])];

    let mut machine = Machine::new();
    machine.bytes[DESCRIPTOR..][..20].copy_from_slice(words.map(u32::to_le_bytes).as_flattened());
    machine.bytes[BUFFER as usize..].fill_with(|| random.next() as u8);
    machine
}

#[test]
fn slots_and_shared_decodings_do_what_the_general_form_does() {
    let accesses = [
        "buffer_load_dword v4, v2, s[4:7], 0 idxen offset:8",
        "buffer_load_dwordx4 v[4:7], v2, s[4:7], 4 idxen",
        "buffer_load_dwordx3 v[4:6], v[2:3], s[4:7], 0 idxen offen",
        "buffer_load_dwordx2 v[4:5], v3, s[4:7], 0 offen offset:4",
        "buffer_load_dwordx4 v[4:7], v3, s[4:7], s8 offen",
        "buffer_load_sshort v4, v[2:3], s[4:7], s8 idxen offen",
        "buffer_load_ubyte v4, off, s[4:7], 0 offset:5",
        "buffer_load_format_xyzw v[4:7], v2, s[4:7], s8 idxen",
        "buffer_load_format_xyzw v[4:7], v3, s[4:7], 0 offen",
        "tbuffer_load_format_xyz v[4:6], v2, s[4:7], 0 format:[BUF_FMT_16_16_16_16_SNORM] idxen offset:4",
        "s_buffer_load_dwordx4 s[12:15], s[4:7], s8 offset:12; v_mov_b32 v4, s12; v_mov_b32 v7, s15",
        "s_buffer_load_dwordx2 s[12:13], s[4:7], 28; v_mov_b32 v4, s12; v_mov_b32 v5, s13",
        // Only one lane stores, since two that meet would race.
        "v_cmpx_eq_u32 12, v0; buffer_store_dwordx3 v[4:6], v[2:3], s[4:7], 0 idxen offen; s_mov_b32 exec_lo, -1",
        "v_cmpx_eq_u32 4, v0; buffer_store_format_xyzw v[4:7], v2, s[4:7], s8 idxen; s_mov_b32 exec_lo, -1",
        "v_cmpx_eq_u32 28, v0; buffer_store_short v6, v3, s[4:7], 0 offen offset:2; s_mov_b32 exec_lo, -1",
    ];
    let skipping = |passes: &[&'static str]| {
        let mut options = options(32);
        options.debug.skipped_passes = passes.to_vec();
        options
    };
    let mut random = Random(22);
    let mut bound = 0;
    for access in accesses {
        let program = accessing(access);
        let general = Machine::new().variant(&program, skipping(&["bind_buffers", "share_descriptors"]));
        let shared = Machine::new().variant(&program, skipping(&["bind_buffers"]));
        for _ in 0..60 {
            let machine = random_machine(&mut random);
            let descriptor = machine.bytes[DESCRIPTOR..][..20].to_vec();
            let default = machine.variant(&program, options(32));
            bound += usize::from(!default.described_buffers.is_empty());
            let expected = machine.clone().run(&general);
            assert!(machine.clone().run(&shared) == expected, "shared: {access} with {descriptor:x?}");
            assert!(machine.run(&default) == expected, "default: {access} with {descriptor:x?}");
        }
    }
    assert!(bound > 300, "only {bound} runs had slots");
}

fn reflect(program: &Program) -> Reflection {
    Translator::new().lift(program, &Options::default()).unwrap().reflection().unwrap()
}

#[test]
fn the_console_s_vertex_fetch_needs_no_page_table() {
    let code = include_bytes!("../../../../tests/cases/rdna2/forms/vertex-fetch-by-table/vs.bin");
    let registers = [
        ("SPI_SHADER_PGM_RSRC1_GS", RSRC1),
        ("SPI_SHADER_PGM_RSRC2_GS", 4 << 1 | 3 << 16),
        ("VGT_SHADER_STAGES_EN", 0x200_2010),
    ];
    let reflection = reflect(&program(Stage::Vertex, 64, code.to_vec(), &registers));
    let sources: Vec<SourceKind> = reflection.storage.iter().map(|slot| slot.source.kind).collect();
    assert_eq!(sources, [SourceKind::ComputedDescriptor; 3]);
    assert!(reflection.needs.raw_access.is_empty());
}

#[test]
fn a_descriptor_that_a_loop_picks_is_looked_up_once_for_its_loads() {
    let page_table_reads = |loads: u32| {
        let loads = (0..loads)
            .map(|at| format!("buffer_load_dword v3, v0, s[4:7], 0 idxen offset:{}; v_xor_b32 v1, v1, v3", 8 * at));
        let source = format!(
            "s_mov_b32 s8, 0; again: s_buffer_load_dwordx4 s[4:7], s[0:3], s8; {}
            s_add_u32 s8, s8, 16; s_cmp_lt_u32 s8, s2; s_cbranch_scc1 again",
            loads.collect::<Vec<_>>().join(";")
        );
        let entry = Machine::new().variant(&kernel(32, &source), Options::default()).entry;
        let of_host = |op: Op| entry.values_of(op).filter(|&value| entry[value].space() == Some(Space::Host)).count();
        (of_host(Op::Read), of_host(Op::Load))
    };
    let [(few_reads, few_loads), (many_reads, many_loads)] = [2, 6].map(page_table_reads);
    assert!(few_reads > 0 && many_loads > few_loads, "the loads are not in the entry function");
    assert_eq!(many_reads, few_reads);
}

#[test]
fn a_long_table_of_constants_takes_the_variant_that_reads_it_raw() {
    let program = accessing("s_buffer_load_dword s12, s[4:7], s8; v_mov_b32 v4, s12");
    for (bytes, is_raw) in [(0x1_0000u32, false), (0x1_0004, true)] {
        let mut machine = Machine::new();
        machine.bytes[DESCRIPTOR..][..16].copy_from_slice([0, 1, bytes, 0].map(u32::to_le_bytes).as_flattened());
        assert_eq!(machine.variant(&program, options(32)).raw_memory.reads, is_raw);
    }
}
