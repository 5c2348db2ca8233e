//! The stages that Metal lacks do there what they do on Vulkan.

use serde_json::json;
use shaderlift_host::reflection::{Features, StagedFunction};
use shaderlift_ir::{
    Builder, Domain, Geometry, Immediate, Meshing, Module, Op, Primitive, Slot, Stage, System, Tessellation, Type,
};
use shaderlift_passes::Options;

use super::On;
use super::pipelines::{BOTH, POOL, centre_of, draw, draw_with, floats, fragment, read, show, stage, to_float, write};

fn geometry(input: Primitive, output: Primitive, max_vertices: u32, body: impl FnOnce(&Builder)) -> Module {
    stage(Stage::Geometry(Geometry { input, output, max_vertices, invocations: 1 }), body)
}

fn emit(b: &Builder) {
    b.inst(Op::EmitVertex, Type::Void, Immediate::Index(0), &[]);
}

/// Gives its vertex number, and its instance as an integer.
fn numbering() -> Module {
    stage(Stage::Vertex, |b| {
        b.output(Slot::Generic(4), to_float(b, b.system(System::VertexIndex)));
        b.output(Slot::Generic(5), b.system(System::InstanceIndex));
    })
}

fn facing(b: &Builder) -> [shaderlift_ir::Value; 4] {
    let [first, ..] = read(b, Slot::Generic, 0, None);
    [to_float(b, b.bool_to_int(b.system(System::FrontFacing))), first, first, b.float(Type::F32, 1.0)]
}

#[test]
fn a_geometry_shader_runs_for_each_instance_primitive_and_invocation_of_a_strip() {
    let shape = Geometry { input: Primitive::Triangles, output: Primitive::Points, max_vertices: 1, invocations: 2 };
    let marks = stage(Stage::Geometry(shape), |b| {
        let instance = b.input(Slot::Generic(5), Type::I32, Some(b.i32(2)));
        let primitive = b.iadd(b.imul(instance, 16), b.system(System::PrimitiveId));
        write(b, Slot::Position, 0, centre_of(b, b.iadd(b.shl(primitive, 1), b.system(System::Invocation)), 64));
        b.output(Slot::PointSize, b.float(Type::F32, 1.0));
        let [first, second, third] = [0, 1, 2].map(|vertex| read(b, Slot::Generic, 1, Some(vertex))[0]);
        // The vertex shader has no location 7.
        write(b, Slot::Generic, 0, [first, second, third, read(b, Slot::Generic, 7, Some(1))[3]]);
        emit(b);
    });
    let triangle = |first: u8| [first, first + 1 + first % 2, first + 2 - first % 2, 1].map(f32::from);
    let expected: Vec<_> =
        (0..64).map(|pixel| if pixel % 32 < 26 { triangle(pixel % 32 / 2) } else { [0.0; 4] }).collect();
    for on in BOTH {
        let strip = json!({"topology": "triangle_strip", "count": 15, "instances": 2, "size": [64, 1]});
        assert_eq!(draw(on, &[numbering(), marks.clone(), show()], strip).floats(), expected, "{on:?}");
    }
}

/// A strip of two triangles over the target, then a cut and too few vertices for a third.
fn two_triangles() -> Module {
    geometry(Primitive::Points, Primitive::Triangles, 6, |b| {
        for (number, [x, y]) in (1..).zip([[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0], [-9.0, 0.0], [9.0, 9.0]])
        {
            if number == 5 {
                b.inst(Op::EndPrimitive, Type::Void, Immediate::Index(0), &[]);
                b.when(b.ieq(b.system(System::PrimitiveId), 0), || b.ret());
            }
            write(b, Slot::Position, 0, floats(b, [x, y, -0.5, 1.0]));
            b.output(Slot::Generic(0), b.float(Type::F32, number.into()));
            emit(b);
        }
    })
}

#[test]
fn a_strip_keeps_its_facing_its_provoking_vertices_and_its_depth_range() {
    for on in BOTH {
        let points = json!({
            "topology": "points", "count": 2, "size": [2, 1], "state": {"symmetric_depth": true},
            "targets": [{"format": "rgba32_float"}, {"format": "d32_float"}],
        });
        let drawn = draw(on, &[numbering(), two_triangles(), fragment(facing)], points);
        assert_eq!(drawn.floats(), [[1.0, 1.0, 1.0, 1.0], [1.0, 2.0, 2.0, 1.0]], "{on:?}");
        assert_eq!(drawn.targets[1], [0.25f32.to_bits(); 2], "{on:?}");
    }
}

