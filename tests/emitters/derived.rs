//! Variants that a library derives with no compiler: executed on a few lines of IR, and validated on real shaders.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value as Json, json};
use shaderlift_compiler::{Program, Target, Translator};
use shaderlift_corpus::library_of;
use shaderlift_corpus::validate::Validator;
use shaderlift_host::abi;
use shaderlift_host::library::{ChainId, Key, Library, Stamp};
use shaderlift_host::reflection::{
    Assumption, AssumptionKind, Derivations, Features, ImageShape, Reflection, Stage as HostStage,
};
use shaderlift_host::variants::{FindError, LibrarySource, LibraryStack, Origin, ShaderSource, contradiction};
use shaderlift_ir::{
    Builder, Class, Dimension, Domain, Geometry, Immediate, Module, Op, Primitive, Role, Slot, Space, Spacing, Stage,
    System, Tessellation, Type,
};
use shaderlift_passes::{GameSettings, Options};
use shaderlift_runner::link_from;

use super::pipelines::{BOTH, centre_of, cover, floats, fragment, read, show, stage, write};
use super::state::{access, textured};
use super::{On, case_of, hex, run, shader_with, words};

/// Bits that a conversion, or a float's move through a register that flushes or quiets, would change.
const BITS: [u32; 4] = [1, 0xffff_fffe, 0x7f80_0001, 0x8000_0000];
const ONE: u32 = 1f32.to_bits();

/// A library with one variant of each shader, whose keys count from 0.
fn library(target: Target, shaders: &[(&[u8], &Reflection)]) -> LibrarySource {
    let parts = target.backend().parts();
    let reflections: Vec<Vec<u8>> = shaders.iter().map(|(_, reflection)| reflection.to_bytes()).collect();
    let mut entries = Vec::new();
    for (key, ((code, _), reflection)) in (0..).map(Key).zip(shaders.iter().zip(&reflections)) {
        entries.extend([(key, 0, parts.code, *code), (key, 0, parts.reflection, &reflection[..])]);
    }
    let bytes = library_of(Stamp::new(ChainId([0; 6]), abi::VERSION, false), entries);
    LibraryStack::new(Library::from_bytes(bytes).unwrap()).source(parts)
}

/// Each module is translated alone, with no facts but those of `options`.
fn unpaired(on: On, modules: &[Module], options: &Options) -> LibrarySource {
    let shaders: Vec<_> = modules.iter().map(|module| shader_with(on, module.clone(), options)).collect();
    library(on.target(), &shaders.iter().map(|shader| (&shader.code[..], &shader.reflection)).collect::<Vec<_>>())
}

/// The words of each target, after a draw from a library that knew neither the pipeline nor the formats.
fn draw_unpaired(on: On, modules: &[Module], draw: Json) -> Vec<Vec<u32>> {
    let source = unpaired(on, modules, &Options::default());
    let keys: Vec<Key> = (0..modules.len() as u64).map(Key).collect();
    let program = |&key: &Key| json!({"stage": source.default_variant(key).unwrap().reflection.stage, "file": ""});
    let programs: Vec<Json> = keys.iter().map(program).collect();
    let case = case_of(json!({"format": 1, "isa": "sm53", "programs": programs, "draw": draw}));
    let shaders = link_from(&case, &source, &keys, &Default::default()).unwrap();
    let validator = Validator::find(on.target()).unwrap();
    for shader in &shaders {
        assert_eq!(validator.judge(&shader.code).unwrap(), Ok(()));
    }
    run(on, &case, &shaders).targets().iter().map(|target| words(target)).collect()
}

fn pixel_of(format: &str) -> Json {
    json!({"count": 3, "size": [1, 1], "targets": [{"format": format}]})
}

