//! Descriptors that are found at run time, and the shapes that instructions leave open.

use shaderlift_host::descriptors::table::{DescriptorTable, MISSES};

use super::*;

#[test]
fn a_descriptor_that_the_table_lacks_is_counted_for_each_thread() {
    // The descriptor is words 8 to 15, at an offset that word 32 gives.
    let source = "s_mov_b32 s4, 0; s_mov_b32 s5, 1; s_load_dword s6, s[4:5], 128; s_load_dwordx8 s[8:15], s[4:5], s6
        v_mov_b32 v2, 0; v_mov_b32 v3, 0; image_load v1, v[2:3], s[8:15] dmask:1 dim:2D";
    let module = lift(&kernel(32, source), 32).unwrap();
    let index_and_misses = |first_word: u32| {
        let mut table = DescriptorTable::new();
        table.insert_image(&std::array::from_fn(|at| first_word + at as u32), 77);
        let mut machine = Machine::new();
        machine.bytes[4 * WORDS..][..table.to_bytes().len()].copy_from_slice(&table.to_bytes());
        let words = machine.run(&module);
        (words[0], words[WORDS - RESULTS + MISSES as usize / 4])
    };
    assert_eq!([8, 9].map(index_and_misses), [(77, 0), (0, 32)]);
}

#[test]
fn a_cube_is_an_array_unless_its_slice_is_only_a_face() {
    let is_array = |slice: &str| {
        let source = format!(
            "s_load_dwordx8 s[8:15], s[0:1], 64; s_load_dwordx4 s[16:19], s[0:1], 32; v_cvt_f32_u32 v2, v0
            v_mov_b32 v3, 1.0; v_cubeid_f32 v4, v2, v3, -4.0; {slice}
            image_sample_lz v1, v[2:4], s[8:15], s[16:19] dmask:1 dim:CUBE"
        );
        lift(&kernel(32, &source), 32).unwrap().images[0].shape.arrayed
    };
    let slices =
        ["", "v_mov_b32 v4, 4.0", "v_fma_f32 v4, v2, 0x41000000, v4", "v_mov_b32 v4, 0x41100000", "v_mov_b32 v4, v2"];
    assert_eq!(slices.map(is_array), [false, false, true, true, true]);
}

#[test]
fn a_packed_load_that_would_extend_a_narrow_texels_sign_is_a_loss() {
    let losses = |name: &str| {
        let source = format!("s_load_dwordx8 s[8:15], s[0:1], 64; {name} v1, v[0:1], s[8:15] dmask:1 dim:2D");
        lift(&kernel(32, &source), 32).unwrap().losses.len()
    };
    assert_eq!(["image_load_pck", "image_load_pck_sgn"].map(losses), [0, 1]);
}