#[test]
fn a_geometry_shader_feeds_back_whole_primitives_while_there_is_room() {
    for on in BOTH {
        let feedback = json!({"address": POOL, "words": [0, 128], "vertices": 6});
        let points = json!({"topology": "points", "count": 1, "size": [1, 1], "state": {"feedback": feedback}});
        let drawn = draw(on, &[numbering(), two_triangles(), show()], points);
        let expected = [1.0, -1.0, 2.0, -1.0, 3.0, 1.0, 2.0, -1.0, 4.0, 1.0, 3.0, 1.0, 0.0, 0.0];
        assert_eq!(drawn.memory[..14], expected.map(f32::to_bits), "{on:?}");
        assert_eq!(drawn.shaders[1].reflection.losses.len(), 1);
    }
}

#[test]
fn a_geometry_shader_that_only_relays_or_picks_the_layer_is_folded_away() {
    let vertex = stage(Stage::Vertex, |b| {
        write(b, Slot::Position, 0, centre_of(b, b.shl(b.system(System::VertexIndex), 1), 2));
        write(b, Slot::Generic, 0, floats(b, [1.0, 2.0, 3.0, 4.0]));
        b.output(Slot::Generic(6), b.i32(5));
    });
    let relay = |handed_on: u8, has_layer: bool| {
        geometry(Primitive::Lines, Primitive::Lines, 2, |b| {
            for vertex in 0..2 {
                write(b, Slot::Position, 0, read(b, Slot::Position, 0, Some(vertex)));
                for (word, it) in (0..handed_on).zip(read(b, Slot::Generic, 0, Some(vertex))) {
                    b.output(Slot::Generic(word), it);
                }
                if has_layer {
                    b.output(Slot::Layer, b.input(Slot::Generic(6), Type::I32, Some(b.i32(0))));
                }
                emit(b);
            }
        })
    };
    let layered = fragment(|b| {
        let [x, y, z, _] = read(b, Slot::Generic, 0, None);
        [x, y, z, to_float(b, b.input(Slot::Layer, Type::I32, None))]
    });
    for (geometry, function, expected) in [
        (relay(4, false), StagedFunction::Own, [1.0, 2.0, 3.0, 0.0]),
        (relay(3, true), StagedFunction::Own, [1.0, 2.0, 3.0, 5.0]),
        // Without it, the fragment shader would see a z that it must not.
        (relay(2, true), StagedFunction::Kernel, [1.0, 2.0, 0.0, 5.0]),
    ] {
        let line = json!({"topology": "lines", "count": 2, "size": [2, 1]});
        let drawn = draw(On::Metal, &[vertex.clone(), geometry, layered.clone()], line);
        assert_eq!((drawn.shaders[0].reflection.staging.function, drawn.floats()), (function, vec![expected; 2]));
    }
}

