//! The source of the built-in kernels, which count and tessellate for a staged draw.
//!
//! They read nothing but their root block and what it points to. `shaderlift_host::abi::root::staged` names those words.

mod count;
mod levels;
mod measure;
mod tessellate;

use shaderlift_host::abi::root::staged::{kernel, kernel::rule, launch};
use shaderlift_host::staged::Kernel;
use shaderlift_ir::{AtomicOp, Builder, Module, Space, Stage, Type, Value};

use super::Counts;
use crate::Error;
use crate::support::helpers::Helpers;
use crate::support::words::{root_address, root_word};

/// Builds a kernel. No target needs a shared pass to emit it.
pub fn build(kernel: Kernel) -> Result<Module, Error> {
    let b = &Builder::new();
    let helpers = Helpers::default();
    let mut module = Module::default();
    let threads = match kernel {
        Kernel::CountVertices => count::count_vertices(b),
        Kernel::MeasurePatches => measure::measure_patches(b, &helpers, &mut module),
        Kernel::Tessellate => tessellate::tessellate(b, &helpers),
        _ => return Err(Error::unsupported("there is no such kernel")),
    };
    b.finish(&mut module.entry);
    Ok(Module {
        stage: Stage::Compute { size: [threads, 1, 1] },
        lanes: 1,
        helpers: helpers.into_functions()?,
        ..module
    })
}

/// Writes each launch by its rule, for a draw of so many `vertices` and `primitives` in all.
fn write_launches(b: &Builder, vertices: Value, primitives: Value, counts: Counts) {
    for number in 0..kernel::MAX_LAUNCHES {
        let field = |offset: u32| root_word(b, kernel::RULES + number * rule::BYTES + offset);
        let items =
            b.iadd(b.imul(vertices, field(rule::VERTEX_ITEMS)), b.imul(primitives, field(rule::PRIMITIVE_ITEMS)));
        let groups = divide_up(b, items, b.umax(field(rule::GROUP_ITEMS), 1));
        let drawn = b.imul(groups, field(rule::GROUP_VERTICES));

        let address = b.iadd(root_address(b, kernel::LAUNCHES), number * launch::BYTES);
        let store = |offset: u32, words: &[Value]| {
            for (offset, &word) in (offset..).step_by(4).zip(words) {
                b.store(Space::Host, b.iadd(address, offset), word);
            }
        };
        let [zero, one] = [0, 1].map(|number| b.i32(number));
        store(launch::GROUPS, &[groups, one, one]);
        store(launch::DRAW, &[drawn, one, zero, zero, zero]);
        Counts { items, ..counts }.write(b, address);
    }
}

/// Tells the host that the draw was cut short, if it asked to be told.
fn count_overflow(b: &Builder, has_overflowed: Value) {
    let counter = root_address(b, kernel::OVERFLOWS);
    b.when(b.and(has_overflowed, b.ine(counter, 0)), || _ = b.atomic(Space::Host, AtomicOp::Add, counter, b.i32(1)));
}

fn divide_up(b: &Builder, number: Value, divisor: Value) -> Value {
    b.udiv(b.iadd(number, b.isub(divisor, 1)), divisor)
}

/// Builds a loop that gives `body` each number from `start` up to `end`, `step` apart.
///
/// It tests at its end. lavapipe runs the rest of a turn that every lane has left, and makes its uniform loads, which would
/// read past the end of an array.
fn for_each(b: &Builder, start: Value, end: Value, step: Value, body: impl FnOnce(Value)) {
    let next = b.variables(1);
    b.set(next, start);
    b.when(b.ult(start, end), || {
        b.begin_loop();
        let number = b.get(next, Type::I32);
        body(number);
        b.set(next, b.iadd(number, step));
        b.break_when(b.ule(end, b.get(next, Type::I32)));
        b.end_loop();
    });
    b.release(next);
}
