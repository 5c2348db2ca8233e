//! Finds a loop in which one warp may wait for another, and which group barriers could therefore make endless.
//!
//! ```text
//! loop                          the first warp waits here,
//!   %flag = load<Shared> 0
//!   if %flag: break
//! end_loop
//! warp_barrier                  so as a group barrier, this would hold the second warp for ever
//! store<Shared> 0, 1
//! ```
//!
//! Such a loop has an exit that depends on memory which other warps can write, whatever else it counts. And some write
//! to that kind of memory lies behind a warp barrier that the loop has yet to pass. A write behind one of the guest's own
//! group barriers does not count, since the guest could not wait for it either.

use shaderlift_ir::analysis::{Analysis, Facts, Regions, solve};
use shaderlift_ir::{AtomicOp, Function, Immediate, Module, Op, Space, Value};

/// A set of the kinds of memory that the warps of a group have in common.
type Memory = u8;

const NONE: Memory = 0;
const SHARED: Memory = 1;
/// Global memory, buffers and images.
const DEVICE: Memory = 2;

/// What an instruction, or a whole helper, does to such memory.
#[derive(Clone, Copy, Default)]
struct Effects {
    reads: Memory,
    /// The reads that are made to see other warps' writes, wherever they go.
    coherent_reads: Memory,
    writes: Memory,
}

impl Effects {
    /// `helpers` has the effects of each helper that the function may call.
    fn of(function: &Function, value: Value, helpers: &[Self]) -> Self {
        let inst = &function[value];
        let (memory, is_coherent) = match (inst.op, inst.access()) {
            (Op::Invoke, _) => return helpers[inst.index()],
            (Op::ImageLoad | Op::ImageStore | Op::ImageAtomic, _) => (DEVICE, function.image_access(value).coherent),
            (Op::Load | Op::Store | Op::Atomic, Some(access)) => match access.space {
                Space::Local => return Self::default(),
                Space::Shared => (SHARED, true),
                _ => (DEVICE, access.coherent),
            },
            _ => return Self::default(),
        };
        let when = |holds: bool| if holds { memory } else { NONE };
        let is_load = matches!(inst.op, Op::Load | Op::ImageLoad);
        let is_atomic = matches!(inst.op, Op::Atomic | Op::ImageAtomic);
        Self {
            reads: when(is_load || is_atomic),
            coherent_reads: when((is_load && is_coherent) || is_atomic),
            writes: when(!is_load),
        }
    }

    fn of_helpers(module: &Module) -> Vec<Self> {
        let mut helpers = Vec::new();
        for helper in &module.helpers {
            let mut total = Self::default();
            for &value in helper.body() {
                let effects = Self::of(helper, value, &helpers);
                total.reads |= effects.reads;
                total.coherent_reads |= effects.coherent_reads;
                total.writes |= effects.writes;
            }
            helpers.push(total);
        }
        helpers
    }
}

/// The header of the first loop that may wait for a write behind a warp barrier.
pub(super) fn polling_loop(module: &Module, regions: &Regions) -> Option<Value> {
    let function = &module.entry;
    if !function.ops().contains(Op::Loop) {
        return None;
    }
    let polls = Polls { function, regions, helpers: Effects::of_helpers(module) };
    let facts = solve(function, &polls);
    function.values_of(Op::Loop).find(|&header| {
        let awaited = polls.awaited(header, &facts);
        awaited != NONE && awaited & polls.held_back(header, false) != NONE
    })
}

/// Whether some loop may wait for a write that would lie behind a warp barrier, if there were one at every step.
pub(super) fn may_poll(module: &Module) -> bool {
    let function = &module.entry;
    let regions = &Regions::of(function);
    let polls = Polls { function, regions, helpers: Effects::of_helpers(module) };
    let facts = solve(function, &polls);
    function.values_of(Op::Loop).any(|header| polls.awaited(header, &facts) & polls.held_back(header, true) != NONE)
}

/// What a value is computed from.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Sources {
    /// The memory that a loop polls.
    polled: Memory,
    /// How many of the loops around the value also hold such a read. Those further in find the value fixed.
    depth: usize,
    /// Whether it comes from a loop's phi, and so may change from one iteration to the next by itself.
    is_carried: bool,
}

struct Polls<'a> {
    function: &'a Function,
    regions: &'a Regions,
    helpers: Vec<Effects>,
}

