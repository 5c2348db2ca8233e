//! Order within a warp, and barriers that every thread must reach. The guest runs in step, and the result runs apart.

use shaderlift_ir::interpreter::Schedule;
use shaderlift_ir::{AtomicOp, Builder, Module, Op, Space, Stage, System, Type, Value, Variable};
use shaderlift_passes::subgroup::{defer_exits_past_barriers, order_accesses, widen_warp_barriers};
use shaderlift_passes::{Host, HostCaps, Subgroups};

use crate::machine::{Machine, count, kernel};

const IDS: &str = "%i: i32 = system<LocalIndex>\n%own: i32 = shl %i, 2";

fn barriers_added(threads: u32, body: &str) -> usize {
    let mut module = kernel(threads, &format!("{IDS}\n{body}"));
    order_accesses(&mut module, &Builder::new());
    count(&module, Op::WarpBarrier)
}

/// The module for a host of 4 lanes, which can keep no order by itself.
fn for_narrow_host(mut module: Module) -> Module {
    let b = Builder::new();
    let caps = HostCaps { subgroups: Subgroups::fixed(4), ..HostCaps::default() };
    order_accesses(&mut module, &b);
    widen_warp_barriers(&mut module, &b, &Host::new(&caps, &[])).unwrap();
    defer_exits_past_barriers(&mut module, &b, &Host::new(&caps, &[])).unwrap();
    module
}

#[track_caller]
fn check_apart(guest: &Module) -> Vec<u32> {
    let host = for_narrow_host(guest.clone());
    assert_eq!(count(&host, Op::WarpBarrier), 0);
    let wanted = Machine::default().run(guest).words(Space::Global, 0, 64);
    let found = Machine::default().run_as(&host, Schedule::Apart).words(Space::Global, 0, 64);
    assert_eq!(found, wanted, "{guest}\n{host}");
    found
}

#[test]
fn only_accesses_in_which_two_lanes_may_meet_are_ordered() {
    let store_then_load = |address: &str, between: &str| {
        let load = "%v: i32 = load<Shared> %at\nstore<Local> 0, %v";
        barriers_added(64, &format!("store<Shared> %own, %i\n{between}\n%at: i32 = {address}\n{load}"))
    };
    let meeting = ["iadd %own, 4", "xor %own, 64", "and %own, 0x80", "read<Bank(0)> %own"];
    assert_eq!(meeting.map(|address| store_then_load(address, "")), [1; 4]);
    // Its own word, a word of the other warp, and a word that nobody wrote.
    assert_eq!(["iadd %own, 0", "xor %own, 128", "iadd %own, 256"].map(|address| store_then_load(address, "")), [0; 3]);
    assert_eq!(store_then_load("iadd %own, 4", "barrier"), 0);
    let skipped = "%u: i32 = read<Bank(0)> 0\n%c: bool = ine %u, 0\nif %c\nbarrier\nelse\nend_if";
    assert_eq!(store_then_load("iadd %own, 4", skipped), 1);
}

#[test]
fn a_load_of_memory_that_no_other_thread_writes_needs_no_order() {
    let load_then_store = |access: &str| {
        let pointers = "%n: i32 = read<Bank(0)> 0\n%p: i64 = pack 0, %n\n%q: i64 = pack %n, 1\n%w: i64 = zext %own\n%a: i64 = iadd %q, %w";
        barriers_added(
            64,
            &format!("{pointers}\n%v: i32 = load<{access}> %p\nstore<(space:Global,coherent:true)> %a, %v"),
        )
    };
    assert_eq!(["Global", "(space:Global,invariant:true)"].map(load_then_store), [1, 0]);
}

#[test]
fn a_thread_that_runs_alone_meets_nobody() {
    let exchange = "store<Shared> %own, %i\n%v: i32 = load<Shared> 0\nstore<Local> 0, %v";
    let within = |test: &str| barriers_added(64, &format!("%c: bool = {test}\nif %c\n{exchange}\nelse\nend_if"));
    let after = |test: &str| barriers_added(64, &format!("%c: bool = {test}\nif %c\nreturn\nelse\nend_if\n{exchange}"));
    assert_eq!([within("ieq %i, 0"), after("ine %i, 0")], [0, 0]);
    assert_eq!([within("ult %i, 2"), after("ieq %i, 1")], [1, 1]);
}

