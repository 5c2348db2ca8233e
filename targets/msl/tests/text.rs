//! What Apple's compiler and GPUs are known to need of the text. Running it on a CPU cannot show any of this.

use shaderlift_backend::{Backend, ValidationError, legalize};
use shaderlift_host::Isa;
use shaderlift_host::reflection::{Assumption, AssumptionKind, Primitive};
use shaderlift_host::reflection::{Features, Reflection};
use shaderlift_ir::{Builder, Module, Stage, System, Type, verify};
use shaderlift_msl::Msl;
use shaderlift_passes::memory::check_constant_bounds;
use shaderlift_passes::resources::{Evidence, bind_images};
use shaderlift_passes::{Cause, Error, MetalHost, Options, PassMonitor, reflect};

const KERNEL: &str = "stage: Compute(size: (32, 1, 1))";
const FRAGMENT: &str = "stage: Fragment(())";
const VERTEX: &str = "stage: Vertex";
/// Values that no pass can fold.
const GIVEN: &str =
    "%a: i32 = read<Bank(0)> 0\n%b: i32 = read<Bank(0)> 4\n%x: f32 = read<Bank(0)> 8\n%y: f32 = read<Bank(0)> 12\n";

fn module(declarations: &str, body: &str) -> Module {
    format!("({declarations}, lanes: 32, buffers: [(bank: 0, offset: 64)])\nentry {{\n{GIVEN}{body}\nreturn\n}}")
        .parse()
        .unwrap()
}

fn try_emit(mut module: Module, workarounds: MetalHost) -> Result<(String, Reflection), Error> {
    let b = Builder::new();
    let options = Options { metal: workarounds, ..Options::default() };
    let evidence = Evidence::gather(&module.entry);
    bind_images(&mut module, &b, &options, &evidence);
    check_constant_bounds(&mut module, &b);
    let mut reflection = reflect(&module, Isa::Sm53, &options).unwrap();
    let module = legalize(&Msl, &module, &b, &options, &mut reflection, &mut PassMonitor::default()).unwrap();
    verify(&module).unwrap();
    let text = String::from_utf8(Msl.emitter().emit(&module, &options, &mut reflection)?.to_vec()).unwrap();
    assert_eq!(Msl.validator().unwrap().check(text.as_bytes()), Ok(()), "{text}");
    Ok((text, reflection))
}

fn emit(declarations: &str, body: &str) -> String {
    try_emit(module(declarations, body), MetalHost::NEWEST).unwrap().0
}

/// The text of a kernel that stores `%r`.
fn storing(body: &str) -> String {
    emit(KERNEL, &format!("{body}\nstore<Buffer(0)> 0, %r"))
}

#[track_caller]
fn holds(text: &str, wanted: &[&str], unwanted: &[&str]) {
    for piece in wanted {
        assert!(text.contains(piece), "no `{piece}` in\n{text}");
    }
    for piece in unwanted {
        assert!(!text.contains(piece), "`{piece}` in\n{text}");
    }
}

#[test]
fn arithmetic_that_may_overflow_is_unsigned() {
    holds(&storing("%m: i32 = imul %a, %b\n%r: i32 = shr_s %m, 31"), &["uint(int(c0[0] * c0[1]) >> 31u)"], &[]);
    holds(
        &storing("%s: i32 = iadd %a, 0x7fffffff\n%p: bool = slt %s, %b\n%r: i32 = select %p, 3, 5"),
        &["int(c0[0] + 0x7fffffffu) < int("],
        &[],
    );
}

#[test]
fn where_nan_or_range_matters_the_precise_functions_are_used() {
    let text = storing(
        "%l: f32 = fmin %x, %y\n%m: f32 = fmax %l, 2.0:f32\n%s: f32 = fsin %m\n%c: f32 = fcos %s\n%r: f32 = fsat %c",
    );
    holds(&text, &["precise::min(", "precise::max(", "precise::clamp(", "fast::sin(reduce_angle(", "fast::cos("], &[]);
}

#[test]
fn the_source_pins_its_language_and_math_and_has_no_function_constant() {
    let text = storing("%m: f32 = fmul %x, %y\n%r: f32 = fadd %m, 1.0:f32");
    holds(
        &text,
        &["-std=metal3.0 -fno-fast-math -fpreserve-invariance", "#pragma METAL fp contract(off)"],
        &["function_constant"],
    );
}

