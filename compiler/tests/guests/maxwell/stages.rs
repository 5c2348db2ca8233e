use shaderlift_host::reflection::Primitive;
use shaderlift_host::reflection::{Assumption, AssumptionKind, Builtins, Features};
use shaderlift_host::{Isa, Stage};
use shaderlift_ir::{Op, Slot};

use super::shader;
use crate::nvidia::{Subject, World, assemble};
use shaderlift_compiler::Target;

const PERSPECTIVE: u32 = 0xaa;

/// A fragment shader with a perspective input at location 0 and one colour target.
fn fragment(text: &str) -> Subject {
    shader(Stage::Fragment, text).header(192, PERSPECTIVE).header(576, 0xf)
}

#[test]
fn a_perspective_input_is_the_hosts_own() {
    let text = "IPA.PASS R4, a[RZ+0x7c], RZ, RZ, PT; MUFU.RCP R4, R4; IPA R0, a[RZ+0x84], R4, RZ, PT
        IPA.PASS R1, a[RZ+0x88], RZ, RZ, PT; FMUL.FTZ R1, R1, R4; IPA R2, a[RZ+0x9c], R4, RZ, PT; MOV R3, RZ; EXIT";
    let world = fragment(text).run(1);
    assert_eq!([0, 1].map(|word| world.float(0, Slot::Color(word))), [1.0, 2.0]);
    assert_eq!(fragment(&text.replace("0x9c", "0x80")).count(Op::FRcp), 0);
    let divided = fragment("IPA.PASS R0, a[RZ+0x88], RZ, RZ, PT; EXIT").run(1);
    assert_eq!(divided.float(0, Slot::Color(0)), 2.0 * World::INVERSE_W);
}

#[test]
fn each_written_target_takes_four_registers_before_the_depth() {
    let moves: String = (0..10).map(|number| format!("MOV R{number}, {};", 100 + number)).collect();
    let world = shader(Stage::Fragment, &format!("{moves} EXIT")).header(576, 0x10f).header(608, 3).run(1);
    let expected = [
        (Slot::Color(0), 100),
        (Slot::Color(1), 101),
        (Slot::Color(2), 102),
        (Slot::Color(3), 103),
        (Slot::Color(8), 104),
        (Slot::Depth, 109),
        (Slot::SampleMask, 108),
    ];
    assert_eq!(world.outputs.into_iter().map(|((_, slot), bits)| (slot, bits)).collect::<Vec<_>>(), expected);
}

#[test]
fn early_tests_give_way_to_a_written_depth() {
    for (depth, is_early) in [(0, true), (2, false)] {
        let module =
            fragment("EXIT").header(608, depth).with(|program| program.launch.early_fragment_tests = true).lift();
        assert!(matches!(module.stage, shaderlift_ir::Stage::Fragment(fragment) if fragment.early_tests == is_early));
    }
}

#[test]
fn a_killed_lane_still_feeds_a_derivative() {
    let text = "IPA.CONSTANT R4, a[RZ+0x8c], RZ, RZ, PT; S2R R5, 0; ISETP.EQ.AND P0, PT, R5, 1, PT; @P0 KIL
        SHFL.BFLY PT, R0, R4, 1, 0x1c03; FSWZADD R0, R0, R4, 0x99; SHFL.BFLY PT, R1, R4, 2, 0x1c03; FSWZADD R1, R1, R4, 0xa5
        FSWZADD R2, R0, R4, 0x1b; EXIT";
    let flat = || shader(Stage::Fragment, text).header(192, 0x55).header(576, 7);
    assert_eq!([Op::DerivX, Op::DerivY, Op::QuadSwap].map(|op| flat().count(op)), [1, 1, 0]);
    let world = flat().run(4);
    assert_eq!([0, 1].map(|word| world.float(0, Slot::Color(word))), [3.0, 6.0]);
    assert_eq!([0, 2, 3].map(|lane| world.float(lane, Slot::Color(2))), [6.0, -6.0, 12.0]);
    assert!(!world.outputs.contains_key(&(1, Slot::Color(0))));
    assert_eq!(fragment("KIL; end: BRA $end").count(Op::Loop), 0);
}

