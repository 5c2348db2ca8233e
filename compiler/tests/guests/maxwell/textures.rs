use shaderlift_compiler::{Target, Translator};
use shaderlift_host::Stage;
use shaderlift_host::reflection::{Assumption, AssumptionKind, NumberClass};
use shaderlift_ir::Role::{self, *};
use shaderlift_ir::{Op, Slot};

use super::shader;
use crate::nvidia::{Subject, World};

/// The bound handle. A bindless one is a register's number, as is every other operand.
const BOUND: u32 = 77;

/// Runs one instruction in a fragment shader whose registers from R8 on hold their own numbers.
fn subject(text: &str) -> Subject {
    let moves: String = (8..24).map(|number| format!("MOV R{number}, {number};")).collect();
    shader(Stage::Fragment, &format!("{moves} {text}; EXIT")).header(576, 0xf).bank(2, &[0, 0, BOUND])
}

fn colour(world: &World) -> [f32; 4] {
    [0, 1, 2, 3].map(|word| world.float(0, Slot::Color(word)))
}

#[test]
fn every_form_finds_its_handle_and_operands() {
    let sampled = |handle: u32, rest: &[(Role, u32)]| [&[(Image, handle), (Sampler, handle)], rest].concat();
    let plain = |handle: u32, rest: &[(Role, u32)]| [&[(Image, handle)], rest].concat();
    let gradients = [(DxX, 16), (DxY, 18), (DyX, 17), (DyY, 19)];
    for (text, op, operands) in [
        (
            "TEX.LL.AOFFI.DC.2D.ARRAY PT, R0, R8, R16, 1, 2",
            Op::Sample,
            sampled(BOUND, &[(X, 9), (Y, 10), (Layer, 8), (Level, 16), (Reference, 18), (OffsetX, 1), (OffsetY, 1)]),
        ),
        ("TEX.B.LB.CUBE PT, R0, R8, R16, 1", Op::Sample, sampled(16, &[(X, 8), (Y, 9), (Z, 10), (Bias, 17)])),
        ("TLD.LL.3D PT, R0, R8, R16, 1, 2", Op::Fetch, plain(BOUND, &[(X, 8), (Y, 9), (Z, 10), (Level, 16)])),
        ("TLD.B.LZ.MS.2D PT, R0, R8, R16, 1", Op::Fetch, plain(16, &[(X, 8), (Y, 9), (SampleIndex, 17)])),
        (
            "TLD4.G.AOFFI.2D PT, R0, R8, R16, 1, 2",
            Op::Gather,
            sampled(BOUND, &[(X, 8), (Y, 9), (OffsetX, 16), (OffsetY, 0)]),
        ),
        ("TLD4.B.R.DC.2D PT, R0, R8, R16, 1", Op::Gather, sampled(16, &[(X, 8), (Y, 9), (Reference, 17)])),
        (
            "TXD.2D.ARRAY PT, R0, R8, R16, 1, 2",
            Op::Sample,
            sampled(BOUND, &[&[(X, 8), (Y, 9), (Layer, 10)], &gradients[..]].concat()),
        ),
        ("TXD.B.2D PT, R0, R8, R16, 1", Op::Sample, sampled(8, &[&[(X, 9), (Y, 10)], &gradients[..]].concat())),
        ("TMML.2D R0, R8, RZ, 1, 2", Op::ImageLod, sampled(BOUND, &[(X, 8), (Y, 9)])),
        ("TMML.B.2D R0, R8, R16, 1", Op::ImageLod, sampled(16, &[(X, 8), (Y, 9)])),
        ("TXQ R0, R8, 1, 2", Op::ImageSize, plain(BOUND, &[(Level, 8)])),
        ("TXQ.B R0, R8, 1", Op::ImageSize, plain(8, &[(Level, 9)])),
        ("TEXS.2D R0, RZ, R8, R16, 0, 2", Op::Sample, sampled(BOUND, &[(X, 8), (Y, 16)])),
        (
            "TEXS.2D.LL.DC R0, RZ, R8, R16, 0, 2",
            Op::Sample,
            sampled(BOUND, &[(X, 8), (Y, 9), (Level, 16), (Reference, 17)]),
        ),
        (
            "TEXS.2D_ARRAY.LZ.DC R0, RZ, R8, R16, 0, 2",
            Op::Sample,
            sampled(BOUND, &[(X, 9), (Y, 16), (Layer, 8), (Level, 0), (Reference, 17)]),
        ),
        ("TEXS.CUBE.LL R0, RZ, R8, R16, 0, 2", Op::Sample, sampled(BOUND, &[(X, 8), (Y, 9), (Z, 16), (Level, 17)])),
        (
            "TLDS.2D_ARRAY.LZ R0, RZ, R8, R16, 0, 2",
            Op::Fetch,
            plain(BOUND, &[(X, 16), (Y, 17), (Layer, 8), (Level, 0)]),
        ),
        ("TLDS.2D.LZ.MS R0, RZ, R8, R16, 0, 2", Op::Fetch, plain(BOUND, &[(X, 8), (Y, 9), (SampleIndex, 16)])),
        ("TLD4S.R.DC R0, R2, R8, R16, 2", Op::Gather, sampled(BOUND, &[(X, 8), (Y, 9), (Reference, 16)])),
        ("SULD.P.RGBA.2D_ARRAY.IGN R0, [R8], 2", Op::ImageLoad, plain(BOUND, &[(X, 8), (Y, 9), (Layer, 10)])),
        ("SULD.D.BA.64.1D_BUFFER.IGN R0, [R16], R20", Op::ImageLoad, plain(20, &[(X, 2)])),
        ("SUST.P.R.3D.IGN [R8], R16, R20", Op::ImageStore, plain(20, &[(X, 8), (Y, 9), (Z, 10), (Data, 16)])),
        ("SURED.D.ADD.2D.IGN [R8], R16, 2", Op::ImageAtomic, plain(BOUND, &[(X, 8), (Y, 9), (Data, 16)])),
        ("SUATOM.D.CAS.1D.IGN RZ, [R8], R16, 2", Op::ImageAtomic, plain(BOUND, &[(X, 8), (Data, 17), (Expected, 16)])),
        ("SUATOM.D.MAX.U64.2D.IGN R0, [R8], R16, R20", Op::ImageAtomic, plain(20, &[(X, 8), (Y, 9), (Data, 16)])),
    ] {
        let images = subject(text).run(1).images;
        assert_eq!(
            images.into_iter().map(|image| (image.op, image.operands)).collect::<Vec<_>>(),
            [(op, operands)],
            "{text}"
        );
    }
}

