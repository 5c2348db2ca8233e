//! Barycentrics that the vertex shader supplies, for a host that has none.

use serde_json::json;
use shaderlift_corpus::link::link_pipeline;
use shaderlift_host::binder::lacks_corners;
use shaderlift_host::reflection::{Assumption, AssumptionKind, Features};
use shaderlift_ir::{Builder, Immediate, Module, Op, SemanticLocation, Slot, Space, Stage, System, Type, Value};
use shaderlift_passes::draw_state::apply_draw_state;
use shaderlift_passes::{Host, HostCaps, MetalHost, Options};

use super::pipelines::{BOTH, cover, draw_with, floats, fragment, read, stage, write};
use super::{On, hex, shader_with};

fn without_barycentrics() -> Options {
    let default = HostCaps::default();
    Options { host: HostCaps { features: default.features - Features::BARYCENTRICS, ..default }, ..Options::default() }
}

fn weight(b: &Builder, op: Op, corner: u8) -> Value {
    b.inst(op, Type::F32, Immediate::Index(corner), &[])
}

fn at_corner(b: &Builder, word: u8, corner: u32) -> Value {
    b.inst(Op::InputOfVertex, Type::F32, Immediate::Slot(Slot::Generic(word)), &[b.i32(corner)])
}

fn attribute(location: u32, rows: &[[f32; 4]]) -> serde_json::Value {
    let bits: Vec<u32> = rows.as_flattened().iter().map(|number| number.to_bits()).collect();
    json!({"location": location, "format": "rgba32_float", "data": hex(&bits)})
}

/// The only pixel lies halfway from corner 0 to the opposite edge, and the corners have a w of 1, 2 and 4.
#[test]
fn weights_are_those_of_the_rasteriser() {
    let vertex = stage(Stage::Vertex, |b| {
        write(b, Slot::Position, 0, read(b, Slot::Generic, 0, None));
        write(b, Slot::Generic, 0, floats(b, [9.0; 4]));
    });
    let positions = attribute(0, &[[-1.0, -1.0, 0.0, 1.0], [6.0, -2.0, 0.0, 2.0], [-4.0, 12.0, 0.0, 4.0]]);
    let cases = [(Op::LinearBarycentric, [0.5, 0.25, 0.25]), (Op::Barycentric, [8.0 / 11.0, 2.0 / 11.0, 1.0 / 11.0])];
    for on in BOTH {
        for (op, expected) in cases {
            let modules = [vertex.clone(), fragment(|b| [0, 1, 2, 0].map(|corner| weight(b, op, corner)))];
            let whole = json!({"count": 3, "size": [1, 1], "attributes": [positions]});
            let found = draw_with(on, &modules, whole, &without_barycentrics()).floats()[0];
            let is_near = found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-5);
            assert!(is_near, "{op:?} on {on:?}: {found:?}");
        }
    }
}

/// Two triangles share their vertices through indices, and each covers one pixel. Vertex 3 leaves early.
#[test]
fn each_triangle_sees_the_outputs_of_its_own_corners() {
    let vertex = stage(Stage::Vertex, |b| {
        let [x, y, tag, _] = read(b, Slot::Generic, 0, None);
        let [_, _, z, w] = floats(b, [0.0, 0.0, 0.5, 1.0]);
        write(b, Slot::Position, 0, [x, y, z, w]);
        write(b, Slot::Generic, 0, floats(b, [7.0; 4]));
        b.when(b.ieq(b.system(System::VertexIndex), 3), || b.ret());
        b.output(Slot::Generic(5), tag);
    });
    let shader = fragment(|b| {
        let [first, second, third] = [0, 1, 2].map(|corner| at_corner(b, 5, corner));
        [first, second, third, b.input(Slot::Generic(0), Type::F32, None)]
    });
    let rows = [[0.0, -4.0, 10.0, 0.0], [0.0, 4.0, 11.0, 0.0], [-4.0, 0.0, 12.0, 0.0], [4.0, 0.0, 13.0, 0.0]];
    let indices = json!({"bytes": 1, "data": "000102030001", "base_vertex": 0});
    let whole = json!({"count": 6, "size": [2, 1], "attributes": [attribute(0, &rows)], "state": {"indices": indices}});
    for on in BOTH {
        let drawn = draw_with(on, &[vertex.clone(), shader.clone()], whole.clone(), &without_barycentrics());
        assert_eq!(drawn.floats(), [[10.0, 11.0, 12.0, 7.0], [0.0, 10.0, 11.0, 7.0]], "{on:?}");
    }

    // Only the newest Apple GPUs have such inputs themselves.
    for (metal, version) in [(MetalHost::OLDEST, 300), (MetalHost::NEWEST, 400)] {
        let options = Options { metal, ..Options::default() };
        let drawn = draw_with(On::Metal, &[vertex.clone(), shader.clone()], whole.clone(), &options);
        assert_eq!(drawn.floats(), [[10.0, 11.0, 12.0, 7.0], [0.0, 10.0, 11.0, 7.0]], "{metal:?}");
        assert_eq!(drawn.shaders[1].reflection.needs.metal_version, version);
    }
}

#[test]
fn a_vertex_shader_that_does_not_stand_in_is_told_from_one_that_does() {
    let options = without_barycentrics();
    let consumer = shader_with(On::Vulkan, fragment(|b| [at_corner(b, 0, 1); 4]), &options).reflection;
    let mut linked = options.clone();
    linked.game.facts.clone_from(&consumer.assumptions);
    let lacks = |options| lacks_corners(&[&shader_with(On::Vulkan, cover(0.5), options).reflection, &consumer]);
    assert!(lacks(&options) && !lacks(&linked));
}

/// The fragment shader guesses that its two semantics lie at locations 0 and 1, and they lie at 4 and 0.
#[test]
fn corners_follow_their_semantics() {
    let at = |semantic: u8, location: u8| SemanticLocation { semantic, location: Some(location) };
    let mut consumer =
        fragment(|b| [at_corner(b, 0, 1), b.input(Slot::Generic(4), Type::F32, None)].repeat(2).try_into().unwrap());
    consumer.semantics = vec![at(15, 0), at(16, 1)];
    let producer = Module { semantics: vec![at(15, 4), at(16, 0)], ..cover(0.5) };
    let stages = [producer, consumer].map(|module| shader_with(On::Vulkan, module, &without_barycentrics()).reflection);
    for variants in link_pipeline(&stages.each_ref(), false) {
        assert!(variants[1].contains(&Assumption::new(AssumptionKind::CornerLocation, 32 + 4, 1)), "{variants:?}");
    }
}

#[test]
fn a_vertex_shader_that_writes_memory_is_not_run_three_times() {
    let apply = |subject: u32| {
        let mut vertex: Module = stage(Stage::Vertex, |b| b.store(Space::Host, b.i64(64), b.i32(1)));
        let mut options = without_barycentrics();
        options.game.facts.push(Assumption::new(AssumptionKind::CornerLocation, subject, 3));
        apply_draw_state(&mut vertex, &Builder::new(), &options, &Host::new(&options.host, &[]))
    };
    assert!(apply(Assumption::WEIGHTS).is_ok());
    assert!(apply(32).unwrap_err().to_string().contains("writes memory"));
}