#[test]
fn a_strided_loop_is_ordered_only_if_its_iterations_overlap() {
    let with_step = |step: u32| {
        barriers_added(
            64,
            &format!(
                "loop\n%at: i32 = phi %own, %next\n%v: i32 = load<Shared> %at\n%w: i32 = iadd %v, 1\nstore<Shared> %at, %w
                %next: i32 = iadd %at, {step}\n%c: bool = ule 1024, %next\nif %c\nbreak\nelse\nend_if\ncontinue\nend_loop"
            ),
        )
    };
    assert_eq!([with_step(256), with_step(128), with_step(64)], [0, 0, 1]);
}

#[test]
fn global_accesses_are_ordered_by_one_base_a_fence_or_a_group_of_one_warp() {
    let added = |threads: u32, second_base: u32, between: &str| {
        let pointer = |name: &str, at: u32, offset: &str| {
            format!(
                "%{name}0: i32 = read<Bank(0)> {at}\n%{name}1: i32 = iadd %{name}0, {offset}\n%{name}: i64 = pack %{name}1, 7"
            )
        };
        let pointers =
            format!("%other: i32 = xor %own, 4\n{}\n{}", pointer("p", 0, "%other"), pointer("q", second_base, "%own"));
        barriers_added(threads, &format!("{pointers}\n%v: i32 = load<Global> %p\n{between}\nstore<Global> %q, %v"))
    };
    assert_eq!([added(64, 0, ""), added(64, 8, "fence<Device>"), added(32, 8, ""), added(64, 8, "")], [1, 1, 1, 0]);
}

#[test]
fn a_histogram_is_right_with_its_lanes_apart() {
    let body = "store<Shared> %own, 0\n%bin: i32 = and %own, 12\n%old: i32 = atomic<(Shared, Add)> %bin, 1
        %v: i32 = load<Shared> %own\n%p: i64 = zext %own\nstore<Global> %p, %v";
    assert_eq!(check_apart(&kernel(32, &format!("{IDS}\n{body}")))[..5], [8, 8, 8, 8, 0]);
}

/// The losses on a narrow host of a kernel that has a loop, which ends if `%c` holds, and then `after`.
fn losses_of_loop(iteration: &str, after: &str) -> usize {
    let body = format!(
        "{IDS}\nloop\n%tries: i32 = phi 0, %next\n%next: i32 = iadd %tries, 1\n{iteration}
        if %c\nbreak\nelse\nend_if\ncontinue\nend_loop\nstore<Local> 0, %next\n{after}"
    );
    for_narrow_host(kernel(64, &body)).losses.len()
}

const SIGNAL: &str = "warp_barrier\nstore<Shared> 512, %i";
const POLL: &str = "%flag: i32 = load<Shared> 512\n%c: bool = ine %flag, 0";

#[test]
fn a_warp_that_may_wait_for_a_write_behind_a_barrier_records_a_loss_on_a_narrow_host() {
    let lock = "%old: i32 = atomic<(Shared,CompareSwap)> 512, 1, 0\n%c: bool = ieq %old, 0";
    let through_phi = "%flag: i32 = load<Shared> 512\n%set: bool = ine %flag, 0
        if %set\nstore<Local> 4, 1\nelse\nend_if\n%c: bool = phi true, false";
    assert_eq!([POLL, lock, through_phi].map(|iteration| losses_of_loop(iteration, SIGNAL)), [1; 3]);
    let global = "%flag: i32 = load<Global> 64:i64\n%c: bool = ine %flag, 0";
    assert_eq!(losses_of_loop(global, "warp_barrier\nstore<Global> 64:i64, %i"), 1);
}

