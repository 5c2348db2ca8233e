//! Draw state, on both targets: first on a few lines of IR, and then on each guest's own shaders.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};
use shaderlift_host::reflection::{Assumption, AssumptionKind};
use shaderlift_ir::{
    Builder, Class, Fragment, Image, ImageAccess, ImageOperands, Module, Op, Role, Shape, Slot, Source, Stage, System,
    Type, Value,
};
use shaderlift_passes::{GameSettings, Options};
use shaderlift_runner::{Case, Runner};

use super::pipelines::{BOTH, POOL, centre_of, cover, draw, floats, fragment, read, show, stage, to_float, write};
use super::{hex, words};

fn hex_floats(numbers: &[f32]) -> String {
    hex(&numbers.iter().map(|number| number.to_bits()).collect::<Vec<_>>())
}

#[test]
fn one_vertex_shader_serves_both_depth_ranges() {
    for on in BOTH {
        let depth = |z: f64, is_symmetric: bool| {
            let targets = json!([{"format": "rgba32_float"}, {"format": "d32_float"}]);
            let whole =
                json!({"count": 3, "size": [1, 1], "targets": targets, "state": {"symmetric_depth": is_symmetric}});
            f32::from_bits(draw(on, &[cover(z), show()], whole).targets[1][0])
        };
        assert_eq!([depth(0.5, false), depth(0.5, true), depth(-0.5, true)], [0.5, 0.75, 0.25], "{on:?}");
    }
}

#[test]
fn the_alpha_test_sees_the_alpha_of_whichever_exit_is_taken() {
    let shader = stage(Stage::Fragment(Fragment::default()), |b| {
        let x = b.system(System::FragCoord(0));
        write(b, Slot::Color, 0, [x; 4]);
        b.when(b.fcompare(shaderlift_ir::Comparison::Lt, x, 3.0), || b.ret());
        b.output(Slot::Color(3), b.float(Type::F32, f64::NAN));
    });
    for on in BOTH {
        for (compare, expected) in [("less_equal", [0.5, 1.5, 0.0, 0.0]), ("not_equal", [0.5, 0.0, 2.5, 3.5])] {
            let whole =
                json!({"count": 3, "size": [4, 1], "state": {"alpha_test": {"compare": compare, "reference": 1.5}}});
            let reds: Vec<f32> =
                draw(on, &[cover(0.5), shader.clone()], whole).floats().iter().map(|it| it[0]).collect();
            assert_eq!(reds, expected, "{compare} on {on:?}");
        }
    }
}

#[test]
fn the_second_colour_can_be_the_second_source() {
    let shader = stage(Stage::Fragment(Fragment::default()), |b| {
        let colours = [[1.0, 2.0, 3.0, 4.0], [0.5, 0.25, 1.0, 0.0], [7.0; 4]];
        for (target, colour) in (0..).zip(colours) {
            write(b, Slot::Color, target, floats(b, colour));
        }
    });
    for on in BOTH {
        let whole = json!({"count": 3, "size": [1, 1], "state": {"dual_source": true}});
        assert_eq!(draw(on, &[cover(0.5), shader.clone()], whole).floats(), [[0.5, 0.5, 3.0, 0.0]], "{on:?}");
    }
}

/// Vulkan's pipeline does this itself, and so is the referee.
#[test]
fn logic_operations_combine_each_class_of_target() {
    let vertex = stage(Stage::Vertex, |b| {
        write(b, Slot::Position, 0, centre_of(b, b.i32(0), 1));
        b.output(Slot::Generic(0), b.select(b.ieq(b.system(System::VertexIndex), 0), 0x5c, 0x3a));
    });
    let mut shader = stage(Stage::Fragment(Fragment::default()), |b| {
        let byte = b.input(Slot::Generic(0), Type::I32, None);
        write(b, Slot::Color, 0, [b.fmul(to_float(b, byte), 1.0 / 255.0); 4]);
        for target in 1..3 {
            write(b, Slot::Color, target, [byte; 4]);
        }
    });
    (shader.target_classes, shader.interpolation) =
        (vec![Class::Float, Class::Unsigned, Class::Signed], show().interpolation);
    // XOR, the source AND the inverse of the destination, and NOR. The target starts as 0.
    for (op, byte) in [(6, 0x3a ^ 0x5c), (2, 0x3a & !0x5c), (8, !(0x3a | !0x5cu8))] {
        for on in BOTH {
            let targets = ["rgba8_unorm", "rgba8_uint", "rgba8_sint"].map(|format| json!({"format": format}));
            let points = json!({"topology": "points", "count": 2, "size": [1, 1], "targets": targets, "state": {"logic_op": op}});
            let drawn = draw(on, &[vertex.clone(), shader.clone()], points);
            assert_eq!(drawn.targets.concat(), [u32::from_le_bytes([byte; 4]); 3], "{op} on {on:?}");
        }
    }
}

