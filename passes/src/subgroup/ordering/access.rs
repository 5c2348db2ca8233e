//! Lists a kernel's memory accesses, and decides which pairs of them conflict.

use shaderlift_ir::analysis::{Regions, Uses};
use shaderlift_ir::{AtomicOp, Function, Immediate, Module, Op, OpSet, Role, Space, Value};

use super::address::{Addresses, Span};

const MAY_WRITE: OpSet = OpSet::of(&[Op::Store, Op::Atomic, Op::Invoke, Op::ImageStore, Op::ImageAtomic]);

/// What an access can reach.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Resource {
    Shared,
    /// Guest memory, at an address that the instruction gives.
    Global,
    Buffer(u8),
    Image(Option<u16>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Read,
    Write,
    Atomic(AtomicOp),
}

/// One instruction of the entry function that reads or writes memory which other lanes can see.
pub(super) struct Access {
    pub value: Value,
    pub position: usize,
    resource: Resource,
    kind: Kind,
    is_coherent: bool,
}

impl Access {
    pub fn writes(&self) -> bool {
        self.kind != Kind::Read
    }
}

/// The accesses in program order. A call counts as one access to each memory that its helper uses.
pub(super) fn list_accesses(module: &Module) -> Vec<Access> {
    let mut of_helpers: Vec<Vec<Access>> = Vec::new();
    if !module.entry.ops().meets(MAY_WRITE) {
        return Vec::new();
    }
    for helper in &module.helpers {
        of_helpers.push(summarise(accesses_of(helper, &of_helpers)));
    }
    accesses_of(&module.entry, &of_helpers)
}

fn accesses_of(function: &Function, of_helpers: &[Vec<Access>]) -> Vec<Access> {
    let mut accesses = Vec::new();
    for (position, &value) in function.body().iter().enumerate() {
        let inst = &function[value];
        if inst.op == Op::Invoke {
            accesses.extend(of_helpers[inst.index()].iter().map(|inner| Access { value, position, ..*inner }));
            continue;
        }
        let kind = match (inst.op, inst.immediate) {
            (Op::Load | Op::ImageLoad, _) => Kind::Read,
            (Op::Store | Op::ImageStore, _) => Kind::Write,
            (Op::Atomic, Immediate::Atomic(_, op)) => Kind::Atomic(op),
            (Op::ImageAtomic, _) => Kind::Atomic(function.image_access(value).atomic),
            _ => continue,
        };
        let (resource, is_coherent) = match inst.access() {
            None => (Resource::Image(function.image_access(value).image), function.image_access(value).coherent),
            Some(access) if access.invariant => continue,
            Some(access) => match access.space {
                Space::Shared => (Resource::Shared, false),
                Space::Global | Space::Host => (Resource::Global, access.coherent),
                Space::Buffer(slot) => (Resource::Buffer(slot), access.coherent),
                _ => continue,
            },
        };
        accesses.push(Access { value, position, resource, kind, is_coherent });
    }
    accesses
}

/// Merges a helper's accesses into one for each resource.
fn summarise(accesses: Vec<Access>) -> Vec<Access> {
    let mut merged: Vec<Access> = Vec::new();
    for access in accesses {
        match merged.iter_mut().find(|known| known.resource == access.resource) {
            Some(known) => {
                known.is_coherent |= access.is_coherent;
                known.kind = if known.kind == access.kind { known.kind } else { Kind::Write };
            }
            None => merged.push(access),
        }
    }
    merged
}

pub(super) struct Conflicts<'a> {
    module: &'a Module,
    regions: &'a Regions,
    addresses: Addresses<'a>,
    uses: Uses,
    is_one_warp: bool,
    /// Positions, in order.
    fences: Vec<usize>,
    warp_barriers: Vec<usize>,
}

impl<'a> Conflicts<'a> {
    pub fn new(module: &'a Module, regions: &'a Regions, size: [u32; 3]) -> Self {
        let function = &module.entry;
        let positions = |op: Op| function.values_of(op).filter_map(|value| regions.position(value)).collect();
        Self {
            module,
            regions,
            addresses: Addresses::new(function, regions, size, module.lanes),
            uses: Uses::of(function),
            is_one_warp: size.iter().product::<u32>() <= module.lanes,
            fences: positions(Op::Fence),
            warp_barriers: positions(Op::WarpBarrier),
        }
    }

    /// The positions, from `first` to `last`, of the warp barriers that the function has already.
    pub fn warp_barriers_between(&self, first: usize, last: usize) -> impl Iterator<Item = &usize> {
        let start = self.warp_barriers.partition_point(|&position| position < first);
        self.warp_barriers[start..].iter().take_while(move |&&position| position <= last)
    }

