//! Fits the guest's warps to the host's subgroups, and notes what the shader needs of them.
//!
//! | shader | result |
//! | --- | --- |
//! | it crosses no lanes, or only those of a quad | as it is |
//! | vertex, tessellation evaluation, geometry | a warp of one lane, which is exact: no guest promises any other lanes |
//! | fragment, on a host that is no wider | as it is: a narrower subgroup is a warp that is not full |
//! | fragment, on a host that does not join parted lanes again | each quad is a warp, where that is exact |
//! | the host is wider, or may be | each guest warp takes its own slice of the subgroup |
//! | any other, on a host that may be narrower than the warp and the group | refused |
//!
//! Many drivers cannot be told a size. The code for those finds its slice from the lane's number as it runs, so it is
//! right at every size up to 128. A ballot then takes the slice's word, and a shuffle stays within the slice.

use shaderlift_host::reflection::Features;
use shaderlift_ir::analysis::{Regions, Uniformity};
use shaderlift_ir::{
    Builder, Function, Immediate, Inst, LaneUse, Module, Op, OpSet, Rewriter, Stage, System, Type, Value, rewrite,
    splice, splice_with_prologue,
};

use super::quad_warps::run_quads_as_warps;
use super::{EXCHANGES, QUAD_OPS};
use crate::support::words::divide;
use crate::{Error, Host};

/// The lanes of the widest subgroup that any host has.
const MAX_SUBGROUP_SIZE: u32 = 128;

/// Fits the module to the host's subgroups, and sets its [`LaneUse`].
pub fn lower_subgroup_ops(module: &mut Module, b: &Builder, host: &Host) -> Result<(), Error> {
    let crosses = crosses_lanes(module);
    let uses_quads = module.functions().any(|function| function.ops().meets(QUAD_OPS));
    let reads_lane = module.functions().any(reads_lane_number);
    if !(crosses || uses_quads || reads_lane) {
        return Ok(());
    }
    let guest = module.lanes;
    let mut mapping = LaneMapping { b, guest, host: Some(guest), group: None };
    match module.stage {
        Stage::Vertex | Stage::TessEval(_) | Stage::Geometry(_) => {
            for function in module.functions_mut() {
                rewrite(function, b, as_only_lane);
            }
            return Ok(());
        }
        Stage::Compute { .. } if !crosses && !uses_quads => {
            for function in module.functions_mut() {
                let sites = sites(function, |inst| mapping.follows_from_index(inst));
                splice(function, b, &sites, |old| mapping.derive(b.def(old), b.system(System::LocalIndex)));
            }
            return Ok(());
        }
        Stage::Fragment(_) | Stage::TessControl { .. } if !crosses && !reads_lane => {
            module.lane_use = LaneUse::Quad;
            return Ok(());
        }
        _ => {}
    }

    let (narrowest, widest) = host.ask(|host| host.subgroups.sizes(module.stage, guest)).into_inner();
    let threads = if let Stage::Compute { size } = module.stage { size.iter().product() } else { u32::MAX };
    (mapping.host, module.lane_use) = match module.stage {
        Stage::Fragment(_) if widest <= guest => (Some(widest), LaneUse::Partial),
        Stage::Fragment(_) => (None, LaneUse::AnyWidth),
        _ if crosses && narrowest < guest.min(threads) => return Err(too_narrow(module, narrowest)),
        _ if narrowest == widest => (Some(widest), LaneUse::Warp),
        _ => (None, LaneUse::WarpOrWider),
    };
    module.needs_reconvergence = needs_reconvergence(module, threads, host);
    if module.needs_reconvergence && suits_quad_warps(module, host) {
        run_quads_as_warps(module, b);
        return Ok(());
    }
    module.lanes = if module.lane_use == LaneUse::AnyWidth { guest } else { mapping.host.unwrap_or(narrowest) };
    if let Stage::Compute { size } = module.stage {
        // Only a row that fills its subgroups is promised full ones.
        module.stage = Stage::Compute { size: [threads.next_multiple_of(module.lanes), 1, 1] };
        mapping.group = Some(size);
    } else if mapping.host == Some(guest) {
        return Ok(());
    }
    let is_padded = mapping.group.is_some() && !threads.is_multiple_of(module.lanes);
    for function in module.functions_mut() {
        let padding = (is_padded && function.is_entry()).then_some(threads);
        mapping.apply(function, padding);
    }
    Ok(())
}

/// Whether lanes exchange values or wait for each other, other than within quads.
pub fn crosses_lanes(module: &Module) -> bool {
    module.functions().any(has_crossing)
}

fn has_crossing(function: &Function) -> bool {
    function.ops().meets(EXCHANGES) || function.ops().contains(Op::WarpBarrier)
}