#[test]
fn the_sample_index_asks_for_each_sample_and_the_y_direction_is_the_hosts() {
    let subject = fragment("PIXLD.MY_INDEX R0, PT, [RZ+0]; S2R R1, 0x12; EXIT");
    assert!(matches!(subject.lift().stage, shaderlift_ir::Stage::Fragment(fragment) if fragment.per_sample));
    assert_eq!(subject.count(Op::Read), 1);
    assert_eq!(subject.run(1).float(0, Slot::Color(1)), 1.0);
}

#[test]
fn attributes_follow_the_headers_maps() {
    let text = "ALD.128 R0, a[RZ+0x80], RZ; AST.128 a[RZ+0x90], R0, RZ; ALD R4, a[RZ+0x2f8], RZ; MOV R5, c[0][0x640]; AST.64 a[RZ+0xa0], R4, RZ; EXIT";
    let world = shader(Stage::Vertex, text).reads(0x80, 0b0011).writes(0x90, 0x3e).run(1);
    assert_eq!([5, 6, 7].map(|word| world.float(0, Slot::Generic(word))), [1.0, 0.0, 1.0]);
    assert!(!world.outputs.contains_key(&(0, Slot::Generic(4))));
    // The instance number leaves out the base, and the base vertex comes from the draw.
    assert_eq!([8, 9].map(|word| world.outputs[&(0, Slot::Generic(word))]), [2, 20]);
}

#[test]
fn indexed_attributes_reach_only_their_own_column() {
    let text =
        "MOV R0, c[3][0]; SHL R0, R0, 4; AL2P PT, R1, a[R0+0x84]; ALD R2, a[R1+0], RZ; AST a[R0+0x88], R2, RZ; EXIT";
    let subject = || shader(Stage::Vertex, text).reads(0x80, 0xfff).writes(0x80, 0xfff).bank(3, &[2]);
    assert_eq!(subject().count(Op::Input), 3);
    assert_eq!(subject().run(1).outputs.into_iter().collect::<Vec<_>>(), [((0, Slot::Generic(10)), 9f32.to_bits())]);
}

#[test]
fn the_first_part_of_a_vertex_shader_goes_on_into_the_second() {
    let header = shader(Stage::Vertex, "EXIT").writes(0x70, 1).program.header;
    let code = assemble(
        Isa::Sm53,
        "MOV R0, 5; AST a[RZ+0x70], R0, RZ; ISETP.EQ.AND P0, PT, RZ, c[3][0], PT; @P0 EXIT; MOV R0, 9; EXIT",
    );
    let second = shader(Stage::Vertex, "IADD R0, R0, 1; AST a[RZ+0x80], R0, RZ; EXIT").writes(0x80, 1);
    let world = second.with(|program| program.launch.first_part = [&header[..0x50], &code].concat()).run(1);
    assert_eq!((world.outputs[&(0, Slot::Position(0))], world.outputs[&(0, Slot::Generic(0))]), (5, 6));
}

#[test]
fn tessellation_control_gets_its_barrier_back() {
    // Each control point writes its number, and the first then reads the third's, found by lane.
    let text = "S2R R0, 0x11; AST a[RZ+0x80], R0, RZ; ISETP.NE.AND P0, PT, R0, RZ, PT; @P0 EXIT
        S2R R1, 0; IADD R1, R1, -R0; IADD R1, R1, 2; ALD.O R2, a[RZ+0x80], R1; AST.P a[RZ+0x20], R2, RZ; EXIT";
    let subject = shader(Stage::TessControl, text).header(88, 3).writes(0x80, 1);
    let module = subject.lift();
    let order = module
        .entry
        .body()
        .iter()
        .map(|&value| module.entry[value].op)
        .filter(|op| matches!(op, Op::Barrier | Op::If | Op::Output));
    assert_eq!(order.collect::<Vec<_>>(), [Op::Output, Op::Barrier, Op::If, Op::Output]);
    assert_eq!(subject.run(3).outputs[&(0, Slot::Patch(0))], 2);
}

