//! Finds the entries that each BRX can take, by tracing its register back through the lifted program.
//!
//! Each origin of the register is a constant, or a read of the program's own constants. The offset of such a read is
//! traced in turn, to the tables that it can lie in:
//!
//! ```text
//! %index = phi (umin %a, 4), (umin %b, 1)
//! %entry = read (iadd (shl %index, 2), 0x10)      // A table from 0x10 to 0x20, and one from 0x10 to 0x14.
//! ```
//!
//! An entry that the walk did not know may lead to new code, so the program is lifted again until none turns up. Entries
//! are only ever added. One that cannot occur costs a comparison, and does no harm.

use shaderlift_ir::analysis::Origins;
use shaderlift_ir::{Function, Op, Space, Value};

use crate::Error;
use crate::nvidia::Shader;
use crate::nvidia::encoding::Instruction;
use crate::nvidia::flow::jump_tables::{self, Entries, Table, TableStarts};
use crate::nvidia::shader::joined_code;
use crate::pipeline::{Compilation, Outcome};

/// The number of definitions through which an offset is traced.
const MAX_DEPTH: u32 = 8;
/// The number of values that the trace of one jump may look at.
const BUDGET: usize = 20_000;
/// No bank is longer, so a range that reaches this far has no known end.
const UNBOUNDED: i64 = 1 << 16;

pub(crate) fn resolve_jumps(it: &mut Compilation) -> Result<Outcome, Error> {
    let nvidia = &mut it.guests.nvidia;
    if nvidia.notes.jumps.is_empty() {
        return Ok(Outcome::Continue);
    }
    let code = joined_code(it.program)?;
    let shader = Shader::new(it.program, &code, it.options, &[])?;
    let findings = &mut nvidia.cfg.findings;
    let mut has_new_entries = false;
    let mut untraced = Vec::new();
    for &(offset, register) in &nvidia.notes.jumps {
        let mut trace = Trace {
            function: &it.module.entry,
            shader: &shader,
            brx: shader.code.decode(offset).ok_or_else(|| shader.code.explain(offset))?,
            starts: findings.table_starts(&shader.code),
            data_starts: &nvidia.notes.data_starts,
            budget: BUDGET,
        };
        let (entries, is_complete) = trace.entries(register);
        let known = findings.jumps.entry(offset).or_default();
        has_new_entries |= !entries.is_subset(known);
        known.extend(entries);
        if !is_complete || known.is_empty() {
            untraced.push(offset);
        }
    }
    if has_new_entries {
        return Ok(Outcome::LiftAgain);
    }
    for offset in untraced {
        if findings.jumps[&offset].is_empty() {
            return Err(Error::missing("its jump table is not among the program's constants").at(offset));
        }
        it.module.lose(offset, "a jump that may not come from its table goes to the nearest of that table's targets");
    }
    Ok(Outcome::Continue)
}

/// The values from `first` to `last`.
#[derive(Clone, Copy)]
struct Range {
    first: i64,
    last: i64,
    /// Whether the code means `last` to be reached. Otherwise that is only an upper bound.
    is_clamped: bool,
}

impl Range {
    fn only(value: i64) -> Self {
        Self { first: value, last: value, is_clamped: true }
    }

    /// An index of which only a bound is known. The first entry of a table has the index 0.
    fn up_to(bound: u32) -> Self {
        Self { first: 0, last: UNBOUNDED.min(bound.into()), is_clamped: false }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            first: self.first.saturating_add(other.first),
            last: self.last.saturating_add(other.last),
            is_clamped: self.is_clamped && other.is_clamped,
        }
    }

    fn times(self, factor: i64) -> Self {
        Self { first: self.first.saturating_mul(factor), last: self.last.saturating_mul(factor), ..self }
    }
}

/// The search for the entries of one BRX.
struct Trace<'a> {
    function: &'a Function,
    shader: &'a Shader<'a>,
    brx: Instruction,
    starts: &'a TableStarts,
    data_starts: &'a [(u8, u32)],
    budget: usize,
}

