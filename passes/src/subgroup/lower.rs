//! Fits the guest's warps to the host's subgroups, and notes what the shader needs of them.
//!
//! | shader | result |
//! | --- | --- |
//! | lanes do not talk, or only within quads | as it is |
//! | vertex, tessellation evaluation, geometry | a warp of one lane, which is exact: no guest promises any other lanes |
//! | fragment, host no wider | as it is: a narrower subgroup is a warp that is not full |
//! | host wider | each guest warp takes its part of the subgroup |
//! | compute, host narrower than the warp and the group | refused |

use shaderlift_ir::{
    Builder, Function, Immediate, LaneUse, Module, Op, OpSet, Rewriter, Stage, System, Type, Value, rewrite,
};

use crate::support::words::divide;
use crate::{Error, Options};

const WARP_OPS: OpSet = OpSet::of(&[Op::Ballot, Op::VoteAny, Op::VoteAll, Op::Shuffle, Op::ReadFirst, Op::WarpBarrier]);
const QUAD_OPS: OpSet = OpSet::of(&[Op::QuadSwap, Op::QuadBroadcast]);
const LANE_NUMBERS: OpSet = OpSet::of(&[Op::System, Op::LaneBit]);

/// Fits the module to the host's subgroup size, and sets its [`LaneUse`].
pub fn lower_subgroup_ops(module: &mut Module, b: &Builder, options: &Options) -> Result<(), Error> {
    let uses = |ops: OpSet| module.functions().any(|function| function.ops().meets(ops));
    let crosses = uses(WARP_OPS);
    let in_quads = uses(QUAD_OPS);
    let reads_lane = uses(LANE_NUMBERS) && module.functions().any(reads_lane_number);
    if !(crosses || in_quads || reads_lane) {
        return Ok(());
    }
    let guest = module.lanes;
    let host = options.host.subgroup_size;
    let mut mapping = LaneMapping { b, guest, host: guest, group: None };
    match module.stage {
        Stage::Vertex | Stage::TessEval(_) | Stage::Geometry(_) => {
            rewrite_all(module, b, as_only_lane);
            return Ok(());
        }
        Stage::Compute { .. } if !crosses && !in_quads => {
            rewrite_all(module, b, |r, value| mapping.follows_from_index(r, value, || b.system(System::LocalIndex)));
            return Ok(());
        }
        Stage::Compute { size } => {
            let threads: u32 = size.iter().product();
            if crosses && host < guest.min(threads) {
                return Err(too_narrow(module, host));
            }
            module.stage = Stage::Compute { size: [threads.next_multiple_of(host), 1, 1] };
            mapping.group = Some(size);
            mapping.host = host;
            module.lane_use = LaneUse::Warp;
        }
        _ if !crosses && !reads_lane => module.lane_use = LaneUse::Quad,
        Stage::Fragment(_) if host <= guest => {
            mapping.host = host;
            module.lane_use = LaneUse::Partial;
        }
        _ if host < guest => return Err(too_narrow(module, host)),
        _ => {
            mapping.host = host;
            module.lane_use = LaneUse::Warp;
        }
    }
    if mapping.group.is_some() || mapping.host != guest {
        for helper in &mut module.helpers {
            rewrite(helper, b, |r, value| mapping.replace(r, value));
        }
        if let Some(size) = mapping.group.filter(|size| size.iter().product::<u32>() % host != 0) {
            b.when(b.ule(size.iter().product::<u32>(), mapping.thread()), || b.ret());
        }
        rewrite(&mut module.entry, b, |r, value| mapping.replace(r, value));
        module.lanes = mapping.host;
    }
    Ok(())
}

/// One axis of the local id of the thread with this index, in a group of this size.
pub fn local_id(b: &Builder, size: [u32; 3], axis: u8, index: Value) -> Value {
    let axis = usize::from(axis).min(2);
    let row = b.udiv(index, size[..axis].iter().product::<u32>());
    let is_last_axis = size[axis + 1..].iter().all(|&side| side == 1);
    if is_last_axis { row } else { divide(b, row, size[axis]).1 }
}

fn reads_lane_number(function: &Function) -> bool {
    let is_lane = |&value: &Value| matches!(function[value].immediate, Immediate::System(System::Lane | System::Warp));
    function.ops().contains(Op::LaneBit) || function.body().iter().any(is_lane)
}

fn rewrite_all(module: &mut Module, b: &Builder, replace: impl Fn(&Rewriter, Value) -> Option<Value>) {
    for function in module.functions_mut() {
        rewrite(function, b, &replace);
    }
}

