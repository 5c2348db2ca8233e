use shaderlift_host::Stage;
use shaderlift_ir::{Op, Space};

use super::{kernel, shader};
use shaderlift_compiler::{Abi, Options, Translator};

#[test]
fn a_load_onto_its_own_address_reads_the_address_first() {
    let body = "STG.128 [RZ+0x2000], R4; MOV R8, 0x2000; ISETP.NE.AND P0, PT, R4, RZ, PT; @P0 LDG.E.128 R8, [R8+0]";
    assert_eq!(kernel(body).result([1, 2, 3, 4]), [1, 2, 3, 4]);
    assert_eq!(kernel(body).result([0, 2, 3, 4]), [0x2000, 0, 0, 0]);
}

#[test]
fn narrow_accesses_leave_their_neighbours_alone() {
    let body = "STS.U8 [R0+0], R4; BAR.SYNC 0, 0, PT; LDS R8, [RZ+0]; LDS.S8 R9, [RZ+3]
        STL [RZ+4], R8; STL.U16 [RZ+6], R4; LDL R10, [RZ+4]; ST.U8 [R0+0x2000], R4, PT; LD.S16 R11, [RZ+0x2002], PT";
    let rows = [0x101, 0x102, 0x103, 0x1f4].map(|value| [value, 0, 0, 0]);
    assert_eq!(kernel(body).results(&rows)[0], [0xf403_0201, 0xffff_fff4, 0x0101_0201, 0xffff_f403]);
}

#[test]
fn increments_and_decrements_wrap_at_their_operand() {
    let body = "SHL R2, R0, 3; STS [R2+0], R4; STS [R2+4], R4; ATOMS.INC.U RZ, [R2+0], R5; ATOMS.DEC.U R10, [R2+4], R5; LDS.64 R8, [R2+0]";
    kernel(body).with(|program| program.launch.shared_bytes = 2048).agrees(|[old, limit, ..]| {
        [if old >= limit { 0 } else { old + 1 }, if old == 0 || old > limit { limit } else { old - 1 }, old, 0]
    });
}

#[test]
fn swaps_give_the_old_value_or_their_success() {
    let body = "STS [RZ+0], R4; ATOMS.CAS R8, [RZ+0], R4; ATOMS.CAST R9, [RZ+0], R4; ATOMS.CAST R10, [RZ+0], R6; LDS R11, [RZ+0]";
    assert_eq!(kernel(body).result([1, 2, 2, 9]), [1, 0, 1, 9]);
}

#[test]
fn an_atomic_without_a_result_still_happens() {
    let body =
        "RED.ADD.F32 [RZ+0x2000], R4; ATOM.MAX.S64 RZ, [RZ+0x2008], R6; BAR.SYNC 0, 0, PT; LDG.128 R8, [RZ+0x2000]";
    let rows = [[1.5f32.to_bits(), 0, 5, 1], [2f32.to_bits(), 0, 9, u32::MAX]];
    assert_eq!(kernel(body).results(&rows)[0], [3.5f32.to_bits(), 0, 5, 1]);
}

#[test]
fn a_segmented_constant_load_chooses_its_bank_at_run_time() {
    let subject =
        kernel("LDC.IS R8, c[1], [R4+4]; LDC.IS.S8 R9, c[0], [R4+1]").own_bank(1, &[0x8000, 11, 12]).bank(3, &[30, 31]);
    let results = subject.results(&[[4, 0, 0, 0], [0x2_0000, 0, 0, 0], [0x1_0000, 0, 0, 0], [0x40, 0, 0, 0]]);
    assert_eq!(results, [[12, 0, 0, 0], [31, 0, 0, 0], [0, 0xffff_ff80, 0, 0], [0; 4]]);
}

#[test]
fn constants_reach_the_end_of_a_bank() {
    let bank: Vec<u32> = (0..0x4000).collect();
    let body = "MOV R8, c[4][0xfffc]; LDC R9, c[4], [RZ+-8]; MOV R10, c[1][0x40]";
    assert_eq!(kernel(body).bank(4, &bank).own_bank(1, &[7]).result([0; 4]), [0x3fff, 0x3ffe, 0, 0]);
}