#[test]
fn results_lie_side_by_side_or_packed() {
    assert_eq!(colour(&subject("TEX.2D PT, R0, R8, RZ, 0xa, 2").run(1))[..2], [2.0, 4.0]);
    assert_eq!(colour(&subject("MOV R1, RZ; TEXS.2D R2, R0, R8, R9, 2, 2").run(1)), [4.0, 0.0, 1.0, 3.0]);
    let packed = subject("TEXS.F16.2D R0, R3, R8, R9, 0, 2").run(1);
    assert_eq!([0, 3].map(|word| packed.outputs[&(0, Slot::Color(word))]), [0x4000_3c00, 0x4200]);
}

#[test]
fn four_offsets_make_four_gathers() {
    let world = subject("MOV32I R16, 0x0403023f; MOV32I R17, 0x08070605; TLD4.R.PTP.2D PT, R0, R8, R16, 0xf, 2").run(1);
    let offsets: Vec<_> = world.images.iter().map(|image| (image.operands[4].1, image.operands[5].1)).collect();
    assert_eq!((offsets, colour(&world)), (vec![(u32::MAX, 2), (3, 4), (5, 6), (7, 8)], [4.0; 4]));
}

#[test]
fn a_guard_does_not_take_a_samples_neighbours_away() {
    let subject = subject("S2R R4, 0; ISETP.EQ.AND P0, PT, R4, RZ, PT; MOV R0, RZ; @P0 TEX.2D PT, R0, R8, RZ, 1, 2");
    assert_eq!(subject.count(Op::If), 0);
    let world = subject.run(2);
    assert_eq!([0, 1].map(|lane| world.float(lane, Slot::Color(0))), [1.0, 0.0]);
}

