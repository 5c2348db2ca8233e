//! Raw accesses after lowering must do what they do on guest memory itself.

use shaderlift_host::abi::root;
use shaderlift_host::page_table::{PageTable, Pool};
use shaderlift_host::write_log;
use shaderlift_ir::{Module, Op, Space};
use shaderlift_passes::memory::{lower_raw_memory, merge_loads};
use shaderlift_passes::optimize::hoist_pointers;
use shaderlift_passes::{GameSettings, Options, RawMemory};

use crate::machine::{Machine, count, kernel, le};

const TABLE: u64 = 0x7000_0000_0000;
const LOG: u64 = 0x7100_0000_0000;
const PAGE: u64 = 4096;

/// Two neighbours astride a 4 GiB line, a gap, a third, and one at the top of the address space.
const POOLS: [(u64, u64); 4] = [(0x1_ffff_e000, 2), (0x2_0000_0000, 1), (0x2_0000_2000, 2), (0xffff_ffff_f000, 1)];

fn content(address: u64) -> u8 {
    (address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8
}

fn host_machine(mode: RawMemory) -> (Machine, PageTable) {
    let mut machine = Machine::default();
    let mut table = PageTable::new();
    for (index, (guest, pages)) in (1..).zip(POOLS) {
        let host = if mode == RawMemory::Direct { guest } else { (9 - index) << 41 };
        table.map(Pool::new(guest, host, pages * PAGE)).unwrap();
        machine.blocks.push((host, (guest..guest + pages * PAGE).map(content).collect()));
    }
    machine.blocks.extend([(TABLE, table.as_bytes().to_vec()), (LOG, vec![0; write_log::BYTES as usize])]);
    for (offset, value) in [
        (root::PAGE_TABLE, TABLE),
        (root::WRITE_LOG, LOG),
        (root::WINDOW_START, POOLS[3].0),
        (root::WINDOW_BYTES, PAGE),
    ] {
        machine.write(Space::Root, offset.into(), &value.to_le_bytes());
    }
    (machine, table)
}

fn lowered(mut module: Module, raw_memory: RawMemory) -> Module {
    merge_loads(&mut module, &Default::default());
    lower_raw_memory(
        &mut module,
        &Default::default(),
        &Options { game: GameSettings { raw_memory, ..GameSettings::default() }, ..Options::default() },
    )
    .unwrap();
    module
}

/// Guest memory as the rules have it: outside the pools it reads 0 and keeps nothing.
struct Guest(Machine);

impl shaderlift_ir::interpreter::Environment for Guest {
    fn load(&mut self, space: Space, address: u64, bytes: &mut [u8]) -> Result<(), shaderlift_ir::interpreter::Trap> {
        self.0.load(space, address, bytes)
    }

    fn store(&mut self, space: Space, address: u64, bytes: &[u8]) -> Result<(), shaderlift_ir::interpreter::Trap> {
        let kept =
            (address..).zip(bytes).filter(|(at, _)| space != Space::Global || self.0.bytes.contains_key(&(space, *at)));
        for (at, byte) in kept.collect::<Vec<_>>() {
            self.0.write(space, at, &[*byte]);
        }
        Ok(())
    }
}

const POINTER: &str = "%lo: i32 = read<Bank(0)> 0\n%hi: i32 = read<Bank(0)> 4\n%p: i64 = pack %lo, %hi\n";

/// Random accesses around one pointer, whose results go to the first storage slot.
fn random_accesses(rng: &mut fastrand::Rng) -> String {
    let mut text = format!("{POINTER}%n: i32 = read<Bank(0)> 8\n%w: i64 = sext %n\n%q: i64 = iadd %p, %w\n");
    text += "%number: i32 = shr_s %n, 4\n";
    for step in 0..2 {
        text += &format!(
            "%m{step}: i32 = iadd %number, {step}\n%x{step}: i64 = sext %m{step}\n\
             %s{step}: i64 = shl %x{step}, 4\n%e{step}: i64 = iadd %p, %s{step}\n"
        );
    }
    for i in 0..rng.usize(1..7) {
        let (extent, ty, alignment) = *rng
            .choice(&[
                ("Whole", "i32", 4),
                ("Whole", "i64", 8),
                ("Whole", "i32x4", 16),
                ("Words", "i32x4", 4),
                ("Byte", "i32", 1),
                ("Short", "i32", 2),
            ])
            .unwrap();
        let access = format!("(space: Global, extent: {extent})");
        text += &format!(
            "%a{i}: i64 = iadd %{}, {}:i64\n",
            ["p", "q", "e0", "e1"][rng.usize(..4)],
            rng.i64(-40..40) / alignment * alignment
        );
        text += &match rng.u8(..6) {
            0 if extent == "Whole" && ty != "i32x4" => format!("%v{i}: {ty} = atomic<(Global, Add)> %a{i}, 77:{ty}\n"),
            1 | 2 => format!("%v{i}: {ty} = load<Buffer(0)> 512\nstore<{access}> %a{i}, %v{i}\n"),
            _ => format!("%v{i}: {ty} = load<{access}> %a{i}\n"),
        };
        if rng.u8(..3) == 0 {
            text += "fence<Group>\n";
        }
        text += &format!("\0store<Buffer(0)> {}, %v{i}\0", 16 * i);
    }
    // The stores of results go last, so that loads can form runs.
    let parts: Vec<&str> = text.split('\0').collect();
    let ordered = parts.iter().step_by(2).chain(parts.iter().skip(1).step_by(2));
    ordered.copied().collect::<Vec<_>>().join("\n")
}

#[test]
fn lookups_are_right_at_every_kind_of_boundary() {
    let (fresh, table) = host_machine(RawMemory::Lookup);
    let mut pools = Machine::default();
    for (guest, pages) in POOLS {
        pools.write(Space::Global, guest, &(guest..guest + pages * PAGE).map(content).collect::<Vec<_>>());
    }
    for seed in 0..600 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let header = "(stage: Compute(size: (1, 1, 1)), lanes: 32, buffers: [(bank: 0, offset: 0)])";
        let module: Module = format!("{header}\nentry {{\n{}\nreturn\n}}", random_accesses(&mut rng)).parse().unwrap();
        let edge = [POOLS[0].0, POOLS[3].0, POOLS[0].0 + (1 << 48), 0][rng.choice([0, 0, 0, 0, 0, 1, 2, 3]).unwrap()];
        let pointer = (edge + rng.u64(..7) * PAGE).wrapping_add_signed(16 * rng.i64(-2..3));
        let index = rng.i32(-2..3) * PAGE as i32 + 16 * rng.i32(-2..3);
        let mut guest = Guest(pools.clone());
        let mut host = fresh.clone();
        for machine in [&mut guest.0, &mut host] {
            machine.write(Space::Bank(0), 0, &le(&[pointer as u32, (pointer >> 32) as u32, index as u32]));
            machine.write(Space::Buffer(0), 512, &le(&[0x1122_3344, 5, 6, 7]));
        }
        if !(3 * PAGE..=u64::MAX - 3 * PAGE).contains(&pointer) {
            continue;
        }
        shaderlift_ir::interpreter::Interpreter::new(&module, 1000).dispatch([1; 3], &mut guest).unwrap();
        host.run(&lowered(module, RawMemory::Lookup));
        assert_eq!(host.words(Space::Buffer(0), 0, 32), guest.0.words(Space::Buffer(0), 0, 32), "seed {seed}");
        let written = write_log::written_ranges(&host.blocks[POOLS.len() + 1].1, table.pools());
        for ((start, _), (_, bytes)) in POOLS.into_iter().zip(&host.blocks) {
            for (at, &byte) in (start..).zip(bytes).filter(|&(at, &byte)| byte != content(at)) {
                assert_eq!(byte, guest.0.bytes[&(Space::Global, at)], "seed {seed}, address {at:#x}");
                assert!(written.iter().any(|range| range.contains(&at)), "seed {seed}: {at:#x} is not logged");
            }
        }
        let changes =
            |bytes: &mut dyn Iterator<Item = (u64, u8)>| bytes.filter(|&(at, byte)| byte != content(at)).count();
        let on_host = changes(
            &mut POOLS.iter().zip(&host.blocks).flat_map(|(pool, block)| (pool.0..).zip(block.1.iter().copied())),
        );
        let on_guest = changes(
            &mut guest.0.bytes.iter().filter(|(key, _)| key.0 == Space::Global).map(|(key, &byte)| (key.1, byte)),
        );
        assert_eq!(on_host, on_guest, "seed {seed}");
    }
}

