//! Checks the jumps that were lifted as returns although their addresses were not known.
//!
//! A function that calls another spills its own return address, so that address shows only once spills are promoted.
//! Until then the lifter keeps it alive, in a `report` of the bits in which it differs from the place behind the call.
//! This pass removes those reports. Each must be proved 0. One that still comes from private memory or from another lane
//! is a recorded loss, and any other fails the shader.

use shaderlift_ir::analysis::Origins;
use shaderlift_ir::{Function, Immediate, Op, Report, Space, Value, splice};

use super::jumps::{possible_values, unknown_target};
use crate::Error;
use crate::pipeline::Compilation;

pub(crate) fn check_returns(it: &mut Compilation) -> Result<(), Error> {
    let function = &it.module.entry;
    let jumps = &it.guests.rdna2.notes.jumps;
    let is_of_jump = |&report: &Value| jumps.iter().any(|&((_, offset), _)| offset == function[report].offset);
    let is_check = |&report: &Value| function[report].immediate == Immediate::Report(Report::Trap);
    let reports: Vec<Value> = function.values_of(Op::Report).filter(is_check).filter(is_of_jump).collect();
    let mut first_unproved = None;
    for &report in &reports {
        let difference = function[report].arg(0);
        if possible_values(function, &it.program.code, difference).is_some_and(|found| found == [0]) {
            continue;
        }
        let address = if function[difference].op == Op::Xor { function[difference].arg(0) } else { difference };
        if !may_be_spilled(function, address) {
            return Err(unknown_target(function[report].offset));
        }
        first_unproved.get_or_insert(function[report].offset);
    }
    if let Some(offset) = first_unproved {
        it.module.lose(offset, "a jump to an address that was kept in private memory returns from its function");
    }
    splice(&mut it.module.entry, it.b, &reports, |report| report);
    Ok(())
}

/// Whether each value that an address may be is a constant or was reloaded, and some value was reloaded.
fn may_be_spilled(function: &Function, address: Value) -> bool {
    let mut origins = Origins::of(function, address);
    let mut is_reloaded = false;
    while let Some(origin) = origins.next() {
        let inst = &function[origin];
        match inst.op {
            Op::Const => {}
            Op::Load if inst.space() == Some(Space::Local) => is_reloaded = true,
            // A constant lane is where scalars are spilled. The first active lane holds what all lanes hold.
            Op::Shuffle if function.constant(inst.arg(1)).is_some() => is_reloaded = true,
            Op::Shuffle => origins.follow(inst.arg(0)),
            _ => return false,
        }
    }
    is_reloaded
}
