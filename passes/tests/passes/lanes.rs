//! Guest warps on hosts of other widths.

use shaderlift_host::reflection::Features;
use shaderlift_ir::interpreter::Schedule;
use shaderlift_ir::{Builder, LaneUse, Module, Op, Space};
use shaderlift_passes::subgroup::lower_subgroup_ops;
use shaderlift_passes::{Error, Host, HostCaps, Subgroups};

use crate::machine::{Machine, count, kernel, module};

/// Stores, for each thread: its ids, a ballot, a vote, a shuffle and the first lane's id, in a divergent branch.
const CROSSING: &str = "
    %i: i32 = system<LocalIndex>\n%x: i32 = system<LocalId(0)>\n%y: i32 = system<LocalId(1)>\n%lane: i32 = system<Lane>
    %at: i32 = shl %i, 5\n%p: i64 = zext %at\n%q: i64 = iadd %p, 16:i64\n%ids: i32x4 = vector %i, %x, %y, %lane\nstore<Global> %p, %ids
    %runs: bool = ine %x, 0\nif %runs
    %odd: i32 = and %y, 1\n%c: bool = ine %odd, 0\n%mask: i32 = ballot %c\n%late: bool = ult 40, %i\n%any: bool = vote_any %late
    %voted: i32 = select %any, 1, 0\n%got: i32 = shuffle %i, 1\n%first: i32 = read_first %i
    %all: i32x4 = vector %mask, %voted, %got, %first\nstore<Global> %q, %all\nelse\nend_if";

fn fitted_to(mut module: Module, subgroups: Subgroups) -> Result<Module, Error> {
    let b = Builder::new();
    let caps = HostCaps { subgroups, ..HostCaps::default() };
    lower_subgroup_ops(&mut module, &b, &Host::new(&caps, &[]))?;
    Ok(module)
}

fn fitted(module: Module, subgroup_size: u32) -> Result<Module, Error> {
    fitted_to(module, Subgroups::fixed(subgroup_size))
}

fn results(module: &Module) -> Vec<u32> {
    Machine::default().run(module).words(Space::Global, 0, 8 * 128)
}

#[test]
fn a_host_as_wide_or_wider_gives_the_guests_results() {
    let guest = module("Compute(size: (7, 5, 2))", CROSSING);
    for width in [32, 64, 128] {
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
fn code_for_a_host_that_cannot_be_told_a_size_is_right_at_each() {
    let guest = module("Compute(size: (8, 4, 4))", CROSSING);
    let host = fitted_to(guest.clone(), Subgroups::DESKTOP).unwrap();
    assert_eq!((host.lanes, host.lane_use), (32, LaneUse::WarpOrWider));
    for width in [32, 64, 128] {
        let found = Machine::default().run_as(&host, Schedule::Warps(width)).words(Space::Global, 0, 8 * 128);
        assert_eq!(found, results(&guest), "{width} lanes");
    }
}

#[test]
fn reconvergence_is_asked_for_only_where_lanes_cross_while_parted() {
    let asks = |body: &str| fitted(kernel(64, body), 32).unwrap().needs_reconvergence;
    let vote = "%m: i32 = ballot %c\nstore<Global> 0:i64, %m";
    let own = "%i: i32 = system<LocalIndex>\n%c: bool = ult %i, 9";
    let shared = "%g: i32 = system<GroupId(0)>\n%d: bool = ult %g, 9";
    assert!(!asks(&format!("{own}\n{vote}")));
    assert!(!asks(&format!("{own}\n{shared}\nif %d\n{vote}\nelse\nend_if")));
    assert!(asks(&format!("{own}\nif %c\n{vote}\nelse\nend_if")));
    assert!(asks(&format!("{own}\nif %c\nreturn\nelse\nend_if\n{vote}")));
}

#[test]
fn without_maximal_reconvergence_each_quad_is_a_warp_where_that_is_exact() {
    let fragment = |condition: &str| {
        let body = format!(
            "%i: i32 = system<LocalIndex>\n%o: i32 = shl %i, 4\n%p: i64 = zext %o\n%bits: i32 = and %i, 10
            %own: bool = ieq %bits, 10\n%voted: bool = vote_any %own\nif {condition}
            %mask: i32 = ballot %own\n%got: i32 = shuffle %i, 2\n%first: i32 = read_first %i\n%lane: i32 = system<Lane>
            %all: i32x4 = vector %mask, %got, %first, %lane\nstore<Global> %p, %all\nelse\nend_if"
        );
        module("Fragment(())", &body)
    };
    let caps = HostCaps { features: Features::all() - Features::MAXIMAL_RECONVERGENCE, ..HostCaps::default() };
    let fit = |mut module: Module| {
        lower_subgroup_ops(&mut module, &Builder::new(), &Host::new(&caps, &[])).unwrap();
        module
    };
    let host = fit(fragment("%voted"));
    assert_eq!((host.lane_use, host.needs_reconvergence), (LaneUse::Quad, false));
    let in_quads = Machine::default().run_as(&fragment("%voted"), Schedule::Warps(4)).words(Space::Global, 0, 8 * 128);
    assert_eq!(results(&host), in_quads);
    assert!(fit(fragment("%own")).needs_reconvergence);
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