/// Each vertex is a point that feeds back its attribute at `location`, and its vertex number.
fn fed_back(on: super::On, location: u8, mut rest: Json) -> Vec<[u32; 5]> {
    let vertex = stage(Stage::Vertex, |b| {
        write(b, Slot::Generic, 0, read(b, Slot::Generic, location, None));
        b.output(Slot::Generic(4), b.system(System::VertexIndex));
    });
    (rest["topology"], rest["size"]) = (json!("points"), json!([1, 1]));
    rest["state"]["feedback"] = json!({"address": POOL, "words": [0, 1, 2, 3, 4], "vertices": 5});
    draw(on, &[vertex, show()], rest).memory[..30].as_chunks().0.into()
}

#[test]
fn a_vertex_shader_fetches_by_index_and_feeds_back_in_the_draws_order() {
    const ONE: u32 = 1f32.to_bits();
    for on in BOTH {
        // Elements of three bytes, of which the last index names none.
        let attribute = json!({"location": 2, "format": "rgb8_sint", "data": "000000 01ff7f 80027e".replace(' ', "")});
        let indices = json!({"bytes": 2, "data": "030002000900", "base_vertex": -1});
        let indexed = json!({"count": 3, "instances": 2, "attributes": [attribute], "state": {"indices": indices}});
        let [first, second, none] = [[-128i32 as u32, 2, 126, 1, 2], [1, u32::MAX, 127, 1, 1], [0, 0, 0, 1, 8]];
        assert_eq!(fed_back(on, 2, indexed), [first, second, none, first, second, [0; 5]], "{on:?}");

        let attribute = json!({"location": 0, "format": "r32_float", "data": hex(&[7, 8]), "fetch": {"divisor": 2}});
        let instanced = fed_back(on, 0, json!({"count": 1, "instances": 3, "attributes": [attribute]}));
        assert_eq!(instanced[..3], [7, 7, 8].map(|bits| [bits, 0, 0, ONE, 0]), "{on:?}");
    }
}

#[test]
fn fetched_attributes_are_decoded() {
    let packed = |widths: [u8; 4]| json!({"widths": widths});
    let formats = [
        ("rgba8_unorm", json!({"swapped": true}), hex(&[0x80_33_00_ff]), [0.2, 0.0, 1.0, 128.0 / 255.0]),
        ("r32_sint", json!({"scaled": true, "widths": [10, 10, 10, 2]}), hex(&[0x8000_17ff]), [-1.0, 5.0, 0.0, -2.0]),
        ("rg16_snorm", packed([10, 10, 10, 2]), hex(&[0x6000_01ff]), [1.0, 0.0, -1.0, 1.0]),
        ("rgba16_float", json!({}), hex(&[0x0001_c100, 0x7bff_7c00]), [-2.5, 2f32.powi(-24), f32::INFINITY, 65504.0]),
        ("r32_float", packed([11, 11, 10, 0]), hex(&[0x3c0 | 0x420 << 11 | 0x1c0 << 22]), [1.0, 3.0, 0.5, 1.0]),
    ];
    let attribute = |(location, (format, fetch, data, _)): (usize, &(&str, Json, String, _))| json!({"location": location, "format": format, "fetch": fetch, "data": data});
    let count = formats.len() as u8;
    let vertex = stage(Stage::Vertex, |b| {
        for it in 0..count {
            write(b, Slot::Generic, it, read(b, Slot::Generic, it, None));
        }
    });
    let point = json!({
        "topology": "points", "count": 1, "size": [1, 1],
        "attributes": formats.iter().enumerate().map(attribute).collect::<Vec<_>>(),
        "state": {"feedback": {"address": POOL, "words": (0..4 * count).collect::<Vec<_>>(), "vertices": 1}},
    });
    for on in BOTH {
        let memory = draw(on, &[vertex.clone(), show()], point.clone()).memory;
        for (got, (format, .., expected)) in memory.as_chunks::<4>().0.iter().zip(&formats) {
            assert_eq!(got.map(f32::from_bits), *expected, "{format} on {on:?}");
        }
    }
}