#[test]
fn each_driver_has_its_storage_entries_and_launch_words() {
    for (abi, stage, entry) in [
        (Abi::Deko3d, Stage::Compute, 0x150),
        (Abi::Deko3d, Stage::Vertex, 0xb0),
        (Abi::Deko3d, Stage::Fragment, 0x730),
        (Abi::Nvn, Stage::Compute, 0x320),
        (Abi::Nvn, Stage::Compute, 0x280),
        (Abi::Nvn, Stage::Fragment, 0x510),
    ] {
        // The entry is the base although the game's word comes first.
        let text = format!(
            "MOV R0, c[3][0]; IADD R2.CC, R0, c[0][{entry}]; IADD.X R3, RZ, c[0][{}]; STG.E [R2+0], R0; EXIT",
            entry + 4
        );
        let program = shader(stage, &text).with(|program| program.launch.abi = Some(abi)).program;
        let mut translator = Translator::new();
        let options = Options::default();
        let lifted = translator.lift(&program, &options).unwrap();
        assert_eq!(lifted.module().buffers, [shaderlift_ir::Buffer { bank: 0, offset: entry }], "{abi:?} {stage}");
    }
    for (abi, counts) in [(Abi::Deko3d, 0xc), (Abi::Nvn, 0x200)] {
        let subject = kernel(&format!("MOV R8, c[0][{counts}]; LDC R9, c[0], [RZ+{}]", counts + 8))
            .with(|program| program.launch.abi = Some(abi));
        let module = subject.lift();
        assert!(module.entry.body().iter().all(|&value| module.entry[value].op != Op::Read || module.entry[value].space() != Some(Space::Bank(0))));
        assert_eq!(subject.result([0; 4]), [1, 1, 0, 0]);
    }
}

#[test]
fn a_generic_access_goes_where_its_predicate_says() {
    let body = "STS [RZ+8], R5; STG [RZ+0x2000], R6; MOV R2, 0x2000; MOV R3, RZ; LEA.HI.X P0, RZ, R2, RZ, R3, 0
        LD.E R8, [R2+0], P0; MOV32I R2, 0x1000008; LD.E R9, [R2+0], P1; ST.E [R2+4], R7, P1; LDS R10, [RZ+12]";
    let subject = kernel(&format!("ISETP.NE.AND P1, PT, R4, RZ, PT; {body}"));
    assert_eq!(subject.result([0, 5, 6, 7]), [6, 5, 7, 0]);
}

#[test]
fn local_memory_of_no_stated_size_is_bounded_from_the_code_or_else_assumed() {
    let unsized_kernel = |body: &str| kernel(body).with(|program| program.launch.local_bytes = 0);
    let bounded = unsized_kernel("LOP.AND PT, R2, R4, 12; STL [R2+0x20], R5; LDL R8, [RZ+0x2c]");
    assert_eq!(bounded.lift().local_bytes, 0x30);
    assert_eq!(bounded.result([12, 5, 0, 0])[0], 5);
    let unbounded = unsized_kernel("STL [R4+0], R5; LDL R8, [RZ+0x800]");
    assert_eq!(unbounded.lift().assumed_local_bytes, Some(4096));
    assert_eq!(unbounded.result([0x800, 5, 0, 0])[0], 5);
    assert!(unsized_kernel("STL [RZ+-4], R5").refusal().contains("past the guest's private memory"));
}

#[test]
fn a_pointer_that_is_spilled_to_a_threads_own_shared_words_stays_bound() {
    let spill = |stride: u32| {
        let body = format!(
            "SHL R12, R0, 2; IADD R2.CC, R12, c[0][0x310]; IADD.X R3, RZ, c[0][0x314]; SHL R13, R0, {stride}
            STS [R13+0], R2; STS [R13+4], R3; BAR.SYNC 0, 0, PT; LDS R14, [R13+0]; LDS R15, [R13+4]; LDG.E R8, [R14+0]"
        );
        kernel(&body).with(|program| program.launch.abi = Some(Abi::Nvn))
    };
    let is_bound = |stride: u32| {
        !Translator::new().lift(&spill(stride).program, &Options::default()).unwrap().module().buffers.is_empty()
    };
    // With the shorter stride, a thread's high word is its neighbour's low one.
    assert!(is_bound(3) && !is_bound(2));
    assert_eq!(spill(3).results(&[[5, 6, 0, 0], [0; 4]]), [[5, 0, 0, 0], [6, 0, 0, 0]]);
}
