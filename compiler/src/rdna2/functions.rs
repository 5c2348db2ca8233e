//! Finds the functions in a program's image by reading it from start to end, whether or not any call is known to reach them.

use super::decode::{Instruction, decode};
use super::table::{Action, Control};

/// Returns the offset at which each function starts.
///
/// A *routine* ends at an instruction that never falls through, once no branch before it leads further. It is a function
/// if it has a return. Padding and words that are no instructions lie between routines.
pub fn function_entries(code: &[u8]) -> Vec<u32> {
    let mut entries = Vec::new();
    let mut start = None;
    let mut furthest_branch = 0;
    let mut has_return = false;
    let mut offset = 0;
    while (offset as usize) < code.len() {
        let inst = decode(code, offset).ok().filter(|inst| inst.control() != Some(Control::Padding));
        let is_filler = |inst: &Instruction| start.is_none() && inst.opcode.name == "s_nop";
        let Some(inst) = inst.filter(|inst| !is_filler(inst) && inst.opcode.action != Action::Refuse) else {
            start = None;
            offset += 4;
            continue;
        };
        if start.is_none() {
            start = Some(offset);
            furthest_branch = 0;
            has_return = false;
        }

        let control = inst.control();
        if let Some(Control::Jump | Control::IfScc(_) | Control::IfVcc(_) | Control::IfExec(_)) = control {
            furthest_branch = furthest_branch.max(inst.branch_target());
        }
        has_return |= control == Some(Control::SetPc);
        offset = inst.next();
        if matches!(control, Some(Control::End | Control::SetPc | Control::Jump)) && furthest_branch < offset {
            entries.extend(start.take().filter(|_| has_return));
        }
    }
    entries
}