    /// Whether the two must keep their order. With `is_carried`, `earlier` ran in an earlier iteration of a loop.
    pub fn between(&mut self, earlier: &Access, later: &Access, is_carried: bool) -> bool {
        if !(earlier.writes() || later.writes()) || self.commute(earlier, later) {
            return false;
        }
        let is_one_resource = match (earlier.resource, later.resource) {
            (Resource::Shared, Resource::Shared) => true,
            (Resource::Shared, _) | (_, Resource::Shared) => return false,
            (Resource::Global, Resource::Global) => {
                let [first, second] = [earlier, later].map(|access| self.base_operand(access));
                first.zip(second).is_none_or(|(first, second)| self.addresses.have_one_base(first, second))
            }
            (Resource::Image(Some(first)), Resource::Image(Some(second))) => {
                self.module.images[usize::from(first)].source == self.module.images[usize::from(second)].source
            }
            (first, second) => first == second,
        };
        let is_marked = earlier.is_coherent || later.is_coherent || self.has_fence(earlier, later, is_carried);
        if !(is_one_resource || is_marked || self.is_one_warp) {
            return false;
        }
        // Offsets into two buffers, or coordinates in two images, say nothing of each other.
        let are_comparable = earlier.resource == later.resource;
        let spans = if are_comparable { self.spans(earlier).zip(self.spans(later)) } else { None };
        self.addresses.lanes_may_meet([earlier.value, later.value], spans, is_carried)
    }

    /// A quick test that spares most pairs of a long kernel the whole of [`Self::between`].
    pub fn are_plainly_apart(&self, earlier: &Access, later: &Access) -> bool {
        match (earlier.resource, later.resource) {
            (Resource::Shared, Resource::Shared) => self.addresses.are_apart_in_shared(earlier.value, later.value),
            (Resource::Shared, _) | (_, Resource::Shared) => true,
            _ => false,
        }
    }

    /// Whether no order of the two can be told from another.
    fn commute(&self, earlier: &Access, later: &Access) -> bool {
        let function = &self.module.entry;
        let is_unused = |access: &Access| self.uses.first(access.value).is_none();
        match (earlier.kind, later.kind) {
            // A compare-and-swap is retried until it succeeds, in whatever order the lanes get there.
            (Kind::Atomic(AtomicOp::CompareSwap), _) if earlier.value == later.value => true,
            (Kind::Read, Kind::Atomic(AtomicOp::CompareSwap)) => {
                let only_seeds_loop = self.regions.innermost_loop(later.value).is_some_and(|header| {
                    let position = function.join(header);
                    self.uses.first(earlier.value) == Some(position) && !self.uses.reaches(earlier.value, position + 1)
                });
                only_seeds_loop && self.base_operand(earlier) == self.base_operand(later)
            }
            (Kind::Atomic(AtomicOp::Swap | AtomicOp::CompareSwap), _) => false,
            (Kind::Atomic(first), Kind::Atomic(second)) => first == second && is_unused(earlier) && is_unused(later),
            _ => false,
        }
    }

    fn has_fence(&self, earlier: &Access, later: &Access, is_carried: bool) -> bool {
        let next = self.fences.get(self.fences.partition_point(|&fence| fence < earlier.position));
        if is_carried { !self.fences.is_empty() } else { next.is_some_and(|&fence| fence < later.position) }
    }

    /// The address. A guest's helper takes its address, or the first word of its descriptor, as its first argument.
    fn base_operand(&self, access: &Access) -> Option<Value> {
        self.module.entry.operands(access.value).first().copied()
    }

    /// What an access covers along each axis. Nothing is known of a helper's.
    fn spans(&self, access: &Access) -> Option<Vec<Span>> {
        let function = &self.module.entry;
        let inst = &function[access.value];
        if inst.op.is_image() {
            let operands = function.image_operands(access.value);
            let axes = Role::COORDINATES.into_iter().chain([Role::Layer]).filter_map(|role| operands[role]);
            // A heap access may pick another image in each lane, but equal coordinates are still needed to meet.
            return Some(axes.map(|start| Span { start, length: 1 }).collect());
        }
        let length = inst.access()?.bytes(function.accessed_type(access.value));
        let is_storage = matches!(inst.space(), Some(Space::Buffer(_)));
        let start = if is_storage { crate::resources::near_offset(function, inst.arg(0)) } else { inst.arg(0) };
        Some(vec![Span { start, length }])
    }
}