impl Trace<'_> {
    /// Returns the entries that were found, and whether every origin of the register was understood.
    fn entries(&mut self, register: Value) -> (Entries, bool) {
        let mut entries = Entries::new();
        let mut is_complete = true;
        for origin in Origins::of(self.function, register) {
            if let Some(entry) = self.constant(origin).map(|entry| entry as i32) {
                // Anything else is what the register held on a path that never takes the jump.
                let is_filler = self.brx.target() + i64::from(entry) == 0;
                if !is_filler && jump_tables::target(&self.shader.code, &self.brx, entry).is_some() {
                    entries.insert(entry);
                }
            } else if let Some(tables) = self.tables(origin) {
                entries.extend(tables.into_iter().flat_map(|table| table.entries(self.shader, &self.brx, self.starts)));
            } else {
                is_complete = false;
            }
        }
        (entries, is_complete)
    }

    fn constant(&self, value: Value) -> Option<i64> {
        self.function.constant(value).map(|bits| (bits as i32).into())
    }

    /// Returns the tables that a value may be read from.
    fn tables(&mut self, value: Value) -> Option<Vec<Table>> {
        let read = &self.function[value];
        let space = read.space().filter(|_| read.op == Op::Read)?;
        let mut tables = Vec::new();
        for range in self.offsets(read.arg(0), MAX_DEPTH)? {
            let first = range.first.max(0);
            let (bank, start) = match space {
                Space::Bank(bank) => self.shader.jump_table_bank(bank).map(|_| (bank, 0))?,
                Space::Data => *self.data_starts.iter().rfind(|&&(_, start)| i64::from(start) <= first)?,
                _ => return None,
            };
            let in_bank = |offset: i64| (offset - i64::from(start)).clamp(0, UNBOUNDED) as u32;
            tables.push(Table { bank, first: in_bank(first), last: in_bank(range.last), is_clamped: range.is_clamped });
        }
        Some(tables)
    }

    /// Returns the origins of a value, unless the budget is spent.
    fn origins(&mut self, value: Value) -> Option<Vec<Value>> {
        let mut walk = Origins::of(self.function, value);
        let origins: Vec<Value> = walk.by_ref().collect();
        self.budget = self.budget.checked_sub(walk.cost())?;
        Some(origins)
    }

    /// Returns the ranges that a byte offset may lie in.
    fn offsets(&mut self, offset: Value, depth_left: u32) -> Option<Vec<Range>> {
        let mut ranges = Vec::new();
        for origin in self.origins(offset)? {
            let inst = &self.function[origin];
            let second = inst.args().get(1).and_then(|&operand| self.constant(operand));
            match (inst.op, second) {
                (Op::Const, _) => ranges.extend(self.constant(origin).map(Range::only)),
                (Op::IAdd, _) if depth_left > 0 => {
                    let bases = self.offsets(inst.arg(0), depth_left - 1)?;
                    let addends = self.offsets(inst.arg(1), depth_left - 1)?;
                    self.budget = self.budget.checked_sub(bases.len() * addends.len())?;
                    ranges.extend(bases.iter().flat_map(|base| addends.iter().map(|&addend| base.plus(addend))));
                }
                (Op::UMin, Some(limit @ 0..)) if depth_left > 0 => {
                    let limited = |range: Range| Range { last: range.last.min(limit), ..range };
                    ranges.extend(self.offsets(inst.arg(0), depth_left - 1)?.into_iter().map(limited));
                }
                (Op::Shl, Some(count @ 0..16)) => ranges.extend(self.scaled_indices(inst.arg(0), 1 << count)?),
                (Op::IMul, Some(factor @ 1..)) => ranges.extend(self.scaled_indices(inst.arg(0), factor)?),
                _ => ranges.push(Range::up_to(self.function.upper_bound(origin))),
            }
        }
        Some(ranges)
    }

    /// Returns the ranges that an index times `factor` may lie in.
    fn scaled_indices(&mut self, index: Value, factor: i64) -> Option<Vec<Range>> {
        let origins = self.origins(index)?;
        let range = |origin: Value| {
            let inst = &self.function[origin];
            if let Some(index) = self.constant(origin) {
                return Range::only(index);
            }
            match inst.args().get(1).and_then(|&limit| self.constant(limit)) {
                Some(last @ 0..) if matches!(inst.op, Op::UMin | Op::SMin) => {
                    Range { first: 0, last, is_clamped: true }
                }
                _ => Range::up_to(self.function.upper_bound(origin)),
            }
        };
        Some(origins.into_iter().map(|origin| range(origin).times(factor)).collect())
    }
}
