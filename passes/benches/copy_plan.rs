//! How long a host takes to evaluate a copy plan for one dispatch of 4,096 groups.

use divan::{Bencher, black_box};
use shaderlift_host::copy::{Dispatch, Planner};
use shaderlift_passes::copy_plan::plan_copy;

/// A count at a pointer, then 16 bytes a thread from one pointer to another.
const WINDOW: &str = "(stage: Compute(size: (64, 1, 1)), lanes: 32)
entry {
  %s0: i32 = read<Bank(0)> 0
  %s1: i32 = read<Bank(0)> 4
  %source: i64 = pack %s0, %s1
  %t0: i32 = read<Bank(0)> 8
  %t1: i32 = read<Bank(0)> 12
  %target: i64 = pack %t0, %t1
  %r0: i32 = read<Bank(0)> 16
  %r1: i32 = read<Bank(0)> 20
  %record: i64 = pack %r0, %r1
  %count: i32 = load<Global> %record
  %x: i32 = system<LocalId(0)>
  %group: i32 = system<GroupId(0)>
  %first: i32 = shl %group, 6
  %i: i32 = iadd %first, %x
  %runs: bool = ult %i, %count
  if %runs
    %wide: i64 = zext %i
    %offset: i64 = shl %wide, 4
    %from: i64 = iadd %source, %offset
    %to: i64 = iadd %target, %offset
    %data: i32x4 = load<Global> %from
    store<Global> %to, %data
  else
  end_if
  return
}";

struct Launch;

impl Dispatch for Launch {
    fn groups(&self) -> [u32; 3] {
        [4096, 1, 1]
    }

    fn constant(&self, _: u32, offset: u32) -> u32 {
        offset << 8
    }

    fn read(&mut self, _: u64, bytes: &mut [u8]) -> bool {
        bytes.copy_from_slice(&262_100u32.to_le_bytes());
        true
    }
}

#[divan::bench]
fn window(bencher: Bencher) {
    let plan = plan_copy(&WINDOW.parse().expect("the text is valid"));
    let mut planner = Planner::default();
    bencher.bench_local(|| planner.evaluate(black_box(&plan.steps), &mut Launch).expect("it is a copy").effects.len());
}

fn main() {
    divan::main();
}
