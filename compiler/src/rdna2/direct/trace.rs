//! Follows a lane that is awake through the segments, and decides where it branches and where it sleeps.
//!
//! This is an optimistic forward dataflow analysis. A *sweep* visits the segments in order, and assumes that no loop changes
//! a slot until a back edge shows that it does. Sweeps repeat until one finds nothing new.
//!
//! Where a lane's bit of EXEC is not known, the lane *splits*: it goes on with the bit set, or sleeps. If it cannot sleep,
//! that bit becomes a *predicate*, under which the lane runs the code whether it is active or not.

use shaderlift_ir::Stage;

use super::bit::{Bit, FALSE, TRUE, meet};
use super::segments::{Operation, Segments, Successors, slot};
use super::sleep::{Sleep, Walker};
use super::{Waking, WokenBit};
use crate::rdna2::decode::Operand;
use crate::rdna2::setup::WaveSetup;
use crate::rdna2::table::Logic;

/// Each sweep carries a change once round the loops.
const MAX_SWEEPS: usize = 12;
/// How many conjunctions deep the operands of a bit that is set are taken to be set.
const MAX_INFERENCE_DEPTH: u32 = 4;

/// A lane's way to its next segment.
pub enum Edge {
    Awake(usize),
    Asleep(usize, Waking),
    AsleepToTheEnd,
}

pub enum Ending {
    Exit,
    Jump(Edge),
    /// The first edge is for a condition that holds.
    Branch(Edge, Edge),
}

/// What a lane does in a segment. [`super::Code`] explains the fields.
pub struct Visit {
    /// If the lane splits at the segment's start, the edge that it takes when it is inactive.
    pub split: Option<Edge>,
    pub known_bits: Vec<(Operand, bool)>,
    pub premise: Option<usize>,
    pub tested_mask: Option<Operand>,
    pub ending: Ending,
}

pub struct Trace {
    /// Indexed by segment. A segment in which no lane is ever awake has none.
    pub visits: Vec<Option<Visit>>,
    pub is_slept_through: Vec<bool>,
}

/// What is known of a variable.
#[derive(Clone, Copy, Default)]
struct Variable {
    /// Two bits whose conjunction it is.
    factors: Option<[Bit; 2]>,
    /// Whether it is a predicate, and whether its opposite is.
    is_predicate: [bool; 2],
    /// For a value of [`slot::PREMISE`], the segment of the split that it stands for.
    split: Option<usize>,
}

struct Tracer<'a> {
    segments: &'a Segments,
    walker: Walker<'a>,
    /// The slots that change on a back edge to each segment.
    variant_slots: Vec<Vec<usize>>,
    has_converged: bool,
    variables: Vec<Variable>,
    /// Whether a pixel was covered at the launch.
    coverage: Bit,
    /// The bits at the start of each segment. They are empty until an edge leads there.
    entries: Vec<Vec<Bit>>,
    present: usize,
    /// Whether it has become plain that the lanes must stay together.
    needs_wave: bool,
}

impl Trace {
    pub fn of(setup: &WaveSetup, segments: &Segments) -> Option<Self> {
        let count = segments.list.len();
        let mut tracer = Tracer {
            segments,
            walker: Walker::new(segments),
            variant_slots: vec![Vec::new(); count],
            has_converged: false,
            variables: Vec::new(),
            coverage: TRUE,
            entries: vec![Vec::new(); count],
            present: 0,
            needs_wave: false,
        };
        let visits = (0..MAX_SWEEPS).find_map(|_| tracer.sweep())?;

        // The lanes that a partial wave lacks are not launched, so they must never wake.
        if let Stage::Compute { size } = setup.stage
            && !size.iter().product::<u32>().is_multiple_of(setup.lanes)
        {
            let mut bits = segments.unknown_bits();
            bits[slot::EXEC] = FALSE;
            tracer.needs_wave |= tracer.walker.walk(None, &[0], &bits)?.wakes_at.is_some();
        }
        let is_found = !tracer.needs_wave && !tracer.walker.is_exhausted();
        is_found.then_some(Self { visits, is_slept_through: tracer.walker.is_slept_through })
    }
}

