//! Decides which accesses share a look-up, and where it is made. Any plan is right, since an access
//! tests that it lies in its window; a good one is fast.
//!
//! An address is taken as `pointer + index + constant`. A pointer gets a *window* when several accesses
//! use it or a loop does. The window is looked up right where the pointer is defined, which dominates
//! them all and lies outside every loop that it can. Loads of one `pointer + index` with no effect or
//! branch between them form a *run*, which tests its whole span once.

use std::ops::Range;

use rustc_hash::FxHashMap;
use shaderlift_ir::{Function, Op, Space, Value};

use super::measure;

/// Larger constants count as part of the pointer, and a run spans no more.
const MAX_DISPLACEMENT: i64 = 1 << 12;

pub(super) struct Run {
    /// The accesses, in order, each with its constant.
    pub accesses: Vec<(Value, i64)>,
    /// `pointer + index`.
    pub base: Value,
    pub pointer: Value,
    /// The bytes that they cover, from `base`.
    pub span: Range<i64>,
}

#[derive(Default)]
pub(super) struct Plan {
    /// By their first access.
    pub runs: FxHashMap<Value, Run>,
    /// The pointers that get a window, each with the least constant that is added to it.
    pub windows: FxHashMap<Value, i64>,
}

#[derive(Clone, Copy, Default)]
struct Place {
    position: usize,
    /// The position of the innermost loop's `end_loop`, or 0.
    loop_end: usize,
}

impl Plan {
    pub fn of(function: &Function) -> Self {
        let mut places = vec![Place::default(); function.value_count()];
        let mut plan = Self::default();
        let mut loop_ends = Vec::new();
        // The runs that a load may still join, by their base, and the first constant of each pointer seen.
        let mut open = FxHashMap::<Value, Value>::default();
        let mut seen = FxHashMap::<Value, i64>::default();
        for (position, &value) in function.body().iter().enumerate() {
            let inst = &function[value];
            match inst.op {
                Op::Loop => loop_ends.push(function.partner(value)),
                Op::EndLoop => _ = loop_ends.pop(),
                _ => {}
            }
            let loop_end = loop_ends.last().copied().unwrap_or(0);
            places[value.as_u32() as usize] = Place { position, loop_end };
            if inst.op.has_effect() || inst.op.is_control() {
                open = FxHashMap::default();
            }
            let Some(access) = inst.access().filter(|access| access.space == Space::Global) else { continue };
            let (base, constant) = split_constant(function, inst.arg(0));
            let (bytes, alignment) = measure(function, value);
            let span = constant..constant + i64::from(bytes);
            let may_run = !inst.op.has_effect() && !access.coherent;
            let pointer = pointer_of(function, &places, base);
            let joined = open.get(&base).filter(|_| may_run).and_then(|first| plan.runs.get_mut(first));
            if let Some(run) = joined {
                run.span = run.span.start.min(span.start)..run.span.end.max(span.end);
                run.accesses.push((value, constant));
            } else {
                plan.runs.insert(value, Run { accesses: vec![(value, constant)], base, pointer, span });
                open.extend(may_run.then_some((base, value)));
            }
            let is_hoisted = loop_end != 0 && places[pointer.as_u32() as usize].loop_end != loop_end;
            let first = seen.insert(pointer, constant);
            if is_hoisted || first.is_some() || bytes > alignment {
                let least = plan.windows.entry(pointer).or_insert(first.unwrap_or(constant));
                *least = constant.min(*least);
            }
        }
        plan
    }
}

fn split_constant(function: &Function, address: Value) -> (Value, i64) {
    let inst = &function[address];
    let constant = || function.constant(inst.arg(1)).map(|bits| bits as i64);
    match (inst.op == Op::IAdd).then(constant).flatten() {
        Some(constant) if constant.unsigned_abs() < MAX_DISPLACEMENT as u64 => (inst.arg(0), constant),
        _ => (address, 0),
    }
}

/// The term of a sum that looks most like a pointer: one that was loaded, not computed, or else the older.
fn pointer_of(function: &Function, places: &[Place], mut sum: Value) -> Value {
    let is_loaded = |value: Value| {
        matches!(function[function.uncast(value)].op, Op::Read | Op::Load | Op::Element | Op::Phi | Op::Param)
    };
    let likeness = |term: Value| {
        let inst = &function[term];
        let rank = match inst.op {
            Op::Pack if is_loaded(inst.arg(0)) && is_loaded(inst.arg(1)) => 2,
            Op::IAdd | Op::Select => 1,
            _ => 2 * u8::from(is_loaded(term)),
        };
        (rank, std::cmp::Reverse(places[term.as_u32() as usize].position))
    };
    for _ in 0..4 {
        if function[sum].op != Op::IAdd || function.constant(function[sum].arg(1)).is_some() {
            break;
        }
        let term = std::cmp::max_by_key(function[sum].arg(0), function[sum].arg(1), |&term| likeness(term));
        if likeness(term).0 == 0 {
            break;
        }
        sum = term;
    }
    sum
}
