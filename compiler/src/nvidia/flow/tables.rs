//! Finds the jump table of a BRX among the program's own constants.
//!
//! A table has no length of its own. Compilers clamp the index, which gives one. Otherwise a table ends at the
//! next table, or at the first entry that leads to no instruction.

use crate::Error;
use crate::nvidia::code::Code;
use crate::nvidia::encoding::{Field, Instruction, Opcode, Source, Src};
use crate::nvidia::registers::Register;
use crate::nvidia::{Shader, fault};

/// How many instructions back a register's definition is looked for.
const REACH: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Case {
    /// What the BRX's register holds.
    pub entry: i32,
    pub target: u32,
}

/// The nearest instruction before `user` in the code that writes `register`. It may lie before a join.
fn definition(code: &Code, user: &Instruction, register: Register) -> Option<Instruction> {
    let earlier = code.offsets_below(user.offset).rev().take(REACH).filter_map(|offset| code.try_decode(offset));
    earlier.into_iter().find(|instruction| !register.is_zero() && instruction.register(Field::Dst) == register)
}

fn table_load(code: &Code, brx: &Instruction) -> Option<Instruction> {
    let load = definition(code, brx, brx.register(Field::RegA))?;
    (load.opcode() == Opcode::Ldc && !load.flag(Field::BindlessBank)).then_some(load)
}

fn start(load: &Instruction) -> (u8, u32) {
    (load.get(Field::Bank) as u8, load.displacement() as u32 & 0xffff)
}

/// The bank and offset of every table, reachable or not: one table's BRX is often reached only through another.
pub(super) fn starts(shader: &Shader) -> Vec<(u8, u32)> {
    let code = &shader.code;
    let jumps = code.offsets().filter_map(|offset| code.try_decode(offset)).filter(|at| at.opcode() == Opcode::Brx);
    let mut starts: Vec<_> = jumps.filter_map(|brx| table_load(code, &brx)).map(|load| start(&load)).collect();
    starts.sort_unstable();
    starts
}

fn immediate(instruction: &Instruction) -> Option<u32> {
    let is_plain = instruction.predicate(Field::Guard).is_true() && !instruction.flag(Field::Right);
    if let Source::Immediate(bits) = instruction.source(Src::B) { is_plain.then_some(bits) } else { None }
}

/// The number of entries, where the index is an unsigned minimum times 4.
fn clamped_length(code: &Code, load: &Instruction) -> Option<u32> {
    let scale = definition(code, load, load.register(Field::Base))?;
    let is_times_four = match (scale.opcode(), immediate(&scale)?) {
        (Opcode::Shl, 2) => true,
        (Opcode::Shf, 2) => !scale.flag(Field::High),
        (Opcode::Imad, 4) => scale.register(Field::RegC).is_zero(),
        _ => false,
    };
    let clamp = definition(code, &scale, scale.register(Field::RegA)).filter(|_| is_times_four)?;
    let is_minimum = clamp.opcode() == Opcode::Imnmx && clamp.predicate(Field::PredC).is_true();
    immediate(&clamp).filter(|_| is_minimum && !clamp.flag(Field::Signed))?.checked_add(1)
}

/// The distinct entries of a BRX's table, in rising order. There is at least one.
pub(super) fn cases(shader: &Shader, brx: &Instruction, starts: &[(u8, u32)]) -> Result<Vec<Case>, Error> {
    let code = &shader.code;
    let missing = || fault(brx.offset, "its jump table is not among the program's constants");
    let load = table_load(code, brx).ok_or_else(missing)?;
    let (bank, offset) = start(&load);
    let table = shader.jump_table_bank(bank).and_then(|bytes| bytes.get(offset as usize..)).ok_or_else(missing)?;
    let next_table = starts.get(starts.partition_point(|&start| start <= (bank, offset))).filter(|next| next.0 == bank);
    let length = clamped_length(code, &load).or(next_table.map(|next| (next.1 - offset) / 4)).unwrap_or(u32::MAX);

    let entries = table.as_chunks().0.iter().take(length as usize).map(|&bytes| i32::from_le_bytes(bytes));
    // The start of the program fills the cases that cannot occur.
    let used = entries.filter(|&entry| brx.target() + i64::from(entry) != 0);
    let case = |entry: i32| Some(Case { entry, target: code.resolve_target(brx.target() + i64::from(entry))? });
    let mut cases: Vec<Case> = used.map_while(case).collect();
    cases.sort_unstable();
    cases.dedup();
    if cases.is_empty() { Err(missing()) } else { Ok(cases) }
}
