//! Levels of detail and multisampling, alike on both targets.

use serde_json::{Value as Json, json};
use shaderlift_ir::{
    Builder, Class, Dimension, Image, ImageAccess, ImageOperands, Immediate, Interpolation, Module, Op, Role, Shape,
    Slot, Source, Stage, System, Type, Value,
};
use shaderlift_passes::{MetalHost, Options};

use super::pipelines::{BOTH, cover, draw, floats, fragment, read, stage, to_float, try_draw, write};
use super::{On, hex};

/// A texture of 16 by 16 whose texels each hold the number of their level. Its sampler has the ID 2.
pub(super) fn numbered_levels(kind: &str, lod_bias: f32) -> Json {
    let faces = if kind == "cube" { 6 } else { 1 };
    let levels: Vec<String> =
        (0..5).map(|level| hex(&vec![(level as f32).to_bits(); faces * (256 >> (2 * level))])).collect();
    json!({"handle": 2 << 20 | 1, "type": kind, "size": [16, 16], "format": "r32_float", "levels": levels,
           "filter": "nearest", "mip_filter": "linear", "lod_bias": lod_bias})
}

pub(super) fn textured(dimension: Dimension, colour: impl FnOnce(&Builder) -> [Value; 4]) -> Module {
    let mut module = fragment(colour);
    let source = Source::Handle { words: [None; 2], constant: 2 << 20 | 1 };
    let shape = Shape { dimension, ..Shape::default() };
    module.samplers.push(source.clone());
    module.images.push(Image { source, shape, shape_assumed: false, class: Class::Float, storage: None, depth: false });
    module
}

pub(super) fn sample(b: &Builder, op: Op, operands: &[(Role, Value)]) -> Value {
    let access = ImageAccess { image: Some(0), sampler: Some(0), ..ImageAccess::default() };
    b.image(
        op,
        Type::F32x4,
        access,
        &operands.iter().fold(ImageOperands::default(), |all, &(role, it)| all.with(role, it)),
    )
}

#[track_caller]
fn assert_near(found: [f32; 4], expected: [f32; 4], context: impl std::fmt::Debug) {
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.1), "{found:?}, not {expected:?}: {context:?}");
}

#[test]
fn a_samplers_bias_reaches_every_kind_of_level() {
    let mut shader = textured(Dimension::D2, |b| {
        // A pixel is four texels wide, which is level 2.
        let [x, y] = [0, 1].map(|axis| b.fmul(b.system(System::FragCoord(axis)), 0.25));
        let [zero, one, eighth, _] = floats(b, [0.0, 1.0, 0.125, 0.0]);
        let at = |op, more: &[(Role, Value)], word| {
            let place = [(Role::X, x), (Role::Y, y), (Role::Sampler, b.i32(2))];
            b.element(sample(b, op, &[&place[..], more].concat()), word)
        };
        let [[dxx, dxy, _], [dyx, dyy, _]] = [Role::DX, Role::DY];
        let gradients = [(dxx, eighth), (dxy, zero), (dyx, zero), (dyy, eighth)];
        [
            at(Op::Sample, &[(Role::Bias, one)], 0),
            at(Op::Sample, &[(Role::Level, one)], 0),
            at(Op::Sample, &gradients, 0),
            at(Op::ImageLod, &[], 0),
        ]
    });
    shader.samplers[0] = Source::Heap { site: 0 };
    let in_slot = textured(Dimension::D2, |b| {
        let [x, y] = [0, 1].map(|axis| b.fmul(b.system(System::FragCoord(axis)), 0.25));
        [b.element(sample(b, Op::Sample, &[(Role::X, x), (Role::Y, y)]), 0); 4]
    });

    for (module, unbiased) in [(shader, [3.0, 1.0, 1.0, 2.0]), (in_slot, [2.0; 4])] {
        let modules = [cover(0.5), module];
        for bias in [0.0, -0.75] {
            let whole = json!({"count": 3, "size": [2, 2], "textures": [numbered_levels("2d", bias)]});
            let hosts =
                [(On::Vulkan, MetalHost::OLDEST), (On::Metal, MetalHost::OLDEST), (On::Metal, MetalHost::NEWEST)];
            for (on, metal) in hosts {
                let drawn = try_draw(on, metal, &modules, whole.clone(), &Options { metal, ..Options::default() }, &[]);
                assert_near(drawn.unwrap().floats()[3], unbiased.map(|level| level + bias), (on, metal));
            }
            // An older GPU drops the bias that code for a newer one leaves to the sampler.
            let for_newest = Options { metal: MetalHost::NEWEST, ..Options::default() };
            let drawn =
                try_draw(On::Metal, MetalHost { family: 7, ..MetalHost::NEWEST }, &modules, whole, &for_newest, &[]);
            assert_near(drawn.unwrap().floats()[3], unbiased, "with no bias");
        }
    }
}

