use shaderlift_host::Stage;
use shaderlift_ir::Buffer;

use super::{bits, kernel, numbers, shader};
use shaderlift_compiler::{Abi, Options, Translator};

#[test]
fn a_loads_own_predicate_gives_zeros_and_its_guard_writes_nothing() {
    let body = "STG.64 [RZ+0x2000], R6; R2P R4, 1; MOV R8, 0x2000; MOV R10, 5; LDG.64 PT, R8, [R8.E+URZ.E+0], P0; @P0 LDG PT, R10, [RZ+0x2000], PT";
    assert_eq!(kernel(body).results(&[[0, 0, 3, 4], [1, 0, 3, 4]]), [[0, 0, 5, 0], [3, 4, 3, 0]]);
}

#[test]
fn a_uniform_register_is_part_of_the_address_unless_it_is_a_descriptor() {
    let body = "STG.64 [RZ+0x2000], R4; UMOV UR4, 4; UMOV UR5, 0; MOV R2, 0x2010; MOV R3, RZ
        LDG PT, R8, [R2.E+UR4.E+-0x10], PT; LDG PT, R9, [R2.E+UR4.E.DESC+-0x10], PT; ATOMG.ADD PT, R10, [R2.E+UR4.E.DESC+-0x10], R5";
    assert_eq!(kernel(body).result([1, 2, 0, 0]), [2, 1, 1, 0]);
}

#[test]
fn a_stride_scales_the_register_whatever_the_size() {
    let body = "UMOV UR4, 4; STS.U8 [R0.X16+UR4+1], R4; STL [R0.X8+0], R4; BAR.SYNC 0, 0; LDS.U8 R8, [RZ+37]; LDL R9, [R0.X8+0]";
    assert_eq!(kernel(body).results(&numbers(4))[3], [2, 3, 0, 0]);
}

#[test]
fn shared_atomics_swap_and_count() {
    let body = "STS [RZ+0], R4; ATOMS.CAS R8, [RZ+0], R4, R5; ATOMS.CAST R9, [RZ+0], R4, R6; ATOMS.CAST.SPIN R10, [RZ+0], R5, R6; LDS R11, [RZ+0]";
    assert_eq!(kernel(body).result([1, 2, 3, 0]), [1, 0, 1, 3]);
    let body = "ATOMS.POPC.INC RZ, [RZ+URZ+8]; MOV R2, 0x3f000000; RED.ADD.F32 [RZ+0x2000], R2; BAR.SYNC 0, 0; LDS R8, [RZ+8]; LDG PT, R9, [RZ+0x2000], PT";
    assert_eq!(kernel(body).results(&numbers(5))[0], [5, bits(2.5), 0, 0]);
}

#[test]
fn a_bindless_constant_is_zero_past_its_size() {
    let body = "STG.128 [RZ+0x2000], R4; STG [RZ+0x2010], R4; UMOV UR4, 0x200; UMOV UR5, 0x2000
        MOV R8, cx[UR4][0xc]; MOV R9, cx[UR4][0x10]; MOV R2, 4; LDC.64 R10, cx[UR4], [R2+4]";
    assert_eq!(kernel(body).result([1, 2, 3, 4]), [4, 0, 3, 4]);
}

#[test]
fn a_segmented_constant_load_chooses_its_bank_at_run_time() {
    assert_eq!(kernel("LDC.IS R8, c[1], [R4+4]").bank(24, &[0, 5, 6]).result([0x17_0004, 0, 0, 0])[0], 6);
}

