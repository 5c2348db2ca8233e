//! Launches a compute group as whole waves, since a mask can turn on lanes that hold no thread. Where the host's
//! subgroups are narrower than a wave, each invocation runs several lanes, a subgroup's width apart.
//!
//! What is uniform is then computed once and all else once for each lane, instruction by instruction, which also
//! keeps the lanes in step. Linear.

use std::ops::Range;

use shaderlift_ir::{Builder, Immediate, Module, Op, Space, Stage, System, Type, Value};

use super::copier::Copier;
use super::uniformity::Uniformity;
use crate::Options;

/// The code grows by this factor.
const MAX_LANES_AN_INVOCATION: u32 = 8;
/// Beyond two lanes an invocation, only a kernel that stays this small is split. Drivers take minutes over larger ones.
const MAX_GROWN_INSTRUCTIONS: usize = 2000;

pub fn fill_waves(module: &mut Module, b: &Builder, options: &Options) {
    let Stage::Compute { size } = module.stage else { return };
    let lanes = module.lanes;
    let host = options.host.subgroup_size;
    let splits = host.is_power_of_two() && host < lanes && host >= lanes / MAX_LANES_AN_INVOCATION;
    let stays_small =
        || 2 * host == lanes || module.entry.body().len() * (lanes / host) as usize <= MAX_GROWN_INSTRUCTIONS;
    let width = if splits && stays_small() { host } else { lanes };
    let copies = lanes / width;
    let copier = Copier::new(&module.entry, b, copies as usize);
    let uniformity = Uniformity::of(&module.entry, lanes);
    let mut filler =
        Filler { copier, uniformity, size, width, copies, local_bytes: module.local_bytes.next_multiple_of(16) };
    filler.copy(0..module.entry.body().len(), 0..copies as usize);
    module.local_bytes = filler.local_bytes * copies;
    b.finish(&mut module.entry);
    module.stage = Stage::Compute { size: [size.iter().product::<u32>().next_multiple_of(lanes) / copies, 1, 1] };
    module.lanes = width;
}

struct Filler<'a> {
    copier: Copier<'a>,
    uniformity: Uniformity,
    size: [u32; 3],
    /// The invocations that run one wave, and the lanes that each of them runs.
    width: u32,
    copies: u32,
    local_bytes: u32,
}

impl Filler<'_> {
    fn copy(&mut self, positions: Range<usize>, copies: Range<usize>) {
        let old = self.copier.old;
        let mut position = positions.start;
        while position < positions.end {
            let value = old.body()[position];
            let op = old[value].op;
            let varies = self.uniformity.varies(value);
            self.copier.b.at(old[value].offset);
            match op {
                // Lanes part only around a guarded effect, which crosses none.
                Op::If | Op::Loop if varies && copies.len() > 1 => {
                    let end = if op == Op::If { old.join(value) } else { old.partner(value) };
                    for copy in copies.clone() {
                        self.copy(position..end + 1, copy..copy + 1);
                    }
                    position = end;
                }
                _ if op.is_control() => self.copier.control(value, copies.clone(), Copier::value),
                Op::Phi => {}
                _ => {
                    let mut shared = None;
                    for copy in copies.clone() {
                        let new = shared.unwrap_or_else(|| self.instruction(value, copy));
                        shared = (!varies).then_some(new);
                        self.copier.set(value, copy, new);
                    }
                }
            }
            position += 1;
        }
    }

    /// The guest's number for a thread of its group.
    fn thread(&self, copy: usize) -> Value {
        let b = self.copier.b;
        let index = self.copier.b.system(System::LocalIndex);
        match self.copies {
            1 => index,
            copies => b.or(
                b.or(b.imul(b.and(index, !(self.width - 1)), copies), b.and(index, self.width - 1)),
                copy as u32 * self.width,
            ),
        }
    }

    fn instruction(&self, value: Value, copy: usize) -> Value {
        let copier = &self.copier;
        let b = self.copier.b;
        let inst = &self.copier.old[value];
        let first = |copy: u32| copier.value(inst.arg(0), copy as usize);
        let own = copy as u32;
        let all = 0..self.copies;
        match (inst.op, inst.immediate) {
            (_, Immediate::System(System::LocalIndex)) => self.thread(copy),
            (_, Immediate::System(System::LocalId(axis))) => {
                let (before, rest) = self.size.split_at(usize::from(axis).min(2));
                let row = b.udiv(self.thread(copy), before.iter().product::<u32>());
                if rest[1..].iter().all(|&side| side == 1) {
                    row
                } else {
                    b.isub(row, b.imul(b.udiv(row, rest[0]), rest[0]))
                }
            }
            _ if self.copies == 1 => copier.rebuild(value, |old| copier.value(old, copy)),
            (Op::Ballot, _) => {
                let part = |copy: u32| b.shl(b.ballot(Type::I32, first(copy)), copy * self.width);
                let word = |index: u32| {
                    all.clone()
                        .filter(|copy| copy * self.width / 32 == index)
                        .fold(b.i32(0), |word, copy| b.or(word, part(copy)))
                };
                if inst.ty == Type::I64 { b.pack(word(0), word(1)) } else { word(0) }
            }
            (Op::VoteAny, _) => b.vote_any(all.fold(b.bool(false), |any, copy| b.or(any, first(copy)))),
            (Op::LaneBit, _) => {
                let part = b.shr_u(first(own), own * self.width);
                b.lane_bit(if b.ty(part) == Type::I64 { b.low(part) } else { part })
            }
            (Op::Shuffle, _) => {
                let lane = copier.value(inst.arg(1), copy);
                let within = b.and(lane, self.width - 1);
                let source = b.udiv(lane, self.width);
                let pick = |read: &dyn Fn(u32) -> Value| {
                    (1..self.copies).fold(read(0), |rest, copy| b.select(b.ieq(source, copy), read(copy), rest))
                };
                match self.uniformity.varies(inst.arg(1)) {
                    true => pick(&|copy| b.shuffle(first(copy), within)),
                    false => b.shuffle(pick(&first), within),
                }
            }
            _ if inst.space() == Some(Space::Local) => {
                let mut address = Some(b.iadd(first(own), own * self.local_bytes));
                copier.rebuild(value, |old| address.take().unwrap_or_else(|| copier.value(old, copy)))
            }
            _ => copier.rebuild(value, |old| copier.value(old, copy)),
        }
    }
}
