//! A warp's shared accesses happen in order, so guest code hands data from lane to lane with no
//! barrier. Where a load may see another lane's store that no barrier has ordered, this puts a warp
//! barrier on each side of it, which also marks the shader as one that crosses lanes.

use rustc_hash::FxHashSet;
use shaderlift_ir::{Builder, Function, Immediate, Module, Op, Property, Space, Stage, System, Value, rewrite};

/// More unordered stores than this are taken to reach everywhere.
const MAX_PENDING: usize = 64;

/// Orders the shared loads of a compute, task or mesh shader.
pub fn order_shared_exchanges(module: &mut Module, b: &Builder) {
    let Stage::Compute { size } = module.stage else { return };
    if !module.entry.has(Property::SharedAccess) || size == [1; 3] {
        return;
    }
    let loads = exposed_loads(&module.entry, size);
    if !loads.is_empty() {
        rewrite(&mut module.entry, b, |r, value| {
            loads.contains(&value).then(|| {
                b.warp_barrier();
                let loaded = r.copy(value);
                b.warp_barrier();
                loaded
            })
        });
    }
}

fn exposed_loads(function: &Function, size: [u32; 3]) -> FxHashSet<Value> {
    let mut exposed = FxHashSet::default();
    let mut pending = Vec::<Footprint>::new();
    // The second round carries a loop's last stores to its first loads.
    let mut rounds: Vec<(usize, bool)> = Vec::new();
    let mut solo = Solo::default();
    let mut position = 0;
    let mut repeats_left = 4 * function.body().len();
    while let Some(&value) = function.body().get(position) {
        let inst = &function[value];
        position += 1;
        let thread = solo.thread;
        solo.follow(function, value, size);
        match inst.op {
            Op::Barrier => pending.clear(),
            Op::Loop => rounds.push((position, false)),
            Op::EndLoop => match rounds.last_mut() {
                Some((start, repeated @ false)) if !pending.is_empty() && position - *start <= repeats_left => {
                    repeats_left -= position - *start;
                    position = *start;
                    *repeated = true;
                    solo.follow(function, function.body()[position - 1], size);
                }
                _ => _ = rounds.pop(),
            },
            Op::Store if inst.space() == Some(Space::Shared) => {
                let footprint = Footprint::of(function, value, size, thread);
                if pending.len() <= MAX_PENDING && !pending.contains(&footprint) {
                    pending.push(footprint);
                }
            }
            Op::Load if inst.access().is_some_and(|access| access.space == Space::Shared) => {
                let load = Footprint::of(function, value, size, thread);
                if pending.len() > MAX_PENDING || pending.iter().any(|store| store.may_reach_other_lane(&load)) {
                    exposed.insert(value);
                }
            }
            _ => {}
        }
    }
    exposed
}

/// Follows the branches that leave one thread of the group running, such as the one that writes a total.
#[derive(Default)]
struct Solo {
    thread: Option<u64>,
    open: Vec<Construct>,
}

struct Construct {
    /// The only thread in the second arm, and behind the construct.
    in_else: Option<u64>,
    behind: Option<u64>,
    /// The thread that is left if the present arm returns.
    in_other_arm: Option<u64>,
}

impl Solo {
    fn follow(&mut self, function: &Function, value: Value, size: [u32; 3]) {
        let inst = &function[value];
        let before = self.thread;
        match (inst.op, self.open.last_mut()) {
            (Op::If, _) => {
                let [in_then, in_else] = sole_threads(function, inst.arg(0), size).map(|thread| before.or(thread));
                self.open.push(Construct { in_else, behind: before, in_other_arm: in_else });
                self.thread = in_then;
            }
            (Op::Loop, _) => self.open.push(Construct { in_else: before, behind: before, in_other_arm: before }),
            (Op::Else, Some(open)) => {
                self.thread = open.in_else;
                open.in_other_arm = before;
            }
            (Op::Return, Some(open)) => open.behind = open.in_other_arm,
            (Op::EndIf | Op::EndLoop, _) => self.thread = self.open.pop().and_then(|open| open.behind),
            _ => {}
        }
    }
}

/// The only thread in which a condition holds, and the only one in which it does not.
fn sole_threads(function: &Function, condition: Value, size: [u32; 3]) -> [Option<u64>; 2] {
    let test = &function[condition];
    let thread = || match function[test.arg(0)].immediate {
        Immediate::System(System::LocalIndex) => function.constant(test.arg(1)),
        Immediate::System(System::LocalId(0)) if size[1..] == [1, 1] => function.constant(test.arg(1)),
        _ => None,
    };
    match test.op {
        Op::IEq => [thread(), None],
        Op::INe => [None, thread()],
        _ => [None; 2],
    }
}

/// An access at `base + offset`.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Footprint {
    base: Option<Value>,
    offset: u32,
    bytes: u32,
    /// `base` is a multiple of this, and at most `bound`.
    stride: u32,
    bound: u32,
    /// The only thread that makes the access.
    thread: Option<u64>,
}

impl Footprint {
    fn of(function: &Function, value: Value, size: [u32; 3], thread: Option<u64>) -> Self {
        let inst = &function[value];
        let ty = function.accessed_type(value);
        let address = &function[inst.arg(0)];
        let bytes = inst.access().map_or(4, |access| access.bytes(ty));
        let (base, offset) = match (address.constant(), address.op) {
            (Some(offset), _) => (None, offset),
            (_, Op::IAdd) if let Some(offset) = function.constant(address.arg(1)) => (Some(address.arg(0)), offset),
            _ => (Some(inst.arg(0)), 0),
        };
        let (stride, bound) = base.map_or((0, 0), |base| range(function, base, size, 6));
        Self { base, offset: offset as u32, bytes, stride, bound, thread }
    }

    fn may_reach_other_lane(&self, load: &Self) -> bool {
        let end = |access: &Self| u64::from(access.offset) + u64::from(access.bound) + u64::from(access.bytes);
        if self.thread.is_some() && self.thread == load.thread
            || end(self) <= load.offset.into() && end(load) <= u32::MAX.into()
            || end(load) <= self.offset.into() && end(self) <= u32::MAX.into()
        {
            return false;
        }
        // With one base, each lane reads back its own record.
        let record = self.offset.abs_diff(load.offset).saturating_add(self.bytes.max(load.bytes));
        !(self.base.is_some() && self.base == load.base && (self.offset == load.offset || record <= self.stride))
    }
}

/// A number that divides the value, and a bound on it.
fn range(function: &Function, value: Value, size: [u32; 3], steps: u32) -> (u32, u32) {
    let inst = &function[value];
    let part = |index: usize| range(function, inst.arg(index), size, steps - 1);
    let scaled = |factor: u32| (part(0).0.checked_mul(factor).unwrap_or(1), part(0).1.saturating_mul(factor));
    match (inst.op, inst.immediate) {
        (_, Immediate::System(System::LocalId(axis))) => (1, size[usize::from(axis).min(2)] - 1),
        (_, Immediate::System(System::LocalIndex)) => (1, size.iter().product::<u32>() - 1),
        (Op::IAdd, _) if steps > 0 => (1, part(0).1.saturating_add(part(1).1)),
        (Op::Shl, _)
            if steps > 0
                && let Some(count) = function.constant(inst.arg(1)) =>
        {
            scaled(1 << (count & 31))
        }
        (Op::IMul, _)
            if steps > 0
                && let Some(factor) = function.constant(inst.arg(1)) =>
        {
            scaled(factor as u32)
        }
        _ => (1, function.upper_bound(value)),
    }
}