/// One axis of the local id of the thread with this index, in a group of this size.
pub fn local_id(b: &Builder, size: [u32; 3], axis: u8, index: Value) -> Value {
    let axis = usize::from(axis).min(2);
    let row = b.udiv(index, size[..axis].iter().product::<u32>());
    let is_last_axis = size[axis + 1..].iter().all(|&side| side == 1);
    if is_last_axis { row } else { divide(b, row, size[axis]).1 }
}

fn reads_lane_number(function: &Function) -> bool {
    let is_lane = |value: Value| matches!(function[value].immediate, Immediate::System(System::Lane | System::Warp));
    function.ops().contains(Op::LaneBit) || function.values_of(Op::System).any(is_lane)
}

fn is_crossing(op: Op) -> bool {
    EXCHANGES.contains(op) || op == Op::WarpBarrier
}

fn needs_reconvergence(module: &Module, threads: u32, host: &Host) -> bool {
    let keeps_lanes_together = || host.ask(|host| host.keeps_lanes_together);
    // Asking ties the module to one target. Once it is tied anyway, the answer can spare the analysis.
    if !host.is_target_independent() && keeps_lanes_together() {
        return false;
    }
    crosses_while_divergent(module, threads) && !keeps_lanes_together()
}

/// Whether the host lacks maximal reconvergence, and a fragment shader can do without it.
fn suits_quad_warps(module: &Module, host: &Host) -> bool {
    matches!(module.stage, Stage::Fragment(_))
        && !host.ask(|host| host.features.contains(Features::MAXIMAL_RECONVERGENCE))
        && !module.entry.ops().contains(Op::WarpBarrier)
        && !crosses_while_divergent(module, module.lanes)
}

/// Whether lanes are crossed where only some of so many `threads` may be running. Every host joins the lanes again where
/// control flow is uniform, but only maximal reconvergence says which run together elsewhere.
fn crosses_while_divergent(module: &Module, threads: u32) -> bool {
    if module.helpers.iter().any(has_crossing) {
        return true;
    }
    let function = &module.entry;
    if !has_crossing(function) || !function.ops().meets(OpSet::of(&[Op::If, Op::Loop])) {
        return false;
    }
    let regions = Regions::of(function);
    let uniformity = Uniformity::of_group(function, &regions, module.lanes, threads);
    let is_divergent = |value: Value| regions.constructs(value).any(|opener| uniformity.diverges(opener));
    let first_exit = function.values_of(Op::Return).find(|&exit| is_divergent(exit));
    let from_exit_on = first_exit.and_then(|exit| regions.position(regions.statement(exit))).unwrap_or(usize::MAX);
    let mut crossings = function.body().iter().enumerate().filter(|&(_, &value)| is_crossing(function[value].op));
    crossings.any(|(position, &value)| position > from_exit_on || is_divergent(value))
}

fn sites(function: &Function, is_site: impl Fn(&Inst) -> bool) -> Vec<Value> {
    function.body().iter().copied().filter(|&value| is_site(&function[value])).collect()
}

fn too_narrow(module: &Module, host: u32) -> Error {
    let guest = module.lanes;
    let reason = match module.has_unfinished_proof {
        true => "the proof that the shader needs no whole warp gave up at its limit, so it keeps a warp",
        false => "the shader crosses the lanes of a warp",
    };
    let error = Error::host_lacks(format!("{reason} of {guest}, and the host's subgroups have {host}"));
    let mut instructions = module.functions().flat_map(|function| function.body().iter().map(|&value| function[value]));
    match instructions.find(|inst| is_crossing(inst.op)) {
        Some(inst) => error.at(inst.offset),
        None => error,
    }
}

/// What an instruction comes to in the only lane of its warp.
fn as_only_lane(r: &Rewriter, value: Value) -> Option<Value> {
    let b = r.b;
    let inst = &r.old[value];
    Some(match (inst.op, inst.immediate) {
        (Op::Ballot, _) => b.select(r.arg(value, 0), b.constant(inst.ty, 1), 0),
        (Op::LaneBit, _) => b.ine(b.and(r.arg(value, 0), 1), 0),
        (Op::WarpBarrier, _) | (_, Immediate::System(System::Lane | System::QuadLane | System::Warp)) => b.i32(0),
        (op, _) if EXCHANGES.contains(op) || QUAD_OPS.contains(op) => r.arg(value, 0),
        _ => return None,
    })
}

/// How the guest's lanes lie in the host's.
#[derive(Clone, Copy)]
struct LaneMapping<'a> {
    b: &'a Builder,
    guest: u32,
    /// The host's subgroup size, unless the code must find it out.
    host: Option<u32>,
    /// The guest's group size, where the host launches the group as one padded row.
    group: Option<[u32; 3]>,
}

