//! Makes every thread of a group reach every barrier.
//!
//! A guest counts a thread that has exited as arrived at each later barrier, which Vulkan does not promise. And a warp
//! barrier that has become a group barrier may stand in a branch that only some threads take. Both are cured by
//! *predication*: a thread that would not run some code still walks through it, with a flag `active` that is false.
//!
//! ```text
//! if %c                      active = %c
//!   A                        if active { A }
//!   barrier           =>     barrier
//!   B                        if active { B }
//! end_if                     active = true
//! ```
//!
//! Only the constructs that hold a barrier are taken apart like this, and only where threads may part. Such a loop runs
//! until no thread of the group is active in it, which the threads tell each other through shared memory. Each
//! thread does its own work in the same order as before, and the barriers that it did not reach before only make it wait.

use std::ops::Range;

use shaderlift_ir::analysis::{Regions, SecondaryMap, Uniformity, for_each_use};
use shaderlift_ir::{Builder, Function, Module, Op, Rewriter, Space, Stage, Type, Value, Variable, splice};

use crate::{Error, Host};

/// Each value that crosses a barrier may cost a word at each join. This bounds their product.
const MAX_CARRIED: usize = 1 << 27;

/// Predicates what it must of a compute, task or mesh shader, so that exited threads attend the later barriers.
pub fn defer_exits_past_barriers(module: &mut Module, b: &Builder, host: &Host) -> Result<(), Error> {
    match BarrierSites::of(module, &[]) {
        Some(sites) if !host.ask(|host| host.counts_exits_at_barriers) => sites.predicate(module, b),
        _ => Ok(()),
    }
}

/// Makes every thread reach every barrier, of the group or of a warp, whichever branches and exits it takes. They are
/// then all the group's.
pub fn make_barriers_uniform(module: &mut Module, b: &Builder) -> Result<(), Error> {
    let function = &module.entry;
    let is_barrier = |&value: &Value| matches!(function[value].op, Op::Barrier | Op::WarpBarrier);
    let barriers: Vec<Value> = function.body().iter().copied().filter(is_barrier).collect();
    match BarrierSites::of(module, &barriers) {
        Some(sites) => sites.predicate(module, b)?,
        None => splice(&mut module.entry, b, &barriers, |_| b.barrier()),
    }
    Ok(())
}

/// The barriers that some threads may miss, and the constructs around them that must be taken apart.
pub(super) struct BarrierSites {
    regions: Regions,
    /// Every barrier of the group, those that are to be widened included, and those constructs.
    members: SecondaryMap<Value, bool>,
    /// The runs of statements that are predicated. All threads reach the start of each together.
    roots: Vec<Range<usize>>,
    /// Whether one of the constructs is a loop.
    pub has_loop: bool,
}

impl BarrierSites {
    /// `None` if every thread reaches every barrier as it is. `widened` are warp barriers that are to become the group's.
    ///
    /// A guest's own barrier is trusted to stand where all the threads that have not exited reach it.
    pub fn of(module: &Module, widened: &[Value]) -> Option<Self> {
        let function = &module.entry;
        let Stage::Compute { size } = module.stage else { return None };
        let mut barriers: Vec<Value> = function.values_of(Op::Barrier).collect();
        let exits_early = !barriers.is_empty() && function.values_of(Op::Return).nth(1).is_some();
        if !exits_early && widened.is_empty() {
            return None;
        }
        barriers.extend(widened);
        let regions = Regions::of(function);
        let uniformity = Uniformity::of_group(function, &regions, module.lanes, size.iter().product());
        let outermost_divergent = |value: Value| regions.constructs(value).filter(|&it| uniformity.diverges(it)).last();
        let position = |value: Value| regions.position(value).unwrap_or(0);
        let statement = |opener: Value| position(opener)..function.position_after(position(opener));

        // An exit counts from the start of its outermost statement, since a loop there may bring others back.
        let last_barrier_end = barriers.iter().map(|&barrier| statement(regions.statement(barrier)).end).max()?;
        let first_exit = function.values_of(Op::Return).find(|&exit| outermost_divergent(exit).is_some());
        let after_exit = first_exit.map(|exit| position(regions.statement(exit))..last_barrier_end);
        let mut roots: Vec<_> =
            widened.iter().filter_map(|&barrier| outermost_divergent(barrier)).map(statement).collect();
        if let Some(after_exit) = after_exit.filter(|range| !range.is_empty()) {
            roots.retain(|root| root.start < after_exit.start);
            roots.push(after_exit);
        }
        roots.dedup();

        let mut members = SecondaryMap::new();
        let mut has_loop = false;
        for barrier in barriers {
            members[barrier] = true;
            let Some(root) = roots.iter().find(|root| root.contains(&position(barrier))) else { continue };
            for opener in regions.constructs(barrier).take_while(|&opener| position(opener) >= root.start) {
                members[opener] = true;
                has_loop |= function[opener].op == Op::Loop;
            }
        }
        (!roots.is_empty()).then_some(Self { regions, members, roots, has_loop })
    }

