//! Recovers samples with explicit gradients from the code that emulates them.
//!
//! The hardware has no gradients for volumes, cubes and depth. So for each lane of a quad, which is here called the
//! *owner*, the guest's compiler writes:
//!
//! ```text
//! SAM               // Wakes all four lanes.
//! SHFL, FSWZADD     // Spreads the owner's coordinates, plus its gradients, over them.
//! TEX               // Samples with implicit derivatives.
//! RAM               // Puts the idle lanes back to sleep.
//! MOV.L1            // Lets the owner alone keep the result.
//! ```
//!
//! Ampere has BMOV in the place of SAM and RAM.
//!
//! Hosts cannot wake idle lanes. But what the owner keeps depends on its own values only. So at the MOV, the other
//! lanes' work is evaluated symbolically in terms of those values, which yields one sample with gradients.

use std::ops::Range;

use rustc_hash::FxHashMap;
use shaderlift_ir::{ImageAccess, ImageOperands, Immediate, Op, Role, Stage, System, Type, Value};

use super::{Idiom, Lifter};

/// The number of definitions that are followed back from a MOV.
const MAX_DEPTH: u32 = 64;
/// The number that are followed to see whether a value comes from the lane's number.
const MAX_LANE_NUMBER_DEPTH: u32 = 6;
const QUAD_LANES: u8 = 4;

/// An operation with its operands, by which equal ones are found.
type Expression = (Op, Type, Immediate, [Value; 3]);

#[derive(Clone, Copy)]
struct Sample {
    result: Value,
    access: ImageAccess,
    operands: ImageOperands,
}

impl Sample {
    fn reads_same_as(&self, other: &Self) -> bool {
        self.access == other.access && self.operands.iter().eq(other.operands.iter())
    }
}

/// What has been done with all four lanes awake.
#[derive(Default)]
pub(crate) struct AwakeQuads {
    /// The guest offsets from each SAM to its RAM, sorted. Compilers reuse what an earlier sample spread.
    spans: Vec<Range<u32>>,
    /// The offset of the SAM that has had no RAM yet.
    awake_since: Option<u32>,
    /// The number of SAMs that the fields below cover. They are those of one gradient sample, within a block.
    wakes: u8,
    samples: Vec<Sample>,
    /// What has been built again. The four lanes come to the same values, and so to one sample.
    arithmetic: FxHashMap<Expression, Value>,
    gradient_samples: Vec<Sample>,
    /// The answers of [`Lifter::in_lane`], by value, lane and owner. The three are packed, which is quicker to hash.
    in_lanes: FxHashMap<u64, Option<Value>>,
}

impl AwakeQuads {
    pub fn is_awake(&self) -> bool {
        self.awake_since.is_some()
    }

    #[inline]
    pub fn forget(&mut self) {
        if self.wakes > 0 {
            self.wakes = 0;
            self.samples.clear();
            self.arithmetic.clear();
            self.gradient_samples.clear();
            self.in_lanes.clear();
        }
    }

    fn covers(&self, offset: u32) -> bool {
        let before = &self.spans[..self.spans.partition_point(|span| span.start <= offset)];
        before.last().is_some_and(|span| span.contains(&offset))
    }

    pub fn record_sample(&mut self, result: Value, access: ImageAccess, operands: ImageOperands) {
        self.samples.push(Sample { result, access, operands });
    }
}

