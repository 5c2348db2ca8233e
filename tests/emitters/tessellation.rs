//! The built-in tessellator, against a Vulkan device's own.

use serde_json::{Value as Json, json};
use shaderlift_ir::{
    Builder, Domain, Geometry, Immediate, Module, Op, Primitive, Slot, Spacing, Stage, System, Tessellation, Type,
    Value,
};

use super::On;
use super::pipelines::{BOTH, POOL, draw, floats, fragment, read, show, stage, to_float, write};

fn control(outer: [f64; 4], inner: [f64; 2]) -> Module {
    stage(Stage::TessControl { output_vertices: 1 }, |b| {
        let slots = (0..4).map(Slot::TessOuter).chain((0..2).map(Slot::TessInner));
        for (slot, level) in slots.zip(outer.into_iter().chain(inner)) {
            b.output(slot, b.float(Type::F32, level));
        }
    })
}

/// Spreads each of so many `patches` over its share of the target, and gives its u, its v and its number.
fn evaluation(mode: Tessellation, patches: u32, margin: f64) -> Module {
    stage(Stage::TessEval(mode), |b| {
        let [u, v] = [0, 1].map(|axis| b.system(System::TessCoord(axis)));
        let patch = to_float(b, b.system(System::PrimitiveId));
        let spread = |at: Value| b.fsub(b.fmul(at, 2.0 - 2.5 * margin), 1.0 - margin);
        let [_, _, z, w] = floats(b, [0.0, 0.0, 0.5, 1.0]);
        write(b, Slot::Position, 0, [spread(b.fmul(b.fadd(u, patch), 1.0 / f64::from(patches))), spread(v), z, w]);
        write(b, Slot::Generic, 0, [u, v, patch, w]);
    })
}

fn pipeline(control: Module, rest: &[Module]) -> Vec<Module> {
    [&[stage(Stage::Vertex, |_| {}), control], rest].concat()
}

fn patches(count: u32, size: [u32; 2]) -> Json {
    json!({"topology": "patches", "count": count, "size": size})
}

/// The places in its domain that a draw of points shows.
fn points_of(on: On, modules: &[Module]) -> Vec<[f32; 2]> {
    let pixels = draw(on, modules, patches(1, [96, 96])).floats().into_iter();
    pixels.filter(|pixel| pixel[3] != 0.0).map(|[u, v, ..]| [u, v]).collect()
}

#[test]
fn each_domain_and_spacing_has_the_points_that_vulkan_gives() {
    for domain in [Domain::Triangles, Domain::Quads, Domain::Isolines] {
        for spacing in [Spacing::Equal, Spacing::FractionalOdd, Spacing::FractionalEven] {
            let mode = Tessellation { domain, spacing, points: true, ..Tessellation::default() };
            let modules = pipeline(control([3.0, 4.6, 1.0, 6.5], [5.5, 3.7]), &[evaluation(mode, 1, 0.037), show()]);
            let [theirs, ours] = BOTH.map(|on| points_of(on, &modules));
            assert_eq!(ours.len(), theirs.len(), "{mode:?}");
            // A device may put the two shorter segments of a fractional level where it likes.
            let error = if spacing == Spacing::Equal { 1e-3 } else { 0.15 };
            let is_near = |a: &[f32; 2]| theirs.iter().any(|b| (a[0] - b[0]).abs().max((a[1] - b[1]).abs()) < error);
            assert!(ours.len() > 10 && ours.iter().all(is_near), "{mode:?}: {ours:?} against {theirs:?}");
        }
    }
}

#[test]
fn a_fragment_and_a_geometry_shader_get_the_number_of_their_patch() {
    let mode = Tessellation { domain: Domain::Quads, ..Tessellation::default() };
    let numbered = fragment(|b| [to_float(b, b.system(System::PrimitiveId)); 4]);
    let geometry =
        Geometry { input: Primitive::Triangles, output: Primitive::Triangles, max_vertices: 3, invocations: 1 };
    let adds_ten = stage(Stage::Geometry(geometry), |b| {
        for corner in 0..3 {
            write(b, Slot::Position, 0, read(b, Slot::Position, 0, Some(corner)));
            b.output(Slot::PrimitiveId, b.iadd(b.system(System::PrimitiveId), 10));
            b.inst(Op::EmitVertex, Type::Void, Immediate::Index(0), &[]);
        }
    });
    // With no geometry shader, lavapipe gives every fragment the number 0.
    for (later, first, targets) in [(vec![numbered.clone()], 0.0, &BOTH[1..]), (vec![adds_ten, numbered], 10.0, &BOTH)]
    {
        let modules = pipeline(control([3.0; 4], [5.0; 2]), &[&[evaluation(mode, 3, 0.0)], &later[..]].concat());
        let expected: Vec<_> = (0..12 * 4).map(|pixel| [first + (pixel % 12 / 4) as f32; 4]).collect();
        for &on in targets {
            assert_eq!(draw(on, &modules, patches(3, [12, 4])).floats(), expected, "{on:?}");
        }
    }
}

#[test]
fn on_metal_the_primitives_are_fed_back_in_order() {
    let mode = Tessellation { domain: Domain::Isolines, ..Tessellation::default() };
    let modules = pipeline(control([1.0, 2.0, 0.0, 0.0], [0.0; 2]), &[evaluation(mode, 2, 0.0), show()]);
    let mut two = patches(2, [1, 1]);
    two["state"] = json!({"feedback": {"address": POOL, "words": [0, 2], "vertices": 7}});
    let expected = [0.0, 0.0, 0.5, 0.0, 0.5, 0.0, 1.0, 0.0, 0.0, 1.0, 0.5, 1.0, 0.5, 1.0, 0.0, 0.0];
    assert_eq!(draw(On::Metal, &modules, two).memory[..16], expected.map(f32::to_bits));
}

#[test]
fn an_older_gpu_reads_the_corners_of_a_tessellated_triangle() {
    let mode = Tessellation { domain: Domain::Quads, ..Tessellation::default() };
    let weighted = |b: &Builder, word: u8| {
        (0..3u8).fold(b.float(Type::F32, 0.0), |sum, corner| {
            let at_corner =
                b.inst(Op::InputOfVertex, Type::F32, Immediate::Slot(Slot::Generic(word)), &[b.i32(corner.into())]);
            b.fadd(sum, b.fmul(at_corner, b.inst(Op::Barycentric, Type::F32, Immediate::Index(corner), &[])))
        })
    };
    let shader = fragment(|b| [0, 1, 2, 3].map(|word| weighted(b, word)));
    let modules = pipeline(control([3.0; 4], [2.0; 2]), &[evaluation(mode, 1, 0.0), shader]);
    for (pixel, found) in draw(On::Metal, &modules, patches(1, [4, 4])).floats().into_iter().enumerate() {
        let expected = [((pixel % 4) as f32 + 0.5) / 4.0, ((pixel / 4) as f32 + 0.5) / 4.0, 0.0, 1.0];
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5), "{found:?} at {pixel}");
    }
}
