//! Keeps the order of a warp's memory accesses, on hosts whose lanes need not run in step.
//!
//! A guest's warp runs in step, so its compiler leaves out the barriers between one lane's store and another's load:
//!
//! ```text
//! store<Shared> %own, %x              store<Shared> %own, %x
//!                              =>     warp_barrier
//! %y = load<Shared> %other            %y = load<Shared> %other
//! ```
//!
//! Two accesses *conflict* if at least one writes, unless [`address`] proves that no two lanes of a warp meet at one
//! place. That holds for all of shared memory. In global memory and images it holds where the two have one base or one
//! descriptor, where a fence or a coherent access marks them, or where the group is one warp. Anything else is a race in
//! every source language. An `invariant` load conflicts with nothing.
//!
//! A dataflow analysis finds, for each access, the earlier ones that no barrier has ordered yet. A warp barrier then
//! goes between each conflicting pair, in the innermost construct that holds both. Every limit on the work errs toward
//! another barrier. `widen_warp_barriers` later decides what each barrier becomes on the host.

mod access;
mod address;
mod threads;

use shaderlift_ir::analysis::{Analysis, Facts, Regions, solve};
use shaderlift_ir::{Builder, Function, Module, Op, Rewriter, Stage, Value};

use self::access::{Access, Conflicts, list_accesses};

/// How many earlier accesses one access is compared with. If there are more, it is taken to conflict with the next.
const MAX_COMPARISONS: usize = 256;

/// Puts a warp barrier between the conflicting accesses of a compute, task or mesh shader.
pub fn order_accesses(module: &mut Module, b: &Builder) {
    let sites = barrier_sites(module);
    if sites.is_empty() {
        return;
    }
    let function = &module.entry;
    let mut r = Rewriter::new(function, b);
    for (position, &value) in function.body().iter().enumerate() {
        if sites.binary_search(&position).is_ok() {
            b.at(function[value].offset);
            b.warp_barrier();
        }
        r.step(value);
    }
    b.finish(&mut module.entry);
}

/// Whether [`order_accesses`] would add a barrier.
pub fn has_unordered_accesses(module: &Module) -> bool {
    !barrier_sites(module).is_empty()
}

/// The positions, in order, that a barrier must go before.
fn barrier_sites(module: &Module) -> Vec<usize> {
    let Stage::Compute { size } = module.stage else { return Vec::new() };
    let accesses = list_accesses(module);
    let runs_one_access = accesses.len() == 1 && !module.entry.ops().contains(Op::Loop);
    if size == [1; 3] || runs_one_access || !accesses.iter().any(Access::writes) {
        return Vec::new();
    }
    let function = &module.entry;
    let regions = Regions::of(function);
    let unordered = solve(function, &UnorderedAnalysis { function, regions: &regions });
    let all: Vec<&Access> = accesses.iter().collect();
    let writes: Vec<&Access> = accesses.iter().filter(|access| access.writes()).collect();
    let mut placer = Placer {
        function,
        regions: &regions,
        conflicts: Conflicts::new(module, &regions, size),
        all: &all,
        writes: &writes,
        sites: Vec::new(),
    };
    // The barriers within an iteration often serve the next one too, so they are placed first.
    for later in &accesses {
        placer.order_within_iteration(later, unordered[later.value].since as usize);
    }
    for later in &accesses {
        let (start, end) = unordered[later.value].carried;
        placer.order_across_iterations(later, start as usize, end as usize);
    }
    placer.sites
}

/// The positions whose accesses may have run with no barrier since.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Unordered {
    /// From this position up to the present one.
    since: u32,
    /// And this range, in an earlier iteration of some loop.
    carried: (u32, u32),
}

impl Unordered {
    const NOTHING_CARRIED: (u32, u32) = (u32::MAX, 0);

    fn join(self, other: Self) -> Self {
        let carried = (self.carried.0.min(other.carried.0), self.carried.1.max(other.carried.1));
        Self { since: self.since.min(other.since), carried }
    }
}

struct UnorderedAnalysis<'a> {
    function: &'a Function,
    regions: &'a Regions,
}

impl Analysis for UnorderedAnalysis<'_> {
    type Fact = Unordered;
    const UNREACHED: Unordered = Unordered { since: u32::MAX, carried: Unordered::NOTHING_CARRIED };
    const UNKNOWN: Unordered = Unordered { since: 0, carried: (0, u32::MAX) };

    fn transfer(&self, value: Value, facts: &Facts<Unordered>) -> Unordered {
        let Self { function, regions } = *self;
        let position = regions.position(value).unwrap_or(0) as u32;
        let mut unordered = Unordered { since: position, carried: Unordered::NOTHING_CARRIED };
        // A warp barrier waits only for the lanes that reach it, so a nested one says nothing of the others.
        let op = function[value].op;
        if op == Op::Barrier || (op == Op::WarpBarrier && regions.is_outermost(value)) {
            return unordered;
        }
        for predecessor in regions.predecessors(function, value) {
            let mut before = facts[predecessor];
            if function[predecessor].op == Op::Continue && before != Self::UNREACHED {
                let end = regions.position(predecessor).unwrap_or(0) as u32;
                unordered = unordered.join(Unordered { since: position, carried: (before.since.max(position), end) });
                before.since = position;
            }
            unordered = unordered.join(before);
        }
        unordered
    }
}

