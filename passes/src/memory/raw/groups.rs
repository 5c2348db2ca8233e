//! Decides which accesses share a look-up, and where it is made. Any grouping is right, since an access
//! tests that it lies in its window; a good one is fast.
//!
//! An address is taken as `pointer + index + constant`. A pointer gets a *window* when several accesses
//! use it or a loop does. The window is looked up right where the pointer is defined, which dominates
//! them all and lies outside every loop that it can. Loads of one `pointer + index` with no effect or
//! branch between them form a *run*, which tests its whole span once.
//!
//! An index is often an array's: `sext(element + 2) * 16`. An element that passes the test is too small for its sum to
//! wrap. So neighbouring elements join one run, whose test is one comparison of 32 bits.

use std::ops::Range;

use rustc_hash::FxHashMap;
use shaderlift_ir::analysis::Regions;
use shaderlift_ir::{Function, Op, Space, Value};

use super::measure;

/// Larger constants count as part of the pointer, and a run spans no more.
const MAX_DISPLACEMENT: i64 = 1 << 12;

pub(super) struct Run {
    /// The accesses, in order, each with its constant.
    pub accesses: Vec<(Value, i64)>,
    pub base: Base,
    pub pointer: Value,
    /// The bytes that they cover, from `base`.
    pub span: Range<i64>,
}

/// What the accesses of a run add their constants to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Base {
    /// `pointer + index`.
    Address(Value),
    Element(Element),
}

/// `pointer + number * stride`, where the number has 32 bits and is extended.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Element {
    pub pointer: Value,
    pub number: Value,
    pub is_signed: bool,
    pub stride: u32,
}

/// How much of an address a grouping looks into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Grouping {
    /// Each access is exactly at its run's base plus its constant.
    ByAddress,
    /// That holds only inside the window.
    ByElement,
}

#[derive(Default)]
pub(super) struct AccessGroups {
    /// By their first access.
    pub runs: FxHashMap<Value, Run>,
    /// The pointers that get a window, each with the least constant that is added to it.
    pub windows: FxHashMap<Value, i64>,
}

impl AccessGroups {
    pub fn of(function: &Function, grouping: Grouping) -> Self {
        let regions = Regions::of(function);
        let mut groups = Self::default();
        // The runs that a load may still join, by their base, and the first constant of each pointer seen.
        let mut open = FxHashMap::<Base, Value>::default();
        let mut seen = FxHashMap::<Value, i64>::default();
        for &value in function.body() {
            let inst = &function[value];
            if inst.op.has_effect() || inst.op.is_control() {
                open = FxHashMap::default();
            }
            let Some(access) = inst.access().filter(|access| access.space == Space::Global) else { continue };
            let (sum, mut constant) = split_constant(function, inst.arg(0));
            let pointer = pointer_of(function, &regions, sum);
            let mut base = Base::Address(sum);
            if grouping == Grouping::ByElement
                && let Some((element, step)) = split_element(function, sum, pointer)
            {
                base = Base::Element(element);
                constant += i64::from(step * element.stride);
            }
            let (bytes, alignment) = measure(function, value);
            let span = constant..constant + i64::from(bytes);
            let may_run = !inst.op.has_effect() && !access.coherent;
            let joined = open.get(&base).filter(|_| may_run).and_then(|first| groups.runs.get_mut(first));
            if let Some(run) = joined {
                run.span = run.span.start.min(span.start)..run.span.end.max(span.end);
                run.accesses.push((value, constant));
            } else {
                groups.runs.insert(value, Run { accesses: vec![(value, constant)], base, pointer, span });
                open.extend(may_run.then_some((base, value)));
            }
            let around = regions.innermost_loop(value);
            let is_hoisted = around.is_some() && regions.innermost_loop(pointer) != around;
            let first = seen.insert(pointer, constant);
            if is_hoisted || first.is_some() || bytes > alignment {
                let least = groups.windows.entry(pointer).or_insert(first.unwrap_or(constant));
                *least = constant.min(*least);
            }
        }
        groups
    }
}

pub(super) fn split_constant(function: &Function, address: Value) -> (Value, i64) {
    let inst = &function[address];
    let constant = || function.constant(inst.arg(1)).map(|bits| bits as i64);
    match (inst.op == Op::IAdd).then(constant).flatten() {
        Some(constant) if constant.unsigned_abs() < MAX_DISPLACEMENT as u64 => (inst.arg(0), constant),
        _ => (address, 0),
    }
}

/// Takes `sum` as the element that lies a constant step after the one that is returned.
pub(super) fn split_element(function: &Function, sum: Value, pointer: Value) -> Option<(Element, u32)> {
    let with_constant = |value: Value, op: Op| {
        let inst = Some(&function[value]).filter(|inst| inst.op == op)?;
        Some((inst.arg(0), function.constant(inst.arg(1))?))
    };
    let index = match (function[sum].op, function[sum].args()) {
        (Op::IAdd, &[first, index] | &[index, first]) if first == pointer => index,
        _ => return None,
    };
    let shifted = with_constant(index, Op::Shl).map(|(extended, count)| (extended, 1 << (count % 64)));
    let (extended, stride) = shifted.or_else(|| with_constant(index, Op::IMul))?;
    let extension = &function[extended];
    // A window has less than 2 GiB. With a stride of 2 or more, the numbers in it are thus far below 2^31.
    if !matches!(extension.op, Op::SExt | Op::ZExt) || !(2..MAX_DISPLACEMENT as u64).contains(&stride) {
        return None;
    }
    let is_near = |&(_, step): &(Value, u64)| step * stride < MAX_DISPLACEMENT as u64;
    let (number, step) = with_constant(extension.arg(0), Op::IAdd).filter(is_near).unwrap_or((extension.arg(0), 0));
    Some((Element { pointer, number, is_signed: extension.op == Op::SExt, stride: stride as u32 }, step as u32))
}

/// The term of a sum that looks most like a pointer: one that was loaded, not computed, or else the older.
fn pointer_of(function: &Function, regions: &Regions, mut sum: Value) -> Value {
    // An address of 48 bits is a loaded one with its other bits masked off.
    let unmasked = |value: Value| match &function[value] {
        masked if masked.op == Op::And && function.constant(masked.arg(1)).is_some() => masked.arg(0),
        _ => value,
    };
    let is_loaded = |value: Value| {
        matches!(function[function.uncast(value)].op, Op::Read | Op::Load | Op::Element | Op::Phi | Op::Param)
    };
    let likeness = |term: Value| {
        let inst = &function[unmasked(term)];
        let rank = match inst.op {
            Op::Pack if is_loaded(inst.arg(0)) && is_loaded(inst.arg(1)) => 2,
            Op::Pack if unmasked(inst.arg(1)) != inst.arg(1) => 2,
            Op::IAdd | Op::Select => 1,
            _ => 2 * u8::from(is_loaded(term)),
        };
        (rank, std::cmp::Reverse(regions.position(term).unwrap_or(0)))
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