#[test]
fn a_loop_that_cannot_be_kept_waiting_loses_nothing() {
    let update = "%seen: i32 = load<Shared> 512\n%new: i32 = imul %seen, 3
        %old: i32 = atomic<(Shared,CompareSwap)> 512, %new, %seen\n%c: bool = ieq %old, %seen";
    let counted = "%flag: i32 = load<Shared> 512\n%set: bool = ine %flag, 0
        if %set\nstore<Local> 4, 1\nelse\nend_if\n%c: bool = ieq %next, 8";
    assert_eq!([update, counted].map(|iteration| losses_of_loop(iteration, SIGNAL)), [0; 2]);
    let elsewhere = "warp_barrier\nstore<Global> 64:i64, %i";
    assert_eq!([elsewhere, &format!("barrier\n{SIGNAL}")].map(|after| losses_of_loop(POLL, after)), [0; 2]);
}

#[test]
fn only_a_read_inside_a_loop_can_keep_that_loop_waiting() {
    let losses_of_inner = |header: &str, iteration: &str| {
        let inner = format!("loop\n{header}\n{iteration}\nif %stop\nbreak\nelse\nend_if\ncontinue\nend_loop");
        losses_of_loop(&format!("%count: i32 = load<Shared> 512\n{inner}\n%c: bool = ieq %next, 8"), SIGNAL)
    };
    let counted = "%v: i32 = load<Shared> 516\nstore<Local> 4, %v\n%less: i32 = iadd %left, 0xffffffff";
    assert_eq!(losses_of_inner("%left: i32 = phi %count, %less\n%stop: bool = ieq %left, 0", counted), 0);
    assert_eq!(
        losses_of_inner("%seen: i32 = phi %count, %v\n%stop: bool = ieq %seen, 0", "%v: i32 = load<Shared> 516"),
        1
    );
}

#[test]
fn a_thread_that_exits_still_attends_the_barriers_of_a_loop() {
    let body = "%late: bool = ule 40, %i\nif %late\nreturn\nelse\nend_if
        loop\n%n: i32 = phi 0, %next\n%sum: i32 = phi %i, %v\nstore<Shared> %own, %sum\nbarrier
        %other: i32 = isub 156, %own\n%got: i32 = load<Shared> %other\n%v: i32 = iadd %got, %n\nbarrier
        %next: i32 = iadd %n, 1\n%done: bool = ieq %next, 3\nif %done\nbreak\nelse\nend_if\ncontinue\nend_loop
        %p: i64 = zext %own\nstore<Global> %p, %v";
    let guest = kernel(64, &format!("{IDS}\n{body}"));
    assert_eq!(check_apart(&guest)[38..41], [4, 3, 0]);
    let host = for_narrow_host(guest);
    let position = |value: Option<Value>| host.entry.body().iter().position(|&it| Some(it) == value);
    assert!(position(host.entry.values_of(Op::Barrier).last()) < position(host.entry.values_of(Op::Return).next()));
}

/// Builds a warp's random walk through shared memory, in branches and loops that its lanes take apart.
struct RandomKernel<'a> {
    b: &'a Builder,
    random: fastrand::Rng,
    state: Variable,
}

impl RandomKernel<'_> {
    fn state(&self) -> Value {
        self.b.get(self.state, Type::I32)
    }

    /// Each lane has another, so that no one store races with itself.
    fn address(&mut self) -> Value {
        let b = self.b;
        let lane = b.system(System::LocalIndex);
        let moved =
            if self.random.bool() { b.xor(lane, self.random.u32(..4)) } else { b.iadd(lane, self.random.u32(..3)) };
        b.shl(moved, 2)
    }

    fn condition(&mut self) -> Value {
        let b = self.b;
        let tested = if self.random.bool() { self.state() } else { b.system(System::LocalIndex) };
        b.ine(b.and(tested, self.random.u32(1..8)), 0)
    }

    fn statements(&mut self, depth: u32, is_in_loop: bool) {
        let b = self.b;
        for _ in 0..self.random.u32(1..5) {
            match self.random.u32(..if depth == 0 { 7 } else { 11 }) {
                0 | 1 => b.store(Space::Shared, self.address(), self.state()),
                2 | 3 => {
                    b.set(self.state, b.iadd(b.imul(self.state(), 3), b.load(Space::Shared, Type::I32, self.address())))
                }
                4 => _ = b.atomic(Space::Shared, AtomicOp::Add, b.and(self.state(), 0x1c), self.state()),
                5 if is_in_loop => b.break_when(b.not(self.condition())),
                6 if is_in_loop => b.when(self.condition(), || b.continue_loop()),
                5 | 6 => b.when(b.ieq(b.and(self.state(), 7), 0), || b.ret()),
                7 | 8 => b.when(self.condition(), || self.statements(depth - 1, is_in_loop)),
                _ => {
                    let left = b.variables(1);
                    b.set(left, b.and(self.state(), 3));
                    b.begin_loop();
                    b.break_when(b.ieq(b.get(left, Type::I32), 0));
                    b.set(left, b.isub(b.get(left, Type::I32), 1));
                    self.statements(depth - 1, true);
                    b.end_loop();
                    b.release(left);
                }
            }
        }
    }
}