impl Lifter<'_> {
    /// Lifts SAM.
    pub fn wake_quad(&mut self) {
        self.restore_quad();
        if self.quads.wakes == QUAD_LANES {
            self.quads.forget();
        }
        self.quads.wakes += 1;
        self.quads.awake_since = Some(self.b.offset());
    }

    /// Lifts RAM. The end of a block that lacks one counts as one.
    pub fn restore_quad(&mut self) {
        let Some(start) = self.quads.awake_since.take() else { return };
        let span = start..self.b.offset();
        let spans = &mut self.quads.spans;
        if let Err(place) = spans.binary_search_by_key(&start, |span| span.start) {
            spans.insert(place, span.clone());
        }
        // Outside any branch these stages have whole quads.
        if self.is_nested || !matches!(self.module.stage, Stage::Fragment(_) | Stage::Compute { .. }) {
            // What was spread for a sample may linger in registers, and matters only if the sample is kept.
            let is_sampling =
                self.quads.samples.last().is_some_and(|last| span.contains(&self.b.def(last.result).offset));
            let ops: &[Op] = if is_sampling { &[Op::Sample] } else { &[Op::QuadBroadcast, Op::QuadSwap] };
            self.record_loss_if_live(span, ops, "work is spread over a quad whose other lanes may be idle");
        }
    }

    /// Returns `new` in the quad's lanes of the mask, and `old` in the others.
    pub(super) fn merge_lanes(&mut self, mask: u32, new: Value, old: Value) -> Value {
        let b = self.b;
        let (mut lanes, rest) = match self.idioms.find(self.without_cast(old)) {
            Some(Idiom::ByLane { lanes, rest }) => (lanes, rest),
            _ => ([None; 4], old),
        };
        for lane in (0..QUAD_LANES).filter(|lane| mask & 1 << lane != 0) {
            lanes[usize::from(lane)] = Some(self.in_owner_terms(new, lane));
        }
        let mut merged = match lanes {
            [Some(first), Some(_), Some(_), Some(_)] => first,
            // When one lane is left, `rest` is that lane's own value.
            [None, Some(_), Some(_), Some(_)] => self.in_owner_terms(rest, 0),
            [Some(_), None, Some(_), Some(_)] => self.in_owner_terms(rest, 1),
            [Some(_), Some(_), None, Some(_)] => self.in_owner_terms(rest, 2),
            [Some(_), Some(_), Some(_), None] => self.in_owner_terms(rest, 3),
            _ => rest,
        };
        for (lane, value) in (0u32..).zip(lanes) {
            if let Some(value) = value {
                merged = self.select_word(b.ieq(b.system(System::QuadLane), lane), value, merged);
            }
        }
        self.idioms.record(self.without_cast(merged), Idiom::ByLane { lanes, rest });
        merged
    }

    /// Returns a value that equals `value` in the quad's lane `owner`. If possible, it needs no other lane.
    fn in_owner_terms(&mut self, value: Value, owner: u8) -> Value {
        if self.quads.wakes == 0 {
            return value;
        }
        self.in_lane(value, owner, owner, 0).unwrap_or(value)
    }

    /// Returns what `value` is in `lane`, computed from the values of the lane `owner` alone.
    #[inline(always)]
    fn in_lane(&mut self, value: Value, lane: u8, owner: u8, depth: u32) -> Option<Value> {
        if matches!(self.b.op(value), Op::Const | Op::Undef) {
            return Some(value);
        }
        let key = u64::from(value.as_u32()) << 4 | u64::from(lane << 2 | owner);
        if let Some(&known) = self.quads.in_lanes.get(&key) {
            return known;
        }
        let found = if depth < MAX_DEPTH { self.evaluate_in_lane(value, lane, owner, depth) } else { None };
        self.quads.in_lanes.insert(key, found);
        found
    }

    #[inline(never)]
    fn evaluate_in_lane(&mut self, value: Value, lane: u8, owner: u8, depth: u32) -> Option<Value> {
        let b = self.b;
        let def = self.b.def(value);
        match (def.op, def.immediate) {
            (_, Immediate::System(System::QuadLane)) => Some(b.i32(lane.into())),
            _ if lane == owner && !self.is_quad_work(value) => Some(value),
            (Op::QuadBroadcast, Immediate::Index(source)) => self.in_lane(def.arg(0), source, owner, depth + 1),
            (Op::Sample, _) if lane == 0 => self.gradient_sample(value, owner, depth + 1),
            (Op::System | Op::Input | Op::InputAtCentroid | Op::Call | Op::Vector, _) => {
                (lane == owner).then_some(value)
            }
            (op, immediate) if op.is_pure() => {
                // An arm that this lane does not take may need other lanes, so it is not evaluated.
                if op == Op::Select {
                    let condition = self.in_lane(def.arg(0), lane, owner, depth + 1)?;
                    if let Some(holds) = b.known(condition) {
                        let arm = if holds != 0 { def.arg(1) } else { def.arg(2) };
                        return self.in_lane(arm, lane, owner, depth + 1);
                    }
                }
                let mut operands = [value; 3];
                let count = def.args().len();
                for (new, &old) in operands.iter_mut().zip(def.args()) {
                    *new = self.in_lane(old, lane, owner, depth + 1)?;
                }
                let filler = operands[0];
                operands[count..].fill(filler);
                Some(self.rebuilt(op, def.ty, immediate, operands, count))
            }
            _ => (lane == owner).then_some(value),
        }
    }

    fn is_quad_work(&self, value: Value) -> bool {
        self.quads.covers(self.b.def(value).offset) || self.is_by_quad_lane(value, MAX_LANE_NUMBER_DEPTH)
    }

    /// Returns whether a value is computed from the lane's number.
    ///
    /// Its offset does not tell, since the builder reuses such values from the first FSWZADD that needed them.
    fn is_by_quad_lane(&self, value: Value, depth_left: u32) -> bool {
        let def = self.b.def(value);
        if def.immediate == Immediate::System(System::QuadLane) {
            return true;
        }
        let may_be = depth_left > 0 && def.op.is_pure() && (!def.ty.is_float() || def.op == Op::Select);
        may_be && def.args().iter().any(|&operand| self.is_by_quad_lane(operand, depth_left - 1))
    }

    /// Builds an operation on the first `count` operands, unless an equal one has been built.
    fn rebuilt(&mut self, op: Op, ty: Type, immediate: Immediate, operands: [Value; 3], count: usize) -> Value {
        let build = || self.b.inst(op, ty, immediate, &operands[..count]);
        *self.quads.arithmetic.entry((op, ty, immediate, operands)).or_insert_with(build)
    }

    /// Rebuilds the first lane's sample with gradients, which come from the coordinates in the second and third lanes.
    fn gradient_sample(&mut self, result: Value, owner: u8, depth: u32) -> Option<Value> {
        let mut sample = *self.quads.samples.iter().rev().find(|sample| sample.result == result)?;
        // The handle is not passed round, since the code takes it to be the same in every lane.
        for (role, value) in
            sample.operands.clone().iter().filter(|(role, _)| !matches!(role, Role::Image | Role::Sampler))
        {
            let origin = self.in_lane(value, 0, owner, depth)?;
            sample.operands[role] = Some(origin);
            if let Some(axis) = Role::COORDINATES.iter().position(|&coordinate| coordinate == role) {
                for (lane, gradient) in [(1, Role::DX[axis]), (2, Role::DY[axis])] {
                    let operands = [self.in_lane(value, lane, owner, depth)?, origin, origin];
                    sample.operands[gradient] = Some(self.rebuilt(Op::FSub, Type::F32, Immediate::None, operands, 2));
                }
            }
        }
        if let Some(earlier) = self.quads.gradient_samples.iter().find(|earlier| earlier.reads_same_as(&sample)) {
            return Some(earlier.result);
        }
        sample.result = self.texture_access(Op::Sample, self.b.ty(result), sample.access, &sample.operands);
        self.quads.gradient_samples.push(sample);
        Some(sample.result)
    }
}
