//! Proves that two accesses never bring two lanes of a warp to one place.
//!
//! An address is written, modulo 2^32, as a part that follows from the local id and a sum of *terms* with constant
//! factors. The first part is simply evaluated for every thread. Of two addresses, a term that is the same in both and in
//! all lanes cancels. Any other is unknown, but for its low zero bits, so the parts are compared modulo the largest power
//! of two that divides them all:
//!
//! ```text
//! %i = phi %local_id, %i + 64       4 * local_id + (some multiple of 256)
//! store<Shared> 4 * %i              modulo 256, each of 32 lanes has a word of its own, in every iteration
//! ```
//!
//! Accesses that do not overlap modulo a power of two do not overlap at all, whether their addresses have 32 bits or 64.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use shaderlift_ir::analysis::{Facts, KnownBits, Regions, SecondaryMap, Uniformity};
use shaderlift_ir::{Function, Op, Space, Type, Value};

use super::threads::{ThreadSet, Threads};
use crate::memory::span_of;

/// How many additions and multiplications are looked through, for one address.
const MAX_STEPS: u32 = 64;
/// How many threads may be compared for one function, in all. After that, lanes are taken to meet.
const MAX_COMPARED_THREADS: usize = 1 << 21;

/// No guest has a wider warp.
const MAX_WARP_LANES: usize = 64;

/// What an access covers along one axis: bytes, or texels.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub start: Value,
    pub length: u32,
}

impl Span {
    /// All that it may cover, in any thread, if that is bounded.
    fn range(self, function: &Function, known_bits: &Facts<KnownBits>) -> Option<Range<u32>> {
        let range = span_of(function, known_bits, self.start, self.length);
        let end = u32::try_from(range.end).ok().filter(|_| function.ty(self.start) == Type::I32)?;
        Some(range.start as u32..end)
    }
}

fn are_disjoint(ranges: [Option<Range<u32>>; 2]) -> bool {
    let [Some(first), Some(second)] = ranges else { return false };
    first.end <= second.start || second.end <= first.start
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Term {
    Value(Value),
    /// What a loop's phi has gained since the loop began, by steps that have so many low zero bits.
    Progress {
        phi: Value,
        low_zeros: u32,
    },
}

/// An address, taken apart.
#[derive(Default)]
struct Sum {
    /// By the local index.
    own: Vec<u32>,
    /// Each with its factor, in order.
    terms: Vec<(Term, u32)>,
}

pub(super) struct Addresses<'a> {
    function: &'a Function,
    regions: &'a Regions,
    uniformity: Uniformity,
    known_bits: Facts<KnownBits>,
    /// The bytes that each access to shared memory may touch, in any thread.
    shared_ranges: SecondaryMap<Value, Option<Range<u32>>>,
    threads: Threads<'a>,
    sums: FxHashMap<Value, Rc<Sum>>,
    budget: usize,
}

/// One axis of a pair of accesses, ready to be compared.
struct Axis {
    sums: [Rc<Sum>; 2],
    lengths: [u32; 2],
    /// The bits of a difference that are known.
    mask: u32,
}

impl Axis {
    /// Clears the entry of each thread, from `first` on, whose second access does not overlap the first access of `one`.
    /// It has no branch, so that the compiler can vectorise it.
    fn keep_overlapping(&self, one: usize, first: usize, candidates: &mut [u32]) {
        let own = self.sums[0].own[one];
        for (candidate, other) in candidates.iter_mut().zip(&self.sums[1].own[first..]) {
            let distance = other.wrapping_sub(own);
            let starts_within = distance & self.mask < self.lengths[0];
            let ends_within = distance.wrapping_neg() & self.mask < self.lengths[1];
            *candidate &= u32::from(starts_within | ends_within);
        }
    }
}

impl<'a> Addresses<'a> {
    pub fn new(function: &'a Function, regions: &'a Regions, size: [u32; 3], lanes: u32) -> Self {
        let known_bits = KnownBits::of(function, Some(size));
        let mut shared_ranges = SecondaryMap::new();
        for &value in function.body() {
            if let Some(access) = function[value].access().filter(|access| access.space == Space::Shared) {
                let span = Span { start: function[value].arg(0), length: access.bytes(function.accessed_type(value)) };
                shared_ranges[value] = span.range(function, &known_bits);
            }
        }
        Self {
            function,
            regions,
            uniformity: Uniformity::of(function, regions, lanes),
            known_bits,
            shared_ranges,
            threads: Threads::new(function, size, lanes),
            sums: FxHashMap::default(),
            budget: MAX_COMPARED_THREADS,
        }
    }