#[test]
fn attributes_and_targets_take_any_class() {
    let vertex = stage(Stage::Vertex, |b| {
        write(b, Slot::Position, 0, centre_of(b, b.i32(0), 1));
        write(b, Slot::Generic, 0, read(b, Slot::Generic, 1, None));
        write(b, Slot::Generic, 1, read(b, Slot::Generic, 10, None));
    });
    let shader = stage(Stage::Fragment(Default::default()), |b| {
        write(b, Slot::Color, 0, floats(b, [9.0; 4]));
        write(b, Slot::Color, 1, read(b, Slot::Generic, 1, None));
        // A branch makes SPIR-V store single components.
        b.when(b.fcompare(shaderlift_ir::Comparison::Lt, b.system(System::FragCoord(0)), 1.0), || {
            b.output(Slot::Color(2), b.input(Slot::Generic(2), Type::F32, None));
        });
    });
    let shader = Module { interpolation: show().interpolation, ..shader };
    let attributes = json!([
        {"location": 1, "format": "rgba32_sint", "data": hex(&BITS)},
        {"location": 10, "format": "rgba16_uint", "data": hex(&[0x0002_0001, 0xffff_0003])},
    ]);
    let targets = json!([{"format": "rgba32_uint"}, {"format": "rgba32_sint"}]);
    let point = json!({"topology": "points", "count": 1, "size": [1, 1], "attributes": attributes, "targets": targets});
    let nine = 9f32.to_bits();
    for on in BOTH {
        let drawn = draw_unpaired(on, &[vertex.clone(), shader.clone()], point.clone());
        assert_eq!(drawn, [[nine, nine, BITS[2], nine], [1, 2, 3, 0xffff]], "{on:?}");
    }
}

#[test]
fn texels_take_any_class() {
    let centre = |b: &Builder| vec![(Role::X, b.float(Type::F32, 0.5)), (Role::Y, b.float(Type::F32, 0.5))];
    let corner = |b: &Builder| [Role::X, Role::Y, Role::Level].map(|role| (role, b.i32(0))).to_vec();
    let halves = [0.5f32, 1.5, 2.5, 3.5].map(f32::to_bits);
    let trials = [
        (Op::Sample, Class::Float, "rgba32_uint", BITS, BITS),
        (Op::Fetch, Class::Unsigned, "rgba32_sint", BITS, BITS),
        (Op::Gather, Class::Signed, "rgba32_float", halves, [halves[1]; 4]),
    ];
    for (op, guessed, format, texel, expected) in trials {
        let shader = textured(guessed, false, |b| {
            let texel = access(b, op, Type::F32x4, &if op == Op::Fetch { corner(b) } else { centre(b) });
            [0, 1, 2, 3].map(|index| b.element(texel, index))
        });
        let mut whole = pixel_of("rgba32_uint");
        whole["textures"] = json!([
            {"handle": 1, "type": "2d", "size": [1, 1], "format": format, "filter": "nearest", "levels": [hex(&texel)]}
        ]);
        for on in BOTH {
            assert_eq!(draw_unpaired(on, &[cover(0.5), shader.clone()], whole.clone()), [expected], "{op:?} on {on:?}");
        }
    }
}

/// It reads a word that is written, one of a location that is written in part, and two of a location that is not.
fn greedy_fragment() -> Module {
    fragment(|b| [0, 3, 21, 23].map(|word| b.input(Slot::Generic(word), Type::F32, None)))
}

fn write_sparingly(b: &Builder) {
    write(b, Slot::Position, 0, centre_of(b, b.i32(0), 1));
    b.output(Slot::Generic(0), b.float(Type::F32, 7.0));
}

