//! Makes a global access a plain buffer access when its address comes from one of the driver's storage
//! buffer entries, through additions, selects and phis. Any other access stays raw, which is slower
//! and always right.

use shaderlift_host::abi::MAX_STORAGE_SLOTS;
use shaderlift_ir::{
    Access, Buffer, Builder, Function, Immediate, Module, Op, Property, Rewriter, Space, Type, Value, rewrite,
};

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

/// Loops rarely take three sweeps to settle. Past this many, nothing is bound.
const MAX_SWEEPS: usize = 12;

/// Which part of which entry's address a value is, give or take an offset.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// Undefined, or not reached yet: it agrees with anything.
    Open,
    Plain,
    Low(Buffer),
    High(Buffer),
    Whole(Buffer),
    Mixed,
}

impl Origin {
    fn meet(self, other: Self) -> Self {
        match (self, other) {
            (Self::Open, known) | (known, Self::Open) => known,
            _ if self == other => self,
            _ => Self::Mixed,
        }
    }

    fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Open, _) | (_, Self::Open) => Self::Open,
            (Self::Plain, base) | (base, Self::Plain) => base,
            _ => Self::Mixed,
        }
    }
}

pub fn bind_buffers(module: &mut Module, b: &Builder, tables: &[BufferTable]) {
    if tables.is_empty() || !module.entry.has(Property::GlobalAccess) {
        return;
    }
    let Some(origins) = Origins::of(&module.entry, tables) else { return };
    let buffers = &mut module.buffers;
    rewrite(&mut module.entry, b, |r, value| {
        let inst = &r.old[value];
        let access = inst.access().filter(|access| access.space == Space::Global)?;
        let Origin::Whole(buffer) = origins.get(r.old, inst.arg(0)) else { return None };
        if !buffers.contains(&buffer) && buffers.len() < MAX_STORAGE_SLOTS as usize {
            buffers.push(buffer);
        }
        let space = Space::Buffer(buffers.iter().position(|&known| known == buffer)? as u8);
        let immediate = match inst.immediate {
            Immediate::Atomic(_, op) => Immediate::Atomic(space, op),
            _ => Immediate::Access(Access { space, ..access }),
        };
        let mut operands: Vec<Value> = r.old.operands(value).iter().map(|&operand| r.value(operand)).collect();
        operands[0] = origins.offset(r, inst.arg(0), buffer, 16);
        Some(b.inst(if inst.op == Op::Read { Op::Load } else { inst.op }, inst.ty, immediate, &operands))
    });
}

struct Origins(Vec<Origin>);

impl Origins {
    fn of(function: &Function, tables: &[BufferTable]) -> Option<Self> {
        let mut origins = Self(vec![Origin::Open; function.value_count()]);
        for _ in 0..MAX_SWEEPS {
            let mut changed = false;
            for &value in function.body() {
                let origin = origins.derive(function, value, tables);
                changed |= std::mem::replace(&mut origins.0[value.as_u32() as usize], origin) != origin;
            }
            if !changed || !function.ops().contains(Op::Loop) {
                return Some(origins);
            }
        }
        None
    }

    fn get(&self, function: &Function, value: Value) -> Origin {
        if function[value].op == Op::Const { Origin::Plain } else { self.0[value.as_u32() as usize] }
    }

    fn derive(&self, function: &Function, value: Value, tables: &[BufferTable]) -> Origin {
        use Origin::*;
        let inst = &function[value];
        let operands = function.operands(value);
        let of = |index: usize| self.get(function, operands[index]);
        match inst.op {
            Op::Read => entry_word(function, value, tables).unwrap_or(Plain),
            Op::Phi => (0..operands.len()).map(of).fold(Open, Origin::meet),
            Op::Select => of(1).meet(of(2)),
            Op::Bitcast => of(0),
            Op::IAdd => of(0).plus(of(1)),
            Op::ISub if matches!(of(1), Plain | Open) => of(0).plus(of(1)),
            Op::ISub => Mixed,
            // Aligns an address.
            Op::And if function.constant(operands[1]).is_some_and(|mask| mask | 15 == inst.ty.mask()) => of(0),
            Op::ZExt | Op::Low | Op::High | Op::Pack => match (inst.op, of(0), of(operands.len() - 1)) {
                (_, Open, _) | (_, _, Open) => Open,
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

    /// Builds the distance of `address` (or of its low word) from the buffer's start.
    fn offset(&self, r: &Rewriter, address: Value, buffer: Buffer, steps: u32) -> Value {
        let b = r.b;
        let inst = &r.old[address];
        match inst.op {
            Op::Read => b.i32(0),
            Op::Pack | Op::Low | Op::ZExt | Op::Bitcast if steps > 0 => self.offset(r, inst.arg(0), buffer, steps - 1),
            Op::IAdd if steps > 0 => {
                let base = usize::from(self.get(r.old, inst.arg(0)) == Origin::Plain);
                b.iadd(self.offset(r, inst.arg(base), buffer, steps - 1), low_word(b, r.arg(address, 1 - base)))
            }
            _ => {
                let start = b.read(Space::Bank(buffer.bank), Type::I32, u32::from(buffer.offset));
                b.isub(low_word(b, r.value(address)), start)
            }
        }
    }
}

fn low_word(b: &Builder, value: Value) -> Value {
    if b.ty(value).bits() == 64 { b.low(b.cast(value, Type::I64)) } else { b.cast(value, Type::I32) }
}

fn entry_word(function: &Function, read: Value, tables: &[BufferTable]) -> Option<Origin> {
    let Space::Bank(bank) = function[read].space()? else { return None };
    let offset = u16::try_from(function.constant(function[read].arg(0))?).ok()?;
    tables.iter().filter(|table| table.bank == bank).find_map(|table| {
        let within = offset.checked_sub(table.offset).filter(|within| within / table.stride < table.count)?;
        match within % table.stride {
            0 => Some(Origin::Low(Buffer { bank, offset })),
            4 => Some(Origin::High(Buffer { bank, offset: offset - 4 })),
            _ => None,
        }
    })
}
