use shaderlift_host::Stage;
use shaderlift_host::reflection::Primitive;
use shaderlift_ir::Role::*;
use shaderlift_ir::{Op, Slot};

use super::{bits, shader};
use crate::nvidia::{Subject, World};
use shaderlift_compiler::Mesh;

/// A fragment shader with two perspective locations, whose registers from R8 on hold their own numbers.
fn fragment(text: &str) -> Subject {
    let moves: String = (8..24).map(|number| format!("MOV R{number}, {number};")).collect();
    shader(Stage::Fragment, &format!("{moves} UMOV UR4, 55; {text}; EXIT PT"))
        .header(192, 0xaaaa)
        .header(576, 0xf)
        .bank(2, &[0, 77])
}

#[test]
fn the_multiplication_by_w_cancels_and_an_index_is_uniform() {
    let text = "IPA.PASS PT, R4, a[0x7c], RZ; MUFU.RCP R4, R4; IPA.PASS PT, R0, a[0x8c], RZ; FMUL.FTZ.RZ R0, R0, R4
        ULDC UR5, c[3], [0]; IPA.PASS PT, R1, a[UR5+0x84], RZ; S2R R2, 0x84";
    let subject = fragment(text).bank(3, &[16]);
    assert_eq!(subject.count(Op::FRcp), 0);
    let world = subject.run(1);
    assert_eq!([0, 1].map(|word| world.float(0, Slot::Color(word))), [3.0, 5.0 * World::INVERSE_W]);
    assert_eq!(world.outputs[&(0, Slot::Color(2))], 0x0001_0100);
}

#[test]
fn derivatives_subtract_the_other_way_round_from_maxwells() {
    let text = "S2R R4, 0; I2F.F32.U.32 R4, R4; SHFL.BFLY PT, R0, R4, 1, 0x1c03; FSWZADD R0, R0, R4, 0x66
        SHFL.BFLY PT, R1, R4, 2, 0x1c03; FSWZADD R1, R1, R4, 0x5a; MOV R2, 0x41000000; FSWZADD R2, R2, R4, 0x1b";
    let world = fragment(text).run(4);
    assert_eq!([0, 1].map(|word| world.float(3, Slot::Color(word))), [1.0, 2.0]);
    assert_eq!([0, 1, 2, 3].map(|lane| world.float(lane, Slot::Color(2))), [8.0, 7.0, -6.0, 3.0]);
}

#[test]
fn a_fragment_reads_each_vertex_and_its_weights() {
    let subject = fragment("LDTRAM.AB R0, a[URZ+0x84]; LDTRAM.C R2, a[URZ+0x84]; IPA.PASS PT, R3, a[0x3ac], RZ");
    assert_eq!(subject.count(Op::LinearBarycentric), 1);
    let world = subject.run(1);
    assert_eq!([0, 1, 2].map(|word| world.float(0, Slot::Color(word))), [1.0, 101.0, 201.0]);
}

#[test]
fn a_kill_needs_both_its_predicates() {
    let world = fragment("S2R R4, 0; R2P R4, 3; @P0 KILL !P1; MOV R0, 1").run(4);
    assert_eq!([0, 1, 2, 3].map(|lane| world.outputs.contains_key(&(lane, Slot::Color(0)))), [true, false, true, true]);
}

#[test]
fn every_texture_opcode_takes_every_kind_of_handle() {
    for (name, rest, op, in_register) in [
        ("TEX", ".2D PT, R0, RZ, R8, R16, 1", Op::Sample, 16),
        ("TLD4", ".R.2D PT, R0, RZ, R8, R16, 1", Op::Gather, 16),
        ("TLD", ".LZ.2D PT, R0, RZ, R8, R16, 1", Op::Fetch, 16),
        ("TMML", ".2D R0, RZ, R8, R16, 1", Op::ImageLod, 16),
        ("TXD", ".2D PT, R0, RZ, R8, R16, 1", Op::Sample, 8),
        ("TXQ", " R0, RZ, R8, 1", Op::ImageSize, 8),
    ] {
        for (text, handle) in [
            (format!("{name}{rest}, 2, 1"), 77),
            (format!("{name}{rest}, UR4"), 55),
            (format!("{name}.B{rest}"), in_register),
        ] {
            let images = fragment(&text).run(1).images;
            assert_eq!((images[0].op, images[0].operands[0]), (op, (Image, handle)), "{text}");
        }
    }
}

