//! Known bits and ranges: how large an integer can be, and how many of its low bits are 0.
//!
//! One set of rules serves two callers. [`KnownBits::of`] solves a finished function, loops included.
//! [`Function::upper_bound`] looks a few definitions back, so the builder can afford it for each instruction it folds.

use super::{Analysis, Facts, solve};
use crate::{Function, Immediate, Inst, Op, System, Type, Value};

/// No guest has a larger group.
const MAX_GROUP_THREADS: u32 = 1024;
const MAX_LANES: u32 = 128;
/// How many definitions [`Function::upper_bound`] looks back.
const QUICK_DEPTH: u32 = 4;

/// What is known of one integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownBits {
    /// The largest value that an `i32` can have, read as unsigned.
    pub max: u32,
    /// How many low bits are surely 0, up to 32.
    pub low_zeros: u32,
}

impl KnownBits {
    /// What is known of each value. `group_size` bounds the local ids of a compute shader.
    pub fn of(function: &Function, group_size: Option<[u32; 3]>) -> Facts<Self> {
        solve(function, &KnownBitsAnalysis { function, group_size })
    }
}

struct KnownBitsAnalysis<'a> {
    function: &'a Function,
    group_size: Option<[u32; 3]>,
}

impl Analysis for KnownBitsAnalysis<'_> {
    type Fact = KnownBits;
    const UNREACHED: KnownBits = KnownBits { max: 0, low_zeros: 32 };
    const UNKNOWN: KnownBits = KnownBits { max: u32::MAX, low_zeros: 0 };

    fn transfer(&self, value: Value, facts: &Facts<KnownBits>) -> KnownBits {
        let function = self.function;
        let max = match (function[value].immediate, self.group_size) {
            (Immediate::System(System::LocalId(axis)), Some(size)) => size[usize::from(axis).min(2)] - 1,
            (Immediate::System(System::LocalIndex), Some(size)) => size.iter().product::<u32>() - 1,
            _ if function[value].op == Op::Phi => {
                function.operands(value).iter().map(|&operand| facts[operand].max).max().unwrap_or(u32::MAX)
            }
            _ => derive_max(function, &function[value], |operand| facts[operand].max),
        };
        KnownBits { max, low_zeros: derive_low_zeros(function, value, |operand| facts[operand].low_zeros).min(32) }
    }

    /// A counter grows a little in each round, so a bound that grows at all is given up.
    fn widen(&self, old: KnownBits, new: KnownBits) -> KnownBits {
        let max = if new.max > old.max { u32::MAX } else { old.max };
        KnownBits { max, low_zeros: new.low_zeros.min(old.low_zeros) }
    }
}

impl Function {
    /// An upper bound on an unsigned `i32`, from a few steps of its definition. It takes constant time, and knows nothing
    /// of phis, so it also serves a function that is still being built.
    pub fn upper_bound(&self, value: Value) -> u32 {
        upper_bound_within(self, value, QUICK_DEPTH)
    }

    /// How many low bits of an integer are surely 0, from a few steps of its definition. [`KnownBits::of`] may find more.
    pub fn low_zeros(&self, value: Value) -> u32 {
        low_zeros_within(self, value, QUICK_DEPTH)
    }
}

fn low_zeros_within(function: &Function, value: Value, depth: u32) -> u32 {
    let op = function[value].op;
    if op == Op::Phi || (depth == 0 && op != Op::Const) {
        return 0;
    }
    derive_low_zeros(function, value, |operand| low_zeros_within(function, operand, depth - 1)).min(32)
}

fn upper_bound_within(function: &Function, value: Value, depth: u32) -> u32 {
    let inst = &function[value];
    if depth == 0 && inst.op != Op::Const {
        return u32::MAX;
    }
    derive_max(function, inst, |operand| upper_bound_within(function, operand, depth - 1))
}

#[inline]
fn derive_max(function: &Function, inst: &Inst, max_of: impl Fn(Value) -> u32) -> u32 {
    if let Some(bits) = inst.constant() {
        return bits as u32;
    }
    if inst.ty != Type::I32 {
        return u32::MAX;
    }
    let max = |index: usize| max_of(inst.arg(index));
    let constant = |index: usize| function.constant(inst.arg(index)).map(|bits| bits as u32);
    let if_it_fits = |wide: u64| u32::try_from(wide).ok();
    let ones = |count: u32| if_it_fits((1 << count.min(32)) - 1);
    let found = match inst.op {
        Op::And | Op::UMin => Some(max(0).min(max(1))),
        Op::Or | Op::Xor => ones(32 - (max(0) | max(1)).leading_zeros()),
        Op::Select => Some(max(1).max(max(2))),
        Op::IAdd => max(0).checked_add(max(1)),
        Op::IMul => max(0).checked_mul(max(1)),
        Op::Shl => constant(1).and_then(|count| if_it_fits(u64::from(max(0)) << (count & 31))),
        Op::ShrU => Some(max(0) >> constant(1).map_or(0, |count| count & 31)),
        Op::ExtractU => constant(2).and_then(ones),
        Op::HalfBits => ones(16),
        Op::BitCount => Some(32),
        _ => match inst.immediate {
            Immediate::Access(access) => ones(8 * access.bytes(Type::I32)),
            Immediate::System(System::Lane) => Some(MAX_LANES - 1),
            Immediate::System(System::QuadLane) => Some(3),
            Immediate::System(System::LocalId(_) | System::LocalIndex) => Some(MAX_GROUP_THREADS - 1),
            _ => None,
        },
    };
    found.unwrap_or(u32::MAX)
}

fn derive_low_zeros(function: &Function, value: Value, zeros_of: impl Fn(Value) -> u32) -> u32 {
    let inst = &function[value];
    if let Some(bits) = inst.constant() {
        return bits.trailing_zeros();
    }
    let operands = function.operands(value);
    let zeros = |index: usize| zeros_of(operands[index]);
    let fewest = |choices: &[Value]| choices.iter().map(|&choice| zeros_of(choice)).min().unwrap_or(0);
    let shift_count = || function.constant(operands[1]).map(|count| count as u32 % inst.ty.bits());
    match inst.op {
        Op::IAdd | Op::ISub | Op::Or | Op::Xor | Op::UMin | Op::UMax | Op::SMin | Op::SMax | Op::Phi => {
            fewest(operands)
        }
        Op::Select => fewest(&operands[1..]),
        Op::And => zeros(0).max(zeros(1)),
        Op::IMul => zeros(0) + zeros(1),
        Op::Shl => zeros(0) + shift_count().unwrap_or(0),
        Op::ShrU | Op::ShrS | Op::ExtractU | Op::ExtractS => {
            shift_count().map_or(0, |count| zeros(0).saturating_sub(count))
        }
        Op::Low | Op::Pack | Op::ZExt | Op::SExt | Op::Bitcast => zeros(0),
        _ => 0,
    }
}