#[test]
fn a_producer_links_with_a_partner_that_reads_more_than_it_writes() {
    let vertex = stage(Stage::Vertex, write_sparingly);
    let idle = stage(Stage::Vertex, |_| {});
    let points = Geometry { input: Primitive::Points, output: Primitive::Points, max_vertices: 1, invocations: 1 };
    let geometry = stage(Stage::Geometry(points), |b| {
        write_sparingly(b);
        b.inst(Op::EmitVertex, Type::Void, Immediate::Index(0), &[]);
    });
    let control = stage(Stage::TessControl { output_vertices: 1 }, |b| {
        for slot in (0..4).map(Slot::TessOuter).chain((0..2).map(Slot::TessInner)) {
            b.output(slot, b.float(Type::F32, 1.0));
        }
        b.output(Slot::Generic(0), b.float(Type::F32, 7.0));
    });
    let mode = Tessellation { domain: Domain::Triangles, spacing: Spacing::Equal, clockwise: false, points: true };
    let evaluation = stage(Stage::TessEval(mode), |b| {
        write(b, Slot::Position, 0, centre_of(b, b.i32(0), 1));
        b.output(Slot::Generic(0), b.input(Slot::Generic(0), Type::F32, Some(b.i32(0))));
        b.output(Slot::Generic(3), b.input(Slot::Generic(11), Type::F32, Some(b.i32(0))));
    });
    // On Metal the other pipelines need a vertex kernel, which only a build that knows them makes.
    let trials = [
        (On::Vulkan, "points", vec![vertex.clone()]),
        (On::Metal, "points", vec![vertex]),
        (On::Vulkan, "points", vec![idle.clone(), geometry]),
        (On::Vulkan, "patches", vec![idle, control, evaluation]),
    ];
    for (on, topology, mut modules) in trials {
        modules.push(greedy_fragment());
        let whole = json!({"topology": topology, "count": 1, "size": [1, 1], "targets": [{"format": "rgba32_float"}]});
        assert_eq!(draw_unpaired(on, &modules, whole), [[7f32.to_bits(), ONE, 0, ONE]], "{topology} on {on:?}");
    }
}

#[test]
fn two_colours_become_two_sources() {
    let shader = stage(Stage::Fragment(Default::default()), |b| {
        write(b, Slot::Color, 0, floats(b, [1.0, 2.0, 3.0, 4.0]));
        write(b, Slot::Color, 1, floats(b, [0.5, 0.25, 1.0, 0.0]));
    });
    // The second source has the class of the first, whatever was guessed of it.
    let shader = Module { target_classes: vec![Class::Float, Class::Unsigned], ..shader };
    let mut whole = pixel_of("rgba32_float");
    whole["state"] = json!({"dual_source": true});
    for on in BOTH {
        let drawn = draw_unpaired(on, &[cover(0.5), shader.clone()], whole.clone());
        assert_eq!(drawn, [[0.5, 0.5, 3.0, 0.0].map(f32::to_bits)], "{on:?}");
    }
}

#[test]
fn the_alpha_test_is_added_to_each_exit() {
    let exits = |b: &Builder| {
        let x = b.system(System::FragCoord(0));
        write(b, Slot::Color, 0, [x; 4]);
        b.when(b.fcompare(shaderlift_ir::Comparison::Lt, x, 3.0), || b.ret());
        b.output(Slot::Color(3), b.float(Type::F32, f64::NAN));
    };
    let plain = stage(Stage::Fragment(Default::default()), exits);
    // This one has a root word of its own, and its target is taken for one of integers.
    let mut rooted = stage(Stage::Fragment(Default::default()), |b| {
        b.when(b.ine(b.read(Space::Root, Type::I32, abi::root::TARGET_SCALE), 77), || exits(b));
    });
    rooted.target_classes = vec![Class::Unsigned];
    let trials =
        [("less_equal", [0.5, 1.5, 0.0, 0.0]), ("not_equal", [0.5, 0.0, 2.5, 3.5]), ("greater", [0.0, 0.0, 2.5, 0.0])];
    for (shader, (compare, expected)) in [&plain, &rooted, &plain].into_iter().zip(trials) {
        let mut whole = json!({"count": 3, "size": [4, 1], "targets": [{"format": "r32_float"}]});
        whole["state"] = json!({"alpha_test": {"compare": compare, "reference": 1.5}});
        for on in BOTH {
            let drawn = draw_unpaired(on, &[cover(0.5), shader.clone()], whole.clone());
            assert_eq!(drawn, [expected.map(f32::to_bits)], "{compare} on {on:?}");
        }
    }
}

