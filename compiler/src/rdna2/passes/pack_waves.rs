//! Launches a compute group as whole waves, for a kernel whose lanes must stay together.
//!
//! The group is padded to a whole number of waves, since a mask can turn on lanes that hold no thread. Where the host's
//! subgroups are narrower than a wave, each invocation runs several lanes, a subgroup's width apart. On a host of 32, the
//! invocation `i` of a wave64 runs the lanes `i` and `i + 32`, and a ballot is two of the host's.

use shaderlift_ir::analysis::{Regions, Uniformity};
use shaderlift_ir::{Builder, Immediate, Module, Op, Rewriter, Space, Stage, System, Type, Value};
use shaderlift_passes::Host;
use shaderlift_passes::subgroup::local_id;

use super::replicate::replicate;

/// The code grows by this factor.
const MAX_LANES_AN_INVOCATION: u32 = 8;
/// Beyond two lanes an invocation, only a kernel that stays this small is split. Drivers take minutes over larger ones.
const MAX_GROWN_INSTRUCTIONS: usize = 2000;

pub fn pack_waves(module: &mut Module, b: &Builder, host: &Host) {
    let Stage::Compute { size } = module.stage else { return };
    let lanes = module.lanes;
    let host = host.ask(|host| *host.subgroups.sizes(module.stage, lanes).start());
    let splits = host.is_power_of_two() && host < lanes && host >= lanes / MAX_LANES_AN_INVOCATION;
    let stays_small =
        || 2 * host == lanes || module.entry.body().len() * (lanes / host) as usize <= MAX_GROWN_INSTRUCTIONS;
    let width = if splits && stays_small() { host } else { lanes };
    let replicas = lanes / width;
    let uniformity = &Uniformity::of(&module.entry, &Regions::of(&module.entry), lanes);
    let packer = Packer { b, uniformity, size, width, replicas, local_bytes: module.local_bytes.next_multiple_of(16) };
    replicate(&module.entry, b, uniformity, replicas, &|r, value, replica| packer.instruction(r, value, replica));
    module.local_bytes = packer.local_bytes * replicas;
    b.finish(&mut module.entry);
    module.stage = Stage::Compute { size: [size.iter().product::<u32>().next_multiple_of(lanes) / replicas, 1, 1] };
    module.lanes = width;
}

struct Packer<'a> {
    b: &'a Builder,
    uniformity: &'a Uniformity,
    size: [u32; 3],
    /// The invocations that run one wave, and the lanes that each of them runs.
    width: u32,
    replicas: u32,
    local_bytes: u32,
}

impl Packer<'_> {
    /// The guest's number for a thread of its group.
    fn thread(&self, replica: usize) -> Value {
        let b = self.b;
        let index = b.system(System::LocalIndex);
        match self.replicas {
            1 => index,
            replicas => b.or(
                b.or(b.imul(b.and(index, !(self.width - 1)), replicas), b.and(index, self.width - 1)),
                replica as u32 * self.width,
            ),
        }
    }

    fn instruction(&self, r: &Rewriter, value: Value, replica: usize) -> Value {
        let b = self.b;
        let inst = &r.old[value];
        let operand = |replica: u32| r.replica(inst.arg(0), replica as usize);
        let own = replica as u32;
        let all = 0..self.replicas;
        match (inst.op, inst.immediate) {
            (_, Immediate::System(System::LocalIndex)) => self.thread(replica),
            (_, Immediate::System(System::LocalId(axis))) => local_id(b, self.size, axis, self.thread(replica)),
            _ if self.replicas == 1 => r.copy_with(value, |old| r.replica(old, replica)),
            (Op::Ballot, _) => {
                let part = |replica: u32| b.shl(b.ballot(Type::I32, operand(replica)), replica * self.width);
                let word = |index: u32| {
                    all.clone()
                        .filter(|replica| replica * self.width / 32 == index)
                        .fold(b.i32(0), |word, replica| b.or(word, part(replica)))
                };
                if inst.ty == Type::I64 { b.pack(word(0), word(1)) } else { word(0) }
            }
            (Op::VoteAny, _) => b.vote_any(all.fold(b.bool(false), |any, replica| b.or(any, operand(replica)))),
            (Op::LaneBit, _) => {
                let part = b.shr_u(operand(own), own * self.width);
                b.lane_bit(if b.ty(part) == Type::I64 { b.low(part) } else { part })
            }
            (Op::Shuffle, _) => {
                let lane = r.replica(inst.arg(1), replica);
                let within = b.and(lane, self.width - 1);
                let source = b.udiv(lane, self.width);
                let pick = |read: &dyn Fn(u32) -> Value| {
                    (1..self.replicas)
                        .fold(read(0), |rest, replica| b.select(b.ieq(source, replica), read(replica), rest))
                };
                match self.uniformity.diverges(inst.arg(1)) {
                    true => pick(&|replica| b.shuffle(operand(replica), within)),
                    false => b.shuffle(pick(&operand), within),
                }
            }
            _ if inst.space() == Some(Space::Local) => {
                let mut address = Some(b.iadd(operand(own), own * self.local_bytes));
                r.copy_with(value, |old| address.take().unwrap_or_else(|| r.replica(old, replica)))
            }
            _ => r.copy_with(value, |old| r.replica(old, replica)),
        }
    }
}