#[test]
fn four_samples_across_a_quad_are_one_with_gradients() {
    let turn = |lane: u32| {
        let (result, keep) = if lane == 0 { (0, String::new()) } else { (1, format!("MOV R0, R1.L{lane}")) };
        format!(
            "SAM; SHFL.IDX PT, R2, R4, {lane}, 0x1c03; SHFL.IDX PT, R3, R5, {lane}, 0x1c03; FSWZADD R2, R3, R2, 0xcc
            SHFL.IDX PT, R3, R6, {lane}, 0x1c03; FSWZADD R2, R3, R2, 0xf0; TEX.NDV.1D PT, R{result}, R2, RZ, 1, 2
            SHFL.IDX PT, R1, R1, 0, 0x1c03; RAM; {keep};"
        )
    };
    let text = |turns: u32| {
        format!("ALD.96 R4, a[RZ+0x84], RZ; {} AST a[RZ+0x70], R0, RZ; EXIT", (0..turns).map(turn).collect::<String>())
    };
    let subject = |turns: u32| shader(Stage::Vertex, &text(turns)).reads(0x80, 0xf).writes(0x70, 1);
    assert_eq!((subject(4).count(Op::QuadBroadcast), subject(4).lift().losses), (0, vec![]));
    let images = subject(4).run(1).images;
    assert_eq!(images.len(), 1);
    assert_eq!(images[0].operands[2..], [(X, 1f32.to_bits()), (DxX, 2f32.to_bits()), (DyX, 3f32.to_bits())]);
    // Lanes that keep another's sample do need the quad.
    assert_eq!(subject(2).lift().losses.len(), 1);
}

#[test]
fn a_bound_handle_needs_a_known_driver() {
    let refusal = subject("TEX.2D PT, R0, R8, RZ, 1, 2").with(|program| program.launch.abi = None).refusal();
    assert!(refusal.starts_with("which bank holds bound handles is not known"));
}

#[test]
fn a_clamped_access_moves_to_the_nearest_texel() {
    // Every image of the test's world is 1 by 2 texels.
    for access in ["SULD.P.R.2D R0, [R8], 2", "SUST.P.R.2D [R8], R0, 2", "TLD.LZ.CL.2D PT, R0, R8, RZ, 1, 2"] {
        let images = subject(&format!("MOV R8, 0xfffffffd; {access}")).run(1).images;
        let operands = &images.last().unwrap().operands;
        assert!(operands.contains(&(X, 0)) && operands.contains(&(Y, 1)), "{access}: {operands:?}");
    }
}

#[test]
fn an_atomic_takes_its_sign_from_a_fact_about_the_format() {
    for class in [NumberClass::Unsigned, NumberClass::Signed] {
        let assumption = Assumption::new(AssumptionKind::TexelClass, 0, class as u32);
        let mut subject = subject("SUATOM.D.MIN.SD32.2D.IGN R0, [R8], R16, 2");
        subject.options.game.facts.extend((class == NumberClass::Signed).then_some(assumption));
        assert!(subject.reflection(Target::Spirv).assumptions.contains(&assumption));

        let text = Translator::new().lift(&subject.program, &subject.options).unwrap().module().to_string();
        assert_eq!(text.contains("SMin"), class == NumberClass::Signed, "{text}");
    }
}

#[test]
fn a_bound_handle_is_read_only_when_the_slots_run_out() {
    let reflect = |count: u32| {
        let sample = |index: u32| format!("TEX.2D PT, R4, R8, RZ, 1, {index}; FADD R0, R0, R4;");
        subject(&format!("MOV R0, RZ; {} NOP", (0..count).map(sample).collect::<String>())).reflection(Target::Spirv)
    };
    let within = reflect(128);
    assert_eq!((within.images.len(), within.heap_images.len(), within.constants.len()), (128, 0, 0));
    let beyond = reflect(130);
    assert_eq!((beyond.images.len(), beyond.heap_images.len()), (128, 2));
    assert_eq!((beyond.constants[0].bank, beyond.constants[0].extent), (2, 4 * 130));
}
