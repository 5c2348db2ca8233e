//! What Vulkan drivers need of the module that one software device cannot show. Every module here is also validated.

use shaderlift_backend::{Backend, Emit, ValidationError};
use shaderlift_host::Isa;
use shaderlift_host::reflection::{Features, Reflection, Stage};
use shaderlift_ir::{Builder, Module, verify};
use shaderlift_passes::resources::{Evidence, bind_images, check_image_bounds};
use shaderlift_passes::{Options, reflect};
use shaderlift_spirv::Spirv;

const KERNEL: &str = "stage: Compute(size: (32, 1, 1)), shared_bytes: 64";
const FRAGMENT: &str = "stage: Fragment(())";
const VERTEX: &str = "stage: Vertex";
/// Values that no pass can fold.
const GIVEN: &str =
    "%a: i32 = read<Bank(0)> 0\n%b: i32 = read<Bank(0)> 4\n%x: f32 = read<Bank(0)> 8\n%y: f32 = read<Bank(0)> 12\n";

fn bytes(emitter: &mut dyn Emit, declarations: &str, body: &str) -> (Vec<u8>, Features) {
    let text =
        format!("({declarations}, lanes: 32, buffers: [(bank: 0, offset: 64)])\nentry {{\n{GIVEN}{body}\nreturn\n}}");
    let mut module: Module = text.parse().unwrap();
    let b = Builder::new();
    let options = Options::default();
    let evidence = Evidence::gather(&module.entry);
    bind_images(&mut module, &b, &options, &evidence);
    check_image_bounds(&mut module, &b, &shaderlift_passes::Host::new(&options.host, &[]));
    verify(&module).unwrap();
    let mut reflection = reflect(&module, Isa::Sm53, &options).unwrap();
    (emitter.emit(&module, &options, &mut reflection).unwrap().to_vec(), reflection.needs.features)
}

fn emit(declarations: &str, body: &str) -> (String, Features) {
    let (bytes, features) = bytes(&mut *Spirv.emitter(), declarations, body);
    let text = Spirv.text(&bytes).unwrap();
    assert_eq!(Spirv.validator().unwrap().check(&bytes), Ok(()), "{text}");
    (text, features)
}

#[test]
fn no_float_operation_may_be_contracted_and_position_is_invariant() {
    let (text, _) =
        emit(VERTEX, "%m: f32 = fmul %x, %y\n%s: f32 = fadd %m, %x\n%f: f32 = fma %s, %x, %y\noutput<Position(2)> %f");
    assert_eq!((text.matches("NoContraction").count(), text.matches("Invariant").count()), (3, 1));
}

#[test]
fn minimum_maximum_and_saturation_are_those_that_drop_a_nan() {
    let (text, features) =
        emit(FRAGMENT, "%l: f32 = fmin %x, %y\n%m: f32 = fmax %l, 2.0:f32\n%r: f32 = fsat %m\noutput<Color(0)> %r");
    assert!(
        ["NMin", "NMax", "NClamp", "SignedZeroInfNanPreserve 32"].iter().all(|piece| text.contains(piece)),
        "{text}"
    );
    assert_eq!(features, Features::FLOAT_SPECIALS);
}

#[test]
fn narrow_stores_read_nothing_and_wide_loads_are_one() {
    let narrow = "store<(space: Shared, extent: Byte)> 1, 7\nstore<(space: Buffer(0), extent: Short)> 2, 7";
    let (text, features) = emit(KERNEL, narrow);
    assert_eq!((text.matches("OpStore").count(), text.matches("OpLoad").count()), (2, 0));
    assert_eq!(features, Features::INT8 | Features::SHARED_LAYOUT | Features::STORAGE_16BIT);
    let (text, features) = emit(KERNEL, "%r: i32x4 = load<Buffer(0)> 16\nstore<Buffer(0)> 32, %r");
    assert_eq!((text.matches("OpStore").count(), text.matches("OpLoad").count(), features), (1, 1, Features::empty()));
}