    /// Whether two addresses are offsets from one pointer, which is a term that is not scaled and not computed.
    pub fn have_one_base(&mut self, first: Value, second: Value) -> bool {
        let [first, second] = [first, second].map(|address| self.sum(address));
        let bases = |sum: &Sum| -> Vec<Term> {
            let is_loaded = |value: Value| {
                matches!(self.function[value].op, Op::Read | Op::Load | Op::Element | Op::Invoke | Op::Call)
            };
            let unscaled = sum.terms.iter().filter(|&&(_, factor)| factor == 1).map(|&(term, _)| term);
            unscaled.filter(|term| matches!(*term, Term::Value(value) if is_loaded(value))).collect()
        };
        let [first, second] = [bases(&first), bases(&second)];
        // An address whose base cannot be told may have any.
        first.is_empty() || second.is_empty() || first.iter().any(|base| second.contains(base))
    }

    /// Whether one lane's first access may touch what another lane of its warp touches in the second.
    pub fn lanes_may_meet(
        &mut self,
        accesses: [Value; 2],
        spans: Option<(Vec<Span>, Vec<Span>)>,
        is_carried: bool,
    ) -> bool {
        let mut axes = Vec::new();
        if let Some((first, second)) = spans.filter(|(first, second)| first.len() == second.len()) {
            for spans in first.into_iter().zip(second).map(<[Span; 2]>::from) {
                if are_disjoint(spans.map(|span| span.range(self.function, &self.known_bits))) {
                    return false;
                }
                let sums = spans.map(|span| self.sum(span.start));
                let mask = self.known_bits_of_difference(&sums, accesses, is_carried);
                axes.push(Axis { sums, lengths: spans.map(|span| span.length), mask });
            }
        }
        let Some(budget) = self.budget.checked_sub(self.threads.count()) else { return true };
        self.budget = budget;
        let reaching = accesses.map(|access| self.threads.reaching(access));
        let lanes = self.threads.lanes as usize;
        let warps = (0..self.threads.count()).step_by(lanes);
        let mut distinct = warps.filter(|&first| !repeats_warp_before(&axes, &reaching, first, lanes));
        distinct.any(|first| warp_meets(&axes, &reaching, first, lanes))
    }

    /// Whether one access to shared memory ends before the other can start, in any threads at all.
    pub fn are_apart_in_shared(&self, first: Value, second: Value) -> bool {
        are_disjoint([first, second].map(|access| self.shared_ranges[access].clone()))
    }

    fn known_bits_of_difference(&self, sums: &[Rc<Sum>; 2], accesses: [Value; 2], is_carried: bool) -> u32 {
        let mut low_zeros = 32;
        for (own, other) in [(&sums[0], &sums[1]), (&sums[1], &sums[0])] {
            for &(term, factor) in &own.terms {
                if other.terms.contains(&(term, factor)) && self.is_same_in_both(term, accesses, is_carried) {
                    continue;
                }
                let zeros = match term {
                    Term::Value(value) => self.known_bits[value].low_zeros,
                    Term::Progress { low_zeros, .. } => low_zeros,
                };
                low_zeros = low_zeros.min(zeros + factor.trailing_zeros());
            }
        }
        u32::MAX.checked_shr(32 - low_zeros).unwrap_or(0)
    }

    /// Whether a term has one value in all lanes, at both accesses.
    fn is_same_in_both(&self, term: Term, accesses: [Value; 2], is_carried: bool) -> bool {
        let (definition, is_uniform) = match term {
            Term::Value(value) => (value, !self.uniformity.diverges(value)),
            Term::Progress { phi, .. } => (phi, true),
        };
        // In a loop it is one value only within one iteration.
        let is_one_instance = self.regions.innermost_loop(definition).is_none_or(|header| {
            !is_carried && accesses.iter().all(|&access| self.regions.loops(access).any(|around| around == header))
        });
        is_uniform && is_one_instance
    }

