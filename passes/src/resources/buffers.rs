//! Makes a global access a plain buffer access, when its address comes from one of the driver's storage buffer entries.
//!
//! ```text
//! %p = pack (read<Bank(0)> 0x310), (read<Bank(0)> 0x314)
//! %v = load<Global> (iadd %p, %offset)            =>      %v = load<Buffer(0)> %offset
//! ```
//!
//! A dataflow analysis follows each entry's two words through additions, selects and phis. An access is bound only if its
//! address is one entry's plus an offset on every path. Any other access stays raw, which is slower and always right.

use shaderlift_host::abi::MAX_STORAGE_SLOTS;
use shaderlift_ir::analysis::{Analysis, Facts, solve};
use shaderlift_ir::{Access, Buffer, Builder, Function, Immediate, Module, Op, Property, Space, Value, rewrite};

use super::buffer_offsets::Offsets;

/// Where a driver keeps its storage buffer entries, each a 64-bit address and then a 32-bit size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferTable {
    /// The constant bank that holds the table.
    pub bank: u8,
    /// Where in the bank the first entry lies.
    pub offset: u16,
    /// The bytes from one entry to the next.
    pub stride: u16,
    /// The number of entries.
    pub count: u16,
}

/// Which part of which entry's address a value is, give or take an offset.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Provenance {
    /// Undefined, or not reached yet: it agrees with anything.
    Unreached,
    /// No part of any address.
    Plain,
    Low(Buffer),
    High(Buffer),
    Whole(Buffer),
    /// Different things on different paths.
    Mixed,
}

impl Provenance {
    fn meet(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unreached, known) | (known, Self::Unreached) => known,
            _ if self == other => self,
            _ => Self::Mixed,
        }
    }

    fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unreached, _) | (_, Self::Unreached) => Self::Unreached,
            (Self::Plain, base) | (base, Self::Plain) => base,
            _ => Self::Mixed,
        }
    }
}

/// Binds the accesses of the entry function whose addresses come from `tables`.
pub fn bind_buffers(module: &mut Module, b: &Builder, tables: &[BufferTable]) {
    if tables.is_empty() || !module.entry.has(Property::GlobalAccess) {
        return;
    }
    let provenance = solve(&module.entry, &ProvenanceAnalysis { function: &module.entry, tables });
    let buffers = &mut module.buffers;
    rewrite(&mut module.entry, b, |r, value| {
        let inst = &r.old[value];
        let access = inst.access().filter(|access| access.space == Space::Global)?;
        let Provenance::Whole(buffer) = provenance[inst.arg(0)] else { return None };
        if !buffers.contains(&buffer) && buffers.len() < MAX_STORAGE_SLOTS as usize {
            buffers.push(buffer);
        }
        let space = Space::Buffer(buffers.iter().position(|&known| known == buffer)? as u8);
        let immediate = match inst.immediate {
            Immediate::Atomic(_, op) => Immediate::Atomic(space, op),
            _ => Immediate::Access(Access { space, ..access }),
        };
        let mut operands: Vec<Value> = r.args(value);
        operands[0] = Offsets { r, provenance: &provenance, buffer }.of(inst.arg(0));
        Some(b.inst(if inst.op == Op::Read { Op::Load } else { inst.op }, inst.ty, immediate, &operands))
    });
}

struct ProvenanceAnalysis<'a> {
    function: &'a Function,
    tables: &'a [BufferTable],
}

impl Analysis for ProvenanceAnalysis<'_> {
    type Fact = Provenance;
    const UNREACHED: Provenance = Provenance::Unreached;
    const UNKNOWN: Provenance = Provenance::Mixed;

    fn transfer(&self, value: Value, facts: &Facts<Provenance>) -> Provenance {
        use Provenance::*;
        let Self { function, tables } = *self;
        let inst = &function[value];
        let operands = function.operands(value);
        let of = |index: usize| facts[operands[index]];
        match inst.op {
            Op::Read => entry_word(function, value, tables).unwrap_or(Plain),
            Op::Phi => (0..operands.len()).map(of).fold(Unreached, Provenance::meet),
            Op::Select => of(1).meet(of(2)),
            Op::Bitcast => of(0),
            Op::IAdd => of(0).plus(of(1)),
            Op::ISub if matches!(of(1), Plain | Unreached) => of(0).plus(of(1)),
            Op::ISub => Mixed,
            // Aligns an address.
            Op::And if function.constant(operands[1]).is_some_and(|mask| mask | 15 == inst.ty.mask()) => of(0),
            Op::ZExt | Op::Low | Op::High | Op::Pack => match (inst.op, of(0), of(operands.len() - 1)) {
                (_, Unreached, _) | (_, _, Unreached) => Unreached,
                (Op::Pack, Low(low), High(high)) if low == high => Whole(low),
                (Op::ZExt | Op::Low, Low(buffer) | Whole(buffer), _) => Low(buffer),
                (Op::ZExt | Op::Low, High(buffer), _) | (Op::High, Whole(buffer), _) => High(buffer),
                // The carry out of a widened low word.
                (Op::High, Low(_), _) | (_, Plain, Plain) => Plain,
                _ => Mixed,
            },
            _ => Plain,
        }
    }
}

fn entry_word(function: &Function, read: Value, tables: &[BufferTable]) -> Option<Provenance> {
    let Space::Bank(bank) = function[read].space()? else { return None };
    let offset = u16::try_from(function.constant(function[read].arg(0))?).ok()?;
    tables.iter().filter(|table| table.bank == bank).find_map(|table| {
        let within = offset.checked_sub(table.offset).filter(|within| within / table.stride < table.count)?;
        match within % table.stride {
            0 => Some(Provenance::Low(Buffer { bank, offset })),
            4 => Some(Provenance::High(Buffer { bank, offset: offset - 4 })),
            _ => None,
        }
    })
}