    /// Rebuilds the entry function.
    pub fn predicate(self, module: &mut Module, b: &Builder) -> Result<(), Error> {
        let function = &module.entry;
        let vote_words = module.shared_bytes.next_multiple_of(4);
        let crossing = self.values_that_cross(function);
        let joins =
            function.body().iter().filter(|&&value| self.members[value] || function[value].op.is_control()).count();
        if crossing.len() * joins > MAX_CARRIED {
            return Err(Error::limit("too many values are live across barriers that only some threads reach"));
        }
        let mut r = Rewriter::new(function, b);
        r.route_through_variables(&crossing);
        let state = b.variables(3);
        let mut predicator = Predicator {
            r,
            sites: &self,
            active: state.nth(0),
            has_exited: state.nth(1),
            vote_number: state.nth(2),
            vote_words,
            loops: Vec::new(),
        };
        b.set(predicator.has_exited, b.bool(false));
        b.set(predicator.vote_number, b.i32(0));
        if self.has_loop {
            b.store(Space::Shared, vote_words, b.i32(0));
            b.store(Space::Shared, vote_words + 4, b.i32(0));
            b.barrier();
            module.shared_bytes = vote_words + 8;
        }
        let mut done = 0;
        for root in &self.roots {
            predicator.copy(done..root.start);
            b.set(predicator.active, b.bool(true));
            predicator.sequence(root.clone());
            b.when(b.get(predicator.has_exited, Type::Bool), || b.ret());
            done = root.end;
        }
        predicator.copy(done..function.body().len());
        b.finish(&mut module.entry);
        Ok(())
    }

    /// The values of the roots that are used beyond the guarded run that defines them.
    fn values_that_cross(&self, function: &Function) -> Vec<Value> {
        let body = function.body();
        let is_boundary = |value: Value| self.members[self.regions.opener_of(value)] && function[value].op != Op::Phi;
        let mut boundaries: Vec<usize> = (0..body.len()).filter(|&position| is_boundary(body[position])).collect();
        boundaries.extend(self.roots.iter().map(|root| root.end));
        boundaries.sort_unstable();
        let is_in_root = |position: usize| self.roots.iter().any(|root| root.contains(&position));
        let mut crosses = SecondaryMap::<Value, bool>::new();
        for_each_use(function, |value, used_at| {
            let Some(defined_at) = self.regions.position(value).filter(|&position| is_in_root(position)) else {
                return;
            };
            let next_boundary = boundaries.get(boundaries.partition_point(|&boundary| boundary <= defined_at));

            crosses[value] |= next_boundary.is_some_and(|&boundary| used_at >= boundary);
        });
        let is_member_phi = |value: Value| {
            function[value].op == Op::Phi && self.members[self.regions.opener_of(self.regions.join_of(value))]
        };
        body.iter().copied().filter(|&value| crosses[value] || is_member_phi(value)).collect()
    }
}

/// A predicated loop that is being built.
#[derive(Clone, Copy)]
struct OpenLoop {
    has_broken: Variable,
    has_continued: Variable,
}

struct Predicator<'a> {
    r: Rewriter<'a>,
    sites: &'a BarrierSites,
    active: Variable,
    has_exited: Variable,
    /// How many votes the group has taken, and the address of the two words of shared memory that they use.
    vote_number: Variable,
    vote_words: u32,
    loops: Vec<OpenLoop>,
}