    fn sum(&mut self, address: Value) -> Rc<Sum> {
        if let Some(known) = self.sums.get(&address) {
            return known.clone();
        }
        let mut sum = Sum { own: vec![0; self.threads.count()], terms: Vec::new() };
        let mut pending = vec![(address, 1u32)];
        let mut steps_left = MAX_STEPS;
        let mut constant_part = 0u32;
        while let Some((value, factor)) = pending.pop() {
            if let Some(bits) = self.function.constant(value) {
                constant_part = constant_part.wrapping_add((bits as u32).wrapping_mul(factor));
                continue;
            }
            if let Some(values) = self.threads.values(value) {
                for (own, &bits) in sum.own.iter_mut().zip(values.iter()) {
                    *own = own.wrapping_add((bits as u32).wrapping_mul(factor));
                }
                continue;
            }
            steps_left = steps_left.saturating_sub(1);
            let inst = &self.function[value];
            let constant = || self.function.constant(inst.arg(1));
            match inst.op {
                _ if steps_left == 0 => sum.terms.push((Term::Value(value), factor)),
                Op::IAdd => pending.extend([(inst.arg(0), factor), (inst.arg(1), factor)]),
                Op::ISub => pending.extend([(inst.arg(0), factor), (inst.arg(1), factor.wrapping_neg())]),
                Op::Or if self.has_disjoint_bits(value) => {
                    pending.extend([(inst.arg(0), factor), (inst.arg(1), factor)])
                }
                Op::IMul if let Some(by) = constant() => pending.push((inst.arg(0), factor.wrapping_mul(by as u32))),
                Op::Shl if let Some(count @ ..32) = constant() => pending.push((inst.arg(0), factor << count)),
                // These keep the low word.
                Op::ZExt | Op::SExt | Op::Low | Op::Pack | Op::Bitcast => pending.push((inst.arg(0), factor)),
                Op::Phi if let Some(low_zeros) = self.low_zeros_of_steps(value) => {
                    sum.terms.push((Term::Progress { phi: value, low_zeros }, factor));
                    pending.push((self.function.operands(value)[0], factor));
                }
                _ => sum.terms.push((Term::Value(value), factor)),
            }
        }
        for own in &mut sum.own {
            *own = own.wrapping_add(constant_part);
        }
        sum.terms.sort_unstable();
        sum.terms.dedup_by(|later, kept| {
            let is_same = later.0 == kept.0;
            if is_same {
                kept.1 = kept.1.wrapping_add(later.1);
            }
            is_same
        });
        self.sums.entry(address).or_insert(Rc::new(sum)).clone()
    }

    /// Whether an `or` is an addition, since one operand fits in the other's low zero bits.
    fn has_disjoint_bits(&self, or: Value) -> bool {
        let [x, y] = [0, 1].map(|index| self.known_bits[self.function[or].arg(index)]);
        let fits_below = |low: KnownBits, high: KnownBits| u64::from(low.max) >> high.low_zeros == 0;
        self.function.ty(or) == Type::I32 && (fits_below(x, y) || fits_below(y, x))
    }

    /// For an induction variable, to which every back edge adds one step that all lanes share: that step's low zeros.
    fn low_zeros_of_steps(&self, phi: Value) -> Option<u32> {
        let function = self.function;
        let (&next, others) = function.operands(phi).get(1..)?.split_first()?;
        let sum = &function[next];
        let is_header_phi = function[self.regions.join_of(phi)].op == Op::Loop;
        if !is_header_phi || sum.op != Op::IAdd || others.iter().any(|&other| other != next) {
            return None;
        }
        let step = match sum.args() {
            &[x, step] | &[step, x] if x == phi => step,
            _ => return None,
        };
        (!self.uniformity.diverges(step)).then(|| self.known_bits[step].low_zeros)
    }
}

/// Whether the warp that starts at this thread does what the one before it does, only moved in memory. Most do.
fn repeats_warp_before(axes: &[Axis], reaching: &[ThreadSet; 2], first: usize, lanes: usize) -> bool {
    let Some(before) = first.checked_sub(lanes) else { return false };
    let warp = first..(first + lanes).min(reaching[0].len());
    let is_moved = |axis: &Axis| {
        let distance = axis.sums[0].own[first].wrapping_sub(axis.sums[0].own[before]);
        axis.sums.iter().all(|sum| {
            let pairs = sum.own[warp.clone()].iter().zip(&sum.own[before..]);
            pairs.fold(true, |all, (own, earlier)| all & (own.wrapping_sub(*earlier) == distance))
        })
    };
    reaching.iter().all(|threads| threads[before..].starts_with(&threads[warp.clone()])) && axes.iter().all(is_moved)
}

/// Whether two different lanes of the warp that starts at this thread overlap on every axis.
fn warp_meets(axes: &[Axis], reaching: &[ThreadSet; 2], first: usize, lanes: usize) -> bool {
    let warp = first..(first + lanes).min(reaching[0].len());
    let mut in_second = [0; MAX_WARP_LANES];
    for (entry, &reaches) in in_second.iter_mut().zip(&reaching[1][warp.clone()]) {
        *entry = reaches.into();
    }
    warp.clone().filter(|&thread| reaching[0][thread]).any(|one| {
        let mut others = in_second;
        let others = &mut others[..warp.len()];
        others[one - first] = 0;
        for axis in axes {
            axis.keep_overlapping(one, first, others);
        }
        others.iter().sum::<u32>() != 0
    })
}