#[test]
fn a_texture_that_is_only_queried_takes_any_shape() {
    let mut shader = textured(Class::Float, false, |b| {
        let size = access(b, Op::ImageSize, Type::I32x4, &[(Role::Level, b.i32(0))]);
        [b.element(size, 0), b.element(size, 1), b.element(size, 2), access(b, Op::ImageLevels, Type::I32, &[])]
    });
    shader.samplers.clear();
    shader.images[0].shape_assumed = true;
    let trials = [
        ("1d", json!([5]), 5, [5, 0, 0, 1]),
        ("buffer", json!([7]), 7, [7, 0, 0, 1]),
        ("1d_array", json!([5, 3]), 15, [5, 3, 0, 1]),
        ("2d_array", json!([2, 3, 4]), 24, [2, 3, 4, 1]),
        ("3d", json!([4, 3, 2]), 24, [4, 3, 2, 1]),
    ];
    for (shape, size, texels, expected) in trials {
        let mut whole = pixel_of("rgba32_uint");
        let level = hex(&vec![0; texels]);
        whole["textures"] =
            json!([{"handle": 1, "type": shape, "size": size, "format": "r32_uint", "levels": [level]}]);
        for on in BOTH {
            assert_eq!(
                draw_unpaired(on, &[cover(0.5), shader.clone()], whole.clone()),
                [expected],
                "{shape} on {on:?}"
            );
        }
    }
}

#[test]
fn a_fetch_from_a_buffer_becomes_one_from_a_1d_texture() {
    let mut shader = textured(Class::Float, false, |b| {
        [0, 2, 1, 9].map(|x| b.element(access(b, Op::Fetch, Type::F32x4, &[(Role::X, b.i32(x))]), 0))
    });
    shader.samplers.clear();
    shader.images[0].shape.dimension = Dimension::Buffer;
    shader.images[0].shape_assumed = true;
    let mut whole = pixel_of("rgba32_uint");
    whole["textures"] =
        json!([{"handle": 1, "type": "1d", "size": [3], "format": "r32_uint", "levels": [hex(&[4, 5, 6])]}]);
    for on in BOTH {
        assert_eq!(draw_unpaired(on, &[cover(0.5), shader.clone()], whole.clone()), [[4, 6, 5, 0]], "{on:?}");
        // A fetch has too few coordinates for any other shape.
        let volume = Assumption::new(AssumptionKind::ImageShape, 0, ImageShape::D3 as u32);
        let found = unpaired(on, std::slice::from_ref(&shader), &Options::default()).find(Key(0), &[volume]);
        assert!(matches!(found, Err(FindError::Mismatch { .. })), "{on:?}");
    }
}

#[test]
fn a_variant_keeps_its_identity_and_another_has_its_own() {
    let source = unpaired(On::Vulkan, &[show()], &Options::default());
    let with_class = |class: u32| source.find(Key(0), &[Assumption::new(AssumptionKind::TargetClass, 0, class)]);
    let [float, signed, unsigned] = [0, 1, 2].map(|class| with_class(class).unwrap());
    assert_eq!(float.origin, Origin::Library { layer: 0, variant: 0 });
    assert_eq!(signed.origin, Origin::Derived { layer: 0, variant: 0 });
    assert!(Arc::ptr_eq(&float, &source.default_variant(Key(0)).unwrap()));
    assert!(Arc::ptr_eq(&signed, &with_class(1).unwrap()));
    assert!(float.id != signed.id && signed.id != unsigned.id);

    let id = unsigned.id;
    drop(unsigned);
    assert_eq!(with_class(2).unwrap().id, id);
    assert!(matches!(with_class(3), Err(FindError::Mismatch { .. })));
    assert!(matches!(source.default_variant(Key(1)), Err(FindError::NotFound(Key(1)))));
}

#[test]
fn nothing_is_derived_that_an_edit_would_get_wrong() {
    use AssumptionKind::*;
    let sampled = textured(Class::Float, false, |b| {
        let place = [Role::X, Role::Y].map(|role| (role, b.system(System::FragCoord(0))));
        [b.element(access(b, Op::Sample, Type::F32x4, &place), 0); 4]
    });
    let trimmed = vec![Assumption::new(NextStageComponents, 0, 0)];
    let trials = [
        (sampled, GameSettings { border_colours: true, ..Default::default() }, Assumption::new(TexelClass, 0, 2)),
        (show(), GameSettings { logic_ops: true, ..Default::default() }, Assumption::new(TargetClass, 0, 2)),
        (
            stage(Stage::Vertex, write_sparingly),
            GameSettings { facts: trimmed, ..Default::default() },
            Assumption::new(NextStageComponents, 0, 1),
        ),
    ];
    for (module, game, fact) in trials {
        let find =
            |options: Options| unpaired(On::Metal, std::slice::from_ref(&module), &options).find(Key(0), &[fact]);
        assert!(find(Options::default()).is_ok(), "{fact:?}");
        let refused = find(Options { game, ..Options::default() });
        assert!(matches!(refused, Err(FindError::Mismatch { .. })), "{fact:?}");
    }
}

