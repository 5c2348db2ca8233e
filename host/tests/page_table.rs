//! The page table against a plain map of pages.

use std::collections::BTreeMap;

use shaderlift_host::page_table::{MapError, PageTable, Pool};
use shaderlift_host::write_log;

const PAGE: u64 = 4096;

#[test]
fn it_agrees_with_a_plain_map_and_reports_every_change() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut table = PageTable::new();
    let mut pages = BTreeMap::new();
    let mut device = Vec::new();
    let near_a_boundary = |rng: &mut fastrand::Rng| {
        [1 << 30, 5 << 32, (1 << 48) - 200 * PAGE][rng.usize(..3)] - 100 * PAGE + rng.u64(..260) * PAGE
    };
    for turn in 0..3000 {
        let guest = near_a_boundary(&mut rng);
        let host = rng.u64(..1 << 36) * PAGE;
        let span = |pool: Pool| (0..pool.bytes).step_by(PAGE as usize).map(move |at| (pool.guest + at, pool.host + at));
        match table.pool_at(guest) {
            None => {
                let pool = Pool::new(guest, host, rng.u64(1..40) * PAGE);
                let overlaps = span(pool).any(|(page, _)| pages.contains_key(&page));
                assert_eq!(matches!(table.map(pool), Err(MapError::Overlap(_))), overlaps);
                pages.extend(span(pool).filter(|_| !overlaps));
            }
            Some(pool) if rng.bool() => {
                assert_eq!(table.unmap(pool.guest), Ok(pool));
                for (page, _) in span(pool) {
                    pages.remove(&page);
                }
            }
            Some(pool) => {
                table.remap(pool.guest, host).unwrap();
                pages.extend(span(Pool::new(pool.guest, host, pool.bytes)));
            }
        }
        for _ in 0..20 {
            let page = near_a_boundary(&mut rng);
            let within = rng.u64(..PAGE);
            assert_eq!(table.translate(page + within), pages.get(&page).map(|host| host + within));
        }
        if turn % 100 == 0 {
            device.resize(table.as_bytes().len(), 0xee);
            for range in table.take_changes() {
                device[range.clone()].copy_from_slice(&table.as_bytes()[range]);
            }
            assert!(device == table.as_bytes());
        }
    }
}

#[test]
fn it_holds_100_000_pools() {
    let mut table = PageTable::new();
    let pool = |index: u64| Pool::new((1 << 40) + 3 * index * PAGE, (200_000 - index) * 2 * PAGE, 2 * PAGE);
    for index in 0..100_000 {
        table.map(pool(index)).unwrap();
    }
    for pool in (0..100_000).map(pool) {
        assert_eq!([0, 2 * PAGE].map(|at| table.translate(pool.guest + at)), [Some(pool.host), None]);
    }
    assert!(table.as_bytes().len() < 8 << 20);
}

#[test]
fn bad_pools_are_errors() {
    let mut table = PageTable::new();
    for pool in [Pool::new(1, 0, PAGE), Pool::new(0, 16, PAGE), Pool::new(0, 0, 100), Pool::new(0, 0, 0)] {
        assert_eq!(table.map(pool), Err(MapError::Misaligned));
    }
    for pool in [Pool::new((1 << 48) - PAGE, 0, 2 * PAGE), Pool::new(0u64.wrapping_sub(PAGE), 0, 2 * PAGE)] {
        assert_eq!(table.map(pool), Err(MapError::OutOfRange));
    }
    assert_eq!(table.map(Pool::new(0, 0, 1 << 47)), Err(MapError::TooScattered));
    assert_eq!((table.unmap(0), table.pools().count()), (Err(MapError::NotMapped(0)), 0));
}

#[test]
fn the_write_log_names_the_pools_parts_in_marked_chunks() {
    const CHUNK: u64 = 1 << write_log::CHUNK_BITS;
    let mut log = vec![0; write_log::BYTES as usize];
    log[0] = 0b0110;
    let alias = 8 * u64::from(write_log::BITMAP_BYTES) * CHUNK;
    let pools =
        [Pool::new(PAGE, 0, 4 * CHUNK), Pool::new(9 * CHUNK, 0, PAGE), Pool::new(alias + CHUNK + PAGE, 0, PAGE)];
    assert_eq!(
        write_log::written_ranges(&log, pools),
        [CHUNK..3 * CHUNK, alias + CHUNK + PAGE..alias + CHUNK + 2 * PAGE]
    );
}