#[test]
fn a_geometry_shaders_input_is_inferred_from_the_vertices_that_it_reads() {
    let text = "S2R R0, 0x1d; SHR.U32 R1, R0, 16; LOP.AND PT, R0, R0, 0xff; XMAD.U.U R0, R0, R1, RZ; ISBERD R2, [R0]; IADD R0, R0, 3; ISBERD R0, [R0]
        ALD R3, a[RZ+0x80], R0; AST a[RZ+0x80], R3, RZ; AST a[RZ+0x84], R1, RZ; OUT.EMIT R4, RZ, RZ; EXIT";
    let subject = shader(Stage::Geometry, text).header(120, 1).header(128, 1).reads(0x80, 1).writes(0x80, 3);
    assert!(
        matches!(subject.lift().stage, shaderlift_ir::Stage::Geometry(geometry) if geometry.input == shaderlift_ir::Primitive::LinesAdjacency)
    );
    assert_eq!(subject.run(1).vertices[0].values().copied().collect::<Vec<_>>(), [300f32.to_bits(), 4]);
}

#[test]
fn a_geometry_shader_has_an_alternative_for_each_other_primitive_that_it_may_receive() {
    use shaderlift_host::reflection::Primitive::*;
    let subject = |vertex: &str, result: &str| {
        let text = format!(
            "S2R R0, 0x1d; SHR.U32 R1, R0, 16; {vertex}; ISBERD R0, [R0]
            ALD R3, a[RZ+0x80], R0; AST a[RZ+0x80], {result}, RZ; AST a[RZ+0x84], R3, RZ; OUT.EMIT R4, RZ, RZ; EXIT"
        );
        shader(Stage::Geometry, &text).header(120, 1).header(128, 1).reads(0x80, 1).writes(0x80, 3)
    };
    let third = "MOV32I R0, 2";
    assert_eq!(subject(third, "R3").alternatives(), [LinesAdjacency, TrianglesAdjacency]);
    let all_but_triangles = [Points, Lines, LinesAdjacency, TrianglesAdjacency];
    assert_eq!(subject("MOV R0, c[0x3][0x0]", "R3").alternatives(), all_but_triangles);
    // This one writes the number of its vertices.
    assert_eq!(subject(third, "R1").alternatives(), all_but_triangles);
    assert_eq!(subject(third, "R3").header(24, 1).alternatives(), all_but_triangles);
    assert_eq!(subject(third, "R3").with(|it| it.launch.input_primitive = Some(Triangles)).alternatives(), []);
}

#[test]
fn a_viewport_mask_stays_a_mask_only_where_it_must_and_can() {
    let translated = |mask: &str, target: Target, has_masks: bool| {
        let text = format!("MOV R0, {mask}; AST a[RZ+0x3a0], R0, RZ; EXIT");
        let reflection = shader(Stage::Vertex, &text)
            .writes(0x3a0, 1)
            .set(|options| options.host.viewport_masks = has_masks)
            .reflection(target);
        let written =
            [Builtins::VIEWPORT, Builtins::VIEWPORT_MASK].map(|builtin| reflection.interface.writes.contains(builtin));
        (written, reflection.losses.len())
    };
    assert_eq!(translated("1", Target::Spirv, true), ([false, false], 0));
    assert_eq!(translated("4", Target::Spirv, true), ([true, false], 0));
    assert_eq!(translated("5", Target::Spirv, true), ([false, true], 0));
    assert_eq!(translated("5", Target::Spirv, false), ([true, false], 1));
    assert_eq!(translated("c[3][0]", Target::Msl, true), ([true, false], 1));
}

