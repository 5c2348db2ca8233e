//! The search of a library's index.

use super::*;

fn record(key: u64) -> Record {
    let mut record = [0; ENTRY_BYTES];
    record[..8].copy_from_slice(&key.to_le_bytes());
    record
}

#[test]
fn interpolation_finds_the_place_that_a_binary_search_does_however_keys_are_spread() {
    let mut random = fastrand::Rng::with_seed(1);
    for (count, mask) in [(0, 0), (1, u64::MAX), (3000, u64::MAX), (3000, 0xff), (3000, 0xf << 60), (50, 0)] {
        let mut keys: Vec<u64> = (0..count).map(|_| random.u64(..) & mask).collect();
        keys.sort_unstable();
        let index: Vec<_> = keys.iter().copied().map(record).collect();
        for key in keys.iter().flat_map(|key| [*key, key.wrapping_add(1), !key]).chain([0, u64::MAX]) {
            assert_eq!(lower_bound(&index, Key(key)), keys.partition_point(|other| *other < key));
        }
    }
}
