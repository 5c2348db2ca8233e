//! Each width of access in each space, and what Metal needs lowered.

use shaderlift_ir::{Access, AtomicOp, Builder, Extent, Module, Space, System, Type, Value};

use super::{DATA, On, dispatch, kernel};

const THREADS: u32 = 16;

fn noise(words: u32) -> Vec<u32> {
    (1..=words).map(|index| index.wrapping_mul(0x9e37_79b9)).collect()
}

fn agree(module: &Module, groups: [u32; 3], data: &[u32], backends: &[On]) {
    let want = dispatch(On::Interpreter, module, groups, data);
    assert_ne!(want, data);
    for &on in backends {
        assert_eq!(dispatch(on, module, groups, data), want, "on {on:?}");
    }
}

fn row(b: &Builder, number: u32) -> Value {
    b.imul(b.iadd(b.system(System::LocalIndex), number * THREADS), 16)
}

#[test]
fn a_store_of_any_width_changes_just_its_bytes() {
    let accesses = [
        (Extent::Byte, Type::I32, 3),
        (Extent::Short, Type::I32, 6),
        (Extent::Whole, Type::F32, 4),
        (Extent::Whole, Type::I64, 8),
        (Extent::Whole, Type::I32x2, 8),
        (Extent::Words, Type::I64, 4),
        (Extent::Words, Type::I32x2, 4),
        (Extent::Whole, Type::I32x4, 0),
    ];
    // Without a narrow store, shared memory is declared another way.
    for accesses in [&accesses[..], &accesses[2..]] {
        let module = kernel(THREADS, |b, module| {
            (module.shared_bytes, module.local_bytes) = (16 * THREADS, 32);
            let places = [(Space::Shared, row(b, 0)), (Space::Local, b.and(row(b, 0), 16)), (DATA, row(b, 1))];
            let all = places.into_iter().flat_map(|place| accesses.iter().map(move |access| (place, access)));
            for (number, ((space, base), &(extent, ty, offset))) in (1..).zip(all) {
                let access = |space: Space| Access { extent, coherent: number % 3 == 0, ..space.into() };
                b.store(space, base, b.load(DATA, Type::I32x4, row(b, 2 * number)));
                b.store(access(space), b.iadd(base, offset), b.load(access(DATA), ty, b.iadd(row(b, 0), offset)));
                b.store(DATA, row(b, 2 * number), b.load(space, Type::I32x4, base));
                b.store(DATA, row(b, 2 * number + 1), b.load(access(space), ty, b.iadd(base, offset)));
            }
        });
        agree(&module, [1; 3], &noise(4 * THREADS * 50), &[On::Vulkan, On::Metal]);
    }
}

#[test]
fn neighbours_store_bytes_of_one_shared_word() {
    let module = kernel(THREADS, |b, module| {
        module.shared_bytes = THREADS;
        let thread = b.system(System::LocalIndex);
        b.store(Access { extent: Extent::Byte, ..Space::Shared.into() }, thread, b.iadd(thread, 0x141));
        b.barrier();
        b.store(DATA, row(b, 0), b.load(Space::Shared, Type::I32x4, 0));
    });
    agree(&module, [1; 3], &noise(4 * THREADS), &[On::Vulkan, On::Metal]);
}

#[test]
fn every_atomic_gives_the_old_value_and_leaves_the_new() {
    use AtomicOp::*;
    let module = kernel(THREADS, |b, module| {
        module.shared_bytes = 16 * THREADS;
        let all = [DATA, Space::Shared]
            .into_iter()
            .flat_map(|space| [Add, UMin, UMax, SMin, SMax, And, Or, Xor, Swap, CompareSwap].map(|op| (space, op)));
        for (number, (space, op)) in (1..).zip(all) {
            let [before, operand] = [0, 4].map(|at| b.load(DATA, Type::I32, b.iadd(row(b, number), at)));
            b.store(space, row(b, 0), before);
            let expected = b.iadd(before, b.and(operand, 1));
            let old = if op == CompareSwap {
                b.compare_swap(space, row(b, 0), operand, expected)
            } else {
                b.atomic(space, op, row(b, 0), operand)
            };
            b.store(DATA, row(b, number), b.vector(&[old, b.load(space, Type::I32, row(b, 0))]));
        }
    });
    agree(&module, [1; 3], &noise(4 * THREADS * 21), &[On::Vulkan, On::Metal]);
}

#[test]
fn wide_atomics_without_a_result_carry_between_their_words() {
    for op in [AtomicOp::Add, AtomicOp::Xor, AtomicOp::UMax] {
        let module = kernel(THREADS, |b, _| _ = b.atomic(DATA, op, b.i32(0), b.load(DATA, Type::I64, row(b, 1))));
        agree(&module, [3, 1, 1], &noise(8 * THREADS), &[On::Vulkan, On::Metal]);
    }
}

#[test]
fn wide_atomics_under_a_lock_give_each_thread_its_own_old_value() {
    const STEP: u64 = 0x1_8000_0001;
    for (space, groups) in [(DATA, 2), (Space::Shared, 1)] {
        let module = kernel(64, |b, module| {
            module.shared_bytes = 8;
            b.store(Space::Shared, 0, b.i64(0));
            b.barrier();
            let thread = b.iadd(b.imul(b.system(System::GroupId(0)), 64), b.system(System::LocalIndex));
            b.store(DATA, b.imul(b.iadd(thread, 1), 8), b.atomic(space, AtomicOp::Add, b.i32(0), b.i64(STEP)));
        });
        let words = dispatch(On::Metal, &module, [groups, 1, 1], &vec![0; 2 + 128 * groups as usize]);
        let mut seen: Vec<u64> =
            words[2..].chunks(2).map(|pair| u64::from(pair[0]) | u64::from(pair[1]) << 32).collect();
        seen.sort_unstable();
        assert_eq!(seen, (0..64 * u64::from(groups)).map(|turn| turn * STEP).collect::<Vec<_>>());
    }
}

#[test]
fn spilled_shared_memory_has_a_slice_for_every_group() {
    const BYTES: u32 = 48 << 10;
    let module = kernel(2, |b, module| {
        module.shared_bytes = BYTES;
        let [x, y, z] = [0, 1, 2].map(|axis| b.system(System::GroupId(axis)));
        let group = b.iadd(x, b.imul(b.iadd(y, b.imul(z, 7)), 20));
        let thread = b.system(System::LocalIndex);
        // All words start alike on these back ends, so a slice that another group has used shows in the sum.
        b.atomic(Space::Shared, AtomicOp::Add, b.i32(BYTES - 4), b.iadd(group, thread));
        b.barrier();
        let [sum, untouched] = [4, 8].map(|back| b.load(Space::Shared, Type::I32, BYTES - back));
        b.store(DATA, b.imul(group, 4), b.isub(sum, untouched));
    });
    agree(&module, [20, 7, 5], &[0; 700], &[On::Metal]);
}

#[test]
fn the_programs_own_constants_are_read_at_computed_offsets() {
    let module = kernel(THREADS, |b, module| {
        module.data = noise(THREADS + 1);
        b.store(DATA, row(b, 0), b.read(Space::Data, Type::F32, b.imul(b.system(System::LocalIndex), 4)));
    });
    agree(&module, [1; 3], &[0; 4 * THREADS as usize], &[On::Vulkan, On::Metal]);
}
