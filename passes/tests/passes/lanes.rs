//! Guest warps on hosts of other widths.

use shaderlift_ir::{Builder, LaneUse, Module, Op, Space};
use shaderlift_passes::subgroup::{lower_subgroup_ops, order_shared_exchanges};
use shaderlift_passes::{Error, HostCaps, Options};

use crate::machine::{Machine, count, kernel, module};

/// Stores, for each thread: its ids, a ballot, a vote, a shuffle and the first lane's id, in a divergent branch.
const CROSSING: &str = "
    %i: i32 = system<LocalIndex>\n%x: i32 = system<LocalId(0)>\n%y: i32 = system<LocalId(1)>\n%lane: i32 = system<Lane>
    %at: i32 = shl %i, 5\n%p: i64 = zext %at\n%q: i64 = iadd %p, 16:i64\n%ids: i32x4 = vector %i, %x, %y, %lane\nstore<Global> %p, %ids
    %runs: bool = ine %x, 0\nif %runs
    %odd: i32 = and %y, 1\n%c: bool = ine %odd, 0\n%mask: i32 = ballot %c\n%late: bool = ult 40, %i\n%any: bool = vote_any %late
    %voted: i32 = select %any, 1, 0\n%got: i32 = shuffle %i, 1\n%first: i32 = read_first %i
    %all: i32x4 = vector %mask, %voted, %got, %first\nstore<Global> %q, %all\nelse\nend_if";

fn fitted(mut module: Module, subgroup_size: u32) -> Result<Module, Error> {
    let b = Builder::new();
    order_shared_exchanges(&mut module, &b);
    lower_subgroup_ops(
        &mut module,
        &b,
        &Options { host: HostCaps { subgroup_size, ..HostCaps::default() }, ..Options::default() },
    )
    .map(|()| module)
}

fn results(module: &Module) -> Vec<u32> {
    Machine::default().run(module).words(Space::Global, 0, 8 * 128)
}

#[test]
fn a_host_as_wide_or_wider_gives_the_guests_results() {
    let guest = module("Compute(size: (7, 5, 2))", CROSSING);
    for width in [32, 64] {
        let host = fitted(guest.clone(), width).unwrap();
        assert_eq!((host.lanes, host.lane_use), (width, LaneUse::Warp));
        assert_eq!(results(&host), results(&guest), "{width} lanes");
    }
}

#[test]
fn a_narrower_host_serves_only_a_group_that_fits_it() {
    let small = module("Compute(size: (3, 2, 1))", CROSSING);
    assert_eq!(results(&fitted(small.clone(), 8).unwrap()), results(&small));
    assert!(fitted(kernel(9, CROSSING), 8).unwrap_err().cause().to_string().contains("warp of 32"));
}

#[test]
fn a_lane_number_alone_needs_nothing() {
    let guest = kernel(
        70,
        "%i: i32 = system<LocalIndex>\n%l: i32 = system<Lane>\n%o: i32 = shl %i, 2\n%p: i64 = zext %o\nstore<Global> %p, %l",
    );
    let host = fitted(guest.clone(), 8).unwrap();
    assert_eq!((host.lane_use, results(&host)), (LaneUse::Independent, results(&guest)));
}

#[test]
fn a_vertex_shader_is_a_warp_of_one_lane() {
    let body = "%v: i32 = input<Generic(0)>\n%m: i32 = ballot true\n%l: i32 = find_lsb %m\n%s: i32 = shuffle %v, %l\n\
                output<Generic(0)> %s\noutput<Generic(1)> %m";
    let expected = module("Vertex", "%v: i32 = input<Generic(0)>\noutput<Generic(0)> %v\noutput<Generic(1)> 1");
    assert_eq!(fitted(module("Vertex", body), 8).unwrap().to_string(), expected.to_string());
}

