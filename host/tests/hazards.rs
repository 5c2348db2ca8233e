//! The hazard tracker and the pools, against models that keep one entry for each byte.

use std::ops::Range;

use shaderlift_host::hazards::{Hazards, Pass, RawStores};
use shaderlift_host::page_table::MapError;
use shaderlift_host::pools::{Pool, Pools, Slice};

const BYTES: usize = 48;
const PAGE: u64 = 4096;

fn any_range(random: &mut fastrand::Rng) -> Range<u64> {
    let start = random.u64(..BYTES as u64);
    start..random.u64(start..=(start + 12).min(BYTES as u64))
}

fn indices(range: &Range<u64>) -> Range<usize> {
    range.start as usize..range.end as usize
}

#[test]
fn a_read_waits_for_the_last_writer_and_a_later_upload_is_never_overwritten() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut hazards = Hazards::default();
        let mut writers: [Option<Pass>; BYTES] = [None; BYTES];
        let mut uploaders = writers;
        for _ in 0..60 {
            let open = hazards.open_pass();
            let range = any_range(&mut random);
            match random.u32(..8) {
                0 | 1 => assert_eq!(hazards.end_pass(), open),
                2 => {
                    let finished = random.u64(..open);
                    hazards.retire(finished);
                    for pass in writers.iter_mut().chain(&mut uploaders) {
                        *pass = pass.filter(|&pass| pass > finished);
                    }
                }
                3 => {
                    uploaders[indices(&range)].fill(Some(open));
                    hazards.note_upload(range);
                }
                _ => {
                    writers[indices(&range)].fill(Some(open));
                    hazards.note_write(range);
                }
            }

            let read = any_range(&mut random);
            let last = writers[indices(&read)].iter().copied().max().flatten();
            assert_eq!(hazards.last_writer(read.clone()), last, "seed {seed}");

            let open = Some(hazards.open_pass());
            let written: Vec<u64> = (0..BYTES as u64).filter(|&byte| writers[byte as usize] == open).collect();
            assert_eq!(hazards.open_writes().flatten().collect::<Vec<_>>(), written, "seed {seed}");

            let pass = random.u64(..=hazards.open_pass());
            let kept: Vec<u64> = read.clone().filter(|&byte| uploaders[byte as usize] <= Some(pass)).collect();
            assert_eq!(hazards.to_copy_back(pass, read.clone()).flatten().collect::<Vec<_>>(), kept, "seed {seed}");

            let settled = hazards.settled_around(read.start);
            assert_eq!(settled.contains(&read.start), writers[read.start as usize].is_none(), "seed {seed}");
            assert_eq!(hazards.last_writer(settled), None, "seed {seed}");
        }
    }
}

#[test]
fn a_pass_with_raw_stores_may_write_anywhere_until_it_has_finished() {
    let mut hazards = Hazards::default();
    hazards.note_raw_stores(RawStores::Unlogged);
    hazards.note_raw_stores(RawStores::Logged);
    assert_eq!(hazards.open_raw_stores(), RawStores::Unlogged);
    hazards.end_pass();
    hazards.note_write(8..16);
    assert_eq!(hazards.open_raw_stores(), RawStores::None);
    assert_eq!([hazards.last_writer(0..4), hazards.last_writer(8..12)], [Some(1), Some(2)]);
    assert!(hazards.settled_around(0).is_empty());
    hazards.retire(1);
    assert_eq!(hazards.last_writer(0..4), None);
}

#[test]
fn a_range_is_split_among_the_pools_that_it_touches() {
    let pool = |page: u64, pages: u64| {
        let device = Slice { buffer: page, offset: 64, bytes: pages * PAGE, address: (100 + page) * PAGE };
        Pool { guest: page * PAGE, device, ..Pool::default() }
    };
    let mut pools = Pools::default();
    for (page, pages) in [(5, 1), (1, 2), (3, 1)] {
        pools.map(pool(page, pages)).unwrap();
    }
    assert_eq!(pools.map(pool(4, 2)), Err(MapError::Overlap(5 * PAGE)));

    let pieces = pools.pieces(2 * PAGE + 8..5 * PAGE + 4).map(|(pool, piece)| pool.slice(piece));
    let places: Vec<_> = pieces.map(|slice| (slice.buffer, slice.offset, slice.bytes)).collect();
    assert_eq!(places, [(1, 64 + PAGE + 8, PAGE - 8), (3, 64, PAGE), (5, 64, 4)]);
    assert_eq!(pools.at(4 * PAGE), None);

    assert_eq!(pools.unmap(2 * PAGE), Err(MapError::NotMapped(2 * PAGE)));
    pools.unmap(PAGE).unwrap();
    assert_eq!(pools.span(), 3 * PAGE..6 * PAGE);
}
