//! The stage interface, drawn on both targets.

use serde_json::json;
use shaderlift_host::reflection::{Assumption, AssumptionKind};
use shaderlift_ir::{AtomicOp, Buffer, Builder, Comparison, Fragment, Module, Slot, Stage, System, Type};

use super::{DATA, On, hex, run, shader, words};

const ONE: u32 = 1f32.to_bits();

fn stage(stage: Stage, body: impl FnOnce(&Builder)) -> Module {
    let b = Builder::new();
    let mut module = Module::new(stage, 32);
    module.buffers.push(Buffer { bank: 0, offset: 0 });
    body(&b);
    b.finish(&mut module.entry);
    module
}

/// One triangle over the first two pixels of row 0 and the first of row 1, in a target of 2 by 2. Gives the words of
/// the pixels, and then the first word of the fragment shader's buffer.
fn draw(on: On, vertex: impl FnOnce(&Builder), fragment: impl FnOnce(&Builder)) -> (Vec<u32>, u32) {
    draw_padded(on, None, vertex, fragment)
}

/// The vertex shader is padded to `locations`, or else to what the fragment shader reads.
fn draw_padded(
    on: On,
    locations: Option<u32>,
    vertex: impl FnOnce(&Builder),
    fragment: impl FnOnce(&Builder),
) -> (Vec<u32>, u32) {
    let vertex = stage(Stage::Vertex, |b| {
        for axis in 0..2 {
            b.output(Slot::Position(axis), b.input(Slot::Generic(axis), Type::F32, None));
        }
        vertex(b);
    });
    let case = json!({
        "format": 1,
        "isa": "sm53",
        "programs": [
            {"stage": "vertex", "file": ""},
            {"stage": "fragment", "file": "", "constant_buffers": {"0": hex(&[0, 1, 0, 0])}},
        ],
        "draw": {
            "count": 3,
            "size": [2, 2],
            "attributes": [{"location": 0, "format": "rg32_float", "data": hex(&[-1.0, -1.0, 1.5, -1.0, -1.0, 1.5].map(f32::to_bits))}],
            "targets": [{"format": "rgba32_float"}],
        },
        "memory": [{"address": "0x100000000", "size": 4}],
    });
    let fragment = shader(on, stage(Stage::Fragment(Fragment::default()), fragment), &[]);
    let read = locations.unwrap_or(fragment.reflection.inputs.iter().map(|input| 1 << input.location).sum());
    let case = super::case_of(case);
    let outcome =
        run(on, &case, &[shader(on, vertex, &[Assumption::new(AssumptionKind::NextStageInputs, 0, read)]), fragment]);
    (words(&outcome.targets()[0]), words(outcome.pools(&case)[0])[0])
}

fn show(location: u8) -> impl Fn(&Builder) {
    move |b| {
        for word in 0..4 {
            b.output(Slot::Color(word), b.input(Slot::Generic(4 * location + word), Type::F32, None));
        }
    }
}

fn covered(pixel: [u32; 4]) -> Vec<u32> {
    [pixel, pixel, pixel, [0; 4]].concat()
}

#[test]
fn what_a_producer_never_writes_reads_0_0_0_1() {
    for on in [On::Vulkan, On::Metal] {
        let write_y = |b: &Builder| b.output(Slot::Generic(5), b.float(Type::F32, 1.0));
        assert_eq!(draw(on, write_y, show(1)).0, covered([0, ONE, 0, ONE]), "{on:?}");
        assert_eq!(draw(on, write_y, show(9)).0, covered([0, 0, 0, ONE]), "{on:?}");
        // The form that links with any partner.
        assert_eq!(draw_padded(on, Some(0x3fff_ffff), write_y, show(29)).0, covered([0, 0, 0, ONE]), "{on:?}");
        let skip_w =
            |b: &Builder| b.when(b.ieq(b.system(System::InstanceIndex), 7), || b.output(Slot::Generic(3), b.i32(0)));
        assert_eq!(draw(on, skip_w, show(0)).0, covered([0, 0, 0, ONE]), "{on:?}");
    }
}

#[test]
fn components_that_a_fragment_shader_does_not_write_leave_the_target_alone() {
    for on in [On::Vulkan, On::Metal] {
        assert_eq!(draw(on, |_| {}, |b| b.output(Slot::Color(1), b.i32(ONE))).0, covered([0, ONE, 0, 0]), "{on:?}");
    }
}

#[test]
fn uncovered_and_discarded_pixels_feed_derivatives_and_change_no_memory() {
    for on in [On::Vulkan, On::Metal] {
        let (pixels, count) = draw(
            on,
            |_| {},
            |b| {
                let [x, y] = [0, 1].map(|axis| b.system(System::FragCoord(axis)));
                b.when(b.fcompare(Comparison::Lt, b.fadd(x, y), 1.5), || _ = b.demote());
                b.atomic(DATA, AtomicOp::Add, b.i32(0), b.i32(1));
                b.output(Slot::Color(0), b.deriv_x(b.fmul(x, y)));
                b.output(Slot::Color(1), b.deriv_y(b.fmul(x, y)));
            },
        );
        let expected = [[0.0; 4], [0.5, 1.5, 0.0, 0.0], [1.5, 0.5, 0.0, 0.0], [0.0; 4]];
        assert_eq!((pixels, count), (expected.concat().into_iter().map(f32::to_bits).collect(), 2), "{on:?}");
    }
}

/// The helper lane of the quad hands its result to its neighbours. It would never leave a loop that retries the swap
/// unless that result were what it expected.
#[test]
fn a_helper_lanes_compare_and_swap_finds_what_it_expects() {
    let fragment = |b: &Builder| {
        let found = b.compare_swap(DATA, b.i32(0), b.i32(5), b.i32(77));
        b.output(Slot::Color(0), b.quad_broadcast(found, 3));
    };
    let (pixels, word) = draw(On::Vulkan, |_| {}, fragment);
    assert_eq!((pixels[0], word), (77, 0));
}
