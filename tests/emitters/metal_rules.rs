//! What Apple's GPUs and compilers are reported to get wrong. Our MSL avoids each, and the stand-in fails MSL that does not.

use serde_json::json;
use shaderlift_host::reflection::Builtins;
use shaderlift_ir::{
    Builder, Dimension, Immediate, Meshing, Module, Op, Primitive, Role, Slot, Space, Stage, System, Type, Value,
};
use shaderlift_passes::{MetalHost, Options};

use super::On;
use super::pipelines::{Drawn, centre_of, cover, draw, floats, fragment, show, stage, to_float, try_draw, write};
use super::sampling::{numbered_levels, sample, textured};

/// Draws 2 by 2 pixels on the oldest host, with MSL for `written_for` and these changes to it.
fn on_oldest(shader: &Module, written_for: MetalHost, changes: &[(&str, &str)]) -> Result<Drawn, String> {
    let whole = json!({"count": 3, "size": [2, 2], "textures": [numbered_levels("2d", 0.0)]});
    let options = Options { metal: written_for, ..Options::default() };
    try_draw(On::Metal, MetalHost::OLDEST, &[cover(0.5), shader.clone()], whole, &options, changes)
}

#[track_caller]
fn assert_fails(drawn: Result<Drawn, String>, words: &str) {
    assert!(drawn.as_ref().is_err_and(|why| why.contains(words)), "{:?}", drawn.map(|it| it.floats()));
}

fn column(b: &Builder) -> Value {
    b.inst(Op::FToU, Type::I32, Immediate::None, &[b.system(System::FragCoord(0))])
}

#[test]
fn the_stand_in_fails_an_offset_past_seven() {
    let shader = textured(Dimension::D2, |b| {
        let half = b.float(Type::F32, 0.5);
        let [across, down, _] = Role::OFFSETS;
        [b.element(sample(b, Op::Sample, &[(Role::X, half), (Role::Y, half), (across, b.i32(7)), (down, b.i32(0))]), 0);
            4]
    });
    assert!(on_oldest(&shader, MetalHost::OLDEST, &[]).is_ok());
    assert_fails(on_oldest(&shader, MetalHost::OLDEST, &[("uint2(7u", "uint2(8u")]), "outside -8 to 7");
}

#[test]
fn a_vote_in_a_branch_counts_only_the_lanes_in_it() {
    let shader = fragment(|b| {
        let column = column(b);
        let is_left = b.ieq(column, 0);
        let vote = |op: Op, condition: Value| {
            b.branch(is_left, || b.bool_to_int(b.inst(op, Type::Bool, Immediate::None, &[condition])), || b.i32(7))
        };
        let [any, all] =
            [vote(Op::VoteAny, b.ieq(column, 1)), vote(Op::VoteAll, b.ult(column, 2))].map(|it| to_float(b, it));
        // The other lanes wait here meanwhile.
        [any, all, b.deriv_x(any), all]
    });
    assert_eq!(on_oldest(&shader, MetalHost::OLDEST, &[]).unwrap().floats()[0][..2], [0.0, 1.0]);
    assert_eq!(on_oldest(&shader, MetalHost::NEWEST, &[]).unwrap().floats()[0][..2], [1.0, 0.0]);
}

#[test]
fn the_source_asks_for_safe_math_and_clears_its_array_for_the_oldest_compiler() {
    let mut shader = fragment(|b| {
        b.store(Space::Local, b.shl(column(b), 2), b.i32(0));
        [b.load(Space::Local, Type::F32, b.i32(0)); 4]
    });
    shader.local_bytes = 16;
    assert!(on_oldest(&shader, MetalHost::OLDEST, &[]).is_ok());
    assert_fails(on_oldest(&shader, MetalHost::NEWEST, &[]), "no initial value");
    assert_fails(on_oldest(&shader, MetalHost::OLDEST, &[("#pragma METAL fp math_mode(safe)", "")]), "fast math");
    assert_fails(on_oldest(&shader, MetalHost::OLDEST, &[("Out out = {};", "volatile device uint* p;")]), "coherent");
}

#[test]
fn the_stand_in_flushes_denormal_singles() {
    let shader = fragment(|b| {
        let least_normal = b.cast(b.iadd(column(b), 0x80_0000), Type::F32);
        let denormal = b.cast(b.iadd(column(b), 0x40_0000), Type::F32);
        [b.fmul(least_normal, 0.5), b.fmul(denormal, 4.0), denormal, least_normal]
    });
    assert_eq!(on_oldest(&shader, MetalHost::OLDEST, &[]).unwrap().pixels()[0], [0, 0, 0x40_0000, 0x80_0000]);
}

#[test]
fn layered_points_keep_their_size_and_other_primitives_lose_it() {
    let vertex = stage(Stage::Vertex, |b| {
        write(b, Slot::Position, 0, floats(b, [0.0, 0.0, 0.5, 1.0]));
        write(b, Slot::Generic, 0, floats(b, [1.0; 4]));
        b.output(Slot::PointSize, b.float(Type::F32, 3.0));
        b.output(Slot::Layer, b.i32(0));
    });
    let modules = [vertex, show()];
    let points = draw(On::Metal, &modules, json!({"topology": "points", "count": 1, "size": [3, 1]}));
    assert_eq!(points.floats(), [[1.0; 4]; 3]);
    let triangles = draw(On::Metal, &modules, json!({"count": 3, "size": [3, 1]}));
    assert!(!triangles.shaders[0].reflection.interface.writes.contains(Builtins::POINT_SIZE));
}

/// Each group draws a point, at the pixel of its number in a grid of 1,200 groups. The point shows its place in the grid.
fn numbered_meshes() -> Module {
    let mut mesh = stage(Stage::Compute { size: [1, 1, 1] }, |b| {
        let [x, y, z] = [0, 1, 2].map(|axis| b.system(System::GroupId(axis)));
        let [width, height, depth] = [0, 1, 2].map(|axis| b.system(System::GroupCount(axis)));
        let number = b.iadd(b.imul(b.iadd(b.imul(z, height), y), width), x);
        let effect = |op, immediate, operands: &[Value]| _ = b.inst(op, Type::Void, immediate, operands);
        effect(Op::SetMeshSize, Immediate::None, &[b.i32(1), b.i32(1)]);
        let position = (0..).map(Slot::Position).zip(centre_of(b, number, 1200));
        for (slot, value) in position.chain((0..).map(Slot::Generic).zip([x, y, z, depth].map(|it| to_float(b, it)))) {
            effect(Op::VertexOutput, Immediate::Slot(slot), &[b.i32(0), value]);
        }
        effect(Op::PrimitiveIndices, Immediate::None, &[b.i32(0), b.vector(&[b.i32(0); 4])]);
    });
    mesh.meshing =
        Some(Meshing::Mesh { topology: Primitive::Points, max_vertices: 1, max_primitives: 1, payload_bytes: 0 });
    mesh
}

#[test]
fn a_mesh_draw_past_an_older_gpus_limit_is_launched_in_rows() {
    let expected: Vec<_> = (0..1200).map(|it| [it % 30, it / 30 % 8, it / 240, 5].map(|it| it as f32)).collect();
    for metal in [MetalHost::OLDEST, MetalHost::NEWEST] {
        let grid = json!({"groups": [30, 8, 5], "size": [1200, 1]});
        let drawn = try_draw(On::Metal, metal, &[numbered_meshes(), show()], grid, &Options::default(), &[]);
        assert_eq!(drawn.unwrap().floats(), expected, "{metal:?}");
    }
}