impl Tracer<'_> {
    /// Returns the visits, unless another sweep is needed.
    fn sweep(&mut self) -> Option<Vec<Option<Visit>>> {
        self.has_converged = true;
        self.needs_wave = false;
        self.variables.clear();
        self.walker.forget_sleeps();
        for entry in &mut self.entries {
            entry.clear();
        }
        if self.segments.has_helpers {
            self.coverage = self.add_variable(Variable { is_predicate: [true, false], ..Variable::default() });
        }
        self.entries[0] = self.segments.unknown_bits();
        self.entries[0][slot::EXEC] = self.coverage;
        let visits = (0..self.entries.len()).map(|index| self.visit(index)).collect();
        self.has_converged.then_some(visits)
    }

    fn add_variable(&mut self, variable: Variable) -> Bit {
        self.variables.push(variable);
        Bit::variable(self.variables.len() - 1)
    }

    fn visit(&mut self, index: usize) -> Option<Visit> {
        if self.entries[index].is_empty() {
            return None;
        }
        self.present = index;
        let segment = &self.segments.list[index];
        let mut bits = std::mem::take(&mut self.entries[index]);
        for &slot in &self.variant_slots[index] {
            bits[slot] = Bit::Unknown;
        }
        for bit in bits[slot::PREMISE..].iter_mut().filter(|bit| **bit == Bit::Unknown) {
            *bit = self.add_variable(Variable::default());
        }
        if segment.is_loop_header {
            self.entries[index].clone_from(&bits);
        }

        let split = self.split(&mut bits);
        let premise = self.split_of(bits[slot::PREMISE]);
        // The builder finds most constants by itself, but not those that a loop carries.
        let told = slot::EXEC..if segment.is_loop_header { bits.len() } else { slot::EXEC + 1 };
        let known = |slot: usize| match bits[slot] {
            Bit::Known(truth) => Some((self.segments.register(slot), truth)),
            _ => None,
        };
        let known_bits = told.filter_map(known).collect();
        self.run_steps(&mut bits);
        let (ending, tested) = match segment.successors {
            Successors::None => (Ending::Exit, None),
            Successors::One(next) => (Ending::Jump(self.go_to(next, &bits)), None),
            Successors::Two { vote, if_set, if_clear } => self.branch(vote, [if_set, if_clear], bits),
        };
        let tested_mask = tested.map(|slot| self.segments.register(slot));
        Some(Visit { split, known_bits, premise, tested_mask, ending })
    }

    fn split_of(&self, premise: Bit) -> Option<usize> {
        let Bit::Literal { variable, .. } = premise else { return None };
        self.variables[variable as usize].split
    }

    fn run_steps(&mut self, bits: &mut [Bit]) {
        let segments = self.segments;
        for step in segments.steps(&segments.list[self.present]) {
            let x = bits[step.sources[0]];
            let y = bits[step.sources[1]];
            bits[step.destination] = match (step.result(bits), step.operation) {
                // No quad is launched without a covered pixel.
                (_, Operation::WholeQuads) if x == self.coverage => TRUE,
                (Bit::Unknown, operation) if step.destination != slot::SCC => {
                    let factors = match operation {
                        Operation::Logic(Logic::And) => Some([x, y]),
                        Operation::Logic(Logic::AndNot1) => Some([!x, y]),
                        Operation::Logic(Logic::AndNot2) => Some([x, !y]),
                        _ => None,
                    };
                    self.add_variable(Variable { factors, ..Variable::default() })
                }
                (result, _) => result,
            };
        }
    }

    /// Splits the lane at the start of the present segment, if its bit of EXEC is not known and it can sleep. Returns the
    /// edge of the inactive lane, and leaves the active one's bits.
    fn split(&mut self, bits: &mut [Bit]) -> Option<Edge> {
        let exec @ Bit::Literal { variable, is_negated } = bits[slot::EXEC] else { return None };
        let polarity = usize::from(is_negated);
        let is_predicate = self.variables[variable as usize].is_predicate[polarity];
        let segment = &self.segments.list[self.present];
        // The `else` of a split under a predicate narrows EXEC to that same predicate, and there the quad has parted.
        if (is_predicate && !segment.follows_narrowing) || segment.precedes_skip {
            return None;
        }
        let mut inactive = bits.to_vec();
        self.assume(!exec, &mut inactive, false, 0);
        inactive[slot::EXEC] = FALSE;
        let Some(sleep) = self.walker.walk(None, &[self.present], &inactive).filter(|sleep| !sleep.passes_barrier)
        else {
            self.variables[variable as usize].is_predicate[polarity] = true;
            return None;
        };
        let edge = self.sleep(&sleep, &inactive);

        self.assume(exec, bits, false, MAX_INFERENCE_DEPTH);
        bits[slot::EXEC] = TRUE;
        if self.split_of(bits[slot::PREMISE]).is_none() {
            bits[slot::PREMISE] = self.add_variable(Variable { split: Some(self.present), ..Variable::default() });
        }
        Some(edge)
    }

    /// Notes that a bit is set. A predicate is left as it is unless `decides_predicates`, so that it is still the same
    /// variable where the lanes meet again.
    fn assume(&self, fact: Bit, bits: &mut [Bit], decides_predicates: bool, depth: u32) {
        let Bit::Literal { variable, is_negated } = fact else { return };
        let Variable { factors, is_predicate, .. } = self.variables[variable as usize];
        if decides_predicates || is_predicate == [false; 2] {
            for bit in bits.iter_mut().filter(|bit| **bit == fact || **bit == !fact) {
                *bit = Bit::Known(*bit == fact);
            }
        }
        for factor in factors.filter(|_| !is_negated && depth > 0).into_iter().flatten() {
            self.assume(factor, bits, decides_predicates, depth - 1);
        }
    }

    /// Returns how the present segment ends, and the slot of the lane's own bit if the branch tests that.
    fn branch(
        &mut self,
        vote: usize,
        targets @ [if_set, if_clear]: [usize; 2],
        bits: Vec<Bit>,
    ) -> (Ending, Option<usize>) {
        let runs_alone = self.segments.runs_alone(self.present);
        let ending = match bits[vote] {
            TRUE => Ending::Jump(self.go_to(if_set, &bits)),
            FALSE if runs_alone => Ending::Jump(self.go_to(if_clear, &bits)),
            // A lane that has taken itself out of a loop's mask only waits, whether or not any other is left.
            FALSE if let Some(edge) = self.try_to_sleep(&targets, &bits) => Ending::Jump(edge),
            own @ Bit::Literal { .. } if runs_alone => {
                let mut set = bits.clone();
                let mut clear = bits;
                let never_rejoins = self.ends_wave(if_clear);
                self.assume(own, &mut set, never_rejoins, MAX_INFERENCE_DEPTH);
                self.assume(!own, &mut clear, never_rejoins, MAX_INFERENCE_DEPTH);
                return (Ending::Branch(self.go_to(if_set, &set), self.go_to(if_clear, &clear)), Some(vote));
            }
            _ => {
                self.needs_wave |= vote == slot::EXEC && !self.segments.is_pixel;
                Ending::Branch(self.go_to(if_set, &bits), self.go_to(if_clear, &bits))
            }
        };
        (ending, None)
    }

    /// Whether a segment is the start of a block after which the wave ends.
    fn ends_wave(&self, index: usize) -> bool {
        let is_cut = |index: &usize| {
            let segment = &self.segments.list[*index];
            segment.writes_exec && matches!(segment.successors, Successors::One(next) if next == index + 1)
        };
        let last = (index..).find(|index| !is_cut(index)).unwrap_or(index);
        matches!(self.segments.list[last].successors, Successors::None)
    }

    fn go_to(&mut self, next: usize, bits: &[Bit]) -> Edge {
        if bits[slot::EXEC] == FALSE
            && let Some(edge) = self.try_to_sleep(&[next], bits)
        {
            return edge;
        }
        self.arrive(next, bits);
        Edge::Awake(next)
    }

    /// Lets a lane sleep that was active until now.
    ///
    /// The accesses that it sleeps through would then lie in another arm than its own, and nothing would keep the order in
    /// which the wave makes them. So it stays awake if that order can matter.
    fn try_to_sleep(&mut self, starts: &[usize], bits: &[Bit]) -> Option<Edge> {
        let sleep = self.walker.walk(Some(self.present), starts, bits)?;
        let needs_order = sleep.passes_barrier || (sleep.passes_memory && self.segments.writes_memory);
        (!needs_order).then(|| self.sleep(&sleep, bits))
    }

    /// Takes a lane with these bits to where it wakes.
    fn sleep(&mut self, sleep: &Sleep, before: &[Bit]) -> Edge {
        self.walker.note_slept(sleep);
        let Some(next) = sleep.wakes_at else { return Edge::AsleepToTheEnd };
        let mut changed = Vec::new();
        for (slot, &bit) in sleep.bits.iter().enumerate().skip(slot::EXEC) {
            let woken = match bit {
                Bit::Known(_) if bit == before[slot] => continue,
                Bit::Known(truth) => WokenBit::Known(truth),
                _ if bit == Bit::variable(slot) => continue,
                Bit::Literal { variable, is_negated } => {
                    WokenBit::Copy { of: self.segments.register(variable as usize), is_negated }
                }
                Bit::Unknown => WokenBit::Opaque,
            };
            changed.push((self.segments.register(slot), woken));
        }
        let mut after: Vec<Bit> = sleep.bits.iter().map(|bit| bit.substituted(|slot| before[slot])).collect();
        // The lifter has no bit for a vote that the lane slept through, so only a known one can be used.
        if !matches!(after[slot::SCC], Bit::Known(_)) {
            after[slot::SCC] = Bit::Unknown;
        }
        self.arrive(next, &after);
        Edge::Asleep(next, Waking { written: sleep.written, bits: changed })
    }

    fn arrive(&mut self, next: usize, bits: &[Bit]) {
        let entry = &mut self.entries[next];
        if next > self.present {
            if entry.is_empty() {
                entry.extend_from_slice(bits);
            } else {
                meet(entry, bits);
            }
            return;
        }
        // A segment that a lane first reaches in a later iteration is too rare to follow.
        self.needs_wave |= entry.is_empty();
        let variant = &mut self.variant_slots[next];
        for (slot, (assumed, actual)) in entry.iter().zip(bits).enumerate() {
            if assumed != actual && *assumed != Bit::Unknown && !variant.contains(&slot) {
                variant.push(slot);
                self.has_converged = false;
            }
        }
    }
}