fn too_narrow(module: &Module, host: u32) -> Error {
    let first = |function: &Function| {
        function
            .body()
            .iter()
            .map(|&value| function[value])
            .find(|inst| WARP_OPS.contains(inst.op))
            .map(|inst| inst.offset)
    };
    let reason =
        format!("the shader crosses the lanes of a warp of {}, and the host's subgroups have {host}", module.lanes);
    let error = Error::host_lacks(reason);
    match module.functions().find_map(first) {
        Some(offset) => error.at(offset),
        None => error,
    }
}

/// The only lane of its warp.
fn as_only_lane(r: &Rewriter, value: Value) -> Option<Value> {
    let b = r.b;
    let inst = &r.old[value];
    Some(match (inst.op, inst.immediate) {
        (Op::Ballot, _) => b.select(r.arg(value, 0), b.constant(inst.ty, 1), 0),
        (Op::LaneBit, _) => b.ine(b.and(r.arg(value, 0), 1), 0),
        (Op::WarpBarrier, _) | (_, Immediate::System(System::Lane | System::QuadLane | System::Warp)) => b.i32(0),
        (op, _) if WARP_OPS.contains(op) || QUAD_OPS.contains(op) => r.arg(value, 0),
        _ => return None,
    })
}

#[derive(Clone, Copy)]
struct LaneMapping<'a> {
    b: &'a Builder,
    guest: u32,
    host: u32,
    /// The guest's group size, where the host launches the group as one padded row.
    group: Option<[u32; 3]>,
}

impl LaneMapping<'_> {
    /// Vulkan does not tie lanes to local ids, so the ids follow from the lanes.
    fn thread(self) -> Value {
        let b = self.b;
        b.iadd(b.imul(b.system(System::Warp), self.host), b.system(System::Lane))
    }

    /// The values that follow from a thread's number in its group.
    fn follows_from_index(self, r: &Rewriter, value: Value, thread: impl Fn() -> Value) -> Option<Value> {
        let b = self.b;
        let inst = &r.old[value];
        Some(match (inst.op, inst.immediate, self.group) {
            (_, Immediate::System(System::Lane), _) => b.and(thread(), self.guest - 1),
            (_, Immediate::System(System::QuadLane), _) => b.and(thread(), 3),
            (_, Immediate::System(System::Warp), _) => b.udiv(thread(), self.guest),
            (_, Immediate::System(System::LocalIndex), _) => thread(),
            (_, Immediate::System(System::LocalId(axis)), Some(size)) if size[usize::from(axis).min(2)] == 1 => {
                b.i32(0)
            }
            (_, Immediate::System(System::LocalId(axis)), Some(size)) => local_id(b, size, axis, thread()),
            (Op::LaneBit, ..) => b.ine(b.and(b.shr_u(r.arg(value, 0), b.and(thread(), self.guest - 1)), 1), 0),
            _ => return None,
        })
    }

    fn replace(self, r: &Rewriter, value: Value) -> Option<Value> {
        let b = self.b;
        let inst = &r.old[value];
        let lane = || b.system(System::Lane);
        let first_lane = || b.and(lane(), !(self.guest - 1));
        let ballot = |condition: Value| match (self.host > 32, self.guest > 32) {
            (true, false) => b.low(b.shr_u(b.ballot(Type::I64, condition), first_lane())),
            (false, true) => b.zext(b.ballot(Type::I32, condition)),
            (is_wide, _) => b.ballot(if is_wide { Type::I64 } else { Type::I32 }, condition),
        };
        let is_split = self.host > self.guest;
        Some(match inst.op {
            Op::Ballot => ballot(r.arg(value, 0)),
            Op::VoteAny if is_split => b.ine(ballot(r.arg(value, 0)), 0),
            Op::VoteAll if is_split => b.ieq(ballot(b.not(r.arg(value, 0))), 0),
            Op::Shuffle if is_split => {
                b.shuffle(r.arg(value, 0), b.or(first_lane(), b.and(r.arg(value, 1), self.guest - 1)))
            }
            Op::ReadFirst if is_split => {
                b.shuffle(r.arg(value, 0), b.or(first_lane(), b.find_lsb(ballot(b.bool(true)))))
            }
            _ if self.host == self.guest && inst.immediate == Immediate::System(System::Lane) => lane(),
            _ => self.follows_from_index(r, value, || if self.group.is_some() { self.thread() } else { lane() })?,
        })
    }
}
