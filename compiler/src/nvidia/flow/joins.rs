//! Finds the instructions at which lanes meet, although no token or convergence barrier says so.
//!
//! They matter after a loop. Lanes that leave it in different iterations stay apart until they reach one:
//!
//! ```text
//! again:  ...
//!     @P0 BRA again
//!         VOTE.ANY R1, PT, PT     // This sees the lanes that left together.
//!         WARPSYNC 0xffffffff
//!         VOTE.ANY R2, PT, PT     // This sees them all.
//! ```

use crate::nvidia::code::Code;
use crate::nvidia::encoding::{Field, Instruction, Opcode, Source, Src};

/// The number of instructions through which the loop before a join is sought.
const SEARCH_DISTANCE: usize = 4096;

/// Returns whether the lanes that left an earlier loop wait for each other at this instruction.
#[inline]
pub(super) fn is_join(code: &Code, inst: &Instruction) -> bool {
    let has_mask = match inst.opcode() {
        Opcode::Bar => false,
        Opcode::Warpsync => true,
        // The slow path of BRA.DIV would make the lanes of its mask meet.
        Opcode::Bra if inst.has(Field::Divergence) => true,
        _ => return false,
    };
    inst.predicate(Field::Guard).is_true() && (!has_mask || mask_precedes_loop(code, inst))
}

/// Returns whether a mask of lanes was fixed before the last loop. One that is made in the loop, or on the way out of
/// it, names only the lanes of that iteration.
fn mask_precedes_loop(code: &Code, inst: &Instruction) -> bool {
    let mask = match inst.source(Src::B) {
        Source::Register(register) if !register.is_zero() => register,
        _ => return true,
    };
    let offsets = code.offsets_below(inst.offset).rev().take(SEARCH_DISTANCE);
    let mut loop_start = None;
    for earlier in offsets.filter_map(|offset| code.try_decode(offset)) {
        let offset = i64::from(earlier.offset);
        if loop_start.is_some_and(|start| offset < start) {
            return true;
        }
        if earlier.register(Field::Dst) == mask {
            return earlier.opcode() == Opcode::Mov && matches!(earlier.source(Src::B), Source::Immediate(_));
        }
        if earlier.opcode() == Opcode::Bra && earlier.target() <= offset {
            loop_start = loop_start.or(Some(earlier.target()));
        }
    }
    true
}