#[test]
fn every_image_opcode_takes_a_bound_handle_or_a_register() {
    for (text, op) in [
        ("SULD.P.RGBA.2D.IGN PT, R0, [R8]", Op::ImageLoad),
        ("SULD.D.64.2D.IGN PT, R0, [R8]", Op::ImageLoad),
        ("SUST.P.RGBA.2D.IGN [R8], R12", Op::ImageStore),
        ("SUST.D.2D.IGN [R8], R12", Op::ImageStore),
        ("SUATOM.MAX.U64.2D.IGN PT, R0, [R8], R12", Op::ImageAtomic),
        ("SUATOM.CAS.2D.IGN PT, R0, [R8], R12", Op::ImageAtomic),
        ("SURED.ADD.2D.IGN [R8], R12", Op::ImageAtomic),
    ] {
        for (operand, handle) in [("2, 1", 77), ("R20", 20), ("UR4", 4)] {
            if op == Op::ImageAtomic && operand == "UR4" {
                continue;
            }
            let images = fragment(&format!("UMOV UR4, 4; {text}, {operand}")).run(1).images;
            assert_eq!(
                (images[0].op, &images[0].operands[..3]),
                (op, &[(Image, handle), (X, 8), (Y, 9)][..]),
                "{text}"
            );
        }
    }
}

#[test]
fn operands_spread_over_both_groups_and_results_pack() {
    let world = fragment("TEX.B.SCR.F16.LL.2D PT, R0, R3, R8, R16, 0xf").run(1);
    assert_eq!(world.images[0].operands, [(Image, 16), (Sampler, 16), (X, 8), (Y, 9), (Level, 17)]);
    assert_eq!([0, 3].map(|word| world.outputs[&(0, Slot::Color(word))]), [0x4000_3c00, 0x4400_4200]);
}

#[test]
fn a_geometry_shaders_exit_stub_does_nothing() {
    let text = "LEPC R2; ATEXIT R2; OUT.EMIT R0, RZ, RZ; OUT.FINAL RZ, R0, RZ; ATEXIT 0; EXIT PT";
    assert_eq!(shader(Stage::Geometry, text).header(120, 1).run(1).vertices.len(), 1);
}

/// The effects of one kind, each as its slot and operands.
fn effects(world: &World, wanted: Op) -> Vec<(Option<Slot>, Vec<u128>)> {
    world.effects.iter().filter(|effect| effect.0 == wanted).map(|effect| (effect.1, effect.2.clone())).collect()
}

#[test]
fn a_task_delivers_its_payload_after_its_last_thread() {
    let text = "S2R R0, 0; SHF.L.U32 R1, R0, 2, RZ; ISBEWR.O.ATTR.32 [R1+0x10], R0; ISETP.NE.AND P0, PT, R0, 1, PT, PT; @P0 EXIT PT
        MOV R2, 6; ISBEWR.O.ATTR.32 [RZ+4], R2; EXIT PT";
    let subject = shader(Stage::Task, text)
        .with(|program| (program.launch.local, program.launch.payload_bytes) = (Some([3, 1, 1]), 32));
    let world = subject.run(32);
    let payload: Vec<u128> = effects(&world, Op::StorePayload).iter().map(|store| store.1[1]).collect();
    assert_eq!(payload, [0, 6, 0, 0, 0, 1, 2, 0]);
    assert_eq!(effects(&world, Op::LaunchMeshes), vec![(None, vec![6]); 32]);
}

/// 40 vertices with a point size and one generic word, and two primitives with an ID and one generic word.
fn mesh(topology: Primitive, text: &str) -> Subject {
    let primitive_header = shader(Stage::Mesh, "NOP").writes(0x60, 1).writes(0x90, 1).program.header;
    let mesh = Mesh { topology, max_vertices: 40, max_primitives: 2, after_task: true, primitive_header };
    shader(Stage::Mesh, text).writes(0x6c, 1).writes(0x80, 1).with(|program| program.launch.mesh = Some(mesh))
}

#[test]
fn a_mesh_has_vertex_blocks_and_then_primitive_blocks() {
    // Lane n writes vertex 32 + n and primitive n. The second primitive is the point of vertex 33.
    let text = "S2R R0, 0; SHF.L.U32 R1, R0, 2, RZ; ISBERD.ATTR.32 R2, [R1+0x10]; IADD3 R3, PT, PT, R0, 32, RZ, !PT, !PT
        ISBEWR.O.ATTR.SKEW.32 [R1+0x100], R3; ISBEWR.O.ATTR.SKEW.32 [R1+0x180], R2
        ISBEWR.O.ATTR.SKEW.32 [R1+0x200], R1; ISBEWR.O.ATTR.SKEW.32 [R1+0x280], R3
        ISETP.GE.AND P0, PT, R0, 2, PT, PT; @P0 EXIT PT; ISBEWR.O [R0+4], R3; MOV R4, 2; ISBEWR.O.32 [RZ+3], R4; EXIT PT";
    let world = mesh(Primitive::Points, text).run(32);
    assert_eq!(effects(&world, Op::SetMeshSize)[0].1, [2, 2]);
    let second = |op: Op| {
        effects(&world, op)
            .into_iter()
            .filter(|output| output.1[0] == 1)
            .map(|output| (output.0, output.1[1]))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        second(Op::VertexOutput)[..3],
        [(Some(Slot::PointSize), 33), (Some(Slot::Generic(0)), 1005), (Some(Slot::Generic(4)), 33)]
    );
    assert!(second(Op::VertexOutput).contains(&(Some(Slot::Generic(3)), 0x3f80_0000)));
    assert_eq!(
        (second(Op::PrimitiveOutput), second(Op::PrimitiveIndices)),
        (vec![(Some(Slot::PrimitiveId), 4)], vec![(None, 1)])
    );
}