#[test]
fn a_shader_that_crosses_parted_lanes_asks_for_maximal_reconvergence() {
    let (text, features) = emit(
        &format!("{KERNEL}, lane_use: Warp, needs_reconvergence: true"),
        "%r: i32 = shuffle %a, %b\nwarp_barrier\nstore<Shared> 0, %r",
    );
    assert!(text.contains("MaximallyReconvergesKHR"));
    assert_eq!(features, Features::MAXIMAL_RECONVERGENCE | Features::SUBGROUP_OPERATIONS);
}

#[test]
fn every_shape_of_image_is_valid_bound_and_from_the_heap() {
    let shapes = [
        ("(dimension: D1)", "X=%b"),
        ("(dimension: D1, arrayed: true)", "X=%b, Layer=%b"),
        ("(dimension: Buffer)", "X=%b"),
        ("(arrayed: true)", "X=%b, Y=%b, Layer=%b"),
        ("(multisampled: true)", "X=%b, Y=%b, SampleIndex=%b"),
        ("(dimension: D3)", "X=%b, Y=%b, Z=%b"),
    ];
    for ((shape, place), handle) in shapes.into_iter().flat_map(|shape| [(shape, "%a"), (shape, "%h")]) {
        let access = |view: &str| format!("<(shape: Some({shape}), storage: {view})> Image={handle}, {place}");
        let body = format!(
            "%h: i32 = load<Buffer(0)> 0\n%t: i32x4 = fetch{}\nimage_store{}, Data=%t\n%u: i32x4 = image_load{}\n\
             store<Buffer(0)> 16, %u\n%v: i32 = image_atomic{}, Data=%b\n%w: i64 = zext %v\n%z: i64 = image_atomic{}, Data=%w",
            access("None"),
            access("Some(Formatted)"),
            access("Some(Raw(2))"),
            access("Some(Raw(4))"),
            access("Some(Raw(8))"),
        );
        let (text, features) = emit(KERNEL, &body);
        assert_eq!(
            (features.contains(Features::IMAGE_HEAP), text.contains("NonUniform")),
            (handle == "%h", handle == "%h")
        );
    }
}

#[test]
fn layer_viewport_and_sample_rate_are_valid_in_each_stage_that_has_them() {
    let routing = "output<Layer> %a\noutput<Viewport> %b\noutput<ClipDistance(2)> %x\noutput<PointSize> %y";
    assert!(emit(VERTEX, routing).1.contains(Features::EARLY_LAYER_VIEWPORT | Features::CLIP_DISTANCE));
    let geometry = "stage: Geometry((input: Points, output: Points, max_vertices: 1, invocations: 1))";
    assert!(
        emit(geometry, &format!("{routing}\nemit_vertex<0>"))
            .1
            .contains(Features::MULTI_VIEWPORT | Features::LATE_POINT_SIZE)
    );
    let reads = "%l: i32 = input<Layer>\n%v: i32 = input<Viewport>\n%m: i32 = system<SampleMask>\n%c: f32 = input<ClipDistance(1)>\n\
                 output<Color(0)> %l\noutput<Color(1)> %v\noutput<SampleMask> %m\noutput<Color(2)> %c";
    let features = emit("stage: Fragment((per_sample: true, early_tests: true, post_depth_coverage: true))", reads).1;
    assert!(features.contains(Features::SAMPLE_SHADING | Features::POST_DEPTH_COVERAGE));
}

#[test]
fn a_reused_emitter_gives_the_bytes_of_a_new_one() {
    let mut used = Spirv.emitter();
    let body = "%v: f32 = input<Generic(1)>\n%m: f32 = fmul %v, %x\noutput<Color(0)> %m";
    bytes(&mut *used, VERTEX, "%v: f32 = input<Generic(1)>\n%m: f32 = fadd %v, %x\noutput<Generic(7)> %m");
    assert_eq!(bytes(&mut *used, FRAGMENT, body), bytes(&mut *Spirv.emitter(), FRAGMENT, body));
}