#[test]
fn random_kernels_give_the_same_apart_as_in_step() {
    let mut changed_by_order = 0;
    for seed in 0..1500 {
        let b = Builder::new();
        let state = b.variables(1);
        let lane = b.system(System::LocalIndex);
        b.set(state, b.iadd(b.imul(lane, 5), 1));
        let mut builder = RandomKernel { b: &b, random: fastrand::Rng::with_seed(seed), state };
        builder.statements(3, false);
        builder.statements(1, false);
        b.store(Space::Global, b.zext(b.shl(lane, 2)), builder.state());
        let mut guest = Module { shared_bytes: 256, ..Module::new(Stage::Compute { size: [8, 1, 1] }, 32) };
        b.finish(&mut guest.entry);
        let unordered = Machine::default().run_as(&guest, Schedule::Apart).words(Space::Global, 0, 64);
        changed_by_order += u32::from(check_apart(&guest) != unordered);
    }
    assert!(changed_by_order > 300, "only {changed_by_order} kernels depend on the order");
}

#[test]
fn a_barrier_that_a_continue_skips_does_not_order_the_next_iteration() {
    let body = "store<Shared> %own, %i\nbarrier\n%other: i32 = xor %own, 4
        loop\n%n: i32 = phi 0, %next, %next\n%next: i32 = iadd %n, 1\n%v: i32 = load<Shared> %other
        %w: i32 = iadd %v, 100\n%first: bool = ieq %n, 0
        if %first\nstore<Shared> %own, %w\ncontinue\nelse\nend_if
        %p: i64 = zext %own\nstore<Global> %p, %v\nstore<Shared> %own, %next\n%x: i32 = load<Shared> %other
        store<Local> 0, %x\n%done: bool = ule 2, %next\nif %done\nbreak\nelse\nend_if\ncontinue\nend_loop";
    assert_eq!(check_apart(&kernel(32, &format!("{IDS}\n{body}")))[..2], [100, 101]);
}

#[test]
fn a_value_that_each_lane_takes_out_of_a_loop_is_not_uniform() {
    // Each lane leaves with its own index, so the lanes 0 and 1 both reach the word at 0.
    let body =
        "loop\n%first: i32 = read_first %i\n%c: bool = ieq %first, %i\nif %c\nbreak\nelse\nend_if\ncontinue\nend_loop
        %odd: i32 = and %first, 1\n%back: i32 = shl %odd, 2\n%at: i32 = isub %own, %back
        store<Shared> %at, %i\n%v: i32 = load<Shared> %at\nstore<Local> 0, %v";
    assert_eq!(barriers_added(32, body), 1);
}

#[test]
fn a_warp_that_counts_its_polls_holds_no_other_warp_at_a_barrier() {
    let body =
        "%is_first: bool = ult %i, 32\nif %is_first\nloop\n%tries: i32 = phi 0, %next\n%next: i32 = iadd %tries, 1
        %flag: i32 = load<Shared> 512\n%c: bool = ine %flag, 0\nif %c\nbreak\nelse\nend_if\ncontinue\nend_loop
        store<Local> 0, %next\nelse\nend_if\nstore<Shared> %own, %i\nwarp_barrier\nstore<Shared> 512, %i";
    let mut module = kernel(64, &format!("{IDS}\n{body}"));
    widen_warp_barriers(&mut module, &Builder::new(), &Host::new(&HostCaps::default(), &[])).unwrap();
    assert_eq!((count(&module, Op::WarpBarrier), count(&module, Op::Barrier)), (1, 0));
}
