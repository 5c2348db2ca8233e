//! Handles, shapes and classes.

use shaderlift_host::reflection::{Assumption, AssumptionKind, ImageShape, NumberClass};
use shaderlift_ir::{Builder, Class, Dimension, Module, Op, Source, verify};
use shaderlift_passes::resources::{bind_images, classify_interface};
use shaderlift_passes::{GameSettings, Options};

use crate::machine::{count, module};

const WORDS: &str = "%t: i32 = read<Bank(2)> 0x168\n%s: i32 = read<Bank(5)> 8\n%u: f32 = input<Generic(0)>\n%n: i32 = input<Generic(4)>\n";
const SAMPLE: &str = "%c: f32x4 = sample<(shape: Some((dimension: D3)))> Image=%h, Sampler=%h, X=%u, Y=%u, Z=%u\n\
                      %r: f32 = element<0> %c\noutput<Color(0)> %r\n";

fn bound(body: &str, facts: &[Assumption]) -> Module {
    let mut module = module("Fragment(())", &format!("{WORDS}{body}"));
    let options =
        Options { game: GameSettings { facts: facts.into(), ..GameSettings::default() }, ..Options::default() };
    let evidence = classify_interface(&mut module, &options);
    bind_images(&mut module, &Builder::new(), &options, &evidence);
    verify(&module).unwrap();
    module
}

fn sources(handle: &str) -> (Source, Source) {
    let module = bound(&format!("{handle}\n{SAMPLE}"), &[]);
    (module.images[0].source.clone(), module.samplers[0].clone())
}

fn handle(words: &[(u8, u16)], constant: u32) -> Source {
    Source::Handle { words: [0, 1].map(|index| words.get(index).copied()), constant }
}

#[test]
fn a_handle_is_the_or_of_its_words_in_either_order() {
    let both = handle(&[(2, 0x168), (5, 8)], 0);
    assert_eq!(sources("%h: i32 = or %t, %s"), (both.clone(), both.clone()));
    assert_eq!(sources("%h: i32 = or %s, %t"), (both.clone(), both));
    assert_eq!(sources("%h: i32 = or %t, 0x300000"), (handle(&[(2, 0x168)], 0), handle(&[(2, 0x168)], 0x30_0000)));
    let masked = "%a: i32 = and %t, 0xfffff\n%b: i32 = and %s, 0xfff00000\n%h: i32 = or %b, %a";
    assert_eq!(sources(masked), (handle(&[(2, 0x168)], 0), handle(&[(5, 8)], 0)));
}

#[test]
fn a_bound_handle_is_not_read_by_the_shader() {
    assert_eq!(count(&bound(&format!("%h: i32 = or %t, %s\n{SAMPLE}"), &[]), Op::Read), 0);
}

#[test]
fn a_phi_with_undefined_inputs_traces_and_one_with_strangers_goes_to_the_heap() {
    let joined = |other: &str| {
        sources(&format!("%p: bool = ieq %n, 0\nif %p\ndemote\nelse\nend_if\n%h: i32 = phi %t, {other}")).0
    };
    assert_eq!(joined("undef:i32"), handle(&[(2, 0x168)], 0));
    assert!(matches!(joined("%n"), Source::Heap { .. }) && matches!(joined("%s"), Source::Heap { .. }));
}

#[test]
fn a_size_query_takes_its_shape_from_another_use_of_the_texture_word() {
    let query = "%z: i32x4 = image_size<()> Image=%t, Level=0\n%w: i32 = element<2> %z\noutput<Color(1)> %w\n";
    let module = bound(&format!("{query}%h: i32 = or %t, %s\n{SAMPLE}"), &[]);
    assert!(module.images.len() == 2 && module.images.iter().all(|image| image.shape.dimension == Dimension::D3));
}

#[test]
fn guesses_yield_to_facts() {
    let body = "%c: f32x4 = fetch<(shape: Some((dimension: D1)))> Image=%t, X=%n, Level=0\n%r: f32 = element<0> %c\n\
                %i: i32 = bitcast %r\n%j: i32 = shr_s %i, 1\noutput<Color(0)> %j";
    let types = |module: Module| (module.images[0].shape.dimension, module.images[0].class, module.target_classes[0]);
    assert_eq!(types(bound(body, &[])), (Dimension::Buffer, Class::Signed, Class::Signed));
    let facts = [
        Assumption::new(AssumptionKind::ImageShape, 0, ImageShape::D1 as u32),
        Assumption::new(AssumptionKind::TexelClass, 0, NumberClass::Float as u32),
        Assumption::new(AssumptionKind::TargetClass, 0, NumberClass::Unsigned as u32),
    ];
    assert_eq!(types(bound(body, &facts)), (Dimension::D1, Class::Float, Class::Unsigned));
}