/// A fragment shader with one 2D texture and its sampler, both of handle 1.
pub(super) fn textured(class: Class, depth: bool, colour: impl FnOnce(&Builder) -> [Value; 4]) -> Module {
    let mut module = fragment(colour);
    let source = Source::Handle { words: [None; 2], constant: 1 };
    module.samplers.push(source.clone());
    module.images.push(Image { source, shape: Shape::default(), shape_assumed: false, class, storage: None, depth });
    module
}

pub(super) fn access(b: &Builder, op: Op, ty: Type, operands: &[(Role, Value)]) -> Value {
    let access = ImageAccess {
        image: Some(0),
        sampler: op.takes_sampler().then_some(0),
        component: 1,
        ..ImageAccess::default()
    };
    b.image(op, ty, access, &operands.iter().fold(ImageOperands::default(), |all, &(role, it)| all.with(role, it)))
}

#[test]
fn a_scaled_draw_sees_the_guests_positions_and_sizes_and_fetches_every_texel() {
    let shader = textured(Class::Float, false, |b| {
        let [x, y] = [0, 1].map(|axis| b.system(System::FragCoord(axis)));
        let whole = |at: Value| b.inst(Op::FToU, Type::I32, shaderlift_ir::Immediate::None, &[at]);
        let texel =
            access(b, Op::Fetch, Type::F32x4, &[(Role::X, whole(x)), (Role::Y, whole(y)), (Role::Level, b.i32(0))]);
        let size = access(b, Op::ImageSize, Type::I32x4, &[(Role::Level, b.i32(0))]);
        [x, y, b.element(texel, 0), to_float(b, b.element(size, 0))]
    });
    let texture = json!({"handle": 1, "type": "2d", "size": [4, 2], "format": "r32_float", "levels": [hex_floats(&[0., 1., 2., 3., 4., 5., 6., 7.])]});
    for on in BOTH {
        for (image_scale, texels) in [(2, [0u8, 1, 2, 3, 4, 5, 6, 7]), (1, [0, 0, 1, 1, 0, 0, 1, 1])] {
            let whole = json!({"count": 3, "size": [4, 2], "textures": [texture], "state": {"target_scale": 2, "image_scale": image_scale}});
            let pixel = |(index, texel): (u8, u8)| {
                [
                    f32::from(index % 4) / 2.0 + 0.25,
                    f32::from(index / 4) / 2.0 + 0.25,
                    texel.into(),
                    4.0 / image_scale as f32,
                ]
            };
            assert_eq!(
                draw(on, &[cover(0.5), shader.clone()], whole).floats(),
                (0..).zip(texels).map(pixel).collect::<Vec<_>>(),
                "{on:?}"
            );
        }
    }
}