impl LaneMapping<'_> {
    /// Replaces what depends on the lanes. The threads from `padding` on exit at once.
    fn apply(self, function: &mut Function, padding: Option<u32>) {
        let b = self.b;
        let is_site = |inst: &Inst| {
            inst.op == Op::Ballot
                || self.follows_from_index(inst)
                || (self.holds_several_warps() && EXCHANGES.contains(inst.op))
        };
        let sites = sites(function, is_site);
        if sites.is_empty() && padding.is_none() {
            return;
        }
        let prologue = || {
            // The sites share these.
            self.first_lane_of_warp();
            b.and(self.thread(), self.guest - 1);
            for first_lane in self.later_warps() {
                b.ule(first_lane, self.lane());
            }
            if let Some(threads) = padding {
                b.when(b.ule(threads, self.thread()), || b.ret());
            }
        };
        splice_with_prologue(function, b, &sites, prologue, |old| self.replace(b.def(old)));
    }

    fn holds_several_warps(self) -> bool {
        self.host.is_none_or(|host| host > self.guest)
    }

    /// The first lane of each warp of the subgroup but the first.
    fn later_warps(self) -> impl Iterator<Item = u32> {
        (self.guest..self.host.unwrap_or(MAX_SUBGROUP_SIZE)).step_by(self.guest as usize)
    }

    /// This lane's number in the host's subgroup.
    fn lane(self) -> Value {
        self.b.system(System::Lane)
    }

    fn first_lane_of_warp(self) -> Value {
        self.b.and(self.lane(), !(self.guest - 1))
    }

    /// This thread's number in its group, or else in its subgroup. Vulkan does not tie lanes to local ids, so the ids
    /// follow from the lanes.
    fn thread(self) -> Value {
        let b = self.b;
        if self.group.is_none() {
            return self.lane();
        }
        let size = self.host.map_or_else(|| b.system(System::SubgroupSize), |size| b.i32(size));
        b.iadd(b.imul(b.system(System::Warp), size), self.lane())
    }

    /// Whether an instruction depends on the thread's number in its group.
    fn follows_from_index(self, inst: &Inst) -> bool {
        match inst.immediate {
            Immediate::System(System::Lane | System::QuadLane | System::Warp) => true,
            Immediate::System(System::LocalId(_) | System::LocalIndex) => self.group.is_some(),
            _ => inst.op == Op::LaneBit,
        }
    }

    /// What such an instruction gives in the thread of this number.
    fn derive(self, inst: Inst, thread: Value) -> Value {
        let b = self.b;
        match (inst.immediate, self.group) {
            (Immediate::System(System::Lane), _) => b.and(thread, self.guest - 1),
            (Immediate::System(System::QuadLane), _) => b.and(thread, 3),
            (Immediate::System(System::Warp), _) => b.udiv(thread, self.guest),
            (Immediate::System(System::LocalId(axis)), Some(size)) if size[usize::from(axis).min(2)] == 1 => b.i32(0),
            (Immediate::System(System::LocalId(axis)), Some(size)) => local_id(b, size, axis, thread),
            (Immediate::System(_), _) => thread,
            _ => b.ine(b.and(b.shr_u(inst.arg(0), b.and(thread, self.guest - 1)), 1), 0),
        }
    }

    /// The guest's ballot: the words of the host's that belong to this lane's warp.
    fn ballot(self, condition: Value) -> Value {
        let b = self.b;
        let host = self.host.unwrap_or(MAX_SUBGROUP_SIZE);
        match (host, self.guest) {
            (..=32, ..=32) => return b.ballot(Type::I32, condition),
            (..=32, _) => return b.zext(b.ballot(Type::I32, condition)),
            (64, 64) => return b.ballot(Type::I64, condition),
            _ => {}
        }
        let words = b.ballot(Type::I32x4, condition);
        let word_of_warp = |word: u32| {
            let mut found = b.element(words, word as usize);
            for first_lane in self.later_warps() {
                let is_in_it_or_later = b.ule(first_lane, self.lane());
                found = b.select(is_in_it_or_later, b.element(words, (first_lane / 32 + word) as usize), found);
            }
            found
        };
        if self.guest > 32 { b.pack(word_of_warp(0), word_of_warp(1)) } else { word_of_warp(0) }
    }

    fn replace(self, inst: Inst) -> Value {
        let b = self.b;
        let within_warp = |lane: Value| b.or(self.first_lane_of_warp(), b.and(lane, self.guest - 1));
        let is_lane = inst.immediate == Immediate::System(System::Lane);
        match inst.op {
            Op::Ballot => self.ballot(inst.arg(0)),
            Op::VoteAny => b.ine(self.ballot(inst.arg(0)), 0),
            Op::VoteAll => b.ieq(self.ballot(b.not(inst.arg(0))), 0),
            Op::Shuffle => b.shuffle(inst.arg(0), within_warp(inst.arg(1))),
            Op::ReadFirst => b.shuffle(inst.arg(0), within_warp(b.lowest_set_bit(self.ballot(b.bool(true))))),
            _ if is_lane && self.host == Some(self.guest) => self.lane(),
            _ if is_lane && self.holds_several_warps() => b.and(self.lane(), self.guest - 1),
            _ => self.derive(inst, self.thread()),
        }
    }
}
