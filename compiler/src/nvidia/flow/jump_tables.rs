//! Reads the jump tables among a program's own constants, and guesses which one a BRX uses.
//!
//! Compilers write a `switch` like this:
//!
//! ```text
//! IMNMX.U32 R0, R0, 0x3, PT     // The table has four entries.
//! SHL R0, R0, 0x2
//! LDC R0, c[0x1][R0+0x10]       // It starts at 0x10 in bank 1.
//! BRX R0, -0x48
//! ```
//!
//! The guess looks for that pattern in the instructions before the BRX. It only saves time: `passes/jumps.rs` then finds
//! the entries by dataflow, and has the program lifted again if the guess missed any.
//!
//! A table has no length of its own. Without the clamp, it ends at the next table, or at the first entry that leads to
//! no instruction.

use std::collections::BTreeSet;

use crate::nvidia::Shader;
use crate::nvidia::code::Code;
use crate::nvidia::encoding::{Field, Instruction, Opcode, Source, Src};
use crate::nvidia::registers::Register;

/// The number of instructions through which a register's definition is sought.
const SEARCH_DISTANCE: usize = 512;
const ENTRY_BYTES: u32 = 4;

/// The values that a BRX's register may hold. Each leads to an instruction.
pub(crate) type Entries = BTreeSet<i32>;

/// The part of a bank from which a load may take its entry.
#[derive(Clone, Copy)]
pub(crate) struct Table {
    pub bank: u8,
    /// The offsets of the first and the last entry.
    pub first: u32,
    pub last: u32,
    /// Whether the code clamps its index to `last`. Otherwise that is only an upper bound.
    pub is_clamped: bool,
}

/// The bank and the offset of every table, in order. That includes unreachable ones, since one table's BRX is often
/// reached only through another.
pub(crate) struct TableStarts(Vec<(u8, u32)>);

impl TableStarts {
    pub fn of(code: &Code) -> Self {
        let jumps = code.instructions().filter(|inst| inst.opcode() == Opcode::Brx);
        let mut starts: Vec<_> = jumps.filter_map(|brx| table_load(code, &brx)).map(|load| start(&load)).collect();
        starts.sort_unstable();
        Self(starts)
    }

    /// Returns the offset of the first table that starts after this one does.
    fn next_after(&self, table: Table) -> Option<u32> {
        let &(bank, offset) = self.0.get(self.0.partition_point(|&other| other <= (table.bank, table.first)))?;
        (bank == table.bank).then_some(offset)
    }
}

impl Table {
    /// Returns the entries that lead somewhere when `brx` jumps by them.
    pub fn entries(self, shader: &Shader, brx: &Instruction, starts: &TableStarts) -> Entries {
        let bank = shader.jump_table_bank(self.bank).unwrap_or_default();
        let next_table = starts.next_after(self).filter(|_| !self.is_clamped);
        let last = next_table.map_or(self.last, |next| self.last.min(next - 1));
        let mut entries = Entries::new();
        for offset in (self.first..=last).step_by(ENTRY_BYTES as usize) {
            let Some(&bytes) = bank.get(offset as usize..).and_then(|rest| rest.first_chunk()) else { break };
            let entry = i32::from_le_bytes(bytes);
            // Compilers fill the cases that cannot occur with the start of the program.
            if brx.target() + i64::from(entry) == 0 {
                continue;
            }
            if target(&shader.code, brx, entry).is_some() {
                entries.insert(entry);
            } else if !self.is_clamped {
                break;
            }
        }
        entries
    }
}

/// Returns where a BRX leads when its register holds `entry`.
pub(crate) fn target(code: &Code, brx: &Instruction, entry: i32) -> Option<u32> {
    code.resolve_target(brx.target() + i64::from(entry))
}

/// Returns the table that the instructions before a BRX seem to read.
pub(super) fn guess(code: &Code, brx: &Instruction) -> Option<Table> {
    let load = table_load(code, brx)?;
    let (bank, first) = start(&load);
    let last = highest_index(code, &load).and_then(|index| first.checked_add(index.checked_mul(ENTRY_BYTES)?));
    Some(Table { bank, first, last: last.unwrap_or(u32::MAX), is_clamped: last.is_some() })
}

/// Returns the nearest instruction before `user` in the code that writes `register`. It may not be the one that counts.
fn nearest_write(code: &Code, user: &Instruction, register: Register) -> Option<Instruction> {
    if register.is_zero() {
        return None;
    }
    let earlier = code.offsets_below(user.offset).rev().take(SEARCH_DISTANCE);
    earlier.filter_map(|offset| code.try_decode(offset)).find(|inst| inst.register(Field::Dst) == register)
}

fn table_load(code: &Code, brx: &Instruction) -> Option<Instruction> {
    let load = nearest_write(code, brx, brx.register(Field::RegA))?;
    (load.opcode() == Opcode::Ldc && !load.flag(Field::BindlessBank)).then_some(load)
}

fn start(load: &Instruction) -> (u8, u32) {
    (load.get(Field::Bank) as u8, (load.displacement() as u16).into())
}

/// Returns the immediate of an instruction that has no guard, and is no shift to the right.
fn immediate(inst: &Instruction) -> Option<u32> {
    match inst.source(Src::B) {
        Source::Immediate(bits) if inst.predicate(Field::Guard).is_true() && !inst.flag(Field::Right) => Some(bits),
        _ => None,
    }
}

/// Returns the index of the last entry, if the load's offset is an unsigned minimum times 4.
fn highest_index(code: &Code, load: &Instruction) -> Option<u32> {
    let scale = nearest_write(code, load, load.register(Field::Base))?;
    let is_times_four = match (scale.opcode(), immediate(&scale)?) {
        (Opcode::Shl, 2) => true,
        (Opcode::Shf, 2) => !scale.flag(Field::High),
        (Opcode::Imad, 4) => scale.register(Field::RegC).is_zero(),
        _ => false,
    };
    if !is_times_four {
        return None;
    }
    let clamp = nearest_write(code, &scale, scale.register(Field::RegA))?;
    let is_minimum = clamp.opcode() == Opcode::Imnmx && clamp.predicate(Field::PredC).is_true();
    if !is_minimum || clamp.flag(Field::Signed) {
        return None;
    }
    immediate(&clamp)
}