#[test]
fn the_version_is_raised_only_by_what_needs_it() {
    let version = |body: &str| try_emit(module(KERNEL, body), MetalHost::NEWEST).unwrap().1.needs.metal_version;
    assert_eq!(version("%r: i32 = atomic<(Buffer(0), Add)> 0, %a"), 300);
    assert_eq!(
        version("%r: i32 = image_atomic<(shape: Some(()), storage: Some(Raw(4)))> Image=%a, X=%b, Y=%b, Data=%b"),
        310
    );
    assert_eq!(version("store<Buffer(0)> 0, %a\nfence<Device>"), 320);
}

#[test]
fn only_the_helpers_and_texture_types_in_use_are_declared() {
    holds(&storing("%r: i32 = iadd %a, %b"), &[], &["static", "texture", "sampler", "template"]);
    holds(&storing("%r: i32 = find_lsb %a"), &["static inline uint find_lsb("], &["signed_abs", "compare_swap"]);
}

#[test]
fn a_checked_read_is_clamped_loaded_and_then_selected() {
    let text = storing("%r: i32 = read<Bank(3)> %a");
    let (before_store, _) = text.split_once("root[224]").unwrap();
    holds(before_store, &["= c3[select(0u, ", " = select(0u, v"], &["?", "if ("]);
}

#[test]
fn a_high_product_is_the_top_of_a_wide_one() {
    holds(&storing("%r: i32 = umul_hi %a, 0xcccccccd"), &["uint(ulong(c0[0]) * 0xcccccccdu >> 32)"], &["mulhi"]);
}

#[test]
fn workarounds_are_absent_unless_asked_for() {
    let body = "loop\n%v: i32 = load<Buffer(0)> 0\n%p: bool = ieq %v, %a\nif %p\n%r: i32 = ballot %p\nstore<Buffer(0)> 4, %r\n\
                break\nelse\nend_if\ncontinue\nend_loop";
    let text = |workarounds| try_emit(module(&format!("{KERNEL}, lane_use: Warp"), body), workarounds).unwrap().0;
    holds(&text(MetalHost::NEWEST), &["simd_ballot("], &["simd_or", "simd_active_threads_mask"]);
    holds(
        &text(MetalHost { os_version: 26, ..MetalHost::NEWEST }),
        &["simd_or("],
        &["simd_ballot", "simd_active_threads_mask"],
    );
    holds(
        &text(MetalHost { pin_breaks: true, ..MetalHost::NEWEST }),
        &["simd_active_threads_mask()) != 0) break;"],
        &["simd_or"],
    );
}

#[test]
fn narrow_stores_are_narrow_and_wide_loads_whole() {
    let text = emit(
        &format!("{KERNEL}, shared_bytes: 64"),
        "store<(space: Shared, extent: Byte)> %a, %b\n%r: i32x4 = load<Buffer(0)> %a\nstore<Shared> %b, %r",
    );
    holds(
        &text,
        &["reinterpret_cast<threadgroup uchar*>(shared_words)[", "reinterpret_cast<constant uint4*>(b0)["],
        &["atomic"],
    );
}

#[test]
fn a_coherent_word_is_an_atomic_through_a_coherent_pointer() {
    let text = storing("fence<Device>\n%r: i32 = load<(space: Buffer(0), coherent: true)> 4");
    holds(
        &text,
        &["coherent device uint* b0", "atomic_load_explicit(reinterpret_cast<coherent device atomic_uint*>(&b0["],
        &["volatile"],
    );
}

#[test]
fn shared_memory_above_32_kib_spills_and_its_barrier_covers_device_memory() {
    let with = |bytes: u32| {
        try_emit(
            module(&format!("{KERNEL}, shared_bytes: {bytes}"), "store<Shared> %a, %b\nbarrier"),
            MetalHost::NEWEST,
        )
        .unwrap()
    };
    let (fits, small) = with(32768);
    let (spills, large) = with(32772);
    holds(&fits, &["[[threadgroup(0)]]"], &["mem_device"]);
    holds(&spills, &["mem_flags::mem_device", "[[threadgroups_per_grid]]"], &["[[threadgroup(0)]]"]);
    assert_eq!([small, large].map(|it| (it.launch.shared_bytes, it.launch.scratch_bytes)), [(32768, 0), (0, 32784)]);
}