#[test]
fn a_custom_border_is_filtered_gathered_and_compared() {
    // The pixels look at the border, at its edge and at the one texel.
    let place = |b: &Builder| {
        let x = b.fmul(b.fsub(b.system(System::FragCoord(0)), 1.5), 0.5);
        vec![(Role::X, x), (Role::Y, b.float(Type::F32, 0.5))]
    };
    let colour = |op: Op, ty: Type| {
        move |b: &Builder| {
            // A gather at a texel's very centre may take either pair of columns.
            let nudge = if op == Op::Gather { 0.125 } else { 0.0 };
            let mut place: Vec<(Role, Value)> = place(b);
            for (_, at) in &mut place {
                *at = b.fadd(*at, nudge);
            }
            let texel = access(b, op, ty, &place);
            [0, 1, 2, 3].map(|index| {
                if ty == Type::I32x4 { to_float(b, b.element(texel, index)) } else { b.element(texel, index) }
            })
        }
    };
    let compared = textured(Class::Float, true, |b| {
        floats(b, [0.125, 0.5, 0.875, 0.0])
            .map(|it| access(b, Op::Sample, Type::F32, &[place(b), vec![(Role::Reference, it)]].concat()))
    });
    let border = [0.75f32, 0.5, 0.25, 0.0].map(f32::to_bits);
    let floats = json!({"format": "rgba32_float", "filter": "linear", "levels": [hex_floats(&[0.25, 1.0, 2.0, 1.0])]});
    let integers = json!({"format": "rgba32_uint", "filter": "nearest", "levels": [hex(&[0, 1, 2, 3])]});
    let depths = json!({"format": "d32_float", "filter": "nearest", "depth_compare": "less_equal", "levels": [hex_floats(&[0.25])]});
    let trials = [
        (
            textured(Class::Float, false, colour(Op::Sample, Type::F32x4)),
            &floats,
            border,
            [[0.75, 0.5, 0.25, 0.0], [0.5, 0.75, 1.125, 0.5], [0.25, 1.0, 2.0, 1.0]],
        ),
        (
            textured(Class::Float, false, colour(Op::Gather, Type::F32x4)),
            &floats,
            border,
            [[0.5, 0.5, 1.0, 0.5], [0.5, 0.5, 1.0, 0.5], [0.5, 0.5, 0.5, 1.0]],
        ),
        (
            textured(Class::Unsigned, false, colour(Op::Sample, Type::I32x4)),
            &integers,
            [9, 8, 7, 6],
            [[9.0, 8.0, 7.0, 6.0], [0.0, 1.0, 2.0, 3.0], [0.0, 1.0, 2.0, 3.0]],
        ),
        (compared, &depths, border, [[1.0, 1.0, 0.0, 1.0], [1.0, 0.0, 0.0, 1.0], [1.0, 0.0, 0.0, 1.0]]),
    ];
    for (trial, (shader, texture, border, expected)) in trials.into_iter().enumerate() {
        let mut texture = texture.clone();
        (texture["handle"], texture["type"], texture["size"]) = (json!(1), json!("2d"), json!([1, 1]));
        for on in BOTH {
            let whole = json!({"count": 3, "size": [3, 1], "textures": [texture], "state": {"border": border}});
            assert_eq!(draw(on, &[cover(0.5), shader.clone()], whole).floats(), expected, "trial {trial} on {on:?}");
        }
    }
}

const GUEST_DRAWS: [&str; 3] =
    ["sm53/graphics/tex-linear-01-frag", "sm86/graphics/texture-15", "rdna2/game/draw-sample-offset-mirror"];

fn runners() -> [Runner; 2] {
    [Runner::on_vulkan("llvmpipe", true).unwrap(), Runner::on_msl().unwrap()]
}

fn folder_of(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(name)
}

#[test]
fn every_guest_draws_as_before_with_all_state_built_in_and_none_of_it_set() {
    use AssumptionKind::*;
    let mut facts = [VertexFetch, AlphaTest, TransformFeedback].map(|kind| Assumption::new(kind, 0, 1)).to_vec();
    facts.push(Assumption::new(LayerFrom, 0, 127));
    let options = Options {
        game: GameSettings {
            resolution_scaling: true,
            border_colours: true,
            logic_ops: true,
            facts,
            ..GameSettings::default()
        },
        ..Options::default()
    };
    for mut runner in runners() {
        for name in GUEST_DRAWS {
            let case = Case::load(&folder_of(name)).unwrap();
            assert_eq!(runner.run(&case, &options).unwrap().differences(&case), [""; 0], "{name}");
        }
    }
}

#[test]
fn every_guests_shaders_obey_the_state_alike_on_both_targets() {
    let mut runners = runners();
    for name in GUEST_DRAWS {
        let state = json!({
            "symmetric_depth": true,
            "alpha_test": {"compare": "equal", "reference": -12345.0},
            "feedback": {"address": "0x7700000000", "words": [131], "vertices": 3},
        });
        let mut json: serde_json::Value =
            serde_json::from_slice(&fs::read(folder_of(name).join("case.json")).unwrap()).unwrap();
        json["draw"]["state"] = state;
        // A vertex shader feeds back only from a list.
        json["draw"]["topology"] = "triangles".into();
        let mut pools = json["memory"].as_array().cloned().unwrap_or_default();
        pools.push(json!({"address": "0x7700000000", "size": 12}));
        json["memory"] = pools.into();
        let case = Case::parse(&folder_of(name), json.to_string().as_bytes()).unwrap();
        let [vulkan, metal] = runners.each_mut().map(|runner| {
            let outcome = runner.run(&case, &Options::default()).unwrap();
            assert!(outcome.targets().concat().iter().all(|byte| *byte == 0), "{name}");
            words(outcome.pools(&case).last().unwrap())
        });
        assert!(vulkan == metal && !vulkan.contains(&0), "{name}: {vulkan:x?} {metal:x?}");
    }
}