#[test]
fn patches_are_wound_counted_and_discarded_alike() {
    // Patch 1 has a level of 0, and the others one that a half would round down to 2.
    let control = stage(Stage::TessControl { output_vertices: 3 }, |b| {
        let level = b.select(b.ieq(b.system(System::PrimitiveId), 1), b.float(Type::F32, 0.0), 2.0001);
        for slot in (0..4).map(Slot::TessOuter).chain((0..2).map(Slot::TessInner)) {
            b.output(slot, level);
        }
        b.output(Slot::Generic(0), to_float(b, b.system(System::Invocation)));
        b.barrier();
        b.when(b.ieq(b.system(System::Invocation), 0), || {
            b.output(Slot::Patch(0), b.load_output(Slot::Generic(0), Type::F32, Some(b.i32(2))));
            b.output(Slot::Patch(1), b.input(Slot::Generic(5), Type::I32, Some(b.i32(1))));
        });
    });
    for (domain, clockwise) in [(Domain::Triangles, false), (Domain::Quads, false), (Domain::Quads, true)] {
        let evaluation = stage(Stage::TessEval(Tessellation { domain, clockwise, ..Tessellation::default() }), |b| {
            let cell = b.iadd(b.system(System::PrimitiveId), b.shl(b.input(Slot::Patch(1), Type::I32, None), 1));
            let [u, v] = [0, 1].map(|axis| b.system(System::TessCoord(axis)));
            let x = b.fsub(b.fmul(b.fadd(to_float(b, cell), b.fmul(u, 1.25)), 0.5), 1.0);
            write(
                b,
                Slot::Position,
                0,
                [x, b.fsub(b.fmul(v, 8.0), 1.0), b.float(Type::F32, 0.5), b.float(Type::F32, 1.0)],
            );
            // With two segments, some vertex would have a u of one half.
            let is_third = b.fcompare(shaderlift_ir::Comparison::Gt, b.fabs(b.fsub(u, 0.5)), 0.01);
            b.output(Slot::Generic(0), b.select(is_third, b.input(Slot::Patch(0), Type::F32, None), 9.0));
        });
        let shown = [f32::from(!clockwise), 2.0, 2.0, 1.0];
        for on in BOTH {
            let patches =
                json!({"topology": "patches", "patch_vertices": 2, "count": 4, "instances": 2, "size": [4, 1]});
            let drawn = draw(on, &[numbering(), control.clone(), evaluation.clone(), fragment(facing)], patches);
            assert_eq!(drawn.floats(), [shown, [0.0; 4], shown, [0.0; 4]], "{domain:?} on {on:?}");
        }
    }
}

#[test]
fn a_mesh_is_padded_for_its_partner_and_has_both_depth_ranges() {
    let mut mesh = stage(Stage::Compute { size: [3, 1, 1] }, |b| {
        let vertex = b.system(System::LocalIndex);
        b.inst(Op::SetMeshSize, Type::Void, Immediate::None, &[b.i32(3), b.i32(1)]);
        let reach = |corner: u32| b.select(b.ieq(vertex, corner), b.float(Type::F32, 3.0), -1.0);
        for (axis, value) in (0..).zip([reach(1), reach(2), b.float(Type::F32, -0.5), b.float(Type::F32, 1.0)]) {
            b.inst(Op::VertexOutput, Type::Void, Immediate::Slot(Slot::Position(axis)), &[vertex, value]);
        }
        b.inst(
            Op::PrimitiveIndices,
            Type::Void,
            Immediate::None,
            &[b.i32(0), b.vector(&[0, 1, 2, 0].map(|it| b.i32(it)))],
        );
    });
    mesh.meshing =
        Some(Meshing::Mesh { topology: Primitive::Triangles, max_vertices: 3, max_primitives: 1, payload_bytes: 0 });
    for on in BOTH {
        let groups = json!({"groups": [1, 1, 1], "size": [1, 1], "state": {"symmetric_depth": true}});
        assert_eq!(draw(on, &[mesh.clone(), show()], groups).floats(), [[0.0, 0.0, 0.0, 1.0]], "{on:?}");
    }
}

#[test]
fn a_host_without_geometry_shaders_still_gives_a_fragment_its_primitive_and_layer() {
    let mut options = Options::default();
    options.host.features -= Features::GEOMETRY;
    let shader = fragment(|b| {
        let numbers = [b.system(System::PrimitiveId), b.input(Slot::Layer, Type::I32, None)];
        [0, 1, 0, 1].map(|index| to_float(b, numbers[index]))
    });
    // The first triangle has no area.
    let vertex = stage(Stage::Vertex, |b| {
        let reach = |vertex: u32| b.select(b.ieq(b.system(System::VertexIndex), vertex), b.float(Type::F32, 3.0), -1.0);
        write(b, Slot::Position, 0, [reach(4), reach(5), b.float(Type::F32, 0.5), b.float(Type::F32, 1.0)]);
    });
    let drawn = draw_with(On::Vulkan, &[vertex, shader], json!({"count": 6, "size": [1, 1]}), &options);
    assert_eq!(drawn.floats(), [[1.0, 0.0, 1.0, 0.0]]);
    assert!(!drawn.shaders[1].reflection.needs.features.contains(Features::GEOMETRY));
}