#[test]
fn doubles_are_computed_in_integers_with_no_loss() {
    let body = "%d: f64 = fconvert %x\n%m: f64 = fmul %d, %d\n%r: i64 = bitcast %m\nstore<Buffer(0)> 0, %r";
    let (text, reflection) = try_emit(module(KERNEL, body), MetalHost::NEWEST).unwrap();
    holds(&text, &["static ulong "], &["double"]);
    assert_eq!(reflection.losses, []);
}

#[test]
fn a_wide_atomic_takes_a_lock_only_if_it_must_and_is_refused_where_it_cannot() {
    let takes_lock = |stage: &str, body: &str| {
        let emitted = try_emit(module(stage, &format!("%w: i64 = zext %a\n{body}")), MetalHost::NEWEST);
        emitted.map(|(_, reflection)| reflection.needs.features.contains(Features::DEVICE_LOCK)).map_err(|it| match it
            .cause()
        {
            Cause::Inexpressible { what, .. } => *what,
            other => panic!("{other}"),
        })
    };
    let [add, max] = ["%r: i64 = atomic<(Buffer(0), Add)> 0, %w\n", "%s: i64 = atomic<(Buffer(0), UMax)> 0, %w\n"];
    assert_eq!([takes_lock(KERNEL, add), takes_lock(VERTEX, add), takes_lock(VERTEX, max)], [Ok(false); 3]);
    assert_eq!(takes_lock(KERNEL, &format!("{add}{max}")), Ok(true));
    assert_eq!(takes_lock(FRAGMENT, &format!("{max}store<Buffer(0)> 8, %s")), Ok(true));
    assert_eq!(takes_lock(VERTEX, &format!("{max}store<Buffer(0)> 8, %s")), Err("this 64-bit atomic"));
}

#[test]
fn position_is_invariant_and_a_layer_beside_a_point_size_assumes_triangles() {
    holds(&emit(VERTEX, "output<Position(0)> %x"), &["[[position, invariant]]", "[[point_size]]"], &[]);
    let (text, reflection) =
        try_emit(module(VERTEX, "output<PointSize> %x\noutput<Layer> %a"), MetalHost::NEWEST).unwrap();
    holds(&text, &["[[render_target_array_index]]"], &["point_size"]);
    assert_eq!(
        reflection.assumptions.last(),
        Some(&Assumption::new(AssumptionKind::InputPrimitive, 0, Primitive::Triangles as u32))
    );
}

#[test]
fn early_tests_are_honoured_unless_depth_is_written() {
    let early = "stage: Fragment((early_tests: true))";
    holds(&emit(early, "output<Color(0)> %x"), &["[[early_fragment_tests]]"], &[]);
    holds(&emit(early, "output<Depth> %x"), &["[[depth(any)]]"], &["early_fragment_tests"]);
}

#[test]
fn base_vertex_and_instance_come_from_the_draw() {
    let text = emit(
        VERTEX,
        "%v: i32 = system<BaseVertex>\n%i: i32 = system<BaseInstance>\noutput<Generic(0)> %v\noutput<Generic(1)> %i",
    );
    holds(&text, &["[[base_vertex]]", "[[base_instance]]"], &["root"]);
}

#[test]
fn a_heap_is_a_pointer_and_image_atomics_are_native() {
    let body = "%h: i32 = load<Buffer(0)> 0\n%r: i32 = image_atomic<(shape: Some(()), storage: Some(Raw(4)))> Image=%h, X=%b, Y=%b, Data=%a";
    holds(&emit(KERNEL, body), &["const device void* image_heap", ".atomic_fetch_add("], &["array<"]);
}