impl Polls<'_> {
    /// The memory that decides when a loop ends.
    fn awaited(&self, header: Value, facts: &Facts<Sources>) -> Memory {
        let Self { function, regions, .. } = *self;
        let body = &function.body()[function.join(header)..function.partner(header)];
        let mut read = NONE;
        let mut decides = NONE;
        let depth = regions.loops(header).count() + 1;
        for &value in body {
            read |= self.effects(value).reads;
            match function[value].op {
                // All warps run such a loop together.
                Op::Barrier => return NONE,
                Op::Break | Op::Continue if regions.innermost_loop(value) != Some(header) => {}
                Op::Break | Op::Continue | Op::Return => {
                    for construct in regions.constructs(value).take_while(|&construct| construct != header) {
                        decides |= if facts[construct].depth >= depth { facts[construct].polled } else { NONE };
                    }
                }
                _ => {}
            }
        }
        read & decides
    }

    /// The memory that a warp may write only after a warp barrier which a warp in this loop has not passed.
    fn held_back(&self, header: Value, starts_at_barrier: bool) -> Memory {
        let Self { function, regions, .. } = *self;
        // Within an outer loop, everything comes again.
        let outer_loop = regions.loops(header).last();
        let start = function.join(outer_loop.unwrap_or(header));
        let own_end = if outer_loop.is_some() { start } else { function.partner(header) };
        let mut has_met_barrier = starts_at_barrier || outer_loop.is_some();
        let mut written = NONE;
        for (position, &value) in function.body().iter().enumerate().skip(start) {
            match function[value].op {
                Op::Barrier if regions.is_outermost(value) => break,
                Op::WarpBarrier => has_met_barrier = true,
                _ if has_met_barrier && position > own_end => written |= self.effects(value).writes,
                _ => {}
            }
        }
        written
    }

    fn effects(&self, value: Value) -> Effects {
        Effects::of(self.function, value, &self.helpers)
    }

    /// Whether a comparison asks if a compare-and-swap found the value that was just read. A loop that retries such an
    /// update waits for nobody, unlike one that expects a constant, as a lock does.
    fn tests_an_update(&self, comparison: Value, facts: &Facts<Sources>) -> bool {
        let function = self.function;
        let (Op::IEq | Op::INe, &[x, y]) = (function[comparison].op, function[comparison].args()) else { return false };
        let is_swap_expecting = |swap: Value, expected: Value| {
            let inst = &function[function.uncast(swap)];
            matches!(inst.immediate, Immediate::Atomic(_, AtomicOp::CompareSwap))
                && function.uncast(inst.arg(2)) == function.uncast(expected)
                && facts[expected].polled != NONE
        };
        is_swap_expecting(x, y) || is_swap_expecting(y, x)
    }
}

impl Analysis for Polls<'_> {
    type Fact = Sources;
    const UNREACHED: Sources = Sources { polled: NONE, depth: 0, is_carried: false };
    const UNKNOWN: Sources = Sources { polled: SHARED | DEVICE, depth: usize::MAX, is_carried: true };

    fn transfer(&self, value: Value, facts: &Facts<Sources>) -> Sources {
        let Self { function, regions, .. } = *self;
        let mut sources = Self::UNREACHED;
        for &operand in function.operands(value) {
            sources.polled |= facts[operand].polled;
            sources.depth = sources.depth.max(facts[operand].depth);
            sources.is_carried |= facts[operand].is_carried;
        }
        if function[value].op == Op::Phi {
            // A phi also tells which way its `if` went.
            let opener = regions.opener_of(regions.join_of(value));
            sources.polled |= facts[opener].polled;
            sources.depth = sources.depth.max(facts[opener].depth);
            sources.is_carried |= function[opener].op == Op::Loop;
        }
        if self.tests_an_update(value, facts) {
            sources.polled = NONE;
        }
        // The warps of a group share a cache, so any load that stays at one address may see another's write.
        let effects = self.effects(value);
        let read = if sources.is_carried { effects.coherent_reads } else { effects.reads };
        if read != NONE || sources.depth > 0 {
            let depth = regions.loops(value).count();
            sources.polled |= if depth > 0 { read } else { NONE };
            sources.depth = if read == NONE { sources.depth.min(depth) } else { depth };
        }
        sources
    }
}
