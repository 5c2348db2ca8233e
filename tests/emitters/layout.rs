//! What a shader finds through the ABI: storage slots within their bindings, and root words wherever they travel.

use serde_json::json;
use shaderlift_host::abi::root;
use shaderlift_ir::{Access, AtomicOp, Extent, Module, Space, System, Type};

use super::{DATA, On, case_of, hex, kernel, run, shader, words};

const EVERYWHERE: [On; 3] = [On::Interpreter, On::Vulkan, On::Metal];
const POOL_WORDS: u32 = 1024;
/// Where [`DATA`] starts in its pool. It is a multiple of no device's alignment.
const BASE: i32 = 0x104;

fn counting() -> Vec<u32> {
    (1..=POOL_WORDS).collect()
}

/// What a kernel leaves of the pool of [`DATA`]. The pools on either side must stay as they are.
fn pool_after(on: On, module: &Module, user_words: &[u32]) -> Vec<u32> {
    let entry = hex(&[0x1000 + BASE as u32, 1, 4, 0]);
    let pools =
        ["0x100000000", "0x100001000", "0x100002000"].map(|at| json!({"address": at, "data": hex(&counting())}));
    let case = case_of(json!({
        "format": 1,
        "isa": "sm53",
        "programs": [{"stage": "compute", "file": "", "constant_buffers": {"0": entry}, "user_sgprs": user_words}],
        "dispatch": {"groups": [1, 1, 1], "local": [1, 1, 1]},
        "memory": pools,
    }));
    let mut shader = shader(on, module.clone(), &[]);
    if on == On::Interpreter {
        // It is the reference, so it takes the IR from before the targets' own passes.
        shader.module = module.clone();
    }
    let outcome = run(on, &case, &[shader]);
    let pools = outcome.pools(&case);
    assert!(words(pools[0]) == counting() && words(pools[2]) == counting(), "on {on:?}");
    words(pools[1])
}

#[test]
fn a_storage_access_reaches_its_whole_pool_and_nothing_else() {
    // Each thread has one of these places in the pool, of which only the second and the third are inside it.
    let places = [-16, 0, 0xff0, 0x1000, 0x7fff_fff0, i32::MIN];
    let module = kernel(places.len() as u32, |b, module| {
        module.data = places.map(|place| place.wrapping_sub(BASE) as u32).into();
        let thread = b.system(System::LocalIndex);
        let at = b.read(Space::Data, Type::I32, b.imul(thread, 4));
        let results = b.iadd(b.imul(thread, 32), 12);
        let byte = Access { extent: Extent::Byte, ..DATA.into() };
        b.store(DATA, results, b.load(DATA, Type::I32x4, at));
        b.store(DATA, b.iadd(results, 16), b.load(DATA, Type::I64, b.iadd(at, 8)));
        b.store(DATA, b.iadd(results, 24), b.load(byte, Type::I32, b.iadd(at, 12)));
        b.store(DATA, b.iadd(results, 28), b.atomic(DATA, AtomicOp::Add, at, b.i32(5000)));
        b.store(DATA, b.iadd(at, 4), b.i32(77));
        b.store(byte, b.iadd(at, 15), b.i32(1));
    });

    let mut wanted = counting();
    let results = (BASE as usize + 12) / 4;
    wanted[results..][..8 * places.len()].fill(0);
    wanted[results + 8..][..16].copy_from_slice(&[1, 2, 3, 4, 3, 4, 4, 1, 1021, 1022, 1023, 1024, 1023, 1024, 0, 1021]);
    wanted[..4].copy_from_slice(&[5001, 77, 3, 0x100_0004]);
    wanted[1020..].copy_from_slice(&[6021, 77, 1023, 0x100_0400]);
    for on in EVERYWHERE {
        assert_eq!(pool_after(on, &module, &[]), wanted, "on {on:?}");
    }
}

#[test]
fn root_words_that_the_push_constants_cannot_hold_come_from_a_buffer() {
    let user_words: Vec<u32> = (100..132).collect();
    // The storage slot takes two of the 32 push constants.
    for (count, has_root_buffer) in [(30, false), (32, true)] {
        let module = kernel(1, |b, _| {
            for index in 0..count {
                b.store(DATA, 4 * index, b.read(Space::Root, Type::I32, root::user_word(index)));
            }
        });
        let reflection = shader(On::Vulkan, module.clone(), &[]).reflection;
        assert_eq!(reflection.pushed_words.len(), 32);
        assert_eq!(reflection.vulkan_bindings.iter().any(|binding| binding.is_root), has_root_buffer);
        for on in EVERYWHERE {
            let pool = pool_after(on, &module, &user_words);
            assert_eq!(pool[BASE as usize / 4..][..count as usize], user_words[..count as usize], "on {on:?}");
        }
    }
}