#[test]
fn gathers_are_written_out_with_their_constant_offsets() {
    let gather = |n: u32| {
        format!(
            "%g{n}: f32x4 = gather<(shape: Some(()), component: 1)> Image=%a, Sampler=%a, X=%x, Y=%y, OffsetX={n}, OffsetY=2\n\
             %e{n}: f32 = element<3> %g{n}\noutput<Color({n})> %e{n}\n"
        )
    };
    let text = emit(FRAGMENT, &(0..4).map(gather).collect::<String>());
    assert_eq!(text.matches(", 2u)), component::y)").count(), 4, "{text}");
    holds(&text, &[], &["while", "for"]);
}

#[test]
fn a_long_chain_does_not_nest_and_a_helpers_name_cannot_escape() {
    let b = Builder::new();
    let mut module = Module::new(Stage::Vertex, 32);
    module.helpers.push(Builder::helper("f", &[Type::I32], |b, given| Some(b.bit_reverse(given[0]))));
    let chain =
        (0..2000).fold(b.system(System::VertexIndex), |value, step| b.xor(b.call(&module.helpers, 0, &[value]), step));
    b.output(shaderlift_ir::Slot::Generic(0), chain);
    b.finish(&mut module.entry);
    module.helpers[0].name = "x() {}\n#error */".into();
    let (text, _) = try_emit(module, MetalHost::NEWEST).unwrap();
    let depths = text.bytes().scan(0, |depth, byte| {
        *depth += i32::from(byte == b'(') - i32::from(byte == b')');
        Some(*depth)
    });
    assert!(depths.max().unwrap() <= 10);
}

#[test]
fn nesting_that_apples_compiler_would_stop_at_is_refused() {
    let nested = |depth: usize| {
        let open =
            (0..depth).map(|n| format!("%v{n}: i32 = load<Buffer(0)> 0\n%p{n}: bool = ieq %v{n}, %a\nif %p{n}\n"));
        let body = open.collect::<String>() + "store<Buffer(0)> 4, %b\n" + &"else\nend_if\n".repeat(depth);
        try_emit(module(KERNEL, &body), MetalHost::NEWEST).is_ok()
    };
    assert!(nested(200) && !nested(300));
}

#[test]
fn the_checker_refuses_what_metal_would() {
    let checker = Msl.validator().unwrap();
    let text = storing("%r: i32 = iadd %a, %b");
    for (old, new) in [
        ("[[buffer(1)]]", "[[bufer(1)]]"),
        ("[[buffer(1)]]", "[[buffer(99)]]"),
        ("[[buffer(1)]]", "[[buffer(7)]]"),
        ("\tdevice uint* b0 =", "\tthreadgroup uint* b0 ="),
        ("\tb0[", "\tc0["),
        ("c0[1]", "uint(double(c0[1]))"),
        ("c0[1]", "as_type<uint>(ulong(1))"),
        ("c0[1]", "uint4(1u, 2u).x"),
        ("c0[1]", "*reinterpret_cast<device uint*>(c0)"),
        ("\tb0[", "atomic_thread_fence(mem_flags::mem_device, memory_order_seq_cst, thread_scope_device); b0["),
    ] {
        assert!(text.contains(old), "{old}\n{text}");
        assert!(matches!(checker.check(text.replace(old, new).as_bytes()), Err(ValidationError::Invalid(_))), "{new}");
    }
}

#[test]
fn more_inputs_than_metal_has_are_refused() {
    let reading = |stage: &str, words: std::ops::Range<u32>| {
        let read = |word| format!("%i{word}: i32 = input<Generic({word})>\nstore<Buffer(0)> {}, %i{word}\n", 4 * word);
        try_emit(module(stage, &words.map(read).collect::<String>()), MetalHost::NEWEST).is_ok()
    };
    assert_eq!([reading(FRAGMENT, 0..124), reading(FRAGMENT, 0..125)], [true, false]);
    assert_eq!([reading(VERTEX, 123..124), reading(VERTEX, 124..125)], [true, false]);
}

#[test]
fn only_the_components_that_are_read_are_declared_and_unwritten_memory_is_constant() {
    let text = emit(
        FRAGMENT,
        "%i: f32 = input<Generic(6)>\n%r: f32 = load<Buffer(0)> %a\n%s: f32 = fadd %i, %r\noutput<Color(0)> %s",
    );
    holds(&text, &["float v1z [[user(locn1_2)]]", "constant uint* b0"], &["v1x", "v1w", "device"]);
}