fn with_pointer(mode: RawMemory, pointer: u64) -> Machine {
    let mut machine = host_machine(mode).0;
    machine.write(Space::Bank(0), 0, &pointer.to_le_bytes());
    machine
}

#[test]
fn a_lone_aligned_load_takes_no_branch_and_stays_whole() {
    let module =
        lowered(kernel(1, &format!("{POINTER}%v: i32x4 = load<Global> %p\nstore<Shared> 0, %v")), RawMemory::Lookup);
    assert_eq!((count(&module, Op::If), count(&module, Op::Load)), (0, 1));
    assert_eq!(with_pointer(RawMemory::Lookup, POOLS[0].0).run(&module).host_loads, 3);
}

/// A loop that loads 2,000 words from `%p`, and starts each iteration with `first`.
fn array_loop(first: &str) -> String {
    format!(
        "loop\n%i: i32 = phi 0, %next\n{first}%w: i64 = zext %i\n%a: i64 = iadd %w, %p\n%v: i32 = load<Global> %a\n\
         store<Shared> 0, %v\n%next: i32 = iadd %i, 4\n%done: bool = ieq %next, 8000\n\
         if %done\nbreak\nelse\nend_if\ncontinue\nend_loop"
    )
}

#[test]
fn a_loop_over_an_array_looks_up_once() {
    let module = lowered(kernel(1, &format!("{POINTER}{}", array_loop(""))), RawMemory::Lookup);
    assert_eq!(with_pointer(RawMemory::Lookup, POOLS[0].0).run(&module).host_loads, 2 + 2000);
}

