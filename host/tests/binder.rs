//! Where the binder puts storage slots, and when it asks for another variant. The conformance cases run the rest.

use std::ops::Range;

use shaderlift_host::abi::{RootBlock, root};
use shaderlift_host::binder::{AlphaTest, BindError, Binder, Bindings, DrawState, Guest, GuestImage};
use shaderlift_host::reflection::*;

const PAGE: u64 = 4096;

/// One storage entry at the start of bank 0, and some pools in order of address.
struct Game {
    entry: Vec<u8>,
    pools: Vec<Range<u64>>,
}

impl Game {
    fn new(base: u64, size: u32, pools: &[(u64, u64)]) -> Self {
        let pools = pools.iter().map(|&(start, end)| start..end).collect();
        Self { entry: [&base.to_le_bytes()[..], &size.to_le_bytes()].concat(), pools }
    }

    /// The slot's range, with the offset and the size in the root block.
    fn bind(&self, binder: Binder) -> Result<(Option<Range<u64>>, u32, u32), BindError> {
        let shader = shader_with_one_slot();
        let mut bindings = Bindings::default();
        let bound = binder.bind(&shader, self, &mut bindings);
        let facts: Vec<Assumption> = binder.corrections(&shader, self).collect();
        let raw = [Assumption::new(AssumptionKind::RawStorage, 0, 1)];
        assert_eq!(facts, if bound.is_ok() { &[][..] } else { &raw });
        let word = |offset| bindings.root.word(offset);
        bound.map(|()| (bindings.storage[0].clone(), word(root::storage_offset(0)), word(root::storage_size(0))))
    }
}

impl Guest for Game {
    fn bank(&self, _: u32) -> &[u8] {
        &self.entry
    }

    fn user_words(&self) -> &[u32] {
        &[]
    }

    fn word(&self, _: u64) -> u32 {
        0
    }

    fn pool_from(&self, address: u64) -> Option<Range<u64>> {
        self.pools.iter().find(|pool| address < pool.end).cloned()
    }

    fn image_type(&self, _: &GuestImage) -> Option<(ImageShape, NumberClass)> {
        None
    }

    fn state(&self, _: AssumptionKind, _: u32) -> Option<u32> {
        None
    }
}

fn shader_with_one_slot() -> Reflection {
    let mut shader = Reflection::new(Stage::Compute, Isa::Sm53);
    let mut slot = StorageSlot::default();
    slot.source = Source::new(SourceKind::BufferEntry, &[0, 0]);
    shader.storage.push(slot);
    shader.assumptions.push(Assumption::new(AssumptionKind::RawStorage, 0, 0));
    shader
}

#[test]
fn a_slot_is_bound_over_its_pool_whatever_its_base_and_size() {
    let bind = |base, size| Game::new(base, size, &[(0x4000, 0x7000)]).bind(Binder::default()).unwrap();
    assert_eq!(bind(0x5004, 4), (Some(0x4000..0x7000), 0x1004, 0x3000));
    assert_eq!(bind(0x4000, u32::MAX), (Some(0x4000..0x7000), 0, 0x3000));
    assert_eq!(bind(0x7000, 0), (Some(0x4000..0x7000), 0x3000, 0x3000));
    assert_eq!(bind(0, 0x4000), (None, 0, 0));
    assert_eq!(bind(u64::MAX, 16), (None, 0, 0));
}

#[test]
fn a_buffer_that_reaches_into_another_pool_needs_raw_accesses() {
    let pools = [(0x4000, 0x5000), (0x5000, 0x6000), (0x8000, 0x9000)];
    let bind = |base, size| Game::new(base, size, &pools).bind(Binder::default());
    assert!(bind(0x4ff0, 0x10).is_ok() && bind(0x5ff0, 0x2010).is_ok());
    for (base, size) in [(0x4ff0, 0x11), (0x5ff0, 0x2011), (0x3ff0, 0x11)] {
        assert_eq!(bind(base, size), Err(BindError::NeedsRawStorage(base)));
    }
}

#[test]
fn a_pool_that_is_too_long_for_the_device_is_bound_around_the_buffer() {
    let pool = (16 * PAGE, 80 * PAGE);
    let binder = Binder::new(8 * PAGE as u32 + 100);
    assert_eq!(Game::new(40 * PAGE + 4, 8, &[pool]).bind(binder).unwrap().0, Some(37 * PAGE..45 * PAGE));

    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..10_000 {
        let base = random.u64(pool.0..pool.1);
        let size = random.u32(..10 * PAGE as u32);
        let end = pool.1.min(base + u64::from(size));
        match Game::new(base, size, &[pool]).bind(binder) {
            Ok((range, offset, bytes)) => {
                let range = range.unwrap();
                assert!(pool.0 <= range.start && range.start <= base && end <= range.end && range.end <= pool.1);
                assert_eq!((range.start % PAGE, range.end - range.start), (0, 8 * PAGE));
                assert_eq!((u64::from(offset), u64::from(bytes)), (base - range.start, 8 * PAGE));
            }
            Err(_) => assert!(end.div_ceil(PAGE) - base / PAGE > 8, "{base:#x} {size:#x}"),
        }
    }
}

#[test]
fn a_nan_passes_only_the_alpha_tests_always_and_not_equal() {
    let shader = Reflection::new(Stage::Fragment, Isa::Sm53);
    let failing = |compare: u32| {
        let mut state = DrawState::default();
        let mut block = RootBlock::default();
        state.alpha_test = Some(AlphaTest { compare, reference: 0.5 });
        state.write(&shader, &[&shader], &mut block, |_| Err("this shader reads no table")).unwrap();
        block.word(root::ALPHA_FAILS)
    };
    assert_eq!([0, 1, 2, 3, 4, 5, 6, 7].map(failing), [15, 14, 13, 12, 11, 2, 9, 0]);
}