impl Predicator<'_> {
    fn is_active(&self) -> Value {
        self.r.b.get(self.active, Type::Bool)
    }

    fn copy(&mut self, positions: Range<usize>) {
        for &value in &self.r.old.body()[positions] {
            self.r.step_with(value, |r, value| self.sites.members[value].then(|| r.b.barrier()));
        }
    }

    /// Builds a run of statements that every thread walks through.
    fn sequence(&mut self, positions: Range<usize>) {
        let function = self.r.old;
        let mut run_start = positions.start;
        let mut position = positions.start;
        while position < positions.end {
            let value = function.body()[position];
            let next = function.position_after(position);
            if self.sites.members[value] {
                self.guarded(run_start..position);
                self.r.b.at(function[value].offset);
                match function[value].op {
                    Op::If => self.branch(value, position),
                    Op::Loop => self.repeat(value, position),
                    _ => _ = self.r.b.barrier(),
                }
                run_start = next;
            }
            position = next;
        }
        self.guarded(run_start..positions.end);
    }

    /// Builds statements that hold no barrier, for the active threads alone.
    fn guarded(&mut self, positions: Range<usize>) {
        let function = self.r.old;
        let b = self.r.b;
        let start = positions.start;
        let values = &function.body()[positions];
        let regions = &self.sites.regions;
        let leaves_run = |value: Value| match function[value].op {
            Op::Return => true,
            Op::Break | Op::Continue => regions.innermost_loop(value).and_then(|it| regions.position(it)) < Some(start),
            _ => false,
        };
        let has_way_out = values.iter().any(|&value| leaves_run(value));
        let has_exit = values.iter().any(|&value| function[value].op == Op::Return);
        b.begin_if(self.is_active());
        // A loop that runs once gives a thread that becomes inactive something to break out of.
        if has_way_out {
            b.begin_loop();
        }
        for &value in values {
            if leaves_run(value) {
                self.become_inactive(value);
                b.break_loop();
                continue;
            }
            self.r.step(value);
            if has_exit && function[value].op == Op::EndLoop {
                b.break_when(b.not(self.is_active()));
            }
        }
        if has_way_out {
            b.break_loop();
            b.end_loop();
        }
        b.end_if();
    }

    fn become_inactive(&mut self, jump: Value) {
        let b = self.r.b;
        let flag = match (self.r.old[jump].op, self.loops.last()) {
            (Op::Break, Some(open)) => open.has_broken,
            (Op::Continue, Some(open)) => open.has_continued,
            _ => self.has_exited,
        };
        if flag != self.has_exited {
            self.take_edge(jump);
        }
        b.set(flag, b.bool(true));
        b.set(self.active, b.bool(false));
    }

    /// Gives the phis that an edge leads to their values, all at once.
    fn take_edge(&mut self, edge: Value) {
        let incoming: Vec<_> = self.r.old.incoming(edge).map(|(phi, value)| (phi, self.r.value(value))).collect();
        for (phi, value) in incoming {
            self.r.rebind(phi, value);
        }
    }

    fn take_edge_if_active(&mut self, edge: Value) {
        self.r.b.begin_if(self.is_active());
        self.take_edge(edge);
        self.r.b.end_if();
    }

    /// Builds both arms of an `if`, one after the other.
    fn branch(&mut self, opener: Value, position: usize) {
        let function = self.r.old;
        let b = self.r.b;
        let middle = function.partner(opener);
        let join = function.join(opener);
        let condition = self.r.arg(opener, 0);
        let takes_second_arm = b.and(self.is_active(), b.not(condition));
        b.set(self.active, b.and(self.is_active(), condition));
        self.sequence(position + 1..middle);
        self.take_edge_if_active(function.body()[middle]);
        let ends_first_arm = self.is_active();
        b.set(self.active, takes_second_arm);
        self.sequence(middle + 1..join);
        self.take_edge_if_active(function.body()[join]);
        b.set(self.active, b.or(self.is_active(), ends_first_arm));
    }

    /// Builds a loop that the whole group stays in for as long as any thread does.
    fn repeat(&mut self, header: Value, position: usize) {
        let function = self.r.old;
        let b = self.r.b;
        let flags = b.variables(2);
        let open = OpenLoop { has_broken: flags.nth(0), has_continued: flags.nth(1) };
        self.loops.push(open);
        self.take_edge_if_active(header);
        b.set(open.has_broken, b.bool(false));
        b.begin_loop();
        b.break_when(b.not(self.is_any_active()));
        b.set(open.has_continued, b.bool(false));
        self.sequence(position + 1 + function.edge(header).phis.len()..function.partner(header));
        b.set(self.active, b.get(open.has_continued, Type::Bool));
        b.end_loop();
        b.set(self.active, b.get(open.has_broken, Type::Bool));
        self.loops.pop();
        b.release(flags);
    }

    /// A vote of the whole group. Each active thread writes the vote's number to a word, which all read after a barrier.
    ///
    /// Votes use two words alternately. So a word is written again only after the next vote's barrier, when all have read it.
    fn is_any_active(&self) -> Value {
        let b = self.r.b;
        let number = b.iadd(b.get(self.vote_number, Type::I32), 1);
        b.set(self.vote_number, number);
        let word = b.iadd(b.shl(b.and(number, 1), 2), self.vote_words);
        b.when(self.is_active(), || b.store(Space::Shared, word, number));
        b.barrier();
        b.ieq(b.load(Space::Shared, Type::I32, word), number)
    }
}