#[test]
fn nvn2_keeps_its_storage_entries_where_the_control_section_says() {
    let bound = |stage: Stage, bank: u8, offset: u16, control: &[(usize, u8)]| {
        let text = format!("ULDC.64 UR4, c[{bank}], [{offset}]; STG [RZ+UR4.E+0], RZ; EXIT PT");
        let mut program = shader(stage, &text).program;
        (program.launch.abi, program.launch.control) = (Some(Abi::Nvn2), vec![0; 0xd8]);
        for &(at, byte) in control {
            program.launch.control[at] = byte;
        }
        Translator::new().lift(&program, &Options::default()).unwrap().module().buffers == [Buffer { bank, offset }]
    };
    // Five words of push constants take 32 bytes, and two uniform entries follow.
    let packed = [(0xa9, 5), (0xb1, 2), (0xb2, 1)];
    assert!(bound(Stage::Compute, 0, 0x50, &packed) && !bound(Stage::Compute, 0, 0x60, &packed));
    // Each of the eight push blocks is padded by itself.
    let blocks = [(0xaa, 1), (0xb0, 1), (0xb2, 1)];
    assert!(bound(Stage::Compute, 0, 0x30, &blocks) && !bound(Stage::Compute, 0, 0x10, &blocks));
    assert!(bound(Stage::Fragment, 0, 0x520, &[]) && !bound(Stage::Fragment, 29, 0x10, &[(8, 0x11)]));
    assert_eq!(kernel("MOV R8, c[0][8]").with(|program| program.launch.abi = Some(Abi::Nvn2)).result([0; 4])[0], 1);
}

#[test]
fn an_asynchronous_copy_fills_shared_memory_with_data_or_zeros() {
    let body = "STG.64 [RZ+0x2000], R4; STS [RZ+0x30], R4; MOV R2, 0x2010; MOV R3, RZ; UMOV UR4, 8
        LDGSTS.64 [RZ+0x10], [R2.E+URZ+-0x10], PT; LDGSTS [RZ+UR4+0x18], [R2.E+-0xc], PT; LDGSTS [RZ+0x30], [R2.E+URZ+-0x10], !PT
        LDGDEPBAR; LDS.64 R8, [RZ+0x10]; LDS R10, [RZ+0x20]; LDS R11, [RZ+0x30]";
    assert_eq!(kernel(body).result([1, 2, 0, 0]), [1, 2, 2, 0]);
}

#[test]
fn generic_addresses_are_global_and_a_loss_only_where_they_might_not_be() {
    let body = "MOV R2, 0x2000; MOV R3, RZ; ST [R2.E+4], R4; ATOM.ADD PT, R8, [R2.E+4], R5; LD R9, [R2.E+4]";
    assert_eq!(kernel(body).result([1, 2, 0, 0]), [1, 3, 0, 0]);
    assert!(!kernel(body).lift().losses.is_empty());
    assert!(kernel(body).with(|program| program.launch.abi = Some(Abi::Nvn2)).lift().losses.is_empty());
}

#[test]
fn a_barrier_counts_predicates() {
    let body = "R2P R4, 1; BAR.RED 0, 0, !P0; B2R.RESULT R8, PT";
    assert_eq!(kernel(body).results(&numbers(65))[64][0], 33);
}

#[test]
fn a_copy_with_zero_fill_counts_its_zeros_in_the_low_bits_of_its_source() {
    let body = "MOV R12, 0xffffffff; MOV R13, R12; MOV R14, R12; MOV R15, R12; STG.128 [RZ+0x2000], R12
        IADD3 R2, PT, PT, R4, 0x2000, RZ, !PT, !PT
        MOV R3, RZ; LDGSTS.128.ZFILL [RZ+0x10], [R2.E+URZ+0], PT; LDS.128 R8, [RZ+0x10]";
    let copied = [0, 1, 6, 15].map(|zeros| kernel(body).result([zeros, 0, 0, 0]));
    assert_eq!(copied, [[!0; 4], [!0, !0, !0, 0xff_ffff], [!0, !0, 0xffff, 0], [0xff, 0, 0, 0]]);
}

#[test]
fn a_query_finds_a_generic_address_in_global_memory() {
    let body = "QSPC.G P0, RZ, [R4.E+0]; QSPC.S P1, RZ, [R4.E+8]; QSPC.L P2, RZ, [RZ+UR4.E+0]
        SEL R8, RZ, 1, !P0; SEL R9, RZ, 1, !P1; SEL R10, RZ, 1, !P2";
    assert_eq!(kernel(body).result([0x2000, 0, 0, 0]), [1, 0, 0, 0]);
    assert_eq!(kernel(body).lift().losses.len(), 1);
}
