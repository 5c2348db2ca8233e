//! Gives each lane its own gradient sample back.
//!
//! The hardware has no gradients for volumes, cubes and depth. So for each lane of a quad in turn, code wakes all four
//! (SAM), spreads that lane's coordinates plus its gradients over them, samples, and lets that lane alone keep the
//! result (a MOV with a lane mask). Hosts cannot wake idle lanes. But what a lane keeps depends on its own values
//! only, so at the MOV the other lanes' work is done again, symbolically, in terms of those values.

use std::ops::Range;

use rustc_hash::FxHashMap;
use shaderlift_ir::{ImageAccess, ImageOperands, Immediate, Op, Role, Stage, System, Type, Value};

use super::{Idiom, Lifter};

/// How far back from a MOV definitions are followed.
const MAX_DEPTH: u32 = 64;

type Recipe = (Op, Type, Immediate, [Value; 3]);

#[derive(Clone, Copy)]
struct Sample {
    result: Value,
    access: ImageAccess,
    operands: ImageOperands,
}

impl Sample {
    fn is_like(&self, other: &Self) -> bool {
        self.access == other.access && self.operands.iter().eq(other.operands.iter())
    }
}

/// What has been done with all four lanes awake.
#[derive(Default)]
pub(crate) struct Quads {
    /// The guest offsets from each SAM to its RAM, sorted. Compilers reuse what an earlier sample spread.
    spans: Vec<Range<u32>>,
    /// The SAM that has had no RAM yet.
    awake_since: Option<u32>,
    /// How many SAMs the rest covers: those of one gradient sample, within a block.
    wakes: u8,
    samples: Vec<Sample>,
    /// What has been built again. The four lanes come to the same values, and so to one sample.
    arithmetic: FxHashMap<Recipe, Value>,
    gradient_samples: Vec<Sample>,
    /// The answers of [`Lifter::in_lane`], by value, lane and owner.
    in_lanes: FxHashMap<(Value, u8, u8), Option<Value>>,
}

impl Quads {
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

    pub fn note_sample(&mut self, result: Value, access: ImageAccess, operands: ImageOperands) {
        self.samples.push(Sample { result, access, operands });
    }
}

impl Lifter<'_> {
    /// SAM.
    pub fn wake_quad(&mut self) {
        self.restore_quad();
        if self.quads.wakes == 4 {
            self.quads.forget();
        }
        self.quads.wakes += 1;
        self.quads.awake_since = Some(self.b.offset());
    }

    /// RAM, or the end of a block that lacks it.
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
            self.lose_if_kept(span, ops, "work is spread over a quad whose other lanes may be idle");
        }
    }

    /// `new` in the quad's lanes of the mask, and `old` in the others.
    pub(super) fn merge_lanes(&mut self, mask: u32, new: Value, old: Value) -> Value {
        let b = self.b;
        let (mut lanes, rest) = match self.idioms.of(self.uncast(old)) {
            Some(Idiom::ByLane { lanes, rest }) => (lanes, rest),
            _ => ([None; 4], old),
        };
        for lane in (0..4).filter(|lane| mask >> lane & 1 != 0) {
            lanes[usize::from(lane)] = Some(self.own_terms(new, lane));
        }
        let others = match lanes.iter().flatten().count() {
            3 => self.own_terms(rest, lanes.iter().position(Option::is_none).unwrap_or(0) as u8),
            _ => lanes[0].filter(|_| lanes.iter().all(Option::is_some)).unwrap_or(rest),
        };
        let merged = (0u32..).zip(lanes).fold(others, |merged, (lane, value)| {
            value.map_or(merged, |value| self.choose(b.ieq(b.system(System::QuadLane), lane), value, merged))
        });
        self.idioms.note(self.uncast(merged), Idiom::ByLane { lanes, rest });
        merged
    }

    /// A value that equals `value` in the quad's lane `owner`, and that needs no other lane if that can be had.
    fn own_terms(&mut self, value: Value, owner: u8) -> Value {
        if self.quads.wakes == 0 {
            return value;
        }
        self.in_lane(value, owner, owner, 0).unwrap_or(value)
    }

    /// What `value` is in `lane`, from the values of the lane `owner` alone.
    fn in_lane(&mut self, value: Value, lane: u8, owner: u8, depth: u32) -> Option<Value> {
        if matches!(self.b.def(value).op, Op::Const | Op::Undef) {
            return Some(value);
        }
        if let Some(&known) = self.quads.in_lanes.get(&(value, lane, owner)) {
            return known;
        }
        let found = if depth < MAX_DEPTH { self.redo_in_lane(value, lane, owner, depth) } else { None };
        self.quads.in_lanes.insert((value, lane, owner), found);
        found
    }

    fn redo_in_lane(&mut self, value: Value, lane: u8, owner: u8, depth: u32) -> Option<Value> {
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
            (Op::Select, _)
                if let Some(holds) =
                    self.in_lane(def.arg(0), lane, owner, depth + 1).and_then(|condition| b.known(condition)) =>
            {
                self.in_lane(def.arg(2 - holds as usize), lane, owner, depth + 1)
            }
            (op, immediate) if op.is_pure() => {
                let mut operands = [b.i32(0); 3];
                let count = def.args().len();
                for (new, &old) in operands.iter_mut().zip(def.args()) {
                    *new = self.in_lane(old, lane, owner, depth + 1)?;
                }
                Some(self.rebuilt(op, def.ty, immediate, operands, count))
            }
            _ => (lane == owner).then_some(value),
        }
    }

    fn is_quad_work(&self, value: Value) -> bool {
        self.quads.covers(self.b.def(value).offset) || self.is_by_quad_lane(value, 6)
    }

    /// Whether a value follows from the lane's number alone. The builder keeps those of the first FSWZADD of a kind.
    fn is_by_quad_lane(&self, value: Value, steps: u32) -> bool {
        let def = self.b.def(value);
        def.immediate == Immediate::System(System::QuadLane)
            || steps > 0
                && def.op.is_pure()
                && (!def.ty.is_float() || def.op == Op::Select)
                && def.args().iter().any(|&operand| self.is_by_quad_lane(operand, steps - 1))
    }

    fn rebuilt(&mut self, op: Op, ty: Type, immediate: Immediate, operands: [Value; 3], count: usize) -> Value {
        let build = || self.b.inst(op, ty, immediate, &operands[..count]);
        *self.quads.arithmetic.entry((op, ty, immediate, operands)).or_insert_with(build)
    }

    /// The first lane's sample, whose derivatives come from the second and third lanes.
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
        if let Some(earlier) = self.quads.gradient_samples.iter().find(|earlier| earlier.is_like(&sample)) {
            return Some(earlier.result);
        }
        sample.result = self.b.image(Op::Sample, self.b.ty(result), sample.access, &sample.operands);
        self.quads.gradient_samples.push(sample);
        Some(sample.result)
    }
}