#[test]
fn a_pointer_that_a_loop_reads_from_a_bank_is_looked_up_once() {
    let mut module = kernel(1, &array_loop(POINTER));
    hoist_pointers(&mut module, &Default::default());
    let module = lowered(module, RawMemory::Lookup);
    assert_eq!(with_pointer(RawMemory::Lookup, POOLS[0].0).run(&module).host_loads, 2 + 2000);
}

#[test]
fn direct_writes_are_kept_to_a_window_above_2_to_the_40() {
    let body = format!(
        "{POINTER}store<Global> %p, 5\n%v: i32 = atomic<(Global, Add)> %p, 2\nstore<Shared> 0, %v\n%u: i32 = load<Global> %p\nstore<Shared> 4, %u"
    );
    let module = lowered(kernel(1, &body), RawMemory::Direct);
    let window = POOLS[3].0;
    let table = host_machine(RawMemory::Direct).1;
    for (pointer, lands) in [(window, true), (window + PAGE - 4, true), (POOLS[0].0, false)] {
        let mut machine = with_pointer(RawMemory::Direct, pointer);
        let before = machine.words(Space::Host, pointer, 1)[0];
        assert_eq!(machine.run(&module).words(Space::Host, pointer, 1), [if lands { 7 } else { before }]);
        let written = write_log::written_ranges(&machine.blocks[POOLS.len() + 1].1, table.pools());
        assert_eq!(written, Vec::from_iter(lands.then_some(window..window + PAGE)));
    }
}

#[test]
fn neighbouring_loads_merge_unless_a_store_lies_between() {
    let loads = |between: &str| {
        let body = format!(
            "{POINTER}%q: i64 = iadd %p, 4:i64\n%b: i32 = load<Global> %q\n{between}\n%a: f32 = load<Global> %p\n\
             store<Global> %p, %b\nstore<Global> %q, %a"
        );
        let module = lowered(kernel(1, &body), RawMemory::Direct);
        let mut machine = with_pointer(RawMemory::Direct, POOLS[3].0);
        let before = machine.words(Space::Host, POOLS[3].0, 2);
        (count(&module, Op::Load), machine.run(&module).words(Space::Host, POOLS[3].0, 2) == [before[1], before[0]])
    };
    assert_eq!([loads(""), loads("store<Global> %p, 1")], [(1, true), (2, false)]);
}

#[test]
fn misses_are_counted_on_request() {
    for raw_memory in [RawMemory::Lookup, RawMemory::Direct] {
        let mut module =
            kernel(3, &format!("{POINTER}%v: i32 = load<Global> %p\nstore<Global> %p, %v\nstore<Global> %p, 1"));
        lower_raw_memory(
            &mut module,
            &Default::default(),
            &Options {
                game: GameSettings { raw_memory, count_misses: true, ..GameSettings::default() },
                ..Options::default()
            },
        )
        .unwrap();
        let counters = |pointer: u64| {
            with_pointer(raw_memory, pointer).run(&module).words(
                Space::Host,
                LOG + u64::from(write_log::MISSED_LOADS),
                2,
            )
        };
        let outside = if raw_memory == RawMemory::Direct { POOLS[0].0 } else { PAGE };
        assert_eq!([counters(POOLS[3].0), counters(outside)], [[0, 0], [3, 6]]);
    }
}

#[test]
fn without_the_log_a_store_is_one_store() {
    let mut module = kernel(1, &format!("{POINTER}store<Global> %p, 5"));
    lower_raw_memory(
        &mut module,
        &Default::default(),
        &Options { game: GameSettings { write_log: false, ..GameSettings::default() }, ..Options::default() },
    )
    .unwrap();
    assert!(module.helpers.is_empty() && module.raw_memory.writes && !module.raw_memory.reads);
    let mut machine = with_pointer(RawMemory::Lookup, POOLS[0].0);
    assert_eq!(machine.run(&module).blocks[0].1[..4], [5, 0, 0, 0]);
}

#[test]
fn neighbouring_elements_share_one_test_of_their_window() {
    let element = |step: u32| {
        format!(
            "%m{step}: i32 = iadd %n, {step}\n%x{step}: i64 = sext %m{step}\n%s{step}: i64 = shl %x{step}, 4\n\
             %e{step}: i64 = iadd %p, %s{step}\n%v{step}: i32 = load<Global> %e{step}\n"
        )
    };
    let loads = [0, 1, 2].map(element).concat();
    let sum = "%t: i32 = iadd %v0, %v1\n%u: i32 = iadd %t, %v2\nstore<Shared> 0, %u";
    let module = lowered(kernel(1, &format!("{POINTER}%n: i32 = read<Bank(0)> 8\n{loads}{sum}")), RawMemory::Lookup);
    assert_eq!(crate::machine::count(&module, Op::If), 1);
}
