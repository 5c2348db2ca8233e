//! Follows a lane that does nothing, along every way that the other lanes could take the wave, until EXEC wakes it.
//!
//! Each such *walk* is a forward dataflow analysis, whose variable `n` is the bit that slot `n` had at the start. A walk
//! leaves its bits at each segment that it passes. A later walk that arrives there with bits that say as much or more
//! takes the earlier one's result. So a row of early exits is followed once, and not once for each exit.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use super::bit::{Bit, FALSE, TRUE, meet};
use super::segments::{Segments, Successors, slot};
use crate::rdna2::survey::SgprSet;

/// How often all walks together may pass the average segment. Each level of nested masks takes a pass or two.
const MAX_PASSES: usize = 128;

/// The result of a walk.
#[derive(Default)]
pub struct Sleep {
    /// The segment at whose start the lane wakes, unless it sleeps until the wave ends.
    pub wakes_at: Option<usize>,
    /// Its bits there. They are empty while no way has ended.
    pub bits: Vec<Bit>,
    pub written: SgprSet,
    pub passes_memory: bool,
    pub passes_barrier: bool,
    /// The last segment from which it went back round a loop.
    last_latch: Option<usize>,
    /// The number of its walk, the segments that this passed, and the earlier walks whose results it took.
    walk: usize,
    passed: Vec<usize>,
    taken_over: Vec<usize>,
}

/// What the last walk that passed a segment knew at its start.
#[derive(Clone)]
struct Footprint {
    walk: usize,
    bits: Vec<Bit>,
}

pub struct Walker<'a> {
    segments: &'a Segments,
    footprints: Vec<Option<Footprint>>,
    /// The result of each finished walk. The present walk's number is the next.
    results: Vec<Option<Rc<Sleep>>>,
    present: Sleep,
    worklist: BinaryHeap<Reverse<usize>>,
    /// Whether each walk's segments are marked in `is_slept_through`.
    is_noted: Vec<bool>,
    /// Whether any lane may sleep through each segment.
    pub is_slept_through: Vec<bool>,
    passes_left: usize,
}

impl<'a> Walker<'a> {
    pub fn new(segments: &'a Segments) -> Self {
        let count = segments.list.len();
        Self {
            segments,
            footprints: vec![None; count],
            results: Vec::new(),
            present: Sleep::default(),
            worklist: BinaryHeap::new(),
            is_noted: Vec::new(),
            is_slept_through: vec![false; count],
            passes_left: MAX_PASSES * count,
        }
    }

    /// Whether the walks have passed their limit, after which each fails.
    pub fn is_exhausted(&self) -> bool {
        self.passes_left == 0
    }

    /// Follows a lane from each of `starts`, to which it comes `from` a segment unless it is there already.
    ///
    /// Returns `None` if it may have to act, or may wake at several places.
    pub fn walk(&mut self, from: Option<usize>, starts: &[usize], bits: &[Bit]) -> Option<Rc<Sleep>> {
        let initial = |(slot, &bit): (usize, &Bit)| match bit {
            Bit::Known(_) => bit,
            _ if slot < slot::PREMISE => Bit::Unknown,
            _ => Bit::variable(slot),
        };
        self.worklist.clear();
        self.present.walk = self.results.len();
        let has_ended = self.follow(from, starts, bits.iter().enumerate().map(initial).collect()).is_some();
        let sleep = std::mem::take(&mut self.present);
        // A lane that woke in a later iteration of a loop would be out of step with those that stayed awake.
        let is_in_step = sleep.wakes_at.is_none() || sleep.last_latch < sleep.wakes_at;
        let result = (has_ended && is_in_step && !sleep.bits.is_empty()).then(|| Rc::new(sleep));
        self.is_noted.push(false);
        self.results.push(result.clone());
        result
    }

    /// Notes that a lane does sleep as a walk has found.
    pub fn note_slept(&mut self, sleep: &Sleep) {
        let mut pending = vec![sleep];
        while let Some(sleep) = pending.pop() {
            if !std::mem::replace(&mut self.is_noted[sleep.walk], true) {
                for &segment in &sleep.passed {
                    self.is_slept_through[segment] = true;
                }
                pending.extend(sleep.taken_over.iter().filter_map(|&walk| self.results[walk].as_deref()));
            }
        }
    }

    pub fn forget_sleeps(&mut self) {
        self.is_noted.fill(false);
        self.is_slept_through.fill(false);
    }

