//! Finds the jump table of a BRX among the program's own constants.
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
//! A table has no length of its own. Without the clamp, it ends at the next table, or at the first entry that leads to
//! no instruction.

use crate::Error;
use crate::nvidia::Shader;
use crate::nvidia::code::Code;
use crate::nvidia::encoding::{Field, Instruction, Opcode, Source, Src};
use crate::nvidia::registers::Register;

/// The number of instructions through which a register's definition is sought.
const SEARCH_DISTANCE: usize = 512;
const ENTRY_BYTES: u32 = 4;

/// Where a table starts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct TableStart {
    bank: u8,
    offset: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Case {
    /// What the BRX's register holds.
    pub entry: i32,
    pub target: u32,
}

/// Returns the nearest instruction before `user` in the code that writes `register`. It may lie before a join.
fn definition(code: &Code, user: &Instruction, register: Register) -> Option<Instruction> {
    if register.is_zero() {
        return None;
    }
    let earlier = code.offsets_below(user.offset).rev().take(SEARCH_DISTANCE);
    earlier.filter_map(|offset| code.try_decode(offset)).find(|inst| inst.register(Field::Dst) == register)
}

fn table_load(code: &Code, brx: &Instruction) -> Option<Instruction> {
    let load = definition(code, brx, brx.register(Field::RegA))?;
    (load.opcode() == Opcode::Ldc && !load.flag(Field::BindlessBank)).then_some(load)
}

fn start(load: &Instruction) -> TableStart {
    TableStart { bank: load.get(Field::Bank) as u8, offset: (load.displacement() as u16).into() }
}

/// Returns the start of every table, in order. That includes unreachable ones, since one table's BRX is often reached
/// only through another.
pub(super) fn starts(shader: &Shader) -> Vec<TableStart> {
    let code = &shader.code;
    let jumps = code.offsets().filter_map(|offset| code.try_decode(offset)).filter(|inst| inst.opcode() == Opcode::Brx);
    let mut starts: Vec<_> = jumps.filter_map(|brx| table_load(code, &brx)).map(|load| start(&load)).collect();
    starts.sort_unstable();
    starts
}

/// Returns the immediate of an instruction that has no guard, and is no shift to the right.
fn immediate(inst: &Instruction) -> Option<u32> {
    match inst.source(Src::B) {
        Source::Immediate(bits) if inst.predicate(Field::Guard).is_true() && !inst.flag(Field::Right) => Some(bits),
        _ => None,
    }
}

/// Returns the number of entries, if the load's offset is an unsigned minimum times 4.
fn clamped_length(code: &Code, load: &Instruction) -> Option<u32> {
    let scale = definition(code, load, load.register(Field::Base))?;
    let is_times_four = match (scale.opcode(), immediate(&scale)?) {
        (Opcode::Shl, 2) => true,
        (Opcode::Shf, 2) => !scale.flag(Field::High),
        (Opcode::Imad, 4) => scale.register(Field::RegC).is_zero(),
        _ => false,
    };
    if !is_times_four {
        return None;
    }
    let clamp = definition(code, &scale, scale.register(Field::RegA))?;
    let is_minimum = clamp.opcode() == Opcode::Imnmx && clamp.predicate(Field::PredC).is_true();
    if !is_minimum || clamp.flag(Field::Signed) {
        return None;
    }
    immediate(&clamp)?.checked_add(1)
}

/// Returns the distinct entries of a BRX's table, in rising order. There is at least one.
pub(super) fn cases(shader: &Shader, brx: &Instruction, starts: &[TableStart]) -> Result<Vec<Case>, Error> {
    let code = &shader.code;
    let missing = || Error::missing("its jump table is not among the program's constants").at(brx.offset);
    let load = table_load(code, brx).ok_or_else(missing)?;
    let start = start(&load);
    let bank = shader.jump_table_bank(start.bank).ok_or_else(missing)?;
    let table = bank.get(start.offset as usize..).ok_or_else(missing)?;

    let next_table = starts.get(starts.partition_point(|&other| other <= start));
    let room = next_table.filter(|next| next.bank == start.bank).map(|next| (next.offset - start.offset) / ENTRY_BYTES);
    let length = clamped_length(code, &load).or(room).unwrap_or(u32::MAX);

    let mut cases = Vec::new();
    for &bytes in table.as_chunks().0.iter().take(length as usize) {
        let entry = i32::from_le_bytes(bytes);
        let target = brx.target() + i64::from(entry);
        // Compilers fill the cases that cannot occur with the start of the program.
        if target == 0 {
            continue;
        }
        let Some(target) = code.resolve_target(target) else { break };
        cases.push(Case { entry, target });
    }
    cases.sort_unstable();
    cases.dedup();
    if cases.is_empty() { Err(missing()) } else { Ok(cases) }
}