#[test]
fn a_late_zero_does_not_replace_the_real_count() {
    let text = "ISBEWR.O.32 [RZ+3], RZ; S2R R0, 0; ISETP.EQ.AND P0, PT, R0, 5, PT, PT; MOV R1, 1; @P0 ISBEWR.O.32 [RZ+3], R1; EXIT PT";
    let subject = mesh(Primitive::Triangles, text);
    assert_eq!(subject.count(Op::WarpBarrier), 1);
    assert_eq!(effects(&subject.run(32), Op::SetMeshSize)[0].1, [3, 1]);
}

#[test]
fn a_primitives_shading_rate_is_dropped_with_a_loss() {
    let text = "MOV R0, 5; AST a[RZ+0x5c], R0, RZ; AST a[RZ+0x70], R0, RZ; EXIT PT";
    let subject = || shader(Stage::Vertex, text).writes(0x70, 1);
    assert!(subject().lift().losses.is_empty());

    let with_rate = subject().writes(0x5c, 1);
    assert_eq!(with_rate.lift().losses.len(), 1);
    assert_eq!(with_rate.run(1).outputs.into_iter().collect::<Vec<_>>(), [((0, Slot::Position(0)), 5)]);
}

#[test]
fn the_guard_band_test_culls_nothing() {
    let text = "PLOP3 P0, PT, PT, PT, PT, 0x1f, 7, 0; CSMTEST P0, 0x80000000, PT; @P0 EXIT PT; MOV R0, 5; AST a[RZ+0x70], R0, RZ; EXIT PT";
    assert_eq!(shader(Stage::Vertex, text).writes(0x70, 1).run(1).outputs[&(0, Slot::Position(0))], 5);
}

#[test]
fn records_behind_the_attributes_spoil_nothing_and_can_be_read_back() {
    // The attributes are one row of point sizes, which ends at 0x80.
    let last_vertex = |text: &str| {
        let subject = shader(
            Stage::Mesh,
            &format!(
                "MOV R0, 7; ISBEWR.O.ATTR.SKEW.32 [RZ+0x7c], R0; MOV R1, 9; ISBEWR.O.ATTR.32 [RZ+0x88], R1; {text}; EXIT PT"
            ),
        );
        let mesh = Mesh {
            topology: Primitive::Points,
            max_vertices: 32,
            max_primitives: 1,
            after_task: false,
            primitive_header: Vec::new(),
        };
        let subject = subject.writes(0x6c, 1).with(|program| {
            program.launch.mesh = Some(mesh);
            program.launch.shared_bytes = 0;
        });
        effects(&subject.run(32), Op::VertexOutput).into_iter().find(|output| output.1[0] == 31).unwrap().1[1]
    };
    assert_eq!(last_vertex("NOP"), 7);
    assert_eq!(last_vertex("ISBERD.O.ATTR.32 R2, [RZ+0x88]; ISBEWR.O.ATTR.SKEW.32 [RZ+0x7c], R2"), 9);
}

#[test]
fn four_samples_with_the_quad_woken_are_one_with_gradients() {
    let turn = |lane: u32| {
        let (result, keep) = if lane == 0 { (0, String::new()) } else { (1, format!("MOV R0, R1.L{lane}")) };
        format!(
            "BMOV.PQUAD 0x1a, R9; SHFL.IDX PT, R2, R4, {lane}, 0x1c03; SHFL.IDX PT, R3, R5, {lane}, 0x1c03
            FSWZADD R2, R3, R2, 0xcc; SHFL.IDX PT, R3, R6, {lane}, 0x1c03; FSWZADD R2, R3, R2, 0xf0
            TEX.NDV.1D PT, R{result}, RZ, R2, RZ, 1, 2, 1; SHFL.IDX PT, R1, R1, 0, 0x1c03; BMOV 0x1a, R9; {keep};"
        )
    };
    let turns: String = (0..4).map(turn).collect();
    let text = format!("ALD.96 R4, a[RZ+0x84], RZ; BMOV R9, 0x1a; {turns} AST a[RZ+0x70], R0, RZ; EXIT PT");
    let subject = shader(Stage::Vertex, &text).reads(0x80, 0xf).writes(0x70, 1);
    assert_eq!((subject.count(Op::QuadBroadcast), subject.lift().losses), (0, vec![]));
    let images = subject.run(1).images;
    assert_eq!(images.len(), 1);
    assert_eq!(images[0].operands[2..], [(X, bits(1.0)), (DxX, bits(2.0)), (DyX, bits(3.0))]);
}