struct Placer<'a> {
    function: &'a Function,
    regions: &'a Regions,
    conflicts: Conflicts<'a>,
    /// In program order.
    all: &'a [&'a Access],
    writes: &'a [&'a Access],
    /// In order.
    sites: Vec<usize>,
}

impl<'a> Placer<'a> {
    /// The accesses in a range of positions that could conflict with `later`, from the last to the first.
    fn candidates(&self, later: &Access, start: usize, end: usize) -> impl Iterator<Item = &'a Access> + use<'a> {
        let list = if later.writes() { self.all } else { self.writes };
        let before_end = &list[..list.partition_point(|access| access.position < end)];
        let in_range = before_end.iter().rev().take_while(move |access| access.position >= start);
        in_range.take(MAX_COMPARISONS + 1).copied()
    }

    fn order_within_iteration(&mut self, later: &Access, since: usize) {
        for (compared, earlier) in self.candidates(later, since, later.position).enumerate() {
            if compared < MAX_COMPARISONS && self.conflicts.are_plainly_apart(earlier, later) {
                continue;
            }
            // The statement that holds the later access, among those of the construct that holds both.
            let inner =
                self.regions.constructs(later.value).take_while(|&opener| self.position(opener) > earlier.position);
            let statement = inner.last().unwrap_or(later.value);
            let around = self.regions.construct(statement);
            if self.has_barrier(earlier.position + 1, self.position(statement), around) {
                if around.is_none() {
                    return;
                }
            } else if !self.are_in_other_arms(earlier, later, around) && self.conflicts.between(earlier, later, false) {
                self.add_site(self.position(statement));
            }
            if compared == MAX_COMPARISONS {
                self.order_all_before(later, since);
            }
        }
    }

    /// Orders an access after everything from `since` on, by a barrier at each level around it.
    fn order_all_before(&mut self, later: &Access, since: usize) {
        self.add_site(later.position);
        for opener in self.regions.constructs(later.value) {
            if self.position(opener) > since {
                self.add_site(self.position(opener));
            }
        }
    }

    fn order_across_iterations(&mut self, later: &Access, start: usize, end: usize) {
        for (compared, earlier) in self.candidates(later, start, end).enumerate() {
            let holds_earlier =
                |&header: &Value| (self.position(header)..self.function.partner(header)).contains(&earlier.position);
            // An access after a loop is ordered with that loop's within the iteration of whatever holds both.
            let Some(header) = self.regions.loops(later.value).find(holds_earlier) else { continue };
            if compared == MAX_COMPARISONS {
                for header in self.regions.loops(later.value) {
                    self.add_site(self.start_of_body(header));
                }
                return;
            }
            let top = self.start_of_body(header);
            let is_ordered = self.has_barrier(top, later.position, Some(header))
                || self.has_barrier(earlier.position + 1, self.next_continue(header, earlier.position), Some(header));
            if !is_ordered && self.conflicts.between(earlier, later, true) {
                self.add_site(top);
            }
        }
    }

    /// The position of a loop's first `continue` after this one. A lane that takes it skips the barriers beyond.
    fn next_continue(&self, header: Value, after: usize) -> usize {
        let positions = self.regions.edges_into(header).map(|edge| self.position(edge));
        positions.take_while(|&position| position > after).last().unwrap_or(after)
    }

    /// No guest promises which arm of a branch runs first, and no place lies between the two.
    fn are_in_other_arms(&self, earlier: &Access, later: &Access, around: Option<Value>) -> bool {
        around.is_some_and(|opener| {
            self.function[opener].op == Op::If
                && (earlier.position..later.position).contains(&self.function.partner(opener))
        })
    }

    /// Whether a barrier stands, or is to stand, before one of the positions from `first` to `last`, directly in `around`.
    fn has_barrier(&self, first: usize, last: usize, around: Option<Value>) -> bool {
        let body = self.function.body();
        let is_directly_in = |position: usize| self.regions.construct(body[position]) == around;
        let sites = &self.sites[self.sites.partition_point(|&site| site < first)..];
        let existing = self.conflicts.warp_barriers_between(first, last);
        sites.iter().take_while(|&&site| site <= last).chain(existing).any(|&position| is_directly_in(position))
    }

    fn add_site(&mut self, position: usize) {
        if let Err(index) = self.sites.binary_search(&position) {
            self.sites.insert(index, position);
        }
    }

    fn start_of_body(&self, header: Value) -> usize {
        self.position(header) + 1 + self.function.edge(header).phis.len()
    }

    fn position(&self, value: Value) -> usize {
        self.regions.position(value).unwrap_or(0)
    }
}
