//! The containers that hold shaders directly.

use sha2::{Digest, Sha256};
use shaderlift_compiler::Abi;
use shaderlift_host::Stage;

use crate::support::*;
use crate::writers::*;

#[test]
fn an_nvn_shader_has_the_run_time_key_and_its_own_constants() {
    let shader = nvn(5, 20);
    let shaders = std::slice::from_ref(&shader);
    let found =
        search(&[("a", bnsh(&[shaders])), ("b", glslc(shaders, false)), ("c", bahs(shaders))]).clean().0.shaders;
    assert_eq!(sources(&found), ["a#BNSH#var0", "b#GLSLC#section0", "c#BAHS#entry0"]);
    for found in &found {
        assert_eq!(found.key.to_string(), hex::encode(&Sha256::digest([&*shader.control, &shader.code].concat())[..8]));
        let program = program(found);
        assert_eq!(
            (program.launch.stage, program.launch.abi, program.header.len()),
            (Stage::Fragment, Some(Abi::Nvn), 0x50)
        );
        assert_eq!((program.code, &program.constants[&1]), (vec![20; 0x80], &vec![21; 0x100]));
    }
}

#[test]
fn bahs_entries_share_a_control() {
    let found = search(&[("a", bahs(&[nvn(1, 1), nvn(1, 2), nvn(5, 3)]))]).0.shaders;
    assert_eq!(found.iter().map(|found| program(found).code[0]).collect::<Vec<_>>(), [1, 2, 3]);
}

#[test]
fn an_nvn2_kernel_has_its_group_size() {
    let found = search(&[("a", glslc(&[nvn2_compute([8, 4, 2], 7)], true))]).0.shaders;
    let program = program(&found[0]);
    assert_eq!((program.launch.local, program.code), (Some([8, 4, 2]), vec![7; 0x40]));
}

#[test]
fn a_vertex_shader_may_have_two_parts() {
    let mut shader = nvn(1, 10);
    shader.code = Bytes(shader.code).words(0x30, &[1]).put(0x180, &[30; 0x20]).put(0x200, &[40; 0x100]).0;
    shader.control = Bytes(shader.control).words(0x704, &[0x300]).words(0x748, &[0x30, 0x70, 0, 0x130, 0x70, 0]).0;
    let program = program(&search(&[("a", bnsh(&[&[shader]]))]).0.shaders[0]);
    assert_eq!((program.launch.first_part[0x50..].to_vec(), program.code), (vec![10; 0x20], vec![30; 0x20]));
    assert_eq!(program.constants[&1], [40; 0x100]);
}

#[test]
fn amd_shaders_come_with_their_registers_or_descriptor() {
    let found = search(&[("eboot", [&[1; 0x123][..], &agc(&[9; 0x40], 48)].concat()), ("k", KERNEL.into())]).0.shaders;
    assert_eq!(sources(&found), ["eboot#ELF@0x123", "k#ELF#k"]);
    let agc = program(&found[0]);
    let kernel = program(&found[1]);
    assert_eq!(
        (agc.launch.wave, agc.launch.registers["COMPUTE_NUM_THREAD_X"], agc.code),
        (Some(32), 48, vec![9; 0x40])
    );
    let end_of_program = 0xbf81_0000_u32.to_le_bytes();
    assert_eq!((kernel.launch.abi, kernel.header.len()), (Some(Abi::Hsa), 64));
    assert!(
        kernel.entry.is_multiple_of(256)
            && kernel.code[kernel.entry as usize..][..256].chunks(4).any(|it| it == end_of_program)
    );
}

#[test]
fn an_nvn_kernel_has_its_group_size_and_its_memory_sizes() {
    let mut kernel = nvn_compute(1);
    kernel.control = Bytes(kernel.control).words(0x754, &[0x400, 0x20, 0x10]).0;
    let launch = program(&search_one(glslc(&[kernel], false)).0.shaders[0]).launch;
    assert_eq!(launch.local, Some([8, 8, 1]));
    assert_eq!([launch.shared_bytes, launch.local_bytes], [0x400, 0x30]);
}

#[test]
fn an_nvn2_kernel_has_its_local_memory() {
    let mut kernel = nvn2_compute([8, 1, 1], 1);
    kernel.control = Bytes(kernel.control).words(0x68, &[0x20, 0x10]).0;
    assert_eq!(program(&search_one(glslc(&[kernel], true)).0.shaders[0]).launch.local_bytes, 0x30);
}

#[test]
fn an_nvn_fragment_shader_has_its_three_flags() {
    let flags = |set_at: usize| {
        let mut fragment = nvn(5, 1);
        fragment.control[set_at] = 1;
        let launch = program(&search_one(glslc(&[fragment], false)).0.shaders[0]).launch;
        [launch.early_fragment_tests, launch.post_depth_coverage, launch.per_sample]
    };
    assert_eq!([0x718, 0x719, 0x74a].map(flags), [[true, false, false], [false, true, false], [false, false, true]]);
}

#[test]
fn a_dksh_header_in_the_middle_of_a_file_that_gives_no_shader_is_named() {
    let outcome = search_one([&[0; 64], &DKSH[..300]].concat());
    assert_eq!(outcome.unsearched(), ["a#DKSH@0x40: DKSH header whose programs were not found"]);
    search_one(b"not a DKSH file, but text that speaks of one").holds(&[]);
}

#[test]
fn a_code_object_with_dynamic_relocations_is_refused() {
    const SECTION_TABLE_AT: usize = 0x28;
    const SECTION_HEADER_BYTES: usize = 64;
    const HASH_SECTION: usize = 4;
    const RELA: usize = 4;
    // The section of hashes is linked to the dynamic symbols, so it needs only another type and one entry's length.
    let table_at = u64::from_le_bytes(KERNEL[SECTION_TABLE_AT..][..8].try_into().unwrap()) as usize;
    let header_at = table_at + HASH_SECTION * SECTION_HEADER_BYTES;
    let outcome = search_one(Bytes(KERNEL.into()).words(header_at + 4, &[RELA]).words(header_at + 32, &[24]).0);
    assert_eq!(outcome.problems(), ["a#ELF: it has dynamic relocations, which are not supported"]);
    assert_eq!(outcome.keys(), [""; 0]);
}