#[test]
fn the_validator_refuses_a_broken_module() {
    let (bytes, _) = bytes(&mut *Spirv.emitter(), KERNEL, "store<Buffer(0)> 0, %a");
    assert!(matches!(Spirv.validator().unwrap().check(&bytes[..bytes.len() - 4]), Err(ValidationError::Invalid(_))));
}

#[test]
fn helpers_are_kept_apart_only_where_inlining_would_swamp_the_entry() {
    let is_kept_apart = |calls: usize| {
        let steps: String = (0..100).map(|step| format!("%{}: i32 = bit_reverse %{step}\n", step + 1)).collect();
        let calls: String =
            (0..calls).map(|call| format!("%{call}: i32 = call<0> {call}\nstore<Shared> 0, %{call}\n")).collect();
        let helper = format!("helper long(i32) -> i32 {{\n%0: i32 = param<0>\n{steps}return %100\n}}");
        let module: Module = format!("({KERNEL}, lanes: 32)\n{helper}\nentry {{\n{calls}return\n}}").parse().unwrap();
        let mut reflection = reflect(&module, Isa::Sm53, &Options::default()).unwrap();
        Spirv
            .text(Spirv.emitter().emit(&module, &Options::default(), &mut reflection).unwrap())
            .unwrap()
            .matches("DontInline")
            .count()
    };
    assert_eq!([10, 100].map(is_kept_apart), [0, 1]);
}

#[test]
fn a_sampler_joins_the_texture_of_its_handle_unless_it_also_serves_another() {
    let sample = |name: &str, image: &str, sampler: &str| {
        format!(
            "%{name}: f32x4 = sample<(shape: Some(()))> Image=%{image}, Sampler=%{sampler}, X=%x, Y=%y\n\
             %{name}x: f32 = element<0> %{name}\nstore<Buffer(0)> 0, %{name}x\n"
        )
    };
    let fetch = "%f: f32x4 = fetch<(shape: Some(()))> Image=%a, X=%b, Y=%b\n%fx: f32 = element<0> %f\nstore<Buffer(0)> 4, %fx\n";
    let sampler_types = |body: String| emit(FRAGMENT, &body).0.matches("OpTypeSampler").count();
    assert_eq!(sampler_types(sample("c", "a", "a") + &sample("d", "b", "b") + fetch), 0);
    assert_eq!(sampler_types(sample("c", "a", "b")), 1);

    let (text, _) = emit(FRAGMENT, &(sample("c", "a", "a") + &sample("d", "b", "a")));
    assert_eq!(text.matches("= OpSampledImage").count(), 2, "{text}");
}

#[test]
fn a_patch_brings_its_own_root_words_and_may_not_change_the_type_of_a_binding() {
    let module = |body: &str| bytes(&mut *Spirv.emitter(), FRAGMENT, body).0;
    let reading = |first: u32, second: u32| {
        module(&format!(
            "%p: f32 = read<Root> {first}\noutput<Color(0)> %p\n%q: f32 = read<Root> {second}\noutput<Color(1)> %q"
        ))
    };
    let mut reflection = Reflection::new(Stage::Fragment, Isa::Sm53);
    assert_eq!(Spirv.check_patch(&reading(40, 564), &reading(564, 128), &mut reflection), Ok(()));
    assert_eq!(reflection.pushed_words, [564, 128]);

    // Binding 0 is a constant slot in the one, and a storage slot in the other.
    let with_constants = module("output<Color(0)> %x");
    let with_storage = module("%v: f32 = load<Buffer(0)> 0\noutput<Color(0)> %v");
    let refusal = Spirv.check_patch(&with_constants, &with_storage, &mut reflection).unwrap_err();
    assert!(refusal.to_string().contains("binding 0"), "{refusal}");
}