    fn follow(&mut self, from: Option<usize>, starts: &[usize], mut bits: Vec<Bit>) -> Option<()> {
        for &start in starts {
            match from {
                Some(from) => self.take_edge(from, start, &bits)?,
                None => self.arrive(start, &bits)?,
            }
        }
        while let Some(Reverse(index)) = self.worklist.pop() {
            if self.worklist.peek() != Some(&Reverse(index)) {
                bits.clone_from(&self.footprints[index].as_ref()?.bits);
                self.pass(index, &mut bits)?;
            }
        }
        Some(())
    }

    fn pass(&mut self, index: usize, bits: &mut [Bit]) -> Option<()> {
        self.passes_left = self.passes_left.checked_sub(1)?;
        let segment = &self.segments.list[index];
        if segment.needs_every_pixel || (segment.has_vector_work && bits[slot::EXEC] != FALSE) {
            return None;
        }
        self.present.passed.push(index);
        self.present.written |= segment.written;
        self.present.passes_memory |= segment.accesses_memory;
        self.present.passes_barrier |= segment.has_barrier;
        for step in self.segments.steps(segment) {
            bits[step.destination] = step.result(bits);
        }

        match segment.successors {
            Successors::None => self.wake(None, bits),
            Successors::One(next) if segment.writes_exec && bits[slot::EXEC] != FALSE => self.wake(Some(next), bits),
            Successors::One(next) => self.take_edge(index, next, bits),
            Successors::Two { vote, if_set, if_clear } => {
                if bits[vote] != FALSE || !self.segments.runs_alone(index) {
                    self.take_edge(index, if_set, bits)?;
                }
                if bits[vote] != TRUE {
                    self.take_edge(index, if_clear, bits)?;
                }
                Some(())
            }
        }
    }

    fn take_edge(&mut self, from: usize, to: usize, bits: &[Bit]) -> Option<()> {
        if to <= from {
            self.present.last_latch = self.present.last_latch.max(Some(from));
        }
        self.arrive(to, bits)
    }

    fn arrive(&mut self, index: usize, bits: &[Bit]) -> Option<()> {
        let walk = self.results.len();
        match &mut self.footprints[index] {
            Some(own) if own.walk == walk => {
                if !meet(&mut own.bits, bits) {
                    return Some(());
                }
            }
            Some(earlier) => {
                if let Some(values) = instance_of(&earlier.bits, bits) {
                    let result = self.results[earlier.walk].clone()?;
                    return self.take_over(&result, &values);
                }
                earlier.walk = walk;
                earlier.bits.copy_from_slice(bits);
            }
            none => *none = Some(Footprint { walk, bits: bits.to_vec() }),
        }
        self.worklist.push(Reverse(index));
        Some(())
    }

    /// Ends a way as an earlier walk ended, whose variables have these values.
    fn take_over(&mut self, earlier: &Sleep, values: &[Option<Bit>]) -> Option<()> {
        self.present.taken_over.push(earlier.walk);
        self.present.last_latch = self.present.last_latch.max(earlier.last_latch);
        self.present.written |= earlier.written;
        self.present.passes_memory |= earlier.passes_memory;
        self.present.passes_barrier |= earlier.passes_barrier;
        let value_of = |variable: usize| values[variable].unwrap_or(Bit::Unknown);
        let bits: Vec<Bit> = earlier.bits.iter().map(|bit| bit.substituted(value_of)).collect();
        self.wake(earlier.wakes_at, &bits)
    }

    fn wake(&mut self, at: Option<usize>, bits: &[Bit]) -> Option<()> {
        let sleep = &mut self.present;
        if sleep.bits.is_empty() {
            sleep.wakes_at = at;
            sleep.bits = bits.to_vec();
        }
        meet(&mut sleep.bits, bits);
        (sleep.wakes_at == at && (at.is_none() || sleep.bits[slot::EXEC] != Bit::Unknown)).then_some(())
    }
}

/// Returns values for the variables of `general` that turn it into `special`, if there are any.
fn instance_of(general: &[Bit], special: &[Bit]) -> Option<Vec<Option<Bit>>> {
    let pairs = || general.iter().copied().zip(special.iter().copied());
    if pairs().any(|(general, special)| matches!(general, Bit::Known(_)) && general != special) {
        return None;
    }
    let mut values = vec![None; general.len()];
    for (general, special) in pairs() {
        let Bit::Literal { variable, is_negated } = general else { continue };
        let value = special.negated_if(is_negated);
        let earlier = values[variable as usize].replace(value);
        if earlier.is_some_and(|earlier| earlier != value || value == Bit::Unknown) {
            return None;
        }
    }
    Some(values)
}