#[test]
fn only_an_unordered_read_of_another_lanes_store_crosses_lanes() {
    let crosses = |between: &str, offset: u32| {
        let body = format!(
            "%i: i32 = system<LocalIndex>\n%own: i32 = shl %i, 3\nstore<Shared> %own, %i\n{between}\n%at: i32 = iadd %own, {offset}\n\
             %v: i32 = load<Shared> %at\nstore<Global> 0:i64, %v"
        );
        let host = fitted(kernel(32, &body), 32).unwrap();
        assert_eq!(host.lane_use == LaneUse::Warp, count(&host, Op::WarpBarrier) == 2);
        host.lane_use == LaneUse::Warp
    };
    assert!(crosses("", 8));
    assert!(!crosses("barrier", 8) && !crosses("", 0) && !crosses("", 4) && !crosses("", 256));
}

#[test]
fn a_thread_that_runs_alone_reads_only_its_own_stores() {
    const EXCHANGE: &str = "store<Shared> %own, %i\n%v: i32 = load<Shared> 0\nstore<Global> 0:i64, %v";
    let crosses = |test: &str, branch: &str| {
        let body = format!("%i: i32 = system<LocalIndex>\n%own: i32 = shl %i, 2\n%c: bool = {test}\nif %c\n{branch}");
        fitted(kernel(64, &body), 32).unwrap().lane_use == LaneUse::Warp
    };
    let within = format!("{EXCHANGE}\nelse\nend_if");
    let behind = format!("return\nelse\nend_if\n{EXCHANGE}");
    assert!(!crosses("ieq %i, 0", &within) && !crosses("ine %i, 0", &behind));
    assert!(crosses("ine %i, 0", &within) && crosses("ieq %i, 0", &behind) && crosses("ult %i, 2", &within));
}

#[test]
fn a_thread_that_exits_early_still_attends_the_outermost_barriers() {
    let guest = kernel(
        64,
        "%i: i32 = system<LocalIndex>\n%late: bool = ule 40, %i\nif %late\nreturn\nelse\nend_if
        %own: i32 = shl %i, 2\nstore<Shared> %own, %i\nbarrier\n%other: i32 = isub 156, %own\n%v: i32 = load<Shared> %other
        loop\n%n: i32 = phi 0, %next\n%gone: bool = ieq %n, %v\nif %gone\nreturn\nelse\nend_if
        %next: i32 = iadd %n, 1\n%done: bool = ieq %next, 5\nif %done\nbreak\nelse\nend_if\ncontinue\nend_loop\nbarrier
        %sum: i32 = iadd %v, %next\n%at: i64 = zext %own\nstore<Global> %at, %sum",
    );
    let mut host = guest.clone();
    shaderlift_passes::subgroup::defer_exits_past_barriers(&mut host, &Builder::new());
    shaderlift_ir::verify(&host).unwrap();
    assert_eq!(results(&host), results(&guest));
    assert_eq!(results(&host)[33..37], [11, 10, 0, 0]);
    let ops = host.entry.body().iter().map(|&value| host.entry[value].op);
    let order: Vec<_> = ops.filter(|op| matches!(op, Op::Barrier | Op::Return)).collect();
    assert_eq!(order, [Op::Barrier, Op::Barrier, Op::Return, Op::Return]);
}

#[test]
fn only_a_group_fence_with_nothing_between_it_and_a_barrier_is_dropped() {
    let fences_left = |body: &str| {
        let mut guest = kernel(64, body);
        shaderlift_passes::optimize::drop_covered_fences(&mut guest, &Builder::new());
        count(&guest, Op::Fence)
    };
    assert_eq!(
        fences_left("fence<Group>\n%i: i32 = system<LocalIndex>\nbarrier\nfence<Group>\nstore<Shared> 0, %i"),
        0
    );
    assert_eq!(fences_left("fence<Device>\nbarrier"), 1);
    assert_eq!(fences_left("barrier\nstore<Shared> 0, 1\nfence<Group>\nstore<Shared> 4, 1\nbarrier"), 1);
}
