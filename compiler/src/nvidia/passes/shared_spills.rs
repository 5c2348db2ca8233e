//! Moves registers that were spilled to shared memory into local memory, where `promote_locals` makes values of them.
//!
//! A storage buffer's address is then traced through its spill, and its accesses stay bound:
//!
//! ```text
//! store<Shared> (shl %thread, 3), %low       =>      store<Local> 0, %low
//! %again = load<Shared> (shl %thread, 3)             %again = load<Local> 0
//! ```
//!
//! A *slot* is an address that is an affine function of the thread's ID, with a size. The pass lists the words that each slot
//! has in each thread. A slot is moved only if no other thread, slot or access can touch any of them, so nobody can tell.

use rustc_hash::FxHashMap;
use shaderlift_ir::analysis::KnownBits;
use shaderlift_ir::{Access, Builder, Function, Immediate, Module, Op, Space, Stage, System, Value, splice};

/// The number of definitions through which an address is followed.
const MAX_DEPTH: u32 = 8;
/// Each slot is listed for every thread, so this bounds the time.
const MAX_SLOTS: usize = 256;
/// Every slot gets as much local memory as the widest access needs.
const SLOT_BYTES: u32 = 16;

/// The factors of a thread's three IDs, and then a constant.
type Affine = [u32; 4];

#[derive(Clone, Copy, PartialEq, Eq)]
struct Slot {
    address: Affine,
    bytes: u32,
}

pub(crate) fn privatize_spills(module: &mut Module, b: &Builder) {
    let function = &module.entry;
    let Stage::Compute { size } = module.stage else { return };
    if module.shared_bytes == 0 || !reloads_pointer(function) {
        return;
    }
    let known = KnownBits::of(function, Some(size));
    let mut slots: Vec<Slot> = Vec::new();
    let mut accesses: Vec<(Value, usize)> = Vec::new();
    // The accesses that are no slot's may touch anything below this.
    let mut others_end = 0;
    for &value in function.body().iter().filter(|&&value| function[value].space() == Some(Space::Shared)) {
        let inst = &function[value];
        let ty = if inst.op == Op::Store { function.ty(inst.arg(1)) } else { inst.ty };
        let bytes = inst.access().map_or(SLOT_BYTES, |access| access.bytes(ty));
        let is_plain = matches!(inst.op, Op::Load | Op::Store) && bytes >= 4;
        let Some(address) = affine(function, inst.arg(0), MAX_DEPTH).filter(|_| is_plain) else {
            others_end = known[inst.arg(0)].max.saturating_add(bytes).max(others_end);
            continue;
        };
        let slot = Slot { address, bytes };
        let number = slots.iter().position(|&other| other == slot).unwrap_or(slots.len());
        if number == MAX_SLOTS {
            return;
        } else if number == slots.len() {
            slots.push(slot);
        }
        accesses.push((value, number));
    }

    let is_private = find_private(&slots, size, others_end);
    let mut places = FxHashMap::default();
    for number in (0..slots.len()).filter(|&number| is_private[number]) {
        let place = module.local_bytes.next_multiple_of(SLOT_BYTES);
        module.local_bytes = place + SLOT_BYTES;
        places.extend(accesses.iter().filter(|access| access.1 == number).map(|&(value, _)| (value, place)));
    }
    let moved: Vec<Value> =
        accesses.iter().map(|&(value, _)| value).filter(|value| places.contains_key(value)).collect();
    splice(&mut module.entry, b, &moved, |old| {
        let inst = b.def(old);
        if inst.op == Op::Load {
            return b.load(Access::from(Space::Local), inst.ty, places[&old]);
        }
        b.store(Space::Local, places[&old], inst.arg(1));
        old
    });
}

/// Returns whether a number of 64 bits is made from a word of shared memory. Other spills are not worth the search.
fn reloads_pointer(function: &Function) -> bool {
    function.values_of(Op::Pack).any(|pair| {
        let low = &function[function[pair].arg(0)];
        let load = if low.op == Op::Element { &function[low.arg(0)] } else { low };
        load.op == Op::Load && load.space() == Some(Space::Shared)
    })
}

fn affine(function: &Function, value: Value, depth_left: u32) -> Option<Affine> {
    let inst = &function[value];
    if let Some(bits) = inst.constant() {
        return Some([0, 0, 0, bits as u32]);
    }
    if let Immediate::System(System::LocalId(axis)) = inst.immediate {
        return Some(std::array::from_fn(|index| (index == usize::from(axis)).into()));
    }
    let operand = |index: usize| affine(function, inst.arg(index), depth_left.checked_sub(1)?);
    let factor = match inst.op {
        Op::IAdd => {
            let (x, y) = operand(0).zip(operand(1))?;
            return Some(std::array::from_fn(|index| x[index].wrapping_add(y[index])));
        }
        Op::IMul => function.constant(inst.arg(1))? as u32,
        Op::Shl => 1u32.checked_shl(function.constant(inst.arg(1))? as u32)?,
        _ => return None,
    };
    Some(operand(0)?.map(|term| term.wrapping_mul(factor)))
}

/// Returns for each slot whether each of its words belongs to one thread, and to no other slot.
fn find_private(slots: &[Slot], [width, height, depth]: [u32; 3], others_end: u32) -> Vec<bool> {
    let mut is_private = vec![true; slots.len()];
    let mut owners: FxHashMap<u32, usize> = FxHashMap::default();
    for (number, slot) in slots.iter().enumerate() {
        for thread in 0..width * height * depth {
            let id = [thread % width, thread / width % height, thread / (width * height), 1];
            let terms = id.iter().zip(slot.address).map(|(id, factor)| id.wrapping_mul(factor));
            let start = terms.fold(0, u32::wrapping_add);
            is_private[number] &= start >= others_end && start.is_multiple_of(4);
            for word in start / 4..start / 4 + slot.bytes / 4 {
                if let Some(other) = owners.insert(word, number) {
                    is_private[other] = false;
                    is_private[number] = false;
                }
            }
        }
    }
    is_private
}
