//! Moves the tessellation rings into the host's scratch memory.
//!
//! A control program stores its outputs and its levels through buffer descriptors, which point into two rings of the
//! guest's. The evaluation program loads the outputs from there. The hardware gives each group its share of a ring as an
//! offset, and uses the ring again when the share has been read. A host runs all patches of one stage first, so it needs
//! more room than any ring has.
//!
//! An access belongs to a ring if its offset is computed from that ring's [`System::RingOffset`]. Its descriptor is then
//! ignored, and the offset counts from the host's array:
//!
//! ```text
//! buffer_store_dword v1, v0, s[12:15], s2 offen    =>    if %offset < limit: store<Host> (patches + %offset), %v1
//! ```
//!
//! The offsets within a share stay the programs' own affair. Any other access that depends on a ring's offset is refused.

use shaderlift_host::abi::root::staged;
use shaderlift_ir::analysis::{Analysis, Facts, solve};
use shaderlift_ir::{Access, Builder, Function, Immediate, Module, Op, Space, System, Type, Value, rewrite};
use shaderlift_passes::support::words::{from_words, root_address, root_word};

use crate::Error;
use crate::rdna2::lift::{BufferCall, BufferOperands, Ring, Unit, extent_of};

/// An access of a ring.
#[derive(Clone, Copy)]
pub(super) struct RingAccess {
    pub value: Value,
    pub ring: Ring,
    pub bytes: u32,
    call: BufferCall,
}

pub(crate) fn bind_rings(module: &mut Module, b: &Builder) -> Result<(), Error> {
    if module.staged.is_none() || !module.entry.values_of(Op::System).any(|it| ring_bit(&module.entry, it) != 0) {
        return Ok(());
    }
    let mut accesses = ring_accesses(module)?.into_iter().peekable();
    rewrite(&mut module.entry, b, |r, value| match accesses.next_if(|access| access.value == value) {
        Some(access) => Some(access.build(b, BufferOperands::of(&r.args(value)), r.ty(value))),
        None => (ring_bit(r.old, value) != 0).then(|| b.i32(0)),
    });
    Ok(())
}

/// The accesses of the rings, in the body's order.
pub(super) fn ring_accesses(module: &Module) -> Result<Vec<RingAccess>, Error> {
    let function = &module.entry;
    let rings = solve(function, &RingsReached(function));
    let mut accesses = Vec::new();
    for &value in function.body() {
        let inst = &function[value];
        let call = (inst.op == Op::Invoke).then(|| BufferCall::of_helper(&module.helpers[inst.index()].name)).flatten();
        let reached = match call {
            Some(_) => {
                let operands = BufferOperands::of(function.operands(value));
                rings[operands.offset] | rings[operands.scalar_offset]
            }
            None if matches!(inst.op, Op::Call | Op::Invoke) || inst.space() == Some(Space::Global) => {
                function.operands(value).first().map_or(0, |&address| rings[address])
            }
            None => 0,
        };
        let ring = [Ring::Patches, Ring::Levels].into_iter().find(|&ring| reached == 1 << ring as u8);
        match (call, ring) {
            _ if reached == 0 => {}
            (Some(call @ BufferCall { unit: Unit::Bytes(bytes), .. }), Some(ring)) => {
                accesses.push(RingAccess { value, ring, bytes, call });
            }
            _ => {
                return Err(
                    Error::unsupported("this kind of access to a tessellation ring is not supported").at(inst.offset)
                );
            }
        }
    }
    Ok(accesses)
}

impl RingAccess {
    /// Returns what the helper's call would, which has the type `ty`.
    fn build(self, b: &Builder, operands: BufferOperands, ty: Type) -> Value {
        let (array, limit) = match self.ring {
            Ring::Patches => (staged::PATCHES, staged::RING_LIMIT),
            Ring::Levels => (staged::LEVELS, staged::LEVEL_LIMIT),
        };
        // Only the threads of one group meet in a ring, so no access needs to be coherent across the device.
        let access = Access { extent: extent_of(self.bytes), ..Space::Host.into() };
        let offset = b.and(b.iadd(operands.offset, operands.scalar_offset), !(self.bytes.min(4) - 1));
        let is_inside = b.ult(offset, root_word(b, limit));
        let start = b.iadd(root_address(b, array), b.zext(b.select(is_inside, offset, 0)));
        let address = |word: usize| b.iadd(start, 4 * word as u32);

        if !self.call.is_store {
            let word = |number: usize| match 4 * number as u32 {
                within if within < self.bytes => b.load(access, Type::I32, address(number)),
                _ => b.i32(0),
            };
            return from_words(b, ty, word);
        }
        b.when(is_inside, || {
            for (number, &word) in operands.data.iter().enumerate() {
                b.store(access, address(number), word);
            }
        });
        offset
    }
}

/// A ring's bit if the value is its offset, and otherwise 0.
fn ring_bit(function: &Function, value: Value) -> u8 {
    match function[value].immediate {
        Immediate::System(System::RingOffset(ring)) => 1 << ring,
        _ => 0,
    }
}

/// A bit for each ring whose offset a value is computed from. What is loaded from a ring is data.
struct RingsReached<'a>(&'a Function);

impl Analysis for RingsReached<'_> {
    type Fact = u8;
    const UNREACHED: u8 = 0;
    const UNKNOWN: u8 = u8::MAX;

    fn transfer(&self, value: Value, rings: &Facts<u8>) -> u8 {
        let function = self.0;
        if matches!(function[value].op, Op::Invoke | Op::Load) {
            return 0;
        }
        function.operands(value).iter().fold(ring_bit(function, value), |reached, &operand| reached | rings[operand])
    }
}