#[test]
fn a_group_size_left_to_the_launch_is_an_assumption_and_metal_has_no_clock() {
    let subject = shader(Stage::Compute, "CS2R R0, 0x50; STG.E [R2+0], R0; EXIT")
        .with(|program| program.launch.local = Some([0; 3]));
    let fact = Assumption::new(AssumptionKind::GroupSize, 1, 8);
    let subject = subject.set(|options| options.game.facts.push(fact));
    let reflection = subject.reflection(Target::Spirv);
    assert_eq!(reflection.launch.group_size, [1, 8, 1]);
    assert!(reflection.assumptions.contains(&fact));
    assert!(reflection.needs.features.contains(Features::CLOCK) && reflection.losses.is_empty());
    assert_eq!(subject.reflection(Target::Msl).losses[0].message, "clocks read 0");
}

#[test]
fn a_passthrough_shader_emits_its_input_unless_its_viewport_mask_is_empty() {
    let text =
        "MOV R0, 3; AST a[RZ+0x64], R0, RZ; MOV R1, c[3][0]; LOP.AND PT, R1, R1, 1; AST a[RZ+0x3a0], R1, RZ; EXIT";
    let subject = |mask: u32| {
        let subject =
            shader(Stage::Geometry, text).header(24, 1).header(128, 1).reads(0x80, 2).writes(0x64, 1).writes(0x3a0, 1);
        subject.bank(3, &[mask]).with(|program| program.launch.input_primitive = Some(Primitive::TrianglesAdjacency))
    };
    assert!(subject(1).lift().losses.is_empty());
    let vertices = subject(1).run(1).vertices;
    let seen: Vec<_> = vertices
        .iter()
        .map(|vertex| {
            (
                f32::from_bits(vertex[&Slot::Generic(1)]),
                f32::from_bits(vertex[&Slot::Position(3)]),
                vertex[&Slot::Layer],
            )
        })
        .collect();
    assert_eq!(seen, [(1.0, 93.0, 3), (201.0, 293.0, 3), (401.0, 493.0, 3)]);
    assert!(subject(0).run(1).vertices.is_empty());
}

#[test]
fn a_passthrough_shader_that_takes_its_layer_from_an_input_can_be_folded_away() {
    let staging = |change: &str| {
        let text = format!("ALD R0, a[RZ+0x84], RZ; {change} AST a[RZ+0x64], R0, RZ; EXIT");
        let subject = shader(Stage::Geometry, &text).header(24, 1).header(128, 1).reads(0x80, 2).writes(0x64, 1);
        subject.with(|it| it.launch.input_primitive = Some(Primitive::Triangles)).reflection(Target::Msl).staging
    };
    assert_eq!((staging("").is_relay, staging("").layer_from), (true, 1));
    assert!(!staging("LOP.AND PT, R0, R0, 1;").is_relay);
}

#[test]
fn stores_to_the_next_stages_buffer_are_outputs() {
    // The first store copies a per-patch word. The second writes the y of the position, and the loop both generic words.
    let text = "S2R R0, 0; MOV R1, 0x7e; ISBERD.O R1, [R1]; MOV R2, 0x7f; ISBERD.O R2, [R2]; S2R R4, 0x15; S2R R5, 0x16
        ISCADD R4, R0, R4, 2; STG.E [R4+0x80], R1
        IADD R1, R1, 3; SHR.U32 R1, R1, 2; ISCADD R4, R1, R4, 7; ISCADD R4, R2, R4, 2; STG.E [R4+0x80], R0
        again: ISCADD R4, R2, R4, 2; IADD R0, R0, 10; STG.E [R4+0x80], R0; ISETP.LT.AND P0, PT, R0, 20, PT; @P0 BRA $again
        EXIT";
    let subject = shader(Stage::TessControl, text).header(88, 3).header(56, 6).writes(0x70, 3).writes(0x80, 3);
    assert_eq!(subject.count(Op::Store), 0);
    let of_third: Vec<_> = subject.run(3).outputs.into_iter().filter(|((lane, _), _)| *lane == 2).collect();
    assert_eq!(of_third.len(), 3);
    for (slot, value) in [(Slot::Position(1), 2), (Slot::Generic(0), 12), (Slot::Generic(1), 22)] {
        assert!(of_third.contains(&((2, slot), value)), "{of_third:?}");
    }
}