#[test]
fn a_cubes_gradients_are_projected_onto_each_face() {
    for axis in 0..3 {
        let shader = textured(Dimension::Cube, |b| {
            // Most of the gradient runs along the direction, and the rest moves by four texels.
            let rotated = |mut vector: [f64; 3]| {
                vector.rotate_right(axis);
                vector.map(|it| b.float(Type::F32, it))
            };
            let vectors = [(Role::COORDINATES, [-2.0, 0.5, 1.0]), (Role::DX, [-6.0, 2.5, 3.0]), (Role::DY, [0.0; 3])];
            let operands = vectors.into_iter().flat_map(|(roles, vector)| roles.into_iter().zip(rotated(vector)));
            [b.element(sample(b, Op::Sample, &operands.collect::<Vec<_>>()), 0); 4]
        });
        let modules = [cover(0.5), shader];
        let whole = json!({"count": 3, "size": [1, 1], "textures": [numbered_levels("cube", 0.0)]});
        for on in [On::Interpreter, On::Metal] {
            assert_near(draw(on, &modules, whole.clone()).floats()[0], [2.0; 4], (on, axis));
        }
        let unprojected = [("\treturn is_x ?", "\treturn change;\n\treturn is_x ?")];
        let drawn = try_draw(On::Metal, MetalHost::OLDEST, &modules, whole, &Options::default(), &unprojected);
        assert!(drawn.unwrap().floats()[0][0] > 3.0);
    }
}

/// Covers the left half of the only pixel, and so its samples 0 and 2. Its output is the place in the pixel.
fn left_half() -> Module {
    stage(Stage::Vertex, |b| {
        let is = |vertex: u32| b.ieq(b.system(System::VertexIndex), vertex);
        let x = b.select(is(2), b.float(Type::F32, -9.0), -0.1);
        let y = b.select(is(2), b.float(Type::F32, 0.0), b.select(is(0), b.float(Type::F32, -9.0), 9.0));
        let [_, _, z, w] = floats(b, [0.0, 0.0, 0.5, 1.0]);
        write(b, Slot::Position, 0, [x, y, z, w]);
        write(b, Slot::Generic, 0, [x, y, x, y].map(|at| b.fadd(b.fmul(at, 0.5), 0.5)));
    })
}

fn multisampled() -> Json {
    json!({"count": 3, "size": [1, 1], "state": {"samples": 4}})
}

#[test]
fn a_shader_that_runs_for_each_sample_sees_that_samples_place_and_bit() {
    let mut shader = fragment(|b| {
        let squared = |at: Value| b.fmul(at, at);
        let [x, y] = [0, 1].map(|axis| b.system(System::FragCoord(axis)));
        let mask = b.shl(b.system(System::SampleMask), b.system(System::SampleId));
        [x, squared(y), read(b, Slot::Generic, 0, None)[0], to_float(b, mask)]
    });
    shader.interpolation = vec![Interpolation::Perspective];
    let modules = [left_half(), shader];
    let expected = [0.375 + 0.125, 0.125 * 0.125 + 0.625 * 0.625, 0.375 + 0.125, 1.0 + 16.0].map(|sum| sum / 4.0);
    for on in BOTH {
        let found = draw(on, &modules, multisampled()).floats()[0];
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-3), "{found:?} on {on:?}");
    }
    let at_centre = [(" - 0.5f + get_sample_position(sample_index).x", "")];
    let drawn = try_draw(On::Metal, MetalHost::OLDEST, &modules, multisampled(), &Options::default(), &at_centre);
    assert_eq!(drawn.unwrap().floats()[0][0], 0.25);
}

#[test]
fn a_shader_that_runs_once_sees_its_coverage_and_can_drop_samples() {
    let mut shader = fragment(|b| {
        let input = |op: Op, operands: &[Value]| b.inst(op, Type::F32, Immediate::Slot(Slot::Generic(0)), operands);
        let is_inside = b.fcompare(shaderlift_ir::Comparison::Lt, input(Op::InputAtCentroid, &[]), 0.45);
        b.output(Slot::SampleMask, b.i32(0b0110));
        let coverage = to_float(b, b.system(System::SampleMask));
        [coverage, input(Op::Input, &[]), input(Op::InputAtSample, &[b.i32(1)]), to_float(b, b.bool_to_int(is_inside))]
    });
    shader.interpolation = vec![Interpolation::Perspective];
    for on in BOTH {
        let found = draw(on, &[left_half(), shader.clone()], multisampled()).floats()[0];
        let expected = [5.0, 0.5, 0.875, 1.0].map(|it| it / 4.0);
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-3), "{found:?} on {on:?}");
    }
}