/// Facts that change every class that may be changed, pad what a producer writes, and add the alpha test.
fn every_change(shader: &Reflection) -> Vec<Assumption> {
    use AssumptionKind::*;
    let classes = [
        (AttributeClass, Derivations::ATTRIBUTE_CLASSES),
        (TargetClass, Derivations::TARGET_CLASSES),
        (TexelClass, Derivations::TEXEL_CLASSES),
    ];
    let may_change =
        |own: &&Assumption| classes.iter().any(|&(kind, flag)| own.kind == kind && shader.derivations.contains(flag));
    let changed = |own: &Assumption| Assumption::new(own.kind, own.subject, (own.value + 1 + own.subject % 2) % 3);
    let mut facts: Vec<Assumption> = shader.assumptions.iter().filter(may_change).map(changed).collect();
    if shader.derivations.contains(Derivations::PADDING) && shader.stage != HostStage::Geometry {
        facts.push(Assumption::new(NextStageInputs, 0, 0b10_0011));
    }
    if shader.derivations.contains(Derivations::ALPHA_TEST) && shader.pushed_words.len() <= 14 {
        facts.push(Assumption::new(AlphaTest, 0, 1));
    }
    facts
}

/// The derived variant must be valid, and bind just as the translator's own does.
#[test]
fn every_guests_shaders_can_be_edited() {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let mut translator = Translator::new();
    // clang takes much longer than spirv-val.
    for (target, validated_share) in [(Target::Spirv, 1), (Target::Msl, 12)] {
        let validator = Validator::find(target).unwrap();
        let mut edited = 0;
        for path in shaderlift_runner::Case::find(&cases).unwrap() {
            for program in programs_of(&path) {
                let mut options = Options::default();
                let mut translated = |options: &Options| {
                    let mut lifted = translator.lift_for(target, &program, options, &mut Default::default()).ok()?;
                    lifted.emit(target).ok().map(|made| (made.code.to_vec(), made.reflection))
                };
                let Some((code, default)) = translated(&options) else { continue };
                let facts = every_change(&default);
                if facts.is_empty() || contradiction(&default, &facts).is_none() {
                    continue;
                }
                let derived = library(target, &[(&code, &default)]).find(Key(0), &facts);
                let derived = derived.unwrap_or_else(|why| panic!("{path:?} as {target:?}: {why}"));
                if edited % validated_share == 0 {
                    assert_eq!(validator.judge(&derived.code).unwrap(), Ok(()), "{path:?}");
                }
                edited += 1;

                options.game.facts.extend(&facts);
                let (_, expected) = translated(&options).unwrap();
                assert_eq!(contradiction(&derived.reflection, &facts), None, "{path:?}");
                // That feature follows from whether any float is left in the code.
                let features = |it: &Reflection| it.needs.features - Features::FLOAT_SPECIALS;
                let binding = |it: &Reflection| {
                    (features(it), it.interface, it.images.clone(), it.inputs.clone(), it.vulkan_bindings.clone())
                };
                assert_eq!(binding(&derived.reflection), binding(&expected), "{path:?} as {target:?}");
            }
        }
        assert!(edited > 150, "only {edited} shaders were edited");
    }
}

/// The programs of a case that need no launch fact from its other parts.
fn programs_of(case: &Path) -> Vec<Program> {
    let json: Json = serde_json::from_slice(&std::fs::read(case.join("case.json")).unwrap()).unwrap();
    let load = |program: &Json| {
        let file = std::fs::read(case.join(program["file"].as_str()?)).ok()?;
        let (_, shader) = shaderlift_corpus::shader_of_case(json["isa"].as_str()?, program, &file).ok()?;
        shader.program().ok()
    };
    json["programs"].as_array().into_iter().flatten().filter_map(load).collect()
}
