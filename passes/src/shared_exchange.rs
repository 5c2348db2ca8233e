//! A warp's shared accesses happen in order, so guest code hands data from lane to lane with no
//! barrier. Where a load may see another lane's store that no barrier has ordered, this puts a warp
//! barrier on each side of it, which also marks the shader as one that crosses lanes.

use rustc_hash::FxHashSet;
use shaderlift_ir::{Builder, Detail, Function, Module, Op, Space, Stage, System, Trait, Value, rewrite};

/// More unordered stores than this are taken to reach everywhere.
const MAX_PENDING: usize = 64;

pub fn order_shared_exchanges(module: &mut Module, b: &Builder) {
    let Stage::Compute { size } = module.stage else { return };
    if !module.entry.has(Trait::SharedAccess) || size == [1; 3] {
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
    let (mut exposed, mut pending) = (FxHashSet::default(), Vec::<Footprint>::new());
    // The second round carries a loop's last stores to its first loads.
    let mut rounds: Vec<(usize, bool)> = Vec::new();
    let (mut position, mut repeats_left) = (0, 4 * function.body().len());
    while let Some(&value) = function.body().get(position) {
        let inst = &function[value];
        position += 1;
        match inst.op {
            Op::Barrier => pending.clear(),
            Op::Loop => rounds.push((position, false)),
            Op::EndLoop => match rounds.last_mut() {
                Some((start, repeated @ false)) if !pending.is_empty() && position - *start <= repeats_left => {
                    repeats_left -= position - *start;
                    (position, *repeated) = (*start, true);
                }
                _ => _ = rounds.pop(),
            },
            Op::Store if inst.space() == Some(Space::Shared) => {
                let footprint = Footprint::of(function, value, size);
                if pending.len() <= MAX_PENDING && !pending.contains(&footprint) {
                    pending.push(footprint);
                }
            }
            Op::Load if inst.access().is_some_and(|access| access.space == Space::Shared) => {
                let load = Footprint::of(function, value, size);
                if pending.len() > MAX_PENDING || pending.iter().any(|store| store.may_reach_other_lane(&load)) {
                    exposed.insert(value);
                }
            }
            _ => {}
        }
    }
    exposed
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
}

impl Footprint {
    fn of(function: &Function, value: Value, size: [u32; 3]) -> Self {
        let inst = &function[value];
        let ty = if inst.op == Op::Store { function.ty(inst.arg(1)) } else { inst.ty };
        let (address, bytes) = (&function[inst.arg(0)], inst.access().map_or(4, |access| access.bytes(ty)));
        let (base, offset) = match (address.constant(), address.op) {
            (Some(offset), _) => (None, offset),
            (_, Op::IAdd) if let Some(offset) = function.constant(address.arg(1)) => (Some(address.arg(0)), offset),
            _ => (Some(inst.arg(0)), 0),
        };
        let (stride, bound) = base.map_or((0, 0), |base| range(function, base, size, 6));
        Self { base, offset: offset as u32, bytes, stride, bound }
    }

    fn may_reach_other_lane(&self, load: &Self) -> bool {
        let end = |access: &Self| u64::from(access.offset) + u64::from(access.bound) + u64::from(access.bytes);
        if end(self) <= load.offset.into() && end(load) <= u32::MAX.into()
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
    match (inst.op, inst.detail) {
        (_, Detail::System(System::LocalId(axis))) => (1, size[usize::from(axis).min(2)] - 1),
        (_, Detail::System(System::LocalIndex)) => (1, size.iter().product::<u32>() - 1),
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
