//! The kernel that gives each patch its place among the tessellator's points and primitives. It has one group.
//!
//! Those places are running sums, so the patches keep their order. Each thread sums a run of patches, adds up the runs
//! before its own, and then goes through its run again. The patches that do not fit are the last ones, and are dropped.
//!
//! Where RDNA2's ring blocks must not share a group, a run holds whole blocks, and the sum is rounded up after each.

use shaderlift_host::abi::root::staged::{self, kernel};
use shaderlift_ir::{AtomicOp, Builder, Module, Space, System, Type, Value, Variable};

use super::levels::{Levels, Size};
use super::{count_overflow, divide_up, for_each, write_launches};
use crate::staged::Counts;
use crate::support::helpers::Helpers;
use crate::support::words::{divide, element_address, root_address, root_word};

const THREADS: u32 = 128;
/// A sum stops here, above any capacity, so that it cannot wrap.
const SATURATED: u32 = 1 << 30;
/// Shared memory holds each thread's sums, the number of primitives that fit, and whether any do not.
const SUM_BYTES: u32 = 8;
const FITTING: u32 = THREADS * SUM_BYTES;
const HAS_OVERFLOWED: u32 = FITTING + 4;

/// A running sum of sizes.
struct Sum<'a> {
    b: &'a Builder,
    points: Variable,
    primitives: Variable,
}

impl<'a> Sum<'a> {
    fn new(b: &'a Builder) -> Self {
        let sum = Self { b, points: b.variables(1), primitives: b.variables(1) };
        b.set(sum.points, b.i32(0));
        b.set(sum.primitives, b.i32(0));
        sum
    }

    fn get(&self) -> Size {
        Size { points: self.b.get(self.points, Type::I32), primitives: self.b.get(self.primitives, Type::I32) }
    }

    fn add(&self, size: Size) {
        let b = self.b;
        for (sum, more) in [(self.points, size.points), (self.primitives, size.primitives)] {
            b.set(sum, b.umin(b.iadd(b.get(sum, Type::I32), more), SATURATED));
        }
    }
}

/// The address of a patch's two words in [`kernel::STARTS`].
pub(super) fn start_of(b: &Builder, patch: Value) -> Value {
    element_address(b, root_address(b, kernel::STARTS), patch, b.i32(SUM_BYTES))
}

/// Returns the threads of its group.
pub(super) fn measure_patches(b: &Builder, helpers: &Helpers, module: &mut Module) -> u32 {
    module.shared_bytes = HAS_OVERFLOWED + 4;
    let counts = Counts::read(b);
    let capacity = root_word(b, kernel::CAPACITY);
    let ends = root_address(b, staged::RING_ENDS);
    let has_gaps = b.ine(ends, 0);
    let block_patches = b.select(has_gaps, root_word(b, staged::RING_PATCHES), 1);
    let alignment = b.select(has_gaps, root_word(b, kernel::GROUP_PRIMITIVES), 1);
    let end_block = |sum: &Sum, patch: Value| {
        let is_last = b.ieq(divide(b, b.iadd(patch, 1), block_patches).1, 0);
        let rounded = b.imul(divide_up(b, sum.get().primitives, alignment), alignment);
        b.set(sum.primitives, b.select(is_last, rounded, sum.get().primitives));
    };

    let thread = b.system(System::LocalIndex);
    let run = b.imul(divide_up(b, counts.items, b.imul(block_patches, THREADS)), block_patches);
    let first = b.imul(thread, run);
    let end = b.umin(b.iadd(first, run), counts.items);
    let one = b.i32(1);

    let own = Sum::new(b);
    for_each(b, first, end, one, |patch| {
        own.add(Levels::read(b, helpers, patch).size(b));
        end_block(&own, patch);
    });
    b.store(Space::Shared, b.imul(thread, SUM_BYTES), own.get().points);
    b.store(Space::Shared, b.iadd(b.imul(thread, SUM_BYTES), 4), own.get().primitives);
    b.when(b.ieq(thread, 0), || {
        b.store(Space::Shared, FITTING, b.i32(0));
        b.store(Space::Shared, HAS_OVERFLOWED, b.i32(0));
    });
    b.barrier();

    let start = Sum::new(b);
    for_each(b, b.i32(0), thread, one, |earlier| {
        let word = |offset: u32| b.load(Space::Shared, Type::I32, b.iadd(b.imul(earlier, SUM_BYTES), offset));
        start.add(Size { points: word(0), primitives: word(4) });
    });
    let fitting = b.variables(1);
    b.set(fitting, b.i32(0));
    for_each(b, first, end, one, |patch| {
        b.store(Space::Host, start_of(b, patch), b.vector(&[start.get().points, start.get().primitives]));
        let size = Levels::read(b, helpers, patch).size(b);
        start.add(size);
        let reached = start.get().primitives;
        let fits = b.ule(reached, capacity);
        b.set(fitting, b.select(fits, reached, b.get(fitting, Type::I32)));
        b.when(b.and(b.not(fits), b.ine(size.primitives, 0)), || b.store(Space::Shared, HAS_OVERFLOWED, one));

        // What the block's last patch writes here is what stays.
        b.when(has_gaps, || {
            b.store(Space::Host, element_address(b, ends, b.udiv(patch, block_patches), b.i32(4)), reached)
        });
        end_block(&start, patch);
    });
    b.atomic(Space::Shared, AtomicOp::UMax, b.i32(FITTING), b.get(fitting, Type::I32));
    b.barrier();

    b.when(b.ieq(thread, 0), || {
        let primitives = b.load(Space::Shared, Type::I32, FITTING);
        count_overflow(b, b.ine(b.load(Space::Shared, Type::I32, HAS_OVERFLOWED), 0));
        // To the later steps, these are one instance.
        let vertices = b.imul(primitives, root_word(b, kernel::OUTPUT_CORNERS));
        let counts = Counts { vertices: b.umax(vertices, 1), primitives: b.umax(primitives, 1), ..counts };
        write_launches(b, vertices, primitives, counts);
    });
    THREADS
}
