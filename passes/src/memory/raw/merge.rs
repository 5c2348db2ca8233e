//! Merges global loads of neighbouring words into one load of two or four, so that they share one look-up.
//!
//! ```text
//! %a = load<Global> %p                    %v: i32x2 = load<Global> %p
//! %b = load<Global> %p + 4        =>      %a, %b are its elements
//! ```
//!
//! No effect or branch lies between the loads of a run, so the later ones may be made with the first.

use rustc_hash::FxHashMap;
use shaderlift_ir::{Access, Builder, Extent, Function, Module, Op, Property, Space, Type, Value, rewrite};

use super::groups::{AccessGroups, Base, Grouping};

/// A load's share in a merged one, of `ty` at `base + start`.
#[derive(Clone, Copy)]
struct Share {
    base: Value,
    start: i64,
    ty: Type,
    element: usize,
    invariant: bool,
}

/// Merges the loads of every function.
pub fn merge_loads(module: &mut Module, b: &Builder) {
    for function in module.functions_mut().filter(|function| function.has(Property::GlobalAccess)) {
        merge_in(function, b);
    }
}

fn merge_in(function: &mut Function, b: &Builder) {
    let shares = find_shares(function);
    if shares.is_empty() {
        return;
    }
    let mut merged: FxHashMap<(Value, i64), Value> = FxHashMap::default();
    rewrite(function, b, |r, value| {
        let &(run, Share { base, start, ty, element, invariant }) = shares.get(&value)?;
        let access = Access { extent: Extent::Words, invariant, ..Space::Global.into() };
        let whole = *merged
            .entry((run, start))
            .or_insert_with(|| b.load(access, ty, b.iadd(r.value(base), b.i64(start as u64))));
        Some(b.cast(b.element(whole, element), r.old.ty(value)))
    });
}

/// For each load that is to be merged, the first access of its run and its share.
fn find_shares(function: &Function) -> FxHashMap<Value, (Value, Share)> {
    let mut shares = FxHashMap::default();
    for (first, run) in AccessGroups::of(function, Grouping::ByAddress).runs {
        let Base::Address(base) = run.base else { continue };
        let is_word = |&(load, _): &(Value, i64)| {
            let inst = &function[load];
            inst.op == Op::Load && inst.access().is_some_and(|access| access.bytes(inst.ty) == 4)
        };
        let mut words: Vec<(Value, i64)> = run.accesses.into_iter().filter(is_word).collect();
        words.sort_unstable_by_key(|&(load, constant)| (constant, load));
        for neighbours in words.chunk_by(|a, b| b.1 == a.1 + 4) {
            let (fours, rest) = neighbours.as_chunks::<4>();
            let groups = fours
                .iter()
                .map(|four| (&four[..], Type::I32x4))
                .chain(rest.chunks_exact(2).map(|two| (two, Type::I32x2)));
            for (loads, ty) in groups {
                let invariant = loads.iter().all(|&(load, _)| function[load].access().is_some_and(|it| it.invariant));
                let share = |element: usize| Share { base, start: loads[0].1, ty, element, invariant };
                shares.extend(loads.iter().enumerate().map(|(element, &(load, _))| (load, (first, share(element)))));
            }
        }
    }
    shares
}
